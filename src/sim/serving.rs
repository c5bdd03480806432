//! The serving of requests: arrivals and ready pods in, rates and outcomes out.

mod latency;
mod queue;
#[cfg(test)]
mod request_by_request;
mod servers;

pub(crate) use queue::Flow;
pub(super) use queue::exceeds;
pub(super) use servers::Servers;

use crate::base::Millis;
use crate::scenario::UNLIMITED;
use queue::Queue;

#[derive(Debug, Default)]
pub(super) struct Serving {
    load: f64,
    servers: Servers,
    ready: u32,
    capacity: f64,
    /// What each ready pod gets of the load while nothing waits, unless its capacity is lower.
    even_share: f64,
    queue: Queue,
}

impl Serving {
    pub(super) fn load(&self) -> f64 {
        self.load
    }

    #[inline]
    pub(super) fn set_load(&mut self, load: f64) {
        self.load = load;
        self.even_share = self.servers.even_share(load, self.ready);
    }

    /// `list` says which pods are ready from now on.
    pub(super) fn set_servers(&mut self, list: impl FnOnce(&mut Servers)) {
        list(&mut self.servers);
        (self.ready, self.capacity) = (self.servers.pods(), self.servers.capacity());
        self.set_load(self.load);
    }

    #[inline]
    pub(super) fn advance(&mut self, from: Millis, seconds: f64, timeout: Millis) -> Flow {
        self.queue.advance(from.as_secs(), seconds, self.load, self.capacity, timeout.as_secs())
    }

    pub(super) fn backlog(&self) -> f64 {
        self.queue.backlog()
    }

    pub(super) fn even_share(&self) -> f64 {
        self.even_share
    }

    /// What each pod takes at this instant, unless its capacity is lower: with a backlog, all it can.
    #[inline]
    pub(super) fn share_now(&self) -> f64 {
        if self.queue.is_empty() || self.capacity >= UNLIMITED { self.even_share } else { f64::INFINITY }
    }

    /// What all pods serve at this instant.
    pub(super) fn served_rate(&self) -> f64 {
        if self.queue.is_empty() || self.capacity >= UNLIMITED { self.load.min(self.capacity) } else { self.capacity }
    }

    /// The mean seconds that a request takes, without the wait in the backlog.
    pub(super) fn response_time(&self, service_time: f64) -> f64 {
        if self.capacity == 0.0 {
            return service_time;
        }
        latency::response_time(service_time, self.served_rate() / self.capacity, self.capacity / f64::from(self.ready))
    }

    /// How long the oldest request has waited.
    pub(super) fn wait(&self, now: Millis) -> f64 {
        self.queue.wait(now.as_secs())
    }
}
