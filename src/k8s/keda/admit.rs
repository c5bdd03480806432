//! Validates a ScaledObject as its schema, webhook and operator do (KEDA 2.20), and types it.

use super::metadata_keys::SPEC_KEYS;
use super::trigger::{admit_trigger, trigger_names};
use super::{
    BEHAVIOR, Fallback, FallbackBehavior, Overrides, ScaledObjectSpec, Scaler, Trigger, TriggerTargets, VERSION,
    modifiers,
};
use crate::base::Millis;
use crate::document::Node;
use crate::k8s::field::{Field, NOT_NEGATIVE, POSITIVE, all};
use crate::k8s::hpa::{self, Behavior, HpaSpec};
use crate::k8s::{Gravity, Object, Review};

/// The spec, after checking what settings cannot change.
pub(in crate::k8s) fn written_spec(object: &Object, review: &Review) -> Node {
    let root = Field::root(&object.node, "", review);
    root.key("apiVersion").required(VERSION).and_then(|version| version.choice(&[(VERSION, ())]));
    if object.id.name.len() > 63 || super::hpa_name(&object.node).len() > 63 {
        root.key("metadata").key("name").report(
            Gravity::Refused,
            "is too long: KEDA allows 63 characters, for it and for the HPA's name, which adds `keda-hpa-`",
            "shorten it, or set `advanced.horizontalPodAutoscalerConfig.name`",
        );
    }
    // A setting may put a bare number here, but a manifest may not.
    for (index, trigger) in object.node.items_at("spec.triggers").iter().enumerate() {
        let metadata = Field::root(trigger, &format!("spec.triggers[{index}]"), review).key("metadata");
        metadata.entries().iter().for_each(|(_, value)| _ = value.string());
    }
    let modifiers = root.key("spec").key("advanced").key("scalingModifiers");
    for key in modifiers::KEYS {
        modifiers.key(key).node.and_then(Node::text).and_then(|_| modifiers.key(key).string());
    }
    object.node.get("spec").cloned().unwrap_or_else(|| Node::map([], &object.node.origin))
}

pub(in crate::k8s) fn admit(
    object: &Node,
    spec: &Node,
    targets: TriggerTargets,
    review: &Review,
) -> Option<ScaledObjectSpec> {
    let overrides = Overrides::of(object, review);
    let names = trigger_names(spec);
    let spec = Field::root(spec, "spec", review);
    spec.map(&SPEC_KEYS)?;
    if let Some(target) = spec.key("scaleTargetRef").required("{name: web}") {
        target.map(&["apiVersion", "kind", "name", "envSourceContainerName"]);
        target.key("name").required("web").and_then(Field::string);
    }
    let seconds = |key, range, default| spec.key(key).seconds(range).unwrap_or(Millis::from_secs(default));
    let polling_interval = seconds("pollingInterval", POSITIVE, 30);
    let cooldown = seconds("cooldownPeriod", NOT_NEGATIVE, 300);
    let initial_cooldown = seconds("initialCooldownPeriod", NOT_NEGATIVE, 0);
    let (idle_replicas, min_replicas, max_replicas) = replica_counts(&spec);
    check_advanced(&spec);
    let behavior = behavior(&spec, overrides);
    let modifiers = Some(spec.key("advanced").key("scalingModifiers")).filter(modifiers::are_used);
    let fallback = fallback(&spec.key("fallback"), modifiers.as_ref());
    let written = trigger_fields(&spec)?;
    let read = written.iter().zip(names).enumerate();
    let mut read =
        all(read.map(|(index, (field, name))| admit_trigger(field, index, name, targets, modifiers.is_some())))?;
    if let Some(modifiers) = &modifiers {
        read = modifiers::apply(modifiers, &written, read)?;
    }
    let (triggers, mut metrics): (Vec<Trigger>, Vec<_>) = read.into_iter().unzip();
    let formula = triggers.iter().position(|trigger| matches!(trigger.scaler, Scaler::Formula(_)));
    let formula_inputs = metrics.split_off(formula.map_or(triggers.len(), |place| place + 1));
    if triggers.iter().all(|trigger| matches!(trigger.scaler, Scaler::Resource)) {
        if min_replicas == 0 {
            let complaint = "is 0 or absent, but cpu and memory triggers alone cannot wake a workload";
            spec.key("minReplicaCount").report(Gravity::Refused, complaint, "write 1, or add another trigger");
        }
        if fallback.is_some() {
            spec.key("fallback").report(Gravity::Refused, "needs a trigger other than cpu and memory", "remove it");
        }
    }
    Some(ScaledObjectSpec {
        hpa: HpaSpec { min_replicas: min_replicas.max(1), max_replicas, metrics, behavior },
        formula_inputs,
        triggers,
        polling_interval,
        cooldown,
        initial_cooldown,
        min_replicas,
        idle_replicas,
        fallback,
        overrides,
    })
}

