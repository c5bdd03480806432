//! When the minimum rises for a rush, how high, and for how long.

use super::rushes::{Rush, Weekdays};
use super::wall_clock::{DAY, WallClock};
use crate::base::Millis;
use crate::k8s::cron::MINUTES_A_WEEK;
use crate::k8s::schedule::Week;
use crate::scenario::{ServicePlan, pods_for};
use crate::study::statistics::quantile;
use std::ops::Range;

/// For a CronJob's own pod to start, and for the HPA's next sync.
const TIME_TO_TAKE_EFFECT: Millis = Millis::from_secs(30);
/// The fewest pods still hold this many times the highest load of the rush.
const GROWTH: f64 = 1.25;
/// One day's rush counts for at most this many times the usual height, and the usual length.
const MOST_OF_THE_USUAL: f64 = 1.5;
/// In minutes. A window outlasts its overload by so much, which gives the HPA time to take over.
const HANDOVER: i64 = 2;
/// Wide windows have so many more minutes before and after, and round times.
const WIDER: (i64, i64) = (1, 10);
const ROUND: i64 = 5;
/// The start-up is measured in windows that last so many minutes more.
const TIME_TO_MEASURE: i64 = 20;
/// Windows share a cron line if their minutes past the hour differ by this much, and the lower minimum is this share.
const ALIKE_MINUTES: i64 = 3;
const ALIKE_SHARE: f64 = 0.8;

/// What a window has to spare.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Caution {
    /// Some minutes, and the pods of `SparePods`.
    Wide,
    /// The pods that hold the rush at the autoscaler's target, and within their proven load.
    SparePods,
    Narrow,
}

pub(super) struct Sizing<'a> {
    service: &'a ServicePlan,
    clock: &'a WallClock,
    /// Today's bounds, and the highest maximum that the search may take.
    min: i32,
    max: i32,
    highest_max: i32,
    pub(super) startup: Millis,
}

struct DailyWindow {
    weekdays: Weekdays,
    /// Since midnight. They may begin on the day before, or end on the next.
    minutes: Range<i64>,
    min: i32,
}

impl<'a> Sizing<'a> {
    pub(super) fn new(service: &'a ServicePlan, clock: &'a WallClock, highest_max: Option<i64>) -> Self {
        let (min, max) = service.config.scalers.hpa.as_ref().map_or((1, 1), |hpa| (hpa.min_replicas, hpa.max_replicas));
        let highest_max = highest_max.and_then(|it| i32::try_from(it).ok()).unwrap_or(max);
        let pod = service.config.pod().startup;
        Self { service, clock, min, max, highest_max, startup: pod.pending + pod.ready + pod.warmup }
    }

    /// It is never below today's minimum, so that a rush has what it had if that minimum falls.
    fn min_for(&self, load: f64, caution: Caution) -> i32 {
        let config = &self.service.config;
        let fewest = pods_for(GROWTH * load, config.pod().capacity(false));
        let per_pod = config.load_per_pod().min(self.service.evidence.allowed_load().unwrap_or(f64::INFINITY));
        let spare = if caution == Caution::Narrow { 0 } else { pods_for(load, per_pod).min(self.max) };
        fewest.max(spare).max(self.min).min(self.highest_max)
    }

    fn window(&self, rush: &Rush, caution: Caution) -> DailyWindow {
        let usual_highest = |values: Vec<f64>| quantile(&values, 1.0).min(MOST_OF_THE_USUAL * quantile(&values, 0.5));
        let all = || rush.occurrences.iter();
        let peak = usual_highest(all().map(|it| it.peak(HANDOVER, self.clock)).collect());
        let length = usual_highest(all().map(|it| (it.minutes.end - it.minutes.start) as f64).collect()).ceil() as i64;
        let starts = || all().map(|it| it.minutes.start);
        let (first, last) = (starts().min().unwrap_or(0), starts().max().unwrap_or(0));
        // Another day may lie outside of those that were seen, the more likely the fewer they are.
        let unseen = 2 * (last - first) / rush.occurrences.len() as i64;
        let in_minutes = |time: Millis| (time.0 + 59_999) / 60_000;
        let mut start = first - unseen - in_minutes(self.startup + TIME_TO_TAKE_EFFECT + self.clock.step);
        let mut end = last + unseen + length + HANDOVER;
        if caution == Caution::Wide {
            start = (start - WIDER.0).div_euclid(ROUND) * ROUND;
            end = (end + WIDER.1 + ROUND - 1).div_euclid(ROUND) * ROUND;
        }
        DailyWindow { weekdays: rush.weekdays, minutes: start..end, min: self.min_for(peak, caution) }
    }

    pub(super) fn week(&self, rushes: &[Rush], caution: Caution) -> Week {
        self.week_of(made_alike(rushes.iter().map(|rush| self.window(rush, caution)).collect()))
    }

    /// Windows that last long enough for their pods to be ready, however slow their nodes are.
    pub(super) fn for_measuring(&self, rushes: &[Rush]) -> Week {
        let longer =
            |it: DailyWindow| DailyWindow { minutes: it.minutes.start..it.minutes.end + TIME_TO_MEASURE, ..it };
        self.week_of(rushes.iter().map(|rush| longer(self.window(rush, Caution::SparePods))).collect())
    }

    fn week_of(&self, windows: Vec<DailyWindow>) -> Week {
        let of_week = |minutes: Range<i64>| {
            let start = minutes.start.rem_euclid(MINUTES_A_WEEK as i64) as usize;
            start..start + (minutes.end - minutes.start) as usize
        };
        let mut week = Week::default();
        for DailyWindow { weekdays, minutes, min } in windows {
            for day in (0..7).filter(|day| weekdays[*day as usize]) {
                week.raise(of_week(day * DAY + minutes.start..day * DAY + minutes.end), min);
            }
        }
        // A start or an end in the skipped hour would be missed once a year, so that hour keeps one minimum.
        for skipped in self.clock.skipped().map(|it| of_week(it.start - 1..it.end)) {
            let highest = skipped.clone().map(|minute| week.at(minute)).max().unwrap_or(0);
            week.raise(skipped, highest);
        }
        week
    }
}

/// A rush that comes each hour is a little different in each. One window for all of them is easier to review.
fn made_alike(mut windows: Vec<DailyWindow>) -> Vec<DailyWindow> {
    windows.sort_by_key(|window| (-window.min, window.minutes.start));
    let mut alike = Vec::new();
    while let Some(&DailyWindow { weekdays, minutes: Range { start, end }, min }) = windows.first() {
        // The whole hours from the first window to another, in minutes.
        let shift = |other: &DailyWindow| (other.minutes.start - start + 30).div_euclid(60) * 60;
        let shifted = |other: &DailyWindow| other.minutes.start - shift(other)..other.minutes.end - shift(other);
        let is_alike = |other: &mut DailyWindow| {
            let minutes = shifted(other);
            let is_near = (minutes.start - start).abs() <= ALIKE_MINUTES && (minutes.end - end).abs() <= ALIKE_MINUTES;
            is_near && other.weekdays == weekdays && f64::from(other.min) >= ALIKE_SHARE * f64::from(min)
        };
        let group: Vec<_> = windows.extract_if(.., is_alike).collect();
        let widest = group.iter().map(shifted).fold(start..end, |a, b| a.start.min(b.start)..a.end.max(b.end));
        let widened = |it| DailyWindow { weekdays, minutes: widest.start + shift(it)..widest.end + shift(it), min };
        alike.extend(group.iter().map(widened));
    }
    alike
}
