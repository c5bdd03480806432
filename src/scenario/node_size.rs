//! The size of a node.

use crate::controller::cpa::ClusterSize;
use std::collections::BTreeMap;

/// What one node offers to pods.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct NodeSize {
    pub(crate) millicores: i64,
    pub(crate) memory: Option<f64>,
    /// A device that is not listed never runs out.
    pub(crate) devices: BTreeMap<String, u32>,
    pub(crate) pods: u32,
}

impl NodeSize {
    /// Returns the size of a cluster of such nodes, as a CPA counts it.
    pub(crate) fn times(&self, nodes: u32) -> ClusterSize {
        ClusterSize { nodes: nodes.into(), cores: (self.millicores * i64::from(nodes) + 999) / 1000 }
    }
}
