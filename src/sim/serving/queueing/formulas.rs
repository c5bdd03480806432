//! Queueing theory for the waits and failures that random arrivals cause while a queue keeps up on average.
//!
//! A queue is M/M/c, with a timeout on waiting or a limit on its length. The formulas are exact for exponential service
//! times. Other variations multiply each wait by up to `(1 + variation²) / 2`.

use crate::scenario::{Balancing, LoadUnit, ServingRules};
use crate::sim::serving::distribution::{Distribution, Wait, rounded};
use std::collections::BTreeMap;
use std::f64::consts::PI;
use std::rc::Rc;
use std::sync::Arc;

/// A smaller share of failures counts as none, so that a healthy run reports zero.
const NEGLIGIBLE_LOSS: f64 = 1e-6;
/// A smaller share of waiting requests changes no reported percentile.
const NEGLIGIBLE_WAITING: f64 = 1e-4;
const MAX_CONGESTION: f64 = 1e6;
const MOST_CACHED: usize = 4096;

/// What happens to the attempts at one utilization.
#[derive(Debug)]
pub(super) struct Probabilities {
    /// The share that is rejected, or dropped at the timeout.
    pub(super) shed: f64,
    /// The share that is worked on after its clients have given up.
    pub(super) late: f64,
    /// Whether those that are shed have waited for the timeout.
    pub(super) sheds_at_timeout: bool,
    /// The mean wait of the attempts that are served.
    pub(super) mean_wait: f64,
    pub(super) distribution: Arc<Distribution>,
}

/// Some pods, and what they can serve together.
#[derive(Clone, Copy, Debug)]
pub(super) struct PodCapacity {
    pub(super) pods: f64,
    pub(super) capacity: f64,
}

/// The parameters of one M/M/c queue, counted in requests.
struct MmcQueue {
    slots: f64,
    capacity: f64,
    limit: f64,
    /// Waits are this many times as long as with exponential service times.
    wait_factor: f64,
}

/// The relative likelihoods of what happens to an arriving attempt. They do not add up to one.
struct ArrivalWeights {
    free_slot: f64,
    wait: f64,
    late: f64,
    shed: f64,
    sheds_at_timeout: bool,
}

/// How waits are spread in a slight overload, where the backlog varies at random below the timeout. A wait of a share
/// `x` of the timeout has a likelihood proportional to `exp(skew × x)`.
#[derive(Clone, Copy, Debug)]
pub(super) struct WaitSpread {
    skew: f64,
}

impl WaitSpread {
    /// With a larger skew the waits stay within a fiftieth of the timeout, and their spread is ignored.
    const LARGEST_SKEW: f64 = 50.0;

    /// Returns the mean wait as a share of the timeout.
    pub(super) fn mean(self) -> f64 {
        1.0 + 1.0 / libm::expm1(self.skew) - 1.0 / self.skew
    }

    /// Shares of the served requests, each with its wait as a multiple of the mean.
    pub(super) fn spread(self) -> impl Iterator<Item = (f64, f64)> {
        let at = move |rank: f64| (1.0 + libm::log1p((1.0 - rank) * libm::expm1(-self.skew)) / self.skew) / self.mean();
        [(0.1, 0.05), (0.2, 0.2), (0.3, 0.45), (0.3, 0.75), (0.1, 0.95)]
            .into_iter()
            .map(move |(share, rank)| (share, at(rank)))
    }
}

#[derive(Debug)]
pub(super) struct Formulas {
    service_time: f64,
    rules: ServingRules,
    /// The number of service times after which a server's departures show half of their long-run variation.
    half_variation_time: f64,
    /// The requests in one unit of load. One core counts as requests that each keep it busy for their service time.
    requests_a_unit: f64,
    /// The response times of requests that do not wait.
    pub(super) service: Arc<Distribution>,
    /// A cache, keyed by the rounded congestion, capacity of a pod and number of pods on one queue.
    cache: BTreeMap<[u64; 3], Rc<Probabilities>>,
    /// The entry of the cache that was used last, which is usually the one needed next.
    latest: Option<([f64; 3], Rc<Probabilities>)>,
}

