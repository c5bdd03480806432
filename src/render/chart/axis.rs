//! Round numbers and times to label an axis with.

use super::drawing::{Align, Area, Drawing};
use super::font::Font;
use crate::base::{Millis, text};
use crate::render::time_chart::Ink;
use jiff::Timestamp;

const DAY: i64 = 86_400;

/// The distances between time labels that people find round, in seconds.
pub(crate) const TIME_STEPS: [i64; 27] = {
    const HOUR: i64 = 3600;
    [
        1,
        2,
        5,
        10,
        15,
        30,
        60,
        120,
        300,
        600,
        900,
        1800,
        HOUR,
        2 * HOUR,
        3 * HOUR,
        6 * HOUR,
        12 * HOUR,
        DAY,
        2 * DAY,
        7 * DAY,
        14 * DAY,
        30 * DAY,
        60 * DAY,
        180 * DAY,
        365 * DAY,
        1825 * DAY,
        3650 * DAY,
    ]
};

/// A range of values that is finite and not empty, whatever it was made from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Scale {
    pub(super) low: f64,
    pub(super) high: f64,
    step: f64,
}

impl Scale {
    /// From zero to a little above `ceiling`.
    pub(super) fn up_to(ceiling: f64, whole: bool) -> Self {
        let high = if ceiling > 1e-12 { ceiling.min(1e300) } else { 1.0 } * 1.06;
        let step = round_step(high / 6.2);
        Self { low: 0.0, high, step: if whole { step.max(1.0) } else { step } }
    }

    /// Around the finite `values`, with some room at both ends.
    pub(super) fn around(values: impl Iterator<Item = f64> + Clone) -> Self {
        let values = values.filter(|value| value.is_finite()).map(|value| value.clamp(-1e300, 1e300));
        let (low, high) = values.clone().reduce(f64::min).zip(values.reduce(f64::max)).unwrap_or((0.0, 1.0));
        let room = match high - low {
            span if span > high.abs() * 1e-4 + 1e-9 => span * 0.06,
            _ if high.abs() > 1e-9 => high.abs() * 0.1,
            _ => return Self { low: -0.06, high: 1.06, step: 0.5 },
        };
        Self { low: low - room, high: high + room, step: round_step((high - low + 2.0 * room) / 8.0) }
    }

    pub(super) fn share(self, value: f64) -> f64 {
        (value - self.low) / (self.high - self.low)
    }

    /// Each label, and how far along the axis it is.
    pub(super) fn ticks(self, suffix: &str) -> Vec<(f64, String)> {
        let multiples = (self.low / self.step).ceil() as i64..=(self.high / self.step).floor() as i64;
        let values = multiples.map(|multiple| multiple as f64 * self.step);
        // One unit for the whole axis: 5k under 10k, not 5000.
        let size = self.high.abs().max(self.low.abs());
        let label = |value: f64| in_unit_of(if value == 0.0 { 0.0 } else { size }, value, 7) + suffix;
        values.map(|value| (self.share(value), label(value))).collect()
    }
}

/// The least of 1, 2 and 5 times a power of ten that is at least `rough`.
fn round_step(rough: f64) -> f64 {
    let power = libm::exp10(libm::log10(rough).floor());
    [1.0, 2.0, 5.0].into_iter().map(|digit| digit * power).find(|step| *step >= rough).unwrap_or(10.0 * power)
}

/// `1500`, `20k`, `1.5M`.
pub(super) fn short_number(value: f64, digits: i32) -> String {
    in_unit_of(value.abs(), value, digits)
}

fn in_unit_of(size: f64, value: f64, digits: i32) -> String {
    let units = [(1e12, 1e12, "T"), (1e9, 1e9, "G"), (1e6, 1e6, "M"), (1e4, 1e3, "k")];
    match units.into_iter().find(|(from, ..)| size >= *from) {
        _ if size >= 1e15 => format!("{value:.1e}"),
        Some((_, divisor, unit)) => text::significant(value / divisor, digits) + unit,
        None => text::significant(value, digits),
    }
}

#[derive(Debug, PartialEq)]
pub(super) struct TimeTick {
    pub(super) at: Millis,
    pub(super) label: String,
    /// The day or the year, at the first tick and wherever it changes.
    pub(super) context: Option<String>,
}

/// At most a dozen round times: on the clock with a `start`, otherwise since the run began.
pub(super) fn time_ticks(duration: Millis, start: Option<Timestamp>) -> Vec<TimeTick> {
    let mut steps = TIME_STEPS.into_iter().map(Millis::from_secs);
    let step = steps.find(|step| *step * 12 >= duration).unwrap_or(Millis(duration.0 / 10));
    let origin = start.map_or(0, |start| start.as_millisecond());
    let first = (-origin).rem_euclid(step.0.min(Millis::from_secs(DAY).0));
    let (label_format, context_format) = match step.0 / 1000 {
        ..60 => ("%H:%M:%S", "%a %b %-d"),
        60..DAY => ("%H:%M", "%a %b %-d"),
        _ => ("%b %-d", "%Y"),
    };
    let mut last_context = None;
    let tick = |at: i64| {
        let date = start.and_then(|_| Timestamp::from_millisecond(origin + at).ok());
        let context = date.map(|date| date.strftime(context_format).to_string());
        let is_news = std::mem::replace(&mut last_context, context.clone()) != context;
        let label = date.map_or_else(|| Millis(at).to_string(), |date| date.strftime(label_format).to_string());
        TimeTick { at: Millis(at), label, context: context.filter(|_| is_news) }
    };
    (first..=duration.0).step_by(step.0 as usize).map(tick).collect()
}

impl Drawing {
    /// Labels to the left of `plot`, and a line across it at each.
    pub(super) fn value_axis(&mut self, plot: Area, ticks: &[(f64, String)]) {
        for (share, label) in ticks {
            let y = plot.up(*share);
            self.rule((plot.left, y), (plot.right, y), Ink::Grid);
            self.text(label, (plot.left - 14, y + 2), Align::Right, Font::SMALL, Ink::Muted);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(scale: Scale) -> Vec<String> {
        scale.ticks("").into_iter().map(|(_, label)| label).collect()
    }

    #[test]
    fn value_labels_are_round_and_counts_have_no_fractions() {
        assert_eq!(labels(Scale::up_to(0.35, false)), ["0", "0.1", "0.2", "0.3"]);
        assert_eq!(labels(Scale::up_to(2.0, true)), ["0", "1", "2"]);
        assert_eq!(labels(Scale::up_to(15_000.0, true)), ["0", "5k", "10k", "15k"]);
    }

    #[test]
    fn dated_labels_fall_on_the_clock_and_name_each_new_day() {
        let ticks = time_ticks(Millis::from_secs(3 * 3600), "2026-11-27T22:50:00Z".parse().ok());
        assert_eq!((ticks[0].at, ticks[0].label.as_str()), (Millis::from_secs(600), "23:00"));
        let days: Vec<_> = ticks.iter().filter_map(|tick| Some((&*tick.label, tick.context.as_deref()?))).collect();
        assert_eq!(days, [("23:00", "Fri Nov 27"), ("00:00", "Sat Nov 28")]);
    }
}
