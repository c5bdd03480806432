//! Tracks failures and latency over the whole run, and over a sliding window of five minutes.

use super::WorstWindow;
use crate::base::Millis;
use crate::results::{Latencies, RequestTotals};
use crate::sim::{SHORT_SPAN, Span};

const WINDOW: Millis = Millis::from_secs(300);
/// A window can start this often.
const STRIDE: Millis = SHORT_SPAN;
/// The ring holds at least the strides of one window plus the one in progress.
const RING: usize = 32;
/// A window replaces the worst so far only if it is worse by this factor, so that the first of equal windows is
/// reported.
const CLEARLY_WORSE: f64 = 1.001;

/// The running totals at an instant.
#[derive(Clone, Copy, Debug, Default)]
struct RunningTotals {
    time: Millis,
    served: f64,
    failed: f64,
    slow: f64,
    /// The served requests that took longer than the worst p99 so far. Only differences within the window are valid.
    above_p99: f64,
}

/// The worst value of one figure, and when its window began.
#[derive(Clone, Copy, Debug, Default)]
struct Worst {
    value: f64,
    start: Millis,
}

impl Worst {
    /// Keeps the share of `part` in `all` if it is the worst.
    #[inline]
    fn offer(&mut self, part: f64, all: f64, start: Millis) {
        if part > self.value * all && all > 0.0 {
            let value = (part / all).min(1.0);
            *self = Self { value, start: if value > self.value * CLEARLY_WORSE { start } else { self.start } };
        }
    }
}

#[derive(Debug, Default)]
pub(super) struct Windows {
    stride: RequestTotals,
    stride_ends: Millis,
    /// For each stride, the totals at its start and its latencies.
    ring: [(RunningTotals, Latencies); RING],
    /// The numbers of the window's first stride, and of that in progress.
    first: usize,
    current: usize,
    whole: Latencies,
    failed: Worst,
    slow: Worst,
    p99: Worst,
}

/// The results for the whole run.
pub(super) struct WindowResults {
    pub(super) slow: f64,
    pub(super) percentiles: Option<[f64; 4]>,
    pub(super) worst: WorstWindow,
}

impl Windows {
    pub(super) fn new() -> Self {
        Self { stride_ends: STRIDE, ..Self::default() }
    }

    #[inline(always)]
    pub(super) fn add(&mut self, span: &Span<'_>) {
        self.stride.add(span);
        match span.experience {
            _ if span.to < self.stride_ends => {}
            Some(_) => self.pass_timed_stride(span.to),
            None => self.pass_stride(span.to, false),
        }
    }

    #[inline(never)]
    fn pass_timed_stride(&mut self, time: Millis) {
        self.pass_stride(time, true);
    }

    #[inline(always)]
    fn pass_stride(&mut self, time: Millis, is_timed: bool) {
        let now = self.end_stride(time, is_timed);
        let from = self.totals_at(self.first);
        if (is_timed || now.slow > from.slow) && time - from.time >= WINDOW {
            self.check_window();
        }
    }

    fn totals_at(&self, stride: usize) -> &RunningTotals {
        &self.ring[stride % RING].0
    }

    #[inline(always)]
    fn end_stride(&mut self, time: Millis, is_timed: bool) -> RunningTotals {
        let (before, stride) = (*self.totals_at(self.current), &mut self.stride);
        let mut above_p99 = before.above_p99;
        if is_timed {
            above_p99 += stride.latencies.longer_than(self.p99.value * CLEARLY_WORSE);
            self.whole.extend(&stride.latencies);
            std::mem::swap(&mut self.ring[self.current % RING].1, &mut stride.latencies);
        }
        let (served, failed) = (before.served + stride.served, before.failed + stride.failed);
        self.current += 1;
        let now = RunningTotals { time, served, failed, slow: before.slow + stride.slow(), above_p99 };
        self.ring[self.current % RING].0 = now;
        stride.clear();
        self.stride_ends = time + STRIDE;
        while time - self.totals_at(self.first + 1).time >= WINDOW {
            self.first += 1;
        }
        now
    }

    #[inline]
    fn check_window(&mut self) {
        let (from, to) = (*self.totals_at(self.first), *self.totals_at(self.current));
        let (served, failed) = (to.served - from.served, to.failed - from.failed);
        if to.slow > from.slow {
            self.failed.offer(failed, served + failed, from.time);
            self.slow.offer(to.slow - from.slow, served + failed, from.time);
        }
        if to.above_p99 - from.above_p99 > 0.01 * served {
            self.raise_p99();
        }
    }

    #[inline(never)]
    fn raise_p99(&mut self) {
        let mut window = Latencies::default();
        (self.first..self.current).for_each(|stride| window.extend(&self.ring[stride % RING].1));
        if let Some([.., value]) = window.percentiles().filter(|[.., p99]| *p99 > self.p99.value) {
            self.p99 = Worst { value, start: self.totals_at(self.first).time };
        }
        for stride in self.first..self.current {
            let (totals_at, latencies) = &self.ring[stride % RING];
            self.ring[(stride + 1) % RING].0.above_p99 =
                totals_at.above_p99 + latencies.longer_than(self.p99.value * CLEARLY_WORSE);
        }
    }

    /// Returns the results. A run that is shorter than a window counts as one window.
    pub(super) fn finish(mut self, end: Millis, has_objective: bool) -> WindowResults {
        if end > self.totals_at(self.current).time {
            self.end_stride(end, true);
        }
        self.check_window();
        let percentiles = self.whole.percentiles();
        let by_severity = [Some(self.failed), has_objective.then_some(self.slow), Some(self.p99)];
        let most_severe = by_severity.into_iter().flatten().find(|record| record.value > 0.0).unwrap_or_default();
        let worst = WorstWindow {
            start_seconds: most_severe.start.as_secs(),
            failed_percent: 100.0 * self.failed.value,
            slow_percent: has_objective.then_some(100.0 * self.slow.value),
            p99_latency_seconds: percentiles.map(|[.., of_all]| self.p99.value.max(of_all)),
            p99_first_token_seconds: None,
        };
        WindowResults { slow: self.totals_at(self.current).slow, percentiles, worst }
    }
}
