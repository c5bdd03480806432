//! ScaledObjects in a run.

use crate::harness::{Run, Sandbox, merged, simulate};
use serde_json::{Value, json};

/// A worker whose pods serve 5 a second and start at once.
fn worker(spec: Value, points: Value) -> Value {
    let spec = merged(json!({"scaleTargetRef": {"name": "worker"}, "maxReplicaCount": 30}), spec);
    json!({"duration": "30m", "pipeline": "ideal", "load": {"shapes": [{"points": points}]},
        "manifests": [{"apiVersion": "keda.sh/v1alpha1", "kind": "ScaledObject", "metadata": {"name": "worker"}, "spec": spec}],
        "workload": {"maxRpsPerPod": 5, "startup": {"pending": 0, "ready": 0}}})
}

fn rate_trigger(activation: &str) -> Value {
    json!({"type": "prometheus", "metadata": {"serverAddress": "http://prometheus", "query": "sum(rate(jobs_total[1m]))", "threshold": "5", "activationThreshold": activation}})
}

fn run(spec: Value, points: Value) -> Run {
    simulate(worker(spec, points), json!({}))
}

#[test]
fn it_wakes_strictly_above_the_activation_threshold_and_sleeps_after_the_cooldown() {
    let run = run(
        json!({"cooldownPeriod": 60, "triggers": [rate_trigger("10")]}),
        json!([[0, 0], [100, 10], [200, 20], [400, 0]]),
    );
    // The last poll to find it active is at 390 s. It goes to zero from 4, past the HPA's window.
    assert_eq!((run.moves("KEDA"), run.moves("HPA")), (vec![(210.0, 1.0), (450.0, 0.0)], vec![(210.0, 4.0)]));
}

#[test]
fn workers_that_keep_up_with_their_queue_stay_awake() {
    let queue = json!({"type": "aws-sqs-queue", "metadata": {"queueURL": "https://sqs.example.com/jobs"}});
    let run = run(json!({"cooldownPeriod": 60, "triggers": [queue]}), json!([[0, 2], [900, 0]]));
    assert_eq!((run.figure("peakBacklog"), run.moves("KEDA")), (0.0, vec![(930.0, 0.0)]));
}

#[test]
fn an_idle_count_goes_below_the_minimum_and_wakes_to_it() {
    let run = run(
        json!({"minReplicaCount": 3, "idleReplicaCount": 0, "triggers": [rate_trigger("0")]}),
        json!([[0, 0], [100, 1], [200, 0]]),
    );
    assert_eq!(run.moves("KEDA"), [(120.0, 3.0), (480.0, 0.0)]);
}

#[test]
fn the_initial_cooldown_applies_only_until_it_was_first_active() {
    let run = simulate(
        worker(json!({"initialCooldownPeriod": 600, "triggers": [rate_trigger("0")]}), json!([[0, 0]])),
        json!({"workload": {"replicas": 1}}),
    );
    assert_eq!(run.moves("KEDA"), [(600.0, 0.0)]);
}

#[test]
fn a_failing_scaler_holds_and_then_falls_back() {
    let outage = json!({"events": [{"at": 100, "metricsOutage": {"for": "10m"}}]});
    let with = |fallback| {
        simulate(
            worker(json!({"triggers": [rate_trigger("0")], "fallback": fallback}), json!([[0, 20]])),
            outage.clone(),
        )
    };
    assert_eq!(with(Value::Null).figure("scaleDowns"), 0.0);
    // Syncs at 105, 120 and 135 s and the poll at 120 s make four failures.
    assert_eq!(with(json!({"failureThreshold": 3, "replicas": 7})).moves("HPA")[0], (135.0, 7.0));
    assert_eq!(
        with(json!({"failureThreshold": 3, "replicas": 7, "behavior": "currentReplicasIfLower"}))
            .figure("peakReplicas"),
        4.0
    );
}

#[test]
fn kafka_runs_no_more_consumers_than_partitions_unless_idle_ones_are_allowed() {
    let peak = |allow_idle: &str| {
        let trigger = json!({"type": "kafka", "metadata": {"bootstrapServers": "kafka:9092", "consumerGroup": "g", "topic": "t", "allowIdleConsumers": allow_idle}});
        simulate(
            worker(json!({"triggers": [trigger]}), json!([[0, 0], [60, 200]])),
            json!({"metrics": {"kafka": {"partitions": 12}}}),
        )
        .figure("peakReplicas")
    };
    assert_eq!((peak("false"), peak("true")), (12.0, 30.0));
}

