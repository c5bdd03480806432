//! The load that a history proves, and the CPU that its new pods burn.

use super::estimate::{Estimate, Parameter};
use super::model::Model;
use super::{Column, RecordedHistory};
use crate::base::{Millis, text};
use crate::render::times::span;
use crate::scenario::LoadUnit;
use crate::study::evidence::{Sample, Usual, latency_by_load, proven_load, rounded, written_proven_load};
use crate::study::statistics::quantile;
use serde_json::json;
use std::ops::Range;

/// A recorded rate still shows a pod's start for this long after it.
const AFTER_A_START: Millis = Millis::from_secs(180);
/// Coarser samples miss a start.
const COARSEST_STEP: Millis = Millis::from_secs(60);
const FEWEST_STARTS: usize = 3;

/// What the history shows, for the scenario.
#[derive(Default)]
pub(super) struct Shown {
    pub(super) estimates: Vec<Estimate>,
    /// Keys of `workload` that are no single fitted number, with their values.
    pub(super) keys: Vec<(&'static str, String)>,
}

pub(super) struct Examined<'a> {
    pub(super) history: &'a RecordedHistory,
    /// With the fitted costs.
    pub(super) model: &'a Model<'a>,
    /// The Ready pods: as recorded, else as simulated.
    pub(super) pods: &'a Column,
    pub(super) saturated: &'a [Range<Millis>],
    pub(super) is_idle_known: bool,
}

