//! The figures of one run: `summary.json`.

mod bill;
mod count;
mod figures;
mod nodes;
mod overload;
mod tally;
mod windows;

pub(crate) use bill::HOURS_A_MONTH;
pub(crate) use figures::figure;
pub use figures::{Elasticity, Figures, Overload, WorstWindow};
pub(crate) use nodes::BillSplit;
pub(crate) use nodes::binding;
pub use nodes::{NodeFigures, PoolFigures};
pub(crate) use tally::{REVERSAL_WINDOW, Tally};

use crate::base::Assumption;
use crate::scenario::Plan;
use crate::sim;
use figure::Figure;
use serde::Serialize;
use std::collections::BTreeMap;

/// A workload counts as failing when more than this percentage of its requests fail.
pub(crate) const FAILING_PERCENT: f64 = 1.0;

/// The result of a run. It serializes as `summary.json`.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Summary {
    /// The version of this format.
    pub version: u32,
    /// The scenario's name.
    pub name: String,
    /// The simulated time.
    pub duration_seconds: f64,
    /// The figures of all workloads together. Amounts and times are added up, replicas count all workloads at once, and
    /// the other peaks are the largest of any workload. If some loads are requests and some are cores, the amounts of
    /// requests leave out the cores, and the failed share is that of the worse kind. Percentiles, the slow share,
    /// attempts and the worst window each come from the workload that did worst in them.
    #[serde(flatten)]
    pub figures: Figures,
    /// The hours of every node, from its order to its deletion. Present if the scenario has a cluster.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node_hours: Option<f64>,
    /// Present if the scenario has a cluster.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub peak_nodes: Option<u64>,
    /// Present if the scenario has a cluster.
    #[serde(flatten)]
    pub nodes: Option<NodeFigures>,
    /// Values that the scenario did not give.
    pub assumptions: Vec<Assumption>,
    /// What may make the result mislead.
    pub warnings: Vec<String>,
    /// The same figures by workload name.
    pub workloads: BTreeMap<String, Figures>,
}

impl Summary {
    /// The `version` of every JSON result that has one.
    pub(crate) const VERSION: u32 = 1;

    /// What one workload costs, or all of them. With a bill, a workload has its share of `today`'s by its requests, and
    /// all by which this run's bill differs from that.
    pub(crate) fn cost_of(&self, workload: Option<&str>, today: &Self) -> f64 {
        let paid = Figure::paid_in(today);
        let Some((own, todays)) = workload.and_then(|name| self.workloads.get(name).zip(today.workloads.get(name)))
        else {
            return paid.of(self);
        };
        if paid != Figure::NODE_COST {
            return paid.of_workload(own);
        }
        let share = paid.of(today) * todays.resource_hours / today.figures.resource_hours;
        // A change can free more than the workload's share, and a cost must stay above zero.
        (share + paid.of(self) - paid.of(today)).max(share * 0.1 * paid.of(self) / paid.of(today))
    }
}

/// Runs a plan for its summary alone.
pub(crate) fn summarize(plan: &Plan) -> Summary {
    let mut tally = Tally::new(plan);
    sim::run(plan, &mut tally);
    tally.finish()
}

/// Runs a plan for its summary, but returns `None` as soon as a service is overloaded for more than its `most` seconds.
pub(crate) fn summarize_within(plan: &Plan, most: &[f64]) -> Option<Summary> {
    let mut tally = Tally::new(plan);
    tally.give_up_beyond(most);
    sim::run(plan, &mut tally);
    (!tally.is_given_up()).then(|| tally.finish())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::random_scenario::random_plans;

    #[test]
    fn in_random_scenarios_every_figure_is_a_number_and_the_parts_add_up() {
        for (plan, written) in random_plans() {
            let summary = summarize(&plan);
            for figures in summary.workloads.values().chain([&summary.figures]) {
                let shown = format!("{figures:?}");
                assert!(!shown.contains("NaN") && !shown.contains("inf"), "{shown}\n{written}");
                let unaccounted =
                    figures.requests - figures.served_requests - figures.failed_requests - figures.final_backlog;
                assert!(unaccounted.abs() <= 1e-7 * figures.requests, "{shown}\n{written}");
                let Some(worst) = &figures.worst_overload else { continue };
                let waits = worst.metric_lag_seconds
                    + worst.metric_failure_seconds
                    + worst.sync_wait_seconds
                    + worst.windows_and_policies_seconds;
                let parts = waits
                    + worst.node_wait_seconds
                    + worst.pod_startup_seconds
                    + worst.at_max_seconds
                    + worst.below_target_seconds
                    + worst.below_activation_seconds
                    + worst.retry_storm_seconds
                    + worst.uneven_load_seconds
                    + worst.lost_readiness_seconds
                    + worst.quota_seconds
                    + worst.partitions_seconds
                    + worst.rebalance_seconds;
                assert!((parts - worst.seconds).abs() < 1e-6, "{shown}\n{written}");
            }
        }
    }
}
