//! What the controller sees, and when.

use crate::harness::{Run, Sandbox, assert_near, cpu_hpa, memory_hpa, merged, plain_scenario, simulate};
use serde_json::{Value, json};

/// Ten pods that stay ten, on one metric.
fn fixed(metric: Value) -> Value {
    let mut hpa = cpu_hpa(10, 10, 50);
    hpa["spec"]["metrics"] = json!([metric]);
    merged(plain_scenario(), json!({"manifests": [hpa]}))
}

fn external(target: Value) -> Value {
    json!({"type": "External", "external": {"metric": {"name": "m"}, "target": target}})
}

fn first_time(run: &Run, column: &str, holds: impl Fn(f64) -> bool) -> f64 {
    run.timeline.numbers("time_s")[run.timeline.numbers(column).into_iter().position(holds).unwrap()]
}

#[test]
fn a_load_step_takes_as_long_to_be_seen_as_with_a_timer_for_each_container() {
    // Mean seconds until the HPA sees part, and all, of a step: derived from cAdvisor's and metrics-server's rules.
    for (resolution, part, all) in [(15, 23.0, 39.0), (30, 30.0, 60.0), (60, 45.0, 105.0)] {
        let (mut to_part, mut to_all) = (0.0, 0.0);
        for (offset, at) in (0..6).flat_map(|phase| {
            (0..6).map(move |step| {
                (
                    f64::from(phase) * 2.5,
                    300.0 + f64::from(step * resolution) / 6.0 + f64::from(phase * resolution) / 36.0,
                )
            })
        }) {
            let run = simulate(
                plain_scenario(),
                json!({"duration": "10m", "manifests": [cpu_hpa(10, 10, 50)],
                "pipeline": {"resolution": resolution, "offset": offset}, "load": {"shapes": [{"points": [[0, 0], [at, 1000]]}]}}),
            );
            to_part += (first_time(&run, "cpu_seen", |seen| seen > 0.0) - at) / 36.0;
            to_all += (first_time(&run, "cpu_seen", |seen| seen == 100.0) - at) / 36.0;
        }
        assert_near(to_part, part, 0.1);
        assert_near(to_all, all, 0.1);
    }
}

#[test]
fn cpu_is_the_average_between_two_points_and_is_served_until_the_next_scrape() {
    // Points fall at 52.5 s and every minute after; the step is halfway between two.
    let run = simulate(
        plain_scenario(),
        json!({"manifests": [cpu_hpa(10, 10, 50)], "pipeline": {"resolution": 60, "offset": 0},
        "load": {"shapes": [{"points": [[0, 200], [82.5, 600]]}]}}),
    );
    assert_eq!([105.0, 120.0, 165.0, 180.0].map(|second| run.at(second, "cpu_seen")), [20.0, 40.0, 40.0, 60.0]);
    assert_eq!(run.at(90.0, "cpu_true"), 60.0);
}

#[test]
fn a_fresh_container_is_measured_from_its_first_point_once_it_is_ten_seconds_old() {
    let hpa = memory_hpa(1, 1, 50);
    let is_read_at_120 = |killed_at: u32| {
        let run = simulate(
            plain_scenario(),
            json!({"manifests": [hpa], "pipeline": {"resolution": 60, "offset": 0},
            "workload": {"requests": {"memory": "1Gi"}, "memory": {"base": "512Mi"}}, "events": [{"at": killed_at, "killPods": 1}]}),
        );
        run.at(120.0, "memory_seen") == 50.0
    };
    assert_eq!([102, 103].map(is_read_at_120), [true, false]);
}

#[test]
fn a_rate_ramps_over_its_window_while_a_gauge_waits_for_its_scrape() {
    let changes = |source| {
        json!({"pipeline": {"scrapeInterval": 30, "rateWindow": "2m", "offset": 0}, "metrics": {"m": {"source": source}},
        "workload": {"timeout": "never"}, "load": {"shapes": [{"points": [[0, 400], [60, 1300]]}]}})
    };
    let metric = external(json!({"type": "Value", "value": 1}));
    let rate = simulate(fixed(metric.clone()), changes("requestRate"));
    assert_eq!([60.0, 90.0, 120.0, 150.0].map(|second| rate.at(second, "m_seen")), [400.0, 700.0, 1000.0, 1300.0]);
    let backlog = simulate(fixed(metric), changes("backlog"));
    assert_eq!((backlog.at(105.0, "m_seen"), backlog.at(105.0, "m_true")), (9000.0, 13_500.0));
}

#[test]
fn each_source_feeds_its_own_quantity() {
    // Ten pods serve 1,000 of 1,200 a second, so 10 s of arrivals wait. Ten more are in service, for 10 ms.
    let seen = |binding| {
        let changes = json!({"metrics": {"m": binding}, "workload": {"serviceTime": "10ms", "timeout": 10}, "load": {"shapes": [{"constant": 1200}]}});
        simulate(fixed(external(json!({"type": "Value", "value": 1}))), changes).at(600.0, "m_seen")
    };
    for (source, expected) in [
        ("requestRate", 1200.0),
        ("servedRate", 1000.0),
        ("backlog", 12_000.0),
        ("inFlight", 12_010.0),
        ("latency", 10.01),
    ] {
        assert_near(seen(json!({"source": source})), expected, 1e-6);
    }
    assert_near(seen(json!({"source": "latency", "scale": 1000})), 10_010.0, 1e-6);
}

#[test]
fn a_trace_can_feed_a_metric() {
    let sandbox = Sandbox::new();
    sandbox.write("depth.csv", "time,depth\n0,70.5\n600,120.5\n");
    let scenario = merged(
        fixed(external(json!({"type": "AverageValue", "averageValue": 5}))),
        json!({"metrics": {"m": {"source": {"trace": {"file": "depth.csv"}}}}}),
    );
    let run = sandbox.simulate(&scenario, &[]);
    assert_eq!([0.0, 600.0].map(|second| run.at(second, "m_seen")), [7.05, 12.05]);
}

#[test]
fn new_pods_are_missing_from_a_pods_metric_and_then_under_reported() {
    let metric = json!({"type": "Pods", "pods": {"metric": {"name": "m"}, "target": {"type": "AverageValue", "averageValue": 40}}});
    // They are Ready at 80 s, and scraped at 90 and 120 s.
    let run = simulate(
        fixed(metric),
        json!({"pipeline": {"scrapeInterval": 30, "rateWindow": "2m", "offset": 0},
        "workload": {"timeout": 0}, "events": [{"at": 50, "killPods": "100%"}]}),
    );
    assert!(run.at(105.0, "m_seen").is_nan());
    assert_eq!([120.0, 150.0, 210.0].map(|second| run.at(second, "m_seen")), [13.333, 23.333, 40.0]);
}
