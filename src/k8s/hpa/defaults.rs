//! The defaults of `pkg/apis/autoscaling/v2/defaults.go`, filled into the tree.

use super::SOURCES;
use crate::base::{Origin, Quantity};
use crate::document::{Node, Value};

/// A spec in the shape of `autoscaling/v2` as the API server stores it. Faults are left as they are.
pub(crate) fn stored(spec: &Node) -> Node {
    let mut spec = spec.clone();
    fill(&mut spec, "minReplicas", |origin| Node::plain(1, origin));
    fill_metrics(&mut spec);
    for metric in spec.get_mut("metrics").map(Node::items_mut).unwrap_or_default() {
        for (_, key) in SOURCES {
            if let Some(target) = metric.get_mut(key).and_then(|source| source.get_mut("target")) {
                make_canonical(target, "value");
                make_canonical(target, "averageValue");
            }
        }
    }
    if let Some(behavior) = spec.get_mut("behavior") {
        fill_behavior(behavior);
    }
    spec
}

/// No metrics means CPU at 80%.
pub(super) fn fill_metrics(spec: &mut Node) {
    if spec.get("metrics").is_some_and(|metrics| metrics.value == Value::List(Vec::new())) {
        spec.remove("metrics");
    }
    fill(spec, "metrics", |origin| Node::list(vec![cpu_metric(Node::plain(80, origin))], origin));
}

pub(super) fn cpu_metric(percent: Node) -> Node {
    let origin = &percent.origin.clone();
    let target = Node::map([("type", Node::string("Utilization", origin)), ("averageUtilization", percent)], origin);
    let resource = Node::map([("name", Node::string("cpu", origin)), ("target", target)], origin);
    Node::map([("type", Node::string("Resource", origin)), ("resource", resource)], origin)
}

pub(crate) fn fill_behavior(behavior: &mut Node) {
    let directions: [(_, &[_]); 2] =
        [("scaleUp", &[("Pods", 4), ("Percent", 100)]), ("scaleDown", &[("Percent", 100)])];
    for (direction, policies) in directions {
        fill(behavior, direction, |origin| Node::map([], origin));
        let Some(rules) = behavior.get_mut(direction) else { continue };
        // The down window has no stored default: the controller's flag applies.
        if direction == "scaleUp" {
            fill(rules, "stabilizationWindowSeconds", |origin| Node::plain(0, origin));
        }
        fill(rules, "selectPolicy", |origin| Node::string("Max", origin));
        fill(rules, "policies", |origin| {
            Node::list(policies.iter().map(|(kind, value)| policy(kind, *value, origin)).collect(), origin)
        });
        make_canonical(rules, "tolerance");
    }
}

fn policy(kind: &str, value: i32, origin: &Origin) -> Node {
    let number = |number| Node::plain(number, origin);
    Node::map([("type", Node::string(kind, origin)), ("value", number(value)), ("periodSeconds", number(15))], origin)
}

fn fill(map: &mut Node, key: &str, default: impl FnOnce(&Origin) -> Node) {
    if map.is_map() && map.get(key).is_none() {
        map.insert(key, default(&map.origin));
    }
}

fn make_canonical(map: &mut Node, key: &str) {
    if let Some(node) = map.get_mut(key)
        && let Some(quantity) = node.text().and_then(|written| written.parse::<Quantity>().ok())
    {
        *node = Node::string(quantity.to_string(), &node.origin);
    }
}
