//! What became of one workload's requests over a short time, such as that between two syncs.

use super::latencies::Latencies;
use crate::sim::{Experience, Span};

#[derive(Clone, Debug, Default)]
pub(crate) struct RequestTotals {
    pub(crate) served: f64,
    pub(crate) failed: f64,
    /// The requests that were served, but took longer than `slowAfter`.
    late: f64,
    pub(crate) latencies: Latencies,
    /// The times between tokens of the served requests, added up.
    token_seconds: f64,
}

impl RequestTotals {
    #[inline(always)]
    pub(crate) fn add(&mut self, span: &Span<'_>) {
        self.served += span.flow.served;
        self.failed += span.flow.failed;
        if let Some(experience) = span.experience {
            self.add_times(span, experience);
        }
    }

    #[inline(never)]
    fn add_times(&mut self, span: &Span<'_>, experience: &Experience) {
        self.late += experience.too_slow * span.flow.served;
        self.latencies.add_served(span);
        self.token_seconds += experience.generation.map_or(0.0, |it| it.token_seconds * span.flow.served);
    }

    /// The mean time between tokens. It is NaN unless a language model served something.
    pub(crate) fn mean_token_seconds(&self) -> f64 {
        if self.token_seconds > 0.0 { self.token_seconds / self.served } else { f64::NAN }
    }

    /// The requests that failed, or took longer than the objective.
    pub(crate) fn slow(&self) -> f64 {
        self.failed + self.late
    }

    #[inline]
    pub(crate) fn clear(&mut self) {
        (self.served, self.failed, self.late, self.token_seconds) = (0.0, 0.0, 0.0, 0.0);
        self.latencies.clear();
    }
}
