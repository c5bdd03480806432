//! `tune --margins none`: the cheapest configuration within the bounds, as a manifest.

use crate::harness::{Sandbox, assert_near, cpu_hpa, merged, plain_scenario};
use serde_json::{Value, json};

/// An HPA that keeps 12 pods for a load that 4 can serve.
fn wasteful(changes: Value) -> Sandbox {
    let hpa =
        merged(cpu_hpa(12, 30, 50), json!({"metadata": {"labels": {"team": "shop"}, "annotations": {"owner": "007"}}}));
    let scenario =
        merged(plain_scenario(), json!({"manifests": [hpa], "require": ["overloadedSeconds <= 0"], "margins": "none"}));
    let sandbox = Sandbox::new();
    sandbox.write("s.json", merged(scenario, changes).to_string());
    sandbox
}

/// Also holds the written manifest to the figures that were promised.
#[track_caller]
fn tune(sandbox: &Sandbox, flags: &[&str]) -> Value {
    let answer =
        sandbox.ask(&[&["tune", "s.json", "-o", "tuned", "--write", "summary", "--budget", "300"], flags].concat());
    let again = sandbox.ask(&["run", "s.json", "-f", "tuned/hpa.yaml", "--write", "none"]);
    assert_eq!(again["workloads"], answer["best"]["workloads"]);
    answer
}

#[test]
fn it_finds_the_fewest_pods_and_changes_no_more_than_that_takes() {
    let sandbox = wasteful(json!({}));
    let answer = tune(&sandbox, &[]);
    // The highest target tried is 90%, at which 400 requests a second need 5 pods.
    assert_near(answer["best"]["meanReplicas"].as_f64().unwrap(), 5.0, 1e-9);
    assert_eq!(answer["set"].as_object().unwrap().keys().collect::<Vec<_>>(), ["target", "min"]);
    assert!(answer["runs"].as_u64().unwrap() <= 300);
    assert_near(answer["moreLoad"]["best"]["requests"].as_f64().unwrap(), 1.2 * 400.0 * 1200.0, 1e-9);
    let manifest = sandbox.read("tuned/hpa.yaml");
    assert!(
        ["autoscaling/v2", "team: shop", "maxReplicas: 30"].iter().all(|part| manifest.contains(part)),
        "{manifest}"
    );
    assert_eq!(sandbox.call(&["check", "-f", "tuned/hpa.yaml"]).status, 0);
}

#[test]
fn the_winner_holds_on_each_seed_and_threads_do_not_change_it() {
    let sandbox = wasteful(json!({"load": {"noise": {"sigma": 0.2}}}));
    assert_eq!(tune(&sandbox, &["--jobs", "1"]), tune(&sandbox, &["--jobs", "3"]));
    for seed in 0..8 {
        let flags = ["run", "s.json", "-f", "tuned/hpa.yaml", "--write", "none", "--set", &format!("seed={seed}")];
        assert_eq!(sandbox.call(&flags).status, 0);
    }
}

#[test]
fn a_baseline_that_is_best_is_kept() {
    let answer = tune(&wasteful(json!({})), &["--require", "lowestReplicas>=12"]);
    assert_eq!((&answer["met"], &answer["set"]), (&json!(true), &json!({})));
}

#[test]
fn a_maximum_that_is_too_low_is_named_and_raised_only_when_asked() {
    let sandbox = wasteful(json!({"manifests": [cpu_hpa(1, 3, 50)]}));
    assert_eq!(tune(&sandbox, &["--vary", "min", "--vary", "max=3..6"])["set"], json!({"max": 4}));
    let done = sandbox.call(&["tune", "s.json", "-o", "tuned", "--budget", "60"]);
    assert!(
        done.status == 1
            && done.stdout.contains("at the maximum")
            && done.stdout.contains("Only a higher maximum would help web: with 5"),
        "{done:?}"
    );
    assert!(!sandbox.path("tuned/hpa.yaml").exists());
}

#[test]
fn a_long_run_shows_how_tuning_fares_on_time_it_did_not_see() {
    // The last third holds a step that nothing before it foretells.
    let load = json!({"shapes": [{"points": [[0, 400], ["10h", 1000]]}]});
    let sandbox = wasteful(json!({"duration": "12h", "controller": {"syncPeriod": "5m"}, "load": load}));
    let answer = tune(&sandbox, &["--vary", "min=8..12", "--seeds", "1"]);
    let unseen = &answer["unseenTime"];
    assert_eq!(
        json!([unseen["fromSeconds"], unseen["set"], answer["set"]]),
        json!([28_800.0, {"min": 8}, {"min": 10}])
    );
    assert!(
        unseen["tuned"]["overloadedSeconds"].as_f64().unwrap() > 0.0 && unseen["baseline"]["overloadedSeconds"] == 0.0
    );
}

