//! The one table of a summary's figures, from which they are bounded, compared and shown.

use super::summary::{Figures, Overload, Summary};
use crate::base::Millis;
use crate::scenario::{Plan, ServicePlan, ServingRules};
use Unit::{Latency, Paid, Percent, Plain, Seconds};

/// One number of `summary.json`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Figure {
    /// Its path in `summary.json`.
    pub(crate) key: &'static str,
    /// Its name in a table.
    pub(crate) label: &'static str,
    pub(crate) unit: Unit,
    /// Whether it depends on what a pod can serve.
    pub(crate) is_of_service: bool,
    pub(crate) needs: Option<Need>,
    source: Source,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Unit {
    /// What is paid for. Its changes are told as shares.
    Paid,
    Seconds,
    /// Seconds, of which thousandths matter.
    Latency,
    Percent,
    Plain,
}

/// What a scenario must have for a figure to exist.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Need {
    pub(crate) is_met: fn(&Plan, &ServicePlan) -> bool,
    pub(crate) remedy: &'static str,
}

#[derive(Clone, Copy, Debug)]
enum Source {
    /// Each workload has it too.
    Workload(fn(&Figures) -> Option<f64>),
    Run(fn(&Summary) -> Option<f64>),
    /// A part of the worst overload, which is zero if there is none.
    Overload(fn(&Overload) -> f64),
}

const PRICE: Need = Need { is_met: |plan, _| plan.price.is_some(), remedy: "give the scenario a `price`" };
const DEVICES: Need =
    Need { is_met: |_, service| !service.config.pod().devices.is_empty(), remedy: "set `workload.devices`" };
const CLUSTER: Need = Need { is_met: |plan, _| plan.cluster.is_some(), remedy: "give the scenario a `cluster`" };
const SERVICE_TIME: Need =
    Need { is_met: |_, service| service.config.pod().service_time.is_some(), remedy: "set `workload.serviceTime`" };
const OBJECTIVE: Need = Need {
    is_met: |_, service| service.config.serving.slow_after.is_some(),
    remedy: "set `workload.slowAfter`, and `workload.serviceTime`",
};
const STICKY: Need =
    Need { is_met: |_, service| service.config.serving.is_sticky(), remedy: "set `workload.balancing` to sticky" };

const fn scaling(key: &'static str, unit: Unit, read: fn(&Figures) -> Option<f64>) -> Figure {
    Figure { key, label: key, unit, is_of_service: false, needs: None, source: Source::Workload(read) }
}

const fn service(key: &'static str, unit: Unit, read: fn(&Figures) -> Option<f64>) -> Figure {
    Figure { is_of_service: true, ..scaling(key, unit, read) }
}

const fn overload(key: &'static str, unit: Unit, read: fn(&Overload) -> f64) -> Figure {
    Figure { source: Source::Overload(read), ..service(key, unit, |_| None) }
}

const fn whole_run(key: &'static str, unit: Unit, read: fn(&Summary) -> Option<f64>) -> Figure {
    Figure { source: Source::Run(read), ..scaling(key, unit, |_| None) }
}

/// Makes [`Figure::ALL`], and a constant for each row that has a name.
macro_rules! table {
    ($($($name:ident)? => $row:expr,)*) => {
        impl Figure {
            $($(pub(crate) const $name: Self = $row;)?)*
            /// In the order of `summary.json`.
            pub(crate) const ALL: &[Self] = &[$($row),*];
        }
    };
}

