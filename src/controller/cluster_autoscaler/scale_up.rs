//! Works out what each group would need for the pending pods, and picks one group.
//!
//! Follows `estimator/binpacking_estimator.go` and `expander/`.

use super::flags::{Expander, Expanders};
use crate::base::Draws;
use crate::controller::nodes::{AddCause, Amounts, CPU, Decision, Ledger, MEMORY, Node, Placement, Wait};

/// `--max-nodes-per-scaleup`.
const MOST_NEW_NODES: u32 = 1000;

/// What one group would do.
struct Estimate {
    priority: i32,
    offerings: Vec<usize>,
    pods: u32,
    /// The unused share of the new nodes' CPU, plus that of their memory.
    waste: f64,
}

pub(super) fn decide(ledger: &Ledger<'_>, expanders: &Expanders, draws: &mut Draws) -> Option<Decision> {
    let mut placement = Placement::new(ledger, Node::is_usable);
    let pods = pods_without_room(&mut placement);
    let mut estimates: Vec<_> =
        (0..ledger.catalog.pools.len()).filter_map(|it| estimate(&mut placement, it, &pods)).collect();
    for expander in &expanders.0 {
        let rank = |estimate: &Estimate| match expander {
            Expander::LeastWaste => estimate.waste,
            Expander::MostPods => -f64::from(estimate.pods),
            Expander::LeastNodes => estimate.offerings.len() as f64,
            Expander::Priority => -f64::from(estimate.priority),
            Expander::Random => 0.0,
        };
        let best = estimates.iter().map(rank).reduce(f64::min)?;
        estimates.retain(|estimate| rank(estimate) == best);
    }
    let chosen = estimates.swap_remove(draws.below(estimates.len()));
    Some(Decision::Add(chosen.offerings, AddCause::Unschedulable(chosen.pods)))
}

pub(super) fn why_pods_wait(kind: usize, ledger: &Ledger<'_>) -> Wait {
    let mut placement = Placement::new(ledger, Node::is_usable);
    let mut pods = pods_without_room(&mut placement);
    pods.retain(|(own, _)| *own == kind);
    let starting = ledger.nodes.iter().filter(|node| !node.is_ready).map(|node| node.ready_at).max();
    match starting {
        Some(time) if pods.is_empty() => Wait::NodeStarting(time),
        _ if (0..ledger.catalog.pools.len()).any(|it| estimate(&mut placement, it, &pods).is_some()) => {
            Wait::NotOrderedYet
        }
        _ => Wait::Limits,
    }
}

/// Places the pending pods on the nodes that exist or are starting, and returns the kinds and counts of the rest.
fn pods_without_room(placement: &mut Placement<'_>) -> Vec<(usize, u32)> {
    let (ledger, mut rest) = (placement.ledger, Vec::new());
    let all: Vec<_> = (0..ledger.nodes.len()).collect();
    for pending in &ledger.pending {
        let (mut hosts, mut left) = (&all[..], pending.count);
        while left > 0
            && placement.place_first(pending.kind, placement.spread_limits(pending.kind), &mut hosts).is_some()
        {
            left -= 1;
        }
        rest.extend((left > 0).then_some((pending.kind, left)));
    }
    rest
}

/// Packs the pods onto new nodes of one group, the largest first. `None` if it can take none.
fn estimate(placement: &mut Placement<'_>, pool: usize, pods: &[(usize, u32)]) -> Option<Estimate> {
    let (ledger, catalog, checkpoint) = (placement.ledger, placement.catalog, placement.checkpoint());
    let group = catalog.pools[pool].group()?;
    let allocatable = catalog.offerings[catalog.pools[pool].offerings.start].allocatable;
    let size = |requests: &Amounts| requests.share_of(&allocatable, CPU) + requests.share_of(&allocatable, MEMORY);
    let mut pods = pods.to_vec();
    pods.sort_by(|a, b| size(&catalog.kinds[b.0].requests).total_cmp(&size(&catalog.kinds[a.0].requests)));

    let most = group.max.saturating_sub(ledger.size_of(pool)).min(MOST_NEW_NODES);
    let mut next_offerings = ledger.next_in_group(pool).take(most as usize).peekable();
    let (mut new_hosts, mut placed, mut requests) = (Vec::new(), 0, Amounts::default());
    for (kind, count) in pods {
        let mut first_open = 0;
        for _ in 0..count {
            let mut hosts = &new_hosts[first_open..];
            let is_placed = placement.place_first(kind, placement.spread_limits(kind), &mut hosts).is_some();
            first_open = new_hosts.len() - hosts.len();
            if !is_placed {
                let Some(&offering) = next_offerings.peek() else { break };
                let before = placement.checkpoint();
                let host = placement.add_host(offering);
                if placement.place_first(kind, placement.spread_limits(kind), &mut &[host][..]).is_none() {
                    placement.undo_to(before);
                    break;
                }
                new_hosts.push(host);
                next_offerings.next();
            }
            placed += 1;
            requests += catalog.kinds[kind].requests;
        }
    }
    let offerings: Vec<_> = new_hosts.iter().map(|host| placement.hosts[*host].offering).collect();
    placement.undo_to(checkpoint);
    let waste = 2.0 - size(&requests) / offerings.len() as f64;
    (placed > 0).then_some(Estimate { priority: group.priority, offerings, pods: placed, waste })
}
