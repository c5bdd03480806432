//! Runs the search, and tries its winner on what the search did not see.

use super::stress::{Checked, MORE_LOAD, Stress, Unseen, each};
use super::{Request, Tuning, headroom};
use crate::base::{Error, Millis, Origin, Progress, Result, text};
use crate::results::gate::{Check, Gate};
use crate::results::summary::summarize;
use crate::scenario::{Margins, Plan, Scenario, Setting, Trial, Variant, Work};
use crate::study::candidates::Candidates;
use crate::study::comparison::Configuration;
use crate::study::search::{Found, search};
use crate::study::settings::{Bounds, Choices};
use crate::study::trials::{Extreme, Observed};
use rayon::prelude::*;
use std::collections::BTreeMap;
use std::ops::Range;

/// The default budget is this many syncs in all: some 1,700 runs of a week.
const DEFAULT_SYNCS: f64 = 70e6;
/// About what a search takes, which is mostly far less than its budget.
const RUNS_A_SETTING: usize = 45;
/// A shorter run has no time to spare for a test on unseen time.
const LONG_RUN: Millis = Millis::from_secs(12 * 3600);

pub(super) struct Tuner<'a> {
    candidates: Candidates<'a>,
    /// `None` without margins.
    margins: Option<Margins>,
    budget: usize,
    tests_unseen_time: bool,
    workload: Option<String>,
}

impl<'a> Tuner<'a> {
    /// Refuses whatever can be refused before the search.
    pub(super) fn new(
        scenario: &'a Scenario,
        gate: &'a Gate,
        (choices, bounds, most_failed): (Vec<Choices>, Vec<Bounds>, BTreeMap<String, f64>),
        margins: Option<Margins>,
        request: &Request,
    ) -> Result<Self> {
        let plan = scenario.plan()?;
        if gate.is_empty() && margins.is_none() {
            return Err(Error::new("without a requirement, the cheapest configuration is one that serves nobody")
                .fix("say what must hold, like --require 'failedPercent<=0.1', or `require` in the scenario"));
        }
        if plan.guesses_capacity() {
            return Err(Error::new("tuning would rest on a guess of what a pod can serve").fix(Gate::CAPACITY_REMEDY));
        }
        let work = Work::of(&plan);
        let budget = request.budget.unwrap_or(((DEFAULT_SYNCS / work.syncs) as usize).clamp(300, 4000));
        // The trials leave so much slack that a long run needs few seeds.
        let most_seeds = match margins {
            Some(_) if plan.duration >= LONG_RUN => 4,
            Some(_) => 8,
            None => 32,
        };
        let seeds = request.seeds.unwrap_or((budget / 100).max(8).min(most_seeds).min(budget / 25).max(2));
        let flag = Origin::flag("--budget");
        if budget < 4 * seeds {
            let problem =
                format!("{} cannot try anything on {}", text::count(budget, "run"), text::count(seeds, "seed"));
            return Err(flag.error(problem).fix(format!("allow {} or more, or lower --seeds", 4 * seeds)));
        }
        work.times(budget).check_all_runs("it").map_err(|error| error.at(&flag).fix("lower it, or `duration`"))?;
        let candidates =
            Candidates { scenario, gate, choices, bounds, imposed: request.imposed.clone(), most_failed, seeds };
        candidates.check_paths()?;
        Ok(Self {
            candidates,
            margins,
            budget,
            tests_unseen_time: !request.skips_unseen_time,
            workload: request.workload.clone(),
        })
    }

    /// The best candidate on the time before `end`.
    fn search(&self, end: Millis, budget: usize, progress: &dyn Progress) -> Result<Found> {
        search(&self.candidates, self.margins.as_ref(), end, budget, progress)
    }

    /// The workload that is searched, if it can be run without the others.
    fn part_of(&self, plan: &Plan) -> Plan {
        match self.workload.as_ref().and_then(|name| plan.place_of(name)) {
            Some(place) if plan.has_independent_services() => plan.clone().only(place),
            _ => plan.clone(),
        }
    }

