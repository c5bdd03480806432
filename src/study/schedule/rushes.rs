//! The overloads that begin at one time of day on so many days that it is no chance.

use super::observed::Overload;
use super::wall_clock::{DAY, WallClock, weekday};
use crate::base::Millis;
use crate::study::statistics::quantile;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

/// The beginnings of one rush lie within one of these numbers of minutes.
const SPREADS: [i64; 6] = [3, 6, 12, 24, 45, 75];
/// A rush must come on this share of its days.
const LEAST_SHARE_OF_DAYS: f64 = 2.0 / 3.0;
/// Overloads at random times may give this many rushes, on average.
const MOST_CHANCE_RUSHES: f64 = 0.02;
/// How many spreads and sets of days get their chance: of the usual sets, and of any set.
const USUAL_PATTERNS: f64 = 20.0;
const ANY_PATTERNS: f64 = 300.0;
/// Overloads are likelier at some hours, so they are also counted within so many minutes of a rush.
const NEARBY: i64 = 180;
/// A rush with less than this share of the worst one's excess is not worth a window.
const LEAST_SHARE_OF_EXCESS: f64 = 0.02;
/// On a day without an overload, the rush still came if the load reached this share of the rush's lowest peak.
const NEAR_THE_PEAK: f64 = 0.85;
/// An overload that is this close to a rush's is taken to be the same, in another run.
const SAME_OVERLOAD: Millis = Millis::from_secs(300);

/// From Monday.
pub(super) type Weekdays = [bool; 7];
const WORKDAYS: Weekdays = [true, true, true, true, true, false, false];
const WEEKEND: Weekdays = [false, false, false, false, false, true, true];

/// A rush on one day.
#[derive(Clone, Debug)]
pub(super) struct Occurrence {
    pub(super) day: i64,
    /// Of its overload, since the day's midnight. They may run into the next day.
    pub(super) minutes: Range<i64>,
    overload: Overload,
}

#[derive(Clone, Debug)]
pub(super) struct Rush {
    pub(super) weekdays: Weekdays,
    /// In order, and at least two.
    pub(super) occurrences: Vec<Occurrence>,
}

impl Occurrence {
    /// The highest load from its beginning until `more` minutes after its end.
    pub(super) fn peak(&self, more: i64, clock: &WallClock) -> f64 {
        clock.peak(self.day * DAY + self.minutes.start..self.day * DAY + self.minutes.end + more)
    }
}

impl Rush {
    /// The first two thirds, which it is learnt from.
    pub(super) fn earlier(&self) -> &[Occurrence] {
        &self.occurrences[..2 * self.occurrences.len() / 3]
    }

    pub(super) fn later(&self) -> &[Occurrence] {
        &self.occurrences[self.earlier().len()..]
    }

    pub(super) fn on_earlier_days(&self) -> Self {
        Self { weekdays: self.weekdays, occurrences: self.earlier().to_vec() }
    }

    pub(super) fn excess(&self) -> f64 {
        self.occurrences.iter().map(|it| it.overload.excess).sum()
    }

    /// What the overloads of some run come to, around its later occurrences.
    pub(super) fn later_excess(&self, overloads: &[Overload]) -> f64 {
        let is_near = |other: &&Overload| {
            let mut own = self.later().iter().map(|it| it.overload);
            own.any(|own| other.from < own.to + SAME_OVERLOAD && own.from < other.to + SAME_OVERLOAD)
        };
        overloads.iter().filter(is_near).map(|overload| overload.excess).sum()
    }
}

/// The overloads that no rush explains yet, by the minute of the day in which they begin, each with its day.
type ByMinute = BTreeMap<i64, Vec<(i64, Overload)>>;

pub(super) fn find(overloads: &[Overload], clock: &WallClock) -> Vec<Rush> {
    let mut unexplained = ByMinute::new();
    for overload in overloads {
        let minute = clock.minute_at(overload.from);
        unexplained.entry(minute.rem_euclid(DAY)).or_default().push((minute.div_euclid(DAY), *overload));
    }
    let mut rushes = Vec::new();
    // Each rush that is found leaves fewer overloads to chance, so a fainter one may then stand out.
    loop {
        let times = unexplained.keys().flat_map(|first| SPREADS.map(|spread| *first..first + spread));
        let mut likely: Vec<_> = times.filter_map(|time| Cluster::of(time, &unexplained, clock)).collect();
        likely.sort_by(|a, b| a.log_chance.total_cmp(&b.log_chance));
        let (found, mut taken) = (rushes.len(), BTreeSet::new());
        for cluster in likely {
            let minutes = || cluster.time.clone().map(|minute| minute % DAY);
            if minutes().any(|minute| taken.contains(&minute)) {
                continue;
            }
            taken.extend(minutes());
            let Some(rush) = cluster.rush(clock) else { continue };
            minutes().for_each(|minute| _ = unexplained.remove(&minute));
            rushes.push(rush);
        }
        if rushes.len() == found {
            break;
        }
    }
    let worst = rushes.iter().map(Rush::excess).fold(0.0, f64::max);
    rushes.retain(|rush| rush.excess() >= LEAST_SHARE_OF_EXCESS * worst);
    rushes
}

/// The overloads that begin within some minutes of the day.
struct Cluster {
    time: Range<i64>,
    /// Those on which the run covers that time.
    days: Range<i64>,
    /// By day.
    occurrences: BTreeMap<i64, Occurrence>,
    /// Of how many such clusters chance would give. It is a logarithm, since a long history makes that very small.
    log_chance: f64,
}

