//! The distribution of response times, which are a service time plus any wait before it.

use std::f64::consts::SQRT_2;

/// The shares of requests for which percentiles are reported.
pub(crate) const PERCENTILES: [f64; 4] = [0.5, 0.9, 0.95, 0.99];

/// A distribution is tabulated at the floats with five bits of mantissa, from `FIRST_POINT` service times on. That
/// gives 32 points in each doubling, and a time's point is found from its bits without a logarithm.
const SPARE_BITS: u32 = 47;
const FIRST_POINT: f64 = 1.0 / 64.0;
const MOST_POINTS: usize = 2048;
/// The table ends where a smaller share of requests than this takes longer.
const TAIL: f64 = 1e-7;

#[derive(Debug)]
pub(crate) struct Distribution {
    /// The mean service time in seconds, which is the unit of the points.
    service_time: f64,
    /// The share of requests that take longer than each point.
    longer: Vec<f64>,
    percentiles: [f64; 4],
}

/// A share of requests waits, for a time that falls off as `exp(-decay × t)` and is at most `longest`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Wait {
    share: f64,
    decay: f64,
    longest: f64,
}

impl Wait {
    pub(super) fn new(share: f64, decay: f64, longest: f64) -> Self {
        // With less decay the waits are nearly uniform anyway, and the sums below would lose their precision.
        Self { share, decay: decay.max(0.25 / longest), longest }
    }

    pub(super) fn mean(&self) -> f64 {
        self.share * (1.0 / self.decay - self.longest / libm::expm1((self.decay * self.longest).min(600.0)))
    }
}

/// The nearest float with so many bits of mantissa.
pub(super) fn rounded(value: f64, bits: u32) -> f64 {
    let spare = 52 - bits;
    f64::from_bits((value.to_bits() + (1 << (spare - 1))) >> spare << spare)
}

fn point(index: usize) -> f64 {
    f64::from_bits(FIRST_POINT.to_bits() + ((index as u64) << SPARE_BITS))
}

/// Interpolates a table linearly at `time`.
#[inline]
fn read(table: &[f64], time: f64) -> f64 {
    if time < FIRST_POINT {
        return 1.0 - (1.0 - table[0]) * time.max(0.0) / FIRST_POINT;
    }
    let place = time.to_bits() - FIRST_POINT.to_bits();
    let (index, past) = ((place >> SPARE_BITS) as usize, (place & ((1 << SPARE_BITS) - 1)) as i64 as f64);
    match table.get(index..index + 2) {
        Some([before, after]) => before + (after - before) * past / (1u64 << SPARE_BITS) as f64,
        _ => 0.0,
    }
}

/// Tabulates a function point by point, until its value falls below [`TAIL`].
fn tabulate(mut longer_than: impl FnMut(usize) -> f64) -> Vec<f64> {
    let mut table = Vec::with_capacity(384);
    while table.len() < MOST_POINTS && table.last().is_none_or(|last| *last > TAIL) {
        table.push(longer_than(table.len()));
    }
    table
}

impl Distribution {
    /// Service times are exponential at a variation of 1, and log-normal otherwise.
    pub(super) fn of_service(service_time: f64, variation: f64) -> Self {
        let variance = libm::log1p(variation * variation).max(1e-8);
        let longer_than = |time: f64| {
            if variation == 1.0 {
                return libm::exp(-time);
            }
            libm::erfc((libm::log(time) + variance / 2.0) / (variance.sqrt() * SQRT_2)) / 2.0
        };
        Self::new(service_time, tabulate(|index| longer_than(point(index))))
    }

    /// A log-normal time, whose logarithm has the standard deviation `shape`.
    pub(super) fn with_median_of_one(shape: f64) -> Self {
        Self::new(1.0, tabulate(|index| libm::erfc(libm::log(point(index)) / (shape * SQRT_2)) / 2.0))
    }

    /// Returns this distribution with every time multiplied by `factor`.
    pub(super) fn scaled(&self, factor: f64) -> Self {
        let percentiles = self.percentiles.map(|seconds| factor * seconds);
        Self { service_time: factor * self.service_time, longer: self.longer.clone(), percentiles }
    }

