//! A search that walks from today's settings to cheaper ones, and never leaves those that pass every case.
//!
//! A higher target is cheaper and riskier, so for any other settings the best one lies at an edge that bisection finds.
//! The other knobs move one at a time, in ever smaller strides, and the target follows each move. A point meets the
//! cases that have tripped others first, and all of them only when it is about to be kept.

use super::knob::Knob;
use super::search::{Judge, Point, Score};
use rayon::prelude::*;
use std::collections::HashMap;

/// Changing one more setting must save this share.
const TOLL: f64 = 0.01;
/// A knob is first tried at `SPREAD` places along its whole ladder, and then in strides of these parts of it.
const FINENESS: [usize; 4] = [1, 6, 12, 24];
const SPREAD: usize = 7;

pub(super) struct Descent<'a> {
    knobs: &'a [Knob],
    /// The knobs that move, but for the lead.
    free: Vec<usize>,
    /// The target that follows every move.
    lead: Option<usize>,
    /// Runs a point through the case with this number. Case 0 gives its cost.
    judge: Judge<'a>,
    cases: usize,
    /// The cases that every point meets, the latest to trip one first.
    telling: Vec<usize>,
    known: HashMap<(Point, usize), Score>,
    budget: usize,
    pub(super) runs: usize,
}

fn moved(point: &[usize], knob: usize, place: usize) -> Point {
    let mut moved = point.to_vec();
    moved[knob] = place;
    moved
}

impl<'a> Descent<'a> {
    /// The first `telling` of the `cases` are the likeliest to fail.
    pub(super) fn new(
        knobs: &'a [Knob],
        mut free: Vec<usize>,
        judge: Judge<'a>,
        (telling, cases): (usize, usize),
        budget: usize,
    ) -> Self {
        let lead = free.iter().position(|knob| knobs[*knob].can_lead()).map(|place| free.remove(place));
        let telling = (0..telling).rev().collect();
        Self { knobs, free, lead, judge, cases, telling, known: HashMap::new(), budget, runs: 0 }
    }

    /// `None` if neither `start` nor any point that it finds from there passes.
    pub(super) fn run(&mut self, start: Point) -> Option<Point> {
        let mut best = self.mended(start)?;
        for fineness in FINENESS {
            loop {
                let (telling, bar) = (self.telling.len(), self.price(&best));
                let swept = self.sweep(best.clone(), fineness);
                match self.confirmed(swept, bar) {
                    Some(better) => best = better,
                    None if self.telling.len() > telling => {}
                    None => break,
                }
            }
        }
        Some(self.eased(best))
    }

    /// Each run is made once. Beyond the budget, less what a confirmation takes, every new one fails.
    fn score(&mut self, point: &[usize], case: usize) -> Score {
        let key = (point.to_vec(), case);
        if !self.known.contains_key(&key) && self.runs + self.cases < self.budget {
            self.runs += 1;
            self.known.insert(key.clone(), (self.judge)(point, case));
        }
        self.known.get(&key).copied().unwrap_or(Score::INVALID)
    }

    pub(super) fn cost(&mut self, point: &[usize]) -> f64 {
        self.score(point, 0).cost
    }

    /// The cost, with a toll for each knob that is away from home and a little for how far.
    fn price(&mut self, point: &[usize]) -> f64 {
        let away = point.iter().zip(self.knobs).filter(|(place, knob)| **place != knob.home);
        let change: f64 = away.map(|(place, it)| 1.0 + place.abs_diff(it.home) as f64 / (4 * it.len()) as f64).sum();
        self.cost(point) * (1.0 + TOLL * change)
    }

    fn passes(&mut self, point: &[usize]) -> bool {
        let tripped = (0..self.telling.len()).find(|place| self.score(point, self.telling[*place]).miss > 0.0);
        tripped.inspect(|place| self.telling[..=*place].rotate_right(1)).is_none()
    }

    /// The first of all cases that the point fails, which is a telling one from now on.
    pub(super) fn failed_case(&mut self, point: &[usize]) -> Option<usize> {
        let due = (0..self.cases).filter(|case| !self.known.contains_key(&(point.to_vec(), *case)));
        let due: Vec<_> = due.take(self.budget.saturating_sub(self.runs)).collect();
        self.runs += due.len();
        let judge = self.judge;
        self.known.par_extend(due.into_par_iter().map(|case| ((point.to_vec(), case), judge(point, case))));
        let failed = (0..self.cases).find(|case| self.score(point, *case).miss > 0.0)?;
        self.telling.retain(|case| *case != failed);
        self.telling.insert(0, failed);
        Some(failed)
    }

    /// The point, or one with a lower target, that passes every case at a price below `bar`.
    fn confirmed(&mut self, mut point: Point, bar: f64) -> Option<Point> {
        while self.price(&point) < bar {
            if self.failed_case(&point).is_none() {
                return Some(point);
            }
            point = self.at_edge(&point, bar)?;
        }
        None
    }

    /// Other places for a knob, and always home.
    fn neighbours(&self, knob: usize, place: usize, fineness: usize) -> Vec<usize> {
        let (length, home) = (self.knobs[knob].len(), self.knobs[knob].home);
        let stride = (length / fineness).max(1);
        let mut places: Vec<_> = match fineness == FINENESS[0] || length <= SPREAD {
            true => (0..SPREAD).map(|part| part * (length - 1) / (SPREAD - 1)).collect(),
            false => vec![place.saturating_sub(stride), (place + stride).min(length - 1)],
        };
        places.dedup();
        places.push(home);
        places.retain(|other| *other != place);
        places
    }

