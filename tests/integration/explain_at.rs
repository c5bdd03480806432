//! `hpasim explain SCENARIO --at TIME`.

use crate::harness::{Sandbox, cpu_hpa};
use serde_json::{Value, json};

/// Ideal pods that each hold 50 rps at target: the load needs 2, then 12 from 1m, then 3 from 5m.
fn scenario(behavior: Value) -> Value {
    let mut hpa = cpu_hpa(1, 30, 50);
    hpa["spec"]["behavior"] = behavior;
    json!({"duration": "20m", "start": "2026-03-02T09:00:00Z", "manifests": [hpa], "pipeline": "ideal",
        "load": {"shapes": [{"points": [[0, 100], [60, 600], [300, 150]]}]},
        "workload": {"requests": {"cpu": "1"}, "cpuPerRequest": "10ms", "cpuCeiling": "unlimited", "startup": {"pending": 0, "ready": 0}}})
}

fn with(scenario: &Value) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("s.json", scenario.to_string());
    sandbox
}

#[track_caller]
fn assert_says(sandbox: &Sandbox, at: &str, parts: &[&str]) {
    let done = sandbox.call(&["explain", "s.json", "--at", at]);
    for part in parts {
        assert!(done.stdout.contains(part), "`{part}` is not in:\n{}{}", done.stdout, done.stderr);
    }
}

#[test]
fn it_names_the_recommendation_that_holds_the_window_and_when_it_expires() {
    let sandbox = with(&scenario(Value::Null));
    let answer = sandbox.ask(&["explain", "s.json", "--at", "2026-03-02T10:07:10+01:00"]);
    assert_eq!(
        (&answer["timeSeconds"], &answer["replicas"], &answer["wanted"]),
        (&json!(420.0), &json!(12), &json!(3))
    );
    assert_eq!(answer["hold"], json!({"replicas": 12, "sinceSeconds": 285.0, "expiresSeconds": 585.0}));
    assert_says(&sandbox, "7m", &["It expires in 2m45s, at 9m45s", "ScaleDownStabilized", "12 current / 12 desired"]);
    assert_says(&sandbox, "9m45s", &["It scales down from 12 to 3"]);
}

#[test]
fn it_names_the_policy_that_limits() {
    let sandbox =
        with(&scenario(json!({"scaleUp": {"policies": [{"type": "Pods", "value": 3, "periodSeconds": 60}]}})));
    assert_says(
        &sandbox,
        "90s",
        &["It stays at 5 replicas", "3 pods per 1m, counted from 2", "ScaleUpLimit", "HPA: 2 → 5"],
    );
}

#[test]
fn it_counts_the_pods_that_are_set_aside() {
    let mut slow = scenario(Value::Null);
    slow["workload"]["startup"]["pending"] = json!("2m");
    assert_says(
        &with(&slow),
        "75s",
        &["Counted: 2 pods. Set aside: 2 pending or starting.", "Over 4 pods: 150% ÷ 50% = 3"],
    );
}

#[test]
fn every_moment_is_the_one_in_the_runs_timeline() {
    let mut noisy = scenario(Value::Null);
    noisy["pipeline"] = Value::Null;
    noisy["load"]["noise"] = json!({"sigma": 0.3});
    noisy["controller"] = json!({"syncOffset": "4s"});
    let sandbox = with(&noisy);
    sandbox.ask(&["run", "s.json", "-o", "out", "--write", "timeline"]);
    for row in sandbox.table("out/timeline.csv").0.iter().step_by(7) {
        let answer = sandbox.ask(&["explain", "s.json", "--at", &row["time_s"]]);
        assert_eq!(answer["replicas"].to_string(), row["replicas"]);
        assert_eq!(answer["conditions"]["AbleToScale"], row["able_to_scale"]);
    }
    assert_eq!(sandbox.ask(&["explain", "s.json", "--at", "0"])["timeSeconds"], 4.0);
    assert_eq!(sandbox.ask(&["explain", "s.json", "--at", "20m"])["timeSeconds"], 1189.0);
}

#[test]
fn a_time_that_the_run_does_not_have_is_refused() {
    let sandbox = with(&scenario(Value::Null));
    for (at, told) in [("21m", "up to 20m"), ("2026-03-01", "from 2026-03-02T09:00:00Z"), ("noon", "neither")] {
        let refusal = sandbox.refusal(&["explain", "s.json", "--at", at]);
        assert!(refusal.contains("--at") && refusal.contains(told), "{refusal}");
    }
    assert!(sandbox.refusal(&["explain", "s.json", "--at", "1m", "--replicas", "3"]).contains("cannot be used with"));
}

#[test]
fn a_cpa_is_explained_by_the_nodes_that_it_counted() {
    let sandbox =
        with(&json!({"duration": "10m", "manifests": ["cpa.json"], "events": [{"at": "5m", "cordonNodes": 60}],
        "cluster": {"coresPerNode": 4, "nodes": {"shapes": [{"constant": 100}]}}}));
    sandbox.write(
        "cpa.json",
        json!({"config": {"linear": {"nodesPerReplica": 16}}, "options": {"target": "deployment/dns"}}).to_string(),
    );
    assert_says(&sandbox, "6m", &["3 replicas: the term for 40 nodes", "CPA: 7 → 3", "60 cordoned"]);
}

#[test]
fn keda_tells_when_its_cooldown_ends() {
    let scaled = json!({"apiVersion": "keda.sh/v1alpha1", "kind": "ScaledObject", "metadata": {"name": "worker"}, "spec": {
        "scaleTargetRef": {"name": "worker"}, "triggers": [{"type": "prometheus", "metadata": {"threshold": "50"}}]}});
    let sandbox =
        with(&json!({"duration": "20m", "manifests": [scaled], "pipeline": "ideal", "workload": {"maxRpsPerPod": 100},
        "load": {"shapes": [{"points": [[0, 100], [100, 0]]}]}}));
    // The last poll with load is at 90s.
    assert_says(&sandbox, "3m", &["last active at 1m30s", "first poll from 6m30s on", "keda-hpa-worker"]);
    assert_says(&sandbox, "10m", &["the HPA is off until KEDA sees that prometheus is above 0"]);
}

#[test]
fn a_window_is_not_blamed_for_what_the_maximum_does() {
    let sandbox =
        with(&json!({"duration": "10m", "manifests": [crate::harness::cpu_hpa(2, 10, 50)], "pipeline": "ideal",
        "workload": {"requests": {"cpu": 1}, "cpuPerRequest": "10ms"},
        "load": {"shapes": [{"points": [[0, 900], [300, 700]]}]}}));
    // Nine cores ask for 18 pods, and seven for 14.
    assert_says(&sandbox, "6m", &["cpu asks for 14, but maxReplicas is 10.", "14 becomes 18"]);
}

#[test]
fn a_count_at_the_minimum_is_not_blamed_on_the_window() {
    let sandbox = Sandbox::new();
    sandbox.write("plain.json", crate::harness::plain_scenario().to_string());
    let text = sandbox.call(&["explain", "plain.json", "--set", "min=20", "--at", "1m"]).stdout;
    assert!(text.contains("asks for 8, but minReplicas is 20"), "{text}");
}
