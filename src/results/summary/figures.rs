//! The one list of a workload's figures.
//!
//! Each entry gives a field of `summary.json`, its type, the method of [`Workloads`] that combines it over several
//! workloads, and in brackets its [`Figure`]. An entry that lacks one of these does not compile.

mod combine;
pub(crate) mod figure;

pub(super) use combine::{Workloads, percent_failed};

use figure::Unit::{Latency, Paid, Percent, Plain, Seconds};
use figure::{
    AsNumber, CLUSTER, DEVICES, Figure, GPUS, LLM, OBJECTIVE, PRICE, SERVICE_TIME, STICKY, bill, scaling, service,
};
use serde::Serialize;
use std::sync::LazyLock;

/// A run without an overload reads as zero in each part of it.
static NO_OVERLOAD: LazyLock<Overload> = LazyLock::new(Overload::default);

/// Defines each struct, its `combined` function, and a constant of [`Figure`] for each number. The closure after `at`
/// finds the struct within [`Figures`].
macro_rules! figures {
    ($($(#[$about:meta])* pub struct $group:ident at $find:expr => {
        $($(#[$doc:meta])* $field:ident: $type:ty, $combine:ident, [$($name:ident = $figure:expr)?];)*
    })*) => {
        $(
            $(#[$about])*
            #[serde(rename_all = "camelCase")]
            #[non_exhaustive]
            pub struct $group {
                $($(#[$doc])* pub $field: $type,)*
            }

            impl $group {
                const FIND: fn(&Figures) -> &Self = $find;

                pub(super) fn combined(workloads: &Workloads<'_>) -> Self {
                    Self { $($field: workloads.$combine(|one| Self::FIND(one).$field.clone()),)* }
                }
            }
        )*

        impl Figure {
            $($($(pub(crate) const $name: Self = $figure.of_each_workload(|all| $group::FIND(all).$field.as_number());)?)*)*

            pub(crate) const ALL: &[Self] = &[
                Self::VERSION,
                Self::DURATION,
                $($($(Self::$name,)?)*)*
                Self::OVERLOAD_START,
                Self::NODE_HOURS,
                Self::PEAK_NODES,
                Self::NODE_COST,
                Self::MONTHLY_NODE_COST,
                Self::IDLE_NODE_COST,
                Self::UNREQUESTED_NODE_COST,
                Self::FINAL_HOURLY_COST,
                Self::FINAL_PENDING,
            ];
        }
    };
}

/// These figures are not simply a field of [`Figures`].
impl Figure {
    const VERSION: Self = scaling("version", Plain).of_whole_run(|it| Some(it.version.into()));
    const DURATION: Self = scaling("durationSeconds", Seconds).of_whole_run(|it| Some(it.duration_seconds));
    const OVERLOAD_START: Self = service("worstOverload.startSeconds", Seconds)
        .of_each_workload(|it| Some(it.worst_overload.as_ref()?.start_seconds));
    pub(crate) const NODE_HOURS: Self =
        scaling("nodeHours", Paid).called("node-hours").needing(CLUSTER).of_whole_run(|it| it.node_hours);
    const PEAK_NODES: Self =
        scaling("peakNodes", Plain).needing(CLUSTER).of_whole_run(|it| Some(it.peak_nodes? as f64));
    pub(crate) const NODE_COST: Self =
        bill("nodeCost").called("node bill").of_whole_run(|it| it.nodes.as_ref()?.node_cost);
    pub(crate) const MONTHLY_NODE_COST: Self =
        bill("monthlyNodeCost").called("node bill a month").of_whole_run(|it| it.nodes.as_ref()?.monthly_node_cost);
    const IDLE_NODE_COST: Self = bill("idleNodeCost").of_whole_run(|it| it.nodes.as_ref()?.idle_node_cost);
    const UNREQUESTED_NODE_COST: Self =
        bill("unrequestedNodeCost").of_whole_run(|it| it.nodes.as_ref()?.unrequested_node_cost);
    const FINAL_HOURLY_COST: Self = bill("finalHourlyCost").of_whole_run(|it| it.nodes.as_ref()?.final_hourly_cost);
    pub(crate) const FINAL_PENDING: Self = scaling("finalPending", Plain)
        .needing(CLUSTER)
        .of_whole_run(|it| Some(it.nodes.as_ref()?.final_pending as f64));
}

figures! {
    /// Cost, movement and service. With a load in cores, requests are core-seconds.
    #[derive(Clone, Debug, Default, PartialEq, Serialize)]
    pub struct Figures at |all| all => {
        /// The hours of every pod, from its creation until it is gone.
        pod_hours: f64, sum, [POD_HOURS = scaling("podHours", Paid).called("pod-hours")];
        /// The pods' requests at the scenario's `price`, if it has one.
        #[serde(skip_serializing_if = "Option::is_none")]
        cost: Option<f64>, sum_if_all, [COST = scaling("cost", Paid).needing(PRICE)];
        /// `cost`, for the 730 hours of a month.
        #[serde(skip_serializing_if = "Option::is_none")]
        monthly_cost: Option<f64>, sum_if_all,
            [MONTHLY_COST = scaling("monthlyCost", Paid).called("a month").needing(PRICE)];
        /// The CPU that the pods requested, sidecars included.
        core_hours: f64, sum, [CORE_HOURS = scaling("coreHours", Paid).called("core-hours")];
        /// The memory that they requested.
        gib_hours: f64, sum, [GIB_HOURS = scaling("gibHours", Paid).called("GiB-hours")];
        /// The extended resources that they requested, such as GPUs, if there are any.
        #[serde(skip_serializing_if = "Option::is_none")]
        device_hours: Option<f64>, sum_if_any,
            [DEVICE_HOURS = scaling("deviceHours", Paid).called("device-hours").needing(DEVICES)];
        /// The GPUs among those, if there are any.
        #[serde(skip_serializing_if = "Option::is_none")]
        gpu_hours: Option<f64>, sum_if_any, [GPU_HOURS = scaling("gpuHours", Paid).called("GPU-hours").needing(GPUS)];
        /// All their requests in cores, where 8 GiB count as one and a GPU as 20. A pod that requests nothing counts as
        /// one.
        resource_hours: f64, sum, [RESOURCE_HOURS = scaling("resourceHours", Paid).called("resource-hours")];
        /// The highest `spec.replicas`.
        peak_replicas: u64, peak_of_sum, [PEAK_REPLICAS = scaling("peakReplicas", Plain).called("peak replicas")];
        /// The mean `spec.replicas`, weighted by time.
        mean_replicas: f64, mean_of_sum, [MEAN_REPLICAS = scaling("meanReplicas", Plain)];
        /// The lowest `spec.replicas`.
        lowest_replicas: u64, lowest_of_sum, [LOWEST_REPLICAS = scaling("lowestReplicas", Plain)];
        /// Time at or above the autoscaler's maximum.
        seconds_at_max: f64, sum, [AT_MAX = scaling("secondsAtMax", Seconds).called("time at the maximum")];
        /// The scale-ups that an autoscaler made.
        scale_ups: u64, sum, [SCALE_UPS = scaling("scaleUps", Plain)];
        /// The scale-downs that an autoscaler made.
        scale_downs: u64, sum, [SCALE_DOWNS = scaling("scaleDowns", Plain)];
        /// Rescales against the direction of the one before, within ten minutes of it.
        reversals: u64, sum, [REVERSALS = scaling("reversals", Plain)];
        /// All requests that arrived. Each was served, failed, or was still waiting at the end.
        requests: f64, sum_in_unit, [REQUESTS = scaling("requests", Plain)];
        /// The requests that were answered, at once or after a wait.
        served_requests: f64, sum_in_unit, [SERVED_REQUESTS = service("servedRequests", Plain)];
        /// The requests whose last attempt was rejected or timed out.
        failed_requests: f64, sum_in_unit, [FAILED_REQUESTS = service("failedRequests", Plain).called("failed")];
        /// The percentage of `requests` that failed. It is 0 if there were none.
        failed_percent: f64, failed_percent,
            [FAILED_PERCENT = service("failedPercent", Percent).called("failed share")];
        /// All attempts divided by `requests`. It is 1 without retries.
        attempts_per_request: f64, max, [ATTEMPTS = service("attemptsPerRequest", Plain).called("attempts a request")];
        /// The requests that failed or took longer than `slowAfter`, if that is given.
        #[serde(skip_serializing_if = "Option::is_none")]
        slow_percent: Option<f64>, max_if_any,
            [SLOW = service("slowPercent", Percent).called("slow share").needing(OBJECTIVE)];
        /// The requests that were still waiting at the end.
        final_backlog: f64, sum_in_unit, [FINAL_BACKLOG = service("finalBacklog", Plain)];
        /// The most requests that waited at once.
        peak_backlog: f64, max_in_unit, [PEAK_BACKLOG = service("peakBacklog", Plain)];
        /// Time in which some pod got more attempts than it could serve, or there was none to get them.
        overloaded_seconds: f64, sum, [OVERLOADED = service("overloadedSeconds", Seconds).called("overloaded")];
        /// The longest that a request waited.
        peak_wait_seconds: f64, max, [PEAK_WAIT = service("peakWaitSeconds", Seconds).called("longest wait")];
        /// The estimated mean latency of the served requests, if `serviceTime` is given.
        #[serde(skip_serializing_if = "Option::is_none")]
        mean_latency_seconds: Option<f64>, mean_of_served,
            [MEAN_LATENCY = service("meanLatencySeconds", Latency).called("mean latency").needing(SERVICE_TIME)];
        /// The highest that this mean was at any time.
        #[serde(skip_serializing_if = "Option::is_none")]
        peak_latency_seconds: Option<f64>, max_if_any,
            [PEAK_LATENCY = service("peakLatencySeconds", Latency).needing(SERVICE_TIME)];
        /// The median of the served requests, from the first attempt to the answer, if `serviceTime` is given.
        #[serde(skip_serializing_if = "Option::is_none")]
        p50_latency_seconds: Option<f64>, max_if_any,
            [P50 = service("p50LatencySeconds", Latency).called("p50").needing(SERVICE_TIME)];
        /// Their 90th percentile.
        #[serde(skip_serializing_if = "Option::is_none")]
        p90_latency_seconds: Option<f64>, max_if_any,
            [P90 = service("p90LatencySeconds", Latency).called("p90").needing(SERVICE_TIME)];
        /// Their 95th percentile.
        #[serde(skip_serializing_if = "Option::is_none")]
        p95_latency_seconds: Option<f64>, max_if_any,
            [P95 = service("p95LatencySeconds", Latency).called("p95").needing(SERVICE_TIME)];
        /// Their 99th percentile.
        #[serde(skip_serializing_if = "Option::is_none")]
        p99_latency_seconds: Option<f64>, max_if_any,
            [P99 = service("p99LatencySeconds", Latency).called("p99").needing(SERVICE_TIME)];
        /// For a language model, the mean time between two tokens of an answer.
        #[serde(skip_serializing_if = "Option::is_none")]
        mean_token_seconds: Option<f64>, mean_of_served,
            [MEAN_TOKEN = service("meanTokenSeconds", Latency).called("between tokens").needing(LLM)];
        /// For a language model, the median time to the first token.
        #[serde(skip_serializing_if = "Option::is_none")]
        p50_first_token_seconds: Option<f64>, max_if_any,
            [P50_FIRST_TOKEN = service("p50FirstTokenSeconds", Latency).called("p50 first token").needing(LLM)];
        /// Its 90th percentile.
        #[serde(skip_serializing_if = "Option::is_none")]
        p90_first_token_seconds: Option<f64>, max_if_any,
            [P90_FIRST_TOKEN = service("p90FirstTokenSeconds", Latency).called("p90 first token").needing(LLM)];
        /// Its 95th percentile.
        #[serde(skip_serializing_if = "Option::is_none")]
        p95_first_token_seconds: Option<f64>, max_if_any,
            [P95_FIRST_TOKEN = service("p95FirstTokenSeconds", Latency).called("p95 first token").needing(LLM)];
        /// Its 99th percentile.
        #[serde(skip_serializing_if = "Option::is_none")]
        p99_first_token_seconds: Option<f64>, max_if_any,
            [P99_FIRST_TOKEN = service("p99FirstTokenSeconds", Latency).called("p99 first token").needing(LLM)];
        /// For a language model, the failed requests whose pods went before their answers were complete.
        #[serde(skip_serializing_if = "Option::is_none")]
        cut_off_requests: Option<f64>, sum_if_any,
            [CUT_OFF = service("cutOffRequests", Plain).called("answers cut off").needing(LLM)];
        /// With sticky connections: the most that the busiest pod got, as a multiple of the mean.
        #[serde(skip_serializing_if = "Option::is_none")]
        peak_imbalance: Option<f64>, max_if_any, [PEAK_IMBALANCE = service("peakImbalance", Plain).needing(STICKY)];
        /// The worst five minutes.
        worst_window: WorstWindow, worst_window, [];
        /// Time in which some pod had no node.
        pending_seconds: f64, sum, [PENDING = scaling("pendingSeconds", Seconds)];
        /// The pods that were evicted from nodes that went, if the scenario has a cluster.
        #[serde(skip_serializing_if = "Option::is_none")]
        evictions: Option<u64>, sum_if_all, [EVICTIONS = scaling("evictions", Plain).needing(CLUSTER)];
        /// Containers killed at their memory limit.
        oom_kills: u64, sum, [OOM_KILLS = service("oomKills", Plain).called("OOM kills")];
        /// Time in which a ResourceQuota refused pods.
        refused_seconds: f64, sum, [REFUSED = service("refusedSeconds", Seconds)];
        /// The first such refusal in words. Only a single workload has it.
        #[serde(skip_serializing_if = "Option::is_none")]
        refusal: Option<String>, none, [];
        /// How closely the ready pods followed the need.
        elasticity: Elasticity, elasticity, [];
        /// The overload with the most demand beyond capacity.
        worst_overload: Option<Overload>, worst_overload, [];
    }

    /// The worst that each figure was over any five minutes, since a mean over weeks hides an outage.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
    pub struct WorstWindow at |all| &all.worst_window => {
        /// When the window with the most failures began; if none failed, that of the next figure here.
        start_seconds: f64, of_worst_window, [WORST_START = service("worstWindow.startSeconds", Seconds)];
        /// The percentage that failed, of the requests that ended in the window.
        failed_percent: f64, of_worst_window,
            [WORST_FAILED = service("worstWindow.failedPercent", Percent).called("failed in the worst 5m")];
        /// The percentage that failed or was slow, if `slowAfter` is given.
        #[serde(skip_serializing_if = "Option::is_none")]
        slow_percent: Option<f64>, max_if_any,
            [WORST_SLOW = service("worstWindow.slowPercent", Percent).called("slow in the worst 5m").needing(OBJECTIVE)];
        /// The 99th percentile of latency, if `serviceTime` is given.
        #[serde(skip_serializing_if = "Option::is_none")]
        p99_latency_seconds: Option<f64>, max_if_any,
            [WORST_P99 = service("worstWindow.p99LatencySeconds", Latency).called("p99 of the worst 5m").needing(SERVICE_TIME)];
        /// For a language model, the 99th percentile of the time to the first token.
        #[serde(skip_serializing_if = "Option::is_none")]
        p99_first_token_seconds: Option<f64>, max_if_any,
            [WORST_FIRST_TOKEN = service("worstWindow.p99FirstTokenSeconds", Latency).called("p99 first token of the worst 5m").needing(LLM)];
    }

    /// The SPEC Research Group's measures of ready pods against those that would hold the load at target.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
    pub struct Elasticity at |all| &all.elasticity => {
        /// Pods too few, averaged over the whole run.
        mean_shortfall: f64, sum, [SHORTFALL = service("elasticity.meanShortfall", Plain).called("mean pods short")];
        /// Pods too many, averaged over the whole run.
        mean_surplus: f64, sum, [MEAN_SURPLUS = service("elasticity.meanSurplus", Plain)];
        /// The share of time with too few, from 0 to 1.
        shortfall_time_share: f64, mean, [SHORTFALL_TIME_SHARE = service("elasticity.shortfallTimeShare", Plain)];
        /// The share of time with too many, from 0 to 1.
        surplus_time_share: f64, mean, [SURPLUS_TIME_SHARE = service("elasticity.surplusTimeShare", Plain)];
        /// Changes of the ready pods less changes of the need, a minute: negative is sluggish, positive restless.
        jitter: f64, sum, [JITTER = service("elasticity.jitter", Plain)];
    }

    /// One overload, with its time split by cause. The parts add up to `seconds`.
    #[derive(Clone, Debug, Default, PartialEq, Serialize)]
    pub struct Overload at |all| all.worst_overload.as_ref().unwrap_or(&NO_OVERLOAD) => {
        /// The workload's name.
        workload: String, of_worst_overload, [];
        /// When it began.
        start_seconds: f64, of_worst_overload, [];
        /// How long it lasted.
        seconds: f64, of_worst_overload, [OVERLOAD_LENGTH = service("worstOverload.seconds", Seconds)];
        /// The demand beyond capacity, added up.
        excess_requests: f64, of_worst_overload,
            [OVERLOAD_EXCESS_REQUESTS = service("worstOverload.excessRequests", Plain)];
        /// The pods that had to leave their nodes as it began or while it lasted, if any did.
        #[serde(skip_serializing_if = "Option::is_none")]
        evicted_pods: Option<u64>, of_worst_overload,
            [OVERLOAD_EVICTED_PODS = service("worstOverload.evictedPods", Plain).needing(CLUSTER)];
        /// The metrics did not show it yet.
        metric_lag_seconds: f64, of_worst_overload,
            [OVERLOAD_METRIC_LAG = service("worstOverload.metricLagSeconds", Seconds)];
        /// The metrics could not be read.
        metric_failure_seconds: f64, of_worst_overload,
            [OVERLOAD_METRIC_FAILURE = service("worstOverload.metricFailureSeconds", Seconds)];
        /// The metrics showed it, but the next sync or poll had not come.
        sync_wait_seconds: f64, of_worst_overload,
            [OVERLOAD_SYNC_WAIT = service("worstOverload.syncWaitSeconds", Seconds)];
        /// A stabilization window or a policy held the count back.
        windows_and_policies_seconds: f64, of_worst_overload,
            [OVERLOAD_WINDOWS_AND_POLICIES = service("worstOverload.windowsAndPoliciesSeconds", Seconds)];
        /// New pods had no node.
        node_wait_seconds: f64, of_worst_overload,
            [OVERLOAD_NODE_WAIT = service("worstOverload.nodeWaitSeconds", Seconds)];
        /// Pods were starting, warming up or restarting.
        pod_startup_seconds: f64, of_worst_overload,
            [OVERLOAD_POD_STARTUP = service("worstOverload.podStartupSeconds", Seconds)];
        /// The count was at its maximum, and too low.
        at_max_seconds: f64, of_worst_overload, [OVERLOAD_AT_MAX = service("worstOverload.atMaxSeconds", Seconds)];
        /// No metric was truly above its target, so nothing asked for more pods.
        below_target_seconds: f64, of_worst_overload,
            [OVERLOAD_BELOW_TARGET = service("worstOverload.belowTargetSeconds", Seconds)];
        /// KEDA kept it at zero, since the load was under a trigger's activation threshold.
        below_activation_seconds: f64, of_worst_overload,
            [OVERLOAD_BELOW_ACTIVATION = service("worstOverload.belowActivationSeconds", Seconds)];
        /// The pods could have served the load without retries and the CPU that rejections use.
        retry_storm_seconds: f64, of_worst_overload,
            [OVERLOAD_RETRY_STORM = service("worstOverload.retryStormSeconds", Seconds)];
        /// The pods could have served the load, but sticky connections kept it on a few of them.
        uneven_load_seconds: f64, of_worst_overload,
            [OVERLOAD_UNEVEN_LOAD = service("worstOverload.unevenLoadSeconds", Seconds)];
        /// The pods could have served the load, but some failed their readiness probes.
        lost_readiness_seconds: f64, of_worst_overload,
            [OVERLOAD_LOST_READINESS = service("worstOverload.lostReadinessSeconds", Seconds)];
        /// A ResourceQuota refused the pods that were needed.
        quota_seconds: f64, of_worst_overload, [OVERLOAD_QUOTA = service("worstOverload.quotaSeconds", Seconds)];
        /// A Kafka topic's partitions were spread unevenly, or kept the consumers from becoming more.
        partitions_seconds: f64, of_worst_overload,
            [OVERLOAD_PARTITIONS = service("worstOverload.partitionsSeconds", Seconds)];
        /// The consumers of a Kafka topic had stopped to rebalance.
        rebalance_seconds: f64, of_worst_overload,
            [OVERLOAD_REBALANCE = service("worstOverload.rebalanceSeconds", Seconds)];
    }
}
