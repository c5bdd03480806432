//! The queueing model, which adds random waits, queue limits, retries and uneven load to the fluid model.
//!
//! While every queue keeps up, a step lasts until the next event, and retries are solved as a fixed point within it.
//! With a backlog steps are short, since attempts that fail in one step are retried in a later one.

mod formulas;
mod pod_queue;
mod request_queue;
mod retries;

pub(in crate::sim) use pod_queue::{PodQueue, PodQueues, PodState};
pub(in crate::sim) use request_queue::WorkRates;

use super::distribution::rounded;
use super::experience::{Experience, Latency, OverloadCause};
use super::fluid::{Flow, FluidQueue, exceeds};
use crate::base::Millis;
use crate::scenario::{Balancing, LoadUnit, ServiceConfig};
use request_queue::{Outcome, QueueConfig, RequestQueue};
use retries::{ByAttempt, Retries};

const SHORTEST_STEP: f64 = 0.1;
/// With a backlog and no sudden change, steps grow to this many seconds.
const LONGEST_BACKLOG_STEP: f64 = 1.0;
/// Sticky connections are moved in this many steps per lifetime.
const STEPS_A_LIFETIME: f64 = 16.0;
/// The first load is assumed to have lasted for this many seconds before the run.
const PRIMING_SECONDS: f64 = 3600.0;

#[derive(Debug)]
pub(super) struct Queueing {
    config: QueueConfig,
    /// Stands for the queues of all pods, as long as those get the same load.
    pub(super) common_queue: RequestQueue,
    retries: Retries,
    /// Whether each pod has a queue of its own. The common queue then holds only what waits while no pod is Ready.
    pub(super) has_pod_queues: bool,
    /// What clients saw in the latest step.
    pub(super) experience: Experience,
    pub(super) state: State,
    /// The attempts that failed recently, and how many of those timed out. Their ratio gives the delay of a retry.
    lately_lost: (f64, f64),
    last_sudden_change: Millis,
    /// The results of the latest step that the next one can reuse if nothing changes.
    repeat: Repeat,
}

/// The state of all queues after a step.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct State {
    /// Requests that are neither served nor failed.
    pub(super) open: f64,
    /// What the pods have yet to work on.
    pub(super) queued: f64,
    /// The mean wait in the backlog, and the mean wait that random arrivals cause without one.
    pub(super) wait: f64,
    pub(super) chance_wait: f64,
    longest_wait: f64,
}

#[derive(Clone, Copy, Debug)]
enum Repeat {
    Nothing,
    /// There is no backlog, and these amounts repeat each second.
    Steady {
        served: f64,
        failed: f64,
        waited: f64,
    },
    /// There is a backlog, and its length is constant.
    Saturated,
}

impl Repeat {
    fn steady(flow: &Flow, seconds: f64) -> Self {
        Self::Steady { served: flow.served / seconds, failed: flow.failed / seconds, waited: flow.waited / seconds }
    }
}

/// Returns the common queue and then each pod group's queue, each with the number of queues that it stands for.
fn all_queues<'a>(
    common_queue: &'a mut RequestQueue,
    pod_queues: &'a mut impl PodQueues,
) -> impl Iterator<Item = (f64, &'a mut RequestQueue)> {
    std::iter::once((1.0, common_queue)).chain(pod_queues.pod_queues().map(|(pods, pod)| (pods, &mut pod.queue)))
}

/// The load, and the Ready pods that it meets.
#[derive(Clone, Copy)]
pub(super) struct Demand {
    pub(super) load: f64,
    pub(super) ready: u32,
    pub(super) capacity: f64,
}

impl Queueing {
    /// Takes over the requests that wait in the fluid model's queue.
    pub(super) fn new(config: &ServiceConfig, unit: LoadUnit, waiting: FluidQueue) -> Self {
        let backlog = waiting.backlog();
        Self {
            config: QueueConfig::new(config, unit),
            common_queue: RequestQueue::holding(waiting),
            retries: Retries::with_waiting(backlog),
            has_pod_queues: config.serving.needs_pod_queues(),
            experience: Experience::default(),
            state: State { open: backlog, queued: backlog, ..State::default() },
            lately_lost: (0.0, 0.0),
            last_sudden_change: Millis::ZERO,
            repeat: Repeat::Nothing,
        }
    }

