//! The nodes: how many there are, and how much room they leave.
//!
//! Pods are not tied to single nodes. One of a kind that fits a node `k` times takes `1/k` of a
//! node, and pods are taken to be spread evenly, as the scheduler aims to spread them.

use super::observer::{NodeChange, Nodes};
use super::pods::Stage;
use super::service::{Room, Service};
use crate::base::Millis;
use crate::controller::cpa::ClusterSize;
use crate::controller::nodes::{Decision, NodeAutoscaler, Observation};
use crate::k8s::workload::CountOrPercent;
use crate::load::Changes;
use crate::scenario::{ClusterPlan, NodeSize, NodeSupply, node_count};
use std::collections::VecDeque;

/// The autoscaler leaves younger pods to the scheduler.
const YOUNGEST_POD_COUNTED: Millis = Millis::from_secs(2);

pub(super) struct Cluster<'a> {
    size: &'a NodeSize,
    pub(super) nodes: Nodes,
    /// By service: the room that its scheduled pods take.
    occupied: Vec<f64>,
    /// The part of that which is on cordoned nodes.
    stranded: f64,
    given: Option<Changes<'a>>,
    autoscaler: Option<NodeAutoscaler>,
    /// When ordered nodes join, and how many.
    orders: VecDeque<(Millis, u32)>,
}

impl<'a> Cluster<'a> {
    pub(super) fn new(plan: &'a ClusterPlan, services: usize) -> Self {
        let (given, autoscaler) = match &plan.supply {
            NodeSupply::Given(nodes) => (Some(nodes.changes()), None),
            NodeSupply::Autoscaled(settings) => (None, Some(NodeAutoscaler::new(*settings))),
        };
        let nodes = Nodes { total: plan.initial_nodes, ..Nodes::default() };
        Self {
            size: &plan.node,
            nodes,
            occupied: vec![0.0; services],
            stranded: 0.0,
            given,
            autoscaler,
            orders: VecDeque::new(),
        }
    }

    pub(super) fn scan_interval(&self) -> Option<Millis> {
        Some(self.autoscaler.as_ref()?.flags().scan_interval)
    }

    /// All nodes, and the schedulable ones, as a CPA counts them.
    pub(super) fn sizes(&self) -> (ClusterSize, ClusterSize) {
        (self.size.times(self.nodes.total), self.size.times(self.nodes.total - self.nodes.cordoned))
    }

    fn total_occupied(&self) -> f64 {
        self.occupied.iter().sum()
    }

    fn free(&self) -> f64 {
        f64::from(self.nodes.total - self.nodes.cordoned) + self.stranded - self.total_occupied()
    }

    /// What is free, and what the service has already.
    pub(super) fn room_for(&self, service: usize) -> Room<'a> {
        Room { node: self.size, nodes: self.free() + self.occupied[service] }
    }

    /// Notes the room that a service takes now, and says whether it gave any back.
    pub(super) fn update(&mut self, index: usize, service: &Service<'_>) -> bool {
        let (before, total_before) = (self.occupied[index], self.total_occupied());
        self.occupied[index] = service.occupied(self.size);
        let freed = self.occupied[index] < before;
        if freed {
            self.stranded *= self.total_occupied() / total_before;
        }
        freed
    }

    /// Cordoned nodes keep their pods and take no more.
    pub(super) fn cordon(&mut self, share: CountOrPercent) {
        self.nodes.cordoned = share.rounded_down(self.nodes.total).min(self.nodes.total);
        self.stranded = self.total_occupied() * f64::from(self.nodes.cordoned) / f64::from(self.nodes.total.max(1));
    }

    /// Cordoned nodes are the first to go, as in an upgrade.
    fn resize(&mut self, total: u32) {
        let cordoned = self.nodes.cordoned.saturating_sub(self.nodes.total.saturating_sub(total));
        self.stranded *= f64::from(cordoned) / f64::from(self.nodes.cordoned.max(1));
        (self.nodes.total, self.nodes.cordoned) = (total, cordoned);
    }

    /// When the node count next changes without a scan.
    pub(super) fn next_change(&self) -> Millis {
        self.given
            .as_ref()
            .map(Changes::next_time)
            .or(self.orders.front().map(|order| order.0))
            .unwrap_or(Millis::NEVER)
    }

    /// Applies the change that is due, and tells of it if the autoscaler caused it.
    pub(super) fn change(&mut self) -> Option<NodeChange> {
        let from = self.nodes.total;
        if let Some((_, nodes)) = self.given.as_mut().and_then(Iterator::next) {
            self.resize(node_count(nodes));
        }
        let (_, joining) = self.orders.pop_front()?;
        self.nodes.provisioning -= joining;
        self.resize(from + joining);
        Some(NodeChange::Joined { from, to: from + joining })
    }

    pub(super) fn scan<'s>(
        &mut self,
        now: Millis,
        services: impl Iterator<Item = &'s Service<'s>>,
    ) -> Option<NodeChange> {
        let (mut waiting, mut requested, mut scheduled, mut unschedulable_pods) = (0.0, 0.0, 0u32, 0u32);
        for service in services {
            let census = &service.pods.census;
            waiting += service.room_of(self.size, |group| {
                group.stage == Stage::Unscheduled && now - group.start_time >= YOUNGEST_POD_COUNTED
            });
            requested += service.pods.sum(
                &service.config.templates,
                |group| group.stage != Stage::Unscheduled,
                |pod| pod.share_of(self.size),
            );
            scheduled = scheduled.saturating_add(census.total() - census.unscheduled);
            unschedulable_pods = unschedulable_pods.saturating_add(census.unscheduled);
        }
        let observation = Observation {
            nodes: self.nodes.total,
            provisioning: self.nodes.provisioning,
            empty: self.nodes.total.saturating_sub(scheduled.saturating_add(unschedulable_pods)),
            lacking: if waiting > 0.0 { (waiting - self.free()).max(0.0) } else { 0.0 },
            occupied: self.total_occupied(),
            requested,
        };
        let autoscaler = self.autoscaler.as_mut()?;
        Some(match autoscaler.scan(now, &observation)? {
            Decision::Add(nodes) => {
                self.orders.push_back((now + autoscaler.flags().provision_time, nodes));
                self.nodes.provisioning += nodes;
                NodeChange::Ordered { nodes, unschedulable_pods }
            }
            Decision::Remove { nodes, utilization } => {
                let from = self.nodes.total;
                self.resize(from - nodes);
                NodeChange::Removed { from, to: from - nodes, utilization }
            }
        })
    }

    /// How many of a service's `pods` were on the nodes that went, when there were `before`.
    pub(super) fn displaced(&self, pods: u32, before: u32) -> u32 {
        let share = f64::from(pods) * f64::from(before - self.nodes.total) / f64::from(before);
        // The autoscaler picks the emptiest nodes; but what no longer fits has to go.
        if self.total_occupied() > f64::from(self.nodes.total) + 1e-9 { share.ceil() as u32 } else { share as u32 }
    }
}
