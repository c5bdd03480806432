//! Kubernetes quantities (`500m`, `1.5Gi`, `1e3`), in exact integers.
//!
//! Follows `ParseQuantity` in apimachinery's `pkg/api/resource/quantity.go`.

use super::{Error, Result, text};
use std::fmt;
use std::str::FromStr;

const NANO: i128 = 1_000_000_000;
const NANOS_PER_MILLI: i128 = 1_000_000;
const DECIMAL_SUFFIXES: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
const BINARY_SUFFIXES: [&str; 6] = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];

/// An amount whose milli-units fit an `i64`. Equality is by value: `1k` equals `1000`.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Quantity {
    nanos: i128,
    /// Written with a binary suffix, and so displayed with one where that is exact.
    binary: bool,
}

impl Quantity {
    pub(crate) const fn from_milli(milli: i64) -> Self {
        Self { nanos: milli as i128 * NANOS_PER_MILLI, binary: false }
    }

    /// To the nearest milli-unit.
    pub(crate) fn from_f64(amount: f64) -> Self {
        Self::from_milli((amount * 1000.0).round() as i64)
    }

    /// It is written as `512Mi` where it can be.
    pub(crate) fn in_binary_units(self) -> Self {
        Self { binary: true, ..self }
    }

    /// Rounded away from zero, as the controller reads it.
    pub(crate) fn milli(self) -> i64 {
        (self.nanos.unsigned_abs().div_ceil(NANOS_PER_MILLI as u128) as i128 * self.nanos.signum()) as i64
    }

    /// The sum, which stops at the largest quantity.
    pub(crate) fn plus(self, other: Self) -> Self {
        let nanos = (self.nanos + other.nanos).min(i128::from(i64::MAX) * NANOS_PER_MILLI);
        Self { nanos, binary: self.binary || other.binary }
    }

    pub(crate) fn as_f64(self) -> f64 {
        self.nanos as f64 / NANO as f64
    }
}

impl PartialEq for Quantity {
    fn eq(&self, other: &Self) -> bool {
        self.nanos == other.nanos
    }
}

impl FromStr for Quantity {
    type Err = Error;

    fn from_str(written: &str) -> Result<Self> {
        let refusal = |why: &str| Error::new(format!("{} {why}", text::quoted(written)));
        let malformed = || {
            refusal("is not a Kubernetes quantity")
                .fix("write a number, with at most one suffix and no space: n, u, m, k, M, G, T or Ki, Mi, Gi, Ti (500m, 1.5, 512Mi)")
        };
        let signed = written.trim();
        let unsigned = signed.strip_prefix(['+', '-']).unwrap_or(signed);
        let (number, suffix) =
            unsigned.split_at(unsigned.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(unsigned.len()));
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        if fraction.contains('.') || whole.len() + fraction.len() == 0 {
            return Err(malformed());
        }
        let (power_of_ten, power_of_two) = powers(suffix).ok_or_else(malformed)?;
        let digits = whole.bytes().chain(fraction.bytes()).map(|digit| digit - b'0').collect();
        let nanos = scale_up(digits, power_of_two, power_of_ten + 9 - fraction.len() as i64)
            .filter(|nanos| *nanos <= i128::from(i64::MAX) * NANOS_PER_MILLI)
            .ok_or_else(|| {
                refusal("is too large: the controller's arithmetic overflows above 9.2P")
                    .fix("use a smaller unit or value")
            })?;
        Ok(Self { nanos: if signed.starts_with('-') { -nanos } else { nanos }, binary: power_of_two > 0 })
    }
}

/// The powers of ten and two that a suffix stands for.
fn powers(suffix: &str) -> Option<(i64, u32)> {
    if let Some(index) = DECIMAL_SUFFIXES.iter().position(|known| *known == suffix) {
        return Some((3 * index as i64 - 9, 0));
    }
    if let Some(index) = BINARY_SUFFIXES.iter().position(|known| *known == suffix) {
        return Some((0, 10 * (index as u32 + 1)));
    }
    Some((suffix.strip_prefix(['e', 'E'])?.parse::<i32>().ok()?.into(), 0))
}

