//! A folder that is deployed: the files that it reads, and what Kustomize makes of them.

mod variables;

pub(super) use variables::Variables;

use super::listing::{KUSTOMIZATIONS, kustomization_in};
use super::origins::{default_namespace, objects_in, printed_objects};
use super::paths::{Texts, first_document, shown, source};
use super::programs::Programs;
use crate::base::{Error, Origin, Result, text};
use crate::document::{KeyPath, Node, Source};
use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

/// With no other keys than these, a kustomization only joins files, which needs no program.
const JOINING: [&str; 5] = ["apiVersion", "kind", "metadata", "resources", "bases"];

#[derive(Clone, Debug, Default)]
pub(crate) struct Folder {
    pub(crate) path: PathBuf,
    /// The manifests to read, if it has no kustomization.
    pub(super) listed: Option<Vec<PathBuf>>,
    /// What the Flux or Argo CD object adds to the kustomization, and where that stands in the object.
    pub(crate) additions: Option<(KeyPath, Node)>,
    /// For the objects that name none.
    pub(super) namespace: Option<String>,
    pub(super) variables: Option<Variables>,
}

/// What a kustomization takes a file for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Kustomization,
    Resource,
    Patch,
    /// The settings of a transformer or a generator, which may name more files.
    Settings,
    Data,
}

/// All that a kustomization reads.
#[derive(Default)]
pub(crate) struct Contents {
    /// In the order in which they take effect, so a kustomization comes after all that it names.
    pub(crate) files: Vec<(PathBuf, Role)>,
    /// Where each path leads that is written through a link.
    links: BTreeMap<PathBuf, PathBuf>,
    seen: std::collections::HashSet<PathBuf>,
    pub(crate) needs_kustomize: bool,
    /// Why Kustomize must not be run on it.
    fault: Option<Error>,
}

impl Folder {
    pub(super) fn at(path: &Path) -> Self {
        Self { path: path.to_owned(), ..Self::default() }
    }

    /// Its kustomization, which does not exist if the manifests are only listed.
    pub(crate) fn kustomization(&self) -> PathBuf {
        kustomization_in(&self.path).unwrap_or_else(|| self.path.join(KUSTOMIZATIONS[0]))
    }

    pub(crate) fn contents(&self, texts: &Texts) -> Contents {
        let mut contents = Contents::default();
        match self.amended(texts) {
            Ok(texts) => contents.add_kustomization(&self.kustomization(), Role::Resource, &texts),
            Err(error) => {
                (contents.files, contents.fault) = (vec![(self.kustomization(), Role::Kustomization)], Some(error))
            }
        }
        contents
    }

    /// Flux and Argo CD write their additions into their own copy of the kustomization.
    fn amended(&self, texts: &Texts) -> Result<Texts> {
        let (file, origin) = (self.kustomization(), Origin::file(&shown(&self.path)));
        let written = match &self.listed {
            None => first_document(&file, texts)?,
            Some(_) => Node::map([], &origin),
        };
        let mut amended = written.clone();
        if let Some(listed) = &self.listed {
            let name =
                |path: &PathBuf| Node::string(path.strip_prefix(&self.path).unwrap_or(path).to_string_lossy(), &origin);
            amended.insert("resources", Node::list(listed.iter().map(name).collect(), &origin));
        }
        for (key, value) in self.additions.iter().flat_map(|(_, additions)| additions.entries()) {
            match key.as_str() {
                _ if value.is_null() => {}
                "namespace" | "targetNamespace" => amended.insert("namespace", value.clone()),
                "namePrefix" | "nameSuffix" => amended.insert(key, value.clone()),
                "patches" | "components" => {
                    amended.insert(key, Node::list([written.items_at(key), value.items()].concat(), &origin));
                }
                _ => {}
            }
        }
        let mut texts = texts.clone();
        if amended != written {
            texts.insert(file, amended.to_yaml());
        }
        Ok(texts)
    }

