//! The same comparison under other draws, to tell a difference from luck.

use super::Entry;
use super::spread::{SeedRange, Spread};
use crate::base::{Origin, Progress, Result};
use crate::results::figure::Figure;
use crate::results::gate::{Check, Gate};
use crate::results::summary::summarize;
use crate::scenario::{Scenario, Setting, Variant};
use rayon::prelude::*;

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
pub(crate) fn repeat_on_seeds(
    scenario: &Scenario,
    variants: &[Variant],
    gate: &Gate,
    entries: &mut [Entry],
    seeds: usize,
    progress: &dyn Progress,
) -> Result<()> {
    progress.expect((seeds - 1) * entries.len());
    let unchanged = Variant::default();
    let repeat = |ordinal| -> Result<Vec<_>> {
        let scenario = scenario.under(&reseeded(scenario, ordinal)?)?;
        let run = |variant| {
            progress.check()?;
            let summary = summarize(&scenario.plan_for(variant)?);
            progress.advance();
            Ok((Figure::COMPARED.iter().map(|figure| figure.of(&summary)).collect::<Vec<_>>(), gate.check(&summary)))
        };
        std::iter::once(&unchanged).chain(variants).map(run).collect()
    };
    let repeats: Vec<_> = (1..seeds).into_par_iter().map(repeat).collect();
    let repeats = repeats.into_iter().collect::<Result<Vec<_>>>()?;
    let values = |entry: &Entry, place: usize| -> Vec<Vec<f64>> {
        let by_seed = |(index, figure): (usize, &Figure)| {
            let others = repeats.iter().map(|repeat| repeat[place].0[index]);
            std::iter::once(figure.of(&entry.summary)).chain(others).collect()
        };
        Figure::COMPARED.iter().enumerate().map(by_seed).collect()
    };
    let baseline = values(&entries[0], 0);
    for (place, entry) in entries.iter_mut().enumerate() {
        let ranges = values(entry, place).iter().zip(&baseline).map(|(own, base)| SeedRange::new(own, base)).collect();
        entry.spread = Some(Spread { seeds, ranges });
        repeats.iter().for_each(|repeat| Check::keep_worse(&mut entry.checks, &repeat[place].1));
    }
    Ok(())
}
