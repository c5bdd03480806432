//! The parts of a workload's manifest that bear on autoscaling.

use super::{Probe, Strategy, ZoneSpread};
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
    pub(crate) pod_limits: Resources,
    /// Those that end before the others start.
    pub(crate) init_containers: Vec<Container>,
    /// Empty if the template names none.
    pub(crate) priority_class: String,
    pub(crate) zone_spread: Option<ZoneSpread>,
    /// Extended resources by name, over all containers.
    pub(crate) devices: BTreeMap<String, u32>,
    /// The earliest that the probes let a running pod become Ready; `None` without probes.
    pub(crate) ready_after: Option<Millis>,
    /// The application's.
    pub(crate) readiness_probe: Option<Probe>,
    /// The application's `--max-num-seqs`, if it is vLLM.
    pub(crate) max_sequences: Option<u32>,
    pub(crate) grace_period: Millis,
    pub(crate) min_ready: Millis,
    pub(crate) strategy: Strategy,
}

#[derive(Clone, Debug)]
pub(crate) struct Container {
    pub(crate) name: String,
    pub(crate) origin: Origin,
    /// False if only a scenario tells of it. A request or limit that it lacks is then unknown, not missing.
    pub(crate) is_in_template: bool,
    /// As its pods get them: a limit, then a LimitRange default, stands in for a missing request.
    pub(crate) requests: Resources,
    pub(crate) limits: Resources,
}
