//! A minimum for each minute of a week on the wall clock, and the fewest cron lines that say it.

use super::{BoundsPatch, Window, is_same_zone};
use crate::k8s::cron::{MINUTES_A_DAY as DAY, MINUTES_A_WEEK as WEEK, Recurrence};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

/// By the minute since Monday 00:00. Zero where nothing raises the minimum.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Week(Vec<i32>);

/// A time of one minimum. Its end may lie in the next week.
type Stretch = (Range<usize>, i32);

impl Default for Week {
    fn default() -> Self {
        Self(vec![0; WEEK])
    }
}

impl Week {
    /// `None` unless all repeat each week, in one time zone. Where windows overlap, the highest holds.
    pub(crate) fn of_windows(windows: &[Window]) -> Option<Self> {
        let mut week = Self::default();
        for window in windows {
            if !is_same_zone(window.zone(), windows[0].zone()) {
                return None;
            }
            let own = Self::of_changes([(&window.end, 0), (&window.start, window.min)])?;
            week.0.iter_mut().zip(own.0).for_each(|(highest, min)| *highest = min.max(*highest));
        }
        Some(week)
    }

    /// Each value holds until the next change. `None` unless all repeat each week.
    pub(in crate::k8s) fn of_changes<'a>(changes: impl IntoIterator<Item = (&'a Recurrence, i32)>) -> Option<Self> {
        let mut by_minute = BTreeMap::new();
        for (when, value) in changes {
            by_minute.extend(when.minutes_of_week()?.into_iter().map(|minute| (minute, value)));
        }
        let mut week = Self(vec![*by_minute.values().next_back()?; WEEK]);
        let ends = by_minute.keys().skip(1).chain([&WEEK]);
        by_minute.iter().zip(ends).for_each(|((start, value), end)| week.0[*start..*end].fill(*value));
        Some(week)
    }

    pub(crate) fn at(&self, minute: usize) -> i32 {
        self.0[minute % WEEK]
    }

    /// The minutes may run on into the next week.
    pub(crate) fn raise(&mut self, minutes: Range<usize>, min: i32) {
        minutes.for_each(|minute| self.0[minute % WEEK] = min.max(self.at(minute)));
    }

    pub(crate) fn highest(&self) -> i32 {
        self.0.iter().copied().max().unwrap_or(0)
    }

    pub(crate) fn covers(&self, other: &Self) -> bool {
        self.0.iter().zip(&other.0).all(|(own, other)| own >= other)
    }

    /// What it adds to a minimum of `lowest`. `None` unless that is its lowest value.
    pub(in crate::k8s) fn above(mut self, lowest: i32) -> Option<Self> {
        self.0.iter().min().filter(|min| **min == lowest)?;
        self.0.iter_mut().filter(|min| **min == lowest).for_each(|min| *min = 0);
        Some(self)
    }

    /// A week that never changes has none.
    fn stretches(&self) -> Vec<Stretch> {
        let starts: Vec<_> = (0..WEEK).filter(|minute| self.at(*minute) != self.at(minute + WEEK - 1)).collect();
        let ends = starts.iter().copied().skip(1).chain(starts.first().map(|first| first + WEEK));
        starts.iter().zip(ends).map(|(start, end)| (*start..end, self.at(*start))).collect()
    }

    /// No two overlap, and they are in the order of the day. `zone` must be a valid name.
    pub(crate) fn windows(&self, zone: &str) -> Vec<Window> {
        let raised = self.stretches().into_iter().filter(|(_, min)| *min > 0);
        let window = |(start, end, min): (String, String, i32)| {
            Some(Window { start: Recurrence::new(&start, zone).ok()?, end: Recurrence::new(&end, zone).ok()?, min })
        };
        cron_lines(raised).into_iter().filter_map(window).collect()
    }

    /// One for each change of a minimum that is otherwise `lowest`.
    pub(super) fn patches(mut self, lowest: i32, zone: &str) -> Vec<BoundsPatch> {
        self.raise(0..WEEK, lowest);
        let mut changes: Vec<_> = self.stretches().into_iter().map(|(it, min)| (it.start..it.start, min)).collect();
        if changes.is_empty() {
            changes.push((0..0, self.at(0)));
        }
        let patch = |(start, _, min): (String, String, i32)| {
            Some(BoundsPatch { when: Recurrence::new(&start, zone).ok()?, min: Some(min), max: None })
        };
        cron_lines(changes).into_iter().filter_map(patch).collect()
    }
}

