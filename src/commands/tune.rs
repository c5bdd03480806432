//! The cheapest configuration that is no riskier than today's, and the change that gets there.

mod change;
mod descent;
mod edit;
mod guard;
mod knob;
mod ladders;
mod margins;
mod ordeal;
mod planner;
mod probes;
mod search;
mod space;
mod stress;
mod tuner;
mod view;

pub(crate) use change::Changes;
pub(crate) use edit::{EditRequest, edit_manifests};

use super::Answer;
use super::compare::{Comparison, Contender};
use crate::base::{Progress, Result};
use crate::render::output::{Output, replace_files};
use crate::results::gate::{Check, Gate};
use crate::scenario::{Plan, Scenario, Setting};
use edit::{Destination, Edited};
use knob::Knob;
use margins::{Finding, Standing};
use stress::Stress;
use tuner::Tuner;

pub(crate) const MANIFEST: &str = "hpa.yaml";
pub(crate) const PATCH: &str = "patch.yaml";

#[derive(Debug, Default)]
pub(crate) struct Request {
    /// As after `--vary`. Empty stands for all that is tuned by default.
    pub(crate) varied: Vec<String>,
    /// The most runs.
    pub(crate) budget: Option<usize>,
    pub(crate) seeds: Option<usize>,
    pub(crate) skips_unseen_time: bool,
    pub(crate) edit: Option<EditRequest>,
    pub(crate) output: Output,
}

#[derive(Debug)]
pub(crate) struct Advice {
    tuning: Tuning,
    /// The baseline against the winner.
    comparison: Comparison,
    changes: Changes,
    /// What would help that `tune` does not do unasked.
    remarks: Vec<String>,
    edited: Option<Edited>,
}

#[derive(Debug)]
struct Tuning {
    /// Empty if nothing beats the baseline.
    settings: Vec<Setting>,
    /// For each of them: the baseline's value, where it is known.
    today: Vec<Option<String>>,
    /// The winner, or the nearest miss.
    best: Contender,
    /// Empty without margins.
    findings: Vec<Finding>,
    /// Only a search without them met the requirements, or came near.
    gave_up_margins: bool,
    /// The paths that were searched.
    varied: Vec<String>,
    /// Settings that ended at the first or the last of their values, short of zero.
    at_limit: Vec<Setting>,
    runs: usize,
    budget: usize,
    seeds: usize,
    /// Each of these is the worst over the search's seeds.
    checks: Vec<Check>,
    baseline_checks: Vec<Check>,
    stress: Stress,
}

pub(crate) fn tune(scenario: &Scenario, request: &Request, progress: &dyn Progress) -> Result<Advice> {
    scenario.share_loads();
    let baseline = Contender::baseline(scenario)?;
    let gate = Gate::new(scenario.requirements()?, &baseline.plan)?;
    let destination = request.edit.as_ref().map(|edit| Destination::new(edit, scenario)).transpose()?;
    let wanted = request.output.wanted;
    let inputs = [scenario.paths_read(), destination.iter().filter_map(Destination::file).collect()].concat();
    let mut folder = request.output.open(&baseline.plan.name, &inputs);
    folder.check_all(wanted)?;
    [MANIFEST, PATCH].into_iter().filter(|_| !wanted.is_empty()).try_for_each(|name| folder.check(name))?;

    let (tuning, left_out) = search(scenario, &gate, request, destination.as_ref(), progress)?;
    let changes = Changes::new(&tuning.best.draft, &tuning.best.plan, &baseline.plan)?;
    // A near miss is not for applying, and an earlier winner must not pass for this one.
    [MANIFEST, PATCH].into_iter().for_each(|name| folder.retire(name));
    if tuning.meets_requirements() && !wanted.is_empty() {
        changes.write(&mut folder)?;
    }
    let comparison = Comparison::logged(vec![baseline, tuning.best.clone()], &gate, &mut folder, wanted, progress)?;
    let mut remarks = probes::remarks(scenario, &tuning, &comparison.entries[1].summary, &gate);
    remarks.extend(left_out);
    let edit = destination
        .filter(|_| tuning.meets_requirements())
        .map(|destination| destination.prepare(&Vec::from_iter(&changes.each)));
    let edited = edit.clone().map(|files| Ok(files?.into_iter().map(|(path, _)| path).collect()));
    let mut advice = Advice { tuning, comparison, changes, remarks, edited };
    advice.warn_of_caveats();
    advice.comparison.write_with(&advice.json(), || advice.report(), &mut folder, wanted)?;
    progress.check()?;
    edit.into_iter().flatten().try_for_each(|files| replace_files(&files))?;
    advice.comparison.written = folder.commit()?;
    Ok(advice)
}

/// Margins never decide whether the requirements are met, so where they stand in the way the search is made without
/// the trials, and then without the floors too.
/// Also gives a remark on the settings that the destination cannot hold.
fn search(
    scenario: &Scenario,
    gate: &Gate,
    request: &Request,
    destination: Option<&Destination>,
    progress: &dyn Progress,
) -> Result<(Tuning, Option<String>)> {
    let plan = scenario.plan()?;
    // Without a load no trial shows a risk.
    let trials = scenario.trials()?.filter(|_| plan.loaded().next().is_some());
    let run = |trials: Option<Vec<_>>, keeps_floors: bool| {
        let mut knobs = space::knobs(scenario, &request.varied, keeps_floors)?;
        if keeps_floors && trials.is_none() && !request.varied.iter().any(|varied| varied.contains('=')) {
            knobs.iter_mut().for_each(Knob::drop_very_low_targets);
        }
        let left_out = destination.map(|it| it.keep_sayable(&mut knobs, scenario)).transpose()?.flatten();
        Ok((Tuner::new(scenario, gate, knobs, trials, request)?.run(progress)?, left_out))
    };
    let (tuning, left_out) = run(trials.clone(), trials.is_some())?;
    let Some(trials) = trials.filter(|_| !tuning.meets_requirements()) else { return Ok((tuning, left_out)) };
    let (mut tuning, left_out) = match run(None, true)? {
        within_floors if within_floors.0.meets_requirements() => within_floors,
        _ => run(None, false)?,
    };
    tuning.stress.trials = Stress::in_trials(&trials, [&plan, &tuning.best.plan]);
    Ok((Tuning { gave_up_margins: true, ..tuning }, left_out))
}

impl Advice {
    /// Empty if nothing beats the baseline, or nothing meets the requirements.
    pub(crate) fn settings(&self) -> &[Setting] {
        if self.tuning.meets_requirements() { &self.tuning.settings } else { &[] }
    }

    /// The plan with those settings.
    pub(crate) fn plan(&self) -> &Plan {
        &self.tuning.best.plan
    }

    pub(crate) fn into_changes(self) -> Changes {
        self.changes
    }
}

impl Tuning {
    fn meets_requirements(&self) -> bool {
        Check::all_met(&self.checks)
    }

    fn varies_max(&self) -> bool {
        self.varied.iter().any(|path| path.ends_with("max"))
    }

    fn has(&self, standing: Standing) -> bool {
        self.findings.iter().any(|finding| finding.standing == standing)
    }
}
