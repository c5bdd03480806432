//! Rules on what is scaled, and on who else has a say in it.

use super::{Finding, Neighbours, Rule, Scaling, Subject};
use crate::base::{Origin, text};
use crate::document::Node;
use crate::k8s::{
    Autoscaler, AutoscalerKind, Manifests, Object, TargetRef, annotation, hpa::Target, is_empty_selector, selects,
    workload,
};
use std::collections::HashMap;

/// No cluster accepts a longer one.
const LONGEST_NAME: usize = 253;

pub(super) fn competitors(autoscalers: &[Autoscaler]) -> Vec<Finding> {
    let mut earlier: HashMap<&str, Vec<&Autoscaler>> = HashMap::new();
    let rivalry = |index: usize| {
        let second = &autoscalers[index];
        let namesakes = earlier.entry(&second.target.name).or_default();
        let first = namesakes.iter().copied().find(|first| first.target.same_as(&second.target));
        namesakes.push(second);
        let first = first?;
        let consequence = if [first.kind, second.kind].contains(&AutoscalerKind::Cpa) {
            "Each overwrites the other's replica count, again and again."
        } else if [first.kind, second.kind].contains(&AutoscalerKind::Keda) {
            "KEDA's webhook refuses a second autoscaler; where it is bypassed, the two HPAs stop each other."
        } else {
            "The controller stops both, with the reason AmbiguousSelector."
        };
        let message = format!("{second} scales {}, and so does {first} at {}", second.target, first.object.origin);
        let finding = Rule::CompetingAutoscalers.at(target_origin(second), message).so(consequence);
        Some(finding.fix("keep one; an HPA or a ScaledObject can hold several metrics"))
    };
    (0..autoscalers.len()).filter_map(rivalry).collect()
}

fn target_origin(autoscaler: &Autoscaler) -> &Origin {
    autoscaler.spec.origin_of("scaleTargetRef")
}

pub(super) fn check(subject: &Subject, neighbours: &Neighbours, found: &mut Vec<Finding>) {
    // What a placeholder stands for is not known, and is asked for by another finding.
    let reference = subject.autoscaler.spec.get("scaleTargetRef").map_or(&[][..], Node::entries);
    if subject.autoscaler.kind == AutoscalerKind::Hpa
        && reference.iter().any(|(_, it)| it.text().is_some_and(crate::k8s::has_placeholder))
    {
        return;
    }
    let unknown = unknown_kind(subject);
    found.extend(match subject.object {
        Some(workload) => replicas_in_source(subject, workload),
        None => unknown.is_none().then(|| absent_workload(subject.autoscaler, neighbours)),
    });
    found.extend(unknown);
}

/// The API server stores any kind and group; only the controller looks them up.
fn unknown_kind(subject: &Subject) -> Option<Finding> {
    let version = subject.autoscaler.spec.text_at("scaleTargetRef.apiVersion")?;
    let (group, kind) = (version.split_once('/')?.0, subject.autoscaler.target.kind.as_str());
    let scalable = &workload::APPS_KINDS;
    let is_wrong = match group {
        "apps" => !scalable.contains(&kind),
        "extensions" | "app" => true,
        _ => false,
    };
    is_wrong.then(|| {
        Rule::MistakenTarget
            .at(
                target_origin(subject.autoscaler),
                format!("{version} has no {} that can be scaled", text::quoted(kind)),
            )
            .so("The HPA fails with FailedGetScale, and scales nothing.")
            .fix(format!("write apps/v1 with one of {}, or a custom kind's own group", text::list(scalable)))
    })
}

fn replicas_in_source(subject: &Subject, workload: &Object) -> Option<Finding> {
    let replicas = workload.node.at("spec.replicas").filter(|_| !workload.is_live())?;
    let count = replicas.text()?;
    let finding = Rule::ReplicasInSource
        .at(&replicas.origin, format!("{} sets `replicas: {count}`, but {} scales it", workload.id, subject.autoscaler))
        .so(format!("Every apply resets the count to {count}, whatever the load."))
        .fix("remove it, first with `kubectl apply edit-last-applied`: else the next apply drops to 1 pod");
    Some(finding)
}

fn absent_workload(autoscaler: &Autoscaler, neighbours: &Neighbours) -> Finding {
    let target = &autoscaler.target;
    // The same name in another namespace is commonly another environment, and a name that differs
    // in a digit another shard.
    let letters = |id: &TargetRef| id.name.replace(|c: char| c.is_ascii_digit(), "");
    let is_slip = |id: &TargetRef| {
        (5..=LONGEST_NAME).contains(&target.name.len())
            && id.name.len().abs_diff(target.name.len()) <= 1
            && strsim::osa_distance(&id.name, &target.name) == 1
            && letters(id) != letters(target)
    };
    let is_meant = |id: &TargetRef| {
        id.name.eq_ignore_ascii_case(&target.name) || id.kind == target.kind && (!id.has_valid_name() || is_slip(id))
    };
    let origin = target_origin(autoscaler);
    match neighbours.near(target, &[]).map(|(object, _)| object).find(|object| is_meant(&object.id)) {
        Some(meant) => Rule::MistakenTarget
            .at(origin, format!("{autoscaler} scales {target}, but the manifests hold {}", meant.id))
            .so("Unless that exists too, nothing is scaled.")
            .fix(if meant.id.has_valid_name() {
                format!("refer to kind {} and name {}", meant.id.kind, meant.id.name)
            } else {
                format!("correct the name {}, which no cluster accepts", text::quoted(&meant.id.name))
            }),
        None => Rule::NoWorkload
            .at(origin, format!("{target} is not among the manifests"))
            .so("Its requests, limits, probes and selector are not checked.")
            .fix("give its file too, with another -f"),
    }
}

