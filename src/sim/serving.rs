//! The serving of requests: arrivals and ready pods in, rates and outcomes out.

mod chance;
mod curve;
mod detail;
mod experience;
mod line;
mod queue;
mod retries;
mod seat;
mod servers;

pub(crate) use curve::PERCENTILES;
pub(crate) use experience::{Experience, Latency, Strain};
pub(super) use line::Duty;
pub(crate) use queue::Flow;
pub(super) use queue::exceeds;
pub(super) use seat::{Seat, Seating};
pub(super) use servers::Servers;

use crate::base::Millis;
use crate::scenario::{LoadUnit, ServiceConfig, UNLIMITED};
use detail::{Demand, Detail};
use line::Line;

/// A change of load by more than this share is sudden.
const GENTLE_CHANGE: f64 = 0.1;

#[derive(Debug, Default)]
pub(super) struct Serving {
    load: f64,
    servers: Servers,
    ready: u32,
    capacity: f64,
    /// What each ready pod gets of the load while nothing waits, unless its capacity is lower.
    even_share: f64,
    /// The one line of pods that all fare alike.
    pool: Line,
    /// `None` while the pool's queue says it all.
    detail: Option<Box<Detail>>,
}

impl Serving {
    /// [`Serving::set_servers`] must follow.
    pub(super) fn configure(&mut self, config: &ServiceConfig, unit: LoadUnit) {
        if self.detail.is_some() || !config.serves_plainly() {
            let before = self.detail.take().map(|detail| *detail);
            self.detail = Some(Box::new(Detail::new(config, unit, before, &self.pool)));
        }
    }

    pub(super) fn is_plain(&self) -> bool {
        self.detail.is_none()
    }

    pub(super) fn has_seats(&self) -> bool {
        self.detail.as_ref().is_some_and(|detail| detail.has_seats)
    }

    pub(super) fn load(&self) -> f64 {
        self.load
    }

    /// The load and its retries.
    pub(super) fn attempts(&self) -> f64 {
        self.experience().map_or(self.load, |experience| self.load + experience.retries)
    }

    #[inline]
    pub(super) fn set_load(&mut self, now: Millis, load: f64) {
        if let Some(detail) = &mut self.detail {
            detail.notice_change(now, (load - self.load).abs() > GENTLE_CHANGE * self.load);
        }
        self.load = load;
        self.even_share = self.servers.even_share(load, self.ready);
    }

    /// `list` says which pods are ready from now on. If they have seats, [`Serving::reseat`] must follow.
    pub(super) fn set_servers(&mut self, now: Millis, list: impl FnOnce(&mut Servers)) {
        list(&mut self.servers);
        let capacity_before = self.capacity;
        (self.ready, self.capacity) = (self.servers.pods(), self.servers.capacity());
        self.even_share = self.servers.even_share(self.load, self.ready);
        let Some(detail) = &mut self.detail else { return };
        detail.notice_change(now, self.capacity != capacity_before);
        if !detail.has_seats {
            self.pool.staff(self.ready, self.capacity);
            self.pool.share = 1.0;
        }
    }

    /// Finds a Ready pod for the connections and the requests that have none.
    pub(super) fn reseat(&mut self, now: Millis, seating: &mut impl Seating) {
        let Some(detail) = &self.detail else { return };
        if self.ready == 0 {
            self.pool.staff(0, 0.0);
            self.pool.share = 1.0;
        } else {
            seat::take_over(seating, &std::mem::take(&mut self.pool));
            seat::renew(seating, now, 0.0, detail.lifetime());
        }
    }

    /// Takes the first load to have lasted since long.
    pub(super) fn prime(&mut self, seating: &mut impl Seating) {
        if let Some(detail) = &mut self.detail {
            detail.prime(self.load, &mut self.pool, seating);
        }
    }

    #[inline]
    pub(super) fn advance_plainly(&mut self, from: Millis, seconds: f64, timeout: Millis) -> Flow {
        self.pool.queue.advance(from.as_secs(), seconds, self.load, self.capacity, timeout.as_secs())
    }

