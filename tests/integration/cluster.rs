//! Nodes, the CPA, and several services on one clock.

use crate::harness::{Sandbox, assert_near, cpu_hpa, merged, plain_scenario, simulate};
use serde_json::{Value, json};

fn cpa(target: &str, nodes_per_replica: u32) -> Value {
    json!({"config": {"linear": {"nodesPerReplica": nodes_per_replica}}, "options": {"target": format!("deployment/{target}")}})
}

fn named(name: &str, hpa: Value) -> Value {
    merged(hpa, json!({"metadata": {"name": name}, "spec": {"scaleTargetRef": {"name": name}}}))
}

/// `web` as in the plain scenario, and `api` at half its load.
fn two_services() -> Value {
    let plain = plain_scenario();
    let service = |rate: u32| json!({"load": {"shapes": [{"constant": rate}]}, "workload": plain["workload"]});
    json!({"duration": "20m", "pipeline": "ideal", "manifests": [cpu_hpa(2, 60, 50), named("api", cpu_hpa(2, 60, 50))],
        "services": {"web": service(400), "api": service(200)}})
}

#[test]
fn pods_without_room_stay_pending_until_a_node_comes() {
    // Three pods of one core fit a node of 3.9.
    let nodes = json!({"shapes": [{"points": [[0, 2], [300, 3]]}]});
    let run = simulate(
        plain_scenario(),
        json!({"manifests": [cpu_hpa(8, 8, 50)], "cluster": {"coresPerNode": "3900m", "nodes": nodes}}),
    );
    assert_eq!(
        [0.0, 315.0, 330.0].map(|second| (run.at(second, "ready"), run.at(second, "unscheduled"))),
        [(6.0, 2.0), (6.0, 0.0), (8.0, 0.0)]
    );
    assert_eq!(run.figure("pendingSeconds"), 300.0);
    assert_near(run.figure("nodeHours"), (2.0 * 300.0 + 3.0 * 900.0) / 3600.0, 1e-12);
}

#[test]
fn memory_requests_need_room_too() {
    let run = simulate(
        plain_scenario(),
        json!({"workload": {"requests": {"memory": "3Gi"}}, "cluster": {"coresPerNode": 16, "memoryPerNode": "8Gi", "nodes": 3}}),
    );
    assert_eq!(run.at(1000.0, "ready"), 6.0);
}

#[test]
fn the_node_autoscaler_adds_after_the_provision_time_and_removes_after_its_delays() {
    let run = simulate(
        plain_scenario(),
        json!({"duration": "1h", "cluster": {"coresPerNode": 4, "autoscaler": {"max": 10, "provisionTime": "2m"}},
        "events": [{"at": 60, "set": {"min": 20}}, {"at": 600, "set": {"min": 8, "max": 8}}]}),
    );
    // Pods under 2 s old wait for the next scan. Eight pods fill at most half of each of five nodes, and fit on two.
    assert_eq!((run.times_of("nodesOrdered"), run.times_of("nodesJoined")), (vec![70.0], vec![190.0]));
    assert_eq!(
        (run.figure("peakNodes"), run.times_of("nodesRemoved"), run.at(3600.0, "nodes")),
        (5.0, vec![1215.0], 2.0)
    );
    assert_eq!(run.figure("pendingSeconds"), 130.0);
}

#[test]
fn an_autoscaled_cluster_may_start_larger_and_be_written_below_nodes() {
    let nodes = |cluster| simulate(plain_scenario(), json!({"cluster": cluster})).timeline.numbers("nodes");
    let shrinking = nodes(json!({"nodes": 3, "autoscaler": {"max": 10}}));
    assert_eq!((shrinking[0], shrinking[79]), (3.0, 1.0));
    assert_eq!(nodes(json!({"coresPerNode": 2, "nodes": {"autoscaler": {"max": 10}}})), [4.0; 80]);
}

