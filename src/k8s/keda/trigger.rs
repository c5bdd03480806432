//! One trigger, and the HPA metric that KEDA makes of it.

use super::metadata_keys::{self, TRIGGER_KEYS};
use super::scalers::{self, Keys, Measure, target_key};
use super::{COMPOSITE, KafkaScaler, MODIFIERS, Scaler, Trigger, TriggerTargets};
use crate::base::{Quantity, Result, text};
use crate::document::Node;
use crate::k8s::cron::{self, CronWindow};
use crate::k8s::field::Field;
use crate::k8s::hpa::{Metric, MetricSource, Target};
use crate::k8s::{Gravity, Resource};
use std::collections::HashSet;

const ONE: Quantity = Quantity::from_milli(1000);

/// Each trigger's `name`, else its `type`; further unnamed ones of a type count on: `cron`, `cron-2`.
pub(crate) fn trigger_names(spec: &Node) -> Vec<String> {
    fn given(trigger: &Node) -> Option<String> {
        trigger.text_at("name").filter(|name| !name.is_empty()).map(str::to_owned)
    }
    let triggers = spec.items_at("triggers");
    let mut taken: HashSet<String> = triggers.iter().filter_map(given).collect();
    let mut free_name = |kind: &str| {
        let mut names = std::iter::once(kind.to_owned()).chain((2..).map(|number| format!("{kind}-{number}")));
        names.find(|name| taken.insert(name.clone())).unwrap_or_default()
    };
    let name = |trigger| given(trigger).unwrap_or_else(|| free_name(trigger.text_at("type").unwrap_or_default()));
    triggers.iter().map(name).collect()
}

/// The name of each metric whose target can be set, and that target's path in the spec.
pub(crate) fn target_paths(spec: &Node) -> Vec<(String, String)> {
    let has_formula = spec.text_at(&format!("{MODIFIERS}.formula")).is_some_and(|formula| !formula.is_empty());
    let triggers = trigger_names(spec).into_iter().zip(spec.items_at("triggers")).enumerate();
    let own = triggers.filter_map(|(index, (name, trigger))| {
        let is_in_force = !has_formula || matches!(trigger.text_at("type"), Some("cpu" | "memory"));
        Some((name, format!("triggers[{index}].metadata.{}", target_key(trigger).filter(|_| is_in_force)?)))
    });
    own.chain(has_formula.then(|| (COMPOSITE.to_owned(), format!("{MODIFIERS}.target")))).collect()
}

pub(super) fn admit_trigger(
    field: &Field,
    index: usize,
    name: String,
    targets: TriggerTargets,
    feeds_formula: bool,
) -> Option<(Trigger, Metric)> {
    field.map(&TRIGGER_KEYS)?;
    field.key("authenticationRef").map(&["name", "kind"]);
    let kind = field.key("type").required("prometheus")?.string()?;
    field.key("metadata").required("{}")?;
    let metadata = field.key("metadata").opaque();
    metadata_keys::report_unread(field, kind);
    let cached = field.key("useCachedMetrics").boolean().unwrap_or(false);
    if cached && matches!(kind, "cpu" | "memory" | "cron") {
        field.key("useCachedMetrics").report(Gravity::Refused, format!("does not go with {kind}"), "remove it");
    }
    let external = |level| external_metric(field, &name, level);
    let (scaler, metric, activation) = match kind {
        "cpu" | "memory" => (Scaler::Resource, resource_metric(field, kind)?, 0.0),
        "cron" => (cron_scaler(&metadata)?, external(ONE), 0.0),
        _ => {
            let keys = scalers::keys(field.node?);
            let scaler = live_scaler(kind, &metadata, keys.as_ref());
            // Under a formula a trigger needs no target, though Kafka's still caps its lag.
            let is_unused = feeds_formula && !matches!(scaler, Scaler::Kafka(_));
            let level =
                targets(&name).or(is_unused.then_some(ONE)).or_else(|| target_level(field, &name, keys.as_ref()))?;
            (scaler, external(level), activation(kind, &metadata, keys.as_ref()))
        }
    };
    let path = format!("triggers[{index}]");
    let query = ["query", "metricName"].into_iter().find_map(|key| metadata.node?.text_at(key));
    let query = query.unwrap_or_default().to_owned();
    Some((Trigger { name, kind: kind.to_owned(), path, scaler, query, activation, cached }, metric))
}

