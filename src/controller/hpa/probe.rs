//! A workload described by a few numbers, and a controller without memory to show it to.

use crate::base::Millis;
use crate::controller::hpa::{Hpa, ManagerFlags, Observation, Phase, PodReading, PodStatus, Readiness, Sample, Scale};
use crate::k8s::hpa::{HpaSpec, Target};

/// Every pod's request. With it, a value of 1000 is one percent.
const REQUEST: i64 = 100_000;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Pods {
    pub(crate) ready: u32,
    /// Pending, which sets a pod aside for every metric.
    pub(crate) unready: u32,
    /// Ready, but without a sample.
    pub(crate) missing: u32,
}

/// Equal pods, and each metric's value: one pod's for a per-pod metric, else the total.
pub(crate) struct Snapshot<'a> {
    pub(crate) pods: Pods,
    pub(crate) values: &'a [Option<i64>],
}

/// The value at which a metric reads as `level`, which is in its target's unit.
pub(crate) fn value_at(target: Target, level: i64) -> i64 {
    match target {
        Target::Utilization(_) => level.saturating_mul(REQUEST / 100),
        _ => level,
    }
}

/// A controller whose stabilization windows are empty, so that one sync shows where a lasting value leads.
pub(crate) fn without_windows(mut spec: HpaSpec, flags: ManagerFlags) -> Hpa {
    if let Some(behavior) = &mut spec.behavior {
        (behavior.scale_up.window, behavior.scale_down.window) = (None, None);
    }
    Hpa::new(spec, ManagerFlags { downscale_stabilization: Millis::ZERO, ..flags })
}

pub(crate) fn steady(replicas: i32) -> Scale {
    Scale { spec_replicas: replicas, status_replicas: replicas }
}

impl Snapshot<'_> {
    /// Each group, and whether it is measured.
    fn groups(&self) -> impl Iterator<Item = (PodStatus, bool)> {
        let long_ago = Millis::ZERO - Millis::NEVER;
        let readiness = Some(Readiness { start_time: long_ago, ready: Some(true), since: long_ago });
        let running = |count| PodStatus { count, phase: Phase::Running, terminating: false, readiness };
        let pending = PodStatus { phase: Phase::Pending, readiness: None, ..running(self.pods.unready) };
        [(running(self.pods.ready), true), (running(self.pods.missing), false), (pending, false)]
            .into_iter()
            .filter(|(status, _)| status.count > 0)
    }
}

impl Observation for Snapshot<'_> {
    fn pods(&self) -> impl Iterator<Item = PodStatus> {
        self.groups().map(|(status, _)| status)
    }

    fn pod_readings(&self, metric: usize) -> impl Iterator<Item = PodReading> {
        let sample = self.values[metric].map(|value| Sample { value, time: Millis::ZERO, window: Millis::ZERO });
        self.groups().map(move |(status, measured)| PodReading {
            status,
            request: Some(REQUEST),
            sample: sample.filter(|_| measured),
        })
    }

    fn total(&self, metric: usize) -> Option<i64> {
        self.values[metric]
    }
}
