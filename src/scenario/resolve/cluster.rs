//! The nodes, and the counts at time zero that depend on them.

use super::scope::parts;
use super::{Context, MOST_STEPS, Scope, checked_count, load};
use crate::base::{Millis, Notes, Quantity, Result, text};
use crate::controller::cluster_autoscaler::{ClusterAutoscalerFlags, nodes_for};
use crate::controller::cpa;
use crate::load::{Load, Shape};
use crate::scenario::format::{ClusterFile, NodeAutoscalerFile, ScenarioFile, WordOr};
use crate::scenario::{
    ClusterPlan, Draft, MOST_REPLICAS, NodeSize, NodeSupply, PodModel, Selected, ServicePlan, node_count,
};

/// A CPA's pods need nodes, and more nodes make it add pods. This many rounds are enough for the two to agree.
const SETTLING_ROUNDS: usize = 20;

/// Plans the cluster, and sets the first replicas of the services that only a CPA scales.
pub(super) fn plan(
    context: &Context<'_>,
    draft: &Draft,
    file: &ScenarioFile,
    selection: &[Selected],
    services: &mut [ServicePlan],
    notes: &mut Notes,
) -> Result<Option<ClusterPlan>> {
    let Some(given) = &file.cluster else { return Ok(None) };
    let scope = Scope::top(&draft.document).below("cluster");
    let node = node_size(&scope, given, notes)?;
    services.iter().try_for_each(|service| check_fit(&scope, &node, &service.name, service.config.pod()))?;
    let requested = services.iter().flat_map(|service| service.config.pod().devices.keys());
    for name in requested.filter(|name| !node.devices.contains_key(*name)) {
        let name = text::printable(name);
        notes.warn(format!("here a node never runs out of {name}; add `cluster.devicesPerNode: {{{name}: 4}}`"));
    }
    let supply = match (&given.nodes, &given.autoscaler) {
        (Some(WordOr::Word(count)), None) => NodeSupply::Given(Load::of(vec![Shape::held([(
            Millis::ZERO,
            checked_count(&scope, "nodes", *count)?.into(),
        )])])),
        (Some(WordOr::Map(shapes)), None) if shapes.unit.is_some() => {
            return Err(scope.error("nodes.unit", "does not apply to nodes").fix("remove it"));
        }
        (Some(WordOr::Map(shapes)), None) => {
            NodeSupply::Given(load::plan(context, &scope.below("nodes"), shapes, "", MOST_REPLICAS.into(), notes)?)
        }
        (None | Some(WordOr::Word(_)), Some(autoscaler)) => {
            NodeSupply::Autoscaled(autoscaler_settings(context, &scope.below("autoscaler"), autoscaler, notes)?)
        }
        _ => {
            return Err(scope
                .error("", "needs either `nodes` or `autoscaler` to give its size")
                .fix("write `nodes: {shapes: [{constant: 20}]}` or `autoscaler: {min: 3, max: 100}`"));
        }
    };

    let has_replicas = |selected| parts(draft, file, selected).is_some_and(|(_, own)| own.workload.replicas.is_some());
    let follows_nodes: Vec<bool> = selection
        .iter()
        .zip(&*services)
        .map(|(selected, service)| !has_replicas(selected) && service.config.scalers.hpa.is_none())
        .collect();
    let mut initial_nodes = 0;
    for _ in 0..SETTLING_ROUNDS {
        initial_nodes = match &supply {
            NodeSupply::Given(nodes) => node_count(nodes.first()),
            NodeSupply::Autoscaled(settings) if let Some(WordOr::Word(count)) = given.nodes => {
                scope.within("nodes", count.into(), settings.min.into()..=settings.max.into())? as u32
            }
            NodeSupply::Autoscaled(settings) => {
                let room = services.iter().map(|service| {
                    f64::from(service.initial_replicas) / f64::from(service.config.pod().pods_per_node(&node))
                });
                nodes_for(room.sum()).clamp(settings.min, settings.max)
            }
        };
        for (service, _) in services.iter_mut().zip(&follows_nodes).filter(|(_, follows)| **follows) {
            if let Some(spec) = service.config.scalers.cpas.last() {
                let size = node.times(initial_nodes);
                service.initial_replicas = cpa::decide(spec, size, size).replicas.min(MOST_REPLICAS as i32);
            }
        }
    }
    if given.nodes.is_none() {
        notes.assume(scope.key("nodes"), initial_nodes, "the nodes at time zero: just enough for the first pods");
    }
    Ok(Some(ClusterPlan { node, supply, initial_nodes }))
}

fn node_size(scope: &Scope<'_>, given: &ClusterFile, notes: &mut Notes) -> Result<NodeSize> {
    let cores =
        scope.or_assume(notes, "coresPerNode", given.cores_per_node, Quantity::from_milli(16_000), "a common size");
    scope.within("coresPerNode", cores.as_f64(), 0.001..=1e6)?;
    if given.memory_per_node.is_none() {
        notes.assume(scope.key("memoryPerNode"), "unlimited", "pods need room by their CPU requests alone");
    }
    let pods = scope.or_assume(notes, "podsPerNode", given.pods_per_node, 110, "the kubelet's default");
    scope.within("podsPerNode", pods.into(), 1.0..=MOST_REPLICAS.into())?;
    let memory =
        given.memory_per_node.map(|memory| scope.within("memoryPerNode", memory.as_f64(), 1.0..=1e15)).transpose()?;
    Ok(NodeSize { millicores: cores.milli(), memory, devices: given.devices_per_node.clone(), pods })
}

pub(super) fn check_fit(scope: &Scope<'_>, node: &NodeSize, service: &str, pod: &PodModel) -> Result<()> {
    if pod.pods_per_node(node) > 0 {
        return Ok(());
    }
    Err(scope
        .error("", format!("has nodes too small for one pod of {}", text::quoted(service)))
        .fix("raise `coresPerNode`, `memoryPerNode` or `devicesPerNode`, or lower the requests"))
}

fn autoscaler_settings(
    context: &Context<'_>,
    scope: &Scope<'_>,
    given: &NodeAutoscalerFile,
    notes: &mut Notes,
) -> Result<ClusterAutoscalerFlags> {
    const DEFAULT: &str = "the Cluster Autoscaler's default";
    let minutes = |count: i64| Millis::from_secs(60 * count);
    let min = scope.or_assume(notes, "min", given.min, 1, "the default");
    scope.within("max", given.max.into(), f64::from(min.max(1))..=MOST_REPLICAS.into())?;
    let scan_interval = scope.or_assume(notes, "scanInterval", given.scan_interval, Millis::from_secs(10), DEFAULT);
    let threshold = scope.or_assume(notes, "utilizationThreshold", given.utilization_threshold, 0.5, DEFAULT);
    Ok(ClusterAutoscalerFlags {
        min,
        max: given.max,
        provision_time: scope.or_assume(
            notes,
            "provisionTime",
            given.provision_time,
            minutes(3),
            "from the order to a schedulable node",
        ),
        scan_interval: scope.limit_steps("scanInterval", context.duration, scan_interval, MOST_STEPS, "scans")?,
        utilization_threshold: scope.within("utilizationThreshold", threshold, 0.001..=1.0)?,
        unneeded_time: scope.or_assume(notes, "unneededTime", given.unneeded_time, minutes(10), DEFAULT),
        delay_after_add: scope.or_assume(notes, "delayAfterAdd", given.delay_after_add, minutes(10), DEFAULT),
    })
}
