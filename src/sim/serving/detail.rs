//! Serving with chance, limits, retries or pods that differ, one step at a time.
//!
//! While every queue keeps up, a step lasts until the next event, and retries are a fixed point
//! within it. Only a backlog takes short steps, since what fails in one comes back in a later one.

use super::chance::{Chance, rounded};
use super::experience::{Experience, Latency, Strain};
use super::line::{Line, Outcome, Terms};
use super::queue::{Flow, exceeds};
use super::retries::{self, ByAttempt, Retries};
use super::seat::{self, Seating};
use crate::base::Millis;
use crate::scenario::{Balancing, LoadUnit, ServiceConfig};

const SHORTEST_STEP: f64 = 0.1;
/// Steps grow to this length while nothing disturbs a backlog.
const QUIET_STEP: f64 = 1.0;
/// Connections move in so many steps of their lifetime.
const STEPS_A_LIFETIME: f64 = 16.0;
/// The first load is taken to have lasted for so many seconds.
const PAST: f64 = 3600.0;

#[derive(Debug)]
pub(super) struct Detail {
    pub(super) terms: Terms,
    retries: Retries,
    /// Whether each pod has a line of its own. The pool then only holds what waits for a first Ready pod.
    pub(super) has_seats: bool,
    /// Of the latest step.
    pub(super) experience: Experience,
    pub(super) state: State,
    /// The attempts that were lost while today's retries could have begun, and those of them that waited for the timeout.
    lately_lost: (f64, f64),
    disturbed_at: Millis,
    /// What the next step may take over from the latest, if nothing changes.
    repeat: Repeat,
}

/// How things stand after a step.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct State {
    /// Requests that are neither served nor failed.
    pub(super) open: f64,
    /// What the pods have yet to work on.
    pub(super) queued: f64,
    /// The means, over attempts, of the wait in the backlog and of that by chance.
    pub(super) wait: f64,
    pub(super) chance_wait: f64,
    longest_wait: f64,
}

#[derive(Clone, Copy, Debug)]
enum Repeat {
    Nothing,
    /// The flow of each second.
    Calm {
        served: f64,
        failed: f64,
        waited: f64,
    },
    /// A backlog that stays as long as it is.
    Saturated,
}

impl Repeat {
    fn calm(flow: &Flow, seconds: f64) -> Self {
        Self::Calm { served: flow.served / seconds, failed: flow.failed / seconds, waited: flow.waited / seconds }
    }
}

/// The pool, and then each seat, with the number of such lines.
fn lines<'a>(pool: &'a mut Line, seating: &'a mut impl Seating) -> impl Iterator<Item = (f64, &'a mut Line)> {
    std::iter::once((1.0, pool)).chain(seating.seats().map(|(pods, seat)| (pods, &mut seat.line)))
}

/// The load, and the Ready pods that it meets.
#[derive(Clone, Copy)]
pub(super) struct Demand {
    pub(super) load: f64,
    pub(super) ready: u32,
    pub(super) capacity: f64,
}

impl Detail {
    /// Takes over from `before`, or else from a plain queue.
    pub(super) fn new(config: &ServiceConfig, unit: LoadUnit, before: Option<Self>, pool: &Line) -> Self {
        let chance = config.pod().service_time.map(|time| Chance::new(time.as_secs(), config.serving, unit));
        let terms = Terms::new(config.serving, config.pod(), chance);
        if let Some(before) = before {
            let has_seats = before.has_seats || config.serving.tells_pods_apart();
            return Self { terms, has_seats, repeat: Repeat::Nothing, ..before };
        }
        let backlog = pool.queue.backlog();
        Self {
            terms,
            retries: Retries::with_waiting(backlog),
            has_seats: config.serving.tells_pods_apart(),
            experience: Experience::default(),
            state: State { open: backlog, queued: backlog, ..State::default() },
            lately_lost: (0.0, 0.0),
            disturbed_at: Millis::ZERO,
            repeat: Repeat::Nothing,
        }
    }

    /// The load or the pods have changed. After a change that is `sudden`, a backlog is followed closely again.
    #[inline]
    pub(super) fn notice_change(&mut self, now: Millis, sudden: bool) {
        self.repeat = Repeat::Nothing;
        if sudden {
            self.disturbed_at = now;
        }
    }

    pub(super) fn lifetime(&self) -> Millis {
        match self.terms.rules.balancing {
            Balancing::Sticky { lifetime } => lifetime,
            Balancing::Random | Balancing::Shared => Millis::ZERO,
        }
    }

