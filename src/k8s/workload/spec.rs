//! The parts of a workload's manifest that bear on autoscaling.

use super::{Probe, Strategy};
use crate::base::{Millis, Origin};
use crate::k8s::Resources;
use std::collections::BTreeMap;

#[derive(Clone, Debug)]
pub(crate) struct Workload {
    pub(crate) kind: String,
    pub(crate) name: String,
    pub(crate) origin: Origin,
    /// Regular containers, then native sidecars. Never empty.
    pub(crate) containers: Vec<Container>,
    /// Which container is the application.
    pub(crate) main_container: usize,
    /// Pod-level `spec.resources` requests.
    pub(crate) pod_requests: Resources,
    /// Extended resources by name, over all containers.
    pub(crate) devices: BTreeMap<String, u32>,
    /// The earliest that the probes let a running pod become Ready; `None` without probes.
    pub(crate) ready_after: Option<Millis>,
    /// The application's.
    pub(crate) readiness_probe: Option<Probe>,
    pub(crate) min_ready: Millis,
    pub(crate) strategy: Strategy,
}

#[derive(Clone, Debug)]
pub(crate) struct Container {
    pub(crate) name: String,
    pub(crate) origin: Origin,
    /// As its pods get them: a limit, then a LimitRange default, stands in for a missing request.
    pub(crate) requests: Resources,
    pub(crate) limits: Resources,
}
