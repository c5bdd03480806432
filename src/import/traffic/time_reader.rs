//! Reads the cells of a time column, which are all written in one way.

use super::dates::{self, Anchor, DAY, DateOrder, Stamp, Written};
use super::names::Name;
use super::numbers::{self, NumberReader, Unit};
use super::options::Decimal;
use super::time_format::TimeFormat;
use crate::base::{Millis, Notes, Origin, Result, text};

/// Days from a spreadsheet's day 0 to 1970.
const SPREADSHEET_EPOCH: f64 = 25_569.0;
/// As spreadsheet dates, these are the years 1982 to 2064.
const LIKELY_SERIALS: std::ops::Range<f64> = 30_000.0..60_000.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Notation<'a> {
    /// Dates in words or figures, durations, or an epoch.
    Any,
    /// A number of units, each this many seconds, since the recording began.
    Elapsed(f64),
    /// Days since 1900, as spreadsheets keep dates.
    Serial,
    /// `202503040930`.
    Digits,
    /// As `timeFormat` says.
    Given(&'a TimeFormat),
}

impl Notation<'_> {
    /// Picks the notation from a column's name and its first cells.
    pub(super) fn of(name: &Name, cells: &[&str]) -> Self {
        let values: Vec<f64> = cells.iter().filter_map(|cell| plain_number(cell)).collect();
        if values.len() * 2 <= cells.len() {
            return Self::Any;
        }
        if cells.iter().filter(|cell| dates::from_digits(cell).is_some()).count() == values.len() {
            return Self::Digits;
        }
        let unit = name.time_unit();
        let has_short_steps = values.windows(2).filter(|pair| (pair[1] - pair[0]).abs() < 1.0).count() * 2
            >= values.len() - 1
            && values.iter().any(|value| value.fract() != 0.0);
        let could_be_days = unit.is_none_or(|unit| unit == DAY.as_secs());
        if values.iter().all(|value| LIKELY_SERIALS.contains(value))
            && could_be_days
            && (has_short_steps || name.has("date datum day fecha"))
        {
            return Self::Serial;
        }
        let unit = unit.unwrap_or(1.0);
        // Values in the range of Unix times are read as such, whatever unit the header names.
        let are_epoch_seconds = values.iter().all(|value| (1e9..4e9).contains(value));
        let is_epoch = |value: &&f64| are_epoch_seconds || **value * unit.min(1.0) >= 1e8;
        if values.iter().filter(is_epoch).count() * 2 > values.len() { Self::Any } else { Self::Elapsed(unit) }
    }

    /// States what was guessed about the column called `name`.
    pub(super) fn note_assumptions(self, name: &str, first: &str, file: &Origin, notes: &mut Notes) -> Result<()> {
        let reason = match self {
            Self::Any
                if dates::parse(first)
                    .and_then(Written::in_any_order)
                    .is_some_and(|it| it.anchor == Anchor::Midnight) =>
            {
                if first.matches(':').count() == 1 && Name::new(name).has("elapsed offset relative duration") {
                    return Err(file
                        .error(format!("{} could be hours and minutes, or minutes and seconds", text::quoted(first)))
                        .fix("add `--time-format %H:%M` for hours, or write minutes as 0:mm:ss"));
                }
                "times of day without a date, hours first".to_owned()
            }
            Self::Any | Self::Given(_) => return Ok(()),
            Self::Elapsed(1.0) => "seconds since the start".to_owned(),
            Self::Elapsed(unit) => format!("time since the start, in units of {}s", text::significant(unit, 6)),
            Self::Serial => "spreadsheet dates, counted in days".to_owned(),
            Self::Digits => "dates written as digits, year first".to_owned(),
        };
        notes.assume("timeColumn", text::printable(name), reason);
        let could_be_serial = plain_number(first).is_some_and(|value| LIKELY_SERIALS.contains(&value));
        if self == Self::Elapsed(1.0) && could_be_serial && Name::new(name).time_unit().is_none() {
            notes.warn(format!(
                "{file}: times such as {} are read as seconds; if they are spreadsheet dates, name their column `date`",
                text::quoted(first)
            ));
        }
        Ok(())
    }

    /// A reading that is good enough to judge a column by.
    pub(super) fn read_leniently(self, cell: &str) -> Option<Stamp> {
        TimeReader::new(None).read(self, cell, 0, &mut NumberReader::new(None))
    }
}

