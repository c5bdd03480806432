//! What a history shows of a pod: the load that it served in good health, its latency, and where it gave out.

use super::statistics::{mean, quantile};
use crate::base::{Millis, text};
use crate::scenario::{LatencyAtLoad, STEP};

/// A load is proven once pods have served it, or more, for this long in all.
const PROOF: Millis = Millis::from_secs(600);
const FEWEST_PROOFS: usize = 3;
/// Requests fail if their share is twice the usual one and this much more.
const MORE_FAILED: f64 = 0.002;
/// Fewer failures in one sample may be chance.
const FEWEST_FAILURES: f64 = 3.0;
/// Requests are slow if they take this many times as long as usual, and this many seconds more.
const SLOW_FACTOR: f64 = 3.0;
const SLOW_SECONDS: f64 = 0.02;
/// Trouble in fewer samples says nothing of its cause.
const FEWEST_TROUBLED: usize = 5;
/// Where a pod was seen to give out, advice stays below this share of that load.
const SHARE_OF_CEILING: f64 = 0.9;
const LATENCY_POINTS: f64 = 6.0;
const SAMPLES_A_POINT: usize = 20;

/// The mean pod, in one step of a history.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Sample {
    /// Pods come and go within a step, so the load on one lies between these two.
    pub(super) least_load: f64,
    pub(super) most_load: f64,
    /// Of all pods, in the whole step.
    pub(super) requests: f64,
    /// Pods were throttled, crashing or not Ready, or the load is not known exactly. It proves nothing.
    pub(super) is_impaired: bool,
    pub(super) failed_share: Option<f64>,
    /// In seconds.
    pub(super) mean_latency: Option<f64>,
    pub(super) p99: Option<f64>,
}

/// How requests fare while pods have little load.
#[derive(Clone, Copy, Debug)]
pub(super) struct Usual {
    /// NaN where it was not recorded, as are the others.
    pub(super) failed_share: f64,
    mean_latency: f64,
    p99: f64,
}

pub(super) fn is_much_slower(seconds: f64, usual: f64) -> bool {
    seconds > SLOW_FACTOR * usual && seconds > usual + SLOW_SECONDS
}

impl Usual {
    pub(super) fn of(samples: &[Sample]) -> Self {
        let middle = quantile(&Vec::from_iter(samples.iter().map(|it| it.most_load)), 0.5);
        let median = |value: fn(&Sample) -> Option<f64>| {
            quantile(&Vec::from_iter(samples.iter().filter(|it| it.most_load <= middle).filter_map(value)), 0.5)
        };
        Self {
            failed_share: median(|it| it.failed_share),
            mean_latency: median(|it| it.mean_latency),
            p99: median(|it| it.p99),
        }
    }

    pub(super) fn is_failing(&self, sample: &Sample) -> bool {
        sample.failed_share.is_some_and(|share| {
            share > 2.0 * self.failed_share + MORE_FAILED
                && (share - self.failed_share) * sample.requests >= FEWEST_FAILURES
        })
    }

    pub(super) fn is_slow(&self, sample: &Sample) -> bool {
        match sample.mean_latency {
            Some(seconds) => is_much_slower(seconds, self.mean_latency),
            None => sample.p99.is_some_and(|seconds| is_much_slower(seconds, self.p99)),
        }
    }

    pub(super) fn is_troubled(&self, sample: &Sample) -> bool {
        self.is_failing(sample) || self.is_slow(sample)
    }

    pub(super) fn is_healthy(&self, sample: &Sample) -> bool {
        !sample.is_impaired && !self.is_troubled(sample)
    }

    /// The load above which trouble is overload. `None` if trouble does not come with load, as when a dependency is down.
    pub(super) fn overload_above(&self, samples: &[Sample]) -> Option<f64> {
        let loads = |holds: &dyn Fn(&Sample) -> bool| {
            Vec::from_iter(samples.iter().filter(|it| holds(it)).map(|it| it.most_load))
        };
        let high = quantile(&loads(&|it| !self.is_troubled(it)), 0.8);
        let troubled = loads(&|it| it.most_load > high && self.is_troubled(it));
        // Load is the cause only if pods that have as much are in trouble more often than not.
        let typical = quantile(&troubled, 0.5);
        let as_high = samples.iter().filter(|it| it.most_load >= typical);
        let share = mean(as_high.map(|it| f64::from(u8::from(self.is_troubled(it)))));
        (troubled.len() >= FEWEST_TROUBLED && share > 0.5).then_some(high)
    }

    /// The most that a pod serves well, given samples in which it was overloaded.
    pub(super) fn ceiling(&self, overloaded: &[Sample]) -> f64 {
        let failing = overloaded.iter().filter(|it| self.is_failing(it));
        let served =
            Vec::from_iter(failing.map(|it| it.most_load * (1.0 - it.failed_share.unwrap_or(0.0) + self.failed_share)));
        match served.len() {
            FEWEST_TROUBLED.. => quantile(&served, 0.5),
            _ => quantile(&Vec::from_iter(overloaded.iter().map(|it| it.most_load)), 0.25),
        }
    }
}

/// The highest of these loads that was reached for long enough. Each lasted for `step`.
pub(super) fn proven_load(healthy: impl Iterator<Item = f64>, step: Millis) -> Option<f64> {
    let mut loads: Vec<f64> = healthy.collect();
    loads.sort_by(|a, b| b.total_cmp(a));
    let needed = ((PROOF.0 / step.0) as usize).max(FEWEST_PROOFS);
    loads.get(needed - 1).copied().filter(|load| *load > 0.0)
}