#[test]
fn a_scaled_object_and_several_services_are_written_back() {
    let scaled = json!({"apiVersion": "keda.sh/v1alpha1", "kind": "ScaledObject", "metadata": {"name": "worker"}, "spec": {
        "scaleTargetRef": {"name": "worker"}, "minReplicaCount": 9, "maxReplicaCount": 30,
        "triggers": [{"type": "aws-sqs-queue", "metadata": {"queueLength": "50"}}]}});
    let plain = plain_scenario();
    let scenario = json!({"duration": "20m", "manifests": [cpu_hpa(12, 30, 50), scaled], "require": ["peakWaitSeconds <= 60"],
        "services": {"web": {"load": plain["load"], "workload": plain["workload"]},
            "worker": {"load": {"shapes": [{"constant": 10}]}, "workload": {"maxRpsPerPod": 5}}}});
    let sandbox = Sandbox::new();
    let answer = tune(sandbox.write("s.json", scenario.to_string()), &["--margins", "none"]);
    for name in ["web", "worker"] {
        let hours = |which: &str| answer[which]["workloads"][name]["podHours"].as_f64().unwrap();
        assert!(hours("best") < 0.7 * hours("baseline"), "{}", answer["set"]);
    }
    assert!(sandbox.read("tuned/hpa.yaml").contains("kind: ScaledObject"));
}

#[test]
fn a_cpa_is_written_back_in_the_form_it_came_in() {
    let values = json!({"config": {"linear": {"nodesPerReplica": 5}}, "options": {"target": "deployment/dns"}});
    let scenario = json!({"duration": "10m", "manifests": ["values.json"], "require": ["lowestReplicas >= 4"],
        "cluster": {"coresPerNode": 4, "nodes": {"shapes": [{"constant": 60}]}}});
    let sandbox = Sandbox::new();
    let config_map = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "dns-autoscaler"},
        "data": {"linear": values["config"]["linear"].to_string()}});
    for (written, mark) in [(values, "target: deployment/dns"), (config_map, "kind: ConfigMap")] {
        sandbox.write("s.json", scenario.to_string()).write("values.json", written.to_string());
        assert_eq!(tune(&sandbox, &[])["best"]["peakReplicas"], 4);
        assert!(sandbox.read("tuned/hpa.yaml").contains(mark));
    }
}

#[test]
fn the_winner_holds_whenever_the_scrapes_fall() {
    let load = json!({"shapes": [{"points": [[0, 200], [307, 500], [611, 900]]}]});
    let sandbox = wasteful(json!({"pipeline": {"offset": "0s"}, "load": load, "require": ["failedPercent <= 0.5"]}));
    tune(&sandbox, &[]);
    let flags = ["sweep", "s.json", "-f", "tuned/hpa.yaml", "--vary", "pipeline.offset=1s..13s:3s", "--write", "none"];
    let sweep = sandbox.ask(&flags);
    let met: Vec<_> = sweep["rows"].as_array().unwrap().iter().map(|row| &row["requirements"][0]["met"]).collect();
    // The offsets are 1, 4, 7, 10 and 13 seconds.
    assert_eq!(met, [true; 5]);
}

#[test]
fn it_refuses_to_guess_and_to_overwrite() {
    let refusal = |changes, flags: &[&str]| {
        let sandbox = wasteful(changes);
        sandbox.write("k8s/hpa.yaml", cpu_hpa(2, 9, 50).to_string()).refusal(&[&["tune", "s.json"], flags].concat())
    };
    assert!(refusal(json!({"require": []}), &[]).contains("--require 'failedPercent<=0.1'"));
    assert!(
        refusal(json!({"require": ["reversals <= 1"], "workload": {"cpuPerRequest": null}}), &[]).contains("a guess")
    );
    assert!(refusal(json!({}), &["-f", "k8s/hpa.yaml", "-o", "k8s"]).contains("one of the inputs"));
    assert!(refusal(json!({}), &["--vary", "all", "--vary", "mx=40,50"]).contains("mx"));
    assert!(refusal(json!({}), &["--vary", "seed"]).contains("no default values"));
}
