//! What to know before applying the winner.

use super::Advice;
use crate::edit::Subject;
use crate::results::figure::Figure;
use crate::results::gate::Check;
use crate::scenario::Setting;

impl Advice {
    pub(super) fn warn_of_caveats(&mut self) {
        if self.tuning.meets_requirements() {
            self.warn_of_the_change();
            self.warn_of_the_winner();
        }
    }

    fn warn_of_the_change(&mut self) {
        let (today, notes) = (&self.comparison.entries[0].configuration.draft, &mut self.comparison.notes);
        let is_request = |setting: &Setting| {
            ["workload.requests.cpu", "workload.limits.cpu", "workload.requests.memory"]
                .iter()
                .any(|key| setting.path.ends_with(key))
        };
        let requests = self.changes.each.iter().filter(|change| matches!(change.subject, Subject::Resources(_)));
        let are_patched = requests.clone().all(|change| change.patch.is_some());
        let is_elsewhere = |it: &&Setting| !(it.is_for_an_autoscaler() || is_request(it) && are_patched);
        let elsewhere: Vec<_> = self.tuning.settings.iter().filter(is_elsewhere).cloned().collect();
        if !elsewhere.is_empty() {
            notes.warn(format!(
                "the result also needs {}, which is in none of the manifests",
                Setting::joined(&elsewhere)
            ));
        }
        for selected in today.selection().unwrap_or_default() {
            let Some(change) = requests.clone().find(|change| change.workload == selected.name) else { continue };
            let is_of_memory = self.tuning.settings.iter().any(|it| it.path.ends_with("workload.requests.memory"));
            let key = selected.key(if is_of_memory { "workload.requests.memory" } else { "workload.requests.cpu" });
            if change.objects.is_some() && today.document.at(&key).is_some() {
                notes.warn(format!("`{key}` overrides the manifest's request, so change or remove it for later runs"));
            }
        }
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
