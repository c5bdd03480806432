//! `hpasim serve`.

use super::input::{LoadArgs, ScenarioArgs};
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
    /// The port; 0 is any that is free
    #[arg(long, default_value_t = 0)]
    port: u16,
    /// Only print the address, and open no browser
    #[arg(long)]
    no_open: bool,
    #[command(flatten)]
    load: LoadArgs,
}

impl ServeCommand {
    pub(super) fn execute(self) -> Result<ExitCode> {
        let (mut inputs, words) = (self.scenario.inputs()?, words_for_run());
        self.load.add_to(&mut inputs);
        let own = if words.is_empty() { None } else { Some((Scenario::load(inputs)?, words)) };
        let serving = serve(Request { own, port: self.port })?;
        console::print_raw(&format!("{}\n", serving.address))?;
        console::note("It serves until you press Ctrl-C.");
        if !self.no_open && open::that_detached(&serving.address).is_err() {
            console::note("No browser could be opened; open that address yourself.");
        }
        serving.wait().map(|()| ExitCode::SUCCESS)
    }
}

/// This command's arguments, less those that `run` does not take.
fn words_for_run() -> Vec<String> {
    let mut given = std::env::args_os().skip(2).map(|word| word.to_string_lossy().into_owned());
    let mut words = Vec::new();
    while let Some(word) = given.next() {
        match word.as_str() {
            "--port" => _ = given.next(),
            own if own == "--no-open" || own.starts_with("--port=") => {}
            _ => words.push(word),
        }
    }
    words
}
