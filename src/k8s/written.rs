//! An autoscaler's settings, in the shape and the API version of the object that it was read from.

use super::{Autoscaler, AutoscalerKind, Manifests, Object, cpa, keda, metadata};
use crate::document::{KeyPath, Node};

/// Where older versions keep a metric's target, beside its `target` of today.
const OLD_TARGETS: [&str; 4] = ["targetAverageUtilization", "targetAverageValue", "averageValue", "targetValue"];
const V1_TARGET: &str = "targetCPUUtilizationPercentage";

impl Autoscaler {
    /// The object that holds its settings, as it is and as it would be with them. `None` if its version cannot say them.
    pub(crate) fn rewritten(&self, manifests: &Manifests) -> Option<(Node, Node)> {
        if self.kind == AutoscalerKind::Cpa {
            return self.rewritten_cpa(manifests);
        }
        let read = |object: &Node| Self::of(&Object::new(object.text_at("kind")?, object.clone()));
        let (before, mut after) = (read(&self.object)?, Node::clone(&self.object));
        for (path, value) in before.spec.differences(&self.spec) {
            let value = match value.text() {
                Some(text) if self.kind == AutoscalerKind::Keda && keda::is_text(&path) => {
                    Node::string(text, &value.origin)
                }
                _ => value,
            };
            let (path, value) = self.place_for(path, value)?;
            after.set(&KeyPath::default().key("spec").join(&path), value).ok()?;
        }
        let is_right = |it: Self| it.spec.differences(&self.spec).is_empty() && it.faults.len() <= before.faults.len();
        read(&after).is_some_and(is_right).then(|| (Node::clone(&self.object), after))
    }

    fn place_for(&self, path: KeyPath, value: Node) -> Option<(KeyPath, Node)> {
        let (spec, name) = (self.object.get("spec")?, path.to_string());
        let Some((source, _)) = name.split_once(".target.").filter(|_| spec.find(&path).is_none()) else {
            return Some((path, value));
        };
        let old = OLD_TARGETS.iter().map(|key| format!("{source}.{key}")).find(|old| spec.at(old).is_some());
        match old {
            Some(old) => Some((old.parse().ok()?, value)),
            None if self.object.text_at("apiVersion") == Some("autoscaling/v1") || spec.get(V1_TARGET).is_some() => {
                Some((KeyPath::default().key(V1_TARGET), value))
            }
            // The default metric was left out.
            None => Some((path.up_to_a_list(), self.spec.find(&path.up_to_a_list())?.clone())),
        }
    }

    fn rewritten_cpa(&self, manifests: &Manifests) -> Option<(Node, Node)> {
        if let Some(values) = cpa::as_values(self) {
            return Some((Node::clone(&self.object), values));
        }
        let new = Object::new("ConfigMap", self.to_manifest().ok()?);
        let before = Node::clone(&manifests.find(&new.id)?.node);
        let mut after = before.clone();
        after.insert("data", new.node.get("data")?.clone());
        Some((before, after))
    }
}

impl Object {
    /// What its author wrote, without a status or what a server added.
    pub(crate) fn authored(node: &Node) -> Node {
        let mut authored = node.clone();
        // What other workloads have used of a quota bounds this one.
        if node.text_at("kind") != Some("ResourceQuota") {
            authored.remove("status");
        }
        authored.insert("metadata", metadata::authored(node));
        authored
    }
}
