//! `--expect`: the plan for a known event.

use crate::fleet;
use crate::harness::{Sandbox, assert_near, cpu_hpa, merged, plain_scenario};
use serde_json::{Value, json};

const EVENT: [&str; 6] = ["--expect", "3x", "--from", "2026-11-27T09:00", "--for", "2d"];

/// Usually 400 requests a second run on 8 pods. At the event 24 pods are at their target, and 12 are full.
fn planned(sandbox: &Sandbox, changes: Value, flags: &[&str]) -> Value {
    sandbox.write("s.json", merged(plain_scenario(), changes).to_string());
    sandbox.ask(&[&["tune", "s.json", "-o", "out", "--write", "summary"][..], &EVENT, flags].concat())["event"].take()
}

fn limits(workload: &Value) -> Vec<(&str, f64)> {
    let all = workload["givesOut"].as_array().unwrap().iter();
    all.map(|it| (it["limit"].as_str().unwrap(), it["multiple"].as_f64().unwrap())).collect()
}

fn quota(hard: Value) -> Value {
    json!({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "team"}, "spec": {"hard": hard}})
}

#[test]
fn it_gives_what_gives_out_the_bounds_the_times_and_the_cost() {
    let sandbox = Sandbox::new();
    let changes = json!({"manifests": [cpu_hpa(2, 12, 50)], "price": {"cpuHour": 0.05}, "workload": {"startup": {"ready": "3m"}}});
    let event = planned(&sandbox, changes, &["--time-zone", "Europe/Berlin"]);
    let web = &event["workloads"][0];
    let [("maximum", 1.5), ("startup", startup)] = limits(web)[..] else { panic!("{web}") };
    // Eight pods are full at twice the load, and requests may wait ten seconds for more.
    assert!((2.0..2.4).contains(&startup), "{startup}");
    assert_eq!((&web["set"]["max"], &web["undo"]), (&json!(30), &json!({"min": 2, "max": 12})));
    assert!((11..=12).contains(&web["set"]["min"].as_u64().unwrap()), "{web}");
    assert_eq!([&event["applyAt"], &event["takeBackAt"]], ["2026-11-27T07:30:00Z", "2026-11-29T08:30:00Z"]);
    assert_near(event["cost"]["event"].as_f64().unwrap(), 24.0 * 48.0 * 0.05, 1e-6);
    assert_near(event["cost"]["usual"].as_f64().unwrap(), 8.0 * 48.0 * 0.05, 1e-6);

    let jump = ["--set", "load.shapes=[{points: [[0s, 400], [5m, 1200]]}]", "--require", "failedPercent<=0.01"];
    assert_eq!(sandbox.call(&[&["run", "s.json"][..], &jump].concat()).status, 1);
    assert_eq!(sandbox.call(&[&["run", "s.json", "-f", "out/hpa.yaml"][..], &jump].concat()).status, 0);
    assert!(sandbox.read("out/undo.yaml").contains("maxReplicas: 12"));
}

#[test]
fn a_workload_with_room_needs_nothing_unless_that_room_is_unproven() {
    let roomy = json!({"manifests": [cpu_hpa(24, 60, 50)]});
    let web = &planned(&Sandbox::new(), roomy.clone(), &[])["workloads"][0];
    assert_eq!((&web["givesOutFirst"], &web["set"]), (&Value::Null, &json!({})));
    // 1,200 requests a second, at 1.25 times 20 a pod.
    let web = &planned(&Sandbox::new(), merged(roomy, json!({"workload": {"provenLoad": 20}})), &[])["workloads"][0];
    assert_eq!((&web["givesOutFirst"], &web["set"]), (&json!("provenLoad"), &json!({"min": 48})));
}