impl Cluster {
    /// `None` if it may be chance.
    fn of(time: Range<i64>, unexplained: &ByMinute, clock: &WallClock) -> Option<Self> {
        let within = |time: Range<i64>| {
            time.flat_map(|minute| {
                unexplained.get(&minute.rem_euclid(DAY)).into_iter().flatten().map(move |it| (minute, it))
            })
        };
        let mut occurrences = BTreeMap::<i64, Occurrence>::new();
        for (minute, (day, overload)) in within(time.clone()) {
            let (day, end) = (day - minute / DAY, minute + (overload.to - overload.from).0 / 60_000 + 1);
            let first = Occurrence { day, minutes: minute..end, overload: Overload { excess: 0.0, ..*overload } };
            let own = occurrences.entry(day).or_insert(first);
            (own.minutes.end, own.overload.to) = (end, overload.to);
            own.overload.excess += overload.excess;
        }
        if occurrences.len() < 2 {
            return None;
        }
        let days = (clock.minutes.start - time.end).div_euclid(DAY) + 1
            ..(clock.minutes.end - time.start - 1).div_euclid(DAY) + 1;
        let all_days = (days.end - days.start) as f64;
        let a_day = unexplained.values().map(Vec::len).sum::<usize>() as f64 / all_days;
        let nearby = within(time.start - NEARBY..time.start).chain(within(time.end..time.end + NEARBY)).count();
        let a_minute = (a_day / DAY as f64).max(nearby as f64 / all_days / (2 * NEARBY) as f64);
        let by_chance = (a_minute * (time.end - time.start) as f64).min(1.0);

        let mut cluster = Self { time, days, occurrences, log_chance: 0.0 };
        let own = cluster.weekdays_with(|day| cluster.occurrences.contains_key(&day));
        // A few days with a rush are a weekly pattern only once one of them has come again.
        let has_come_again = cluster.occurrences.keys().any(|day| cluster.occurrences.contains_key(&(day + 7)));
        let patterns = if own.iter().filter(|it| **it).count() == 1 { USUAL_PATTERNS } else { ANY_PATTERNS };
        let sets = [[true; 7], WORKDAYS, WEEKEND].map(|set| (set, USUAL_PATTERNS));
        let log_chance = |(set, patterns): (Weekdays, f64)| {
            let days: Vec<_> = cluster.days.clone().filter(|day| set[weekday(*day)]).collect();
            let hits = days.iter().filter(|day| cluster.occurrences.contains_key(day)).count();
            let is_regular = hits >= 2 && hits as f64 >= LEAST_SHARE_OF_DAYS * days.len() as f64 - 1e-9;
            // Any overload of the first day may begin a cluster, which the other days must then hit.
            is_regular.then(|| libm::log(patterns * a_day.max(1.0)) + log_tail(hits - 1, days.len() - 1, by_chance))
        };
        let all = sets.into_iter().chain(has_come_again.then_some((own, patterns))).filter_map(log_chance);
        cluster.log_chance = all.reduce(f64::min).filter(|it| *it <= libm::log(MOST_CHANCE_RUSHES))?;
        Some(cluster)
    }

    /// Those of which at least half of the days have it.
    fn weekdays_with(&self, has_it: impl Fn(i64) -> bool) -> Weekdays {
        std::array::from_fn(|own| {
            let days = self.days.clone().filter(|day| weekday(*day) == own);
            2 * days.clone().filter(|day| has_it(*day)).count() >= days.count().max(1)
        })
    }

    /// `None` if the rush has ceased, and so came on too few of its later days.
    fn rush(&self, clock: &WallClock) -> Option<Rush> {
        let peaks: Vec<_> = self.occurrences.values().map(|it| it.peak(0, clock)).collect();
        let end = self.occurrences.values().map(|it| it.minutes.end).min()?.max(self.time.end);
        let high = NEAR_THE_PEAK * quantile(&peaks, 0.25);
        let came = |day| {
            self.occurrences.contains_key(&day) || clock.peak(day * DAY + self.time.start..day * DAY + end) >= high
        };
        let mut weekdays = self.weekdays_with(came);

        let times_seen = |own: usize| self.days.clone().filter(|day| weekday(*day) == own).count();
        for class in [0..5, 5..7] {
            let without: Vec<_> = class.clone().filter(|own| !weekdays[*own] && times_seen(*own) > 0).collect();
            // A day that was never seen is taken to be like the others, and a single workday without it for a holiday.
            let is_a_holiday = class.len() == 5 && matches!(without[..], [only] if times_seen(only) == 1);
            if without.is_empty() || is_a_holiday && class.clone().filter(|own| weekdays[*own]).count() == 4 {
                weekdays[class].fill(true);
            }
        }
        let occurrences = self.occurrences.values().filter(|it| weekdays[weekday(it.day)]).cloned().collect();
        let rush = Rush { weekdays, occurrences };
        let later_days = (rush.earlier().last()?.day + 1..self.days.end).filter(|day| weekdays[weekday(*day)]);
        (3 * later_days.clone().filter(|day| came(*day)).count() >= 2 * later_days.count()).then_some(rush)
    }
}

/// An upper bound on the logarithm of the chance of `hits` or more in so many tries.
fn log_tail(hits: usize, tries: usize, chance: f64) -> f64 {
    let log_ways: f64 = (0..hits).map(|it| libm::log((tries - it) as f64 / (it + 1) as f64)).sum();
    log_ways + hits as f64 * libm::log(chance)
}