table! {
    => whole_run("version", Plain, |it| Some(it.version.into())),
    => whole_run("durationSeconds", Seconds, |it| Some(it.duration_seconds)),
    POD_HOURS => scaling("podHours", Paid, |it| Some(it.pod_hours)).called("pod-hours"),
    COST => scaling("cost", Paid, |it| it.cost).needing(PRICE),
    MONTHLY_COST => scaling("monthlyCost", Paid, |it| it.monthly_cost).called("a month").needing(PRICE),
    CORE_HOURS => scaling("coreHours", Paid, |it| Some(it.core_hours)).called("core-hours"),
    GIB_HOURS => scaling("gibHours", Paid, |it| Some(it.gib_hours)).called("GiB-hours"),
    DEVICE_HOURS => scaling("deviceHours", Paid, |it| it.device_hours).called("device-hours").needing(DEVICES),
    RESOURCE_HOURS => scaling("resourceHours", Paid, |it| Some(it.resource_hours)).called("resource-hours"),
    PEAK_REPLICAS => scaling("peakReplicas", Plain, |it| Some(it.peak_replicas as f64)).called("peak replicas"),
    MEAN_REPLICAS => scaling("meanReplicas", Plain, |it| Some(it.mean_replicas)),
    => scaling("lowestReplicas", Plain, |it| Some(it.lowest_replicas as f64)),
    AT_MAX => scaling("secondsAtMax", Seconds, |it| Some(it.seconds_at_max)),
    SCALE_UPS => scaling("scaleUps", Plain, |it| Some(it.scale_ups as f64)),
    SCALE_DOWNS => scaling("scaleDowns", Plain, |it| Some(it.scale_downs as f64)),
    REVERSALS => scaling("reversals", Plain, |it| Some(it.reversals as f64)),
    => scaling("requests", Plain, |it| Some(it.requests)),
    => service("servedRequests", Plain, |it| Some(it.served_requests)),
    FAILED_REQUESTS => service("failedRequests", Plain, |it| Some(it.failed_requests)).called("failed"),
    FAILED_PERCENT => service("failedPercent", Percent, |it| Some(it.failed_percent)).called("failed share"),
    ATTEMPTS => service("attemptsPerRequest", Plain, |it| Some(it.attempts_per_request)).called("attempts a request"),
    SLOW => service("slowPercent", Percent, |it| it.slow_percent).called("slow share").needing(OBJECTIVE),
    => service("finalBacklog", Plain, |it| Some(it.final_backlog)),
    => service("peakBacklog", Plain, |it| Some(it.peak_backlog)),
    OVERLOADED => service("overloadedSeconds", Seconds, |it| Some(it.overloaded_seconds)).called("overloaded"),
    PEAK_WAIT => service("peakWaitSeconds", Seconds, |it| Some(it.peak_wait_seconds)).called("longest wait"),
    => service("meanLatencySeconds", Latency, |it| it.mean_latency_seconds).needing(SERVICE_TIME),
    => service("peakLatencySeconds", Latency, |it| it.peak_latency_seconds).needing(SERVICE_TIME),
    P50 => service("p50LatencySeconds", Latency, |it| it.p50_latency_seconds).called("p50").needing(SERVICE_TIME),
    P90 => service("p90LatencySeconds", Latency, |it| it.p90_latency_seconds).called("p90").needing(SERVICE_TIME),
    P95 => service("p95LatencySeconds", Latency, |it| it.p95_latency_seconds).called("p95").needing(SERVICE_TIME),
    P99 => service("p99LatencySeconds", Latency, |it| it.p99_latency_seconds).called("p99").needing(SERVICE_TIME),
    => service("peakImbalance", Plain, |it| it.peak_imbalance).needing(STICKY),
    => service("worstWindow.startSeconds", Seconds, |it| Some(it.worst_window.start_seconds)),
    WORST_FAILED => service("worstWindow.failedPercent", Percent, |it| Some(it.worst_window.failed_percent))
        .called("failed in the worst 5m"),
    WORST_SLOW => service("worstWindow.slowPercent", Percent, |it| it.worst_window.slow_percent)
        .called("slow in the worst 5m").needing(OBJECTIVE),
    WORST_P99 => service("worstWindow.p99LatencySeconds", Latency, |it| it.worst_window.p99_latency_seconds)
        .called("p99 of the worst 5m").needing(SERVICE_TIME),
    => scaling("pendingSeconds", Seconds, |it| Some(it.pending_seconds)),
    OOM_KILLS => service("oomKills", Plain, |it| Some(it.oom_kills as f64)).called("OOM kills"),
    SHORTFALL => service("elasticity.meanShortfall", Plain, |it| Some(it.elasticity.mean_shortfall)).called("mean pods short"),
    => service("elasticity.meanSurplus", Plain, |it| Some(it.elasticity.mean_surplus)),
    => service("elasticity.shortfallTimeShare", Plain, |it| Some(it.elasticity.shortfall_time_share)),
    => service("elasticity.surplusTimeShare", Plain, |it| Some(it.elasticity.surplus_time_share)),
    => service("elasticity.jitter", Plain, |it| Some(it.elasticity.jitter)),
    => service("worstOverload.startSeconds", Seconds, |it| Some(it.worst_overload.as_ref()?.start_seconds)),
    => overload("worstOverload.seconds", Seconds, |it| it.seconds),
    => overload("worstOverload.excessRequests", Plain, |it| it.excess_requests),
    => overload("worstOverload.metricLagSeconds", Seconds, |it| it.metric_lag_seconds),
    => overload("worstOverload.metricFailureSeconds", Seconds, |it| it.metric_failure_seconds),
    => overload("worstOverload.syncWaitSeconds", Seconds, |it| it.sync_wait_seconds),
    => overload("worstOverload.windowsAndPoliciesSeconds", Seconds, |it| it.windows_and_policies_seconds),
    => overload("worstOverload.nodeWaitSeconds", Seconds, |it| it.node_wait_seconds),
    => overload("worstOverload.podStartupSeconds", Seconds, |it| it.pod_startup_seconds),
    => overload("worstOverload.atMaxSeconds", Seconds, |it| it.at_max_seconds),
    => overload("worstOverload.belowTargetSeconds", Seconds, |it| it.below_target_seconds),
    => overload("worstOverload.belowActivationSeconds", Seconds, |it| it.below_activation_seconds),
    => overload("worstOverload.retryStormSeconds", Seconds, |it| it.retry_storm_seconds),
    => overload("worstOverload.unevenLoadSeconds", Seconds, |it| it.uneven_load_seconds),
    => overload("worstOverload.lostReadinessSeconds", Seconds, |it| it.lost_readiness_seconds),
    NODE_HOURS => whole_run("nodeHours", Paid, |it| it.node_hours).called("node-hours").needing(CLUSTER),
    => whole_run("peakNodes", Plain, |it| Some(it.peak_nodes? as f64)).needing(CLUSTER),
}

