//! The queue in front of one or more pods, which decides what is rejected, what is served in time and what times out.

use super::formulas::{Formulas, PodCapacity, Probabilities, WaitSpread};
use crate::scenario::{LoadUnit, ServiceConfig, ServingRules, UNLIMITED};
use crate::sim::serving::distribution::Distribution;
use crate::sim::serving::fluid::{Flow, FluidQueue, exceeds};
use std::rc::Rc;
use std::sync::Arc;

/// The settings that all queues of a service share.
#[derive(Debug)]
pub(super) struct QueueConfig {
    pub(super) rules: ServingRules,
    pub(super) timeout: f64,
    /// This is present if the service time is known.
    formulas: Option<Formulas>,
    /// The requests a second that a pod's CPU ceiling allows, and the CPU of one rejection counted in requests.
    rejection: Option<(f64, f64)>,
}

impl QueueConfig {
    pub(super) fn new(service: &ServiceConfig, unit: LoadUnit) -> Self {
        let (rules, pod) = (service.serving, service.pod());
        let formulas = pod.service_time.map(|time| Formulas::new(time.as_secs(), rules, unit));
        let application = &pod.containers[0];
        let cost = application.cpu_per_request;
        let rejection = (rules.cpu_per_rejection > 0.0 && cost > 0.0 && application.cpu_ceiling < UNLIMITED)
            .then(|| ((application.cpu_ceiling - application.idle_cpu) / cost, rules.cpu_per_rejection / cost));
        Self { rules, timeout: rules.timeout.as_secs(), formulas, rejection }
    }

    #[inline]
    pub(super) fn service_time(&self) -> Option<f64> {
        self.formulas.as_ref().map(Formulas::service_time)
    }
}

/// What pods do, in attempts a second.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(in crate::sim) struct WorkRates {
    pub(in crate::sim) attempts: f64,
    /// The attempts that are worked on, whether or not their client still waits.
    pub(in crate::sim) worked: f64,
    /// The attempts that are rejected, or dropped at their timeout.
    pub(in crate::sim) shed: f64,
}

/// What happened to a queue's attempts in one step.
pub(super) struct Outcome {
    pub(super) flow: Flow,
    /// The part of `flow.failed` that waited for the timeout.
    pub(super) timed_out: f64,
    /// The attempts a second beyond capacity.
    pub(super) excess: f64,
    /// How long the served requests took after their wait in the backlog.
    pub(super) distribution: Option<Arc<Distribution>>,
    /// How the waits differ from their mean, if the backlog has reached the timeout.
    pub(super) wait_spread: Option<WaitSpread>,
    /// Whether another step with the same attempts would go the same way.
    pub(super) is_settled: bool,
}

#[derive(Clone, Debug, Default)]
pub(in crate::sim) struct RequestQueue {
    /// The attempts whose clients still wait.
    pub(super) waiting: FluidQueue,
    /// Attempts whose clients have given up, and that the pods will work on. They are ahead of all others.
    abandoned: f64,
    pods: f64,
    capacity: f64,
    /// The share of the service's attempts that comes to this queue.
    pub(super) share: f64,
    congestion: f64,
    /// This is present while the backlog has reached the timeout.
    wait_spread: Option<WaitSpread>,
    /// What the pods did in the latest step.
    pub(in crate::sim) rates: WorkRates,
    /// The share of capacity that the pods could not use in the latest step.
    unusable: f64,
    /// The share of attempts that random bursts made them shed.
    shed_by_chance: f64,
    /// The mean wait that random arrivals cause.
    pub(super) chance_wait: f64,
}

impl RequestQueue {
    pub(super) fn holding(waiting: FluidQueue) -> Self {
        Self { waiting, ..Self::default() }
    }

    /// Sets the pods behind this queue. The abandoned attempts of removed pods are dropped with them.
    pub(super) fn set_pods(&mut self, pods: u32, capacity: f64) {
        if f64::from(pods) < self.pods {
            self.abandoned *= f64::from(pods) / self.pods;
        }
        (self.pods, self.capacity) = (pods.into(), capacity);
    }

    /// Takes on a share of all that waits in `other`.
    pub(super) fn adopt(&mut self, other: &Self, share: f64) {
        self.waiting.adopt(&other.waiting, share);
        self.abandoned += other.abandoned * share;
    }

    pub(super) fn is_backed_up(&self) -> bool {
        !self.waiting.is_empty() || self.abandoned > 0.0
    }

    /// All that the pods have yet to work on.
    pub(super) fn length(&self) -> f64 {
        self.waiting.backlog() + self.abandoned
    }

    /// How long an attempt that came now would stay in the queue.
    pub(super) fn expected_wait(&self, config: &QueueConfig) -> f64 {
        let wait = if self.is_backed_up() { self.length() / self.usable_capacity(config) } else { 0.0 };
        if config.rules.serves_abandoned { wait } else { wait.min(config.timeout) }
    }

    pub(super) fn is_like(&self, other: &Self) -> bool {
        let state = |queue: &Self| (queue.is_backed_up(), queue.share, queue.congestion, queue.rates);
        !self.is_backed_up() && state(self) == state(other)
    }

