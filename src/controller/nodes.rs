//! Nodes and the pods on them, as kube-scheduler and the node autoscalers see them.
//!
//! The [`Catalog`] says what can exist, and the [`Ledger`] what does. A [`Placement`] tries pods on the ledger's nodes
//! without changing it. The scheduler and both autoscalers place pods through it.

mod amounts;
mod catalog;
mod ledger;
mod placement;
mod reasons;
mod scheduler;

pub(crate) use amounts::{Amounts, CPU, FIRST_DEVICE, MEMORY, PODS, RESOURCES};
pub(crate) use catalog::{
    Catalog, MOST_ZONES, Manager, NodeGroup, NodePoolRules, Offering, PodBudget, PodKind, Pool, Spread, TimedBudget,
    Zones,
};
pub(crate) use ledger::{Ledger, Node, PendingPods, PoolTotals, Removal};
pub(crate) use placement::{Obstacle, Placement, SpreadLimits};
pub(crate) use reasons::{AddCause, Decision, NodeId, RemoveCause, Stay, Wait};
pub(crate) use scheduler::{Binding, schedule};
