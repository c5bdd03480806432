//! `compare`: variants on the same load and draws.

use crate::harness::{Sandbox, assert_near, cpu_hpa, merged, plain_scenario};
use serde_json::{Value, json};

/// Eight pods hold the load until it falls to a quarter at 10m, which needs two.
fn falling(changes: Value) -> Sandbox {
    let scenario =
        merged(plain_scenario(), json!({"duration": "30m", "load": {"shapes": [{"points": [[0, 400], [600, 100]]}]}}));
    let sandbox = Sandbox::new();
    sandbox.write("s.json", merged(scenario, changes).to_string());
    sandbox
}

fn compare(sandbox: &Sandbox, flags: &[&str]) -> Vec<Value> {
    sandbox.ask(&[&["compare", "s.json", "-o", "out"], flags].concat())["variants"].as_array().unwrap().clone()
}

#[test]
fn a_longer_window_costs_its_idle_pods_and_parts_when_the_baseline_lets_go() {
    let variants = compare(&falling(json!({})), &["--variant", "patient:downWindow=600", "--variant", "same:min=2"]);
    let hours: Vec<_> = variants.iter().map(|variant| variant["podHours"].as_f64().unwrap()).collect();
    // Six pods stay five minutes longer.
    assert_near(hours[1] - hours[0], 0.5, 0.06);
    assert_eq!((&variants[0]["name"], hours[2], &variants[2]["parting"]), (&json!("baseline"), hours[0], &Value::Null));
    let parting = &variants[1]["parting"];
    assert_near(parting["atSeconds"].as_f64().unwrap(), 900.0, 0.02);
    assert_eq!((&parting["replicas"], &parting["baselineReplicas"]), (&json!(8), &json!(2)));
    assert!(parting["reason"].as_str().unwrap().contains("10m scale-down window"), "{parting}");
}

#[test]
fn flags_add_up_under_a_name_and_to_the_files_variants() {
    let sandbox = falling(json!({"variants": {"roomy": {"set": {"min": 5}}}}));
    sandbox.write("pr.json", cpu_hpa(3, 6, 50).to_string());
    let variants =
        compare(&sandbox, &["--variant", "pr:manifests=pr.json", "--variant", "roomy:max=7", "--variant", "pr:min=4"]);
    let bounds = |variant: &Value| json!([variant["name"], variant["lowestReplicas"], variant["peakReplicas"]]);
    assert_eq!(
        json!(variants.iter().map(bounds).collect::<Vec<_>>()),
        json!([["baseline", 2, 8], ["roomy", 5, 7], ["pr", 4, 6]])
    );
}

#[test]
fn one_timeline_holds_every_variants_metrics() {
    let sandbox = falling(json!({}));
    let per_pod =
        "rps:hpa.metrics=[{type: Pods, pods: {metric: {name: rps}, target: {type: AverageValue, averageValue: 50}}}]";
    compare(&sandbox, &["--variant", per_pod]);
    let rows = sandbox.table("out/timeline.csv").0;
    let cells = |row: usize| ["variant", "cpu_seen", "rps_seen"].map(|column| rows[row][column].clone());
    assert_eq!(
        (rows.len(), cells(1), cells(121)),
        (240, ["baseline", "50", ""].map(String::from), ["rps", "", "50"].map(String::from))
    );
    assert_eq!(sandbox.table("out/comparison.csv").numbers("peakReplicas"), [8.0, 8.0]);
}

#[test]
fn a_variant_that_misses_a_bound_fails_and_a_baseline_does_not() {
    let sandbox = falling(json!({"require": ["peakReplicas <= 7"]}));
    let call = |variant| sandbox.call(&["compare", "s.json", "--write", "none", "--variant", variant]);
    assert_eq!(call("mended:max=7").status, 0);
    let done = call("idle:min=10");
    assert!(done.status == 1 && done.stdout.contains("peakReplicas <= 7: it is 10, 3 too high"), "{done:?}");
}

#[test]
fn a_variants_own_warning_comes_once_with_its_name() {
    let flags =
        ["--variant", "a:downWindow=60", "--variant", "b:downWindow=90", "--variant", "c:min=3", "--seeds", "3"];
    let done = falling(json!({})).call(&[&["compare", "s.json", "--write", "none"], &flags[..]].concat());
    assert_eq!(done.stderr.matches("first `behavior`").count(), 1, "{done:?}");
    assert!(done.stderr.contains("warning: a, b: "), "{done:?}");
}

#[test]
fn ranges_are_those_of_the_runs_on_each_seed() {
    let sandbox = falling(json!({"seed": 5, "load": {"noise": {"sigma": 0.2}}}));
    let run = |seed| sandbox.ask(&["run", "s.json", "--write", "none", "--set", seed])["podHours"].as_f64().unwrap();
    let mut hours = ["seed=5", "seed=6", "seed=7"].map(run);
    hours.sort_by(f64::total_cmp);
    let variants = compare(&sandbox, &["--variant", "idle:min=30", "--seeds", "3", "--write", "none"]);
    let range = &variants[0]["overSeeds"]["podHours"];
    assert!(hours[0] < hours[2] && range["lowest"] == hours[0] && range["highest"] == hours[2], "{range} {hours:?}");
    assert_eq!(variants[1]["overSeeds"]["podHours"]["withinNoise"], false);
}

