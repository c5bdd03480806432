//! Records how many nodes there are, and how much of them each service's pods take. Amounts are in nodes.

use crate::k8s::workload::CountOrPercent;
use crate::sim::observer::Nodes;

pub(in crate::sim) struct Ledger {
    pub(in crate::sim) nodes: Nodes,
    /// The room that each service's scheduled pods take.
    occupied: Vec<f64>,
    /// The part of the occupied room that is on cordoned nodes.
    on_cordoned: f64,
}

impl Ledger {
    pub(super) fn new(nodes: u32, services: usize) -> Self {
        Self { nodes: Nodes { total: nodes, ..Nodes::default() }, occupied: vec![0.0; services], on_cordoned: 0.0 }
    }

    pub(super) fn total_occupied(&self) -> f64 {
        self.occupied.iter().sum()
    }

    /// Returns the room that is left on schedulable nodes.
    pub(super) fn free(&self) -> f64 {
        f64::from(self.nodes.total - self.nodes.cordoned) + self.on_cordoned - self.total_occupied()
    }

    /// Returns the free room plus the room that the service has already.
    pub(super) fn available_to(&self, service: usize) -> f64 {
        self.free() + self.occupied[service]
    }

    /// Records the room that a service takes now, and says whether it gave any back.
    pub(in crate::sim) fn set_occupied(&mut self, service: usize, room: f64) -> bool {
        let (before, total_before) = (self.occupied[service], self.total_occupied());
        self.occupied[service] = room;
        if room < before {
            self.on_cordoned *= self.total_occupied() / total_before;
        }
        room < before
    }

    /// Cordons some nodes, which keep their pods and take no more.
    pub(in crate::sim) fn cordon(&mut self, share: CountOrPercent) {
        self.nodes.cordoned = share.rounded_down(self.nodes.total).min(self.nodes.total);
        self.on_cordoned = self.total_occupied() * f64::from(self.nodes.cordoned) / f64::from(self.nodes.total.max(1));
    }

    /// Sets the number of nodes. Cordoned nodes are removed first, as in an upgrade.
    pub(super) fn resize(&mut self, total: u32) {
        let cordoned = self.nodes.cordoned.saturating_sub(self.nodes.total.saturating_sub(total));
        self.on_cordoned *= f64::from(cordoned) / f64::from(self.nodes.cordoned.max(1));
        (self.nodes.total, self.nodes.cordoned) = (total, cordoned);
    }

    /// Returns how many of a service's `pods` were on the nodes that were removed since there were `nodes_before`.
    pub(in crate::sim) fn displaced(&self, pods: u32, nodes_before: u32) -> u32 {
        let share = f64::from(pods) * f64::from(nodes_before - self.nodes.total) / f64::from(nodes_before);
        // The autoscaler picks the emptiest nodes, so this rounds down unless the pods no longer fit.
        if self.total_occupied() > f64::from(self.nodes.total) + 1e-9 { share.ceil() as u32 } else { share as u32 }
    }
}
