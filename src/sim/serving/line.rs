//! The queue before some pods: who gets in, who is served in time, and what the pods spend on the rest.

use super::chance::{Chance, Hover, Odds, Supply};
use super::curve::Curve;
use super::queue::{Flow, Queue, exceeds};
use crate::scenario::{PodModel, ServingRules, UNLIMITED};
use std::rc::Rc;
use std::sync::Arc;

/// What holds for every line of a service.
#[derive(Debug)]
pub(super) struct Terms {
    pub(super) rules: ServingRules,
    pub(super) timeout: f64,
    /// If the service time is known.
    pub(super) chance: Option<Chance>,
    /// What a pod's CPU alone would let it serve, and the requests that one rejection takes from that.
    rejection: Option<(f64, f64)>,
}

impl Terms {
    pub(super) fn new(rules: ServingRules, pod: &PodModel, chance: Option<Chance>) -> Self {
        let application = &pod.containers[0];
        let cost = application.cpu_per_request;
        let rejection = (rules.cpu_per_rejection > 0.0 && cost > 0.0 && application.cpu_ceiling < UNLIMITED)
            .then(|| ((application.cpu_ceiling - application.idle_cpu) / cost, rules.cpu_per_rejection / cost));
        Self { rules, timeout: rules.timeout.as_secs(), chance, rejection }
    }
}

/// What pods are busy with, a second.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(in crate::sim) struct Duty {
    pub(in crate::sim) attempts: f64,
    /// Worked through, whether or not a client still waits.
    pub(in crate::sim) worked: f64,
    /// Rejected, or dropped at their timeout.
    pub(in crate::sim) shed: f64,
}

/// What became of a line's attempts in one step.
pub(super) struct Outcome {
    pub(super) flow: Flow,
    /// The part of `flow.failed` that waited for the timeout.
    pub(super) timed_out: f64,
    /// The attempts a second beyond capacity.
    pub(super) excess: f64,
    /// How long the served requests took after their wait in the backlog.
    pub(super) curve: Option<Arc<Curve>>,
    /// How the waits in a backlog at its deadline differ from their mean.
    pub(super) hover: Option<Hover>,
    /// Whether another step with the same attempts would go the same way.
    pub(super) is_settled: bool,
}

#[derive(Clone, Debug, Default)]
pub(in crate::sim) struct Line {
    /// The attempts whose clients still wait.
    pub(super) queue: Queue,
    /// Attempts whose clients have given up, and that the pods will work on. They are ahead of all others.
    abandoned: f64,
    pods: f64,
    capacity: f64,
    /// Its part of the service's attempts.
    pub(super) share: f64,
    crowding: f64,
    /// While its backlog is at the deadline.
    hover: Option<Hover>,
    /// In the latest step: what the pods did, the share of capacity that they could not use, and
    /// the share of attempts that chance took from them.
    pub(in crate::sim) duty: Duty,
    unusable: f64,
    shed_by_chance: f64,
    /// The mean wait by chance.
    pub(super) chance_wait: f64,
}

impl Line {
    /// Pods that go take their abandoned work with them.
    pub(super) fn staff(&mut self, pods: u32, capacity: f64) {
        if f64::from(pods) < self.pods {
            self.abandoned *= f64::from(pods) / self.pods;
        }
        (self.pods, self.capacity) = (pods.into(), capacity);
    }

    /// Takes on a share of all that waits in `other`.
    pub(super) fn adopt(&mut self, other: &Self, share: f64) {
        self.queue.adopt(&other.queue, share);
        self.abandoned += other.abandoned * share;
    }

    pub(super) fn is_backed_up(&self) -> bool {
        !self.queue.is_empty() || self.abandoned > 0.0
    }

    /// All that the pods have yet to work on.
    pub(super) fn length(&self) -> f64 {
        self.queue.backlog() + self.abandoned
    }

    /// How long an attempt that came now would stay in the queue.
    pub(super) fn expected_wait(&self, terms: &Terms) -> f64 {
        let wait = if self.is_backed_up() { self.length() / self.usable_capacity(terms) } else { 0.0 };
        if terms.rules.serves_abandoned { wait } else { wait.min(terms.timeout) }
    }

    pub(super) fn is_like(&self, other: &Self) -> bool {
        let state = |line: &Self| (line.is_backed_up(), line.share, line.crowding, line.duty);
        !self.is_backed_up() && state(self) == state(other)
    }

    /// What is left after the rejections of the latest step.
    #[inline]
    fn usable_capacity(&self, terms: &Terms) -> f64 {
        terms.rejection.map_or(self.capacity, |(by_cpu, cost)| {
            (by_cpu * self.pods - cost * self.duty.shed).min(self.capacity).max(0.0)
        })
    }