    /// Gives each line the crowding and the duty of a load that has lasted.
    pub(super) fn prime(&mut self, load: f64, pool: &mut Line, seating: &mut impl Seating) {
        for (count, line) in lines(pool, seating) {
            if line.keeps_up(load, &self.terms) {
                line.pass(load, PAST, &mut self.terms);
            }
            line.duty = line.duty_at(load);
            self.state.chance_wait += count * line.share * line.chance_wait;
        }
    }

    /// Whether `load` will be served as it comes, with nothing left over from before.
    pub(super) fn is_calm(&self, load: f64, pool: &mut Line, seating: &mut impl Seating) -> bool {
        self.state.open == 0.0 && lines(pool, seating).all(|(_, line)| line.keeps_up(load, &self.terms))
    }

    /// Serves from `from` until `until` at the latest, and gives the time that it reached.
    #[inline]
    pub(super) fn step(
        &mut self,
        (from, until): (Millis, Millis),
        demand: Demand,
        pool: &mut Line,
        seating: &mut impl Seating,
    ) -> (Millis, Flow) {
        if let Repeat::Calm { served, failed, waited } = self.repeat {
            let calm = (until - from).as_secs();
            let [served, failed, waited] = [served, failed, waited].map(|rate| rate * calm);
            return (until, Flow { served, failed, waited, calm, ..Flow::default() });
        }
        if let Some(flow) = self.serve_without_trouble((until - from).as_secs(), demand.load, pool) {
            return (until, flow);
        }
        self.step_with_trouble((from, until), demand, pool, seating)
    }

    /// Most steps of most runs: the pods fare alike, nothing is left from before, and nothing fails.
    #[inline]
    fn serve_without_trouble(&mut self, seconds: f64, load: f64, pool: &mut Line) -> Option<Flow> {
        if self.has_seats || self.state.open > 0.0 || self.retries.are_coming() || !pool.keeps_up(load, &self.terms) {
            return None;
        }
        let Outcome { flow, curve, is_settled, .. } = pool.pass_unharmed(load, seconds, &mut self.terms)?;
        let experience = &mut self.experience;
        experience.latencies.clear();
        if let Some(curve) = curve.filter(|_| flow.served > 0.0) {
            experience.latencies.push(Latency { weight: 1.0, curve, delay: 0.0 });
        }
        (experience.retries, experience.excess, experience.imbalance) = (0.0, 0.0, 1.0);
        self.conclude(false);
        self.state = State { chance_wait: pool.chance_wait, ..State::default() };
        self.repeat = if is_settled { Repeat::calm(&flow, seconds) } else { Repeat::Nothing };
        Some(flow)
    }

    #[inline]
    fn conclude(&mut self, is_backed_up: bool) {
        let experience = &mut self.experience;
        if let Some(objective) = self.terms.rules.slow_after {
            experience.too_slow = experience.latencies.iter().map(|part| part.longer_than(objective.as_secs())).sum();
        }
        experience.is_backed_up = is_backed_up;
    }

    #[inline(never)]
    fn step_with_trouble(
        &mut self,
        (from, until): (Millis, Millis),
        demand: Demand,
        pool: &mut Line,
        seating: &mut impl Seating,
    ) -> (Millis, Flow) {
        let lifetime = self.lifetime();
        let is_shifting = self.has_seats && seat::are_shifting(seating, from, lifetime);
        let is_calm = self.is_calm(demand.load, pool, seating);
        let to = self.end_of_step(from, until, is_calm, is_shifting);
        let half = (to - from).as_secs() / 2.0;
        if is_shifting {
            seat::renew(seating, from, half, lifetime);
        }
        let flow = self.serve(from.as_secs(), (to - from).as_secs(), demand, pool, seating);
        if is_shifting {
            seat::renew(seating, to, half, lifetime);
            self.repeat = Repeat::Nothing;
        }
        (to, flow)
    }

