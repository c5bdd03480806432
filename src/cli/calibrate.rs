//! `hpasim calibrate`.

use super::Verdict;
use super::input::{LoadArgs, OutputArgs, ScenarioArgs};
use crate::base::{Error, Origin, Result, text};
use crate::commands::calibrate::{CpuUnit, Recordings, calibrate, view};
use crate::import::traffic::{Trace, TraceFile, TraceOptions};
use crate::render::console;
use crate::scenario::{Inputs, RecordedLoad, Scenario};
use clap::Args;
use std::path::PathBuf;

const EXAMPLES: &str = "\
The history is a load with its replicas, its CPU, or both. Values are fitted on its first part and tested on
the rest; one given with --set is held. The results include scenario.yaml, which runs as it is.

Examples:
  hpasim calibrate -f k8s/ --trace history.csv --column rps --replicas-column replicas
  hpasim calibrate -f k8s/ --trace history.csv --column rps --replicas-column replicas \\
      --cpu-column cores
  hpasim calibrate shop.yaml --trace rps.csv --replicas-file replicas.csv \\
      --cpu-file cpu.csv --cpu-unit percent";

#[derive(Debug, Args)]
#[command(after_help = EXAMPLES, arg_required_else_help = true)]
pub(super) struct CalibrateCommand {
    #[command(flatten)]
    scenario: ScenarioArgs,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    load: LoadArgs,
    #[command(flatten)]
    history: HistoryArgs,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "The history beside the load")]
struct HistoryArgs {
    /// The column of the replicas that the autoscaler set
    #[arg(long, value_name = "NAME")]
    replicas_column: Option<String>,
    /// The column of the CPU in use
    #[arg(long, value_name = "NAME")]
    cpu_column: Option<String>,
    /// The column of the ready pods, which shows the start-up time
    #[arg(long, value_name = "NAME")]
    ready_column: Option<String>,
    /// The file with the replicas; it needs no --replicas-column if it has only one [default: the load's]
    #[arg(long, value_name = "FILE")]
    replicas_file: Option<PathBuf>,
    /// The file with the CPU, likewise
    #[arg(long, value_name = "FILE")]
    cpu_file: Option<PathBuf>,
    /// The file with the ready pods, likewise
    #[arg(long, value_name = "FILE")]
    ready_file: Option<PathBuf>,
    /// What the CPU column counts [default: by its name, else by its size]
    #[arg(long, value_name = "UNIT")]
    cpu_unit: Option<CpuUnit>,
    /// The share of the history, at its end, that is kept from the fit to test it
    #[arg(long, value_name = "PERCENT", default_value = "30%", value_parser = share)]
    holdout: f64,
}

impl CalibrateCommand {
    pub(super) fn execute(self) -> Result<Verdict> {
        self.history.check()?;
        let mut inputs = Inputs { output: self.output.folder.clone(), ..self.scenario.inputs()? };
        self.load.add_to(&mut inputs);
        let scenario = Scenario::load(inputs)?;
        let mut load = scenario.recorded_load()?;
        let recordings = self.history.read(&mut load)?;
        let beside = [&self.history.replicas_file, &self.history.cpu_file, &self.history.ready_file];
        let files: Vec<PathBuf> =
            scenario.paths_read().into_iter().chain(beside.into_iter().flatten().cloned()).collect();
        let mut folder = self.output.open(&scenario.plan()?.name, &files);

        let result = calibrate(&scenario, &load, &recordings, self.history.holdout)?;
        view::write(&result, &mut load, &mut folder, self.output.wanted())?;
        let written = folder.commit()?;
        if self.output.json {
            console::print_json(&view::json(&result))?;
        } else {
            view::page(&result, &written).print()?;
        }
        result.notes.warnings.iter().for_each(console::warn);
        Ok(Verdict::Passed)
    }
}

impl HistoryArgs {
    fn check(&self) -> Result<()> {
        let has_cpu = self.cpu_column.is_some() || self.cpu_file.is_some();
        if !has_cpu && self.replicas_column.is_none() && self.replicas_file.is_none() {
            return Err(Error::new("there is nothing to fit to: the load needs its replicas, its CPU, or both")
                .fix("name them with --replicas-column and --cpu-column, or --replicas-file and --cpu-file"));
        }
        if !has_cpu && self.cpu_unit.is_some() {
            return Err(Origin::flag("--cpu-unit").error("there is no CPU column").fix("add --cpu-column NAME"));
        }
        Ok(())
    }

    fn read(&self, load: &mut RecordedLoad) -> Result<Recordings> {
        Ok(Recordings {
            replicas: column(load, "replicas", &self.replicas_file, &self.replicas_column)?,
            ready: column(load, "ready", &self.ready_file, &self.ready_column)?,
            cpu: column(load, "cpu", &self.cpu_file, &self.cpu_column)?,
            cpu_unit: self.cpu_unit,
        })
    }
}

/// What `--<what>-file` and `--<what>-column` name, if either is given.
fn column(load: &mut RecordedLoad, what: &str, file: &Option<PathBuf>, name: &Option<String>) -> Result<Option<Trace>> {
    let flag = format!("--{what}-column");
    let other = file.as_ref().filter(|file| **file != load.path);
    let trace = match other {
        None if file.is_none() && name.is_none() => return Ok(None),
        None => load.file.levels(&load.options, name.as_deref(), &flag),
        Some(file) => {
            // Another file has times of its own. The load's flags for them are only a last resort.
            let own = TraceOptions { time_column: None, step: None, from: None, to: None, ..load.options.clone() };
            let mut file = TraceFile::open(file)?;
            let mut read = |options| file.levels(options, name.as_deref(), &flag);
            read(&own).or_else(|error| read(&load.options).map_err(|_| error))
        }
    }?;
    if other.is_none() && trace.column == load.trace.column {
        return Err(Origin::flag(flag)
            .error(format!("{} was also read as the load", text::quoted(&trace.column)))
            .fix("name the request rate with --column; without one there is no cost of a request to find"));
    }
    Ok(Some(trace))
}

fn share(written: &str) -> Result<f64, &'static str> {
    let percent = written.trim_end_matches('%').parse().ok().filter(|percent| (5.0..=90.0).contains(percent));
    percent.map(|percent: f64| percent / 100.0).ok_or("write a percentage from 5% to 90%")
}
