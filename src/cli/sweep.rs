//! `hpasim sweep`.

use super::input::{JobsArgs, SimulationArgs};
use crate::base::Result;
use crate::commands::sweep::{Request, sweep};
use crate::results::figure::Figure;
use crate::study::Shard;
use crate::study::settings::Axis;
use clap::Args;
use clap::builder::PossibleValuesParser;
use std::process::ExitCode;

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
    #[arg(long, value_name = "FIGURE", value_parser = PossibleValuesParser::new(Figure::RISKS.iter().map(|figure| figure.key)))]
    risk: Option<String>,
    #[command(flatten)]
    jobs: JobsArgs,
    #[command(flatten)]
    args: SimulationArgs,
}

impl SweepCommand {
    pub(super) fn execute(self) -> Result<ExitCode> {
        let axes = self.axes.iter().map(|axis| Axis::parse(axis)).collect::<Result<_>>()?;
        let risk = self.risk.as_deref().and_then(Figure::named);
        let request = Request { axes, shard: self.shard, risk, output: self.args.output.output() };
        let scenario = self.args.load()?;
        self.args.output.show(&self.jobs.run(|bar| sweep(&scenario, request, bar))?)
    }
}
