//! Whether a change to the autoscaler or the requests made a workload worse.

use super::history::History;
use super::periods::{ChangedSetting, Period, Periods};
use super::record::DAY;
use super::risks::OVERLOAD_MINUTES;
use crate::base::text;
use crate::render::times::{latency, span, to_the_minute};
use crate::study::evidence::Sample;
use crate::study::statistics::quantile;
use std::ops::Range;

const HOUR: usize = 60;
/// These lie above the fifth that advice allows. The 99th percentile is read from buckets, so it needs more room.
const SLOWER_MEAN: f64 = 1.3;
const SLOWER_P99: f64 = 1.6;
/// A rise in latency of fewer seconds is ignored.
const NOTICEABLE: f64 = 0.002;
/// Trouble must be this many times as frequent as before.
const MORE_OFTEN: f64 = 2.0;
/// The share of requests by which steady failures must rise.
const MORE_FAILED: f64 = 0.002;
const FEWEST_RESTARTS: f64 = 3.0;

pub(super) struct Regression {
    pub(super) reason: String,
    /// From the last configuration that did well to today's.
    pub(super) changed: Vec<ChangedSetting>,
    pub(super) time: Range<usize>,
}

/// The earliest change after which the workload has been worse ever since. A further cut does not hide the first.
pub(super) fn find(history: &History, periods: &Periods) -> Option<Regression> {
    let (all, record) = (&periods.all, history.pod.record);
    (0..all.len() - 1).find_map(|good| {
        let later = &all[good + 1..];
        let harm_in = |after: &Period| harm(history, &all[good], after, periods.cuts_capacity(&all[good], after));
        let mut harm = harm_in(&later[0])?;
        for pair in later.windows(2) {
            // Less than a day may have had no peak yet. That is no recovery, unless the change gave capacity back.
            let is_untested = pair[1].time.len() < DAY && !periods.cuts_capacity(&pair[1], &pair[0]);
            harm = harm_in(&pair[1]).or(is_untested.then_some(harm))?;
        }
        let changed = Some(periods.differences(&all[good], periods.current())).filter(|it| !it.is_empty())?;
        let time = later[0].time.start..record.window().end;
        Some(Regression {
            reason: format!("since the change of {}, {harm}", to_the_minute(record.date(time.start))),
            changed,
            time,
        })
    })
}

/// What got worse, as a clause. Overload counts at any time after a cut. Other trouble counts only if it began with the
/// change, since a later release is the likelier cause of what began later.
fn harm(history: &History, before: &Period, after: &Period, is_cut: bool) -> Option<String> {
    let (before, after) = (&before.time, &after.time);
    if before.len() < HOUR || after.len() < HOUR / 2 {
        return None;
    }
    let first = |minutes: usize| after.start..after.end.min(after.start + minutes);
    let count =
        |time: &Range<usize>, holds: &dyn Fn(usize) -> bool| time.clone().filter(|minute| holds(*minute)).count();
    // For how long something held after a cut, in words, if it has become more frequent.
    let time_if_more_frequent = |holds: &dyn Fn(usize) -> bool| {
        let (was, is) = (count(before, holds), count(after, holds));
        let is_new = is as f64 / after.len() as f64 > MORE_OFTEN * was as f64 / before.len() as f64;
        (is_cut && is >= OVERLOAD_MINUTES && is_new).then(|| span(60.0 * is as f64))
    };
    let median_failed = |time: &Range<usize>| {
        quantile(&Vec::from_iter(time.clone().filter_map(|minute| history.sample(minute)?.failed_share)), 0.5)
    };
    let fails_steadily = |time: &Range<usize>| median_failed(time) > MORE_OFTEN * median_failed(before) + MORE_FAILED;
    let fails_with_load =
        time_if_more_frequent(&|minute| history.is_overloaded(minute) && history.extra_failed_share(minute) > 0.0);
    if fails_with_load.is_some() || fails_steadily(&first(2 * HOUR)) && fails_steadily(after) {
        let percent = |time: &Range<usize>| {
            text::significant(100.0 * history.per_request(time.clone(), |it| it.failed_share).unwrap_or(0.0), 2)
        };
        return Some(format!("{}% of its requests fail, against {}% before", percent(after), percent(before)));
    }

    let mean: fn(&Sample) -> Option<f64> = |it| it.mean_latency;
    for (name, value, factor) in [("mean latency", mean, SLOWER_MEAN), ("p99 latency", |it| it.p99, SLOWER_P99)] {
        let slower = |time: &Range<usize>| {
            at_the_same_hours(history, before, time, value)
                .filter(|(was, is)| *is > factor * was && *is > was + NOTICEABLE)
        };
        if let Some((was, is)) = slower(&first(if is_cut { DAY } else { 2 * HOUR })).and(slower(after)) {
            return Some(format!(
                "its usual {name} is {}, against {} at the same hours before",
                latency(is),
                latency(was)
            ));
        }
    }
    if let Some(length) = time_if_more_frequent(&|minute| history.is_overloaded(minute)) {
        return Some(format!("its requests were over three times as slow as usual for {length}"));
    }

    let soon = first(if is_cut { DAY } else { 2 * HOUR });
    let rate = |time: &Range<usize>| history.restarts(time.clone()) / time.len() as f64;
    if history.restarts(soon.clone()) >= FEWEST_RESTARTS && rate(&soon).min(rate(after)) > MORE_OFTEN * rate(before) {
        let [was, is] = [before, after].map(|time| text::significant(rate(time) * DAY as f64, 2));
        return Some(format!("its containers restart {is} times a day, against {was} before"));
    }
    if let Some(length) = time_if_more_frequent(&|minute| history.pod.is_saturated(minute)) {
        return Some(format!("its CPU was saturated for {length}"));
    }
    let length = time_if_more_frequent(&|minute| history.is_on_plateau(minute))?;
    let cores = text::significant(history.plateau.as_ref()?.cores, 2);
    Some(format!(
        "the CPU of its pods stopped rising at {cores} cores for {length}, as when a pool or a thread is full"
    ))
}

/// A value before and after. Only the same hours of the day are compared, so that a peak is not set against a daily mean.
/// Each hour counts by its median, which ignores a single outage.
fn at_the_same_hours(
    history: &History,
    before: &Range<usize>,
    after: &Range<usize>,
    value: fn(&Sample) -> Option<f64>,
) -> Option<(f64, f64)> {
    let (mut changes, mut all_requests) = (Vec::new(), 0.0);
    for hour in 0..24 {
        let samples = |time: &Range<usize>| {
            Vec::from_iter(time.clone().filter(|minute| minute / HOUR % 24 == hour).filter_map(|it| history.sample(it)))
        };
        let [was, is] =
            [before, after].map(|time| quantile(&Vec::from_iter(samples(time).into_iter().filter_map(value)), 0.5));
        if was.is_finite() && is.is_finite() {
            let requests: f64 = samples(after).iter().map(|sample| sample.requests).sum();
            all_requests += requests;
            changes.push((was, is, requests));
        }
    }
    let mean = |of: fn(&(f64, f64, f64)) -> f64| changes.iter().map(|it| of(it) * it.2).sum::<f64>() / all_requests;
    (all_requests > 0.0).then(|| (mean(|it| it.0), mean(|it| it.1)))
}
