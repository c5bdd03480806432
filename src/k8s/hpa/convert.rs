//! Brings a spec of any version into the shape of `autoscaling/v2`, keeping the user's lines.
//!
//! Follows `pkg/apis/autoscaling/{v1,v2beta1}/conversion.go`. It goes by the fields that it finds,
//! so that those of another version than the declared one are read as meant.

use super::{SOURCES, VERSION, defaults};
use crate::document::{Node, Value, parse_value};
use crate::k8s::field::Field;
use crate::k8s::metadata::{ALPHA_ANNOTATIONS, annotation};
use crate::k8s::{Gravity, Review};

#[derive(Clone, Copy, PartialEq)]
enum Version {
    V1,
    V2beta1,
    V2beta2,
    V2,
}

const VERSIONS: [(&str, Version); 4] = [
    ("autoscaling/v1", Version::V1),
    ("autoscaling/v2beta1", Version::V2beta1),
    ("autoscaling/v2beta2", Version::V2beta2),
    (VERSION, Version::V2),
];
const CPU_PERCENTAGE: &str = "targetCPUUtilizationPercentage";

pub(in crate::k8s) fn convert(object: &Node, review: &Review) -> Node {
    let root = Field::root(object, "", review);
    let version = version(&root.key("apiVersion"));
    let written = root.key("spec");
    let mut spec = written.node.cloned().unwrap_or_else(|| Node::map([], &object.origin));
    if !spec.is_map() {
        return spec;
    }
    report_foreign_fields(&written, version);
    // No server that had the removed versions asked for the target's group.
    if matches!(version, Version::V2beta1 | Version::V2beta2)
        && let Some(target) =
            spec.get_mut("scaleTargetRef").filter(|target| target.is_map() && target.get("apiVersion").is_none())
    {
        let complaint = "is missing, which Kubernetes 1.34 refuses; it is read as apps/v1";
        written.key("scaleTargetRef").key("apiVersion").report(Gravity::Forgiven, complaint, "add it");
        target.insert("apiVersion", Node::string("apps/v1", &target.origin));
    }
    for (index, metric) in spec.get_mut("metrics").map(Node::items_mut).unwrap_or_default().iter_mut().enumerate() {
        if modernize(metric) && version != Version::V2beta1 {
            let metric = Field::root(metric, &format!("spec.metrics[{index}]"), review);
            forgive(&metric, "autoscaling/v2beta1", "write `target: {type: ..., ...}` and `metric: {name: ...}`");
        }
    }
    if version == Version::V1
        && spec.get("metrics").is_none()
        && let Some(mut metrics) = json_annotation(object, "metrics", review).filter(|list| !list.items().is_empty())
    {
        metrics.items_mut().iter_mut().for_each(|metric| _ = modernize(metric));
        spec.insert("metrics", metrics);
    }
    if matches!(version, Version::V1 | Version::V2beta1)
        && spec.get("behavior").is_none()
        && let Some(behavior) = json_annotation(object, "behavior", review).and_then(annotated_behavior)
    {
        spec.insert("behavior", behavior);
    }
    if let Some(percent) = take(&mut spec, CPU_PERCENTAGE) {
        add_cpu_metric(&mut spec, percent, version);
    }
    defaults::fill_metrics(&mut spec);
    spec
}

fn version(field: &Field) -> Version {
    let version = field.required(VERSION).and_then(|field| field.choice(&VERSIONS)).unwrap_or(Version::V2);
    let (release, remedy) = match version {
        Version::V2beta1 => ("1.25", "move to autoscaling/v2; `hpasim check --json` prints the converted spec"),
        Version::V2beta2 => ("1.26", "write autoscaling/v2, which has the same fields"),
        Version::V1 | Version::V2 => return version,
    };
    let name = field.scalar().unwrap_or_default();
    let complaint = format!("{name} was removed in Kubernetes {release}; it is read as meant");
    field.report(Gravity::Forgiven, complaint, remedy);
    version
}

