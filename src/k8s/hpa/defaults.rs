//! The defaults of `pkg/apis/autoscaling/v2/defaults.go`, filled into the tree.

use super::{Policy, PolicyKind, SOURCES};
use crate::base::{Millis, Origin, Quantity};
use crate::document::{Node, Value};

/// The policies of a `behavior` that gives none for scaling up.
pub(crate) const DEFAULT_SCALE_UP_POLICIES: &[Policy] = &[
    Policy { kind: PolicyKind::Pods, value: 4, period: DEFAULT_PERIOD },
    Policy { kind: PolicyKind::Percent, value: 100, period: DEFAULT_PERIOD },
];
/// The policies of a `behavior` that gives none for scaling down.
pub(crate) const DEFAULT_SCALE_DOWN_POLICIES: &[Policy] =
    &[Policy { kind: PolicyKind::Percent, value: 100, period: DEFAULT_PERIOD }];
const DEFAULT_PERIOD: Millis = Millis::from_secs(15);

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
    for (direction, policies) in [("scaleUp", DEFAULT_SCALE_UP_POLICIES), ("scaleDown", DEFAULT_SCALE_DOWN_POLICIES)] {
        fill(behavior, direction, |origin| Node::map([], origin));
        let Some(rules) = behavior.get_mut(direction) else { continue };
        // The down window has no stored default: the controller's flag applies.
        if direction == "scaleUp" {
            fill(rules, "stabilizationWindowSeconds", |origin| Node::plain(0, origin));
        }
        fill(rules, "selectPolicy", |origin| Node::string("Max", origin));
        fill(rules, "policies", |origin| {
            Node::list(policies.iter().map(|policy| policy_node(policy, origin)).collect(), origin)
        });
        make_canonical(rules, "tolerance");
    }
}

fn policy_node(policy: &Policy, origin: &Origin) -> Node {
    let kind = Node::string(format!("{:?}", policy.kind), origin);
    let seconds = Node::plain(policy.period.0 / 1000, origin);
    Node::map([("type", kind), ("value", Node::plain(policy.value, origin)), ("periodSeconds", seconds)], origin)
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
