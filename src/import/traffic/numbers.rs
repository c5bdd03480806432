//! Cells that hold a number: with either decimal mark, grouped thousands, a prefix and a unit.

use super::names;
use super::options::Decimal;
use crate::base::{Millis, Notes, Origin, Result, text};
use crate::load::Measured;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Unit {
    pub(super) measure: Measured,
    /// The minute of `req/min`.
    pub(super) period: Option<Millis>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Number {
    pub(super) value: f64,
    pub(super) unit: Unit,
    mark: Mark,
}

/// What a number tells about its column's decimal mark.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Mark {
    Absent,
    Proves(Decimal),
    /// The number has this one mark with three digits after it, which could also group thousands.
    Ambiguous(Decimal),
}

const BLANKS: [&str; 16] = [
    "",
    "null",
    "undefined",
    "n/a",
    "nan",
    "na",
    "#n/a",
    "none",
    "nil",
    "-",
    "--",
    "–",
    "—",
    "no data",
    "<unknown>",
    "\\n",
];

pub(super) fn is_blank(cell: &str) -> bool {
    !cell.starts_with(|c: char| c.is_ascii_digit()) && BLANKS.iter().any(|blank| cell.eq_ignore_ascii_case(blank))
}

/// `decimal` decides only numbers that can be read both ways.
pub(super) fn parse(cell: &str, decimal: Decimal) -> Option<Number> {
    let (sign, cell) = match cell.strip_prefix(['-', '−']) {
        Some(rest) => (-1.0, rest),
        None => (1.0, cell.strip_prefix('+').unwrap_or(cell)),
    };
    let is_plain = |byte: &u8| byte.is_ascii_digit() || *byte == b'.';
    if cell.as_bytes().iter().all(is_plain)
        && let Ok(value) = cell.parse::<f64>()
    {
        let mark = cell.split_once('.').map_or(Mark::Absent, |(whole, part)| lone_mark(whole, part, Decimal::Point));
        if mark != Mark::Ambiguous(Decimal::Point) || decimal == Decimal::Point {
            return Some(Number { value: sign * value, unit: Unit::default(), mark });
        }
    }
    let in_number = |c: char| c.is_ascii_digit() || matches!(c, '.' | ',') || is_grouping(c);
    let (digits, rest) = cell.split_at(cell.find(|c| !in_number(c)).unwrap_or(cell.len()));
    let (exponent, suffix) = exponent(rest);
    let (plain, mark) = without_grouping(
        digits.trim_end_matches(|c: char| c.is_whitespace() || c == '\u{fffd}'),
        decimal,
        !exponent.is_empty(),
    )?;
    let (factor, unit) = unit(suffix.trim())?;
    let value: f64 = (plain + exponent).parse().ok()?;
    // Dividing keeps `6480m` at exactly 6.48.
    let value = if factor < 1.0 { value / (1.0 / factor).round() } else { value * factor };
    Some(Number { value: sign * value, unit, mark })
}

/// U+FFFD is what decoding makes of a no-break space in Windows-1252.
fn is_grouping(c: char) -> bool {
    matches!(c, ' ' | '\u{a0}' | '\u{fffd}' | '\u{202f}' | '\u{2009}' | '\'' | '’' | '_')
}

fn exponent(text: &str) -> (&str, &str) {
    let Some(signed) = text.strip_prefix(['e', 'E']) else { return ("", text) };
    let digits = signed.strip_prefix(['+', '-']).unwrap_or(signed);
    let rest = digits.trim_start_matches(|c: char| c.is_ascii_digit());
    text.split_at(if rest.len() < digits.len() { text.len() - rest.len() } else { 0 })
}

fn lone_mark(whole: &str, part: &str, mark: Decimal) -> Mark {
    let could_group = part.len() == 3 && (1..=3).contains(&whole.len()) && !whole.starts_with('0');
    if could_group { Mark::Ambiguous(mark) } else { Mark::Proves(mark) }
}

/// The digits with a decimal point and nothing else.
fn without_grouping(digits: &str, decimal: Decimal, has_exponent: bool) -> Option<(String, Mark)> {
    let (whole, part, mark) = match digits.rfind(['.', ',']) {
        None => (digits, "", Mark::Absent),
        Some(at) => {
            let (whole, symbol, part) = (&digits[..at], &digits[at..=at], &digits[at + 1..]);
            let (this, other) =
                if symbol == "." { (Decimal::Point, Decimal::Comma) } else { (Decimal::Comma, Decimal::Point) };
            match lone_mark(whole, part, this) {
                _ if whole.contains(symbol) => (digits, "", Mark::Proves(other)),
                mark @ Mark::Ambiguous(_) if !has_exponent && this != decimal => (digits, "", mark),
                mark @ Mark::Ambiguous(_) if !has_exponent => (whole, part, mark),
                _ => (whole, part, Mark::Proves(this)),
            }
        }
    };
    let groups: Vec<&str> = whole.split(|c: char| !c.is_ascii_digit()).collect();
    let is_grouped = match &groups[..] {
        // India groups by two before the last three.
        [first, middle @ .., last] => {
            (1..=3).contains(&first.len()) && middle.iter().all(|group| matches!(group.len(), 2 | 3)) && last.len() == 3
        }
        _ => true,
    };
    is_grouped.then(|| (format!("{}.{part}", groups.concat()), mark))
}

