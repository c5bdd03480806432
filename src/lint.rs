//! Finds what a cluster would refuse in a manifest, and what would hurt once it is applied.

mod cron_jobs;
mod finding;
mod hints;
mod keda;
mod metrics;
mod neighbours;
mod nodes;
mod owners;
mod policies;
mod proportional;
mod query;
mod resources;
mod rule;
mod target;
mod vllm;

pub(crate) use finding::Finding;
pub(crate) use hints::Hints;
pub(crate) use rule::{Level, Rule};

use crate::base::{Error, Millis, Origin, Result};
use crate::controller::hpa::{ManagerFlags, Tolerance};
use crate::document::Node;
use crate::k8s::hpa::{HpaSpec, Metric};
use crate::k8s::keda::{BEHAVIOR, ScaledObjectSpec, trigger_names};
use crate::k8s::vllm::Reading;
use crate::k8s::workload::Workload;
use crate::k8s::{Autoscaler, AutoscalerKind, Gravity, Manifests, Object, TypedSpec};
use crate::scenario::{Draft, Plan, Scenario, Variant};
use hints::ServiceHints;
use neighbours::Neighbours;
use std::sync::Arc;

/// Every finding on `autoscalers`, which may be patched, in the order of files and lines.
pub(crate) fn findings(manifests: &Manifests, autoscalers: &[Autoscaler], hints: &Hints) -> Vec<Finding> {
    let mut found = target::competitors(autoscalers);
    let neighbours = Neighbours::of(manifests);
    for autoscaler in autoscalers {
        found.extend(examine(manifests, &neighbours, autoscaler, hints));
    }
    in_order(found)
}

/// Every finding of `check` on one draft of a scenario.
pub(crate) fn all_findings(scenario: &Scenario, draft: &Draft, autoscalers: &[Autoscaler]) -> Result<Vec<Finding>> {
    let mut found = findings(&draft.manifests, autoscalers, &Hints::from_draft(draft)?);
    if draft.focus().is_none() {
        found.extend(nodes::findings(scenario, draft)?);
    }
    Ok(in_order(found))
}

fn in_order(mut found: Vec<Finding>) -> Vec<Finding> {
    found.sort_by(|a, b| a.sort_key().cmp(&b.sort_key()));
    found.dedup();
    found
}

/// What a run of the variant follows, with the findings of `check` that bear on it among its warnings.
pub(crate) fn plan_with_warnings(scenario: &Scenario, variant: &Variant) -> Result<Arc<Plan>> {
    with_warnings(scenario.plan_for(variant)?, &scenario.draft(variant)?).map(Arc::new)
}

/// The plan of `draft`, warning also of the findings that bear on its result. One that would make it wrong is an error.
pub(crate) fn with_warnings(mut plan: Plan, draft: &Draft) -> Result<Plan> {
    for finding in findings_for_a_run(draft)? {
        if finding.rules_out_a_run {
            let Finding { origin, message, consequence, fix, rule, .. } = finding;
            let message = format!("{message}. {consequence} A simulation would not show that [{}]", rule.name());
            return Err(origin
                .error(message)
                .fix(format!("{fix}; to simulate without it, give only the autoscaler and its workload")));
        }
        plan.notes.warn(finding.to_string());
    }
    Ok(plan)
}

/// The findings on the simulated workloads that bear on the result, as warnings.
pub(crate) fn warnings_for_a_run(draft: &Draft) -> Result<Vec<String>> {
    Ok(findings_for_a_run(draft)?.iter().map(Finding::to_string).collect())
}

fn findings_for_a_run(draft: &Draft) -> Result<Vec<Finding>> {
    let selection = draft.selection()?;
    let simulated: Vec<_> = selection.iter().flat_map(|selected| draft.autoscalers_of(selected)).cloned().collect();
    let mut found = findings(&draft.manifests, &simulated, &Hints::from_draft(draft)?);
    found.retain(Finding::bears_on_a_run);
    if draft.has_instance_types() {
        found.extend(nodes::blocked_consolidation(draft));
    }
    Ok(found)
}

