//! What a run's charts and report show.

use crate::harness::{Sandbox, cpu_hpa};
use serde_json::{Value, json};

fn web(duration: &str, shapes: Value) -> Value {
    json!({
        "duration": duration, "manifests": [cpu_hpa(2, 20, 50)], "load": {"shapes": shapes},
        "workload": {"requests": {"cpu": "500m"}, "cpuPerRequest": "5ms", "cpuCeiling": 1},
    })
}

/// The SVG chart and the report.
fn drawn(scenario: &Value) -> (String, String) {
    let sandbox = Sandbox::new();
    sandbox.write("s.json", scenario.to_string()).ask(&["run", "s.json", "-o", "out", "--write", "svg,html"]);
    (sandbox.read("out/chart.svg"), sandbox.read("out/report.html"))
}

/// The data that the report's script draws.
fn timeline(report: &str) -> Value {
    let (_, data) = report.split_once("<script type=\"application/json\">").unwrap();
    serde_json::from_str(data.split_once("</script>").unwrap().0).unwrap()
}

#[test]
fn the_chart_names_its_bounds_target_events_and_overload() {
    let mut scenario = web("1h", json!([{"points": [["0s", 100], ["10m", 900]]}]));
    scenario["events"] = json!([{"at": "40m", "rollout": {}}]);
    let (chart, _) = drawn(&scenario);
    for label in ["min 2", "max 20", "target 50%", "tolerance", "rollout", "overloaded", "30m"] {
        assert!(chart.lines().any(|line| line == label), "{label}");
    }
    let (calm, _) = drawn(&web("1h", json!([{"constant": 100}])));
    assert!(!calm.lines().any(|line| line == "overloaded"));
}

#[test]
fn two_noisy_weeks_stay_small_and_keep_a_short_overload_exact() {
    let mut scenario = web(
        "14d",
        json!([{"wave": {"mean": 300, "amplitude": 150, "period": "24h"}}, {"points": [["0s", 0], ["9d", 5000], ["9d7s", 0]]}]),
    );
    scenario["load"]["noise"] = json!({"sigma": 0.15, "correlation": "1m"});
    let (chart, report) = drawn(&scenario);
    assert!(chart.len() < 500_000 && report.len() < 2_000_000, "{} and {}", chart.len(), report.len());
    assert!(report.contains("data-start=\"777600\" data-end=\"7776"));

    let load = &timeline(&report)["panels"][0]["series"][0]["steps"];
    let spike = load["values"].as_array().unwrap().iter().position(|value| value.as_f64() > Some(2000.0));
    assert_eq!(load["lengths"][spike.unwrap()], 7);
}

#[test]
fn of_many_workloads_the_worst_off_is_drawn() {
    let names: Vec<_> = (0..20).map(|index| format!("svc-{index}")).collect();
    let mut scenario = json!({"duration": "20m", "manifests": [], "services": {}});
    for name in &names {
        let hpa = cpu_hpa(2, 20, 50).to_string().replace("web", name);
        scenario["manifests"].as_array_mut().unwrap().push(serde_json::from_str(&hpa).unwrap());
        let one = web("", json!([{"points": [["0s", 100], ["5m", if name == "svc-13" { 3000 } else { 100 }]]}]));
        scenario["services"][name] = json!({"load": one["load"], "workload": one["workload"]});
    }
    let (chart, report) = drawn(&scenario);
    assert_eq!(chart.matches(" · Replicas").count(), 3);
    assert!(chart.contains("svc-13 · Replicas"));
    assert!(names.iter().all(|name| report.contains(&format!(">{name}</td>"))));
}

#[test]
fn a_report_holds_the_autoscaler_but_no_credentials() {
    let trigger = json!({"type": "rabbitmq", "metadata": {
        "host": "amqp://user:hunter2@mq", "password": "918273", "queueName": "jobs", "mode": "QueueLength", "value": "23"}});
    let (_, report) = drawn(&json!({
        "duration": "10m", "load": {"shapes": [{"constant": 5}]}, "workload": {"maxRpsPerPod": 2},
        "manifests": [
            {"apiVersion": "keda.sh/v1alpha1", "kind": "ScaledObject", "metadata": {"name": "worker"},
                "spec": {"scaleTargetRef": {"name": "worker"}, "maxReplicaCount": 37, "triggers": [trigger]}},
            {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "mq"}, "stringData": {"token": "hunter2"}},
        ],
    }));
    assert!(report.contains("maxReplicaCount: 37"));
    assert!(!report.contains("hunter2") && !report.contains("918273"));
}

#[test]
fn the_terminal_shows_the_replicas_and_marks_overload() {
    let sandbox = Sandbox::new();
    // Half of 64 columns pass before 3,000 requests a second send the count to its maximum.
    sandbox.write("s.json", web("64m", json!([{"points": [["0s", 100], ["32m", 3000]]}])).to_string());
    let shown = sandbox.call(&["run", "s.json", "--write", "none"]).stdout;
    let row = |part: &str| shown.lines().find(|line| line.contains(part) && !line.contains("failed")).unwrap();
    assert!(row("20 ┤").ends_with("████"), "{shown}");
    assert_eq!(row("! overloaded").find('!'), Some("  20 ┤".chars().count() + 32), "{shown}");
}
