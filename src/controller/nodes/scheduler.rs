//! kube-scheduler with its default profile. Follows `pkg/scheduler` of Kubernetes 1.34.

use super::{Amounts, CPU, Ledger, MEMORY, Obstacle, PendingPods, Placement, Zones};
use crate::base::{Draws, Millis};

/// The skews of the spreads that a pod without any of its own is scored by.
const DEFAULT_HOST_SKEW: u32 = 3;
const DEFAULT_ZONE_SKEW: u32 = 5;
/// The weight of the scores for spreads and for affinity. That of each score for resources is 1.
const TOPOLOGY_WEIGHT: i64 = 2;
/// In a cluster of any supported size, it scores no more nodes than this.
const MOST_SCORED: usize = 800;
/// The chance that a node is Ready together with the next one of its order. It is fitted to the recordings.
const JOINS_WITH_THE_NEXT: f64 = 0.5;

/// One pod that was given a node.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Binding {
    pub(crate) node: usize,
    pub(crate) kind: usize,
    pub(crate) revision: u32,
}

/// Binds the pending pods that fit. `joining` are nodes that have just become Ready. In a cluster they do so moments
/// apart, so some are offered to the pods before the others.
pub(crate) fn schedule(ledger: &mut Ledger<'_>, joining: &[usize], now: Millis, draws: &mut Draws) -> Vec<Binding> {
    if ledger.pending.is_empty() {
        return Vec::new();
    }
    let mut scheduler = Scheduler {
        placement: Placement::new(ledger, |node| node.is_ready && node.is_usable()),
        pending: ledger.pending.clone(),
        bindings: Vec::new(),
        draws,
    };
    let mut first = 0;
    for end in 1..joining.len() {
        if scheduler.draws.uniform() >= JOINS_WITH_THE_NEXT {
            scheduler.bind_pending(joining[std::mem::replace(&mut first, end)..end].iter().copied());
        }
    }
    scheduler.bind_pending(0..ledger.nodes.len());
    let Scheduler { pending, bindings, .. } = scheduler;
    ledger.pending = pending;
    for binding in &bindings {
        ledger.bind(binding.node, binding.kind, binding.revision, now);
    }
    bindings
}

struct Scheduler<'a> {
    placement: Placement<'a>,
    pending: Vec<PendingPods>,
    bindings: Vec<Binding>,
    draws: &'a mut Draws,
}

/// Pending pods that may still find a node.
struct Queued {
    /// Their index in the pending pods.
    place: usize,
    /// The nodes that may take one.
    hosts: Vec<usize>,
}

impl Scheduler<'_> {
    /// The oldest pods go first. Among those of one age each workload is as likely to be next, as their ReplicaSets
    /// create them side by side.
    fn bind_pending(&mut self, hosts: impl Iterator<Item = usize> + Clone) {
        let mut first = 0;
        while let Some(since) = self.pending.get(first).map(|pods| pods.since) {
            let end = first + self.pending[first..].partition_point(|pods| pods.since == since);
            let queued = |place: usize| {
                let has_room = |host: &usize| self.placement.lack(self.pending[place].kind, *host).is_none();
                Queued { place, hosts: hosts.clone().filter(has_room).collect() }
            };
            let mut queue: Vec<_> = (first..end).map(queued).filter(|it| !it.hosts.is_empty()).collect();
            while !queue.is_empty() {
                let next = self.draws.below(queue.len());
                if !self.bind_one(&mut queue[next]) || self.pending[queue[next].place].count == 0 {
                    queue.swap_remove(next);
                }
            }
            first = end;
        }
        self.pending.retain(|pods| pods.count > 0);
    }

    fn bind_one(&mut self, queued: &mut Queued) -> bool {
        let PendingPods { kind, revision, .. } = self.pending[queued.place];
        let feasible = self.feasible_nodes(kind, &mut queued.hosts);
        let scores = scores(&self.placement, kind, &feasible);
        let Some(highest) = scores.iter().max() else { return false };
        let best: Vec<_> = feasible.iter().zip(&scores).filter(|(_, score)| *score == highest).collect();
        let node = *best[self.draws.below(best.len())].0;
        self.placement.place(kind, node);
        self.pending[queued.place].count -= 1;
        self.bindings.push(Binding { node, kind, revision });
        true
    }

    /// Follows `numFeasibleNodesToFind`: in a large cluster it stops looking once it has found enough. Nodes that can
    /// take no more of this kind are dropped from `hosts`.
    fn feasible_nodes(&mut self, kind: usize, hosts: &mut Vec<usize>) -> Vec<usize> {
        let all = self.placement.hosts.len();
        let enough = (all * 50_usize.saturating_sub(all / 125).max(5) / 100).clamp(100, MOST_SCORED);
        let (limits, count) = (self.placement.spread_limits(kind), hosts.len());
        let start = if count > enough { self.draws.below(count) } else { 0 };
        let (mut feasible, mut full) = (Vec::new(), Vec::new());
        for place in (start..count).chain(0..start) {
            match self.placement.obstacle(kind, hosts[place], limits) {
                None if feasible.len() == enough => break,
                None => feasible.push(hosts[place]),
                Some(Obstacle::Spread) => {}
                Some(_) => full.push(place),
            }
        }
        full.sort_unstable();
        full.into_iter().rev().for_each(|place| _ = hosts.swap_remove(place));
        feasible
    }
}