/// The starts and ends of the stretches, each with its minimum. Those that differ only in their day or hour share a line.
fn cron_lines(stretches: impl IntoIterator<Item = Stretch>) -> Vec<(String, String, i32)> {
    let weekday = |minute: usize| (minute / DAY + 1) % 7;
    let mut by_time = BTreeMap::<_, [BTreeSet<usize>; 2]>::new();
    for (time, min) in stretches {
        let [start_days, end_days] = by_time.entry((time.start % DAY, time.len(), min)).or_default();
        start_days.insert(weekday(time.start));
        end_days.insert(weekday(time.end));
    }
    let mut by_minute = BTreeMap::<_, Vec<usize>>::new();
    for ((start, length, min), days) in by_time {
        by_minute.entry((start % 60, length, min, days)).or_default().push(start);
    }
    let mut groups: Vec<_> = by_minute.into_iter().collect();
    groups.sort_by_key(|(_, starts)| starts[0]);
    let lines = groups.into_iter().map(|((_, length, min, [start_days, end_days]), starts)| {
        let line = |later: usize, days: &BTreeSet<usize>| {
            let hours = starts.iter().map(|start| (start + later) % DAY / 60).collect();
            format!("{} {} * * {}", (starts[0] + later) % 60, field(&hours, 24), field(days, 7))
        };
        (line(0, &start_days), line(length, &end_days), min)
    });
    lines.collect()
}

/// Numbers and ranges, or `*` for all `count` values.
fn field(values: &BTreeSet<usize>, count: usize) -> String {
    if values.len() == count {
        return "*".to_owned();
    }
    let values: Vec<_> = values.iter().collect();
    let runs = values.chunk_by(|a, b| **a + 1 == **b).map(|run| match run {
        [only] => only.to_string(),
        _ => format!("{}-{}", run[0], run[run.len() - 1]),
    });
    runs.collect::<Vec<_>>().join(",")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::k8s::cron::CronWindow;
    use crate::k8s::schedule::UTC;
    use crate::testing::seeded;
    use proptest::prelude::*;

    fn lines(week: &Week) -> Vec<String> {
        let line = |it: &Window| format!("{} | {} | {}", it.start.written(), it.end.written(), it.min);
        week.windows(UTC).iter().map(line).collect()
    }

    #[test]
    fn days_and_hours_share_a_line_and_a_window_over_midnight_ends_on_the_next_day() {
        let (mut nights, mut hours) = (Week::default(), Week::default());
        (0..5).for_each(|day| nights.raise(day * DAY + 1430..day * DAY + 1460, 9));
        assert_eq!(lines(&nights), ["50 23 * * 1-5 | 20 0 * * 2-6 | 9"]);
        (0..7 * 24).for_each(|hour| hours.raise(60 * hour + 57..60 * hour + 65, 4));
        assert_eq!(lines(&hours), ["57 * * * * | 5 * * * * | 4"]);
    }

    proptest! {
        #![proptest_config(seeded(24))]

        #[test]
        fn windows_patches_and_keda_all_give_the_week_again(
            raised in prop::collection::vec((0..DAY, 1..900usize, 3..6, 1..128u8), 1..5),
        ) {
            let mut week = Week::default();
            for (start, length, min, days) in raised {
                for day in (0..7).filter(|day| days >> day & 1 == 1) {
                    week.raise(day * DAY + start..day * DAY + start + length, min);
                }
            }
            prop_assume!(week.0.contains(&0));
            let windows = week.windows(UTC);
            prop_assert_eq!(Week::of_windows(&windows), Some(week.clone()));

            let patches = week.clone().patches(2, UTC);
            let patched = Week::of_changes(patches.iter().map(|it| (&it.when, it.min.unwrap()))).unwrap();
            prop_assert_eq!(patched.above(2), Some(week.clone()));

            let monday: jiff::Timestamp = "2026-01-05T00:00:00Z".parse().unwrap();
            for minute in (0..WEEK).step_by(97) {
                let at = monday + jiff::SignedDuration::from_mins(minute as i64);
                let open = windows.iter().filter(|it| CronWindow::between(&it.start, &it.end).contains(at));
                prop_assert_eq!(open.map(|it| it.min).max().unwrap_or(0), week.at(minute));
            }
        }
    }
}
