//! The manifests' workloads and VPAs, indexed once so that checking a cluster stays linear.

use crate::document::Node;
use crate::k8s::{Manifests, Object, TargetRef, VPA_KIND, hpa};
use std::collections::HashMap;

/// A workload with its pod template.
type Templated<'a> = (&'a Object, &'a Node);

pub(super) struct Neighbours<'a> {
    workloads: Vec<Templated<'a>>,
    by_label: HashMap<(&'a str, &'a str), Vec<Templated<'a>>>,
    /// By the name of their target.
    vertical: HashMap<&'a str, Vec<&'a Object>>,
}

impl<'a> Neighbours<'a> {
    pub(super) fn of(manifests: &'a Manifests) -> Self {
        let objects = manifests.objects().iter().filter(|object| object.id.kind != hpa::KIND);
        let workloads: Vec<_> = objects.filter_map(|object| Some((object, manifests.template(object)?))).collect();
        let (mut by_label, mut vertical) = (HashMap::<_, Vec<_>>::new(), HashMap::<_, Vec<_>>::new());
        for workload in &workloads {
            for (key, value) in workload.1.at("metadata.labels").map(Node::entries).unwrap_or_default() {
                by_label.entry((key.as_str(), value.text().unwrap_or_default())).or_default().push(*workload);
            }
        }
        for vpa in manifests.of_kind(VPA_KIND) {
            vertical.entry(vpa.node.text_at("spec.targetRef.name").unwrap_or_default()).or_default().push(vpa);
        }
        Self { workloads, by_label, vertical }
    }

    /// The workloads in the namespace of `target` whose pods have the rarest of `labels`.
    pub(super) fn near(&self, target: &TargetRef, labels: &'a [(String, Node)]) -> impl Iterator<Item = Templated<'a>> {
        let having = |(key, value): &'a (String, Node)| {
            self.by_label.get(&(key.as_str(), value.text().unwrap_or_default())).map_or(&[][..], Vec::as_slice)
        };
        let candidates = labels.iter().map(having).min_by_key(|all| all.len()).unwrap_or(&self.workloads);
        candidates.iter().copied().filter(|(object, _)| object.id.shares_namespace(target))
    }

    pub(super) fn vertical_autoscaler(&self, target: &TargetRef) -> Option<&'a Object> {
        let acts = |vpa: &&Object| {
            vpa.id.shares_namespace(target)
                && vpa.node.text_at("spec.targetRef.kind").is_none_or(|kind| kind == target.kind)
                && vpa.node.text_at("spec.updatePolicy.updateMode") != Some("Off")
        };
        self.vertical.get(target.name.as_str())?.iter().copied().find(acts)
    }
}
