//! What the kubelet and metrics-server make of one pod's CPU and memory.
//!
//! The kubelet samples each container on its own timer, 10 to 20 s apart, and a scrape returns the cached sample. Here
//! every sample is taken 7.5 s before the scrape, which is the mean of that delay.

use crate::base::Millis;
use crate::controller::hpa::Sample;
use crate::k8s::Resource;
use crate::scenario::{ByMetric, Feed, MetricId, Pipeline, PodModel};

/// The time from a sample to the scrape that fetches it.
const SAMPLING_LAG: Millis = Millis(7500);
/// A container that is this old at its first sample gets a reading, averaged from its start.
const FRESH_CONTAINER_AGE: Millis = Millis::from_secs(10);

/// Returns the first time in the run at which the kubelets take a sample.
pub(in crate::sim) fn first_sample_time(pipeline: &Pipeline) -> Millis {
    Millis((pipeline.metrics_server_offset - SAMPLING_LAG).0.rem_euclid(pipeline.resolution.0))
}

/// Rounds to nano-units as the kubelet does, and then up to milli-units as the HPA controller does.
#[inline]
pub(in crate::sim) fn milli_rounded_up(value: f64) -> i64 {
    if value < 1e9 {
        (((value * 1e9 + 0.5) as i64).unsigned_abs().div_ceil(1_000_000)) as i64
    } else {
        (value * 1e3).ceil() as i64
    }
}

/// A pod's value for a resource metric, in milli-units. `cpu` gives one container's cores.
#[inline]
pub(in crate::sim) fn pod_value(feed: &Feed, pod: &PodModel, cpu: impl Fn(usize) -> f64, memory: f64) -> Option<i64> {
    let Feed::Resource { resource, container } = feed else { return None };
    if pod.containers.len() == 1 && container.is_none() && matches!(resource, Resource::Cpu) {
        return Some(milli_rounded_up(cpu(0)));
    }
    let mut sum = None;
    for (index, counted) in pod.counted(container.as_deref()) {
        let value = match resource {
            Resource::Cpu => milli_rounded_up(cpu(index)),
            Resource::Memory => (if index == 0 { memory } else { counted.base_memory }.round() * 1000.0) as i64,
            Resource::Other(_) => return None,
        };
        sum = Some(value.saturating_add(sum.unwrap_or(0)));
    }
    sum
}

#[derive(Clone, Debug, Default, PartialEq)]
struct Reading {
    time: Millis,
    window: Millis,
    /// This is empty if the pod has no reading.
    values: ByMetric<Option<i64>>,
}

/// One pod's counters and its last two readings, of which the later may not be scraped yet.
#[derive(Clone, Debug, Default, PartialEq)]
pub(in crate::sim) struct Meter {
    /// The CPU that each container has used since the last sample.
    pub(in crate::sim) cpu_seconds: Vec<f64>,
    /// The time of the last sample or of the container's start. It is `None` while no container runs.
    since: Option<Millis>,
    latest: Reading,
    previous: Reading,
}

impl Meter {
    pub(in crate::sim) fn start_container(&mut self, now: Millis, containers: usize) {
        self.cpu_seconds = vec![0.0; containers];
        self.since = Some(now);
    }

    pub(in crate::sim) fn stop_container(&mut self) {
        self.cpu_seconds.clear();
        self.since = None;
    }

    /// Takes a sample. CPU is the average since the sample before, and memory is its value now.
    #[inline]
    pub(in crate::sim) fn take_sample(
        &mut self,
        now: Millis,
        pipeline: &Pipeline,
        feeds: &ByMetric<Feed>,
        pod: &PodModel,
        memory: f64,
    ) {
        std::mem::swap(&mut self.latest, &mut self.previous);
        self.latest.values.clear();
        self.latest.time = now;
        let Some(since) = self.since.as_mut() else { return };
        let window = now - std::mem::replace(since, now);
        // metrics-server needs two samples. A container that ran at the last scrape already gave its first one then.
        if window > (pipeline.resolution - SAMPLING_LAG).max(Millis::ZERO) || window >= FRESH_CONTAINER_AGE {
            let cores = |container: usize| self.cpu_seconds[container] / window.as_secs();
            for feed in feeds {
                self.latest.values.push(pod_value(feed, pod, cores, memory));
            }
            self.latest.window = window;
        }
        match &mut self.cpu_seconds[..] {
            // Most pods have one container, and filling a slice is a call.
            [only] => *only = 0.0,
            several => several.fill(0.0),
        }
    }

    /// Makes it as if all had happened so much later.
    pub(in crate::sim) fn postpone(&mut self, delay: Millis) {
        for time in self.since.iter_mut().chain([&mut self.latest.time, &mut self.previous.time]) {
            *time += delay;
        }
    }

    /// The start of the earliest reading that may still be served.
    pub(in crate::sim) fn readings_began(&self) -> Millis {
        self.previous.time - self.previous.window
    }

    /// What the metrics API serves at `now`.
    #[inline]
    pub(in crate::sim) fn sample(&self, now: Millis, metric: MetricId) -> Option<Sample> {
        let reading = if now >= self.latest.time + SAMPLING_LAG { &self.latest } else { &self.previous };
        Some(Sample { value: (*reading.values.get(metric)?)?, time: reading.time, window: reading.window })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn float_dust_does_not_round_up_but_a_nanocore_does() {
        assert_eq!([0.1 + 0.2, 0.300_000_001, 0.0].map(milli_rounded_up), [300, 301, 0]);
    }
}
