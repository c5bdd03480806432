//! The cheapest configuration that meets the requirements, and how far it can be trusted.

mod search;
mod space;
mod stress;
mod view;

pub(crate) use stress::{MORE_LOAD, Outcome, Stress, Unseen};

use super::Answer;
use super::compare::{Comparison, Contender, reseeded};
use crate::base::{Error, Millis, Origin, Progress, Result, text};
use crate::k8s::AutoscalerKind;
use crate::render::output::Output;
use crate::results::figure::Figure;
use crate::results::gate::{Check, Gate};
use crate::results::summary::summarize;
use crate::scenario::{Plan, Scenario, Setting, Work};
use rayon::prelude::*;
use search::{Point, Score, Search};
use space::Knob;
use std::ops::Range;
use std::sync::Arc;

/// The default budget is this many syncs in all: some 1,700 runs of a week.
const DEFAULT_SYNCS: f64 = 70e6;
/// A shorter run has no time to spare for a test on unseen time.
const LONG_RUN: Millis = Millis::from_secs(12 * 3600);

const MANIFEST: &str = "hpa.yaml";

#[derive(Debug, Default)]
pub(crate) struct Request {
    /// As after `--vary`. Empty stands for all that is tuned by default.
    pub(crate) varied: Vec<String>,
    /// The most runs.
    pub(crate) budget: Option<usize>,
    pub(crate) seeds: Option<usize>,
    pub(crate) output: Output,
}

#[derive(Debug)]
pub(crate) struct Advice {
    pub(crate) tuning: Tuning,
    /// The baseline against the winner.
    pub(crate) comparison: Comparison,
}

pub(crate) fn tune(scenario: &Scenario, request: &Request, progress: &dyn Progress) -> Result<Advice> {
    scenario.share_loads();
    let baseline = Contender::baseline(scenario)?;
    let gate = Gate::new(scenario.requirements()?, &baseline.plan)?;
    let tuner = Tuner::new(scenario, &gate, &request.varied, request.budget, request.seeds)?;
    let wanted = request.output.wanted;
    let mut folder = request.output.open(&baseline.plan.name, &scenario.paths_read());
    if !wanted.is_empty() {
        folder.check(MANIFEST)?;
    }

    progress.expect(tuner.budget);
    let tuning = tuner.run(progress)?;
    // A near miss is not for applying, and an earlier winner must not pass for this one.
    folder.retire(MANIFEST);
    if tuning.meets_requirements() && !wanted.is_empty() {
        folder.write(MANIFEST, view::signed(&tuning.manifest(&baseline)?).as_bytes())?;
    }
    let mut comparison = Comparison::logged(vec![baseline, tuning.best.clone()], &gate, &mut folder, wanted, progress)?;
    view::warn_of_caveats(&tuning, &comparison.entries, &mut comparison.notes);
    let mut advice = Advice { tuning, comparison };
    advice.comparison.write_with(&advice.json(), || advice.report(), &mut folder, wanted)?;
    advice.comparison.written = folder.commit()?;
    Ok(advice)
}

struct Tuner<'a> {
    scenario: &'a Scenario,
    gate: &'a Gate,
    knobs: Vec<Knob>,
    pub(crate) budget: usize,
    seeds: usize,
}

#[derive(Debug)]
pub(crate) struct Tuning {
    /// Empty if nothing beats the baseline.
    pub(crate) settings: Vec<Setting>,
    /// The winner, or the nearest miss.
    pub(crate) best: Contender,
    /// The paths that were searched.
    pub(crate) varied: Vec<String>,
    /// Settings that ended at the first or the last of their values, short of zero.
    pub(crate) at_limit: Vec<Setting>,
    pub(crate) runs: usize,
    pub(crate) budget: usize,
    pub(crate) seeds: usize,
    /// Each of these is the worst over the search's seeds.
    pub(crate) checks: Vec<Check>,
    pub(crate) baseline_checks: Vec<Check>,
    pub(crate) stress: Stress,
}

impl<'a> Tuner<'a> {
    /// Refuses whatever can be refused before the search.
    pub(crate) fn new(
        scenario: &'a Scenario,
        gate: &'a Gate,
        varied: &[String],
        budget: Option<usize>,
        seeds: Option<usize>,
    ) -> Result<Self> {
        let plan = scenario.plan()?;
        if gate.is_empty() {
            return Err(Error::new("without a requirement, the cheapest configuration is one that serves nobody")
                .fix("say what must hold, like --require 'failedPercent<=0.1', or `require` in the scenario"));
        }
        if plan.guesses_capacity() {
            return Err(Error::new("tuning would rest on a guess of what a pod can serve").fix(Gate::CAPACITY_REMEDY));
        }
        let work = Work::of(&plan);
        let budget = budget.unwrap_or(((DEFAULT_SYNCS / work.syncs) as usize).clamp(300, 4000));
        let seeds = seeds.unwrap_or((budget / 100).clamp(8, 32).min(budget / 25).max(2));
        let flag = Origin::flag("--budget");
        if budget < 4 * seeds {
            let problem =
                format!("{} cannot try anything on {}", text::count(budget, "run"), text::count(seeds, "seed"));
            return Err(flag.error(problem).fix(format!("allow {} or more, or lower --seeds", 4 * seeds)));
        }
        work.times(budget).check_all_runs("it").map_err(|error| error.at(&flag).fix("lower it, or `duration`"))?;
        let tuner = Self { scenario, gate, knobs: space::knobs(scenario, varied)?, budget, seeds };
        tuner.check_knobs()?;
        Ok(tuner)
    }

