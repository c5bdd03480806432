//! Finds the unneeded nodes, and removes those that have been so for long enough.
//!
//! Follows `core/scaledown/{eligibility,planner}` and `simulator/`.

use super::ClusterAutoscalerFlags;
use crate::base::Millis;
use crate::controller::nodes::{
    CPU, Decision, FIRST_DEVICE, Ledger, MEMORY, Node, NodeId, Placement, RESOURCES, RemoveCause, Stay,
};
use crate::k8s::workload::NotEvictable;
use std::collections::BTreeMap;

/// `--unremovable-node-recheck-timeout`.
const RECHECK_AFTER: Millis = Millis::from_secs(300);
/// `--max-scale-down-parallelism`. Only one of them may have pods.
const MOST_AT_ONCE: usize = 10;
/// It stops looking for unneeded nodes with pods once it has this many, since it drains one at a time.
const MOST_UNNEEDED_WITH_PODS: usize = 60;
/// `--blocking-system-pod-distruption-timeout`.
const SYSTEM_POD_AGE: Millis = Millis::from_secs(3600);

#[derive(Clone, Debug, Default)]
pub(super) struct ScaleDown {
    /// Since when each of these has been unneeded.
    unneeded: BTreeMap<NodeId, Millis>,
    /// Until when each of these is not looked at, and why it could not go.
    unremovable: BTreeMap<NodeId, (Millis, Stay)>,
    /// The version of the ledger at the last look, and the time until which another look would find the same.
    last_look: Option<(u64, Millis)>,
}

impl ScaleDown {
    /// Each node's pods are moved to the others, and stay there while the next node is tried.
    pub(super) fn find_unneeded(&mut self, now: Millis, ledger: &Ledger<'_>, flags: &ClusterAutoscalerFlags) {
        if self.last_look.is_some_and(|(version, until)| version == ledger.version && now < until) {
            return;
        }
        self.unremovable.retain(|_, (until, _)| *until > now);
        let is_eligible =
            |node: &Node| ineligible(ledger, node, flags).is_none() && !self.unremovable.contains_key(&node.id);
        let mut eligible: Vec<_> = (0..ledger.nodes.len()).filter(|index| is_eligible(&ledger.nodes[*index])).collect();
        eligible.sort_by_key(|index| {
            let node = &ledger.nodes[*index];
            (node.active_pods > 0, !self.unneeded.contains_key(&node.id), node.tie_breaker)
        });

        let mut placement = Placement::new(ledger, |node| node.is_ready && node.is_usable());
        let mut disruptions_allowed = ledger.disruptions_allowed.clone();
        let (mut unneeded, mut with_pods, mut last_host) = (BTreeMap::new(), 0, 0);
        for index in eligible {
            let (node, checkpoint) = (&ledger.nodes[index], placement.checkpoint());
            let outcome = match blocker(now, ledger, node, &disruptions_allowed) {
                Some(stay) => Err(stay),
                None => move_pods(&mut placement, index, &mut last_host),
            };
            if let Err(stay) = outcome {
                placement.undo_to(checkpoint);
                self.unremovable.insert(node.id, (now + RECHECK_AFTER, stay));
                continue;
            }
            for pods in node.active() {
                for budget in &ledger.catalog.kinds[pods.kind].budgets {
                    disruptions_allowed[*budget] = disruptions_allowed[*budget].saturating_sub(pods.count);
                }
            }
            unneeded.insert(node.id, self.unneeded.get(&node.id).copied().unwrap_or(now));
            with_pods += usize::from(node.active_pods > 0);
            if with_pods == MOST_UNNEEDED_WITH_PODS {
                break;
            }
        }
        self.unneeded = unneeded;
        let next_recheck = self.unremovable.values().map(|(until, _)| *until).min();
        self.last_look = Some((ledger.version, next_recheck.unwrap_or(Millis::NEVER)));
    }

