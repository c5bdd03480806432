//! Several configurations on the same load and draws.

mod contender;
mod parting;
mod seeds;
mod spread;
mod variants;
pub(crate) mod view;

pub(crate) use contender::{Contender, Entry, notes};
pub(crate) use seeds::reseeded;
pub(crate) use variants::VariantChange;

use crate::base::{Notes, Progress, Result};
use crate::render::logs::Logs;
use crate::render::output::{Artifact, Output, OutputFolder, WriteList};
use crate::render::reasons::WORDING;
use crate::results::gate::Gate;
use crate::results::history::Detail;
use crate::scenario::{Scenario, Work};
use parting::Parting;
use std::path::PathBuf;
use std::sync::Arc;

pub(crate) const BASELINE: &str = "baseline";

#[derive(Debug, Default)]
pub(crate) struct Request {
    /// They come after the scenario's `variants`, and add to any of the same name.
    pub(crate) changes: Vec<VariantChange>,
    /// With two or more, each configuration is repeated under other draws.
    pub(crate) seeds: usize,
    pub(crate) output: Output,
}

#[derive(Debug)]
pub(crate) struct Comparison {
    /// The baseline first.
    pub(crate) entries: Vec<Entry>,
    pub(crate) notes: Notes,
    /// One for each entry.
    partings: Vec<Option<Parting>>,
    pub(crate) written: Vec<PathBuf>,
}

pub(crate) fn compare(scenario: &Scenario, request: &Request, progress: &dyn Progress) -> Result<Comparison> {
    let mut contenders = vec![Contender::baseline(scenario)?];
    let gate = Gate::new(scenario.requirements()?, &contenders[0].plan)?;
    let variants = variants::gather(scenario, &request.changes, &mut Arc::make_mut(&mut contenders[0].plan).notes)?;
    let mut inputs = Vec::new();
    for variant in &variants {
        contenders.push(Contender::of(scenario, variant)?);
        inputs.extend(variant.manifests.iter().flat_map(|manifests| manifests.files()).cloned());
    }
    let work: Work = contenders.iter().map(|contender| Work::of(&contender.plan)).sum();
    work.times(request.seeds.max(1))
        .check_all_runs("this comparison")
        .map_err(|error| error.fix("use fewer variants or --seeds, or a shorter `duration`"))?;
    inputs.extend(scenario.paths_read());
    let wanted = request.output.wanted;
    let mut folder = request.output.open(&contenders[0].plan.name, &inputs);

    let mut comparison = Comparison::logged(contenders, &gate, &mut folder, wanted, progress)?;
    if request.seeds > 1 {
        seeds::repeat(scenario, &variants, &gate, &mut comparison.entries, request.seeds, progress)?;
    }
    comparison.write(&mut folder, wanted)?;
    Ok(Comparison { written: folder.commit()?, ..comparison })
}

impl Comparison {
    pub(crate) fn new(entries: Vec<Entry>, notes: Notes) -> Self {
        let partings = entries.iter().map(|entry| Parting::of(entry, &entries[0])).collect();
        Self { entries, notes, partings, written: Vec::new() }
    }

    /// Runs each contender in turn, into one timeline and one list of events.
    pub(crate) fn logged(
        contenders: Vec<Contender>,
        gate: &Gate,
        folder: &mut OutputFolder,
        wanted: WriteList,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let plans: Vec<_> = contenders.iter().map(|contender| &*contender.plan).collect();
        let mut logs = Logs::of_variants(&plans, folder, wanted)?;
        let detail = match wanted.has(Artifact::Html) {
            true => Detail::Reasons(WORDING),
            false if wanted.has_picture() => Detail::Counts,
            false => Detail::Replicas,
        };
        let mut entries = Vec::new();
        for contender in &contenders {
            logs.turn_to(&contender.name, &contender.plan);
            entries.push(contender.clone().run(gate, detail, &mut logs.observers(), progress)?);
        }
        logs.finish()?;
        Ok(Self::new(entries, notes(&contenders)))
    }
}
