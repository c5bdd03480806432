//! The parts of a workload's manifest that bear on autoscaling.

use super::{Probe, Strategy};
use crate::base::{Error, Millis, Origin, Result, text};
use crate::document::written_as_text;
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

/// `3` or `25%`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum CountOrPercent {
    Count(u32),
    Percent(u32),
}

impl CountOrPercent {
    pub(crate) fn rounded_up(self, total: u32) -> u32 {
        self.resolve(total, 99)
    }

    pub(crate) fn rounded_down(self, total: u32) -> u32 {
        self.resolve(total, 0)
    }

    fn resolve(self, total: u32, rounding: u64) -> u32 {
        match self {
            Self::Count(count) => count,
            Self::Percent(percent) => {
                u32::try_from((u64::from(total) * u64::from(percent) + rounding) / 100).unwrap_or(u32::MAX)
            }
        }
    }
}

impl std::str::FromStr for CountOrPercent {
    type Err = Error;

    fn from_str(written: &str) -> Result<Self> {
        let parsed = match written.strip_suffix('%') {
            Some(percent) => percent.trim().parse().map(Self::Percent),
            None => written.parse().map(Self::Count),
        };
        parsed.map_err(|_| {
            Error::new(format!("{} is neither a count nor a percentage", text::quoted(written)))
                .fix("write a whole number, like 3 or 25%")
        })
    }
}

impl std::fmt::Display for CountOrPercent {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Count(count) => write!(f, "{count}"),
            Self::Percent(percent) => write!(f, "{percent}%"),
        }
    }
}

written_as_text!(CountOrPercent, "CountOrPercent", "A count such as 3, or a share such as 50%.");