#[test]
fn a_name_stays_text_in_markdown() {
    let done = falling(json!({})).call(&["compare", "s.json", "--markdown", "--variant", "<b>|[x](y)@all:min=3"]);
    assert!(done.stdout.contains(r"| baseline | &lt;b&gt;\|\[x\](y)@&#8203;all |"), "{}", done.stdout);
    assert!(!done.stdout.contains("<b>") && !done.stdout.contains("@all"));
}

#[test]
fn a_linear_cpa_is_set_against_a_ladder() {
    let values = |config: Value| json!({"config": config, "options": {"target": "deployment/dns"}}).to_string();
    let scenario = json!({"duration": "20m", "manifests": ["linear.json"],
        "cluster": {"coresPerNode": 4, "nodes": {"shapes": [{"points": [[0, 20], [600, 60]]}]}}});
    let sandbox = Sandbox::new();
    sandbox
        .write("s.json", scenario.to_string())
        .write("linear.json", values(json!({"linear": {"nodesPerReplica": 10}})));
    sandbox.write("ladder.json", values(json!({"ladder": {"nodesToReplicas": [[1, 2], [50, 4]]}})));
    let parting = &compare(&sandbox, &["--variant", "ladder:manifests=ladder.json"])[1]["parting"];
    assert_eq!(json!([parting["atSeconds"], parting["replicas"], parting["baselineReplicas"]]), json!([600.0, 4, 6]));
    assert!(parting["reason"].as_str().unwrap().contains("step at 50"), "{parting}");
}

#[test]
fn what_cannot_be_compared_is_refused() {
    let sandbox = falling(json!({}));
    sandbox.write("out/summary.json", cpu_hpa(3, 6, 50).to_string());
    for (variant, problem) in [
        ("min=3", "a name, `:` and a setting"),
        ("baseline:min=3", "rename it"),
        ("big:min=99", "variant `big`"),
        ("pr:manifests=out/summary.json", "one of the inputs"),
    ] {
        let refusal = sandbox.refusal(&["compare", "s.json", "-o", "out", "--variant", variant]);
        assert!(refusal.contains(problem), "{refusal}");
    }
    assert!(sandbox.refusal(&["compare", "s.json"]).contains("--variant"));
}

#[test]
fn a_changed_manifest_is_shown_as_a_diff_and_a_comment_has_what_was_given() {
    let sandbox = falling(json!({"name": "a```b"}));
    sandbox.write("pr.json", cpu_hpa(3, 6, 75).to_string());
    let flags = ["compare", "s.json", "--write", "none", "--variant", "pr:manifests=pr.json"];
    let (text, comment) = (sandbox.call(&flags).stdout, sandbox.call(&[&flags[..], &["--markdown"]].concat()).stdout);
    for shown in [&text, &comment] {
        assert!(shown.contains("What pr changes") && shown.contains("averageUtilization: 75"), "{shown}");
    }
    assert!(comment.contains("\n````yaml\n") && comment.contains("points:"), "{comment}");
}

#[test]
fn a_changed_workload_is_shown_as_a_diff_without_its_environment() {
    let deployment = |limit: &str| {
        let container = json!({"name": "app", "env": [{"name": "TOKEN", "value": limit.repeat(2)}], "resources": {"limits": {"memory": limit}}});
        let name = &cpu_hpa(1, 1, 1)["spec"]["scaleTargetRef"]["name"];
        json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name}, "spec": {"template": {"spec": {"containers": [container]}}}})
    };
    let sandbox = falling(json!({}));
    sandbox.write("old.json", deployment("1Gi").to_string()).write("pr.json", deployment("2Gi").to_string());
    let shown = sandbox
        .call(&["compare", "s.json", "-f", "old.json", "--write", "none", "--variant", "pr:manifests=pr.json"])
        .stdout;
    let changed =
        |sign: char, limit: &str| shown.lines().any(|line| line.trim().starts_with(sign) && line.ends_with(limit));
    assert!(changed('-', "memory: 1Gi") && changed('+', "memory: 2Gi") && !shown.contains("2Gi2Gi"), "{shown}");
}

#[test]
fn a_guessed_capacity_is_warned_of_once() {
    let sandbox = Sandbox::new();
    let scenario =
        json!({"duration": "10m", "manifests": [cpu_hpa(2, 10, 50)], "load": {"shapes": [{"constant": 100}]}});
    sandbox.write("s.json", scenario.to_string());
    let done = sandbox.call(&["compare", "s.json", "--write", "none", "--variant", "a:min=3"]);
    assert_eq!(done.stderr.matches("can serve is a guess").count(), 1, "{done:?}");
}

#[test]
fn where_nothing_times_out_the_safest_is_the_one_with_the_shortest_wait() {
    // Pods serve 100 a second. Two are overloaded for 1m, and wait 4m; five for 11m, and wait 1m6s.
    let sandbox = Sandbox::new();
    let scenario = json!({"duration": "30m", "manifests": [cpu_hpa(5, 5, 50)],
        "workload": {"requests": {"cpu": 1}, "limits": {"cpu": 1}, "cpuPerRequest": "10ms", "timeout": "never"},
        "load": {"shapes": [{"points": [[0, 550], [660, 0]]}]},
        "variants": {"brief": {"set": {"min": 2, "max": 2, "load.shapes": [{"points": [[0, 1000], [60, 0]]}]}}}});
    sandbox.write("s.json", scenario.to_string());
    let done = sandbox.call(&["compare", "s.json", "--write", "none"]);
    assert!(done.stdout.contains("brief is the cheapest, and baseline the safest"), "{done:?}");
}
