//! A simplified workload and a controller without history, for asking what given values would lead to.

use crate::base::Millis;
use crate::controller::hpa::{Hpa, ManagerFlags, Observation, Phase, PodReading, PodStatus, Readiness, Sample, Scale};
use crate::k8s::hpa::{HpaSpec, Target};

/// Every pod's request. With it, a value of 1000 is one percent.
const REQUEST: i64 = 100_000;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Pods {
    pub(crate) ready: u32,
    /// The Pending pods, which every metric leaves out.
    pub(crate) unready: u32,
    /// Ready, but without a sample.
    pub(crate) missing: u32,
    /// Long running and measured, but no longer Ready.
    pub(crate) lost: u32,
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
        let failing = readiness.map(|was| Readiness { ready: Some(false), since: Millis::ZERO, ..was });
        let lost = PodStatus { readiness: failing, ..running(self.pods.lost) };
        [(running(self.pods.ready), true), (lost, true), (running(self.pods.missing), false), (pending, false)]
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

/// A snapshot in which some metrics have a value for each measured pod.
pub(crate) struct Uneven<'a> {
    pub(crate) snapshot: Snapshot<'a>,
    /// By metric; empty where the pods are equal.
    pub(crate) each: &'a [Vec<i64>],
}

impl Observation for Uneven<'_> {
    fn pods(&self) -> impl Iterator<Item = PodStatus> {
        self.snapshot.pods()
    }

    fn pod_readings(&self, metric: usize) -> impl Iterator<Item = PodReading> {
        let mut values = self.each[metric].iter();
        self.snapshot.pod_readings(metric).flat_map(move |group| {
            let Some(sample) = group.sample.filter(|_| values.len() > 0) else { return vec![group] };
            let status = PodStatus { count: 1, ..group.status };
            let one = |&value: &i64| PodReading { status, sample: Some(Sample { value, ..sample }), ..group };
            values.by_ref().take(group.status.count as usize).map(one).collect()
        })
    }

    fn total(&self, metric: usize) -> Option<i64> {
        self.snapshot.total(metric)
    }
}
