//! `hpasim explain` without a run.

use crate::harness::{Sandbox, cpu_hpa, project_file, recording};
use serde_json::{Value, json};

fn with(manifest: &Value) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("in.json", manifest.to_string());
    sandbox
}

fn example(name: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("in.json", std::fs::read(project_file(&format!("scenarios/manifests/{name}.yaml"))).unwrap());
    sandbox
}

fn arguments(flags: &str) -> Vec<&str> {
    ["explain", "-f", "in.json"].into_iter().chain(flags.split_whitespace()).collect()
}

#[track_caller]
fn assert_says(sandbox: &Sandbox, flags: &str, parts: &[&str]) {
    let done = sandbox.call(&arguments(flags));
    for part in parts {
        assert!(done.status == 0 && done.stdout.contains(part), "`{part}` is not in:\n{}{}", done.stdout, done.stderr);
    }
}

/// `[upAt, downAt]`.
fn edges(answer: &Value, metric: &str, replicas: i64) -> Value {
    let mut rows = answer["thresholds"].as_array().unwrap().iter();
    let row = rows.find(|row| row["metric"] == metric && row["replicas"] == replicas).unwrap();
    json!([row["upAt"], row["downAt"]])
}

fn scaled_object(mut spec: Value) -> Value {
    spec["scaleTargetRef"] = json!({"name": "worker"});
    spec["triggers"] = json!([{"type": "aws-sqs-queue", "name": "jobs", "metadata": {"queueLength": "50", "activationQueueLength": "10"}}]);
    json!({"apiVersion": "keda.sh/v1alpha1", "kind": "ScaledObject", "metadata": {"name": "worker"}, "spec": spec})
}

fn cpa(config: Value) -> Sandbox {
    with(&json!({"config": config, "options": {"target": "deployment/coredns"}}))
}

/// The situations named `METRIC-PERCENT-at-REPLICAS` sit on either side of each threshold.
#[test]
fn thresholds_separate_the_values_that_moved_the_real_controller_from_those_that_did_not() {
    let mut compared = 0;
    for case in recording("situations") {
        let words: Vec<_> = case["name"].as_str().unwrap().split('-').collect();
        let [metric, percent, "at", replicas] = words[..] else { continue };
        let (percent, replicas): (i64, i64) = (percent.parse().unwrap(), replicas.parse().unwrap());
        let flags = format!("--set controller.kubernetesVersion={}", case["kubernetesVersion"].as_str().unwrap());
        let edges = edges(&with(&case["hpa"]).ask(&arguments(&flags)), metric, replicas);
        let counts =
            case["syncs"].as_array().unwrap().iter().map(|sync| sync["expected"]["replicas"].as_i64().unwrap());
        let moved = counts.map(|count| count - replicas).find(|change| *change != 0).unwrap_or(0);
        let rises = edges[0].as_i64().is_some_and(|up| percent >= up);
        let falls = edges[1].as_i64().is_some_and(|down| percent <= down);
        assert_eq!((rises, falls), (moved > 0, moved < 0), "{} against {edges}", case["name"]);
        compared += 1;
    }
    assert_eq!(compared, 32);
}

#[test]
fn a_shared_total_has_thresholds_in_milli_units_and_none_at_a_bound() {
    let answer = example("paced-queue").ask(&arguments(""));
    assert_eq!(edges(&answer, "queue", 2), json!([66_001, null]));
    assert_eq!(edges(&answer, "queue", 5), json!([165_001, 120_000]));
    assert_eq!(edges(&answer, "queue", 20), json!([null, 539_999]));
}

#[test]
fn ramps_follow_the_windows_and_policies() {
    // Up: 1m of window, then five steps of 4 a minute apart. Down by the lesser of 3 and 25%:
    // 17, 14, 11, 8, 6, 4, 3, 2 after 2m of window.
    let answer = example("paced-queue").ask(&arguments(""));
    assert_eq!((&answer["secondsToMax"], &answer["secondsToMin"]), (&json!(300.0), &json!(540.0)));
    assert_says(&with(&cpu_hpa(1, 10, 50)), "", &["4 at 15s, 8 at 30s, 10 at 45s", "10 → 1 takes 5m."]);
}

#[test]
fn a_direction_that_cannot_move_has_no_threshold_and_no_ramp() {
    let mut hpa = cpu_hpa(1, 10, 50);
    hpa["spec"]["behavior"] = json!({"scaleDown": {"selectPolicy": "Disabled"}});
    let answer = with(&hpa).ask(&arguments(""));
    assert_eq!((edges(&answer, "cpu", 5), &answer["secondsToMin"]), (json!([56, null]), &Value::Null));

    hpa["spec"]["minReplicas"] = json!(0);
    hpa["spec"]["metrics"] =
        json!([{"type": "External", "external": {"metric": {"name": "q"}, "target": {"type": "Value", "value": "5"}}}]);
    hpa["spec"]["behavior"] =
        json!({"scaleUp": {"policies": [{"type": "Percent", "value": 100, "periodSeconds": 15}]}});
    assert_says(&with(&hpa), "", &["0 → 10 never happens"]);
}

