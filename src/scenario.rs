//! From the user's files and flags to a plan.
//!
//! A [`Scenario`] holds what was read. Settings turn it into a [`Draft`], still a located document,
//! and `resolve` settles every default and checks every value to make the immutable [`Plan`].

mod apply;
mod arguments;
mod cache;
mod cluster_plan;
mod containers;
mod described;
mod draft;
mod evidence;
mod fit;
pub(crate) mod format;
mod llm;
mod locator;
mod metric_id;
mod migrate;
mod owners;
mod plan;
mod pod_model;
mod portable;
mod recorded;
mod requirement;
mod resolve;
mod scale_up_load;
mod scheduled;
mod selection;
mod serving;
mod setting;
mod settled;
mod source;
mod trial;
mod work;

pub(crate) use cluster_plan::{ClusterPlan, ClusterStart};
pub(crate) use draft::Draft;
pub(crate) use evidence::{Evidence, LatencyAtLoad, STEP};
pub(crate) use fit::Unplaceable;
pub(crate) use llm::{BatchCurve, LlmCosts, LlmModel, LlmServer, Tokens};
pub(crate) use locator::GALLERY;
pub(crate) use metric_id::{ByMetric, MetricId};
pub(crate) use owners::{Kept, OwnersBounds};
pub(crate) use plan::{
    Action, Feed, GuessedCapacity, LoadUnit, Pipeline, Plan, Price, Scalers, ServiceAction, ServiceConfig, ServicePlan,
    Signal, SignalFeed, TimedAction, TimedBounds,
};
pub(crate) use pod_model::{
    CORES_A_GPU, ContainerModel, GIB_A_CORE, MemoryModel, PodModel, Startup, UNLIMITED, default_cpu_ceiling, in_cores,
    is_gpu, pods_for,
};
pub(crate) use portable::Portable;
pub(crate) use recorded::{LoadSource, RecordedLoad};
pub(crate) use requirement::Requirement;
pub(crate) use resolve::ASSUMED_START;
pub(crate) use selection::Selected;
pub(crate) use serving::{Balancing, ReadinessRule, RetryRule, ServingRules, Topic};
pub(crate) use setting::{Setting, behavior_path, target_paths};
pub(crate) use source::{Inputs, Scenario, Variant};
pub(crate) use trial::{LatencyMargin, Margins, Trial};
pub(crate) use work::Work;

/// The most syncs that a run may take.
pub(crate) const MOST_SYNCS: i64 = 10_000_000;

/// The most replicas, or nodes, that a run may have.
pub(crate) const MOST_REPLICAS: u32 = 1_000_000;

/// A value of the `cluster.nodes` shapes as whole nodes.
pub(crate) fn node_count(value: f64) -> u32 {
    (value.round() as u32).min(MOST_REPLICAS)
}
