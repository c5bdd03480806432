//! Integer time, and durations as people write them.

use super::{Error, Result, text};
use std::fmt;
use std::ops::{Add, AddAssign, Mul, Sub};
use std::str::FromStr;

/// A length of time, or an instant counted from the start of a run, in milliseconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Millis(pub(crate) i64);

impl Millis {
    pub(crate) const ZERO: Self = Self(0);
    /// The longest duration that input may give: 100 years.
    pub(crate) const LONGEST: Self = Self::from_secs(36_525 * 86_400);
    /// Later than any run, yet safe to add durations to.
    pub(crate) const NEVER: Self = Self(i64::MAX / 8);

    pub(crate) const fn from_secs(seconds: i64) -> Self {
        Self(seconds * 1000)
    }

    /// Rounds to the nearest millisecond and stays within ± [`Millis::NEVER`].
    pub(crate) fn from_secs_f64(seconds: f64) -> Self {
        Self(((seconds * 1000.0).round() as i64).clamp(-Self::NEVER.0, Self::NEVER.0))
    }

    pub(crate) fn as_secs(self) -> f64 {
        self.0 as f64 / 1000.0
    }

    /// The date this long after `start`, if the calendar reaches that far.
    pub(crate) fn after(self, start: jiff::Timestamp) -> Option<jiff::Timestamp> {
        jiff::Timestamp::from_millisecond(start.as_millisecond() + self.0).ok()
    }

    /// The latest multiple of `step` that is not after `self`.
    pub(crate) fn floor_to(self, step: Millis) -> Self {
        Self(self.0 - self.0.rem_euclid(step.0))
    }
}

impl Add for Millis {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0)
    }
}

impl AddAssign for Millis {
    fn add_assign(&mut self, other: Self) {
        self.0 += other.0;
    }
}

impl Sub for Millis {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        Self(self.0 - other.0)
    }
}

impl Mul<i64> for Millis {
    type Output = Self;
    fn mul(self, times: i64) -> Self {
        Self(self.0.saturating_mul(times).clamp(-Self::NEVER.0, Self::NEVER.0))
    }
}

/// Written so that it parses back: `1h30m`, `7.5s`, `250ms`.
impl fmt::Display for Millis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if *self >= Self::NEVER {
            return f.pad("never");
        }
        let mut written = String::from(if self.0 < 0 { "-" } else { "" });
        let mut rest = self.0.unsigned_abs();
        if (1..1000).contains(&rest) {
            return f.pad(&format!("{written}{rest}ms"));
        }
        for (unit, size) in [("d", 86_400_000), ("h", 3_600_000), ("m", 60_000)] {
            if rest >= size {
                written += &format!("{}{unit}", rest / size);
                rest %= size;
            }
        }
        if rest > 0 || self.0 == 0 {
            written += &format!("{}s", rest as f64 / 1000.0);
        }
        f.pad(&written)
    }
}

impl FromStr for Millis {
    type Err = Error;

    fn from_str(written: &str) -> Result<Self> {
        const UNITS: [(&str, f64); 7] = [
            ("ms", 0.001),
            ("s", 1.0),
            ("m", 60.0),
            ("h", 3600.0),
            ("d", 86_400.0),
            ("w", 604_800.0),
            ("y", 31_536_000.0),
        ];
        let written = written.trim();
        let bare = written.parse::<f64>().ok().filter(|seconds| *seconds >= 0.0);
        let seconds = bare.or_else(|| sum_of_units(written, &UNITS)).ok_or_else(|| {
            Error::new(format!("{} is not a duration", text::quoted(written)))
                .fix("write it like 250ms, 90s, 1h30m or 7d, without a sign; a bare number is seconds")
        })?;
        let length = Self::from_secs_f64(seconds);
        if length > Self::LONGEST {
            return Err(Error::new(format!("{} is longer than the limit of 100 years", text::quoted(written)))
                .fix("shorten it"));
        }
        if length == Self::ZERO && seconds > 0.0 {
            return Err(Error::new(format!("{} is shorter than the clock's step of 1ms", text::quoted(written)))
                .fix("write 0s, or 1ms or more"));
        }
        Ok(length)
    }
}

/// Processor time in seconds. It is finer than the clock, and always has its unit, since `5m`
/// could mean minutes or millicores.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub(crate) struct CpuTime(pub(crate) f64);

impl FromStr for CpuTime {
    type Err = Error;

    fn from_str(written: &str) -> Result<Self> {
        const UNITS: [(&str, f64); 5] = [("us", 1e-6), ("µs", 1e-6), ("μs", 1e-6), ("ms", 1e-3), ("s", 1.0)];
        let seconds = if written == "0" { Some(0.0) } else { sum_of_units(written.trim(), &UNITS) };
        seconds.filter(|seconds| *seconds == 0.0 || (1e-12..=1e9).contains(seconds)).map(Self).ok_or_else(|| {
            Error::new(format!("{} is not an amount of CPU time", text::quoted(written)))
                .fix("write it in us, ms or s, like 5ms: 5ms a request at 100 requests a second is 500 millicores")
        })
    }
}

impl fmt::Display for CpuTime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (size, unit) =
            [(1.0, "s"), (1e-3, "ms")].into_iter().find(|(size, _)| self.0 >= *size).unwrap_or((1e-6, "us"));
        write!(f, "{}{unit}", text::significant(self.0 / size, 4))
    }
}

/// Adds up terms such as `1h` and `30m`, in seconds.
fn sum_of_units(written: &str, units: &[(&str, f64)]) -> Option<f64> {
    let mut rest = written;
    let mut seconds = 0.0;
    loop {
        let (number, after) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit() && c != '.')?);
        let after = after.trim_start();
        let (unit, after) = after.split_at(after.find(|c: char| !c.is_alphabetic()).unwrap_or(after.len()));
        seconds += number.parse::<f64>().ok()? * units.iter().find(|(name, _)| *name == unit)?.1;
        rest = after.trim_start();
        if rest.is_empty() {
            return Some(seconds);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::seeded;
    use proptest::prelude::*;

    #[test]
    fn durations_add_their_terms() {
        for (written, millis) in [
            ("250ms", 250),
            ("90", 90_000),
            ("1.5", 1500),
            ("1h30m", 5_400_000),
            ("1h 30m", 5_400_000),
            ("7d", 604_800_000),
            ("0", 0),
        ] {
            assert_eq!(written.parse(), Ok(Millis(millis)), "{written}");
        }
    }

    #[test]
    fn nonsense_and_extremes_are_refused() {
        for written in ["", "-5s", "-5", "5 minutes", "1h30", "inf", "NaN", "101y", "1e300", "0.1ms", "s"] {
            assert!(written.parse::<Millis>().is_err(), "{written}");
        }
    }

    #[test]
    fn cpu_time_needs_a_unit_that_cannot_be_millicores() {
        assert_eq!("500us".parse(), Ok(CpuTime(0.0005)));
        assert!("5m".parse::<CpuTime>().is_err());
        assert!("5".parse::<CpuTime>().is_err());
    }

    proptest! {
        #![proptest_config(seeded(256))]

        #[test]
        fn a_written_duration_reads_back(millis in 0..Millis::LONGEST.0) {
            prop_assert_eq!(Millis(millis).to_string().parse(), Ok(Millis(millis)));
        }
    }
}
