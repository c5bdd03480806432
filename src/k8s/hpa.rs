//! HorizontalPodAutoscalers, in every version.

mod spec;

pub(crate) use spec::{
    Behavior, HpaSpec, Metric, MetricSource, Policy, PolicyKind, ScalingRules, SelectPolicy, Target,
};
