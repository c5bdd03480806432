//! A Node, as `kubectl get nodes -o yaml` gives it.

use super::labels::{self, CAPACITY_TYPE, INSTANCE_TYPE, Labels, NODE_POOL, Taint, ZONE};
use super::workload::{optional, resources};
use super::{Object, Resources};
use crate::base::{Origin, Quantity, Result};
use crate::document::Node;
use std::collections::BTreeMap;

pub(crate) const KIND: &str = "Node";

/// The labels by which each cloud names a node's group.
pub(crate) const GROUP_LABELS: [&str; 5] = [
    "eks.amazonaws.com/nodegroup",
    "alpha.eksctl.io/nodegroup-name",
    "cloud.google.com/gke-nodepool",
    "kubernetes.azure.com/agentpool",
    "kops.k8s.io/instancegroup",
];
/// The labels, with their values, by which each cloud marks a spot node.
pub(crate) const SPOT_LABELS: [(&str, &str); 5] = [
    (CAPACITY_TYPE, labels::SPOT),
    ("eks.amazonaws.com/capacityType", "SPOT"),
    ("cloud.google.com/gke-spot", "true"),
    ("cloud.google.com/gke-preemptible", "true"),
    ("kubernetes.azure.com/scalesetpriority", "spot"),
];

#[derive(Clone, Debug)]
pub(crate) struct NodeObject {
    pub(crate) origin: Origin,
    pub(crate) labels: Labels,
    /// Without those that come and go with the node's state.
    pub(crate) taints: Vec<Taint>,
    pub(crate) allocatable: Resources,
    pub(crate) capacity: Resources,
    pub(crate) pods: Option<u32>,
    pub(crate) devices: BTreeMap<String, u32>,
}

/// Other API groups have a kind of the same name.
pub(super) fn is_one(kind: &str, document: &Node) -> bool {
    kind == KIND && document.at("status.allocatable").is_some()
}

/// For the type of a node that has no label for it, such as `4cpu-15Gi`.
pub(crate) fn name_of_size(cores: f64, bytes: f64) -> String {
    format!("{}cpu-{}Gi", cores.ceil(), (bytes / f64::from(1 << 30)).round())
}

impl NodeObject {
    pub(crate) fn read(object: &Object) -> Result<Self> {
        const OF_STATE: [&str; 5] =
            ["node.kubernetes.io/", "node.cloudprovider.", "karpenter.sh/", "ToBeDeletedBy", "DeletionCandidateOf"];
        let node = &object.node;
        let mut taints: Vec<_> = node.items_at("spec.taints").iter().map(Taint::of).collect();
        taints.retain(|taint| !OF_STATE.iter().any(|start| taint.key.starts_with(start)));
        let mut devices = BTreeMap::new();
        for (name, amount) in node.at("status.allocatable").map_or(&[][..], Node::entries) {
            if name.contains('/') {
                devices.insert(name.clone(), amount.decode::<Quantity>()?.as_f64() as u32);
            }
        }
        Ok(Self {
            origin: node.origin.clone(),
            labels: labels::labels_in(node.at("metadata.labels")),
            taints,
            allocatable: resources(node, "status.allocatable")?,
            capacity: resources(node, "status.capacity")?,
            pods: optional::<Quantity>(node, "status.allocatable.pods")?.map(|pods| pods.as_f64() as u32),
            devices,
        })
    }

    fn label(&self, key: &str) -> Option<&str> {
        self.labels.get(key).map(String::as_str)
    }

    pub(crate) fn instance_type(&self) -> String {
        let [cores, bytes] = [self.allocatable.cpu, self.allocatable.memory].map(|it| it.map_or(0.0, Quantity::as_f64));
        self.label(INSTANCE_TYPE).map_or_else(|| name_of_size(cores, bytes), str::to_owned)
    }

    pub(crate) fn zone(&self) -> Option<&str> {
        self.label(ZONE)
    }

    pub(crate) fn node_pool(&self) -> Option<&str> {
        self.label(NODE_POOL)
    }

    pub(crate) fn group(&self) -> Option<&str> {
        GROUP_LABELS.into_iter().find_map(|key| self.label(key))
    }

    pub(crate) fn is_spot(&self) -> bool {
        SPOT_LABELS.into_iter().any(|(key, value)| self.label(key) == Some(value))
    }
}
