//! What the user gave: a scenario file, manifests and flags, read once for any number of plans.

use super::cache::Cache;
use super::locator::Locator;
use super::{Draft, Plan, Requirement, Setting, migrate, resolve};
use crate::base::{Error, Notes, Origin, Result, text};
use crate::document::{Node, Source, Value, parse};
use crate::import::Files;
use crate::import::repository::{Options, Repository};
use crate::k8s::Manifests;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

/// The flags that say what to simulate. They override the file.
#[derive(Clone, Debug, Default)]
pub(crate) struct Inputs {
    /// Where the paths lead, here and in the scenario.
    pub(crate) files: Arc<Files>,
    pub(crate) file: Option<PathBuf>,
    pub(crate) manifests: Vec<PathBuf>,
    pub(crate) repository: Options,
    /// Objects that were read already. They count as those of `manifests` do.
    pub(crate) objects: Vec<Arc<Node>>,
    pub(crate) workload: Option<String>,
    /// A map of trace keys. With a `file` it replaces the shapes; without, it edits the only trace.
    pub(crate) trace: Option<Node>,
    pub(crate) settings: Vec<Setting>,
    pub(crate) requirements: Vec<String>,
    /// The output folder, which is skipped when a folder of manifests is read.
    pub(crate) output: Option<PathBuf>,
}

impl Inputs {
    pub(crate) fn on_disk() -> Self {
        Self { files: Arc::new(Files::on_disk()), ..Self::default() }
    }
}

/// A set of changes to the baseline.
#[derive(Clone, Debug, Default)]
pub(crate) struct Variant {
    pub(crate) name: String,
    /// They replace objects of the same kind and name.
    pub(crate) manifests: Option<Manifests>,
    pub(crate) settings: Vec<Setting>,
}

#[derive(Debug)]
pub(crate) struct Scenario {
    pub(super) inputs: Inputs,
    /// The scenario with the flags applied, and without the keys that no plan needs.
    baseline: Draft,
    pub(super) variants: Option<Node>,
    /// The file's `manifests`, as written.
    pub(super) listed_manifests: Vec<Node>,
    /// The files and folders of the baseline's manifests.
    pub(crate) repository: Option<Arc<Repository>>,
    pub(super) cache: Arc<Cache>,
    /// The plan whose guess of capacity is reused here. See [`Scenario::under`].
    base_plan: Option<Arc<Plan>>,
    plan: OnceLock<Result<Arc<Plan>>>,
}

impl Scenario {
    pub(crate) fn load(inputs: Inputs) -> Result<Self> {
        let document = match &inputs.file {
            Some(path) => read_document(&inputs.files.document(path)?)?,
            None => Node::map([], &Origin::flag("the command line")),
        };
        Self::from_document(document, inputs)
    }

    /// Paths in `source` are relative to the folder of `inputs.file`, else to the working folder.
    pub(crate) fn from_source(source: &Source, inputs: Inputs) -> Result<Self> {
        Self::from_document(read_document(source)?, inputs)
    }

    fn from_document(document: Node, inputs: Inputs) -> Result<Self> {
        let focus = inputs.workload.as_ref().map(|name| Node::string(name, &Origin::flag("--workload")));
        let baseline = Draft {
            document,
            manifests: Manifests::default(),
            autoscalers: Vec::new(),
            written_node_pools: Vec::new(),
            focus,
            notes: Notes::default(),
        };
        let mut scenario = Self {
            inputs,
            baseline,
            variants: None,
            listed_manifests: Vec::new(),
            repository: None,
            cache: Arc::default(),
            base_plan: None,
            plan: OnceLock::new(),
        };
        let Self { inputs, baseline, .. } = &mut scenario;
        for setting in trace_settings(baseline, inputs.trace.as_ref())?
            .iter()
            .chain(&inputs.settings)
            .filter(|setting| !setting.is_for_an_autoscaler())
        {
            baseline.apply(setting)?;
        }
        migrate::to_current_spelling(&mut baseline.document);
        baseline.decode()?;

        let mut notes = Notes::default();
        let listed = scenario.baseline.document.get("manifests").map_or(&[][..], Node::as_items);
        let repository = scenario.read_repository(listed, &scenario.inputs.manifests)?;
        repository.check_options()?;
        let mut manifests = listed_manifests(listed, &repository, &mut notes)?;
        let (mut from_flags, first_flag) = (Manifests::default(), listed.iter().filter_map(Node::text).count());
        for argument in first_flag..first_flag + scenario.inputs.manifests.len() {
            repository.add_to(argument, &mut from_flags, &mut notes)?;
        }
        scenario.repository = Some(Arc::new(repository));
        scenario.inputs.objects.iter().try_for_each(|object| from_flags.add(object, &mut notes))?;
        manifests.overlay(&from_flags);

        let document = &mut scenario.baseline.document;
        scenario.variants = document.remove("variants");
        if let Some(listed) = document.remove("manifests") {
            scenario.listed_manifests = listed.as_items().to_vec();
            document.insert("manifests", Node::list(Vec::new(), &listed.origin));
        }
        scenario.baseline.notes = notes;
        scenario.baseline = scenario.with_manifests(manifests)?;
        Ok(scenario)
    }