/// Longer ones first, so that `Mi` is not taken for `M`.
const PREFIXES: [(&str, f64); 17] = [
    ("", 1.0),
    ("Mil", 1e6),
    ("Bil", 1e9),
    ("Tri", 1e12),
    ("Ki", 1024.0),
    ("Mi", 1_048_576.0),
    ("Gi", 1_073_741_824.0),
    ("Ti", 1_099_511_627_776.0),
    ("k", 1e3),
    ("K", 1e3),
    ("M", 1e6),
    ("G", 1e9),
    ("T", 1e12),
    ("m", 1e-3),
    ("u", 1e-6),
    ("µ", 1e-6),
    ("n", 1e-9),
];

/// What `K req/s`, `MiB` or `%` multiplies by, and measures.
pub(super) fn unit(suffix: &str) -> Option<(f64, Unit)> {
    let (counted, period) = match suffix.split_once('/') {
        Some((counted, period)) => (counted.trim(), Some(names::period_named(&period.trim().to_lowercase())?)),
        None => (suffix, None),
    };
    PREFIXES.iter().find_map(|&(prefix, factor)| {
        let (second, minute) = (Some(Millis::from_secs(1)), Some(Millis::from_secs(60)));
        let (measure, implied) = match counted.strip_prefix(prefix)?.trim_start().to_lowercase().as_str() {
            "" if prefix.ends_with('i') => (Measured::Bytes, None),
            "" | "req" | "reqs" | "request" | "requests" | "hits" | "c" | "r" | "op" | "rd" | "wr" | "p" | "io"
            | "msg" | "msgs" | "evt" | "events" | "calls" => (Measured::Amount, None),
            "rps" | "qps" | "tps" | "ops" | "reqps" | "pps" | "cps" | "eps" | "mps" | "iops" | "hz" => {
                (Measured::Amount, second)
            }
            "rpm" | "qpm" | "tpm" | "opm" | "cpm" | "reqpm" => (Measured::Amount, minute),
            "core" | "cores" | "cpu" | "vcpu" => (Measured::Cores, None),
            "%" => (Measured::Percent, None),
            "b" | "bit" | "bits" | "byte" | "bytes" => (Measured::Bytes, None),
            "bps" => (Measured::Bytes, second),
            "s" => (Measured::Seconds, None),
            _ => return None,
        };
        Some((factor, Unit { measure, period: period.or(implied) }))
    })
}

/// Reads a file's numbers, and learns its decimal mark from them.
#[derive(Debug)]
pub(super) struct NumberReader {
    given: Option<Decimal>,
    proves_point: bool,
    proves_comma: bool,
    /// The first number like `1.234`, and its line.
    ambiguous_point: Option<(u64, String)>,
    ambiguous_comma: Option<(u64, String)>,
    /// Tables with semicolons usually come from countries that write `1.234,5`.
    pub(super) decimal_comma_is_likely: bool,
}

impl NumberReader {
    pub(super) fn new(given: Option<Decimal>) -> Self {
        Self {
            given,
            proves_point: false,
            proves_comma: false,
            ambiguous_point: None,
            ambiguous_comma: None,
            decimal_comma_is_likely: false,
        }
    }

    pub(super) fn read(&mut self, cell: &str, line: u64) -> Option<Number> {
        let number = parse(cell, self.given.unwrap_or(Decimal::Point))?;
        match number.mark {
            Mark::Absent => {}
            Mark::Proves(Decimal::Point) => self.proves_point = true,
            Mark::Proves(Decimal::Comma) => self.proves_comma = true,
            Mark::Ambiguous(Decimal::Point) => _ = self.ambiguous_point.get_or_insert_with(|| (line, cell.into())),
            Mark::Ambiguous(Decimal::Comma) => _ = self.ambiguous_comma.get_or_insert_with(|| (line, cell.into())),
        }
        Some(number)
    }

    fn ambiguous(&self) -> Option<&(u64, String)> {
        self.ambiguous_comma.as_ref().or(self.ambiguous_point.as_ref()).filter(|_| self.given.is_none())
    }

    /// Returns the decimal mark with which to read the file again, if earlier numbers were read with the wrong one.
    pub(super) fn correction(&self) -> Option<Decimal> {
        (self.ambiguous().is_some() && self.proves_comma && !self.proves_point).then_some(Decimal::Comma)
    }

    /// Refuses a file in which no number shows the decimal mark. Counts are whole, so for them `1.234` is suspect too.
    pub(super) fn finish(&self, are_counts: bool, file: &Origin, notes: &mut Notes) -> Result<()> {
        let Some((line, cell)) = self.ambiguous() else { return Ok(()) };
        let cell = text::quoted(cell);
        let may_group = self.ambiguous_comma.is_some() || (are_counts && self.decimal_comma_is_likely);
        if self.proves_comma || (!self.proves_point && may_group) {
            return Err(file
                .at_line(*line)
                .error(format!(
                    "{cell} has either a decimal mark or a thousands separator, and the column does not tell"
                ))
                .fix("give the decimal mark: `--decimal point` for 1,234.5 or `--decimal comma` for 1.234,5"));
        }
        if self.ambiguous_comma.is_some() {
            notes.assume("decimal", "point", "other numbers in the file have one, so commas group thousands");
        } else if !self.proves_point && self.decimal_comma_is_likely {
            notes.warn(format!(
                "{}: {cell} is read with a decimal point; if the point groups thousands, add `--decimal comma`",
                file.at_line(*line)
            ));
        }
        Ok(())
    }
}