    pub(super) fn remove(&mut self, now: Millis, ledger: &Ledger<'_>, flags: &ClusterAutoscalerFlags) -> Vec<Decision> {
        let due = self.unneeded.iter().filter(|(_, since)| now - **since >= flags.unneeded_time);
        let mut due: Vec<_> = due.filter_map(|(id, _)| Some(&ledger.nodes[ledger.index_of(*id)?])).collect();
        if due.is_empty() {
            return Vec::new();
        }
        due.sort_by_key(|node| (node.active_pods > 0, node.tie_breaker));
        let leaving = || ledger.nodes.iter().filter_map(|node| node.removal);
        let mut slots = MOST_AT_ONCE.saturating_sub(leaving().count());
        let mut may_drain = !leaving().any(|removal| matches!(removal.cause, RemoveCause::Unneeded(_)));
        let mut sizes: Vec<_> = (0..ledger.catalog.pools.len()).map(|pool| ledger.size_of(pool)).collect();
        let (mut empty, mut decisions) = (Vec::new(), Vec::new());
        for node in due {
            let pool = ledger.offering_of(node).pool;
            let is_above_minimum = ledger.catalog.pools[pool].group().is_some_and(|group| sizes[pool] > group.min);
            if slots == 0 || !is_above_minimum || node.active_pods > 0 && !may_drain {
                continue;
            }
            (slots, sizes[pool]) = (slots - 1, sizes[pool] - 1);
            if node.active_pods == 0 {
                empty.push(node.id);
            } else {
                may_drain = false;
                let cause = RemoveCause::Unneeded(utilization(ledger, node));
                decisions.push(Decision::Remove { nodes: vec![node.id], replacement: None, cause });
            }
        }
        if !empty.is_empty() {
            decisions.insert(0, Decision::Remove { nodes: empty, replacement: None, cause: RemoveCause::Empty });
        }
        decisions
    }

    pub(super) fn why_it_stays(
        &self,
        now: Millis,
        ledger: &Ledger<'_>,
        node: &Node,
        flags: &ClusterAutoscalerFlags,
    ) -> Stay {
        if let Some(stay) =
            ineligible(ledger, node, flags).or_else(|| blocker(now, ledger, node, &ledger.disruptions_allowed))
        {
            return stay;
        }
        match (self.unremovable.get(&node.id), self.unneeded.get(&node.id)) {
            (Some((_, stay @ Stay::PodsFitNowhere(kind))), _) if node.active().any(|pods| pods.kind == *kind) => *stay,
            (Some((until, _)), _) => Stay::NotLookedAtUntil(*until),
            (None, since) => Stay::UnneededUntil(since.copied().unwrap_or(now) + flags.unneeded_time),
        }
    }
}

/// The larger of the requested shares of CPU and memory, DaemonSets included. On a node with GPUs, it is their share.
fn utilization(ledger: &Ledger<'_>, node: &Node) -> f64 {
    let offering = ledger.offering_of(node);
    let requested = offering.allocatable - offering.room + node.requests;
    let share = |resource| requested.share_of(&offering.allocatable, resource);
    let is_a_gpu = |device: &usize| ledger.catalog.weights[*device] > 0.0;
    let gpu = (FIRST_DEVICE..RESOURCES)
        .filter(is_a_gpu)
        .find(|device| offering.allocatable.share_of(&offering.allocatable, *device) > 0.0);
    gpu.map_or_else(|| share(CPU).max(share(MEMORY)), share)
}

fn ineligible(ledger: &Ledger<'_>, node: &Node, flags: &ClusterAutoscalerFlags) -> Option<Stay> {
    let pool = ledger.offering_of(node).pool;
    if let Some(removal) = node.removal {
        Some(Stay::Leaving(removal.cause))
    } else if !node.is_ready {
        Some(Stay::Starting)
    } else if ledger.catalog.pools[pool].group().is_none_or(|group| ledger.size_of(pool) <= group.min) {
        Some(Stay::GroupMinimum)
    } else {
        Some(utilization(ledger, node)).filter(|share| *share > flags.utilization_threshold).map(Stay::Utilization)
    }
}

/// A pod that keeps the node from being drained.
fn blocker(now: Millis, ledger: &Ledger<'_>, node: &Node, disruptions_allowed: &[u32]) -> Option<Stay> {
    node.active().find_map(|pods| {
        let kind = &ledger.catalog.kinds[pods.kind];
        let still_holds = |why: &NotEvictable| {
            *why != NotEvictable::SystemPod || kind.budgets.is_empty() && now - pods.bound_at < SYSTEM_POD_AGE
        };
        let budget =
            || kind.budgets.iter().find(|budget| disruptions_allowed[**budget] == 0).map(|it| Stay::PodBudget(*it));
        kind.not_evictable.filter(still_holds).map(|why| Stay::NotEvictable(pods.kind, why)).or_else(budget)
    })
}

/// Each pod goes to the next node that takes it, counting on from where the last pod went.
fn move_pods(placement: &mut Placement<'_>, node: usize, last_host: &mut usize) -> Result<(), Stay> {
    let hosts = placement.hosts.len();
    for (kind, count) in placement.vacate(node) {
        for _ in 0..count {
            let limits = placement.spread_limits(kind);
            let mut in_turn = (1..=hosts).map(|step| (*last_host + step) % hosts);
            *last_host = in_turn
                .find(|host| placement.obstacle(kind, *host, limits).is_none())
                .ok_or(Stay::PodsFitNowhere(kind))?;
            placement.place(kind, *last_host);
        }
    }
    Ok(())
}