    /// The baseline over other manifests, with the flags' settings written into their autoscalers.
    fn with_manifests(&self, manifests: Manifests) -> Result<Draft> {
        let mut draft = Draft { autoscalers: manifests.autoscalers(), manifests, ..self.baseline.clone() };
        self.inputs
            .settings
            .iter()
            .filter(|setting| setting.is_for_an_autoscaler())
            .try_for_each(|setting| draft.apply(setting))?;
        Ok(draft)
    }

    /// Reads a path, an inline object, or a list of those.
    pub(crate) fn read_manifests(&self, listed: &Node, notes: &mut Notes) -> Result<Manifests> {
        let listed = listed.as_items();
        listed_manifests(listed, &self.read_repository(listed, &[])?, notes)
    }

    /// The paths among `listed`, and then `more`.
    fn read_repository(&self, listed: &[Node], more: &[PathBuf]) -> Result<Repository> {
        let located =
            listed.iter().filter_map(|item| Some(self.locator().locate(Path::new(item.text()?), &item.origin)));
        let paths = [&located.collect::<Result<Vec<_>>>()?, more].concat();
        Repository::read(self.files(), &paths, self.inputs.output.as_deref(), &self.inputs.repository)
    }

    pub(super) fn locator(&self) -> Locator<'_> {
        Locator { files: &self.inputs.files, scenario_file: self.inputs.file.as_deref() }
    }

    /// The scenario and its autoscalers with the flags applied. It needs no load.
    pub(crate) fn baseline(&self) -> &Draft {
        &self.baseline
    }

    pub(crate) fn draft(&self, variant: &Variant) -> Result<Draft> {
        let mut draft = match &variant.manifests {
            None => self.baseline.clone(),
            Some(replacements) => {
                let mut manifests = self.baseline.manifests.clone();
                manifests.overlay(replacements);
                self.with_manifests(manifests)?
            }
        };
        variant.settings.iter().try_for_each(|setting| draft.apply(setting))?;
        Ok(draft)
    }

    /// The baseline's plan, made once.
    pub(crate) fn plan(&self) -> Result<Arc<Plan>> {
        self.plan.get_or_init(|| self.resolve(&self.baseline, self.base_plan.as_deref()).map(Arc::new)).clone()
    }

    /// What `run` would plan with the variant's settings, except that a guess of capacity stays the baseline's.
    pub(crate) fn plan_for(&self, variant: &Variant) -> Result<Plan> {
        let baseline = self.plan()?;
        if variant.manifests.is_none() && variant.settings.is_empty() {
            return Ok(Plan::clone(&baseline));
        }
        self.resolve(&self.draft(variant)?, Some(&baseline))
    }

    fn resolve(&self, draft: &Draft, base_plan: Option<&Plan>) -> Result<Plan> {
        resolve::plan(draft, self.locator(), &self.cache, base_plan)
    }

    /// The same scenario under other conditions, such as another seed or more load: a new baseline
    /// for variants, which keeps this one's guess of capacity and shares its parsed traces.
    pub(crate) fn under(&self, conditions: &[Setting]) -> Result<Self> {
        Ok(Self { base_plan: Some(self.plan()?), ..self.amended(conditions)? })
    }

    /// Returns the scenario as it would be if these settings had been given as flags too.
    pub(crate) fn amended(&self, conditions: &[Setting]) -> Result<Self> {
        let baseline = self.draft(&Variant { settings: conditions.to_vec(), ..Variant::default() })?;
        let mut inputs = self.inputs.clone();
        inputs.settings.extend_from_slice(conditions);
        Ok(Self {
            inputs,
            baseline,
            variants: self.variants.clone(),
            listed_manifests: self.listed_manifests.clone(),
            repository: self.repository.clone(),
            cache: self.cache.clone(),
            base_plan: None,
            plan: OnceLock::new(),
        })
    }

    /// The same, as if these had followed `--require` too.
    pub(crate) fn requiring(mut self, bounds: Vec<String>) -> Self {
        self.inputs.requirements.extend(bounds);
        self
    }

    /// Caches each load from now on, which is faster when there are many runs.
    pub(crate) fn share_loads(&self) {
        self.cache.share_loads();
    }

    /// The file's `variants`, in its order.
    pub(crate) fn variants(&self, notes: &mut Notes) -> Result<Vec<Variant>> {
        let variant = |(name, node): &(String, Node)| {
            let manifests = node.get("manifests").map(|listed| self.read_manifests(listed, notes)).transpose()?;
            Ok(Variant {
                name: name.clone(),
                manifests,
                settings: node.get("set").map(Setting::all_in).unwrap_or_default(),
            })
        };
        self.variants.iter().flat_map(Node::entries).map(variant).collect()
    }

    /// The file's `require`, then the flags'.
    pub(crate) fn requirements(&self) -> Result<Vec<Requirement>> {
        let document = &self.baseline.document;
        let in_file = self
            .baseline
            .decode()?
            .require
            .into_iter()
            .enumerate()
            .map(|(index, bound)| Requirement::parse(&bound, document.origin_of(&format!("require[{index}]"))));
        in_file
            .chain(self.inputs.requirements.iter().map(|bound| Requirement::parse(bound, &Origin::flag("--require"))))
            .collect()
    }

    /// What was given with `--set`.
    pub(crate) fn set_by_user(&self) -> impl Iterator<Item = &Setting> {
        self.inputs.settings.iter().filter(|setting| setting.value.origin.name().starts_with("--set"))
    }

    pub(crate) fn files(&self) -> &Files {
        &self.inputs.files
    }

    /// Every file read so far, which no result may overwrite. Variants' manifests are not among them.
    pub(crate) fn paths_read(&self) -> Vec<PathBuf> {
        self.inputs
            .file
            .iter()
            .chain(self.baseline.manifests.files())
            .cloned()
            .chain(self.files().trace_paths())
            .chain(self.cache.price_list_paths())
            .collect()
    }
}

