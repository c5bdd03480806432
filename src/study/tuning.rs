//! The cheapest configuration that passes the trials, and the evidence for it.

mod caveats;
mod headroom;
mod probes;
mod stress;
mod triggers;
mod tuner;

pub(crate) use headroom::{Headroom, LARGEST_MULTIPLE, Limit, PodCapacity};
pub(crate) use stress::{Checked, MORE_LOAD};

use super::comparison::{Comparison, Configuration};
use super::schedule::{self, Learnt};
use super::search::{Finding, Outcome};
use super::settings::{Choices, Kind, Searched, searched};
use super::trials::latest_scale_up;
use crate::base::{Estimated, Origin, Progress, Result, text};
use crate::edit::{Changes, Destination};
use crate::results::Summary;
use crate::results::figure::Figure;
use crate::results::gate::{Check, Gate};
use crate::results::summary::Figures;
use crate::scenario::{Margins, Scenario, Setting, Variant};
use std::collections::BTreeMap;
use stress::Stress;
use tuner::Tuner;

#[derive(Clone, Debug, Default)]
pub(crate) struct Request {
    /// As after `--vary`. Empty stands for all that is tuned by default.
    pub(crate) varied: Vec<String>,
    /// Only this workload is searched, and the advice speaks of its figures.
    pub(crate) workload: Option<String>,
    /// The most runs.
    pub(crate) budget: Option<usize>,
    pub(crate) seeds: Option<usize>,
    pub(crate) skips_unseen_time: bool,
    /// Tries only values that give the workload more pods, as a mend for trouble that the model knows only roughly.
    pub(crate) only_adds_capacity: bool,
    /// A few failures in a rush are left as they are, since a recording shows none.
    pub(crate) only_saves: bool,
    /// Every change must have these, though today's configuration may not.
    pub(crate) imposed: Vec<Setting>,
}

#[derive(Debug)]
pub(crate) struct Advice {
    pub(crate) tuning: Tuning,
    /// Today's configuration against the winner.
    pub(crate) comparison: Comparison,
    pub(crate) changes: Changes,
    /// What would help that `tune` does not do unasked.
    pub(crate) remarks: Vec<String>,
}

#[derive(Debug)]
pub(crate) struct Tuning {
    /// Empty if nothing beats the baseline.
    pub(crate) settings: Vec<Setting>,
    /// For each of them: the baseline's value, where it is known.
    pub(crate) today: Vec<Option<String>>,
    /// The winner, or the nearest miss.
    pub(crate) best: Configuration,
    pub(crate) findings: Vec<Finding>,
    /// As in the request.
    pub(crate) workload: Option<String>,
    /// For each workload whose schedule was searched.
    pub(crate) schedules: Vec<Learnt>,
    pub(crate) has_margins: bool,
    /// The paths that were not searched because the owners, the user or a CronJob keep them.
    pub(crate) kept: Vec<String>,
    /// Only a search without them met the requirements, or came near.
    pub(crate) gave_up_margins: bool,
    /// The paths that were searched.
    pub(crate) varied: Vec<String>,
    /// A remark on the settings that were not searched, since the file to edit has no place for them.
    left_out: Option<String>,
    pub(crate) runs: usize,
    pub(crate) budget: usize,
    pub(crate) seeds: usize,
    /// Each of these is the worst over the search's seeds.
    pub(crate) checks: Vec<Check>,
    pub(crate) baseline_checks: Vec<Check>,
    pub(crate) stress: Stress,
}

/// For a language model, other triggers are searched too.
pub(crate) fn search(
    scenario: &Scenario,
    gate: &Gate,
    request: &Request,
    destination: Option<&Destination>,
    progress: &dyn Progress,
) -> Result<Tuning> {
    let progress = &Estimated::new(progress);
    let mut best = search_settings(scenario, gate, request, destination, progress)?;
    for alternative in triggers::alternatives(scenario, request)? {
        let other = search_settings(scenario, gate, &alternative.request, destination, progress)?;
        let (runs, budget) = (best.runs + other.runs, best.budget + other.budget);
        best = Tuning { runs, budget, ..if other.beats(&best, alternative.most_cost) { other } else { best } };
    }
    Ok(best)
}

