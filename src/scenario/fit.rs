//! Which workloads no node can hold. It needs no load.

use super::Scenario;
use super::resolve::{ASSUMED_START, Nodes, PodSource, why_no_node};
use crate::base::{Millis, Notes, Result};
use crate::k8s::Object;

/// A workload whose pods would stay Pending.
pub(crate) struct Unplaceable<'a> {
    pub(crate) workload: &'a Object,
    pub(crate) cause: String,
    pub(crate) remedy: &'static str,
}

impl Scenario {
    /// As their manifests have them. There are none unless the scenario's cluster has instance types.
    pub(crate) fn unplaceable_workloads(&self) -> Result<Vec<Unplaceable<'_>>> {
        let (draft, mut notes) = (self.baseline(), Notes::default());
        let Some(cluster) = draft.decode()?.cluster.filter(|_| draft.has_instance_types()) else {
            return Ok(Vec::new());
        };
        let nodes = Nodes::read(draft, &cluster, self.locator(), &self.cache, &mut notes)?;
        let workloads: Vec<_> = draft.manifests.long_running_workloads().collect();
        let pods = workloads.iter().enumerate().map(|(index, it)| PodSource::read(&draft.manifests, &it.id, index));
        let pods = pods.collect::<Result<Vec<_>>>()?;
        let (catalog, _) = nodes.catalog(draft, &pods, (ASSUMED_START, Millis::ZERO), true, &mut notes)?;
        let unplaceable = |kind: usize| {
            let (cause, remedy) = why_no_node(&catalog, kind);
            Unplaceable { workload: workloads[kind], cause, remedy }
        };
        Ok((0..pods.len()).filter(|kind| !catalog.can_hold(*kind)).map(unplaceable).collect())
    }
}
