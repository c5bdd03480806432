//! `hpasim replay`.

use super::show;
use crate::base::Result;
use crate::commands::replay::{Request, replay};
use crate::controller::hpa::KubernetesVersion;
use crate::import::Files;
use std::path::PathBuf;
use std::process::ExitCode;

const EXAMPLES: &str = "\
Examples:
  hpasim replay tests/recordings/random.jsonl.gz
  hpasim replay tests/recordings/situations.jsonl.gz --case stairs-without-behavior
  hpasim replay tests/recordings/situations.jsonl.gz --kubernetes-version 1.32

The exit status is 1 if a sync differs from its `expected`.";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct ReplayCommand {
    /// JSON lines, plain or gzipped; `-` reads standard input
    #[arg(required = true, value_name = "RECORDING")]
    recordings: Vec<PathBuf>,
    /// Replay only the cases of this name, and list each sync
    #[arg(long, value_name = "NAME")]
    case: Option<String>,
    /// Use this release's rules instead of the recorded one's
    #[arg(long, value_name = "VERSION")]
    kubernetes_version: Option<KubernetesVersion>,
    /// Print every sync as JSON
    #[arg(long)]
    json: bool,
}

impl ReplayCommand {
    pub(super) fn execute(self) -> Result<ExitCode> {
        let request = Request { recordings: self.recordings, case: self.case, version: self.kubernetes_version };
        show(&replay(&Files::on_disk(), &request, &())?, self.json)
    }
}
