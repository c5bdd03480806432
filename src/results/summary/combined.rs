//! The figures of several workloads as one.

use super::{Elasticity, Figures, WorstWindow};
use crate::scenario::Plan;

pub(super) fn percent_failed(figures: &Figures) -> f64 {
    if figures.requests > 0.0 { (100.0 * figures.failed_requests / figures.requests).min(100.0) } else { 0.0 }
}

/// The figures of all workloads together, but for those of the replicas.
pub(super) fn combined(each: &[Figures], plan: &Plan) -> Figures {
    if let [only] = each {
        return only.clone();
    }
    let sum = |figure: fn(&Figures) -> f64| each.iter().map(figure).sum::<f64>();
    let count = |figure: fn(&Figures) -> u64| each.iter().map(figure).sum::<u64>();
    let peak = |figure: fn(&Figures) -> f64| each.iter().map(figure).fold(0.0, f64::max);
    let mean = |figure: fn(&Figures) -> f64| sum(figure) / each.len() as f64;
    let worst = |figure: fn(&Figures) -> Option<f64>| each.iter().filter_map(figure).reduce(f64::max);
    let gravity = |it: &WorstWindow| (it.failed_percent, it.slow_percent, it.p99_latency_seconds);
    let windows = each.iter().map(|one| one.worst_window);
    let gravest = windows.reduce(|worst, other| if gravity(&other) > gravity(&worst) { other } else { worst });
    let unit = plan.unit();
    let of_unit = |is_same: bool| each.iter().zip(&plan.services).filter(move |(_, own)| (own.unit == unit) == is_same);
    let amount = |figure: fn(&Figures) -> f64| of_unit(true).map(|(one, _)| figure(one)).sum::<f64>();
    let timed_requests = sum(|one| one.mean_latency_seconds.map_or(0.0, |_| one.served_requests));
    let mut all = Figures {
        pod_hours: sum(|one| one.pod_hours),
        cost: each.iter().map(|one| one.cost).sum(),
        monthly_cost: each.iter().map(|one| one.monthly_cost).sum(),
        core_hours: sum(|one| one.core_hours),
        gib_hours: sum(|one| one.gib_hours),
        device_hours: each.iter().filter_map(|one| one.device_hours).reduce(|a, b| a + b),
        resource_hours: sum(|one| one.resource_hours),
        seconds_at_max: sum(|one| one.seconds_at_max),
        scale_ups: count(|one| one.scale_ups),
        scale_downs: count(|one| one.scale_downs),
        reversals: count(|one| one.reversals),
        requests: amount(|one| one.requests),
        served_requests: amount(|one| one.served_requests),
        failed_requests: amount(|one| one.failed_requests),
        final_backlog: amount(|one| one.final_backlog),
        peak_backlog: of_unit(true).map(|(one, _)| one.peak_backlog).fold(0.0, f64::max),
        overloaded_seconds: sum(|one| one.overloaded_seconds),
        peak_wait_seconds: peak(|one| one.peak_wait_seconds),
        mean_latency_seconds: (timed_requests > 0.0)
            .then(|| sum(|one| one.mean_latency_seconds.unwrap_or(0.0) * one.served_requests) / timed_requests),
        peak_latency_seconds: worst(|one| one.peak_latency_seconds),
        p50_latency_seconds: worst(|one| one.p50_latency_seconds),
        p90_latency_seconds: worst(|one| one.p90_latency_seconds),
        p95_latency_seconds: worst(|one| one.p95_latency_seconds),
        p99_latency_seconds: worst(|one| one.p99_latency_seconds),
        slow_percent: worst(|one| one.slow_percent),
        peak_imbalance: worst(|one| one.peak_imbalance),
        attempts_per_request: peak(|one| one.attempts_per_request),
        worst_window: WorstWindow {
            slow_percent: worst(|one| one.worst_window.slow_percent),
            p99_latency_seconds: worst(|one| one.worst_window.p99_latency_seconds),
            ..gravest.unwrap_or_default()
        },
        pending_seconds: sum(|one| one.pending_seconds),
        oom_kills: count(|one| one.oom_kills),
        elasticity: Elasticity {
            mean_shortfall: sum(|one| one.elasticity.mean_shortfall),
            mean_surplus: sum(|one| one.elasticity.mean_surplus),
            shortfall_time_share: mean(|one| one.elasticity.shortfall_time_share),
            surplus_time_share: mean(|one| one.elasticity.surplus_time_share),
            jitter: sum(|one| one.elasticity.jitter),
        },
        worst_overload: each
            .iter()
            .filter_map(|one| one.worst_overload.as_ref())
            .max_by(|a, b| a.excess_requests.total_cmp(&b.excess_requests))
            .cloned(),
        ..Figures::default()
    };
    let mut others = Figures::default();
    for (one, _) in of_unit(false) {
        others.requests += one.requests;
        others.failed_requests += one.failed_requests;
    }
    all.failed_percent = percent_failed(&all).max(percent_failed(&others));
    all
}
