//! The page's Tune: the advice for one workload, as the state of the page that holds all of it.

use super::drawn::{tables_json, verdict_json};
use super::subject::{State, Subject};
use crate::base::{Error, Progress, Result};
use crate::render::blocks::Tone;
use crate::results::gate::Gate;
use crate::scenario::Setting;
use crate::study::tuning::{Advice, Request};
use crate::views::advice::{HEADROOM, TRIALS};
use crate::views::run::report;
use serde::Deserialize;
use serde_json::{Value, json};

/// A setting that is searched only when it is named.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum Also {
    Max,
    Requests,
    Nodes,
}

/// `search` is what the command line asked for.
pub(super) fn find(
    subject: &Subject,
    state: &State,
    search: &Request,
    also: &[Also],
    progress: &dyn Progress,
) -> Result<Value> {
    if !subject.whole.guesses.is_empty() {
        return Err(Error::new("tuning would rest on a guess of what a pod can serve").fix(Gate::CAPACITY_REMEDY));
    }
    let mut request = Request { skips_unseen_time: true, ..search.clone() };
    if request.varied.is_empty() && !also.is_empty() {
        request.varied.push("all".to_owned());
    }
    request.varied.extend(also.iter().map(|name| format!("{name:?}").to_lowercase()));
    // The nodes bear on every workload, so they are searched with all of them.
    if !request.varied.iter().any(|varied| varied.starts_with("node") || varied.starts_with("cluster.")) {
        request.workload = subject.one_of_several()?.map(str::to_owned);
    }
    let advice = Advice::find(&subject.whole.scenario(state)?, &request, None, progress)?;

    let (mut verdict, tuned) = (advice.verdict(), subject.whole.state_with(state, advice.settings())?);
    // A part of it would not do what the verdict says.
    if tuned.is_none() {
        verdict.tone = Tone::Caution;
        verdict.headline = format!("Not applied, since the page has no control for all of it. {}", verdict.headline);
        verdict.details.insert(0, format!("To try it, --set each of {}", Setting::joined(advice.settings())));
    }
    let of_the_advice = advice.comparison.notes.beyond(&advice.baseline().configuration.plan.notes).warnings;
    verdict.details.extend(of_the_advice.iter().map(|warning| format!("Warning: {warning}")));
    verdict.details.push(advice.effort());
    let tables = vec![
        (advice.change_title(), advice.change()),
        ("Requirements, on the worst seed", report::requirements(&advice.tuning.checks)),
        (TRIALS, advice.trials()),
        (HEADROOM, advice.headroom()),
    ];
    Ok(
        json!({"verdict": verdict_json(&verdict), "tables": tables_json(tables), "state": tuned.as_ref().unwrap_or(state)}),
    )
}
