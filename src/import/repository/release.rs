//! A chart with its values, and what Helm makes of them.

pub(crate) use super::chart::merge_values;

use super::chart::Chart;
use super::kustomization::{Folder, build_copy};
use super::origins::{default_namespace, printed_objects};
use super::paths::{Texts, first_document, shown};
use super::programs::Programs;
use crate::base::{Error, Origin, Result, text};
use crate::document::{KeyPath, Node};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Charts ask the cluster for its version and its kinds, and Helm's own answers without a cluster are too few.
const CLUSTER: [&str; 4] = [
    "--kube-version=1.34.0",
    "--api-versions=autoscaling/v2/HorizontalPodAutoscaler,policy/v1/PodDisruptionBudget",
    "--api-versions=keda.sh/v1alpha1,keda.sh/v1alpha1/ScaledObject",
    "--api-versions=monitoring.coreos.com/v1",
];
/// What Helm is told where the namespace is not known.
const ANY_NAMESPACE: &str = "default";

/// The place of an object among a repository's renderings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Address {
    pub(crate) rendering: usize,
    pub(crate) object: usize,
}

#[derive(Clone, Debug)]
pub(crate) struct Release {
    pub(crate) chart: Arc<Chart>,
    pub(super) name: String,
    pub(super) namespace: Option<String>,
    /// Each overrides those before it.
    pub(crate) layers: Vec<Layer>,
    /// The `kustomize` of each of a HelmRelease's `postRenderers`.
    pub(super) post_renderers: Vec<Node>,
    pub(crate) origin: Origin,
}

/// Values from one place.
#[derive(Clone, Debug)]
pub(crate) struct Layer {
    pub(crate) values: Node,
    /// Set if `values` is the single value for this key.
    pub(crate) only_key: Option<KeyPath>,
    pub(crate) home: Home,
    /// The ConfigMap that it comes through.
    pub(crate) config_map: Option<Address>,
}

/// Where a layer is written.
#[derive(Clone, Debug)]
pub(crate) enum Home {
    File(PathBuf),
    /// A field of an object.
    Field(Address, KeyPath),
    /// A field of an object that holds YAML as text.
    Text(Address, KeyPath),
    /// A Secret, which is never edited.
    Secret,
}

impl Layer {
    pub(super) fn new(values: Node, home: Home) -> Self {
        Self { values, only_key: None, home, config_map: None }
    }

    pub(super) fn of_file(path: &Path, texts: &Texts) -> Result<Self> {
        Ok(Self::new(first_document(path, texts)?, Home::File(path.to_owned())))
    }

    /// One value as `helm --set` reads it, where a backslash makes a dot part of a key.
    pub(super) fn single(key: &Node, value: Node, home: Home) -> Result<Self> {
        let mut path = KeyPath::default();
        for part in key.text().unwrap_or_default().replace("\\.", "\0").split('.') {
            path = match part.parse::<KeyPath>() {
                _ if part.contains('\0') => path.key(&part.replace('\0', ".")),
                parsed => path.join(&parsed.map_err(|error| error.at(&key.origin))?),
            };
        }
        Ok(Self { only_key: Some(path), ..Self::new(value, home) })
    }
}

/// `helm --set` takes whole numbers and booleans for such, and anything else for text.
pub(super) fn as_set_by_flag(text: &str, origin: &Origin) -> Node {
    let is_whole = text.parse::<i64>().is_ok() && (text == "0" || !text.starts_with('0'));
    if is_whole || ["true", "false"].contains(&text) { Node::plain(text, origin) } else { Node::string(text, origin) }
}

impl Release {
    /// All its layers as one, without the chart's defaults.
    pub(crate) fn values(&self) -> Node {
        let mut values = Node::map([], &self.origin);
        for layer in &self.layers {
            match &layer.only_key {
                // Helm would refuse a key that does not fit the other values.
                Some(key) => _ = values.set(key, layer.values.clone()),
                None => merge_values(&mut values, &layer.values),
            }
        }
        values
    }

    pub(super) fn files(&self) -> impl Iterator<Item = PathBuf> {
        let own = self.layers.iter().filter(|layer| layer.config_map.is_none());
        own.filter_map(|layer| if let Home::File(path) = &layer.home { Some(path.clone()) } else { None })
    }

    pub(crate) fn render(&self, programs: &Programs, values: &Node) -> Result<Vec<Node>> {
        self.render_with(programs, values, &[])
    }

    /// For values that are only tried, which the chart's schema might refuse.
    pub(crate) fn render_unchecked(&self, programs: &Programs, values: &Node) -> Result<Vec<Node>> {
        self.render_with(programs, values, &["--skip-schema-validation"])
    }

    fn render_with(&self, programs: &Programs, values: &Node, more_flags: &[&str]) -> Result<Vec<Node>> {
        let mut flags: Vec<_> = CLUSTER.iter().chain(more_flags).map(|it| (*it).to_owned()).collect();
        flags.push(format!("--namespace={}", self.namespace.as_deref().unwrap_or(ANY_NAMESPACE)));
        flags.push("--skip-tests".to_owned());
        flags.extend(self.chart.has_remote_schema.then(|| "--skip-schema-validation".to_owned()));
        let (chart, values) = (&self.chart.path, values.to_yaml());
        let printed = programs
            .once((&self.name, chart, &flags, &values), || programs.helm_template(&self.name, chart, &flags, &values));
        let mut printed = printed.map_err(|error| self.with_remedy(error))?;
        for patches in &self.post_renderers {
            printed = post_render(printed, patches, programs).map_err(|error| {
                error.at(&self.origin).fix("its `postRenderers` need a `kustomize` on the PATH that takes them")
            })?;
        }
        let mut objects = printed_objects(printed, &[], &self.origin)?;
        match &self.namespace {
            Some(namespace) => default_namespace(&mut objects, namespace),
            None => {
                let metadata = objects.iter_mut().filter_map(|object| object.get_mut("metadata"));
                metadata
                    .filter(|it| it.text_at("namespace") == Some(ANY_NAMESPACE))
                    .for_each(|it| _ = it.remove("namespace"));
            }
        }
        Ok(objects)
    }

    fn with_remedy(&self, error: Error) -> Error {
        let chart = text::shell_word(&shown(&self.chart.path).to_string_lossy());
        let remedy = match error.remedy() {
            Some(remedy) => remedy.to_owned(),
            None if error.message().contains("missing in charts/") => format!("run `helm dependency build {chart}`"),
            None if error.message().contains("unknown flag") => "install Helm 3.16 or later".to_owned(),
            None => format!("make `helm template {chart}` work with these values"),
        };
        error.at(&self.origin).fix(remedy)
    }
}

fn post_render(printed: String, settings: &Node, programs: &Programs) -> Result<String> {
    let folder = Folder::at(Path::new("/postRenderer"));
    let origin = &settings.origin;
    // Flux takes only patches that are written inline, so none can name an address.
    let inline = |patch: &Node| {
        Node::map(["patch", "target"].into_iter().filter_map(|key| Some((key, patch.get(key)?.clone()))), origin)
    };
    let patches = Node::list(settings.items_at("patches").iter().map(inline).collect(), origin);
    let resources = Node::list(vec![Node::string("all.yaml", origin)], origin);
    let kustomization = Node::map([("resources", resources), ("patches", patches)], origin).to_yaml();
    let files =
        [(folder.kustomization(), kustomization.into_bytes()), (folder.path.join("all.yaml"), printed.into_bytes())];
    programs.once(&files, || build_copy(&folder.path, &files, &BTreeMap::new(), programs))
}
