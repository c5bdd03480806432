//! ResourceQuotas in a run.

use crate::harness::{Sandbox, cpu_hpa, merged, plain_scenario, simulate};
use serde_json::{Value, json};

fn quota(hard: Value) -> Value {
    json!({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "team"}, "spec": {"hard": hard}})
}

fn workload(kind: &str, name: &str, spec: Value) -> Value {
    let pod = json!({"containers": [{"name": "app", "resources": {"requests": {"cpu": 1}}}]});
    json!({"apiVersion": "apps/v1", "kind": kind, "metadata": {"name": name}, "spec": merged(json!({"template": {"spec": pod}}), spec)})
}

fn hpa(kind: &str, name: &str) -> Value {
    merged(
        cpu_hpa(2, 60, 50),
        json!({"metadata": {"name": name}, "spec": {"scaleTargetRef": {"kind": kind, "name": name}}}),
    )
}

#[test]
fn admission_stops_the_pods_at_the_quota_which_is_named_as_the_cause() {
    for kind in ["Deployment", "StatefulSet"] {
        // The load needs seven pods of one core, and another workload takes two of the seven cores.
        let other = workload("Deployment", "other", json!({"replicas": 2}));
        let manifests =
            json!([hpa(kind, "web"), workload(kind, "web", json!({})), other, quota(json!({"requests.cpu": "7500m"}))]);
        let load = json!({"shapes": [{"constant": 100}, {"step": {"at": "1m", "by": 600}}]});
        let sandbox = Sandbox::new();
        let run = sandbox.simulate(&merged(plain_scenario(), json!({"manifests": manifests, "load": load})), &[]);
        assert_eq!(run.timeline.numbers("ready").into_iter().fold(0.0, f64::max), 5.0, "{kind}");
        // The HPA goes on asking for twice the pods that it sees.
        assert_eq!(run.at(1100.0, "replicas"), 10.0);
        assert!(run.figure("worstOverload.quotaSeconds") > 900.0);
        assert_eq!(run.figure("refusedSeconds").round(), 1200.0 - run.times_of("quotaExceeded")[0]);
        for command in [&["run", "scenario.json", "--write", "none"][..], &["explain", "scenario.json", "--at", "15m"]]
        {
            let said = sandbox.call(command).stdout.split_whitespace().collect::<Vec<_>>().join(" ");
            assert!(said.contains("the ResourceQuota `team` (requests.cpu: 7500m)"), "{said}");
        }
    }
}

#[test]
fn a_dumped_quota_leaves_what_is_free_and_what_the_workload_had() {
    let dumped = merged(quota(json!({"pods": 20})), json!({"status": {"used": {"pods": 18}}}));
    // Without a status, it had the eight pods that the run begins with.
    let step = json!({"shapes": [{"constant": 400}, {"step": {"at": "1m", "by": 400}}]});
    let run = simulate(plain_scenario(), json!({"manifests": [cpu_hpa(2, 60, 50), dumped], "load": step}));
    assert_eq!(run.at(600.0, "ready"), 10.0);
    let hpa = merged(cpu_hpa(2, 60, 50), json!({"status": {"currentReplicas": 3, "desiredReplicas": 3}}));
    assert_eq!(simulate(plain_scenario(), json!({"manifests": [hpa, dumped]})).at(600.0, "ready"), 5.0);
}

#[test]
fn a_full_quota_stalls_a_rollout_that_must_surge() {
    let finished = |pods: u32, unavailable: u32| {
        let strategy = json!({"strategy": {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": unavailable}}});
        let manifests =
            json!([cpu_hpa(8, 8, 50), workload("Deployment", "web", strategy), quota(json!({"pods": pods}))]);
        let changes = json!({"manifests": manifests, "events": [{"at": "1m", "rollout": {}}]});
        simulate(plain_scenario(), changes).times_of("rolloutFinished")
    };
    // With room for one pod at a time, each new one takes 30 s. Without a surge the last old pod goes after seven.
    assert_eq!([finished(8, 0), finished(9, 0), finished(8, 1)], [vec![], vec![300.0], vec![270.0]]);
}

#[test]
fn a_service_gets_what_another_gives_back_once_its_pods_are_gone() {
    let pod = merged(plain_scenario()["workload"].clone(), json!({"shutdown": "20s"}));
    let service = |points: Value| json!({"load": {"shapes": [{"points": points}]}, "workload": pod});
    let scenario = json!({"duration": "30m", "pipeline": "ideal",
        "manifests": [hpa("Deployment", "early"), hpa("Deployment", "late"), quota(json!({"pods": 10}))],
        "services": {"early": service(json!([[0, 400], [600, 100]])), "late": service(json!([[0, 100], [60, 400]]))}});
    let run = simulate(scenario, json!({}));
    let scaled_down =
        run.events.0.iter().find(|row| row["workload"] == "early" && row["event"] == "scaleDown").unwrap();
    let gone = scaled_down["time_s"].parse::<f64>().unwrap() + 20.0;
    assert_eq!((run.times_of("quotaExceeded")[0], run.times_of("quotaMet")[0]), (60.0, gone));
    assert_eq!(run.figure("workloads.early.refusedSeconds"), 0.0);
}
