//! What one workload's clients saw over time.

use crate::base::Millis;
use crate::results::{RequestTotals, Track};
use crate::sim::Span;

/// Each value holds for the time between two syncs.
#[derive(Clone, Debug)]
pub(crate) struct ClientHistory {
    /// The load and its retries, a second.
    pub(crate) attempts: Track,
    /// The failed requests a second.
    pub(crate) failed: Track,
    /// The [`PERCENTILES`](crate::sim::PERCENTILES) of latency in milliseconds, or of the time to the first token in
    /// seconds.
    pub(crate) percentiles: [Track; 4],
    pub(crate) is_llm: bool,
    /// The mean time between tokens, in milliseconds.
    pub(crate) between_tokens: Track,
    /// `slowAfter`, in the unit of the percentiles.
    pub(crate) objective: Track,
    /// Attempts a second, at the busiest pod and at the mean of the Ready ones.
    pub(crate) busiest_pod: Track,
    pub(crate) mean_pod: Track,
    stretch: RequestTotals,
    since: Millis,
    /// The sums since the last sync of all attempts, those of the busiest pod, and those of the mean pod.
    sums: [f64; 3],
}

impl ClientHistory {
    pub(super) fn new(blank: &Track, is_llm: bool) -> Self {
        let [attempts, failed, objective, busiest_pod, mean_pod, between_tokens] =
            std::array::from_fn(|_| blank.clone());
        let percentiles = std::array::from_fn(|_| blank.clone());
        let (stretch, since, sums) = Default::default();
        Self {
            attempts,
            failed,
            percentiles,
            is_llm,
            between_tokens,
            objective,
            busiest_pod,
            mean_pod,
            stretch,
            since,
            sums,
        }
    }

    pub(super) fn in_unit(&self, seconds: f64) -> f64 {
        if self.is_llm { seconds } else { 1e3 * seconds }
    }

    pub(super) fn on_span(&mut self, span: &Span<'_>) {
        self.stretch.add(span);
        let attempts = span.attempts() * span.seconds;
        let a_pod = if span.pods.ready > 0 { attempts / f64::from(span.pods.ready) } else { 0.0 };
        self.sums = [self.sums[0] + attempts, self.sums[1] + a_pod * span.imbalance(), self.sums[2] + a_pod];
        if span.to >= self.failed.duration() {
            self.end_stretch(span.to, span.experience.is_some());
        }
    }

    /// Records the time since the last sync. The fluid model has only failures to record.
    pub(super) fn end_stretch(&mut self, now: Millis, is_queueing: bool) {
        let (since, sums) = (std::mem::replace(&mut self.since, now), std::mem::take(&mut self.sums));
        let seconds = (now - since).as_secs();
        self.failed.set(since, self.stretch.failed / seconds);
        if is_queueing {
            let rates = [&mut self.attempts, &mut self.busiest_pod, &mut self.mean_pod];
            rates.into_iter().zip(sums).for_each(|(track, sum)| track.set(since, sum / seconds));
            self.between_tokens.set(since, 1e3 * self.stretch.mean_token_seconds());
            let values = self.stretch.latencies.percentiles().unwrap_or([f64::NAN; 4]);
            let values = values.map(|seconds| self.in_unit(seconds));
            self.percentiles.iter_mut().zip(values).for_each(|(track, value)| track.set(since, value));
        }
        self.stretch.clear();
    }

    pub(super) fn tracks(&mut self) -> impl Iterator<Item = &mut Track> {
        let rates = [&mut self.attempts, &mut self.failed, &mut self.busiest_pod, &mut self.mean_pod];
        rates.into_iter().chain(&mut self.percentiles).chain([&mut self.between_tokens])
    }
}
