//! The configurations that one search can try, and the plan of each.

use super::comparison::reseeded;
use super::settings::{Bounds, Choices, Kind};
use crate::base::{Millis, Origin, Result};
use crate::results::gate::Gate;
use crate::scenario::{Plan, Scenario, Setting, Variant};
use std::collections::BTreeMap;

/// For each searched setting, the index of its value.
pub(super) type Candidate = Vec<usize>;

pub(super) struct Candidates<'a> {
    pub(super) scenario: &'a Scenario,
    pub(super) gate: &'a Gate,
    pub(super) choices: Vec<Choices>,
    pub(super) bounds: Vec<Bounds>,
    /// Every candidate but today's has these too.
    pub(super) imposed: Vec<Setting>,
    /// By workload, the percentage of requests that may fail now that a schedule is known to mend the others.
    pub(super) most_failed: BTreeMap<String, f64>,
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

    /// Those in which the candidate differs from today, with those that must follow them.
    pub(super) fn settings(&self, candidate: &[usize]) -> Vec<Setting> {
        let changed = self.choices.iter().zip(candidate).filter(|(choices, index)| choices.today != **index);
        let mut settings: Vec<_> = changed.map(|(choices, index)| choices.axis.settings[*index].clone()).collect();
        if !settings.is_empty() {
            settings.extend(self.imposed.iter().filter(|it| self.today_of(it) != Some(it.value_text())).cloned());
        }
        self.bounds.iter().for_each(|bounds| bounds.complete(&mut settings));
        settings
    }

    /// Today's value of one of those settings, if it is a single one that is known.
    pub(super) fn today_of(&self, setting: &Setting) -> Option<String> {
        let searched = self.choices.iter().find(|choices| choices.axis.path == setting.path);
        searched
            .and_then(|it| it.today_text.clone())
            .or_else(|| self.bounds.iter().find_map(|it| it.today_of(&setting.path)))
    }

    /// Which bound of a workload's owners the candidate breaks, as a clause. A workload that stays as it is breaks none.
    pub(super) fn refusal(&self, candidate: &[usize]) -> Option<String> {
        let settings = self.settings(candidate);
        let draft = self.scenario.draft(&Variant { settings: settings.clone(), ..Variant::default() }).ok()?;
        self.bounds.iter().find_map(|bounds| {
            let mut own =
                self.choices.iter().zip(candidate).filter(|(it, _)| it.workload.as_deref() == Some(bounds.workload()));
            own.clone().find(|(choices, index)| choices.today != **index)?;
            let min = own.find(|(it, _)| it.is(Kind::Min)).and_then(|(it, index)| it.numbers.get(*index).copied());
            bounds.refusal(&settings, min).or_else(|| bounds.admission_refusal(&draft))
        })
    }

    /// The candidate with each minimum among `settings` raised to what its owners need, which today's may not be.
    /// Today's threshold means nothing to another query, which starts from a low one.
    pub(super) fn within_bounds(&self, candidate: &[usize], settings: &[usize]) -> Candidate {
        let mut raised = candidate.to_vec();
        if self.imposed.iter().any(|it| it.path.ends_with(".query")) {
            let targets = settings.iter().filter(|setting| self.choices[**setting].is(Kind::Target));
            targets.for_each(|&target| raised[target] = self.choices[target].len() / 4);
        }
        for &setting in settings.iter().filter(|setting| self.choices[**setting].is(Kind::Min)) {
            let choices = &self.choices[setting];
            let bounds = self.bounds.iter().find(|bounds| choices.workload.as_deref() == Some(bounds.workload()));
            let fewest = bounds.map_or(0, Bounds::fewest_replicas) as f64;
            if choices.numbers.get(candidate[setting]).is_some_and(|min| *min < fewest) {
                raised[setting] = choices.numbers.partition_point(|min| *min < fewest).min(choices.len() - 1);
            }
        }
        raised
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
