//! What a series' values stand for, and the rate that follows from them.

use super::collector::{Collector, Purpose};
use super::names::Name;
use super::options::GapFill;
use super::raw_series::{RawSeries, Sample, median};
use crate::base::{Millis, Result, text};
use crate::load::{Measured, Per};
use std::collections::BTreeSet;
use std::ops::Range;

/// Prometheus treats a series as ended after this long without a sample.
const STALE_AFTER: Millis = Millis::from_secs(300);

/// A rate that is zero before its first point and from its last one on.
#[derive(Debug, Default)]
pub(super) struct Rate {
    pub(super) points: Vec<Sample>,
    pub(super) gaps: Vec<Range<Millis>>,
}

/// How values move from one sample to the next, in all series together: one pod's few samples
/// cannot tell a counter from a rate.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Trend {
    moves: usize,
    rises: usize,
    falls: usize,
    /// Falls to less than half, as when a counter restarts.
    drops: usize,
    has_fractions: bool,
    /// The sum of each series' first value, and the sum of all rises.
    start: f64,
    growth: f64,
}

impl Trend {
    pub(super) fn of(all: &[RawSeries]) -> Self {
        let mut trend = Self::default();
        for series in all {
            let values = series.samples.iter().map(|sample| sample.1).filter(|value| !value.is_nan());
            trend.has_fractions |= values.clone().any(|value| value.fract() != 0.0);
            trend.start += values.clone().next().unwrap_or(0.0);
            // A zero after a higher value may be a failed scrape of a counter, which says nothing about its trend.
            let is_counter = Name::new(&series.description).per() == Some(Per::Counter);
            let values = values.filter(move |value| *value > 0.0 || !is_counter);
            for (from, to) in values.clone().zip(values.skip(1)) {
                trend.moves += 1;
                trend.rises += usize::from(to > from);
                trend.growth += (to - from).max(0.0);
                trend.falls += usize::from(to < from);
                trend.drops += usize::from(to < from / 2.0);
            }
        }
        trend
    }

    fn rarely_falls(self) -> bool {
        self.falls == 0 || (self.falls < self.rises && self.falls <= 1 + self.moves / 10)
    }

    fn only_rises(self) -> bool {
        self.rises >= 2 && self.falls == self.drops && self.falls * 20 < self.rises
    }

    /// Says whether the values creep up from a large start, as a counter does and a ramp of load does not.
    fn creeps_up(self) -> bool {
        self.only_rises() && self.start > 100.0 * self.growth / self.rises as f64
    }
}

/// Decides what the values of `series` stand for, and says why. `subject` names it in warnings.
pub(super) fn per(
    series: &RawSeries,
    subject: &str,
    step: Millis,
    trend: Trend,
    collector: &mut Collector,
) -> Result<Per> {
    let name = Name::new(&series.description);
    if collector.purpose != Purpose::Load {
        return Ok(if name.counts_cpu_seconds() { Per::Counter } else { Per::SECOND });
    }
    if let Some(per) = collector.options.per {
        return Ok(per);
    }
    let is_level = name.is_level() || series.unit.measure != Measured::Amount;
    let (per, reason, is_sure) = match (series.unit.period, name.per()) {
        (Some(period), _) => (Per::Period(period), "the unit in the cells", true),
        (_, Some(per @ Per::Period(_))) => (per, "the name says so", true),
        (_, Some(Per::Sample)) => {
            (Per::Sample, "the name says that it is a count, so it is divided by the step", false)
        }
        (_, Some(Per::Counter)) if trend.rarely_falls() => {
            (Per::Counter, "the name says total, and it rarely falls", true)
        }
        _ if is_level => (Per::SECOND, "a level, taken as it is", true),
        _ => (Per::SECOND, "nothing names another unit", false),
    };
    collector.notes.assume("per", per, reason);
    if is_sure {
        return Ok(per);
    }
    let (file, subject) = (&collector.file, text::quoted(subject));
    if trend.creeps_up() || (name.is_count_of_events() && trend.only_rises() && trend.rises >= 10) {
        return Err(file
            .error(format!("{subject} only rises, as a running total does, but its name does not say that it is one"))
            .fix("add `--per counter` if it is, `--per sample` for a count in each step, or `--per 1s` for a rate"));
    }
    if trend.only_rises() {
        let how_often = if trend.falls == 0 { "never" } else { "hardly ever" };
        collector
            .notes
            .warn(format!("{file}: {subject} {how_often} falls; if it is a running total, add `--per counter`"));
    }
    if per != Per::SECOND || step <= Millis::from_secs(1) {
        return Ok(per);
    }
    // The bound is a little under a minute, since samples come early as well as late.
    let may_be_counted = !trend.has_fractions && step >= Millis::from_secs(59);
    let looks_counted = (!trend.has_fractions && name.is_count_of_events()) || (may_be_counted && name.is_only_value());
    if name.per() == Some(Per::Counter) || (looks_counted && !series.may_be_gauge) {
        return Err(file
            .error(format!("{subject} could be a count in each {step} or a rate per second, and the file does not tell"))
            .fix("add `--per sample` for a count in each step, `--per 1s` for a rate, or `--per counter` for a running total"));
    }
    if looks_counted || may_be_counted {
        collector.notes.warn(format!(
            "{file}: {subject} is read as a rate per second; if it counts what came in each {step}, \
             that is {} times too much: add `--per sample` (or `--per 1s` to confirm)",
            text::number(step.as_secs())
        ));
    }
    Ok(per)
}

