//! Steps from today's settings to cheaper ones, and keeps only candidates that pass every case.
//!
//! A higher target is cheaper and riskier. So whatever the other settings are, the best target is the highest that
//! passes, and bisection finds it. The other settings change one at a time, in ever smaller steps, and the target is
//! found again after each. To save runs, a candidate is first screened on the cases that others have failed. It is run on all
//! of them when it is about to be kept.

use crate::study::candidates::{Candidate, with_value};
use crate::study::settings::{Choices, Kind};
use crate::study::trials::Score;
use rayon::prelude::*;
use std::collections::HashMap;

/// Changing one more setting must save this share of the cost.
const CHANGE_PENALTY: f64 = 0.01;
/// In the first pass, a setting is tried at so many values along its whole range.
const FIRST_PASS_VALUES: usize = 7;
/// In each pass, its step is its range divided by one of these.
const STEP_DIVISORS: [usize; 4] = [1, 6, 12, 24];

/// Runs a candidate through the case with this number. Case 0 gives its cost.
pub(super) type Judge<'a> = &'a (dyn Fn(&[usize], usize) -> Score + Sync);

pub(super) struct Descent<'a> {
    choices: &'a [Choices],
    /// The target that is found again after each step.
    target: Option<usize>,
    /// The other settings that may change.
    others: Vec<usize>,
    judge: Judge<'a>,
    /// Tells of some candidates, without a run, that they miss a case.
    pub(super) is_sure_to_miss: &'a dyn Fn(&[usize], usize) -> bool,
    cases: usize,
    /// The cases that every candidate is run on. The one that was failed last comes first.
    screening_cases: Vec<usize>,
    known: HashMap<(Candidate, usize), Score>,
    budget: usize,
    pub(super) change_penalty: f64,
    pub(super) runs: usize,
    pub(super) ran_out_of_budget: bool,
}

impl<'a> Descent<'a> {
    /// There are `cases` in all. The first `screened` of them are the likeliest to be failed.
    pub(super) fn new(
        choices: &'a [Choices],
        judge: Judge<'a>,
        (screened, cases): (usize, usize),
        budget: usize,
    ) -> Self {
        Self {
            choices,
            target: None,
            others: Vec::new(),
            judge,
            is_sure_to_miss: &|_, _| false,
            cases,
            screening_cases: (0..screened).rev().collect(),
            known: HashMap::new(),
            budget,
            change_penalty: CHANGE_PENALTY,
            runs: 0,
            ran_out_of_budget: false,
        }
    }

    /// Changes only the settings in `free`. `None` if neither `start` nor any candidate that it finds from there passes.
    pub(super) fn run(&mut self, start: Candidate, mut free: Vec<usize>) -> Option<Candidate> {
        self.target = free.iter().position(|setting| self.choices[*setting].is_load_target()).map(|it| free.remove(it));
        self.others = free;
        let mut best = self.mended(start)?;
        for divisor in STEP_DIVISORS {
            loop {
                let (screening_cases, to_beat) = (self.screening_cases.len(), self.penalized_cost(&best));
                let stepped = self.step_each_setting(best.clone(), divisor);
                match self.confirmed(stepped, to_beat) {
                    Some(better) => best = better,
                    // It failed a case that it had not been run on, so the pass is repeated with that case.
                    None if self.screening_cases.len() > screening_cases => {}
                    None => break,
                }
            }
        }
        Some(self.with_plainer_target(best))
    }

    /// Each run is made once. When only enough budget for one confirmation is left, every new run counts as failed.
    fn score(&mut self, candidate: &[usize], case: usize) -> Score {
        let key = (candidate.to_vec(), case);
        if !self.known.contains_key(&key) {
            if self.runs + self.cases >= self.budget {
                self.ran_out_of_budget = true;
            } else {
                self.runs += 1;
                self.known.insert(key.clone(), (self.judge)(candidate, case));
            }
        }
        self.known.get(&key).copied().unwrap_or(Score::INVALID)
    }

    fn misses(&mut self, candidate: &[usize], case: usize) -> bool {
        let is_known = self.known.contains_key(&(candidate.to_vec(), case));
        !is_known && (self.is_sure_to_miss)(candidate, case) || self.score(candidate, case).miss > 0.0
    }

    pub(super) fn cost(&mut self, candidate: &[usize]) -> f64 {
        self.score(candidate, 0).cost
    }

