//! Continuous batching, as vLLM does it. Each pod runs as many requests as its slots and its cache hold, and the rest wait.
//!
//! A request counts as served once it has a slot, and as failed after all if its pod goes before it ends.

mod batch;
mod first_token;

pub(in crate::sim) use batch::Batch;

use super::experience::{Experience, Generation};
use super::fluid::{Flow, FluidQueue, exceeds};
use crate::base::Millis;
use crate::k8s::vllm::Measure;
use crate::scenario::{Balancing, LlmModel, ServiceConfig, ServingRules, Tokens};
use first_token::FirstTokens;
use std::sync::Arc;

/// The longest steps in seconds: while requests wait, and while a batch is far from its steady size.
const STEP_WITH_A_QUEUE: f64 = 2.0;
const STEP_WHILE_SETTLING: f64 = 3.0;
/// A long wait changes slowly, so a step may also take this share of it.
const SHARE_OF_THE_WAIT: f64 = 0.125;

/// The pod groups that have a batch, each with its number of pods.
pub(in crate::sim) trait PodBatches {
    fn batches(&mut self) -> impl Iterator<Item = (f64, &mut Batch)>;
}

#[derive(Debug)]
pub(super) struct Batching {
    llm: Arc<LlmModel>,
    rules: ServingRules,
    /// A router's queue with `balancing: shared`. Otherwise it holds only what waits while no pod is Ready.
    common_queue: FluidQueue,
    /// The mean lengths of the running requests, which follow those of the arriving ones as the batches turn over.
    tokens: Tokens,
    first_tokens: FirstTokens,
    /// Requests that were counted as served and then cut off. They are taken from the next ones that are served.
    served_in_vain: f64,
    pub(super) totals: Totals,
    pub(super) experience: Experience,
}

/// All pods together, after the latest step.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Totals {
    running: f64,
    waiting_at_pods: f64,
    /// What waits because arrivals bunch up by chance. Metrics see it, but it is no backlog.
    waiting_by_chance: f64,
    pub(super) finish_rate: f64,
    /// What the Ready pods can serve, at the lengths of the running requests.
    pub(super) capacity: f64,
    pub(super) first_token_seconds: f64,
}

impl Batching {
    pub(super) fn new(llm: &Arc<LlmModel>, rules: ServingRules) -> Self {
        Self {
            llm: llm.clone(),
            rules,
            common_queue: FluidQueue::default(),
            tokens: llm.mean_tokens,
            first_tokens: FirstTokens::default(),
            served_in_vain: 0.0,
            totals: Totals::default(),
            experience: Experience { imbalance: 1.0, ..Experience::default() },
        }
    }

    pub(super) fn configure(&mut self, config: &ServiceConfig) {
        self.llm = config.pod().llm.clone().unwrap_or_else(|| self.llm.clone());
        self.rules = config.serving;
    }

    pub(super) fn backlog(&self) -> f64 {
        self.common_queue.backlog() + self.totals.waiting_at_pods
    }

    pub(super) fn queued(&self) -> f64 {
        self.backlog() + self.totals.waiting_by_chance
    }

    /// What one of `ready` pods reports. It counts its part of a router's queue as its own.
    pub(super) fn reported(&self, batch: &Batch, measure: Measure, deviations: f64, ready: u32) -> f64 {
        batch.reported(measure, deviations, self.common_queue.backlog() / f64::from(ready))
    }

    /// Fills the batches as if `load` had lasted for a long time.
    pub(super) fn prime(&mut self, load: f64, ready: u32, pods: &mut impl PodBatches) {
        let pool = self.pool(ready);
        for (count, batch) in pods.batches() {
            batch.prime(self.tokens, load / f64::from(ready), pool);
            self.totals.add(count, batch);
            self.totals.first_token_seconds = batch.curve.first_token_seconds(batch.running);
        }
    }

    /// The number of pods among which a request can find a free slot.
    fn pool(&self, ready: u32) -> f64 {
        if self.rules.balancing == Balancing::Shared { f64::from(ready.max(1)) } else { 1.0 }
    }

