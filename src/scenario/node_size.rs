//! The size of a node.

use crate::controller::cpa::ClusterSize;

/// What one node offers to pods.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct NodeSize {
    pub(crate) millicores: i64,
    pub(crate) memory: Option<f64>,
    pub(crate) pods: u32,
}

impl NodeSize {
    /// So many nodes, as a CPA counts them.
    pub(crate) fn times(&self, nodes: u32) -> ClusterSize {
        ClusterSize { nodes: nodes.into(), cores: (self.millicores * i64::from(nodes) + 999) / 1000 }
    }
}
