//! The nodes of a plan, and the state in which a run finds them.

use crate::base::{Draws, Millis, Purpose};
use crate::controller::cpa::ClusterSize;
use crate::controller::node_autoscaler::{NodeAutoscaler, NodeAutoscalerFlags};
use crate::controller::nodes::{CPU, Catalog, Decision, Ledger, MEMORY, Node, PendingPods, schedule};
use crate::load::Load;
use std::cmp::Reverse;
use std::sync::Arc;

/// When the first nodes joined and their pods were bound.
const LONG_AGO: Millis = Millis(-Millis::LONGEST.0);

#[derive(Clone, Debug)]
pub(crate) struct ClusterPlan {
    pub(crate) catalog: Arc<Catalog>,
    pub(crate) autoscaler: Option<NodeAutoscalerFlags>,
    /// The size of the only group over time, if the scenario gives that.
    pub(crate) node_counts: Option<Load>,
    pub(crate) provision_time: Millis,
    /// The offerings of the nodes that are there from the start, whatever the pods need.
    pub(crate) first_nodes: Vec<usize>,
    pub(crate) start: ClusterStart,
    /// For each service, the kind of its first pod template. Those of its later templates follow it.
    pub(crate) first_kinds: Vec<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ClusterStart {
    /// No pod exists yet.
    Empty,
    /// As many pods run as fit the first nodes.
    OnFirstNodes,
    /// The autoscaler has added the nodes that the other pods need.
    Settled,
}

impl ClusterPlan {
    pub(crate) fn draws(seed: u64) -> Draws {
        Draws::new(seed, "", Purpose::Nodes, 0)
    }

    /// The nodes at time zero, with as many as fit of so many pods of each service.
    pub(crate) fn ledger_at_start(&self, pods: impl Iterator<Item = u32>, draws: &mut Draws) -> Ledger<'_> {
        let mut ledger = Ledger::new(&self.catalog);
        if self.start != ClusterStart::Empty {
            let all = self.first_kinds.iter().zip(pods).filter(|(_, count)| *count > 0);
            ledger.pending =
                all.map(|(&kind, count)| PendingPods { kind, revision: 0, count, since: LONG_AGO }).collect();
        }
        // The largest pods go first, which leaves the nodes as full as they are after consolidation.
        let size = |pods: &PendingPods| [CPU, MEMORY].map(|resource| self.catalog.kinds[pods.kind].requests[resource]);
        ledger.pending.sort_by_key(|pods| Reverse(size(pods)));
        ledger.pending.iter_mut().zip(0..).for_each(|(pods, place)| pods.since += Millis(place));

        let mut autoscaler = self.autoscaler.as_ref().map(|flags| NodeAutoscaler::new(flags, draws));
        let mut offerings = self.first_nodes.clone();
        for round in 0.. {
            for offering in offerings {
                let index = ledger.add_node(offering, LONG_AGO, LONG_AGO, draws.below(u32::MAX as usize) as u32);
                ledger.update(index, LONG_AGO, |node| node.is_ready = true);
            }
            let is_stuck = schedule(&mut ledger, &[], LONG_AGO, draws).is_empty() && round > 0;
            let may_add = self.start == ClusterStart::Settled && !is_stuck;
            match autoscaler.as_mut().filter(|_| may_add).and_then(|it| it.add_nodes(LONG_AGO, &ledger, draws)) {
                Some(Decision::Add(added, _)) => offerings = added,
                _ => break,
            }
        }
        ledger.pending.clear();
        self.spread_ages(&mut ledger.nodes);
        ledger
    }

    /// Nodes of one age would all expire at once, as they do not in a cluster that has run for long.
    fn spread_ages(&self, nodes: &mut [Node]) {
        let count = nodes.len() as f64;
        for (place, node) in nodes.iter_mut().enumerate() {
            let rules = self.catalog.pools[self.catalog.offerings[node.offering].pool].node_pool();
            let life = rules.map_or(Millis::ZERO, |rules| rules.disruption.expire_after.min(Millis::LONGEST));
            node.ordered_at = Millis((-life.0 as f64 * (count - place as f64 - 0.5) / count) as i64);
        }
    }

    /// The size of the cluster at time zero, as a CPA counts it.
    pub(super) fn size_at_start(&self, pods: impl Iterator<Item = u32>, seed: u64) -> ClusterSize {
        let ledger = self.ledger_at_start(pods, &mut Self::draws(seed));
        self.size_of(ledger.nodes.iter())
    }

    pub(crate) fn size_of<'a>(&self, nodes: impl Iterator<Item = &'a Node>) -> ClusterSize {
        let millicores = nodes.map(|node| self.catalog.offerings[node.offering].allocatable[CPU]);
        let (nodes, millicores) = millicores.fold((0, 0), |(nodes, sum), own| (nodes + 1, sum + own));
        ClusterSize { nodes, cores: (millicores + 999) / 1000 }
    }
}
