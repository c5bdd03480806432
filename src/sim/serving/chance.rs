//! Waiting and failing by chance, while a queue keeps up on average.
//!
//! A queue is M/M/c with a deadline on waiting, or a limit on those who wait. For exponential service
//! times the formulas are exact; other variations stretch each wait, by up to `(1 + variation²) / 2`.

use super::curve::{Curve, Wait};
use crate::scenario::{Balancing, LoadUnit, ServingRules};
use std::collections::BTreeMap;
use std::f64::consts::PI;
use std::rc::Rc;
use std::sync::Arc;

/// A rarer failure counts as none, so that a healthy run reads as one.
const NEGLIGIBLE_LOSS: f64 = 1e-6;
/// So few waiting requests move no percentile.
const NEGLIGIBLE_WAITING: f64 = 1e-4;
const MOST_CROWDED: f64 = 1e6;
const MOST_REMEMBERED: usize = 4096;

/// What chance makes of the attempts at one utilization. The first two are shares of them.
#[derive(Debug)]
pub(super) struct Odds {
    /// Rejected, or dropped at the timeout.
    pub(super) shed: f64,
    /// Worked on after their clients had given up.
    pub(super) late: f64,
    /// Whether those that are shed have waited for the timeout.
    pub(super) sheds_at_timeout: bool,
    /// Of those that are served.
    pub(super) mean_wait: f64,
    pub(super) curve: Arc<Curve>,
}

/// Some pods, and what they can serve together.
#[derive(Clone, Copy, Debug)]
pub(super) struct Supply {
    pub(super) pods: f64,
    pub(super) capacity: f64,
}

/// One queue, in requests.
struct Station {
    slots: f64,
    capacity: f64,
    limit: f64,
    /// Waits are so many times those of exponential service times.
    stretch: f64,
}

/// What an arriving attempt meets, in proportion to each other.
struct Fates {
    free_slot: f64,
    wait: f64,
    late: f64,
    shed: f64,
    sheds_at_timeout: bool,
}

/// In slight overload a queue does not stand at its deadline, but wanders below it. A wait of a share `x` of
/// the timeout is as likely as `exp(pull × x)`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Hover {
    pull: f64,
}

impl Hover {
    /// With a stronger pull the queue stays within a fiftieth of its deadline.
    const TIGHTEST: f64 = 50.0;

    /// As a share of the timeout.
    pub(super) fn mean(self) -> f64 {
        1.0 + 1.0 / libm::expm1(self.pull) - 1.0 / self.pull
    }

    /// Shares of the served requests, each with its wait as a multiple of the mean.
    pub(super) fn spread(self) -> impl Iterator<Item = (f64, f64)> {
        let at = move |rank: f64| (1.0 + libm::log1p((1.0 - rank) * libm::expm1(-self.pull)) / self.pull) / self.mean();
        [(0.1, 0.05), (0.2, 0.2), (0.3, 0.45), (0.3, 0.75), (0.1, 0.95)]
            .into_iter()
            .map(move |(share, rank)| (share, at(rank)))
    }
}

#[derive(Debug)]
pub(super) struct Chance {
    service_time: f64,
    rules: ServingRules,
    /// The service times over which a server's departures come to show half of their variation.
    memory: f64,
    /// A core of load is taken as requests that each keep it busy for their service time.
    requests_a_unit: f64,
    /// Of requests that do not wait by chance.
    pub(super) service: Arc<Curve>,
    /// By a pod's capacity, the pods on one queue and the crowding, each rounded.
    known: BTreeMap<[u64; 3], Rc<Odds>>,
    /// The one of those that was asked for last, which mostly is asked for next.
    latest: Option<([f64; 3], Rc<Odds>)>,
}

/// The nearest float with so many bits of mantissa.
pub(super) fn rounded(value: f64, bits: u32) -> f64 {
    let spare = 52 - bits;
    f64::from_bits((value.to_bits() + (1 << (spare - 1))) >> spare << spare)
}

impl Chance {
    pub(super) fn new(service_time: f64, rules: ServingRules, unit: LoadUnit) -> Self {
        Self {
            service_time,
            rules,
            memory: memory(rules.variation),
            requests_a_unit: if unit == LoadUnit::Cores { 1.0 / service_time } else { 1.0 },
            service: Arc::new(Curve::of_service(service_time, rules.variation)),
            known: BTreeMap::new(),
            latest: None,
        }
    }

    pub(super) fn service_time(&self) -> f64 {
        self.service_time
    }

    /// A pod's capacity in requests, and the pods on one queue.
    fn layout(&self, supply: Supply) -> (f64, f64) {
        let pods = if self.rules.balancing == Balancing::Shared { supply.pods } else { 1.0 };
        (supply.capacity * self.requests_a_unit / supply.pods, pods)
    }

