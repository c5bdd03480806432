//! The life of a node: it is ordered, joins, is tainted and drained, and goes.

use super::Cluster;
use crate::base::Millis;
use crate::controller::node_autoscaler::NodeAutoscalerFlags;
use crate::controller::nodes::{AddCause, Decision, Node, Removal, RemoveCause};
use crate::k8s::workload::CountOrPercent;
use crate::scenario::node_count;
use crate::sim::observer::{NodeChange, NodeStep, Nodes};

/// Karpenter begins to drain this long after the replacement is Ready.
const AFTER_REPLACEMENT: Millis = Millis::from_secs(2);
/// No drain is shorter. The Cluster Autoscaler also waits this long after it has tainted a node.
const SHORTEST_DRAIN: Millis = Millis::from_secs(5);
/// `--max-pod-eviction-time`, after which the Cluster Autoscaler keeps the node.
const LONGEST_EVICTION: Millis = Millis::from_secs(120);
const SPOT_NOTICE: Millis = Millis::from_secs(120);

/// Asks a service to give up pods that were bound to one node at one time.
#[derive(Clone, Copy, Debug)]
pub(in crate::sim) struct Eviction {
    pub(in crate::sim) service: usize,
    pub(in crate::sim) revision: u32,
    pub(in crate::sim) bound_at: Millis,
    pub(in crate::sim) count: u32,
    /// The most that may go of those that are Ready.
    pub(in crate::sim) most_ready: u32,
    /// Their node is gone, so they have no time to shut down.
    pub(in crate::sim) is_lost: bool,
}

/// Some or all of the pods that were asked for. They were alike.
#[derive(Clone, Copy, Debug)]
pub(in crate::sim) struct Evicted {
    pub(in crate::sim) count: u32,
    pub(in crate::sim) were_ready: bool,
    pub(in crate::sim) gone_at: Millis,
}

type Evict<'e> = &'e mut dyn FnMut(Eviction) -> Option<Evicted>;

