//! The `workload` and `metrics` sections.

use super::{Ceiling, CountOrNone, DurationOrNever, LlmFile, Share, WordOr};
use crate::base::{CpuTime, Millis, Quantity};
use crate::import::traffic::TraceOptions;
use crate::k8s::Resources;
use crate::scenario::LatencyAtLoad;
use schemars::JsonSchema;
use serde::Deserialize;
use std::collections::BTreeMap;

/// CPU, memory and limits here are the application container's.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct WorkloadFile {
    /// Which workload to simulate, when the manifests autoscale several.
    #[serde(rename = "name")]
    _name: Option<String>,
    /// Which container is the application. Default: the first that is no sidecar.
    pub(crate) container: Option<String>,
    /// Pods at time zero, running and measured since long. Default: what holds the first load at target.
    pub(crate) replicas: Option<u32>,
    /// The zones that the pods are spread over: advice keeps a pod in each. Default: 3 if the template spreads them.
    pub(crate) zones: Option<u32>,
    /// Default: the pod template's.
    pub(crate) requests: Resources,
    /// Default: the pod template's.
    pub(crate) limits: Resources,
    /// A pod's extended resources, such as `nvidia.com/gpu: 1`. Default: the pod template's.
    pub(crate) devices: BTreeMap<String, u32>,
    /// Other containers by name, in the template or injected.
    pub(crate) sidecars: BTreeMap<String, SidecarFile>,
    /// The CPU time that one request takes.
    pub(crate) cpu_per_request: Option<CpuTime>,
    /// In place of `cpuPerRequest`: the rate at which a pod uses 100% of its CPU request.
    pub(crate) rps_at_request: Option<f64>,
    /// CPU used without any load. Default: 0.
    pub(crate) idle_cpu: Option<Quantity>,
    /// The most CPU a pod gets. Default: its limit, else the larger of 1 core and twice its request.
    pub(crate) cpu_ceiling: Option<Ceiling>,
    /// A bottleneck other than CPU, as a load test finds it.
    pub(crate) max_rps_per_pod: Option<f64>,
    /// Makes the pods serve a language model, in batches.
    pub(crate) llm: Option<LlmFile>,
    /// A request that waits longer fails. Default: 10s; with `llm` 10m; else never when a metric reads the backlog.
    pub(crate) timeout: Option<DurationOrNever>,
    /// The mean response time without load. Latency and waiting by chance are modelled only when this is given.
    pub(crate) service_time: Option<Millis>,
    /// The standard deviation of that time over its mean. Default: 1, which is exponential.
    pub(crate) service_time_variation: Option<f64>,
    /// The objective: a request that takes longer, or fails, is slow. Needs `serviceTime`; with `llm` it is
    /// on the first token.
    pub(crate) slow_after: Option<DurationOrNever>,
    /// How requests find a pod. Default: random, or shared when a metric reads the backlog.
    pub(crate) balancing: Option<WordOr<BalancingWord, StickyBalancing>>,
    /// Requests that may wait at a pod; one more is rejected at once. Default: none.
    pub(crate) queue_limit: Option<CountOrNone>,
    /// The CPU time of an attempt that is rejected, or dropped at its timeout. Default: 0.
    pub(crate) cpu_per_rejection: Option<CpuTime>,
    /// What a pod does with a request whose client has given up. Default: dropped.
    pub(crate) abandoned: Option<Abandoned>,
    /// What clients do when an attempt fails: a count, or a map. Default: none.
    pub(crate) retries: Option<WordOr<CountOrNone, RetriesFile>>,
    /// A pod whose wait is longer fails its readiness probes. Default: never.
    pub(crate) fails_readiness_after: Option<DurationOrNever>,
    pub(crate) startup: StartupFile,
    /// From deletion until a pod is gone. Default: 0s, or with `llm` the grace period.
    pub(crate) shutdown: Option<Millis>,
    pub(crate) memory: Option<MemoryFile>,
    /// The most that one pod is known to have served in good health, in the unit of the load. Advice gives no pod more
    /// than 1.25 times this. Default: none, and advice trusts the capacity above.
    pub(crate) proven_load: Option<f64>,
    /// The load at which a pod was seen to give out although it had CPU to spare, in the unit of the load.
    pub(crate) load_ceiling: Option<f64>,
    /// The most CPU that one pod has used, its start included. Advice puts no limit below it.
    pub(crate) most_cpu_used: Option<Quantity>,
    /// Latency against the load on one pod, by rising load. Advice keeps it within `margins.latency`.
    pub(crate) recorded_latency: Vec<LatencyAtLoad>,
    /// The most that a value may be, where a history could not settle it. Advice must hold at that too.
    pub(crate) unsettled: UnsettledFile,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct UnsettledFile {
    /// The most that `idleCpu` may be. The load then costs that much less.
    pub(crate) idle_cpu: Option<Quantity>,
    /// The most that `startup.cpu` may be, until a minute after Ready.
    pub(crate) startup_cpu: Option<Quantity>,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) enum BalancingWord {
    /// Each request goes to any Ready pod, which has its own queue.
    Random,
    /// One queue for all pods.
    Shared,
    /// Connections stay with their pod for ever.
    Sticky,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct StickyBalancing {
    pub(crate) sticky: StickyFile,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct StickyFile {
    /// How long a connection stays with its pod. Default: never renewed.
    pub(crate) lifetime: Option<DurationOrNever>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Abandoned {
    /// It leaves the queue.
    Dropped,
    /// The pod still works on it.
    Served,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct RetriesFile {
    /// The most attempts after the first.
    pub(crate) count: u32,
    /// From a failure to the next attempt. Default: 0s.
    pub(crate) backoff: Option<Millis>,
    /// The most retries, as a share of first attempts. Default: no limit.
    pub(crate) budget: Option<Share>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct SidecarFile {
    /// Default: the pod template's.
    pub(crate) requests: Resources,
    /// Default: the pod template's.
    pub(crate) limits: Resources,
    /// Default: 0.
    pub(crate) cpu_per_request: Option<CpuTime>,
    /// In its place, with a load in cores: the cores that it uses for each core of the load. Default: 0.
    pub(crate) cpu_per_core: Option<f64>,
    /// Default: 0.
    pub(crate) idle_cpu: Option<Quantity>,
    /// As for the application.
    pub(crate) cpu_ceiling: Option<Ceiling>,
    /// Its steady memory use. Default: 0.
    pub(crate) memory: Option<Quantity>,
}

/// A new pod's phases, one after the other.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct StartupFile {
    /// From creation until the container runs. Default: 5s.
    pub(crate) pending: Option<Millis>,
    /// From then until Ready. Default: what the probes imply, else 10s.
    pub(crate) ready: Option<Millis>,
    /// Ready, but still burning start-up CPU. Default: 0s.
    pub(crate) warmup: Option<Millis>,
    /// CPU burnt during `ready` and `warmup`. Default: 0.
    pub(crate) cpu: Option<Quantity>,
    /// The relative deviation of these times between pods, such as 0.2. Default: 0.
    pub(crate) spread: Option<f64>,
}

/// Memory in use: `base + perRps × the pod's rate`.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct MemoryFile {
    pub(crate) base: Quantity,
    pub(crate) per_rps: Quantity,
    /// The half-life of memory that is no longer needed. Default: 0s.
    pub(crate) release: Option<DurationOrNever>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct MetricFile {
    /// Default: requestRate, or backlog for a queue trigger.
    pub(crate) source: Option<WordOr<SourceWord, TraceSource>>,
    /// Short for `source: {trace: ...}`.
    pub(crate) trace: Option<Box<TraceOptions>>,
    /// Multiplies the source. Default: 1.
    pub(crate) scale: Option<f64>,
    /// For a KEDA scaler that hpasim does not know: its target value.
    pub(crate) target: Option<Quantity>,
    /// For a Kafka trigger: the topic's partitions. Each has one consumer.
    pub(crate) partitions: Option<u32>,
    /// With `partitions`: how long all consumers stop when one joins or leaves. Default: 3s.
    pub(crate) rebalance: Option<Millis>,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) enum SourceWord {
    /// Requests offered, a second.
    RequestRate,
    /// Requests served, a second.
    ServedRate,
    /// Requests waiting.
    Backlog,
    /// Requests waiting or being served. Needs `serviceTime` or `llm`.
    InFlight,
    /// Requests in the batches. Needs `llm`.
    Running,
    /// The shares of the KV cache in use, added up over the pods. Needs `llm`.
    CacheUsage,
    /// The estimated mean, in seconds. Needs `serviceTime`; with `llm` it is the time to the first token.
    Latency,
    /// The `trace` beside it.
    Trace,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct TraceSource {
    pub(crate) trace: Box<TraceOptions>,
}
