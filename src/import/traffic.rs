//! Recorded traffic, read from whatever a monitoring system, a load test or a web server wrote.
//!
//! A reader for each form (`table`, `log`, `json`) streams samples into a `collector`, and `assemble` turns them into a
//! rate. Some things, such as the order of day and month, may only show late in a file. If the rows before were then
//! read wrongly, the file is read again.

mod assemble;
mod collector;
mod columns;
mod counter;
mod dates;
mod head;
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
mod raw_series;
mod record;
mod request_rows;
mod rows;
mod selection;
mod table;
#[cfg(test)]
mod tests;
mod time_column;
mod time_format;
mod time_order;
mod time_reader;

pub(crate) use matrix::{Answer, Labelled};
pub(crate) use options::{Bound, GapFill, TraceOptions};
pub(crate) use raw_series::median;

use crate::base::{Origin, Result};
use crate::load::Trace;
use collector::{Collector, Corrections, Purpose};
use input::Input;
use std::path::Path;

/// The most samples that a trace may keep.
pub(crate) const MOST_SAMPLES: usize = 50_000_000;

/// Reads the load in a file, or in standard input for `-`.
pub(crate) fn read(path: &Path, options: &TraceOptions) -> Result<Trace> {
    TraceFile::open(path)?.load(options)
}

/// Reads the series with which a server answered `query`.
pub(super) fn from_range(series: &[Labelled], query: &str, options: &TraceOptions, server: &Origin) -> Result<Trace> {
    collect(options, Purpose::Load, server.clone(), |collector| matrix::read(series, query, collector))
}

/// A file or a pipe from which several columns can be read.
pub(crate) struct TraceFile(Input);

impl TraceFile {
    pub(crate) fn open(path: &Path) -> Result<Self> {
        Input::open(path).map(Self)
    }

    pub(crate) fn of_text(text: String, origin: &Origin) -> Self {
        Self(Input::piped(Box::new(std::io::Cursor::new(text)), origin.clone()))
    }

    /// Writes its bytes as they came, which is the only way to keep what was piped in.
    pub(crate) fn copy_to(&mut self, out: &mut dyn std::io::Write) -> std::io::Result<()> {
        self.0.copy_to(out)
    }

    /// The load, as a rate.
    pub(crate) fn load(&mut self, options: &TraceOptions) -> Result<Trace> {
        collect(options, Purpose::Load, self.0.origin().clone(), |collector| read_any_form(&mut self.0, collector))
    }

    /// Reads a column such as replicas or CPU as it is written, and holds its value through gaps. Only a counter of CPU
    /// seconds is converted, to cores. Only the keys of `options` that are about time apply.
    pub(crate) fn levels(&mut self, options: &TraceOptions, column: Option<&str>, flag: &str) -> Result<Trace> {
        let options = TraceOptions { column: column.map(str::to_owned), ..options.about_time_only() };
        collect(&options, Purpose::Level(flag), self.0.origin().clone(), |collector| {
            read_any_form(&mut self.0, collector)
        })
    }
}

/// Runs `reader` again until a pass needs no correction. Each repeat settles one more question.
fn collect(
    options: &TraceOptions,
    purpose: Purpose,
    file: Origin,
    mut reader: impl FnMut(&mut Collector) -> Result<()>,
) -> Result<Trace> {
    let mut corrections = Corrections::default();
    loop {
        let mut collector = Collector::new(options, purpose, &file, corrections)?;
        reader(&mut collector)?;
        match collector.corrections() {
            better if better != corrections => corrections = better,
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
        return json::read(&input.whole_text()?, collector);
    }
    if opening[0].trim_start().starts_with('<') && opening[0].trim_end().ends_with('>') {
        return Err(input
            .origin()
            .error("it is HTML or XML, not a table, a log or JSON")
            .fix("export it as CSV; a download that gave a web page usually needed a login"));
    }
    if opening[0].starts_with("RUN\t") || opening[0].starts_with("ASSERTION\t") {
        return log::read_gatling(input, collector);
    }
    if ["REFERENCE", "TARGETS", "MAXPODS"].iter().all(|title| opening[0].contains(title)) {
        return Err(input
            .origin()
            .error("it is the output of `kubectl get hpa`, whose ages are too coarse to be times")
            .fix("export the load from your monitoring; `hpasim explain -f` reads `kubectl get hpa -o yaml`"));
    }
    let format = collector.options.time_format.as_ref();
    let separator = layout::separator(&opening, format);
    if log::is_log(&opening, separator, format) {
        return log::read(input, collector);
    }
    table::read_delimited(input, separator, collector)
}
