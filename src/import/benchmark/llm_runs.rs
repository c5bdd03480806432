//! The runs of a language model's benchmark.
//!
//! The names follow vLLM's `benchmarks/serve.py`, and GuideLLM's `benchmark/benchmark.py` (0.2 and 0.3) and
//! `benchmark/schemas` (0.8). Those with spaces are from the table that GuideLLM exported before 0.4.

use super::records::Record;
use crate::base::Result;

const PROMPT: [&str; 3] =
    ["prompt_tokens", "metrics.prompt_token_count.successful.mean", "successful prompt token count mean"];
const OUTPUT: [&str; 3] =
    ["output_tokens", "metrics.output_token_count.successful.mean", "successful output token count mean"];
const SERVED: [&str; 4] = [
    "served_rate",
    "request_throughput",
    "metrics.requests_per_second.successful.mean",
    "successful requests per second mean",
];
/// vLLM's time per output token leaves the first token out, and GuideLLM's does not.
const BETWEEN_TOKENS: [&str; 5] = [
    "token_ms",
    "mean_tpot_ms",
    "mean_itl_ms",
    "metrics.inter_token_latency_ms.successful.mean",
    "successful inter token latency ms mean",
];
const FIRST_TOKEN: [&str; 4] = [
    "first_token_ms",
    "median_ttft_ms",
    "metrics.time_to_first_token_ms.successful.median",
    "successful time to first token ms median",
];
const RATE: [&str; 5] =
    ["rate", "request_rate", "config.strategy.rate", "args.strategy.rate", "scheduler.strategy.rate"];
const CLIENTS: [&str; 4] =
    ["concurrency", "max_concurrency", "metrics.request_concurrency.total.mean", "total request concurrency mean"];

/// Times are in seconds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct LlmRun {
    /// `None` if each client sent its next request as soon as it had an answer.
    pub(crate) rate: Option<f64>,
    /// The most requests that were open at once, if that is known.
    pub(crate) clients: Option<f64>,
    pub(crate) served_rate: f64,
    pub(crate) prompt_tokens: f64,
    pub(crate) output_tokens: f64,
    /// The mean.
    pub(crate) token_seconds: f64,
    /// The median.
    pub(crate) first_token_seconds: Option<f64>,
}

pub(super) fn counts_tokens(record: &Record) -> bool {
    record.has(&PROMPT) || record.has(&OUTPUT) || record.has(&BETWEEN_TOKENS) || record.has(&["total_input_tokens"])
}

/// Leaves out the runs that served nothing.
pub(super) fn read(records: &[Record]) -> Result<Vec<LlmRun>> {
    let mut runs = Vec::new();
    for record in records {
        if record.required(&SERVED)? > 0.0 {
            runs.push(run(record)?);
        }
    }
    Ok(runs)
}

fn run(record: &Record) -> Result<LlmRun> {
    if record.has(&["ramp_up_strategy"]) {
        return Err(record
            .origin
            .error("it ramps its rate up, and so has no one rate")
            .fix("give a run for each rate"));
    }
    let completed = record.number(&["completed"])?;
    let tokens = |names: &[&str], total: &str| match record.number(&[total])?.zip(completed) {
        Some((total, completed)) => Ok(total / completed),
        None => record.required(names),
    };
    let mut run = LlmRun {
        rate: rate(record)?,
        clients: record.number(&CLIENTS)?.into_iter().chain(completed).filter(|it| *it > 0.0).reduce(f64::min),
        served_rate: record.required(&SERVED)?,
        prompt_tokens: tokens(&PROMPT, "total_input_tokens")?,
        output_tokens: tokens(&OUTPUT, "total_output_tokens")?,
        token_seconds: record.required(&BETWEEN_TOKENS)? / 1000.0,
        first_token_seconds: record.number(&FIRST_TOKEN)?.filter(|ms| *ms > 0.0).map(|ms| ms / 1000.0),
    };
    let are_tokens = [run.prompt_tokens, run.output_tokens].iter().all(|tokens| (1.0..1e9).contains(tokens));
    if !are_tokens || !(1e-6..1e3).contains(&run.token_seconds) {
        let error =
            record.origin.error("its prompt, its answer or the time between its tokens is zero or out of range");
        return Err(error.fix("benchmark an endpoint that streams its tokens, and give times in milliseconds"));
    }
    // vLLM's duration includes the time in which the last answers run out, when nothing arrives any longer.
    if let (Some(rate), Some(completed), Some(duration)) = (run.rate, completed, record.number(&["duration"])?) {
        let arriving = (duration - run.output_tokens * run.token_seconds).max(duration / 2.0);
        run.served_rate = (completed / arriving).min(rate).max(run.served_rate);
    }
    Ok(run)
}

fn rate(record: &Record) -> Result<Option<f64>> {
    let is_known = record.has(&RATE) || record.has(&CLIENTS);
    let named =
        record.text(&["name"]).and_then(|name| name.strip_prefix("constant@").or(name.strip_prefix("poisson@")));
    match record.text(&RATE) {
        None if !is_known => Err(record.missing(RATE[0])),
        None => Ok(named.and_then(|rate| rate.parse().ok()).filter(|rate| (1e-9..1e15).contains(rate))),
        Some("inf") => Ok(None),
        Some(_) => Ok(record.number(&RATE)?.filter(|rate| *rate > 0.0)),
    }
}