#[test]
fn a_cached_trigger_shows_the_hpa_the_last_poll() {
    let trigger = merged(rate_trigger("0"), json!({"useCachedMetrics": true}));
    let run = run(json!({"pollingInterval": 120, "triggers": [trigger]}), json!([[0, 10], [130, 20]]));
    assert_eq!(run.moves("HPA"), [(240.0, 4.0)]);
}

#[test]
fn busy_pods_go_to_zero_when_only_a_cpu_trigger_would_keep_them() {
    let cpu = json!({"type": "cpu", "metricType": "Utilization", "metadata": {"value": "50"}});
    let run = simulate(worker(json!({"triggers": [cpu, rate_trigger("100")]}), json!([[0, 10]])), json!({}));
    assert_eq!(run.moves("KEDA"), [(0.0, 0.0)]);
}

#[test]
fn an_unknown_scaler_asks_for_its_target() {
    let scenario = worker(json!({"triggers": [{"type": "home-made", "metadata": {"size": "5"}}]}), json!([[0, 20]]));
    assert!(
        Sandbox::new()
            .write("s.json", scenario.to_string())
            .refusal(&["run", "s.json"])
            .contains("metrics.home-made.target")
    );
    assert_eq!(simulate(scenario, json!({"metrics": {"home-made": {"target": 4}}})).figure("peakReplicas"), 5.0);
}

/// `orders` reads the load and `mails` half of it. Neither has a target of its own.
fn with_formula(modifiers: Value, spec: Value, points: Value) -> Value {
    let triggers = json!([{"type": "prometheus", "name": "orders", "metadata": {"query": "orders"}},
        {"type": "home-made", "name": "mails", "metadata": {"activationSize": "1000"}}]);
    let spec = merged(json!({"triggers": triggers, "advanced": {"scalingModifiers": modifiers}}), spec);
    merged(worker(spec, points), json!({"metrics": {"mails": {"scale": 0.5}}}))
}

#[test]
fn a_formula_replaces_the_triggers_targets_and_activation() {
    let modifiers = json!({"formula": "orders + mails", "target": "6", "activationTarget": "12"});
    let points = json!([[0, 0], [100, 8], [200, 16], [400, 8]]);
    let run = simulate(with_formula(modifiers, json!({"cooldownPeriod": 60}), points), json!({}));
    // 8 + 4 is not above 12; 16 + 8 is, and takes 24 / 6 pods.
    assert_eq!((run.moves("KEDA"), run.moves("HPA")), (vec![(210.0, 1.0), (450.0, 0.0)], vec![(210.0, 4.0)]));
}

#[test]
fn one_failing_trigger_fails_the_formula_unless_that_handles_nil() {
    let moves = |formula: &str, metric: Value, fallback: Value| {
        let scenario =
            with_formula(json!({"formula": formula, "target": "5"}), json!({"fallback": fallback}), json!([[0, 20]]));
        let outage = json!({"events": [{"at": 100, "metricsOutage": {"for": "1h", "metric": metric}}]});
        simulate(scenario, outage).moves("HPA")
    };
    let fallback = |behavior: &str| json!({"failureThreshold": 3, "replicas": 7, "behavior": behavior});
    assert_eq!(moves("orders", json!("mails"), Value::Null), []);
    assert_eq!(moves("orders", json!("mails"), fallback("static")), [(135.0, 7.0)]);
    assert_eq!(moves("orders ?? (mails * 3)", json!("orders"), fallback("scalingModifiers")), [(135.0, 6.0)]);
    assert_eq!(moves("orders ?? mails", Value::Null, fallback("scalingModifiers")), [(135.0, 7.0)]);
}

#[test]
fn a_formula_is_explained_from_its_triggers_values_and_tuned_by_its_target() {
    let modifiers = json!({"formula": "max(orders, mails * 4)", "target": "2"});
    let sandbox = Sandbox::new();
    sandbox.write("s.json", with_formula(modifiers, json!({}), json!([[0, 20]])).to_string());
    let explain = ["explain", "s.json", "--replicas", "3", "--metric", "orders=9", "--metric", "mails=3"];
    assert_eq!(sandbox.ask(&explain)["replicas"], 6);
    assert!(sandbox.refusal(&explain[..6]).contains("also reads `mails`"));

    // The formula gives 40, and four pods serve the load.
    let tuned = sandbox.ask(&["tune", "s.json", "--require", "overloadedSeconds<=0", "--vary", "target", "-o", "out"]);
    assert_eq!(tuned["best"]["peakReplicas"], 4);
    assert_eq!(sandbox.call(&["check", "-f", "out/hpa.yaml"]).status, 0);
}