    /// A mistyped path is valid with none of its values, whatever the other knobs are.
    fn check_knobs(&self) -> Result<()> {
        let last = |knob: &Knob| knob.axis.settings.len() - 1;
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

    /// As `run` would plan it from the written manifest: with the first replicas its own, not the baseline's.
    fn plan(&self, point: &[usize], seed: usize) -> Result<Arc<Plan>> {
        self.scenario.under(&[self.settings(point), self.conditions(seed)?].concat())?.plan()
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

    /// The best point on the time before `end`, or on all, and the runs that it took.
    fn search(&self, end: Option<Millis>, hints: Vec<Point>, budget: usize, progress: &dyn Progress) -> (Point, usize) {
        let judge = |point: &[usize], seed| {
            progress.advance();
            let Ok(plan) = progress.check().and_then(|()| self.plan(point, seed)) else {
                return Score { cost: f64::INFINITY, miss: f64::INFINITY };
            };
            let summary = end.map_or_else(|| summarize(&plan), |end| summarize(&stress::until(&plan, end)));
            Score { cost: Figure::paid_in(&summary).of(&summary), miss: Check::miss(&self.gate.check(&summary)) }
        };
        let mut search = Search::new(&self.knobs, self.seeds, &judge);
        (search.run(hints, budget), search.runs)
    }

    fn worst_checks(&self, point: &[usize], seeds: Range<usize>) -> Result<Vec<Check>> {
        let run = |seed| Ok(self.gate.check(&summarize(&*self.plan(point, seed)?)));
        let mut each = seeds.into_par_iter().map(run).collect::<Result<Vec<_>>>()?;
        let mut worst = each.pop().unwrap_or_default();
        each.iter().for_each(|checks| Check::keep_worse(&mut worst, checks));
        Ok(worst)
    }

    /// A long run is searched twice: on its first two thirds alone, to see how tuning fares on the
    /// rest, and then whole, since the answer must hold on all that is known.
    pub(crate) fn run(&self, progress: &dyn Progress) -> Result<Tuning> {
        let baseline = self.scenario.plan()?;
        let is_long = baseline.duration >= LONG_RUN && self.budget >= 16 * self.seeds;
        let cut = Millis(baseline.duration.0 / 3 * 2).floor_to(Millis::from_secs(3600));
        let early = is_long.then(|| self.search(Some(cut), Vec::new(), self.budget / 4, progress));
        let (hints, early_runs) = early.clone().map(|(point, runs)| (vec![point], runs)).unwrap_or_default();
        let (point, runs) = self.search(None, hints, self.budget - early_runs, progress);
        progress.check()?;

        let settings = self.settings(&point);
        let tuned = self.scenario.under(&settings)?;
        let plan = tuned.plan()?;
        let unseen = |(point, _): (Point, usize)| {
            Ok(Unseen::new(cut, self.settings(&point), &*self.plan(&point, 0)?, &baseline, self.gate))
        };
        let stress = Stress {
            other_seeds: self.worst_checks(&point, self.seeds..2 * self.seeds)?,
            more_load: [&baseline, &plan].map(|plan| Outcome::of(&stress::with_more_load(plan), self.gate)),
            unseen: early.map(unseen).transpose()?,
        };
        let at_limit = self.knobs.iter().zip(&point).filter(|(knob, place)| knob.is_at_limit(**place));
        let home: Point = self.knobs.iter().map(|knob| knob.home).collect();
        Ok(Tuning {
            best: Contender::new("tuned", Setting::joined(&settings), tuned.baseline().clone(), Plan::clone(&plan))?,
            settings,
            varied: self.knobs.iter().map(|knob| knob.axis.path.clone()).collect(),
            at_limit: at_limit.map(|(knob, place)| knob.axis.settings[*place].clone()).collect(),
            runs: early_runs + runs,
            budget: self.budget,
            seeds: self.seeds,
            checks: self.worst_checks(&point, 0..self.seeds)?,
            baseline_checks: self.worst_checks(&home, 0..self.seeds)?,
            stress,
        })
    }
}

impl Tuning {
    pub(crate) fn meets_requirements(&self) -> bool {
        Check::all_met(&self.checks)
    }

    /// The autoscalers as YAML documents. A CPA that only came along is left out.
    pub(crate) fn manifest(&self, baseline: &Contender) -> Result<String> {
        let draft = &self.best.draft;
        let mut places: Vec<_> = draft.selection()?.into_iter().flat_map(|selected| selected.autoscalers).collect();
        let matters = |place: &usize| {
            let tuned = &draft.autoscalers[*place];
            tuned.kind != AutoscalerKind::Cpa || tuned.spec != baseline.draft.autoscalers[*place].spec
        };
        if places.iter().any(matters) {
            places.retain(matters);
        }
        let documents = places.into_iter().map(|place| Ok(draft.autoscalers[place].to_manifest()?.to_yaml()));
        Ok(documents.collect::<Result<Vec<_>>>()?.join("---\n"))
    }
}
