//! Finds pods whose CPU stops rising below its limit, as it does when a thread or a pool of workers is full.
//!
//! Where no failures are counted, this is the only sign of such an overload. The HPA does not see it either.

use super::record::DAY;
use super::recorded::Pod;
use crate::study::statistics::{mean, quantile};

/// The CPU of a pod stays within this share of one level, for this many minutes in a row and this many in all.
const BAND: f64 = 0.02;
const SHORTEST_RUN: usize = 10;
const FEWEST_MINUTES: usize = 30;
/// A steady load is level too. So the CPU must vary by this share from minute to minute at other times, and on the
/// plateau by no more than this part of that.
const LEAST_NOISE: f64 = 0.002;
const CALMER: f64 = 0.25;
/// Or the workload must use this much less than it did at the same hours when its pods were below the level.
const SHORTFALL: f64 = 0.1;

pub(super) struct Plateau {
    /// The CPU of one pod.
    pub(super) cores: f64,
    /// In order.
    minutes: Vec<usize>,
}

impl Plateau {
    pub(super) fn find(pod: &Pod) -> Option<Self> {
        let per_pod = |minute| {
            let (fewest, most) = pod.ready_around(minute)?;
            Some(pod.working_cpu(minute)? / most).filter(|_| fewest == most && !pod.is_saturated(minute))
        };
        let per_pod: Vec<Option<f64>> = pod.record.window().map(per_pod).collect();
        let plateau = Self::at_the_top(&per_pod)?;
        let totals: Vec<_> = pod.record.window().map(|minute| pod.working_cpu(minute)).collect();
        (plateau.is_calmer_than_the_rest(&per_pod) || plateau.cuts_off_peaks(&totals)).then_some(plateau)
    }

    pub(super) fn contains(&self, minute: usize) -> bool {
        self.minutes.binary_search(&minute).is_ok()
    }

    /// The times at which the CPU stayed at its highest level.
    fn at_the_top(per_pod: &[Option<f64>]) -> Option<Self> {
        let mut levels: Vec<f64> = per_pod.iter().flatten().copied().collect();
        levels.sort_by(|a, b| b.total_cmp(a));
        let cores = *levels.get(FEWEST_MINUTES).filter(|cores| **cores > 0.0)?;
        let near: Vec<_> =
            (0..per_pod.len()).filter(|it| per_pod[*it].is_some_and(|it| (it / cores - 1.0).abs() <= BAND)).collect();
        let runs = near.chunk_by(|a, b| a + 1 == *b).filter(|run| run.len() >= SHORTEST_RUN);
        let minutes: Vec<_> = runs.flatten().copied().collect();
        (FEWEST_MINUTES..levels.len() * 3 / 4).contains(&minutes.len()).then_some(Self { cores, minutes })
    }

    fn is_calmer_than_the_rest(&self, per_pod: &[Option<f64>]) -> bool {
        // A second difference leaves out the slow rise and fall of the day.
        let noise = |is_on_it: bool| {
            let minutes = (1..per_pod.len() - 1).filter(|minute| self.contains(*minute) == is_on_it);
            let bends =
                minutes.filter_map(|it| Some(((per_pod[it - 1]? + per_pod[it + 1]?) / per_pod[it]? - 2.0).abs()));
            quantile(&Vec::from_iter(bends.filter(|bend| bend.is_finite())), 0.5)
        };
        noise(false) > LEAST_NOISE && noise(true) < CALMER * noise(false)
    }

    /// Compares each minute with the same time on the days before the plateau began. The other minutes of those days
    /// tell how much the load itself has changed.
    fn cuts_off_peaks(&self, totals: &[Option<f64>]) -> bool {
        let first = self.minutes[0];
        let before = |minute: usize| mean((minute % DAY..first).step_by(DAY).filter_map(|it| totals[it]));
        let growth = |is_on_it: bool| {
            let minutes =
                (first..=self.minutes[self.minutes.len() - 1]).filter(|minute| self.contains(*minute) == is_on_it);
            let ratios = minutes.filter_map(|minute| Some(totals[minute]? / before(minute)));
            quantile(&Vec::from_iter(ratios.filter(|ratio| ratio.is_finite())), 0.5)
        };
        growth(true) < (1.0 - SHORTFALL) * growth(false)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Four days of a wave from 0.2 to 0.6 cores, which jumps up and down by `noise` and is cut off at `ceiling`.
    fn cpu(noise: f64, ceiling: impl Fn(usize) -> f64) -> Vec<Option<f64>> {
        let at = |minute: usize| {
            let wave = 0.4 - 0.2 * libm::cos(std::f64::consts::TAU * minute as f64 / DAY as f64);
            let sign = if minute.is_multiple_of(2) { 1.0 } else { -1.0 };
            Some((wave * (1.0 + sign * noise)).min(ceiling(minute)))
        };
        (0..4 * DAY).map(at).collect()
    }

    #[test]
    fn cpu_that_is_cut_off_is_a_plateau_and_the_round_top_of_a_day_is_not() {
        let cut = cpu(0.005, |_| 0.5);
        let plateau = Plateau::at_the_top(&cut).unwrap();
        assert!(plateau.cores == 0.5 && plateau.is_calmer_than_the_rest(&cut));
        for noise in [0.0, 0.005] {
            let round = cpu(noise, |_| 9.0);
            let top = Plateau::at_the_top(&round).unwrap();
            assert!(!top.is_calmer_than_the_rest(&round) && !top.cuts_off_peaks(&round));
        }
    }

    #[test]
    fn peaks_that_earlier_days_had_show_a_plateau_without_any_noise() {
        // For two days there are twice the pods, and none is near its ceiling.
        let totals = cpu(0.0, |minute| if minute < 2880 { 9.0 } else { 0.45 });
        let per_pod = Vec::from_iter((0..totals.len()).map(|it| Some(totals[it]? / if it < 2880 { 2.0 } else { 1.0 })));
        assert!(Plateau::at_the_top(&per_pod).unwrap().cuts_off_peaks(&totals));
    }
}
