//! Would a cluster take these manifests, and will they hurt?

mod view;

use crate::base::Result;
use crate::k8s::{Autoscaler, node_pool};
use crate::lint::{self, Finding, Level, Rule};
use crate::scenario::{Draft, Scenario, Variant};

#[derive(Debug, Default)]
pub(crate) struct Request {
    /// Their findings are left out.
    pub(crate) allowed: Vec<Rule>,
    pub(crate) shows_notes: bool,
}

#[derive(Debug)]
pub(crate) struct Findings {
    autoscalers: Vec<Autoscaler>,
    node_pools: usize,
    pub(crate) shown: Vec<Finding>,
    /// The notes that were not asked for.
    hidden: Vec<Finding>,
}

/// Stages that deploy one object differently are checked in turn.
pub(crate) fn check(scenario: &Scenario, request: &Request) -> Result<Findings> {
    let draft = scenario.baseline();
    let mut stages = Vec::new();
    for manifests in draft.manifests.contested_by_stage() {
        stages.push(scenario.draft(&Variant { manifests: Some(manifests), ..Variant::default() })?);
    }
    let (mut autoscalers, mut found) = (Vec::<Autoscaler>::new(), Vec::new());
    for draft in stages.iter().chain(stages.is_empty().then_some(draft)) {
        let (mut own, earlier) = (chosen(draft)?, found.len());
        for finding in lint::all_findings(scenario, draft, &own)? {
            if !found[..earlier].contains(&finding) {
                found.push(finding);
            }
        }
        own.retain(|new| autoscalers.iter().all(|old| old.object != new.object));
        autoscalers.append(&mut own);
    }
    let (shown, hidden) = found
        .into_iter()
        .filter(|finding| !request.allowed.contains(&finding.rule))
        .partition(|finding| request.shows_notes || finding.level != Level::Note);
    Ok(Findings { autoscalers, node_pools: draft.manifests.of_kind(node_pool::KIND).count(), shown, hidden })
}

/// Every autoscaler, unless `--workload` picks out those of one workload.
fn chosen(draft: &Draft) -> Result<Vec<Autoscaler>> {
    if draft.focus().is_none()
        && (!draft.autoscalers.is_empty() || draft.manifests.of_kind(node_pool::KIND).next().is_some())
    {
        return Ok(draft.autoscalers.clone());
    }
    let selection = draft.selection()?;
    Ok(draft.focused(&selection)?.into_iter().flat_map(|selected| draft.autoscalers_of(selected)).cloned().collect())
}
