//! A way of writing times that the user spells out.

use super::dates::{self, Anchor, Stamp};
use crate::base::{Error, Millis, Result, text};
use jiff::civil::{self, Time};
use jiff::fmt::strtime;
use std::str::FromStr;

/// In the directives of `strftime`.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct TimeFormat(pub(super) String);

impl TimeFormat {
    pub(super) fn read(&self, cell: &str) -> Option<Stamp> {
        self.leading(cell).filter(|(_, rest)| rest.is_empty()).map(|(stamp, _)| stamp)
    }

    /// The time that `text` begins with, and what follows it.
    pub(super) fn leading<'a>(&self, text: &'a str) -> Option<(Stamp, &'a str)> {
        let (fields, rest) = dates::leading(&self.0, text)?;
        let stamp = if fields.timestamp().is_some() || fields.iana_time_zone().is_some() {
            let instant = fields.timestamp().or_else(|| Some(fields.to_zoned_datetime().ok()?.timestamp()))?;
            Stamp { time: Millis(instant.as_millisecond()), anchor: Anchor::Utc }
        } else if fields.hour().is_some() && (fields.year(), fields.month(), fields.day()) == (None, None, None) {
            let time = fields.to_time().ok()?.duration_since(Time::midnight());
            Stamp { time: Millis(time.as_millis() as i64), anchor: Anchor::Midnight }
        } else {
            Stamp::of(fields.to_datetime().ok()?, fields.offset())?
        };
        Some((stamp, rest))
    }
}

impl FromStr for TimeFormat {
    type Err = Error;

    /// Accepts a format only if it can read back what it writes. That rules out a missing year, and `%I` without `%p`.
    fn from_str(written: &str) -> Result<Self> {
        let format = Self(written.trim().to_owned());
        let reading = |hour| {
            let sample = civil::date(2025, 3, 14).at(hour, 0, 0, 0).in_tz("UTC").ok()?;
            format.read(&strtime::format(&format.0, &sample).ok()?)
        };
        match (reading(9), reading(21)) {
            (Some(morning), Some(evening)) if morning != evening || reading(10) == Some(morning) => Ok(format),
            _ => Err(Error::new(format!("{} does not spell a whole date or time of day", text::quoted(written))).fix(
                "write it like '%d.%m.%Y %H:%M:%S', with %Y for the year, %b for a month's name and %z for an offset",
            )),
        }
    }
}