    /// The mean share that `other` saves in those cases. It is no saving if one of them shows none.
    pub(super) fn saving(&mut self, candidate: &[usize], other: &[usize], cases: &[usize]) -> f64 {
        let each = cases.iter().map(|case| 1.0 - self.score(other, *case).cost / self.score(candidate, *case).cost);
        let (sum, least) = each.fold((0.0, f64::INFINITY), |(sum, least), saving| (sum + saving, saving.min(least)));
        if least > 0.0 { sum / cases.len() as f64 } else { least }
    }

    /// The cost, with a penalty for each setting that changes and a smaller one for how far.
    fn penalized_cost(&mut self, candidate: &[usize]) -> f64 {
        let changed = candidate.iter().zip(self.choices).filter(|(index, choices)| **index != choices.today);
        let change: f64 =
            changed.map(|(index, it)| 1.0 + index.abs_diff(it.today) as f64 / (4 * it.len()) as f64).sum();
        self.cost(candidate) * (1.0 + self.change_penalty * change)
    }

    fn has_too_many_pods(&mut self, candidate: &[usize]) -> bool {
        self.screening_cases.clone().into_iter().any(|case| self.score(candidate, case).has_too_many_pods)
    }

    /// Whether it is safe in the screening cases. Too many pods do not count here, so that a lower target always helps.
    fn passes_screening_cases(&mut self, candidate: &[usize]) -> bool {
        let failed = (0..self.screening_cases.len()).find(|it| self.misses(candidate, self.screening_cases[*it]));
        if let Some(failed) = failed {
            self.screening_cases[..=failed].rotate_right(1);
        }
        failed.is_none()
    }

    /// The first of all cases that the candidate fails. From now on, every candidate is screened on that case first.
    pub(super) fn failed_case(&mut self, candidate: &[usize]) -> Option<usize> {
        // Each thread runs one case ahead. Those after the failure are dropped, so that all machines count alike.
        let (judge, mut ahead) = (self.judge, HashMap::new());
        let failed = (0..self.cases).find(|&case| {
            let is_due = |case: &usize| !self.known.contains_key(&(candidate.to_vec(), *case));
            if is_due(&case) && self.runs < self.budget {
                if !ahead.contains_key(&case) {
                    let due = Vec::from_iter((case..self.cases).filter(is_due).take(rayon::current_num_threads()));
                    ahead.par_extend(due.into_par_iter().map(|case| (case, judge(candidate, case))));
                }
                self.runs += 1;
                self.known.insert((candidate.to_vec(), case), ahead[&case]);
            }
            !self.score(candidate, case).passes()
        })?;
        self.screening_cases.retain(|case| *case != failed);
        self.screening_cases.insert(0, failed);
        Some(failed)
    }

    /// The candidate, or the same with a lower target, if it passes every case and costs less than `to_beat`.
    fn confirmed(&mut self, mut candidate: Candidate, to_beat: f64) -> Option<Candidate> {
        while self.penalized_cost(&candidate) < to_beat {
            if self.failed_case(&candidate).is_none() {
                return Some(candidate);
            }
            candidate = self.with_best_target(&candidate, to_beat)?;
        }
        None
    }

    /// The other values of a setting that this pass tries. Today's is always among them.
    fn values_to_try(&self, setting: usize, index: usize, divisor: usize) -> Vec<usize> {
        let (length, today) = (self.choices[setting].len(), self.choices[setting].today);
        let step = (length / divisor).max(1);
        let mut values: Vec<_> = match divisor == STEP_DIVISORS[0] || length <= FIRST_PASS_VALUES {
            true => (0..FIRST_PASS_VALUES).map(|part| part * (length - 1) / (FIRST_PASS_VALUES - 1)).collect(),
            false => vec![index.saturating_sub(step), (index + step).min(length - 1)],
        };
        values.dedup();
        values.push(today);
        values.retain(|other| *other != index);
        values
    }

    fn step_each_setting(&mut self, mut best: Candidate, divisor: usize) -> Candidate {
        let to_beat = self.penalized_cost(&best);
        best = self.with_best_target(&best, to_beat * (1.0 + 1e-9)).unwrap_or(best);
        // A queue's workers can do well at a low and at a high target, and flap in between. Bisection would miss that.
        let target_to_scan =
            self.target.filter(|target| divisor == STEP_DIVISORS[0] && !self.choices[*target].is_utilization);
        for setting in target_to_scan.into_iter().chain(self.others.clone()) {
            for index in self.values_to_try(setting, best[setting], divisor) {
                let to_beat = self.penalized_cost(&best);
                best = self.with_best_target(&self.stepped(&best, setting, index), to_beat).unwrap_or(best);
            }
        }
        best
    }