    /// Serves in detail from `from` until `until` at the latest, and gives the time that it reached.
    #[inline]
    pub(super) fn step(&mut self, from: Millis, until: Millis, seating: &mut impl Seating) -> (Millis, Flow) {
        let demand = Demand { load: self.load, ready: self.ready, capacity: self.capacity };
        match &mut self.detail {
            Some(detail) => detail.step((from, until), demand, &mut self.pool, seating),
            None => (until, Flow::default()),
        }
    }

    /// Whether no pod has a backlog, or will get one at this load.
    pub(super) fn is_calm(&mut self, seating: &mut impl Seating) -> bool {
        self.detail.as_ref().is_none_or(|detail| detail.is_calm(self.load, &mut self.pool, seating))
    }

    /// Of the latest step in detail.
    pub(super) fn experience(&self) -> Option<&Experience> {
        self.detail.as_ref().map(|detail| &detail.experience)
    }

    /// The requests that are neither served nor failed.
    #[inline]
    pub(super) fn backlog(&self) -> f64 {
        self.detail.as_ref().map_or(self.pool.queue.backlog(), |detail| detail.state.open)
    }

    /// The attempts that pods have yet to work on, whether or not their clients still wait.
    pub(super) fn queued(&self) -> f64 {
        self.detail.as_ref().map_or(self.pool.queue.backlog(), |detail| detail.state.queued)
    }

    pub(super) fn even_share(&self) -> f64 {
        self.even_share
    }

    /// What the pool did in the latest step in detail, and what each of its pods worked through unless
    /// its capacity is lower.
    #[inline]
    pub(super) fn pool_duty(&self) -> (Duty, f64) {
        (self.pool.duty, self.share_of(self.pool.duty.worked))
    }

    #[inline]
    fn share_of(&self, worked: f64) -> f64 {
        if worked == self.load { self.even_share } else { self.servers.even_share(worked, self.ready) }
    }

    /// What each pod of the pool takes at this instant, unless its capacity is lower: with a backlog, all it can.
    #[inline]
    pub(super) fn share_now(&self) -> f64 {
        match self.detail {
            Some(_) => self.share_of(self.served_rate()),
            None if self.is_saturated() => f64::INFINITY,
            None => self.even_share,
        }
    }

    #[inline]
    fn is_saturated(&self) -> bool {
        !self.pool.queue.is_empty() && self.capacity < UNLIMITED
    }

    /// What the pods of the pool work through at this instant.
    #[inline]
    pub(super) fn served_rate(&self) -> f64 {
        match self.detail {
            Some(_) => self.pool.duty_at(self.attempts()).worked,
            None if self.is_saturated() => self.capacity,
            None => self.load.min(self.capacity),
        }
    }

    /// The mean seconds that a request takes, without the wait in the backlog, if the service time is known.
    #[inline]
    pub(super) fn response_time(&self) -> Option<f64> {
        let detail = self.detail.as_ref()?;
        Some(detail.terms.chance.as_ref()?.service_time() + detail.state.chance_wait)
    }

    /// The response time and the wait in the backlog.
    #[inline]
    pub(super) fn latency(&self) -> Option<f64> {
        Some(self.response_time()? + self.detail.as_ref()?.state.wait)
    }

    /// How a pod with a seat fares.
    pub(super) fn at_seat(&self, seat: &Seat, now: Millis) -> AtSeat {
        let (line, terms) = (&seat.line, self.detail.as_ref().map(|detail| &detail.terms));
        let service_time = terms.and_then(|terms| terms.chance.as_ref()).map_or(0.0, |chance| chance.service_time());
        AtSeat {
            duty: line.duty_at(self.attempts()),
            queued: line.length(),
            response_time: service_time + line.chance_wait,
            oldest_wait: line.queue.wait(now.as_secs()),
            expected_wait: terms.map_or(0.0, |terms| line.expected_wait(terms)),
        }
    }
}

/// One pod at an instant.
pub(super) struct AtSeat {
    pub(super) duty: Duty,
    pub(super) queued: f64,
    /// Without the wait in the backlog.
    pub(super) response_time: f64,
    pub(super) oldest_wait: f64,
    /// Of an attempt that came now.
    pub(super) expected_wait: f64,
}
