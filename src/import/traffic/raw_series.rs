//! One column's or series' samples, as they are gathered.

use super::numbers::Unit;
use super::time_order::TimeOrder;
use crate::base::Millis;
use std::ops::Range;

/// A time and its value, which is NaN where the file leaves it blank.
pub(super) type Sample = (Millis, f64);

#[derive(Debug, Default)]
pub(super) struct RawSeries {
    pub(super) name: String,
    /// Whatever the file says about the values: headers, a query, a unit.
    pub(super) description: String,
    /// The unit in the cells.
    pub(super) unit: Unit,
    /// Whether a cell ends in letters, as `250m` does.
    pub(super) has_suffixes: bool,
    /// Whether its source also serves gauges under such a name, so that whole numbers are no reason to refuse it.
    pub(super) may_be_gauge: bool,
    /// The step, if the file states it.
    pub(super) step: Option<Millis>,
    pub(super) time_order: TimeOrder,
    pub(super) samples: Vec<Sample>,
    /// The nearest values outside the window, which tell what holds at its edges.
    before: Option<Sample>,
    after: Option<Sample>,
    /// When rows are counted, this many of `samples` are in order and have one entry for each time.
    sorted_count: usize,
}

/// Times that a series has more than once.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Repeats {
    pub(super) times: usize,
    pub(super) first: Option<Millis>,
    /// How many different times there are.
    pub(super) out_of: usize,
}

impl RawSeries {
    pub(super) fn new(name: impl Into<String>, description: impl Into<String>) -> Self {
        Self { name: name.into(), description: description.into(), ..Self::default() }
    }

    pub(super) fn or_gauge(self, may_be_gauge: bool) -> Self {
        Self { may_be_gauge, ..self }
    }

    /// Adds a sample, and says whether it lies in the window and so was stored.
    pub(super) fn add(&mut self, sample: Sample, window: &Range<Millis>) -> bool {
        let (time, value) = sample;
        if window.contains(&time) {
            self.samples.push(sample);
            return true;
        }
        if value.is_nan() {
            return false;
        }
        if time < window.start && self.before.is_none_or(|before| before.0 < time) {
            self.before = Some(sample);
        } else if time >= window.end && self.after.is_none_or(|after| after.0 > time) {
            self.after = Some(sample);
        }
        false
    }

    /// Counts a row in the step that begins at `time`. Memory follows the steps, not the rows.
    pub(super) fn count(&mut self, time: Millis, weight: f64) {
        match self.samples.iter_mut().rev().take(4).find(|sample| sample.0 == time) {
            Some(sample) => sample.1 += weight,
            None => self.samples.push((time, weight)),
        }
        if self.samples.len() > 2 * self.sorted_count + 4096 {
            self.add_up_counts();
        }
    }

    pub(super) fn add_up_counts(&mut self) {
        self.samples.sort_by_key(|sample| sample.0);
        self.samples.dedup_by(|later, kept| (later.0 == kept.0).then(|| kept.1 += later.1).is_some());
        self.sorted_count = self.samples.len();
    }

    /// Puts the samples in order, the neighbours of the window among them.
    pub(super) fn sort(&mut self) -> Repeats {
        self.samples.splice(..0, self.before.take());
        self.samples.extend(self.after.take());
        if !self.samples.is_sorted_by_key(|sample| sample.0) {
            self.samples.sort_by_key(|sample| sample.0);
        }
        let mut repeats = Repeats::default();
        for same_time in self.samples.chunk_by(|a, b| a.0 == b.0) {
            repeats.out_of += 1;
            if same_time.iter().filter(|sample| !sample.1.is_nan()).count() > 1 {
                repeats.times += 1;
                repeats.first.get_or_insert(same_time[0].0);
            }
        }
        repeats
    }

    /// Leaves one sample for each time: the mean of those that are not blank.
    pub(super) fn average_repeats(&mut self) {
        let mut weight = 1.0;
        self.samples.dedup_by(|later, kept| {
            let is_repeat = later.0 == kept.0;
            if !is_repeat || kept.1.is_nan() {
                weight = 1.0;
                kept.1 = if is_repeat { later.1 } else { kept.1 };
            } else if !later.1.is_nan() {
                weight += 1.0;
                kept.1 += (later.1 - kept.1) / weight;
            }
            is_repeat
        });
    }

    pub(super) fn spacings(&self) -> impl Iterator<Item = Millis> {
        self.samples.windows(2).map(|pair| pair[1].0 - pair[0].0)
    }
}

/// Returns the lower of the two middle values, so that the result is a spacing that really occurs.
pub(crate) fn median(spacings: impl Iterator<Item = Millis>) -> Option<Millis> {
    // Most files have few different spacings, so runs of one spacing are held as one entry.
    let mut runs: Vec<(Millis, usize)> = Vec::new();
    for spacing in spacings {
        match runs.last_mut() {
            Some(run) if run.0 == spacing => run.1 += 1,
            _ => runs.push((spacing, 1)),
        }
    }
    runs.sort_unstable();
    let mut below = runs.iter().map(|run| run.1).sum::<usize>().checked_sub(1)? / 2;
    runs.into_iter().find(|run| below.checked_sub(run.1).map(|rest| below = rest).is_none()).map(|run| run.0)
}
