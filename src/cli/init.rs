//! `hpasim init`.

use super::Verdict;
use super::input::LoadArgs;
use crate::base::{Origin, Result};
use crate::commands::init as starter;
use crate::document::Source;
use crate::render::{console, output};
use crate::scenario::{Inputs, Portable, Scenario};
use clap::Args;
use std::path::{Path, PathBuf};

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
    pub(super) fn execute(self) -> Result<Verdict> {
        let file = self.destination()?;
        let mut inputs = Inputs { manifests: self.manifests, workload: self.workload, ..Inputs::on_disk() };
        self.load.add_to(&mut inputs);
        if self.load.trace.as_ref().is_some_and(|trace| !Portable::lasts(trace) && (trace.exists() || trace == "-")) {
            return Err(Origin::flag("--trace")
                .error("a scenario names its traffic file, and this is none")
                .fix("save it first, with `hpasim trace - -o traffic.csv`"));
        }
        let text = if inputs.manifests.is_empty() && inputs.workload.is_none() && self.load.trace.is_none() {
            starter::EXAMPLE.to_owned()
        } else {
            let scenario = Scenario::load(inputs)?;
            // Whatever `run` would refuse is refused now. The folder may not exist yet, so the trial is made here.
            let trial = Source {
                text: starter::for_manifests(&scenario, Path::new(""))?,
                origin: Origin::document("the new scenario"),
            };
            Scenario::from_source(&trial, Inputs::on_disk())?.plan()?;
            scenario.baseline().notes.warnings.iter().for_each(console::warn);
            starter::for_manifests(&scenario, file.as_deref().and_then(Path::parent).unwrap_or(Path::new("")))?
        };
        if let Some(file) = &file {
            output::write_file(file, &[], |out| out.write_all(text.as_bytes()))?;
        }
        console::print_raw(&text)?;
        if let Some(file) = file {
            console::note(format!("\nWrote {0}. Next: hpasim run {0}", file.display()));
        } else if self.output.is_none() {
            // A comment, in case standard error goes to the same file.
            console::note(format!(
                "# Standard output is a file, so it went only there; `-o {FILE_NAME}` would write that."
            ));
        }
        Ok(Verdict::Passed)
    }

    /// `None` is standard output.
    fn destination(&self) -> Result<Option<PathBuf>> {
        let file = match &self.output {
            Some(path) if path == "-" => return Ok(None),
            None if Path::new("/dev/stdout").is_file() => return Ok(None),
            None => PathBuf::from(FILE_NAME),
            Some(path) if path.is_dir() || path.to_string_lossy().ends_with(std::path::is_separator) => {
                path.join(FILE_NAME)
            }
            Some(path) => path.clone(),
        };
        match file.symlink_metadata() {
            Ok(_) => Err(Origin::file(&file)
                .error("it exists already, and is left as it is")
                .fix("choose another name with -o FILE, or only print with -o -")),
            Err(_) => Ok(Some(file)),
        }
    }
}
