//! One `--vary PATH=VALUES`: a list of values and ranges.

use crate::base::{CpuTime, Millis, Origin, Quantity, Result, text};
use crate::scenario::Setting;

/// The most values of one axis, and the most runs of one sweep.
pub(crate) const MOST_RUNS: usize = 100_000;
/// Decimals are counted in billionths, so that strides add up exactly.
const ONE: i128 = 1_000_000_000;

/// A path and the values that it takes.
#[derive(Clone, Debug)]
pub(crate) struct Axis {
    pub(crate) path: String,
    /// Never empty.
    pub(crate) settings: Vec<Setting>,
}

impl Axis {
    pub(crate) fn parse(written: &str) -> Result<Self> {
        let origin = Origin::flag(format!("--vary {written}"));
        let malformed = || {
            origin
                .error("this takes a path, `=` and values")
                .fix("write a list, like downWindow=60,300,600, or a range with a stride, like target=50..80:5")
        };
        let (path, list) = written.split_once('=').ok_or_else(malformed)?;
        let (path, mut settings) = (path.trim(), Vec::new());
        for item in items(list) {
            if item.is_empty() {
                return Err(malformed());
            }
            for value in expanded(item, MOST_RUNS - settings.len(), &origin)? {
                settings.push(Setting::new(path, &value, &origin)?);
            }
        }
        Ok(Self { path: path.to_owned(), settings })
    }

    /// Refuses a path that is given twice, since the second would silently undo the first.
    pub(crate) fn check_distinct(axes: &[Self]) -> Result<()> {
        match axes.iter().enumerate().find(|(place, axis)| axes[..*place].iter().any(|it| it.path == axis.path)) {
            Some((_, axis)) => Err(axis.settings[0]
                .value
                .error(format!("{} is varied twice", text::quoted(&axis.path)))
                .fix("join the values with commas, as in 10,20,50..80:5")),
            None => Ok(()),
        }
    }
}

/// Splits at the commas outside brackets and quotes.
fn items(list: &str) -> impl Iterator<Item = &str> {
    let (mut depth, mut quote) = (0_usize, None);
    let is_separator = move |character| {
        match (quote, character) {
            (Some(open), _) if character == open => quote = None,
            (Some(_), _) => {}
            (None, '"' | '\'') => quote = Some(character),
            (None, '[' | '{') => depth += 1,
            (None, ']' | '}') => depth = depth.saturating_sub(1),
            (None, _) => return character == ',' && depth == 0,
        }
        false
    };
    list.split(is_separator).map(str::trim)
}

/// How the three parts of a range are read as integers, and its values written back.
#[derive(Clone, Copy)]
enum Notation<'a> {
    /// All have this suffix, so it does not matter whether `m` is minutes or thousandths.
    Decimal(&'a str),
    Duration,
    CpuTime,
    Quantity {
        binary: bool,
    },
}

impl Notation<'_> {
    fn read(self, part: &str) -> Option<i128> {
        match self {
            Self::Decimal(suffix) => match split_suffix(part) {
                (digits, own) if own == suffix || (own.is_empty() && suffix == "%") => decimal(digits),
                (digits, _) => decimal(digits).filter(|value| *value == 0),
            },
            Self::Duration => part.parse::<Millis>().ok().map(|length| length.0.into()),
            Self::CpuTime => part.parse::<CpuTime>().ok().map(|time| (time.0.min(1e9) * 1e9).round() as i128),
            Self::Quantity { .. } => part.parse::<Quantity>().ok().map(|amount| amount.milli().into()),
        }
    }

    fn write(self, value: i128) -> String {
        const MEBI: i128 = 1000 << 20;
        match self {
            Self::Decimal(suffix) => {
                let (sign, size) = (if value < 0 { "-" } else { "" }, value.abs());
                let digits = format!("{sign}{}.{:09}", size / ONE, size % ONE);
                format!("{}{suffix}", digits.trim_end_matches('0').trim_end_matches('.'))
            }
            // CPU time takes neither minutes nor a sum of units.
            Self::Duration if value % 1000 != 0 => format!("{value}ms"),
            Self::Duration => Millis(value as i64).to_string(),
            Self::CpuTime => Self::Decimal("us").write(value * ONE / 1000),
            Self::Quantity { binary: true } if value % MEBI == 0 => format!("{}Mi", value / MEBI),
            Self::Quantity { .. } => Quantity::from_milli(value as i64).to_string(),
        }
    }
}

/// `("1.5", "Gi")`.
pub(crate) fn split_suffix(written: &str) -> (&str, &str) {
    written.split_at(written.find(|it: char| !it.is_ascii_digit() && it != '.' && it != '-').unwrap_or(written.len()))
}

