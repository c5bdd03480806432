//! The figures of one run: `summary.json`.

mod bill;
mod combined;
mod overload;
mod tally;
mod windows;

pub(crate) use bill::{CORES_A_GPU, GIB_A_CORE};
pub(crate) use tally::Tally;

use crate::base::Assumption;
use crate::scenario::Plan;
use crate::sim;
use serde::Serialize;
use std::collections::BTreeMap;

/// What a run came to. It serializes as `summary.json`.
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
    /// Over all workloads. Amounts and times are added up; replicas are those of all at once; the
    /// other peaks are the largest of any. Where some loads are requests and some are cores, the
    /// amounts of requests leave out the cores, and the share that failed is that of the worse kind.
    /// Percentiles, the slow share, attempts and the worst window are those of the workload that fared worst in each.
    #[serde(flatten)]
    pub figures: Figures,
    /// Present if the scenario has a cluster.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node_hours: Option<f64>,
    /// Present if the scenario has a cluster.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub peak_nodes: Option<u64>,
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
}

/// Cost, movement and service. With a load in cores, requests are core-seconds.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Figures {
    /// Every pod, from its creation until it is gone.
    pub pod_hours: f64,
    /// The pods' requests at the scenario's `price`, if it has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost: Option<f64>,
    /// `cost`, for the 730 hours of a month.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub monthly_cost: Option<f64>,
    /// The CPU that the pods requested, sidecars included.
    pub core_hours: f64,
    /// The memory that they requested.
    pub gib_hours: f64,
    /// The extended resources that they requested, such as GPUs, if there are any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub device_hours: Option<f64>,
    /// All their requests in cores, where 8 GiB count as one and a GPU as 20. A pod that requests nothing counts as one.
    pub resource_hours: f64,
    /// The highest `spec.replicas`.
    pub peak_replicas: u64,
    /// Weighted by time.
    pub mean_replicas: f64,
    /// The lowest `spec.replicas`.
    pub lowest_replicas: u64,
    /// Time at or above the autoscaler's maximum.
    pub seconds_at_max: f64,
    /// Rises that an autoscaler made.
    pub scale_ups: u64,
    /// Falls that an autoscaler made.
    pub scale_downs: u64,
    /// Rescales against the direction of the one before, within ten minutes of it.
    pub reversals: u64,
    /// Offered: served, failed, or waiting at the end.
    pub requests: f64,
    /// Answered, at once or after a wait.
    pub served_requests: f64,
    /// Their last attempt was rejected, or waited for the whole timeout.
    pub failed_requests: f64,
    /// Of `requests`; 0 without any.
    pub failed_percent: f64,
    /// First attempts and retries over `requests`; 1 without retries.
    pub attempts_per_request: f64,
    /// The requests that failed or took longer than `slowAfter`, if that is given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub slow_percent: Option<f64>,
    /// Still waiting at the end.
    pub final_backlog: f64,
    /// The most that waited at once.
    pub peak_backlog: f64,
    /// Time in which some pod got more attempts than it could serve, or there was none to get them.
    pub overloaded_seconds: f64,
    /// The longest that a request waited.
    pub peak_wait_seconds: f64,
    /// An estimate over the served requests, if `serviceTime` is given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mean_latency_seconds: Option<f64>,
    /// The highest that this mean was at any time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub peak_latency_seconds: Option<f64>,
    /// The median of the served requests, from the first attempt to the answer, if `serviceTime` is given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub p50_latency_seconds: Option<f64>,
    /// Their 90th percentile.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub p90_latency_seconds: Option<f64>,
    /// Their 95th percentile.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub p95_latency_seconds: Option<f64>,
    /// Their 99th percentile.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub p99_latency_seconds: Option<f64>,
    /// With sticky connections: the most that the busiest pod got, as a multiple of the mean.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub peak_imbalance: Option<f64>,
    /// The worst five minutes.
    pub worst_window: WorstWindow,
    /// Time in which some pod had no node.
    pub pending_seconds: f64,
    /// Containers killed at their memory limit.
    pub oom_kills: u64,
    /// How closely the ready pods followed the need.
    pub elasticity: Elasticity,
    /// The stretch of overload with the most demand beyond capacity.
    pub worst_overload: Option<Overload>,
}

/// The worst that each figure was over any five minutes, since a mean over weeks hides an outage.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct WorstWindow {
    /// When the window with the most failures began; if none failed, that of the next figure here.
    pub start_seconds: f64,
    /// Of the requests that ended in the window.
    pub failed_percent: f64,
    /// Of the same, if `slowAfter` is given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub slow_percent: Option<f64>,
    /// If `serviceTime` is given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub p99_latency_seconds: Option<f64>,
}

/// The SPEC Research Group's measures of ready pods against those that would hold the load at target.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Elasticity {
    /// Pods too few, averaged over the whole run.
    pub mean_shortfall: f64,
    /// Pods too many, averaged over the whole run.
    pub mean_surplus: f64,
    /// The share of time with too few, from 0 to 1.
    pub shortfall_time_share: f64,
    /// The share of time with too many, from 0 to 1.
    pub surplus_time_share: f64,
    /// Changes of the ready pods less changes of the need, a minute: negative is sluggish, positive restless.
    pub jitter: f64,
}

/// One stretch of overload, and what it waited for. The parts add up to `seconds`.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Overload {
    /// The workload's name.
    pub workload: String,
    /// When it began.
    pub start_seconds: f64,
    /// How long it lasted.
    pub seconds: f64,
    /// The demand beyond capacity, added up.
    pub excess_requests: f64,
    /// The metrics did not show it yet.
    pub metric_lag_seconds: f64,
    /// They could not be read.
    pub metric_failure_seconds: f64,
    /// They showed it, and the next sync or poll had not come.
    pub sync_wait_seconds: f64,
    /// A stabilization window or a policy held the count back.
    pub windows_and_policies_seconds: f64,
    /// New pods had no node.
    pub node_wait_seconds: f64,
    /// Pods were starting, warming up or restarting.
    pub pod_startup_seconds: f64,
    /// The count was at its maximum, and too low.
    pub at_max_seconds: f64,
    /// No metric was truly above its target, so nothing asked for more pods.
    pub below_target_seconds: f64,
    /// KEDA kept it at zero, since the load was under a trigger's activation threshold.
    pub below_activation_seconds: f64,
    /// The pods could have served the load, but for retries and the CPU that rejections burn.
    pub retry_storm_seconds: f64,
    /// They could have served it, had sticky connections not kept it on a few of them.
    pub uneven_load_seconds: f64,
    /// They could have served it, had some not failed their readiness probes.
    pub lost_readiness_seconds: f64,
}

/// Runs a plan for its summary alone.
pub(crate) fn summarize(plan: &Plan) -> Summary {
    let mut tally = Tally::new(plan);
    sim::run(plan, &mut tally);
    tally.finish()
}

/// The same, but `None` as soon as a service has been overloaded for more than its `most` seconds.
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
                    + worst.lost_readiness_seconds;
                assert!((parts - worst.seconds).abs() < 1e-6, "{shown}\n{written}");
            }
        }
    }
}
