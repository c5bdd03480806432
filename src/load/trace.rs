//! A recorded value over time, in memory.

use super::demand::Load;
use super::steps::Steps;
use crate::base::{Error, Millis, Notes, Origin, Result, text};
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

/// A recorded value over time. `scale` has not been applied.
#[derive(Clone, Debug)]
pub(crate) struct Trace {
    /// The values per second. Time 0 is the first kept sample or `from`, and the last value holds for ever.
    pub(crate) steps: Arc<Steps>,
    pub(crate) duration: Millis,
    /// The date of time 0, if the file has dates.
    pub(crate) start: Option<jiff::Timestamp>,
    /// Time 0 on the file's own clock. The difference between two columns' values aligns them.
    pub(crate) zero: Millis,
    /// Every guess, under the trace key that overrides it.
    pub(crate) notes: Notes,
    /// The refusal to give if this is simulated as load without `scale`.
    pub(crate) needs_scale: Option<Error>,
    /// The kind of file, in words.
    pub(crate) form: String,
    /// The column or series that was read, or the pattern of those summed.
    pub(crate) column: String,
    /// The names of all columns, if it is a table.
    pub(crate) titles: Vec<String>,
    pub(crate) measure: Measured,
    /// What the file's values were taken to be.
    pub(crate) per: Per,
    pub(crate) step: Millis,
    /// Times that have a value, or rows counted.
    pub(crate) samples: usize,
    /// Stretches without data, in order, which `steps` fills.
    pub(crate) gaps: Vec<Range<Millis>>,
}

impl Trace {
    /// Each value with the time for which it holds.
    pub(crate) fn stretches(&self) -> impl Iterator<Item = (Range<Millis>, f64)> {
        let points = self.steps.points();
        let ends = points.iter().skip(1).map(|point| point.0).chain([self.duration]);
        points.iter().zip(ends).map(|(&(time, value), end)| (time..end, value))
    }

    /// A time in it for people: its date, or else its offset.
    pub(crate) fn label(&self, time: Millis) -> String {
        if self.start.is_some() { describe_time(self.zero + time, true) } else { time.to_string() }
    }

    /// Multiplies every value by `--scale`. The result counts as load, whatever the file measured.
    pub(crate) fn scaled(mut self, scale: Option<f64>) -> Result<Self> {
        let Some(scale) = scale else { return Ok(self) };
        let (flag, peak) = (Origin::flag("--scale"), self.steps.peak() * scale);
        if scale < 0.0 {
            return Err(flag.error(format!("{scale} is negative")).fix("give a factor of 0 or more"));
        }
        if peak > Load::LIMIT {
            let peak = text::number(peak.min(1e30));
            return Err(flag.error(format!("it makes the peak {peak}, above the limit of 10¹²")).fix("lower it"));
        }
        self.steps = Arc::new(self.steps.points().iter().map(|&(time, value)| (time, value * scale.abs())).collect());
        self.needs_scale = None;
        if matches!(self.measure, Measured::Percent | Measured::Bytes | Measured::Seconds) {
            self.measure = Measured::Amount;
        }
        Ok(self)
    }

    /// Returns the mean, weighted by time.
    pub(crate) fn mean(&self) -> f64 {
        let area: f64 = self.stretches().map(|(span, value)| value * (span.end - span.start).as_secs()).sum();
        area / self.duration.as_secs()
    }
}

/// What one value in a file stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Per {
    /// An amount in this much time: a rate.
    Period(Millis),
    /// An amount in one step.
    Sample,
    /// The rows have no value, and each counts as one request.
    Row,
    /// A running total.
    Counter,
}

impl Per {
    pub(crate) const SECOND: Self = Self::Period(Millis::from_secs(1));
}

impl fmt::Display for Per {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Period(period) => period.fmt(f),
            Self::Sample => f.write_str("sample"),
            Self::Row => f.write_str("row"),
            Self::Counter => f.write_str("counter"),
        }
    }
}

/// What a column's numbers measure, as far as the file says.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Measured {
    /// Requests, or anything that is not named.
    #[default]
    Amount,
    /// A size at each moment, such as replicas or the length of a queue.
    Level,
    Cores,
    Percent,
    /// Bytes or bits.
    Bytes,
    Seconds,
}

/// A date for messages, or else the time since the start.
pub(crate) fn describe_time(time: Millis, is_dated: bool) -> String {
    match jiff::Timestamp::from_millisecond(time.0) {
        Ok(date) if is_dated => date.to_string(),
        _ => time.to_string(),
    }
}
