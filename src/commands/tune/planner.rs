//! From a point of the search to the plan that it stands for.

use super::knob::Knob;
use super::search::Point;
use crate::base::{Millis, Origin, Result};
use crate::commands::compare::reseeded;
use crate::results::gate::Gate;
use crate::scenario::{Plan, Scenario, Setting, Variant};

pub(super) struct Planner<'a> {
    pub(super) scenario: &'a Scenario,
    pub(super) gate: &'a Gate,
    pub(super) knobs: Vec<Knob>,
    /// How many the winner must hold on.
    pub(super) seeds: usize,
}

impl Planner<'_> {
    /// A mistyped path is valid with none of its values, whatever the other knobs are.
    pub(super) fn check_knobs(&self) -> Result<()> {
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

    pub(super) fn settings(&self, point: &[usize]) -> Vec<Setting> {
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
}
