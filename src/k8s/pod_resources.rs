//! A pod's requests and limits, as admission sees them.

use super::workload::{Container, Workload};
use super::{Resource, Resources};
use crate::base::Quantity;
use std::collections::BTreeMap;

pub(super) const CPU_AND_MEMORY: [Resource; 2] = [Resource::Cpu, Resource::Memory];

#[derive(Clone, Debug, Default)]
pub(crate) struct PodResources {
    /// Those that keep running.
    pub(crate) containers: Vec<Container>,
    /// Extended resources by name.
    pub(crate) devices: BTreeMap<String, u32>,
    init_containers: Vec<Container>,
    pod_requests: Resources,
    pod_limits: Resources,
    /// Empty for a pod without one, and `None` without the workload's manifest.
    pub(super) priority_class: Option<String>,
}

impl PodResources {
    /// The pods of a manifest as it is written.
    pub(crate) fn of(workload: &Workload) -> Self {
        Self {
            containers: workload.containers.clone(),
            devices: workload.devices.clone(),
            init_containers: workload.init_containers.clone(),
            pod_requests: workload.pod_requests,
            pod_limits: workload.pod_limits,
            priority_class: Some(workload.priority_class.clone()),
        }
    }

    pub(super) fn all_containers(&self) -> impl Iterator<Item = &Container> {
        self.containers.iter().chain(&self.init_containers)
    }

    /// Whether a request or limit that is not known here is truly missing.
    pub(super) fn is_fully_known(&self) -> bool {
        self.all_containers().all(|container| container.is_in_template)
    }

    pub(super) fn has_pod_level_resources(&self) -> bool {
        self.pod_requests.or(self.pod_limits) != Resources::default()
    }

    pub(crate) fn request(&self, resource: &Resource) -> Option<Quantity> {
        self.pod_requests.get(resource).or_else(|| self.total(|container| container.requests.get(resource)))
    }

    pub(super) fn limit(&self, resource: &Resource) -> Option<Quantity> {
        self.pod_limits.get(resource).or_else(|| self.total(|container| container.limits.get(resource)))
    }

    /// Init containers run one at a time, so the largest counts if it is above the sum of the others.
    fn total(&self, amount: impl Fn(&Container) -> Option<Quantity>) -> Option<Quantity> {
        let running = self.containers.iter().filter_map(&amount).reduce(Quantity::plus);
        self.init_containers.iter().filter_map(&amount).chain(running).max_by_key(|amount| amount.milli())
    }

    /// Follows `ComputePodQOS` in `pkg/apis/core/v1/helper/qos/qos.go`. Where a container has no manifest and
    /// nothing is said of its memory, its CPU decides.
    pub(crate) fn is_guaranteed(&self) -> bool {
        let is_fixed = |request: Option<Quantity>, limit: Option<Quantity>| {
            limit.is_some_and(|limit| limit.milli() > 0) && request == limit
        };
        if self.has_pod_level_resources() {
            return CPU_AND_MEMORY.iter().all(|it| is_fixed(self.request(it), self.pod_limits.get(it)));
        }
        self.all_containers().all(|Container { requests, limits, is_in_template, .. }| {
            let is_memory_unknown = !is_in_template && requests.memory.is_none();
            is_fixed(requests.cpu, limits.cpu) && (is_memory_unknown || is_fixed(requests.memory, limits.memory))
        })
    }

    /// `None` if that cannot be told.
    pub(super) fn is_best_effort(&self) -> Option<bool> {
        let mut amounts = CPU_AND_MEMORY.iter().flat_map(|it| [self.request(it), self.limit(it)]).flatten();
        if amounts.any(|amount| amount.milli() > 0) {
            return Some(false);
        }
        self.is_fully_known().then_some(true)
    }
}
