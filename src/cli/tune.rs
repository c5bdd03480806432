//! `hpasim tune`.

use super::input::{JobsArgs, SimulationArgs};
use crate::base::Result;
use crate::commands::tune::{Request, tune};
use clap::{Args, value_parser};
use std::process::ExitCode;

const EXAMPLES: &str = "\
Examples:
  hpasim tune scenarios/scale-down-windows.yaml --require 'failedPercent<=0.1'
  hpasim tune sale.yaml --vary target=50..80 --vary downWindow --require 'failedPercent<=0.1'
  hpasim tune sale.yaml --vary all --vary max=40..80:10 --require 'overloadedSeconds<=60'";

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
    pub(super) fn execute(self) -> Result<ExitCode> {
        let scenario = self.args.load()?;
        let (budget, seeds) = (self.budget.map(|runs| runs as usize), self.seeds.map(usize::from));
        let request = Request { varied: self.varied, budget, seeds, output: self.args.output.output() };
        self.args.output.show(&self.jobs.run(|bar| tune(&scenario, &request, bar))?)
    }
}
