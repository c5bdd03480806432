//! Runs a candidate through each trial on each seed, and compares it with today's configuration there.

mod allowance;
mod extremes;
mod observed;
mod target_rules;

pub(crate) use allowance::{Allowance, LEAST_SECONDS, MENDED, POINTS};
pub(crate) use extremes::Extreme;
pub(crate) use observed::{Measure, Observed};
pub(crate) use target_rules::{BrokenRule, latest_scale_up};

use super::candidates::{Candidate, Candidates};
use crate::base::{Millis, Progress, Result};
use crate::results::figure::Figure;
use crate::results::gate::{Check, Gate};
use crate::results::summary::{summarize, summarize_within};
use crate::scenario::{Margins, Plan, ServicePlan, Trial};
use allowance::{Terms, most_failed};
use extremes::Extremes;
use rayon::prelude::*;
use std::collections::{BTreeMap, HashMap};
use std::sync::Mutex;

/// The trials beside the run as given are repeated on so many seeds.
const SEEDS_OF_A_TRIAL: usize = 2;

#[derive(Clone, Copy, Debug)]
pub(super) struct Score {
    pub(super) cost: f64,
    /// How far the candidate is from being safe. It is zero if it is, and infinite if it is invalid.
    pub(super) miss: f64,
    /// It runs too many pods, or soon would. Unlike a miss, that gets worse with a lower target.
    pub(super) has_too_many_pods: bool,
}

impl Score {
    pub(super) const INVALID: Self = Self { cost: f64::INFINITY, miss: f64::INFINITY, has_too_many_pods: false };

    pub(super) fn passes(self) -> bool {
        self.miss == 0.0 && !self.has_too_many_pods
    }
}

/// What a candidate is run under.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Conditions {
    pub(crate) trial: Trial,
    seed: usize,
    /// `None` for the pods as the scenario has them.
    pub(crate) extreme: Option<Extreme>,
}

/// Conditions, with the limits that today's configuration sets under them.
pub(super) struct Case {
    pub(super) conditions: Conditions,
    today_plan: Plan,
    today: Observed,
    allowances: Vec<Allowance>,
}

/// Why a candidate fails a case.
#[derive(Clone, Debug)]
pub(crate) enum Failure {
    Requirement(Check),
    /// With the candidate's value.
    Allowance(Allowance, f64),
    Rule(BrokenRule),
}

pub(super) struct Trials<'a> {
    candidates: &'a Candidates<'a>,
    progress: &'a dyn Progress,
    /// The workload whose cost counts; without one, that of all.
    owner: Option<&'a str>,
    /// Its index, if it can be run without the others.
    alone: Option<usize>,
    end: Millis,
    gate: Gate,
    extremes: Extremes,
    has_margins: bool,
    allows_todays_scale_up: bool,
    /// Today's configuration fails, or misses a requirement.
    is_mending: bool,
    /// Each trial on the first seed, the run as given first; then the other seeds; then the extremes.
    pub(super) cases: Vec<Case>,
    /// The runs on the first seed that a candidate has passed, by its case. The winner's are shown afterwards.
    passed: Mutex<HashMap<(Candidate, usize), Observed>>,
}

impl<'a> Trials<'a> {
    /// Runs today's configuration through every case. Without `margins`, only the requirements must be met.
    pub(super) fn new(
        candidates: &'a Candidates<'a>,
        margins: Option<&Margins>,
        owner: Option<&'a str>,
        end: Millis,
        progress: &'a dyn Progress,
    ) -> Result<Self> {
        let plan = candidates.scenario.plan()?;
        let own_gate = owner
            .filter(|_| plan.has_independent_services() && plan.services.len() > 1)
            .and_then(|it| candidates.gate.only(it));
        let mut trials = Self {
            candidates,
            progress,
            owner,
            alone: own_gate.as_ref().and(owner).and_then(|owner| plan.place_of(owner)),
            end,
            gate: own_gate.unwrap_or_else(|| candidates.gate.clone()),
            extremes: Extremes::of(&plan),
            has_margins: margins.is_some(),
            allows_todays_scale_up: margins.is_some_and(|margins| margins.allows_todays_scale_up),
            is_mending: false,
            cases: Vec::new(),
            passed: Mutex::default(),
        };
        let run = |conditions: Conditions| {
            progress.advance();
            let today_plan = trials.plan(&candidates.today(), conditions)?;
            Ok(Case { conditions, today: observe(&today_plan, conditions), today_plan, allowances: Vec::new() })
        };
        let mut cases = trials.all_conditions(margins).into_par_iter().map(run).collect::<Result<Vec<_>>>()?;

        let as_given = &cases[0].today;
        let own = as_given.summary.workloads.keys().filter(|name| owner.is_none_or(|it| it == *name));
        let bound = |name: &String| {
            let with_schedule = candidates.most_failed.get(name).copied();
            Some((name.clone(), most_failed(as_given, &trials.gate, name, with_schedule)?))
        };
        let failing: BTreeMap<_, _> = own.filter_map(bound).collect();
        let misses = |case: &Case| !Check::all_met(&trials.checks(&case.today, case));
        trials.is_mending = !failing.is_empty() || cases.iter().any(misses);
        if let Some(margins) = margins {
            let terms = Terms { gate: &trials.gate, latency: margins.latency, failing, is_mending: trials.is_mending };
            for case in &mut cases {
                case.allowances = terms.allowances(&case.today_plan, case.conditions.trial, &case.today);
            }
        }
        Ok(Self { cases, ..trials })
    }

