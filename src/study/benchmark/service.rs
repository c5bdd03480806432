//! The load that an ordinary load test proves, and the one at which the service gave out.

use super::Value;
use crate::base::{Error, Notes, Result, text};
use crate::import::benchmark::Stage;
use crate::results::summary::FAILING_PERCENT;
use crate::scenario::format::ServiceFile;
use crate::scenario::{LatencyAtLoad, LoadUnit};
use crate::study::evidence::{is_much_slower, rounded};

/// A stage is recorded as a point of latency only if it has this many times the load of the one before.
const BETWEEN_POINTS: f64 = 1.1;

pub(super) fn values(stages: &[Stage], pods: u32, file: &ServiceFile, notes: &mut Notes) -> Result<Vec<Value>> {
    let workload = &file.workload;
    if workload.llm.is_some() || file.load.as_ref().is_some_and(|load| load.unit == Some(LoadUnit::Cores)) {
        return Err(Error::new("the load test counts plain requests, but the scenario counts cores or tokens")
            .fix("use a scenario with a load in requests, or for a language model a benchmark with tokens"));
    }
    let fastest =
        stages.iter().filter(|stage| succeeds(stage)).filter_map(|stage| stage.latency).fold(f64::MAX, f64::min);
    let is_healthy = |stage: &Stage| succeeds(stage) && !stage.latency.is_some_and(|it| is_much_slower(it, fastest));
    let (mut healthy, troubled): (Vec<Stage>, Vec<Stage>) = stages.iter().copied().partition(is_healthy);
    healthy.sort_by(|a, b| a.served_rate.total_cmp(&b.served_rate));
    let of_one_pod = |stage: &Stage| rounded(stage.served_rate / f64::from(pods), 4);
    let Some(best) = healthy.last() else {
        return Err(Error::new("requests failed or fell behind in every stage, so no load is proven")
            .fix("add a stage with a lower rate"));
    };
    let proven = of_one_pod(best);
    let mut values = Vec::new();
    match workload.proven_load.filter(|known| *known > proven) {
        Some(known) => {
            notes.warn(format!("the test proves {proven}, so `provenLoad` stays at {}", text::number(known)))
        }
        None => values.push(Value::new("provenLoad", proven, "the most that a pod served in good health")),
    }

    // Trouble at a lower load, such as while the service warms up, says nothing of its limit.
    let overloaded = troubled.iter().filter(|stage| stage.rate.is_none_or(|rate| rate > best.served_rate));
    if let Some(ceiling) = overloaded.map(of_one_pod).reduce(f64::max) {
        let has_cost = workload.cpu_per_request.is_some() || workload.rps_at_request.is_some();
        let key = if has_cost { "loadCeiling" } else { "maxRpsPerPod" };
        values.push(Value::new(key, ceiling.max(proven), "the most that it served at all"));
    }

    let mut points: Vec<LatencyAtLoad> = Vec::new();
    for stage in &healthy {
        let is_new = points.last().is_none_or(|last| of_one_pod(stage) > BETWEEN_POINTS * last.load);
        if let Some(latency) = stage.latency.filter(|_| is_new && points.len() < 100) {
            points.push(LatencyAtLoad { load: of_one_pod(stage), mean: Some(rounded(latency, 3)), p99: None });
        }
    }
    if points.len() > 2 && workload.recorded_latency.is_empty() {
        values.push(Value::new("recordedLatency", serde_json::json!(points), "in the stages of good health"));
    }
    Ok(values)
}

fn succeeds(stage: &Stage) -> bool {
    stage.rate.is_some_and(|rate| rate > 0.0 && stage.served_rate >= (1.0 - FAILING_PERCENT / 100.0) * rate)
}
