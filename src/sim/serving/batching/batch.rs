//! The requests that run and wait at one pod.

use crate::k8s::vllm::Measure;
use crate::scenario::{BatchCurve, LlmServer, Tokens};
use crate::sim::serving::fluid::FluidQueue;
use std::f64::consts::{SQRT_2, TAU};

/// Batches that differ by less than this share are made equal, so that their groups can be merged.
const ALIKE: f64 = 1e-3;
/// A queue that forms by chance takes about this many seconds to build up or to go.
const CHANCE_BUILD_UP: f64 = 30.0;
/// Near capacity such a queue would grow for ever. Loads do not hold still, so it grows for this many seconds at most.
const CHANCE_HORIZON: f64 = 300.0;

#[derive(Clone, Debug, Default)]
pub(in crate::sim) struct Batch {
    pub(super) server: LlmServer,
    /// The most requests a second that the pod takes for reasons other than its batch, such as its CPU.
    rate_limit: f64,
    pub(super) is_ready: bool,
    pub(super) curve: BatchCurve,
    pub(super) running: f64,
    pub(super) waiting: FluidQueue,
    pub(super) chance: ChanceWait,
    /// Once nothing more comes in, the tokens that the longest answer still lacks.
    tokens_left: Option<f64>,
}

/// Arrivals are random, so a pod below its capacity is still full at times.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct ChanceWait {
    /// The share of the requests that find it full.
    pub(super) share: f64,
    /// The mean wait over all requests.
    pub(super) seconds: f64,
}

impl Batch {
    pub(in crate::sim) fn update(&mut self, server: LlmServer, tokens: Tokens, rate_limit: f64, is_ready: bool) {
        (self.server, self.rate_limit, self.is_ready) = (server, rate_limit, is_ready);
        self.set_tokens(if self.running > 0.0 { self.curve.tokens } else { tokens });
    }

    pub(in crate::sim) fn is_like(&self, other: &Self) -> bool {
        (self.running, self.chance) == (other.running, other.chance)
            && self.waiting.is_empty()
            && other.waiting.is_empty()
    }

    pub(super) fn follow_if_alike(&mut self, other: &Self) {
        let is_near = |own: f64, others: f64| (own - others).abs() <= ALIKE * others.max(1e-3);
        if self.is_ready
            && other.is_ready
            && is_near(self.running, other.running)
            && is_near(self.chance.seconds, other.chance.seconds)
        {
            (self.running, self.chance) = (other.running, other.chance);
        }
    }

    pub(super) fn set_tokens(&mut self, tokens: Tokens) {
        self.curve = self.server.curve(tokens);
    }

    pub(super) fn prime(&mut self, tokens: Tokens, arriving: f64, pool: f64) {
        self.set_tokens(tokens);
        self.running = self.curve.running_at(arriving.min(self.rate_limit));
        self.chance = self.steady_chance_wait(pool);
    }

    pub(super) fn capacity(&self) -> f64 {
        self.curve.capacity().min(self.rate_limit)
    }

    /// The requests that wait, with its part of a router's queue. A backlog takes the place of those that wait by chance.
    pub(super) fn queued(&self, at_router: f64) -> f64 {
        (self.waiting.backlog() + at_router).max(self.chance.seconds * self.curve.finish_rate(self.running))
    }

    pub(super) fn reported(&self, measure: Measure, deviations: f64, at_router: f64) -> f64 {
        let (mut running, most) = (self.running, self.curve.most_running);
        if deviations != 0.0 && matches!(measure, Measure::Running | Measure::CacheUsage) && running < most {
            // A batch that is nearly full has little room to vary.
            running = (running + deviations * self.deviation(running).min(most - running)).clamp(0.0, most);
        }
        self.curve.reported(measure, running, self.queued(at_router))
    }

    /// The standard deviation of the batch under random arrivals, as it is on the way to `towards`.
    fn deviation(&self, towards: f64) -> f64 {
        (self.curve.finish_rate(self.running) / self.slope(towards).max(1e-12)).sqrt()
    }

