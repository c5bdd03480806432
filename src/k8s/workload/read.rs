//! Reads a workload's pods as they will be created, with the requests that admission gives them.

use super::{Container, Probe, Workload, optional, probes, strategy};
use crate::base::{Millis, Quantity, Result};
use crate::document::Node;
use crate::k8s::metadata::annotation;
use crate::k8s::{Object, Resources};
use std::collections::BTreeMap;

/// Parts of the names of containers that serve an application rather than being one.
const SIDECAR_WORDS: [&str; 12] = [
    "proxy", "sidecar", "envoy", "exporter", "agent", "fluent", "filebeat", "otel", "vault", "daprd", "reloader", "log",
];

/// `template` is the workload's pod template, and `limit_ranges` are those of its namespace.
pub(crate) fn read(workload: &Object, template: &Node, limit_ranges: &[&Object]) -> Result<Workload> {
    let regular = template.items_at("spec.containers");
    if regular.is_empty() {
        return Err(template
            .error(format!("the pod template of {} has no containers", workload.id))
            .fix("give the whole object; if this is a patch, pipe in `kubectl kustomize` instead"));
    }
    let is_sidecar = |container: &&Node| container.text_at("restartPolicy") == Some("Always");
    let running = regular.iter().chain(template.items_at("spec.initContainers").iter().filter(is_sidecar));
    let defaults = Defaults::of(limit_ranges)?;
    let mut containers = Vec::new();
    let (mut ready_after, mut devices) = (None, BTreeMap::new());
    for node in running {
        let limits = resources(node, "resources.limits")?;
        containers.push(Container {
            name: node.text_at("name").unwrap_or_default().to_owned(),
            origin: node.origin.clone(),
            requests: resources(node, "resources.requests")?.or(limits).or(defaults.requests),
            limits: limits.or(defaults.limits),
        });
        add_devices(node, &mut devices)?;
        ready_after = ready_after.max(probes::ready_after(node)?);
    }
    let min_ready = optional::<u32>(&workload.node, "spec.minReadySeconds")?.unwrap_or(0);
    let main_container = main_container(&workload.id.name, template, &containers[..regular.len()]);
    Ok(Workload {
        kind: workload.id.kind.clone(),
        name: workload.id.name.clone(),
        origin: workload.node.origin.clone(),
        main_container,
        readiness_probe: Probe::of(&regular[main_container], "readinessProbe")?,
        pod_requests: pod_requests(template, &containers)?,
        containers,
        devices,
        ready_after,
        min_ready: Millis::from_secs(min_ready.into()),
        strategy: strategy::strategy(workload)?,
    })
}

fn resources(node: &Node, path: &str) -> Result<Resources> {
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

/// What LimitRanges give a container that says nothing itself.
#[derive(Default)]
struct Defaults {
    requests: Resources,
    limits: Resources,
}

impl Defaults {
    fn of(limit_ranges: &[&Object]) -> Result<Self> {
        let mut defaults = Self::default();
        let items = limit_ranges.iter().flat_map(|range| range.node.items_at("spec.limits"));
        for item in items.filter(|item| item.text_at("type") == Some("Container")) {
            let limits = resources(item, "default")?.or(resources(item, "max")?);
            let requests = resources(item, "defaultRequest")?.or(limits).or(resources(item, "min")?);
            defaults = Self { requests: defaults.requests.or(requests), limits: defaults.limits.or(limits) };
        }
        Ok(defaults)
    }
}
