//! `hpasim tune`.

use super::Verdict;
use super::contest::{run_all, write_all};
use super::input::{JobsArgs, SimulationArgs};
use crate::base::Result;
use crate::cli::progress;
use crate::commands::compare;
use crate::commands::compare::Contender;
use crate::commands::tune::Tuner;
use crate::commands::tune::view::{TuneReport, signed, warn_of_caveats};
use crate::render::{console, footer};
use crate::results::gate::Gate;
use clap::{Args, value_parser};

const EXAMPLES: &str = "\
Examples:
  hpasim tune scenarios/scale-down-windows.yaml --require 'failedPercent<=0.1'
  hpasim tune sale.yaml --vary target=50..80 --vary downWindow --require 'failedPercent<=0.1'
  hpasim tune sale.yaml --vary all --vary max=40..80:10 --require 'overloadedSeconds<=60'";

const MANIFEST: &str = "hpa.yaml";

#[derive(Debug, Args)]
#[command(after_help = EXAMPLES, arg_required_else_help = true)]
pub(super) struct TuneCommand {
    /// Search only what is named: PATH=VALUES as in a sweep, or target, min, upWindow, downWindow, policies or all, with their usual values. Repeatable [default: all]
    #[arg(long = "vary", value_name = "PATH[=VALUES]")]
    varied: Vec<String>,
    /// The most runs that the search may make [default: 300 to 4000, by the length of a run]
    #[arg(long, value_name = "RUNS", value_parser = value_parser!(u32).range(1..=100_000))]
    budget: Option<u32>,
    /// The winner must hold on this many seeds and scrape offsets [default: 8 to 32, by the budget]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=100))]
    seeds: Option<u16>,
    #[command(flatten)]
    jobs: JobsArgs,
    #[command(flatten)]
    args: SimulationArgs,
}

impl TuneCommand {
    pub(super) fn execute(self) -> Result<Verdict> {
        let scenario = self.args.load()?;
        scenario.share_loads();
        let baseline = Contender::baseline(&scenario)?;
        let gate = Gate::new(scenario.requirements()?, &baseline.plan)?;
        let (budget, seeds) = (self.budget.map(|runs| runs as usize), self.seeds.map(usize::from));
        let tuner = Tuner::new(&scenario, &gate, &self.varied, budget, seeds)?;
        let wanted = self.args.output.wanted();
        let mut folder = self.args.output.open(&baseline.plan.name, &scenario.paths_read());
        if !wanted.is_empty() {
            folder.check(MANIFEST)?;
        }

        let bar = progress::of_runs(tuner.budget);
        let tuning = self.jobs.run(|| tuner.run(&|| bar.inc(1)))?;
        drop(bar);
        // A near miss is not for applying, and an earlier winner must not pass for this one.
        folder.retire(MANIFEST);
        if tuning.meets_requirements() && !wanted.is_empty() {
            folder.write(MANIFEST, signed(&tuning.manifest(&baseline)?).as_bytes())?;
        }
        let contenders = [baseline, tuning.best.clone()];
        let entries = run_all(&contenders, &gate, &mut folder, wanted)?;
        let mut notes = compare::notes(&contenders);
        warn_of_caveats(&tuning, &entries, &mut notes);
        let report = TuneReport::new(&tuning, &entries, &notes);
        let json = console::json(&report.json())?;
        let files = write_all(folder, wanted, &json, &entries, || report.report())?;

        if self.args.output.json {
            console::print_raw(&json)?;
        } else {
            let mut page = report.page();
            footer::written(&mut page, &files);
            page.print()?;
        }
        notes.warnings.iter().for_each(console::warn);
        Ok(Verdict::passed_if(tuning.meets_requirements()))
    }
}
