//! A run's load by the minute of a zone's wall clock, where a rush at nine stays at nine when the clocks change.

use crate::base::{Millis, Result};
use crate::k8s::cron::{MINUTES_A_DAY, time_zone};
use crate::scenario::{ASSUMED_START, Plan};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use std::ops::Range;

pub(super) const DAY: i64 = MINUTES_A_DAY as i64;
const MINUTE: Millis = Millis::from_secs(60);
/// The first of January 1970 was a Thursday.
const DAYS_SINCE_A_MONDAY: i64 = 3;

/// Its minutes count from a Monday at 00:00.
pub(super) struct WallClock {
    zone: TimeZone,
    start: Timestamp,
    /// Those of the run.
    pub(super) minutes: Range<i64>,
    /// The highest load in each.
    peaks: Vec<f64>,
    /// The time between the samples of the load, which does not show when within it a rush began.
    pub(super) step: Millis,
}

impl WallClock {
    pub(super) fn new(plan: &Plan, service: usize, zone: &str) -> Result<Self> {
        let (zone, start) = (time_zone(zone)?, plan.start.unwrap_or(ASSUMED_START));
        let mut clock = Self { zone, start, minutes: 0..0, peaks: Vec::new(), step: Millis::ZERO };
        clock.minutes = clock.minute_at(Millis::ZERO)..clock.minute_at(plan.duration);
        let mut peaks = vec![0.0; (clock.minutes.end - clock.minutes.start).max(0) as usize];
        let changes: Vec<_> = plan.services[service].load.changes().take_while(|(at, _)| *at < plan.duration).collect();
        let ends = changes.iter().skip(1).map(|(at, _)| *at).chain([plan.duration]);
        let mut lengths = Vec::new();
        for ((from, load), to) in changes.iter().zip(ends) {
            let minutes = clock.places(clock.minute_at(*from)..clock.minute_at(to - Millis(1)) + 1);
            peaks[minutes].iter_mut().for_each(|peak| *peak = load.max(*peak));
            lengths.push(to - *from);
        }
        // A load that is made of a few steps has no samples, and its times are exact.
        lengths.sort_unstable();
        let usual = lengths[lengths.len() / 2];
        let regular = lengths.iter().filter(|length| **length == usual).count() as i64;
        let is_sampled = 2 * regular * usual.0 > plan.duration.0 && usual <= MINUTE * 60;
        Ok(Self { peaks, step: if is_sampled { usual } else { Millis::ZERO }, ..clock })
    }

    fn minute_of(&self, date: Timestamp) -> i64 {
        (date.as_second() + i64::from(self.zone.to_offset(date).seconds())).div_euclid(60) + DAYS_SINCE_A_MONDAY * DAY
    }

    pub(super) fn minute_at(&self, time: Millis) -> i64 {
        self.minute_of(time.after(self.start).unwrap_or(self.start))
    }

    fn places(&self, minutes: Range<i64>) -> Range<usize> {
        let place = |minute: i64| (minute.min(self.minutes.end) - self.minutes.start).max(0) as usize;
        place(minutes.start)..place(minutes.end.max(minutes.start))
    }

    pub(super) fn peak(&self, minutes: Range<i64>) -> f64 {
        self.peaks[self.places(minutes)].iter().copied().fold(0.0, f64::max)
    }

    /// The minutes that the clocks skip, from the start of the run until a year after its end. No cron line fires in them.
    pub(super) fn skipped(&self) -> impl Iterator<Item = Range<i64>> {
        let changes = self.zone.following(self.start).map(|change| change.timestamp());
        let jumps = changes.map(|at| self.minute_of(at - SignedDuration::from_secs(1)) + 1..self.minute_of(at));
        jumps.take_while(|jump| jump.start < self.minutes.end + 366 * DAY).filter(|jump| !jump.is_empty())
    }
}

/// Monday is 0.
pub(super) fn weekday(day: i64) -> usize {
    day.rem_euclid(7) as usize
}
