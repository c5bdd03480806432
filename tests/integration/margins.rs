//! `tune` with its margins: it does as well as today in each trial, and is honest about why it saves no more.

use crate::harness::{Sandbox, assert_near, cpu_hpa, memory_hpa, merged, plain_scenario};
use serde_json::{Value, json};

/// Two hours in which the load climbs from 400 to 1,200 requests a second and falls again, at a target of 30%.
fn generous(changes: Value) -> Sandbox {
    let load = json!({"shapes": [{"wave": {"mean": 800, "amplitude": 400, "period": "2h"}}]});
    let scenario =
        json!({"duration": "2h", "manifests": [cpu_hpa(4, 60, 30)], "load": load, "workload": {"cpuCeiling": 2}});
    let sandbox = Sandbox::new();
    sandbox.write("s.json", merged(merged(plain_scenario(), scenario), changes).to_string());
    sandbox
}

fn tune(sandbox: &Sandbox, flags: &[&str]) -> Value {
    sandbox.ask(&[&["tune", "s.json", "-o", "tuned", "--write", "summary", "--seeds", "1"], flags].concat())
}

fn flat(rate: u32, hpa: Value) -> Value {
    json!({"duration": "20m", "load": {"shapes": [{"constant": rate}]}, "manifests": [hpa]})
}

#[test]
fn the_winner_does_as_well_in_trials_that_are_made_by_hand() {
    let sandbox = generous(json!({}));
    let answer = tune(&sandbox, &[]);
    assert!(answer["verdict"] == "saving" && answer["savingPercent"].as_f64().unwrap() > 50.0, "{}", answer["set"]);
    for trial in [
        "seed=0",
        "load.shapes=[{wave: {mean: 1000, amplitude: 500, period: 2h}}]",
        "events=[{at: 1h, killPods: 33%}]",
        "events=[{at: 1h, rollout: {}}]",
        "workload.cpuCeiling=1",
        "load.shapes=[{wave: {mean: 800, amplitude: 400, period: 2h}}, {points: [[0, 0], [1h, 600], [90m, 0]]}]",
    ] {
        let run = |more: &[&str]| sandbox.ask(&[&["run", "s.json", "--write", "none", "--set", trial], more].concat());
        let (today, tuned) = (run(&[]), run(&["-f", "tuned/hpa.yaml"]));
        let more = |key: &str| tuned[key].as_f64().unwrap() - today[key].as_f64().unwrap();
        assert!(more("overloadedSeconds") <= 30.0 && more("failedPercent") <= 0.01, "{trial}");
    }
}

#[test]
fn it_names_the_trial_that_stops_it_and_a_scenario_can_leave_that_out() {
    // Nine pods would do at 85%. With a third gone for 45 s, the rest must serve 750 a second: 8 of 12.
    let changes =
        merged(flat(750, cpu_hpa(2, 60, 30)), json!({"workload": {"cpuCeiling": 1, "startup": {"ready": "45s"}}}));
    let sandbox = generous(changes);
    let held = tune(&sandbox, &["--margins", "{deploy: false, surge: none}"]);
    assert_eq!(json!([held["best"]["lowestReplicas"], held["heldBy"][0]["trial"]]), json!([12, "zoneLoss"]));
    let free = tune(&sandbox, &["--margins", "{deploy: false, surge: none, zoneLoss: none}"]);
    // Half as much again is 1,125 a second at once, which takes twelve pods.
    let surged = tune(&sandbox, &["--margins", "{deploy: false, zoneLoss: none}"]);
    assert_eq!(json!([surged["best"]["lowestReplicas"], surged["heldBy"][0]["trial"]]), json!([12, "surge"]));
    assert_eq!(json!([free["best"]["lowestReplicas"], free["trials"].as_array().unwrap().len()]), json!([9, 3]));
    assert!(sandbox.refusal(&["tune", "s.json", "--margins", "{zoneLoss: 33}"]).contains("20%"));
}

#[test]
fn it_keeps_the_floors_unless_today_or_the_user_is_beyond_them() {
    let set = |min, flags: &[&str]| tune(&generous(flat(10, cpu_hpa(min, 60, 50))), flags)["set"].clone();
    assert_eq!([set(10, &[]), set(1, &[])], [json!({"min": 2}), json!({})]);
    assert_eq!(set(10, &["--vary", "min=1..10", "--margins", "{zoneLoss: none}"]), json!({"min": 1}));
}