impl Figure {
    /// Those by which configurations are set against each other.
    pub(crate) const COMPARED: &[Self] = &[
        Self::POD_HOURS,
        Self::COST,
        Self::NODE_HOURS,
        Self::OVERLOADED,
        Self::FAILED_REQUESTS,
        Self::FAILED_PERCENT,
        Self::PEAK_WAIT,
        Self::PEAK_REPLICAS,
        Self::REVERSALS,
        Self::SHORTFALL,
        Self::CORE_HOURS,
        Self::GIB_HOURS,
        Self::DEVICE_HOURS,
        Self::RESOURCE_HOURS,
        Self::MONTHLY_COST,
        Self::ATTEMPTS,
        Self::SLOW,
        Self::P50,
        Self::P90,
        Self::P95,
        Self::P99,
        Self::WORST_FAILED,
        Self::WORST_SLOW,
        Self::WORST_P99,
    ];

    /// Those that a sweep can set against cost.
    pub(crate) const RISKS: &[Self] = &[
        Self::FAILED_PERCENT,
        Self::OVERLOADED,
        Self::PEAK_WAIT,
        Self::SHORTFALL,
        Self::REVERSALS,
        Self::PEAK_REPLICAS,
        Self::ATTEMPTS,
        Self::SLOW,
        Self::P50,
        Self::P90,
        Self::P95,
        Self::P99,
        Self::WORST_FAILED,
        Self::WORST_SLOW,
        Self::WORST_P99,
    ];

    const fn called(self, label: &'static str) -> Self {
        Self { label, ..self }
    }

    const fn needing(self, need: Need) -> Self {
        Self { needs: Some(need), ..self }
    }

