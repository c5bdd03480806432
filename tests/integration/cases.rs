//! Manifests and histories that invite a wrong answer. The files are in `tests/cases`.

use crate::harness::{Run, Sandbox, assert_near, cpu_hpa, merged, project_file};
use serde_json::{Value, json};

pub(crate) fn case(name: &str) -> String {
    project_file(&format!("tests/cases/{name}"))
}

/// An hour of a constant load on a case's manifests, in which `edit` replaces one piece of text with another.
fn play(name: &str, edit: [&str; 2], load: f64, changes: Value) -> Run {
    let sandbox = Sandbox::new();
    let manifests = std::fs::read_to_string(case(name)).unwrap();
    assert!(manifests.contains(edit[0]));
    sandbox.write("k8s.yaml", manifests.replace(edit[0], edit[1]));
    let base = json!({"duration": "1h", "manifests": ["k8s.yaml"], "load": {"shapes": [{"constant": load}]}});
    sandbox.simulate(&merged(base, changes), &[])
}

const AS_IT_IS: [&str; 2] = ["", ""];

/// All that a command prints, on one line.
fn said(args: &[&str]) -> String {
    let done = Sandbox::new().call(args);
    (done.stdout + &done.stderr).split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn sqs_counts_the_messages_in_flight_unless_it_is_told_not_to() {
    // A job every 10 s that takes 200 s keeps 20 workers busy.
    let jobs = || json!({"duration": "8h", "workload": {"maxRpsPerPod": 0.005}});
    let counted = play("sqs-in-flight.yaml", AS_IT_IS, 0.1, jobs());
    assert!((20.0..=23.0).contains(&counted.at(28_000.0, "replicas")) && counted.figure("finalBacklog") < 3.0);
    // At one waiting message a worker, those 20 then need about 20 that wait.
    let uncounted = play("sqs-in-flight.yaml", [r#"Flight: "true""#, r#"Flight: "false""#], 0.1, jobs());
    assert!(uncounted.figure("peakBacklog") > 15.0);
}

#[test]
fn nats_reads_a_backlog_against_its_lag_threshold() {
    let run = play("nats.yaml", AS_IT_IS, 100.0, json!({"workload": {"maxRpsPerPod": 10}}));
    assert_eq!(run.figure("failedPercent"), 0.0);
    assert!(run.figure("peakBacklog") > 25.0 && run.figure("peakReplicas") > 10.0);
    let answer =
        Sandbox::new().ask(&["explain", "-f", &case("nats.yaml"), "--replicas", "2", "--metric", "nats-jetstream=200"]);
    assert_eq!(answer["replicas"], 200 / 25);
}

#[test]
fn from_1_36_an_hpa_does_not_wake_from_a_zero_that_another_wrote() {
    for (version, replicas) in [("1.35", 4.0), ("1.36", 0.0), ("1.37", 0.0)] {
        let changes = json!({"workload": {"rpsAtRequest": 200}, "controller": {"kubernetesVersion": version},
            "events": [{"at": "5m", "setReplicas": 0}]});
        assert_eq!(play("scale-to-zero.yaml", AS_IT_IS, 400.0, changes).at(3000.0, "replicas"), replicas, "{version}");
    }
}

#[test]
fn from_1_36_an_hpa_wakes_from_its_own_zero() {
    let changes = json!({"workload": {"rpsAtRequest": 200}, "controller": {"kubernetesVersion": "1.37"},
        "load": {"shapes": [{"points": [[0, 400], ["5m", 0], ["30m", 400]]}]}});
    let run = play("scale-to-zero.yaml", AS_IT_IS, 0.0, changes);
    assert_eq!([run.at(1500.0, "replicas"), run.at(3000.0, "replicas")], [0.0, 4.0]);
}

#[test]
fn from_1_37_an_edited_hpa_is_synced_at_once() {
    for (version, second) in [("1.36", 315.0), ("1.37", 301.0)] {
        let changes = json!({"workload": {"cpuPerRequest": "1ms"}, "controller": {"kubernetesVersion": version},
            "events": [{"at": 301, "set": {"min": 9}}]});
        assert_eq!(play("storefront.yaml", AS_IT_IS, 10.0, changes).moves("HPA"), [(second, 9.0)], "{version}");
    }
}

#[test]
fn a_count_that_overflows_drops_the_workload_to_its_minimum() {
    // Recorded on 1.34.3: five pods that use 400Mi each, against `500m`, become one.
    let metric = json!({"type": "Resource", "resource": {"name": "memory", "target": {"type": "AverageValue", "averageValue": "500m"}}});
    let sandbox = Sandbox::new();
    sandbox.write("hpa.json", merged(cpu_hpa(1, 10, 50), json!({"spec": {"metrics": [metric]}})).to_string());
    let question = ["explain", "-f", "hpa.json", "--replicas", "5", "--metric", "memory=400Mi"];
    assert_eq!(sandbox.ask(&question)["replicas"], 1);
    assert!(sandbox.call(&question).stdout.contains("overflows"));
}

#[test]
fn beside_a_pod_level_request_a_container_needs_none() {
    // Recorded on 1.34.3: 100% of the application's request against 50% takes two pods to four.
    let changes = json!({"load": {"unit": "cores"}, "workload": {"replicas": 2}});
    let run = play(
        "pod-level-requests.yaml",
        ["maxReplicas: 10", "maxReplicas: 10, targetCPUUtilizationPercentage: 50"],
        1.0,
        changes.clone(),
    );
    assert_eq!(run.moves("HPA")[0].1, 4.0);
    assert_eq!(Sandbox::new().call(&["check", "-f", &case("pod-level-requests.yaml")]).status, 0);
    let without = play("pod-level-requests.yaml", ["resources: {requests: {memory: 1Gi}}", ""], 1.0, changes);
    assert_eq!(without.moves("HPA"), []);
}

#[test]
fn a_stateful_set_starts_one_pod_at_a_time_unless_it_is_parallel() {
    let step = || json!({"load": {"unit": "cores", "shapes": [{"points": [[0, 1], [300, 12]]}]}});
    // Ten more pods, each of which takes over a minute.
    assert!(play("statefulset.yaml", AS_IT_IS, 0.0, step()).figure("overloadedSeconds") > 600.0);
    let parallel = play("statefulset.yaml", ["serviceName: shard", "podManagementPolicy: Parallel"], 0.0, step());
    assert!(parallel.figure("overloadedSeconds") < 400.0);
}

#[test]
fn a_paused_canary_adds_pods_only_behind_a_router() {
    let rollout = || json!({"load": {"unit": "cores"}, "events": [{"at": "5m", "rollout": {}}]});
    // Ten cores at half of one each take 20 pods, and a weight of 50 adds half as many.
    let routed = play("canary.yaml", AS_IT_IS, 10.0, rollout());
    assert_eq!([routed.at(500.0, "replicas"), routed.at(500.0, "ready")], [20.0, 30.0]);
    assert!(routed.figure("podHours") > 26.0);
    let unrouted = play("canary.yaml", ["trafficRouting: {nginx: {stableIngress: basket}},", ""], 10.0, rollout());
    assert_eq!(unrouted.at(1800.0, "ready"), 20.0);
    assert_eq!(unrouted.times_of("rolloutFinished"), [0.0; 0]);
    let analysed = play("canary.yaml", ["{pause: {duration: 1h}}", "{analysis: {}}"], 10.0, rollout());
    assert!(analysed.summary["warnings"].to_string().contains("`analysis` is not simulated"));
}

#[test]
fn a_load_under_the_activation_threshold_is_blamed_on_it() {
    let run = play("below-activation.yaml", AS_IT_IS, 4.0, json!({"workload": {"maxRpsPerPod": 25}}));
    assert_near(run.figure("worstOverload.belowActivationSeconds"), run.figure("worstOverload.seconds"), 0.02);
}

#[test]
fn fewer_and_larger_pods_can_cost_more() {
    // 1.2 cores at 60% need ten pods of 200m; two of four cores request four times as much.
    let flags = [
        "--set",
        "duration=1h",
        "--set",
        "load={unit: cores, shapes: [{constant: 1.2}]}",
        "--variant",
        "big:workload.requests.cpu=4",
    ];
    let text = said(&[&["compare", "-f", &case("bigger-requests.yaml"), "--write", "none"], &flags[..]].concat());
    assert!(text.contains("+300%") && !text.to_lowercase().contains("cheaper"), "{text}");
}

#[test]
fn old_pods_that_lost_readiness_still_count() {
    let flags = ["--replicas", "4", "--lost-readiness", "3", "--metric", "cpu=100%"];
    assert_eq!(
        Sandbox::new().ask(&[&["explain", "-f", &case("lost-readiness.yaml")], &flags[..]].concat())["replicas"],
        8
    );
}

fn calibrate(history: &str) -> Value {
    let columns = ["--column", "rps", "--replicas-column", "replicas", "--cpu-column", "cores", "--write", "none"];
    Sandbox::new()
        .ask(&[&["calibrate", "-f", &case("storefront.yaml"), "--trace", &case(history)], &columns[..]].concat())
}

#[test]
fn a_cost_that_changes_is_named_and_the_later_one_is_fitted() {
    let fit = calibrate("cost-changes.csv.gz");
    let cost = fit["set"]["workload.cpuPerRequest"].as_str().unwrap().trim_end_matches("ms");
    assert_near(cost.parse().unwrap(), 6.0, 0.05);
    assert!(fit["warnings"].to_string().contains("cost changes at 2026-03-15T00:0"), "{fit}");
}

#[test]
fn only_the_time_that_has_replicas_counts_as_tested() {
    let fit = calibrate("holdout-gap.csv.gz");
    assert_near(fit["testedSeconds"].as_f64().unwrap(), 63.0 * 60.0, 0.02);
    assert!(fit["doubt"].is_string(), "{fit}");
}

#[test]
fn utilization_and_replicas_are_a_history() {
    let history =
        ["--trace", &case("utilization-history.csv"), "--cpu-column", "cpu_percent", "--replicas-column", "replicas"];
    let fit = Sandbox::new().ask(&[&["calibrate", "-f", &case("lost-readiness.yaml")], &history[..]].concat());
    assert!(fit["replicaError"].as_f64().unwrap() < 1.0);
}

#[test]
fn traces_line_up_by_their_dates_when_from_is_a_date() {
    let timeline = Sandbox::new().run(&case("late-start.yaml"), &[]).timeline;
    // The second column begins two hours late, and from then on equals the first.
    let loads =
        |name| timeline.0.iter().filter(|row| row["workload"] == name).map(|row| &row["load"]).collect::<Vec<_>>();
    let (a, b) = (loads("a"), loads("b"));
    assert!(a.len() == 4 * 240 && a[480..] == b[480..] && a[480..].iter().any(|load| *load != a[480]));
}

#[test]
fn nothing_that_scales_is_passed_over_in_silence() {
    for (command, name, words) in [
        ("check", "vpa-and-hpa.yaml", "[vertical-autoscaler]"),
        ("explain", "scaledobject-dump.yaml", "the query fails"),
        ("explain", "template.yaml", "oc process"),
        ("explain", "values.yaml", "Helm values"),
        ("explain", "scaledjob.yaml", "ScaledJob"),
        ("check", "cron-zero.yaml", "hours"),
    ] {
        let text = said(&[command, "-f", &case(name)]);
        assert!(text.contains(words), "{text}");
    }
    let sandbox = Sandbox::new();
    for (version, kind, words) in [
        ("karpenter.sh/v1", "NodePool", "`spec.template` is missing"),
        ("serving.knative.dev/v1", "Service", "Knative"),
    ] {
        sandbox.write(
            "other.json",
            json!({"apiVersion": version, "kind": kind, "metadata": {"name": "x"}, "spec": {}}).to_string(),
        );
        let done = sandbox.call(&["check", "-f", "other.json", "-f", &case("storefront.yaml")]);
        assert!((done.stdout + &done.stderr).contains(words), "{kind}");
    }
}

#[test]
fn a_pasted_description_is_explained() {
    // 64% against 60% is within the tolerance.
    let (sandbox, clean) = (Sandbox::new(), std::fs::read_to_string(case("describe.txt")).unwrap());
    for pasted in [clean.replace("64%", "\x1b[32m64%\x1b[0m"), clean.replace(' ', "\u{a0}"), clean] {
        assert_eq!(sandbox.write("paste.txt", pasted).ask(&["explain", "-f", "paste.txt"])["replicas"], 5);
    }
}

#[test]
fn a_triggers_keys_are_read_as_keda_reads_them() {
    let sandbox = Sandbox::new();
    // Each is asked about a total of 100; `None` is a refusal.
    for (kind, metadata, replicas) in [
        ("datadog", json!({"query": "sum:x{*}", "queryValue": "50", "targetValue": "20"}), Some(5)),
        ("rabbitmq", json!({"queueName": "q", "mode": "QueueLength", "value": "25"}), Some(4)),
        ("rabbitmq", json!({"queueName": "q", "value": "25"}), None),
        ("nats-jetstream", json!({"lagThreshold": "2.5"}), None),
    ] {
        let spec = json!({"scaleTargetRef": {"name": "web"}, "triggers": [{"type": kind, "name": "it", "metadata": metadata}]});
        let object = json!({"apiVersion": "keda.sh/v1alpha1", "kind": "ScaledObject", "metadata": {"name": "web"}, "spec": spec});
        sandbox.write("keda.json", object.to_string());
        let done = sandbox.call(&["explain", "-f", "keda.json", "--replicas", "1", "--metric", "it=100", "--json"]);
        let answer = serde_json::from_str::<Value>(&done.stdout).unwrap_or_default();
        assert_eq!(
            (answer["replicas"].as_i64(), done.status == 2),
            (replicas, replicas.is_none()),
            "{metadata}: {done:?}"
        );
    }
}
