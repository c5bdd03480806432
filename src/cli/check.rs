//! `hpasim check`: would a cluster take these manifests, and will they hurt?

use super::input::ScenarioArgs;
use super::show;
use crate::base::{Error, Result};
use crate::commands::check::{Request, check};
use crate::render::console;
use crate::scenario::Scenario;
use std::process::ExitCode;

const EXAMPLES: &str = "\
Examples:
  hpasim check -f k8s/
  helm template shop | hpasim check -f - --allow replicas-in-source
  kubectl get hpa,deploy -o yaml | hpasim check -f - --notes
  hpasim check sale.yaml --set target=90

The exit status is 1 if there is an error, and 0 if there are only warnings and notes.";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES, arg_required_else_help = true)]
pub(super) struct CheckCommand {
    #[command(flatten)]
    scenario: ScenarioArgs,
    /// Leave out the findings of a rule; repeat it, or separate rules by commas
    #[arg(long, value_name = "RULE", value_delimiter = ',')]
    allow: Vec<String>,
    /// Also show notes: what is often meant, yet surprises people
    #[arg(long)]
    notes: bool,
    /// Print one JSON document
    #[arg(long)]
    json: bool,
}

impl CheckCommand {
    pub(super) fn execute(self) -> Result<ExitCode> {
        let allowed = self.allow.iter().map(|name| name.trim().parse().map_err(|error: Error| error.about("--allow")));
        let request = Request { allowed: allowed.collect::<Result<_>>()?, shows_notes: self.notes };
        let scenario = Scenario::load(self.scenario.inputs()?)?;
        let findings = check(&scenario, &request);
        // They may tell why there is nothing to check, unless the error says the same.
        let error = findings.as_ref().err().map(Error::to_string);
        scenario.baseline().notes.warnings.iter().filter(|it| Some(it.to_string()) != error).for_each(console::warn);
        show(&findings?, self.json)
    }
}