#[test]
fn a_quota_and_the_nodes_give_out_where_their_room_ends() {
    let pod = json!({"containers": [{"name": "app", "resources": {"requests": {"cpu": 1}}}]});
    let web = json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}, "spec": {"template": {"spec": pod}}});
    let changes = json!({"manifests": [cpu_hpa(2, 60, 50), web, quota(json!({"requests.cpu": 10}))],
        "cluster": {"coresPerNode": 4, "autoscaler": {"max": 3, "provisionTime": "20m"}}});
    let event = planned(&Sandbox::new(), changes, &[]);
    assert_eq!(limits(&event["workloads"][0])[..2], [("quota", 1.25), ("nodes", 1.5)]);
    assert_eq!((&event["quotas"][0]["set"], &event["podsWithoutANode"]), (&json!("30"), &json!(12)));
    // Twice the 20 minutes of a node and the start of a pod, in quarters of an hour.
    assert_eq!(event["applyAt"], "2026-11-27T08:15:00Z");
}

#[test]
fn a_bound_that_is_kept_is_asked_for_and_not_set() {
    let hpa = merged(cpu_hpa(2, 10, 50), json!({"metadata": {"annotations": {"hpasim/keep": "max"}}}));
    let web = &planned(&Sandbox::new(), json!({"manifests": [hpa]}), &[])["workloads"][0];
    let reason = web["reason"].as_str().unwrap();
    assert!(web["set"]["max"].is_null() && reason.contains("maximum of 30") && reason.contains("still fail"), "{web}");
}

#[test]
fn an_event_that_makes_no_sense_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.write("s.json", plain_scenario().to_string());
    for (flags, named) in [
        (&["--expect", "0.5x", "--from", "2026-11-27", "--for", "2d"][..], "--expect"),
        (&["--expect", "3x", "--from", "2d", "--for", "2d"], "--from"),
        (&["--expect", "3x", "--from", "2026-11-27", "--for", "0s"], "--for"),
        (&["--expect", "3x", "--for", "2d"], "--from"),
        (&["--expect", "3x", "--from", "2026-11-27", "--for", "2d", "--edit"], "--edit"),
    ] {
        assert!(sandbox.refusal(&[&["tune", "s.json"], flags].concat()).contains(named), "{flags:?}");
    }
}

#[test]
fn the_workloads_of_a_fleet_share_their_quota_and_one_in_doubt_gets_no_plan() {
    let sandbox = Sandbox::new();
    sandbox.write("quota.json", quota(json!({"pods": 100})).to_string());
    let audit = [
        "audit",
        "--recorded",
        fleet::first_days(&sandbox),
        "-f",
        "quota.json",
        "--min-history",
        "20h",
        "--write",
        "none",
    ];
    let answer = sandbox.ask(&[&audit[..], &EVENT].concat());
    let workloads = answer["event"]["workloads"].as_array().unwrap();
    let peaks: Vec<_> = workloads.iter().map(|it| it["peakReplicas"]["event"].as_f64().unwrap()).collect();
    assert!(peaks.iter().all(|peak| *peak < 100.0), "{peaks:?}");
    assert_eq!(answer["event"]["quotas"][0]["set"], (1.25 * peaks.iter().sum::<f64>()).ceil().to_string());

    let row = |name: &str| answer["workloads"].as_array().unwrap().iter().find(|it| it["name"] == name).unwrap();
    assert_eq!((&row("reports")["verdict"], &row("reports")["set"]), (&json!("unknown"), &json!({})));
    // It needs five cores today and has four pods of one, so it cannot do with fewer than fifteen.
    assert!(row("checkout")["set"]["max"].as_u64().unwrap() >= 15, "{}", row("checkout"));
}

#[test]
fn with_priced_nodes_the_cost_is_their_bill() {
    let types = json!([{"name": "small", "cpu": 4, "memory": "16Gi", "price": 0.25}]);
    let cluster = json!({"instanceTypes": types, "groups": [{"type": "small", "min": 1, "max": 20}], "autoscaler": {}});
    let event = planned(&Sandbox::new(), json!({"duration": "4h", "cluster": cluster}), &[]);
    // Eight pods fill two nodes, and 24 fill six.
    assert_near(event["nodeCost"]["usual"].as_f64().unwrap(), 2.0 * 0.25 * 48.0, 0.02);
    assert_near(event["nodeCost"]["event"].as_f64().unwrap(), 6.0 * 0.25 * 48.0, 0.1);
}
