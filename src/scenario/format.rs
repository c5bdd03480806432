//! The scenario file, key by key. These comments are also the descriptions in its JSON Schema.

mod cluster;
mod llm;
mod load;
mod schema;
mod values;
mod workload;

pub(crate) use cluster::{ClusterFile, GroupFile, InstanceTypeFile, NodeAutoscalerFile, StartWord};
pub(crate) use llm::{LlmFile, TokenColumn};
pub(crate) use load::{LoadFile, NoiseFile, ShapeFile};
pub(crate) use schema::schema;
pub(crate) use values::{AnyValue, Ceiling, CountOrNone, Date, DurationOrNever, Moment, Share, WordOr};
pub(crate) use workload::{Abandoned, BalancingWord, MetricFile, SidecarFile, SourceWord, WorkloadFile};

use super::Price;
use crate::base::Millis;
use crate::controller::hpa::KubernetesVersion;
use crate::k8s::workload::CountOrPercent;
use schemars::JsonSchema;
use serde::Deserialize;
use std::collections::BTreeMap;

/// The format that this release writes, and the newest that it reads.
pub(crate) const VERSION: i64 = 1;

/// Paths and their values, as for `--set`.
type SetMap = BTreeMap<String, AnyValue>;

/// An hpasim scenario. Paths are relative to this file.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
#[schemars(title = "hpasim scenario")]
pub(crate) struct ScenarioFile {
    /// For editors.
    #[serde(rename = "$schema")]
    _schema: Option<String>,
    /// The format's version: 1.
    #[serde(rename = "version")]
    _version: Option<u32>,
    /// Names the results. Default: the file's stem, else the workload's name.
    pub(crate) name: Option<String>,
    /// How long to simulate. Default: as long as the trace.
    pub(crate) duration: Option<Millis>,
    /// The date of time zero, for labels and cron triggers. Default: the trace's first time.
    pub(crate) start: Option<Date>,
    /// The zone of a `schedule`, such as Europe/Berlin. Default: UTC.
    #[serde(rename = "timeZone")]
    _time_zone: Option<String>,
    /// Whether a ScaledObject can take an HPA over to run its `schedule`. Default: if the manifests hold one.
    #[serde(rename = "hasKeda")]
    _has_keda: Option<bool>,
    /// Decides noise, bursts, start-up spread, when scrapes fall, and ties among nodes. Default: 0.
    pub(crate) seed: Option<u64>,
    /// Files, folders or inline objects, exactly as applied to a cluster.
    #[serde(rename = "manifests")]
    _manifests: Vec<AnyValue>,
    /// The demand on the workload.
    pub(crate) load: Option<LoadFile>,
    /// How a pod behaves, where the manifests do not say.
    pub(crate) workload: WorkloadFile,
    /// What feeds each Pods, Object or External metric, or KEDA trigger, by name.
    pub(crate) metrics: BTreeMap<String, MetricFile>,
    /// Several workloads by name, in place of `load`, `workload` and `metrics`.
    pub(crate) services: BTreeMap<String, ServiceFile>,
    /// How metrics reach the controller, or `ideal` for the values of each sync's own instant.
    pub(crate) pipeline: Option<WordOr<Ideal, PipelineFile>>,
    /// The controller manager's release and flags.
    pub(crate) controller: ControllerFile,
    /// What happens during the run.
    pub(crate) events: Vec<EventFile>,
    /// The nodes. Without it a pod always finds one.
    pub(crate) cluster: Option<ClusterFile>,
    pub(crate) price: Option<Price>,
    /// Configurations for `compare`, by name.
    #[serde(rename = "variants")]
    _variants: BTreeMap<String, VariantFile>,
    /// Bounds on the summary's figures, such as "failedPercent <= 0.1".
    pub(crate) require: Vec<String>,
    /// The trials in which `tune` compares each candidate with today's configuration, or `none`.
    pub(crate) margins: Option<WordOr<NoMargins, MarginsFile>>,
    /// Why this scenario may not be true to life. Every result begins with it. `calibrate` writes it.
    pub(crate) doubt: Option<String>,
    /// The replicas that the workload really had, which `explain --at` sets beside the simulated ones.
    #[serde(rename = "recordedReplicas")]
    _recorded_replicas: Option<crate::import::traffic::TraceOptions>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) enum NoMargins {
    None,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct MarginsFile {
    /// How much more load. Default: 25%.
    pub(crate) growth: Option<Share>,
    /// How many of the pods die at once. Default: 33%.
    pub(crate) zone_loss: Option<Share>,
    /// Whether a rollout is tried. Default: true.
    pub(crate) deploy: Option<bool>,
    /// Whether pods are tried with no more CPU than they request. Default: true.
    pub(crate) full_nodes: Option<bool>,
    /// How much more load comes at once, for half an hour. Default: 50%.
    pub(crate) surge: Option<Share>,
    /// How much slower requests may get.
    pub(crate) latency: LatencyMarginFile,
    /// When the pods die, the rollout starts and the surge comes. Default: at the busiest moment.
    pub(crate) at: Option<Moment>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct LatencyMarginFile {
    /// The share by which the mean and the 99th percentile may rise, or `none` for no bound. Default: 20%.
    pub(crate) rise: Option<Share>,
    /// A mean up to this is fine, however much it rises.
    pub(crate) mean: Option<Millis>,
    /// A 99th percentile up to this is fine, however much it rises.
    pub(crate) p99: Option<Millis>,
}

/// One of several workloads.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ServiceFile {
    pub(crate) load: Option<LoadFile>,
    pub(crate) workload: WorkloadFile,
    pub(crate) metrics: BTreeMap<String, MetricFile>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Ideal {
    Ideal,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct PipelineFile {
    /// metrics-server's `--metric-resolution`. Default: 15s.
    pub(crate) resolution: Option<Millis>,
    /// How often Prometheus scrapes the other metrics. Default: 30s.
    pub(crate) scrape_interval: Option<Millis>,
    /// The window of Prometheus' `rate()`. Default: 1m.
    pub(crate) rate_window: Option<Millis>,
    /// When scrapes fall. Default: drawn from the seed.
    pub(crate) offset: Option<Millis>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct ControllerFile {
    /// Default: "1.34".
    pub(crate) kubernetes_version: Option<KubernetesVersion>,
    /// Default: 15s.
    pub(crate) sync_period: Option<Millis>,
    /// The time of the first sync. Default: 0s.
    pub(crate) sync_offset: Option<Millis>,
    /// Default: 0.1.
    pub(crate) tolerance: Option<f64>,
    /// The scale-down window of an HPA that sets none. Default: 5m.
    pub(crate) downscale_stabilization: Option<Millis>,
    /// Default: 5m.
    pub(crate) cpu_initialization_period: Option<Millis>,
    /// Default: 30s.
    pub(crate) initial_readiness_delay: Option<Millis>,
}

/// A time and one thing that happens then.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct EventFile {
    pub(crate) at: Moment,
    /// Which of several services it happens to. Default: each one.
    pub(crate) service: Option<String>,
    /// Replaces every pod, by the Deployment's strategy.
    #[serde(rename = "rollout")]
    _rollout: Option<RolloutFile>,
    /// Metrics cannot be read for a while.
    pub(crate) metrics_outage: Option<OutageFile>,
    /// So many pods die at once, oldest first.
    pub(crate) kill_pods: Option<CountOrPercent>,
    /// Someone else writes the replica count.
    pub(crate) set_replicas: Option<u32>,
    /// Changes the autoscaler or the workload from now on.
    #[serde(rename = "set")]
    _set: Option<SetMap>,
    /// The controller manager forgets its recommendations and scale events.
    #[serde(rename = "restartController")]
    _restart_controller: Option<Nothing>,
    /// So many nodes are cordoned from now on; 0 ends it.
    pub(crate) cordon_nodes: Option<CountOrPercent>,
    /// So many of the spot nodes get their two minutes' notice.
    pub(crate) interrupt_spot: Option<CountOrPercent>,
    /// A zone's nodes go at once with their pods, and none can be launched there.
    pub(crate) lose_zone: Option<ZoneLossFile>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ZoneLossFile {
    pub(crate) zone: String,
    /// Default: until the end.
    #[serde(rename = "for")]
    pub(crate) length: Option<Millis>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Nothing {}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct RolloutFile {
    /// `workload` settings for the new pods.
    #[serde(rename = "set")]
    _set: Option<SetMap>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct OutageFile {
    #[serde(rename = "for")]
    pub(crate) length: Millis,
    /// Default: all.
    pub(crate) metric: Option<String>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct VariantFile {
    #[serde(rename = "set")]
    _set: SetMap,
    /// They replace objects of the same kind and name.
    #[serde(rename = "manifests")]
    _manifests: Vec<AnyValue>,
}