    /// Returns this distribution with a wait added. The wait is a mixture of `waits`, each with its weight.
    pub(super) fn after(&self, waits: &[(f64, Wait)]) -> Self {
        let mut longer = Vec::new();
        for (weight, wait) in waits {
            let part = self.table_after(*wait);
            longer.resize(longer.len().max(part.len()), 0.0);
            longer.iter_mut().zip(part).for_each(|(all, part)| *all += weight * part);
        }
        Self::new(self.service_time, longer.into_iter().map(|share: f64| share.clamp(0.0, 1.0)).collect())
    }

    fn table_after(&self, wait: Wait) -> Vec<f64> {
        let (decay, longest) = (wait.decay * self.service_time, wait.longest / self.service_time);
        let cut_off = libm::exp(-decay * longest);
        // With a wait that is not cut off, the share `G` that takes longer obeys `G' = decay × (S - G)`.
        let mut uncut: Vec<f64> = Vec::with_capacity(384);
        let (mut time, mut served, mut whole) = (0.0, 1.0, 1.0);
        let (mut width, mut kept, mut mean_kept) = (0.0, 0.0, 0.0);
        tabulate(|index| {
            if point(index) - time != width {
                width = point(index) - time;
                kept = libm::exp(-decay * width);
                mean_kept = -libm::expm1(-decay * width) / (decay * width);
            }
            let next = self.longer.get(index).copied().unwrap_or(0.0);
            whole = whole * kept + served * (mean_kept - kept) + next * (1.0 - mean_kept);
            (time, served) = (point(index), next);
            uncut.push(whole);
            let beyond = if cut_off > 0.0 { cut_off * read_latest(&uncut, time - longest) } else { 0.0 };
            let waiting = ((whole - beyond) / (1.0 - cut_off)).clamp(served, 1.0);
            served + wait.share * (waiting - served)
        })
    }

    fn new(service_time: f64, mut longer: Vec<f64>) -> Self {
        // Interpolation leaves small rises in the far tail, which are flattened here.
        (1..longer.len()).for_each(|index| longer[index] = longer[index].min(longer[index - 1]));
        let percentile = |share: f64| {
            let index = longer.partition_point(|longer| *longer > 1.0 - share).min(longer.len() - 1);
            let (from, above) = index.checked_sub(1).map_or((0.0, 1.0), |before| (point(before), longer[before]));
            let past = ((above - (1.0 - share)) / (above - longer[index])).min(1.0);
            service_time * (from + (point(index) - from) * past)
        };
        Self { service_time, percentiles: PERCENTILES.map(percentile), longer }
    }

    /// The share of requests that take longer than so many seconds.
    #[inline]
    pub(crate) fn longer_than(&self, seconds: f64) -> f64 {
        read(&self.longer, seconds / self.service_time)
    }

    /// Returns the [`PERCENTILES`] in seconds.
    pub(crate) fn percentiles(&self) -> [f64; 4] {
        self.percentiles
    }
}

/// Interpolates like [`read`], but also at the last point of a table that is still being filled.
fn read_latest(table: &[f64], time: f64) -> f64 {
    if time >= point(table.len() - 1) { table[table.len() - 1] } else { read(table, time) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_near(got: [f64; 4], expected: [f64; 4]) {
        assert!(got.iter().zip(expected).all(|(got, want)| (got / want - 1.0).abs() < 0.005), "{got:?} {expected:?}");
    }

    #[test]
    fn one_slot_gives_the_textbook_percentiles() {
        // M/M/1 at 80%: the whole time is exponential, with a mean of five service times.
        let distribution = Distribution::of_service(0.01, 1.0).after(&[(1.0, Wait::new(0.8, 20.0, 1e15))]);
        assert_near(distribution.percentiles(), PERCENTILES.map(|share| -0.05 * (1.0 - share).ln()));
    }

    #[test]
    fn other_variations_are_log_normal() {
        let variance = 1.25_f64.ln();
        let of_score = |score: f64| 2.0 * (score * variance.sqrt() - variance / 2.0).exp();
        assert_near(
            Distribution::of_service(2.0, 0.5).percentiles(),
            [0.0, 1.281_55, 1.644_85, 2.326_35].map(of_score),
        );
    }

    #[test]
    fn no_wait_outlasts_its_cut() {
        let distribution = Distribution::of_service(0.001, 0.0).after(&[(1.0, Wait::new(1.0, 1.0, 2.0))]);
        let cut_exponential = |share: f64| 0.001 - (1.0 - share * (1.0 - (-2.0_f64).exp())).ln();
        assert_near(distribution.percentiles(), PERCENTILES.map(cut_exponential));
        assert!(distribution.longer_than(2.1) < 1e-6);
    }
}
