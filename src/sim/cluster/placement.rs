//! Decides how many pods fit into the free part of the nodes.
//!
//! Pods are not tied to single nodes. A pod that fits a node `k` times takes `1/k` of a node, as if the scheduler had
//! spread all pods evenly.

use crate::scenario::{NodeSize, PodModel};

/// Room for pods, measured in nodes of one size.
#[derive(Clone, Copy)]
pub(in crate::sim) struct Room<'a> {
    pub(in crate::sim) node: &'a NodeSize,
    pub(in crate::sim) nodes: f64,
}

/// Places up to `count` pods, and returns how many fit and the room that is left.
pub(in crate::sim) fn place<'a>(pod: &PodModel, count: u32, room: Room<'a>) -> (u32, Room<'a>) {
    let per_node = f64::from(pod.pods_per_node(room.node));
    let placed = ((room.nodes * per_node + 1e-6) as u32).min(count);
    (placed, Room { nodes: room.nodes - f64::from(placed) / per_node, ..room })
}