fn decimal(digits: &str) -> Option<i128> {
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let fits = !digits.is_empty() && whole.len() <= 20 && fraction.len() <= 9;
    fits.then(|| format!("{whole}{fraction:0<9}").parse().ok())?
}

/// The values of `FROM..TO:STRIDE`, both ends included; any other item stands for itself.
fn expanded(item: &str, room: usize, origin: &Origin) -> Result<Vec<String>> {
    let too_many = |count: i128| {
        origin
            .error(format!("it has {} values or more; the limit is {MOST_RUNS}", count + (MOST_RUNS - room) as i128))
            .fix("lengthen the stride")
    };
    let is_number = |from: &str| from.trim_start_matches(['-', '.']).starts_with(|it: char| it.is_ascii_digit());
    let Some((from, rest)) = item.split_once("..").filter(|(from, _)| is_number(from)) else {
        return if room > 0 { Ok(vec![item.to_owned()]) } else { Err(too_many(1)) };
    };
    let suffix = [rest.split(':').next().unwrap_or_default(), from].map(|end| split_suffix(end.trim()).1);
    let unit_stride = format!("1{}", suffix[0]);
    let (to, stride) = rest.split_once(':').unwrap_or((rest, &unit_stride));
    let notations = [
        Notation::Decimal(if suffix[0].is_empty() { suffix[1] } else { suffix[0] }),
        Notation::Duration,
        Notation::CpuTime,
        Notation::Quantity { binary: item.contains('i') },
    ];
    let read = |it: Notation<'_>| Some([it.read(from.trim())?, it.read(to.trim())?, it.read(stride.trim())?]);
    let readings = notations.into_iter().filter_map(|notation| Some((notation, read(notation)?)));
    // `500m..2:250m` makes sense as cores only, and `60..10m:1m` as time only.
    let reading = readings.min_by_key(|(_, [from, to, stride])| (to < from, *stride > to - from));
    let refuse = |problem: &str, remedy| Err(origin.error(format!("{} {problem}", text::quoted(item))).fix(remedy));
    match reading {
        None => refuse("is not a range", "write FROM..TO:STRIDE in numbers, durations or quantities: 30s..5m:30s"),
        Some((_, [.., ..=0])) => refuse("has a stride of zero or less", "give it a stride above zero"),
        Some((_, [from, to, _])) if to < from => refuse("runs backward", "put the lower end first"),
        Some((notation, [from, to, stride])) => match (to - from) / stride + 1 {
            count if count > room as i128 => Err(too_many(count)),
            count => Ok((0..count).map(|place| notation.write(from + place * stride)).collect()),
        },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn values(list: &str) -> Result<String> {
        let axis = Axis::parse(&format!("x={list}"))?;
        Ok(axis.settings.iter().map(Setting::value_text).collect::<Vec<_>>().join(" "))
    }

    #[test]
    fn ranges_are_exact_in_every_unit() {
        for (list, expected) in [
            ("0.1..0.5:0.1", "0.1 0.2 0.3 0.4 0.5"),
            ("1, 8..10,50..61:5", "1 8 9 10 50 55 60"),
            ("-10..10:10", "-10 0 10"),
            ("50%..60%:5", "50% 55% 60%"),
            ("0..4m:2m", "0m 2m 4m"),
            ("30s..2m:45s", "30s 1m15s 2m"),
            ("60..3m:1m", "1m 2m 3m"),
            ("500m..1.5:500m", "500m 1 1500m"),
            ("0..1:500m", "0 500m 1"),
            ("512Mi..1.5Gi:512Mi", "512Mi 1024Mi 1536Mi"),
            ("500us..1ms:250us", "500us 750us 1000us"),
        ] {
            assert_eq!(values(list).unwrap(), expected, "{list}");
        }
    }

    #[test]
    fn commas_and_dots_within_a_value_stay_there() {
        assert_eq!(values("[{a: 1, b: 2}],'x,]',../up.csv").unwrap(), r#"[{"a":1,"b":2}] x,] ../up.csv"#);
    }

    #[test]
    fn a_range_that_would_not_end_is_refused() {
        for (list, problem) in [
            ("1..5:0", "stride of zero"),
            ("1..5:-1", "stride of zero"),
            ("5..1", "backward"),
            ("1..x", "not a range"),
            ("1..", "not a range"),
            ("0..99999999999999999999:0.000000001", "the limit is 100000"),
            ("1,,2", "takes a path"),
        ] {
            assert!(values(list).unwrap_err().message().contains(problem), "{list}");
        }
    }
}