    /// Whether its share of the service's `attempts` would be served as it comes.
    #[inline]
    pub(super) fn keeps_up(&self, attempts: f64, terms: &Terms) -> bool {
        !self.is_backed_up() && !exceeds(attempts * self.share, self.usable_capacity(terms))
    }

    /// Whether its share of `load` is too much even for pods that waste nothing.
    pub(super) fn is_outmatched(&self, load: f64) -> bool {
        exceeds(load * self.share, self.capacity)
    }

    /// At this instant, when the service gets so many attempts a second.
    pub(in crate::sim) fn duty_at(&self, attempts: f64) -> Duty {
        let (attempts, most) = (attempts * self.share, self.capacity * (1.0 - self.unusable));
        let is_saturated = self.is_backed_up() && self.capacity < UNLIMITED;
        let worked = if is_saturated { most } else { (attempts * (1.0 - self.shed_by_chance)).min(most) };
        Duty { attempts, worked, shed: self.duty.shed }
    }

    /// The crowding after `seconds` of so many attempts of its own, and the odds that go with it.
    #[inline]
    fn odds(&self, attempts: f64, capacity: f64, seconds: f64, terms: &mut Terms) -> Option<(f64, Rc<Odds>)> {
        let (chance, supply) =
            (terms.chance.as_mut().filter(|_| capacity > 0.0)?, Supply { pods: self.pods, capacity });
        let crowding = chance.crowding(self.crowding, supply, attempts, seconds);
        Some((crowding, chance.odds(supply, crowding)))
    }

    /// The share of its attempts that [`Line::pass`] would fail.
    pub(super) fn loss(&self, attempts: f64, seconds: f64, terms: &mut Terms) -> f64 {
        let (attempts, capacity) = (attempts * self.share, self.usable_capacity(terms));
        let odds = self.odds(attempts, capacity, seconds, terms);
        odds.map_or(0.0, |(_, odds)| odds.shed + odds.late).max(beyond(attempts, capacity))
    }

    /// A step of any length in which nothing backs up. Retries may take the attempts beyond capacity.
    #[inline]
    pub(super) fn pass(&mut self, attempts: f64, seconds: f64, terms: &mut Terms) -> Outcome {
        let (attempts, capacity) = (attempts * self.share, self.usable_capacity(terms));
        let (crowding, odds) = self.odds(attempts, capacity, seconds, terms).unzip();
        let (shed, late) = odds.as_ref().map_or((0.0, 0.0), |odds| (odds.shed, odds.late));
        let excess = beyond(attempts, capacity);
        let shed = shed.max(excess - late);
        let duty = Duty { attempts, worked: attempts * (1.0 - shed), shed: attempts * shed };
        let has_settled = |crowding: f64| crowding * (capacity - attempts) >= capacity * (1.0 - 1e-9);
        let is_settled = crowding.is_none_or(has_settled) && (terms.rejection.is_none() || duty == self.duty);
        (self.duty, self.shed_by_chance, self.crowding) = (duty, shed, crowding.unwrap_or(1.0));
        self.chance_wait = odds.as_ref().map_or(0.0, |odds| odds.mean_wait);
        self.unusable = 0.0;
        if excess > 0.0 && late > 0.0 {
            // Retries of late answers now outgrow the pods, and nothing is left to bring the queue back.
            self.abandoned = (2.0 * capacity * terms.timeout).min(self.limit(terms));
        }
        let (all, failing) = (attempts * seconds, (shed + late).min(1.0));
        let sheds_at_timeout = odds.as_ref().is_some_and(|odds| odds.sheds_at_timeout);
        Outcome {
            flow: Flow { served: all * (1.0 - failing), failed: all * failing, calm: seconds, ..Flow::default() },
            timed_out: all * if sheds_at_timeout { failing } else { late },
            excess: attempts * excess,
            curve: odds.map(|odds| odds.curve.clone()),
            hover: None,
            is_settled,
        }
    }

    /// [`Line::pass`] for a line that keeps up, unless an attempt would fail. It can then be passed again.
    #[inline]
    pub(super) fn pass_unharmed(&mut self, attempts: f64, seconds: f64, terms: &mut Terms) -> Option<Outcome> {
        let before = (self.crowding, self.duty);
        let outcome = self.pass(attempts, seconds, terms);
        if outcome.flow.failed > 0.0 {
            (self.crowding, self.duty) = before;
            return None;
        }
        Some(outcome)
    }

    fn limit(&self, terms: &Terms) -> f64 {
        terms.rules.queue_limit.map_or(f64::INFINITY, |limit| f64::from(limit) * self.pods)
    }

