//! `hpasim init`.

use super::input::LoadArgs;
use super::repository::RepositoryArgs;
use crate::base::Result;
use crate::commands::init::{Request, init};
use crate::render::console;
use crate::scenario::Inputs;
use clap::Args;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

const FILE_NAME: &str = "scenario.yaml";

const EXAMPLES: &str = "\
It writes scenario.yaml in the working folder, and shows it. No existing file is replaced.
With `-o -` or `> FILE` it only prints, with paths relative to the working folder.

Examples:
  hpasim init && hpasim run scenario.yaml
  hpasim init -f k8s/
  hpasim init -f k8s/ --workload checkout --trace grafana.csv -o sim/checkout.yaml
  helm template shop | hpasim init -f - -o -";

#[derive(Debug, Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct InitCommand {
    /// Manifests: a file, a folder, or - for standard input. Repeatable [default: an example]
    #[arg(short = 'f', long = "filename", value_name = "PATH")]
    manifests: Vec<PathBuf>,
    #[command(flatten)]
    repository: RepositoryArgs,
    /// Only this workload [default: all that are autoscaled]
    #[arg(long, value_name = "NAME")]
    workload: Option<String>,
    /// The file to write, a folder for it, or - for standard output [default: scenario.yaml]
    #[arg(short = 'o', long = "output", value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    load: LoadArgs,
}

impl InitCommand {
    pub(super) fn execute(self) -> Result<ExitCode> {
        let file = self.destination();
        let has_inputs = !self.manifests.is_empty() || self.workload.is_some() || self.load.trace.is_some();
        let mut inputs = Inputs {
            repository: self.repository.options(),
            manifests: self.manifests,
            workload: self.workload,
            ..Inputs::on_disk()
        };
        self.load.add_to(&mut inputs);
        let starter = init(Request { inputs: has_inputs.then_some(inputs), file: file.clone() })?;
        starter.notes.warnings.iter().for_each(console::warn);
        console::print_raw(&starter.text)?;
        if let Some(file) = file {
            console::note(format!("\nWrote {0}. Next: hpasim run {0}", file.display()));
        } else if self.output.is_none() {
            // A comment, in case standard error goes to the same file.
            console::note(format!(
                "# Standard output is a file, so it went only there; `-o {FILE_NAME}` would write that."
            ));
        }
        Ok(ExitCode::SUCCESS)
    }

    /// `None` is standard output.
    fn destination(&self) -> Option<PathBuf> {
        match &self.output {
            Some(path) if path == "-" => None,
            None if Path::new("/dev/stdout").is_file() => None,
            None => Some(PathBuf::from(FILE_NAME)),
            Some(path) if path.is_dir() || path.to_string_lossy().ends_with(std::path::is_separator) => {
                Some(path.join(FILE_NAME))
            }
            Some(path) => Some(path.clone()),
        }
    }
}