    /// Serves from `from` until `until` at the latest, and returns the time that it reached.
    #[inline(never)]
    pub(super) fn step(
        &mut self,
        (from, until): (Millis, Millis),
        (load, ready): (f64, u32),
        pods: &mut impl PodBatches,
    ) -> (Millis, Flow) {
        let (cut_off, lost_waiting) = self.lost_with_pods(pods);
        let uses_common_queue = ready == 0 || self.rules.balancing == Balancing::Shared;
        if !uses_common_queue && !self.common_queue.is_empty() {
            let waiting = std::mem::take(&mut self.common_queue);
            let ready_batches = pods.batches().filter(|(_, batch)| batch.is_ready);
            ready_batches.for_each(|(_, batch)| batch.waiting.adopt(&waiting, 1.0 / f64::from(ready)));
        }
        let (arriving_tokens, tokens_change) = self.llm.arriving_at(from);
        if self.totals.running < 1e-6 {
            self.tokens = arriving_tokens;
        }
        let to = self.end_of_step(from, until.min(tokens_change), load / f64::from(ready.max(1)), pods);
        let step =
            Step { from: from.as_secs(), seconds: (to - from).as_secs(), ready: ready.into(), pool: self.pool(ready) };

        let running_before = self.totals.running;
        let mut flow = self.serve(step, load, uses_common_queue, pods);
        if flow.served > 0.0 {
            let new = flow.served / (flow.served + running_before);
            self.tokens.prompt += new * (arriving_tokens.prompt - self.tokens.prompt);
            self.tokens.output += new * (arriving_tokens.output - self.tokens.output);
        }
        self.served_in_vain += cut_off;
        let taken_back = self.served_in_vain.min(flow.served);
        self.served_in_vain -= taken_back;
        flow.served -= taken_back;
        flow.failed += cut_off + lost_waiting;
        self.experience.generation.iter_mut().for_each(|generation| generation.cut_off = cut_off);
        (to, flow)
    }

    /// The running and the waiting requests of the pods that have gone since the last step.
    fn lost_with_pods(&self, pods: &mut impl PodBatches) -> (f64, f64) {
        let (mut running, mut waiting) = (0.0, 0.0);
        for (count, batch) in pods.batches() {
            running += count * batch.running;
            waiting += count * batch.waiting.backlog();
        }
        let lost = |before: f64, now: f64| if before - now > 1e-9 * before { before - now } else { 0.0 };
        (lost(self.totals.running, running), lost(self.totals.waiting_at_pods, waiting))
    }

    /// Gives each batch the present lengths, and ends the step early if one of them changes fast.
    fn end_of_step(&self, from: Millis, until: Millis, share: f64, pods: &mut impl PodBatches) -> Millis {
        let with_queue = |queue: &FluidQueue| (SHARE_OF_THE_WAIT * queue.wait(from.as_secs())).max(STEP_WITH_A_QUEUE);
        let mut longest = if self.common_queue.is_empty() { f64::INFINITY } else { with_queue(&self.common_queue) };
        for (_, batch) in pods.batches() {
            batch.set_tokens(self.tokens);
            let arriving = if batch.is_ready { share } else { 0.0 };
            if !batch.waiting.is_empty() || arriving > batch.capacity() && self.common_queue.is_empty() {
                longest = longest.min(with_queue(&batch.waiting));
            } else if batch.is_far_from_steady(arriving) {
                longest = longest.min(STEP_WHILE_SETTLING);
            }
        }
        let left = (until - from).as_secs();
        if left <= longest { until } else { from + Millis::from_secs_f64(left / (left / longest).ceil()) }
    }

