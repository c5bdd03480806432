//! The `workload` and `metrics` sections.

use super::{Ceiling, Patience, WordOr};
use crate::base::{CpuTime, Millis, Quantity};
use crate::import::traffic::TraceOptions;
use crate::k8s::Resources;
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
    /// A request that waits longer fails. Default: 10s, or never when a metric reads the backlog.
    pub(crate) timeout: Option<Patience>,
    /// The response time without load. Latency is estimated only when this is given.
    pub(crate) service_time: Option<Millis>,
    pub(crate) startup: StartupFile,
    /// From deletion until a pod is gone. Default: 0s.
    pub(crate) shutdown: Option<Millis>,
    pub(crate) memory: Option<MemoryFile>,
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
    pub(crate) release: Option<Patience>,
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
    /// For a Kafka trigger: the topic's partitions, which cap the consumers.
    pub(crate) partitions: Option<u32>,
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
    /// Requests waiting or being served. Needs `serviceTime`.
    InFlight,
    /// The estimated mean, in seconds. Needs `serviceTime`.
    Latency,
    /// The `trace` beside it.
    Trace,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct TraceSource {
    pub(crate) trace: Box<TraceOptions>,
}