    fn station(&self, (pod_capacity, pods): (f64, f64)) -> Station {
        let slots = (pod_capacity * self.service_time).max(1.0) * pods;
        let (capacity, limit) =
            (pod_capacity * pods, self.rules.queue_limit.map_or(f64::INFINITY, |it| f64::from(it) * pods));
        // No wait outlasts the deadline, and within a short one departures look Poisson whatever their variation.
        let horizon = self.rules.timeout.as_secs().min((limit + 1.0) / capacity) / self.service_time;
        let shown = if self.memory > 0.0 { horizon / (horizon + self.memory) } else { 1.0 };
        Station { slots, capacity, limit, stretch: 1.0 + shown * (self.full_stretch() - 1.0) }
    }

    fn full_stretch(&self) -> f64 {
        (1.0 + self.rules.variation * self.rules.variation) / 2.0
    }

    /// Crowding is `1 / (1 - utilization)` once a queue has settled. Near full use that takes long,
    /// since a queue can only grow as a random walk does.
    #[inline]
    pub(super) fn crowding(&self, before: f64, supply: Supply, attempts: f64, seconds: f64) -> f64 {
        let (pod_capacity, pods) = self.layout(supply);
        let reachable = (before * before + 4.0 / PI * pod_capacity * pods * seconds / self.full_stretch()).sqrt();
        let settled = supply.capacity / (supply.capacity - attempts).max(0.0);
        reachable.min(settled).clamp(1.0, MOST_CROWDED)
    }

    /// About the mean wait by chance of a queue that is nearly always busy.
    pub(super) fn wait_when_crowded(&self, supply: Supply, crowding: f64) -> f64 {
        let station = self.station(self.layout(supply));
        (station.stretch * (crowding - 1.0) / station.capacity).min(self.longest_wait(&station) / 2.0)
    }

    fn longest_wait(&self, station: &Station) -> f64 {
        self.rules.timeout.as_secs().min((station.limit + 1.0) / station.capacity)
    }

    #[inline]
    pub(super) fn odds(&mut self, supply: Supply, crowding: f64) -> Rc<Odds> {
        let (pod_capacity, pods) = self.layout(supply);
        // Burning CPU on rejections makes every capacity a new one.
        let precision = if self.rules.cpu_per_rejection > 0.0 { 6 } else { 20 };
        let place = [rounded(crowding, 6), rounded(pod_capacity, precision), rounded(pods, 5)];
        match &self.latest {
            Some((latest, odds)) if *latest == place => odds.clone(),
            _ => self.look_up(place),
        }
    }

    #[inline(never)]
    fn look_up(&mut self, place: [f64; 3]) -> Rc<Odds> {
        let odds = self.known.get(&place.map(f64::to_bits)).cloned().unwrap_or_else(|| self.learn(place));
        self.latest.insert((place, odds)).1.clone()
    }

    fn learn(&mut self, place @ [crowding, pod_capacity, pods]: [f64; 3]) -> Rc<Odds> {
        let station = self.station((pod_capacity, pods));
        let fates = self.fates(&station, (1.0 - 1.0 / crowding).max(1e-9));
        let all = fates.free_slot + fates.wait + fates.late + fates.shed;
        let share = |part: f64| if part < NEGLIGIBLE_LOSS * all { 0.0 } else { part / all };
        let waiting = fates.wait / (fates.free_slot + fates.wait);
        let (decay, longest) = (station.capacity / crowding / station.stretch, self.longest_wait(&station));
        let phases = self.phases(&station, 1.0 / crowding).into_iter().filter(|_| waiting > NEGLIGIBLE_WAITING);
        let waits: Vec<_> = phases.map(|(part, pace)| (part, Wait::new(waiting, decay * pace, longest))).collect();
        let odds = Rc::new(Odds {
            shed: share(fates.shed),
            late: share(fates.late),
            sheds_at_timeout: fates.sheds_at_timeout,
            mean_wait: waits.iter().fold(0.0, |sum, (part, wait)| sum + part * wait.mean()),
            curve: if waits.is_empty() { self.service.clone() } else { Arc::new(self.service.after(&waits)) },
        });
        if self.known.len() >= MOST_REMEMBERED {
            self.known.clear();
        }
        self.known.insert(place.map(f64::to_bits), odds.clone());
        odds
    }