    pub(crate) fn named(key: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|figure| figure.key == key)
    }

    /// What "cheapest" means: money if the scenario has a price, else the requested resources.
    pub(crate) fn paid_in(summary: &Summary) -> Self {
        if summary.figures.cost.is_some_and(|cost| cost > 0.0) { Self::COST } else { Self::RESOURCE_HOURS }
    }

    /// The plainest figure that puts these runs in the order of their cost: pod-hours will do if the pods are equal.
    pub(crate) fn of_cost<'a>(baseline: &Summary, others: impl IntoIterator<Item = &'a Summary>) -> Self {
        let size = |summary: &Summary| summary.figures.resource_hours / summary.figures.pod_hours;
        let differs = |other: &Summary| difference(size(baseline), size(other)).abs() > 0.0;
        match Self::paid_in(baseline) {
            paid if paid == Self::COST || others.into_iter().any(differs) => paid,
            _ => Self::POD_HOURS,
        }
    }

    /// What "safest" means, gravest first. Workers on a queue are meant to fall behind; what hurts is how far.
    pub(crate) fn harms(plan: &Plan) -> [Self; 2] {
        let all = |holds: fn(&ServingRules) -> bool| plan.services.iter().all(|it| holds(&it.config.serving));
        let lesser = match all(|rules| rules.slow_after.is_some()) {
            true => Self::SLOW,
            false if all(|rules| rules.timeout == Millis::NEVER) => Self::PEAK_WAIT,
            false => Self::OVERLOADED,
        };
        [Self::FAILED_PERCENT, lesser]
    }

    pub(crate) fn is_of_each_workload(self) -> bool {
        !matches!(self.source, Source::Run(_))
    }

    /// NaN where the run leaves it undefined, as a cost without a price.
    pub(crate) fn of(self, summary: &Summary) -> f64 {
        match self.source {
            Source::Run(read) => read(summary).unwrap_or(f64::NAN),
            _ => self.of_workload(&summary.figures),
        }
    }

    pub(crate) fn of_workload(self, figures: &Figures) -> f64 {
        match self.source {
            Source::Workload(read) => read(figures).unwrap_or(f64::NAN),
            Source::Overload(read) => figures.worst_overload.as_ref().map_or(0.0, read),
            Source::Run(_) => f64::NAN,
        }
    }
}

impl PartialEq for Figure {
    fn eq(&self, other: &Self) -> bool {
        self.key == other.key
    }
}

/// `to - from`, or zero where that is only the rounding of long sums.
pub(crate) fn difference(from: f64, to: f64) -> f64 {
    if (to - from).abs() <= 1e-9 * from.abs().max(to.abs()) { 0.0 } else { to - from }
}

/// Whether `one` is the lower in the first of `figures` in which the two differ.
pub(crate) fn is_lower(figures: &[Figure], one: impl Fn(Figure) -> f64, other: impl Fn(Figure) -> f64) -> bool {
    let mut differences = figures.iter().map(|figure| difference(other(*figure), one(*figure)));
    differences.find(|difference| *difference != 0.0).is_some_and(|difference| difference < 0.0)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::results::summary::summarize;
    use crate::testing::random_scenario::random_plans;
    use serde_json::Value;

    fn numbers(value: &Value, path: &str) -> Vec<(String, f64)> {
        let entries = value.as_object().into_iter().flatten().filter(|(key, _)| *key != "workloads");
        let below = |(key, value): (&String, &Value)| match value.as_f64() {
            Some(number) => vec![(format!("{path}{key}"), number)],
            None => numbers(value, &format!("{path}{key}.")),
        };
        entries.flat_map(below).collect()
    }

    #[test]
    fn the_table_reads_every_number_of_a_summary_under_its_key() {
        for (plan, _) in random_plans() {
            let summary = summarize(&plan);
            for (key, number) in numbers(&serde_json::to_value(&summary).unwrap(), "") {
                assert_eq!(Figure::named(&key).map(|figure| figure.of(&summary)), Some(number), "{key}");
            }
        }
    }
}
