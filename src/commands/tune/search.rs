//! The search without margins: an evolutionary one over ladders of values, for the cheapest point that misses no bound.
//!
//! The cheapest points lie along the edge of what the bounds allow, where no single setting can
//! move alone. So children follow the differences between good points, and come also from cheap
//! points that just miss. A point is tried on one seed, and on the others only if it could win.
//! Batches have fixed sizes and draws are seeded, so threads change nothing.

use super::knob::Knob;
use crate::base::{Draws, Purpose};
use rayon::prelude::*;
use std::cmp::Ordering;
use std::collections::HashMap;

const GENERATION: usize = 16;
/// A saving below this share is not worth changing another setting for.
const NEGLIGIBLE: f64 = 0.005;

/// For each knob, the place of its value.
pub(super) type Point = Vec<usize>;

#[derive(Clone, Copy, Debug)]
pub(super) struct Score {
    pub(super) cost: f64,
    /// Zero if every bound holds; infinite for an invalid point.
    pub(super) miss: f64,
}

impl Score {
    pub(super) const INVALID: Self = Self { cost: f64::INFINITY, miss: f64::INFINITY };
}

/// Runs a point on the seed, or through the case, with this number.
pub(super) type Judge<'a> = &'a (dyn Fn(&[usize], usize) -> Score + Sync);

#[derive(Debug)]
struct Candidate {
    point: Point,
    /// By seed, as a share of the baseline's on that seed, so that seeds can stand in for each other.
    costs: Vec<Option<f64>>,
    /// The mean cost and the worst miss so far.
    score: Score,
    /// The knobs away from home, and a little for how far.
    change: f64,
}

impl Candidate {
    fn rank(&self, other: &Self) -> Ordering {
        self.key(self.score.cost).partial_cmp(&other.key(other.score.cost)).unwrap_or(Ordering::Equal)
    }

    /// Least is best. The cost bears a toll for each knob that it moves.
    fn key(&self, cost: f64) -> [f64; 3] {
        [self.score.miss, cost * (1.0 + NEGLIGIBLE * self.change), self.change]
    }

    /// Whether it beats a proven candidate on the seeds that it has had, if any. Seeds differ by more
    /// than the toll, so means over different ones would hide a tie.
    fn leads(&self, proven: &Self) -> bool {
        let paired = self.costs.iter().zip(&proven.costs).filter_map(|(own, theirs)| own.and(*theirs));
        let count = paired.clone().count();
        count == 0 || self.key(self.score.cost) < proven.key(paired.sum::<f64>() / count as f64)
    }

    fn is_proven(&self) -> bool {
        self.costs.iter().all(Option::is_some)
    }
}

pub(super) struct Search<'a> {
    knobs: &'a [Knob],
    judge: Judge<'a>,
    /// The baseline first.
    candidates: Vec<Candidate>,
    places: HashMap<Point, usize>,
    baseline_costs: Vec<f64>,
    /// The seed that last tripped a point comes first.
    seeds: Vec<usize>,
    draws: Draws,
    pub(super) runs: usize,
}

impl<'a> Search<'a> {
    /// Runs the baseline on every seed.
    pub(super) fn new(knobs: &'a [Knob], seeds: usize, judge: Judge<'a>) -> Self {
        let home: Point = knobs.iter().map(|knob| knob.home).collect();
        let scores: Vec<_> = (0..seeds).into_par_iter().map(|seed| judge(&home, seed)).collect();
        let mut search = Self {
            knobs,
            judge,
            candidates: Vec::new(),
            places: HashMap::new(),
            baseline_costs: scores.iter().map(|score| if score.cost > 0.0 { score.cost } else { 1.0 }).collect(),
            seeds: (0..seeds).collect(),
            draws: Draws::new(0, "", Purpose::Search, 0),
            runs: seeds,
        };
        search.place_of(home);
        scores.into_iter().enumerate().for_each(|(seed, score)| search.record(0, seed, score));
        search
    }

