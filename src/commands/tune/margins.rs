//! The search with margins: one workload after another, and what stops each from saving more.

use super::descent::Descent;
use super::knob::{Knob, MAX};
use super::ordeal::{Breach, Ordeal};
use super::planner::Planner;
use super::search::Point;
use crate::base::{Millis, Progress, Result};
use crate::scenario::Trial;

/// A smaller saving is not worth a change.
pub(super) const WORTHWHILE: f64 = 0.05;
/// A maximum that is raised leaves so much room above the peak.
const HEADROOM: f64 = 1.25;

/// What became of the knobs of one workload, or of all if they cannot be told apart.
#[derive(Clone, Debug)]
pub(crate) struct Finding {
    pub(crate) workload: Option<String>,
    pub(crate) standing: Standing,
    pub(crate) holds: Vec<Hold>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Standing {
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
pub(crate) struct Hold {
    pub(crate) path: String,
    /// The cheaper value that fails; the advised one, if it is the last that was tried.
    pub(crate) value: String,
    pub(crate) failure: Option<(Trial, Breach)>,
}

pub(super) struct Found {
    pub(super) point: Point,
    pub(super) findings: Vec<Finding>,
    pub(super) runs: usize,
}

/// Searches the time before `end`.
pub(super) fn search(
    planner: &Planner,
    trials: &[Trial],
    end: Millis,
    budget: usize,
    progress: &dyn Progress,
) -> Result<Found> {
    let (groups, mut runs) = (groups(&planner.knobs), 0.0);
    let (mut point, mut findings) = (planner.home(), Vec::new());
    for (owner, knobs) in &groups {
        let ordeal = Ordeal::new(planner, trials, *owner, end, progress)?;
        // A run of one service counts as its part of a run of all.
        let (share, weight) =
            if ordeal.is_alone() { (budget, 1.0 / groups.len() as f64) } else { (budget / groups.len(), 1.0) };
        let (maxima, free): (Vec<usize>, _) = knobs.iter().partition(|knob| planner.knobs[**knob].family == MAX);
        let judge = |point: &[usize], case| ordeal.judge(point, case);
        let cases = (trials.len(), ordeal.cases.len());
        let mut descent = Descent::new(&planner.knobs, free, &judge, cases, share.max(cases.1));

        let (fails, mut start) = (descent.failed_case(&point).is_some(), point.clone());
        maxima.iter().filter(|_| fails).for_each(|knob| start[*knob] = planner.knobs[*knob].len() - 1);
        let mut best = descent.run(start);
        runs += weight * descent.runs as f64;
        descent.allow_more();
        for (best, knob) in best.iter_mut().flat_map(|best| maxima.first().map(|knob| (best, *knob))).filter(|_| fails)
        {
            lower_maximum(best, knob, &planner.knobs[knob], &ordeal, &mut descent)?;
        }
        let standing = match best.as_ref().map(|best| 1.0 - descent.cost(best) / descent.cost(&point)) {
            None => Standing::Failing,
            Some(_) if fails => Standing::Mended,
            Some(saving) if saving >= WORTHWHILE => Standing::Saving,
            Some(saving) => Standing::Fine(saving.max(0.0)),
        };
        let hold = |(best, knob): (&Point, &usize)| hold(best, *knob, &planner.knobs[*knob], &ordeal, &mut descent);
        let holds = best.iter().flat_map(|best| knobs.iter().map(move |knob| (best, knob))).filter_map(hold).collect();
        findings.push(Finding { workload: owner.map(str::to_owned), standing, holds });
        point = best.filter(|_| !matches!(standing, Standing::Fine(_))).unwrap_or(point);
        progress.check()?;
    }
    Ok(Found { point, findings, runs: runs.ceil() as usize })
}

/// The knobs by their workload, or all as one group if some knob is no single workload's.
fn groups(knobs: &[Knob]) -> Vec<(Option<&str>, Vec<usize>)> {
    let are_owned = knobs.iter().all(|knob| knob.workload.is_some());
    let mut groups: Vec<(Option<&str>, Vec<usize>)> = Vec::new();
    for (index, knob) in knobs.iter().enumerate() {
        let owner = knob.workload.as_deref().filter(|_| are_owned);
        match groups.iter_mut().find(|(known, _)| *known == owner) {
            Some((_, group)) => group.push(index),
            None => groups.push((owner, vec![index])),
        }
    }
    groups
}

/// A maximum that is never reached costs nothing, so the search runs under the highest, and it is chosen afterwards.
fn lower_maximum(point: &mut Point, index: usize, knob: &Knob, ordeal: &Ordeal, descent: &mut Descent) -> Result<()> {
    let summary = ordeal.summary(point, 0)?;
    let peak =
        knob.workload.as_ref().and_then(|name| summary.workloads.get(name)).unwrap_or(&summary.figures).peak_replicas;
    let first = knob.sizes.partition_point(|size| *size < HEADROOM * peak as f64);
    for place in first.min(knob.len() - 1)..knob.len() {
        point[index] = place;
        if descent.failed_case(point).is_none() {
            break;
        }
    }
    Ok(())
}

/// Moves a knob on in its cheaper direction until a case fails. `None` if that would save nothing.
fn hold(best: &[usize], index: usize, knob: &Knob, ordeal: &Ordeal, descent: &mut Descent) -> Option<Hold> {
    let (direction, cost) = (knob.cheaper_direction()?, descent.cost(best));
    let at = |steps: isize| {
        let mut point = best.to_vec();
        point[index] = best[index].checked_add_signed(direction * steps).filter(|place| *place < knob.len())?;
        Some(point)
    };
    let hold =
        |point: &[usize], failure| Hold { path: knob.axis.path.clone(), value: knob.value(point[index]), failure };
    if at(1).is_none() {
        let matters = [-3, -1].into_iter().find_map(at).is_none_or(|dearer| descent.cost(&dearer) > 1.002 * cost);
        return (matters && best[index] < knob.len() && (best[index] != knob.home || knob.can_lead()))
            .then(|| hold(best, None));
    }
    // Pods are whole, so a target may have to rise by much before it saves one.
    let steps = [1, 2, 4, 6, 9, 13, 20, 30].into_iter().take(if knob.can_lead() { 8 } else { 2 });
    let cheaper = steps.filter_map(at).find(|point| descent.cost(point) < 0.998 * cost)?;
    let case = descent.failed_case(&cheaper)?;
    Some(hold(&cheaper, Some((ordeal.cases[case].trial, ordeal.breach(&cheaper, case)?))))
}
