//! Validates a spec by `pkg/apis/autoscaling/validation/validation.go` (1.34), and types it.

use super::{
    Behavior, HpaSpec, Metric, MetricSource, Policy, PolicyKind, SOURCES, ScalingRules, SelectPolicy, Target, stored,
};
use crate::document::Node;
use crate::k8s::field::{Field, NOT_NEGATIVE, POSITIVE, all};
use crate::k8s::has_placeholder;
use crate::k8s::metadata::{DNS_LABEL, is_dns_label, is_qualified_name};
use crate::k8s::{Gravity, Resource, Review};

const LONGEST_WINDOW: i32 = 3600;
const LONGEST_PERIOD: i32 = 1800;

/// `spec` has the shape of `autoscaling/v2`.
pub(in crate::k8s) fn admit(spec: &Node, review: &Review) -> Option<HpaSpec> {
    let spec = stored(spec);
    let spec = Field::root(&spec, "spec", review);
    spec.map(&["scaleTargetRef", "minReplicas", "maxReplicas", "metrics", "behavior"])?;
    scale_target(&spec.key("scaleTargetRef"));
    let min = spec.key("minReplicas").integer(NOT_NEGATIVE);
    let max = spec.key("maxReplicas").required("10").and_then(|max| max.integer(POSITIVE));
    if let (Some(min), Some(max)) = (min, max)
        && min > max
    {
        let complaint = format!("is {max}, below `minReplicas` of {min}");
        spec.key("maxReplicas").report(Gravity::Refused, complaint, "raise the maximum or lower the minimum");
    }
    let metrics = all(spec.key("metrics").items().iter().map(metric)).filter(|metrics| !metrics.is_empty());
    if min == Some(0) && metrics.as_ref().is_some_and(|metrics| metrics.iter().all(Metric::is_per_pod)) {
        spec.key("minReplicas").report(
            Gravity::Refused,
            "is 0, which needs an Object or External metric: without pods, nothing else can be measured",
            "write 1, or add such a metric",
        );
    }
    let behavior = admit_behavior(&spec.key("behavior"));
    Some(HpaSpec { min_replicas: min?, max_replicas: max?, metrics: metrics?, behavior })
}

fn scale_target(field: &Field) -> Option<()> {
    let kind = reference(field.required("{apiVersion: apps/v1, kind: Deployment, name: web}")?)?;
    if kind != "ReplicationController" {
        let has_group = |version: &str| version.split_once('/').is_some_and(|(group, _)| !group.is_empty());
        field.key("apiVersion").required("apps/v1")?.matching(has_group, "a group and a version, like apps/v1");
    }
    Some(())
}

/// Validates a reference to an object, and gives its kind.
fn reference<'a>(field: &Field<'a>) -> Option<&'a str> {
    field.map(&["apiVersion", "kind", "name"])?;
    field.key("apiVersion").matching(|version| version.matches('/').count() < 2, "free of a second `/`");
    path_segment(&field.key("name"), "web");
    for key in ["apiVersion", "kind", "name"] {
        field.key(key).matching(|word| !has_placeholder(word), "free of placeholders");
    }
    path_segment(&field.key("kind"), "Deployment")
}

/// A name that becomes part of a URL.
fn path_segment<'a>(field: &Field<'a>, example: &str) -> Option<&'a str> {
    let is_valid = |name: &str| !matches!(name, "." | "..") && !name.contains(['/', '%']);
    field.required(example)?.matching(is_valid, "a name without `/` or `%`")
}

fn metric(field: &Field) -> Option<Metric> {
    field.map(&["type", "resource", "containerResource", "pods", "object", "external"])?;
    let key = field.key("type").required("Resource")?.choice(&SOURCES)?;
    for (kind, other) in SOURCES.into_iter().filter(|(_, other)| *other != key && field.key(other).is_set()) {
        let remedy = format!("give it a list item of its own, with `type: {kind}`");
        field.key(other).report(Gravity::Refused, "does not go with the metric's `type`", remedy);
    }
    let body = field.key(key);
    body.required("{..., target: {...}}")?;
    let source = match key {
        "resource" => resource(body.map(&["name", "target"])?),
        "containerResource" => container_resource(body.map(&["name", "container", "target"])?),
        "pods" => identifier(body.map(&["metric", "target"])?).map(|name| MetricSource::Pods { name }),
        "external" => identifier(body.map(&["metric", "target"])?).map(|name| MetricSource::External { name }),
        _ => {
            body.map(&["describedObject", "metric", "target"])?;
            body.key("describedObject").required("{kind: Service, name: web}").and_then(reference);
            identifier(&body).map(|name| MetricSource::Object { name })
        }
    };
    let target = target(&body.key("target"), key);
    Some(Metric { source: source?, target: target? })
}

fn resource(body: &Field) -> Option<MetricSource> {
    let resource = Resource::named(body.key("name").required("cpu")?.string()?);
    Some(MetricSource::Resource { resource, container: None })
}