impl Formulas {
    pub(super) fn new(service_time: f64, rules: ServingRules, unit: LoadUnit) -> Self {
        Self {
            service_time,
            rules,
            half_variation_time: half_variation_time(rules.variation),
            requests_a_unit: if unit == LoadUnit::Cores { 1.0 / service_time } else { 1.0 },
            service: Arc::new(Distribution::of_service(service_time, rules.variation)),
            cache: BTreeMap::new(),
            latest: None,
        }
    }

    pub(super) fn service_time(&self) -> f64 {
        self.service_time
    }

    /// A pod's capacity in requests, and the pods on one queue.
    fn layout(&self, size: PodCapacity) -> (f64, f64) {
        let pods = if self.rules.balancing == Balancing::Shared { size.pods } else { 1.0 };
        (size.capacity * self.requests_a_unit / size.pods, pods)
    }

    fn mmc(&self, (pod_capacity, pods): (f64, f64)) -> MmcQueue {
        let slots = (pod_capacity * self.service_time).max(1.0) * pods;
        let (capacity, limit) =
            (pod_capacity * pods, self.rules.queue_limit.map_or(f64::INFINITY, |it| f64::from(it) * pods));
        // Over a time as short as the longest wait, departures look more like a Poisson process than they do in the
        // long run.
        let horizon = self.rules.timeout.as_secs().min((limit + 1.0) / capacity) / self.service_time;
        let shown = if self.half_variation_time > 0.0 { horizon / (horizon + self.half_variation_time) } else { 1.0 };
        MmcQueue { slots, capacity, limit, wait_factor: 1.0 + shown * (self.full_wait_factor() - 1.0) }
    }

    fn full_wait_factor(&self) -> f64 {
        (1.0 + self.rules.variation * self.rules.variation) / 2.0
    }

    /// Returns the congestion after `seconds`. It settles at `1 / (1 - utilization)`, but near full utilization that
    /// takes long, since a queue grows no faster than a random walk.
    #[inline]
    pub(super) fn congestion(&self, before: f64, size: PodCapacity, attempts: f64, seconds: f64) -> f64 {
        let (pod_capacity, pods) = self.layout(size);
        let reachable = (before * before + 4.0 / PI * pod_capacity * pods * seconds / self.full_wait_factor()).sqrt();
        let settled = size.capacity / (size.capacity - attempts).max(0.0);
        reachable.min(settled).clamp(1.0, MAX_CONGESTION)
    }

    /// Estimates the mean random wait in a queue that is nearly always busy.
    pub(super) fn wait_when_congested(&self, size: PodCapacity, congestion: f64) -> f64 {
        let mmc = self.mmc(self.layout(size));
        (mmc.wait_factor * (congestion - 1.0) / mmc.capacity).min(self.longest_wait(&mmc) / 2.0)
    }

    fn longest_wait(&self, mmc: &MmcQueue) -> f64 {
        self.rules.timeout.as_secs().min((mmc.limit + 1.0) / mmc.capacity)
    }

    #[inline]
    pub(super) fn probabilities(&mut self, size: PodCapacity, congestion: f64) -> Rc<Probabilities> {
        let (pod_capacity, pods) = self.layout(size);
        // When rejections use CPU, the capacity differs at each step, so it is rounded more coarsely for the cache.
        let precision = if self.rules.cpu_per_rejection > 0.0 { 6 } else { 20 };
        let place = [rounded(congestion, 6), rounded(pod_capacity, precision), rounded(pods, 5)];
        match &self.latest {
            Some((latest, probabilities)) if *latest == place => probabilities.clone(),
            _ => self.look_up(place),
        }
    }

    #[inline(never)]
    fn look_up(&mut self, place: [f64; 3]) -> Rc<Probabilities> {
        let probabilities = self.cache.get(&place.map(f64::to_bits)).cloned().unwrap_or_else(|| self.compute(place));
        self.latest.insert((place, probabilities)).1.clone()
    }

