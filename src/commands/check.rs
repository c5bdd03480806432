//! Would a cluster take these manifests, and will they hurt?

mod view;

use crate::base::Result;
use crate::k8s::Autoscaler;
use crate::lint::{self, Finding, Hints, Level, Rule};
use crate::scenario::{Draft, Scenario};

#[derive(Debug, Default)]
pub(crate) struct Request {
    /// Their findings are left out.
    pub(crate) allowed: Vec<Rule>,
    pub(crate) shows_notes: bool,
}

#[derive(Debug)]
pub(crate) struct Findings {
    autoscalers: Vec<Autoscaler>,
    pub(crate) shown: Vec<Finding>,
    /// The notes that were not asked for.
    hidden: Vec<Finding>,
}

pub(crate) fn check(scenario: &Scenario, request: &Request) -> Result<Findings> {
    let draft = scenario.baseline();
    let autoscalers = chosen(draft)?;
    let (shown, hidden) = lint::findings(&draft.manifests, &autoscalers, &Hints::from_draft(draft)?)
        .into_iter()
        .filter(|finding| !request.allowed.contains(&finding.rule))
        .partition(|finding| request.shows_notes || finding.level != Level::Note);
    Ok(Findings { autoscalers, shown, hidden })
}

/// Every autoscaler, unless `--workload` picks out those of one workload.
fn chosen(draft: &Draft) -> Result<Vec<Autoscaler>> {
    if draft.focus().is_none() && !draft.autoscalers.is_empty() {
        return Ok(draft.autoscalers.clone());
    }
    let selection = draft.selection()?;
    Ok(draft.focused(&selection)?.into_iter().flat_map(|selected| draft.autoscalers_of(selected)).cloned().collect())
}
