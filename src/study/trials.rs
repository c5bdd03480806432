//! Runs a candidate through each trial on each seed, and compares it with today's configuration there.

mod allowance;

pub(crate) use allowance::{Allowance, MENDED};

use super::candidates::Candidates;
use crate::base::{Millis, Progress, Result};
use crate::results::Summary;
use crate::results::figure::Figure;
use crate::results::gate::{Check, Gate};
use crate::results::summary::{summarize, summarize_within};
use crate::scenario::{Plan, Trial};
use rayon::prelude::*;

/// The trials beside the run as given are repeated on so many seeds.
const SEEDS_OF_A_TRIAL: usize = 2;

#[derive(Clone, Copy, Debug)]
pub(super) struct Score {
    pub(super) cost: f64,
    /// How far the candidate is from passing. It is zero if it passes, and infinite if it is invalid.
    pub(super) miss: f64,
}

impl Score {
    pub(super) const INVALID: Self = Self { cost: f64::INFINITY, miss: f64::INFINITY };
}

/// A trial on a seed, and what today's configuration sets as its limits.
pub(super) struct Case {
    pub(super) trial: Trial,
    seed: usize,
    today: Summary,
    allowances: Vec<Allowance>,
}

/// Why a configuration fails a case.
#[derive(Clone, Debug)]
pub(crate) enum Failure {
    Requirement(Check),
    Allowance(Allowance, f64),
}

pub(super) struct Trials<'a> {
    candidates: &'a Candidates<'a>,
    progress: &'a dyn Progress,
    /// The workload whose cost counts; without one, that of all.
    owner: Option<&'a str>,
    /// Its place, if it can be run without the others.
    alone: Option<usize>,
    end: Millis,
    gate: Gate,
    /// Each trial on the first seed, the run as given first, and then the other seeds.
    pub(super) cases: Vec<Case>,
}

impl<'a> Trials<'a> {
    /// Runs today's configuration through every case.
    pub(super) fn new(
        candidates: &'a Candidates<'a>,
        kinds: Option<&[Trial]>,
        owner: Option<&'a str>,
        end: Millis,
        progress: &'a dyn Progress,
    ) -> Result<Self> {
        let plan = candidates.scenario.plan()?;
        let own_gate = owner
            .filter(|_| plan.has_independent_services() && plan.services.len() > 1)
            .and_then(|it| candidates.gate.only(it));
        let alone = own_gate.as_ref().and(owner).and_then(|owner| plan.place_of(owner));
        let gate = own_gate.unwrap_or_else(|| candidates.gate.clone());
        let mut trials = Self { candidates, progress, owner, alone, end, gate, cases: Vec::new() };

        let is_tried = |(trial, seed): &(Trial, usize)| *trial == Trial::AsGiven || *seed < SEEDS_OF_A_TRIAL;
        let has_margins = kinds.is_some();
        let kinds = kinds.unwrap_or(&[Trial::AsGiven]);
        let all = (0..candidates.seeds).flat_map(|seed| kinds.iter().map(move |trial| (*trial, seed))).filter(is_tried);
        let run = |(trial, seed)| {
            progress.advance();
            let plan = trials.plan(&candidates.today(), trial, seed)?;
            Ok((trial, seed, summarize(&plan), plan))
        };
        let runs = all.collect::<Vec<_>>().into_par_iter().map(run).collect::<Result<Vec<_>>>()?;
        let needs_mending =
            |name: &&String| owner.is_none_or(|it| it == *name) && allowance::is_broken(&runs[0].2, &trials.gate, name);
        let broken: Vec<_> = runs[0].2.workloads.keys().filter(needs_mending).cloned().collect();
        for (trial, seed, today, plan) in runs {
            let allowances =
                if has_margins { Allowance::all(&plan, trial, &today, &trials.gate, &broken) } else { Vec::new() };
            trials.cases.push(Case { trial, seed, today, allowances });
        }
        Ok(trials)
    }

    pub(super) fn is_alone(&self) -> bool {
        self.alone.is_some()
    }

    fn plan(&self, candidate: &[usize], trial: Trial, seed: usize) -> Result<Plan> {
        self.progress.check()?;
        let plan = self.candidates.plan(candidate, seed)?.until(self.end);
        Ok(trial.applied_to(match self.alone {
            Some(service) => plan.only(service),
            None => plan,
        }))
    }

    pub(super) fn summary(&self, candidate: &[usize], case: usize) -> Result<Summary> {
        Ok(summarize(&self.plan(candidate, self.cases[case].trial, self.cases[case].seed)?))
    }

    pub(super) fn cost(&self, summary: &Summary) -> f64 {
        let figures = self.owner.and_then(|owner| summary.workloads.get(owner)).unwrap_or(&summary.figures);
        Figure::paid_in(summary).of_workload(figures)
    }

    /// A trial is given up once it is lost. The run as given goes to its end, since its cost and its miss guide the search.
    pub(super) fn judge(&self, candidate: &[usize], number: usize) -> Score {
        let case = &self.cases[number];
        if candidate == self.candidates.today() {
            return self.score(&case.today, case);
        }
        self.progress.advance();
        let Ok(plan) = self.plan(candidate, case.trial, case.seed) else { return Score::INVALID };
        let most = |name: &String| {
            let allowance = case.allowances.iter().find(|it| it.figure == Figure::OVERLOADED && it.workload == *name);
            allowance.filter(|_| case.trial != Trial::AsGiven).map_or(f64::INFINITY, |allowance| allowance.most)
        };
        let most: Vec<_> = plan.services.iter().map(|service| most(&service.name)).collect();
        summarize_within(&plan, &most)
            .map_or(Score { cost: f64::INFINITY, miss: 1.0 }, |summary| self.score(&summary, case))
    }

    fn score(&self, summary: &Summary, case: &Case) -> Score {
        let allowances: f64 = case.allowances.iter().map(|allowance| allowance.miss(summary)).sum();
        Score { cost: self.cost(summary), miss: allowances + Check::miss(&self.checks(summary, case)) }
    }

    fn checks(&self, summary: &Summary, case: &Case) -> Vec<Check> {
        if case.trial == Trial::AsGiven { self.gate.check(summary) } else { Vec::new() }
    }

    pub(super) fn failure(&self, candidate: &[usize], number: usize) -> Option<Failure> {
        let (case, summary) = (&self.cases[number], self.summary(candidate, number).ok()?);
        let missed = self.checks(&summary, case).into_iter().find(|check| !check.met).map(Failure::Requirement);
        let allowance = case.allowances.iter().find(|allowance| allowance.miss(&summary) > 0.0);
        missed.or_else(|| allowance.map(|allowance| Failure::Allowance(allowance.clone(), allowance.value(&summary))))
    }
}
