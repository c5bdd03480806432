//! `hpasim tune`.

use super::input::{JobsArgs, SimulationArgs};
use super::show_markdown;
use crate::base::Result;
use crate::commands::tune::{Request, tune};
use crate::edit::EditRequest;
use crate::study::tuning;
use clap::{Args, value_parser};
use std::path::PathBuf;
use std::process::ExitCode;

const EXAMPLES: &str = "\
Examples:
  hpasim tune scenarios/daily-wave.yaml
  hpasim tune sale.yaml --vary target=50..80 --vary downWindow --require 'failedPercent<=0.1'
  hpasim tune sale.yaml --vary all --vary max --edit --markdown";

#[derive(Debug, Args)]
#[command(after_help = EXAMPLES, arg_required_else_help = true)]
pub(super) struct TuneCommand {
    /// Search only what is named: PATH=VALUES as in a sweep; or target, min, schedule, upWindow, downWindow, policies or all, and beside those requests or max, with their usual values. Repeatable [default: all]
    #[arg(long = "vary", value_name = "PATH[=VALUES]")]
    varied: Vec<String>,
    /// `none` drops the trials and the floors, and keeps to --require alone; or the scenario's `margins`, like '{growth: 50%}'
    #[arg(long, value_name = "MARGINS")]
    margins: Option<String>,
    /// Write the advice into the files that the workload is deployed from; or, with =FILE, into the Kustomize patch or the Helm values that piped manifests were rendered from
    #[arg(long, value_name = "FILE", require_equals = true)]
    edit: Option<Option<PathBuf>>,
    /// Print the text of a pull request in place of the usual one
    #[arg(long, conflicts_with = "json")]
    markdown: bool,
    /// The most runs that the search may make [default: 300 to 4000, by the length of a run]
    #[arg(long, value_name = "RUNS", value_parser = value_parser!(u32).range(1..=100_000))]
    budget: Option<u32>,
    /// The winner must hold on this many seeds and scrape offsets [default: 4 or 8; up to 32 without margins]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=100))]
    seeds: Option<u16>,
    #[command(flatten)]
    jobs: JobsArgs,
    #[command(flatten)]
    args: SimulationArgs,
}

impl TuneCommand {
    pub(super) fn execute(mut self) -> Result<ExitCode> {
        self.args.scenario.settings.extend(self.margins.map(|margins| format!("margins={margins}")));
        let scenario = self.args.load()?;
        let request = Request {
            search: tuning::Request {
                varied: self.varied,
                budget: self.budget.map(|runs| runs as usize),
                seeds: self.seeds.map(usize::from),
                ..Default::default()
            },
            edit: self.edit.map(|file| file.map_or(EditRequest::Manifests, EditRequest::Source)),
            output: self.args.output.output(),
        };
        let tuned = self.jobs.run(|bar| tune(&scenario, &request, bar))?;
        if self.markdown { show_markdown(&tuned, &tuned.pull_request()) } else { self.args.output.show(&tuned) }
    }
}
