//! How a workload's requests and pods fared in each minute of the whole window.

use super::plateau::Plateau;
use super::recorded::Pod;
use crate::study::evidence::{Sample, Usual, rounded};
use crate::study::statistics::quantile;
use serde::{Deserialize, Serialize};
use std::ops::Range;

/// A rate is the mean over this many seconds.
const RATE_WINDOW: f64 = 120.0;
/// Pods that gave out at this share of their CPU limit gave out because of it.
const NEAR_THE_LIMIT: f64 = 0.8;

/// The load at which one pod was seen to give out, although it had CPU to spare.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Ceiling {
    pub(super) cores: f64,
    pub(super) requests_per_second: Option<f64>,
}

pub(super) struct History<'a> {
    pub(super) pod: &'a Pod<'a>,
    /// By minute. The load is in requests where those are counted, and otherwise in cores.
    samples: Vec<Option<Sample>>,
    pub(super) counts_requests: bool,
    pub(super) usual: Usual,
    overload_above: Option<f64>,
    pub(super) plateau: Option<Plateau>,
}

impl<'a> History<'a> {
    pub(super) fn of(pod: &'a Pod<'a>) -> Self {
        let (record, window) = (pod.record, pod.record.window());
        let [requests, errors, mean, p99, restarts, crashing] =
            ["requests", "errors", "meanLatency", "p99", "restarts", "crashing"].map(|kind| record.one(kind));
        let with_pods = window.clone().filter(|minute| pod.ready(*minute).is_some());
        let counts_requests = with_pods.clone().filter_map(|it| requests.at(it)).count() * 10 > with_pods.count() * 9;
        let sample = |minute: usize| {
            let (fewest, most) = pod.ready_around(minute)?;
            let rate = requests.at(minute);
            let load = if counts_requests { rate? } else { pod.working_cpu(minute)? };
            let is_crashing = [restarts, crashing].iter().any(|series| series.at(minute).is_some_and(|it| it > 0.0));
            Some(Sample {
                least_load: load / if counts_requests { most } else { pod.most_using_cpu(minute)? },
                most_load: load / fewest,
                requests: RATE_WINDOW * rate.unwrap_or(0.0),
                is_impaired: is_crashing || pod.is_saturated(minute) || pod.is_down(minute),
                failed_share: errors
                    .at(minute)
                    .zip(rate.filter(|it| *it > 0.0))
                    .map(|(failed, all)| (failed / all).min(1.0)),
                mean_latency: mean.at(minute),
                p99: p99.at(minute),
            })
        };
        let samples: Vec<_> = window.map(sample).collect();
        let known: Vec<_> = samples.iter().flatten().copied().collect();
        let usual = Usual::of(&known);
        let overload_above = usual.overload_above(&known);
        // Where failures are counted, they show a ceiling directly. A language model's CPU is always flat.
        let plateau = (usual.failed_share.is_nan() && !record.serves_llm()).then(|| Plateau::find(pod)).flatten();
        Self { pod, samples, counts_requests, usual, overload_above, plateau }
    }

    pub(super) fn sample(&self, minute: usize) -> Option<&Sample> {
        self.samples.get(minute)?.as_ref()
    }

    /// Requests failed or were slow because each pod had too many.
    pub(super) fn is_overloaded(&self, minute: usize) -> bool {
        let sample = self.sample(minute).filter(|it| self.overload_above.is_some_and(|above| it.most_load > above));
        sample.is_some_and(|sample| self.usual.is_troubled(sample)) && !self.pod.is_down(minute)
    }

    pub(super) fn is_on_plateau(&self, minute: usize) -> bool {
        self.plateau.as_ref().is_some_and(|plateau| plateau.contains(minute))
    }

    /// The share of the requests that failed beyond the usual one. Zero where that is chance, or was not recorded.
    pub(super) fn extra_failed_share(&self, minute: usize) -> f64 {
        let failing = self.sample(minute).filter(|sample| self.usual.is_failing(sample));
        failing.and_then(|sample| sample.failed_share).map_or(0.0, |share| share - self.usual.failed_share)
    }

    /// The minutes that can prove a load, with their samples.
    pub(super) fn healthy(&self) -> impl Iterator<Item = (usize, &Sample)> {
        let samples = self.pod.record.window().filter_map(|minute| Some((minute, self.sample(minute)?)));
        samples.filter(|(minute, sample)| self.usual.is_healthy(sample) && !self.is_on_plateau(*minute))
    }

    /// The mean over the requests in `time`.
    pub(super) fn per_request(&self, time: Range<usize>, value: impl Fn(&Sample) -> Option<f64>) -> Option<f64> {
        let (mut sum, mut requests) = (0.0, 0.0);
        for sample in time.filter_map(|minute| self.sample(minute)) {
            if let Some(value) = value(sample) {
                (sum, requests) = (sum + value * sample.requests, requests + sample.requests);
            }
        }
        (requests > 0.0).then(|| sum / requests)
    }

    /// In seconds, over the requests that were served in good health.
    pub(super) fn healthy_mean_latency(&self, time: Range<usize>) -> Option<f64> {
        self.per_request(time, |sample| sample.mean_latency.filter(|_| self.usual.is_healthy(sample)))
    }

    pub(super) fn restarts(&self, time: Range<usize>) -> f64 {
        // Each value counts the restarts of ten minutes, and is held for ten minutes.
        self.pod.record.one("restarts").values(time).sum::<f64>() / 10.0
    }

    /// `None` if pods never gave out, or only when they ran out of CPU.
    pub(super) fn ceiling(&self) -> Option<Ceiling> {
        let minutes: Vec<_> = self.pod.record.window().filter(|minute| self.is_overloaded(*minute)).collect();
        let ceiling = match &self.plateau {
            // Its capacity is part of the fitted model, and has nothing to do with its CPU.
            _ if self.pod.record.serves_llm() => return None,
            _ if !minutes.is_empty() => {
                let cores =
                    minutes.iter().filter_map(|it| Some(self.pod.working_cpu(*it)? / self.pod.ready_around(*it)?.0));
                let samples: Vec<_> = minutes.iter().filter_map(|minute| self.sample(*minute).copied()).collect();
                let requests = self.counts_requests.then(|| rounded(self.usual.ceiling(&samples), 3));
                Ceiling { cores: rounded(quantile(&Vec::from_iter(cores), 0.5), 3), requests_per_second: requests }
            }
            Some(plateau) => Ceiling { cores: rounded(plateau.cores, 3), requests_per_second: None },
            None => return None,
        };
        let is_below_the_limit =
            self.pod.containers[0].limit.is_none_or(|limit| ceiling.cores < NEAR_THE_LIMIT * limit);
        (ceiling.cores > 0.0 && is_below_the_limit).then_some(ceiling)
    }
}
