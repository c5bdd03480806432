//! The flags that several commands share.

use super::progress::Bar;
use super::repository::RepositoryArgs;
use super::trace_flags::TraceFlags;
use crate::base::{Error, Origin, Result, text};
use crate::commands::Answer;
use crate::commands::serve::gallery;
use crate::document::Node;
use crate::import::Files;
use crate::k8s::schedule::check_zone;
use crate::render::output::{Output, WriteList};
use crate::scenario::{Inputs, Scenario, Setting};
use clap::{Args, value_parser};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

/// The manifests and settings, from a scenario file, from flags, or from both.
#[derive(Debug, Args)]
pub(super) struct ScenarioArgs {
    /// A scenario file, YAML or JSON, or gallery:NAME; the flags override it
    #[arg(value_name = "SCENARIO")]
    pub(super) scenario: Option<PathBuf>,
    // Taken only so that the refusal can name the flag that is missing.
    #[arg(hide = true)]
    strays: Vec<String>,
    /// Manifests: a file, a folder, a repository, a chart, or - for standard input. Repeatable; replaces objects of the same kind and name
    #[arg(short = 'f', long = "filename", value_name = "PATH")]
    pub(super) manifests: Vec<PathBuf>,
    #[command(flatten)]
    repository: RepositoryArgs,
    /// Which workload, when there are several
    #[arg(long, value_name = "NAME")]
    pub(super) workload: Option<String>,
    /// Change a scenario key (workload.cpuPerRequest=5ms), a field below hpa., keda. or cpa., or min, max, target, upWindow, downWindow, schedule. Repeatable
    #[arg(long = "set", value_name = "PATH=VALUE")]
    pub(super) settings: Vec<String>,
    #[command(flatten)]
    zone: ZoneArgs,
}

#[derive(Debug, Args)]
pub(super) struct ZoneArgs {
    /// The zone of schedules, such as Europe/Berlin [default: UTC]
    #[arg(long, value_name = "ZONE")]
    time_zone: Option<String>,
}

impl ZoneArgs {
    /// Its own setting, and then those that were given with `--set`.
    pub(super) fn before(&self, settings: &[String]) -> Result<Vec<Setting>> {
        let own = self.time_zone.iter().map(|name| {
            let value = Node::string(name, &Origin::flag("--time-zone"));
            check_zone(&value)?;
            Ok(Setting { path: "timeZone".to_owned(), value })
        });
        own.chain(settings.iter().map(|setting| Setting::parse(setting, "--set"))).collect()
    }
}

/// The load, in place of the scenario's.
#[derive(Debug, Args)]
pub(super) struct LoadArgs {
    /// A traffic export, or - for standard input. Replaces the scenario's shapes
    #[arg(long, value_name = "FILE")]
    pub(super) trace: Option<PathBuf>,
    /// What the load counts: requests a second, or the cores that the workload would use [default: rps]
    #[arg(long, value_name = "UNIT", value_parser = ["rps", "cores"])]
    pub(super) unit: Option<String>,
    #[command(flatten)]
    pub(super) reading: TraceFlags,
}

/// Everything that the commands which simulate take.
#[derive(Debug, Args)]
pub(super) struct SimulationArgs {
    #[command(flatten)]
    pub(super) scenario: ScenarioArgs,
    /// A bound on a figure of the summary, such as 'failedPercent<=0.1'; missing it exits with 1. Repeatable
    #[arg(long = "require", value_name = "BOUND")]
    pub(super) requirements: Vec<String>,
    #[command(flatten)]
    pub(super) output: OutputArgs,
    #[command(flatten)]
    pub(super) load: LoadArgs,
}

#[derive(Debug, Args)]
pub(super) struct OutputArgs {
    /// The folder for the results [default: output/<name>/]
    #[arg(short = 'o', long = "output", value_name = "DIR")]
    pub(super) folder: Option<PathBuf>,
    /// Which results to write, from timeline,events,summary,svg,png,html; or none [default: all]
    #[arg(long, value_name = "LIST")]
    write: Option<WriteList>,
    /// Print one JSON document in place of the text
    #[arg(long)]
    pub(super) json: bool,
    /// Print every assumption and table, and not only what fits a screen
    #[arg(short, long)]
    verbose: bool,
}

#[derive(Debug, Args)]
pub(super) struct JobsArgs {
    /// How many runs to make at once; the results do not depend on it [default: one for each core]
    #[arg(short = 'j', long, value_name = "N", value_parser = value_parser!(u16).range(1..=1024))]
    jobs: Option<u16>,
}

impl JobsArgs {
    /// Parallel iterators within `work` use that many threads, under a progress bar.
    pub(super) fn run<T: Send>(&self, work: impl FnOnce(&Bar) -> Result<T> + Send) -> Result<T> {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(self.jobs.map_or(0, usize::from)).build();
        let pool = pool.map_err(|cause| Error::new(format!("cannot start threads: {cause}")).fix("lower --jobs"))?;
        pool.install(|| work(&Bar::default()))
    }
}

impl ScenarioArgs {
    pub(super) fn inputs(&self) -> Result<Inputs> {
        if let Some(stray) = self.strays.first() {
            return Err(Error::new(format!("{} has no flag, and only one scenario goes without", text::quoted(stray)))
                .fix(flag_for(stray)));
        }
        let files = self.scenario.iter().try_fold(Files::on_disk(), |files, path| gallery::add_to(files, path))?;
        Ok(Inputs {
            files: files.into(),
            file: self.scenario.clone(),
            manifests: self.manifests.clone(),
            repository: self.repository.options(),
            workload: self.workload.clone(),
            settings: self.zone.before(&self.settings)?,
            ..Inputs::default()
        })
    }
}

fn flag_for(stray: &str) -> &'static str {
    match Path::new(stray).extension().and_then(|extension| extension.to_str()) {
        _ if stray.contains('=') => "repeat the flag for each value, like --set min=2 --set max=20",
        Some("csv" | "tsv" | "log" | "txt" | "gz" | "jsonl") => "a traffic file goes after --trace",
        _ => {
            "put -f before each manifest, or before their folder. To compare, give the second as \
             --variant NAME:manifests=FILE or --variant NAME:PATH=VALUE"
        }
    }
}

impl LoadArgs {
    pub(super) fn add_to(&self, inputs: &mut Inputs) {
        let mut trace = self.reading.to_node();
        if let Some(file) = &self.trace {
            trace.insert("file", Node::string(file.to_string_lossy(), &Origin::flag("--trace")));
        }
        inputs.trace = Some(trace);
        if let Some(unit) = &self.unit {
            inputs.settings.insert(
                0,
                Setting { path: "load.unit".to_owned(), value: Node::string(unit, &Origin::flag("--unit")) },
            );
        }
    }
}

impl SimulationArgs {
    pub(super) fn load(&self) -> Result<Scenario> {
        let mut inputs = Inputs {
            requirements: self.requirements.clone(),
            output: self.output.folder.clone(),
            ..self.scenario.inputs()?
        };
        self.load.add_to(&mut inputs);
        Scenario::load(inputs)
    }
}

impl OutputArgs {
    pub(super) fn show(&self, answer: &impl Answer) -> Result<ExitCode> {
        super::show_at_length(answer, self.json, self.verbose)
    }

    pub(super) fn output(&self) -> Output {
        Output { folder: self.folder.clone(), wanted: self.write.unwrap_or_default() }
    }
}