    /// A short step with a backlog.
    pub(super) fn struggle(&mut self, attempts: f64, from: f64, seconds: f64, terms: &mut Terms) -> Outcome {
        let (attempts, usable) = (attempts * self.share, self.usable_capacity(terms));
        let supply = Supply { pods: self.pods, capacity: usable };
        let chance = terms.chance.as_ref().filter(|_| usable > 0.0 && exceeds(attempts, usable));
        let capacity = usable * chance.map_or(1.0, |chance| chance.busy_share(supply, attempts));

        let keeps_abandoned = terms.rules.serves_abandoned && self.pods > 0.0;
        let hover =
            chance.filter(|_| !keeps_abandoned).and_then(|chance| chance.hover(self.hover, supply, attempts, seconds));
        let deadline = terms.timeout * hover.map_or(1.0, Hover::mean);
        let expiring = self.queue.arrived_before(from + seconds - deadline);
        let admitted = attempts.min(self.admissible(capacity, seconds, expiring, terms));
        let expiring = expiring + admitted * (seconds - deadline).max(0.0);
        let wasted = self.time_on_abandoned(capacity, seconds, expiring / seconds);
        let wait_before = self.queue.wait(from);
        let flow = self.queue.advance(from, seconds, admitted, capacity * (1.0 - wasted / seconds), deadline);
        let workable = self.abandoned + if keeps_abandoned { flow.failed } else { 0.0 };
        let in_vain = if wasted > 0.0 { workable.min(capacity * seconds - flow.served).max(0.0) } else { 0.0 };
        self.abandoned = if workable - in_vain > 1e-9 * workable { workable - in_vain } else { 0.0 };

        let rejected = (attempts - admitted) * seconds;
        let shed = if self.pods == 0.0 { 0.0 } else { rejected + if keeps_abandoned { 0.0 } else { flow.failed } };
        self.duty = Duty { attempts, worked: (flow.served + in_vain) / seconds, shed: shed / seconds };
        self.unusable = if capacity < self.capacity { 1.0 - capacity / self.capacity } else { 0.0 };
        (self.shed_by_chance, self.hover) = (0.0, hover.filter(|_| flow.failed > 0.0));
        let excess = attempts * beyond(attempts, usable);
        Outcome {
            flow: Flow { failed: flow.failed + rejected, ..flow },
            timed_out: flow.failed,
            excess,
            curve: self.curve_beside(&flow, attempts, supply, seconds, terms),
            hover: self.hover,
            is_settled: excess > 0.0 && (self.queue.wait(from + seconds) - wait_before).abs() < 1e-6,
        }
    }

    /// The attempts a second that find room: what is free now, and what leaves during the step.
    fn admissible(&self, capacity: f64, seconds: f64, expiring: f64, terms: &Terms) -> f64 {
        let limit = self.limit(terms);
        let (served, drops) = (capacity * seconds, !terms.rules.serves_abandoned);
        let leaving = if drops { served.max(expiring) } else { served };
        let turnover = if drops && terms.timeout < seconds && limit > 0.0 { limit / terms.timeout } else { 0.0 };
        ((limit - self.length() + leaving) / seconds).max(turnover)
    }

    /// The seconds until the pods reach an attempt whose client still waits, while others keep `expiring`.
    fn time_on_abandoned(&self, capacity: f64, seconds: f64, expiring: f64) -> f64 {
        match self.abandoned {
            0.0 => 0.0,
            _ if expiring >= capacity => seconds,
            abandoned => (abandoned / (capacity - expiring)).min(seconds),
        }
    }

    /// A backlog that is shorter than chance would make it hides in the wait by chance; a longer one replaces it.
    fn curve_beside(
        &mut self,
        flow: &Flow,
        attempts: f64,
        supply: Supply,
        seconds: f64,
        terms: &mut Terms,
    ) -> Option<Arc<Curve>> {
        self.chance_wait = 0.0;
        let chance = terms.chance.as_mut().filter(|_| supply.capacity > 0.0)?;
        self.crowding = chance.crowding(self.crowding, supply, attempts, seconds);
        if flow.waited >= flow.served * chance.wait_when_crowded(supply, self.crowding) / 2.0 {
            return Some(chance.service.clone());
        }
        let odds = chance.odds(supply, self.crowding);
        self.chance_wait = odds.mean_wait;
        Some(odds.curve.clone())
    }
}

/// The share of `attempts` that is beyond `capacity`.
#[inline]
fn beyond(attempts: f64, capacity: f64) -> f64 {
    if exceeds(attempts, capacity) { 1.0 - capacity / attempts } else { 0.0 }
}
