//! The scenario's document and its autoscalers, while settings can still be applied to them.

use super::format::{ControllerFile, ScenarioFile, ServiceFile};
use crate::base::{Millis, Notes, Result};
use crate::controller::hpa;
use crate::document::Node;
use crate::k8s::schedule::{UTC, check_zone};
use crate::k8s::{Autoscaler, Manifests, Object};
use std::collections::BTreeMap;
use std::fmt::Display;

#[derive(Clone, Debug)]
pub(crate) struct Draft {
    pub(crate) document: Node,
    pub(crate) manifests: Manifests,
    /// Every autoscaler in the manifests, with the settings so far written into its spec.
    pub(crate) autoscalers: Vec<Autoscaler>,
    /// The NodePools that settings have changed in the manifests, as they were written.
    pub(super) written_node_pools: Vec<Object>,
    /// `--workload`.
    pub(super) focus: Option<Node>,
    /// The warnings and assumptions from reading the manifests and applying settings.
    pub(crate) notes: Notes,
}

impl Draft {
    /// The keys of `cluster` that describe one group of nodes of one size.
    pub(super) const KEYS_OF_ONE_SIZE: [&str; 7] =
        ["coresPerNode", "memoryPerNode", "devicesPerNode", "podsPerNode", "nodes", "autoscaler.min", "autoscaler.max"];

    /// Whether it has a cluster of instance types, as against none or one of `coresPerNode`.
    pub(crate) fn has_instance_types(&self) -> bool {
        self.document.get("cluster").is_some_and(|cluster| {
            let has = |key: &&str| cluster.at(key).is_some();
            ["instanceTypes", "groups"].iter().any(has) || !Self::KEYS_OF_ONE_SIZE.iter().any(has)
        })
    }

    /// Each NodePool that settings have changed, as it is written and as it is now.
    pub(crate) fn changed_node_pools(&self) -> impl Iterator<Item = (&Node, &Node)> {
        let both =
            self.written_node_pools.iter().filter_map(|it| Some((&*it.node, &*self.manifests.find(&it.id)?.node)));
        both.filter(|(written, now)| !written.differences(now).is_empty())
    }

    /// The name after `--workload`.
    pub(crate) fn focus(&self) -> Option<&str> {
        self.focus.as_ref().and_then(Node::text)
    }

    /// The name of the zone that schedules are in.
    pub(crate) fn time_zone(&self) -> Result<&str> {
        self.document.get("timeZone").map_or(Ok(UTC), check_zone)
    }

    /// The document, decoded. A single workload's keys are moved to the service with the empty name.
    pub(super) fn decode(&self) -> Result<ScenarioFile> {
        let mut file: ScenarioFile = self.document.decode()?;
        if file.services.is_empty() {
            let only = ServiceFile {
                load: file.load.take(),
                workload: std::mem::take(&mut file.workload),
                metrics: std::mem::take(&mut file.metrics),
            };
            file.services = BTreeMap::from([(String::new(), only)]);
        }
        Ok(file)
    }

    /// The controller manager's flags. Those left at their defaults are noted.
    pub(crate) fn controller(&self, notes: &mut Notes) -> Result<hpa::ManagerFlags> {
        let given: ControllerFile = self.document.get("controller").map(Node::decode).transpose()?.unwrap_or_default();
        let defaults = hpa::ManagerFlags::default();
        let version = given.kubernetes_version.unwrap_or_else(|| {
            notes.assume("controller.kubernetesVersion", defaults.version, "the newest recorded release");
            defaults.version
        });
        let flags = hpa::ManagerFlags {
            version,
            sync_period: flag(notes, "syncPeriod", given.sync_period, defaults.sync_period),
            tolerance: flag(notes, "tolerance", given.tolerance, defaults.tolerance),
            downscale_stabilization: flag(
                notes,
                "downscaleStabilization",
                given.downscale_stabilization,
                defaults.downscale_stabilization,
            ),
            cpu_initialization_period: flag(
                notes,
                "cpuInitializationPeriod",
                given.cpu_initialization_period,
                defaults.cpu_initialization_period,
            ),
            initial_readiness_delay: flag(
                notes,
                "initialReadinessDelay",
                given.initial_readiness_delay,
                defaults.initial_readiness_delay,
            ),
            ..defaults
        };
        if flags.sync_period == Millis::ZERO {
            return Err(self
                .document
                .origin_of("controller.syncPeriod")
                .error("`syncPeriod` is zero")
                .fix("give it at least 1ms; the default is 15s"));
        }
        if flags.tolerance < 0.0 {
            return Err(self
                .document
                .origin_of("controller.tolerance")
                .error("`tolerance` is negative")
                .fix("write a share such as 0.1"));
        }
        if let Some(caveat) = flags.version.caveat() {
            notes.warn(caveat);
        }
        Ok(flags)
    }
}

/// A controller flag as given, or else its default, which is noted.
fn flag<T: Display>(notes: &mut Notes, key: &str, given: Option<T>, default: T) -> T {
    given.unwrap_or_else(|| {
        notes.assume(format!("controller.{key}"), &default, "Kubernetes' default");
        default
    })
}
