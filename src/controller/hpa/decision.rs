//! What a sync decided and why.

use super::{Proposal, Unreadable};
use crate::base::Millis;
use crate::controller::Direction;
use crate::k8s::hpa::{HpaSpec, MetricSource, Policy};

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Decision {
    pub(crate) time: Millis,
    /// `spec.replicas` before the sync.
    pub(crate) current: i32,
    /// `spec.replicas` after it.
    pub(crate) replicas: i32,
    pub(crate) outcome: Outcome,
    /// In the spec's order; empty if the sync ended before reading metrics.
    pub(crate) metrics: Vec<Result<Proposal, Unreadable>>,
    pub(crate) conditions: Conditions,
}

/// How far the sync got.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Outcome {
    /// The workload has zero replicas, and the HPA does not scale it up from there.
    #[default]
    Disabled,
    AboveMax,
    BelowMin,
    /// Another HPA selects the same pods.
    Contested,
    /// This metric, the first to fail, keeps the count where it is.
    Unreadable {
        metric: usize,
    },
    Evaluated(Evaluation),
}

/// The steps from the largest proposal to the new count.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Evaluation {
    /// The metric with the largest proposal.
    pub(crate) winner: usize,
    pub(crate) wanted: i32,
    pub(crate) stabilized: i32,
    /// Present when `stabilized` is not `wanted`.
    pub(crate) hold: Option<Hold>,
    /// Present when the new count is not `stabilized`.
    pub(crate) limit: Option<Limit>,
}

impl Evaluation {
    /// Whether a window holds a count that the minimum would hold without it.
    pub(crate) fn rests_on_minimum(&self, spec: &HpaSpec) -> bool {
        self.hold.is_some()
            && self.limit.is_none()
            && self.wanted < self.stabilized
            && self.stabilized == spec.min_replicas
    }
}

/// The remembered recommendation that holds a stabilization window.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Hold {
    pub(crate) replicas: i32,
    pub(crate) since: Millis,
    pub(crate) expires: Millis,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Limit {
    Max,
    Min,
    /// Without `behavior`, a sync at most doubles the count, or takes it to 4.
    Doubling,
    /// `selectPolicy: Disabled`.
    Disabled(Direction),
    /// `period_start` is the count one period ago, as the controller reckons it.
    Policy {
        direction: Direction,
        policy: Policy,
        period_start: i64,
    },
}

/// The reasons in `status.conditions`. Each stays until a sync sets it again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Conditions {
    pub(crate) able_to_scale: Option<AbleToScale>,
    pub(crate) scaling_active: Option<ScalingActive>,
    pub(crate) scaling_limited: Option<ScalingLimited>,
}

macro_rules! reasons {
    ($name:ident: $($reason:ident),*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum $name {
            $($reason),*
        }

        impl $name {
            /// As Kubernetes spells it.
            pub(crate) fn reason(self) -> &'static str {
                match self {
                    $(Self::$reason => stringify!($reason)),*
                }
            }
        }
    };
}

reasons!(AbleToScale: SucceededGetScale, SucceededRescale, ReadyForNewScale, ScaleUpStabilized, ScaleDownStabilized);
reasons!(ScalingActive: ValidMetricFound, ScalingDisabled, AmbiguousSelector, FailedGetResourceMetric,
    FailedGetContainerResourceMetric, FailedGetPodsMetric, FailedGetObjectMetric, FailedGetExternalMetric);
reasons!(ScalingLimited: DesiredWithinRange, ScaleUpLimit, TooManyReplicas, ScaleDownLimit, TooFewReplicas);

impl Decision {
    pub(crate) fn evaluation(&self) -> Option<&Evaluation> {
        match &self.outcome {
            Outcome::Evaluated(evaluation) => Some(evaluation),
            _ => None,
        }
    }

    /// A metric's arithmetic, if it was read.
    pub(crate) fn proposal(&self, metric: usize) -> Option<&Proposal> {
        self.metrics.get(metric)?.as_ref().ok()
    }

    #[inline]
    pub(super) fn conclude(&mut self, time: Millis, current: i32, replicas: i32, outcome: Outcome, spec: &HpaSpec) {
        (self.time, self.current, self.replicas, self.outcome) = (time, current, replicas, outcome);
        let conditions = &mut self.conditions;
        conditions.able_to_scale = Some(match outcome {
            _ if replicas != current => AbleToScale::SucceededRescale,
            Outcome::Evaluated(Evaluation { hold: None, .. }) => AbleToScale::ReadyForNewScale,
            Outcome::Evaluated(Evaluation { wanted, .. }) if spec.behavior.is_some() && wanted >= current => {
                AbleToScale::ScaleUpStabilized
            }
            Outcome::Evaluated(_) => AbleToScale::ScaleDownStabilized,
            _ => AbleToScale::SucceededGetScale,
        });
        match outcome {
            Outcome::AboveMax | Outcome::BelowMin => {}
            Outcome::Disabled => conditions.scaling_active = Some(ScalingActive::ScalingDisabled),
            Outcome::Contested => conditions.scaling_active = Some(ScalingActive::AmbiguousSelector),
            Outcome::Unreadable { metric } => {
                conditions.scaling_active = spec.metrics.get(metric).map(|metric| failure(&metric.source))
            }
            Outcome::Evaluated(evaluation) => {
                conditions.scaling_active = Some(ScalingActive::ValidMetricFound);
                conditions.scaling_limited =
                    Some(evaluation.limit.map_or(ScalingLimited::DesiredWithinRange, Limit::condition));
            }
        }
    }
}

fn failure(source: &MetricSource) -> ScalingActive {
    match source {
        MetricSource::Resource { container: None, .. } => ScalingActive::FailedGetResourceMetric,
        MetricSource::Resource { .. } => ScalingActive::FailedGetContainerResourceMetric,
        MetricSource::Pods { .. } => ScalingActive::FailedGetPodsMetric,
        MetricSource::Object { .. } => ScalingActive::FailedGetObjectMetric,
        MetricSource::External { .. } => ScalingActive::FailedGetExternalMetric,
    }
}

impl Limit {
    fn condition(self) -> ScalingLimited {
        match self {
            Self::Max => ScalingLimited::TooManyReplicas,
            Self::Min => ScalingLimited::TooFewReplicas,
            Self::Disabled(Direction::Down) | Self::Policy { direction: Direction::Down, .. } => {
                ScalingLimited::ScaleDownLimit
            }
            Self::Doubling | Self::Disabled(Direction::Up) | Self::Policy { .. } => ScalingLimited::ScaleUpLimit,
        }
    }
}
