//! The pod model, from the pod template, the scenario's `workload`, and assumptions for the rest.

mod capacity;

use super::Scope;
use crate::base::{Millis, Notes, Quantity, Result, text};
use crate::k8s::hpa::{HpaSpec, Target};
use crate::k8s::workload::{Container, Workload};
use crate::k8s::{Resource, Resources};
use crate::scenario::format::{Ceiling, SidecarFile, WorkloadFile};
use crate::scenario::{
    ContainerModel, GuessedCapacity, LlmModel, LoadUnit, MemoryModel, PodModel, Startup, UNLIMITED, default_cpu_ceiling,
};
use std::sync::Arc;

const ASSUMED_CPU_REQUEST: Quantity = Quantity::from_milli(1000);
const ASSUMED_MEMORY_REQUEST: Quantity = Quantity::from_milli(1000 << 30);
const MODEL_START: Millis = Millis::from_secs(120);

pub(super) struct PodBuilder<'a> {
    /// The scope of the `workload` section.
    pub(super) scope: Scope<'a>,
    pub(super) file: &'a WorkloadFile,
    pub(super) template: Option<&'a Workload>,
    pub(super) hpa: Option<&'a HpaSpec>,
    pub(super) llm: Option<Arc<LlmModel>>,
    /// This is `None` without a load.
    pub(super) unit: Option<LoadUnit>,
    /// It has neither a load nor an autoscaler.
    pub(super) only_takes_room: bool,
    /// Whether requests are priced or take room on nodes.
    pub(super) requests_matter: bool,
    pub(super) has_pod_level_requests: bool,
}

/// An earlier guess of capacity, or the peak load from which to make one.
pub(super) struct Sizing<'a> {
    pub(super) guess: Option<GuessedCapacity>,
    pub(super) peak: &'a dyn Fn() -> f64,
}

/// What the scenario says of one container.
struct Given<'a> {
    scope: Scope<'a>,
    idle_cpu: Option<Quantity>,
    cpu_ceiling: Option<Ceiling>,
}