    fn compute(&mut self, place @ [congestion, pod_capacity, pods]: [f64; 3]) -> Rc<Probabilities> {
        let mmc = self.mmc((pod_capacity, pods));
        let arrival_weights = self.arrival_weights(&mmc, (1.0 - 1.0 / congestion).max(1e-9));
        let all = arrival_weights.free_slot + arrival_weights.wait + arrival_weights.late + arrival_weights.shed;
        let share = |part: f64| if part < NEGLIGIBLE_LOSS * all { 0.0 } else { part / all };
        let waiting = arrival_weights.wait / (arrival_weights.free_slot + arrival_weights.wait);
        let (decay, longest) = (mmc.capacity / congestion / mmc.wait_factor, self.longest_wait(&mmc));
        let phases = self.phases(&mmc, 1.0 / congestion).into_iter().filter(|_| waiting > NEGLIGIBLE_WAITING);
        let waits: Vec<_> = phases.map(|(part, pace)| (part, Wait::new(waiting, decay * pace, longest))).collect();
        let probabilities = Rc::new(Probabilities {
            shed: share(arrival_weights.shed),
            late: share(arrival_weights.late),
            sheds_at_timeout: arrival_weights.sheds_at_timeout,
            mean_wait: waits.iter().fold(0.0, |sum, (part, wait)| sum + part * wait.mean()),
            distribution: if waits.is_empty() { self.service.clone() } else { Arc::new(self.service.after(&waits)) },
        });
        if self.cache.len() >= MOST_CACHED {
            self.cache.clear();
        }
        self.cache.insert(place.map(f64::to_bits), probabilities.clone());
        probabilities
    }

    /// Splits the waits into exponential phases, each with its weight and its rate relative to the mean. Their
    /// variation follows Pollaczek and Khinchine for one slot, and fades with more slots or a short timeout.
    fn phases(&self, mmc: &MmcQueue, idle: f64) -> Vec<(f64, f64)> {
        let second_moment = 2.0 * self.full_wait_factor();
        if second_moment == 2.0 {
            return vec![(1.0, 1.0)];
        }
        let shown = (mmc.wait_factor - 1.0) / (self.full_wait_factor() - 1.0);
        let excess = (idle * (4.0 / 3.0 * second_moment - 2.0) * shown / mmc.slots).max(-0.45);
        match excess {
            0.02.. => {
                let likelier = (1.0 + (excess / (excess + 2.0)).sqrt()) / 2.0;
                [likelier, 1.0 - likelier].map(|weight| (weight, 2.0 * weight)).into()
            }
            // Two phases in sequence are the same as a mixture in which one weight is negative.
            ..-0.02 => {
                let gap = (1.0 + 2.0 * excess).sqrt();
                let (long, short) = ((1.0 + gap) / 2.0, (1.0 - gap) / 2.0);
                vec![(long / gap, 1.0 / long), (-short / gap, 1.0 / short)]
            }
            _ => vec![(1.0, 1.0)],
        }
    }

    /// The share of time that slots are busy in overload. A short queue runs empty by chance even then.
    pub(super) fn busy_share(&self, size: PodCapacity, attempts: f64) -> f64 {
        let utilization = (attempts / size.capacity).clamp(1.0 + 1e-9, 1e9);
        let arrival_weights = self.arrival_weights(&self.mmc(self.layout(size)), utilization);
        let taken = arrival_weights.free_slot + arrival_weights.wait + arrival_weights.late;
        let busy = utilization * taken / (taken + arrival_weights.shed);
        if busy > 1.0 - NEGLIGIBLE_LOSS { 1.0 } else { busy }
    }

    /// Returns `None` if the queue reaches its limit before the timeout. The spread widens no faster than a random
    /// walk.
    pub(super) fn wait_spread(
        &self,
        before: Option<WaitSpread>,
        size: PodCapacity,
        attempts: f64,
        seconds: f64,
    ) -> Option<WaitSpread> {
        let mmc = self.mmc(self.layout(size));
        let length = mmc.capacity * self.rules.timeout.as_secs();
        let settled = length * (attempts / size.capacity - 1.0) / mmc.wait_factor;
        let depth_before = before.map_or(0.0, |before| length / before.skew);
        let depth = (depth_before * depth_before + 4.0 / PI * mmc.capacity * mmc.wait_factor * seconds).sqrt();
        let skew = settled.max(length / depth).max(1e-3);
        (mmc.limit > length && length > 0.0 && settled < WaitSpread::LARGEST_SKEW).then_some(WaitSpread { skew })
    }

