//! The workload controllers, the CPA and KEDA, against recordings of the real programs.

use crate::harness::{Sandbox, recording};
use serde_json::{Value, json};

/// In seconds. The real programs react to a watch, and were looked at once a second.
const SLACK: usize = 3;

/// The counts in each second, from rows of a time and its counts.
fn by_second(rows: &[Vec<f64>], duration: usize) -> Vec<&[f64]> {
    (0..duration).map(|second| &rows[rows.partition_point(|row| row[0] as usize <= second) - 1][1..]).collect()
}

/// The first second whose counts last for longer than one look, and that the other side does not have near then.
fn first_unmatched(one: &[&[f64]], other: &[&[f64]]) -> Option<usize> {
    let around = |second: usize, reach: usize| second.saturating_sub(reach)..=second + reach;
    (0..one.len() - SLACK).find(|&second| {
        one[around(second, 1)].iter().filter(|counts| **counts == one[second]).count() > 1
            && !other[around(second, SLACK)].contains(&one[second])
    })
}

fn assert_agrees(case: &Value, simulated: &[Vec<f64>]) {
    let real: Vec<Vec<f64>> = serde_json::from_value(case["observed"].clone()).unwrap();
    let duration = case["scenario"]["duration"].as_u64().unwrap() as usize;
    let (real, simulated) = (by_second(&real, duration), by_second(simulated, duration));
    if let Some(second) = first_unmatched(&real, &simulated).or(first_unmatched(&simulated, &real)) {
        panic!("{} at {second}s: really {:?}, simulated {:?}", case["name"], real[second], simulated[second]);
    }
}

#[test]
fn deployments_and_stateful_sets_have_the_recorded_pods() {
    let cases = recording("deployments");
    assert_eq!(cases.len(), 79);
    for case in cases {
        let timeline = Sandbox::new().simulate(&case["scenario"], &[]).timeline;
        let [time, set, ready, starting] = ["time_s", "replicas", "ready", "starting"].map(|it| timeline.numbers(it));
        let rows: Vec<_> =
            (0..time.len()).map(|at| vec![time[at], set[at], ready[at] + starting[at], ready[at]]).collect();
        assert_agrees(&case, &rows);
    }
}

#[test]
fn keda_sets_the_recorded_counts() {
    let cases: Vec<_> = recording("keda").into_iter().filter(|case| case["observed"].is_array()).collect();
    assert_eq!(cases.len(), 42);
    for case in cases {
        let mut rows = vec![vec![0.0, case["scenario"]["workload"]["replicas"].as_f64().unwrap()]];
        let events = Sandbox::new().simulate(&case["scenario"], &[]).events;
        let moves =
            events.0.iter().filter(|row| ["scaleUp", "scaleDown", "setReplicas"].contains(&row["event"].as_str()));
        rows.extend(moves.map(|row| ["time_s", "to"].map(|column| row[column].parse().unwrap()).to_vec()));
        assert_agrees(&case, &rows);
    }
}

/// Without what differs and means nothing: the names and order of the metrics, and the spelling of their targets.
fn comparable(mut spec: Value) -> Value {
    let units =
        [("m", 1e-3), ("k", 1e3), ("M", 1e6), ("G", 1e9), ("Ki", 1024.0), ("Mi", 1048576.0), ("Gi", 1073741824.0)];
    let metrics = spec["metrics"].as_array_mut().unwrap();
    for metric in metrics.iter_mut() {
        let source = metric.as_object_mut().unwrap().values_mut().find_map(Value::as_object_mut).unwrap();
        source.remove("metric");
        for (_, amount) in source["target"].as_object_mut().unwrap().iter_mut().filter(|it| it.0.ends_with("alue")) {
            let written = amount.as_str().unwrap();
            let scaled = units.iter().find_map(|(unit, size)| Some((written.strip_suffix(unit)?, *size)));
            let (number, size) = scaled.unwrap_or((written, 1.0));
            *amount = json!((number.parse::<f64>().unwrap() * size * 1000.0).round());
        }
        metric.sort_all_objects();
    }
    metrics.sort_by_key(Value::to_string);
    spec
}

