//! Follows the service over the whole run, and over each five minutes of it.

use super::WorstWindow;
use crate::base::Millis;
use crate::results::{Latencies, Stretch};
use crate::sim::Span;

const WINDOW: Millis = Millis::from_secs(300);
/// A window can start this often.
const STRIDE: Millis = Millis::from_secs(15);
/// The strides of one window, and that in progress.
const RING: usize = 32;
/// A window is the worse one only by more than this share, so that of equal ones the first stays.
const CLEARLY: f64 = 1.001;

/// What came before an instant.
#[derive(Clone, Copy, Debug, Default)]
struct Mark {
    time: Millis,
    served: f64,
    failed: f64,
    slow: f64,
    /// Served requests that took longer than the worst p99 so far. Only those within the window count right.
    beyond: f64,
}

/// The worst value of one figure, and when its window began.
#[derive(Clone, Copy, Debug, Default)]
struct Record {
    value: f64,
    start: Millis,
}

impl Record {
    /// Keeps the share of `part` in `all` if it is the worst.
    #[inline]
    fn offer(&mut self, part: f64, all: f64, start: Millis) {
        if part > self.value * all && all > 0.0 {
            let value = (part / all).min(1.0);
            *self = Self { value, start: if value > self.value * CLEARLY { start } else { self.start } };
        }
    }
}

#[derive(Debug, Default)]
pub(super) struct Windows {
    stride: Stretch,
    stride_ends: Millis,
    /// By the number of a stride: how things stood at its start, and its latencies.
    ring: [(Mark, Latencies); RING],
    /// The numbers of the window's first stride, and of that in progress.
    first: usize,
    current: usize,
    whole: Latencies,
    failed: Record,
    slow: Record,
    p99: Record,
}

/// Of the whole run.
pub(super) struct Service {
    pub(super) slow: f64,
    pub(super) percentiles: Option<[f64; 4]>,
    pub(super) worst: WorstWindow,
}

impl Windows {
    pub(super) fn new() -> Self {
        Self { stride_ends: STRIDE, ..Self::default() }
    }

    #[inline]
    pub(super) fn add(&mut self, span: &Span<'_>) {
        self.stride.add(span);
        if span.to >= self.stride_ends {
            self.end_stride(span.to, span.response_time.is_some());
            if span.to - self.mark(self.first).time >= WINDOW {
                self.judge();
            }
        }
    }

    fn mark(&self, stride: usize) -> &Mark {
        &self.ring[stride % RING].0
    }

    #[inline(always)]
    fn end_stride(&mut self, time: Millis, is_timed: bool) {
        let (before, stride) = (*self.mark(self.current), &mut self.stride);
        let mut beyond = before.beyond;
        if is_timed {
            beyond += stride.latencies.longer_than(self.p99.value * CLEARLY);
            self.whole.extend(&stride.latencies);
            std::mem::swap(&mut self.ring[self.current % RING].1, &mut stride.latencies);
        }
        let (served, failed) = (before.served + stride.served, before.failed + stride.failed);
        self.current += 1;
        self.ring[self.current % RING].0 = Mark { time, served, failed, slow: before.slow + stride.slow(), beyond };
        stride.clear();
        self.stride_ends = time + STRIDE;
        while time - self.mark(self.first + 1).time >= WINDOW {
            self.first += 1;
        }
    }

    #[inline]
    fn judge(&mut self) {
        let (from, to) = (*self.mark(self.first), *self.mark(self.current));
        let (served, failed) = (to.served - from.served, to.failed - from.failed);
        if to.slow > from.slow {
            self.failed.offer(failed, served + failed, from.time);
            self.slow.offer(to.slow - from.slow, served + failed, from.time);
        }
        if to.beyond - from.beyond > 0.01 * served {
            self.raise_p99();
        }
    }

    #[inline(never)]
    fn raise_p99(&mut self) {
        let mut window = Latencies::default();
        (self.first..self.current).for_each(|stride| window.extend(&self.ring[stride % RING].1));
        if let Some([.., value]) = window.percentiles().filter(|[.., p99]| *p99 > self.p99.value) {
            self.p99 = Record { value, start: self.mark(self.first).time };
        }
        for stride in self.first..self.current {
            let (mark, latencies) = &self.ring[stride % RING];
            self.ring[(stride + 1) % RING].0.beyond = mark.beyond + latencies.longer_than(self.p99.value * CLEARLY);
        }
    }

    /// A run that is shorter than a window is its own worst.
    pub(super) fn finish(mut self, end: Millis, has_objective: bool) -> Service {
        if end > self.mark(self.current).time {
            self.end_stride(end, true);
        }
        self.judge();
        let percentiles = self.whole.percentiles();
        let by_gravity = [Some(self.failed), has_objective.then_some(self.slow), Some(self.p99)];
        let gravest = by_gravity.into_iter().flatten().find(|record| record.value > 0.0).unwrap_or_default();
        let worst = WorstWindow {
            start_seconds: gravest.start.as_secs(),
            failed_percent: 100.0 * self.failed.value,
            slow_percent: has_objective.then_some(100.0 * self.slow.value),
            p99_latency_seconds: percentiles.map(|[.., of_all]| self.p99.value.max(of_all)),
        };
        Service { slow: self.mark(self.current).slow, percentiles, worst }
    }
}
