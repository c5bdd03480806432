//! One run of a scenario.

mod view;

use crate::base::{Progress, Result};
use crate::lint;
use crate::render::logs::Logs;
use crate::render::output::{Artifact, Output, WriteList};
use crate::render::reasons::WORDING;
use crate::results::gate::{Check, Gate};
use crate::results::history::{Detail, History};
use crate::results::{Summary, follow};
use crate::scenario::{Plan, Scenario, Variant};
use crate::sim::Observer;
use std::path::PathBuf;
use std::sync::Arc;

#[derive(Debug, Default)]
pub(crate) struct Request {
    /// How much history the caller needs. More is kept if the output shows more.
    pub(crate) detail: Option<Detail>,
    pub(crate) output: Output,
}

#[derive(Debug)]
pub(crate) struct Run {
    pub(crate) plan: Arc<Plan>,
    pub(crate) summary: Summary,
    pub(crate) checks: Vec<Check>,
    pub(crate) history: Option<History>,
    pub(crate) written: Vec<PathBuf>,
}

pub(crate) fn run(scenario: &Scenario, request: &Request, progress: &dyn Progress) -> Result<Run> {
    let plan = lint::plan_with_warnings(scenario, &Variant::default())?;
    let gate = Gate::new(scenario.requirements()?, &plan)?;
    let wanted = request.output.wanted;
    let mut folder = request.output.open(&plan.name, &scenario.paths_read());

    let mut logs = Logs::new(&plan, &mut folder, wanted)?;
    let mut history = detail(wanted, request.detail).map(|detail| History::new(&plan, detail));
    let mut observers = logs.observers();
    observers.extend(history.as_mut().map(|history| history as &mut dyn Observer));
    let summary = follow(&plan, observers, progress);
    progress.check()?;
    logs.finish()?;

    let run = Run { checks: gate.check(&summary), plan, summary, history, written: Vec::new() };
    run.write(scenario, &mut folder, wanted)?;
    Ok(Run { written: folder.commit()?, ..run })
}

/// How much of the run to keep for drawing: no more than someone will show.
fn detail(wanted: WriteList, asked: Option<Detail>) -> Option<Detail> {
    match asked {
        _ if wanted.has(Artifact::Html) => Some(Detail::Reasons(WORDING)),
        Some(Detail::Reasons(_)) => asked,
        _ if wanted.has_picture() => Some(Detail::Metrics),
        _ => asked,
    }
}