    /// The waits of those that wait, as exponential parts: each one's weight, and its pace beside the mean's.
    /// Their variation is Pollaczek and Khinchine's for one slot, and fades with more slots or a near deadline.
    fn phases(&self, station: &Station, idle: f64) -> Vec<(f64, f64)> {
        let second_moment = 2.0 * self.full_stretch();
        if second_moment == 2.0 {
            return vec![(1.0, 1.0)];
        }
        let shown = (station.stretch - 1.0) / (self.full_stretch() - 1.0);
        let excess = (idle * (4.0 / 3.0 * second_moment - 2.0) * shown / station.slots).max(-0.45);
        match excess {
            0.02.. => {
                let likelier = (1.0 + (excess / (excess + 2.0)).sqrt()) / 2.0;
                [likelier, 1.0 - likelier].map(|weight| (weight, 2.0 * weight)).into()
            }
            // One part after the other, which is a mixture with a negative weight.
            ..-0.02 => {
                let gap = (1.0 + 2.0 * excess).sqrt();
                let (long, short) = ((1.0 + gap) / 2.0, (1.0 - gap) / 2.0);
                vec![(long / gap, 1.0 / long), (-short / gap, 1.0 / short)]
            }
            _ => vec![(1.0, 1.0)],
        }
    }

    /// The share of time that slots are busy in overload. A short queue runs empty by chance even then.
    pub(super) fn busy_share(&self, supply: Supply, attempts: f64) -> f64 {
        let utilization = (attempts / supply.capacity).clamp(1.0 + 1e-9, 1e9);
        let fates = self.fates(&self.station(self.layout(supply)), utilization);
        let taken = fates.free_slot + fates.wait + fates.late;
        let busy = utilization * taken / (taken + fates.shed);
        if busy > 1.0 - NEGLIGIBLE_LOSS { 1.0 } else { busy }
    }

    /// `None` if the queue fills up before its deadline. It leaves the deadline no faster than a random walk does.
    pub(super) fn hover(&self, before: Option<Hover>, supply: Supply, attempts: f64, seconds: f64) -> Option<Hover> {
        let station = self.station(self.layout(supply));
        let length = station.capacity * self.rules.timeout.as_secs();
        let settled = length * (attempts / supply.capacity - 1.0) / station.stretch;
        let depth_before = before.map_or(0.0, |before| length / before.pull);
        let depth = (depth_before * depth_before + 4.0 / PI * station.capacity * station.stretch * seconds).sqrt();
        let pull = settled.max(length / depth).max(1e-3);
        (station.limit > length && length > 0.0 && settled < Hover::TIGHTEST).then_some(Hover { pull })
    }

    fn fates(&self, station: &Station, utilization: f64) -> Fates {
        // How far the chance of a wait has fallen off, as an exponent, at the timeout and at the limit.
        let by_time = station.capacity * (1.0 - utilization) * self.rules.timeout.as_secs() / station.stretch;
        let by_room = -libm::log(utilization) * station.limit / station.stretch;
        let times_out = by_time.abs() < by_room.abs();
        let sheds_at_timeout = times_out && !self.rules.serves_abandoned;
        let waiting_until = |fall: f64| -utilization * libm::expm1(-fall.max(-600.0)) / (1.0 - utilization);
        let end = if sheds_at_timeout { by_time } else { by_room };
        let wait = waiting_until(if times_out { by_time } else { by_room });
        Fates {
            free_slot: inverse_erlang_b(station.slots - 1.0, utilization * station.slots),
            wait,
            late: waiting_until(end) - wait,
            shed: utilization * libm::exp(-end.max(-600.0)),
            sheds_at_timeout,
        }
    }
}

/// From the variance of a renewal count, `variation² t + m₂²/2 - m₃/3`, with the moments of a log-normal time.
fn memory(variation: f64) -> f64 {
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

    /// Of one pod with so many slots, whose requests take a second, at half its capacity.
    fn odds(slots: f64, timeout: Millis, queue_limit: Option<u32>, serves_abandoned: bool) -> Rc<Odds> {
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
        };
        Chance::new(1.0, rules, LoadUnit::Rps).odds(Supply { pods: 1.0, capacity: slots }, 2.0)
    }

    #[test]
    fn the_textbook_queues_come_out() {
        let near = |got: f64, expected: f64| assert!((got - expected).abs() < 1e-9, "{got} is not {expected}");
        // Erlang B and Erlang C for two slots and one erlang, then M/M/1/3.
        near(odds(2.0, Millis::NEVER, Some(0), false).shed, 0.2);
        near(odds(2.0, Millis::ZERO, None, false).shed, 0.2);
        near(odds(2.0, Millis::NEVER, None, false).mean_wait, 1.0 / 3.0);
        near(odds(1.0, Millis::NEVER, Some(2), false).shed, 1.0 / 15.0);
        // In M/M/1 a wait is longer than t with a chance of ρ e^-(1-ρ)t.
        near(odds(1.0, Millis::from_secs(2), None, true).late, 0.5 * (-1.0_f64).exp());
    }
}
