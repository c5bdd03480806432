//! Which of a scenario's autoscalers a question is about, and their rules.

use super::requests::Requests;
use super::{Explanation, Horizontal, Question, Subject};
use crate::base::{Error, Notes, Result, text};
use crate::controller::hpa::Hpa;
use crate::k8s::{Autoscaler, AutoscalerKind};
use crate::scenario::{Draft, Selected};

/// Flags that matter only to pods with a history.
const UNUSED_FLAGS: [&str; 2] = ["controller.cpuInitializationPeriod", "controller.initialReadinessDelay"];

/// Answers `question` for each autoscaler that it can be about.
pub(crate) fn explanations(draft: &Draft, question: &Question, notes: &mut Notes) -> Result<Vec<Explanation>> {
    let focus = draft.focus();
    let workloads = workloads(draft, focus.is_some(), question)?;
    let mut chosen: Vec<_> = workloads
        .iter()
        .flat_map(|workload| draft.autoscalers_of(workload).map(move |autoscaler| (workload, autoscaler)))
        .collect();
    let mut prefer = |suits: &dyn Fn(&Autoscaler) -> bool| {
        if chosen.iter().any(|(_, autoscaler)| suits(autoscaler)) {
            chosen.retain(|(_, autoscaler)| suits(autoscaler));
        }
    };
    prefer(&|autoscaler| if is_cpa(autoscaler) { !question.is_about_pods() } else { !question.is_about_nodes() });
    prefer(&|autoscaler| Some(autoscaler.name.as_str()) == focus);
    match chosen.len() {
        0 => return Err(Error::new("nothing autoscales that workload").fix("pick another with --workload")),
        2.. if question.is_about_pods() => {
            let names = text::list(chosen.iter().map(|(_, autoscaler)| text::quoted(&autoscaler.name)));
            return Err(
                Error::new(format!("the values could be for any of {names}")).fix("pick one with --workload NAME")
            );
        }
        _ => {}
    }
    let explain = |(workload, autoscaler): (&Selected, &Autoscaler)| {
        warn_of_rivals(draft, workload, notes);
        let subject = match autoscaler.kind {
            AutoscalerKind::Cpa => Subject::Proportional(autoscaler.cpa(notes)?, None),
            _ => Subject::Horizontal(Box::new(horizontal(draft, workload, autoscaler, notes)?)),
        };
        Ok(Explanation { subject: question.answer(autoscaler, subject, notes)?, autoscaler: autoscaler.clone() })
    };
    chosen.into_iter().map(explain).collect()
}

fn is_cpa(autoscaler: &Autoscaler) -> bool {
    autoscaler.kind == AutoscalerKind::Cpa
}

fn workloads(draft: &Draft, is_focused: bool, question: &Question) -> Result<Vec<Selected>> {
    // A cluster's size is one question for every CPA, whatever else the manifests hold.
    if question.is_about_nodes() && !is_focused && draft.autoscalers.iter().any(is_cpa) {
        return Ok(draft.autoscaled_workloads());
    }
    let selection = draft.selection()?;
    let focused = draft.focused(&selection)?.filter(|_| is_focused).cloned();
    Ok(focused.map_or(selection, |only| vec![only]))
}

fn warn_of_rivals(draft: &Draft, workload: &Selected, notes: &mut Notes) {
    let all: Vec<_> = draft.autoscalers_of(workload).collect();
    if all.len() > 1 {
        let effect = match all.iter().filter(|autoscaler| !is_cpa(autoscaler)).count() {
            0 | 1 => "they overwrite each other's count",
            _ => "HPAs that share pods stop following their metrics",
        };
        notes.warn(format!(
            "{} scale the same workload, and {effect}; the rules of each are shown as if it were alone",
            text::list(all)
        ));
    }
}

fn horizontal(draft: &Draft, workload: &Selected, autoscaler: &Autoscaler, notes: &mut Notes) -> Result<Horizontal> {
    let described = draft.described()?.into_iter().find(|(described, _)| described.target == workload.target);
    let file = described.map(|(_, file)| file).unwrap_or_default();
    let (spec, keda) = match autoscaler.kind {
        AutoscalerKind::Keda => {
            let keda = file.scaled_object(autoscaler, notes)?;
            keda.overrides.pause(&autoscaler.object).map_or(Ok(()), Err)?;
            (keda.hpa.clone(), Some(keda))
        }
        _ => (autoscaler.hpa(notes)?, None),
    };
    let settings = draft.controller(notes)?;
    notes.assumptions.retain(|assumption| !UNUSED_FLAGS.contains(&assumption.key.as_str()));
    settings.warn_of_missing_features(&autoscaler.name, &spec, notes);
    let hpa = Hpa::new(spec, settings);
    let requests = Requests::of(draft.manifests.workload(&workload.target)?.as_ref(), &file.workload, &hpa);
    let requests = hpa.spec().metrics.iter().map(|metric| requests.request_for(metric, notes)).collect();
    let is_contested = draft.autoscalers_of(workload).filter(|autoscaler| !is_cpa(autoscaler)).count() > 1;
    Ok(Horizontal { hpa, keda, requests, is_contested, count: None, decided: None, status: autoscaler.status() })
}
