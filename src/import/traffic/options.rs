//! The keys of a `trace`, which are also flags.

use super::dates::{self, Anchor, DateOrder, Stamp};
use super::time_format::TimeFormat;
use super::time_order::TimeOrder;
use crate::base::{Error, Millis, Result, text};
use crate::document::written_as_text;
use crate::load::Per;
use jiff::tz::TimeZone;
use schemars::JsonSchema;
use serde::Deserialize;
use std::path::PathBuf;
use std::str::FromStr;

/// A recorded series: CSV, an access log, or JSON from Prometheus, Datadog or CloudWatch.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub(crate) struct TraceOptions {
    /// The file, relative to the scenario. It may be gzipped.
    pub(crate) file: Option<PathBuf>,
    /// Multiplies every value.
    pub(crate) scale: Option<f64>,
    /// The column or series to read. With `*` in it, all that match are summed.
    pub(crate) column: Option<String>,
    /// The column that holds the times.
    pub(crate) time_column: Option<String>,
    /// How times are written, such as `%d.%m.%Y %Hh%M`. The usual forms need none.
    pub(crate) time_format: Option<TimeFormat>,
    /// Where to begin: an offset from the file's first time, or a date.
    pub(crate) from: Option<Bound>,
    /// Where to end: an offset from the file's first time, or a date.
    pub(crate) to: Option<Bound>,
    /// What a value is: an amount per duration, per `sample`, or a `counter`; `row` counts rows.
    pub(crate) per: Option<Per>,
    /// The time between samples. By default, their median spacing.
    pub(crate) step: Option<Millis>,
    /// What fills a gap. By default rates hold and counts are zero.
    pub(crate) gaps: Option<GapFill>,
    /// The zone of times that name none. By default, UTC.
    pub(crate) timezone: Option<Zone>,
    /// The order of day and month in dates such as 03/04/2025.
    pub(crate) date_order: Option<DateOrder>,
    /// The decimal mark of numbers such as 1,234.
    pub(crate) decimal: Option<Decimal>,
}

impl TraceOptions {
    /// Without the keys that choose and convert the load, for reading something else beside it.
    pub(crate) fn about_time_only(&self) -> Self {
        Self { column: None, scale: None, per: None, gaps: None, ..self.clone() }
    }

    /// The time since 1970 of a date that the user gave.
    pub(crate) fn instant(&self, date: Stamp) -> Millis {
        TimeOrder::default().place(date, self.timezone.as_ref().map(|zone| &zone.0), 0)
    }
}

impl FromStr for Per {
    type Err = Error;

    fn from_str(written: &str) -> Result<Self> {
        let period = match written.trim().to_lowercase().as_str() {
            "sample" => return Ok(Self::Sample),
            "row" => return Ok(Self::Row),
            "counter" => return Ok(Self::Counter),
            other => super::names::period_named(other).or_else(|| other.parse().ok()),
        };
        period.filter(|period| *period > Millis::ZERO).map(Self::Period).ok_or_else(|| {
            Error::new(format!("{} does not say what a value stands for", text::quoted(written)))
                .fix("write a duration above zero, such as 1s or 1m, or one of: sample, row, counter")
        })
    }
}

/// What fills a stretch without data.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum GapFill {
    /// The last value.
    Hold,
    /// No load.
    Zero,
}

/// The mark between whole numbers and fractions. The other one groups thousands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Decimal {
    /// 1,234.5
    Point,
    /// 1.234,5
    Comma,
}

/// One end of the part of a trace to keep.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Bound {
    /// Counted from the file's first time.
    Offset(Millis),
    Date(Stamp),
}

impl Bound {
    /// The time since a run's start, which is negative for an earlier date.
    pub(crate) fn since(self, start: Option<jiff::Timestamp>) -> Result<Millis> {
        match (self, start) {
            (Self::Offset(offset), _) => Ok(offset),
            (Self::Date(date), Some(start)) => {
                Ok(TraceOptions::default().instant(date) - Millis(start.as_millisecond()))
            }
            (Self::Date(_), None) => {
                Err(Error::new("it is a date, but the run has none").fix("give an offset such as 12m, or set `start`"))
            }
        }
    }
}

impl FromStr for Bound {
    type Err = Error;

    fn from_str(written: &str) -> Result<Self> {
        let epoch = written.trim().parse().ok().and_then(dates::from_epoch);
        let date = dates::parse(written.trim())
            .filter(|date| !date.is_ambiguous())
            .and_then(dates::Written::in_any_order)
            .filter(|stamp| {
                stamp.anchor == Anchor::Utc || stamp.anchor == Anchor::Local && dates::zone_name_in(written).is_none()
            });
        epoch.or(date).map(Self::Date).or_else(|| written.parse().ok().map(Self::Offset)).ok_or_else(|| {
            Error::new(format!("{} is neither an offset nor a clear date", text::quoted(written)))
                .fix("write it like 90m, 2d, 2025-03-04 or 2025-03-04T09:00:00Z")
        })
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Zone(pub(super) TimeZone);

impl FromStr for Zone {
    type Err = Error;

    fn from_str(written: &str) -> Result<Self> {
        let fixed =
            Some(dates::zone(written.trim())).filter(|(_, rest)| rest.is_empty()).and_then(|(offset, _)| offset);
        fixed.map(TimeZone::fixed).or_else(|| TimeZone::get(written.trim()).ok()).map(Self).ok_or_else(|| {
            Error::new(format!("{} is not a time zone that this system knows", text::quoted(written)))
                .fix("write it like Europe/Berlin, America/New_York, UTC or +05:30")
        })
    }
}

written_as_text!(Per, "Per", "A duration such as 1s or 1m, or one of: sample, row, counter.");
written_as_text!(Bound, "Bound", "An offset such as 2d, or a date such as 2025-03-04T09:00:00Z.");
written_as_text!(TimeFormat, "TimeFormat", "The directives of strftime, such as %d.%m.%Y %H:%M.");
written_as_text!(Zone, "Zone", "Such as Europe/Berlin, UTC or +05:30.");
