//! `hpasim check`: would a cluster take these manifests, and will they hurt?

use super::Verdict;
use super::input::ScenarioArgs;
use crate::base::{Error, Result};
use crate::commands::check::lint;
use crate::commands::check::lint::{Finding, Hints, Level, Rule};
use crate::commands::check::view as findings;
use crate::document::Node;
use crate::k8s::Autoscaler;
use crate::render::console;
use crate::scenario::{Draft, Scenario};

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

#[derive(serde::Serialize)]
struct Answer {
    findings: Vec<Finding>,
    hpas: Vec<Node>,
}

impl CheckCommand {
    pub(super) fn execute(self) -> Result<Verdict> {
        let allowed = self.allow.iter().map(|name| name.trim().parse().map_err(|error: Error| error.about("--allow")));
        let allowed: Vec<Rule> = allowed.collect::<Result<_>>()?;
        let scenario = Scenario::load(self.scenario.inputs()?)?;
        let draft = scenario.baseline();
        draft.notes.warnings.iter().for_each(console::warn);
        let autoscalers = chosen(draft, self.scenario.workload.is_some())?;
        let (shown, hidden): (Vec<_>, Vec<_>) =
            lint::findings(&draft.manifests, &autoscalers, &Hints::from_draft(draft)?)
                .into_iter()
                .filter(|finding| !allowed.contains(&finding.rule))
                .partition(|finding| self.notes || finding.level != Level::Note);
        let has_error = shown.iter().any(|finding| finding.level == Level::Error);
        if self.json {
            let hpas = autoscalers.iter().filter_map(Autoscaler::stored_spec).collect();
            console::print_json(&Answer { findings: shown, hpas })?;
        } else {
            findings::page(&autoscalers, &shown, &hidden).print()?;
        }
        Ok(Verdict::passed_if(!has_error))
    }
}

/// Every autoscaler, unless `--workload` picks out those of one workload.
fn chosen(draft: &Draft, is_focused: bool) -> Result<Vec<Autoscaler>> {
    if !is_focused && !draft.autoscalers.is_empty() {
        return Ok(draft.autoscalers.clone());
    }
    let selection = draft.selection()?;
    Ok(draft.focused(&selection)?.into_iter().flat_map(|selected| draft.autoscalers_of(selected)).cloned().collect())
}
