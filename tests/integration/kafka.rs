//! A Kafka topic's partitions: each has one consumer, and KEDA cuts the lag to their number.

use crate::harness::{Sandbox, assert_near, merged, simulate};
use serde_json::{Value, json};

/// An hour of `load` messages a second on 12 partitions, for `min` to `max` consumers that serve 100 each.
fn consumers(min: u32, max: u32, load: u32, metadata: Value) -> Value {
    let trigger =
        json!({"type": "kafka", "metadata": merged(json!({"topic": "events", "lagThreshold": "50"}), metadata)});
    let spec = json!({"scaleTargetRef": {"name": "worker"}, "minReplicaCount": min, "maxReplicaCount": max, "triggers": [trigger]});
    json!({"duration": "1h", "load": {"shapes": [{"constant": load}]}, "metrics": {"kafka": {"partitions": 12}},
        "manifests": [{"apiVersion": "keda.sh/v1alpha1", "kind": "ScaledObject", "metadata": {"name": "worker"}, "spec": spec}],
        "workload": {"maxRpsPerPod": 100, "startup": {"pending": 0, "ready": 0}}})
}

#[test]
fn eleven_pods_on_twelve_partitions_fall_behind_where_twelve_keep_up() {
    // One pod holds two partitions: it gets 150 a second and clears 100. Its oldest message is then a third of the run old.
    let run = simulate(consumers(11, 11, 900, json!({})), json!({}));
    assert_near(run.figure("finalBacklog"), 50.0 * 3600.0, 1e-9);
    assert_near(run.figure("peakWaitSeconds"), 1200.0, 1e-9);
    assert_eq!(run.figure("worstOverload.partitionsSeconds"), 3600.0);
    assert_eq!(simulate(consumers(12, 12, 900, json!({})), json!({})).figure("overloadedSeconds"), 0.0);
    // The same holds where requests wait by chance too.
    let timed = |pods| simulate(consumers(pods, pods, 900, json!({})), json!({"workload": {"serviceTime": "10ms"}}));
    assert_eq!([11, 12].map(|pods| timed(pods).figure("overloadedSeconds")), [3600.0, 0.0]);
}

#[test]
fn consumers_beyond_the_partitions_serve_nothing() {
    let run = simulate(consumers(20, 20, 1500, json!({"allowIdleConsumers": "true"})), json!({}));
    assert_near(run.figure("finalBacklog"), (1500.0 - 1200.0) * 3600.0, 1e-9);
    assert_eq!(run.figure("worstOverload.partitionsSeconds"), 3600.0);
}

#[test]
fn all_consumers_stop_when_one_leaves_and_again_when_its_successor_joins() {
    let changes = json!({"metrics": {"kafka": {"rebalance": "10s"}}, "workload": {"startup": {"ready": "60s"}},
        "events": [{"at": "10m", "killPods": 1}]});
    let run = simulate(consumers(6, 6, 200, json!({})), changes);
    assert_eq!([run.figure("overloadedSeconds"), run.figure("worstOverload.rebalanceSeconds")], [20.0, 10.0]);
    assert_near(run.figure("peakBacklog"), 2000.0, 1e-9);
}

#[test]
fn a_lag_that_is_cut_into_the_tolerance_is_not_blamed_on_the_metric() {
    // KEDA reports 30 × 50, and 1,500 / (28 × 50) is within a tenth of 1.
    let changes = json!({"metrics": {"kafka": {"partitions": 30}}, "workload": {"replicas": 28}});
    let run = simulate(consumers(28, 30, 2950, json!({})), changes);
    assert_eq!([run.figure("peakReplicas"), run.figure("worstOverload.metricLagSeconds")], [28.0, 0.0]);
    assert!(run.figure("worstOverload.partitionsSeconds") > 3500.0);
}

#[test]
fn an_even_distribution_asks_for_divisors_of_the_partitions() {
    let sandbox = Sandbox::new();
    sandbox.write("s.json", consumers(1, 30, 0, json!({"ensureEvenDistributionOfPartitions": "true"})).to_string());
    // 210 takes five consumers, and the next divisor of 12 is 6.
    assert_eq!(sandbox.ask(&["explain", "s.json", "--replicas", "4", "--metric", "kafka=210"])["replicas"], 6);
}

#[test]
fn explain_stops_at_the_partitions_as_a_run_does() {
    let sandbox = Sandbox::new();
    sandbox.write("s.json", consumers(1, 30, 1500, json!({})).to_string());
    let rules = sandbox.ask(&["explain", "s.json"]);
    let last = rules["thresholds"].as_array().unwrap().last().unwrap();
    assert_eq!((&last["replicas"], &last["upAt"]), (&json!(12), &Value::Null));
    let asked = ["explain", "s.json", "--replicas", "12", "--metric", "kafka=70000"];
    for question in [&asked[..], &["explain", "s.json", "--at", "30m"]] {
        let said = sandbox.call(question).stdout.split_whitespace().collect::<Vec<_>>().join(" ");
        for part in ["It stays at 12 replicas", "KEDA reports 600 for kafka", "Up from 12: no value would"] {
            assert!(said.contains(part), "{part}: {said}");
        }
    }
}
