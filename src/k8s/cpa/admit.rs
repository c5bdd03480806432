//! Validates a configuration as the CPA's `linearcontroller` and `laddercontroller` do, and types it.

use super::{CpaMode, CpaSpec, LADDER_KEYS, LINEAR_KEYS, Ladder, Linear};
use crate::base::Millis;
use crate::document::Node;
use crate::k8s::field::{Field, NOT_NEGATIVE, POSITIVE};
use crate::k8s::{Gravity, Review};

pub(in crate::k8s) fn admit(spec: &Node, review: &Review) -> Option<CpaSpec> {
    let faults = review.count();
    let spec = Field::root(spec, "cpa", review).opaque();
    spec.map(&["linear", "ladder", "pollPeriodSeconds", "nodeLabels"])?;
    let (mode, params) = match (spec.key("linear"), spec.key("ladder")) {
        (params, other) if params.is_set() && !other.is_set() => (CpaMode::Linear(linear(&params)?), params),
        (other, params) if params.is_set() && !other.is_set() => (CpaMode::Ladder(ladder(&params)?), params),
        (params, _) if params.is_set() => return params.refuse("is given beside `ladder`", "keep one of them"),
        _ => return spec.refuse("has neither `linear` nor `ladder`", "give its ConfigMap too, with one of those keys"),
    };
    let read = CpaSpec {
        mode,
        include_unschedulable_nodes: params.key("includeUnschedulableNodes").boolean().unwrap_or(false),
        poll_period: spec.key("pollPeriodSeconds").seconds(POSITIVE).unwrap_or(Millis::from_secs(10)),
        node_labels: spec.key("nodeLabels").scalar().filter(|labels| !labels.is_empty()).map(str::to_owned),
    };
    (!review.is_unusable_since(faults)).then_some(read)
}

fn linear(params: &Field) -> Option<Linear> {
    params.map(&LINEAR_KEYS)?;
    let faults = params.review.count();
    let ratio = |key| match params.key(key).number() {
        Some(ratio) if ratio < 0.0 => params.key(key).refuse("is negative", "write a number above 0, or remove it"),
        ratio => ratio,
    };
    let linear = Linear {
        cores_per_replica: ratio("coresPerReplica").unwrap_or(0.0),
        nodes_per_replica: ratio("nodesPerReplica").unwrap_or(0.0),
        min: go_integer(&params.key("min")).unwrap_or(0).max(1),
        max: go_integer(&params.key("max")).filter(|max| *max > 0),
        prevent_single_point_failure: params.key("preventSinglePointFailure").boolean().unwrap_or(false),
    };
    if linear.cores_per_replica == 0.0 && linear.nodes_per_replica == 0.0 && params.review.count() == faults {
        return params.refuse("has neither `coresPerReplica` nor `nodesPerReplica`", "set one of them above 0");
    }
    if linear.max.is_some_and(|max| max < linear.min) {
        return params.key("max").refuse(format!("is below `min` of {}", linear.min), "raise it, or write 0 for none");
    }
    Some(linear)
}

fn ladder(params: &Field) -> Option<Ladder> {
    params.map(&LADDER_KEYS)?;
    let steps = |key| {
        let mut steps: Vec<_> = params.key(key).items().iter().map(step).collect();
        steps.sort_by_key(|(threshold, _)| *threshold);
        steps
    };
    Some(Ladder { cores_to_replicas: steps("coresToReplicas"), nodes_to_replicas: steps("nodesToReplicas") })
}

/// Go decodes a step into an array of two, padding it with zeros or cutting it short.
fn step(field: &Field) -> (i64, i32) {
    let numbers = field.items();
    let number = |index: usize| numbers.get(index).and_then(go_integer).unwrap_or(0);
    let (threshold, replicas) = (number(0), number(1));
    if numbers.len() != 2 {
        let complaint = format!("is not a pair; the CPA reads it as [{threshold}, {replicas}]");
        field.report(Gravity::Ignored, complaint, "write [threshold, replicas]");
    }
    (threshold.into(), replicas)
}

/// Go's JSON decoder takes neither `20.0` nor `2e1` for an integer.
fn go_integer(field: &Field) -> Option<i32> {
    let number = field.integer(NOT_NEGATIVE)?;
    if field.scalar()?.contains(['.', 'e', 'E']) {
        return field.refuse("is written as a fraction, which the CPA cannot read", format!("write {number}"));
    }
    Some(number)
}
