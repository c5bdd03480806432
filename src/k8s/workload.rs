//! What autoscalers scale: Deployments, StatefulSets, ReplicaSets and Argo Rollouts.

mod count;
mod probes;
mod read;
mod scheduling;
mod spec;
mod strategy;
mod zones;

pub(crate) use count::CountOrPercent;
pub(crate) use probes::Probe;
pub(super) use read::{read, resources};
pub(crate) use scheduling::{NotEvictable, PodTerm, Scheduling, SpreadTerm};
pub(crate) use spec::{Container, Workload};
pub(crate) use strategy::{Canary, CanaryStep, Ordinals, Replacement, Strategy};
pub(crate) use zones::ZoneSpread;

use crate::base::Result;
use crate::document::Node;

/// The kinds of the `apps` group that can be scaled.
pub(crate) const APPS_KINDS: [&str; 3] = ["Deployment", "StatefulSet", "ReplicaSet"];

/// The path of the containers in a workload's manifest.
pub(crate) const CONTAINERS: &str = "spec.template.spec.containers";

/// Other kinds are read too, if they have a pod template in the usual place.
pub(super) fn kinds() -> impl Iterator<Item = &'static str> {
    APPS_KINDS.into_iter().chain(["ReplicationController", "Rollout"])
}

/// The value at `path`, if there is one.
pub(super) fn optional<T: serde::de::DeserializeOwned>(node: &Node, path: &str) -> Result<Option<T>> {
    node.at(path).map(|value| value.decode().map_err(|error| error.about(path))).transpose()
}