fn examine<'a>(
    manifests: &'a Manifests,
    neighbours: &Neighbours<'a>,
    autoscaler: &Autoscaler,
    hints: &Hints,
) -> Vec<Finding> {
    let service = hints.of(&autoscaler.target);
    let given_target = |name: &str| {
        let mut triggers = trigger_names(&autoscaler.spec).into_iter().zip(autoscaler.spec.items_at("triggers"));
        service.metric(name, triggers.find(|(known, _)| known == name)?.1)?.target
    };
    let (spec, faults) = autoscaler.inspect(&given_target);
    let mut found: Vec<_> =
        faults.iter().map(|(gravity, error)| from_fault(&autoscaler.spec.origin, *gravity, error)).collect();
    let workload = manifests.workload(&autoscaler.target).unwrap_or_else(|error| {
        found.push(from_fault(&autoscaler.spec.origin, Gravity::Refused, &error));
        None
    });
    let workload = workload.map(|workload| service.amend(workload));
    let object = manifests.find(&autoscaler.target);
    let subject = Subject {
        autoscaler,
        object,
        template: object.and_then(|object| manifests.template(object)),
        workload: workload.as_ref(),
        hints: service,
        flags: hints.controller,
    };
    target::check(&subject, neighbours, &mut found);
    cron_jobs::check(autoscaler, &mut found);
    let (hpa, keda) = match &spec {
        Some(TypedSpec::Hpa(hpa)) => (hpa, None),
        Some(TypedSpec::Keda(scaled)) => (&scaled.hpa, Some(scaled)),
        Some(TypedSpec::Cpa(cpa)) => {
            proportional::check(&subject, cpa, &mut found);
            return found;
        }
        None => return found,
    };
    let scaling = Scaling { subject, hpa, keda };
    target::check_selector(&scaling, manifests, neighbours, &mut found);
    owners::check(&scaling, manifests, neighbours, &mut found);
    found.extend(target::vertical(&scaling, neighbours));
    found.extend(target::applied_at_zero(&scaling));
    for check in [resources::check, metrics::check, policies::check, keda::check, vllm::check] {
        check(&scaling, &mut found);
    }
    found
}

/// `object` is where the fault is put if it has no place of its own.
fn from_fault(object: &Origin, gravity: Gravity, error: &Error) -> Finding {
    let (rule, consequence) = match gravity {
        Gravity::Refused | Gravity::Forgiven => (Rule::Api, "A cluster refuses the object."),
        Gravity::Broken => {
            (Rule::InvalidConfig, "It can be applied, but the autoscaler fails on it and scales nothing.")
        }
        Gravity::Ignored => (Rule::IgnoredSetting, "The autoscaler does not do what is written."),
        Gravity::Unmodelled | Gravity::Doubtful => (Rule::NotSimulated, "hpasim cannot tell how this part acts."),
    };
    let origin = error.origin().unwrap_or(object);
    rule.at(origin, error.message()).so(consequence).fix(error.remedy().unwrap_or_default())
}

/// An autoscaler, and what is known of its workload.
struct Subject<'a> {
    autoscaler: &'a Autoscaler,
    object: Option<&'a Object>,
    template: Option<&'a Node>,
    workload: Option<&'a Workload>,
    hints: &'a ServiceHints,
    flags: ManagerFlags,
}

/// A subject that an HPA scales, whether written or generated by KEDA.
struct Scaling<'a> {
    subject: Subject<'a>,
    hpa: &'a HpaSpec,
    keda: Option<&'a ScaledObjectSpec>,
}

impl Subject<'_> {
    /// Where a path of the autoscaler's spec was written.
    fn origin(&self, path: &str) -> &Origin {
        self.autoscaler.spec.origin_of(path)
    }
}

impl Scaling<'_> {
    /// Each metric of the HPA, with the metric or trigger that it was written as.
    fn metrics(&self) -> impl Iterator<Item = (&Metric, &Node)> {
        self.fed_metrics().take(self.hpa.metrics.len())
    }

    /// The same, followed by those that only a formula reads.
    fn fed_metrics(&self) -> impl Iterator<Item = (&Metric, &Node)> {
        let spec = &self.subject.autoscaler.spec;
        let written = move |index: usize| match self.keda {
            Some(keda) => spec.at(&keda.triggers[index].path),
            None => spec.items_at("metrics").get(index),
        };
        let all = self.hpa.metrics.iter().chain(self.keda.into_iter().flat_map(|keda| &keda.formula_inputs));
        all.enumerate().filter_map(move |(index, metric)| Some((metric, written(index)?)))
    }

    /// How a metric reads vLLM's series, unless the scenario says what it measures.
    fn vllm_reading(&self, metric: &Metric, written: &Node) -> Option<Reading> {
        let name = metric.name();
        let is_described =
            self.subject.hints.metric(&name, written).is_some_and(|it| it.source.is_some() || it.trace.is_some());
        let trigger = self.keda.and_then(|keda| keda.triggers.iter().find(|trigger| trigger.name == name));
        Reading::of(metric, trigger).filter(|_| !is_described)
    }

    fn behavior_origin(&self, below: &str) -> &Origin {
        self.subject.origin(&format!("{}.{below}", self.behavior_path()))
    }

    fn behavior_path(&self) -> &'static str {
        self.pick("behavior", BEHAVIOR)
    }

    /// The words for an HPA, or those for a ScaledObject.
    fn pick<'w>(&self, hpa: &'w str, keda: &'w str) -> &'w str {
        if self.subject.autoscaler.kind == AutoscalerKind::Keda { keda } else { hpa }
    }

    /// What follows when one of the metrics cannot be read.
    fn without_a_metric(&self) -> &'static str {
        match self.hpa.metrics.len() {
            1 => "The metric fails, and the HPA never scales.",
            _ => "The metric fails, and the HPA never scales down.",
        }
    }

    fn up_window(&self) -> Millis {
        self.hpa.behavior.as_ref().and_then(|behavior| behavior.scale_up.window).unwrap_or_default()
    }

    fn tolerance(&self) -> Tolerance {
        self.subject.flags.tolerance_for(self.hpa)
    }
}
