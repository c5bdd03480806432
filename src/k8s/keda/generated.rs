//! Objects made from a ScaledObject: the HPA that KEDA creates, and the spec as it can be applied.

use super::ScaledObjectSpec;
use crate::base::Origin;
use crate::document::{KeyPath, Node, Value};
use crate::k8s::Autoscaler;
use crate::k8s::hpa::{Metric, MetricSource, Target};

pub(crate) fn hpa_name(scaled_object: &Node) -> String {
    match scaled_object.text_at("spec.advanced.horizontalPodAutoscalerConfig.name").filter(|name| !name.is_empty()) {
        Some(name) => name.to_owned(),
        None => format!("keda-hpa-{}", scaled_object.text_at("metadata.name").unwrap_or_default()),
    }
}

/// The HPA's metadata and spec. External metrics have their triggers' names.
pub(crate) fn generated_hpa(autoscaler: &Autoscaler, scaled: &ScaledObjectSpec) -> (Node, Node) {
    let origin = &autoscaler.spec.origin;
    let word = |word: &str| Node::string(word, origin);
    let mut metadata = Node::map([("name", word(&hpa_name(&autoscaler.object)))], origin);
    if let Some(namespace) = &autoscaler.target.namespace {
        metadata.insert("namespace", word(namespace));
    }
    let target = [
        ("apiVersion", word(autoscaler.spec.text_at("scaleTargetRef.apiVersion").unwrap_or("apps/v1"))),
        ("kind", word(&autoscaler.target.kind)),
        ("name", word(&autoscaler.target.name)),
    ];
    let metrics = scaled.hpa.metrics.iter().map(|metric| metric_node(metric, origin)).collect();
    let spec = [
        ("scaleTargetRef", Node::map(target, origin)),
        ("minReplicas", Node::plain(scaled.hpa.min_replicas, origin)),
        ("maxReplicas", Node::plain(scaled.hpa.max_replicas, origin)),
        ("metrics", Node::list(metrics, origin)),
    ];
    let behavior = scaled.overrides.behavior(&autoscaler.spec).map(|behavior| ("behavior", behavior));
    (metadata, Node::map(spec.into_iter().chain(behavior), origin))
}

fn metric_node(metric: &Metric, origin: &Origin) -> Node {
    let word = |word: &str| Node::string(word, origin);
    let (key, mut source) = match &metric.source {
        MetricSource::Resource { resource, container: None } => ("resource", vec![("name", word(resource.name()))]),
        MetricSource::Resource { resource, container: Some(container) } => {
            ("containerResource", vec![("name", word(resource.name())), ("container", word(container))])
        }
        _ => ("external", vec![("metric", Node::map([("name", word(&metric.name()))], origin))]),
    };
    let level = match metric.target {
        Target::Utilization(percent) => Some(Node::plain(percent, origin)),
        Target::AverageValue(level) | Target::Value(level) => Some(word(&level.to_string())),
        Target::Unusable => None,
    };
    let (kind, field) = metric.target.type_and_field();
    source.extend(level.map(|level| ("target", Node::map([("type", word(kind)), (field, level)], origin))));
    Node::map([("type", word(metric.kind())), (key, Node::map(source, origin))], origin)
}

/// The spec with every value of a trigger or a formula a string, whatever a setting wrote, and no removed field.
pub(crate) fn applicable(spec: &Node) -> Node {
    let mut spec = spec.clone();
    for trigger in spec.get_mut("triggers").map(Node::items_mut).unwrap_or_default() {
        if matches!(trigger.text_at("type"), Some("cpu" | "memory"))
            && let Some(old) = trigger.get_mut("metadata").and_then(|metadata| metadata.remove("type"))
            && trigger.get("metricType").is_none()
        {
            trigger.insert("metricType", old);
        }
        trigger.get_mut("metadata").into_iter().for_each(quote_values);
    }
    spec.get_mut("advanced").and_then(|it| it.get_mut("scalingModifiers")).into_iter().for_each(quote_values);
    spec
}

fn quote_values(map: &mut Node) {
    let Value::Map(entries) = &mut map.value else { return };
    for (_, node) in entries {
        if let Value::Scalar { plain, .. } = &mut node.value {
            *plain = false;
        }
    }
}

/// Whether KEDA takes only text at this path of a spec, even for a number.
pub(crate) fn is_text(path: &KeyPath) -> bool {
    let path = path.to_string();
    path.contains("].metadata") || path.starts_with("advanced.scalingModifiers")
}