#[test]
fn cordoned_nodes_keep_their_pods_and_take_no_more() {
    let run = simulate(
        plain_scenario(),
        json!({"cluster": {"coresPerNode": 4, "nodes": 4},
        "events": [{"at": 30, "cordonNodes": "50%"}, {"at": 60, "set": {"min": 16}}]}),
    );
    assert_eq!((run.at(600.0, "ready"), run.at(600.0, "unscheduled")), (12.0, 4.0));
}

#[test]
fn a_cpa_follows_the_nodes_at_its_polls() {
    let cluster = json!({"coresPerNode": 4, "nodes": {"shapes": [{"points": [[0, 8], [61, 30], [305, 4]]}]}});
    let run = simulate(json!({"duration": "10m", "manifests": [cpa("dns", 4)], "cluster": cluster}), json!({}));
    assert_eq!((run.at(0.0, "replicas"), run.moves("CPA")), (2.0, vec![(70.0, 8.0), (310.0, 1.0)]));
}

#[test]
fn an_hpa_and_a_cpa_on_one_target_fight() {
    let run = simulate(
        plain_scenario(),
        json!({"manifests": [cpu_hpa(2, 60, 50), cpa("web", 5)], "cluster": {"coresPerNode": 16, "nodes": 10}}),
    );
    assert!(
        run.moves("CPA").iter().all(|(_, to)| *to == 2.0)
            && run.moves("HPA").len() == 80
            && run.figure("reversals") > 150.0
    );
}

#[test]
fn two_hpas_on_one_target_follow_no_metric_and_fight_over_their_bounds() {
    let rival = |min, max| merged(cpu_hpa(min, max, 80), json!({"metadata": {"name": "rival"}}));
    let stuck = simulate(
        plain_scenario(),
        json!({"manifests": [cpu_hpa(2, 60, 50), rival(2, 60)], "workload": {"replicas": 3}}),
    );
    assert_eq!(
        (stuck.figure("peakReplicas"), stuck.timeline.0[0]["scaling_active"].as_str()),
        (3.0, "AmbiguousSelector")
    );
    let fight = simulate(plain_scenario(), json!({"manifests": [cpu_hpa(2, 4, 50), rival(6, 9)]}));
    assert_eq!(fight.moves("HPA")[..3], [(0.0, 6.0), (15.0, 4.0), (15.0, 6.0)]);
}

#[test]
fn each_service_has_its_own_rows_and_figures_and_they_add_up() {
    let run = simulate(two_services(), json!({}));
    assert_eq!(
        ["workloads.web.peakReplicas", "workloads.api.peakReplicas", "peakReplicas"].map(|key| run.figure(key)),
        [8.0, 4.0, 12.0]
    );
    assert_eq!(
        (run.timeline.0.len(), run.timeline.0[1]["workload"].as_str(), run.figure("requests")),
        (160, "api", 720_000.0)
    );
}

#[test]
fn settings_and_events_reach_the_service_that_they_name() {
    let sandbox = Sandbox::new();
    let peaks =
        |run: crate::harness::Run| ["web", "api"].map(|name| run.figure(&format!("workloads.{name}.peakReplicas")));
    assert_eq!(peaks(sandbox.simulate(&two_services(), &["--set", "services.api.min=9"])), [8.0, 9.0]);
    assert_eq!(
        peaks(
            sandbox.simulate(
                &two_services(),
                &["--workload", "api", "--set", "target=25", "--set", "workload.replicas=2"]
            )
        ),
        [8.0, 8.0]
    );
    assert!(sandbox.refusal(&["run", "scenario.json", "--set", "min=9"]).contains("services.NAME.min"));
    assert_eq!(
        peaks(simulate(two_services(), json!({"events": [{"at": 60, "service": "api", "set": {"min": 11}}]}))),
        [8.0, 11.0]
    );
}

#[test]
fn one_service_takes_the_room_that_another_gives_back() {
    let run = simulate(
        two_services(),
        json!({"cluster": {"coresPerNode": 4, "nodes": 3},
        "events": [{"at": 60, "service": "api", "set": {"min": 6}}, {"at": 300, "service": "web", "set": {"max": 6}}]}),
    );
    assert_eq!(run.figure("workloads.api.pendingSeconds"), 240.0);
}