/// The proven load to write into a scenario: low enough that one step stays below a known ceiling, and rounded so that
/// two recordings of one history give the same.
pub(super) fn written_proven_load(proven: f64, ceiling: Option<f64>) -> f64 {
    let load = ceiling.map_or(proven, |ceiling| proven.min(SHARE_OF_CEILING * ceiling / STEP));
    let unit = libm::pow(10.0, libm::log10(load).floor() - 1.0);
    rounded((load / unit + 0.01).floor() * unit, 2)
}

pub(super) fn rounded(value: f64, digits: i32) -> f64 {
    text::significant(value, digits).parse().unwrap_or(value)
}

/// The median latency in each sixth of the range of loads. Empty if none was recorded.
/// The highest loads are rare and matter most, so the parts are equally wide and not equally full.
pub(super) fn latency_by_load(healthy: &[Sample]) -> Vec<LatencyAtLoad> {
    let mut samples: Vec<_> = healthy.iter().filter(|it| it.mean_latency.or(it.p99).is_some()).collect();
    samples.sort_by(|a, b| a.least_load.total_cmp(&b.least_load));
    let (Some(lowest), Some(highest)) = (samples.first(), samples.last()) else { return Vec::new() };
    let width = (highest.least_load - lowest.least_load) / LATENCY_POINTS;
    let (mut parts, mut rest) = (Vec::new(), &samples[..]);
    while rest.len() >= SAMPLES_A_POINT {
        let top = rest[rest.len() - 1].least_load;
        let (lower, part) =
            rest.split_at(rest.partition_point(|it| it.least_load < top - width).min(rest.len() - SAMPLES_A_POINT));
        parts.push(part);
        rest = lower;
    }
    let mut points: Vec<LatencyAtLoad> = Vec::new();
    for part in parts.into_iter().rev() {
        let median = |value: fn(&Sample) -> Option<f64>| {
            let median = quantile(&Vec::from_iter(part.iter().copied().filter_map(value)), 0.5);
            (median > 0.0).then(|| rounded(median, 3))
        };
        let load = median(|it| Some(it.least_load)).unwrap_or(0.0);
        if points.last().is_none_or(|last| last.load < load) {
            points.push(LatencyAtLoad { load, mean: median(|it| it.mean_latency), p99: median(|it| it.p99) });
        }
    }
    let (has_mean, has_p99) = (points.iter().all(|it| it.mean.is_some()), points.iter().all(|it| it.p99.is_some()));
    for point in &mut points {
        (point.mean, point.p99) = (point.mean.filter(|_| has_mean), point.p99.filter(|_| has_p99));
    }
    points.retain(|_| has_mean || has_p99);
    points
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Ten days in which the load on a pod climbs from 1 to 100 requests a second, a minute at each.
    fn days(failed_share: impl Fn(usize, f64) -> f64) -> Vec<Sample> {
        let sample = |minute: usize| {
            let load = (minute % 100 + 1) as f64;
            let failed_share = Some(failed_share(minute / 100, load));
            Sample { least_load: load, most_load: load, requests: 600.0 * load, failed_share, ..Sample::default() }
        };
        (0..1000).map(sample).collect()
    }

    #[test]
    fn a_pool_that_fills_every_day_is_a_ceiling() {
        let samples = days(|_, load| (1.0 - 80.0 / load).max(0.0));
        let usual = Usual::of(&samples);
        let above = usual.overload_above(&samples).unwrap();
        let overloaded =
            Vec::from_iter(samples.iter().copied().filter(|it| it.most_load > above && usual.is_troubled(it)));
        assert!((usual.ceiling(&overloaded) - 80.0).abs() < 1e-9);
        let healthy = samples.iter().filter(|it| usual.is_healthy(it)).map(|it| it.least_load);
        assert_eq!(proven_load(healthy, Millis::from_secs(60)), Some(80.0));
        // One step from 57 is 71.25, which is under nine tenths of 80.
        assert_eq!(written_proven_load(80.0, Some(80.0)), 57.0);
    }

    #[test]
    fn an_outage_at_one_peak_and_a_steady_background_of_errors_are_no_overload() {
        let samples = days(|day, load| if day == 3 && load > 70.0 { 0.5 } else { 0.01 });
        let usual = Usual::of(&samples);
        assert_eq!(samples.iter().filter(|it| usual.is_troubled(it)).count(), 30);
        assert_eq!(usual.overload_above(&samples), None);
    }

    #[test]
    fn latency_that_rises_only_at_a_rare_peak_is_recorded() {
        let sample = |load: f64, seconds| Sample { least_load: load, mean_latency: Some(seconds), ..Sample::default() };
        let samples = [vec![sample(10.0, 0.04); 5000], vec![sample(100.0, 0.1); 30]].concat();
        let points = Vec::from_iter(latency_by_load(&samples).iter().map(|it| (it.load, it.mean)));
        assert_eq!(points, [(10.0, Some(0.04)), (100.0, Some(0.1))]);
    }

    #[test]
    fn a_burst_of_under_ten_minutes_proves_nothing() {
        let loads = [[900.0; 9], [50.0; 9]].concat();
        assert_eq!(proven_load(loads.into_iter(), Millis::from_secs(60)), Some(50.0));
        assert_eq!(proven_load([900.0; 9].into_iter(), Millis::from_secs(60)), None);
    }
}