    fn worst_checks(&self, candidate: &[usize], seeds: Range<usize>) -> Result<Vec<Check>> {
        let run = |seed| Ok(self.candidates.gate.check(&summarize(&self.candidates.plan(candidate, seed)?)));
        let mut each =
            seeds.into_par_iter().filter(|_| !self.candidates.gate.is_empty()).map(run).collect::<Result<Vec<_>>>()?;
        let mut worst = each.pop().unwrap_or_default();
        each.iter().for_each(|checks| Check::keep_worse(&mut worst, checks));
        Ok(worst)
    }

    /// A long run is searched twice: on its first two thirds alone, to see how tuning fares on the
    /// rest, and then whole, since the answer must hold on all that is known.
    pub(super) fn run(&self, progress: &dyn Progress) -> Result<Tuning> {
        progress.expect(self.budget.min(RUNS_A_SETTING * (self.candidates.choices.len() + 1)));
        let baseline = self.candidates.scenario.plan()?;
        let is_long =
            self.tests_unseen_time && baseline.duration >= LONG_RUN && self.budget >= 16 * self.candidates.seeds;
        let cut = Millis(baseline.duration.0 / 3 * 2).floor_to(Millis::from_secs(3600));
        let early = is_long.then(|| self.search(cut, self.budget / 4, progress)).transpose()?;
        let early_runs = early.as_ref().map_or(0, |early| early.runs);
        let Found { candidate, findings, runs, trials } =
            self.search(baseline.duration, self.budget.saturating_sub(early_runs), progress)?;
        progress.check()?;

        let settings = self.candidates.settings(&candidate);
        let tuned = self.candidates.scenario.under(&settings)?;
        let plan = if settings.is_empty() { baseline.clone() } else { tuned.plan()? };
        let unseen = |early: Found| {
            Ok(Unseen::new(
                cut,
                self.candidates.settings(&early.candidate),
                &self.candidates.plan(&early.candidate, 0)?,
                &baseline,
                self.candidates.gate,
            ))
        };
        // A schedule is learnt on the whole run, so no time is unseen by it. It has a proof of its own.
        let early =
            early.filter(|early| !self.candidates.settings(&early.candidate).iter().any(Setting::is_a_schedule));
        let (plans, margins) = ([&*baseline, &*plan], self.margins.as_ref());
        let as_given = trials.as_ref().map_or_else(|| each(plans, Observed::of), |runs| runs[0].1.clone());
        let trials = match trials.filter(|_| margins.is_some()) {
            Some(runs) => runs.into_iter().map(|(trial, both)| (trial, both.map(|run| run.summary))).collect(),
            None => Stress::in_trials(margins.map_or(&[], |it| &it.trials), plans),
        };
        let stress = Stress {
            other_seeds: self.worst_checks(&candidate, self.candidates.seeds..2 * self.candidates.seeds)?,
            more_load: each(plans, |plan| {
                Checked::of(&Trial::Growth(MORE_LOAD - 1.0).applied_to(plan.clone()), self.candidates.gate)
            }),
            unseen: early.map(unseen).transpose()?,
            trials,
            as_given,
            extremes: Extreme::all_of(&baseline),
            headroom: headroom::of([&self.part_of(&baseline), &self.part_of(&plan)]),
        };
        Ok(Tuning {
            best: Configuration::of(
                self.candidates.scenario,
                &Variant { name: "tuned".to_owned(), manifests: None, settings: settings.clone() },
            )?,
            today: settings.iter().map(|setting| self.candidates.today_of(setting)).collect(),
            settings,
            findings,
            workload: self.workload.clone(),
            varied: self.candidates.choices.iter().map(|choices| choices.axis.path.clone()).collect(),
            schedules: Vec::new(),
            left_out: None,
            kept: Vec::new(),
            has_margins: self.margins.is_some(),
            runs: early_runs + runs,
            budget: self.budget,
            seeds: self.candidates.seeds,
            checks: self.worst_checks(&candidate, 0..self.candidates.seeds)?,
            baseline_checks: self.worst_checks(&self.candidates.today(), 0..self.candidates.seeds)?,
            stress,
            gave_up_margins: false,
        })
    }
}
