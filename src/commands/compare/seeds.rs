//! The same comparison under other draws, to tell a difference from luck.

use super::Entry;
use crate::base::{Origin, Result};
use crate::results::gate::{Check, Gate};
use crate::results::measure::{Measure, difference};
use crate::results::summary::summarize;
use crate::scenario::{Scenario, Setting, Variant};
use rayon::prelude::*;
use serde::Serialize;

/// How one contender fared over all seeds.
#[derive(Clone, Debug)]
pub(crate) struct Spread {
    pub(crate) seeds: usize,
    /// In the order of [`Measure::ALL`].
    ranges: Vec<SeedRange>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct SeedRange {
    pub(crate) lowest: f64,
    pub(crate) mean: f64,
    pub(crate) highest: f64,
    /// The seeds do not settle on which side of the baseline it lies.
    pub(crate) within_noise: bool,
}

impl Spread {
    pub(crate) fn of(&self, measure: Measure) -> SeedRange {
        self.ranges[measure as usize]
    }
}

impl SeedRange {
    /// Both are by seed. Runs on one seed share their draws, so it is their differences that are tested.
    fn new(values: &[f64], baseline: &[f64]) -> Self {
        let count = values.len() as f64;
        let differences: Vec<_> = baseline.iter().zip(values).map(|(from, to)| difference(*from, *to)).collect();
        let shift = differences.iter().sum::<f64>() / count;
        let variance = differences.iter().map(|it| (it - shift) * (it - shift)).sum::<f64>() / (count - 1.0);
        Self {
            lowest: values.iter().copied().fold(f64::NAN, f64::min),
            mean: values.iter().sum::<f64>() / count,
            highest: values.iter().copied().fold(f64::NAN, f64::max),
            within_noise: shift.abs() < student_95(values.len() - 1) * (variance / count).sqrt(),
        }
    }
}

/// The two-sided 95% point of Student's t; beyond the table, to within 1%.
fn student_95(freedom: usize) -> f64 {
    [12.71, 4.30, 3.18, 2.78, 2.57].get(freedom - 1).copied().unwrap_or(1.96 + 2.8 / freedom as f64)
}

/// The settings for the seed `ordinal` places after the scenario's own. It draws its own scrape offset.
pub(crate) fn reseeded(scenario: &Scenario, ordinal: usize) -> Result<Vec<Setting>> {
    let origin = Origin::flag("--seeds");
    let mut settings = Vec::new();
    if ordinal > 0 {
        settings.push(Setting::new("seed", &scenario.plan()?.seed.wrapping_add(ordinal as u64).to_string(), &origin)?);
        if scenario.baseline().document.at("pipeline.offset").is_some() {
            settings.push(Setting::new("pipeline.offset", "null", &origin)?);
        }
    }
    Ok(settings)
}

/// Repeats `entries`, which are the baseline's and then those of `variants`, until each has had `seeds` seeds.
pub(crate) fn over_seeds(
    scenario: &Scenario,
    variants: &[Variant],
    gate: &Gate,
    entries: &mut [Entry<'_>],
    seeds: usize,
    tick: &(dyn Fn() + Sync),
) -> Result<()> {
    let unchanged = Variant::default();
    let repeat = |ordinal| -> Result<Vec<_>> {
        let scenario = scenario.under(&reseeded(scenario, ordinal)?)?;
        let run = |variant| {
            let summary = summarize(&scenario.plan_for(variant)?);
            tick();
            Ok((Measure::ALL.map(|measure| measure.of(&summary)), gate.check(&summary)))
        };
        std::iter::once(&unchanged).chain(variants).map(run).collect()
    };
    let repeats: Vec<_> = (1..seeds).into_par_iter().map(repeat).collect();
    let repeats = repeats.into_iter().collect::<Result<Vec<_>>>()?;
    let values = |entry: &Entry<'_>, place: usize, measure: Measure| -> Vec<f64> {
        let others = repeats.iter().map(|repeat| repeat[place].0[measure as usize]);
        std::iter::once(measure.of(&entry.summary)).chain(others).collect()
    };
    let baseline = Measure::ALL.map(|measure| values(&entries[0], 0, measure));
    for (place, entry) in entries.iter_mut().enumerate() {
        let ranges = Measure::ALL.map(|it| SeedRange::new(&values(entry, place, it), &baseline[it as usize]));
        entry.spread = Some(Spread { seeds, ranges: ranges.into() });
        repeats.iter().for_each(|repeat| Check::keep_worse(&mut entry.checks, &repeat[place].1));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_steady_difference_stands_out_however_much_the_seeds_differ() {
        let baseline = [10.0, 50.0, 90.0];
        let steady = SeedRange::new(&[11.0, 51.1, 90.9], &baseline);
        assert_eq!((steady.lowest, steady.highest, steady.within_noise), (11.0, 90.9, false));
        assert!(SeedRange::new(&[15.0, 48.0, 93.0], &baseline).within_noise);
        assert!(!SeedRange::new(&baseline, &baseline).within_noise);
    }
}
