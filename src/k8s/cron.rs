//! Cron lines as KEDA and CronJobs read them, and the cron scaler's window by KEDA's `pkg/scalers/cron_scaler.go`.

use crate::base::{Error, Result, text};
use croner::Cron;
use croner::parser::{CronParser, Seconds, Year};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use std::sync::Arc;

/// How many starts and ends that change nothing are looked through at a time.
const LONGEST_SEARCH: usize = 2000;

/// Enough for five weeks of daily windows.
const EDGES_EXAMINED: usize = 70;
const MOST_WINDOWS_LISTED: usize = 7;
const DAY: SignedDuration = SignedDuration::from_hours(24);
/// The last second before a Monday.
const A_MONDAY: Timestamp = Timestamp::constant(1_767_571_199, 0);

pub(crate) const MINUTES_A_DAY: usize = 1440;
pub(crate) const MINUTES_A_WEEK: usize = 7 * MINUTES_A_DAY;

/// The times of one cron line in a time zone.
#[derive(Clone, Debug)]
pub(crate) struct Recurrence {
    written: String,
    zone_name: String,
    zone: TimeZone,
    line: Arc<Cron>,
}

impl PartialEq for Recurrence {
    fn eq(&self, other: &Self) -> bool {
        (&self.written, &self.zone_name) == (&other.written, &other.zone_name)
    }
}

impl Recurrence {
    pub(crate) fn new(written: &str, zone_name: &str) -> Result<Self> {
        let (zone, line) = (time_zone(zone_name)?, Arc::new(schedule(written)?));
        // Go reads the name from a file, so its case matters there.
        let zone_name = zone.iana_name().unwrap_or(zone_name).to_owned();
        Ok(Self { written: written.to_owned(), zone_name, zone, line })
    }

    pub(crate) fn written(&self) -> &str {
        &self.written
    }

    pub(crate) fn zone_name(&self) -> &str {
        &self.zone_name
    }

    pub(crate) fn times_after(&self, after: Timestamp) -> impl Iterator<Item = Timestamp> {
        std::iter::successors(Some(after), |time| next(&self.zone, &self.line, *time)).skip(1)
    }

    /// Its times on the wall clock, in minutes since Monday 00:00. `None` if it names days of the month, or months.
    pub(crate) fn minutes_of_week(&self) -> Option<Vec<usize>> {
        let times = std::iter::successors(Some(A_MONDAY), |time| next(&TimeZone::UTC, &self.line, *time)).skip(1);
        let minutes = times.map(|time| time.duration_since(A_MONDAY).as_mins() as usize);
        let is_weekly = self.written.split_whitespace().skip(2).take(2).all(|field| ["*", "?"].contains(&field));
        is_weekly.then(|| minutes.take_while(|minute| *minute < MINUTES_A_WEEK).collect())
    }
}

/// The times between a cron trigger's `start` and `end`.
#[derive(Clone, Debug)]
pub(crate) struct CronWindow {
    zone: TimeZone,
    start: Arc<Cron>,
    end: Arc<Cron>,
}

impl CronWindow {
    pub(super) fn new(zone: TimeZone, start: Cron, end: Cron) -> Self {
        Self { zone, start: Arc::new(start), end: Arc::new(end) }
    }

    pub(super) fn between(start: &Recurrence, end: &Recurrence) -> Self {
        Self { zone: start.zone.clone(), start: start.line.clone(), end: end.line.clone() }
    }

    /// Whether the next end comes no later than the next start.
    pub(crate) fn contains(&self, at: Timestamp) -> bool {
        self.next_edge(at).is_some_and(|(_, is_end)| is_end)
    }

    /// A later time before which [`Self::contains`] keeps its answer: the time at which it changes,
    /// unless that is thousands of starts or ends away.
    pub(crate) fn next_change(&self, after: Timestamp) -> Option<Timestamp> {
        let (mut edge, inside) = self.next_edge(after)?;
        for _ in 0..LONGEST_SEARCH {
            match self.next_edge(edge) {
                Some((next, is_end)) if is_end == inside => edge = next,
                _ => break,
            }
        }
        Some(edge)
    }

