//! What a node autoscaler decides and why, as plain data.

use crate::base::Millis;
use crate::k8s::workload::NotEvictable;

/// Nodes are numbered from 1, in the order in which they were ordered.
pub(crate) type NodeId = u32;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Decision {
    /// One node of each of these offerings.
    Add(Vec<usize>, AddCause),
    /// The nodes are drained once the replacement, if there is one, is Ready.
    Remove { nodes: Vec<NodeId>, replacement: Option<usize>, cause: RemoveCause },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum AddCause {
    /// So many pods fit on no node.
    Unschedulable(u32),
    /// For the pods of nodes that are leaving.
    Draining,
    /// It is cheaper than the nodes that it replaces.
    Consolidation,
    /// A group has lost nodes, and the cloud restores its size.
    Lost,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum RemoveCause {
    Empty,
    PodsFitElsewhere,
    CheaperNode,
    Expired,
    /// The Cluster Autoscaler has found it unneeded for long enough, at this utilization.
    Unneeded(f64),
    SpotInterruption,
    ZoneLoss,
    /// The scenario's `cluster.nodes` falls.
    FewerNodes,
}

/// What keeps a node. Kinds of pod and budgets are given by their indexes in the catalog.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Stay {
    Starting,
    /// It is being drained, or waits for its replacement.
    Leaving(RemoveCause),
    /// Its group has a fixed size, or is at its minimum.
    GroupMinimum,
    /// Its NodePool has `consolidateAfter: Never`, or annotates every node with `do-not-disrupt`.
    NeverConsolidated,
    /// Its NodePool's policy is `WhenEmpty`.
    NotEmpty,
    /// Its `consolidateAfter` lasts until then.
    RecentPodEvent(Millis),
    /// Pods were planned onto it in the last 20 seconds.
    Nominated,
    DoNotDisrupt(usize),
    NotEvictable(usize, NotEvictable),
    PodBudget(usize),
    /// Its NodePool's budgets allow no more disruption now.
    NodeBudget,
    /// Its requests fill this share of it, which is above the threshold.
    Utilization(f64),
    PodsFitNowhere(usize),
    NeedsSeveralNodes,
    NoCheaperType,
    SpotToSpot,
    /// Under the policy `Balanced`, the saving is too small for the pods that would move.
    SmallSaving,
    /// It could not go at the last look, and is not looked at before then.
    NotLookedAtUntil(Millis),
    /// It is unneeded, and may go then.
    UnneededUntil(Millis),
    /// Nothing does. It goes when the autoscaler comes to it.
    Nothing,
}

/// Why pending pods have no node yet.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Wait {
    /// A node for them is Ready then.
    NodeStarting(Millis),
    /// The autoscaler will order one at its next pass.
    NotOrderedYet,
    /// No node that can be launched would take one.
    NoType,
    /// Every NodePool or group that could take them is at its limit, or has lost its zones.
    Limits,
    NoAutoscaler,
}
