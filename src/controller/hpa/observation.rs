//! What the controller can see of a workload at one sync.

use crate::base::Millis;

/// The target's `scale` subresource.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Scale {
    pub(crate) spec_replicas: i32,
    pub(crate) status_replicas: i32,
}

/// The pods and the metrics APIs. A metric is named by its place in the spec; values are milli-units.
pub(crate) trait Observation {
    /// Every selected pod, in groups of equal ones.
    fn pods(&self) -> impl Iterator<Item = PodStatus>;

    /// The same pods, with what is known of them for a Resource, ContainerResource or Pods metric.
    fn pod_readings(&self, metric: usize) -> impl Iterator<Item = PodReading>;

    /// The same one by one, for a sync. An implementation can be quicker this way than through an iterator.
    fn visit_pod_readings(&self, metric: usize, visit: impl FnMut(PodReading)) {
        self.pod_readings(metric).for_each(visit);
    }

    /// An Object metric's value, or the sum of an External metric's series.
    fn total(&self, metric: usize) -> Option<i64>;
}

/// `count` pods in one state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct PodStatus {
    pub(crate) count: u32,
    pub(crate) phase: Phase,
    pub(crate) terminating: bool,
    /// Absent until a kubelet has started the pod.
    pub(crate) readiness: Option<Readiness>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Phase {
    Pending,
    Running,
    Failed,
    /// Succeeded or Unknown.
    Other,
}

/// A pod's start time and its Ready condition.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Readiness {
    pub(crate) start_time: Millis,
    /// `None` for the status `Unknown`.
    pub(crate) ready: Option<bool>,
    /// When the status last changed.
    pub(crate) since: Millis,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct PodReading {
    pub(crate) status: PodStatus,
    /// One pod's request, summed over the counted containers; absent if any of them has none.
    pub(crate) request: Option<i64>,
    pub(crate) sample: Option<Sample>,
}

/// One pod's value, averaged over `window` up to `time`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Sample {
    pub(crate) value: i64,
    pub(crate) time: Millis,
    pub(crate) window: Millis,
}

impl PodStatus {
    pub(crate) fn is_running_and_ready(&self) -> bool {
        self.phase == Phase::Running && self.readiness.is_some_and(|readiness| readiness.ready == Some(true))
    }
}
