//! `hpasim run`.

use super::input::SimulationArgs;
use crate::base::Result;
use crate::commands::run::{Request, run};
use crate::results::history::Detail;
use clap::Args;
use std::process::ExitCode;

const EXAMPLES: &str = "\
Examples:
  hpasim run scenarios/flash-sale.yaml
  hpasim run -f k8s/ --trace grafana.csv --set workload.cpuPerRequest=5ms
  helm template shop | hpasim run -f - --workload checkout --trace cpu.csv --unit cores
  hpasim run sale.yaml --set max=60 --require 'failedPercent<=0.1' --write none";

#[derive(Debug, Args)]
#[command(after_help = EXAMPLES, arg_required_else_help = true)]
pub(super) struct RunCommand {
    #[command(flatten)]
    args: SimulationArgs,
}

impl RunCommand {
    pub(super) fn execute(self) -> Result<ExitCode> {
        let output = &self.args.output;
        let request = Request { detail: (!output.json).then_some(Detail::Replicas), output: output.output() };
        output.show(&run(&self.args.load()?, &request, &())?)
    }
}