    pub(super) fn configure(&mut self, config: &ServiceConfig, unit: LoadUnit) {
        self.config = QueueConfig::new(config, unit);
        self.has_pod_queues |= config.serving.needs_pod_queues();
        self.repeat = Repeat::Nothing;
    }

    pub(super) fn set_ready_pods(&mut self, pods: u32, capacity: f64) {
        if !self.has_pod_queues {
            self.common_queue.set_pods(pods, capacity);
            self.common_queue.share = 1.0;
        }
    }

    /// Moves what has no pod to the Ready pods. While there are none, the common queue takes all requests.
    pub(super) fn reassign_connections(&mut self, now: Millis, ready: u32, pod_queues: &mut impl PodQueues) {
        if ready == 0 {
            self.common_queue.set_pods(0, 0.0);
            self.common_queue.share = 1.0;
        } else {
            pod_queue::take_over(pod_queues, &std::mem::take(&mut self.common_queue));
            pod_queue::renew(pod_queues, now, 0.0, self.lifetime());
        }
    }

    #[inline]
    pub(super) fn service_time(&self) -> Option<f64> {
        self.config.service_time()
    }

    pub(super) fn pod_state(&self, pod: &PodQueue, attempts: f64, now: Millis) -> PodState {
        pod.state(&self.config, attempts, now)
    }

    /// Notes that the load or the pods have changed. After a `sudden` change, a backlog is followed in short steps
    /// again.
    #[inline]
    pub(super) fn notice_change(&mut self, now: Millis, sudden: bool) {
        self.repeat = Repeat::Nothing;
        if sudden {
            self.last_sudden_change = now;
        }
    }

    fn lifetime(&self) -> Millis {
        match self.config.rules.balancing {
            Balancing::Sticky { lifetime } => lifetime,
            Balancing::Random | Balancing::Shared => Millis::ZERO,
        }
    }

    /// Puts each queue into the state that it would reach if `load` had lasted for a long time.
    pub(super) fn prime(&mut self, load: f64, pod_queues: &mut impl PodQueues) {
        for (count, queue) in all_queues(&mut self.common_queue, pod_queues) {
            if queue.keeps_up(load, &self.config) {
                queue.step_without_backlog(load, PRIMING_SECONDS, &mut self.config);
            }
            queue.rates = queue.rates_at(load);
            self.state.chance_wait += count * queue.share * queue.chance_wait;
        }
    }

    /// Whether `load` will be served as it comes, with nothing left over from before.
    pub(super) fn has_no_backlog(&mut self, load: f64, pod_queues: &mut impl PodQueues) -> bool {
        self.state.open == 0.0
            && all_queues(&mut self.common_queue, pod_queues).all(|(_, queue)| queue.keeps_up(load, &self.config))
    }

    /// Serves from `from` until `until` at the latest, and gives the time that it reached.
    #[inline]
    pub(super) fn step(
        &mut self,
        (from, until): (Millis, Millis),
        demand: Demand,
        pod_queues: &mut impl PodQueues,
    ) -> (Millis, Flow) {
        if let Repeat::Steady { served, failed, waited } = self.repeat {
            let seconds_empty = (until - from).as_secs();
            let [served, failed, waited] = [served, failed, waited].map(|rate| rate * seconds_empty);
            return (until, Flow { served, failed, waited, seconds_empty, ..Flow::default() });
        }
        if let Some(flow) = self.try_simple_step((until - from).as_secs(), demand.load) {
            return (until, flow);
        }
        self.general_step((from, until), demand, pod_queues)
    }