fn report_foreign_fields(spec: &Field, version: Version) {
    let too_new: &[&str] = match version {
        Version::V1 => &["metrics", "behavior"],
        Version::V2beta1 => &["behavior"],
        Version::V2beta2 | Version::V2 => &[],
    };
    for key in too_new {
        forgive(&spec.key(key), VERSION, "write `apiVersion: autoscaling/v2`");
    }
    if version != Version::V1 {
        let remedy = "write it under `metrics`, as a Resource metric on cpu with a Utilization target";
        forgive(&spec.key(CPU_PERCENTAGE), "autoscaling/v1", remedy);
    }
}

fn forgive(field: &Field, home: &str, remedy: &str) {
    if field.is_set() {
        let complaint =
            format!("belongs to {home}: a cluster refuses it, or drops it if validation is off; it is read as meant");
        field.report(Gravity::Forgiven, complaint, remedy);
    }
}

fn add_cpu_metric(spec: &mut Node, percent: Node, version: Version) {
    let metrics = spec.entry("metrics", &percent.origin);
    let has_cpu = metrics.items().iter().any(|metric| metric.text_at("resource.name") == Some("cpu"));
    match &mut metrics.value {
        Value::Null => metrics.value = Value::List(vec![defaults::cpu_metric(percent)]),
        Value::List(items) if version == Version::V1 || !has_cpu => items.push(defaults::cpu_metric(percent)),
        _ => {}
    }
}

/// The JSON in one of the annotations that carry what an old version has no field for.
pub(super) fn json_annotation(object: &Node, name: &str, review: &Review) -> Option<Node> {
    let key = format!("{ALPHA_ANNOTATIONS}{name}");
    let node = annotation(object, &key)?;
    let written = node.text()?;
    if let Err(cause) = serde_json::from_str::<serde::de::IgnoredAny>(written) {
        let complaint = format!("is not JSON ({cause}), so the API server ignores it");
        Field::root(node, &key, review).report(Gravity::Ignored, complaint, "move it to an autoscaling/v2 spec");
        return None;
    }
    parse_value(written, &node.origin).ok()
}

/// The annotation is read without regard to case, and drops what it does not know.
fn annotated_behavior(mut behavior: Node) -> Option<Node> {
    fn respell(node: &mut Node) {
        const KEYS: [&str; 9] = [
            "scaleUp",
            "scaleDown",
            "stabilizationWindowSeconds",
            "selectPolicy",
            "policies",
            "tolerance",
            "type",
            "value",
            "periodSeconds",
        ];
        node.items_mut().iter_mut().for_each(respell);
        let Value::Map(entries) = &mut node.value else { return };
        entries.retain_mut(|(key, child)| {
            let Some(known) = KEYS.iter().find(|known| known.eq_ignore_ascii_case(key)) else { return false };
            *key = (*known).to_owned();
            respell(child);
            !child.is_null()
        });
    }
    respell(&mut behavior);
    (!behavior.entries().is_empty()).then_some(behavior)
}

/// Rewrites the fields of `autoscaling/v2beta1` in a metric, and tells whether there were any.
pub(super) fn modernize(metric: &mut Node) -> bool {
    let written = metric.clone();
    for (_, key) in SOURCES {
        let Some(source) = metric.get_mut(key) else { continue };
        if key == "object" && source.at("target.kind").is_some() && source.get("describedObject").is_none() {
            take(source, "target").into_iter().for_each(|described| source.insert("describedObject", described));
        }
        for (old, new) in [("metricName", "name"), ("selector", "selector"), ("metricSelector", "selector")] {
            if let Some(value) = take(source, old) {
                source.entry("metric", &value.origin).insert(new, value.clone());
            }
        }
        // Stored Object metrics carry `targetValue: "0"` beside their average.
        if key == "object" && source.get("averageValue").is_some() {
            source.remove("targetValue");
        }
        for (old, new, kind) in [
            ("targetAverageValue", "averageValue", "AverageValue"),
            ("averageValue", "averageValue", "AverageValue"),
            ("targetValue", "value", "Value"),
            ("targetAverageUtilization", "averageUtilization", "Utilization"),
        ] {
            if (old != "averageValue" || key == "object")
                && let Some(value) = take(source, old)
            {
                let target = source.entry("target", &value.origin);
                target.insert("type", Node::string(kind, &value.origin));
                target.insert(new, value);
            }
        }
    }
    *metric != written
}

fn take(map: &mut Node, key: &str) -> Option<Node> {
    map.remove(key).filter(|node| !node.is_null())
}