    fn all_conditions(&self, margins: Option<&Margins>) -> Vec<Conditions> {
        let trials = margins.map_or(&[Trial::AsGiven][..], |margins| &margins.trials);
        let mut all = Vec::new();
        for seed in 0..self.candidates.seeds {
            let tried = trials.iter().filter(|trial| **trial == Trial::AsGiven || seed < SEEDS_OF_A_TRIAL);
            all.extend(tried.map(|&trial| Conditions { trial, seed, extreme: None }));
        }
        for &extreme in self.extremes.kinds.iter().filter(|_| self.has_margins) {
            all.extend(trials.iter().map(|&trial| Conditions { trial, seed: 0, extreme: Some(extreme) }));
        }
        all
    }

    /// Chance decides which node a pod gets, and so moves a bill from seed to seed. Requests cost the same on each.
    pub(super) fn cases_that_give_the_cost(&self) -> Vec<usize> {
        let is_billed = Figure::paid_in(&self.cases[0].today.summary) == Figure::NODE_COST;
        let is_as_given = |it: Conditions| it.trial == Trial::AsGiven && it.extreme.is_none();
        (0..self.cases.len())
            .filter(|case| *case == 0 || is_billed && is_as_given(self.cases[*case].conditions))
            .collect()
    }

    pub(super) fn is_alone(&self) -> bool {
        self.alone.is_some()
    }

    /// Whether a workload whose cost counts takes its work from a queue.
    pub(super) fn has_queue(&self) -> bool {
        let mut services = self.cases[0].today_plan.loaded();
        services.any(|it| it.config.serving.is_queue() && self.owner.is_none_or(|owner| owner == it.name))
    }

    fn plan(&self, candidate: &[usize], conditions: Conditions) -> Result<Plan> {
        self.progress.check()?;
        let mut plan = self.candidates.plan(candidate, conditions.seed)?.until(self.end);
        if let Some(extreme) = conditions.extreme {
            self.extremes.apply(extreme, &mut plan);
        }
        Ok(conditions.trial.applied_to(match self.alone {
            Some(service) => plan.only(service),
            None => plan,
        }))
    }

    /// The most pods that the candidate runs, with the load as given.
    pub(super) fn peak_replicas(&self, candidate: &[usize]) -> Result<f64> {
        let summary = summarize(&self.plan(candidate, self.cases[0].conditions)?);
        Ok(self.owner.and_then(|owner| summary.workloads.get(owner)).unwrap_or(&summary.figures).peak_replicas as f64)
    }

    pub(super) fn judge(&self, candidate: &[usize], number: usize) -> Score {
        let case = &self.cases[number];
        if candidate == self.candidates.today() {
            return self.score(&case.today, case, Vec::new());
        }
        self.progress.advance();
        if self.candidates.refusal(candidate).is_some() {
            return Score::INVALID;
        }
        let Ok(plan) = self.plan(candidate, case.conditions) else { return Score::INVALID };
        let score_and_keep = |observed: Observed, broken| {
            let score = self.score(&observed, case, broken);
            if let Some(mut passed) = self.passed.lock().ok().filter(|_| score.passes() && self.is_shown(case)) {
                passed.insert((candidate.to_vec(), number), observed);
            }
            score
        };
        // The run as given goes to its end, since its cost guides the search.
        if case.conditions.trial == Trial::AsGiven {
            let observed = Observed::of(&plan);
            let broken = self.broken_rules(&plan, &observed, case);
            return score_and_keep(observed, broken);
        }
        // Any other is given up as soon as it is lost.
        let most_overload = |service: &ServicePlan| {
            let is_on_overload = |it: &&Allowance| it.measure == Measure::Figure(Figure::OVERLOADED);
            let allowance = case.allowances.iter().filter(is_on_overload).find(|it| it.workload == service.name);
            allowance.map_or(f64::INFINITY, |allowance| allowance.most)
        };
        match summarize_within(&plan, &Vec::from_iter(plan.services.iter().map(most_overload))) {
            Some(summary) => score_and_keep(summary.into(), Vec::new()),
            None => Score { miss: 1.0, ..Score::INVALID },
        }
    }