    /// Returns the capacity that the rejections of the latest step leave.
    #[inline]
    fn usable_capacity(&self, config: &QueueConfig) -> f64 {
        config.rejection.map_or(self.capacity, |(by_cpu, cost)| {
            (by_cpu * self.pods - cost * self.rates.shed).min(self.capacity).max(0.0)
        })
    }

    /// Whether its share of the service's `attempts` would be served as it comes.
    #[inline]
    pub(super) fn keeps_up(&self, attempts: f64, config: &QueueConfig) -> bool {
        !self.is_backed_up() && !exceeds(attempts * self.share, self.usable_capacity(config))
    }

    /// Whether its share of `load` is too much even for pods that waste nothing.
    pub(super) fn is_over_capacity(&self, load: f64) -> bool {
        exceeds(load * self.share, self.capacity)
    }

    /// Returns what the pods do now, if the whole service gets `attempts` a second.
    pub(in crate::sim) fn rates_at(&self, attempts: f64) -> WorkRates {
        let (attempts, most) = (attempts * self.share, self.capacity * (1.0 - self.unusable));
        let is_saturated = self.is_backed_up() && self.capacity < UNLIMITED;
        let worked = if is_saturated { most } else { (attempts * (1.0 - self.shed_by_chance)).min(most) };
        WorkRates { attempts, worked, shed: self.rates.shed }
    }

    /// Returns the congestion after `seconds` in which this queue gets `attempts` a second, and its probabilities.
    #[inline]
    fn probabilities(
        &self,
        attempts: f64,
        capacity: f64,
        seconds: f64,
        config: &mut QueueConfig,
    ) -> Option<(f64, Rc<Probabilities>)> {
        let (formulas, size) =
            (config.formulas.as_mut().filter(|_| capacity > 0.0)?, PodCapacity { pods: self.pods, capacity });
        let congestion = formulas.congestion(self.congestion, size, attempts, seconds);
        Some((congestion, formulas.probabilities(size, congestion)))
    }

    /// The share of its attempts that [`RequestQueue::step_without_backlog`] would fail.
    pub(super) fn loss(&self, attempts: f64, seconds: f64, config: &mut QueueConfig) -> f64 {
        let (attempts, capacity) = (attempts * self.share, self.usable_capacity(config));
        let probabilities = self.probabilities(attempts, capacity, seconds, config);
        probabilities
            .map_or(0.0, |(_, probabilities)| probabilities.shed + probabilities.late)
            .max(beyond(attempts, capacity))
    }

    /// Takes a step of any length without a backlog. Attempts that retries push beyond capacity fail at once.
    #[inline]
    pub(super) fn step_without_backlog(&mut self, attempts: f64, seconds: f64, config: &mut QueueConfig) -> Outcome {
        let (attempts, capacity) = (attempts * self.share, self.usable_capacity(config));
        let (congestion, probabilities) = self.probabilities(attempts, capacity, seconds, config).unzip();
        let (shed, late) =
            probabilities.as_ref().map_or((0.0, 0.0), |probabilities| (probabilities.shed, probabilities.late));
        let excess = beyond(attempts, capacity);
        let shed = shed.max(excess - late);
        let rates = WorkRates { attempts, worked: attempts * (1.0 - shed), shed: attempts * shed };
        let has_settled = |congestion: f64| congestion * (capacity - attempts) >= capacity * (1.0 - 1e-9);
        let is_settled = congestion.is_none_or(has_settled) && (config.rejection.is_none() || rates == self.rates);
        (self.rates, self.shed_by_chance, self.congestion) = (rates, shed, congestion.unwrap_or(1.0));
        self.chance_wait = probabilities.as_ref().map_or(0.0, |probabilities| probabilities.mean_wait);
        self.unusable = 0.0;
        if excess > 0.0 && late > 0.0 {
            // Retries of late answers now exceed the capacity, so the queue starts to grow and cannot recover by
            // itself.
            self.abandoned = (2.0 * capacity * config.timeout).min(self.limit(config));
        }
        let (all, failing) = (attempts * seconds, (shed + late).min(1.0));
        let sheds_at_timeout = probabilities.as_ref().is_some_and(|probabilities| probabilities.sheds_at_timeout);
        Outcome {
            flow: Flow {
                served: all * (1.0 - failing),
                failed: all * failing,
                seconds_empty: seconds,
                ..Flow::default()
            },
            timed_out: all * if sheds_at_timeout { failing } else { late },
            excess: attempts * excess,
            distribution: probabilities.map(|probabilities| probabilities.distribution.clone()),
            wait_spread: None,
            is_settled,
        }
    }

    /// Takes a step without a backlog. If an attempt would fail, it undoes the step and returns `None`.
    #[inline]
    pub(super) fn try_step_without_failures(
        &mut self,
        attempts: f64,
        seconds: f64,
        config: &mut QueueConfig,
    ) -> Option<Outcome> {
        let before = (self.congestion, self.rates);
        let outcome = self.step_without_backlog(attempts, seconds, config);
        if outcome.flow.failed > 0.0 {
            (self.congestion, self.rates) = before;
            return None;
        }
        Some(outcome)
    }