pub(super) fn vertical(scaling: &Scaling, neighbours: &Neighbours) -> Option<Finding> {
    let autoscaler = scaling.subject.autoscaler;
    let vpa = neighbours.vertical_autoscaler(&autoscaler.target)?;
    let policies = vpa.node.items_at("spec.resourcePolicy.containerPolicies");
    let controls = |resource: &str| {
        let covers = |policy: &Node| {
            let listed = policy.items_at("controlledResources");
            policy.text_at("mode") != Some("Off")
                && (listed.is_empty() || listed.iter().any(|it| it.text() == Some(resource)))
        };
        policies.is_empty() || policies.iter().any(covers)
    };
    let mut utilizations =
        scaling.hpa.resource_metrics().filter(|(.., target)| matches!(target, Target::Utilization(_)));
    let message = format!("the VPA {} rewrites the requests of {}", vpa.id.name, autoscaler.target);
    Some(match utilizations.find(|(resource, ..)| controls(resource.name())) {
        Some((resource, ..)) => Rule::VerticalAutoscaler
            .at(&vpa.node.origin, message)
            .so(format!("{autoscaler} divides by the {resource} request, so each undoes the other."))
            .fix(format!("leave {resource} out of its `controlledResources`, or give the HPA an AverageValue target"))
            .ruling_out_a_run(),
        None => Rule::NotSimulated
            .at(&vpa.node.origin, message)
            .so("A simulation keeps the requests of the manifest.")
            .fix("give the live ones with --set workload.requests.cpu=..."),
    })
}

pub(super) fn applied_at_zero(scaling: &Scaling) -> Option<Finding> {
    let workload = scaling.subject.object.filter(|it| !it.is_live() && scaling.hpa.min_replicas == 0)?;
    let replicas = workload.node.at("spec.replicas").filter(|it| it.text() == Some("0"))?;
    let finding = Rule::ScaleToZeroGate
        .at(&replicas.origin, format!("{} is applied with `replicas: 0`", workload.id))
        .so("From Kubernetes 1.36 an HPA only wakes from a zero that it wrote, so the workload never starts.");
    Some(finding.fix("remove `replicas`"))
}

pub(super) fn check_selector(
    scaling: &Scaling,
    manifests: &Manifests,
    neighbours: &Neighbours,
    found: &mut Vec<Finding>,
) {
    let (Some(own), Some(own_template)) = (scaling.subject.object, scaling.subject.template) else { return };
    let Some(selector) = own.node.at("spec.selector").filter(|selector| !is_empty_selector(selector)) else { return };
    let wanted = selector.get("matchLabels").map(Node::entries).unwrap_or_default();
    let is_related = |other: &Object, template: &Node| {
        std::ptr::eq(template, own_template)
            || other.owners().any(|owner| owner.same_as(&own.id))
            || own.owners().any(|owner| owner.same_as(&other.id))
    };
    for (other, template) in neighbours.near(&scaling.subject.autoscaler.target, wanted) {
        if !selects(selector, template.at("metadata.labels")) || !has_pods(other) || is_related(other, template) {
            continue;
        }
        let Some((consequence, stops_scaling)) = effect_of_foreign_pods(scaling, manifests, neighbours, other) else {
            continue;
        };
        let finding = Rule::SelectorOverlap
            .at(&selector.origin, format!("the selector of {} also matches the pods of {}", own.id, other.id))
            .so(consequence)
            .fix(
                "give those pods other labels, or add one that only this workload has to its selector and its template",
            );
        let is_lasting = !matches!(other.id.kind.as_str(), "Job" | "CronJob" | "Pod");
        found.push(if stops_scaling && is_lasting { finding.ruling_out_a_run() } else { finding });
    }
}

/// A chart's test pods run only during `helm test`.
fn has_pods(workload: &Object) -> bool {
    let hook = annotation(&workload.node, "helm.sh/hook").and_then(Node::text);
    workload.node.text_at("spec.replicas") != Some("0")
        && workload.node.text_at("spec.suspend") != Some("true")
        && !hook.is_some_and(|hook| hook.starts_with("test"))
}

/// What follows from the pods of `other` among the HPA's own, if anything, and whether that stops its scaling.
fn effect_of_foreign_pods(
    scaling: &Scaling,
    manifests: &Manifests,
    neighbours: &Neighbours,
    other: &Object,
) -> Option<(String, bool)> {
    if neighbours.has_an_hpa(&other.id) {
        return Some((
            "Those have an HPA too, so the controller stops both, with the reason AmbiguousSelector.".into(),
            true,
        ));
    }
    let containers = manifests.workload(&other.id).ok().flatten().map(|it| it.containers).unwrap_or_default();
    for (resource, container, target) in scaling.hpa.resource_metrics() {
        let lacks_request = containers.iter().any(|it| it.requests.get(resource).is_none());
        if lacks_request && container.is_none() && matches!(target, Target::Utilization(_)) {
            return Some((format!("They have no {resource} request. {}", scaling.without_a_metric()), true));
        }
    }
    let metrics = &scaling.hpa.metrics;
    if metrics.iter().any(|metric| metric.is_per_pod()) {
        return Some(("The HPA finds pods by that selector, so the foreign ones enter its average.".into(), false));
    }
    let counts_pods = metrics.iter().any(|metric| matches!(metric.target, Target::Value(_)));
    counts_pods.then(|| ("A Value target multiplies the Ready pods, and so the foreign ones too.".into(), false))
}
