//! Kustomize's two kinds of patch.

use super::{Dialect, mismatch};
use crate::base::{Error, Result};
use crate::document::{KeyPath, Node};
use crate::edit::change::{CPU_REQUEST, Change};
use crate::k8s::workload::CONTAINERS;
use crate::scenario::Draft;

/// The autoscalers and the workloads that are simulated, as they were rendered.
fn rendered(draft: &Draft) -> Result<Vec<&Node>> {
    let mut objects = Vec::new();
    for selected in draft.selection()? {
        objects.extend(selected.autoscalers.iter().map(|place| &*draft.autoscalers[*place].object));
        let workload = draft.manifests.find(&selected.target).and_then(|it| draft.manifests.holder_of_template(it));
        objects.extend(workload.map(|workload| &*workload.node));
    }
    Ok(objects)
}

fn identity(object: &Node) -> (Option<&str>, Option<&str>) {
    (object.text_at("kind"), object.text_at("metadata.name"))
}

/// Strategic merge patches, one a document.
pub(super) struct MergePatches {
    /// Each patched object, with the place of its patch.
    patched: Vec<(Node, usize)>,
}

impl MergePatches {
    pub(super) fn new(documents: &[Node], draft: &Draft) -> Result<Self> {
        let (objects, mut patched) = (rendered(draft)?, Vec::new());
        for object in &objects {
            let (kind, name) = identity(object);
            let of_kind: Vec<_> = (0..documents.len()).filter(|place| identity(&documents[*place]).0 == kind).collect();
            // A kustomization may add to a name, or aim a patch at an object of any name.
            let own_name =
                |place: &&usize| identity(&documents[**place]).1.filter(|own| name.is_some_and(|it| it.contains(own)));
            let nearest =
                of_kind.iter().filter(|it| own_name(it).is_some()).max_by_key(|it| own_name(it).map(str::len));
            let is_only = of_kind.len() == 1 && objects.iter().filter(|it| identity(it).0 == kind).count() == 1;
            if let Some(&place) = nearest.or(of_kind.first().filter(|_| is_only)) {
                check(&documents[place], object)?;
                patched.push((Node::clone(object), place));
            }
        }
        if patched.is_empty() {
            let error = Error::new("it patches no autoscaler or workload of the manifests")
                .fix("give the patch that sets their values");
            return Err(documents.first().map_or(error.clone(), |first| error.at(&first.origin)));
        }
        Ok(Self { patched })
    }
}

/// Of a workload only the CPU requests matter, since a kustomization also changes images and labels.
fn check(patch: &Node, object: &Node) -> Result<()> {
    for container in patch.items_at(CONTAINERS) {
        let rendered = object.items_at(CONTAINERS).iter().find(|it| it.text_at("name") == container.text_at("name"));
        let rendered = rendered.and_then(|it| it.at(CPU_REQUEST));
        if let Some(written) = container.at(CPU_REQUEST).filter(|it| it.text() != rendered.and_then(Node::text)) {
            return Err(mismatch(written, rendered));
        }
    }
    let (Some(written), Some(spec), None) = (patch.get("spec"), object.get("spec"), object.at(CONTAINERS)) else {
        return Ok(());
    };
    let differs = |(path, value): &(KeyPath, Node)| !value.is_null() && !path.to_string().starts_with("scaleTargetRef");
    spec.differences(written)
        .into_iter()
        .find(differs)
        .map_or(Ok(()), |(path, value)| Err(mismatch(&value, spec.find(&path))))
}

impl Dialect for MergePatches {
    fn say(&self, change: &Change, documents: &mut [Node]) -> Option<()> {
        let (before, _) = change.objects.as_ref()?;
        let (_, place) = self.patched.iter().find(|(object, _)| identity(object) == identity(before))?;
        let spec = change.patch.as_ref()?.get("spec")?;
        merge(documents[*place].entry("spec", &spec.origin), spec, "spec");
        Some(())
    }
}

/// Maps merge by key and containers by name; anything else is replaced.
fn merge(into: &mut Node, patch: &Node, key: &str) {
    if patch.is_map() {
        patch.entries().iter().for_each(|(key, value)| merge(into.entry(key, &value.origin), value, key));
    } else if key == "containers" {
        let mut containers = into.items().to_vec();
        for new in patch.items() {
            match containers.iter_mut().find(|old| old.text_at("name") == new.text_at("name")) {
                Some(old) => merge(old, new, ""),
                None => containers.push(new.clone()),
            }
        }
        *into = Node::list(containers, &into.origin);
    } else {
        *into = patch.clone();
    }
}

/// A JSON patch. It does not name its object, so it can say only what it sets already.
pub(super) struct Operations {
    /// The object whose values it has.
    patched: Node,
}

/// The place of each operation that sets a value in a spec, with that value's path.
fn settings(operations: &Node) -> impl Iterator<Item = (usize, KeyPath, &Node)> {
    operations.items().iter().enumerate().filter_map(|(place, operation)| {
        let pointer =
            operation.text_at("path").filter(|pointer| pointer.starts_with("/spec/") && !pointer.ends_with("/-"))?;
        let value = operation.get("value").filter(|_| matches!(operation.text_at("op"), Some("add" | "replace")))?;
        Some((place, KeyPath::of_pointer(pointer), value))
    })
}

impl Operations {
    pub(super) fn new(operations: &Node, draft: &Draft) -> Result<Self> {
        let objects = rendered(draft)?;
        let differing = |object: &Node| {
            settings(operations)
                .find(|(_, path, value)| object.find(path).is_none_or(|it| !it.differences(value).is_empty()))
        };
        let is_aimed_at = |object: &&&Node| settings(operations).any(|(_, path, _)| object.find(&path).is_some());
        let aimed_at: Vec<_> = objects.iter().filter(is_aimed_at).collect();
        let matching: Vec<_> = aimed_at.iter().filter(|object| differing(object).is_none()).collect();
        match (&matching[..], aimed_at.first().and_then(|object| Some((object, differing(object)?)))) {
            ([only], _) => Ok(Self { patched: Node::clone(only) }),
            ([], Some((object, (_, path, value)))) => Err(mismatch(value, object.find(&path))),
            _ => Err(operations
                .error("it is not clear which object this patches")
                .fix("pick one workload with --workload")),
        }
    }
}

impl Dialect for Operations {
    fn say(&self, change: &Change, documents: &mut [Node]) -> Option<()> {
        let (before, after) =
            change.objects.as_ref().filter(|(before, _)| identity(before) == identity(&self.patched))?;
        for (path, value) in before.differences(after) {
            let (place, rest) =
                settings(&documents[0]).filter_map(|(place, own, _)| Some((place, path.below(&own)?))).last()?;
            documents[0].set(&KeyPath::default().index(place).key("value").join(&rest), value).ok()?;
        }
        Some(())
    }
}
