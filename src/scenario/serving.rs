//! How requests reach a workload's pods, and what pods and clients do when those cannot keep up.

use crate::base::Millis;
use crate::k8s::workload::Probe;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct ServingRules {
    /// How long an attempt may wait for a slot.
    pub(crate) timeout: Millis,
    /// The service time's standard deviation over its mean.
    pub(crate) variation: f64,
    pub(crate) slow_after: Option<Millis>,
    pub(crate) balancing: Balancing,
    /// The requests that may wait at one pod.
    pub(crate) queue_limit: Option<u32>,
    /// The CPU seconds that one rejection uses.
    pub(crate) cpu_per_rejection: f64,
    /// Whether a pod works on a request whose client has given up.
    pub(crate) serves_abandoned: bool,
    pub(crate) retries: RetryRule,
    pub(crate) readiness: Option<ReadinessRule>,
    /// With a topic, each of its partitions is served by one pod.
    pub(crate) topic: Option<Topic>,
}

/// A Kafka topic that the pods consume as one group.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Topic {
    pub(crate) partitions: u32,
    /// How long all consumers stop when one joins or leaves.
    pub(crate) rebalance: Millis,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Balancing {
    Random,
    Shared,
    Sticky { lifetime: Millis },
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct RetryRule {
    pub(crate) count: usize,
    pub(crate) backoff: Millis,
    /// The most retries, as a share of first attempts.
    pub(crate) budget: Option<f64>,
}

impl RetryRule {
    pub(crate) const MOST: usize = 10;
    pub(crate) const LONGEST_BACKOFF: Millis = Millis::from_secs(3600);
}

/// A pod fails `probe` while a request to it would wait for longer than `wait`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct ReadinessRule {
    pub(crate) wait: Millis,
    pub(crate) probe: Probe,
}

impl ReadinessRule {
    /// Each kubelet probes on its own timer. To mimic that, pods are spread over this many turns in each period.
    pub(crate) const TURNS: u32 = 4;

    pub(crate) fn turn_length(&self) -> Millis {
        Millis(self.probe.period.0 / i64::from(Self::TURNS))
    }
}

impl ServingRules {
    /// Whether pods can come to have different loads or waits, so that each needs a queue of its own.
    pub(crate) fn needs_pod_queues(&self) -> bool {
        self.is_sticky() || self.readiness.is_some()
    }

    /// Says whether the pods are workers on a queue, whose requests wait without a timeout.
    pub(crate) fn is_queue(&self) -> bool {
        self.timeout == Millis::NEVER
    }

    pub(crate) fn is_sticky(&self) -> bool {
        matches!(self.balancing, Balancing::Sticky { .. })
    }

    /// Says whether one attempt can affect later ones in other ways than by its place in the queue.
    pub(crate) fn feeds_back(&self) -> bool {
        self.queue_limit.is_some() || self.cpu_per_rejection > 0.0 || self.serves_abandoned || self.retries.count > 0
    }
}
