//! Advice as a verdict and as tables.

mod evidence;
mod schedule;
mod tables;
mod verdict;

pub(crate) use evidence::HEADROOM;
pub(crate) use schedule::settings_in_brief;

use crate::render::configuration;
use crate::scenario::ServicePlan;
use crate::study::comparison::Entry;
use crate::study::tuning::Advice;

pub(crate) const TRIALS: &str = "Trials in which requests suffer";

impl Advice {
    pub(crate) fn baseline(&self) -> &Entry {
        &self.comparison.entries[0]
    }

    pub(crate) fn best(&self) -> &Entry {
        &self.comparison.entries[1]
    }

    /// Those that the advice is about, with it applied.
    fn services(&self) -> Vec<&ServicePlan> {
        self.best().configuration.plan.services.iter().filter(|service| self.tuning.is_about(&service.name)).collect()
    }

    pub(crate) fn is_for_applying(&self) -> bool {
        self.tuning.meets_requirements() && !self.tuning.settings.is_empty()
    }

    pub(crate) fn change_title(&self) -> &'static str {
        if self.tuning.meets_requirements() { "The change" } else { "The nearest miss" }
    }

    pub(crate) fn difference(&self) -> String {
        configuration::difference(&self.baseline().configuration.draft, &self.best().configuration.draft)
    }
}
