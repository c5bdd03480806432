//! Fits the times of a batching server to runs at several loads.

use super::Value;
use super::least_squares::minimize;
use crate::base::{CpuTime, Error, Notes, Result, text};
use crate::import::benchmark::LlmRun;
use crate::scenario::format::LlmFile;
use crate::scenario::{BatchCurve, LlmCosts, LlmServer, Scenario, Selected, Tokens, UNLIMITED};
use crate::study::evidence::{rounded, written_proven_load};
use crate::study::statistics::quantile;

/// Each key, with its usual size as a multiple of the step. What the runs cannot tell apart stays near these.
const TIMES: [(&str, f64); 6] = [
    ("stepTime", 1.0),
    ("requestTime", 0.02),
    ("promptTokenTime", 3e-3),
    ("outputTokenTime", 2e-3),
    ("cachedTokenTime", 7e-6),
    ("firstTokenDelay", 1.0),
];
const USUAL_BEST_BATCH: f64 = 500.0;
/// The weights in the fit of a usual size and of a run's throughput. A time between tokens or to the first has 1.
const USUAL_WEIGHT: f64 = 0.02;
const THROUGHPUT_WEIGHT: f64 = 2.0;
/// A run that served less than this share of its rate did not keep up.
const KEPT_UP: f64 = 0.9;
/// Requests waited if their first token took this many times as long as their prompt and a step explain.
const WAITED: f64 = 5.0;
/// More clients than this send their prompts in waves, which delays their first tokens.
const FEW_CLIENTS: f64 = 4.0;
/// With fewer runs, none can be spared for a test.
const FEWEST_TO_TEST: usize = 6;

/// What is known of the server without the runs.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Given {
    pub(crate) max_sequences: Option<f64>,
    pub(crate) cache_tokens: Option<f64>,
    pub(crate) variation: Option<f64>,
}

#[derive(Clone, Debug)]
pub(crate) struct LlmFit {
    server: LlmServer,
    given: Given,
    /// Whether some run filled the server.
    pub(crate) has_full_run: bool,
    /// The median lengths of the runs, and the highest load that is proven for them.
    tokens: Tokens,
    pub(crate) proven_load: Option<f64>,
    pub(crate) errors: Errors,
}

/// The median errors, as shares. Each is NaN if no run shows it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Errors {
    pub(crate) between_tokens: f64,
    pub(crate) first_token: f64,
    pub(crate) throughput: f64,
    /// Whether each run was predicted by a fit that had not seen it.
    pub(crate) are_held_out: bool,
}

/// One run, as the fit uses it.
#[derive(Clone, Copy)]
struct Point {
    run: LlmRun,
    tokens: Tokens,
    /// The load that it held. `None` if the server or the number of clients set the pace.
    steady_rate: Option<f64>,
    /// The mean batch, by Little's law.
    running: f64,
    has_waited: bool,
    is_full: bool,
}

impl Given {
    pub(crate) fn of(scenario: &Scenario, workload: &Selected, file: Option<&LlmFile>) -> Result<Self> {
        let template = scenario.baseline().manifests.workload(&workload.target)?;
        let slots = file.and_then(|file| file.max_sequences).or(template.and_then(|it| it.max_sequences));
        Ok(Self {
            max_sequences: slots.map(f64::from),
            cache_tokens: file.and_then(|file| file.cache_tokens),
            variation: file.and_then(|file| file.token_variation),
        })
    }
}

impl LlmFit {
    pub(crate) fn of(runs: &[LlmRun], given: Given, notes: &mut Notes) -> Result<Self> {
        let points = points(runs);
        let range = |value: fn(&Point) -> f64| {
            let values = Vec::from_iter(points.iter().map(value));
            [0.0, 0.5, 1.0].map(|share| quantile(&values, share))
        };
        let [fewest, _, most] = range(|point| point.running);
        if most < 2.0 * fewest {
            return Err(Error::new("all runs have about the same load, so they do not show how load slows a pod")
                .fix("measure it at a low and a high rate at least, and at best also saturated"));
        }
        let (prompts, outputs) = (range(|point| point.tokens.prompt), range(|point| point.tokens.output));
        if prompts[2] < 2.0 * prompts[0] || outputs[2] < 2.0 * outputs[0] {
            notes.warn(
                "the runs have similar lengths of prompts or answers, so for other lengths expect errors of a quarter or more",
            );
        }
        let has_full_run = points.iter().any(|point| point.is_full);
        if !has_full_run {
            notes.warn("no run filled a pod, so its capacity is extrapolated; advice stays near the proven load");
        }
        let server = fit(&points, limits(&points, given, notes));
        let tokens = Tokens { prompt: prompts[1].round(), output: outputs[1].round() };
        let healthy = points.iter().filter(|point| !point.is_full && !point.has_waited);
        let fit = Self { errors: errors(&points, server), server, given, has_full_run, tokens, proven_load: None };
        Ok(Self { proven_load: healthy.map(|point| fit.load_at_usual_lengths(&point.run)).reduce(f64::max), ..fit })
    }

