//! `hpasim run`.

use super::Verdict;
use super::input::SimulationArgs;
use crate::base::Result;
use crate::commands::check::lint;
use crate::commands::run::{run_figure, run_report, view as summary};
use crate::render::console::Page;
use crate::render::html::Report;
use crate::render::logs::Logs;
use crate::render::output::{Artifact, WriteList};
use crate::render::{configuration, console, footer};
use crate::results::gate::{Check, Gate};
use crate::results::history::{Detail, History};
use crate::results::summary::Tally;
use crate::sim::{self, Observer};
use clap::Args;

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
        let plan = lint::baseline_with_warnings(&scenario)?;
        let gate = Gate::new(scenario.requirements()?, &plan)?;
        let wanted = self.args.output.wanted();
        let mut folder = self.args.output.open(&plan.name, &scenario.paths_read());

        let mut logs = Logs::new(&plan, &mut folder, wanted)?;
        let mut tally = Tally::new(&plan);
        let mut history = detail(wanted, self.args.output.json).map(|detail| History::new(&plan, detail));
        let mut observers: Vec<&mut dyn Observer> = vec![&mut tally];
        observers.extend(logs.observers());
        observers.extend(history.as_mut().map(|history| history as &mut dyn Observer));
        sim::run(&plan, &mut observers);
        logs.finish()?;

        let result = tally.finish();
        let checks = gate.check(&result);
        let json = console::json(&summary::Gated { summary: &result, requirements: &checks })?;
        if wanted.has(Artifact::Summary) {
            folder.write(Artifact::Summary.file_name(), json.as_bytes())?;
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
            footer::assumptions(&mut page, &result.assumptions);
            summary::checks(&mut page, &checks);
            footer::written(&mut page, &files);
            page.print()?;
        }
        result.warnings.iter().for_each(console::warn);
        Ok(Verdict::passed_if(Check::all_met(&checks)))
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
