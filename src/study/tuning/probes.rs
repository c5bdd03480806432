//! Changes that `tune` does not make unasked, tried so that it can say what they would do.

use super::Tuning;
use crate::base::{Origin, Quantity, text};
use crate::document::{KeyPath, Node};
use crate::k8s::{Autoscaler, AutoscalerKind};
use crate::results::Summary;
use crate::results::figure::Figure;
use crate::results::gate::{Check, Gate};
use crate::results::summary::summarize;
use crate::scenario::{STEP, Scenario, Selected, Setting, Variant};
use crate::study::search::{Outcome, WORTHWHILE};
use crate::study::trials::{MENDED, Measure, Observed};

/// Each takes a few runs of all workloads.
const MOST_PROBED: usize = 8;

pub(super) fn remarks(scenario: &Scenario, tuning: &Tuning, best: &Summary, gate: &Gate) -> Vec<String> {
    let (draft, mut remarks) = (&tuning.best.draft, Vec::new());
    let missed = tuning.stress.trials.iter().filter(|(_, [_, advised])| !Check::all_met(&gate.check(advised)));
    let missed = text::list(missed.map(|(trial, _)| trial));
    if tuning.meets_requirements() && !missed.is_empty() {
        remarks.push(format!(
            "{} holds for the load as given, but not with {missed}",
            text::list(tuning.checks.iter().map(|it| &it.requirement))
        ));
    }
    if tuning.gave_up_margins
        && tuning.meets_requirements()
        && tuning.figures(best).seconds_at_max > 0.0
        && !tuning.varies_max()
    {
        remarks.push("It reaches its maximum, which is never raised unasked: try --vary all --vary max".to_owned());
    }
    let selection = draft.selection().unwrap_or_default();
    for selected in selection.iter().filter(|it| draft.follows_load(it) && tuning.is_about(&it.name)).take(MOST_PROBED)
    {
        let probe = Probe { scenario, tuning, selected, best, is_one_of_several: best.workloads.len() > 1 };
        remarks.extend(probe.further_steps());
        remarks.extend(probe.higher_maximum(gate));
        remarks.extend(draft.autoscalers_of(selected).next().and_then(|autoscaler| probe.without_memory(autoscaler)));
    }
    remarks
}

struct Probe<'a> {
    scenario: &'a Scenario,
    tuning: &'a Tuning,
    selected: &'a Selected,
    best: &'a Summary,
    is_one_of_several: bool,
}

