//! What clients met with in one step, beyond being served or failed.

use super::curve::Curve;
use std::sync::Arc;

#[derive(Clone, Debug, Default)]
pub(crate) struct Experience {
    /// A second, on top of the load.
    pub(crate) retries: f64,
    /// The attempts a second that went to pods beyond what those could serve.
    pub(crate) excess: f64,
    /// Why there was an excess.
    pub(crate) strain: Strain,
    /// The busiest pod's attempts over the mean of the Ready pods.
    pub(crate) imbalance: f64,
    /// If not, whatever failed did so by chance.
    pub(crate) is_backed_up: bool,
    /// The share of the served requests that took longer than the objective.
    pub(crate) too_slow: f64,
    /// Their weights are shares of the served requests. Empty unless the service time is known.
    pub(crate) latencies: Vec<Latency>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Strain {
    /// The load alone is more than the Ready pods can serve.
    #[default]
    Demand,
    /// They could serve it, if it were spread evenly.
    Uneven,
    /// They could serve it as it is spread, but for retries and what rejections burn.
    Waste,
}

/// Requests that took a time from `curve`, and `delay` seconds on top.
#[derive(Clone, Debug)]
pub(crate) struct Latency {
    pub(crate) weight: f64,
    pub(crate) curve: Arc<Curve>,
    pub(crate) delay: f64,
}

impl Latency {
    /// The weight of those that took longer than so many seconds.
    #[inline]
    pub(crate) fn longer_than(&self, seconds: f64) -> f64 {
        self.weight * self.curve.longer_than(seconds - self.delay)
    }

    /// In seconds, for one of the [`PERCENTILES`](super::PERCENTILES).
    #[inline]
    pub(crate) fn percentile(&self, which: usize) -> f64 {
        self.delay + self.curve.percentiles()[which]
    }
}