#[test]
fn keda_generates_the_recorded_hpas() {
    let cases: Vec<_> = recording("keda").into_iter().filter(|case| case["scaledObject"].is_object()).collect();
    assert_eq!(cases.len(), 37);
    for case in cases {
        let (sandbox, name) = (Sandbox::new(), &case["name"]);
        sandbox.write("keda.json", case["scaledObject"].to_string());
        if case["refused"].is_string() {
            assert_eq!(sandbox.call(&["explain", "-f", "keda.json"]).status, 2, "{name}");
            continue;
        }
        let generated = sandbox.ask(&["explain", "-f", "keda.json"])["generatedHpa"].take();
        assert_eq!(generated["metadata"]["name"], case["hpa"]["name"], "{name}");
        let stored = sandbox.ask(&["check", "-f", "keda.json"])["hpas"][0].take();
        assert_eq!(comparable(stored), comparable(case["hpa"]["spec"].clone()), "{name}");
    }
}

/// Some equal nodes: how many, the millicores of each, and their state.
type NodeGroup = (u64, f64, String);

fn cpa_config(case: &Value) -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "dns-autoscaler"}, "data": case["data"]})
}

fn node_groups(case: &Value) -> Vec<NodeGroup> {
    serde_json::from_value(case["nodes"].clone()).unwrap()
}

/// Says whether a scenario can hold these nodes, which must be equal and either Ready or cordoned.
fn fit_a_scenario(groups: &[NodeGroup]) -> bool {
    let fits = |(_, size, state): &NodeGroup| *size == groups[0].1 && ["ready", "cordoned"].contains(&state.as_str());
    !groups.is_empty() && groups.iter().all(fits)
}

#[test]
fn the_cpa_counts_the_nodes_of_a_run_as_recorded() {
    let mut cases = recording("cpa");
    cases.retain(|case| case["refused"].is_null() && fit_a_scenario(&node_groups(case)));
    assert_eq!(cases.len(), 96);
    for case in cases {
        let groups = node_groups(&case);
        let nodes: u64 = groups.iter().map(|group| group.0).sum();
        let cordoned: u64 = groups.iter().filter(|group| group.2 == "cordoned").map(|group| group.0).sum();
        let scenario = json!({"duration": 60, "manifests": [cpa_config(&case)], "workload": {"requests": {"cpu": "1m"}},
            "cluster": {"nodes": nodes, "coresPerNode": groups[0].1 / 1000.0}, "events": [{"at": 1, "cordonNodes": cordoned}]});
        let replicas = Sandbox::new().simulate(&scenario, &[]).at(60.0, "replicas");
        assert_eq!(Some(replicas), case["replicas"].as_f64(), "{}", case["name"]);
    }
}

/// hpasim has no nodes that are not Ready, so these cases test only the arithmetic, on the totals that the CPA saw.
#[test]
fn the_cpa_gives_the_recorded_count_for_clusters_that_no_scenario_can_hold() {
    let mut cases = recording("cpa");
    cases.retain(|case| case["refused"].is_null() && !fit_a_scenario(&node_groups(case)));
    assert_eq!(cases.len(), 33);
    for case in cases {
        let parameters = case["data"].as_object().unwrap().values().next().unwrap().as_str().unwrap();
        let counts_all = serde_json::from_str::<Value>(parameters).unwrap()["includeUnschedulableNodes"] == true;
        let mut groups = node_groups(&case);
        groups.retain(|(.., state)| counts_all || state == "ready");
        let nodes = groups.iter().map(|group| group.0).sum::<u64>().to_string();
        let cores = (groups.iter().fold(0.0, |sum, group| sum + group.0 as f64 * group.1) / 1000.0).to_string();
        let question = ["explain", "-f", "cpa.json", "--nodes", &nodes, "--cores", &cores];
        let answer = Sandbox::new().write("cpa.json", cpa_config(&case).to_string()).ask(&question);
        assert_eq!(answer["replicas"], case["replicas"], "{}", case["name"]);
    }
}

#[test]
fn the_cpa_refuses_the_recorded_configurations() {
    let mut cases = recording("cpa");
    cases.retain(|case| case["refused"].is_string());
    assert_eq!(cases.len(), 19);
    for case in cases {
        let question = ["explain", "-f", "cpa.json", "--nodes", "17", "--cores", "67"];
        let done = Sandbox::new().write("cpa.json", cpa_config(&case).to_string()).call(&question);
        assert_eq!(done.status, 2, "{}", case["name"]);
    }
}
