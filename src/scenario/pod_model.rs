//! How one pod turns requests into CPU and memory, and how long it takes to come and go.

use super::LlmModel;
use crate::base::Millis;
use crate::k8s::hpa::Target;
use crate::k8s::{Resource, Resources};
use std::collections::BTreeMap;
use std::sync::Arc;

/// Stands for a capacity without a limit. It is finite so that sums and ratios of it stay numbers.
pub(crate) const UNLIMITED: f64 = 1e18;
/// Without a price, this many GiB count as one core, which is near what the large clouds charge.
pub(crate) const GIB_A_CORE: f64 = 8.0;
/// Without a price, a GPU counts as this many cores. That is about the cost of a small GPU.
pub(crate) const CORES_A_GPU: f64 = 20.0;

/// What these come to where there is no price.
pub(crate) fn in_cores(cores: f64, gib: f64, gpus: f64) -> f64 {
    cores + gib / GIB_A_CORE + CORES_A_GPU * gpus
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct PodModel {
    /// The application first, then its sidecars.
    pub(crate) containers: Vec<ContainerModel>,
    /// Pod-level requests, which replace the containers' sum.
    pub(crate) pod_requests: Resources,
    /// The extended resources by name. No count is zero.
    pub(crate) devices: BTreeMap<String, u32>,
    /// What one pod takes of the plan's quotas, by their places, in milli-units. No amount is zero.
    pub(crate) quota_use: Vec<(usize, i128)>,
    pub(crate) max_rps: f64,
    pub(crate) service_time: Option<Millis>,
    pub(crate) llm: Option<Arc<LlmModel>>,
    pub(crate) startup: Startup,
    pub(crate) shutdown: Millis,
    /// The memory of the application container.
    pub(crate) memory: MemoryModel,
}

/// CPU is in cores, memory in bytes.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ContainerModel {
    pub(crate) name: String,
    pub(crate) requests: Resources,
    pub(crate) limits: Resources,
    pub(crate) cpu_per_request: f64,
    pub(crate) idle_cpu: f64,
    /// The CPU that is used on top of `idle_cpu`, from the container's start to the end of warm-up.
    pub(crate) startup_cpu: f64,
    pub(crate) cpu_ceiling: f64,
    pub(crate) base_memory: f64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Startup {
    pub(crate) pending: Millis,
    pub(crate) ready: Millis,
    pub(crate) warmup: Millis,
    pub(crate) spread: f64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct MemoryModel {
    pub(crate) per_rps: f64,
    /// The half-life of memory that is no longer needed.
    pub(crate) release: Millis,
    pub(crate) limit: f64,
}

impl ContainerModel {
    /// Returns the CPU that is used without serving any request.
    pub(crate) fn fixed_cpu(&self, starting_up: bool) -> f64 {
        if starting_up { (self.idle_cpu + self.startup_cpu).min(self.cpu_ceiling) } else { self.idle_cpu }
    }

    /// Returns its CPU at `rate` requests a second, plus `rejecting` cores for rejections as far as its ceiling allows.
    #[inline]
    pub(crate) fn cores(&self, starting_up: bool, rate: f64, rejecting: f64) -> f64 {
        let working = self.fixed_cpu(starting_up) + self.cpu_per_request * rate;
        if rejecting > 0.0 { (working + rejecting).min(self.cpu_ceiling) } else { working }
    }
}

impl PodModel {
    /// The most requests a second that one pod serves. For a language model, they are those of the mean lengths.
    pub(crate) fn capacity(&self, starting_up: bool) -> f64 {
        let limit = self.rate_limit(starting_up);
        self.llm.as_ref().map_or(limit, |llm| limit.min(llm.mean_curve().capacity()))
    }

    /// The most that `maxRpsPerPod` and its tightest container allow.
    pub(crate) fn rate_limit(&self, starting_up: bool) -> f64 {
        let limited = self
            .containers
            .iter()
            .filter(|container| container.cpu_per_request > 0.0 && container.cpu_ceiling < UNLIMITED);
        limited
            .map(|container| (container.cpu_ceiling - container.fixed_cpu(starting_up)) / container.cpu_per_request)
            .fold(self.max_rps, f64::min)
    }

    /// How long a message is worked on. Without a `serviceTime`, a pod takes one at a time.
    pub(crate) fn seconds_per_message(&self) -> f64 {
        self.service_time.map_or_else(|| 1.0 / self.capacity(false), Millis::as_secs)
    }

    /// The application's memory when it has served `rate` for long.
    pub(crate) fn memory_for(&self, rate: f64) -> f64 {
        self.containers[0].base_memory + self.memory.per_rps * rate
    }

    pub(crate) fn gpus(&self) -> u32 {
        let gpus = self.devices.iter().filter(|(name, _)| is_gpu(name));
        gpus.fold(0, |sum, (_, count)| sum.saturating_add(*count))
    }

    pub(crate) fn takes_of(&self, quota: usize) -> i128 {
        self.quota_use.iter().find(|(place, _)| *place == quota).map_or(0, |(_, amount)| *amount)
    }

    pub(crate) fn can_outgrow_its_memory(&self) -> bool {
        self.memory.limit < self.memory_for(UNLIMITED).min(UNLIMITED)
    }

    /// The containers that a metric counts, with their places.
    pub(crate) fn counted<'a>(&'a self, only: Option<&'a str>) -> impl Iterator<Item = (usize, &'a ContainerModel)> {
        self.containers.iter().enumerate().filter(move |(_, container)| only.is_none_or(|name| name == container.name))
    }

    /// What a utilization is measured against, in milli-units; `None` if a counted container has no request.
    pub(crate) fn request(&self, resource: &Resource, container: Option<&str>) -> Option<i64> {
        match self.pod_requests.get(resource) {
            Some(whole_pod) if container.is_none() => Some(whole_pod.milli()),
            // With any pod-level request, a container without one is harmless.
            None if container.is_none() && self.pod_requests != Resources::default() => {
                let requests = self.containers.iter().filter_map(|container| container.requests.get(resource));
                requests.map(|request| request.milli()).reduce(i64::saturating_add)
            }
            _ => self
                .counted(container)
                .try_fold(0i64, |sum, (_, counted)| Some(sum.saturating_add(counted.requests.get(resource)?.milli()))),
        }
    }

    /// What the scheduler reserves and the bill counts, in cores or bytes.
    pub(crate) fn reserved(&self, resource: &Resource) -> f64 {
        let requests = self.containers.iter().filter_map(|container| container.requests.get(resource));
        self.pod_requests
            .get(resource)
            .map_or_else(|| requests.fold(0.0, |sum, request| sum + request.as_f64()), |request| request.as_f64())
    }

    /// The part of so many requested cores and GiB that so many pods do not use while they serve `rate`, in cores. Use
    /// that is not described counts as full. Sums over hours may be given in place of all four.
    pub(crate) fn idle_requests(&self, cores: f64, gib: f64, pods: f64, rate: f64) -> f64 {
        let (application, all) = (&self.containers[0], self.containers.iter());
        let used_cores: f64 = all.clone().map(|it| it.idle_cpu * pods + it.cpu_per_request * rate).sum();
        let used_bytes = all.map(|it| it.base_memory * pods).sum::<f64>() + self.memory.per_rps * rate;
        let idle_cores = if application.cpu_per_request > 0.0 { cores - used_cores } else { 0.0 };
        let idle_gib = if application.base_memory > 0.0 { gib - used_bytes / f64::from(1 << 30) } else { 0.0 };
        in_cores(idle_cores.max(0.0), idle_gib.max(0.0), 0.0)
    }

    /// The rate at which one pod's use of a resource meets a target, if load moves it there at all.
    pub(super) fn rate_at_target(&self, resource: &Resource, container: Option<&str>, target: Target) -> Option<f64> {
        let (fixed, per_request) =
            self.counted(container).fold((0.0, 0.0), |(fixed, per_request), (index, counted)| match resource {
                Resource::Cpu => (fixed + counted.idle_cpu, per_request + counted.cpu_per_request),
                Resource::Memory if index == 0 => (fixed + counted.base_memory, self.memory.per_rps),
                _ => (fixed + counted.base_memory, per_request),
            });
        Some((self.use_at_target(resource, container, target)? - fixed) / per_request).filter(|rate| *rate > 0.0)
    }

    /// A resource target in cores or bytes a pod.
    pub(crate) fn use_at_target(&self, resource: &Resource, container: Option<&str>, target: Target) -> Option<f64> {
        match target {
            Target::Utilization(percent) => {
                Some(self.request(resource, container)? as f64 * f64::from(percent) / 100_000.0)
            }
            _ => Some(target.whole_level()),
        }
    }
}

/// Whether an extended resource is a GPU or a slice of one.
pub(crate) fn is_gpu(device: &str) -> bool {
    device.contains("gpu") || device.starts_with("nvidia.com/")
}

/// The cores that a container without a limit is taken to get, by its request.
pub(crate) fn default_cpu_ceiling(request: f64) -> f64 {
    (2.0 * request).max(1.0)
}

/// Rounds a load up to whole pods, ignoring a rounding error that would turn exactly 8 into 9.
pub(crate) fn pods_for(load: f64, per_pod: f64) -> i32 {
    crate::controller::rounded_up(load / per_pod * (1.0 - 1e-12))
}
