//! Follows the order of a series' times. Only that order can tell apart the two passes through the hour that repeats
//! when daylight saving ends.

use super::dates::{Anchor, DAY, HOUR, Stamp};
use crate::base::Millis;
use jiff::Timestamp;
use jiff::tz::{AmbiguousOffset, Offset, TimeZone};

/// Logs are written as requests end, so they are out of order by this much.
const OUT_OF_ORDER: Millis = Millis::from_secs(300);

#[derive(Debug, Default)]
pub(super) struct TimeOrder {
    first: Option<Millis>,
    previous: Millis,
    /// The last difference between two times that was not zero.
    last_step: Millis,
    /// Midnights passed, for times without a date.
    days: i64,
    /// The lines and times at which the series went back by what could be a change of clocks.
    repeats: Vec<(u64, Millis)>,
    is_shuffled: bool,
}

impl TimeOrder {
    /// Converts the next time to milliseconds since 1970 in UTC if it has a date, and since the start otherwise.
    pub(super) fn place(&mut self, stamp: Stamp, zone: Option<&TimeZone>, line: u64) -> Millis {
        let time = match (stamp.anchor, zone) {
            (Anchor::Local, Some(zone)) => self.in_zone(stamp.time, zone),
            (Anchor::Midnight, _) if self.first.is_some() => {
                let move_if_same_day = stamp.time + DAY * self.days - self.previous;
                self.days += i64::from(move_if_same_day < HOUR * -12) - i64::from(move_if_same_day > HOUR * 12);
                stamp.time + DAY * self.days
            }
            _ => stamp.time,
        };
        if self.first.is_some() {
            if stamp.anchor == Anchor::Local && zone.is_none() {
                self.watch_for_repeat(time, line);
            }
            if time != self.previous {
                self.last_step = time - self.previous;
            }
        }
        self.first.get_or_insert(time);
        self.previous = time;
        time
    }

    /// The line and time at which an otherwise ordered series goes through an hour again.
    pub(super) fn repeated_hour(&self) -> Option<(u64, Millis)> {
        self.repeats.first().copied().filter(|_| !self.is_shuffled)
    }

    /// How far `time` is beyond the previous one, in the direction in which the file runs.
    fn advance(&self, time: Millis) -> Millis {
        let is_newest_first = self.first.is_some_and(|first| self.previous + OUT_OF_ORDER < first);
        if is_newest_first { self.previous - time } else { time - self.previous }
    }

    fn turns_back(&self, time: Millis) -> bool {
        let advance = self.advance(time);
        advance < OUT_OF_ORDER * -1 || (advance == Millis::ZERO && self.last_step.0.abs() == HOUR.0)
    }

    fn in_zone(&self, wall_time: Millis, zone: &TimeZone) -> Millis {
        let Ok(as_if_utc) = Timestamp::from_millisecond(wall_time.0) else { return wall_time };
        let at = |offset: Offset| wall_time - Millis::from_secs(offset.seconds().into());
        match zone.to_ambiguous_timestamp(Offset::UTC.to_datetime(as_if_utc)).offset() {
            AmbiguousOffset::Unambiguous { offset } | AmbiguousOffset::Gap { before: offset, .. } => at(offset),
            AmbiguousOffset::Fold { before, .. } if self.first.is_none() => at(before),
            AmbiguousOffset::Fold { before, after } => {
                let rank = |time: Millis| (self.turns_back(time), self.advance(time).0.abs());
                std::cmp::min_by_key(at(before), at(after), |time| rank(*time))
            }
        }
    }

    fn watch_for_repeat(&mut self, time: Millis, line: u64) {
        if self.is_shuffled || !self.turns_back(time) || self.first == Some(self.previous) {
            return;
        }
        let last_step = Millis(self.last_step.0.abs());
        let true_advance = self.advance(time) + HOUR;
        // With few samples an hour, a swapped or doubled row looks the same. Clocks only change at night, so by day the
        // test is stricter.
        let is_night = !(4..23).contains(&(time.0.rem_euclid(DAY.0) / HOUR.0));
        let fits = true_advance >= OUT_OF_ORDER * -1
            && if is_night {
                true_advance <= (last_step * 2).max(OUT_OF_ORDER * 3)
            } else {
                true_advance <= OUT_OF_ORDER * 3
            };
        let is_new_year = self.repeats.last().is_none_or(|(_, last)| (time - *last).0.abs() > (DAY * 300).0);
        if fits && is_new_year {
            self.repeats.push((line, time));
        } else if time != self.previous {
            self.is_shuffled = true;
        }
    }
}
