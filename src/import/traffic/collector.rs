//! Takes the samples that a reader finds, and keeps those between `from` and `to`.

use super::MOST_SAMPLES;
use super::dates::{self, Anchor, DateOrder, Stamp};
use super::names::Name;
use super::numbers::{self, NumberReader};
use super::options::{Bound, Decimal, TraceOptions};
use super::raw_series::RawSeries;
use super::time_reader::{Notation, TimeReader};
use crate::base::{Error, Millis, Notes, Origin, Result, text};
use crate::load::{Measured, Per, describe_time};
use std::ops::Range;

/// Far above any load or counter, and low enough that sums and rates stay finite.
const LARGEST_VALUE: f64 = 1e30;
const ALWAYS: Range<Millis> = Millis(-Millis::NEVER.0)..Millis::NEVER;

/// What a column is read as.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Purpose<'a> {
    Load,
    /// A column such as replicas or CPU, with the flag that chooses it.
    Level(&'a str),
}

/// What an earlier pass learned only after it had read some rows wrongly. The next pass starts with it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Corrections {
    date_order: Option<DateOrder>,
    decimal: Option<Decimal>,
    /// The earliest time, when it is not in the first row.
    earliest: Option<Millis>,
    /// Whether the text columns tell several series apart.
    pub(super) has_labels: bool,
}

/// All that one pass has gathered.
#[derive(Debug)]
pub(super) struct Collector<'a> {
    pub(super) options: &'a TraceOptions,
    pub(super) purpose: Purpose<'a>,
    pub(super) file: Origin,
    pub(super) known: Corrections,
    pub(super) notes: Notes,
    pub(super) form: String,
    pub(super) titles: Vec<String>,
    pub(super) series: Vec<RawSeries>,
    pub(super) time_reader: TimeReader,
    pub(super) numbers: NumberReader,
    /// If rows are counted, this is the length of the steps that they are counted in.
    pub(super) counting_step: Option<Millis>,
    /// Whether a load-testing tool wrote the file, so that its rows are known to be requests.
    pub(super) is_load_test: bool,
    /// Whether there are text columns that have not been taken as labels.
    pub(super) may_have_labels: bool,
    pub(super) window: Range<Millis>,
    /// The earliest and the latest time in the file.
    pub(super) span: Option<(Millis, Millis)>,
    pub(super) is_dated: bool,
    has_local_times: bool,
    /// A zone that the file names, but whose offset its times do not show, and the line that names it.
    named_zone: Option<(u64, String)>,
    /// Why the values must not be simulated as load as they are.
    pub(super) not_load: Option<Error>,
    /// What offsets in `from` and `to` were counted from.
    offsets_base: Millis,
    kept: usize,
}

impl<'a> Collector<'a> {
    pub(super) fn new(
        options: &'a TraceOptions,
        purpose: Purpose<'a>,
        file: &Origin,
        known: Corrections,
    ) -> Result<Self> {
        if options.step == Some(Millis::ZERO) {
            return Err(file.error("`step` is zero").fix("give a step of 1ms or more"));
        }
        Ok(Self {
            options,
            purpose,
            file: file.clone(),
            known,
            notes: Notes::default(),
            form: String::new(),
            titles: Vec::new(),
            series: Vec::new(),
            time_reader: TimeReader::new(options.date_order.or(known.date_order)),
            numbers: NumberReader::new(options.decimal.or(known.decimal)),
            counting_step: None,
            is_load_test: false,
            may_have_labels: false,
            window: ALWAYS,
            span: None,
            is_dated: false,
            has_local_times: false,
            named_zone: None,
            not_load: None,
            offsets_base: Millis::ZERO,
            kept: 0,
        })
    }