impl Probe<'_> {
    fn path(&self, path: &str) -> String {
        let service = KeyPath::default().key("services").key(&self.selected.name);
        if self.is_one_of_several { format!("{service}.{path}") } else { path.to_owned() }
    }

    /// The advice with one more setting.
    fn run(&self, path: &str, value: Node) -> Option<Summary> {
        let settings = self.tuning.settings.iter().cloned().chain([Setting { path: self.path(path), value }]).collect();
        Some(summarize(&self.scenario.plan_for(&Variant { settings, ..Variant::default() }).ok()?))
    }

    /// What the advice would save if pods could take two or four times the load, with the floor for a minimum.
    fn further_steps(&self) -> Option<String> {
        let (name, plan) = (&self.selected.name, &self.tuning.best.plan);
        let service = &plan.services[plan.place_of(name)?];
        service
            .evidence
            .proven_load
            .filter(|_| !self.tuning.has(Outcome::Mended) && !self.tuning.has(Outcome::Failing))?;
        let owners = self.scenario.baseline().owners_bounds(self.selected).ok()?;
        let (pod, origin) = (service.config.pod(), Origin::flag("tune"));
        let (request, ceiling) = (pod.containers[0].requests.cpu?.as_f64(), pod.containers[0].cpu_ceiling);
        let min =
            service.config.scalers.hpa.as_ref()?.min_replicas.min(owners.fewest_replicas.map_or(2, |(count, _)| count));
        let is_searched = |path: &str| self.tuning.varied.contains(&self.path(path));
        let cost = |summary: &Summary| summary.cost_of(Some(name), self.best);
        let step = |times: f64| {
            let target = service.config.cpu_at_target()?.target / request;
            let larger = match is_searched("workload.requests.cpu") {
                true => ("workload.requests.cpu", Quantity::from_f64((times * request).min(ceiling)).to_string()),
                false => ("target", format!("{:.0}", (100.0 * times * target).min(85.0))),
            };
            let more = [larger, ("min", min.to_string())].into_iter().filter(|(path, _)| is_searched(path));
            let more = more.filter_map(|(path, value)| Setting::new(&self.path(path), &value, &origin).ok());
            let settings = self.tuning.settings.iter().cloned().chain(more).collect();
            let observed = Observed::of(&self.scenario.plan_for(&Variant { settings, ..Variant::default() }).ok()?);
            let load = observed.value(Measure::PeakPodLoad, name) / service.evidence.proven_load?;
            let is_calm =
                observed.summary.workloads[name].overloaded_seconds <= self.best.workloads[name].overloaded_seconds;
            (is_calm && load > STEP).then(|| (1.0 - cost(&observed.summary) / cost(self.best), load))
        };
        let (saving, load) = [2.0, 4.0].into_iter().filter_map(step).max_by(|a, b| a.0.total_cmp(&b.0))?;
        (saving >= 2.0 * WORTHWHILE).then(|| {
            format!(
                "Further steps could save about {:.0}% of what is left, but need evidence that a pod of {name} can serve {} times its proven load",
                100.0 * saving,
                text::significant(load, 2)
            )
        })
    }

    fn higher_maximum(&self, gate: &Gate) -> Option<String> {
        let name = &self.selected.name;
        let fails = !self.tuning.meets_requirements() || self.tuning.has(Outcome::Failing);
        let now = self
            .best
            .workloads
            .get(name)
            .filter(|it| fails && it.seconds_at_max > 0.0 && it.overloaded_seconds > 0.0)?;
        let helps = |summary: &Summary| match self.tuning.meets_requirements() {
            true => summary.workloads[name].failed_percent <= MENDED.max(now.failed_percent / 10.0),
            false => Check::all_met(&gate.check(summary)),
        };
        let (max, summary) = [3, 4, 8, 20]
            .into_iter()
            .map(|halves| (now.peak_replicas * halves).div_ceil(2))
            .find_map(|max| Some((max, self.run("max", Node::plain(max, &Origin::flag("tune"))).filter(helps)?)))?;
        Some(format!(
            "Only a higher maximum would help {name}: with {max}, {} of its load would fail. Add --vary all --vary max",
            Figure::FAILED_PERCENT.written(summary.workloads[name].failed_percent)
        ))
    }

    fn without_memory(&self, autoscaler: &Autoscaler) -> Option<String> {
        let (root, key) =
            if autoscaler.kind == AutoscalerKind::Keda { ("keda", "triggers") } else { ("hpa", "metrics") };
        let all = autoscaler.spec.items_at(key);
        let is_memory = |it: &&Node| {
            ["resource.name", "containerResource.name", "type"].iter().any(|path| it.text_at(path) == Some("memory"))
        };
        let others: Vec<_> = all.iter().filter(|metric| !is_memory(metric)).cloned().collect();
        let others = Some(others).filter(|others| (1..all.len()).contains(&others.len()))?;
        let without = self.run(&format!("{root}.{key}"), Node::list(others, &autoscaler.spec.origin))?;
        let cost = |summary: &Summary| summary.cost_of(Some(&self.selected.name), self.best);
        let saving = Some(1.0 - cost(&without) / cost(self.best)).filter(|saving| *saving >= WORTHWHILE)?;
        Some(format!(
            "The memory metric holds pods of {} that its other metrics would let go. Dropping it would save {}% more",
            self.selected.name,
            text::significant(100.0 * saving, 2)
        ))
    }
}
