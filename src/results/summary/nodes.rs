//! The nodes of a run: their hours, the bill, and which resource fills them.

use super::count::CountOverTime;
use super::{bill::HOURS_A_MONTH, figures::Figures};
use crate::base::Millis;
use crate::controller::nodes::{Catalog, Ledger, PoolTotals, RESOURCES};
use crate::scenario::Plan;
use crate::sim::Nodes;
use serde::Serialize;
use std::collections::BTreeMap;

/// A resource binds a pool only if its requests fill at least this share. Below it, the nodes are there for another reason.
const BINDING_SHARE: f64 = 0.5;

/// The figures of a run with a cluster. Those of money are present if its instance types have prices.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct NodeFigures {
    /// The bill: each node's price for the hours from its order to its deletion.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node_cost: Option<f64>,
    /// `node_cost`, for the 730 hours of a month.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub monthly_node_cost: Option<f64>,
    /// The part of the bill for what pods requested, and are known not to have used.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub idle_node_cost: Option<f64>,
    /// The part of the bill for what no pod requested.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unrequested_node_cost: Option<f64>,
    /// The nodes at the end, by instance type.
    pub final_nodes: BTreeMap<String, u32>,
    /// The sum of their prices.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub final_hourly_cost: Option<f64>,
    /// The pods without a node at the end.
    pub final_pending: u64,
    /// Each NodePool and node group that had a node, by name.
    pub pools: BTreeMap<String, PoolFigures>,
}

/// One NodePool or node group.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct PoolFigures {
    /// The hours of its nodes.
    pub node_hours: f64,
    /// Its part of the bill.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node_cost: Option<f64>,
    /// For each resource, the share of what was allocatable that pods requested, from 0 to 1.
    pub requested: BTreeMap<String, f64>,
    /// The resource with the highest share, if that is at least a half.
    pub binds: Option<String>,
}

/// Of the requested share of each resource, the one that binds.
pub(crate) fn binding(requested: &BTreeMap<String, f64>) -> Option<&str> {
    let fullest = requested.iter().max_by(|a, b| a.1.total_cmp(b.1));
    fullest.filter(|(_, share)| **share >= BINDING_SHARE).map(|(name, _)| name.as_str())
}

/// Amounts at one instant, or the same summed over hours.
#[derive(Clone, Copy, Default)]
struct PoolSums {
    nodes: f64,
    cost: f64,
    allocatable: [f64; RESOURCES],
    requested: [f64; RESOURCES],
}

/// How a price divides. `requested_weight` is the requests in cores.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct BillSplit {
    pub(crate) all: f64,
    pub(crate) requested: f64,
    requested_weight: f64,
    pending_weight: f64,
}

impl BillSplit {
    /// For an hour of the ledger's present nodes. A node's price is divided among its resources by their weights.
    pub(crate) fn of(ledger: &Ledger<'_>) -> Self {
        let (catalog, mut split) = (ledger.catalog, Self::default());
        for pool in ledger.totals.iter().filter(|pool| pool.nodes > 0) {
            let weight = catalog.weigh(pool.requested);
            split.all += pool.hourly_cost;
            split.requested += pool.hourly_cost * (weight / catalog.weigh(pool.allocatable)).min(1.0);
            split.requested_weight += weight;
        }
        for pods in &ledger.pending {
            split.pending_weight +=
                catalog.weigh((catalog.kinds[pods.kind].requests * pods.count).0.map(|it| it as f64));
        }
        split
    }

    /// The price of requests that weigh so much and are not used. Those of pending pods cost nothing.
    pub(crate) fn idle(&self, weight: f64) -> f64 {
        let share = (weight - self.pending_weight) / self.requested_weight;
        if share > 0.0 { self.requested * share.min(1.0) } else { 0.0 }
    }
}

pub(super) struct NodeTally {
    joined: CountOverTime,
    since: Millis,
    present: (Vec<PoolTotals>, BillSplit),
    pools: Vec<PoolSums>,
    bill: BillSplit,
    by_offering: BTreeMap<usize, u32>,
    pending: u32,
}

impl NodeTally {
    pub(super) fn new(catalog: &Catalog) -> Self {
        Self {
            joined: CountOverTime::new(0),
            since: Millis::ZERO,
            present: Default::default(),
            pools: vec![PoolSums::default(); catalog.pools.len()],
            bill: BillSplit::default(),
            by_offering: BTreeMap::new(),
            pending: 0,
        }
    }

