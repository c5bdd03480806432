//! What can exist in a cluster: the nodes that can be launched, and the kinds of pod. Each refers to the others by index.

use super::{Amounts, CPU, MEMORY, RESOURCES};
use crate::base::{Millis, text};
use crate::k8s::BudgetRule;
use crate::k8s::node_pool::{Disruption, DisruptionReason, NodeBudget};
use crate::k8s::workload::NotEvictable;
use fixedbitset::FixedBitSet;
use std::ops::Range;

/// A set of zones, with one bit for each.
pub(crate) type Zones = u32;
pub(crate) const MOST_ZONES: usize = Zones::BITS as usize;

#[derive(Debug)]
pub(crate) struct Catalog {
    /// The names of the places of [`Amounts`] that are in use.
    pub(crate) resources: Vec<String>,
    /// What one unit of each resource counts for when a node's price is split among them.
    pub(crate) weights: [f64; RESOURCES],
    pub(crate) types: Vec<String>,
    pub(crate) zones: Vec<String>,
    /// The NodePools in the order in which Karpenter tries them, then the node groups.
    pub(crate) pools: Vec<Pool>,
    /// Within a pool, spot comes first, and then the cheapest. Those that differ only in their zone are neighbours.
    pub(crate) offerings: Vec<Offering>,
    pub(crate) kinds: Vec<PodKind>,
    pub(crate) budgets: Vec<PodBudget>,
    /// If this is false, each price stands in for the size of the node, and there is no bill.
    pub(crate) is_priced: bool,
}

/// A NodePool or a node group.
#[derive(Debug)]
pub(crate) struct Pool {
    pub(crate) name: String,
    pub(crate) offerings: Range<usize>,
    /// The most of each resource that any of its offerings has room for.
    pub(crate) most_room: Amounts,
    pub(crate) manager: Manager,
}

#[derive(Debug)]
pub(crate) enum Manager {
    Karpenter(NodePoolRules),
    Group(NodeGroup),
}

#[derive(Debug)]
pub(crate) struct NodePoolRules {
    /// The most summed [`Offering::capacity`].
    pub(crate) limits: Option<Amounts>,
    pub(crate) disruption: Disruption,
    pub(crate) budgets: Vec<TimedBudget>,
}

#[derive(Debug)]
pub(crate) struct TimedBudget {
    pub(crate) budget: NodeBudget,
    /// The times at which it holds, in order and without overlap.
    pub(crate) times: Vec<Range<Millis>>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct NodeGroup {
    pub(crate) min: u32,
    pub(crate) max: u32,
    /// For the `priority` expander.
    pub(crate) priority: i32,
}

/// One instance type in one pool, zone and capacity type.
#[derive(Clone, Debug)]
pub(crate) struct Offering {
    pub(crate) pool: usize,
    pub(crate) instance_type: usize,
    pub(crate) zone: usize,
    pub(crate) is_spot: bool,
    /// For an hour.
    pub(crate) price: f64,
    pub(crate) allocatable: Amounts,
    /// What is allocatable after the DaemonSets have had their part.
    pub(crate) room: Amounts,
    /// What it counts against a NodePool's limits. The place of the pods holds 1, for `limits.nodes`.
    pub(crate) capacity: Amounts,
    /// The most of each resource that any cheaper offering of a NodePool has room for.
    pub(crate) most_room_if_cheaper: Amounts,
}

/// The pods of one template of one workload.
#[derive(Clone, Debug)]
pub(crate) struct PodKind {
    /// The workload's index in the plan.
    pub(crate) service: usize,
    pub(crate) requests: Amounts,
    /// Those whose labels and taints it accepts, and their zones.
    pub(crate) offerings: FixedBitSet,
    pub(crate) zones: Zones,
    /// The kinds with which it cannot share a node, whichever of the two has the rule.
    pub(crate) avoids: Vec<usize>,
    pub(crate) prefers_to_avoid: Vec<usize>,
    pub(crate) zone_spread: Option<Spread>,
    pub(crate) host_spread: Option<Spread>,
    pub(crate) budgets: Vec<usize>,
    pub(crate) do_not_disrupt: Millis,
    pub(crate) not_evictable: Option<NotEvictable>,
    pub(crate) eviction_cost: f64,
}

#[derive(Clone, Debug)]
pub(crate) struct Spread {
    /// The kinds that its selector matches.
    pub(crate) counted: Vec<usize>,
    pub(crate) max_skew: u32,
    pub(crate) min_domains: u32,
    pub(crate) is_required: bool,
}

/// A PodDisruptionBudget.
#[derive(Clone, Debug)]
pub(crate) struct PodBudget {
    pub(crate) name: String,
    pub(crate) rule: BudgetRule,
    pub(crate) services: Vec<usize>,
}

impl Catalog {
    /// The resources as one number, in cores.
    pub(crate) fn weigh(&self, amounts: [f64; RESOURCES]) -> f64 {
        amounts.iter().zip(self.weights).map(|(amount, weight)| amount * weight).sum()
    }

    /// Whether some node that can be launched would take one such pod.
    pub(crate) fn can_hold(&self, kind: usize) -> bool {
        let kind = &self.kinds[kind];
        kind.offerings.ones().any(|offering| kind.requests.fits(&self.offerings[offering].room))
    }

    /// `2.5 cores`, `14 GiB` or `4 nvidia.com/gpu`.
    pub(crate) fn written(&self, resource: usize, amount: i64) -> String {
        match resource {
            CPU => text::count(text::number(amount as f64 / 1000.0), "core"),
            MEMORY => format!("{} GiB", text::number(amount as f64 / f64::from(1 << 30))),
            _ => format!("{amount} {}", text::printable(&self.resources[resource])),
        }
    }

    /// `m5.large`, or `m5.large spot`.
    pub(crate) fn name_of(&self, offering: usize) -> String {
        let offering = &self.offerings[offering];
        format!("{}{}", self.types[offering.instance_type], if offering.is_spot { " spot" } else { "" })
    }
}

impl Pool {
    pub(crate) fn node_pool(&self) -> Option<&NodePoolRules> {
        if let Manager::Karpenter(rules) = &self.manager { Some(rules) } else { None }
    }

    pub(crate) fn group(&self) -> Option<NodeGroup> {
        if let Manager::Group(group) = self.manager { Some(group) } else { None }
    }
}

impl NodePoolRules {
    /// How many of so many nodes the strictest budget that holds now lets be disrupted.
    pub(crate) fn most_disrupted(&self, now: Millis, nodes: u32, reason: DisruptionReason) -> u32 {
        let holds = |timed: &&TimedBudget| {
            let next = timed.times.partition_point(|time| time.end <= now);
            timed.budget.is_for(reason) && timed.times.get(next).is_some_and(|time| time.start <= now)
        };
        self.budgets.iter().filter(holds).map(|timed| timed.budget.nodes.rounded_up(nodes)).min().unwrap_or(u32::MAX)
    }
}