    fn limit(&self, config: &QueueConfig) -> f64 {
        config.rules.queue_limit.map_or(f64::INFINITY, |limit| f64::from(limit) * self.pods)
    }

    /// Takes a short step with a backlog.
    pub(super) fn step_with_backlog(
        &mut self,
        attempts: f64,
        from: f64,
        seconds: f64,
        config: &mut QueueConfig,
    ) -> Outcome {
        let (attempts, usable) = (attempts * self.share, self.usable_capacity(config));
        let size = PodCapacity { pods: self.pods, capacity: usable };
        let formulas = config.formulas.as_ref().filter(|_| usable > 0.0 && exceeds(attempts, usable));
        let capacity = usable * formulas.map_or(1.0, |formulas| formulas.busy_share(size, attempts));

        let keeps_abandoned = config.rules.serves_abandoned && self.pods > 0.0;
        let wait_spread = formulas
            .filter(|_| !keeps_abandoned)
            .and_then(|formulas| formulas.wait_spread(self.wait_spread, size, attempts, seconds));
        let deadline = config.timeout * wait_spread.map_or(1.0, WaitSpread::mean);
        let expiring = self.waiting.arrived_before(from + seconds - deadline);
        let admitted = attempts.min(self.admissible(capacity, seconds, expiring, config));
        let expiring = expiring + admitted * (seconds - deadline).max(0.0);
        let wasted = self.time_on_abandoned(capacity, seconds, expiring / seconds);
        let wait_before = self.waiting.wait(from);
        let flow = self.waiting.advance(from, seconds, admitted, capacity * (1.0 - wasted / seconds), deadline);
        let workable = self.abandoned + if keeps_abandoned { flow.failed } else { 0.0 };
        let wasted_work = if wasted > 0.0 { workable.min(capacity * seconds - flow.served).max(0.0) } else { 0.0 };
        self.abandoned = if workable - wasted_work > 1e-9 * workable { workable - wasted_work } else { 0.0 };

        let rejected = (attempts - admitted) * seconds;
        let shed = if self.pods == 0.0 { 0.0 } else { rejected + if keeps_abandoned { 0.0 } else { flow.failed } };
        self.rates = WorkRates { attempts, worked: (flow.served + wasted_work) / seconds, shed: shed / seconds };
        self.unusable = if capacity < self.capacity { 1.0 - capacity / self.capacity } else { 0.0 };
        (self.shed_by_chance, self.wait_spread) = (0.0, wait_spread.filter(|_| flow.failed > 0.0));
        let excess = attempts * beyond(attempts, usable);
        Outcome {
            flow: Flow { failed: flow.failed + rejected, ..flow },
            timed_out: flow.failed,
            excess,
            distribution: self.distribution_with_backlog(&flow, attempts, size, seconds, config),
            wait_spread: self.wait_spread,
            is_settled: excess > 0.0 && (self.waiting.wait(from + seconds) - wait_before).abs() < 1e-6,
        }
    }

    /// Returns the attempts a second that fit under the queue limit, counting the places that free up during the step.
    fn admissible(&self, capacity: f64, seconds: f64, expiring: f64, config: &QueueConfig) -> f64 {
        let limit = self.limit(config);
        let (served, drops) = (capacity * seconds, !config.rules.serves_abandoned);
        let leaving = if drops { served.max(expiring) } else { served };
        let turnover = if drops && config.timeout < seconds && limit > 0.0 { limit / config.timeout } else { 0.0 };
        ((limit - self.length() + leaving) / seconds).max(turnover)
    }

    /// Returns the seconds that the pods spend on abandoned attempts, while `expiring` more are abandoned each second.
    fn time_on_abandoned(&self, capacity: f64, seconds: f64, expiring: f64) -> f64 {
        match self.abandoned {
            0.0 => 0.0,
            _ if expiring >= capacity => seconds,
            abandoned => (abandoned / (capacity - expiring)).min(seconds),
        }
    }

    /// Returns the response times beside a backlog. A short backlog is already part of the random wait, and a long one
    /// replaces it.
    fn distribution_with_backlog(
        &mut self,
        flow: &Flow,
        attempts: f64,
        size: PodCapacity,
        seconds: f64,
        config: &mut QueueConfig,
    ) -> Option<Arc<Distribution>> {
        self.chance_wait = 0.0;
        let formulas = config.formulas.as_mut().filter(|_| size.capacity > 0.0)?;
        self.congestion = formulas.congestion(self.congestion, size, attempts, seconds);
        if flow.waited >= flow.served * formulas.wait_when_congested(size, self.congestion) / 2.0 {
            return Some(formulas.service.clone());
        }
        let probabilities = formulas.probabilities(size, self.congestion);
        self.chance_wait = probabilities.mean_wait;
        Some(probabilities.distribution.clone())
    }
}

/// The share of `attempts` that is beyond `capacity`.
#[inline]
fn beyond(attempts: f64, capacity: f64) -> f64 {
    if exceeds(attempts, capacity) { 1.0 - capacity / attempts } else { 0.0 }
}