    /// A utilization is a share of the request. So with another request, the target changes to the same CPU for each pod.
    fn stepped(&self, candidate: &[usize], setting: usize, index: usize) -> Candidate {
        let (mut stepped, choices) = (with_value(candidate, setting, index), &self.choices[setting]);
        let sizes = choices.numbers.get(candidate[setting]).zip(choices.numbers.get(index));
        if let Some((target, (before, after))) = self.target.zip(sizes).filter(|_| choices.is(Kind::CpuRequest)) {
            let targets = &self.choices[target];
            if targets.is_utilization && candidate[target] < targets.len() {
                stepped[target] = targets.index_times(candidate[target], before / after).min(targets.len() - 1);
            }
        }
        stepped
    }

    /// The candidate with the best target that passes the screening cases, if it then costs less than `to_beat`.
    fn with_best_target(&mut self, candidate: &[usize], to_beat: f64) -> Option<Candidate> {
        let Some(target) = self.target else {
            let is_better = self.penalized_cost(candidate) < to_beat
                && self.passes_screening_cases(candidate)
                && !self.has_too_many_pods(candidate);
            return is_better.then(|| candidate.to_vec());
        };
        let (targets, at) = (&self.choices[target], |index| with_value(candidate, target, index));
        let mut index = candidate[target].min(targets.len() - 1);
        let mut failing = targets.len();
        // Cost falls at most as fast as the target rises. So the cost tells how far the target must rise at least.
        while self.penalized_cost(&at(index)) >= to_beat {
            index = targets.index_times(index, self.penalized_cost(&at(index)) / to_beat).max(index + 1);
            if index >= targets.len() || !self.passes_screening_cases(&at(index)) {
                return None;
            }
        }
        // It also tells how far the target can fall while the candidate stays the cheaper one.
        while !self.passes_screening_cases(&at(index)) {
            let lowest = targets.index_times(index, (self.penalized_cost(&at(index)) / to_beat).max(0.7));
            if lowest >= index {
                return None;
            }
            (failing, index) = (index, lowest);
        }
        let highest = self.highest_passing_target(candidate, target, index, failing);
        let mut passing = vec![at(index), at(highest)];
        if targets.today < highest
            && self.penalized_cost(&at(targets.today)) < self.penalized_cost(&at(highest))
            && self.passes_screening_cases(&at(targets.today))
        {
            passing.push(at(targets.today));
        }
        passing.retain(|it| !self.has_too_many_pods(it));
        let costs: Vec<_> = passing.into_iter().map(|it| (self.penalized_cost(&it), it)).collect();
        costs.into_iter().filter(|(cost, _)| *cost < to_beat).min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, best)| best)
    }

    /// Bisects on the case that was failed last, and again if the result fails another.
    fn highest_passing_target(
        &mut self,
        candidate: &[usize],
        target: usize,
        passing: usize,
        mut failing: usize,
    ) -> usize {
        loop {
            let (mut low, mut high, mut next) = (passing, failing, passing + 1);
            while low + 1 < high {
                if self.misses(&with_value(candidate, target, next), self.screening_cases[0]) {
                    high = next
                } else {
                    low = next
                }
                next = low.midpoint(high);
            }
            if low == passing || self.passes_screening_cases(&with_value(candidate, target, low)) {
                return low;
            }
            failing = low;
        }
    }

    /// Takes the target that is nearest to today's, and then a round one, where that costs next to nothing. A higher
    /// target saves nothing where pods rest on their minimum.
    fn with_plainer_target(&mut self, mut best: Candidate) -> Candidate {
        let Some(target) = self.target else { return best };
        let (targets, cost) = (&self.choices[target], self.cost(&best));
        let (mut low, mut high) = (targets.today, best[target]);
        while low < high {
            let (middle, lower) = (low.midpoint(high), with_value(&best, target, low.midpoint(high)));
            let is_as_good =
                self.cost(&lower) <= cost * (1.0 + CHANGE_PENALTY / 4.0) && !self.has_too_many_pods(&lower);
            if is_as_good { high = middle } else { low = middle + 1 }
        }
        let is_round = |index: &usize| *index == targets.today || targets.numbers[*index] % 5.0 == 0.0;
        let round = (0..=high.min(targets.len() - 1)).rfind(is_round).filter(|_| targets.is_utilization);
        for index in std::iter::once(high).chain(round) {
            let plainer = with_value(&best, target, index);
            if self.cost(&plainer) <= cost * (1.0 + CHANGE_PENALTY) && self.failed_case(&plainer).is_none() {
                best = plainer;
            }
        }
        best
    }

    /// While the candidate fails, changes the one setting that brings it nearest to passing, whatever that costs.
    fn mended(&mut self, mut candidate: Candidate) -> Option<Candidate> {
        while self.failed_case(&candidate).is_some() {
            let mut best = (self.miss(&candidate), f64::NEG_INFINITY, candidate.clone());
            for setting in self.target.into_iter().chain(self.others.clone()) {
                for index in
                    STEP_DIVISORS.map(|divisor| self.values_to_try(setting, candidate[setting], divisor)).concat()
                {
                    let other = with_value(&candidate, setting, index);
                    // The run as given alone may already show that it is no better.
                    if self.score(&other, 0).miss <= best.0 {
                        let other = (self.miss(&other), self.penalized_cost(&other), other);
                        best = if (other.0, other.1) < (best.0, best.1) { other } else { best };
                    }
                }
            }
            candidate = Some(best.2).filter(|better| *better != candidate)?;
        }
        Some(candidate)
    }

    fn miss(&mut self, candidate: &[usize]) -> f64 {
        let mut cases = self.screening_cases.clone();
        // A sum of floats depends on its order.
        cases.sort_unstable();
        let scores = cases.into_iter().map(|case| self.score(candidate, case));
        scores.map(|score| score.miss + f64::from(u8::from(score.has_too_many_pods))).sum()
    }

    /// Allows the few runs that finish and explain the answer.
    pub(super) fn lift_budget(&mut self) {
        self.budget = usize::MAX;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A target of 10 to 85 that is 40 today, and a minimum of 2 to 20 that is 10.
    fn search(score: impl Fn(f64, f64, usize) -> Score + Sync, budget: usize) -> (Option<Candidate>, usize) {
        let choices = [Choices::of_numbers(Kind::Target, 10..=85, 40), Choices::of_numbers(Kind::Min, 2..=20, 10)];
        let judge = |candidate: &[usize], case| score(candidate[0] as f64 + 10.0, candidate[1] as f64 + 2.0, case);
        let mut descent = Descent::new(&choices, &judge, (2, 3), budget);
        (descent.run(vec![30, 8], vec![0, 1]).map(|candidate| vec![candidate[0] + 10, candidate[1] + 2]), descent.runs)
    }

    fn score(cost: f64, passes: bool) -> Score {
        Score { cost, miss: if passes { 0.0 } else { 1.0 }, has_too_many_pods: false }
    }

    #[test]
    fn it_stops_at_the_tightest_case_even_one_that_it_meets_last() {
        let limits =
            |target, min, case| score(1000.0 / target + min, [target <= 80.0, min >= 4.0, target <= 63.0][case]);
        let (best, runs) = search(limits, 1000);
        assert_eq!(best, Some(vec![63, 4]));
        assert!(runs < 76 * 19 / 10, "{runs}");
        for budget in 6..60 {
            let (best, runs) = search(limits, budget);
            assert!(runs <= budget && best.is_some_and(|best| best[0] <= 63 && best[1] >= 4));
        }
    }

    #[test]
    fn a_target_that_saves_nothing_stays() {
        assert_eq!(search(|_, min, _| score(min, true), 1000).0, Some(vec![40, 2]));
    }

    #[test]
    fn it_pays_for_one_setting_where_that_lets_the_other_save_more() {
        let (best, _) = search(|target, min, _| score(10_000.0 / target + min, target <= 4.0 * min), 1000);
        assert_eq!(best, Some(vec![80, 20]));
    }

    #[test]
    fn it_mends_before_it_saves_or_says_that_it_cannot() {
        assert_eq!(search(|target, min, _| score(1000.0 / target + min, min >= 14.0), 1000).0, Some(vec![85, 14]));
        assert_eq!(search(|_, min, _| score(min, false), 1000).0, None);
    }
}
