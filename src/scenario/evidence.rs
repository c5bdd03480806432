//! What a history has shown of a workload's pods, and so how far advice may trust the model.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// One step of advice may give a pod this many times its proven load.
pub(crate) const STEP: f64 = 1.25;

/// Beyond the recorded loads, latency is taken to grow this many times as fast as its trend.
/// Such curves bend upwards, and the buckets of a histogram hide where that begins.
const GROWTH_BEYOND_RECORDING: f64 = 2.0;

/// Loads are those of one pod, in the unit of the service's load. CPU is in cores.
#[derive(Clone, Debug, Default)]
pub(crate) struct Evidence {
    pub(crate) proven_load: Option<f64>,
    /// The most that the application has used, its start included. Zero if that is not known.
    pub(crate) most_cpu_used: f64,
    /// By rising load.
    pub(crate) latency: Vec<LatencyAtLoad>,
    /// The most that these may be, where the history could not settle them.
    pub(crate) most_idle_cpu: Option<f64>,
    pub(crate) most_startup_cpu: Option<f64>,
}

/// The latency that was recorded while each pod had this load.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct LatencyAtLoad {
    pub(crate) load: f64,
    /// In seconds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) mean: Option<f64>,
    /// In seconds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) p99: Option<f64>,
}

impl Evidence {
    /// The most that advice may give one pod.
    pub(crate) fn allowed_load(&self) -> Option<f64> {
        self.proven_load.map(|proven| STEP * proven)
    }

    /// The mean and the 99th percentile at this load. NaN for one that was not recorded.
    pub(crate) fn latency_at(&self, load: f64) -> [f64; 2] {
        let points = &self.latency[..];
        let (Some(first), Some(last)) = (points.first(), points.last()) else { return [f64::NAN; 2] };
        let values = |point: &LatencyAtLoad| [point.mean.unwrap_or(f64::NAN), point.p99.unwrap_or(f64::NAN)];
        let above = points.partition_point(|point| point.load <= load);
        let (low, high) = match above {
            _ if above == 0 || points.len() == 1 => return values(first),
            // Beyond the recording, the trend of its upper half goes on.
            _ if above == points.len() => (&points[(points.len() - 1) / 2], last),
            _ => (&points[above - 1], &points[above]),
        };
        let load = load + (GROWTH_BEYOND_RECORDING - 1.0) * (load - last.load).max(0.0);
        let share = (load - low.load) / (high.load - low.load);
        // In a queue, one over the latency falls in a straight line as the load rises. That is steeper than a
        // straight line in the latency itself, and so the safer guess.
        let between = |low: f64, high: f64| {
            let speed = 1.0 / low + share * (1.0 / high - 1.0 / low);
            if share > 1.0 { 1.0 / speed.max(0.001 / high).min(1.0 / high) } else { 1.0 / speed }
        };
        let (low, high) = (values(low), values(high));
        [between(low[0], high[0]), between(low[1], high[1])]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn recorded(points: &[(f64, f64)]) -> Evidence {
        let latency = points.iter().map(|&(load, mean)| LatencyAtLoad { load, mean: Some(mean), p99: None });
        Evidence { latency: latency.collect(), ..Evidence::default() }
    }

    #[test]
    fn the_latency_of_a_queue_is_followed_and_grows_twice_as_fast_beyond_the_recording() {
        // One server that takes 10 ms has a mean latency of 1 / (100 - load).
        let queue = recorded(&[(20.0, 1.0 / 80.0), (40.0, 1.0 / 60.0), (50.0, 1.0 / 50.0)]);
        for (load, as_if) in [(30.0, 30.0), (45.0, 45.0), (70.0, 90.0)] {
            let [mean, p99] = queue.latency_at(load);
            assert!((mean * (100.0 - as_if) - 1.0).abs() < 1e-9 && p99.is_nan(), "{load}");
        }
        assert!(queue.latency_at(150.0)[0] >= 20.0);
    }

    #[test]
    fn latency_that_falls_with_load_is_not_taken_to_fall_further() {
        assert_eq!(recorded(&[(1.0, 0.5), (2.0, 0.25)]).latency_at(3.0)[0], 0.25);
    }
}