fn container_resource(body: &Field) -> Option<MetricSource> {
    let is_resource = |name: &str| {
        matches!(name, "cpu" | "memory" | "ephemeral-storage")
            || is_qualified_name(name) && (name.contains('/') || name.starts_with("hugepages-"))
    };
    let name = body.key("name").required("cpu")?.matching(is_resource, "a container's resource, like cpu or memory");
    let container = body.key("container").required("app")?.matching(is_dns_label, DNS_LABEL)?;
    Some(MetricSource::Resource { resource: Resource::named(name?), container: Some(container.to_owned()) })
}

fn identifier(body: &Field) -> Option<String> {
    let metric = body.key("metric");
    metric.required("{name: requests_per_second}")?.map(&["name", "selector"])?;
    // The API server checks a selector's types, and leaves its meaning to the controller.
    if let Some(selector) = metric.key("selector").map(&["matchLabels", "matchExpressions"]) {
        let mut strings: Vec<_> = selector.key("matchLabels").entries().into_iter().map(|(_, value)| value).collect();
        for expression in selector.key("matchExpressions").items() {
            expression.map(&["key", "operator", "values"]);
            strings.extend([expression.key("key"), expression.key("operator")]);
            strings.extend(expression.key("values").items());
        }
        strings.iter().for_each(|field| _ = field.string());
    }
    path_segment(&metric.key("name"), "requests_per_second").map(str::to_owned)
}

/// The target that the controller will use for a metric under the key `source`.
fn target(field: &Field, source: &str) -> Option<Target> {
    field.required("{type: AverageValue, averageValue: 100}")?;
    field.map(&["type", "averageUtilization", "averageValue", "value"])?;
    let faults = field.review.count();
    let kinds = ["Utilization", "AverageValue", "Value"].map(|kind| (kind, kind));
    let kind = field.key("type").required("Utilization").and_then(|kind| kind.choice(&kinds));
    let utilization = field.key("averageUtilization").integer(POSITIVE).map(Target::Utilization);
    let average = field.key("averageValue").positive_quantity().map(Target::AverageValue);
    let value = field.key("value").positive_quantity().map(Target::Value);
    if field.review.count() > faults {
        return None;
    }
    let (other_key, other) = match source {
        "pods" => {
            return average.or_else(|| field.refuse("has no `averageValue`", "add it: Pods metrics use no other"));
        }
        "object" | "external" => ("value", value),
        _ => ("averageUtilization", utilization),
    };
    match (average, other) {
        (None, None) => field.refuse(format!("has neither `{other_key}` nor `averageValue`"), "add one of them"),
        _ if source == "object" => Some(match kind? {
            "Value" => value.unwrap_or(Target::Unusable),
            "AverageValue" => average.unwrap_or(Target::Unusable),
            _ => Target::Unusable,
        }),
        (Some(_), Some(_)) => field.refuse(format!("has both `{other_key}` and `averageValue`"), "keep one of them"),
        _ => average.or(other),
    }
}

/// `field` holds a behavior whose defaults are filled in, or nothing.
pub(in crate::k8s) fn admit_behavior(field: &Field) -> Option<Behavior> {
    field.map(&["scaleUp", "scaleDown"])?;
    let (scale_up, scale_down) = (rules(&field.key("scaleUp")), rules(&field.key("scaleDown")));
    Some(Behavior { scale_up: scale_up?, scale_down: scale_down? })
}

fn rules(field: &Field) -> Option<ScalingRules> {
    field.map(&["stabilizationWindowSeconds", "selectPolicy", "policies", "tolerance"])?;
    let window = field.key("stabilizationWindowSeconds").seconds(0..=LONGEST_WINDOW);
    let choices = [("Max", SelectPolicy::Max), ("Min", SelectPolicy::Min), ("Disabled", SelectPolicy::Disabled)];
    let select = field.key("selectPolicy").choice(&choices);
    let tolerance = field.key("tolerance").quantity();
    if tolerance.is_some_and(|tolerance| tolerance.milli() < 0) {
        field.key("tolerance").report(Gravity::Refused, "is negative", "write a share, like 0.05 for 5%");
    }
    let faults = field.review.count();
    let policies = all(field.key("policies").items().iter().map(policy))?;
    if policies.is_empty() && field.review.count() == faults {
        return field.key("policies").refuse("is empty", "add a policy, or remove the key to get the default ones");
    }
    Some(ScalingRules { window, select: select?, policies, tolerance })
}

fn policy(field: &Field) -> Option<Policy> {
    field.map(&["type", "value", "periodSeconds"])?;
    let kinds = [("Pods", PolicyKind::Pods), ("Percent", PolicyKind::Percent)];
    let kind = field.key("type").required("Pods").and_then(|kind| kind.choice(&kinds));
    let value = field.key("value").required("4").and_then(|value| value.integer(POSITIVE));
    let period = field.key("periodSeconds").required("60")?.seconds(1..=LONGEST_PERIOD);
    Some(Policy { kind: kind?, value: value?, period: period? })
}