/// Checks that counts which are each taken to cover `step` are that far apart. `usual` is their median spacing.
pub(super) fn check_step_of_counts(
    usual: Option<Millis>,
    is_even: bool,
    step: Millis,
    collector: &mut Collector,
) -> Result<()> {
    match usual {
        Some(usual) if collector.options.step.is_some() && usual * 5 < step * 4 => Err(collector
            .file
            .error(format!("the counts are {usual} apart, but `--step` says that each covers {step}"))
            .fix(format!(
                "leave out `--step`, which does not resample; if each does cover {step}, add `--per {step}`"
            ))),
        Some(_) if !is_even => {
            let file = &collector.file;
            collector.notes.warn(format!(
                "{file}: the counts are unevenly spaced, and each is taken to cover {step}; if not, give `--step`"
            ));
            Ok(())
        }
        _ => Ok(()),
    }
}

/// The series' own step if it keeps to one, else that of all series together.
pub(super) fn own_step(series: &RawSeries, common: Millis) -> Millis {
    median(series.spacings())
        .filter(|step| series.samples.len() > 3 && share_near(series, *step) >= 0.75)
        .unwrap_or(common)
}

/// The share of the spacings that are within a fifth of `step`.
pub(super) fn share_near(series: &RawSeries, step: Millis) -> f64 {
    let near = series.spacings().filter(|spacing| (*spacing - step).0.abs() * 5 <= step.0).count();
    near as f64 / series.spacings().count().max(1) as f64
}

pub(super) fn default_fill(per: Per) -> GapFill {
    if matches!(per, Per::Sample | Per::Row) { GapFill::Zero } else { GapFill::Hold }
}

/// In a sum, a series that is long absent while others go on has ended with its pod, and counts for nothing.
pub(super) fn drop_absent(rates: &mut [Rate]) {
    let is_long = |gap: &Range<Millis>| gap.end - gap.start >= STALE_AFTER;
    if !rates.iter().flat_map(|rate| &rate.gaps).any(is_long) {
        return;
    }
    let sampled = rates.iter().flat_map(|rate| rate.points.iter().rev().skip(1).map(|point| point.0));
    let sampled: BTreeSet<Millis> = sampled.collect();
    for Rate { points, gaps } in rates {
        // The others only count as going on if they have several samples in the gap.
        let goes_on = |gap: &Range<Millis>| sampled.range(gap.clone()).nth(2).is_some();
        points.extend(gaps.extract_if(.., |gap| is_long(gap) && goes_on(gap)).map(|gap| (gap.start, 0.0)));
        points.sort_by_key(|point| point.0);
    }
}

impl Rate {
    /// From samples in order and without blanks. Each value is first divided by `parts`.
    pub(super) fn of(mut samples: Vec<Sample>, per: Per, parts: f64, step: Millis, fill: GapFill) -> Self {
        let Some(&(last, _)) = samples.last() else { return Self::default() };
        let is_gap = |pair: &&[Sample]| (pair[1].0 - pair[0].0).0 * 5 > step.0 * 8;
        let gaps: Vec<_> = samples.windows(2).filter(is_gap).map(|pair| pair[0].0 + step..pair[1].0).collect();
        let mut end = last + step;
        if per == Per::Counter {
            for at in 1..samples.len() {
                let ((then, before), (now, after)) = (samples[at - 1], samples[at]);
                // After a restart, the counter's whole value is new.
                let increase = if after < before { after } else { after - before };
                samples[at - 1].1 = increase / (now - then).as_secs() / parts;
            }
            samples.pop();
            end = last;
        } else {
            let period = if let Per::Period(period) = per { period } else { step };
            samples.iter_mut().for_each(|sample| sample.1 /= period.as_secs() * parts);
        }
        if samples.is_empty() {
            return Self::default();
        }
        if fill == GapFill::Zero && !gaps.is_empty() {
            samples.extend(gaps.iter().map(|gap| (gap.start, 0.0)));
            samples.sort_by_key(|sample| sample.0);
        }
        samples.push((end, 0.0));
        Self { points: samples, gaps }
    }

    /// Adds in pairs, so that each point is touched few times and rounding errors do not pile up.
    pub(super) fn sum(mut rates: Vec<Rate>) -> Rate {
        if rates.len() <= 1 {
            return rates.pop().unwrap_or_default();
        }
        let right = Self::sum(rates.split_off(rates.len() / 2));
        let left = Self::sum(rates);
        let mut sides = [left.points, right.points].map(|points| (points.into_iter().peekable(), 0.0));
        let mut points = Vec::new();
        while let Some(time) = sides.iter_mut().filter_map(|(rest, _)| Some(rest.peek()?.0)).min() {
            for (rest, value) in &mut sides {
                *value = rest.next_if(|point| point.0 == time).map_or(*value, |point| point.1);
            }
            points.push((time, sides[0].1 + sides[1].1));
        }
        let mut gaps = [left.gaps, right.gaps].concat();
        gaps.sort_by_key(|gap| gap.start);
        gaps.dedup_by(|later, kept| (later.start <= kept.end).then(|| kept.end = kept.end.max(later.end)).is_some());
        Rate { points, gaps }
    }
}