    pub(super) fn on_nodes(&mut self, time: Millis, ledger: &Ledger<'_>) {
        self.add_until(time);
        self.joined.add(time, i64::from(Nodes::of(ledger).total) - self.joined.value);
        self.present.0.clone_from(&ledger.totals);
        (self.present.1, self.pending) = (BillSplit::of(ledger), ledger.pending_pods());
        if self.by_offering != ledger.nodes_by_offering {
            self.by_offering.clone_from(&ledger.nodes_by_offering);
        }
    }

    fn add_until(&mut self, time: Millis) {
        let (hours, (pools, split)) = ((time - self.since).as_secs() / 3600.0, &self.present);
        for (sums, pool) in self.pools.iter_mut().zip(pools).filter(|(_, pool)| pool.nodes > 0) {
            sums.nodes += f64::from(pool.nodes) * hours;
            sums.cost += pool.hourly_cost * hours;
            for resource in 0..RESOURCES {
                sums.allocatable[resource] += pool.allocatable[resource] * hours;
                sums.requested[resource] += pool.requested[resource] * hours;
            }
        }
        self.bill.all += split.all * hours;
        self.bill.requested += split.requested * hours;
        self.bill.requested_weight += split.requested_weight * hours;
        self.bill.pending_weight += split.pending_weight * hours;
        self.since = time;
    }

    /// The node-hours, the most nodes at once, and the other figures. `each` has the figures of each service.
    pub(super) fn finish(mut self, plan: &Plan, catalog: &Catalog, each: &[Figures]) -> (f64, u64, NodeFigures) {
        self.add_until(plan.duration);
        let priced = |amount: f64| catalog.is_priced.then_some(amount);
        let idle_weight = plan.services.iter().zip(each).map(|(service, own)| {
            service.config.pod().idle_requests(
                own.core_hours,
                own.gib_hours,
                own.pod_hours,
                own.served_requests / 3600.0,
            )
        });
        let (mut final_nodes, mut hourly_cost) = (BTreeMap::new(), 0.0);
        for (offering, count) in self.by_offering.iter().map(|(index, count)| (&catalog.offerings[*index], *count)) {
            *final_nodes.entry(catalog.types[offering.instance_type].clone()).or_default() += count;
            hourly_cost += offering.price * f64::from(count);
        }
        // Nodes of one group that differ in their type are pools of one name.
        let mut by_name = BTreeMap::<&str, PoolSums>::new();
        for (pool, sums) in catalog.pools.iter().zip(&self.pools).filter(|(_, sums)| sums.nodes > 0.0) {
            by_name.entry(&pool.name).or_default().add(sums);
        }
        let figures = NodeFigures {
            node_cost: priced(self.bill.all),
            monthly_node_cost: priced(self.bill.all * HOURS_A_MONTH * 3600.0 / plan.duration.as_secs()),
            idle_node_cost: priced(self.bill.idle(idle_weight.sum())),
            unrequested_node_cost: priced((self.bill.all - self.bill.requested).max(0.0)),
            final_nodes,
            final_hourly_cost: priced(hourly_cost),
            final_pending: self.pending.into(),
            pools: by_name.into_iter().map(|(name, sums)| (name.to_owned(), sums.figures(catalog))).collect(),
        };
        (self.pools.iter().fold(0.0, |sum, pool| sum + pool.nodes), self.joined.finish(plan.duration).peak, figures)
    }
}

impl PoolSums {
    fn add(&mut self, other: &Self) {
        (self.nodes, self.cost) = (self.nodes + other.nodes, self.cost + other.cost);
        for resource in 0..RESOURCES {
            self.allocatable[resource] += other.allocatable[resource];
            self.requested[resource] += other.requested[resource];
        }
    }

    fn figures(&self, catalog: &Catalog) -> PoolFigures {
        let resources = catalog.resources.iter().enumerate().filter(|(resource, _)| self.allocatable[*resource] > 0.0);
        let requested: BTreeMap<_, _> = resources
            .map(|(resource, name)| (name.clone(), self.requested[resource] / self.allocatable[resource]))
            .collect();
        PoolFigures {
            node_hours: self.nodes,
            node_cost: catalog.is_priced.then_some(self.cost),
            binds: binding(&requested).map(str::to_owned),
            requested,
        }
    }
}
