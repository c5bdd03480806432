//! A valid ScaledObject with its defaults filled in.

use super::{Formula, KafkaScaler};
use crate::base::Millis;
use crate::k8s::cron::CronWindow;
use crate::k8s::hpa::{HpaSpec, Metric};
use std::ops::Range;
use std::sync::Arc;

#[derive(Clone, Debug)]
pub(crate) struct ScaledObjectSpec {
    /// The HPA that KEDA generates.
    pub(crate) hpa: HpaSpec,
    /// The metrics that a formula keeps from the HPA, and reads itself.
    pub(crate) formula_inputs: Vec<Metric>,
    /// One for each metric of the HPA, then one for each input of the formula.
    pub(crate) triggers: Vec<Trigger>,
    pub(crate) polling_interval: Millis,
    pub(crate) cooldown: Millis,
    pub(crate) initial_cooldown: Millis,
    pub(crate) min_replicas: i32,
    pub(crate) idle_replicas: Option<i32>,
    pub(crate) fallback: Option<Fallback>,
    pub(crate) overrides: super::Overrides,
}

impl ScaledObjectSpec {
    /// The triggers that the HPA has a metric for. They alone decide on activity.
    pub(crate) fn hpa_triggers(&self) -> &[Trigger] {
        &self.triggers[..self.hpa.metrics.len()]
    }

    /// The places of the triggers that only the formula reads.
    pub(crate) fn inputs(&self) -> Range<usize> {
        self.hpa.metrics.len()..self.triggers.len()
    }

    /// One for each trigger.
    pub(crate) fn metrics(&self) -> impl Iterator<Item = &Metric> {
        self.hpa.metrics.iter().chain(&self.formula_inputs)
    }

    pub(crate) fn formula(&self) -> Option<&Formula> {
        match &self.hpa_triggers().last()?.scaler {
            Scaler::Formula(formula) => Some(formula),
            _ => None,
        }
    }

    /// Each Kafka trigger's place, its scaler and its `lagThreshold`.
    pub(crate) fn kafka_triggers(&self) -> impl Iterator<Item = (usize, &KafkaScaler, f64)> {
        self.triggers.iter().zip(self.metrics()).enumerate().filter_map(|(place, (trigger, metric))| {
            match &trigger.scaler {
                Scaler::Kafka(kafka) => Some((place, kafka, metric.target.whole_level())),
                _ => None,
            }
        })
    }

    /// What a trigger reports when its source has `value`.
    pub(crate) fn reported(&self, trigger: usize, value: f64) -> f64 {
        let kafka = self.kafka_triggers().find(|(place, ..)| *place == trigger);
        kafka.map_or(value, |(_, kafka, threshold)| kafka.reported_lag(value, threshold))
    }

    /// The partitions of the trigger with this name, and what it reports of any long lag, if they cut it.
    pub(crate) fn lag_ceiling(&self, name: &str) -> Option<(u32, f64)> {
        let (_, kafka, threshold) = self.kafka_triggers().find(|(place, ..)| self.triggers[*place].name == name)?;
        kafka.most_consumers().map(|partitions| (partitions, f64::from(partitions) * threshold))
    }

    /// The lowest count that KEDA sets.
    pub(crate) fn fewest_replicas(&self) -> i32 {
        self.resting_replicas().unwrap_or(self.min_replicas)
    }

    /// The count that KEDA sets once no trigger is active, if it goes below the HPA's minimum at all.
    pub(crate) fn resting_replicas(&self) -> Option<i32> {
        self.idle_replicas.or((self.min_replicas == 0).then_some(0))
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Trigger {
    /// Its `name`, else its `type`. The generated External metric has the same name.
    pub(crate) name: String,
    /// Its `type`.
    pub(crate) kind: String,
    /// Where it is written in the spec.
    pub(crate) path: String,
    pub(crate) scaler: Scaler,
    /// Its `query`, else its `metricName`, else nothing.
    pub(crate) query: String,
    /// It is active strictly above this value.
    pub(crate) activation: f64,
    /// `useCachedMetrics`: the HPA gets the value of the last poll.
    pub(crate) cached: bool,
}

#[derive(Clone, Debug)]
pub(crate) enum Scaler {
    /// `cpu` or `memory`, which the HPA reads without KEDA.
    Resource,
    Cron {
        schedule: CronWindow,
        desired_replicas: i32,
    },
    /// The length of a queue, read live.
    Queue {
        counts_in_flight: bool,
    },
    /// Consumer lag, read live. Unless idle consumers are allowed, it is capped by the partitions.
    Kafka(KafkaScaler),
    /// A query of a monitoring system, or a scaler that is not known.
    Query,
    /// Stands for `scalingModifiers`, which the HPA sees as one trigger.
    Formula(Arc<Formula>),
}

impl Scaler {
    pub(crate) fn is_queue(&self) -> bool {
        matches!(self, Self::Queue { .. } | Self::Kafka(_))
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Fallback {
    pub(crate) failure_threshold: u32,
    pub(crate) replicas: i32,
    pub(crate) behavior: FallbackBehavior,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum FallbackBehavior {
    Static,
    CurrentReplicas,
    CurrentReplicasIfHigher,
    CurrentReplicasIfLower,
    /// The formula gets nil for the trigger, and `replicas` applies if it gives nil too.
    ScalingModifiers,
}
