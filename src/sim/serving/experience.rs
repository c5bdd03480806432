//! What clients saw in one step of the queueing or the batching model, besides being served or failed.

use super::distribution::Distribution;
use std::sync::Arc;

#[derive(Clone, Debug, Default)]
pub(crate) struct Experience {
    /// The retries a second, which come on top of the load.
    pub(crate) retries: f64,
    /// The attempts a second that went to pods beyond what those could serve.
    pub(crate) excess: f64,
    /// Why there was an excess.
    pub(crate) cause_of_overload: OverloadCause,
    /// The busiest pod's attempts divided by the mean of the Ready pods.
    pub(crate) imbalance: f64,
    /// Whether there was a backlog. Without one, any failures came from random bursts of arrivals.
    pub(crate) is_backed_up: bool,
    /// The share of the served requests that took longer than the objective.
    pub(crate) too_slow: f64,
    /// The latencies of the served requests, weighted by their shares. This is empty without a service time. For a
    /// language model, they are the times to the first token.
    pub(crate) latencies: Vec<Latency>,
    /// Only a language model has this.
    pub(crate) generation: Option<Generation>,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Generation {
    /// The mean time between two tokens. It is zero if nothing was served.
    pub(crate) token_seconds: f64,
    /// The requests whose pods went before their answers were complete. They are among the failed ones.
    pub(crate) cut_off: f64,
    /// The mean batch of the Ready pods, and the share of their capacity that they use.
    pub(crate) running: f64,
    pub(crate) busy_share: f64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum OverloadCause {
    /// The load alone is more than the Ready pods can serve.
    #[default]
    Demand,
    /// The pods could serve the load if it were spread evenly.
    Uneven,
    /// The pods could serve the load if there were no retries and rejections used no CPU.
    WastedWork,
}

/// Some requests whose latency is a time from `distribution` plus `delay` seconds.
#[derive(Clone, Debug)]
pub(crate) struct Latency {
    pub(crate) weight: f64,
    pub(crate) distribution: Arc<Distribution>,
    pub(crate) delay: f64,
}

impl Latency {
    /// Returns the weight of the requests that took longer than `seconds`.
    #[inline]
    pub(crate) fn longer_than(&self, seconds: f64) -> f64 {
        self.weight * self.distribution.longer_than(seconds - self.delay)
    }

    /// Returns one of the [`PERCENTILES`](super::PERCENTILES), in seconds.
    #[inline]
    pub(crate) fn percentile(&self, which: usize) -> f64 {
        self.delay + self.distribution.percentiles()[which]
    }
}
