//! A recorded sync as the controller's metrics client presents it: upstream's `metrics/client.go`.

use super::recording::{ByContainer, ConditionStatus, PodGroup, RecordedPhase, RecordedSync};
use crate::base::Millis;
use crate::controller::hpa::{Observation, Phase, PodReading, PodStatus, Readiness, Sample};
use crate::k8s::hpa::{Metric, MetricSource};

pub(super) struct Observed<'a> {
    pub(super) sync: &'a RecordedSync,
    pub(super) metrics: &'a [Metric],
}

impl Observed<'_> {
    fn groups(&self) -> impl Iterator<Item = &PodGroup> {
        self.sync.pods.iter().filter(|group| group.count > 0)
    }

    /// One measured pod without the named container fails the query for all of them.
    fn query_fails(&self, container: Option<&str>) -> bool {
        let mut samples = self.groups().filter_map(|group| group.sample.as_ref());
        container.is_some_and(|container| samples.any(|sample| !sample.usage.contains_key(container)))
    }
}

impl Observation for Observed<'_> {
    fn pods(&self) -> impl Iterator<Item = PodStatus> {
        self.groups().map(status)
    }

    fn pod_readings(&self, metric: usize) -> impl Iterator<Item = PodReading> {
        let source = &self.metrics[metric].source;
        let fails =
            matches!(source, MetricSource::Resource { container, .. } if self.query_fails(container.as_deref()));
        self.groups().map(move |group| {
            let (request, sample) = match source {
                MetricSource::Resource { resource, container } => {
                    let sum = |amounts| sum_over_containers(amounts, container.as_deref(), resource.name());
                    let sample = group.sample.as_ref().filter(|sample| !fails && !sample.usage.is_empty());
                    let sample = sample.and_then(|sample| {
                        let (time, window) = (Millis::from_secs_f64(sample.time), Millis::from_secs_f64(sample.window));
                        Some(Sample { value: sum(&sample.usage)?, time, window })
                    });
                    (sum(&group.requests), sample)
                }
                MetricSource::Pods { name } => {
                    let (time, window) = (Millis::from_secs_f64(self.sync.time), Millis::ZERO);
                    (None, group.custom.get(name).map(|value| Sample { value: value.milli(), time, window }))
                }
                MetricSource::Object { .. } | MetricSource::External { .. } => (None, None),
            };
            PodReading { status: status(group), request, sample }
        })
    }

    fn total(&self, metric: usize) -> Option<i64> {
        match &self.metrics[metric].source {
            MetricSource::Object { name } => Some(self.sync.object.get(name)?.milli()),
            MetricSource::External { name } => {
                self.sync.external.get(name)?.iter().map(|value| value.milli()).reduce(i64::saturating_add)
            }
            MetricSource::Resource { .. } | MetricSource::Pods { .. } => None,
        }
    }
}

/// Absent if a counted container lacks the resource.
fn sum_over_containers(amounts: &ByContainer, only: Option<&str>, resource: &str) -> Option<i64> {
    let mut counted = amounts.iter().filter(|(name, _)| only.is_none_or(|only| only == *name));
    counted.try_fold(0i64, |sum, (_, amounts)| Some(sum.saturating_add(amounts.get(resource)?.milli())))
}

fn status(group: &PodGroup) -> PodStatus {
    let phase = match group.phase {
        RecordedPhase::Pending => Phase::Pending,
        RecordedPhase::Running => Phase::Running,
        RecordedPhase::Failed => Phase::Failed,
        RecordedPhase::Succeeded | RecordedPhase::Unknown => Phase::Other,
    };
    let readiness = group.start_time.zip(group.ready).map(|(start, ready)| Readiness {
        start_time: Millis::from_secs_f64(start),
        ready: match ready {
            ConditionStatus::True => Some(true),
            ConditionStatus::False => Some(false),
            ConditionStatus::Unknown => None,
        },
        since: Millis::from_secs_f64(group.ready_since.unwrap_or(start)),
    });
    PodStatus { count: group.count, phase, terminating: group.terminating, readiness }
}
