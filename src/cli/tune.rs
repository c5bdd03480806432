//! `hpasim tune`.

use super::expect::ExpectArgs;
use super::input::{JobsArgs, SimulationArgs};
use super::search::SearchArgs;
use super::show_markdown;
use crate::base::{Origin, Result};
use crate::commands::tune::{Request, prepare, tune};
use crate::edit::EditRequest;
use clap::Args;
use std::path::PathBuf;
use std::process::ExitCode;

const EXAMPLES: &str = "\
Examples:
  hpasim tune scenarios/daily-wave.yaml
  hpasim tune sale.yaml --vary target=50..80 --vary downWindow --require 'failedPercent<=0.1'
  hpasim tune sale.yaml --vary all --vary max --edit --markdown
  hpasim tune scenarios/daily-wave.yaml --expect 3x --from 2026-11-27 --for 2d";

#[derive(Debug, Args)]
#[command(after_help = EXAMPLES, arg_required_else_help = true)]
pub(super) struct TuneCommand {
    #[command(flatten)]
    search: SearchArgs,
    /// Write the advice into the files that the workload is deployed from; or, with =FILE, into the Kustomize patch or the Helm values that piped manifests were rendered from
    #[arg(long, value_name = "FILE", require_equals = true)]
    edit: Option<Option<PathBuf>>,
    /// Print the text of a pull request in place of the usual one
    #[arg(long, conflicts_with = "json")]
    markdown: bool,
    #[command(flatten)]
    expect: ExpectArgs,
    #[command(flatten)]
    jobs: JobsArgs,
    #[command(flatten)]
    args: SimulationArgs,
}

impl TuneCommand {
    pub(super) fn execute(mut self) -> Result<ExitCode> {
        let search = self.search.request(&mut self.args.scenario);
        let from = self.args.load.reading.from.take_if(|_| self.expect.is_given());
        let scenario = self.args.load()?;
        if let Some(expected) = self.expect.expected(from.as_deref(), scenario.baseline().time_zone()?)? {
            if !search.varied.is_empty() {
                return Err(Origin::flag("--vary")
                    .error("--expect sets only the minimum and the maximum")
                    .fix("leave it out"));
            }
            let prepared = self.jobs.run(|bar| prepare(&scenario, &expected, &self.args.output.output(), bar))?;
            return if self.markdown {
                show_markdown(&prepared, &prepared.pull_request())
            } else {
                self.args.output.show(&prepared)
            };
        }
        let request = Request {
            search,
            edit: self.edit.map(|file| file.map_or(EditRequest::Manifests, EditRequest::Source)),
            output: self.args.output.output(),
        };
        let tuned = self.jobs.run(|bar| tune(&scenario, &request, bar))?;
        if self.markdown { show_markdown(&tuned, &tuned.pull_request()) } else { self.args.output.show(&tuned) }
    }
}
