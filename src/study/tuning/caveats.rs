//! What to know before applying the winner.

use super::Advice;
use crate::results::figure::Figure;
use crate::results::gate::Check;

impl Advice {
    pub(super) fn warn_of_caveats(&mut self) {
        if self.tuning.meets_requirements() {
            self.caveats_of_the_change().into_iter().for_each(|caveat| self.comparison.notes.warn(caveat));
            self.warn_of_the_winner();
        }
    }

    /// What applying the manifests leaves undone.
    pub(crate) fn caveats_of_the_change(&self) -> Vec<String> {
        self.changes.caveats(&self.tuning.settings, &self.comparison.entries[0].configuration.draft)
    }

    fn warn_of_the_winner(&mut self) {
        let (tuning, entries, notes) = (&self.tuning, &self.comparison.entries, &mut self.comparison.notes);
        if !Check::all_met(&tuning.stress.other_seeds) {
            notes.warn(
                "the winner misses a bound on a seed that the search did not see; raise --seeds, or tighten the bound",
            );
        }
        if tuning.has_margins {
            return;
        }
        for (figure, noticeable) in [(Figure::OVERLOADED, 60.0), (Figure::REVERSALS, 10.0)] {
            let [before, after] = [0, 1].map(|place| figure.of(&entries[place].summary));
            let is_bounded = tuning.checks.iter().any(|check| check.requirement.figure.ends_with(figure.key));
            if after > 2.0 * before + noticeable && !is_bounded {
                let (key, before, after) = (figure.key, figure.written(before), figure.written(after));
                notes.warn(format!(
                    "the saving takes `{key}` from {before} to {after}; if that matters, bound it with --require"
                ));
            }
        }
        let mut workloads = entries[1].summary.workloads.iter();
        let had_more = |name| entries[0].summary.workloads.get(name).is_some_and(|before| before.lowest_replicas > 1);
        if workloads.any(|(name, figures)| figures.lowest_replicas == 1 && had_more(name)) {
            notes.warn("the winner goes down to a single pod, and no pod fails here unless an event says so; to keep two, add --vary all --vary min=2..10");
        }
    }
}