    /// The rate at which requests of the median lengths take the same share of the capacity as this run did.
    pub(crate) fn load_at_usual_lengths(&self, run: &LlmRun) -> f64 {
        let own = self.server.curve(Tokens { prompt: run.prompt_tokens, output: run.output_tokens });
        (run.served_rate / own.capacity()).min(1.0) * self.server.curve(self.tokens).capacity()
    }

    /// The keys of `workload` that hold the fit.
    pub(crate) fn values(&self) -> Vec<Value> {
        let (server, costs) = (&self.server, &self.server.costs);
        let times = [
            costs.step,
            costs.request,
            costs.prompt_token,
            costs.output_token,
            costs.cached_token,
            costs.first_token_delay,
        ];
        let time = |((key, _), seconds): (&(&str, f64), f64)| {
            Value::new(format!("llm.{key}"), CpuTime(seconds.max(2e-12)), "fitted")
        };
        let mut values: Vec<_> = TIMES.iter().zip(times).map(time).collect();
        values.push(Value::new("llm.bestBatch", rounded(costs.best_batch, 3), "fitted"));
        if self.given.max_sequences.is_none() && server.max_sequences != LlmServer::USUAL_MAX_SEQUENCES {
            values.push(Value::new("llm.maxSequences", server.max_sequences, "the largest batch in the runs"));
        }
        if self.given.cache_tokens.is_none() && self.has_full_run {
            values.push(Value::new("llm.cacheTokens", server.cache_tokens, "the most that the runs held"));
        }
        let tokens = format!("{{prompt: {}, output: {}}}", self.tokens.prompt, self.tokens.output);
        values.push(Value::new("llm.measuredTokens", tokens, "the medians of the runs"));
        // The fitted capacity may be too high, so a step beyond the proven load must stay clear of it.
        let capacity = server.curve(self.tokens).capacity();
        let most = written_proven_load(capacity, Some(capacity));
        let proven = self.proven_load.map(|load| text::significant(load.min(most), 3));
        values.extend(proven.map(|load| Value::new("provenLoad", load, "without a queue, and well below capacity")));
        values
    }
}

impl Errors {
    /// The largest of the three.
    pub(crate) fn worst(self) -> f64 {
        self.between_tokens.max(self.first_token).max(self.throughput)
    }

    /// Beyond this, the model does not describe the server.
    pub(crate) fn are_too_large(self) -> bool {
        self.worst() > 0.25
    }
}

fn points(runs: &[LlmRun]) -> Vec<Point> {
    // The fastest run shows what a prompt takes. The tokens that are added stand for the part that any request takes.
    let size = |run: &LlmRun| run.prompt_tokens + 256.0;
    let fastest = runs.iter().filter_map(|run| Some(run.first_token_seconds? / size(run))).fold(f64::MAX, f64::min);
    let point = |run: &LlmRun| {
        let has_waited =
            run.first_token_seconds.is_some_and(|first| first > WAITED * (fastest * size(run) + run.token_seconds));
        let running = run.served_rate * run.output_tokens * run.token_seconds;
        let has_spare_clients = run.clients.is_none_or(|clients| running < 0.75 * clients);
        let steady_rate = run.rate.and_then(|rate| match run.served_rate >= KEPT_UP * rate {
            true => Some(rate),
            // The run ended before its long answers did.
            false => (!has_waited && has_spare_clients && run.first_token_seconds.is_some()).then_some(run.served_rate),
        });
        Point {
            run: *run,
            tokens: Tokens { prompt: run.prompt_tokens, output: run.output_tokens },
            steady_rate,
            running,
            has_waited,
            is_full: steady_rate.is_none() && has_spare_clients,
        }
    };
    runs.iter().map(point).collect()
}