    fn sweep(&mut self, mut point: Point, fineness: usize) -> Point {
        let bar = self.price(&point);
        point = self.at_edge(&point, bar * (1.0 + 1e-9)).unwrap_or(point);
        for knob in self.free.clone() {
            for place in self.neighbours(knob, point[knob], fineness) {
                let bar = self.price(&point);
                point = self.at_edge(&moved(&point, knob, place), bar).unwrap_or(point);
            }
        }
        point
    }

    /// The point with the best target that passes the telling cases, if its price is below `bar`.
    fn at_edge(&mut self, point: &[usize], bar: f64) -> Option<Point> {
        let Some(lead) = self.lead else {
            return (self.price(point) < bar && self.passes(point)).then(|| point.to_vec());
        };
        let (knob, at) = (&self.knobs[lead], |place| moved(point, lead, place));
        let mut place = point[lead].min(knob.len() - 1);
        let mut failing = knob.len();
        // Cost falls at most as fast as the target rises, which says how far it must go, or can.
        while self.price(&at(place)) >= bar {
            place = knob.place_times(place, self.price(&at(place)) / bar).max(place + 1);
            if place >= knob.len() || !self.passes(&at(place)) {
                return None;
            }
        }
        while !self.passes(&at(place)) {
            let lowest = knob.place_times(place, (self.price(&at(place)) / bar).max(0.7));
            (failing, place) = (place, Some(lowest).filter(|lowest| *lowest < place)?);
        }
        let edge = self.highest_passing(point, lead, place, failing);
        let mut choices = vec![at(place), at(edge)];
        choices.extend(
            (knob.home < edge && self.price(&at(knob.home)) < self.price(&at(edge)) && self.passes(&at(knob.home)))
                .then(|| at(knob.home)),
        );
        let priced: Vec<_> = choices.into_iter().map(|choice| (self.price(&choice), choice)).collect();
        priced.into_iter().filter(|(price, _)| *price < bar).min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, best)| best)
    }

    /// Bisects on the most telling case alone, and again if another then fails.
    fn highest_passing(&mut self, point: &[usize], lead: usize, passing: usize, mut failing: usize) -> usize {
        loop {
            let (mut low, mut high, mut next) = (passing, failing, passing + 1);
            while low + 1 < high {
                if self.score(&moved(point, lead, next), self.telling[0]).miss == 0.0 {
                    low = next
                } else {
                    high = next
                }
                next = low.midpoint(high);
            }
            if low == passing || self.passes(&moved(point, lead, low)) {
                return low;
            }
            failing = low;
        }
    }

    /// With the target as near to today's as costs next to nothing, as where pods rest on their minimum.
    fn eased(&mut self, point: Point) -> Point {
        let Some(lead) = self.lead else { return point };
        let (mut low, mut high, most) = (self.knobs[lead].home, point[lead], self.cost(&point) * (1.0 + TOLL / 4.0));
        while low < high {
            let middle = low.midpoint(high);
            if self.cost(&moved(&point, lead, middle)) <= most { high = middle } else { low = middle + 1 }
        }
        let eased = moved(&point, lead, high);
        if self.failed_case(&eased).is_none() { eased } else { point }
    }

    /// The point if it passes; else moves the knob that helps most, at any price, until one does.
    fn mended(&mut self, mut point: Point) -> Option<Point> {
        while self.failed_case(&point).is_some() {
            let mut best = (self.miss(&point), f64::NEG_INFINITY, point.clone());
            for knob in self.lead.into_iter().chain(self.free.clone()) {
                for place in FINENESS.map(|fineness| self.neighbours(knob, point[knob], fineness)).concat() {
                    let other = moved(&point, knob, place);
                    // The run as given alone may already show that it is no better.
                    if self.score(&other, 0).miss <= best.0 {
                        let other = (self.miss(&other), self.price(&other), other);
                        best = if (other.0, other.1) < (best.0, best.1) { other } else { best };
                    }
                }
            }
            point = Some(best.2).filter(|better| *better != point)?;
        }
        Some(point)
    }

    fn miss(&mut self, point: &[usize]) -> f64 {
        let mut cases = self.telling.clone();
        // A sum depends on its order.
        cases.sort_unstable();
        cases.into_iter().map(|case| self.score(point, case).miss).sum()
    }

    /// Lifts the budget, for the few runs that explain the answer.
    pub(super) fn allow_more(&mut self) {
        self.budget = usize::MAX;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A target of 10 to 85 that is 40 today, and a minimum of 2 to 20 that is 10.
    fn search(score: impl Fn(f64, f64, usize) -> Score + Sync, budget: usize) -> (Option<Point>, usize) {
        let knobs = [Knob::of_numbers("target", 10..=85, 40), Knob::of_numbers("min", 2..=20, 10)];
        let judge = |point: &[usize], case| score(point[0] as f64 + 10.0, point[1] as f64 + 2.0, case);
        let mut descent = Descent::new(&knobs, vec![0, 1], &judge, (2, 3), budget);
        (descent.run(vec![30, 8]).map(|point| vec![point[0] + 10, point[1] + 2]), descent.runs)
    }

    fn score(cost: f64, passes: bool) -> Score {
        Score { cost, miss: if passes { 0.0 } else { 1.0 } }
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
    fn it_pays_for_one_knob_where_that_lets_the_other_save_more() {
        let (best, _) = search(|target, min, _| score(10_000.0 / target + min, target <= 4.0 * min), 1000);
        assert_eq!(best, Some(vec![80, 20]));
    }

    #[test]
    fn it_mends_before_it_saves_or_says_that_it_cannot() {
        assert_eq!(search(|target, min, _| score(1000.0 / target + min, min >= 14.0), 1000).0, Some(vec![85, 14]));
        assert_eq!(search(|_, min, _| score(min, false), 1000).0, None);
    }
}
