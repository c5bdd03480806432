//! `hpasim run`.

use super::Verdict;
use super::input::SimulationArgs;
use crate::analysis::gate::Gate;
use crate::analysis::history::{Detail, History};
use crate::analysis::lint;
use crate::analysis::summary::Tally;
use crate::report::console::{self, Page};
use crate::report::events::EventLog;
use crate::report::html::Report;
use crate::report::output::{Artifact, OutputFolder, StagedFile, WriteList, write_error};
use crate::report::timeline::Timeline;
use crate::report::{configuration, run_figure, run_report, summary};
use crate::sim::{self, Observer};
use crate::units::Result;
use clap::Args;
use std::io;
use std::path::PathBuf;

const EXAMPLES: &str = "\
Examples:
  hpasim run scenarios/flash-sale.yaml
  hpasim run -f k8s/ --trace grafana.csv --set workload.cpuPerRequest=5ms
  helm template shop | hpasim run -f - --workload checkout --trace cpu.csv --unit cores
  hpasim run sale.yaml --set max=60 --require 'failedPercent<=0.1' --write none";

#[derive(Debug, Args)]
#[command(after_help = EXAMPLES, arg_required_else_help = true)]
pub(super) struct RunCommand {
    #[command(flatten)]
    args: SimulationArgs,
}

impl RunCommand {
    pub(super) fn execute(self) -> Result<Verdict> {
        let scenario = self.args.load()?;
        let plan = scenario.plan()?;
        let gate = Gate::new(scenario.requirements()?, &plan)?;
        let wanted = self.args.output.wanted();
        let mut folder = self.args.output.open(&plan.name, &scenario.files());

        let mut timeline =
            stream(&mut folder, wanted.has(Artifact::Timeline), "timeline.csv", |file| Timeline::new(&plan, file))?;
        let mut events =
            stream(&mut folder, wanted.has(Artifact::Events), "events.csv", |file| EventLog::new(&plan, file))?;
        let mut tally = Tally::new(&plan);
        let mut history = detail(wanted, self.args.output.json).map(|detail| History::new(&plan, detail));
        let mut observers: Vec<&mut dyn Observer> = vec![&mut tally];
        observers.extend(timeline.as_mut().map(|(_, writer)| writer as &mut dyn Observer));
        observers.extend(events.as_mut().map(|(_, writer)| writer as &mut dyn Observer));
        observers.extend(history.as_mut().map(|history| history as &mut dyn Observer));
        sim::run(&plan, &mut observers);
        finish(timeline, Timeline::finish)?;
        finish(events, EventLog::finish)?;

        let mut result = tally.finish();
        result.warnings.extend(lint::warnings_for_a_run(scenario.baseline())?);
        let checks = gate.check(&result);
        let json = console::json(&summary::Gated { summary: &result, requirements: &checks })?;
        if wanted.has(Artifact::Summary) {
            folder.write("summary.json", json.as_bytes())?;
        }
        if let Some(history) = &history {
            if wanted.has_picture() {
                run_figure::figure(&plan, &result, history, run_figure::IN_A_PICTURE)
                    .draw()
                    .write(&mut folder, wanted)?;
            }
            if wanted.has(Artifact::Html) {
                let configuration = configuration::parts(scenario.baseline());
                Report { configuration, ..run_report::report(&plan, &result, &checks, history) }.write(&mut folder)?;
            }
        }
        let files = folder.commit()?;

        if self.args.output.json {
            console::print_raw(&json)?;
        } else {
            let mut page = Page::default();
            summary::headline(&mut page, &plan, &result);
            history.iter().for_each(|history| summary::replica_chart(&mut page, history));
            summary::figures(&mut page, &plan, &result);
            summary::assumptions(&mut page, &result.assumptions);
            summary::checks(&mut page, &checks);
            summary::written(&mut page, &files);
            page.print()?;
        }
        result.warnings.iter().for_each(console::warn);
        Ok(if checks.iter().all(|check| check.met) { Verdict::Passed } else { Verdict::Failed })
    }
}

/// How much of the run to keep for drawing: no more than some output shows.
fn detail(wanted: WriteList, is_json: bool) -> Option<Detail> {
    if wanted.has(Artifact::Html) {
        Some(Detail::Reasons(run_report::WORDING))
    } else if wanted.has_picture() {
        Some(Detail::Metrics)
    } else {
        (!is_json).then_some(Detail::Replicas)
    }
}

/// A writer that follows the run, with its file's final path.
pub(super) fn stream<T>(
    folder: &mut OutputFolder,
    wanted: bool,
    name: &str,
    writer: impl FnOnce(StagedFile) -> T,
) -> Result<Option<(PathBuf, T)>> {
    let file = wanted.then(|| folder.create(name)).transpose()?;
    Ok(file.map(|file| (file.path().to_owned(), writer(file))))
}

pub(super) fn finish<T>(stream: Option<(PathBuf, T)>, end: impl FnOnce(T) -> io::Result<StagedFile>) -> Result<()> {
    stream.map_or(Ok(()), |(path, writer)| end(writer).map_err(|cause| write_error(&path, &cause))?.finish())
}
