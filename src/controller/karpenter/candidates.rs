//! Which nodes Karpenter may disrupt now, and how many.

use crate::base::Millis;
use crate::controller::nodes::{Ledger, Node, NodeId, Stay};
use crate::k8s::node_pool::{ConsolidationPolicy, DisruptionReason};
use std::collections::BTreeMap;

/// A node is passed over for this long after a pod was planned onto it.
const NOMINATION: Millis = Millis::from_secs(20);

/// The ways to consolidate, in the order in which they are tried.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Method {
    Empty,
    Several,
    Single,
}

impl Method {
    pub(super) const ALL: [Self; 3] = [Self::Empty, Self::Several, Self::Single];
}

/// The end of each node's nomination.
#[derive(Clone, Debug, Default)]
pub(super) struct Nominations {
    ends: BTreeMap<NodeId, Millis>,
    last_end: Millis,
}

impl Nominations {
    pub(super) fn add(&mut self, nodes: &[NodeId], now: Millis) {
        self.ends.retain(|_, end| *end > now);
        self.ends.extend(nodes.iter().map(|id| (*id, now + NOMINATION)));
        self.last_end = now + NOMINATION;
    }

    fn has(&self, id: NodeId, now: Millis) -> bool {
        self.last_end > now && self.ends.get(&id).is_some_and(|end| *end > now)
    }
}

/// What one method may work on.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Candidates {
    /// Their indexes in the ledger, in rising order.
    pub(super) nodes: Vec<usize>,
    /// For each pool, how many more nodes its budgets let be disrupted.
    pub(super) budgets: Vec<u32>,
}

impl Candidates {
    /// Those of each method.
    pub(super) fn all(now: Millis, ledger: &Ledger<'_>, nominations: &Nominations) -> [Self; 3] {
        let kinds = &ledger.catalog.kinds;
        let pods_may_block =
            (0..kinds.len()).any(|it| kinds[it].do_not_disrupt > Millis::ZERO || ledger.blocking_budget(it).is_some());
        let (mut empty, mut with_pods) = (Vec::new(), Vec::with_capacity(ledger.nodes.len()));
        for (index, node) in ledger.nodes.iter().enumerate() {
            if blocker(now, ledger, node, nominations, pods_may_block).is_none() {
                if node.eviction_cost > 0.0 { with_pods.push(index) } else { empty.push(index) }
            }
        }
        let underutilized = Self { nodes: with_pods, budgets: budgets(now, ledger, DisruptionReason::Underutilized) };
        [
            Self { nodes: empty, budgets: budgets(now, ledger, DisruptionReason::Empty) },
            underutilized.clone(),
            underutilized,
        ]
    }

    /// Whether a budget keeps some candidate out of the search. Karpenter then searches again at its next loop.
    pub(super) fn are_held_back_by_budgets(&self, method: Method, ledger: &Ledger<'_>) -> bool {
        let mut left = self.budgets.clone();
        self.nodes.iter().any(|index| {
            let left = &mut left[ledger.offering_of(&ledger.nodes[*index]).pool];
            let is_used_up = *left == 0;
            *left = left.saturating_sub(u32::from(method != Method::Single));
            is_used_up
        })
    }
}

fn budgets(now: Millis, ledger: &Ledger<'_>, reason: DisruptionReason) -> Vec<u32> {
    let pools = ledger.catalog.pools.iter().zip(&ledger.totals);
    let left = pools.map(|(pool, totals)| {
        let most =
            pool.node_pool().map_or(0, |rules| rules.most_disrupted(now, totals.nodes - totals.starting, reason));
        most.saturating_sub(totals.leaving)
    });
    left.collect()
}

/// Why a node is no candidate. Its pods are looked at only if `pods_may_block`, which saves time.
#[inline]
pub(super) fn blocker(
    now: Millis,
    ledger: &Ledger<'_>,
    node: &Node,
    nominations: &Nominations,
    pods_may_block: bool,
) -> Option<Stay> {
    if let Some(removal) = node.removal {
        return Some(Stay::Leaving(removal.cause));
    }
    let Some(rules) = ledger.catalog.pools[ledger.offering_of(node).pool].node_pool() else {
        return Some(Stay::GroupMinimum);
    };
    let rules = &rules.disruption;
    if !node.is_ready {
        return Some(Stay::Starting);
    }
    if rules.consolidate_after == Millis::NEVER || rules.is_annotated {
        return Some(Stay::NeverConsolidated);
    }
    if rules.policy == ConsolidationPolicy::WhenEmpty && node.eviction_cost > 0.0 {
        return Some(Stay::NotEmpty);
    }
    if pods_may_block {
        for pods in node.active() {
            if now - pods.bound_at < ledger.catalog.kinds[pods.kind].do_not_disrupt {
                return Some(Stay::DoNotDisrupt(pods.kind));
            }
            if let Some(budget) = ledger.blocking_budget(pods.kind) {
                return Some(Stay::PodBudget(budget));
            }
        }
    }
    if now - node.last_pod_event < rules.consolidate_after {
        return Some(Stay::RecentPodEvent(node.last_pod_event + rules.consolidate_after));
    }
    nominations.has(node.id, now).then_some(Stay::Nominated)
}
