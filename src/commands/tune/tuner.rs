//! From points to plans, and from a search to its result.

use super::knob::Knob;
use super::margins::{self, Found};
use super::search::{Point, Score, Search};
use super::stress::{MORE_LOAD, Outcome, Stress, Unseen};
use super::{Request, Tuning};
use crate::base::{Error, Millis, Origin, Progress, Result, text};
use crate::commands::compare::{Contender, reseeded};
use crate::results::figure::Figure;
use crate::results::gate::{Check, Gate};
use crate::results::summary::summarize;
use crate::scenario::{Plan, Scenario, Setting, Trial, Variant, Work};
use rayon::prelude::*;
use std::ops::Range;

/// The default budget is this many syncs in all: some 1,700 runs of a week.
const DEFAULT_SYNCS: f64 = 70e6;
/// A shorter run has no time to spare for a test on unseen time.
const LONG_RUN: Millis = Millis::from_secs(12 * 3600);

pub(super) struct Tuner<'a> {
    pub(super) scenario: &'a Scenario,
    pub(super) gate: &'a Gate,
    pub(super) knobs: Vec<Knob>,
    /// `None` without margins.
    trials: Option<Vec<Trial>>,
    pub(super) budget: usize,
    pub(super) seeds: usize,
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
        let tuner =
            Self { scenario, gate, knobs, trials, budget, seeds, tests_unseen_time: !request.skips_unseen_time };
        tuner.check_knobs()?;
        Ok(tuner)
    }

    /// A mistyped path is valid with none of its values, whatever the other knobs are.
    fn check_knobs(&self) -> Result<()> {
        let last = |knob: &Knob| knob.len() - 1;
        let corners: [fn(usize, usize) -> usize; 3] = [|home, _| home, |_, last| last, |_, _| 0];
        for (index, knob) in self.knobs.iter().enumerate() {
            let plan = |place: usize, corner: fn(usize, usize) -> usize| {
                let mut point: Point = self.knobs.iter().map(|other| corner(other.home, last(other))).collect();
                point[index] = place;
                self.plan(&point, 0)
            };
            if !corners.into_iter().any(|corner| (0..=last(knob)).any(|place| plan(place, corner).is_ok())) {
                return plan(0, corners[0]).map(drop);
            }
        }
        Ok(())
    }

    fn settings(&self, point: &[usize]) -> Vec<Setting> {
        let moved = self.knobs.iter().zip(point).filter(|(knob, place)| knob.home != **place);
        moved.map(|(knob, place)| knob.axis.settings[*place].clone()).collect()
    }

    pub(super) fn home(&self) -> Point {
        self.knobs.iter().map(|knob| knob.home).collect()
    }

    /// As `run` would plan it from the written manifest.
    pub(super) fn plan(&self, point: &[usize], seed: usize) -> Result<Plan> {
        let settings = [self.settings(point), self.conditions(seed)?].concat();
        self.scenario.plan_for(&Variant { settings, ..Variant::default() })
    }

    /// A search would slip into any gap between scrape offsets that are drawn at random, so its own
    /// are spread evenly, by the golden ratio. Later seeds draw theirs, as in `run`.
    fn conditions(&self, seed: usize) -> Result<Vec<Setting>> {
        let mut conditions = reseeded(self.scenario, seed)?;
        if let Some(pipeline) = self.scenario.plan()?.pipeline.filter(|_| (1..self.seeds).contains(&seed)) {
            let share = ((seed - 1) as f64 * 0.618_033_988_75).fract();
            let offset = Millis((share * pipeline.resolution.max(pipeline.scrape_interval).0 as f64) as i64);
            conditions.push(Setting::new("pipeline.offset", &offset.to_string(), &Origin::flag("tune"))?);
        }
        Ok(conditions)
    }

    /// The best point on the time before `end`.
    fn search(&self, end: Millis, hints: Vec<Point>, budget: usize, progress: &dyn Progress) -> Result<Found> {
        if let Some(trials) = &self.trials {
            return margins::search(self, trials, end, budget, progress);
        }
        let judge = |point: &[usize], seed| {
            progress.advance();
            let Ok(plan) = progress.check().and_then(|()| self.plan(point, seed)) else { return Score::INVALID };
            let summary = summarize(&plan.until(end));
            Score { cost: Figure::paid_in(&summary).of(&summary), miss: Check::miss(&self.gate.check(&summary)) }
        };
        let mut search = Search::new(&self.knobs, self.seeds, &judge);
        Ok(Found { point: search.run(hints, budget), findings: Vec::new(), runs: search.runs })
    }

    fn worst_checks(&self, point: &[usize], seeds: Range<usize>) -> Result<Vec<Check>> {
        let run = |seed| Ok(self.gate.check(&summarize(&self.plan(point, seed)?)));
        let mut each = seeds.into_par_iter().filter(|_| !self.gate.is_empty()).map(run).collect::<Result<Vec<_>>>()?;
        let mut worst = each.pop().unwrap_or_default();
        each.iter().for_each(|checks| Check::keep_worse(&mut worst, checks));
        Ok(worst)
    }

    /// A long run is searched twice: on its first two thirds alone, to see how tuning fares on the
    /// rest, and then whole, since the answer must hold on all that is known.
    pub(super) fn run(&self, progress: &dyn Progress) -> Result<Tuning> {
        progress.expect(self.budget);
        let baseline = self.scenario.plan()?;
        let is_long = self.tests_unseen_time && baseline.duration >= LONG_RUN && self.budget >= 16 * self.seeds;
        let cut = Millis(baseline.duration.0 / 3 * 2).floor_to(Millis::from_secs(3600));
        let early = is_long.then(|| self.search(cut, Vec::new(), self.budget / 4, progress)).transpose()?;
        let (hints, early_runs) = early.as_ref().map(|it| (vec![it.point.clone()], it.runs)).unwrap_or_default();
        let Found { point, findings, runs } =
            self.search(baseline.duration, hints, self.budget.saturating_sub(early_runs), progress)?;
        progress.check()?;

        let settings = self.settings(&point);
        let tuned = self.scenario.under(&settings)?;
        let plan = tuned.plan()?;
        let unseen = |early: Found| {
            Ok(Unseen::new(cut, self.settings(&early.point), &self.plan(&early.point, 0)?, &baseline, self.gate))
        };
        let stress = Stress {
            other_seeds: self.worst_checks(&point, self.seeds..2 * self.seeds)?,
            more_load: [&baseline, &plan]
                .map(|plan| Outcome::of(&Trial::Growth(MORE_LOAD - 1.0).applied_to(Plan::clone(plan)), self.gate)),
            unseen: early.map(unseen).transpose()?,
            trials: Stress::in_trials(self.trials.as_deref().unwrap_or_default(), [&baseline, &plan]),
        };
        let moved = || self.knobs.iter().zip(&point).filter(|(knob, place)| knob.home != **place);
        let at_limit = moved().filter(|(knob, place)| self.trials.is_none() && knob.is_at_limit(**place));
        Ok(Tuning {
            best: Contender::new("tuned", Setting::joined(&settings), tuned.baseline().clone(), Plan::clone(&plan))?,
            settings,
            today: moved().map(|(knob, _)| knob.today.clone()).collect(),
            findings,
            varied: self.knobs.iter().map(|knob| knob.axis.path.clone()).collect(),
            at_limit: at_limit.map(|(knob, place)| knob.axis.settings[*place].clone()).collect(),
            runs: early_runs + runs,
            budget: self.budget,
            seeds: self.seeds,
            checks: self.worst_checks(&point, 0..self.seeds)?,
            baseline_checks: self.worst_checks(&self.home(), 0..self.seeds)?,
            stress,
            gave_up_margins: false,
        })
    }
}