    fn is_shown(&self, case: &Case) -> bool {
        case.today_plan.services.len() == 1
            && !self.is_alone()
            && case.conditions.seed == 0
            && case.conditions.extreme.is_none()
    }

    /// Each trial's runs of today's configuration and of the candidate, on the first seed. `None` unless all were kept.
    pub(super) fn runs_of(&self, candidate: &[usize]) -> Option<Vec<(Trial, [Observed; 2])>> {
        let passed = self.passed.lock().ok().filter(|_| self.is_shown(&self.cases[0]))?;
        let both = |(number, case): (usize, &Case)| {
            let is_today = candidate == self.candidates.today();
            let own = if is_today { &case.today } else { passed.get(&(candidate.to_vec(), number))? };
            Some((case.conditions.trial, [case.today.clone(), own.clone()]))
        };
        self.cases.iter().enumerate().filter(|(_, case)| self.is_shown(case)).map(both).collect()
    }

    /// Whether its target breaks a rule, whatever its run would show.
    pub(super) fn is_sure_to_miss(&self, candidate: &[usize], number: usize) -> bool {
        let case = &self.cases[number];
        let is_late = |plan: Plan| {
            let broken = self.broken_rules(&plan, &case.today, case);
            broken.iter().any(|rule| matches!(rule, BrokenRule::ScalesUpTooLate { .. }))
        };
        case.conditions.trial == Trial::AsGiven
            && candidate != self.candidates.today()
            && self.plan(candidate, case.conditions).is_ok_and(is_late)
    }

    fn score(&self, observed: &Observed, case: &Case, broken: Vec<BrokenRule>) -> Score {
        let mut score = Score {
            cost: observed.summary.cost_of(self.owner, &case.today.summary),
            miss: Check::miss(&self.checks(observed, case)),
            has_too_many_pods: false,
        };
        let allowances = case.allowances.iter().map(|it| (it.limits_pods(), it.miss(observed)));
        let rules = broken.iter().map(|it| (matches!(it, BrokenRule::MostlyIdle(_)), it.miss()));
        for (limits_pods, miss) in allowances.chain(rules) {
            if limits_pods { score.has_too_many_pods |= miss > 0.0 } else { score.miss += miss }
        }
        score
    }

    fn broken_rules(&self, plan: &Plan, observed: &Observed, case: &Case) -> Vec<BrokenRule> {
        let mut broken = Vec::new();
        for (service, today) in plan.services.iter().zip(&case.today_plan.services) {
            if !self.has_margins || self.owner.is_some_and(|owner| owner != service.name) {
                continue;
            }
            // An extreme may leave a pod next to no load, and then no target is within a step of it.
            let [before, after] = [&case.today, observed].map(|it| it.value(Measure::PeakPodLoad, &service.name));
            let may_keep_todays = self.is_mending
                || after <= before && (self.allows_todays_scale_up || case.conditions.extreme.is_some());
            broken.extend(target_rules::late_scale_up(plan, service, today, may_keep_todays));
            broken.extend(target_rules::mostly_idle(service, today));
        }
        broken
    }

    fn checks(&self, observed: &Observed, case: &Case) -> Vec<Check> {
        let Conditions { trial, extreme, .. } = case.conditions;
        if trial == Trial::AsGiven && extreme.is_none() { self.gate.check(&observed.summary) } else { Vec::new() }
    }

    /// The first reason for which the candidate fails this case.
    pub(super) fn failure(&self, candidate: &[usize], number: usize) -> Option<Failure> {
        let case = &self.cases[number];
        let plan = self.plan(candidate, case.conditions).ok()?;
        let observed = observe(&plan, case.conditions);
        let missed = self.checks(&observed, case).into_iter().find(|check| !check.met).map(Failure::Requirement);
        let exceeded = case.allowances.iter().find(|allowance| allowance.miss(&observed) > 0.0);
        missed
            .or_else(|| exceeded.map(|allowance| Failure::Allowance(allowance.clone(), allowance.value(&observed))))
            .or_else(|| self.broken_rules(&plan, &observed, case).into_iter().next().map(Failure::Rule))
    }
}

/// The load on a pod is bounded only in the run as given.
fn observe(plan: &Plan, conditions: Conditions) -> Observed {
    if conditions.trial == Trial::AsGiven { Observed::of(plan) } else { summarize(plan).into() }
}
