//! A value that changes at given times and holds in between.

use crate::base::Millis;

/// Values in time order, each held until the next. Zero before the first.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Steps(Vec<(Millis, f64)>);

impl Steps {
    /// Adds a value at or after the last one. A repeat of the last value takes no room.
    pub(crate) fn push(&mut self, time: Millis, value: f64) {
        if self.0.last().is_some_and(|last| last.0 == time) {
            self.0.pop();
        }
        if self.0.last().is_none_or(|last| last.1 != value) {
            self.0.push((time, value));
        }
    }

    pub(crate) fn points(&self) -> &[(Millis, f64)] {
        &self.0
    }

    pub(crate) fn value_at(&self, time: Millis) -> f64 {
        self.0[..self.0.partition_point(|point| point.0 <= time)].last().map_or(0.0, |point| point.1)
    }

    /// With the first value held for `delay` longer.
    pub(crate) fn delayed(&self, delay: Millis) -> Self {
        let later = self.0.iter().skip(1).map(|&(time, value)| (time + delay, value));
        self.0.first().copied().into_iter().chain(later).collect()
    }

    pub(crate) fn peak(&self) -> f64 {
        self.0.iter().fold(0.0, |peak, point| peak.max(point.1))
    }
}

impl FromIterator<(Millis, f64)> for Steps {
    fn from_iter<I: IntoIterator<Item = (Millis, f64)>>(points: I) -> Self {
        let mut steps = Self::default();
        points.into_iter().for_each(|(time, value)| steps.push(time, value));
        steps
    }
}
