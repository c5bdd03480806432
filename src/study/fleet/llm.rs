//! A language model's load and its server, from vLLM's own series.

use super::record::Record;
use super::recorded::Pod;
use crate::base::{Error, Millis, Notes, Result, text};
use crate::import::benchmark::LlmRun;
use crate::k8s::workload::Workload;
use crate::scenario::{LlmServer, Tokens};
use crate::study::benchmark::{Given, LlmFit, Value};
use crate::study::evidence::{proven_load, rounded};
use crate::study::statistics::quantile;

/// A pod is calm with fewer waiting requests than this on average, and full with more than that.
const CALM_QUEUE: f64 = 0.2;
const FULL_QUEUE: f64 = 5.0;
/// The means of fewer requests in a minute are mostly chance.
const FEWEST_REQUESTS: f64 = 10.0;
/// The fit takes about this many calm minutes and as many full ones, spread evenly over their loads.
const MOST_RUNS: usize = 150;
const FEWEST_RUNS: usize = 30;
/// A smaller share of the cache is too coarse to tell its size.
const LEAST_CACHE_USAGE: f64 = 0.01;
const REMEDY: &str = "benchmark a pod, and use `hpasim calibrate --benchmark` and `hpasim tune`";

pub(super) struct FittedLlm {
    /// The keys of `workload`.
    pub(super) values: Vec<Value>,
    pub(super) remarks: Vec<String>,
}

/// The sum over all Ready pods. Those that were not scraped are taken to be like the others.
fn total(record: &Record, kind: &str, minute: usize) -> Option<f64> {
    let scraped = record.one("llmPods").at(minute).filter(|pods| *pods > 0.0)?;
    // A new pod is scraped only a little later, so just a lasting gap is made up for.
    let ready = (minute.saturating_sub(3)..=minute).filter_map(|it| record.ready().at(it)).reduce(f64::min);
    Some(record.one(kind).at(minute)? * ready.map_or(1.0, |ready| (ready / scraped).max(1.0)))
}

fn ratio(record: &Record, [amount, count]: [&str; 2], minute: usize) -> Option<f64> {
    Some(record.one(amount).at(minute)? / record.one(count).at(minute).filter(|it| *it > 0.0)?)
}

impl Record {
    /// The mean lengths of the requests that finished in a minute.
    pub(super) fn tokens(&self, minute: usize) -> Option<Tokens> {
        let [prompt, output] =
            ["llmPromptTokens", "llmOutputTokens"].map(|it| ratio(self, [it, "llmFinished"], minute));
        Some(Tokens { prompt: prompt?, output: output? }).filter(|tokens| tokens.prompt.min(tokens.output) >= 1.0)
    }

    /// Puts vLLM's arrivals in the place of the requests, and its first token in that of their latency.
    pub(super) fn count_as_vllm_does(&mut self) {
        let open = |minute: usize| Some(total(self, "llmRunning", minute)? + total(self, "llmWaiting", minute)?);
        // vLLM counts no arrivals. They are what finished, and what the batches and queues grew by.
        let arrivals = |minute: usize| {
            let growth = open(minute.saturating_sub(1)).zip(open(minute + 1)).map(|(before, after)| after - before);
            Some((total(self, "llmFinished", minute)? + growth.unwrap_or(0.0) / 120.0).max(0.0))
        };
        let first_token = |minute| ratio(self, ["llmFirstTokenSeconds", "llmFirstTokens"], minute);
        let minutes: Vec<_> = self.window().map(|minute| (arrivals(minute), first_token(minute))).collect();
        ["requests", "meanLatency", "p95", "p99"].into_iter().for_each(|kind| self.remove(kind, &[]));
        self.insert("requests", &[], |minute| minutes[minute].0);
        self.insert("meanLatency", &[], |minute| minutes[minute].1);
    }
}

