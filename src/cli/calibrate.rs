//! `hpasim calibrate`.

use super::input::{LoadArgs, OutputArgs, ScenarioArgs};
use crate::base::{Error, Origin, Result};
use crate::commands::calibrate::{Request, benchmark, calibrate};
use crate::scenario::{Inputs, Scenario};
use crate::study::fit::{
    self, ColumnSource, CpuUnit, ErrorsUnit, HealthColumns, LatencyUnit, Recordings, from_utilization,
};
use clap::{Args, value_parser};
use std::path::PathBuf;
use std::process::ExitCode;

const EXAMPLES: &str = "\
The history is a load with its replicas, its CPU, or both; or utilization and replicas alone. Values are fitted on its first part and tested on
the rest; one given with --set is held. The results include scenario.yaml, which runs as it is.
With --benchmark, a load test takes the history's place.

Examples:
  hpasim calibrate -f k8s/ --trace history.csv --column rps --replicas-column replicas
  hpasim calibrate -f k8s/ --trace history.csv --column rps --replicas-column replicas \\
      --cpu-column cores
  hpasim calibrate shop.yaml --trace rps.csv --replicas-file replicas.csv \\
      --cpu-file cpu.csv --cpu-unit percent
  hpasim calibrate -f k8s/ --benchmark benchmark.csv";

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
    #[command(flatten)]
    load_test: BenchmarkArgs,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "A load test")]
struct BenchmarkArgs {
    /// Results of `vllm bench serve`, GuideLLM, k6, Locust or JMeter, or a CSV file of runs. Takes several files
    #[arg(long, value_name = "FILE", num_args = 1.., conflicts_with = "HistoryArgs")]
    benchmark: Vec<PathBuf>,
    /// The pods that served it together
    #[arg(long, value_name = "N", default_value_t = 1, requires = "benchmark", value_parser = value_parser!(u32).range(1..))]
    benchmark_pods: u32,
}

#[derive(Clone, Debug, Args)]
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
    /// The column of the failed requests, in the load's file. A load at which they failed is not proven
    #[arg(long, value_name = "NAME")]
    errors_column: Option<String>,
    /// What that column counts [default: percent if it says so, else requests]
    #[arg(long, value_name = "UNIT", requires = "errors_column")]
    errors_unit: Option<ErrorsUnit>,
    /// The column of the mean latency, in the load's file. Advice lets it rise by a fifth at most
    #[arg(long, value_name = "NAME")]
    latency_column: Option<String>,
    /// The column of the 99th percentile, likewise
    #[arg(long, value_name = "NAME")]
    p99_column: Option<String>,
    /// The unit of those two [default: the one in their names]
    #[arg(long, value_name = "UNIT")]
    latency_unit: Option<LatencyUnit>,
    /// The share of the history, at its end, that is kept from the fit to test it
    #[arg(long, value_name = "PERCENT", default_value = "30%", value_parser = share)]
    holdout: f64,
}

impl CalibrateCommand {
    fn scenario(&self) -> Result<Scenario> {
        let mut inputs = Inputs { output: self.output.folder.clone(), ..self.scenario.inputs()? };
        self.load.add_to(&mut inputs);
        Scenario::load(inputs)
    }

    pub(super) fn execute(self) -> Result<ExitCode> {
        let BenchmarkArgs { benchmark: files, benchmark_pods: pods } = &self.load_test;
        if !files.is_empty() {
            let request = benchmark::Request { files: files.clone(), pods: *pods, output: self.output.output() };
            return self.output.show(&benchmark::calibrate(&self.scenario()?, &request)?);
        }
        let HistoryArgs {
            replicas_column,
            cpu_column,
            ready_column,
            replicas_file,
            cpu_file,
            ready_file,
            cpu_unit,
            holdout,
            errors_column: errors,
            errors_unit,
            latency_column: latency,
            p99_column: p99,
            latency_unit,
        } = self.history.clone();
        let health = HealthColumns { errors, errors_unit, latency, p99, latency_unit };
        let [replicas, ready, cpu] =
            [(replicas_file, replicas_column), (ready_file, ready_column), (cpu_file, cpu_column)]
                .map(|(file, name)| ColumnSource { file, name });
        if !cpu.is_given() && !replicas.is_given() {
            return Err(Error::new("there is nothing to fit to: the load needs its replicas, its CPU, or both")
                .fix("name them with --replicas-column and --cpu-column, or --replicas-file and --cpu-file; or give a load test with --benchmark"));
        }
        if !cpu.is_given() && cpu_unit.is_some() {
            return Err(Origin::flag("--cpu-unit").error("there is no CPU column").fix("add --cpu-column NAME"));
        }
        let scenario = self.scenario()?;
        let columns = [replicas, ready, cpu];
        let (scenario, recordings) = match Recordings::read(&scenario, columns.clone(), &health) {
            Ok(recordings) => (scenario, recordings),
            Err(error) => from_utilization(&scenario, &columns, cpu_unit, &health).ok().flatten().ok_or(error)?,
        };
        let request = Request {
            fit: fit::Request { recordings, cpu_unit, held_out: holdout, adds_evidence: true },
            output: self.output.output(),
        };
        self.output.show(&calibrate(&scenario, request, &())?)
    }
}

fn share(written: &str) -> Result<f64, &'static str> {
    let percent = written.trim_end_matches('%').parse().ok().filter(|percent| (5.0..=90.0).contains(percent));
    percent.map(|percent: f64| percent / 100.0).ok_or("write a percentage from 5% to 90%")
}