#[test]
fn a_huge_maximum_is_abridged() {
    let mut hpa = cpu_hpa(1, 2_000_000_000, 50);
    hpa["spec"]["behavior"] = json!({"scaleUp": {"policies": [{"type": "Pods", "value": 1, "periodSeconds": 1800}]}});
    let sandbox = with(&hpa);
    assert_says(&sandbox, "", &["takes more than", "Some counts are left out"]);
    assert!(sandbox.call(&arguments("")).stdout.lines().count() < 50);
    assert_says(&sandbox, "--replicas 123456", &["123456     ≥ 56% → 123457"]);
}

#[test]
fn given_values_ask_for_a_count_within_the_bounds() {
    let sandbox = with(&cpu_hpa(2, 30, 50));
    for (flags, replicas) in [
        ("--replicas 10 --metric cpu=80%", 16),
        ("--replicas 10 --metric 55.9%", 10),
        ("--replicas 2 --metric cpu=500%", 20),
        ("--replicas 10 --metric cpu=900%", 30),
        ("--replicas 10 --metric cpu=0%", 2),
        // 8 × 80% over 10 pods is 64%.
        ("--replicas 10 --metric cpu=80% --unready 2", 13),
        // 8 × 10% and 2 × 100% over 10 pods is 28%.
        ("--replicas 10 --metric cpu=10% --missing 2", 6),
        ("--replicas 10 --metric cpu=unknown", 10),
        ("--replicas 0 --metric cpu=80%", 0),
        ("--replicas 40 --metric cpu=80%", 30),
    ] {
        assert_eq!(sandbox.ask(&arguments(flags))["replicas"], replicas, "{flags}");
    }
}

#[test]
fn it_names_the_winner_and_what_would_move_the_count() {
    let sandbox = example("cpu-and-memory");
    let says = [
        "It stays at 2 replicas: memory asks for 2",
        "0.725 × 2 pods = 1.45, rounded up to 2",
        "cpu ≤ 25% (met, at 15%) and memory ≤ 40% (now 58%), for 5m",
    ];
    assert_says(&sandbox, "--replicas 2 --metric cpu=15% --metric memory=58%", &says);
    assert_says(
        &sandbox,
        "--replicas 4 --metric cpu=5% --metric memory=unknown",
        &["It stays at 4 replicas: memory cannot be read"],
    );
    let partial = sandbox.call(&arguments("--replicas 4 --metric cpu=5%"));
    assert!(partial.stdout.contains("from 4 to 1") && partial.stderr.contains("memory is left out"), "{partial:?}");
}

#[test]
fn a_total_may_be_given_whole_or_per_pod() {
    let sandbox = example("paced-queue");
    for value in ["450", "150/pod"] {
        let answer = sandbox.ask(&arguments(&format!("--replicas 3 --metric queue={value}")));
        assert_eq!((&answer["replicas"], &answer["firstStep"]), (&json!(15), &json!(7)));
    }
}

#[test]
fn an_amount_becomes_a_percentage_of_the_templates_request() {
    let container = |name, cpu| json!({"name": name, "resources": {"requests": {"cpu": cpu}}});
    let deployment = json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"},
        "spec": {"template": {"spec": {"containers": [container("web", "400m"), container("proxy", "100m")]}}}});
    let sandbox = with(&json!({"apiVersion": "v1", "kind": "List", "items": [cpu_hpa(1, 30, 50), deployment]}));
    assert_eq!(sandbox.ask(&arguments("--replicas 10 --metric cpu=400m"))["replicas"], 16);
    assert_says(&sandbox, "", &["which is 250m a pod"]);
}

#[test]
fn a_dump_is_explained_from_its_own_status() {
    let sandbox = example("live-dump");
    assert_says(
        &sandbox,
        "",
        &["21% ÷ 60% = 0.35", "from 8 to 3", "it is held at 8 replicas: a higher", "still in the scale-down window"],
    );
    assert_eq!(sandbox.ask(&arguments("--metric cpu=75%"))["replicas"], 10);
}

#[test]
fn unusable_values_are_refused_with_a_remedy() {
    let sandbox = example("cpu-and-memory");
    for (flags, told) in [
        ("--metric cpu=80%", "--replicas"),
        ("--replicas 2 --metric cpu=80", "cpu=50%"),
        ("--replicas 2 --metric memroy=80%", "did you mean `memory`"),
        ("--replicas 2 --metric 80%", "NAME=VALUE"),
        ("--replicas 2 --metric cpu=-5%", "negative"),
        ("--replicas 2 --metric cpu=1% --metric cpu=2%", "twice"),
        ("--replicas 2 --metric cpu=80% --unready 2 --missing 1", "more than the 2 pods"),
        ("--replicas 2 --unready 1", "--metric"),
        ("--nodes 3", "CPA"),
    ] {
        let refusal = sandbox.refusal(&arguments(flags));
        assert!(refusal.contains(told), "{flags}: {refusal}");
    }
}

