//! `hpasim serve`.

use super::input::{LoadArgs, ScenarioArgs};
use super::search::SearchArgs;
use crate::base::Result;
use crate::commands::serve::{Request, serve};
use crate::render::console;
use crate::scenario::Scenario;
use clap::Args;
use std::process::ExitCode;

const EXAMPLES: &str = "\
Without a scenario or manifests it serves the gallery. It listens on 127.0.0.1 only, until Ctrl-C.

Examples:
  hpasim serve
  hpasim serve scenarios/flash-sale.yaml
  hpasim serve -f k8s/ --trace grafana.csv --set workload.cpuPerRequest=5ms";

#[derive(Debug, Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct ServeCommand {
    #[command(flatten)]
    scenario: ScenarioArgs,
    /// The port; 0 is any that is free [default: 4720, or any if that is taken]
    #[arg(long)]
    port: Option<u16>,
    /// Only print the address, and open no browser
    #[arg(long)]
    no_open: bool,
    /// A bound on a figure, such as 'failedPercent<=0.1', which the page checks and its Tune keeps to. Repeatable
    #[arg(long = "require", value_name = "BOUND")]
    requirements: Vec<String>,
    #[command(flatten, next_help_heading = "For the page's Tune")]
    search: SearchArgs,
    #[command(flatten, next_help_heading = "The load")]
    load: LoadArgs,
}

impl ServeCommand {
    pub(super) fn execute(mut self) -> Result<ExitCode> {
        let search = self.search.request(&mut self.scenario);
        let mut inputs = self.scenario.inputs()?;
        self.load.add_to(&mut inputs);
        let is_given = inputs.file.is_some()
            || !inputs.manifests.is_empty()
            || !inputs.settings.is_empty()
            || inputs.workload.is_some()
            || self.load.trace.is_some();
        let scenario = is_given.then(|| Scenario::load(inputs)).transpose()?;
        let serving = serve(Request { scenario, requirements: self.requirements, search, port: self.port })?;
        console::print_raw(&format!("{}\n", serving.address))?;
        console::note("It serves until you press Ctrl-C.");
        if !self.no_open && open::that_detached(&serving.address).is_err() {
            console::note("No browser could be opened; open that address yourself.");
        }
        serving.wait().map(|()| ExitCode::SUCCESS)
    }
}