/// The idle, least and greatest counts.
fn replica_counts(spec: &Field) -> (Option<i32>, i32, i32) {
    let idle = spec.key("idleReplicaCount").integer(NOT_NEGATIVE);
    let min = spec.key("minReplicaCount").integer(NOT_NEGATIVE);
    let max = spec.key("maxReplicaCount").integer(POSITIVE).unwrap_or(100);
    // KEDA compares with the HPA's minimum, but only if a minimum is written.
    let floor = min.map_or(0, |min| min.max(1));
    if floor > max {
        let complaint = format!("is {floor}, above `maxReplicaCount` of {max}");
        spec.key("minReplicaCount").report(Gravity::Refused, complaint, "lower the minimum or raise the maximum");
    }
    let (field, remedy) = (spec.key("idleReplicaCount"), "remove it, or write 0 with a `minReplicaCount` above 0");
    match idle {
        Some(idle) if idle >= floor => field.report(Gravity::Refused, "must be below `minReplicaCount`", remedy),
        Some(1..) => field.report(Gravity::Ignored, "only works as 0: the HPA undoes any other count", remedy),
        _ => {}
    }
    (idle, min.unwrap_or(0), max)
}

fn check_advanced(spec: &Field) {
    let advanced = spec.key("advanced");
    advanced.map(&["horizontalPodAutoscalerConfig", "restoreToOriginalReplicaCount", "scalingModifiers"]);
    advanced.key("restoreToOriginalReplicaCount").boolean();
    advanced.key("horizontalPodAutoscalerConfig").map(&["name", "behavior"]);
}

fn behavior(spec: &Field, overrides: Overrides) -> Option<Behavior> {
    let mut behavior = overrides.behavior(spec.node?)?;
    hpa::fill_behavior(&mut behavior);
    hpa::admit_behavior(&Field::root(&behavior, &format!("spec.{BEHAVIOR}"), spec.review))
}

fn fallback(field: &Field, modifiers: Option<&Field>) -> Option<Fallback> {
    field.map(&["failureThreshold", "replicas", "behavior"])?;
    let count = |key| field.key(key).required("3")?.integer(NOT_NEGATIVE);
    let (threshold, replicas) = (count("failureThreshold"), count("replicas"));
    let behavior = field.key("behavior").choice(&[
        ("static", FallbackBehavior::Static),
        ("currentReplicas", FallbackBehavior::CurrentReplicas),
        ("currentReplicasIfHigher", FallbackBehavior::CurrentReplicasIfHigher),
        ("currentReplicasIfLower", FallbackBehavior::CurrentReplicasIfLower),
        ("scalingModifiers", FallbackBehavior::ScalingModifiers),
    ]);
    match modifiers.map(|modifiers| modifiers.key("target").node.and_then(Node::text)) {
        None if behavior == Some(FallbackBehavior::ScalingModifiers) => {
            let complaint = "leaves failures to a formula, and there is none; it is simulated without a fallback";
            field.key("behavior").report(Gravity::Doubtful, complaint, "write `static`, or add the formula");
            return None;
        }
        // `HasValidFallback`.
        Some(Some(target)) if target.parse::<i64>().is_err() => {
            let complaint = "does nothing while the target of `scalingModifiers` is not a whole number";
            field.report(Gravity::Ignored, complaint, "multiply the formula and its target until it is one");
            return None;
        }
        _ => {}
    }
    Some(Fallback {
        failure_threshold: threshold?.unsigned_abs(),
        replicas: replicas?,
        behavior: behavior.unwrap_or(FallbackBehavior::Static),
    })
}

fn trigger_fields<'a>(spec: &Field<'a>) -> Option<Vec<Field<'a>>> {
    let list = spec.key("triggers");
    let triggers = list.required("[{type: prometheus, metadata: {...}}]")?.items();
    if triggers.is_empty() {
        return list.refuse("holds no trigger", "add one");
    }
    let mut names = std::collections::HashSet::new();
    for name in triggers.iter().map(|trigger| trigger.key("name")) {
        if name.string().is_some_and(|name| !name.is_empty() && !names.insert(name)) {
            name.report(Gravity::Refused, "is the name of an earlier trigger too", "give each trigger its own name");
        }
    }
    Some(triggers)
}
