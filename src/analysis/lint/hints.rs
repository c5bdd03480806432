//! What a scenario knows and manifests do not. Without it, the rules that need it stay quiet.

use crate::controller::hpa::Settings;
use crate::k8s::TargetRef;
use crate::k8s::workload::Workload;
use crate::units::{Millis, Quantity};

#[derive(Clone, Debug, Default)]
pub(crate) struct Hints {
    pub(crate) controller: Settings,
    pub(crate) services: Vec<(TargetRef, ServiceHints)>,
    /// Stands for every other workload.
    nothing: ServiceHints,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct ServiceHints {
    /// The pods with the scenario's requests and sidecars, in place of the template's.
    pub(crate) workload: Option<Workload>,
    /// How long a pod goes on burning start-up CPU once it is Ready.
    pub(crate) burst_after_ready: Option<Millis>,
    /// The metrics, by name, that are totals over the workload.
    pub(crate) totals: Vec<String>,
    /// The metrics that are already a mean, such as latency.
    pub(crate) means: Vec<String>,
    pub(crate) partitions: Vec<(String, u32)>,
    pub(crate) trigger_targets: Vec<(String, Quantity)>,
}

impl Hints {
    pub(super) fn of(&self, target: &TargetRef) -> &ServiceHints {
        self.services.iter().find(|(known, _)| known.same_as(target)).map_or(&self.nothing, |(_, hints)| hints)
    }
}

impl ServiceHints {
    pub(super) fn trigger_target(&self, name: &str) -> Option<Quantity> {
        by_name(&self.trigger_targets, name)
    }

    pub(super) fn partitions(&self, name: &str) -> Option<u32> {
        by_name(&self.partitions, name)
    }
}

fn by_name<T: Copy>(values: &[(String, T)], name: &str) -> Option<T> {
    values.iter().find(|(known, _)| known == name).map(|(_, value)| *value)
}
