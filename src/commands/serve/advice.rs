//! The page's Tune: the advice for one workload, as the state of the page that holds all of it.

use super::drawn::{tables_json, verdict_json};
use super::subject::{State, Subject, controls_of};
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
    let workload = subject.one_of_several()?.map(str::to_owned);
    let mut request = Request { workload, skips_unseen_time: true, ..search.clone() };
    if request.varied.is_empty() && !also.is_empty() {
        request.varied.push("all".to_owned());
    }
    request.varied.extend(also.iter().map(|name| format!("{name:?}").to_lowercase()));
    let scenario = subject.whole.scenario(state)?;
    let advice = Advice::find(&scenario, &request, None, progress)?;

    let mut verdict = advice.verdict();
    let tuned = controls_of(&scenario.amended(advice.settings())?, subject.service)?;
    let typed = |setting: &Setting| {
        let [before, after] = [&subject.controls, &tuned].map(|all| all.iter().find(|it| it.id == setting.path));
        before.zip(after).filter(|(before, after)| before.unit() == after.unit()).map(|(_, it)| it.value.clone())
    };
    let mut state = state.clone();
    match advice.settings().iter().map(|it| Some((it.path.clone(), typed(it)?))).collect::<Option<Vec<_>>>() {
        Some(values) => state.values.extend(values),
        // A part of it would not do what the verdict says.
        None => {
            verdict.tone = Tone::Caution;
            verdict.headline =
                format!("Not applied, since the page has no control for all of it. {}", verdict.headline);
            verdict.details.insert(0, format!("To try it, --set each of {}", Setting::joined(advice.settings())));
        }
    }
    verdict.details.push(advice.effort());
    let tables = vec![
        (advice.change_title(), advice.change()),
        ("Requirements, on the worst seed", report::requirements(&advice.tuning.checks)),
        (TRIALS, advice.trials()),
        (HEADROOM, advice.headroom()),
    ];
    Ok(json!({"verdict": verdict_json(&verdict), "tables": tables_json(tables), "state": state}))
}