    /// Lets each batch take its part of the load, and records the results in `totals` and `experience`.
    fn serve(&mut self, step: Step, load: f64, uses_common_queue: bool, pods: &mut impl PodBatches) -> Flow {
        let (mut all, mut routed, mut joint_intake) = (Flow::default(), Flow::default(), 0.0);
        let mut excess = 0.0;
        if uses_common_queue {
            let ready_batches = pods.batches().filter(|(_, batch)| batch.is_ready);
            joint_intake = ready_batches.map(|(count, batch)| count * batch.intake(step.seconds)).sum();
            let timeout = self.timeout(self.totals.capacity / step.pool);
            routed = self.common_queue.advance(step.from, step.seconds, load, joint_intake, timeout);
            (all.failed, all.peak_wait) = (routed.failed, routed.peak_wait);
            excess = if exceeds(load, joint_intake) { load - joint_intake } else { 0.0 };
        }
        let wait_at_router = if routed.served > 0.0 { routed.waited / routed.served } else { 0.0 };
        let (mut totals, mut generation) = (Totals::default(), Generation::default());
        let mut previous: Option<&Batch> = None;
        self.experience.latencies.clear();
        for (count, batch) in pods.batches() {
            let intake = batch.intake(step.seconds);
            let arriving = match batch.is_ready {
                // A router prefers the pods that have the most room.
                true if uses_common_queue && intake > 0.0 => routed.served / step.seconds * intake / joint_intake,
                true if !uses_common_queue => load / step.ready,
                _ => 0.0,
            };
            let timeout = self.timeout(batch.capacity());
            let flow = batch.waiting.advance(step.from, step.seconds, arriving, intake, timeout);
            let mean_running = batch.run(flow.served, step.seconds, step.pool);
            previous.inspect(|previous| batch.follow_if_alike(previous));
            if flow.served > 0.0 {
                let (served, wait) = (count * flow.served, wait_at_router + flow.waited / flow.served);
                let waits = (wait, timeout);
                self.first_tokens.add(&mut self.experience.latencies, served, batch, mean_running, waits);
                generation.token_seconds += served * batch.curve.token_seconds(mean_running);
                totals.first_token_seconds += served * (wait + batch.curve.first_token_seconds(mean_running));
                all.served += served;
                all.waited += served * wait;
            }
            all.failed += count * flow.failed;
            all.peak_wait = all.peak_wait.max(flow.peak_wait);
            excess += if exceeds(arriving, intake * (1.0 + 1e-9)) { count * (arriving - intake) } else { 0.0 };
            totals.add(count, batch);
            if batch.is_ready {
                generation.running += count * batch.running / step.ready;
                generation.busy_share += count * batch.curve.finish_rate(batch.running) / batch.capacity() / step.ready;
            }
            previous = Some(batch);
        }
        if all.served > 0.0 {
            self.experience.latencies.iter_mut().for_each(|part| part.weight /= all.served);
            generation.token_seconds /= all.served;
            totals.first_token_seconds /= all.served;
        }
        self.totals = totals;
        let experience = &mut self.experience;
        if let Some(objective) = self.rules.slow_after {
            experience.too_slow = experience.latencies.iter().map(|part| part.longer_than(objective.as_secs())).sum();
        }
        (experience.excess, experience.generation) = (excess, Some(generation));
        experience.is_backed_up = all.peak_wait > 0.0;
        Flow { seconds_empty: if experience.is_backed_up { 0.0 } else { step.seconds }, ..all }
    }

    /// The longest wait at a pod that serves `capacity`. A limit on its queue acts as the time that a full queue takes.
    fn timeout(&self, capacity: f64) -> f64 {
        let by_limit = self.rules.queue_limit.filter(|_| capacity > 0.0).map(|limit| f64::from(limit) / capacity);
        self.rules.timeout.as_secs().min(by_limit.unwrap_or(f64::INFINITY))
    }
}

/// Times are in seconds.
#[derive(Clone, Copy)]
struct Step {
    from: f64,
    seconds: f64,
    ready: f64,
    /// See [`Batching::pool`].
    pool: f64,
}

impl Totals {
    fn add(&mut self, count: f64, batch: &Batch) {
        self.running += count * batch.running;
        self.waiting_at_pods += count * batch.waiting.backlog();
        self.finish_rate += count * batch.curve.finish_rate(batch.running);
        if batch.is_ready {
            self.waiting_by_chance += count * (batch.queued(0.0) - batch.waiting.backlog());
            self.capacity += count * batch.capacity();
        }
    }
}
