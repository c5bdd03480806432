//! An autoscaler of any kind, between its manifest and its typed spec.

use super::TargetRef;
use super::review::Fault;
use super::schedule::{ScalingJob, Schedule};
use crate::document::Node;
use std::fmt;
use std::ops::RangeInclusive;
use std::sync::Arc;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum AutoscalerKind {
    Hpa,
    Keda,
    Cpa,
}

impl fmt::Display for AutoscalerKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Hpa => "HPA",
            Self::Keda => "ScaledObject",
            Self::Cpa => "CPA",
        })
    }
}

/// An autoscaler that may be patched, and that is validated only when it is used.
#[derive(Clone, Debug)]
pub(crate) struct Autoscaler {
    pub(crate) kind: AutoscalerKind,
    pub(crate) name: String,
    pub(crate) target: TargetRef,
    /// What settings write into. An HPA's spec in the shape of `autoscaling/v2`, with the default
    /// metric but no default behavior; a ScaledObject's spec; or a CPA's `linear` or `ladder`
    /// beside `pollPeriodSeconds` and `nodeLabels`.
    pub(crate) spec: Node,
    /// The whole object as it was written.
    pub(crate) object: Arc<Node>,
    /// The CronJobs of the manifests that change it, or may.
    pub(crate) jobs: Vec<ScalingJob>,
    /// Only for an HPA. It takes the place of the `jobs`.
    pub(crate) schedule: Option<Schedule>,
    /// What is wrong outside `spec`.
    pub(super) faults: Arc<[Fault]>,
}

impl Autoscaler {
    /// The minimum and maximum as they are written, or their defaults. `None` for a CPA, and where one is no count.
    pub(crate) fn replica_range(&self) -> Option<RangeInclusive<u32>> {
        let count = |key: &str, default: Option<u32>| self.spec.get(key).map_or(default, |count| count.decode().ok());
        match self.kind {
            AutoscalerKind::Hpa => Some(count("minReplicas", Some(1))?..=count("maxReplicas", None)?),
            AutoscalerKind::Keda => Some(count("minReplicaCount", Some(0))?..=count("maxReplicaCount", Some(100))?),
            AutoscalerKind::Cpa => None,
        }
    }
}

/// `HPA web`.
impl fmt::Display for Autoscaler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.kind, self.name)
    }
}
