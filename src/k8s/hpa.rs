//! HorizontalPodAutoscalers, in every version.

mod admit;
mod convert;
mod defaults;
mod spec;
mod status;

pub(super) use admit::{admit, admit_behavior};
pub(super) use convert::convert;
pub(crate) use defaults::{DEFAULT_SCALE_DOWN_POLICIES, DEFAULT_SCALE_UP_POLICIES};
pub(super) use defaults::{fill_behavior, stored};
pub(crate) use spec::{
    Behavior, HpaSpec, Metric, MetricSource, Policy, PolicyKind, ScalingRules, SelectPolicy, Target,
};
pub(super) use status::status;
pub(crate) use status::{CurrentValue, HpaStatus, StatusCondition};

pub(crate) const KIND: &str = "HorizontalPodAutoscaler";
pub(super) const VERSION: &str = "autoscaling/v2";

/// Each metric `type`, and the key that holds its source.
const SOURCES: [(&str, &str); 5] = [
    ("Resource", "resource"),
    ("ContainerResource", "containerResource"),
    ("Pods", "pods"),
    ("Object", "object"),
    ("External", "external"),
];
