//! `hpasim sweep`.

use super::Verdict;
use super::input::{JobsArgs, SimulationArgs};
use crate::base::{Error, Result};
use crate::cli::progress;
use crate::commands::compare;
use crate::commands::compare::Contender;
use crate::commands::compare::view::Comparison;
use crate::commands::run::run_report;
use crate::commands::sweep::view::{SweepReport, warn_of_invalid};
use crate::commands::sweep::{Axis, Grid, Row, Shard, Sweep};
use crate::render::output::Artifact;
use crate::render::{console, footer};
use crate::results::gate::Gate;
use crate::results::history::Detail;
use crate::results::measure::Measure;
use crate::scenario::Variant;
use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};

const EXAMPLES: &str = "\
Examples:
  hpasim sweep scenarios/scale-down-windows.yaml --vary target=40..80:5 \\
      --vary downWindow=1m..10m:1m
  hpasim sweep sale.yaml --vary min=2,5,10 --vary workload.requests.cpu=250m..1:250m \\
      --require 'failedPercent<=0.1'
  hpasim sweep sale.yaml --vary target=30..90 --vary min=1..50 --shard 2/8";

#[derive(Debug, Args)]
#[command(after_help = EXAMPLES, arg_required_else_help = true)]
pub(super) struct SweepCommand {
    /// A path as after --set, with a list (60,300,600) or a range and its stride (50..80:5). Repeatable; every combination is run
    #[arg(long = "vary", value_name = "PATH=VALUES")]
    axes: Vec<String>,
    /// Run only part I of N disjoint parts, counted from 1 or from 0
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// The figure to set against cost [default: failedPercent, or overloadedSeconds if that tells nothing]
    #[arg(long, value_name = "FIGURE", value_parser = PossibleValuesParser::new(Measure::RISKS.map(Measure::key)).map(risk))]
    risk: Option<Measure>,
    #[command(flatten)]
    jobs: JobsArgs,
    #[command(flatten)]
    args: SimulationArgs,
}

fn risk(key: String) -> Measure {
    Measure::RISKS.into_iter().find(|measure| measure.key() == key).unwrap_or(Measure::FailedPercent)
}

impl SweepCommand {
    pub(super) fn execute(self) -> Result<Verdict> {
        if self.axes.is_empty() {
            return Err(
                Error::new("there is nothing to vary").fix("add a setting and its values: --vary target=50..80:5")
            );
        }
        let axes = self.axes.iter().map(|axis| Axis::parse(axis)).collect::<Result<_>>()?;
        let grid = Grid::new(axes, self.shard.unwrap_or(Shard::WHOLE))?;
        let scenario = self.args.load()?;
        scenario.share_loads();
        let mut contenders = vec![Contender::baseline(&scenario)?];
        let plan = scenario.plan()?;
        let gate = Gate::new(scenario.requirements()?, &plan)?;

        let bar = progress::of_runs(grid.candidates().len());
        let sweep = self.jobs.run(|| Sweep::run(&scenario, grid, &gate, self.risk, &|| bar.inc(1)))?;
        drop(bar);
        let mut notes = compare::notes(&contenders);
        sweep.add_warnings(&scenario, &mut notes)?;
        warn_of_invalid(&sweep, &mut notes);
        let report = SweepReport::new(&sweep, &plan, &notes);

        let part = self.shard.map(|shard| format!("-shard-{}", shard.index)).unwrap_or_default();
        let mut folder = self.args.output.open(&format!("{}{part}", plan.name), &scenario.paths_read());
        let wanted = self.args.output.wanted();
        if !wanted.is_empty() {
            folder.create("sweep.csv")?.fill(|out| report.write_csv(out))?;
        }
        if wanted.has(Artifact::Summary) {
            folder.create(Artifact::Summary.file_name())?.fill(|out| report.write_json(out))?;
        }
        report.write_charts(&mut folder, wanted)?;
        if wanted.has(Artifact::Html) {
            for (name, candidate) in report.highlights() {
                let variant = Variant { name: name.to_owned(), ..sweep.grid.variant(candidate) };
                contenders.push(Contender::of(&scenario, &variant)?);
            }
            let detail = Detail::Reasons(run_report::WORDING);
            let entries: Vec<_> = contenders.iter().map(|it| it.run(&gate, detail, &mut Vec::new())).collect();
            report.report(&Comparison::new(&entries, &notes))?.write(&mut folder)?;
        }
        let files = folder.commit()?;

        if self.args.output.json {
            console::stream(|out| report.write_json(out))?;
        } else {
            let mut page = report.page();
            footer::written(&mut page, &files);
            page.print()?;
        }
        notes.warnings.iter().for_each(console::warn);
        let passes = sweep.rows.is_empty() || sweep.rows.iter().any(Row::meets_requirements);
        Ok(Verdict::passed_if(passes))
    }
}
