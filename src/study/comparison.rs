//! Several configurations, run on the same load and draws.

mod configuration;
mod first_difference;
mod seeds;
mod spread;

pub(crate) use configuration::{Configuration, Entry};
pub(crate) use first_difference::FirstDifference;
pub(crate) use seeds::{repeat_on_seeds, reseeded};
pub(crate) use spread::SeedRange;

use crate::base::{Notes, Progress, Result};
use crate::render::logs::Logs;
use crate::render::output::{Artifact, OutputFolder, WriteList};
use crate::render::reasons::WORDING;
use crate::results::figure::Figure;
use crate::results::gate::Gate;
use crate::results::history::Detail;
use configuration::notes;
use std::path::PathBuf;

pub(crate) const BASELINE: &str = "baseline";

#[derive(Debug)]
pub(crate) struct Comparison {
    /// The baseline first.
    pub(crate) entries: Vec<Entry>,
    pub(crate) notes: Notes,
    /// One for each entry.
    pub(crate) first_differences: Vec<Option<FirstDifference>>,
    pub(crate) written: Vec<PathBuf>,
}

impl Comparison {
    pub(crate) fn new(entries: Vec<Entry>, notes: Notes) -> Self {
        let first_differences = entries.iter().map(|entry| FirstDifference::of(entry, &entries[0])).collect();
        Self { entries, notes, first_differences, written: Vec::new() }
    }

    pub(crate) fn cost(&self) -> Figure {
        Figure::of_cost(&self.entries[0].summary, self.entries.iter().map(|entry| &entry.summary))
    }

    /// Runs each configuration, and writes nothing.
    pub(crate) fn of(configurations: Vec<Configuration>, gate: &Gate, progress: &dyn Progress) -> Result<Self> {
        let notes = notes(&configurations);
        let run = |it: Configuration| it.run(gate, Detail::Replicas, &mut Vec::new(), progress);
        Ok(Self::new(configurations.into_iter().map(run).collect::<Result<_>>()?, notes))
    }

    /// Runs each configuration in turn, into one timeline and one list of events.
    pub(crate) fn logged(
        configurations: Vec<Configuration>,
        gate: &Gate,
        folder: &mut OutputFolder,
        wanted: WriteList,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let plans: Vec<_> = configurations.iter().map(|configuration| &*configuration.plan).collect();
        let mut logs = Logs::of_variants(&plans, folder, wanted)?;
        let detail = match wanted.has(Artifact::Html) {
            true => Detail::Reasons(WORDING),
            false if wanted.has_picture() => Detail::Counts,
            false => Detail::Replicas,
        };
        let mut entries = Vec::new();
        for configuration in &configurations {
            logs.turn_to(&configuration.name, &configuration.plan);
            entries.push(configuration.clone().run(gate, detail, &mut logs.observers(), progress)?);
        }
        logs.finish()?;
        Ok(Self::new(entries, notes(&configurations)))
    }
}
