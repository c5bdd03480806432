//! Finds an object in the repository, and knows which files belong to one stage alone.

use super::known_keys::KnownKeys;
use crate::base::{Error, Origin, Result, text};
use crate::document::Node;
use crate::import::repository::{
    Address, CHOOSE_A_STAGE, Recipe, Rendering, Repository, git_root, kustomization_in, shown,
};
use crate::k8s::{Object, TargetRef};
use crate::scenario::Portable;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

pub(crate) struct Editor {
    pub(crate) repository: Arc<Repository>,
    pub(super) known: KnownKeys,
    given: Vec<PathBuf>,
    readers: Readers,
    /// By its top, the readers in each checkout of which only a part was given.
    around: Mutex<HashMap<PathBuf, Arc<Result<Readers>>>>,
}

/// For each file, the renderings that read it, by name.
type Readers = HashMap<PathBuf, Vec<String>>;

/// Where an object comes from.
pub(super) enum Place {
    File(PathBuf),
    Rendered(Address),
}

fn readers(repository: &Repository) -> Readers {
    let mut readers = Readers::new();
    for (place, rendering) in repository.renderings.iter().enumerate() {
        let name = repository.describe(place);
        rendering.reads.iter().for_each(|path| readers.entry(path.clone()).or_default().push(name.clone()));
    }
    readers
}

impl Editor {
    pub(crate) fn new(repository: Arc<Repository>) -> Self {
        let (given, readers) = (repository.real_paths().collect(), readers(&repository));
        Self { repository, known: KnownKeys::default(), given, readers, around: Mutex::default() }
    }

    pub(super) fn rendering(&self, place: usize) -> &Rendering {
        &self.repository.renderings[place]
    }

    pub(super) fn object(&self, address: Address) -> &Node {
        &self.rendering(address.rendering).objects[address.object]
    }

    /// `near` is the rendering that deploys the workload's autoscaler, if it is known.
    pub(super) fn locate(&self, object: &Node, near: Option<usize>) -> Result<Place> {
        let word = |path| object.text_at(path).map(str::to_owned);
        let (kind, name) = (word("kind").unwrap_or_default(), word("metadata.name").unwrap_or_default());
        let id = TargetRef { kind, name, namespace: word("metadata.namespace") };
        let mut versions = self.repository.versions_of(&id);
        versions.retain(|(place, _)| !self.repository.is_doubtful(*place) || near == Some(*place));
        let is_it = |it: &Object| it.node.origin == object.origin && *it.node == *object;
        // The manifests of a scenario, and the values of the CPA's chart, are found by where they were written.
        let Some((last, _)) = versions.iter().rfind(|(_, it)| is_it(it)) else { return file_of(object, near) };
        match near {
            Some(near) => {
                let nearest = versions.iter().map(|(place, _)| self.repository.nearness(*place, near)).max();
                versions.retain(|(place, _)| Some(self.repository.nearness(*place, near)) == nearest);
            }
            None => {
                let argument = self.repository.argument(*last);
                versions.retain(|(place, _)| self.repository.argument(*place) == argument);
            }
        }
        let [(place, _)] = versions[..] else {
            let places = text::list(versions.iter().map(|(place, _)| self.repository.describe(*place)));
            return Err(Error::new(format!("{id} could be the one in any of {places}")).fix(CHOOSE_A_STAGE));
        };
        let rendering = self.rendering(place);
        if let Some(fault) = &rendering.fault {
            return Err(fault.clone());
        }
        match rendering.objects.iter().position(|it| it == object) {
            _ if matches!(rendering.recipe, Recipe::File(..)) => {
                self.check_deployed(rendering).and_then(|()| file_of(object, near))
            }
            Some(object) => Ok(Place::Rendered(Address { rendering: place, object })),
            None => Err(object.error("it stands in a list that cannot be edited").fix("make it a document of its own")),
        }
    }

    /// A plain file that a kustomization leaves out is likely not applied at all, unless the user named it.
    fn check_deployed(&self, plain: &Rendering) -> Result<()> {
        let Some(file) = plain.reads.first().filter(|file| !self.given.contains(file)) else { return Ok(()) };
        let is_in_it = |it: &Rendering| matches!(&it.recipe, Recipe::Folder(folder) if file.starts_with(&folder.path));
        if let Some(fault) = self.repository.renderings.iter().filter(|it| is_in_it(it)).find_map(|it| it.fault.clone())
        {
            return Err(fault);
        }
        if file.parent().and_then(kustomization_in).is_some() {
            let error = Origin::file(&shown(file)).error("the kustomization beside it does not list it");
            return Err(error.fix("list it there, or name the file with -f if it is applied by itself"));
        }
        Ok(())
    }

    /// Fails unless one stage alone reads the file, also among those that were not given.
    pub(super) fn check_own(&self, file: &Path) -> Result<()> {
        let origin = Origin::file(&shown(file));
        let check = |readers: &Readers| match readers.get(file).map(Vec::as_slice) {
            Some(all @ [_, _, ..]) => {
                let more = (all.len() > 3).then(|| format!("{} more", all.len() - 3));
                let names = text::list(all.iter().take(3).cloned().chain(more));
                Err(origin
                    .error(format!("it is shared by {names}"))
                    .fix("give the stage a kustomization or values of its own, and give that with -f"))
            }
            _ => Ok(()),
        };
        check(&self.readers)?;
        let is_below = |path: &Path| self.given.iter().any(|given| path.starts_with(given));
        match git_root(file) {
            Some(root) if is_below(root) => Ok(()),
            Some(root) => {
                let mut around = self.around.lock().unwrap_or_else(PoisonError::into_inner);
                let survey = || Arc::new(Repository::survey(root).map(|it| readers(&it)));
                around
                    .entry(root.to_owned())
                    .or_insert_with(survey)
                    .as_ref()
                    .as_ref()
                    .map_err(Error::clone)
                    .and_then(check)
            }
            None if is_below(file) || !self.readers.contains_key(file) => Ok(()),
            None => Err(origin
                .error("it lies outside of what was given, so other stages may read it")
                .fix("give the whole repository with -f")),
        }
    }
}

fn file_of(object: &Node, near: Option<usize>) -> Result<Place> {
    let path = Path::new(&**object.origin.name());
    match path.canonicalize() {
        Ok(real) if !object.origin.is_flag() && Portable::lasts(path) => Ok(Place::File(real)),
        // Only an audit matches workloads, and it has no `--edit=FILE`.
        _ => Err(object.error("it was not read from a file").fix(match near {
            Some(_) => "give the repository's folder with -f",
            None => "give the repository's folder with -f, or name the patch or the values: --edit=FILE",
        })),
    }
}
