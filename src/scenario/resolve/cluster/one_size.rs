//! A cluster that is given by `coresPerNode`: one group of one type, without a price.

use super::catalog::Nodes;
use super::instance_types::{DEFAULT_PODS, InstanceType};
use super::pools::{Machine, PoolKind, PoolSource};
use crate::base::{Millis, Notes, Quantity, Result};
use crate::controller::nodes::NodeGroup;
use crate::load::{Load, Shape};
use crate::scenario::format::{ClusterFile, WordOr};
use crate::scenario::resolve::{Context, Scope, checked_count, load};
use crate::scenario::{MOST_REPLICAS, node_count};

pub(super) fn nodes(context: &Context<'_>, scope: &Scope<'_>, given: &ClusterFile, notes: &mut Notes) -> Result<Nodes> {
    let instance_type = instance_type(scope, given, notes)?;
    let mut group = NodeGroup { min: 0, max: MOST_REPLICAS, priority: 0 };
    let (counts, first) = match (&given.nodes, given.autoscaler.as_ref().and_then(|it| Some((it.min, it.max?)))) {
        (Some(WordOr::Word(count)), None) if given.autoscaler.is_none() => {
            let count = checked_count(scope, "nodes", *count)?;
            (Some(Load::of(vec![Shape::held([(Millis::ZERO, count.into())])])), None)
        }
        (Some(WordOr::Map(shapes)), None) if shapes.unit.is_some() => {
            return Err(scope.error("nodes.unit", "does not apply to nodes").fix("remove it"));
        }
        (Some(WordOr::Map(shapes)), None) if given.autoscaler.is_none() => {
            (Some(load::plan(context, &scope.below("nodes"), shapes, "", MOST_REPLICAS.into(), notes)?), None)
        }
        (None | Some(WordOr::Word(_)), Some((min, max))) => {
            (group.min, group.max) = (scope.or_assume(notes, "autoscaler.min", min, 1, "the default"), max);
            scope.within("autoscaler.max", max.into(), f64::from(group.min.max(1))..=MOST_REPLICAS.into())?;
            let Some(WordOr::Word(count)) = given.nodes else {
                return Ok(one_group(instance_type, group, given, None, 0));
            };
            (None, Some(scope.within("nodes", count.into(), group.min.into()..=max.into())?))
        }
        _ => {
            return Err(scope
                .error("", "needs either `nodes` or `autoscaler` with its `max` to give its size")
                .fix("write `nodes: {shapes: [{constant: 20}]}` or `autoscaler: {min: 3, max: 100}`"));
        }
    };
    let first = node_count(first.or(counts.as_ref().map(Load::first)).unwrap_or_default());
    Ok(one_group(instance_type, group, given, counts, first))
}

fn one_group(
    instance_type: InstanceType,
    group: NodeGroup,
    given: &ClusterFile,
    counts: Option<Load>,
    first: u32,
) -> Nodes {
    let zones = 0..given.zones.len().max(1);
    let machines: Vec<_> = zones.map(|zone| Machine { instance_type: 0, zone, is_spot: false }).collect();
    let pool = PoolSource {
        name: "nodes".to_owned(),
        labels: Default::default(),
        taints: Vec::new(),
        kind: PoolKind::Group(group),
        first_nodes: machines.iter().copied().cycle().take(first as usize).collect(),
        machines,
    };
    Nodes {
        types: vec![instance_type],
        zones: given.zones.clone(),
        pools: vec![pool],
        counts,
        has_first_nodes_given: given.nodes.is_some(),
        is_of_one_size: true,
    }
}

fn instance_type(scope: &Scope<'_>, given: &ClusterFile, notes: &mut Notes) -> Result<InstanceType> {
    let cores =
        scope.or_assume(notes, "coresPerNode", given.cores_per_node, Quantity::from_milli(16_000), "a common size");
    let cpu = scope.within("coresPerNode", cores.as_f64(), 0.001..=1e6)?;
    if given.memory_per_node.is_none() {
        notes.assume(scope.key("memoryPerNode"), "unlimited", "pods need room by their CPU requests alone");
    }
    let pods = scope.or_assume(notes, "podsPerNode", given.pods_per_node, DEFAULT_PODS, "the kubelet's default");
    scope.within("podsPerNode", pods.into(), 1.0..=MOST_REPLICAS.into())?;
    let memory =
        given.memory_per_node.map(|memory| scope.within("memoryPerNode", memory.as_f64(), 1.0..=1e15)).transpose()?;
    Ok(InstanceType {
        name: String::new(),
        origin: scope.origin("").clone(),
        cpu,
        memory,
        pods,
        devices: given.devices_per_node.clone(),
        capacity: [cpu, memory.unwrap_or(0.0)],
        price: None,
        spot_price: None,
        labels: Default::default(),
    })
}
