//! The nodes at one sync of a run: what keeps each, and why pods wait.

use crate::base::Millis;
use crate::controller::node_autoscaler::NodeAutoscaler;
use crate::controller::nodes::{Ledger, NodeId, Obstacle, Placement, Stay, Wait};
use std::collections::BTreeMap;

#[derive(Debug)]
pub(crate) struct NodesMoment {
    pub(crate) time: Millis,
    pub(crate) nodes: Vec<NodeState>,
    pub(crate) cordoned: usize,
    pub(crate) waiting: Vec<WaitingPods>,
    /// The last few that concern nodes, oldest first.
    pub(crate) events: Vec<(Millis, String)>,
}

#[derive(Debug)]
pub(crate) struct NodeState {
    pub(crate) id: NodeId,
    pub(crate) offering: usize,
    /// Without DaemonSets.
    pub(crate) pods: u32,
    pub(crate) stay: Stay,
}

#[derive(Debug)]
pub(crate) struct WaitingPods {
    pub(crate) kind: usize,
    pub(crate) count: u32,
    /// How many nodes each obstacle rules out.
    pub(crate) obstacles: BTreeMap<Obstacle, u32>,
    pub(crate) wait: Wait,
}

impl NodesMoment {
    pub(super) fn of(time: Millis, ledger: &Ledger<'_>, autoscaler: Option<&NodeAutoscaler>) -> Self {
        let stays = autoscaler.map(|autoscaler| autoscaler.why_nodes_stay(time, ledger));
        let nodes = ledger.nodes.iter().enumerate().map(|(index, node)| {
            let without_autoscaler = || node.removal.map_or(Stay::GroupMinimum, |removal| Stay::Leaving(removal.cause));
            let stay = stays.as_ref().map_or_else(without_autoscaler, |stays| stays[index]);
            NodeState { id: node.id, offering: node.offering, pods: node.active_pods, stay }
        });
        let mut by_kind = BTreeMap::<usize, u32>::new();
        ledger.pending.iter().for_each(|pods| *by_kind.entry(pods.kind).or_default() += pods.count);
        let placement = Placement::new(ledger, |node| node.is_ready && node.is_usable());
        let waiting = by_kind.into_iter().map(|(kind, count)| {
            let (limits, mut obstacles) = (placement.spread_limits(kind), BTreeMap::new());
            for obstacle in (0..ledger.nodes.len()).filter_map(|node| placement.obstacle(kind, node, limits)) {
                *obstacles.entry(obstacle).or_default() += 1;
            }
            let wait = match autoscaler {
                _ if !ledger.catalog.can_hold(kind) => Wait::NoType,
                Some(autoscaler) => autoscaler.why_pods_wait(kind, ledger),
                None => Wait::NoAutoscaler,
            };
            WaitingPods { kind, count, obstacles, wait }
        });
        let cordoned = ledger.nodes.iter().filter(|node| node.is_cordoned).count();
        Self { time, cordoned, nodes: nodes.collect(), waiting: waiting.collect(), events: Vec::new() }
    }
}