    pub(super) fn is_far_from_steady(&self, arriving: f64) -> bool {
        let steady = self.curve.running_at(arriving.min(self.rate_limit));
        (steady - self.running).abs() > 0.25 * steady.max(self.running) + 0.5
    }

    /// The highest rate at which it can start requests for so many seconds. That rate fills the batch at their end.
    pub(super) fn intake(&self, seconds: f64) -> f64 {
        let most = self.curve.most_running;
        let filling = self.curve.finish_rate(self.running) + (most - self.running) / self.growth(most, seconds);
        // A prompt must be computed before its request runs.
        filling.clamp(0.0, self.rate_limit.min(1.0 / self.curve.prompt_seconds))
    }

    /// How much a surplus of one request a second adds to the batch in so many seconds, on its way to `towards`.
    /// The finish rate is taken as a straight line between the two, which makes a step of any length stable.
    fn growth(&self, towards: f64, seconds: f64) -> f64 {
        let slope = self.slope(towards);
        if slope * seconds < 1e-9 { seconds } else { -libm::expm1(-slope * seconds) / slope }
    }

    /// How fast the finish rate rises with the batch, between its present size and `towards`.
    fn slope(&self, towards: f64) -> f64 {
        let distance = if (towards - self.running).abs() < 1e-3 { 1e-3 } else { towards - self.running };
        (self.curve.finish_rate(self.running + distance) - self.curve.finish_rate(self.running)) / distance
    }

    /// Starts `started` requests evenly over the step, and returns the mean size of the batch.
    pub(super) fn run(&mut self, started: f64, seconds: f64, pool: f64) -> f64 {
        let (before, rate) = (self.running, started / seconds);
        if started == 0.0 && !self.is_ready {
            self.drain(seconds);
        } else {
            let change = (rate - self.curve.finish_rate(before)) * self.growth(self.curve.running_at(rate), seconds);
            self.running = (before + change).clamp(0.0, self.curve.most_running.max(before));
            self.tokens_left = None;
        }
        let (steady, kept) = (self.steady_chance_wait(pool), CHANCE_BUILD_UP / (CHANCE_BUILD_UP + seconds));
        // Only a batch that is nearly full has a queue, so the wait goes as soon as the batch shrinks.
        self.chance = ChanceWait {
            seconds: steady.seconds.min(steady.seconds + kept * (self.chance.seconds - steady.seconds)),
            ..steady
        };
        (before + self.running) / 2.0
    }

    /// Lets the answers run out. Their lengths have a longest, so unlike a fluid the batch gets empty.
    fn drain(&mut self, seconds: f64) {
        // With x of L tokens written, (1 - x/L)^power are left. This has the mean and the variation of the lengths.
        let spread = self.server.variation.min(0.9) * self.server.variation.min(0.9);
        let power = (1.0 + spread) / (1.0 - spread);
        let before = self.tokens_left.unwrap_or(power * self.curve.tokens.output);
        let left = (before - seconds / self.curve.token_seconds(self.running)).max(0.0);
        self.running *= if left > 0.0 { libm::pow(left / before, power) } else { 0.0 };
        self.tokens_left = Some(left);
    }

    /// The approximation of Halfin and Whitt, for `pool` pods whose finish rate depends on their batch.
    fn steady_chance_wait(&self, pool: f64) -> ChanceWait {
        let (rate, capacity) = (self.curve.finish_rate(self.running), self.curve.capacity());
        let room = (self.curve.most_running - self.running).max(0.0);
        let deviation = self.deviation(self.curve.most_running) / pool.sqrt();
        if room >= 5.0 * deviation {
            return ChanceWait::default();
        }
        let deviations = room / deviation;
        let not_full = libm::erfc(-deviations / SQRT_2) / 2.0;
        let just_full = libm::exp(-deviations * deviations / 2.0) / TAU.sqrt() / (deviation * pool);
        let spare = (capacity - rate).max(0.0);
        let share = just_full / (just_full + not_full * spare / capacity);
        let irregularity = (1.0 + self.server.variation * self.server.variation) / 2.0;
        let wait = (irregularity / (spare * pool)).min((CHANCE_HORIZON / (capacity * pool)).sqrt() / 2.0);
        ChanceWait { share, seconds: share * wait }
    }
}
