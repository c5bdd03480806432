//! `hpasim tune`.

use super::input::{JobsArgs, SimulationArgs};
use super::search::SearchArgs;
use super::show_markdown;
use crate::base::Result;
use crate::commands::tune::{Request, tune};
use crate::edit::EditRequest;
use clap::Args;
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
    #[command(flatten)]
    search: SearchArgs,
    /// Write the advice into the files that the workload is deployed from; or, with =FILE, into the Kustomize patch or the Helm values that piped manifests were rendered from
    #[arg(long, value_name = "FILE", require_equals = true)]
    edit: Option<Option<PathBuf>>,
    /// Print the text of a pull request in place of the usual one
    #[arg(long, conflicts_with = "json")]
    markdown: bool,
    #[command(flatten)]
    jobs: JobsArgs,
    #[command(flatten)]
    args: SimulationArgs,
}

impl TuneCommand {
    pub(super) fn execute(mut self) -> Result<ExitCode> {
        let search = self.search.request(&mut self.args.scenario);
        let scenario = self.args.load()?;
        let request = Request {
            search,
            edit: self.edit.map(|file| file.map_or(EditRequest::Manifests, EditRequest::Source)),
            output: self.args.output.output(),
        };
        let tuned = self.jobs.run(|bar| tune(&scenario, &request, bar))?;
        if self.markdown { show_markdown(&tuned, &tuned.pull_request()) } else { self.args.output.show(&tuned) }
    }
}
