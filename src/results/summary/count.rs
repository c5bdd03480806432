//! Follows a count of replicas or nodes over a run.

use crate::base::Millis;

#[derive(Clone, Copy)]
pub(super) struct CountOverTime {
    pub(super) value: i64,
    since: Millis,
    /// The count, summed over seconds.
    area: f64,
    peak: i64,
    lowest: i64,
}

#[derive(Clone, Copy)]
pub(super) struct CountFigures {
    pub(super) peak: u64,
    pub(super) lowest: u64,
    pub(super) mean: f64,
}

impl CountOverTime {
    pub(super) fn new(value: i64) -> Self {
        Self { value, since: Millis::ZERO, area: 0.0, peak: 0, lowest: i64::MAX }
    }

    /// Changes the count. A value that lasted no time is neither a peak nor a low.
    pub(super) fn add(&mut self, time: Millis, change: i64) {
        if time > self.since {
            self.area += self.value as f64 * (time - self.since).as_secs();
            (self.peak, self.lowest) = (self.peak.max(self.value), self.lowest.min(self.value));
        }
        (self.value, self.since) = (self.value + change, time);
    }

    pub(super) fn finish(mut self, end: Millis) -> CountFigures {
        self.add(end, 0);
        CountFigures {
            peak: self.peak.unsigned_abs(),
            lowest: self.lowest.unsigned_abs(),
            mean: self.area / end.as_secs(),
        }
    }
}