    /// Takes the fast path of most steps, in which all pods get the same load, nothing waits and nothing fails.
    #[inline]
    fn try_simple_step(&mut self, seconds: f64, load: f64) -> Option<Flow> {
        if self.has_pod_queues
            || self.state.open > 0.0
            || self.retries.are_coming()
            || !self.common_queue.keeps_up(load, &self.config)
        {
            return None;
        }
        let Outcome { flow, distribution, is_settled, .. } =
            self.common_queue.try_step_without_failures(load, seconds, &mut self.config)?;
        let experience = &mut self.experience;
        experience.latencies.clear();
        if let Some(distribution) = distribution.filter(|_| flow.served > 0.0) {
            experience.latencies.push(Latency { weight: 1.0, distribution, delay: 0.0 });
        }
        (experience.retries, experience.excess, experience.imbalance) = (0.0, 0.0, 1.0);
        self.finish_step(false);
        self.state = State { chance_wait: self.common_queue.chance_wait, ..State::default() };
        self.repeat = if is_settled { Repeat::steady(&flow, seconds) } else { Repeat::Nothing };
        Some(flow)
    }

    #[inline]
    fn finish_step(&mut self, is_backed_up: bool) {
        let experience = &mut self.experience;
        if let Some(objective) = self.config.rules.slow_after {
            experience.too_slow = experience.latencies.iter().map(|part| part.longer_than(objective.as_secs())).sum();
        }
        experience.is_backed_up = is_backed_up;
    }

    #[inline(never)]
    fn general_step(
        &mut self,
        (from, until): (Millis, Millis),
        demand: Demand,
        pod_queues: &mut impl PodQueues,
    ) -> (Millis, Flow) {
        let lifetime = self.lifetime();
        let are_connections_moving = self.has_pod_queues && pod_queue::are_shifting(pod_queues, from, lifetime);
        let has_no_backlog = self.has_no_backlog(demand.load, pod_queues);
        let to = self.end_of_step(from, until, has_no_backlog, are_connections_moving);
        let half = (to - from).as_secs() / 2.0;
        if are_connections_moving {
            pod_queue::renew(pod_queues, from, half, lifetime);
        }
        let flow = self.serve(from.as_secs(), (to - from).as_secs(), demand, pod_queues);
        if are_connections_moving {
            pod_queue::renew(pod_queues, to, half, lifetime);
            self.repeat = Repeat::Nothing;
        }
        (to, flow)
    }

    /// Picks the end of the next step. Steps up to `until` have equal lengths, since unequal ones would bunch up
    /// retries.
    fn end_of_step(&self, from: Millis, until: Millis, has_no_backlog: bool, are_connections_moving: bool) -> Millis {
        let mut longest = f64::INFINITY;
        if !has_no_backlog && !matches!(self.repeat, Repeat::Saturated) {
            let (age, retries) = ((from - self.last_sudden_change).as_secs(), self.config.rules.retries);
            let by_age = match retries.count {
                0 => age / 16.0,
                // A step longer than the backoff would delay retries, and so make a retry storm last too long.
                _ if self.experience.excess == 0.0 => 0.0,
                _ => (age / 16.0).min(retries.backoff.as_secs().max(age / 1000.0)),
            };
            longest = by_age.min(LONGEST_BACKLOG_STEP).max(self.state.longest_wait / 8.0);
        }
        if are_connections_moving {
            longest = longest.min(self.lifetime().as_secs() / STEPS_A_LIFETIME);
        }
        let left = (until - from).as_secs();
        if left <= longest {
            return until;
        }
        from + Millis::from_secs_f64(left / (left / longest.max(SHORTEST_STEP)).ceil())
    }