/// Margins never decide whether the requirements are met. Where they stand in the way, the search is made again without
/// the trials, and then without the floors too.
fn search_settings(
    scenario: &Scenario,
    gate: &Gate,
    request: &Request,
    destination: Option<&Destination>,
    progress: &dyn Progress,
) -> Result<Tuning> {
    scenario.share_loads();
    let plan = scenario.plan()?;
    // Without a load no trial shows a risk.
    let margins = scenario.margins()?.filter(|_| plan.loaded().next().is_some());
    let searched = |keeps_floors: bool| -> Result<Searched> {
        let mut searched = searched(scenario, &request.varied, &request.imposed, keeps_floors)?;
        searched.choices.retain(|it| request.workload.is_none() || it.workload == request.workload);
        if request.only_adds_capacity {
            searched.choices.iter_mut().for_each(Choices::keep_safer_values);
            searched.choices.retain(|choices| choices.len() > 1 || choices.is(Kind::Schedule));
        }
        Ok(searched)
    };
    let schedules = match plan.guesses_capacity() {
        true => Vec::new(),
        false => schedule::learn(scenario, &searched(true)?.choices, progress)?,
    };
    let run_within = |margins: Option<Margins>, keeps_floors: bool, most_failed| -> Result<Tuning> {
        let Searched { mut choices, bounds, kept } = searched(keeps_floors)?;
        choices.retain_mut(|choices| !choices.is(Kind::Schedule) || add_proposal(choices, &schedules));
        if keeps_floors && margins.is_none() && !request.varied.iter().any(|varied| varied.contains('=')) {
            choices.iter_mut().for_each(Choices::drop_very_low_targets);
        }
        let left_out = destination.map(|it| keep_editable(&mut choices, it, scenario)).transpose()?.flatten();
        let tuner = Tuner::new(scenario, gate, (choices, bounds, most_failed), margins, request)?;
        Ok(Tuning { kept, left_out, schedules: schedules.clone(), ..tuner.run(progress)? })
    };
    let run = |margins, keeps_floors| run_within(margins, keeps_floors, BTreeMap::new());
    let mut bounds = schedule::bounds_on_failures(if request.only_saves { &[] } else { &schedules }).into_iter();
    let mut tuning = run_within(margins.clone(), margins.is_some(), bounds.next().unwrap_or_default())?;
    if let Some(lenient) = bounds.next().filter(|_| tuning.has(Outcome::Failing)) {
        tuning = run_within(margins.clone(), margins.is_some(), lenient)?;
    }
    // Pods that rest on their minimum are far below their target. Bringing that down to their load may be too much at
    // once, as when they burn CPU at start. A part of the way is still better than today.
    let found_nothing = tuning.settings.is_empty() && tuning.meets_requirements() && !tuning.ran_out_of_budget();
    if let Some(margins) = margins.clone().filter(|_| found_nothing && latest_scale_up(&plan).is_some()) {
        tuning = run(Some(Margins { allows_todays_scale_up: true, ..margins }), true)?;
    }
    let Some(margins) = margins.filter(|_| !tuning.meets_requirements()) else { return Ok(tuning) };
    let mut tuning = match run(None, true)? {
        within_floors if within_floors.meets_requirements() => within_floors,
        _ => run(None, false)?,
    };
    tuning.stress.trials = Stress::in_trials(&margins.trials, [&plan, &tuning.best.plan]);
    Ok(Tuning { gave_up_margins: true, ..tuning })
}

/// Makes the schedule that was learnt the second value of the setting, and tells whether there is one.
fn add_proposal(choices: &mut Choices, schedules: &[Learnt]) -> bool {
    let own = schedules.iter().find(|it| choices.workload.as_ref() == Some(&it.workload));
    choices.axis.settings.extend(own.and_then(|it| it.proposal.as_ref().ok()).map(|it| it.setting.clone()));
    choices.len() > 1
}