/// The inline objects and what the paths hold, in their order. `repository` has read the paths.
fn listed_manifests(listed: &[Node], repository: &Repository, notes: &mut Notes) -> Result<Manifests> {
    let (mut manifests, mut argument) = (Manifests::default(), 0);
    for item in listed {
        if item.text().is_some() {
            repository.add_to(argument, &mut manifests, notes)?;
            argument += 1;
        } else {
            manifests.add(item, notes)?;
        }
    }
    Ok(manifests)
}

fn read_document(source: &Source) -> Result<Node> {
    let mut parsed = parse(source)?;
    let is_manifest = |document: &Node| document.get("apiVersion").or(document.get("kind")).is_some();
    if parsed.documents.first().is_some_and(is_manifest) {
        return Err(source
            .origin
            .error("this is a Kubernetes manifest, not a scenario")
            .fix(format!("pass it with -f: -f {}", source.origin)));
    }
    if let Some((key, origin)) = parsed.repeated_keys.first() {
        return Err(origin.error(format!("{} is given twice", text::quoted(key))).fix("keep one"));
    }
    let document = match &parsed.documents[..] {
        [only] if matches!(only.value, Value::Map(_)) => parsed.documents.remove(0),
        [_, second, ..] => {
            return Err(second
                .error("a scenario is one YAML document")
                .fix("put manifests under `manifests`, or in files of their own"));
        }
        _ => {
            return Err(source
                .origin
                .error("this is not a scenario")
                .fix("`hpasim init` writes one to start from; a traffic file goes after --trace"));
        }
    };
    migrate::check_version(&document)?;
    Ok(document)
}

/// What `--trace` and its flags mean as settings.
fn trace_settings(draft: &Draft, flags: Option<&Node>) -> Result<Vec<Setting>> {
    let Some((flags, (_, first))) = flags.and_then(|flags| Some((flags, flags.entries().first()?))) else {
        return Ok(Vec::new());
    };
    if let Some(file) = flags.get("file") {
        let shapes = Node::list(
            vec![Node::map([("trace", Node { origin: file.origin.clone(), ..flags.clone() })], &file.origin)],
            &file.origin,
        );
        return Ok(vec![Setting { path: "load.shapes".to_owned(), value: shapes }]);
    }
    let focused = draft.focus.as_ref().and_then(|focus| draft.document.get("services")?.get(focus.text()?));
    let shapes = focused.unwrap_or(&draft.document).items_at("load.shapes");
    match (0..shapes.len()).filter(|index| shapes[*index].get("trace").is_some()).collect::<Vec<_>>()[..] {
        [only] => Ok(flags
            .entries()
            .iter()
            .map(|(key, value)| Setting { path: format!("load.shapes[{only}].trace.{key}"), value: value.clone() })
            .collect()),
        _ => Err(Error::new("there is no single trace for this flag to apply to")
            .at(&first.origin)
            .fix("add --trace FILE, or use --set load.shapes[N].trace.KEY=VALUE")),
    }
}