    fn serve(&mut self, from: f64, seconds: f64, demand: Demand, pod_queues: &mut impl PodQueues) -> Flow {
        let rule = self.config.rules.retries;
        let offered = self.retries.offered(demand.load, from, seconds);
        let (mut waiting, mut keeps_up, mut all_offered) = (0.0, true, demand.load);
        if self.state.open > 0.0 {
            all_offered = retries::total(&offered);
        }
        for (count, queue) in all_queues(&mut self.common_queue, pod_queues) {
            waiting += count * queue.waiting.backlog();
            keeps_up &= queue.keeps_up(all_offered, &self.config);
        }
        // Attempts that are tracked but in no queue were waiting at a pod that has since been deleted.
        let tracked = if self.state.open > 0.0 { self.retries.in_queues() } else { 0.0 };
        let lost_with_pods = if tracked - waiting > 1e-9 * tracked { tracked - waiting } else { 0.0 };
        let has_no_backlog = keeps_up && tracked == 0.0;
        let retried =
            if has_no_backlog && rule.count > 0 { self.retried_at_once(&offered, seconds, pod_queues) } else { None };
        let attempts = retried.as_ref().map_or(all_offered, |(attempts, _)| retries::total(attempts));

        self.experience.retries = attempts - demand.load;
        let served = self.serve_queues(attempts, (from, seconds), has_no_backlog, demand, pod_queues);
        let mut flow = served.flow;
        if flow.failed + lost_with_pods > 0.0 && rule.count > 0 {
            let memory = rule.count as f64 * (self.config.timeout + rule.backoff.as_secs());
            let (kept, (lost, timed_out)) = (memory / (memory + seconds), self.lately_lost);
            self.lately_lost = (kept * lost + flow.failed + lost_with_pods, kept * timed_out + served.timed_out);
        }
        let mix = match retried {
            Some((by_attempt, failed)) => {
                flow.failed = failed * seconds;
                flow.served = (all_offered * seconds - flow.failed).max(0.0);
                Some(by_attempt.map(|rate| rate / attempts))
            }
            None if has_no_backlog => (all_offered > demand.load).then(|| offered.map(|rate| rate / attempts)),
            None => {
                let (mix, failed) = self.retries.settle(
                    &offered,
                    (flow.failed + lost_with_pods, served.waiting),
                    (from, seconds),
                    rule,
                );
                flow.failed = failed;
                Some(mix)
            }
        };
        // Rounding can leave a tiny backlog with no tracked attempts, whose shares then add up to nothing.
        if let Some(mix) = mix.filter(|mix| mix[0] < 1.0 && retries::total(mix) > 0.5) {
            flow.waited += flow.served * self.delay_retried(&mix);
        }
        self.finish_step(!has_no_backlog);
        self.state.open = served.waiting + self.retries.backing_off();
        self.repeat = match served.is_settled {
            true if has_no_backlog
                && all_offered == demand.load
                && !self.retries.are_coming()
                && self.state.queued == 0.0 =>
            {
                Repeat::steady(&flow, seconds)
            }
            true if !has_no_backlog && !self.config.rules.feeds_back() && !self.retries.are_coming() => {
                Repeat::Saturated
            }
            _ => Repeat::Nothing,
        };
        flow
    }

    /// Returns the attempts and the failed requests a second, if some attempts fail without a backlog. Retries raise
    /// the failure rate, which raises the retries, so this iterates to a fixed point.
    fn retried_at_once(
        &mut self,
        offered: &ByAttempt,
        seconds: f64,
        pod_queues: &mut impl PodQueues,
    ) -> Option<(ByAttempt, f64)> {
        let (config, mut attempts, mut outcome) = (&mut self.config, retries::total(offered), None);
        for _ in 0..100 {
            let loss: f64 = all_queues(&mut self.common_queue, pod_queues)
                .map(|(count, queue)| count * queue.share * queue.loss(attempts, seconds, config))
                .sum();
            if loss == 0.0 {
                break;
            }
            let (by_attempt, _) = outcome.insert(retries::at_once(offered, loss.min(1.0), config.rules.retries));
            let before = std::mem::replace(&mut attempts, retries::total(by_attempt));
            if attempts <= before * (1.0 + 1e-6) {
                break;
            }
        }
        outcome.filter(|_| attempts > 0.0)
    }

