//! A pod that serves a language model in batches: what a step costs, and what follows for a steady load.
//!
//! The server works in steps. Each step gives every running request one token, and computes some new prompts.

use crate::base::Millis;
use crate::k8s::vllm::{Measure, Query};
use crate::load::Steps;

/// A request waits for half of the step in progress, and then for its own.
const STEPS_TO_THE_FIRST_TOKEN: f64 = 1.5;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct LlmModel {
    pub(crate) server: LlmServer,
    /// The mean prompt and output of the requests that arrive, over time.
    pub(crate) arriving: [Steps; 2],
    /// The means over all requests of the run.
    pub(crate) mean_tokens: Tokens,
    /// False for a log of requests, whose counts already vary by chance.
    pub(crate) has_smooth_load: bool,
}

/// The mean lengths of some requests.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Tokens {
    pub(crate) prompt: f64,
    pub(crate) output: f64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct LlmServer {
    pub(crate) costs: LlmCosts,
    pub(crate) max_sequences: f64,
    pub(crate) cache_tokens: f64,
    /// The standard deviation of a request's lengths over their mean.
    pub(crate) variation: f64,
}

/// Times are in seconds. The keys of `workload.llm` say what each is.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct LlmCosts {
    pub(crate) step: f64,
    pub(crate) request: f64,
    pub(crate) prompt_token: f64,
    pub(crate) output_token: f64,
    pub(crate) cached_token: f64,
    pub(crate) first_token_delay: f64,
    pub(crate) best_batch: f64,
}

/// How one server's speed depends on its batch, for requests of some lengths.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct BatchCurve {
    pub(crate) tokens: Tokens,
    /// The most requests that run at once, by the slots and by the cache.
    pub(crate) most_running: f64,
    /// The time that one prompt takes.
    pub(crate) prompt_seconds: f64,
    /// The time that one request adds to all steps together.
    pub(crate) work: f64,
    /// The share of the cache that a running request holds on average.
    cache_share: f64,
    step: f64,
    best_batch: f64,
    first_token_delay: f64,
}

impl LlmModel {
    /// The tokens of the requests that arrive at `time`, and when they next change.
    pub(crate) fn arriving_at(&self, time: Millis) -> (Tokens, Millis) {
        let [(prompt, prompt_ends), (output, output_ends)] = self.arriving.each_ref().map(|steps| {
            let (points, next) = (steps.points(), steps.points().partition_point(|point| point.0 <= time).max(1));
            (points[next - 1].1, points.get(next).map_or(Millis::NEVER, |point| point.0))
        });
        (Tokens { prompt, output }, prompt_ends.min(output_ends))
    }

    pub(crate) fn mean_curve(&self) -> BatchCurve {
        self.server.curve(self.mean_tokens)
    }
}

impl LlmServer {
    pub(crate) const USUAL_MAX_SEQUENCES: f64 = 256.0;
    pub(crate) const USUAL_VARIATION: f64 = 0.5;

    /// The tokens that a running request has in the cache on average.
    pub(crate) fn context(&self, tokens: Tokens) -> f64 {
        // Long answers stay longer, so the running requests are longer than the arriving ones.
        tokens.prompt + tokens.output * (1.0 + self.variation * self.variation) / 2.0
    }

    pub(crate) fn curve(&self, tokens: Tokens) -> BatchCurve {
        let (costs, context) = (&self.costs, self.context(tokens));
        let prompt_seconds = costs.prompt_token * tokens.prompt;
        BatchCurve {
            tokens,
            most_running: self.max_sequences.min(self.cache_tokens / context).max(1.0),
            prompt_seconds,
            work: costs.request + prompt_seconds + tokens.output * (costs.output_token + costs.cached_token * context),
            cache_share: context / self.cache_tokens,
            step: costs.step,
            best_batch: costs.best_batch,
            first_token_delay: costs.first_token_delay,
        }
    }
}

