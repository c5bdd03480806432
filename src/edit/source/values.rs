//! Helm values with the `autoscaling` and `resources` blocks that `helm create` writes.
//!
//! Without the chart, only a key that is there already is known to reach its templates, so no other is added.

use super::{Dialect, mismatch};
use crate::base::{Quantity, Result, text};
use crate::document::{KeyPath, Node};
use crate::edit::change::{CPU_REQUEST, Change, Subject, spelled_like};
use crate::k8s::Autoscaler;
use crate::scenario::{Draft, Selected, behavior_path};

/// How far below the top a subchart's or a component's values are looked for.
const DEEPEST: usize = 3;
const BLOCK: &str = "autoscaling";
const BOUNDS: [[&str; 2]; 2] = [["minReplicas", "minReplicaCount"], ["maxReplicas", "maxReplicaCount"]];
const TARGETS: [(&str, &str); 2] =
    [("cpu", "targetCPUUtilizationPercentage"), ("memory", "targetMemoryUtilizationPercentage")];

pub(super) struct Values(Vec<Component>);

/// The values of one workload.
struct Component {
    workload: String,
    document: usize,
    /// The map that holds its blocks.
    parent: KeyPath,
    /// Each a path in the autoscaler's spec, and the path in the document that it is rendered from.
    fields: Vec<(KeyPath, KeyPath)>,
}

/// Where a document holds Helm values, if it does.
pub(super) fn place_in(document: &Node) -> Option<KeyPath> {
    match document.text_at("kind") {
        _ if document.get("apiVersion").is_none() => Some(KeyPath::default()),
        Some("HelmRelease") => "spec.values".parse().ok(),
        Some("Application") => "spec.source.helm.valuesObject".parse().ok(),
        _ => None,
    }
}

/// The path of each map that has an `autoscaling` block that is not switched off.
fn parents(node: &Node, path: KeyPath, depth: usize) -> Vec<KeyPath> {
    let inner = node.entries().iter().filter(|_| depth < DEEPEST);
    let mut found: Vec<_> = inner.flat_map(|(key, child)| parents(child, path.clone().key(key), depth + 1)).collect();
    found.extend(node.get(BLOCK).filter(|it| it.text_at("enabled") != Some("false")).map(|_| path));
    found
}

impl Values {
    pub(super) fn new(documents: &Node, draft: &Draft) -> Result<Self> {
        let mut places = Vec::new();
        for (index, document) in documents.items().iter().enumerate() {
            let Some((path, values)) = place_in(document).and_then(|it| Some((it.clone(), document.find(&it)?))) else {
                continue;
            };
            places.extend(parents(values, path, 0).into_iter().map(|parent| (index, parent)));
        }
        let (mut components, mut first_mismatch) = (Vec::new(), None);
        let written = draft.manifests.autoscalers();
        for selected in draft.selection()? {
            let Some(autoscaler) = selected.autoscalers.first().map(|place| &written[*place]) else { continue };
            let mut matching = Vec::new();
            for (document, parent) in &places {
                let component = Component::new(documents.items(), *document, parent, autoscaler, &selected);
                match component.check(&documents.items()[*document], autoscaler, &selected, draft) {
                    Ok(()) => matching.extend((!component.fields.is_empty()).then_some(component)),
                    Err(error) => _ = first_mismatch.get_or_insert(error),
                }
            }
            if matching.len() > 1 {
                let places = text::list(matching.iter().map(|it| text::quoted(&it.parent.to_string())));
                matching.retain(|it| it.parent.last_key().is_some_and(|key| selected.name.contains(key)));
                if matching.len() != 1 {
                    let error = documents.error(format!("{autoscaler} may be rendered from any of {places}"));
                    return Err(error.fix("give the chart and its values with -f, and --edit alone"));
                }
            }
            components.append(&mut matching);
        }
        let no_block = || {
            let error = documents.error("it has no `autoscaling` block with bounds or a target");
            error.fix("give the chart and its values with -f, and --edit alone: the keys are then found by trying")
        };
        if components.is_empty() { Err(first_mismatch.unwrap_or_else(no_block)) } else { Ok(Self(components)) }
    }
}

impl Component {
    fn new(
        documents: &[Node],
        document: usize,
        parent: &KeyPath,
        autoscaler: &Autoscaler,
        selected: &Selected,
    ) -> Self {
        let block = parent.clone().key(BLOCK);
        let keys = documents[document].find(&block).map(|block| fields_in(block, autoscaler)).unwrap_or_default();
        let fields = keys.into_iter().filter_map(|(field, key)| Some((field.parse().ok()?, block.clone().key(key))));
        Self { workload: selected.name.clone(), document, parent: parent.clone(), fields: fields.collect() }
    }

    /// Fails if the document has other values than the manifests.
    fn check(&self, document: &Node, autoscaler: &Autoscaler, selected: &Selected, draft: &Draft) -> Result<()> {
        for (field, path) in &self.fields {
            let (rendered, Some(written)) = (autoscaler.spec.find(field), document.find(path)) else { continue };
            if rendered.map_or(!written.is_unset(), |rendered| !rendered.differences(written).is_empty()) {
                return Err(mismatch(written, rendered));
            }
        }
        let request =
            document.find(&self.parent.clone().join(&CPU_REQUEST.parse()?)).filter(|_| !self.fields.is_empty());
        if let Some((written, workload)) = request.zip(draft.manifests.workload(&selected.target)?) {
            let rendered = workload.containers[workload.main_container].requests.cpu;
            if written.decode::<Quantity>().ok() != rendered {
                return Err(mismatch(written, rendered.map(|it| Node::plain(it, &written.origin)).as_ref()));
            }
        }
        Ok(())
    }
}

/// Each field of the spec that the block has a key for, with that key.
fn fields_in(block: &Node, autoscaler: &Autoscaler) -> Vec<(String, &'static str)> {
    let (spec, mut fields) = (&autoscaler.spec, Vec::new());
    let has = |key| block.text_at(key).is_some_and(|it| !it.is_empty());
    for [key, of_keda] in BOUNDS.into_iter().filter(|[key, _]| has(key)) {
        fields.push((if spec.get(of_keda).is_some() { of_keda } else { key }.to_owned(), key));
    }
    for (resource, key) in TARGETS.into_iter().filter(|(_, key)| has(key)) {
        let place =
            spec.items_at("metrics").iter().position(|metric| metric.text_at("resource.name") == Some(resource));
        fields.extend(place.map(|place| (format!("metrics[{place}].resource.target.averageUtilization"), key)));
    }
    if !fields.is_empty() && block.entries().iter().any(|(key, _)| key == "behavior") {
        fields.push((behavior_path(autoscaler.kind).to_owned(), "behavior"));
    }
    fields
}

impl Dialect for Values {
    fn say(&self, change: &Change, documents: &mut [Node]) -> Option<()> {
        let own = self.0.iter().find(|it| it.workload == change.workload)?;
        let document = &mut documents[own.document];
        match &change.subject {
            Subject::Resources(values) => values.iter().try_for_each(|value| {
                let path = own.parent.clone().join(&value.path.parse().ok()?);
                let old = document.find(&path)?;
                let new = Node::string(spelled_like(old.text()?, value.after), &old.origin);
                document.set(&path, new).ok()
            }),
            Subject::NodePool => None,
            Subject::Autoscaler(before, after) => {
                before.spec.differences(&after.spec).into_iter().try_for_each(|(path, value)| {
                    let place =
                        own.fields.iter().find_map(|(field, place)| Some(place.clone().join(&path.below(field)?)))?;
                    document.set(&place, value).ok()
                })
            }
        }
    }
}