    /// Gives each queue its share of `attempts`, and records the results in `experience` and `state`.
    fn serve_queues(
        &mut self,
        attempts: f64,
        (from, seconds): (f64, f64),
        has_no_backlog: bool,
        demand: Demand,
        pod_queues: &mut impl PodQueues,
    ) -> StepTotals {
        let (experience, config) = (&mut self.experience, &mut self.config);
        let mut all = StepTotals {
            flow: Flow { seconds_empty: seconds, ..Flow::default() },
            is_settled: true,
            ..StepTotals::default()
        };
        let (mut state, mut is_uneven, mut largest_share) = (State::default(), false, 0.0_f64);
        experience.latencies.clear();
        experience.excess = 0.0;
        for (count, queue) in all_queues(&mut self.common_queue, pod_queues) {
            let outcome = if has_no_backlog || queue.keeps_up(attempts, config) {
                queue.step_without_backlog(attempts, seconds, config)
            } else {
                queue.step_with_backlog(attempts, from, seconds, config)
            };
            let flow = outcome.flow;
            all.flow.served += count * flow.served;
            all.flow.failed += count * flow.failed;
            all.timed_out += count * outcome.timed_out;
            all.is_settled &= outcome.is_settled;
            experience.excess += count * outcome.excess;
            state.chance_wait += count * queue.share * queue.chance_wait;
            state.queued += count * queue.length();
            largest_share = largest_share.max(queue.share);
            if let Some(distribution) = outcome.distribution.filter(|_| flow.served > 0.0) {
                let mut add = |share: f64, wait: f64, distribution| {
                    let delay = rounded(wait * flow.waited / flow.served, DELAY_BITS);
                    experience.latencies.push(Latency { weight: share * count * flow.served, distribution, delay });
                };
                match outcome.wait_spread {
                    Some(wait_spread) => {
                        wait_spread.spread().for_each(|(share, wait)| add(share, wait, distribution.clone()))
                    }
                    None => add(1.0, 1.0, distribution),
                }
            }
            if !has_no_backlog {
                let wait = queue.waiting.wait(from + seconds);
                all.flow.waited += count * flow.waited;
                all.flow.peak_wait = all.flow.peak_wait.max(flow.peak_wait);
                all.flow.seconds_empty = all.flow.seconds_empty.min(flow.seconds_empty);
                all.waiting += count * queue.waiting.backlog();
                state.wait += count * queue.share * wait;
                state.longest_wait = state.longest_wait.max(wait);
                is_uneven |= queue.is_over_capacity(demand.load);
            }
        }
        experience.latencies.iter_mut().for_each(|part| part.weight /= all.flow.served);
        experience.imbalance =
            if self.has_pod_queues { (largest_share * f64::from(demand.ready)).max(1.0) } else { 1.0 };
        experience.cause_of_overload = match is_uneven {
            _ if exceeds(demand.load, demand.capacity) => OverloadCause::Demand,
            true => OverloadCause::Uneven,
            false => OverloadCause::WastedWork,
        };
        self.state = state;
        all
    }

    /// Adds the time of earlier attempts to the latency of requests that were served on a retry, and returns its mean.
    fn delay_retried(&mut self, mix: &ByAttempt) -> f64 {
        let (lost, timed_out) = self.lately_lost;
        let round =
            self.config.rules.retries.backoff.as_secs() + self.config.timeout * timed_out / lost.max(f64::MIN_POSITIVE);
        let latencies = &mut self.experience.latencies;
        let mut mean = 0.0;
        let at_first_attempt = latencies.len();
        for (earlier, share) in (0..).zip(mix).skip(1).filter(|(_, share)| **share > 1e-9) {
            let delay = round * f64::from(earlier);
            mean += share * delay;
            for index in 0..at_first_attempt {
                let Latency { weight, distribution, delay: wait } = latencies[index].clone();
                latencies.push(Latency {
                    weight: weight * share,
                    distribution,
                    delay: rounded(wait + delay, DELAY_BITS),
                });
            }
        }
        latencies[..at_first_attempt].iter_mut().for_each(|part| part.weight *= mix[0]);
        mean
    }
}

/// Delays are rounded to within 0.1%, so that a run has few different ones.
const DELAY_BITS: u32 = 9;

/// The totals of all queues in one step.
#[derive(Default)]
struct StepTotals {
    flow: Flow,
    timed_out: f64,
    waiting: f64,
    is_settled: bool,
}