fn scores(placement: &Placement<'_>, kind: usize, hosts: &[usize]) -> Vec<i64> {
    if hosts.len() < 2 {
        return vec![0; hosts.len()];
    }
    let (spread, affinity) = (spread_scores(placement, kind, hosts), anti_affinity_scores(placement, kind, hosts));
    let score = |(place, host): (usize, &usize)| {
        let host = &placement.hosts[*host];
        let left = host.free - placement.catalog.kinds[kind].requests;
        let of_topology = spread[place] + affinity.get(place).unwrap_or(&0);
        resource_score(&left, &placement.catalog.offerings[host.offering].allocatable) + TOPOLOGY_WEIGHT * of_topology
    };
    hosts.iter().enumerate().map(score).collect()
}

/// `LeastAllocated` plus `NodeResourcesBalancedAllocation`, for a node that would have so much left.
fn resource_score(left: &Amounts, allocatable: &Amounts) -> i64 {
    let used = *allocatable - *left;
    let [cpu, memory] = [CPU, MEMORY].map(|resource| used.share_of(allocatable, resource));
    let percent = |share: f64| (100.0 * share) as i64;
    (percent(1.0 - cpu) + percent(1.0 - memory)) / 2 + percent(1.0 - (cpu - memory).abs() / 2.0)
}

/// `PodTopologySpread`, by the pod's preferred spreads or else the default ones.
fn spread_scores(placement: &Placement<'_>, kind: usize, hosts: &[usize]) -> Vec<i64> {
    let (own, itself) = (&placement.catalog.kinds[kind], [kind]);
    let [by_host, by_zone] = match [&own.host_spread, &own.zone_spread] {
        [None, None] => [DEFAULT_HOST_SKEW, DEFAULT_ZONE_SKEW].map(|skew| Some((&itself[..], skew))),
        given => given.map(|it| it.as_ref().filter(|it| !it.is_required).map(|it| (&it.counted[..], it.max_skew))),
    };
    let zones: Zones = hosts.iter().fold(0, |set, host| set | 1 << placement.zone_of(*host));
    let [host_weight, zone_weight] = [hosts.len() as f64, zones.count_ones().into()].map(|it| libm::log(it + 2.0));
    let crowding = |host: &usize| {
        let term = |pods: u32, weight: f64, skew: u32| f64::from(pods) * weight + f64::from(skew - 1);
        let on_host = by_host.map_or(0.0, |(kinds, skew)| term(placement.pods_on(*host, kinds), host_weight, skew));
        let zone = placement.zone_of(*host);
        let in_zone = by_zone.map_or(0.0, |(kinds, skew)| term(placement.pods_in(zone, kinds), zone_weight, skew));
        (on_host + in_zone + 0.5) as i64
    };
    let raw: Vec<_> = hosts.iter().map(crowding).collect();
    let (lowest, highest) = extremes(&raw);
    raw.into_iter().map(|own| if highest == 0 { 100 } else { 100 * (highest + lowest - own) / highest }).collect()
}

/// `InterPodAffinity`, for a preferred anti-affinity. It is empty without one.
fn anti_affinity_scores(placement: &Placement<'_>, kind: usize, hosts: &[usize]) -> Vec<i64> {
    let avoided = &placement.catalog.kinds[kind].prefers_to_avoid;
    if avoided.is_empty() {
        return Vec::new();
    }
    let raw: Vec<_> = hosts.iter().map(|host| i64::from(placement.pods_on(*host, avoided))).collect();
    let (lowest, highest) = extremes(&raw);
    raw.into_iter().map(|own| 100 * (highest - own) / (highest - lowest).max(1)).collect()
}

fn extremes(values: &[i64]) -> (i64, i64) {
    values.iter().fold((i64::MAX, 0), |(lowest, highest), value| (lowest.min(*value), highest.max(*value)))
}
