//! Searches one workload after another, and finds what stops each from saving more.

mod descent;
mod obstacles;

pub(crate) use obstacles::{Cause, Obstacle};

use super::candidates::{Candidate, Candidates, with_value};
use super::settings::{Choices, Kind};
use super::trials::{Observed, Trials};
use crate::base::{Millis, Progress, Result};
use crate::scenario::{Margins, Setting, Trial};
use descent::Descent;

/// A smaller saving is not worth a change.
pub(crate) const WORTHWHILE: f64 = 0.05;
/// A history is never exact. So on one, changing one more setting must save this share, and not only 1%.
const CHANGE_PENALTY_ON_A_HISTORY: f64 = 0.03;
/// A maximum that is raised is this many times the peak.
pub(crate) const MAX_OVER_PEAK: f64 = 1.25;

/// What became of the settings of one workload, or of all if they cannot be told apart.
#[derive(Clone, Debug)]
pub(crate) struct Finding {
    pub(crate) workload: Option<String>,
    pub(crate) outcome: Outcome,
    pub(crate) obstacles: Vec<Obstacle>,
    /// The search ended because its budget did, so something better may exist.
    pub(crate) ran_out_of_budget: bool,
    /// If the advice has a schedule: how many times its cost the best without one has, where that was searched.
    pub(crate) cost_without_schedule: Option<f64>,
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

pub(super) struct Found {
    pub(super) candidate: Candidate,
    pub(super) findings: Vec<Finding>,
    pub(super) runs: usize,
    /// Today's run and the candidate's in each trial, the run as given first, if the search has them.
    pub(super) trials: Option<Vec<(Trial, [Observed; 2])>>,
}

/// Searches the time before `end`. Without `margins`, a candidate need only meet the requirements.
pub(super) fn search(
    candidates: &Candidates,
    margins: Option<&Margins>,
    end: Millis,
    budget: usize,
    progress: &dyn Progress,
) -> Result<Found> {
    let (groups, mut runs) = (by_workload(&candidates.choices), 0.0);
    let (mut current, mut findings, mut shown) = (candidates.today(), Vec::new(), None);
    for (owner, settings) in &groups {
        let trials = Trials::new(candidates, margins, *owner, end, progress)?;
        // A run of one service counts as its part of a run of all.
        let (share, weight) =
            if trials.is_alone() { (budget, 1.0 / groups.len() as f64) } else { (budget / groups.len(), 1.0) };
        let judge = |candidate: &[usize], case| trials.judge(candidate, case);
        let cases = (margins.map_or(1, |margins| margins.trials.len()), trials.cases.len());
        let mut descent = Descent::new(&candidates.choices, &judge, cases, share.max(cases.1));
        let is_sure_to_miss = |candidate: &[usize], case| trials.is_sure_to_miss(candidate, case);
        descent.is_sure_to_miss = &is_sure_to_miss;
        if candidates.scenario.plan()?.loaded().any(|service| service.evidence.proven_load.is_some()) {
            descent.change_penalty = CHANGE_PENALTY_ON_A_HISTORY;
        }

        let of_kind = |kind| Vec::from_iter(settings.iter().copied().filter(|it| candidates.choices[*it].is(kind)));
        let (maxima, schedules) = (of_kind(Kind::Max), of_kind(Kind::Schedule));
        let free: Vec<_> =
            settings.iter().copied().filter(|it| !maxima.contains(it) && !schedules.contains(it)).collect();
        let fails = descent.failed_case(&current).is_some();
        let start = candidates.within_bounds(&current, settings);
        // A schedule may mend it within today's maximum.
        let best_from = |start: Candidate, descent: &mut Descent| match maxima.first() {
            Some(max) if fails && descent.failed_case(&start).is_some() => {
                mend_with_maximum(start, free.clone(), (*max, &candidates.choices[*max]), &trials, descent)
            }
            _ => Ok(descent.run(start, free.clone())),
        };
        let (best, cost_without_schedule) = with_or_without(&schedules, start, fails, &mut descent, &best_from)?;
        runs += weight * descent.runs.min(share.max(cases.1)) as f64;
        descent.lift_budget();
        let ran_out_of_budget = descent.ran_out_of_budget;

        let outcome = match best.as_ref().map(|best| descent.saving(&current, best, &trials.cases_that_give_the_cost()))
        {
            None if fails => Outcome::Failing,
            Some(_) if fails => Outcome::Mended,
            Some(saving) if saving >= WORTHWHILE => Outcome::Saving,
            saving => Outcome::Fine(saving.unwrap_or(0.0).max(0.0)),
        };
        let mut obstacles = Vec::new();
        if let Some(best) = best.as_ref().filter(|_| !ran_out_of_budget) {
            obstacles
                .extend(settings.iter().filter_map(|it| obstacles::find(best, *it, candidates, &trials, &mut descent)));
        }
        findings.push(Finding {
            workload: owner.map(str::to_owned),
            outcome,
            obstacles,
            ran_out_of_budget,
            cost_without_schedule,
        });
        current = best.filter(|_| !matches!(outcome, Outcome::Fine(_))).unwrap_or(current);
        shown = trials.runs_of(&current);
        progress.check()?;
    }
    Ok(Found { candidate: current, findings, runs: runs.ceil() as usize, trials: shown })
}

/// A schedule alone only adds cost, so single steps would never reach one that lets the minimum fall. The search is made
/// with the `schedules` and without them. It gives the better, and for a schedule how many times its cost the other has.
fn with_or_without(
    schedules: &[usize],
    start: Candidate,
    is_mending: bool,
    descent: &mut Descent,
    best_from: &dyn Fn(Candidate, &mut Descent) -> Result<Option<Candidate>>,
) -> Result<(Option<Candidate>, Option<f64>)> {
    let with_all =
        |candidate: &[usize], index| schedules.iter().fold(candidate.to_vec(), |it, at| with_value(&it, *at, index));
    let scheduled = if schedules.is_empty() { None } else { best_from(with_all(&start, 1), descent)? };
    let Some(scheduled) = scheduled else { return Ok((best_from(start, descent)?, None)) };
    let (cost, unscheduled) = (descent.cost(&scheduled), with_all(&scheduled, 0));
    let is_needed = descent.failed_case(&unscheduled).is_some();
    // Any other mend adds pods for all of the day, so it cannot cost noticeably less than this.
    if is_needed && is_mending && cost <= (1.0 + WORTHWHILE) * descent.cost(&start) {
        return Ok((Some(scheduled), None));
    }
    let others = best_from(start, descent)?.into_iter().chain((!is_needed).then_some(unscheduled));
    let other = others.map(|it| (descent.cost(&it) / cost, it)).min_by(|a, b| a.0.total_cmp(&b.0));
    Ok(match other {
        Some((times, other)) if times <= if is_mending { 1.0 } else { 1.0 + WORTHWHILE } => (Some(other), None),
        other => (Some(scheduled), other.filter(|_| !descent.ran_out_of_budget).map(|(times, _)| times)),
    })
}

/// The settings by their workload, with those of the nodes as a group of their own. They are all one group if some other
/// setting is no single workload's.
fn by_workload(all: &[Choices]) -> Vec<(Option<&str>, Vec<usize>)> {
    let are_owned =
        all.iter().all(|it| it.workload.is_some() || it.axis.settings.first().is_some_and(Setting::is_for_nodes));
    let mut groups: Vec<(Option<&str>, Vec<usize>)> = Vec::new();
    for (setting, choices) in all.iter().enumerate() {
        let owner = choices.workload.as_deref().filter(|_| are_owned);
        match groups.iter_mut().find(|(known, _)| *known == owner) {
            Some((_, group)) => group.push(setting),
            None => groups.push((owner, vec![setting])),
        }
    }
    // Where everything is kept, today's configuration is still judged.
    if groups.is_empty() {
        groups.push((None, Vec::new()));
    }
    groups
}

/// The highest maximum is the likeliest to mend, so the search starts there and the maximum is chosen afterwards.
fn mend_with_maximum(
    start: Candidate,
    mut free: Vec<usize>,
    (max, maxima): (usize, &Choices),
    trials: &Trials,
    descent: &mut Descent,
) -> Result<Option<Candidate>> {
    let highest = (0..maxima.len()).rev().map(|it| with_value(&start, max, it)).find(|it| descent.cost(it).is_finite());
    let Some(mut best) = descent.run(highest.unwrap_or(start), free.clone()) else { return Ok(None) };
    // A queue's workers use any maximum that they are given, so there it is part of the cost, and is searched.
    if trials.has_queue() {
        free.insert(0, max);
        return Ok(Some(descent.run(best.clone(), free).unwrap_or(best)));
    }
    // Elsewhere a maximum that is never reached costs nothing.
    let wanted = MAX_OVER_PEAK * trials.peak_replicas(&best)?;
    let lowest = maxima.numbers.partition_point(|it| *it < wanted);
    descent.lift_budget();
    if let Some(index) = (lowest..best[max]).find(|it| descent.failed_case(&with_value(&best, max, *it)).is_none()) {
        best[max] = index;
    }
    Ok(Some(best))
}
