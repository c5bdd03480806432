//! Several configurations on the same load and draws.

mod markdown;
mod variants;
mod view;

pub(crate) use variants::VariantChange;

use crate::base::{Progress, Result};
use crate::render::output::Output;
use crate::results::gate::Gate;
use crate::scenario::{Scenario, Work};
use crate::study::comparison::{Comparison, Configuration, repeat_on_seeds};
use std::sync::Arc;

#[derive(Debug, Default)]
pub(crate) struct Request {
    /// They come after the scenario's `variants`, and add to any of the same name.
    pub(crate) changes: Vec<VariantChange>,
    /// With two or more, each configuration is repeated under other draws.
    pub(crate) seeds: usize,
    pub(crate) output: Output,
}

pub(crate) fn compare(scenario: &Scenario, request: &Request, progress: &dyn Progress) -> Result<Comparison> {
    let mut configurations = vec![Configuration::baseline(scenario)?];
    let gate = Gate::new(scenario.requirements()?, &configurations[0].plan)?;
    let variants = variants::gather(scenario, &request.changes, &mut Arc::make_mut(&mut configurations[0].plan).notes)?;
    let mut inputs = Vec::new();
    for variant in &variants {
        configurations.push(Configuration::of(scenario, variant)?);
        inputs.extend(variant.manifests.iter().flat_map(|manifests| manifests.files()).cloned());
    }
    let work: Work = configurations.iter().map(|configuration| Work::of(&configuration.plan)).sum();
    work.times(request.seeds.max(1))
        .check_all_runs("this comparison")
        .map_err(|error| error.fix("use fewer variants or --seeds, or a shorter `duration`"))?;
    inputs.extend(scenario.paths_read());
    let wanted = request.output.wanted;
    let mut folder = request.output.open(&configurations[0].plan.name, &inputs);

    let mut comparison = Comparison::logged(configurations, &gate, &mut folder, wanted, progress)?;
    if request.seeds > 1 {
        repeat_on_seeds(scenario, &variants, &gate, &mut comparison.entries, request.seeds, progress)?;
    }
    comparison.write(&mut folder, wanted)?;
    Ok(Comparison { written: folder.commit()?, ..comparison })
}