#[test]
fn a_linear_cpa_shows_both_terms_and_the_nearest_changes() {
    let sandbox = cpa(json!({"linear": {"coresPerReplica": 256, "nodesPerReplica": 16, "max": 10}}));
    let says = [
        "3 replicas: the term for 40 nodes",
        "40 ÷ 16 nodesPerReplica = 2.5, rounded up to 3",
        "2 at 32 nodes, and to 4 at 49 nodes",
        "4 at 769 cores",
    ];
    assert_says(&sandbox, "--nodes 40 --cores 320", &says);
    assert_eq!(sandbox.ask(&arguments("--nodes 1 --cores 256.1"))["replicas"], 2);
    assert_says(&sandbox, "--nodes 40 --cores 640", &["cannot fall unless both do"]);
    assert_says(&sandbox, "", &["17 to 32", "145 or more"]);
}

#[test]
fn a_ladder_that_returns_to_a_count_keeps_each_rung() {
    let answer = cpa(json!({"ladder": {"nodesToReplicas": [[3, 1], [10, 5], [12, 1]]}})).ask(&arguments(""));
    let range = |from, to: Value, replicas| json!({"from": from, "to": to, "replicas": replicas});
    assert_eq!(
        answer["nodeRanges"],
        json!([range(1, json!(9), 1), range(10, json!(11), 5), range(12, Value::Null, 1)])
    );
}

#[test]
fn keda_wakes_and_cools_down_past_its_hpa() {
    let sandbox = with(&scaled_object(json!({"maxReplicaCount": 30})));
    assert_says(&sandbox, "", &["keda-hpa-worker", "jobs is above 10", "after 5m", "> 55 → 2"]);
    for (flags, replicas) in [
        ("--replicas 0 --metric jobs=10", 0),
        ("--replicas 0 --metric jobs=400", 8),
        ("--replicas 5 --metric jobs=10", 0),
    ] {
        assert_eq!(sandbox.ask(&arguments(flags))["replicas"], replicas, "{flags}");
    }
    let never_zero = with(&scaled_object(json!({"minReplicaCount": 2})));
    assert_eq!(never_zero.ask(&arguments("--replicas 5 --metric jobs=10"))["replicas"], 2);
}

#[test]
fn values_go_to_the_autoscaler_that_they_suit() {
    let sandbox = cpa(json!({"linear": {"nodesPerReplica": 2}}));
    sandbox.write("hpa.json", cpu_hpa(1, 30, 50).to_string());
    assert_eq!(sandbox.ask(&arguments("-f hpa.json --nodes 9"))["replicas"], 5);
    assert_eq!(
        sandbox.ask(&arguments("-f hpa.json --replicas 10 --metric cpu=300m --set workload.requests.cpu=250m"))["replicas"],
        24
    );
}

#[test]
fn no_answer_rests_on_a_value_that_was_left_out() {
    let both = cpa(json!({"linear": {"nodesPerReplica": 2, "coresPerReplica": 4}}));
    assert!(both.refusal(&arguments("--nodes 9")).contains("add --cores"));
    let says = ["unless more is asked for by memory"];
    assert_says(&example("cpu-and-memory"), "--replicas 6 --metric cpu=10%", &says);
}

#[test]
fn two_hpas_on_one_workload_do_not_follow_a_given_value() {
    let mut second = cpu_hpa(1, 30, 50);
    second["metadata"]["name"] = json!("second");
    let sandbox = with(&json!([cpu_hpa(1, 30, 50), second]));
    assert_eq!(sandbox.ask(&arguments("--workload second --replicas 4 --metric cpu=100%"))["replicas"], 4);
}

#[test]
fn a_dump_without_values_is_explained_by_its_conditions() {
    let mut hpa = cpu_hpa(1, 10, 50);
    hpa["status"] = json!({"desiredReplicas": 0, "conditions": [
        {"type": "AbleToScale", "status": "False", "reason": "FailedGetScale", "message": "web not found"}]});
    let sandbox = with(&hpa);
    assert_says(&sandbox, "", &["it is not scaling: it cannot find its target", "web not found"]);
    assert!(sandbox.refusal(&arguments("--metric cpu=80%")).contains("--replicas"));
}

#[test]
fn a_dump_that_its_values_contradict_says_so_first() {
    let mut hpa = cpu_hpa(1, 30, 50);
    hpa["status"] = json!({"currentReplicas": 10, "desiredReplicas": 10,
        "currentMetrics": [{"type": "Resource", "resource": {"name": "cpu", "current": {"averageUtilization": 80}}}]});
    let shown = with(&hpa).call(&arguments("")).stdout;
    let places = ["it wants 10 replicas", "--unready N", "from 10 to 16"].map(|part| shown.find(part));
    assert!(places[0].is_some() && places.is_sorted(), "{shown}");
    // Four starting pods at 0% bring the average to 48%.
    assert!(!with(&hpa).call(&arguments("--unready 4")).stdout.contains("do not give"));
}
