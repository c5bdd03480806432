//! Adds and removes nodes, by the scenario's schedule or by the Cluster Autoscaler.

mod ledger;
mod placement;

pub(super) use placement::{Room, place};

use super::observer::NodeChange;
use crate::base::Millis;
use crate::controller::cluster_autoscaler::{ClusterAutoscaler, Decision, Observation};
use crate::controller::cpa::ClusterSize;
use crate::load::Changes;
use crate::scenario::{ClusterPlan, NodeSize, NodeSupply, node_count};
use ledger::Ledger;
use std::collections::VecDeque;

/// The Cluster Autoscaler ignores an unschedulable pod until it is this old.
pub(super) const NEW_POD_DELAY: Millis = Millis::from_secs(2);

pub(super) struct Cluster<'a> {
    pub(super) node: &'a NodeSize,
    pub(super) ledger: Ledger,
    /// The node counts that the scenario gives, if there is no autoscaler.
    schedule: Option<Changes<'a>>,
    autoscaler: Option<ClusterAutoscaler>,
    /// The times at which ordered nodes will join, each with the number of nodes.
    orders: VecDeque<(Millis, u32)>,
}

/// What the pods of all services ask of the nodes at one scan.
#[derive(Default)]
pub(super) struct NodeDemand {
    /// The room that the unschedulable pods need, in nodes. It leaves out those younger than [`NEW_POD_DELAY`].
    pub(super) waiting: f64,
    /// The requests of the scheduled pods, in nodes.
    pub(super) requested: f64,
    pub(super) pods: u32,
    pub(super) unschedulable_pods: u32,
}

impl<'a> Cluster<'a> {
    pub(super) fn new(plan: &'a ClusterPlan, services: usize) -> Self {
        let (schedule, autoscaler) = match &plan.supply {
            NodeSupply::Given(nodes) => (Some(nodes.changes()), None),
            NodeSupply::Autoscaled(flags) => (None, Some(ClusterAutoscaler::new(*flags))),
        };
        let ledger = Ledger::new(plan.initial_nodes, services);
        Self { node: &plan.node, ledger, schedule, autoscaler, orders: VecDeque::new() }
    }

    pub(super) fn scan_interval(&self) -> Option<Millis> {
        Some(self.autoscaler.as_ref()?.flags().scan_interval)
    }

    /// Returns all nodes and the schedulable ones, as a CPA counts them.
    pub(super) fn sizes(&self) -> (ClusterSize, ClusterSize) {
        let nodes = self.ledger.nodes;
        (self.node.times(nodes.total), self.node.times(nodes.total - nodes.cordoned))
    }

    /// Returns the room that a service may fill, including what it has already.
    pub(super) fn room_for(&self, service: usize) -> Room<'a> {
        Room { node: self.node, nodes: self.ledger.available_to(service) }
    }

    /// Returns when the schedule or an order next changes the number of nodes.
    pub(super) fn next_change(&self) -> Millis {
        match &self.schedule {
            Some(schedule) => schedule.next_time(),
            None => self.orders.front().map_or(Millis::NEVER, |(time, _)| *time),
        }
    }

    /// Applies the change that is due, and returns it if the autoscaler caused it.
    pub(super) fn change(&mut self) -> Option<NodeChange> {
        let from = self.ledger.nodes.total;
        if let Some((_, nodes)) = self.schedule.as_mut().and_then(Iterator::next) {
            self.ledger.resize(node_count(nodes));
        }
        let (_, joining) = self.orders.pop_front()?;
        self.ledger.nodes.provisioning -= joining;
        self.ledger.resize(from + joining);
        Some(NodeChange::Joined { from, to: from + joining })
    }

    /// Runs the autoscaler once, and applies its decision.
    pub(super) fn scan(&mut self, now: Millis, demand: &NodeDemand) -> Option<NodeChange> {
        let nodes = self.ledger.nodes;
        let observation = Observation {
            nodes: nodes.total,
            provisioning: nodes.provisioning,
            empty: nodes.total.saturating_sub(demand.pods),
            lacking: if demand.waiting > 0.0 { (demand.waiting - self.ledger.free()).max(0.0) } else { 0.0 },
            occupied: self.ledger.total_occupied(),
            requested: demand.requested,
        };
        let autoscaler = self.autoscaler.as_mut()?;
        Some(match autoscaler.scan(now, &observation)? {
            Decision::Add(added) => {
                self.orders.push_back((now + autoscaler.flags().provision_time, added));
                self.ledger.nodes.provisioning += added;
                NodeChange::Ordered { nodes: added, unschedulable_pods: demand.unschedulable_pods }
            }
            Decision::Remove { nodes: removed, utilization } => {
                self.ledger.resize(nodes.total - removed);
                NodeChange::Removed { from: nodes.total, to: nodes.total - removed, utilization }
            }
        })
    }
}