    pub(crate) fn render(&self, programs: &Programs, texts: &Texts) -> Result<Vec<Node>> {
        let contents = self.contents(texts);
        if let Some(fault) = contents.fault {
            return Err(fault);
        }
        if !contents.needs_kustomize {
            return self.unpatched(texts);
        }
        let origin =
            Origin::file(&shown(&if self.listed.is_some() { self.path.clone() } else { self.kustomization() }));
        let printed = contents.build(&self.path, programs, &self.amended(texts)?).map_err(|error| error.at(&origin))?;
        let mut written = Vec::new();
        for (path, _) in contents.files.iter().filter(|(_, role)| matches!(role, Role::Resource | Role::Patch)) {
            written.extend(source(path, texts).and_then(|it| objects_in(&it)).unwrap_or_default());
        }
        Ok(self.as_applied(printed_objects(printed, &written, &origin)?))
    }

    /// Its resources as they are written.
    pub(super) fn unpatched(&self, texts: &Texts) -> Result<Vec<Node>> {
        let mut objects = Vec::new();
        for (path, _) in self.contents(texts).files.iter().filter(|(_, role)| *role == Role::Resource) {
            objects.extend(objects_in(&source(path, texts)?)?);
        }
        Ok(self.as_applied(objects))
    }

    fn as_applied(&self, mut objects: Vec<Node>) -> Vec<Node> {
        if let Some(variables) = &self.variables {
            let inline = self.additions.as_ref().and_then(|(_, spec)| spec.at("postBuild.substitute"));
            objects.iter_mut().for_each(|object| variables.fill_in(object, inline));
        }
        if let Some(namespace) = &self.namespace {
            default_namespace(&mut objects, namespace);
        }
        objects
    }
}

impl Contents {
    /// `role` is that of its resources.
    fn add_kustomization(&mut self, file: &Path, role: Role, texts: &Texts) {
        if !self.seen.insert(file.to_owned()) {
            return;
        }
        let folder = file.parent().unwrap_or(file);
        match first_document(file, texts) {
            Ok(kustomization) => {
                self.needs_kustomize |= kustomization.entries().iter().any(|(key, _)| !JOINING.contains(&key.as_str()));
                if let Some(charts) =
                    kustomization.get("helmCharts").or(kustomization.get("helmChartInflationGenerator"))
                {
                    let error = charts.error("Kustomize renders charts through a plugin, and hpasim enables none");
                    self.fault.get_or_insert(error.fix("pipe in `kustomize build --enable-helm FOLDER` with `-f -`"));
                }
                for name in ["resources", "bases", "components"].iter().flat_map(|key| kustomization.items_at(key)) {
                    self.add(folder, name, role, texts);
                }
                self.add_named_by(&kustomization, folder, texts);
            }
            Err(error) => _ = self.fault.get_or_insert(error),
        }
        self.files.push((file.to_owned(), Role::Kustomization));
    }

    /// Adds the files other than resources that a kustomization, a transformer or a generator names.
    fn add_named_by(&mut self, settings: &Node, folder: &Path, texts: &Texts) {
        let all = |keys: &'static [&str]| keys.iter().flat_map(|key| settings.items_at(key));
        let is_inline = |name: &&Node| name.text().is_some_and(|it| it.contains('\n') || it.starts_with('{'));
        let patches = all(&["patchesStrategicMerge", "paths"]).filter(|it| !is_inline(it));
        let by_path = all(&["patches", "patchesJson6902"]).chain([settings]).filter_map(|it| it.get("path"));
        for name in patches.chain(by_path) {
            self.add(folder, name, Role::Patch, texts);
        }
        for name in all(&["generators", "transformers", "validators"]) {
            match name.text().filter(|_| is_inline(&name)) {
                Some(inline) => {
                    let inline = Source { text: inline.to_owned(), origin: name.origin.clone() };
                    objects_in(&inline).iter().flatten().for_each(|it| self.add_named_by(it, folder, texts));
                }
                None => self.add(folder, name, Role::Settings, texts),
            }
        }
        let mut data: Vec<_> = all(&["crds", "configurations"]).cloned().collect();
        data.extend(all(&["replacements"]).chain(settings.get("openapi")).filter_map(|it| it.get("path")).cloned());
        data.extend(settings.get("targetFilePath").cloned());
        for generator in all(&["configMapGenerator", "secretGenerator"]).chain([settings]) {
            for name in generator.items_at("files").iter().chain(generator.items_at("envs")).chain(generator.get("env"))
            {
                let name_only = name.text().map(|it| it.split_once('=').map_or(it, |(_, file)| file));
                data.extend(name_only.map(|file| Node::string(file, &name.origin)));
            }
        }
        data.iter().for_each(|name| self.add(folder, name, Role::Data, texts));
    }