    /// The steps up to `until` are equal, or retries would come in bursts that no client sent.
    fn end_of_step(&self, from: Millis, until: Millis, is_calm: bool, is_shifting: bool) -> Millis {
        let mut longest = f64::INFINITY;
        if !is_calm && !matches!(self.repeat, Repeat::Saturated) {
            let (age, retries) = ((from - self.disturbed_at).as_secs(), self.terms.rules.retries);
            let by_age = match retries.count {
                0 => age / 16.0,
                // A step longer than the backoff holds retries back, which would draw out the end of a storm.
                _ if self.experience.excess == 0.0 => 0.0,
                _ => (age / 16.0).min(retries.backoff.as_secs().max(age / 1000.0)),
            };
            longest = by_age.min(QUIET_STEP).max(self.state.longest_wait / 8.0);
        }
        if is_shifting {
            longest = longest.min(self.lifetime().as_secs() / STEPS_A_LIFETIME);
        }
        let left = (until - from).as_secs();
        if left <= longest {
            return until;
        }
        from + Millis::from_secs_f64(left / (left / longest.max(SHORTEST_STEP)).ceil())
    }

    fn serve(&mut self, from: f64, seconds: f64, demand: Demand, pool: &mut Line, seating: &mut impl Seating) -> Flow {
        let rule = self.terms.rules.retries;
        let offered = self.retries.offered(demand.load, from, seconds);
        let (mut waiting, mut keeps_up, mut all_offered) = (0.0, true, demand.load);
        if self.state.open > 0.0 {
            all_offered = retries::total(&offered);
        }
        for (count, line) in lines(pool, seating) {
            waiting += count * line.queue.backlog();
            keeps_up &= line.keeps_up(all_offered, &self.terms);
        }
        // What waited at a pod that has gone.
        let booked = if self.state.open > 0.0 { self.retries.in_queues() } else { 0.0 };
        let orphans = if booked - waiting > 1e-9 * booked { booked - waiting } else { 0.0 };
        let is_calm = keeps_up && booked == 0.0;
        let retried =
            if is_calm && rule.count > 0 { self.retried_at_once(&offered, seconds, pool, seating) } else { None };
        let attempts = retried.as_ref().map_or(all_offered, |(attempts, _)| retries::total(attempts));

        self.experience.retries = attempts - demand.load;
        let served = self.serve_lines(attempts, (from, seconds), is_calm, demand, pool, seating);
        let mut flow = served.flow;
        if flow.failed + orphans > 0.0 && rule.count > 0 {
            let memory = rule.count as f64 * (self.terms.timeout + rule.backoff.as_secs());
            let (kept, (lost, timed_out)) = (memory / (memory + seconds), self.lately_lost);
            self.lately_lost = (kept * lost + flow.failed + orphans, kept * timed_out + served.timed_out);
        }
        let mix = match retried {
            Some((by_attempt, failed)) => {
                flow.failed = failed * seconds;
                flow.served = (all_offered * seconds - flow.failed).max(0.0);
                Some(by_attempt.map(|rate| rate / attempts))
            }
            None if is_calm => (all_offered > demand.load).then(|| offered.map(|rate| rate / attempts)),
            None => {
                let (mix, failed) =
                    self.retries.settle(&offered, (flow.failed + orphans, served.waiting), (from, seconds), rule);
                flow.failed = failed;
                Some(mix)
            }
        };
        // A remnant of rounding may leave a queue when no attempt is booked there.
        if let Some(mix) = mix.filter(|mix| mix[0] < 1.0 && retries::total(mix) > 0.5) {
            flow.waited += flow.served * self.delay_retried(&mix);
        }
        self.conclude(!is_calm);
        self.state.open = served.waiting + self.retries.backing_off();
        self.repeat = match served.is_settled {
            true if is_calm && all_offered == demand.load && !self.retries.are_coming() && self.state.queued == 0.0 => {
                Repeat::calm(&flow, seconds)
            }
            true if !is_calm && !self.terms.rules.feeds_back() && !self.retries.are_coming() => Repeat::Saturated,
            _ => Repeat::Nothing,
        };
        flow
    }

    /// The attempts and the failed requests a second, if any attempt fails by chance. Each retry
    /// makes the next failure likelier, so they are raised until they explain themselves.
    fn retried_at_once(
        &mut self,
        offered: &ByAttempt,
        seconds: f64,
        pool: &mut Line,
        seating: &mut impl Seating,
    ) -> Option<(ByAttempt, f64)> {
        let (terms, mut attempts, mut outcome) = (&mut self.terms, retries::total(offered), None);
        for _ in 0..100 {
            let loss: f64 = lines(pool, seating)
                .map(|(count, line)| count * line.share * line.loss(attempts, seconds, terms))
                .sum();
            if loss == 0.0 {
                break;
            }
            let (by_attempt, _) = outcome.insert(retries::at_once(offered, loss.min(1.0), terms.rules.retries));
            let before = std::mem::replace(&mut attempts, retries::total(by_attempt));
            if attempts <= before * (1.0 + 1e-6) {
                break;
            }
        }
        outcome.filter(|_| attempts > 0.0)
    }