/// A minute in which the pods stayed the same, and all were calm or all were full, as a run of one pod.
fn run(pod: &Pod, minute: usize) -> Option<LlmRun> {
    let record = pod.record;
    let (pods, _) = pod.ready_around(minute).filter(|(fewest, most)| fewest == most)?;
    let served_rate = total(record, "llmFinished", minute).filter(|rate| 60.0 * rate >= FEWEST_REQUESTS)? / pods;
    let is_calm = total(record, "llmWaiting", minute)? / pods < CALM_QUEUE;
    let is_full = |minute| record.one("llmLeastWaiting").at(minute).is_some_and(|waiting| waiting > FULL_QUEUE);
    let tokens = record.tokens(minute)?;
    let run = LlmRun {
        rate: is_calm.then_some(served_rate),
        clients: None,
        served_rate,
        prompt_tokens: tokens.prompt,
        output_tokens: tokens.output,
        token_seconds: ratio(record, ["llmTokenSeconds", "llmTokens"], minute).filter(|it| *it > 0.0)?,
        first_token_seconds: record.one("meanLatency").at(minute).filter(|it| *it > 0.0),
    };
    (is_calm || (minute.saturating_sub(1)..=minute + 1).all(is_full)).then_some(run)
}

/// The tokens that the batches held, over the share of the cache that this took.
fn cache_tokens(record: &Record) -> Option<f64> {
    let server = LlmServer { variation: LlmServer::USUAL_VARIATION, ..LlmServer::default() };
    let size = |minute: usize| {
        ratio(record, ["llmCacheUsage", "llmPods"], minute).filter(|usage| *usage > LEAST_CACHE_USAGE)?;
        Some(ratio(record, ["llmRunning", "llmCacheUsage"], minute)? * server.context(record.tokens(minute)?))
    };
    Some(quantile(&Vec::from_iter(record.window().filter_map(size)), 0.5))
        .filter(|size| *size >= 1.0)
        .map(|it| rounded(it, 3))
}

impl FittedLlm {
    pub(super) fn of(pod: &Pod, template: Option<&Workload>) -> Result<Self> {
        let mut runs: Vec<_> = pod.record.window().filter_map(|minute| run(pod, minute)).collect();
        runs.sort_by(|a, b| (a.served_rate * a.token_seconds).total_cmp(&(b.served_rate * b.token_seconds)));
        let (calm, full): (Vec<LlmRun>, Vec<LlmRun>) = runs.iter().copied().partition(|run| run.rate.is_some());
        if calm.len() < FEWEST_RUNS {
            let minutes = text::count(calm.len(), "minute");
            return Err(Error::new(format!("vLLM's series show only {minutes} of steady work without a queue"))
                .fix(format!("keep its histograms of tokens and of the time between them, or {REMEDY}")));
        }
        let some = |runs: &[LlmRun]| Vec::from_iter(runs.iter().rev().step_by(runs.len() / MOST_RUNS + 1).copied());
        let given = Given {
            max_sequences: template.and_then(|it| it.max_sequences).map(f64::from),
            cache_tokens: cache_tokens(pod.record),
            variation: None,
        };
        let mut notes = Notes::default();
        let mut fit = LlmFit::of(&[some(&calm), some(&full)].concat(), given, &mut notes).map_err(|_| {
            Error::new("its pods always had about the same load, which does not show how load slows them").fix(REMEDY)
        })?;
        if fit.errors.are_too_large() {
            let error = format!("a model of batches is off by {:.0}% from vLLM's series", 100.0 * fit.errors.worst());
            return Err(Error::new(error).fix(REMEDY));
        }
        fit.proven_load = proven_load(calm.iter().map(|run| fit.load_at_usual_lengths(run)), Millis::from_secs(60));

        let mut values = fit.values();
        values.extend(given.cache_tokens.map(|tokens| Value::new("llm.cacheTokens", tokens, "by its usage")));
        for (key, column) in [("llm.promptTokens", "prompt_tokens"), ("llm.outputTokens", "output_tokens")] {
            values.push(Value::new(key, format!("{{column: {column}}}"), "as recorded"));
        }
        let mut remarks = vec![format!(
            "It serves a language model. Fitted to vLLM's series, the time between tokens is off by {:.0}% and the \
             first token by {:.0}%",
            100.0 * fit.errors.between_tokens,
            100.0 * fit.errors.first_token
        )];
        if !fit.has_full_run {
            remarks.push("Its pods were never all full, so their capacity is extrapolated".to_owned());
        }
        if pod.record.one("llmWaiting").values(pod.record.window()).any(|waiting| waiting > FULL_QUEUE) {
            remarks.push(
                "Requests waited at times. vLLM does not count those that gave up, so demand may be higher".into(),
            );
        }
        if template.is_none() {
            values.push(Value::new("devices", "{nvidia.com/gpu: 1}", "assumed"));
            remarks.push("Without its manifest, a pod is taken to have one GPU".to_owned());
        }
        Ok(Self { values, remarks })
    }
}