#[test]
fn a_small_saving_is_left_and_the_answer_fits_a_screen() {
    // 84% needs 30 pods for this load, and 85% needs 29.
    let sandbox =
        generous(merged(flat(2450, cpu_hpa(2, 60, 84)), json!({"margins": {"zoneLoss": "none", "deploy": false}})));
    let done = sandbox.call(&["tune", "s.json", "--write", "none"]);
    assert!(
        done.status == 0 && done.stdout.contains("Leave it: the best that passes the trials saves only 3.3%"),
        "{done:?}"
    );
    assert!(generous(json!({})).call(&["tune", "s.json", "--seeds", "1"]).stdout.lines().count() <= 40);
}

#[test]
fn a_configuration_that_fails_is_mended_first_and_the_maximum_only_when_asked() {
    let sandbox = generous(merged(flat(1000, cpu_hpa(2, 4, 60)), json!({"workload": {"cpuCeiling": 1}})));
    let done = sandbox.call(&["tune", "s.json", "--write", "none"]);
    assert!(done.status == 0 && done.stdout.contains("Only a higher maximum would help web: with 16"), "{done:?}");
    let mended = tune(&sandbox, &["--vary", "all", "--vary", "max"]);
    assert_eq!(
        json!([mended["verdict"], mended["best"]["failedPercent"], mended["best"]["secondsAtMax"]]),
        json!(["mended", 0.0, 0.0])
    );
    assert!(mended["savingPercent"].as_f64().unwrap() < -150.0);
}

#[test]
fn the_exit_status_follows_the_requirements_alone() {
    // One pod is below the floor of two.
    let sandbox = generous(flat(10, cpu_hpa(4, 60, 50)));
    let done = sandbox.call(&["tune", "s.json", "--require", "peakReplicas<=1", "--write", "none", "--budget", "200"]);
    assert!(done.status == 0 && done.stdout.contains("Nothing within the margins"), "{done:?}");
    assert_eq!(
        sandbox.call(&["tune", "s.json", "--require", "peakReplicas<1", "--write", "none", "--budget", "200"]).status,
        1
    );
}

#[test]
fn a_request_shrinks_until_full_nodes_would_starve_it() {
    // The load is 0.3 cores, and a minimum of two pods must bear it on their requests alone.
    let sandbox =
        generous(merged(flat(30, cpu_hpa(2, 2, 70)), json!({"margins": {"zoneLoss": "none", "deploy": false}})));
    let answer = tune(&sandbox, &["--vary", "requests"]);
    assert_eq!(
        json!([answer["set"], answer["heldBy"][0]["trial"]]),
        json!([{"workload.requests.cpu": "150m"}, "fullNodes"])
    );
    assert_near(answer["savingPercent"].as_f64().unwrap(), 85.0, 1e-9);
    let relative = ["--vary", "requests", "--set", "workload.cpuPerRequest=null", "--set", "workload.rpsAtRequest=100"];
    assert!(sandbox.refusal(&[&["tune", "s.json"][..], &relative].concat()).contains("workload.cpuPerRequest=10ms"));
}

#[test]
fn a_memory_metric_that_holds_the_pods_is_named_with_its_price() {
    let mut hpa = cpu_hpa(2, 10, 70);
    hpa["spec"]["metrics"].as_array_mut().unwrap().push(memory_hpa(2, 10, 70)["spec"]["metrics"][0].clone());
    let workload = json!({"workload": {"requests": {"memory": "1Gi"}, "memory": {"base": "1Gi"}}});
    let answer = tune(&generous(merged(flat(30, hpa), workload)), &[]);
    assert!(
        answer["remarks"][0].as_str().unwrap().contains("The memory metric holds pods of web"),
        "{}",
        answer["remarks"]
    );
}

#[test]
fn each_of_several_services_gets_the_advice_that_it_gets_alone() {
    let plain = plain_scenario();
    let service = |rate: u32| json!({"load": {"shapes": [{"constant": rate}]}, "workload": plain["workload"]});
    let api =
        merged(cpu_hpa(9, 60, 50), json!({"metadata": {"name": "api"}, "spec": {"scaleTargetRef": {"name": "api"}}}));
    let scenario = json!({"duration": "20m", "manifests": [cpu_hpa(2, 60, 30), api], "services": {"web": service(700), "api": service(20)}});
    let sandbox = Sandbox::new();
    let both = tune(sandbox.write("s.json", scenario.to_string()), &[]);
    let alone = tune(&sandbox, &["--workload", "web"]);
    assert_eq!(both["set"], json!({"services.web.target": alone["set"]["target"], "services.api.min": 2}));
    assert!(sandbox.call(&["tune", "s.json", "--seeds", "1"]).stdout.contains("min 9 → 2"));
}

