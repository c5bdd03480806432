//! One metric of an HPA over time.

use crate::controller::hpa::Hpa;
use crate::k8s::Resource;
use crate::k8s::hpa::{Metric, MetricSource, Target};
use crate::results::Track;
use crate::sim::SyncView;
use std::mem::discriminant;

/// Values are percent for a utilization, MiB for other memory targets, else whole units.
#[derive(Clone, Debug)]
pub(crate) struct MetricHistory {
    /// The metric as it was when it first appeared.
    pub(crate) metric: Metric,
    pub(crate) seen: Track,
    pub(crate) actual: Track,
    pub(crate) target: Track,
    /// Between these two, the controller leaves the count alone.
    pub(crate) tolerated_low: Track,
    pub(crate) tolerated_high: Track,
}

impl MetricHistory {
    pub(super) fn new(metric: &Metric, blank: &Track) -> Self {
        let [seen, actual, target, tolerated_low, tolerated_high] = std::array::from_fn(|_| blank.clone());
        Self { metric: metric.clone(), seen, actual, target, tolerated_low, tolerated_high }
    }

    pub(crate) fn is_in_mebibytes(&self) -> bool {
        matches!(self.metric.source, MetricSource::Resource { resource: Resource::Memory, .. })
            && !matches!(self.metric.target, Target::Utilization(_))
    }

    pub(super) fn follows(&self, metric: &Metric) -> bool {
        discriminant(&metric.target) == discriminant(&self.metric.target) && metric.source == self.metric.source
    }

    /// `index` is the metric's place in the spec, if it is still there.
    pub(super) fn record(&mut self, sync: &SyncView<'_>, hpa: &Hpa, index: Option<usize>) {
        let unit = if self.is_in_mebibytes() { f64::from(1 << 20) } else { 1.0 };
        let read = |index: usize| {
            let target = hpa.spec().metrics[index].target;
            let level = if target == Target::Unusable { f64::NAN } else { target.whole_level() };
            [sync.seen_value(index), sync.true_values.get(index).copied().unwrap_or(f64::NAN), level]
        };
        let [seen, actual, target] = index.map_or([f64::NAN; 3], read).map(|value| value / unit);
        self.seen.set(sync.time, seen);
        self.actual.set(sync.time, actual);
        self.target.set(sync.time, target);
        self.tolerated_low.set(sync.time, target * (1.0 - hpa.tolerance().down));
        self.tolerated_high.set(sync.time, target * (1.0 + hpa.tolerance().up));
    }
}
