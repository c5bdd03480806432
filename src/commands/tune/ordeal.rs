//! Runs a configuration through one trial on one seed, and holds it against today's.

use super::guard::{self, Guard};
use super::planner::Planner;
use super::search::Score;
use crate::base::{Millis, Progress, Result};
use crate::results::Summary;
use crate::results::figure::Figure;
use crate::results::gate::{Check, Gate};
use crate::results::summary::{summarize, summarize_within};
use crate::scenario::{Plan, Trial};
use rayon::prelude::*;

/// The trials beside the run as given are repeated on so many seeds.
const SEEDS_OF_A_TRIAL: usize = 2;

/// A trial on a seed, and what today's configuration sets as its limits.
pub(super) struct Case {
    pub(super) trial: Trial,
    seed: usize,
    today: Summary,
    guards: Vec<Guard>,
}

/// Why a configuration fails a case.
#[derive(Clone, Debug)]
pub(crate) enum Breach {
    Requirement(Check),
    Guard(Guard, f64),
}

pub(super) struct Ordeal<'a> {
    planner: &'a Planner<'a>,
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

impl<'a> Ordeal<'a> {
    /// Runs today's configuration through every case.
    pub(super) fn new(
        planner: &'a Planner<'a>,
        trials: &[Trial],
        owner: Option<&'a str>,
        end: Millis,
        progress: &'a dyn Progress,
    ) -> Result<Self> {
        let plan = planner.scenario.plan()?;
        let own_gate =
            owner.filter(|_| plan.cluster.is_none() && plan.services.len() > 1).and_then(|it| planner.gate.only(it));
        let alone = own_gate.as_ref().and(owner).and_then(|owner| plan.place_of(owner));
        let gate = own_gate.unwrap_or_else(|| planner.gate.clone());
        let mut ordeal = Self { planner, progress, owner, alone, end, gate, cases: Vec::new() };

        let is_tried = |(trial, seed): &(Trial, usize)| *trial == Trial::AsGiven || *seed < SEEDS_OF_A_TRIAL;
        let all = (0..planner.seeds).flat_map(|seed| trials.iter().map(move |trial| (*trial, seed))).filter(is_tried);
        let run = |(trial, seed)| {
            progress.advance();
            let plan = ordeal.plan(&planner.home(), trial, seed)?;
            Ok((trial, seed, summarize(&plan), plan))
        };
        let runs = all.collect::<Vec<_>>().into_par_iter().map(run).collect::<Result<Vec<_>>>()?;
        let needs_mending =
            |name: &&String| owner.is_none_or(|it| it == *name) && guard::is_broken(&runs[0].2, &ordeal.gate, name);
        let broken: Vec<_> = runs[0].2.workloads.keys().filter(needs_mending).cloned().collect();
        for (trial, seed, today, plan) in runs {
            let guards = Guard::all(&plan, trial, &today, &ordeal.gate, &broken);
            ordeal.cases.push(Case { trial, seed, today, guards });
        }
        Ok(ordeal)
    }

    pub(super) fn is_alone(&self) -> bool {
        self.alone.is_some()
    }

    fn plan(&self, point: &[usize], trial: Trial, seed: usize) -> Result<Plan> {
        self.progress.check()?;
        let plan = self.planner.plan(point, seed)?.until(self.end);
        Ok(trial.applied_to(match self.alone {
            Some(service) => plan.only(service),
            None => plan,
        }))
    }

    pub(super) fn summary(&self, point: &[usize], case: usize) -> Result<Summary> {
        Ok(summarize(&self.plan(point, self.cases[case].trial, self.cases[case].seed)?))
    }

    pub(super) fn cost(&self, summary: &Summary) -> f64 {
        let figures = self.owner.and_then(|owner| summary.workloads.get(owner)).unwrap_or(&summary.figures);
        Figure::paid_in(summary).of_workload(figures)
    }

    /// A trial is given up once it is lost. The run as given goes to its end, since its cost and its miss guide the search.
    pub(super) fn judge(&self, point: &[usize], number: usize) -> Score {
        let case = &self.cases[number];
        if point == self.planner.home() {
            return self.score(&case.today, case);
        }
        self.progress.advance();
        let Ok(plan) = self.plan(point, case.trial, case.seed) else { return Score::INVALID };
        let most = |name: &String| {
            let guard = case.guards.iter().find(|it| it.figure == Figure::OVERLOADED && it.workload == *name);
            guard.filter(|_| case.trial != Trial::AsGiven).map_or(f64::INFINITY, |guard| guard.most)
        };
        let most: Vec<_> = plan.services.iter().map(|service| most(&service.name)).collect();
        summarize_within(&plan, &most)
            .map_or(Score { cost: f64::INFINITY, miss: 1.0 }, |summary| self.score(&summary, case))
    }

    fn score(&self, summary: &Summary, case: &Case) -> Score {
        let guards: f64 = case.guards.iter().map(|guard| guard.miss(summary)).sum();
        Score { cost: self.cost(summary), miss: guards + Check::miss(&self.checks(summary, case)) }
    }

    fn checks(&self, summary: &Summary, case: &Case) -> Vec<Check> {
        if case.trial == Trial::AsGiven { self.gate.check(summary) } else { Vec::new() }
    }

    pub(super) fn breach(&self, point: &[usize], number: usize) -> Option<Breach> {
        let (case, summary) = (&self.cases[number], self.summary(point, number).ok()?);
        let missed = self.checks(&summary, case).into_iter().find(|check| !check.met).map(Breach::Requirement);
        let guard = case.guards.iter().find(|guard| guard.miss(&summary) > 0.0);
        missed.or_else(|| guard.map(|guard| Breach::Guard(guard.clone(), guard.value(&summary))))
    }
}
