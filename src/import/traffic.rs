//! Recorded traffic, read from whatever a monitoring system, a load test or a web server wrote.
//!
//! A reader for each form (`table`, `log`, `json`) streams samples into a `collector`, and
//! `assemble` turns them into a rate. What only the end of a file can tell, such as the order of
//! day and month, is guessed; if the guess proves wrong, the file is read again.

mod assemble;
mod clock;
mod collector;
mod columns;
mod course;
mod dates;
mod input;
mod json;
mod json_rows;
mod layout;
mod log;
mod matrix;
mod names;
mod numbers;
mod options;
mod rates;
mod record;
mod request_rows;
mod rows;
mod selection;
mod series;
mod table;
#[cfg(test)]
mod tests;
mod time_column;

pub(crate) use dates::describe as describe_time;
pub(crate) use matrix::{Answer, Labelled};
pub(crate) use numbers::Measured;
pub(crate) use options::{Bound, Per, TraceOptions};
pub(crate) use series::median;

use crate::base::{Error, Millis, Notes, Origin, Result, text};
use crate::load::{Load, Steps};
use collector::{Collector, Hindsight, Role};
use input::Input;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

/// The most samples that a trace may keep.
pub(crate) const MOST_SAMPLES: usize = 50_000_000;

/// A recorded value over time. `scale` has not been applied.
#[derive(Clone, Debug)]
pub(crate) struct Trace {
    /// Per second. Time 0 is the first kept sample, or `from`. The last value holds for ever.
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

    /// With every value multiplied by `--scale`, which makes it load whatever it measured.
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
        if self.needs_scale.take().is_some() {
            self.measure = Measured::Amount;
        }
        Ok(self)
    }

    /// Weighted by time.
    pub(crate) fn mean(&self) -> f64 {
        let area: f64 = self.stretches().map(|(span, value)| value * (span.end - span.start).as_secs()).sum();
        area / self.duration.as_secs()
    }
}

/// Reads the load in a file, or in standard input for `-`.
pub(crate) fn read(path: &Path, options: &TraceOptions) -> Result<Trace> {
    TraceFile::open(path)?.load(options)
}

/// Reads the series with which a server answered `query`.
pub(super) fn from_range(series: &[Labelled], query: &str, options: &TraceOptions, server: &Origin) -> Result<Trace> {
    collect(options, Role::Load, server.clone(), |collector| matrix::read(series, query, collector))
}

/// A file or a pipe from which several columns can be read.
pub(crate) struct TraceFile(Input);

impl TraceFile {
    pub(crate) fn open(path: &Path) -> Result<Self> {
        Input::open(path).map(Self)
    }

    /// Writes its bytes as they came, which is the only way to keep what was piped in.
    pub(crate) fn copy_to(&mut self, out: &mut dyn std::io::Write) -> std::io::Result<()> {
        self.0.copy_to(out)
    }

    /// The load, as a rate.
    pub(crate) fn load(&mut self, options: &TraceOptions) -> Result<Trace> {
        collect(options, Role::Load, self.0.origin().clone(), |collector| read_any_form(&mut self.0, collector))
    }

    /// A column such as replicas or CPU as it is written, held through its gaps. Only a counter of
    /// CPU seconds is converted, to cores. Of `options`, the keys about time apply.
    pub(crate) fn levels(&mut self, options: &TraceOptions, column: Option<&str>, flag: &str) -> Result<Trace> {
        let options = TraceOptions { column: column.map(str::to_owned), ..options.about_time_only() };
        collect(&options, Role::Level, self.0.origin().clone(), |collector| read_any_form(&mut self.0, collector))
            .map_err(|error| match error.remedy().map(|remedy| remedy.replace("--column", flag)) {
                Some(remedy) => error.fix(remedy),
                None => error,
            })
    }
}

/// Runs `reader` until hindsight has nothing to add. Each repeat settles one more question.
fn collect(
    options: &TraceOptions,
    role: Role,
    file: Origin,
    mut reader: impl FnMut(&mut Collector) -> Result<()>,
) -> Result<Trace> {
    let mut hindsight = Hindsight::default();
    loop {
        let mut collector = Collector::new(options, role, &file, hindsight)?;
        reader(&mut collector)?;
        match collector.hindsight() {
            better if better != hindsight => hindsight = better,
            _ => return assemble::trace(collector.finish()?),
        }
    }
}

fn read_any_form(input: &mut Input, collector: &mut Collector) -> Result<()> {
    let opening = input.opening_lines()?;
    if opening.is_empty() {
        return Err(input.origin().error("it is empty").fix("export it again, and check the time range"));
    }
    if json_rows::is_json_lines(&opening) {
        return json_rows::read_lines(input, collector);
    }
    if json::is_json(&opening) {
        return json::read(&json::strict(&input.whole_text()?), collector);
    }
    if opening[0].trim_start().starts_with('<') && opening[0].trim_end().ends_with('>') {
        return Err(input
            .origin()
            .error("it is HTML or XML, not a table, a log or JSON")
            .fix("export it as CSV; a download that gave a web page usually needed a login"));
    }
    let separator = layout::separator(&opening);
    if log::is_log(&opening, separator) {
        return log::read(input, collector);
    }
    table::read_delimited(input, separator, collector)
}
