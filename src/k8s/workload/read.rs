//! Reads a workload's pods as they will be created, with the requests that admission gives them.

use super::{Container, Probe, Workload, optional, probes, strategy, zones};
use crate::base::{Millis, Quantity, Result};
use crate::document::Node;
use crate::k8s::metadata::annotation;
use crate::k8s::{Object, Resources};
use std::collections::BTreeMap;

/// Parts of the names of containers that serve an application rather than being one.
const SIDECAR_WORDS: [&str; 12] = [
    "proxy", "sidecar", "envoy", "exporter", "agent", "fluent", "filebeat", "otel", "vault", "daprd", "reloader", "log",
];

/// `template` is the workload's pod template, and the defaults are those of its namespace's LimitRanges.
pub(crate) fn read(
    workload: &Object,
    template: &Node,
    (default_requests, default_limits): (Resources, Resources),
) -> Result<Workload> {
    let regular = template.items_at("spec.containers");
    if regular.is_empty() {
        return Err(template
            .error(format!("the pod template of {} has no containers", workload.id))
            .fix("give the whole object; if this is a patch, pipe in `kubectl kustomize` instead"));
    }
    let is_sidecar = |container: &&Node| container.text_at("restartPolicy") == Some("Always");
    let (sidecars, init): (Vec<_>, Vec<_>) = template.items_at("spec.initContainers").iter().partition(is_sidecar);
    let container = |node: &Node| {
        let limits = resources(node, "resources.limits")?;
        Ok(Container {
            name: node.text_at("name").unwrap_or_default().to_owned(),
            origin: node.origin.clone(),
            is_in_template: true,
            requests: resources(node, "resources.requests")?.or(limits).or(default_requests),
            limits: limits.or(default_limits),
        })
    };
    let mut containers = Vec::new();
    let (mut ready_after, mut devices) = (None, BTreeMap::new());
    for node in regular.iter().chain(sidecars) {
        containers.push(container(node)?);
        add_devices(node, &mut devices)?;
        ready_after = ready_after.max(probes::ready_after(node)?);
    }
    let min_ready = optional::<u32>(&workload.node, "spec.minReadySeconds")?.unwrap_or(0);
    let grace_period = template.at("spec.terminationGracePeriodSeconds").and_then(Node::as_integer);
    let main_container = main_container(&workload.id.name, template, &containers[..regular.len()]);
    Ok(Workload {
        kind: workload.id.kind.clone(),
        name: workload.id.name.clone(),
        origin: workload.node.origin.clone(),
        main_container,
        readiness_probe: Probe::of(&regular[main_container], "readinessProbe")?,
        pod_requests: pod_requests(template, &containers)?,
        pod_limits: resources(template, "spec.resources.limits")?,
        containers,
        init_containers: init.into_iter().map(container).collect::<Result<_>>()?,
        priority_class: template.text_at("spec.priorityClassName").unwrap_or_default().to_owned(),
        zone_spread: zones::spread(template)?,
        devices,
        ready_after,
        max_sequences: max_sequences(&regular[main_container]),
        grace_period: Millis::from_secs(grace_period.map_or(30, |seconds| seconds.clamp(0, i32::MAX.into()))),
        min_ready: Millis::from_secs(min_ready.into()),
        strategy: strategy::strategy(workload)?,
    })
}

pub(in crate::k8s) fn resources(node: &Node, path: &str) -> Result<Resources> {
    let quantity = |resource| {
        let path = format!("{path}.{resource}");
        match optional::<Quantity>(node, &path)? {
            Some(quantity) if quantity.milli() < 0 => {
                Err(node.origin_of(&path).error(format!("`{path}` is negative")).fix("write 0 or more"))
            }
            quantity => Ok(quantity),
        }
    };
    Ok(Resources { cpu: quantity("cpu")?, memory: quantity("memory")? })
}

/// Extended resources have a domain in their name. Their request, if it is written, equals their limit.
fn add_devices(container: &Node, devices: &mut BTreeMap<String, u32>) -> Result<()> {
    let written = ["resources.requests", "resources.limits"].into_iter().filter_map(|path| container.at(path));
    let own: BTreeMap<_, _> = written.flat_map(Node::entries).map(|(name, amount)| (name, amount)).collect();
    for (name, amount) in own.into_iter().filter(|(name, amount)| name.contains('/') && !amount.is_null()) {
        let count = amount.decode::<Quantity>()?.as_f64() as u32;
        if count > 0 {
            let total = devices.entry(name.clone()).or_default();
            *total = total.saturating_add(count);
        }
    }
    Ok(())
}

/// The flag may be an argument of its own, or stand in a line for a shell.
fn max_sequences(container: &Node) -> Option<u32> {
    let arguments = ["command", "args"].into_iter().flat_map(|key| container.items_at(key)).filter_map(Node::text);
    let mut words = arguments.flat_map(|it| it.split([' ', '=', '\n', '"', '\''])).filter(|word| !word.is_empty());
    words.find(|word| matches!(*word, "--max-num-seqs" | "--max_num_seqs"))?;
    words.next()?.parse().ok()
}

/// A pod-level limit stands in for the pod's request only where no container has one.
fn pod_requests(template: &Node, containers: &[Container]) -> Result<Resources> {
    let limits = resources(template, "spec.resources.limits")?;
    let requested = containers.iter().fold(Resources::default(), |all, container| all.or(container.requests));
    Ok(resources(template, "spec.resources.requests")?.or(Resources {
        cpu: limits.cpu.filter(|_| requested.cpu.is_none()),
        memory: limits.memory.filter(|_| requested.memory.is_none()),
    }))
}

fn main_container(workload: &str, template: &Node, containers: &[Container]) -> usize {
    let named = |name: &str| containers.iter().position(|container| container.name == name);
    let is_helper = |name: &str| name.split('-').any(|part| SIDECAR_WORDS.iter().any(|word| part.ends_with(word)));
    annotation(template, "kubectl.kubernetes.io/default-container")
        .and_then(|name| named(name.text()?))
        .or_else(|| named(workload))
        .or_else(|| containers.iter().position(|container| !is_helper(&container.name)))
        .unwrap_or(0)
}
