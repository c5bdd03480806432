//! Finds nodes that can be deleted, or replaced by one cheaper node.
//!
//! Follows `emptiness.go`, `multinodeconsolidation.go`, `singlenodeconsolidation.go` and `validation.go`.

use super::KarpenterFlags;
use super::candidates::{Candidates, Method};
use super::packing::{Packer, PlannedNode};
use crate::base::{Draws, Millis};
use crate::controller::nodes::{Amounts, Decision, Ledger, Node, NodeId, PODS, RemoveCause, Stay};
use crate::k8s::node_pool::{ConsolidationPolicy, Disruption};
use std::collections::BTreeSet;

/// The most nodes that are consolidated at once.
const MOST_NODES: usize = 101;
/// One spot node is replaced by another only if so many types are cheaper.
const TYPES_FOR_SPOT_TO_SPOT: usize = 15;
/// Under `Balanced`, the share of the pool's price that is saved must be this part of the share of its pods that move.
const BALANCED_THRESHOLD: f64 = 0.5;

#[derive(Clone, Debug)]
pub(super) struct Command {
    nodes: Vec<NodeId>,
    replacement: Option<usize>,
    cause: RemoveCause,
    /// The nodes onto which the pods were planned.
    pub(super) used_nodes: Vec<NodeId>,
}

impl Command {
    pub(super) fn into_decision(self) -> Decision {
        Decision::Remove { nodes: self.nodes, replacement: self.replacement, cause: self.cause }
    }
}

/// Where the pods of some nodes would go.
struct Move {
    replacement: Option<PlannedNode>,
    used_nodes: Vec<NodeId>,
}

pub(super) struct Search<'a> {
    now: Millis,
    ledger: &'a Ledger<'a>,
    flags: KarpenterFlags,
    packer: Packer<'a>,
}

impl<'a> Search<'a> {
    pub(super) fn new(now: Millis, ledger: &'a Ledger<'a>, flags: KarpenterFlags) -> Self {
        // From 1.14, no pod is moved to a node whose own `consolidateAfter` is still running.
        let is_recent = |node: &Node| {
            let after = disruption_of(ledger, node).map_or(Millis::ZERO, |it| it.consolidate_after);
            node.is_ready && after != Millis::NEVER && now - node.last_pod_event < after
        };
        let packer = Packer::new(ledger, |node| !(flags.version.weighs_savings() && is_recent(node)));
        Self { now, ledger, flags, packer }
    }

    pub(super) fn find(&mut self, method: Method, candidates: &Candidates, draws: &mut Draws) -> Option<Command> {
        let (nodes, found) = match method {
            Method::Empty => {
                let nodes = self.first_within_budgets(candidates, usize::MAX);
                return self.deletion_of_empty(&nodes);
            }
            Method::Several => self.several(&self.first_within_budgets(candidates, MOST_NODES))?,
            Method::Single => self.single(candidates)?,
        };
        let replacement = found.replacement.and_then(|node| node.launch(self.ledger.catalog, draws));
        let cause = if replacement.is_some() { RemoveCause::CheaperNode } else { RemoveCause::PodsFitElsewhere };
        Some(Command { nodes: self.ids(&nodes), replacement, cause, used_nodes: found.used_nodes })
    }

    /// The command, or for empty nodes a part of it, if a second look agrees.
    pub(super) fn confirm(&mut self, method: Method, command: Command, candidates: &Candidates) -> Option<Command> {
        let indexes = command.nodes.iter().filter_map(|id| self.ledger.index_of(*id));
        let still_candidates = indexes.filter(|index| candidates.nodes.binary_search(index).is_ok());
        let nodes = self.within_budgets(still_candidates, &candidates.budgets).collect::<Vec<_>>();
        if method == Method::Empty {
            return self.deletion_of_empty(&nodes);
        }
        if nodes.len() < command.nodes.len() {
            return None;
        }
        let agrees = match (self.plan_without(&nodes).ok()?.replacement, command.replacement) {
            (None, None) => true,
            (Some(planned), Some(chosen)) => planned.options(self.ledger.catalog).any(|(index, _)| index == chosen),
            _ => false,
        };
        agrees.then_some(command)
    }

    /// Why a candidate with pods cannot go on its own.
    pub(super) fn why_not(&mut self, node: usize) -> Stay {
        self.consolidate(&[node]).err().unwrap_or(Stay::Nothing)
    }