/// A number without a unit.
pub(super) fn plain_number(cell: &str) -> Option<f64> {
    numbers::parse(cell, Decimal::Point).filter(|number| number.unit == Unit::default()).map(|number| number.value)
}

/// Reads a file's times, and learns its order of day and month from them.
#[derive(Debug)]
pub(super) struct TimeReader {
    given: Option<DateOrder>,
    /// The order, and the first date that is valid in this order only.
    proven: Option<(DateOrder, String)>,
    /// The first date that was read before the order was known, and its line.
    guessed: Option<(u64, String)>,
}

impl TimeReader {
    pub(super) fn new(given: Option<DateOrder>) -> Self {
        Self { given, proven: None, guessed: None }
    }

    pub(super) fn read(
        &mut self,
        notation: Notation,
        cell: &str,
        line: u64,
        numbers: &mut NumberReader,
    ) -> Option<Stamp> {
        let mut number = || numbers.read(cell, line).filter(|it| it.unit == Unit::default()).map(|it| it.value);
        let since_start = |time| Stamp { time, anchor: Anchor::Start };
        match notation {
            Notation::Given(format) => format.read(cell),
            Notation::Digits => dates::from_digits(cell),
            Notation::Serial => {
                // To the second: a sheet saves too few decimals for more.
                let seconds = (number().filter(|days| (1.0..1e6).contains(days))? - SPREADSHEET_EPOCH) * DAY.as_secs();
                Some(Stamp { time: Millis::from_secs(seconds.round() as i64), anchor: Anchor::Local })
            }
            Notation::Elapsed(unit) => {
                let seconds = number().filter(|number| (number * unit).abs() < 1e9)? * unit;
                Some(since_start(Millis((seconds * 1000.0 + 0.001).floor() as i64)))
            }
            Notation::Any if cell.bytes().all(|byte| byte.is_ascii_digit()) => dates::from_epoch(cell.parse().ok()?),
            Notation::Any => match dates::parse(cell) {
                Some(written) => self.settle(written, cell, line),
                None if cell.ends_with(char::is_alphabetic) => cell.parse().ok().map(since_start),
                None => dates::from_epoch(plain_number(cell)?),
            },
        }
    }

    pub(super) fn settle(&mut self, written: Written, cell: &str, line: u64) -> Option<Stamp> {
        if let (Written::YearLast { dmy, mdy }, None) = (written, &self.proven) {
            match (dmy, mdy) {
                (Some(_), None) => self.proven = Some((DateOrder::Dmy, cell.to_owned())),
                (None, Some(_)) => self.proven = Some((DateOrder::Mdy, cell.to_owned())),
                _ if self.guessed.is_none() && written.is_ambiguous() => self.guessed = Some((line, cell.to_owned())),
                _ => {}
            }
        }
        written.by_order(self.given.or(self.proven.as_ref().map(|proof| proof.0)).unwrap_or(DateOrder::Dmy))
    }

    /// Returns the order with which to read the file again, if earlier dates were read in the wrong one.
    pub(super) fn correction(&self) -> Option<DateOrder> {
        let was_wrong = self.given.is_none() && self.guessed.is_some();
        self.proven.as_ref().map(|proof| proof.0).filter(|order| was_wrong && *order == DateOrder::Mdy)
    }

    /// Refuses a file in which no date shows the order. Call it only if the user gave none.
    pub(super) fn finish(&self, file: &Origin, notes: &mut Notes) -> Result<()> {
        match (&self.proven, &self.guessed) {
            (Some((order, cell)), _) => {
                let order = if *order == DateOrder::Dmy { "dmy" } else { "mdy" };
                notes.assume("dateOrder", order, format!("{} can be read in no other way", text::quoted(cell)));
            }
            (None, Some((_, cell)))
                if cell.split_whitespace().next().is_some_and(|date| date.matches('.').count() > 1) =>
            {
                notes.assume("dateOrder", "dmy", "dates with points have the day first");
            }
            (None, Some((line, cell))) => {
                return Err(file
                    .at_line(*line)
                    .error(format!("{} could have the day or the month first, and no date tells", text::quoted(cell)))
                    .fix("add `--date-order dmy` or `--date-order mdy`"));
            }
            (None, None) => {}
        }
        Ok(())
    }
}
