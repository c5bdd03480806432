//! What `compare` and `tune` both do with their contenders: run them, and write the results.

use crate::base::Result;
use crate::commands::compare::view::figure;
use crate::commands::compare::{Contender, Entry};
use crate::commands::run::run_report;
use crate::render::html::Report;
use crate::render::logs::Logs;
use crate::render::output::{Artifact, OutputFolder, WriteList};
use crate::results::gate::Gate;
use crate::results::history::Detail;
use std::path::PathBuf;

/// Runs each in turn, into one timeline and one list of events.
pub(super) fn run_all<'a>(
    contenders: &'a [Contender],
    gate: &Gate,
    folder: &mut OutputFolder,
    wanted: WriteList,
) -> Result<Vec<Entry<'a>>> {
    let plans: Vec<_> = contenders.iter().map(|contender| &contender.plan).collect();
    let mut logs = Logs::of_variants(&plans, folder, wanted)?;
    let detail = match wanted.has(Artifact::Html) {
        true => Detail::Reasons(run_report::WORDING),
        false if wanted.has_picture() => Detail::Counts,
        false => Detail::Replicas,
    };
    let mut entries = Vec::new();
    for contender in contenders {
        logs.turn_to(&contender.name, &contender.plan);
        entries.push(contender.run(gate, detail, &mut logs.observers()));
    }
    logs.finish()?;
    Ok(entries)
}

/// Adds the summary, the chart and the report to the folder, and commits it.
pub(super) fn write_all(
    mut folder: OutputFolder,
    wanted: WriteList,
    json: &str,
    entries: &[Entry<'_>],
    report: impl FnOnce() -> Report,
) -> Result<Vec<PathBuf>> {
    if wanted.has(Artifact::Summary) {
        folder.write(Artifact::Summary.file_name(), json.as_bytes())?;
    }
    if wanted.has_picture() {
        figure::overlay(entries).draw().write(&mut folder, wanted)?;
    }
    if wanted.has(Artifact::Html) {
        report().write(&mut folder)?;
    }
    folder.commit()
}