impl BatchCurve {
    /// The length of a step, which is the time between two tokens of one request.
    pub(crate) fn token_seconds(&self, running: f64) -> f64 {
        // A large batch has an overhead of its own. From the best batch on, that cancels all gain in throughput.
        let size = running / self.best_batch;
        let overhead = if size < 1.0 { 1.0 + size * size } else { 2.0 * size };
        self.step * overhead + running * self.work / self.tokens.output
    }

    /// The median time to the first token, for a request that finds a free slot.
    pub(crate) fn first_token_seconds(&self, running: f64) -> f64 {
        self.first_token_delay + self.prompt_seconds + STEPS_TO_THE_FIRST_TOKEN * self.token_seconds(running)
    }

    /// The requests that finish in a second.
    pub(crate) fn finish_rate(&self, running: f64) -> f64 {
        running / (self.tokens.output * self.token_seconds(running))
    }

    pub(crate) fn capacity(&self) -> f64 {
        self.finish_rate(self.most_running)
    }

    /// The batch that a steady rate leads to. This is the inverse of [`BatchCurve::finish_rate`], up to the capacity.
    pub(crate) fn running_at(&self, rate: f64) -> f64 {
        if rate >= self.capacity() {
            return self.most_running;
        }
        let (unhindered, idle) = (rate * self.tokens.output * self.step, 1.0 - rate * self.work);
        let crowding = 2.0 * unhindered / self.best_batch;
        2.0 * unhindered / (idle + (idle * idle - crowding * crowding).max(0.0).sqrt())
    }

    /// What a pod with this batch and this queue reports.
    pub(crate) fn reported(&self, measure: Measure, running: f64, waiting: f64) -> f64 {
        match measure {
            Measure::Waiting => waiting,
            Measure::Running => running,
            Measure::CacheUsage => (running * self.cache_share).min(1.0),
            Measure::FinishedRate => self.finish_rate(running),
            Measure::PromptTokenRate => self.finish_rate(running) * self.tokens.prompt,
            Measure::OutputTokenRate => self.finish_rate(running) * self.tokens.output,
        }
    }

    /// One pod's value of a query at a steady rate, with nothing waiting.
    pub(crate) fn value_at(&self, query: &Query, rate: f64) -> f64 {
        let running = self.running_at(rate);
        query.value(|measure| self.reported(measure, running, 0.0))
    }

    /// The steady rate at which one pod's value of a query reaches `level`. `None` if the pod is full before.
    pub(crate) fn rate_at(&self, query: &Query, level: f64) -> Option<f64> {
        let (mut low, mut high) = (0.0, self.capacity());
        if self.value_at(query, high) <= level {
            return None;
        }
        for _ in 0..40 {
            let middle = (low + high) / 2.0;
            if self.value_at(query, middle) < level { low = middle } else { high = middle }
        }
        Some(high)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A step of 10 ms, and 100 ms of work for a request of 100 output tokens.
    fn curve(best_batch: f64, cache_tokens: f64) -> BatchCurve {
        let costs = LlmCosts { step: 0.01, prompt_token: 1e-4, best_batch, ..LlmCosts::default() };
        let server = LlmServer { costs, max_sequences: 40.0, cache_tokens, variation: 0.0 };
        server.curve(Tokens { prompt: 1000.0, output: 100.0 })
    }

    #[test]
    fn the_slots_or_the_cache_limit_the_batch_and_so_the_capacity() {
        // 40 requests make a step of 50 ms, and last 5 s. A cache for 10 makes it 20 ms.
        assert!((curve(f64::INFINITY, 1e9).capacity() - 8.0).abs() < 1e-9);
        assert!((curve(f64::INFINITY, 10_500.0).capacity() - 5.0).abs() < 1e-9);
    }

    #[test]
    fn throughput_stops_growing_at_the_best_batch() {
        let curve = curve(20.0, 1e9);
        assert!([20.0, 30.0, 40.0].iter().all(|running| (curve.finish_rate(*running) - 5.0).abs() < 1e-9));
        for rate in [0.0, 0.1, 2.0, 4.99] {
            assert!((curve.finish_rate(curve.running_at(rate)) - rate).abs() < 1e-9, "{rate}");
        }
    }
}