/// `ceil(digits × 2^power_of_two × 10^power_of_ten)`, exact for any number of digits.
fn scale_up(mut digits: Vec<u8>, power_of_two: u32, power_of_ten: i64) -> Option<i128> {
    let mut carry: u128 = 0;
    for digit in digits.iter_mut().rev() {
        carry += u128::from(*digit) << power_of_two;
        *digit = (carry % 10) as u8;
        carry /= 10;
    }
    digits.splice(..0, carry.to_string().bytes().map(|digit| digit - b'0'));
    let dropped = usize::try_from(-power_of_ten).unwrap_or(0);
    let (kept, rest) = digits.split_at(digits.len().saturating_sub(dropped));
    let value = kept.iter().try_fold(0i128, |value, digit| value.checked_mul(10)?.checked_add((*digit).into()))?;
    if value == 0 || power_of_ten <= 0 {
        return value.checked_add(rest.iter().any(|digit| *digit != 0).into());
    }
    value.checked_mul(10i128.checked_pow(u32::try_from(power_of_ten).ok()?)?)
}

/// The canonical form: a whole number with the largest suffix that loses nothing.
impl fmt::Display for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.nanos == 0 {
            return f.pad("0");
        }
        let binary = BINARY_SUFFIXES
            .iter()
            .zip(1..)
            .map(|(suffix, power)| (suffix, NANO << (10 * power)))
            .filter(|_| self.binary);
        let decimal = DECIMAL_SUFFIXES.iter().zip(0..).map(|(suffix, power)| (suffix, 1000i128.pow(power)));
        let (suffix, size) =
            decimal.chain(binary).filter(|(_, size)| self.nanos % size == 0).last().unwrap_or((&"n", 1));
        f.pad(&format!("{}{suffix}", self.nanos / size))
    }
}

impl serde::Serialize for Quantity {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::seeded;
    use proptest::prelude::*;

    fn milli(written: &str) -> i64 {
        written.parse::<Quantity>().unwrap().milli()
    }

    #[test]
    fn every_notation_rounds_up_to_milli_units() {
        let table = [
            ("500m", 500),
            (".5", 500),
            ("+5", 5000),
            ("5.", 5000),
            ("1.5e-1", 150),
            ("1E3", 1_000_000),
            ("100u", 1),
            ("1e-400", 1),
            ("1.5Ki", 1_536_000),
            ("0e999", 0),
            ("-0.1", -100),
            ("0.1000000000000000000000000000000000000000001", 101),
        ];
        for (written, expected) in table {
            assert_eq!(milli(written), expected, "{written}");
        }
    }

    #[test]
    fn what_the_api_server_refuses_or_the_controller_overflows_on_is_refused() {
        for written in ["", "500MB", "500mi", "1K", "1 Gi", "80%", "1.2.3", "--1", "1e", "1E", "1e40", "1e9999999999"] {
            assert!(written.parse::<Quantity>().is_err(), "{written}");
        }
    }

    #[test]
    fn the_canonical_form_is_a_whole_number() {
        for (written, canonical) in
            [("0.25", "250m"), ("1.5Gi", "1536Mi"), ("2000", "2k"), ("1024", "1024"), ("0Mi", "0")]
        {
            assert_eq!(written.parse::<Quantity>().unwrap().to_string(), canonical);
        }
    }

    proptest! {
        #![proptest_config(seeded(512))]

        #[test]
        fn a_decimal_equals_its_arithmetic(whole in 0i64..1_000_000, micros in 0i64..1_000_000) {
            prop_assert_eq!(milli(&format!("{whole}.{micros:06}")), whole * 1000 + (micros + 999) / 1000);
            prop_assert_eq!(milli(&format!("{whole}.{micros:06}k")), whole * 1_000_000 + micros);
            prop_assert_eq!(milli(&format!("{whole}Mi")), whole * 1000 * 1024 * 1024);
        }

        #[test]
        fn whatever_parses_reads_back_from_its_canonical_form(written in "[-+]?[0-9.]{0,30}[eEinumkKMGTP]{0,2}[-+]?[0-9]{0,3}") {
            if let Ok(quantity) = written.parse::<Quantity>() {
                prop_assert_eq!(quantity.to_string().parse(), Ok(quantity));
            }
        }
    }
}
