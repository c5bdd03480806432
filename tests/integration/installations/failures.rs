//! Servers that fail, refuse, or turn out to be another cluster than yesterday.

use crate::harness::Sandbox;
use crate::prometheus::{Mock, matrix, times};
use serde_json::{Value, json};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

fn asks_for(request: &str, series: &str) -> bool {
    request.contains(&format!(r#""series","{series}""#))
}

/// A cluster with one HPA, which rests on so many pods of one core. With none, it has no history.
fn answer(request: &str, pods: u32) -> (String, String) {
    let hpa = json!({"namespace": "shop", "horizontalpodautoscaler": "web", "scaletargetref_kind": "Deployment",
        "scaletargetref_name": "web"});
    let series = |labels: Value, value: u32| json!({"metric": labels, "values": times(request).map(|time| json!([time, value.to_string()])).collect::<Vec<_>>()});
    let mut result = Vec::from_iter(request.contains("scaletargetref_kind").then(|| series(hpa, 1)));
    if asks_for(request, "cpuSeconds") {
        result.push(series(json!({"series": "cpuSeconds"}), 1000 * pods.max(2)));
    }
    for (name, value) in [("max", 9), ("current", pods), ("cpu", 1), ("request", 1)] {
        if pods > 0 && asks_for(request, name) {
            result.push(series(
                json!({"series": name, "owner_name": "web", "container": "app", "resource": "cpu"}),
                value,
            ));
        }
    }
    ("200 OK".into(), matrix(result.into()).to_string())
}

/// The exit status, and the mean pods of two days.
fn audit(sandbox: &Sandbox, mock: &Mock) -> (i32, Option<f64>) {
    let done =
        sandbox.call(&["audit", "--prometheus", &mock.url, "--start", "2026-03-02", "--end", "2026-03-04", "--json"]);
    let audit: Value = serde_json::from_str(&done.stdout).unwrap_or_default();
    (done.status, audit["workloads"][0]["coreHours"].as_f64().map(|core_hours| (core_hours / 48.0).round()))
}

fn switchable(pods: u32) -> (Mock, Arc<AtomicU32>) {
    let pods = Arc::new(AtomicU32::new(pods));
    let served = pods.clone();
    (Mock::start(move |request, _| answer(request, served.load(Relaxed))), pods)
}

#[test]
fn kept_answers_belong_to_a_cluster_and_not_to_its_address() {
    let (sandbox, (mock, pods)) = (Sandbox::new(), switchable(2));
    for cluster in [2, 5, 2, 5] {
        pods.store(cluster, Relaxed);
        assert_eq!(audit(&sandbox, &mock), (0, Some(f64::from(cluster))));
    }
    // Each day of each cluster was fetched once.
    assert_eq!(mock.requests().iter().filter(|request| asks_for(request, "cpu")).count(), 4);
}

#[test]
fn an_empty_day_is_asked_for_again() {
    let (sandbox, (mock, pods)) = (Sandbox::new(), switchable(0));
    assert_eq!(audit(&sandbox, &mock).1, None);
    pods.store(2, Relaxed);
    assert_eq!(audit(&sandbox, &mock), (0, Some(2.0)));
}

#[test]
fn only_the_parameters_that_every_server_takes_are_sent() {
    let (mock, _) = switchable(2);
    audit(&Sandbox::new(), &mock);
    for request in mock.requests() {
        let form = request.lines().last().unwrap().trim().trim_start_matches("HTTP/1.1");
        let names: Vec<_> = form.split('&').map(|pair| pair.split('=').next().unwrap()).collect();
        assert_eq!(names, ["query", "start", "end", "step"]);
    }
}

#[test]
fn a_proxy_that_fails_now_and_then_is_asked_again() {
    let mock = Mock::start(|request, number| match number % 3 {
        0 => ("500 Oops\r\nRetry-After: 0".into(), String::new()),
        1 => ("502 Bad gateway\r\nRetry-After: 0".into(), String::new()),
        _ => answer(request, 2),
    });
    assert_eq!(audit(&Sandbox::new(), &mock), (0, Some(2.0)));
}

#[test]
fn a_query_that_timed_out_is_halved_at_once_and_on_later_days() {
    let is_too_long = |request: &str| asks_for(request, "cpu") && times(request).count() > 720;
    let mock = Mock::start(move |request, _| match is_too_long(request) {
        true => ("503 No".into(), json!({"errorType": "timeout", "error": "query timed out"}).to_string()),
        false => answer(request, 2),
    });
    assert_eq!(audit(&Sandbox::new(), &mock), (0, Some(2.0)));
    assert_eq!(mock.requests().iter().filter(|request| is_too_long(request)).count(), 1);
}

#[test]
fn whatever_is_left_unread_fails_the_audit() {
    for (series, status) in [("cpuSeconds", 2), ("cpu", 1), ("requests", 1), ("p99", 1)] {
        let mock = Mock::start(move |request, _| match asks_for(request, series) {
            true => ("401 Unauthorized".into(), "the token has expired".into()),
            false => answer(request, 2),
        });
        assert_eq!(audit(&Sandbox::new(), &mock).0, status, "{series}");
    }
}
