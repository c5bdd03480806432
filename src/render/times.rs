//! Lengths of time and instants, for people.

use crate::base::Millis;
use crate::base::text::significant;
use crate::scenario::Plan;
use jiff::Timestamp;

/// A length of time for people: to the second, and above a day to the minute.
pub(crate) fn span(seconds: f64) -> String {
    let step = match seconds {
        ..10.0 => 0.1,
        ..86_400.0 => 1.0,
        _ => 60.0,
    };
    Millis::from_secs_f64((seconds / step).round() * step).to_string()
}

/// An instant as `explain --at` takes it, with its date if the run has one.
pub(crate) fn instant(plan: &Plan, seconds: f64) -> String {
    let time = Millis::from_secs_f64(seconds.ceil());
    plan.date_of(time).map_or_else(|| time.to_string(), |date| format!("{time} ({})", to_the_minute(date)))
}

pub(crate) fn to_the_minute(date: Timestamp) -> String {
    date.strftime("%Y-%m-%d %H:%M UTC").to_string()
}

/// A response time: `42 ms`, `1.25 s`, `2m30s`.
pub(crate) fn latency(seconds: f64) -> String {
    match seconds {
        ..0.9995 => format!("{} ms", significant(1e3 * seconds, 3)),
        ..60.0 => format!("{} s", significant(seconds, 3)),
        _ => span(seconds),
    }
}