impl Examined<'_> {
    pub(super) fn shown(&self) -> Shown {
        let mut shown = Shown::default();
        let samples = self.samples();
        let usual = Usual::of(&samples);
        let healthy: Vec<_> = samples.iter().copied().filter(|sample| usual.is_healthy(sample)).collect();
        let ceiling = usual.overload_above(&samples).map(|above| {
            usual.ceiling(&Vec::from_iter(
                samples.iter().copied().filter(|it| it.most_load > above && usual.is_troubled(it)),
            ))
        });
        let ceiling = ceiling.filter(|load| (0.0..0.8 * self.model.pod().capacity(false)).contains(load));
        shown.keys.extend(ceiling.map(|load| ("loadCeiling", rounded(load, 3).to_string())));
        shown.estimates.push(self.proven(&healthy, ceiling));

        let latency = latency_by_load(&healthy);
        shown.keys.extend((!latency.is_empty()).then(|| ("recordedLatency", json!(latency).to_string())));
        let uses: Vec<_> = healthy.iter().map(|sample| self.model.costs().at(sample.least_load)).collect();
        let millicores = |cores: f64| Parameter::Idle.written(rounded(cores, 2));
        // A pod cannot be more idle than it was at its quietest.
        if !self.is_idle_known && !uses.is_empty() {
            shown.keys.push(("unsettled.idleCpu", millicores(quantile(&uses, 0.01))));
        }
        let recorded = self.history.cpu.iter().flat_map(|cpu| {
            let samples = cpu.cores.samples(self.history.span.clone());
            samples.filter_map(|(time, cores)| Some(cpu.per_pod(cores, self.pods.at(time)?.max(1.0))))
        });
        shown.keys.extend(recorded.chain(uses).reduce(f64::max).map(|cores| ("mostCpuUsed", millicores(cores))));
        if self.model.pod().containers[0].startup_cpu == 0.0 {
            self.add_startup_cpu(&mut shown);
        }
        shown
    }

    fn samples(&self) -> Vec<Sample> {
        let (history, step) = (self.history, self.history.load.step);
        let sample = |time: Millis| {
            let load = history.load.at(time)?;
            let counts = self.pods.changes(time - step..time + step + Millis(1)).map(|(_, pods)| pods);
            let (fewest, most) =
                counts.fold((f64::INFINITY, 0.0), |(low, high): (f64, f64), it| (low.min(it), high.max(it)));
            let value = |column: &Option<Column>| column.as_ref().and_then(|column| column.at(time));
            let failed =
                value(&history.errors).map(|errors| if history.errors_are_shares { errors } else { errors / load });
            let is_saturated = self.saturated.iter().any(|range| range.contains(&time));
            (self.pods.at(time).is_some() && fewest > 0.0).then(|| Sample {
                least_load: load / most,
                most_load: load / fewest,
                // A load in cores has no requests to count, so no share of them is put down to chance.
                requests: if self.model.service().unit == LoadUnit::Rps { load * step.as_secs() } else { 1e6 * load },
                // A hole in the errors is no proof of health.
                is_impaired: is_saturated
                    || load / most > self.model.pod().capacity(false)
                    || history.errors.is_some() && failed.is_none(),
                failed_share: failed.filter(|share| share.is_finite()).map(|share| share.min(1.0)),
                mean_latency: value(&history.latency),
                p99: value(&history.p99),
            })
        };
        history.load.times(history.span.clone()).filter_map(sample).collect()
    }

    fn proven(&self, healthy: &[Sample], ceiling: Option<f64>) -> Estimate {
        let step = self.history.load.stride(&self.history.span);
        let Some(load) = proven_load(healthy.iter().map(|sample| sample.least_load), step) else {
            return Estimate::unsettled(Parameter::ProvenLoad, "pods served no load in good health for ten minutes");
        };
        let mut reason = "the most that a pod served for ten minutes".to_owned();
        reason += match (&self.history.errors, self.history.latency.as_ref().or(self.history.p99.as_ref())) {
            (None, None) => {
                " with CPU to spare; --errors-column and --latency-column would show whether it did so well"
            }
            _ => " in good health",
        };
        if let Some(ceiling) = ceiling {
            reason += &format!(", and far enough below {}, where pods gave out", text::significant(ceiling, 3));
        }
        // The owner may know of more, as from a load test.
        let known = self.model.service().evidence.proven_load.filter(|_| ceiling.is_none());
        let load = written_proven_load(load, ceiling).max(known.unwrap_or(0.0));
        Estimate::fitted(Parameter::ProvenLoad, load, (load, load), reason)
    }

    /// From the CPU that the load does not explain, after each scale-up.
    fn add_startup_cpu(&self, shown: &mut Shown) {
        let (heights, amounts): (Vec<_>, Vec<_>) = self.starts().into_iter().unzip();
        let application = &self.model.pod().containers[0];
        if heights.len() < FEWEST_STARTS {
            let why =
                "it shows only in the CPU after scale-ups, with a load in requests and a step of a minute or less";
            shown.estimates.push(Estimate::unsettled(Parameter::StartupCpu, why));
            let request = application.requests.cpu.map(|request| ("unsettled.startupCpu", request.to_string()));
            return shown.keys.extend(request);
        }
        // Noise gives a start too much CPU as often as too little, so most starts must agree.
        let (height, amount) = (quantile(&heights, 0.5), quantile(&amounts, 0.5));
        let reason = format!("from the CPU after {}", text::count(heights.len(), "scale-up"));
        if quantile(&amounts, 0.25) < 3.0 || height <= 0.0 {
            return shown.estimates.push(Estimate::fitted(Parameter::StartupCpu, 0.0, (0.0, 0.0), reason));
        }
        let ready = self.model.pod().startup.ready.as_secs();
        let warmup = ((amount / height - ready).max(0.0) / 15.0).round() * 15.0;
        let cores = |amount: f64| (amount / (ready + warmup).max(1.0)).min(height);
        let range = (cores(quantile(&amounts, 0.25)), cores(quantile(&amounts, 0.75)));
        let reason = format!("{reason}; it lasts until {} after Ready", span(warmup));
        shown.estimates.push(Estimate::fitted(Parameter::StartupCpu, cores(amount), range, reason));
        shown.keys.push(("startup.warmup", format!("{warmup}s")));
    }

    /// For each run of scale-ups: the most cores, and the core-seconds, that one new pod used beyond its work.
    fn starts(&self) -> Vec<(f64, f64)> {
        let (history, pod) = (self.history, self.model.pod());
        let (Some(cpu), Some(replicas)) = (&history.cpu, &history.replicas) else { return Vec::new() };
        if cpu.cores.step > COARSEST_STEP || self.model.service().unit == LoadUnit::Cores {
            return Vec::new();
        }
        let length = pod.startup.pending + pod.startup.ready + AFTER_A_START;
        let counts: Vec<_> = replicas.changes(history.fitted()).collect();
        let rises: Vec<_> =
            counts.windows(2).map(|it| (it[1].0, it[1].1 - it[0].1)).filter(|rise| rise.1 > 0.0).collect();
        let start = |rises: &[(Millis, f64)]| {
            let extra = |(time, cores): (Millis, f64)| {
                let pods = self.pods.at(time).filter(|pods| *pods > 0.0)?;
                let rate = history.load.at(time)? / pods;
                Some(pods * (cpu.per_pod(cores, pods) - self.model.costs().at(rate) - cpu.sidecars.at(rate)))
            };
            let extras: Vec<_> =
                cpu.cores.samples(rises[0].0..rises[rises.len() - 1].0 + length).filter_map(extra).collect();
            let (added, most_at_once) =
                (rises.iter().map(|it| it.1).sum::<f64>(), rises.iter().map(|it| it.1).fold(0.0, f64::max));
            let height = extras.iter().copied().reduce(f64::max)? / most_at_once;
            Some((height, extras.iter().sum::<f64>() * cpu.cores.step.as_secs() / added))
        };
        rises.chunk_by(|a, b| b.0 - a.0 < length).filter_map(start).collect()
    }
}