    /// The flag that remedies name for choosing a column.
    pub(super) fn column_flag(&self) -> &'a str {
        if let Purpose::Level(flag) = self.purpose { flag } else { "--column" }
    }

    /// Returns the place of a line for errors. Line 0 stands for the whole file.
    pub(super) fn at(&self, line: u64) -> Origin {
        if line == 0 { self.file.clone() } else { self.file.at_line(line) }
    }

    /// Adds a series, and returns its index.
    pub(super) fn add_series(&mut self, series: RawSeries) -> usize {
        self.series.push(series);
        self.series.len() - 1
    }

    /// Makes series 0 a count of rows, for the given reason.
    pub(super) fn count_rows(&mut self, name: &str, reason: &str) -> Result<()> {
        match self.options.per {
            None => self.notes.assume("per", Per::Row, reason),
            Some(Per::Row) => {}
            Some(per) => {
                return Err(self
                    .file
                    .error(format!("`per` is {per}, but there are only rows to count: {reason}"))
                    .fix("leave out `--per`, and choose the length of a step with `--step`"));
            }
        }
        let step = self.options.step.unwrap_or(Millis::from_secs(1));
        if self.options.step.is_none() {
            self.notes.assume("step", step, "rows are counted in each second");
        }
        self.counting_step = Some(step);
        self.add_series(RawSeries::new(name, ""));
        Ok(())
    }

    pub(super) fn time(&mut self, notation: Notation, cell: &str, line: u64) -> Option<Stamp> {
        let stamp = self.time_reader.read(notation, cell, line, &mut self.numbers)?;
        if stamp.anchor == Anchor::Local {
            self.note_zone(dates::zone_name_in(cell).filter(|name| !["UTC", "GMT"].contains(name)), line);
        }
        Some(stamp)
    }

    /// Lets the values be shown, but not be simulated as load until `scale` or the remedy confirms them.
    pub(super) fn doubt_load(&mut self, doubt: String, remedy: &str) {
        if self.options.scale.is_none() {
            self.notes.warn(format!("{}: {doubt}; {remedy}", self.file));
        }
        self.not_load = Some(self.file.error(doubt).fix(remedy));
    }

    /// Notes that the file names a zone, so that its times without an offset cannot be taken for UTC.
    pub(super) fn note_zone(&mut self, name: Option<&str>, line: u64) {
        if self.named_zone.is_none() {
            self.named_zone = name.map(|name| (line, name.to_owned()));
        }
    }

    /// A cell's value in its series' unit, or NaN if it is blank.
    pub(super) fn value(&mut self, series: usize, cell: &str, line: u64) -> Result<f64> {
        if numbers::is_blank(cell) {
            return Ok(f64::NAN);
        }
        let Some(number) = self.numbers.read(cell, line) else {
            let is_infinite = cell.contains('∞') || cell.parse().is_ok_and(f64::is_infinite);
            return Err(self.bad_value(
                series,
                cell,
                line,
                if is_infinite { "is infinite" } else { "is not a number" },
            ));
        };
        let (known, found) = (self.series[series].unit, number.unit);
        if known.measure != found.measure && ![known.measure, found.measure].contains(&Measured::Amount) {
            return Err(self.bad_value(series, cell, line, "is in another kind of unit than the values above it"));
        }
        self.series[series].has_suffixes |= cell.ends_with(char::is_alphabetic);
        let unit = &mut self.series[series].unit;
        if found.measure != Measured::Amount {
            unit.measure = found.measure;
        }
        unit.period = known.period.or(found.period);
        Ok(match (known.period, found.period) {
            (Some(known), Some(found)) if known != found => number.value * known.as_secs() / found.as_secs(),
            _ => number.value,
        })
    }

    fn bad_value(&self, series: usize, cell: &str, line: u64, fault: &str) -> Error {
        self.at(line)
            .error(format!("{} in {} {fault}", text::quoted(cell), text::quoted(&self.series[series].name)))
            .fix(format!("correct it, empty it to leave a gap, or read another column with `{}`", self.column_flag()))
    }

    pub(super) fn add(&mut self, series: usize, stamp: Stamp, value: f64, line: u64) -> Result<()> {
        if value < 0.0 {
            return Err(self.bad_value(series, &value.to_string(), line, "is negative"));
        }
        if value > LARGEST_VALUE {
            return Err(self.bad_value(series, &format!("{value:e}"), line, "is above the limit of 1e30"));
        }
        let time = self.place(series, stamp, line)?;
        self.kept += usize::from(self.series[series].add((time, value.abs()), &self.window));
        self.check_size(self.kept)
    }

    /// Counts a row, after [`Collector::count_rows`].
    pub(super) fn count(&mut self, stamp: Stamp, weight: f64, line: u64) -> Result<()> {
        if !(0.0..=LARGEST_VALUE).contains(&weight) {
            return Err(self.bad_value(0, &format!("{weight:e}"), line, "is not between 0 and 1e30"));
        }
        let step = self.counting_step.unwrap_or(Millis(1));
        let time = self.place(0, stamp, line)?.floor_to(step);
        if time + step > self.window.start && time < self.window.end {
            self.series[0].count(time, weight);
        }
        self.check_size(self.series[0].samples.len())
    }

    fn check_size(&self, samples: usize) -> Result<()> {
        if samples <= MOST_SAMPLES {
            return Ok(());
        }
        Err(self
            .file
            .error("it has more samples than the limit of 50 million")
            .fix("keep a part with `--from` and `--to`"))
    }

    fn place(&mut self, series: usize, stamp: Stamp, line: u64) -> Result<Millis> {
        let zone = self.options.timezone.as_ref().map(|zone| &zone.0);
        let time = self.series[series].time_order.place(stamp, zone, line);
        let is_dated = matches!(stamp.anchor, Anchor::Utc | Anchor::Local);
        self.has_local_times |= stamp.anchor == Anchor::Local;
        match self.span {
            None => {
                self.is_dated = is_dated;
                self.span = Some((time, time));
                self.open_window(self.known.earliest.unwrap_or(time))?;
            }
            Some(_) if is_dated != self.is_dated => {
                return Err(self
                    .at(line)
                    .error("some times have a date and some do not")
                    .fix("write them all one way"));
            }
            Some((earliest, latest)) => self.span = Some((earliest.min(time), latest.max(time))),
        }
        Ok(time)
    }

    fn open_window(&mut self, earliest: Millis) -> Result<()> {
        self.offsets_base = earliest;
        let earliest = self.counting_step.map_or(earliest, |step| earliest.floor_to(step));
        let mut resolve = |bound: Option<Bound>, open_end: Millis| match bound {
            None => Ok(open_end),
            Some(Bound::Offset(offset)) => Ok(earliest + offset),
            Some(Bound::Date(date)) if self.is_dated => {
                self.has_local_times |= date.anchor == Anchor::Local;
                Ok(self.options.instant(date))
            }
            Some(Bound::Date(_)) => Err(self
                .file
                .error("`from` or `to` is a date, but the file has no dates")
                .fix("give an offset, such as 90m")),
        };
        self.window = resolve(self.options.from, ALWAYS.start)?..resolve(self.options.to, ALWAYS.end)?;
        Ok(())
    }

    /// Returns what a further pass should start with. If that is what this pass started with, none is needed.
    pub(super) fn corrections(&mut self) -> Corrections {
        let mut known = self.known;
        known.date_order = known.date_order.or(self.time_reader.correction());
        known.decimal = known.decimal.or(self.numbers.correction());
        if self.may_have_labels && known == self.known {
            known.has_labels |=
                self.series.iter_mut().map(RawSeries::sort).any(|repeats| repeats.times * 10 > repeats.out_of);
        }
        let has_offsets =
            [self.options.from, self.options.to].iter().any(|bound| matches!(bound, Some(Bound::Offset(_))));
        // Times that were read wrongly say nothing about the earliest one.
        if has_offsets && known == self.known && known.earliest.is_none() {
            known.earliest = self.span.map(|span| span.0).filter(|earliest| *earliest != self.offsets_base);
        }
        known
    }

    /// Refuses what the file has left ambiguous, and states what was guessed.
    pub(super) fn finish(mut self) -> Result<Self> {
        if self.options.date_order.is_none() {
            self.time_reader.finish(&self.file, &mut self.notes)?;
        }
        let are_counts = self.series.iter().any(|series| Name::new(&series.description).is_count_of_events());
        self.numbers.finish(are_counts, &self.file, &mut self.notes)?;
        if self.known.decimal.is_some() {
            self.notes.assume("decimal", "comma", "other numbers in the file have one, so points group thousands");
        }
        if let Some((line, time)) = self.series.iter().find_map(|series| series.time_order.repeated_hour()) {
            let time = describe_time(time, true);
            return Err(self
                .at(line)
                .error(format!(
                    "the times go through the hour at {} again, as clocks do when daylight saving ends",
                    time.trim_end_matches('Z')
                ))
                .fix(
                    "name their zone, like `--timezone Europe/Berlin`; with `--timezone UTC` the two hours are merged",
                ));
        }
        if self.has_local_times && self.options.timezone.is_none() {
            if let Some((line, name)) = &self.named_zone {
                return Err(self
                    .at(*line)
                    .error(format!(
                        "the times are in {}, and the file does not give its offset from UTC",
                        text::quoted(name)
                    ))
                    .fix("name the zone, like `--timezone America/Chicago` or `--timezone +08:00`"));
            }
            self.notes.assume("timezone", "UTC", "times are given without a zone");
        }
        Ok(self)
    }
}
