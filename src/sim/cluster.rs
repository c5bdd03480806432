//! Keeps the ledger of nodes: it binds and deletes the workloads' pods, and carries out what the node autoscaler decides.

mod deletion;
mod lifecycle;

pub(super) use lifecycle::{Evicted, Eviction};

use super::observer::NodeChange;
use super::pods::{Pods, Stage};
use crate::base::{Draws, Millis};
use crate::controller::cpa::ClusterSize;
use crate::controller::node_autoscaler::NodeAutoscaler;
use crate::controller::nodes::{Binding, Ledger, PendingPods, schedule};
use crate::load::Changes;
use crate::scenario::ClusterPlan;

pub(super) struct Cluster<'a> {
    plan: &'a ClusterPlan,
    pub(super) ledger: Ledger<'a>,
    pub(super) autoscaler: Option<NodeAutoscaler>,
    /// The sizes that the scenario gives the only group.
    node_counts: Option<Changes<'a>>,
    draws: Draws,
    /// Each service's Ready pods and replicas, for the PodDisruptionBudgets.
    health: Vec<(u32, u32)>,
    /// For each group, the nodes that it has lost and not yet ordered again.
    lost_nodes: Vec<u32>,
    /// For each zone, when its loss ends.
    zone_returns: Vec<Millis>,
    /// When [`Cluster::advance`] next has something to do.
    pub(super) due: Millis,
    /// What has happened and is yet to be told to the observer, and to the services whose pods were bound.
    pub(super) changes: Vec<NodeChange>,
    pub(super) bindings: Vec<Binding>,
    /// All nodes and the schedulable ones as a CPA counts them, with the ledger's count of changes at that time.
    sizes: Option<(u64, ClusterSize, ClusterSize)>,
}

impl<'a> Cluster<'a> {
    /// `pods` are those that each service has at time zero.
    pub(super) fn new(plan: &'a ClusterPlan, pods: &[u32], seed: u64) -> Self {
        let mut draws = ClusterPlan::draws(seed);
        let ledger = plan.ledger_at_start(pods.iter().copied(), &mut draws);
        let node_counts = plan.node_counts.as_ref().map(|counts| counts.changes());
        Self {
            plan,
            ledger,
            autoscaler: plan.autoscaler.as_ref().map(|flags| NodeAutoscaler::new(flags, &mut draws)),
            due: node_counts.as_ref().map_or(Millis::NEVER, Changes::next_time),
            node_counts,
            draws,
            health: vec![(0, 0); pods.len()],
            lost_nodes: vec![0; plan.catalog.pools.len()],
            zone_returns: vec![Millis::NEVER; plan.catalog.zones.len()],
            changes: Vec::new(),
            bindings: Vec::new(),
            sizes: None,
        }
    }

    /// For each service, its pods that have a node.
    pub(super) fn bound_pods(&self) -> Vec<u32> {
        let mut counts = vec![0; self.health.len()];
        for pods in self.ledger.nodes.iter().flat_map(|node| node.active()) {
            counts[self.service_of(pods.kind)] += pods.count;
        }
        counts
    }

    pub(super) fn service_of(&self, kind: usize) -> usize {
        self.ledger.catalog.kinds[kind].service
    }

    /// Takes in the pods that a service's controller has deleted and created, and binds what fits.
    pub(super) fn follow_pods(&mut self, now: Millis, service: usize, pods: &mut Pods) {
        let changes = self.ledger.changes;
        self.delete_pods(now, service, &pods.take_deletions());

        let (first_kind, kinds) = (self.plan.first_kinds[service], &self.ledger.catalog.kinds);
        let unscheduled = pods.groups.iter().filter(|group| group.stage == Stage::Unscheduled);
        let own: Vec<_> = unscheduled
            .map(|it| PendingPods {
                kind: first_kind + it.template,
                revision: it.revision,
                count: it.count,
                since: it.start_time,
            })
            .collect();
        let pending = &mut self.ledger.pending;
        let before: Vec<_> = pending.extract_if(.., |it| kinds[it.kind].service == service).collect();
        let has_new_pods = own.iter().any(|pods| pods.since == now && !before.contains(pods));
        self.ledger.version += u64::from(own != before);
        pending.extend(own);
        pending.sort_by_key(|pods| (pods.since, pods.kind));

        if has_new_pods || self.ledger.changes != changes {
            self.schedule(now, &[]);
        }
        if has_new_pods && self.ledger.pending.iter().any(|it| it.since == now && self.service_of(it.kind) == service) {
            self.autoscaler.iter_mut().for_each(|autoscaler| autoscaler.on_pods_without_a_node(now));
        }
    }

    fn schedule(&mut self, now: Millis, joining: &[usize]) {
        self.bindings.extend(schedule(&mut self.ledger, joining, now, &mut self.draws));
    }

    /// Updates the PodDisruptionBudgets of a service.
    pub(super) fn set_health(&mut self, now: Millis, service: usize, ready: u32, replicas: u32) {
        /// A drain that a budget has held up tries again within this time.
        const RETRY: Millis = Millis::from_secs(1);
        self.health[service] = (ready, replicas);
        let catalog = self.ledger.catalog;
        for &index in &catalog.kinds[self.plan.first_kinds[service]].budgets {
            let budget = &catalog.budgets[index];
            let of_services = budget.services.iter().map(|service| self.health[*service]);
            let (ready, replicas) =
                of_services.fold((0u32, 0u32), |sum, it| (sum.0.saturating_add(it.0), sum.1.saturating_add(it.1)));
            let allowed = budget.rule.disruptions_allowed(ready, replicas);
            let before = std::mem::replace(&mut self.ledger.disruptions_allowed[index], allowed);
            self.ledger.version += u64::from(before != allowed);
            if allowed > before && self.ledger.totals.iter().any(|pool| pool.leaving > 0) {
                self.due = self.due.min(now + RETRY);
            }
        }
    }

    pub(super) fn autoscaler_due(&self) -> Millis {
        self.autoscaler.as_ref().map_or(Millis::NEVER, NodeAutoscaler::due)
    }

    pub(super) fn run_autoscaler(&mut self, now: Millis) {
        let decisions = self.autoscaler.as_mut().map(|autoscaler| autoscaler.step(now, &self.ledger, &mut self.draws));
        decisions.into_iter().flatten().for_each(|decision| self.carry_out(now, decision));
    }

    /// Returns all nodes and the schedulable ones, as a CPA counts them.
    pub(super) fn sizes(&mut self) -> (ClusterSize, ClusterSize) {
        let ready = || self.ledger.nodes.iter().filter(|node| node.is_ready);
        let count = || {
            (self.ledger.changes, self.plan.size_of(ready()), self.plan.size_of(ready().filter(|it| !it.is_cordoned)))
        };
        let sizes = self.sizes.filter(|(changes, ..)| *changes == self.ledger.changes).unwrap_or_else(count);
        self.sizes = Some(sizes);
        (sizes.1, sizes.2)
    }
}
