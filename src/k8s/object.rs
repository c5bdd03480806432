//! Objects, and the references that name them.

use crate::document::Node;
use std::fmt;
use std::sync::Arc;

/// Names an object, such as the workload that an autoscaler scales.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct TargetRef {
    pub(crate) kind: String,
    pub(crate) name: String,
    pub(crate) namespace: Option<String>,
}

impl TargetRef {
    /// A missing namespace matches any, since it is chosen when the manifest is applied.
    pub(crate) fn same_as(&self, other: &TargetRef) -> bool {
        self.name == other.name && self.kind == other.kind && self.shares_namespace(other)
    }

    pub(crate) fn shares_namespace(&self, other: &TargetRef) -> bool {
        self.namespace.is_none() || other.namespace.is_none() || self.namespace == other.namespace
    }

    pub(crate) fn has_valid_name(&self) -> bool {
        super::metadata::is_dns_name(&self.name)
    }

    /// Another object in the same namespace.
    pub(super) fn sibling(&self, kind: &str, name: &str) -> Self {
        Self { kind: kind.to_owned(), name: name.to_owned(), namespace: self.namespace.clone() }
    }
}

impl fmt::Display for TargetRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.kind, self.name)
    }
}

/// One object as it was written.
#[derive(Clone, Debug)]
pub(crate) struct Object {
    pub(crate) id: TargetRef,
    pub(crate) node: Arc<Node>,
}

impl Object {
    pub(super) fn new(kind: &str, node: Node) -> Self {
        let written = |path| node.text_at(path).filter(|text| !text.is_empty()).map(str::to_owned);
        let name = written("metadata.name").or_else(|| written("metadata.generateName")).unwrap_or_default();
        let id = TargetRef { kind: kind.to_owned(), name, namespace: written("metadata.namespace") };
        Self { id, node: Arc::new(node) }
    }

    /// Whether it was dumped from a cluster, as against written to be applied.
    pub(crate) fn is_live(&self) -> bool {
        ["metadata.uid", "metadata.resourceVersion", "status.observedGeneration"]
            .iter()
            .any(|path| self.node.at(path).is_some())
    }

    /// The objects that created this one, as a live dump lists them.
    pub(crate) fn owners(&self) -> impl Iterator<Item = TargetRef> {
        let owners = self.node.items_at("metadata.ownerReferences").iter();
        owners.filter_map(|owner| Some(self.id.sibling(owner.text_at("kind")?, owner.text_at("name")?)))
    }
}
