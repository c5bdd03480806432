//! vLLM's metrics, as an HPA names them and as a KEDA trigger queries them. They follow `v1/metrics/loggers.py`.

mod parse;

use super::hpa::{Metric, Target};
use super::keda::Trigger;
use crate::base::Millis;

/// The cache's share under the name that vLLM hid in 0.11 and removed in 0.12.
pub(crate) const OLD_CACHE_NAME: &str = "gpu_cache_usage_perc";
pub(crate) const CACHE_NAME: &str = "kv_cache_usage_perc";

const GAUGES: [(&str, Measure); 4] = [
    ("num_requests_waiting", Measure::Waiting),
    ("num_requests_running", Measure::Running),
    (CACHE_NAME, Measure::CacheUsage),
    (OLD_CACHE_NAME, Measure::CacheUsage),
];
const COUNTERS: [(&str, Measure); 4] = [
    ("request_success_total", Measure::FinishedRate),
    ("e2e_request_latency_seconds_count", Measure::FinishedRate),
    ("prompt_tokens_total", Measure::PromptTokenRate),
    ("generation_tokens_total", Measure::OutputTokenRate),
];
/// Parts of the names of vLLM's other metrics. None of them is a request rate, so none may be taken for one.
const OTHERS: [&str; 6] = ["_seconds", "_tokens", "latency", "preemptions", "prefix_cache", "num_requests_swapped"];

/// Something that each pod reports.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Measure {
    Waiting,
    Running,
    /// The share of the KV cache that is in use, from 0 to 1.
    CacheUsage,
    FinishedRate,
    PromptTokenRate,
    OutputTokenRate,
}

/// How the pods' values become the one that the autoscaler gets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum OverPods {
    Sum,
    Mean,
    Max,
    /// Each pod keeps its own series. A Pods metric needs that, and KEDA fails on it as soon as there are two.
    Each,
}

/// A function over the latest samples.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum OverTime {
    Mean(Millis),
    Max(Millis),
}

/// A weighted sum of what each pod reports, combined over the pods.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Query {
    pub(crate) terms: Vec<(Measure, f64)>,
    pub(crate) over_pods: OverPods,
    pub(crate) over_time: Option<OverTime>,
    /// The first label selector with its braces, or nothing.
    pub(crate) labels: String,
    /// It ends in `or vector(0)`.
    pub(crate) defaults_to_zero: bool,
    /// It reads the cache under the old name alone.
    pub(crate) has_old_name: bool,
}

/// What a metric has to do with vLLM.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Reading {
    Known(Query),
    /// It reads vLLM's metrics in a way that is not modelled.
    Unknown,
}

impl Reading {
    /// `None` for a metric that is not vLLM's.
    pub(crate) fn of(metric: &Metric, trigger: Option<&Trigger>) -> Option<Self> {
        trigger.map_or_else(|| Self::of_name(metric), |trigger| Self::of_query(&trigger.query))
    }

    fn of_query(query: &str) -> Option<Self> {
        parse::names(query)
            .any(|name| is_of_vllm(&name))
            .then(|| parse::query(query).map_or(Self::Unknown, Self::Known))
    }

    /// An adapter's rule is not in the manifest. It is taken to add the pods up, except for a share with a Value target.
    fn of_name(metric: &Metric) -> Option<Self> {
        let name = metric.name().replace(['.', '-'], "_");
        let Some(mut query) = Query::of_series(&name, &GAUGES).or_else(|| Query::of_series(&name, &COUNTERS)) else {
            return is_of_vllm(&name).then_some(Self::Unknown);
        };
        query.over_pods = match metric.target {
            _ if metric.is_per_pod() => OverPods::Each,
            Target::Value(_) if query.reads(Measure::CacheUsage) => OverPods::Mean,
            _ => OverPods::Sum,
        };
        Some(Self::Known(query))
    }

    pub(crate) fn known(self) -> Option<Query> {
        if let Self::Known(query) = self { Some(query) } else { None }
    }
}

fn is_of_vllm(name: &str) -> bool {
    GAUGES.iter().any(|(gauge, _)| name.contains(gauge))
        || name.contains("vllm")
            && COUNTERS.iter().map(|(counter, _)| counter).chain(&OTHERS).any(|part| name.contains(part))
}

impl Query {
    pub(crate) fn sum_of(measures: &[Measure]) -> Self {
        Self {
            terms: measures.iter().map(|measure| (*measure, 1.0)).collect(),
            over_pods: OverPods::Sum,
            over_time: None,
            labels: String::new(),
            defaults_to_zero: false,
            has_old_name: false,
        }
    }

    fn of_series(name: &str, known: &[(&str, Measure)]) -> Option<Self> {
        let (part, measure) = known.iter().find(|(part, _)| name.contains(part) && is_of_vllm(name))?;
        Some(Self { over_pods: OverPods::Each, has_old_name: *part == OLD_CACHE_NAME, ..Self::sum_of(&[*measure]) })
    }

    pub(crate) fn reads(&self, measure: Measure) -> bool {
        self.terms.iter().any(|(own, _)| *own == measure)
    }

    pub(crate) fn reads_only(&self, measures: &[Measure]) -> bool {
        self.terms.iter().all(|(own, _)| measures.contains(own))
    }

    /// One pod's value, given what it reports.
    pub(crate) fn value(&self, reported: impl Fn(Measure) -> f64) -> f64 {
        self.terms.iter().map(|(measure, weight)| weight * reported(*measure)).sum()
    }

    /// The value of each pod at which the metric meets its target. `None` if that depends on the number of pods.
    pub(crate) fn level_of_one_pod(&self, target: Target) -> Option<f64> {
        match (self.over_pods, target) {
            (OverPods::Sum | OverPods::Each, Target::AverageValue(level))
            | (OverPods::Mean | OverPods::Max, Target::Value(level)) => Some(level.as_f64()),
            _ => None,
        }
    }
}
