//! Traces as plain CSV, which reads back without flags and without guesses.

use crate::base::{Error, Millis, Result};
use crate::import::traffic as trace;
use crate::import::traffic::MOST_SAMPLES;
use crate::load::{Measured, Trace, describe_time};
use crate::render::csv::CsvWriter;
use std::io::{self, Write};

/// The file to write: one trace with its gaps filled, or several side by side with their gaps blank.
pub(crate) struct CleanFile<'a> {
    traces: &'a [Trace],
    /// The time between rows in which nothing changes.
    stride: Millis,
}

impl<'a> CleanFile<'a> {
    pub(crate) fn new(first: &Trace, traces: &'a [Trace]) -> Result<Self> {
        // The step is read back from the usual spacing of the rows, so there must be at least two.
        let spacing = trace::median(first.stretches().map(|(span, _)| span.end - span.start));
        let half = Millis((first.duration.0 / 2).max(1));
        let stride = spacing.unwrap_or(first.step).min(first.step).min(half);
        if first.duration.0 / stride.0 > MOST_SAMPLES as i64 {
            return Err(Error::new(format!(
                "{} in steps of {stride} is more than the limit of 50 million rows",
                first.duration
            ))
            .fix("keep a part with `--from` and `--to`, or give a longer `--step`"));
        }
        Ok(Self { traces, stride })
    }

    fn write_header(&self, csv: &mut CsvWriter<impl Write>) -> io::Result<()> {
        let is_dated = self.traces.iter().all(|trace| trace.start.is_some());
        csv.text(if is_dated { "time" } else { "time_s" });
        match self.traces {
            [only] => csv.text(&only.measure.header("")).end_row(),
            several => csv.text_row(several.iter().map(|trace| trace.measure.header(&trace.column))),
        }
    }

    /// The first lines by which an earlier result is known: this file's own, and that of any single trace.
    pub(crate) fn known_headers(&self) -> Vec<String> {
        let mut own = Vec::new();
        let mut csv = CsvWriter::new(&mut own);
        // Writing to memory does not fail.
        let _ = self.write_header(&mut csv).and_then(|()| csv.finish().map(drop));
        let single = |measure: Measured| ["time", "time_s"].map(|time| format!("{time},{}", measure.header("")));
        let own = String::from_utf8_lossy(&own).trim_end().to_owned();
        Measured::ALL.into_iter().flat_map(single).chain([own]).collect()
    }

    pub(crate) fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut csv = CsvWriter::new(out);
        self.write_header(&mut csv)?;
        match self.traces {
            [only] => self.write_one(only, &mut csv)?,
            _ => self.write_several(&mut csv)?,
        }
        csv.finish().map(drop)
    }

    fn write_one(&self, trace: &Trace, csv: &mut CsvWriter<&mut dyn Write>) -> io::Result<()> {
        for (span, value) in trace.stretches() {
            // Every digit, so that it reads back as the same number.
            let value = value.to_string();
            let mut row = |time: Millis| {
                match trace.start {
                    Some(_) => csv.text(&trace.label(time)),
                    None => csv.number(time.as_secs()),
                };
                csv.text(&value).end_row()
            };
            // The last row is read back as lasting one step, so it is written one step before the end.
            let last = Some(span.end - self.stride).filter(|last| span.end == trace.duration && *last > span.start);
            let mut time = span.start;
            row(time)?;
            while (last.unwrap_or(span.end) - time).0 * 2 > self.stride.0 * 3 {
                time += self.stride;
                row(time)?;
            }
            last.map_or(Ok(()), row)?;
        }
        Ok(())
    }

    /// They come from one server, so they are dated and share their step.
    fn write_several(&self, csv: &mut CsvWriter<&mut dyn Write>) -> io::Result<()> {
        let first = self.traces.iter().map(|trace| trace.zero).min().unwrap_or_default();
        let end = self.traces.iter().map(|trace| trace.zero + trace.duration).max().unwrap_or_default();
        for time in (first.0..end.0).step_by(self.stride.0 as usize).map(Millis) {
            csv.text(&describe_time(time, true));
            for trace in self.traces {
                let time = time - trace.zero;
                let next_gap = trace.gaps.get(trace.gaps.partition_point(|gap| gap.end <= time));
                if (Millis::ZERO..trace.duration).contains(&time) && next_gap.is_none_or(|gap| time < gap.start) {
                    csv.text(&trace.steps.value_at(time).to_string());
                } else {
                    csv.empty();
                }
            }
            csv.end_row()?;
        }
        Ok(())
    }
}
