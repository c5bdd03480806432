//! `hpasim replay`.

use super::Verdict;
use crate::base::{Error, Notes, Result, text};
use crate::commands::replay::replay;
use crate::commands::replay::view::ReplayReport;
use crate::controller::hpa::KubernetesVersion;
use crate::render::console;
use std::path::PathBuf;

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
    pub(super) fn execute(self) -> Result<Verdict> {
        let mut notes = Notes::default();
        let mut cases = Vec::new();
        for path in &self.recordings {
            cases.extend(replay(path, self.kubernetes_version, &mut notes)?);
        }
        if let Some(name) = &self.case {
            if cases.iter().all(|case| case.name != *name) {
                let remedy = text::suggestion(name, cases.iter().map(|case| case.name.as_str()));
                return Err(Error::new(format!("no case is called {}", text::quoted(name))).fix(remedy));
            }
            cases.retain(|case| case.name == *name);
        }
        notes.warnings.iter().for_each(console::warn);
        let report = ReplayReport::of(&cases);
        if self.json {
            console::print_json(&report)?;
        } else {
            report.page(self.case.is_some()).print()?;
        }
        Ok(Verdict::passed_if(report.differences == 0))
    }
}