    /// The best point that it finds before it has made `budget` runs, beginning with `hints`.
    pub(super) fn run(&mut self, hints: Vec<Point>, budget: usize) -> Point {
        let spare = budget.saturating_sub(self.runs);
        let for_simplifying = (2 * self.knobs.len() * self.seeds.len()).min(spare / 6);
        let proving_ends = budget - for_simplifying;
        let breeding_ends = proving_ends.saturating_sub((3 * self.seeds.len()).min(spare / 2));
        let size: f64 = self.knobs.iter().map(|knob| knob.len() as f64).product();
        if size <= (spare / 2) as f64 {
            let all = (0..size as usize).map(|number| self.numbered(number)).collect();
            self.try_out(all, breeding_ends);
        } else {
            let scattered: Vec<_> = (0..spare / 5).map(|_| self.scattered()).collect();
            self.try_out(hints.into_iter().chain(scattered).collect(), breeding_ends);
            let mut barren = 0;
            while self.runs < breeding_ends && barren < 20 {
                self.prove((self.runs + GENERATION).min(breeding_ends));
                let (before, children) = (self.runs, self.children(self.runs as f64 / breeding_ends as f64));
                self.try_out(children, breeding_ends);
                barren = if self.runs == before { barren + 1 } else { 0 };
            }
        }
        self.prove(proving_ends);
        self.simplified(budget)
    }

    fn numbered(&self, mut number: usize) -> Point {
        let digit = |knob: &Knob| {
            let (length, rest) = (knob.len(), number);
            number /= length;
            rest % length
        };
        self.knobs.iter().map(digit).collect()
    }

    /// Anywhere, or at home. Knobs of one family move together, which keeps many services searchable.
    fn scattered(&mut self) -> Point {
        let shares: Vec<_> = self.knobs.iter().map(|_| (self.draws.uniform(), self.draws.uniform())).collect();
        let homebound = self.draws.uniform();
        let place = |knob: &Knob| {
            let (stays, share) = shares[self.knobs.iter().position(|it| it.family == knob.family).unwrap_or(0)];
            let length = knob.len();
            if stays < homebound && knob.family != "target" && knob.home < length {
                knob.home
            } else {
                (share * length as f64) as usize
            }
        };
        self.knobs.iter().map(place).collect()
    }

    /// `progress` runs from 0 to 1, and narrows both the parents and the steps.
    fn children(&mut self, progress: f64) -> Vec<Point> {
        let mut ranked: Vec<_> = self.candidates.iter().filter(|candidate| candidate.score.miss.is_finite()).collect();
        ranked.sort_by(|a, b| a.rank(b));
        // Points that differ in nothing that matters would crowd out the rest.
        ranked.dedup_by(|a, b| (a.score.miss, a.score.cost) == (b.score.miss, b.score.cost));
        let Some(best) = ranked.first().map(|best| best.score) else { return Vec::new() };
        let elite = (12.0 - 9.0 * progress) as usize;
        let near_misses =
            ranked.iter().skip(elite).filter(|candidate| candidate.score.cost < best.cost * (1.0 - NEGLIGIBLE));
        // Parents keep their distance at first, so that no one valley takes the whole budget.
        let room = 0.6 * (1.0 - 1.3 * progress).max(0.0);
        let mut parents = self.spaced(ranked.iter().copied(), room, elite);
        parents.extend(self.spaced(near_misses.copied(), room, elite / 2));
        let guides = &ranked[..ranked.len().min(3 * elite)];
        let (draws, knobs) = (&mut self.draws, self.knobs);
        let mut child = || {
            let mut pick = |among: usize| (draws.uniform() * among as f64) as usize;
            let (parent, from, to) = (parents[pick(parents.len())], pick(guides.len()), pick(guides.len()));
            let (pull, surely) = ([0.0, 0.0, 0.5, 1.0][pick(4)], pick(knobs.len()));
            let place = |(index, knob): (usize, &Knob)| {
                let last = (knob.len() - 1) as f64;
                if index != surely && knob.home as f64 <= last && draws.uniform() < 0.05 {
                    return knob.home;
                }
                let mut step = pull * (guides[to].point[index] as f64 - guides[from].point[index] as f64);
                if index == surely || draws.uniform() * (knobs.len() as f64) < 1.0 {
                    let jump = draws.normal() * draws.uniform() * last * (0.3 - 0.2 * progress);
                    step += jump.abs().ceil().max(1.0).copysign(jump);
                }
                (parent.point[index] as f64 + step).round().clamp(0.0, last) as usize
            };
            knobs.iter().enumerate().map(place).collect::<Point>()
        };
        let children = (0..8 * GENERATION).map(|_| child());
        children.filter(|point| !self.places.contains_key(point)).take(GENERATION).collect()
    }

