//! One series of a workload's history.

use std::ops::Range;

/// A series with no value in the last so many minutes has ended.
const LATELY: usize = 120;

/// A value for each minute to the end of the history, or NaN.
#[derive(Clone, Debug)]
pub(crate) struct Minutes {
    /// The minutes before this one are not kept.
    first: usize,
    values: Vec<f32>,
}

impl Minutes {
    pub(super) const NONE: Self = Self { first: 0, values: Vec::new() };

    pub(super) fn unknown(time: Range<usize>) -> Self {
        Self { first: time.start, values: vec![f32::NAN; time.len()] }
    }

    pub(super) fn set(&mut self, time: Range<usize>, value: f32) {
        let [start, end] = [time.start, time.end].map(|it| it.saturating_sub(self.first).min(self.values.len()));
        self.values[start..end.max(start)].fill(value);
    }

    /// Makes minute `count` the first of the history.
    pub(super) fn skip(&mut self, count: usize) {
        self.values.drain(..count.saturating_sub(self.first).min(self.values.len()));
        self.first = self.first.saturating_sub(count);
    }

    pub(crate) fn at(&self, minute: usize) -> Option<f64> {
        let value = self.values.get(minute.checked_sub(self.first)?)?;
        Some(f64::from(*value)).filter(|value| !value.is_nan())
    }

    pub(crate) fn values(&self, time: Range<usize>) -> impl Iterator<Item = f64> {
        time.filter_map(|minute| self.at(minute))
    }

    /// Its value at the end, if it goes on until then.
    pub(crate) fn last(&self) -> Option<f64> {
        // Through its shortest text, so that 0.1 does not come back as 0.10000000149.
        self.latest()?.to_string().parse().ok()
    }

    /// Whether it has a value at the end.
    pub(super) fn goes_on(&self) -> bool {
        self.latest().is_some()
    }

    fn latest(&self) -> Option<f32> {
        self.values.iter().rev().take(LATELY).copied().find(|value| !value.is_nan())
    }

    /// From its first value to its last.
    pub(super) fn span(&self) -> Option<Range<usize>> {
        let is_known = |value: &f32| !value.is_nan();
        let (first, last) = (self.values.iter().position(is_known)?, self.values.iter().rposition(is_known)?);
        Some(self.first + first..self.first + last + 1)
    }

    /// The minute from which it has been as it is at the end.
    pub(super) fn settled_from(&self) -> usize {
        let last = self.latest();
        match self.values.iter().rposition(|value| !value.is_nan() && Some(*value) != last) {
            Some(other) => self.first + other + 1,
            None => self.span().map_or(0, |span| span.start),
        }
    }
}
