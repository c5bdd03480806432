//! A bound on one of the summary's figures, such as `failedPercent <= 0.1`.

use crate::base::{Millis, Origin, Result, text};
use std::fmt;

const COMPARISONS: [&str; 6] = ["<=", ">=", "==", "!=", "<", ">"];

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Requirement {
    /// A path into `summary.json`.
    pub(crate) figure: String,
    comparison: &'static str,
    pub(crate) bound: f64,
    pub(crate) origin: Origin,
}

impl Requirement {
    /// A bound on seconds may be a duration, and one on a percentage may end in `%`.
    pub(crate) fn parse(written: &str, origin: &Origin) -> Result<Self> {
        let parsed = || {
            let written = written.replace('≤', "<=").replace('≥', ">=");
            let (figure, rest) = written.split_at(written.find(['<', '>', '=', '!'])?);
            let rest =
                if rest.starts_with('=') && !rest.starts_with("==") { format!("={rest}") } else { rest.to_owned() };
            let (comparison, bound) = COMPARISONS
                .into_iter()
                .find_map(|comparison| Some((comparison, rest.strip_prefix(comparison)?.trim())))?;
            let figure = Some(figure.trim()).filter(|figure| !figure.is_empty())?;
            let number = bound
                .strip_suffix('%')
                .filter(|_| figure.ends_with("Percent"))
                .unwrap_or(bound)
                .trim()
                .parse::<f64>()
                .ok();
            let duration = || {
                bound
                    .parse()
                    .ok()
                    .filter(|_| figure.contains("Seconds") || figure.contains("seconds"))
                    .map(Millis::as_secs)
            };
            let bound = number.or_else(duration).filter(|bound| bound.is_finite())?;
            Some(Self { figure: figure.to_owned(), comparison, bound, origin: origin.clone() })
        };
        parsed().ok_or_else(|| {
            origin
                .error(format!("{} is not a requirement", text::quoted(written)))
                .fix("write a figure of the summary, a comparison and a number, in quotes: 'failedPercent <= 0.1'")
        })
    }

    /// How far `value` lies on the wrong side of the bound; negative on the right side.
    pub(crate) fn excess(&self, value: f64) -> f64 {
        match self.comparison {
            "<=" | "<" => value - self.bound,
            ">=" | ">" => self.bound - value,
            "==" => (value - self.bound).abs(),
            _ => -(value - self.bound).abs(),
        }
    }

    pub(crate) fn holds_for(&self, value: f64) -> bool {
        match self.comparison {
            "<=" => value <= self.bound,
            ">=" => value >= self.bound,
            "==" => value == self.bound,
            "!=" => value != self.bound,
            "<" => value < self.bound,
            _ => value > self.bound,
        }
    }
}

impl fmt::Display for Requirement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} {}", self.figure, self.comparison, self.bound)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(written: &str) -> Option<String> {
        Requirement::parse(written, &Origin::flag("test")).ok().map(|requirement| requirement.to_string())
    }

    #[test]
    fn bounds_are_read_in_their_figures_units() {
        assert_eq!(parse("failedPercent<=0.1%").unwrap(), "failedPercent <= 0.1");
        assert_eq!(parse(" overloadedSeconds < 1m30s").unwrap(), "overloadedSeconds < 90");
        assert_eq!(parse("reversals = 0").unwrap(), "reversals == 0");
    }

    #[test]
    fn a_bound_in_the_wrong_unit_or_without_a_part_is_refused() {
        for written in
            ["podHours <= 5m", "podHours <= 5%", "podHours", "<= 5", "podHours <=", "podHours =< 5", "podHours < NaN"]
        {
            assert_eq!(parse(written), None, "{written}");
        }
    }
}