    /// The first windows of a week, as the wall clock shows them: `Monday 08:00 to 19:00`.
    pub(crate) fn first_windows(&self) -> Vec<String> {
        let wall = self.on_the_wall_clock();
        let mut windows = Vec::new();
        let mut opens =
            wall.next_change(A_MONDAY).and_then(|at| if wall.contains(at) { Some(at) } else { wall.next_change(at) });
        let first = opens.unwrap_or(A_MONDAY);
        while let Some(from) = opens.filter(|from| from.duration_since(first) < DAY * 7 && wall.contains(*from)) {
            let Some(to) = wall.next_change(from).filter(|to| !wall.contains(*to)) else { break };
            if windows.len() == MOST_WINDOWS_LISTED {
                windows.push("and so on".to_owned());
                break;
            }
            windows.push(in_words(from, to));
            opens = wall.next_change(to);
        }
        windows
    }

    /// A clause that says what it does and hardly was meant to, such as "stays active from Friday 08:00 to Sunday 19:00".
    pub(crate) fn surprise(&self) -> Option<String> {
        let wall = self.on_the_wall_clock();
        let mut opened = next(&wall.zone, &wall.start, A_MONDAY)?;
        let (mut edge, mut was_end) = (opened, false);
        let mut windows = Vec::new();
        for _ in 0..EDGES_EXAMINED {
            let (next, is_end) = wall.next_edge(edge)?;
            if is_end == was_end {
                let change = wall.next_change(edge).filter(|change| wall.contains(*change) != is_end);
                return Some(match (is_end, change) {
                    (true, Some(closes)) => format!("stays active from {}", in_words(opened, closes)),
                    (true, None) => "is active nearly all the time".to_owned(),
                    (false, Some(opens)) => format!("is not active from {}", in_words(edge, opens)),
                    (false, None) => "is hardly ever active".to_owned(),
                });
            }
            if is_end {
                windows.push((opened, next))
            } else {
                opened = next
            }
            (edge, was_end) = (next, is_end);
        }
        // Windows of some hours, of which one runs through the days that both schedules leave out.
        let length = |(from, to): &&(Timestamp, Timestamp)| to.duration_since(*from);
        let (shortest, longest) = (windows.iter().min_by_key(length)?, windows.iter().rev().max_by_key(length)?);
        (length(&shortest) < DAY && length(&longest) >= length(&shortest) + DAY)
            .then(|| format!("stays active from {}", in_words(longest.0, longest.1)))
    }

    /// The same schedules without daylight saving.
    fn on_the_wall_clock(&self) -> Self {
        Self { zone: TimeZone::UTC, ..self.clone() }
    }

    /// The next start or end, and whether it is an end.
    fn next_edge(&self, after: Timestamp) -> Option<(Timestamp, bool)> {
        let (start, end) = (next(&self.zone, &self.start, after)?, next(&self.zone, &self.end, after)?);
        Some((start.min(end), end <= start))
    }
}

/// The cron library of KEDA and Kubernetes matches the wall clock: a time that daylight saving skips does not
/// fire, and one that it repeats fires twice. So each stretch of one offset is searched alone.
fn next(zone: &TimeZone, schedule: &Cron, after: Timestamp) -> Option<Timestamp> {
    let (mut from, mut inclusive) = (Timestamp::from_second(after.as_second()).ok()?, false);
    loop {
        let offset = zone.to_offset(from);
        let on_the_wall = schedule.find_next_occurrence(&offset.to_datetime(from), inclusive).ok()?;
        let found = offset.to_timestamp(on_the_wall).ok()?;
        match zone.following(from).next().map(|transition| transition.timestamp()) {
            Some(shift) if shift <= found => (from, inclusive) = (shift, true),
            _ => return Some(found),
        }
    }
}

fn in_words(from: Timestamp, to: Timestamp) -> String {
    let form = if to.duration_since(from) < DAY * 7 { "%A %H:%M" } else { "%-d %B %H:%M" };
    let is_one_day = from.as_second() / DAY.as_secs() == to.as_second() / DAY.as_secs();
    format!("{} to {}", from.strftime(form), to.strftime(if is_one_day { "%H:%M" } else { form }))
}

pub(crate) fn time_zone(name: &str) -> Result<TimeZone> {
    TimeZone::get(name).map_err(|_| {
        Error::new(format!("{} is not a time zone", text::quoted(name)))
            .fix("write an IANA name, like Europe/Berlin or Etc/UTC")
    })
}

pub(super) fn five_fields() -> CronParser {
    CronParser::builder().seconds(Seconds::Disallowed).year(Year::Disallowed).sloppy_ranges(true).build()
}

