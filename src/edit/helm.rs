//! Helm values with the `autoscaling` and `resources` blocks that `helm create` writes.
//!
//! Only a key that is there already is known to reach the chart's templates, so no other is added.

use super::{Dialect, mismatch};
use crate::base::{Error, Quantity, Result, text};
use crate::document::{KeyPath, Node};
use crate::edit::change::{CPU_REQUEST, Change, Subject};
use crate::k8s::Autoscaler;
use crate::scenario::{Draft, Selected, behavior_path};

/// How far below the top a subchart's or a component's values are looked for.
const DEEPEST: usize = 3;
const BLOCKS: [&str; 4] = ["autoscaling", "autoscaling.hpa", "hpa", "horizontalPodAutoscaler"];
const BOUNDS: [[&str; 2]; 2] = [["minReplicas", "minReplicaCount"], ["maxReplicas", "maxReplicaCount"]];
const TARGETS: [(&str, [&str; 2]); 2] = [
    ("cpu", ["targetCPUUtilizationPercentage", "targetCPU"]),
    ("memory", ["targetMemoryUtilizationPercentage", "targetMemory"]),
];

pub(super) struct Values(Vec<Component>);

/// The values of one workload.
struct Component {
    workload: String,
    /// Each a path in the autoscaler's spec, and the path in the values that it is rendered from.
    fields: Vec<(KeyPath, KeyPath)>,
    request: Option<KeyPath>,
}

/// The path of each map that may hold a workload's blocks.
fn parents(node: &Node, path: KeyPath, depth: usize) -> Vec<KeyPath> {
    let inner = node
        .entries()
        .iter()
        .filter(|(key, child)| depth < DEEPEST && child.is_map() && !BLOCKS.contains(&key.as_str()));
    let below: Vec<_> = inner.flat_map(|(key, child)| parents(child, path.clone().key(key), depth + 1)).collect();
    [vec![path], below].concat()
}

impl Values {
    pub(super) fn new(values: &Node, draft: &Draft) -> Result<Self> {
        let (mut components, mut first_mismatch) = (Vec::new(), None);
        let written = draft.manifests.autoscalers();
        for selected in draft.selection()? {
            let Some(autoscaler) = selected.autoscalers.first().map(|place| &written[*place]) else { continue };
            let mut matching = Vec::new();
            for parent in parents(values, KeyPath::default(), 0) {
                match Component::new(values, &parent, autoscaler, &selected, draft) {
                    Ok(component) => matching.extend(component.map(|it| (parent, it))),
                    Err(error) => _ = first_mismatch.get_or_insert(error),
                }
            }
            if matching.len() > 1 {
                let places = text::list(matching.iter().map(|(parent, _)| text::quoted(&parent.to_string())));
                matching.retain(|(parent, _)| {
                    parent
                        .to_string()
                        .rsplit('.')
                        .next()
                        .is_some_and(|key| !key.is_empty() && selected.name.contains(key))
                });
                if matching.len() != 1 {
                    let error = values.error(format!("{autoscaler} may be rendered from any of {places}"));
                    return Err(error.fix("put its values in a file of their own"));
                }
            }
            components.extend(matching.pop().map(|(_, component)| component));
        }
        let no_block = || {
            values.error("it has no `autoscaling` block with bounds or a target").fix("give the values that set them")
        };
        if components.is_empty() { Err(first_mismatch.unwrap_or_else(no_block)) } else { Ok(Self(components)) }
    }
}

impl Component {
    /// `None` if `parent` has no values of an autoscaler; an error if it has other ones.
    fn new(
        values: &Node,
        parent: &KeyPath,
        autoscaler: &Autoscaler,
        selected: &Selected,
        draft: &Draft,
    ) -> Result<Option<Self>> {
        let mut fields = Vec::new();
        for block in BLOCKS {
            let path = parent.clone().join(&block.parse()?);
            let Some(block) = values.find(&path).filter(|it| it.text_at("enabled") != Some("false")) else { continue };
            for (field, key) in fields_in(block, autoscaler) {
                fields.push((field.parse()?, path.clone().key(key)));
            }
        }
        for (field, path) in &fields {
            let (rendered, written) = (autoscaler.spec.find(field), values.find(path));
            let is_unset =
                |it: &Node| it.text().is_none_or(str::is_empty) && it.entries().is_empty() && it.items().is_empty();
            if let Some(written) =
                written.filter(|it| rendered.map_or(!is_unset(it), |rendered| !rendered.differences(it).is_empty()))
            {
                return Err(mismatch(written, rendered));
            }
        }
        let request = Some(parent.clone().join(&CPU_REQUEST.parse()?)).filter(|path| values.find(path).is_some());
        if let Some((written, workload)) =
            request.as_ref().and_then(|path| values.find(path)).zip(draft.manifests.workload(&selected.target)?)
        {
            let rendered = workload.containers[workload.main_container].requests.cpu;
            if !fields.is_empty()
                && written.decode::<Quantity>().ok().map(Quantity::milli) != rendered.map(Quantity::milli)
            {
                return Err(mismatch(written, rendered.map(|it| Node::plain(it, &written.origin)).as_ref()));
            }
        }
        Ok::<_, Error>((!fields.is_empty()).then(|| Self { workload: selected.name.clone(), fields, request }))
    }
}

/// Each field of the spec that the block has a key for, with that key.
fn fields_in(block: &Node, autoscaler: &Autoscaler) -> Vec<(String, &'static str)> {
    let (spec, mut fields) = (&autoscaler.spec, Vec::new());
    let present =
        |keys: [&'static str; 2]| keys.into_iter().find(|key| block.text_at(key).is_some_and(|it| !it.is_empty()));
    for keys in BOUNDS {
        let field = keys.into_iter().find(|key| spec.get(key).is_some()).unwrap_or(keys[0]);
        fields.extend(present(keys).map(|key| (field.to_owned(), key)));
    }
    for (resource, keys) in TARGETS {
        let place =
            spec.items_at("metrics").iter().position(|metric| metric.text_at("resource.name") == Some(resource));
        fields.extend(
            place.map(|place| format!("metrics[{place}].resource.target.averageUtilization")).zip(present(keys)),
        );
    }
    if !fields.is_empty() && block.entries().iter().any(|(key, _)| key == "behavior") {
        fields.push((behavior_path(autoscaler.kind).to_owned(), "behavior"));
    }
    fields
}

impl Dialect for Values {
    fn say(&self, change: &Change, documents: &mut [Node]) -> Option<()> {
        let (values, own) = (&mut documents[0], self.0.iter().find(|it| it.workload == change.workload)?);
        match &change.subject {
            Subject::Cpu(changed) => changed.iter().try_for_each(|cpu| {
                let path = own.request.as_ref()?.to_string().replace(CPU_REQUEST, cpu.path).parse().ok()?;
                values.set(&path, Node::string(cpu.after.to_string(), &values.origin.clone())).ok()
            }),
            Subject::Autoscaler(before, after) => {
                before.spec.differences(&after.spec).into_iter().try_for_each(|(path, value)| {
                    let place =
                        own.fields.iter().find_map(|(field, place)| Some(place.clone().join(&path.below(field)?)))?;
                    values.set(&place, value).ok()
                })
            }
        }
    }
}
