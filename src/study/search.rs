//! Searches one workload after another, and finds what stops each from saving more.

mod descent;

use super::candidates::{Candidate, Candidates};
use super::settings::{Choices, Kind};
use super::trials::{Failure, Trials};
use crate::base::{Millis, Progress, Result};
use crate::scenario::Trial;
use descent::Descent;

/// A smaller saving is not worth a change.
pub(crate) const WORTHWHILE: f64 = 0.05;
/// A maximum that is raised leaves so much room above the peak.
const HEADROOM: f64 = 1.25;

/// What became of the settings of one workload, or of all if they cannot be told apart.
#[derive(Clone, Debug)]
pub(crate) struct Finding {
    pub(crate) workload: Option<String>,
    pub(crate) outcome: Outcome,
    pub(crate) obstacles: Vec<Obstacle>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Outcome {
    Saving,
    /// The best that was found saves only this share.
    Fine(f64),
    /// Today's configuration fails, and the advice does not.
    Mended,
    /// It fails, and so does all that was tried.
    Failing,
}

/// What keeps one setting from a cheaper value.
#[derive(Clone, Debug)]
pub(crate) struct Obstacle {
    pub(crate) path: String,
    /// The cheaper value that fails; the advised one, if it is the last that was tried.
    pub(crate) value: String,
    pub(crate) failure: Option<(Trial, Failure)>,
}

pub(super) struct Found {
    pub(super) candidate: Candidate,
    pub(super) findings: Vec<Finding>,
    pub(super) runs: usize,
}

/// Searches the time before `end`. Without `kinds` of trials, a candidate need only meet the requirements.
pub(super) fn search(
    candidates: &Candidates,
    kinds: Option<&[Trial]>,
    end: Millis,
    budget: usize,
    progress: &dyn Progress,
) -> Result<Found> {
    let (groups, mut runs) = (groups(&candidates.choices), 0.0);
    let (mut candidate, mut findings) = (candidates.today(), Vec::new());
    for (owner, settings) in &groups {
        let trials = Trials::new(candidates, kinds, *owner, end, progress)?;
        // A run of one service counts as its part of a run of all.
        let (share, weight) =
            if trials.is_alone() { (budget, 1.0 / groups.len() as f64) } else { (budget / groups.len(), 1.0) };
        let (maxima, free): (Vec<usize>, _) =
            settings.iter().partition(|setting| candidates.choices[**setting].is(Kind::Max));
        let judge = |candidate: &[usize], case| trials.judge(candidate, case);
        let cases = (kinds.map_or(1, <[Trial]>::len), trials.cases.len());
        let mut descent = Descent::new(&candidates.choices, free, &judge, cases, share.max(cases.1));

        let (fails, mut start) = (descent.failed_case(&candidate).is_some(), candidate.clone());
        maxima.iter().filter(|_| fails).for_each(|setting| start[*setting] = candidates.choices[*setting].len() - 1);
        let mut best = descent.run(start);
        runs += weight * descent.runs as f64;
        descent.allow_more();
        for (best, setting) in
            best.iter_mut().flat_map(|best| maxima.first().map(|setting| (best, *setting))).filter(|_| fails)
        {
            lower_maximum(best, setting, &candidates.choices[setting], &trials, &mut descent)?;
        }
        let outcome = match best.as_ref().map(|best| 1.0 - descent.cost(best) / descent.cost(&candidate)) {
            None => Outcome::Failing,
            Some(_) if fails => Outcome::Mended,
            Some(saving) if saving >= WORTHWHILE => Outcome::Saving,
            Some(saving) => Outcome::Fine(saving.max(0.0)),
        };
        let obstacle = |(best, setting): (&Candidate, &usize)| {
            obstacle(best, *setting, &candidates.choices[*setting], &trials, &mut descent)
        };
        let obstacles = best
            .iter()
            .flat_map(|best| settings.iter().map(move |setting| (best, setting)))
            .filter_map(obstacle)
            .collect();
        findings.push(Finding { workload: owner.map(str::to_owned), outcome, obstacles });
        candidate = best.filter(|_| !matches!(outcome, Outcome::Fine(_))).unwrap_or(candidate);
        progress.check()?;
    }
    Ok(Found { candidate, findings, runs: runs.ceil() as usize })
}

/// The settings by their workload, or all as one group if some setting is no single workload's.
fn groups(settings: &[Choices]) -> Vec<(Option<&str>, Vec<usize>)> {
    let are_owned = settings.iter().all(|setting| setting.workload.is_some());
    let mut groups: Vec<(Option<&str>, Vec<usize>)> = Vec::new();
    for (index, setting) in settings.iter().enumerate() {
        let owner = setting.workload.as_deref().filter(|_| are_owned);
        match groups.iter_mut().find(|(known, _)| *known == owner) {
            Some((_, group)) => group.push(index),
            None => groups.push((owner, vec![index])),
        }
    }
    groups
}

/// A maximum that is never reached costs nothing, so the search runs under the highest, and it is chosen afterwards.
fn lower_maximum(
    candidate: &mut Candidate,
    index: usize,
    setting: &Choices,
    trials: &Trials,
    descent: &mut Descent,
) -> Result<()> {
    let summary = trials.summary(candidate, 0)?;
    let peak = setting
        .workload
        .as_ref()
        .and_then(|name| summary.workloads.get(name))
        .unwrap_or(&summary.figures)
        .peak_replicas;
    let first = setting.numbers.partition_point(|size| *size < HEADROOM * peak as f64);
    for place in first.min(setting.len() - 1)..setting.len() {
        candidate[index] = place;
        if descent.failed_case(candidate).is_none() {
            break;
        }
    }
    Ok(())
}

/// ReplicaChanges a setting on in its cheaper direction until a case fails. `None` if that would save nothing.
fn obstacle(
    best: &[usize],
    index: usize,
    setting: &Choices,
    trials: &Trials,
    descent: &mut Descent,
) -> Option<Obstacle> {
    let (direction, cost) = (setting.cheaper_direction()?, descent.cost(best));
    let at = |steps: isize| {
        let mut candidate = best.to_vec();
        candidate[index] = best[index].checked_add_signed(direction * steps).filter(|place| *place < setting.len())?;
        Some(candidate)
    };
    let obstacle = |candidate: &[usize], failure| Obstacle {
        path: setting.axis.path.clone(),
        value: setting.value(candidate[index]),
        failure,
    };
    if at(1).is_none() {
        let matters = [-3, -1].into_iter().find_map(at).is_none_or(|dearer| descent.cost(&dearer) > 1.002 * cost);
        return (matters && best[index] < setting.len() && (best[index] != setting.today || setting.is_load_target()))
            .then(|| obstacle(best, None));
    }
    // Pods are whole, so a target may have to rise by much before it saves one.
    let steps = [1, 2, 4, 6, 9, 13, 20, 30].into_iter().take(if setting.is_load_target() { 8 } else { 2 });
    let cheaper = steps.filter_map(at).find(|candidate| descent.cost(candidate) < 0.998 * cost)?;
    let case = descent.failed_case(&cheaper)?;
    Some(obstacle(&cheaper, Some((trials.cases[case].trial, trials.failure(&cheaper, case)?))))
}
