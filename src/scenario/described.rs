//! What a scenario says of its workloads, for commands that make no plan.

use super::format::ServiceFile;
use super::resolve::check_containers;
use super::{Draft, Selected};
use crate::base::{Notes, Result};
use crate::k8s::Autoscaler;
use crate::k8s::keda::{ScaledObjectSpec, Scaler};

impl Draft {
    /// Each workload that the scenario describes, with what it says of it.
    pub(crate) fn described(&self) -> Result<Vec<(Selected, ServiceFile)>> {
        let mut files = self.decode()?.services;
        let with_file = |selected: Selected| {
            let file = files.remove(if selected.section.as_ref()?.is_empty() { "" } else { &selected.name })?;
            Some(check_containers(self, &selected, &file).map(|()| (selected, file)))
        };
        self.selection()?.into_iter().filter_map(with_file).collect()
    }
}

impl ServiceFile {
    /// A ScaledObject's spec, with the targets and partitions that only the scenario knows.
    pub(crate) fn scaled_object(&self, autoscaler: &Autoscaler, notes: &mut Notes) -> Result<ScaledObjectSpec> {
        let mut spec = autoscaler.keda(&|name| self.metrics.get(name)?.target, notes)?;
        for trigger in &mut spec.triggers {
            let given = self.metrics.get(&trigger.name).or(self.metrics.get(&trigger.kind));
            if let Scaler::Kafka(kafka) = &mut trigger.scaler {
                kafka.partitions = given.and_then(|given| given.partitions).filter(|partitions| *partitions > 0);
            }
        }
        Ok(spec)
    }
}