    fn ids(&self, nodes: &[usize]) -> Vec<NodeId> {
        nodes.iter().map(|index| self.ledger.nodes[*index].id).collect()
    }

    fn deletion_of_empty(&self, nodes: &[usize]) -> Option<Command> {
        let command =
            Command { nodes: self.ids(nodes), replacement: None, cause: RemoveCause::Empty, used_nodes: Vec::new() };
        (!nodes.is_empty()).then_some(command)
    }

    /// The nodes, the one that is best to disrupt first.
    fn ordered(&self, nodes: impl Iterator<Item = usize>) -> Vec<usize> {
        let rank = |index: usize| {
            let (node, offering) = (&self.ledger.nodes[index], self.ledger.offering_of(&self.ledger.nodes[index]));
            let rank = if self.flags.version.weighs_savings() {
                -offering.price / (1.0 + node.eviction_cost)
            } else {
                let daemons = (offering.allocatable[PODS] - offering.room[PODS]) as f64;
                let life = disruption_of(self.ledger, node).map_or(Millis::NEVER, |it| it.expire_after);
                (node.eviction_cost + daemons)
                    * (1.0 - (self.now - node.ordered_at).as_secs() / life.as_secs()).max(0.0)
            };
            (rank, node.tie_breaker, index)
        };
        let mut ranked: Vec<_> = nodes.map(rank).collect();
        ranked.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)).then(a.2.cmp(&b.2)));
        ranked.into_iter().map(|(.., index)| index).collect()
    }

    fn within_budgets(&self, nodes: impl Iterator<Item = usize>, budgets: &[u32]) -> impl Iterator<Item = usize> {
        let mut left = budgets.to_vec();
        nodes.filter(move |index| {
            let left = &mut left[self.pool_of(*index)];
            left.checked_sub(1).map(|less| *left = less).is_some()
        })
    }

    fn first_within_budgets(&self, candidates: &Candidates, most: usize) -> Vec<usize> {
        let ordered = self.ordered(candidates.nodes.iter().copied());
        self.within_budgets(ordered.into_iter(), &candidates.budgets).take(most).collect()
    }

    fn pool_of(&self, node: usize) -> usize {
        self.ledger.offering_of(&self.ledger.nodes[node]).pool
    }

    /// Looks for the longest prefix that can go, by bisection. So three nodes are never merged unless two would be.
    fn several(&mut self, nodes: &[usize]) -> Option<(Vec<usize>, Move)> {
        let pools = self.ledger.catalog.pools.iter();
        let largest_node = pools.fold(Amounts::default(), |most, pool| most.zip(pool.most_room, i64::max));
        let most_room = self.packer.spare_room().fold(largest_node, |sum, (_, free)| sum + free);
        let (mut fewest, mut most, mut found) = (2, nodes.len(), None);
        while fewest <= most {
            let prefix = &nodes[..fewest.midpoint(most)];
            // Planning is slow, and most prefixes are ruled out by their sum.
            let requests = prefix.iter().fold(Amounts::default(), |sum, it| sum + self.ledger.nodes[*it].requests);
            match requests.fits(&most_room).then(|| self.consolidate(prefix).ok()).flatten() {
                Some(possible) => (fewest, found) = (prefix.len() + 1, Some((prefix.to_vec(), possible))),
                None => most = prefix.len() - 1,
            }
        }
        found
    }

    /// The first that can go, with the pools taking turns.
    fn single(&mut self, candidates: &Candidates) -> Option<(Vec<usize>, Move)> {
        let (mut room_elsewhere, mut has_spare_room) = (Amounts::default(), vec![false; self.ledger.nodes.len()]);
        for (index, free) in self.packer.spare_room() {
            room_elsewhere += free;
            has_spare_room[index] = true;
        }
        // Planning is slow, and most nodes are ruled out by their sum.
        let may_go = |index: &usize| {
            let (node, offering) = (&self.ledger.nodes[*index], self.ledger.offering_of(&self.ledger.nodes[*index]));
            let needed = if has_spare_room[*index] { node.requests + node.free } else { node.requests };
            candidates.budgets[offering.pool] > 0 && needed.fits(&(room_elsewhere + offering.most_room_if_cheaper))
        };
        let mut nodes = self.ordered(candidates.nodes.iter().copied().filter(may_go));
        let mut seen = vec![0; candidates.budgets.len()];
        nodes.sort_by_cached_key(|index| {
            seen[self.pool_of(*index)] += 1;
            seen[self.pool_of(*index)]
        });
        nodes.into_iter().find_map(|node| Some((vec![node], self.consolidate(&[node]).ok()?)))
    }

    fn plan_without(&mut self, nodes: &[usize]) -> Result<Move, Stay> {
        let mut packed = self.packer.pack(nodes, 1);
        match packed.stranded {
            Some(kind) => Err(Stay::PodsFitNowhere(kind)),
            None if packed.planned.len() > 1 => Err(Stay::NeedsSeveralNodes),
            None => Ok(Move { replacement: packed.planned.pop(), used_nodes: packed.used_nodes }),
        }
    }

    fn consolidate(&mut self, nodes: &[usize]) -> Result<Move, Stay> {
        let found = self.plan_without(nodes)?;
        let price: f64 = nodes.iter().map(|index| self.ledger.offering_of(&self.ledger.nodes[*index]).price).sum();
        let new_price = found.replacement.as_ref().map_or(Ok(0.0), |node| self.price_if_cheaper(node, nodes, price))?;
        if self.is_worth_its_evictions(nodes, 1.0 - new_price / price) { Ok(found) } else { Err(Stay::SmallSaving) }
    }

    /// The price of the replacement, if Karpenter takes it for nodes that cost `price` together.
    fn price_if_cheaper(&self, replacement: &PlannedNode, nodes: &[usize], price: f64) -> Result<f64, Stay> {
        let old = || nodes.iter().map(|index| self.ledger.offering_of(&self.ledger.nodes[*index]));
        let options = || replacement.options(self.ledger.catalog).map(|(_, offering)| offering);
        let first = options().next().filter(|first| first.price < price).ok_or(Stay::NoCheaperType)?;
        let cheaper = || options().take_while(|it| it.price < price && it.is_spot == first.is_spot);
        if first.is_spot && old().all(|it| it.is_spot) {
            let types = || cheaper().map(|it| it.instance_type).collect::<BTreeSet<_>>().len();
            if !self.flags.spot_to_spot || nodes.len() == 1 && types() < TYPES_FOR_SPOT_TO_SPOT {
                return Err(Stay::SpotToSpot);
            }
        }
        // If it could be of a type that is being removed, deleting the other nodes would do as well.
        let is_an_option = |instance_type: usize| cheaper().any(|it| it.instance_type == instance_type);
        if nodes.len() > 1 && old().any(|it| it.price <= first.price && is_an_option(it.instance_type)) {
            return Err(Stay::NoCheaperType);
        }
        Ok(first.price)
    }

    /// Follows `balanced.go`. `saved` is the share of the nodes' price that is saved.
    fn is_worth_its_evictions(&self, nodes: &[usize], saved: f64) -> bool {
        let ledger = self.ledger;
        let policy_of = |index: &usize| disruption_of(ledger, &ledger.nodes[*index]).map(|it| it.policy);
        let balanced = nodes.iter().filter(|index| policy_of(index) == Some(ConsolidationPolicy::Balanced));
        let pools: BTreeSet<_> = balanced.map(|index| self.pool_of(*index)).collect();
        pools.into_iter().all(|pool| {
            let sums = |nodes: &mut dyn Iterator<Item = usize>| {
                let in_pool = nodes.filter(|index| self.pool_of(*index) == pool).map(|index| &ledger.nodes[index]);
                in_pool
                    .fold((0.0, 0.0), |sum, it| (sum.0 + ledger.offering_of(it).price, sum.1 + 1.0 + it.eviction_cost))
            };
            let ((price, cost), (all_prices, all_costs)) =
                (sums(&mut nodes.iter().copied()), sums(&mut (0..ledger.nodes.len())));
            saved * price / all_prices >= BALANCED_THRESHOLD * cost / all_costs
        })
    }
}

fn disruption_of<'a>(ledger: &Ledger<'a>, node: &Node) -> Option<&'a Disruption> {
    Some(&ledger.catalog.pools[ledger.offering_of(node).pool].node_pool()?.disruption)
}