/// `owner` is what holds the `metricType`.
pub(super) fn external_metric(owner: &Field, name: &str, level: Quantity) -> Metric {
    let choices = [("AverageValue", true), ("Value", false)];
    let written = Some(owner.key("metricType")).filter(|field| field.scalar().is_some_and(|it| !it.is_empty()));
    let is_average = written.and_then(|field| field.choice(&choices)).unwrap_or(true);
    let target = if is_average { Target::AverageValue(level) } else { Target::Value(level) };
    Metric { source: MetricSource::External { name: name.to_owned() }, target }
}

fn live_scaler(kind: &str, metadata: &Field, keys: Option<&Keys>) -> Scaler {
    if matches!(kind, "kafka" | "apache-kafka") {
        let is_true = |key| metadata.key(key).node.and_then(Node::text).is_some_and(scalers::is_go_true);
        if is_true("limitToPartitionsWithLag") && is_true("allowIdleConsumers") {
            metadata.key("allowIdleConsumers").report(
                Gravity::Broken,
                "does not go with `limitToPartitionsWithLag`",
                "keep one",
            );
        }
        let asks_for_divisors = is_true("ensureEvenDistributionOfPartitions");
        let allows_idle_consumers = is_true("allowIdleConsumers") && !asks_for_divisors;
        return Scaler::Kafka(KafkaScaler { allows_idle_consumers, asks_for_divisors, partitions: None });
    }
    match keys.map(|keys| keys.measure) {
        Some(Measure::Other) | None => Scaler::Query,
        Some(measure) => Scaler::Queue { counts_in_flight: measure == Measure::Unfinished },
    }
}

/// A trigger's values are strings, which its scaler parses.
pub(super) fn number(field: &Field) -> Option<f64> {
    let written = field.node?.text().filter(|written| !written.is_empty())?;
    written.parse().ok().filter(|number: &f64| number.is_finite()).or_else(|| {
        field.refuse(format!("is {}, which is not a number", text::quoted(written)), "write it without a unit")
    })
}

fn count(field: &Field, example: &str) -> Option<i32> {
    let number = number(field.required(example)?)?;
    if number.fract() == 0.0 && (1.0..=f64::from(i32::MAX)).contains(&number) {
        return Some(number as i32);
    }
    field.refuse(format!("is {number}, but must be a whole number above 0"), format!("write one, like {example}"))
}

fn target_level(trigger: &Field, name: &str, keys: Option<&Keys>) -> Option<Quantity> {
    let ask = |field: Field, complaint: String| {
        let remedy = format!("give the value that it aims at: `metrics.{name}.target` in the scenario or with --set");
        field.report(Gravity::Unmodelled, complaint, remedy);
        // A stand-in, so that `check` can go on to the other rules.
        Some(ONE)
    };
    let Some(keys @ &Keys { target: key, .. }) = keys else {
        let kind = text::quoted(trigger.key("type").scalar()?);
        return ask(trigger.key("type"), format!("is {kind}, a scaler whose target hpasim cannot read"));
    };
    let metadata = trigger.key("metadata").opaque();
    check_choice_of_target(trigger, &metadata, key);
    let (field, from_env) = (metadata.key(key), metadata.key(&format!("{key}FromEnv")));
    let level = match keys.default_target {
        _ if from_env.is_set() && !field.is_set() => return ask(from_env, "is only known in the cluster".to_owned()),
        Some(default) if field.node.is_none_or(|node| node.text() == Some("")) => default,
        _ => number(field.required("\"100\"")?)?,
    };
    if keys.is_whole && level.fract() != 0.0 {
        return field.refuse(format!("is {level}, but this scaler only takes whole numbers"), "write a whole number");
    }
    target_quantity(&field, level)
}

