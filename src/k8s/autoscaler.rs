//! An autoscaler of any kind, between its manifest and its typed spec.

use super::TargetRef;
use super::review::Fault;
use crate::document::Node;
use std::fmt;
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
    /// What is wrong outside `spec`.
    pub(super) faults: Arc<[Fault]>,
}

/// `HPA web`.
impl fmt::Display for Autoscaler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.kind, self.name)
    }
}
