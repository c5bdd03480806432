//! A container's probes, and when they first let it be Ready, by the kubelet's `prober/worker.go`.

use super::optional;
use crate::base::{Millis, Result};
use crate::document::Node;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Probe {
    initial_delay: Millis,
    pub(crate) period: Millis,
    /// So many results in a row change the container's state.
    pub(crate) successes: u32,
    pub(crate) failures: u32,
}

impl Probe {
    /// What the API server fills in.
    pub(crate) const DEFAULT: Self =
        Self { initial_delay: Millis::ZERO, period: Millis::from_secs(10), successes: 1, failures: 3 };

    pub(super) fn of(container: &Node, key: &str) -> Result<Option<Self>> {
        let Some(probe) = container.get(key).filter(|probe| !probe.entries().is_empty()) else { return Ok(None) };
        // As in Go, 0 is the same as absent.
        let number = |key, default| Ok(optional::<u32>(probe, key)?.filter(|number| *number > 0).unwrap_or(default));
        let seconds = |key, default: Millis| {
            number(key, default.as_secs() as u32).map(|seconds| Millis::from_secs(seconds.into()))
        };
        Ok(Some(Self {
            initial_delay: seconds("initialDelaySeconds", Self::DEFAULT.initial_delay)?,
            period: seconds("periodSeconds", Self::DEFAULT.period)?,
            successes: number("successThreshold", Self::DEFAULT.successes)?,
            failures: number("failureThreshold", Self::DEFAULT.failures)?,
        }))
    }

    /// Ticks inside the initial delay are skipped, and the one at the very start finds nothing listening.
    fn first_success(&self) -> Millis {
        (self.initial_delay + self.period - Millis(1)).floor_to(self.period).max(self.period)
    }
}

/// `None` if it has neither a startup nor a readiness probe.
pub(super) fn ready_after(container: &Node) -> Result<Option<Millis>> {
    let started = Probe::of(container, "startupProbe")?.map(|probe| probe.first_success());
    let Some(readiness) = Probe::of(container, "readinessProbe")? else { return Ok(started) };
    // A startup probe's success triggers a readiness probe at once.
    let first = started.filter(|started| *started >= readiness.initial_delay).unwrap_or(readiness.first_success());
    Ok(Some((first + readiness.period * i64::from(readiness.successes - 1)).min(Millis::LONGEST)))
}