impl Cluster<'_> {
    pub(super) fn carry_out(&mut self, now: Millis, decision: Decision) {
        match decision {
            Decision::Add(offerings, cause) => self.order(now, offerings, cause),
            Decision::Remove { nodes, replacement, cause } => {
                let indexes: Vec<_> = nodes.iter().filter_map(|id| self.ledger.index_of(*id)).collect();
                self.taint(now, &indexes, cause);
                self.order(now, replacement, AddCause::Consolidation);
            }
        }
    }

    fn order(&mut self, now: Millis, offerings: impl IntoIterator<Item = usize>, cause: AddCause) {
        let first = self.ledger.nodes.len();
        offerings.into_iter().for_each(|offering| self.add_node(now, offering, now + self.plan.provision_time));
        self.report(NodeStep::Ordered(cause), (first..self.ledger.nodes.len()).collect::<Vec<_>>().as_slice());
    }

    fn add_node(&mut self, now: Millis, offering: usize, ready_at: Millis) {
        self.ledger.add_node(offering, now, ready_at, self.draws.below(u32::MAX as usize) as u32);
        self.due = self.due.min(ready_at);
    }

    fn report(&mut self, step: NodeStep, indexes: &[usize]) {
        let nodes = indexes.iter().map(|index| &self.ledger.nodes[*index]);
        self.changes.extend(NodeChange::of(step, nodes));
    }

    fn taint(&mut self, now: Millis, indexes: &[usize], cause: RemoveCause) {
        if cause != RemoveCause::FewerNodes {
            self.report(NodeStep::Tainted(cause), indexes);
        }
        for &index in indexes {
            let removal = self.removal(now, &self.ledger.nodes[index], cause);
            self.due = self.due.min(removal.drains_at);
            self.ledger.update(index, now, |node| node.removal = Some(removal));
            if self.ledger.nodes[index].active_pods > 0 {
                self.autoscaler.iter_mut().for_each(|autoscaler| autoscaler.on_pods_without_a_node(now));
            }
        }
    }

    fn removal(&self, now: Millis, node: &Node, cause: RemoveCause) -> Removal {
        let rules = self.ledger.catalog.pools[self.ledger.offering_of(node).pool].node_pool();
        let grace = rules.map_or(Millis::NEVER, |rules| rules.disruption.termination_grace_period);
        let is_by_scan = matches!(self.plan.autoscaler, Some(NodeAutoscalerFlags::ClusterAutoscaler(_)));
        let (wait, shortest, longest) = match cause {
            RemoveCause::ZoneLoss | RemoveCause::FewerNodes => (Millis::ZERO, Millis::ZERO, Millis::ZERO),
            RemoveCause::SpotInterruption => (Millis::ZERO, SHORTEST_DRAIN, SPOT_NOTICE),
            RemoveCause::Unneeded(_) => (SHORTEST_DRAIN, SHORTEST_DRAIN, LONGEST_EVICTION),
            RemoveCause::Empty if is_by_scan => (SHORTEST_DRAIN, Millis::ZERO, Millis::NEVER),
            RemoveCause::CheaperNode => (self.plan.provision_time + AFTER_REPLACEMENT, SHORTEST_DRAIN, grace),
            RemoveCause::Empty | RemoveCause::PodsFitElsewhere | RemoveCause::Expired => {
                (Millis::ZERO, SHORTEST_DRAIN, grace)
            }
        };
        let drains_at = now + wait;
        Removal {
            cause,
            drains_at,
            earliest_end: drains_at + shortest,
            deadline: (drains_at + longest).min(Millis::NEVER),
        }
    }

    /// So many of the nodes are cordoned from now on, the oldest first.
    pub(in crate::sim) fn cordon(&mut self, now: Millis, share: CountOrPercent) {
        let ready: Vec<_> = (0..self.ledger.nodes.len()).filter(|index| self.ledger.nodes[*index].is_ready).collect();
        let cordoned = share.rounded_down(ready.len() as u32) as usize;
        for (place, index) in ready.into_iter().enumerate() {
            self.ledger.update(index, now, |node| node.is_cordoned = place < cordoned);
        }
        self.schedule(now, &[]);
    }

    pub(in crate::sim) fn interrupt_spot(&mut self, now: Millis, share: CountOrPercent) {
        let is_spot = |node: &Node| self.ledger.offering_of(node).is_spot && node.removal.is_none();
        let mut spot: Vec<_> =
            (0..self.ledger.nodes.len()).filter(|index| is_spot(&self.ledger.nodes[*index])).collect();
        spot.sort_by_key(|index| self.ledger.nodes[*index].tie_breaker);
        spot.truncate(share.rounded_up(spot.len() as u32) as usize);
        spot.sort_unstable();
        self.lose(now, &spot, RemoveCause::SpotInterruption);
    }

    pub(in crate::sim) fn lose_zone(&mut self, now: Millis, zone: usize, length: Millis) {
        self.ledger.lost_zones |= 1 << zone;
        self.zone_returns[zone] = (now + length).min(Millis::NEVER);
        let is_there = |index: &usize| self.ledger.offering_of(&self.ledger.nodes[*index]).zone == zone;
        self.lose(now, &(0..self.ledger.nodes.len()).filter(is_there).collect::<Vec<_>>(), RemoveCause::ZoneLoss);
    }

    /// A group orders its lost nodes again. Karpenter waits for pods that need one.
    fn lose(&mut self, now: Millis, indexes: &[usize], cause: RemoveCause) {
        for node in indexes.iter().map(|index| &self.ledger.nodes[*index]).filter(|node| node.removal.is_none()) {
            let pool = self.ledger.offering_of(node).pool;
            self.lost_nodes[pool] += u32::from(self.ledger.catalog.pools[pool].group().is_some());
        }
        self.taint(now, indexes, cause);
        self.due = now;
    }

    /// Does all that is due: nodes join, are drained and go, and pods that have shut down free their room.
    pub(in crate::sim) fn advance(&mut self, now: Millis, evict: Evict<'_>) {
        self.follow_node_counts(now);
        self.restore_groups(now);
        let before = Nodes::of(&self.ledger).total;
        for index in 0..self.ledger.nodes.len() {
            if self.ledger.nodes[index].removal.is_some_and(|removal| removal.drains_at <= now) {
                self.drain(now, index, evict);
            }
            if self.ledger.nodes[index].pods.iter().any(|pods| pods.gone_at <= now) {
                self.ledger.release(index, now);
            }
        }
        let is_done = |node: &Node| {
            node.removal.is_some_and(|it| it.deadline <= now || it.earliest_end <= now && node.pods.is_empty())
        };
        let gone = self.ledger.remove_nodes(now, is_done);
        let between = Nodes::of(&self.ledger).total;

        let is_due = |index: &usize| !self.ledger.nodes[*index].is_ready && self.ledger.nodes[*index].ready_at <= now;
        let mut joining: Vec<_> = (0..self.ledger.nodes.len()).filter(is_due).collect();
        joining.iter().for_each(|index| self.ledger.update(*index, now, |node| node.is_ready = true));
        // The scenario's own counts are no events.
        if self.node_counts.is_none() {
            self.changes.extend(NodeChange::of(NodeStep::Removed { from: before, to: between }, gone.iter()));
            self.report(NodeStep::Joined { from: between, to: between + joining.len() as u32 }, &joining);
        }
        joining.sort_by_key(|index| self.ledger.nodes[*index].tie_breaker);
        self.schedule(now, &joining);
        self.due = self.next_due(now);
    }

    fn next_due(&self, now: Millis) -> Millis {
        let mut due = self.node_counts.as_ref().map_or(Millis::NEVER, |counts| counts.next_time());
        let mut offer = |time: Millis| due = if time > now { due.min(time) } else { due };
        self.zone_returns.iter().copied().for_each(&mut offer);
        for node in &self.ledger.nodes {
            offer(node.ready_at);
            node.pods.iter().for_each(|pods| offer(pods.gone_at));
            if let Some(removal) = node.removal {
                [removal.drains_at, removal.earliest_end, removal.deadline].into_iter().for_each(&mut offer);
                node.active()
                    .for_each(|pods| offer(pods.bound_at + self.ledger.catalog.kinds[pods.kind].do_not_disrupt));
            }
        }
        due
    }

    /// Cordoned nodes go first, as in an upgrade, and then the emptiest.
    fn follow_node_counts(&mut self, now: Millis) {
        let due = self.node_counts.as_mut().filter(|counts| counts.next_time() <= now);
        let Some((_, wanted)) = due.and_then(Iterator::next) else { return };
        let (wanted, size) = (node_count(wanted) as usize, self.ledger.size_of(0) as usize);
        self.lost_nodes[0] = 0;
        self.ledger
            .next_in_group(0)
            .take(wanted.saturating_sub(size))
            .for_each(|offering| self.add_node(now, offering, now));
        if size > wanted {
            let mut nodes: Vec<_> =
                (0..self.ledger.nodes.len()).filter(|it| self.ledger.nodes[*it].removal.is_none()).collect();
            nodes.sort_by_key(|index| (!self.ledger.nodes[*index].is_cordoned, self.ledger.nodes[*index].active_pods));
            self.taint(now, &nodes[..size - wanted], RemoveCause::FewerNodes);
        }
    }

    fn restore_groups(&mut self, now: Millis) {
        for (zone, returns) in self.zone_returns.iter_mut().enumerate().filter(|(_, returns)| **returns <= now) {
            *returns = Millis::NEVER;
            self.ledger.lost_zones &= !(1 << zone);
            self.ledger.version += 1;
        }
        for pool in 0..self.lost_nodes.len() {
            if self.lost_nodes[pool] > 0 {
                let offerings: Vec<_> = self.ledger.next_in_group(pool).take(self.lost_nodes[pool] as usize).collect();
                self.lost_nodes[pool] -= offerings.len() as u32;
                self.order(now, offerings, AddCause::Lost);
            }
        }
    }

    /// Evicts all pods together, as far as their budgets and annotations allow. At the deadline nothing protects them.
    fn drain(&mut self, now: Millis, index: usize, evict: Evict<'_>) {
        let Some(removal) = self.ledger.nodes[index].removal else { return };
        let is_forced = removal.deadline <= now;
        if is_forced && matches!(removal.cause, RemoveCause::Unneeded(_)) {
            let deadline = Some(Removal { deadline: Millis::NEVER, ..removal });
            return self.ledger.update(index, now, |node| node.removal = deadline.filter(|_| node.active_pods == 0));
        }
        let is_karpenters =
            self.ledger.catalog.pools[self.ledger.offering_of(&self.ledger.nodes[index]).pool].node_pool().is_some();
        let mut has_evicted = false;
        for place in 0..self.ledger.nodes[index].pods.len() {
            loop {
                let pods = self.ledger.nodes[index].pods[place];
                let kind = &self.ledger.catalog.kinds[pods.kind];
                let is_protected = is_karpenters && now - pods.bound_at < kind.do_not_disrupt || kind.budgets.len() > 1;
                if !pods.is_active() || pods.count == 0 || is_protected && !is_forced {
                    break;
                }
                let budget = kind.budgets.first().copied().filter(|_| !is_forced);
                let eviction = Eviction {
                    service: kind.service,
                    revision: pods.revision,
                    bound_at: pods.bound_at,
                    count: pods.count,
                    most_ready: budget.map_or(u32::MAX, |budget| self.ledger.disruptions_allowed[budget]),
                    is_lost: is_forced && removal.cause != RemoveCause::FewerNodes,
                };
                let Some(evicted) = evict(eviction) else { break };
                self.ledger.terminate(index, place, evicted.count, now, evicted.gone_at);
                has_evicted = true;
                if let Some(budget) = budget.filter(|_| evicted.were_ready) {
                    self.ledger.disruptions_allowed[budget] -= evicted.count;
                }
            }
        }
        if has_evicted {
            self.ledger.release(index, now);
        }
    }
}
