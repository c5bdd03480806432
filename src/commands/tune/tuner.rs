//! Runs the search, and tries its winner on what the search did not see.

use super::knob::Knob;
use super::margins::{self, Found};
use super::planner::Planner;
use super::search::{Point, Score, Search};
use super::stress::{MORE_LOAD, Outcome, Stress, Unseen};
use super::{Request, Tuning};
use crate::base::{Error, Millis, Origin, Progress, Result, text};
use crate::commands::compare::Contender;
use crate::results::figure::Figure;
use crate::results::gate::{Check, Gate};
use crate::results::summary::summarize;
use crate::scenario::{Plan, Scenario, Setting, Trial, Work};
use rayon::prelude::*;
use std::ops::Range;

/// The default budget is this many syncs in all: some 1,700 runs of a week.
const DEFAULT_SYNCS: f64 = 70e6;
/// A shorter run has no time to spare for a test on unseen time.
const LONG_RUN: Millis = Millis::from_secs(12 * 3600);

pub(super) struct Tuner<'a> {
    planner: Planner<'a>,
    /// `None` without margins.
    trials: Option<Vec<Trial>>,
    budget: usize,
    tests_unseen_time: bool,
}

impl<'a> Tuner<'a> {
    /// Refuses whatever can be refused before the search.
    pub(super) fn new(
        scenario: &'a Scenario,
        gate: &'a Gate,
        knobs: Vec<Knob>,
        trials: Option<Vec<Trial>>,
        request: &Request,
    ) -> Result<Self> {
        let plan = scenario.plan()?;
        if gate.is_empty() && trials.is_none() {
            return Err(Error::new("without a requirement, the cheapest configuration is one that serves nobody")
                .fix("say what must hold, like --require 'failedPercent<=0.1', or `require` in the scenario"));
        }
        if plan.guesses_capacity() {
            return Err(Error::new("tuning would rest on a guess of what a pod can serve").fix(Gate::CAPACITY_REMEDY));
        }
        let work = Work::of(&plan);
        let budget = request.budget.unwrap_or(((DEFAULT_SYNCS / work.syncs) as usize).clamp(300, 4000));
        // The trials leave so much slack that a long run needs few seeds.
        let most_seeds = match trials {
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
        let planner = Planner { scenario, gate, knobs, seeds };
        planner.check_knobs()?;
        Ok(Self { planner, trials, budget, tests_unseen_time: !request.skips_unseen_time })
    }

    /// The best point on the time before `end`.
    fn search(&self, end: Millis, hints: Vec<Point>, budget: usize, progress: &dyn Progress) -> Result<Found> {
        if let Some(trials) = &self.trials {
            return margins::search(&self.planner, trials, end, budget, progress);
        }
        let judge = |point: &[usize], seed| {
            progress.advance();
            let Ok(plan) = progress.check().and_then(|()| self.planner.plan(point, seed)) else {
                return Score::INVALID;
            };
            let summary = summarize(&plan.until(end));
            Score {
                cost: Figure::paid_in(&summary).of(&summary),
                miss: Check::miss(&self.planner.gate.check(&summary)),
            }
        };
        let mut search = Search::new(&self.planner.knobs, self.planner.seeds, &judge);
        Ok(Found { point: search.run(hints, budget), findings: Vec::new(), runs: search.runs })
    }

    fn worst_checks(&self, point: &[usize], seeds: Range<usize>) -> Result<Vec<Check>> {
        let run = |seed| Ok(self.planner.gate.check(&summarize(&self.planner.plan(point, seed)?)));
        let mut each =
            seeds.into_par_iter().filter(|_| !self.planner.gate.is_empty()).map(run).collect::<Result<Vec<_>>>()?;
        let mut worst = each.pop().unwrap_or_default();
        each.iter().for_each(|checks| Check::keep_worse(&mut worst, checks));
        Ok(worst)
    }

    /// A long run is searched twice: on its first two thirds alone, to see how tuning fares on the
    /// rest, and then whole, since the answer must hold on all that is known.
    pub(super) fn run(&self, progress: &dyn Progress) -> Result<Tuning> {
        progress.expect(self.budget);
        let baseline = self.planner.scenario.plan()?;
        let is_long = self.tests_unseen_time && baseline.duration >= LONG_RUN && self.budget >= 16 * self.planner.seeds;
        let cut = Millis(baseline.duration.0 / 3 * 2).floor_to(Millis::from_secs(3600));
        let early = is_long.then(|| self.search(cut, Vec::new(), self.budget / 4, progress)).transpose()?;
        let (hints, early_runs) = early.as_ref().map(|it| (vec![it.point.clone()], it.runs)).unwrap_or_default();
        let Found { point, findings, runs } =
            self.search(baseline.duration, hints, self.budget.saturating_sub(early_runs), progress)?;
        progress.check()?;

        let settings = self.planner.settings(&point);
        let tuned = self.planner.scenario.under(&settings)?;
        let plan = tuned.plan()?;
        let unseen = |early: Found| {
            Ok(Unseen::new(
                cut,
                self.planner.settings(&early.point),
                &self.planner.plan(&early.point, 0)?,
                &baseline,
                self.planner.gate,
            ))
        };
        let stress = Stress {
            other_seeds: self.worst_checks(&point, self.planner.seeds..2 * self.planner.seeds)?,
            more_load: [&baseline, &plan].map(|plan| {
                Outcome::of(&Trial::Growth(MORE_LOAD - 1.0).applied_to(Plan::clone(plan)), self.planner.gate)
            }),
            unseen: early.map(unseen).transpose()?,
            trials: Stress::in_trials(self.trials.as_deref().unwrap_or_default(), [&baseline, &plan]),
        };
        let moved = || self.planner.knobs.iter().zip(&point).filter(|(knob, place)| knob.home != **place);
        let at_limit = moved().filter(|(knob, place)| self.trials.is_none() && knob.is_at_limit(**place));
        Ok(Tuning {
            best: Contender::new("tuned", Setting::joined(&settings), tuned.baseline().clone(), Plan::clone(&plan))?,
            settings,
            today: moved().map(|(knob, _)| knob.today.clone()).collect(),
            findings,
            varied: self.planner.knobs.iter().map(|knob| knob.axis.path.clone()).collect(),
            at_limit: at_limit.map(|(knob, place)| knob.axis.settings[*place].clone()).collect(),
            runs: early_runs + runs,
            budget: self.budget,
            seeds: self.planner.seeds,
            checks: self.worst_checks(&point, 0..self.planner.seeds)?,
            baseline_checks: self.worst_checks(&self.planner.home(), 0..self.planner.seeds)?,
            stress,
            gave_up_margins: false,
        })
    }
}