    /// The first `count` that lie at least `room` apart, where a knob's whole range counts as 1.
    fn spaced<'t>(
        &self,
        candidates: impl Iterator<Item = &'t Candidate>,
        room: f64,
        count: usize,
    ) -> Vec<&'t Candidate> {
        let distance = |a: &Candidate, b: &Candidate| -> f64 {
            let steps = a.point.iter().zip(&b.point).map(|(a, b)| a.abs_diff(*b) as f64);
            steps.zip(self.knobs).map(|(steps, knob)| steps / knob.len() as f64).sum()
        };
        let mut chosen: Vec<&Candidate> = Vec::new();
        for candidate in candidates.take(30 * count) {
            if chosen.len() < count && chosen.iter().all(|other| distance(candidate, other) >= room) {
                chosen.push(candidate);
            }
        }
        chosen
    }

    /// Gives each new point its first run.
    fn try_out(&mut self, points: Vec<Point>, limit: usize) {
        let mut batch = Vec::new();
        for point in points {
            if self.runs + batch.len() < limit && !self.places.contains_key(&point) {
                batch.push((self.place_of(point), self.seeds[0]));
            }
        }
        self.run_batch(&batch);
    }

    /// Gives the leading point more seeds, until one leads that has had all.
    fn prove(&mut self, limit: usize) {
        loop {
            let places = 0..self.candidates.len();
            let leader = places.min_by(|a, b| self.candidates[*a].rank(&self.candidates[*b])).unwrap_or(0);
            if !self.advance(leader, limit) {
                return;
            }
        }
    }

    /// Runs a candidate on its next seeds; false if it has had all, or there are no runs left.
    fn advance(&mut self, place: usize, limit: usize) -> bool {
        let costs = &self.candidates[place].costs;
        let due = self.seeds.iter().filter(|seed| costs[**seed].is_none());
        let size = if costs.iter().flatten().count() < 3 { 2 } else { 6 };
        let batch: Vec<_> = due.take(size.min(limit.saturating_sub(self.runs))).map(|seed| (place, *seed)).collect();
        self.run_batch(&batch);
        !batch.is_empty()
    }

    /// The best proven point, with each knob moved as far home as does it no harm.
    fn simplified(&mut self, limit: usize) -> Point {
        let proven = (0..self.candidates.len()).filter(|place| self.candidates[*place].is_proven());
        let mut best = proven.min_by(|a, b| self.candidates[*a].rank(&self.candidates[*b])).unwrap_or(0);
        // One knob's move can leave another idle, so the whole way is tried again.
        for share in [1.0, 1.0, 0.5, 0.25, 0.01, 1.0] {
            for (index, knob) in self.knobs.iter().enumerate().filter(|(_, it)| it.home < it.len()) {
                let mut nearer = self.candidates[best].point.clone();
                let way = knob.home as f64 - nearer[index] as f64;
                let step = (share * way.abs()).ceil().copysign(way) as isize;
                nearer[index] = nearer[index].saturating_add_signed(step);
                let place = self.place_of(nearer);
                let leads = |search: &Self| search.candidates[place].leads(&search.candidates[best]);
                while leads(self) && self.advance(place, limit) {}
                if leads(self) && self.candidates[place].is_proven() {
                    best = place;
                }
            }
        }
        self.candidates[best].point.clone()
    }

    fn place_of(&mut self, point: Point) -> usize {
        let moved = point.iter().zip(self.knobs).filter(|(place, knob)| **place != knob.home);
        let change = moved.map(|(place, it)| 1.0 + place.abs_diff(it.home) as f64 / (10 * it.len()) as f64);
        let (change, score) = (change.sum(), Score { cost: 0.0, miss: 0.0 });
        *self.places.entry(point.clone()).or_insert_with(|| {
            self.candidates.push(Candidate { point, costs: vec![None; self.seeds.len()], score, change });
            self.candidates.len() - 1
        })
    }

    /// Each run is a candidate's place and a seed.
    fn run_batch(&mut self, batch: &[(usize, usize)]) {
        let runs = batch.par_iter().with_max_len(1);
        let scores: Vec<_> = runs.map(|(place, seed)| (self.judge)(&self.candidates[*place].point, *seed)).collect();
        self.runs += batch.len();
        batch.iter().zip(scores).for_each(|((place, seed), score)| self.record(*place, *seed, score));
    }

    fn record(&mut self, place: usize, seed: usize, score: Score) {
        let candidate = &mut self.candidates[place];
        if score.miss > candidate.score.miss && candidate.costs.iter().any(Option::is_some) {
            self.seeds.sort_by_key(|other| *other != seed);
        }
        candidate.costs[seed] = Some(score.cost / self.baseline_costs[seed]);
        let costs = candidate.costs.iter().flatten();
        candidate.score = Score {
            cost: costs.clone().sum::<f64>() / costs.count() as f64,
            miss: candidate.score.miss.max(score.miss),
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Searches three knobs of 0 to 60, at home at 50.
    fn search(budget: usize, judge: Judge<'_>) -> Point {
        let knob = |name: &str| Knob::of_numbers(name, 0..=60, 50);
        let knobs = ["a", "b", "c"].map(knob);
        let mut search = Search::new(&knobs, 4, judge);
        let best = search.run(Vec::new(), budget);
        assert!(search.runs <= budget);
        best
    }

    #[test]
    fn it_follows_a_curved_bound_and_leaves_an_idle_knob_alone() {
        // The hardest seed asks for a × b ≥ 400, on which a + 4b is least at (40, 10), where it is 80.
        let best = search(800, &|point, seed| Score {
            cost: (point[0] + 4 * point[1]) as f64,
            miss: ([100, 100, 400, 100][seed] as f64 - (point[0] * point[1]) as f64).max(0.0),
        });
        assert!(best[0] * best[1] >= 400 && best[0] + 4 * best[1] <= 81 && best[2] == 50, "{best:?}");
    }

    #[test]
    fn a_negligible_saving_changes_nothing() {
        assert_eq!(search(200, &|point, _| Score { cost: 100_000.0 + point[0] as f64, miss: 0.0 }), [50; 3]);
    }

    #[test]
    fn an_idle_knob_goes_home_though_the_baselines_cost_varies_by_seed() {
        let knob = |name: &str| Knob::of_numbers(name, 0..=60, 50);
        let knobs = ["a", "b"].map(knob);
        // With `a` at 0 it costs 4, which is a larger share of the baseline's on the first seeds.
        let judge = |point: &[usize], seed: usize| Score {
            cost: if point[0] == 0 { 4.0 } else { 5.0 + seed as f64 },
            miss: 0.0,
        };
        let mut search = Search::new(&knobs, 8, &judge);
        search.try_out(vec![vec![0, 60]], 200);
        search.prove(200);
        assert_eq!(search.simplified(200), [0, 50]);
    }

    #[test]
    fn any_budget_is_kept() {
        for budget in 4..60 {
            search(budget, &|point, _| Score { cost: point[0] as f64, miss: 0.0 });
        }
    }
}
