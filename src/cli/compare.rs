//! `hpasim compare`.

use super::input::{JobsArgs, SimulationArgs};
use super::show_markdown;
use crate::base::Result;
use crate::commands::compare::{Request, VariantChange, compare};
use clap::{Args, value_parser};
use std::process::ExitCode;

const EXAMPLES: &str = "\
Examples:
  hpasim compare scenarios/scale-down-windows.yaml
  hpasim compare sale.yaml --variant patient:downWindow=600 --variant patient:min=4 --seeds 10
  hpasim compare sale.yaml --variant pr:manifests=pr/hpa.yaml --markdown \\
      --require 'failedPercent<=0.1'";

#[derive(Debug, Args)]
#[command(after_help = EXAMPLES, arg_required_else_help = true)]
pub(super) struct CompareCommand {
    /// A change to try, as after --set, or NAME:manifests=FILE. Repeats of a name add up. The scenario's `variants` come first
    #[arg(long = "variant", value_name = "NAME:PATH=VALUE")]
    variants: Vec<String>,
    /// Repeat over this many seeds and scrape offsets, and say which differences are within the noise
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u16).range(1..=1000))]
    seeds: u16,
    /// Print a pull-request comment in place of the text
    #[arg(long, conflicts_with = "json")]
    markdown: bool,
    #[command(flatten)]
    jobs: JobsArgs,
    #[command(flatten)]
    args: SimulationArgs,
}

impl CompareCommand {
    pub(super) fn execute(self) -> Result<ExitCode> {
        let scenario = self.args.load()?;
        let changes = self.variants.iter().map(|written| VariantChange::parse(written)).collect::<Result<_>>()?;
        let request = Request { changes, seeds: self.seeds.into(), output: self.args.output.output() };
        let comparison = self.jobs.run(|bar| compare(&scenario, &request, bar))?;
        if self.markdown {
            return show_markdown(&comparison, &comparison.markdown());
        }
        self.args.output.show(&comparison)
    }
}