    /// Lets each line take its share of `attempts`, and notes what comes of it in the experience and the state.
    fn serve_lines(
        &mut self,
        attempts: f64,
        (from, seconds): (f64, f64),
        is_calm: bool,
        demand: Demand,
        pool: &mut Line,
        seating: &mut impl Seating,
    ) -> Served {
        let (experience, terms) = (&mut self.experience, &mut self.terms);
        let mut all = Served { flow: Flow { calm: seconds, ..Flow::default() }, is_settled: true, ..Served::default() };
        let (mut state, mut is_uneven, mut largest_share) = (State::default(), false, 0.0_f64);
        experience.latencies.clear();
        experience.excess = 0.0;
        for (count, line) in lines(pool, seating) {
            let outcome = if is_calm || line.keeps_up(attempts, terms) {
                line.pass(attempts, seconds, terms)
            } else {
                line.struggle(attempts, from, seconds, terms)
            };
            let flow = outcome.flow;
            all.flow.served += count * flow.served;
            all.flow.failed += count * flow.failed;
            all.timed_out += count * outcome.timed_out;
            all.is_settled &= outcome.is_settled;
            experience.excess += count * outcome.excess;
            state.chance_wait += count * line.share * line.chance_wait;
            state.queued += count * line.length();
            largest_share = largest_share.max(line.share);
            if let Some(curve) = outcome.curve.filter(|_| flow.served > 0.0) {
                let mut add = |share: f64, wait: f64, curve| {
                    let delay = rounded(wait * flow.waited / flow.served, DELAY_BITS);
                    experience.latencies.push(Latency { weight: share * count * flow.served, curve, delay });
                };
                match outcome.hover {
                    Some(hover) => hover.spread().for_each(|(share, wait)| add(share, wait, curve.clone())),
                    None => add(1.0, 1.0, curve),
                }
            }
            if !is_calm {
                let wait = line.queue.wait(from + seconds);
                all.flow.waited += count * flow.waited;
                all.flow.peak_wait = all.flow.peak_wait.max(flow.peak_wait);
                all.flow.calm = all.flow.calm.min(flow.calm);
                all.waiting += count * line.queue.backlog();
                state.wait += count * line.share * wait;
                state.longest_wait = state.longest_wait.max(wait);
                is_uneven |= line.is_outmatched(demand.load);
            }
        }
        experience.latencies.iter_mut().for_each(|part| part.weight /= all.flow.served);
        experience.imbalance = if self.has_seats { (largest_share * f64::from(demand.ready)).max(1.0) } else { 1.0 };
        experience.strain = match is_uneven {
            _ if exceeds(demand.load, demand.capacity) => Strain::Demand,
            true => Strain::Uneven,
            false => Strain::Waste,
        };
        self.state = state;
        all
    }

    /// Adds the time of their earlier attempts to the requests that a retry got served, and gives the mean.
    fn delay_retried(&mut self, mix: &ByAttempt) -> f64 {
        let (lost, timed_out) = self.lately_lost;
        let round =
            self.terms.rules.retries.backoff.as_secs() + self.terms.timeout * timed_out / lost.max(f64::MIN_POSITIVE);
        let latencies = &mut self.experience.latencies;
        let mut mean = 0.0;
        let at_first_attempt = latencies.len();
        for (earlier, share) in (0..).zip(mix).skip(1).filter(|(_, share)| **share > 1e-9) {
            let delay = round * f64::from(earlier);
            mean += share * delay;
            for index in 0..at_first_attempt {
                let Latency { weight, curve, delay: wait } = latencies[index].clone();
                latencies.push(Latency { weight: weight * share, curve, delay: rounded(wait + delay, DELAY_BITS) });
            }
        }
        latencies[..at_first_attempt].iter_mut().for_each(|part| part.weight *= mix[0]);
        mean
    }
}

/// Delays are rounded to within 0.1%, so that a run has few different ones.
const DELAY_BITS: u32 = 9;

/// What all lines made of their attempts in one step.
#[derive(Default)]
struct Served {
    flow: Flow,
    timed_out: f64,
    waiting: f64,
    is_settled: bool,
}