/// A server without times. A limit that is not given is no more than the runs have shown, once one of them was full.
fn limits(points: &[Point], given: Given, notes: &mut Notes) -> LlmServer {
    let variation = given.variation.unwrap_or(LlmServer::USUAL_VARIATION);
    let unlimited =
        LlmServer { costs: LlmCosts::default(), max_sequences: UNLIMITED, cache_tokens: UNLIMITED, variation };
    let most = |value: &dyn Fn(&Point) -> f64| rounded(points.iter().map(value).fold(1.0, f64::max), 3).ceil();
    let running = most(&|point| point.running);
    let cached =
        most(&|point| (point.running * unlimited.context(point.tokens)).max(point.tokens.prompt + point.tokens.output));
    for (key, given, seen) in
        [("maxSequences", given.max_sequences, running), ("cacheTokens", given.cache_tokens, cached)]
    {
        if given.is_some_and(|given| seen > 1.3 * given) {
            let seen = text::number(seen);
            notes
                .warn(format!("`{key}` is well below the {seen} that the runs show; check it, and the number of pods"));
        }
    }
    let (slots, cache) = match points.iter().any(|point| point.is_full) {
        true => (running, cached),
        false => (running.max(LlmServer::USUAL_MAX_SEQUENCES), UNLIMITED),
    };
    LlmServer {
        max_sequences: given.max_sequences.unwrap_or(slots),
        cache_tokens: given.cache_tokens.unwrap_or(cache),
        ..unlimited
    }
}

impl Point {
    /// The model over the measurement: between tokens, to the first token, and in throughput.
    fn ratios(&self, curve: &BatchCurve) -> [Option<f64>; 3] {
        let run = &self.run;
        let running = match self.steady_rate {
            Some(rate) => curve.running_at(rate),
            None => run.clients.map_or(curve.most_running, |clients| clients.min(curve.most_running)),
        };
        let is_calm = self.steady_rate.is_some() || run.clients.is_some_and(|clients| clients <= FEW_CLIENTS);
        let first_token = run.first_token_seconds.filter(|_| is_calm && !self.has_waited);
        [
            is_calm.then(|| curve.token_seconds(running) / run.token_seconds),
            first_token.map(|measured| curve.first_token_seconds(running) / measured),
            (!is_calm).then(|| curve.finish_rate(running) / run.served_rate),
        ]
    }
}

/// Fits logarithms, so that every time stays positive and every run counts by its relative error.
fn fit(points: &[Point], limits: LlmServer) -> LlmServer {
    let fastest_step = points.iter().map(|point| point.run.token_seconds).fold(f64::MAX, f64::min);
    let server = |logs: &[f64; 7]| {
        let [step, request, prompt_token, output_token, cached_token, first_token_delay] =
            std::array::from_fn(|index| fastest_step * TIMES[index].1 * libm::exp(logs[index]));
        let best_batch = (USUAL_BEST_BATCH * libm::exp(logs[6])).max(1.0);
        let costs = LlmCosts { step, request, prompt_token, output_token, cached_token, first_token_delay, best_batch };
        LlmServer { costs, ..limits }
    };
    server(&minimize([0.0; 7], |logs| {
        let (server, mut residuals) = (server(logs), Vec::from(logs.map(|log| USUAL_WEIGHT * log)));
        for point in points {
            let weighted = point.ratios(&server.curve(point.tokens)).into_iter().zip([1.0, 1.0, THROUGHPUT_WEIGHT]);
            residuals.extend(weighted.filter_map(|(ratio, weight)| Some(weight * libm::log(ratio?))));
        }
        residuals
    }))
}

/// Every third run is predicted by a fit to the others, in turn.
fn errors(points: &[Point], server: LlmServer) -> Errors {
    let are_held_out = points.len() >= FEWEST_TO_TEST;
    let mut errors = [Vec::new(), Vec::new(), Vec::new()];
    for third in 0..3 {
        let others = points.iter().enumerate().filter(|(index, _)| index % 3 != third).map(|(_, point)| *point);
        let server = if are_held_out { fit(&others.collect::<Vec<_>>(), server) } else { server };
        for point in points.iter().skip(third).step_by(3) {
            for (errors, ratio) in errors.iter_mut().zip(point.ratios(&server.curve(point.tokens))) {
                errors.extend(ratio.map(|ratio| (ratio - 1.0).abs()));
            }
        }
    }
    let [between_tokens, first_token, throughput] = errors.map(|errors| quantile(&errors, 0.5));
    Errors { between_tokens, first_token, throughput, are_held_out }
}
