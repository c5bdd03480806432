//! What became of one workload's requests over a short time, such as that between two syncs.

use super::latencies::Latencies;
use crate::sim::Span;

#[derive(Clone, Debug, Default)]
pub(crate) struct RequestTotals {
    pub(crate) served: f64,
    pub(crate) failed: f64,
    /// The requests that were served, but took longer than `slowAfter`.
    late: f64,
    pub(crate) latencies: Latencies,
}

impl RequestTotals {
    #[inline]
    pub(crate) fn add(&mut self, span: &Span<'_>) {
        self.served += span.flow.served;
        self.failed += span.flow.failed;
        if let Some(experience) = span.experience {
            self.late += experience.too_slow * span.flow.served;
            self.latencies.add_served(span);
        }
    }

    /// The requests that failed, or took longer than the objective.
    pub(crate) fn slow(&self) -> f64 {
        self.failed + self.late
    }

    #[inline]
    pub(crate) fn clear(&mut self) {
        (self.served, self.failed, self.late) = (0.0, 0.0, 0.0);
        self.latencies.clear();
    }
}