pub(super) fn schedule(written: &str) -> Result<Cron> {
    let refusal = |why: &str| {
        Error::new(format!("{} {why}", text::quoted(written)))
            .fix("write minute, hour, day, month and weekday (0 to 6), like `30 8 * * 1-5`")
    };
    let words = |field| str::split(field, [' ', '\t', ',', '-', '/', '*', '?']);
    let is_plain = |word: &str| {
        word.chars().all(|c| c.is_ascii_digit()) || word.len() == 3 && word.chars().all(|c| c.is_ascii_alphabetic())
    };
    let weekdays = written.split_whitespace().nth(4).and_then(|field| field.split('/').next()).unwrap_or_default();
    if !words(written).all(is_plain) || words(weekdays).any(|day| day == "7") {
        return Err(refusal("uses what KEDA and CronJobs do not know, such as L, W, #, @ or weekday 7"));
    }
    let schedule =
        five_fields().parse(written).map_err(|cause| refusal(&format!("is not a cron schedule ({cause})")))?;
    match schedule.find_next_occurrence(&jiff::civil::date(2000, 1, 1).at(0, 0, 0, 0), true) {
        Ok(_) => Ok(schedule),
        Err(_) => Err(refusal("names a day that never comes")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn berlin(start: &str, end: &str) -> CronWindow {
        CronWindow::new(time_zone("Europe/Berlin").unwrap(), schedule(start).unwrap(), schedule(end).unwrap())
    }

    fn utc(time: &str) -> Timestamp {
        format!("2026-{time}Z").parse().unwrap()
    }

    #[test]
    fn a_window_holds_its_start_but_not_its_end_in_winter_and_summer() {
        let office = berlin("0 8 * * MON-FRI", "0 18 * * 1-5");
        for (time, inside) in [
            ("01-05T06:59:59.9", false),
            ("01-05T07:00:00", true),
            ("01-05T16:59:59", true),
            ("01-05T17:00:00", false),
            ("01-10T12:00:00", false),
            ("07-06T06:00:00", true),
            ("07-06T16:00:00", false),
        ] {
            assert_eq!(office.contains(utc(time)), inside, "{time}");
        }
        assert_eq!(office.next_change(utc("01-09T17:00:00")), Some(utc("01-12T07:00:00")));
    }

    #[test]
    fn a_start_inside_the_window_closes_it_until_that_start() {
        let twice = berlin("0 8,10 * * *", "0 18 * * *");
        assert_eq!(twice.next_change(utc("01-05T00:00:00")), Some(utc("01-05T09:00:00")));
    }

    #[test]
    fn starts_and_ends_that_do_not_take_turns_are_a_surprise() {
        for (start, end, surprise) in [
            ("0 8 * * 1-5", "0 19 * * 1-5", None),
            ("0 22 * * 1-5", "0 6 * * 2-6", None),
            ("0 8 * * 1", "0 19 * * 5", None),
            ("30 * * * *", "45 * * * *", None),
            ("0 0 25 * *", "0 0 5 * *", None),
            ("0 8 * * 1-5", "0 19 * * *", Some("stays active from Friday 08:00 to Sunday 19:00")),
            ("0 8 * * *", "0 19 * * 1-5", Some("is not active from Saturday 08:00 to Monday 08:00")),
            ("* 8 * * *", "0 19 * * *", Some("is not active from Monday 08:00 to 08:59")),
            ("0 22 * * 1-5", "0 6 * * 1-5", Some("stays active from Friday 22:00 to Monday 06:00")),
            ("0 0 * * 1", "0 0 * * *", Some("is active nearly all the time")),
        ] {
            assert_eq!(berlin(start, end).surprise().as_deref(), surprise, "{start} to {end}");
        }
    }

    #[test]
    fn a_skipped_time_does_not_fire_and_a_repeated_one_fires_twice() {
        let night = berlin("15 2 * * *", "45 2 * * *");
        assert_eq!(night.next_change(utc("03-28T12:00:00")), Some(utc("03-30T00:15:00")));
        assert!(night.contains(utc("10-25T00:30:00")) && night.contains(utc("10-25T01:30:00")));
        assert!(!night.contains(utc("10-25T01:00:00")));
    }

    #[test]
    fn schedules_that_keda_cannot_follow_are_refused() {
        for written in
            ["", "@daily", "0 0 8 * * *", "0 8 L * *", "0 8 * * 7", "0 25 * * *", "0 0 30 2 *", "*/0 * * * *"]
        {
            assert!(schedule(written).is_err(), "{written}");
        }
    }
}
