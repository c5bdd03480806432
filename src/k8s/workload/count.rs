//! A number of pods, or a share of them.

use crate::base::{Error, Result, text};
use crate::document::written_as_text;

/// `3` or `25%`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum CountOrPercent {
    Count(u32),
    Percent(u32),
}

impl CountOrPercent {
    pub(crate) fn rounded_up(self, total: u32) -> u32 {
        self.resolve(total, 99)
    }

    pub(crate) fn rounded_down(self, total: u32) -> u32 {
        self.resolve(total, 0)
    }

    fn resolve(self, total: u32, rounding: u64) -> u32 {
        match self {
            Self::Count(count) => count,
            Self::Percent(percent) => {
                u32::try_from((u64::from(total) * u64::from(percent) + rounding) / 100).unwrap_or(u32::MAX)
            }
        }
    }
}

impl std::str::FromStr for CountOrPercent {
    type Err = Error;

    fn from_str(written: &str) -> Result<Self> {
        let parsed = match written.strip_suffix('%') {
            Some(percent) => percent.trim().parse().map(Self::Percent),
            None => written.parse().map(Self::Count),
        };
        parsed.map_err(|_| {
            Error::new(format!("{} is neither a count nor a percentage", text::quoted(written)))
                .fix("write a whole number, like 3 or 25%")
        })
    }
}

impl std::fmt::Display for CountOrPercent {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Count(count) => write!(f, "{count}"),
            Self::Percent(percent) => write!(f, "{percent}%"),
        }
    }
}

written_as_text!(CountOrPercent, "CountOrPercent", "A count such as 3, or a share such as 50%.");
