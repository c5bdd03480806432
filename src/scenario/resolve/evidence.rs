//! The keys of `workload` that say what a history has shown.

use super::Scope;
use crate::base::Result;
use crate::scenario::format::WorkloadFile;
use crate::scenario::{Evidence, PodModel, Tokens};

const LOADS: std::ops::RangeInclusive<f64> = 1e-9..=1e12;
const MOST_POINTS: usize = 100;

/// `scope` is at `workload`.
pub(super) fn plan(scope: &Scope<'_>, file: &WorkloadFile, pod: &PodModel) -> Result<Evidence> {
    let points = &file.recorded_latency;
    scope.limit_count("recordedLatency", points.len(), MOST_POINTS, "points", "keep fewer")?;
    for (index, point) in points.iter().enumerate() {
        let path = |key: &str| format!("recordedLatency[{index}].{key}");
        scope.within(&path("load"), point.load, 0.0..=1e12)?;
        if index > 0 && point.load <= points[index - 1].load {
            return Err(scope
                .error(&path("load"), "is not above the one before")
                .fix("list the points by rising load"));
        }
        for (key, seconds, first) in [("mean", point.mean, points[0].mean), ("p99", point.p99, points[0].p99)] {
            if seconds.is_some() != first.is_some() {
                return Err(scope
                    .error(&path(key), "is in only some points")
                    .fix("give it in all of them, or in none"));
            }
            seconds.map(|seconds| scope.within(&path(key), seconds, 1e-9..=1e6)).transpose()?;
        }
    }
    let amount = |path, given: Option<_>| given.map(|_| scope.amount(path, given)).transpose();
    let mut proven_load = file.proven_load.map(|load| scope.within("provenLoad", load, LOADS)).transpose()?;
    // For requests of other lengths, the same share of the capacity is proven.
    if let (Some(llm), Some(measured)) = (&pod.llm, file.llm.as_ref().and_then(|llm| llm.measured_tokens)) {
        let as_measured = llm.server.curve(Tokens { prompt: measured.prompt, output: measured.output });
        proven_load = proven_load.map(|load| load * llm.mean_curve().capacity() / as_measured.capacity());
    }
    Ok(Evidence {
        proven_load,
        most_cpu_used: scope.amount("mostCpuUsed", file.most_cpu_used)?,
        latency: points.clone(),
        most_idle_cpu: amount("unsettled.idleCpu", file.unsettled.idle_cpu)?,
        most_startup_cpu: amount("unsettled.startupCpu", file.unsettled.startup_cpu)?,
    })
}
