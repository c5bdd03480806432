//! `hpasim explain`.

use super::input::{LoadArgs, ScenarioArgs};
use super::show_at_length;
use crate::base::{Error, Origin, Quantity, Result};
use crate::commands::explain::{Question, Request, explain};
use crate::scenario::Scenario;
use std::process::ExitCode;

const EXAMPLES: &str = "\
Examples:
  hpasim explain -f hpa.yaml
  hpasim explain -f hpa.yaml --replicas 2 --metric cpu=15% --metric memory=58%
  kubectl get hpa web -o yaml | hpasim explain -f -
  hpasim explain sale.yaml --at 12m
  hpasim explain -f cpa-values.yaml --nodes 32 --cores 512";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES, arg_required_else_help = true)]
pub(super) struct ExplainCommand {
    #[command(flatten)]
    scenario: ScenarioArgs,
    /// Run the scenario to the last sync at or before this offset or date, and explain that sync
    #[arg(long, value_name = "TIME", conflicts_with = "Values")]
    at: Option<String>,
    /// Print one JSON document in place of the text
    #[arg(long)]
    json: bool,
    /// Print every assumption
    #[arg(short, long)]
    verbose: bool,
    #[command(flatten)]
    values: Values,
    #[command(flatten, next_help_heading = "The load, for --at")]
    load: LoadArgs,
}

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Values to decide on")]
struct Values {
    /// The current count, with unready and unmeasured pods. Alone, it picks one row of the thresholds
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(i32).range(0..))]
    replicas: Option<i32>,
    /// A metric's value: cpu=75%, memory=300Mi, queue=900 (the total), queue=30/pod, rps=unknown, or one for each pod: cpu=100%,20%,20%
    #[arg(long = "metric", value_name = "NAME=VALUE")]
    metrics: Vec<String>,
    /// Pods that are set aside as pending or starting
    #[arg(long, value_name = "N")]
    unready: Option<u32>,
    /// Pods that are Ready but have no sample
    #[arg(long, value_name = "N")]
    missing: Option<u32>,
    /// Old pods that fail their readiness probes. They are still measured
    #[arg(long, value_name = "N")]
    lost_readiness: Option<u32>,
    /// For a CPA: the nodes that it counts
    #[arg(long, value_name = "N")]
    nodes: Option<u32>,
    /// For a CPA: their allocatable cores, in all
    #[arg(long, value_name = "CORES", value_parser = whole_cores)]
    cores: Option<i64>,
}

/// Rounded up, as the CPA rounds the sum.
fn whole_cores(written: &str) -> Result<i64> {
    let milli = u64::try_from(written.parse::<Quantity>()?.milli()).map_err(|_| Error::new("it is negative"))?;
    Ok(milli.div_ceil(1000) as i64)
}

impl Values {
    fn question(&self) -> Question {
        let Self { replicas, metrics, unready, missing, lost_readiness, nodes, cores } = self.clone();
        let (unready, missing) = (unready.unwrap_or(0), missing.unwrap_or(0));
        Question {
            replicas,
            metrics,
            unready,
            missing,
            lost: lost_readiness.unwrap_or(0),
            nodes: nodes.map(i64::from),
            cores,
        }
    }
}

impl ExplainCommand {
    pub(super) fn execute(self) -> Result<ExitCode> {
        let mut inputs = self.scenario.inputs()?;
        self.load.add_to(&mut inputs);
        let scenario = Scenario::load(inputs)?;
        let request = match &self.at {
            Some(at) => {
                let flag = Origin::flag(format!("--at {at}"));
                Request::At(at.parse().map_err(|error: Error| error.at(&flag))?, flag)
            }
            None => Request::Rules(self.values.question()),
        };
        let mut explained = explain(&scenario, &request, &())?;
        if self.at.is_none() && self.load.trace.is_some() {
            explained.notes.warn("--trace plays no part without --at TIME");
        }
        show_at_length(&explained, self.json, self.verbose)
    }
}