#[test]
fn a_failed_calibration_comes_first_in_every_later_result() {
    // The replicas fall as the load rises.
    let rows: String =
        (0..200).map(|minute| format!("{},{},{}\n", 60 * minute, 100 + 5 * minute, 40 - minute / 6)).collect();
    let sandbox = Sandbox::new();
    sandbox.write("h.csv", format!("time,rps,replicas\n{rows}")).write("hpa.json", cpu_hpa(2, 60, 50).to_string());
    let history =
        ["--trace", "h.csv", "--column", "rps", "--replicas-column", "replicas", "--set", "workload.cpuPerRequest=1ms"];
    let doubt = sandbox.ask(&[&["calibrate", "-f", "hpa.json", "-o", "fit"][..], &history].concat())["doubt"].clone();
    let doubt = doubt.as_str().unwrap();
    assert!(doubt.starts_with("The calibration"), "{doubt}");
    for command in [
        &["run"][..],
        &["tune", "--budget", "50"],
        &["compare", "--variant", "a:min=3"],
        &["sweep", "--vary", "min=2,3"],
    ] {
        let done = sandbox.call(&[command, &["fit/scenario.yaml", "-o", "later", "--write", "html"]].concat());
        assert!(done.stdout.starts_with(doubt), "{done:?}");
        let report = sandbox.read("later/report.html");
        assert!(report.find(doubt).unwrap() < report.find("callout verdict").unwrap());
    }
    assert_eq!(sandbox.ask(&["run", "fit/scenario.yaml", "--write", "none"])["warnings"][0], doubt);
    assert!(
        sandbox
            .call(&["tune", "fit/scenario.yaml", "--budget", "50", "--markdown"])
            .stdout
            .starts_with("> **The calibration")
    );
}

#[test]
fn a_scaled_object_takes_the_place_of_its_workloads_hpa() {
    let scaled = json!({"apiVersion": "keda.sh/v1alpha1", "kind": "ScaledObject", "metadata": {"name": "other"}, "spec": {
        "scaleTargetRef": {"name": "web"}, "minReplicaCount": 1, "triggers": [{"type": "cpu", "metricType": "Utilization", "metadata": {"value": "80"}}]}});
    let sandbox = generous(flat(400, cpu_hpa(6, 60, 50)));
    let answer = sandbox.write("keda.json", scaled.to_string()).ask(&[
        "compare",
        "s.json",
        "--variant",
        "keda:manifests=keda.json",
        "--write",
        "none",
    ]);
    assert_eq!(answer["variants"][1]["meanReplicas"], 5.0);
}

#[test]
fn a_sale_is_met_with_a_minimum_and_the_bounded_figure_is_shown_in_each_trial() {
    // 2,000 requests a second at 8ms need 16 cores at once, and the maximum of 20 leaves no room for the margins.
    let sale = json!({"duration": "30m", "manifests": [crate::harness::cpu_hpa(3, 20, 70)],
        "load": {"shapes": [{"constant": 200}, {"spike": {"at": "10m", "height": 1800, "rise": "30s", "hold": "15m"}}]},
        "workload": {"requests": {"cpu": "500m"}, "limits": {"cpu": 1}, "cpuPerRequest": "8ms", "serviceTime": "40ms", "timeout": "1s", "retries": 2},
        "require": ["worstWindow.p99LatencySeconds <= 300ms"]});
    let sandbox = Sandbox::new();
    sandbox.write("sale.json", sale.to_string());
    let text =
        sandbox.call(&["tune", "sale.json", "--budget", "200", "--markdown", "--write", "summary", "-o", "out"]).stdout;
    let advice: serde_json::Value = serde_json::from_str(&sandbox.read("out/summary.json")).unwrap();
    assert!(advice["set"]["min"].as_f64().unwrap() > 16.0, "{}", advice["set"]);
    for words in ["Required: worstWindow.p99", "| p99 of the worst 5m |", "but not with 25% more load"] {
        assert!(text.contains(words), "{text}");
    }
}
