//! What the controller last wrote into an HPA, as a dump from a cluster shows it.

use super::SOURCES;
use super::convert::{json_annotation, modernize};
use crate::base::Quantity;
use crate::document::Node;
use crate::k8s::Review;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct HpaStatus {
    /// Both are `None` in a description that lacks its line of pods.
    pub(crate) current_replicas: Option<i32>,
    pub(crate) desired_replicas: Option<i32>,
    /// One for each metric of the spec, in its order; empty where the controller had no value.
    pub(crate) metrics: Vec<CurrentValue>,
    pub(crate) conditions: Vec<StatusCondition>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct CurrentValue {
    pub(crate) utilization: Option<i32>,
    pub(crate) average_value: Option<Quantity>,
    pub(crate) value: Option<Quantity>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct StatusCondition {
    /// Its `type`, such as `ScalingActive`.
    pub(crate) kind: String,
    pub(crate) is_true: bool,
    pub(crate) reason: String,
    pub(crate) message: String,
}

/// `None` for a status that no controller has written, as `kubectl autoscale --dry-run` leaves it.
pub(crate) fn status(object: &Node, spec: &Node) -> Option<HpaStatus> {
    let status = object.get("status")?;
    let list = |key, annotation| {
        let list = status.get(key).cloned().or_else(|| json_annotation(object, annotation, &Review::default()));
        list.map_or_else(Vec::new, |list| list.items().to_vec())
    };
    let mut readings = list("currentMetrics", "current-metrics");
    readings.iter_mut().for_each(|reading| _ = modernize(reading));
    let count = |key| status.get(key).and_then(|count| count.decode().ok());
    let mut current = |metric: &Node| {
        // Each reading is used once, since metrics that differ only in their selector share a name.
        match readings.iter().position(|reading| identity(reading) == identity(metric)) {
            Some(index) => current_value(&readings.remove(index)),
            None if metric.text_at("resource.name") == Some("cpu") => {
                CurrentValue { utilization: count("currentCPUUtilizationPercentage"), ..CurrentValue::default() }
            }
            None => CurrentValue::default(),
        }
    };
    let status = HpaStatus {
        // The API server leaves out a current count of zero, and never the desired one.
        current_replicas: count("currentReplicas").or(count("desiredReplicas").map(|_| 0)),
        desired_replicas: count("desiredReplicas"),
        metrics: spec.items_at("metrics").iter().map(&mut current).collect(),
        conditions: list("conditions", "conditions").iter().map(condition).collect(),
    };
    let has_pods = status.current_replicas.max(status.desired_replicas) > Some(0);
    let has_values = status.metrics.iter().any(|value| *value != CurrentValue::default());
    (has_pods || has_values || !status.conditions.is_empty()).then_some(status)
}

fn source(metric: &Node) -> Option<(&'static str, &Node)> {
    SOURCES.into_iter().find_map(|(_, key)| Some((key, metric.get(key)?)))
}

fn identity(metric: &Node) -> Option<(&'static str, [Option<&str>; 3])> {
    source(metric).map(|(key, source)| (key, ["name", "container", "metric.name"].map(|path| source.text_at(path))))
}

fn current_value(reading: &Node) -> CurrentValue {
    fn first<T: serde::de::DeserializeOwned>(reading: &Node, paths: &[&str]) -> Option<T> {
        paths.iter().find_map(|path| source(reading)?.1.at(path)?.decode().ok())
    }
    CurrentValue {
        utilization: first(reading, &["current.averageUtilization", "currentAverageUtilization"]),
        // An old Object reading calls it `averageValue`, which `modernize` takes for a target.
        average_value: first(reading, &["current.averageValue", "currentAverageValue", "target.averageValue"]),
        value: first(reading, &["current.value", "currentValue"]),
    }
}

fn condition(node: &Node) -> StatusCondition {
    let text = |key| node.text_at(key).unwrap_or_default().to_owned();
    StatusCondition {
        kind: text("type"),
        is_true: text("status").eq_ignore_ascii_case("true"),
        reason: text("reason"),
        message: text("message"),
    }
}
