//! What a trial measures: the summary of its run, and the load that each pod had.

use crate::base::text;
use crate::render::times::{latency, span};
use crate::results::figure::Figure;
use crate::results::summary::summarize;
use crate::results::{Summary, follow};
use crate::scenario::Plan;
use crate::sim::{Observer, Span};
use std::collections::BTreeMap;

#[derive(Clone, Debug)]
pub(crate) struct Observed {
    pub(crate) summary: Summary,
    /// By workload. Empty where nothing is known of the load that pods have had.
    pub(crate) pod_loads: BTreeMap<String, PodLoad>,
}

/// The load of the mean Ready pod.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct PodLoad {
    pub(crate) peak: f64,
    /// Above what one step of advice allows.
    seconds_too_high: f64,
    requests: f64,
    /// Added up over the requests, from the recorded latency: the mean, and the 99th percentile.
    latencies: [f64; 2],
    /// The latest load with its latencies. Most spans have the load of the one before.
    latest: Option<(f64, [f64; 2])>,
}

/// One number of one workload.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Measure {
    Figure(Figure),
    PeakPodLoad,
    TimeAboveAllowedLoad,
    RecordedMean,
    RecordedP99,
}

impl Observed {
    /// Runs the plan.
    pub(crate) fn of(plan: &Plan) -> Self {
        let has_evidence =
            plan.services.iter().any(|it| it.evidence.proven_load.is_some() || !it.evidence.latency.is_empty());
        if !has_evidence {
            return summarize(plan).into();
        }
        let mut meter = PodLoadMeter { plan, loads: vec![PodLoad::default(); plan.services.len()] };
        let summary = follow(plan, vec![&mut meter], &());
        Self { summary, pod_loads: plan.services.iter().map(|it| it.name.clone()).zip(meter.loads).collect() }
    }

    /// NaN where it is not known.
    pub(crate) fn value(&self, measure: Measure, workload: &str) -> f64 {
        let of_pods = |read: fn(&PodLoad) -> f64| self.pod_loads.get(workload).map_or(f64::NAN, read);
        match measure {
            Measure::Figure(figure) => {
                self.summary.workloads.get(workload).map_or(f64::NAN, |it| figure.of_workload(it))
            }
            Measure::PeakPodLoad => of_pods(|load| load.peak),
            Measure::TimeAboveAllowedLoad => of_pods(|load| load.seconds_too_high),
            Measure::RecordedMean => of_pods(|load| load.latencies[0] / load.requests),
            Measure::RecordedP99 => of_pods(|load| load.latencies[1] / load.requests),
        }
    }
}

impl From<Summary> for Observed {
    fn from(summary: Summary) -> Self {
        Self { summary, pod_loads: BTreeMap::new() }
    }
}

impl Measure {
    pub(crate) fn label(self) -> &'static str {
        match self {
            Self::Figure(figure) => figure.label,
            Self::PeakPodLoad => "peak load on a pod",
            Self::TimeAboveAllowedLoad => "time at over 1.25 times the proven load",
            Self::RecordedMean => "mean latency",
            Self::RecordedP99 => "p99 latency",
        }
    }

    pub(crate) fn written(self, value: f64) -> String {
        match self {
            Self::Figure(figure) => figure.written(value),
            Self::PeakPodLoad => text::significant(value, 2),
            Self::TimeAboveAllowedLoad => span(value),
            Self::RecordedMean | Self::RecordedP99 => latency(value),
        }
    }
}

struct PodLoadMeter<'a> {
    plan: &'a Plan,
    loads: Vec<PodLoad>,
}

impl Observer for PodLoadMeter<'_> {
    #[inline]
    fn on_span(&mut self, span: &Span<'_>) {
        if span.pods.ready == 0 {
            return;
        }
        let (service, total) = (&self.plan.services[span.service], &mut self.loads[span.service]);
        let (evidence, requests) = (&service.evidence, span.load * span.seconds);
        let load = match span.experience.and_then(|experience| experience.generation) {
            // A batch evens out short bursts, and long requests count for more than short ones.
            Some(generation) => generation.busy_share * service.config.pod().capacity(false),
            None => span.load / f64::from(span.pods.ready),
        };
        total.peak = total.peak.max(load);
        if evidence.allowed_load().is_some_and(|allowed| load > allowed) {
            total.seconds_too_high += span.seconds;
        }
        total.requests += requests;
        let known = total.latest.filter(|(latest, _)| *latest == load);
        let (_, [mean, p99]) = *total.latest.insert(known.unwrap_or_else(|| (load, evidence.latency_at(load))));
        total.latencies = [total.latencies[0] + requests * mean, total.latencies[1] + requests * p99];
    }

    fn wants_every_sync(&self) -> bool {
        false
    }
}