    fn add(&mut self, folder: &Path, name: &Node, role: Role, texts: &Texts) {
        let Some(written) = name.text().filter(|it| !it.is_empty()) else { return };
        let found = folder.join(written).canonicalize().ok().filter(|_| Path::new(written).is_relative());
        let found =
            found.and_then(|real| Some((if real.is_file() { real.clone() } else { kustomization_in(&real)? }, real)));
        let Some((file, real)) = found else {
            // Kustomize would fetch an address.
            let error = name.error(format!(
                "{} is no file or kustomization here, and hpasim fetches nothing",
                text::quoted(written)
            ));
            self.fault.get_or_insert(
                error.fix("keep a copy in the repository, or pipe in `kubectl kustomize FOLDER` with `-f -`"),
            );
            return;
        };
        self.links.insert(without_dots(&folder.join(written)), real.clone());
        if file != real {
            return self.add_kustomization(&file, role, texts);
        }
        if !self.seen.insert(file.clone()) {
            return;
        }
        if role == Role::Settings {
            let settings = source(&file, texts).and_then(|it| objects_in(&it)).unwrap_or_default();
            settings.iter().for_each(|it| self.add_named_by(it, folder, texts));
        }
        self.files.push((file, role));
    }

    /// Runs Kustomize on a copy of these files alone. So a change can be tried without touching the user's files, and
    /// a file that this list lacks fails the run, where it would else pass for one that no stage reads.
    fn build(&self, folder: &Path, programs: &Programs, texts: &Texts) -> Result<String> {
        let mut files = Vec::new();
        for (path, _) in &self.files {
            let bytes = texts.get(path).map_or_else(|| std::fs::read(path), |text| Ok(text.clone().into_bytes()));
            files.push((path.clone(), bytes.map_err(|cause| Error::io("read", &shown(path), &cause))?));
        }
        programs.once((folder, &files), || build_copy(folder, &files, &self.links, programs))
    }
}

pub(super) fn build_copy(
    folder: &Path,
    files: &[(PathBuf, Vec<u8>)],
    links: &BTreeMap<PathBuf, PathBuf>,
    programs: &Programs,
) -> Result<String> {
    let failed = |cause| Error::io("write", &std::env::temp_dir(), &cause);
    let mut builder = tempfile::Builder::new();
    // The files may hold secrets.
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    let scratch = builder.tempdir().map_err(failed)?;
    let copy_of = |path: &Path| -> Result<PathBuf> {
        let copy =
            scratch.path().join(PathBuf::from_iter(path.components().filter(|it| matches!(it, Component::Normal(_)))));
        std::fs::create_dir_all(copy.parent().unwrap_or(&copy)).map_err(failed)?;
        Ok(copy)
    };
    for (path, bytes) in files {
        std::fs::write(copy_of(path)?, bytes).map_err(failed)?;
    }
    #[cfg(unix)]
    for (link, real) in links.iter().filter(|(link, real)| link != real) {
        let link = copy_of(link)?;
        if !link.exists() {
            std::os::unix::fs::symlink(copy_of(real)?, link).map_err(failed)?;
        }
    }
    programs.kustomize(&copy_of(folder)?).map_err(|error| match error.remedy() {
        Some(_) => error,
        None => Error::new(error.message().replace(&*scratch.path().to_string_lossy(), ""))
            .fix(format!("make `kustomize build {}` work", text::shell_word(&shown(folder).to_string_lossy()))),
    })
}

fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir {
            plain.pop();
        } else {
            plain.push(part);
        }
    }
    plain
}