    fn arrival_weights(&self, mmc: &MmcQueue, utilization: f64) -> ArrivalWeights {
        // These are the exponents by which the likelihood of a wait has decayed at the timeout and at the queue limit.
        let by_time = mmc.capacity * (1.0 - utilization) * self.rules.timeout.as_secs() / mmc.wait_factor;
        let by_room = -libm::log(utilization) * mmc.limit / mmc.wait_factor;
        let times_out = by_time.abs() < by_room.abs();
        let sheds_at_timeout = times_out && !self.rules.serves_abandoned;
        let waiting_until = |fall: f64| -utilization * libm::expm1(-fall.max(-600.0)) / (1.0 - utilization);
        let end = if sheds_at_timeout { by_time } else { by_room };
        let wait = waiting_until(if times_out { by_time } else { by_room });
        ArrivalWeights {
            free_slot: inverse_erlang_b(mmc.slots - 1.0, utilization * mmc.slots),
            wait,
            late: waiting_until(end) - wait,
            shed: utilization * libm::exp(-end.max(-600.0)),
            sheds_at_timeout,
        }
    }
}

/// Derives the half-way time from the variance of a renewal count, `variation² t + m₂²/2 - m₃/3`, for log-normal times.
fn half_variation_time(variation: f64) -> f64 {
    let second = 1.0 + variation * variation;
    let lag = second * second * (second / 3.0 - 0.5) / (second - 2.0);
    if lag.is_finite() { lag.max(0.0) } else { 0.0 }
}

/// One over Erlang's loss formula, as `1 + c/a + c(c-1)/a² + …`, which also serves for a part of a slot.
fn inverse_erlang_b(slots: f64, offered: f64) -> f64 {
    let (mut sum, mut term) = (1.0, 1.0);
    for taken in 0..100_000 {
        term *= (slots - f64::from(taken)) / offered;
        if term < 1e-9 * sum || sum > 1e15 {
            break;
        }
        sum += term;
    }
    sum
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::Millis;
    use crate::scenario::RetryRule;

    /// Returns the results for one pod at half its capacity, whose requests take a second.
    fn probabilities(
        slots: f64,
        timeout: Millis,
        queue_limit: Option<u32>,
        serves_abandoned: bool,
    ) -> Rc<Probabilities> {
        let rules = ServingRules {
            timeout,
            variation: 1.0,
            slow_after: None,
            balancing: Balancing::Random,
            queue_limit,
            cpu_per_rejection: 0.0,
            serves_abandoned,
            retries: RetryRule::default(),
            readiness: None,
            topic: None,
        };
        Formulas::new(1.0, rules, LoadUnit::Rps).probabilities(PodCapacity { pods: 1.0, capacity: slots }, 2.0)
    }

    #[test]
    fn the_textbook_queues_come_out() {
        let near = |got: f64, expected: f64| assert!((got - expected).abs() < 1e-9, "{got} is not {expected}");
        // Erlang B and Erlang C for two slots and one erlang, then M/M/1/3.
        near(probabilities(2.0, Millis::NEVER, Some(0), false).shed, 0.2);
        near(probabilities(2.0, Millis::ZERO, None, false).shed, 0.2);
        near(probabilities(2.0, Millis::NEVER, None, false).mean_wait, 1.0 / 3.0);
        near(probabilities(1.0, Millis::NEVER, Some(2), false).shed, 1.0 / 15.0);
        // In M/M/1 a wait is longer than t with a chance of ρ e^-(1-ρ)t.
        near(probabilities(1.0, Millis::from_secs(2), None, true).late, 0.5 * (-1.0_f64).exp());
    }
}