/// Leaves the settings that the destination has a place for, and gives a remark on the others.
fn keep_editable(all: &mut Vec<Choices>, destination: &Destination, scenario: &Scenario) -> Result<Option<String>> {
    let baseline = scenario.plan()?;
    let changes = |choices: &Choices, index: usize| {
        let variant = Variant { settings: vec![choices.axis.settings[index].clone()], ..Variant::default() };
        Changes::new(&scenario.draft(&variant).ok()?, &scenario.plan_for(&variant).ok()?, &baseline).ok()
    };
    let has_no_place = |choices: &mut Choices| {
        let first = (0..choices.len()).filter(|index| *index != choices.today).find_map(|it| changes(choices, it));
        first.is_some_and(|changes| !changes.each.iter().all(|change| destination.can_say(change)))
    };
    let left_out = text::list(all.extract_if(.., has_no_place).map(|choices| choices.axis.path).collect::<Vec<_>>());
    let place = destination.name();
    if all.is_empty() && !left_out.is_empty() {
        let error = Origin::flag("--edit").error(format!("there is no place for {left_out} in {place}"));
        return Err(error.fix("write their present values there, or leave --edit out and apply patch.yaml"));
    }
    Ok((!left_out.is_empty()).then(|| format!("Not searched, for want of a place in {place}: {left_out}")))
}

impl Advice {
    /// `comparison` has run today's configuration and the winner of `tuning`.
    pub(crate) fn new(scenario: &Scenario, gate: &Gate, tuning: Tuning, comparison: Comparison) -> Result<Self> {
        let changes = Changes::new(&tuning.best.draft, &tuning.best.plan, &comparison.entries[0].configuration.plan)?;
        let kept = (!tuning.kept.is_empty())
            .then(|| format!("Kept, by `hpasim/keep`, --set or a CronJob: {}", text::list(&tuning.kept)));
        let mut remarks = Vec::from_iter(tuning.left_out.clone().into_iter().chain(kept));
        remarks.extend(probes::remarks(scenario, &tuning, &comparison.entries[1].summary, gate));
        let mut advice = Self { tuning, comparison, changes, remarks };
        advice.warn_of_caveats();
        Ok(advice)
    }

    /// Searches, and writes nothing.
    pub(crate) fn find(
        scenario: &Scenario,
        request: &Request,
        destination: Option<&Destination>,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let today = Configuration::baseline(scenario)?;
        let gate = Gate::new(scenario.requirements()?, &today.plan)?;
        let tuning = search(scenario, &gate, request, destination, progress)?;
        let comparison = Comparison::of(vec![today, tuning.best.clone()], &gate, progress)?;
        Self::new(scenario, &gate, tuning, comparison)
    }

    /// Empty if nothing beats the baseline, or nothing meets the requirements.
    pub(crate) fn settings(&self) -> &[Setting] {
        if self.tuning.meets_requirements() { &self.tuning.settings } else { &[] }
    }

    /// As a share of today's cost; negative if the advice costs more.
    pub(crate) fn saving(&self) -> f64 {
        let entries = &self.comparison.entries;
        let [before, after] = [0, 1].map(|side| self.tuning.value(self.comparison.cost(), &entries[side].summary));
        if before > 0.0 { 1.0 - after / before } else { 0.0 }
    }
}

impl Tuning {
    pub(crate) fn is_about(&self, workload: &str) -> bool {
        self.workload.as_ref().is_none_or(|only| only == workload)
    }

    /// The figures of the workload that was searched, or of all.
    pub(crate) fn figures<'a>(&self, summary: &'a Summary) -> &'a Figures {
        self.workload.as_ref().and_then(|name| summary.workloads.get(name)).unwrap_or(&summary.figures)
    }

    pub(crate) fn value(&self, figure: Figure, summary: &Summary) -> f64 {
        figure.of_one_or_all(summary, self.workload.as_deref())
    }

    pub(crate) fn meets_requirements(&self) -> bool {
        Check::all_met(&self.checks)
    }

    fn beats(&self, other: &Self, most_cost: f64) -> bool {
        let safety = |it: &Self| (it.meets_requirements(), !it.has(Outcome::Failing), !it.gave_up_margins);
        let cost = |it: &Self| {
            let summary = &it.stress.as_given[1].summary;
            Figure::paid_in(summary).of(summary)
        };
        let is_cheaper = cost(self) <= most_cost * cost(other) && !self.settings.is_empty();
        self.meets_requirements() && (safety(self) > safety(other) || safety(self) == safety(other) && is_cheaper)
    }

    pub(crate) fn ran_out_of_budget(&self) -> bool {
        self.findings.iter().any(|finding| finding.ran_out_of_budget)
    }

    pub(crate) fn varies_max(&self) -> bool {
        self.varied.iter().any(|path| path.ends_with("max"))
    }

    pub(crate) fn has(&self, outcome: Outcome) -> bool {
        self.findings.iter().any(|finding| finding.outcome == outcome)
    }
}
