//! The configurations that one search can try, and the plan of each.

use super::comparison::reseeded;
use super::settings::Choices;
use crate::base::{Millis, Origin, Result};
use crate::results::gate::Gate;
use crate::scenario::{Plan, Scenario, Setting, Variant};

/// For each searched setting, the index of its value.
pub(super) type Candidate = Vec<usize>;

pub(super) struct Candidates<'a> {
    pub(super) scenario: &'a Scenario,
    pub(super) gate: &'a Gate,
    pub(super) choices: Vec<Choices>,
    /// How many seeds the winner must hold on.
    pub(super) seeds: usize,
}

impl Candidates<'_> {
    /// Refuses a mistyped path. It is valid with none of its values, whatever values the other settings have.
    pub(super) fn check_paths(&self) -> Result<()> {
        let lowest = vec![0; self.choices.len()];
        let highest = self.choices.iter().map(|choices| choices.len() - 1).collect();
        let others = [self.today(), highest, lowest];
        for (setting, choices) in self.choices.iter().enumerate() {
            let plan = |others: &Candidate, index: usize| self.plan(&with_value(others, setting, index), 0);
            if !others.iter().any(|others| (0..choices.len()).any(|index| plan(others, index).is_ok())) {
                return plan(&others[0], 0).map(drop);
            }
        }
        Ok(())
    }

    /// Those in which the candidate differs from today.
    pub(super) fn settings(&self, candidate: &[usize]) -> Vec<Setting> {
        let changed = self.choices.iter().zip(candidate).filter(|(choices, index)| choices.today != **index);
        changed.map(|(choices, index)| choices.axis.settings[*index].clone()).collect()
    }

    pub(super) fn today(&self) -> Candidate {
        self.choices.iter().map(|choices| choices.today).collect()
    }

    /// As `run` would plan it from the written manifest.
    pub(super) fn plan(&self, candidate: &[usize], seed: usize) -> Result<Plan> {
        let settings = [self.settings(candidate), self.seed_settings(seed)?].concat();
        self.scenario.plan_for(&Variant { settings, ..Variant::default() })
    }

    /// Scrape offsets that are drawn at random leave gaps, and a search finds candidates that fail only there. So the
    /// search's own offsets are spread evenly, by the golden ratio. Later seeds draw theirs, as in `run`.
    fn seed_settings(&self, seed: usize) -> Result<Vec<Setting>> {
        let mut settings = reseeded(self.scenario, seed)?;
        if let Some(pipeline) = self.scenario.plan()?.pipeline.filter(|_| (1..self.seeds).contains(&seed)) {
            let share = ((seed - 1) as f64 * 0.618_033_988_75).fract();
            let offset = Millis((share * pipeline.resolution.max(pipeline.scrape_interval).0 as f64) as i64);
            settings.push(Setting::new("pipeline.offset", &offset.to_string(), &Origin::flag("tune"))?);
        }
        Ok(settings)
    }
}

/// The candidate with another value for one of its settings.
pub(super) fn with_value(candidate: &[usize], setting: usize, index: usize) -> Candidate {
    let mut changed = candidate.to_vec();
    changed[setting] = index;
    changed
}