impl PodBuilder<'_> {
    pub(super) fn build(&self, sizing: Sizing<'_>, notes: &mut Notes) -> Result<(PodModel, Option<GuessedCapacity>)> {
        let (scope, file) = (&self.scope, self.file);
        let described = checked_containers(scope, file, self.template, self.hpa)?;
        check_resources(scope, file.requests, file.limits)?;
        let given = Given { scope: scope.clone(), idle_cpu: file.idle_cpu, cpu_ceiling: file.cpu_ceiling };
        let mut application = self.container(&described[0], &given, self.unit.is_some() && self.uses_cpu(), notes)?;
        application.startup_cpu = scope.amount("startup.cpu", file.startup.cpu)?;
        application.base_memory = scope.amount("memory.base", file.memory.as_ref().map(|memory| memory.base))?;
        let mut containers = vec![application];
        for sidecar in &described[1..] {
            containers.push(self.sidecar(sidecar, notes)?);
        }
        let mut devices = self.template.map(|template| template.devices.clone()).unwrap_or_default();
        devices.extend(file.devices.clone());
        if self.llm.is_some() && self.template.is_none() && devices.is_empty() {
            notes.assume(scope.key("devices"), "{nvidia.com/gpu: 1}", "the workload's manifest was not given");
            devices.insert("nvidia.com/gpu".to_owned(), 1);
        }
        devices.retain(|_, count| *count > 0);
        let mut pod = PodModel {
            containers,
            devices,
            quota_use: Vec::new(),
            pod_requests: self
                .template
                .filter(|_| self.has_pod_level_requests)
                .map(|template| template.pod_requests)
                .unwrap_or_default(),
            max_rps: file
                .max_rps_per_pod
                .map_or(Ok(UNLIMITED), |rate| scope.within("maxRpsPerPod", rate, 1e-9..=1e12))?,
            service_time: file.service_time.map(|time| scope.positive("serviceTime", time)).transpose()?,
            llm: self.llm.clone(),
            startup: self.startup(notes)?,
            shutdown: self.shutdown(notes),
            memory: self.memory(described[0].limits, notes)?,
        };
        let guess = self.set_capacity(&mut pod, sizing, notes)?;
        if let Some(ceiling) = file.load_ceiling {
            pod.max_rps = pod.max_rps.min(scope.within("loadCeiling", ceiling, 1e-9..=1e12)?);
        }
        if self.unit.is_some() && pod.capacity(false) <= 0.0 {
            return Err(scope
                .error("idleCpu", "leaves no CPU for requests under the ceiling")
                .fix("lower it, or raise `cpuCeiling`; 20 millicores are written 20m"));
        }
        self.warn_of_absent_containers(&pod, notes);
        Ok((pod, guess))
    }

    /// The resource metrics: resource, container and target.
    fn resource_metrics(&self) -> impl Iterator<Item = (&Resource, Option<&str>, Target)> {
        self.hpa.into_iter().flat_map(HpaSpec::resource_metrics)
    }

    fn is_measured(&self, wanted: &Resource, name: &str) -> bool {
        self.resource_metrics()
            .any(|(resource, container, _)| resource == wanted && container.is_none_or(|container| container == name))
    }

    fn scales_on(&self, wanted: &Resource) -> bool {
        self.resource_metrics().any(|(resource, ..)| resource == wanted)
    }

    fn uses_cpu(&self) -> bool {
        self.scales_on(&Resource::Cpu)
            || self.unit == Some(LoadUnit::Cores)
            || self.file.cpu_per_request.is_some()
            || self.file.rps_at_request.is_some()
    }

    /// Models a container without its cost per request. `works` says whether its CPU affects the result.
    fn container(
        &self,
        described: &Container,
        given: &Given<'_>,
        works: bool,
        notes: &mut Notes,
    ) -> Result<ContainerModel> {
        let (name, mut requests, limits) = (described.name.as_str(), described.requests, described.limits);
        let scope = &given.scope;
        // A request that is missing from a template, or from a sidecar that the scenario describes, is truly missing.
        if self.template.is_none() && !self.file.sidecars.contains_key(name) {
            let reason = "the workload's manifest was not given";
            if works || self.is_measured(&Resource::Cpu, name) || (self.requests_matter && self.unit.is_some()) {
                requests.cpu = Some(scope.or_assume(notes, "requests.cpu", requests.cpu, ASSUMED_CPU_REQUEST, reason));
            }
            if self.is_measured(&Resource::Memory, name) && requests.memory.is_none() {
                notes.assume(scope.key("requests.memory"), "1Gi", reason);
                requests.memory = Some(ASSUMED_MEMORY_REQUEST);
            }
        }
        let request = requests.cpu.map_or(0.0, Quantity::as_f64);
        let limit = limits.cpu.map(Quantity::as_f64).filter(|limit| *limit > 0.0);
        let cpu_ceiling = match (given.cpu_ceiling, limit) {
            (Some(Ceiling(cores)), _) => scope.within("cpuCeiling", cores, 0.001..=UNLIMITED)?,
            (None, Some(limit)) => limit,
            (None, None) => default_cpu_ceiling(request),
        };
        if works && given.cpu_ceiling.is_none() && limit.is_none() {
            notes.assume(
                scope.key("cpuCeiling"),
                cpu_ceiling,
                "no CPU limit: the larger of 1 core and twice the request",
            );
        }
        if given.cpu_ceiling.is_none() && cpu_ceiling < request {
            notes.warn(format!(
                "`{}` is above the CPU limit, which the API server would refuse; raise `{}` with it",
                scope.key("requests.cpu"),
                scope.key("limits.cpu")
            ));
        }
        if works && given.idle_cpu.is_none() {
            notes.assume(scope.key("idleCpu"), 0, "no CPU is used without load");
        }
        let idle_cpu = scope.amount("idleCpu", given.idle_cpu)?.min(cpu_ceiling);
        Ok(ContainerModel {
            name: name.to_owned(),
            requests,
            limits,
            cpu_per_request: 0.0,
            idle_cpu,
            startup_cpu: 0.0,
            cpu_ceiling,
            base_memory: 0.0,
        })
    }

    fn sidecar(&self, described: &Container, notes: &mut Notes) -> Result<ContainerModel> {
        let name = described.name.as_str();
        let undescribed = SidecarFile::default();
        let (scope, file) = (self.scope.named("sidecars", name), self.file.sidecars.get(name).unwrap_or(&undescribed));
        let counts_requests = self.unit != Some(LoadUnit::Cores);
        if !counts_requests {
            Self::warn_of_request_keys(&scope, notes);
        }
        let (key, cost) = match (counts_requests, file.cpu_per_core) {
            (true, Some(_)) => {
                return Err(scope.error("cpuPerCore", "needs a load in cores").fix("write `cpuPerRequest`"));
            }
            (true, None) => ("cpuPerRequest", file.cpu_per_request.map(|cost| cost.0)),
            (false, share) => ("cpuPerCore", share.map(|it| scope.within("cpuPerCore", it, 0.0..=1000.0)).transpose()?),
        };
        if self.is_measured(&Resource::Cpu, name) && cost.is_none() {
            notes.assume(scope.key(key), 0, "load does not raise this container's CPU, though its request counts");
        }
        if self.is_measured(&Resource::Memory, name) && file.memory.is_none() {
            notes.assume(scope.key("memory"), 0, "this container's memory is not known");
        }
        check_resources(&scope, file.requests, file.limits)?;
        let given = Given { scope: scope.clone(), idle_cpu: file.idle_cpu, cpu_ceiling: file.cpu_ceiling };
        let container = self.container(described, &given, cost.is_some(), notes)?;
        Ok(ContainerModel {
            cpu_per_request: cost.unwrap_or_default(),
            base_memory: scope.amount("memory", file.memory)?,
            ..container
        })
    }

    fn startup(&self, notes: &mut Notes) -> Result<Startup> {
        let (scope, given) = (self.scope.below("startup"), &self.file.startup);
        let (ready, reason) = match self.template.and_then(|template| template.ready_after) {
            earliest if self.llm.is_some() && earliest.is_none_or(|it| it < MODEL_START) => (
                MODEL_START,
                "a model of 8 billion parameters takes 2 to 3 minutes, without a new node or an image pull",
            ),
            Some(earliest) => (earliest, "the earliest that the probes allow"),
            None if self.only_takes_room => (Millis::ZERO, "it has no probe"),
            None => (Millis::from_secs(10), "from a running container to Ready; no probe says more"),
        };
        let startup = Startup {
            pending: scope.or_assume(
                notes,
                "pending",
                given.pending,
                Millis::from_secs(5),
                "from creation to a running container",
            ),
            ready: scope.or_assume(notes, "ready", given.ready, ready, reason),
            warmup: given.warmup.unwrap_or_default(),
            spread: scope.within("spread", given.spread.unwrap_or(0.0), 0.0..=10.0)?,
        };
        if given.cpu.is_none() && (self.scales_on(&Resource::Cpu) || given.warmup.is_some()) {
            notes.assume(scope.key("cpu"), 0, "starting burns no extra CPU");
        } else if given.cpu.is_some() && given.warmup.is_none() {
            notes.assume(scope.key("warmup"), Millis::ZERO, "start-up CPU ends at Ready");
        }
        Ok(startup)
    }

    fn shutdown(&self, notes: &mut Notes) -> Millis {
        let (default, reason) = match self.llm {
            None => (Millis::ZERO, "deleted pods go at once"),
            Some(_) => (
                self.template.map_or(Millis::from_secs(30), |template| template.grace_period),
                "the grace period, in which a pod finishes its answers; if the server stops at once, say 0s",
            ),
        };
        self.scope.or_assume(notes, "shutdown", self.file.shutdown, default, reason)
    }

    fn memory(&self, limits: Resources, notes: &mut Notes) -> Result<MemoryModel> {
        let Some(given) = &self.file.memory else {
            if self.scales_on(&Resource::Memory) {
                notes.assume(self.scope.key("memory.base"), 0, "nothing says how much memory a pod uses");
                notes.warn(format!(
                    "the HPA scales on memory, which reads 0 here and so neither adds nor holds pods; describe it, like `{}: {{base: 300Mi, perRps: 1Mi}}`",
                    self.scope.key("memory")
                ));
            }
            return Ok(MemoryModel { per_rps: 0.0, release: Millis::ZERO, limit: UNLIMITED });
        };
        let per_rps = self.scope.amount("memory.perRps", Some(given.per_rps))?;
        let release = given.release.map(|release| release.0).or((per_rps == 0.0).then_some(Millis::ZERO));
        Ok(MemoryModel {
            per_rps,
            release: self.scope.or_assume(
                notes,
                "memory.release",
                release,
                Millis::ZERO,
                "memory falls with the load at once; most runtimes are slower",
            ),
            limit: limits.memory.map(Quantity::as_f64).filter(|limit| *limit > 0.0).unwrap_or(UNLIMITED),
        })
    }

    fn warn_of_absent_containers(&self, pod: &PodModel, notes: &mut Notes) {
        for name in self
            .resource_metrics()
            .filter_map(|(_, container, _)| container)
            .filter(|name| pod.counted(Some(name)).next().is_none())
        {
            notes.warn(format!(
                "the pods have no container {}, so its metric cannot be read; if it is injected, describe it under `{}`",
                text::quoted(name), self.scope.key("sidecars")
            ));
        }
    }
}

/// Returns the containers with the application first. `scope` is that of the `workload` section.
pub(super) fn checked_containers(
    scope: &Scope<'_>,
    file: &WorkloadFile,
    template: Option<&Workload>,
    hpa: Option<&HpaSpec>,
) -> Result<Vec<Container>> {
    let containers = file.containers(template, hpa, scope.origin("sidecars"));
    let application = &containers[0].name;
    let written = template.iter().flat_map(|template| &template.containers).map(|it| it.name.as_str());
    let is_foreign = template.is_some() && written.clone().all(|name| name != application);
    if is_foreign && file.container.is_some() {
        return Err(scope.error("container", "is not in the pod template").fix(text::suggestion(application, written)));
    }
    if is_foreign || file.sidecars.contains_key(application) {
        return Err(scope
            .error("sidecars", "holds the application's own container")
            .fix("describe that one with the keys of `workload`"));
    }
    Ok(containers)
}

fn check_resources(scope: &Scope<'_>, requests: Resources, limits: Resources) -> Result<()> {
    scope.amount("requests.cpu", requests.cpu)?;
    scope.amount("requests.memory", requests.memory)?;
    scope.amount("limits.cpu", limits.cpu)?;
    scope.amount("limits.memory", limits.memory).map(drop)
}