/// For the scalers that have several keys for a target, of which `key` is read.
fn check_choice_of_target(trigger: &Field, metadata: &Field, key: &str) {
    let Some(node) = trigger.node else { return };
    let (written, mode) = (scalers::written_targets(node), metadata.key("mode"));
    match node.text_at("type").unwrap_or_default() {
        "rabbitmq" if written.contains(&"queueLength") && (mode.is_set() || written.len() > 1) => {
            let remedy = "write `mode: QueueLength` with `value`, and remove it";
            metadata.key("queueLength").report(Gravity::Broken, "does not go with `mode` or `value`", remedy);
        }
        "rabbitmq" if key == "value" => _ = mode.required("QueueLength"),
        kind if kind.starts_with("solace") && written.len() > 1 => {
            let complaint = format!("sets several targets, and only `{key}` is simulated");
            metadata.report(Gravity::Doubtful, complaint, "give each target a trigger of its own");
        }
        _ if key == "pendingEntriesCount" => {
            let complaint = "counts the entries that consumers hold, and is simulated as if they took all that wait";
            metadata.key(key).report(Gravity::Doubtful, complaint, "use `lagCount` to scale on the entries that wait");
        }
        _ => {}
    }
}

pub(super) fn target_quantity(field: &Field, level: f64) -> Option<Quantity> {
    if !(0.001..9e15).contains(&level) {
        return field.refuse(format!("is {level}, which an HPA cannot aim at"), "write a target from 0.001 to 9e15");
    }
    Some(Quantity::from_f64(level))
}

fn activation(kind: &str, metadata: &Field, keys: Option<&Keys>) -> f64 {
    let mut written = metadata.node.map(Node::entries).unwrap_or_default().iter().map(|(key, _)| key.as_str());
    let key = match keys {
        Some(keys) => written.find(|key| keys.activation == *key),
        // Every scaler names its threshold this way.
        None => written.find(|key| key.starts_with("activation") && !key.ends_with("FromEnv")),
    };
    key.and_then(|key| number(&metadata.key(key))).unwrap_or(if kind == "artemis-queue" { 10.0 } else { 0.0 })
}

fn resource_metric(trigger: &Field, kind: &str) -> Option<Metric> {
    let metadata = trigger.key("metadata").opaque();
    let mut target_type = trigger.key("metricType");
    if !target_type.is_set() && metadata.key("type").is_set() {
        target_type = metadata.key("type");
        let remedy = "move it beside the trigger's `type`, as `metricType`";
        target_type.report(Gravity::Forgiven, "was removed in KEDA 2.18; it is read as meant", remedy);
    }
    let value = metadata.key("value");
    let target = if target_type.required("Utilization")?.choice(&[("Utilization", true), ("AverageValue", false)])? {
        Target::Utilization(count(&value, "\"60\"")?)
    } else {
        Target::AverageValue(value.required("500m")?.positive_quantity()?)
    };
    let container = metadata.key("containerName").scalar().filter(|name| !name.is_empty()).map(str::to_owned);
    Some(Metric { source: MetricSource::Resource { resource: Resource::named(kind), container }, target })
}

fn cron_scaler(metadata: &Field) -> Option<Scaler> {
    fn parsed<T>(field: Field, example: &str, parse: fn(&str) -> Result<T>) -> Option<T> {
        parse(field.required(example)?.scalar()?).map_or_else(|cause| field.refuse_for(cause), Some)
    }
    let zone = parsed(metadata.key("timezone"), "Europe/Berlin", cron::time_zone);
    let start = parsed(metadata.key("start"), "0 8 * * *", cron::schedule);
    let end = parsed(metadata.key("end"), "0 18 * * *", cron::schedule);
    let desired = metadata.key("desiredReplicas");
    let desired_replicas = match desired.node.and_then(Node::text) {
        Some("0") => desired.refuse(
            "is 0, but a cron trigger can only ask for pods",
            "schedule the hours in which it is on: swap `start` and `end`, write the replicas for them, and set `minReplicaCount: 0`",
        ),
        _ => count(&desired, "\"10\""),
    };
    let schedule = CronWindow::new(zone?, start?, end?);
    if metadata.key("start").scalar() == metadata.key("end").scalar() {
        return metadata.key("end").refuse("is the same as `start`", "write when the window closes");
    }
    Some(Scaler::Cron { schedule, desired_replicas: desired_replicas? })
}
