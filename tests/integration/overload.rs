//! What keeps an overload going: retries, rejections, sticky connections and failing probes.

use crate::harness::{Run, Sandbox, assert_near, cpu_hpa, merged, plain_scenario, simulate};
use serde_json::{Value, json};

/// So many pods of 100 requests a second, whatever the load.
fn fixed(pods: u32, points: Value, workload: Value) -> Value {
    let changes =
        json!({"manifests": [cpu_hpa(pods, pods, 50)], "load": {"shapes": [{"points": points}]}, "workload": workload});
    merged(plain_scenario(), changes)
}

/// Bronson et al., "Metastable Failures in Distributed Systems": an outage of 10 s, and one retry.
fn after_an_outage(load: f64, changes: Value) -> Run {
    let workload = json!({"timeout": 1, "retries": 1, "abandoned": "served", "startup": {"ready": "10s"}});
    let scenario = fixed(3, json!([[0, load]]), merged(workload, changes));
    simulate(scenario, json!({"events": [{"at": 60, "killPods": "100%"}]}))
}

#[test]
fn a_retry_storm_outlives_its_cause_above_half_the_capacity() {
    let storm = after_an_outage(280.0, json!({}));
    assert_near(storm.at(1100.0, "attempts"), 560.0, 0.01);
    assert_near(storm.figure("worstWindow.failedPercent"), 100.0, 1e-6);
    assert!(storm.figure("worstOverload.retryStormSeconds") > 1100.0);
    for calmed in [after_an_outage(140.0, json!({})), after_an_outage(280.0, json!({"retries": 0}))] {
        assert_eq!(calmed.at(1100.0, "failed"), 0.0);
    }
}

#[test]
fn a_budget_caps_the_attempts_that_metrics_see() {
    let retries = |budget: Value| json!({"timeout": 1, "retries": {"count": 2, "backoff": "1s", "budget": budget}, "abandoned": "served"});
    let attempts = |budget| simulate(fixed(2, json!([[0, 400]]), retries(budget)), json!({})).at(600.0, "attempts");
    assert_near(attempts(json!("20%")), 480.0, 0.01);
    assert_near(attempts(Value::Null), 1200.0, 0.01);
    let rate = json!({"type": "Pods", "pods": {"metric": {"name": "rps"}, "target": {"type": "AverageValue", "averageValue": 50}}});
    let hpa = merged(cpu_hpa(2, 2, 50), json!({"spec": {"metrics": [rate]}}));
    let run = simulate(fixed(2, json!([[0, 400]]), retries(json!("20%"))), json!({"manifests": [hpa]}));
    assert_near(run.at(600.0, "rps_seen"), 240.0, 0.01);
}

#[test]
fn rejections_take_cpu_from_the_requests_that_are_served() {
    // Of 200 a second, `s` are served where 10 s + 2 (200 - s) = 1000 ms: 75.
    let run = simulate(fixed(1, json!([[0, 200]]), json!({"queueLimit": 50, "cpuPerRejection": "2ms"})), json!({}));
    assert_near(run.at(600.0, "failed"), 15.0 * 125.0, 1e-3);
    assert_near(run.at(600.0, "backlog"), 50.0, 1e-3);
    assert_eq!(run.at(600.0, "cpu_true"), 100.0);
}

fn doubled_with(lifetime: &str) -> Value {
    let workload = json!({"timeout": 1, "balancing": {"sticky": {"lifetime": lifetime}}, "startup": {"ready": "0s"}});
    merged(
        fixed(2, json!([[0, 100], [120, 300]]), workload),
        json!({"events": [{"at": 60, "set": {"min": 4, "max": 4}}]}),
    )
}

#[test]
fn new_pods_stay_idle_until_connections_move() {
    let never = simulate(doubled_with("never"), json!({}));
    assert_eq!((never.figure("peakImbalance"), never.at(600.0, "cpu_true")), (2.0, 50.0));
    assert_near(never.at(600.0, "failed"), 15.0 * 100.0, 1e-6);
    assert_near(never.figure("worstOverload.unevenLoadSeconds"), 1080.0, 1e-9);
    // An old pod's share falls from a half to a quarter in ten minutes, and is a third after 400 s.
    let moving = simulate(doubled_with("10m"), json!({}));
    assert_near(moving.figure("overloadedSeconds"), 60.0 + 400.0 - 120.0, 0.02);
    assert_eq!(moving.at(900.0, "imbalance"), 1.0);
    let told = Sandbox::new().write("s.json", doubled_with("never").to_string()).call(&["run", "s.json"]).stdout;
    assert!(told.contains("Sticky connections kept the overload going for 18m"), "{told}");
}

#[test]
fn pods_that_fail_their_probes_leave_the_rest_with_more() {
    let spike = |after: &str| {
        let workload = json!({"timeout": 30, "failsReadinessAfter": after});
        simulate(fixed(8, json!([[0, 700], [300, 1200], [360, 700]]), workload), json!({}))
    };
    let (probed, spared) = (spike("5s"), spike("never"));
    // The wait grows by half a second each second, passes 5 s at 310 s, and three probes 10 s apart must fail.
    assert!((330.0..=340.0).contains(&probed.times_of("readinessLost")[0]));
    assert!(!probed.times_of("readinessRegained").is_empty() && probed.timeline.numbers("unready").contains(&8.0));
    assert_eq!(spared.figure("overloadedSeconds"), 60.0);
    assert!(
        probed.figure("overloadedSeconds") > 120.0 && probed.figure("failedRequests") > spared.figure("failedRequests")
    );
}

#[test]
fn explain_takes_pods_one_by_one_and_counts_those_that_lost_readiness() {
    let sandbox = Sandbox::new();
    sandbox.write("hpa.json", cpu_hpa(1, 20, 50).to_string());
    let asked = |flags: &[&str]| sandbox.ask(&[&["explain", "-f", "hpa.json"], flags].concat())["replicas"].clone();
    assert_eq!(asked(&["--metric", "cpu=100%,20%,20%"]), 3);
    // The idle pod counts in the mean, which is 60%.
    assert_eq!(asked(&["--metric", "cpu=80%, 80%, 80%, 0%", "--lost-readiness", "1"]), 5);
    assert_eq!(asked(&["--metric", "cpu=100%,100%,100%,100%", "--lost-readiness", "2"]), 8);
    let told = sandbox.call(&["explain", "-f", "hpa.json", "--metric", "cpu=100%,20%,20%"]).stdout;
    assert!(told.contains("No pod is added for the 1 pod above the target"), "{told}");
    let error = sandbox.refusal(&["explain", "-f", "hpa.json", "--replicas", "5", "--metric", "cpu=100%,20%"]);
    assert!(error.contains("lists 2 values, for 5 measured pods"), "{error}");
}
