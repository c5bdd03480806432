//! A pod's own queue, and the share of connections that leads to it.
//!
//! Each connection is renewed once per lifetime, and then picks any Ready pod. A new pod therefore gains connections
//! for one lifetime, after which it has as many as every older pod.

use super::request_queue::{QueueConfig, RequestQueue, WorkRates};
use crate::base::Millis;

/// The queue and the connections of one pod in a group.
#[derive(Clone, Debug, Default)]
pub(in crate::sim) struct PodQueue {
    pub(in crate::sim) queue: RequestQueue,
    /// The share of connections that the pod gained during its first lifetime. None of those is due for renewal yet.
    fresh: f64,
    /// `None` while it is not Ready.
    ready_since: Option<Millis>,
}

/// One pod at an instant. Times are in seconds.
pub(in crate::sim) struct PodState {
    pub(in crate::sim) rates: WorkRates,
    pub(in crate::sim) queued: f64,
    /// This leaves out the wait in the backlog.
    pub(in crate::sim) response_time: f64,
    pub(in crate::sim) oldest_wait: f64,
    /// An attempt that arrived now would wait this long.
    pub(in crate::sim) expected_wait: f64,
}

/// Gives the queueing model access to the queues that the pod groups hold.
pub(in crate::sim) trait PodQueues {
    /// Returns each group's queue, with the number of pods in the group.
    fn pod_queues(&mut self) -> impl Iterator<Item = (f64, &mut PodQueue)>;
}

impl PodQueue {
    /// Updates the pod's capacity. A pod that is not Ready loses its connections, but works off its backlog.
    pub(in crate::sim) fn update(&mut self, capacity: f64, ready_since: Option<Millis>) {
        self.queue.set_pods(1, capacity);
        self.ready_since = ready_since;
        if ready_since.is_none() {
            (self.queue.share, self.fresh) = (0.0, 0.0);
        }
    }

    pub(in crate::sim) fn is_like(&self, other: &Self) -> bool {
        self.fresh == other.fresh && self.queue.is_like(&other.queue)
    }

    pub(super) fn state(&self, config: &QueueConfig, attempts: f64, now: Millis) -> PodState {
        PodState {
            rates: self.queue.rates_at(attempts),
            queued: self.queue.length(),
            response_time: config.service_time().unwrap_or(0.0) + self.queue.chance_wait,
            oldest_wait: self.queue.waiting.wait(now.as_secs()),
            expected_wait: self.queue.expected_wait(config),
        }
    }

    fn is_old(&self, now: Millis, lifetime: Millis) -> bool {
        self.ready_since.is_some_and(|since| now - since >= lifetime)
    }
}

fn ready(pod_queues: &mut impl PodQueues) -> impl Iterator<Item = (f64, &mut PodQueue)> {
    pod_queues.pod_queues().filter(|(_, pod)| pod.ready_since.is_some())
}

/// Says whether connections are still moving between pods.
pub(super) fn are_shifting(pod_queues: &mut impl PodQueues, now: Millis, lifetime: Millis) -> bool {
    lifetime != Millis::NEVER && ready(pod_queues).any(|(_, pod)| pod.fresh > 0.0 || !pod.is_old(now, lifetime))
}

/// Spreads the connections that have no pod, and the `unassigned` requests, evenly over the Ready pods.
pub(super) fn take_over(pod_queues: &mut impl PodQueues, unassigned: &RequestQueue) {
    let (pods, held) =
        ready(pod_queues).fold((0.0, 0.0), |(pods, held), (count, pod)| (pods + count, held + count * pod.queue.share));
    let unassigned_share = if held > 1.0 - 1e-9 { 0.0 } else { 1.0 - held };
    for (_, pod) in ready(pod_queues) {
        pod.queue.share += unassigned_share / pods;
        pod.queue.adopt(unassigned, 1.0 / pods);
    }
}

/// Renews the connections whose lifetime ends in the `seconds` up to `now`.
pub(super) fn renew(pod_queues: &mut impl PodQueues, now: Millis, seconds: f64, lifetime: Millis) {
    if lifetime == Millis::NEVER {
        return;
    }
    let pods: f64 = ready(pod_queues).map(|(count, _)| count).sum();
    let gain = if seconds > 0.0 { (seconds / lifetime.as_secs()).min(1.0) / pods } else { 0.0 };
    let (mut old_pods, mut of_old, mut fresh, mut inherited) = (0.0, 0.0, 0.0, 0.0);
    for (count, pod) in ready(pod_queues) {
        pod.queue.share += gain;
        if pod.is_old(now, lifetime) {
            (old_pods, of_old) = (old_pods + count, of_old + count * pod.queue.share);
        } else {
            pod.fresh += gain;
            fresh += count * pod.fresh;
            inherited += count * (pod.queue.share - pod.fresh).max(0.0);
        }
    }
    // The gains are taken from the older connections, or from all connections once there are no older ones.
    let stale = of_old + inherited;
    let (of_fresh, of_stale) =
        if fresh < 1.0 && stale > 0.0 { (1.0, (1.0 - fresh) / stale) } else { (1.0 / fresh, 0.0) };
    for (_, pod) in ready(pod_queues) {
        (pod.queue.share, pod.fresh) = match pod.is_old(now, lifetime) {
            true if old_pods == pods => (1.0 / pods, 0.0),
            true => (of_old * of_stale / old_pods, 0.0),
            false => (pod.fresh * of_fresh + (pod.queue.share - pod.fresh).max(0.0) * of_stale, pod.fresh * of_fresh),
        };
    }
}
