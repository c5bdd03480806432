//! Waiting by chance: percentiles, the slow share and the worst five minutes.

use crate::harness::{Run, Sandbox, assert_near, cpu_hpa, merged, plain_scenario, recording, simulate};
use serde_json::{Value, json};
use std::collections::BTreeSet;

/// Eight pods that each serve one request at a time, in 10 ms.
fn fixed() -> Value {
    merged(
        plain_scenario(),
        json!({"manifests": [cpu_hpa(8, 8, 50)], "workload": {"serviceTime": "10ms", "slowAfter": "50ms"}}),
    )
}

fn sum(run: &Run, column: &str) -> f64 {
    run.timeline.numbers(column).iter().sum()
}

/// The tolerances and the share of 95% are those that `docs/fidelity.md` promises.
#[test]
fn the_referees_cases_agree_as_often_as_the_manual_says() {
    let (sandbox, cases) = (Sandbox::new(), recording("serving"));
    let (mut missed_cases, mut latency_ratios) = (BTreeSet::new(), Vec::new());
    for case in &cases {
        let summary =
            sandbox.write("case.json", case["scenario"].to_string()).ask(&["run", "case.json", "--write", "none"]);
        let figure = |key: &str| (summary[key].as_f64().unwrap(), case["expected"][key].as_f64().unwrap());
        for (key, share, least) in [
            ("attemptsPerRequest", 0.05, 0.0),
            ("failedPercent", 0.2, 0.3),
            ("slowPercent", 0.2, 0.3),
            ("p50LatencySeconds", 0.2, 0.0),
            ("p90LatencySeconds", 0.2, 0.0),
            ("p99LatencySeconds", 0.2, 0.0),
        ] {
            let (got, expected) = figure(key);
            if (got - expected).abs() > f64::max(share * expected, least) {
                assert_near(got, expected, 1.0 / 3.0);
                missed_cases.insert(case["name"].as_str().unwrap());
            }
            if key.ends_with("LatencySeconds") {
                latency_ratios.push(got / expected);
            }
        }
    }
    assert_eq!(cases.len(), 60);
    assert!(missed_cases.len() * 20 <= cases.len(), "{missed_cases:?}");
    // A bias that stays within each case's tolerance still shows in the mean.
    assert_near(latency_ratios.iter().sum::<f64>() / latency_ratios.len() as f64, 1.0, 0.03);
}

#[test]
fn one_slot_half_busy_has_the_percentiles_of_the_textbook() {
    // M/M/1: response times are exponential, at the rate of capacity less load.
    let run = simulate(fixed(), json!({}));
    for (percent, left) in [(50, 0.5_f64), (90, 0.1), (95, 0.05), (99, 0.01)] {
        assert_near(run.figure(&format!("p{percent}LatencySeconds")), -left.ln() / 50.0, 0.005);
        assert_near(run.at(600.0, &format!("p{percent}_s")), -left.ln() / 50.0, 0.005);
    }
    assert_near(run.figure("slowPercent"), 100.0 * (-2.5_f64).exp(), 0.005);
    assert_near(sum(&run, "slow"), run.figure("slowPercent") / 100.0 * run.figure("requests"), 1e-6);
    assert_eq!((run.figure("attemptsPerRequest"), run.figure("failedRequests")), (1.0, 0.0));
}

#[test]
fn the_worst_five_minutes_are_not_averaged_away() {
    // 90% busy for five minutes of ten hours.
    let load = json!({"shapes": [{"points": [[0, 400], [3000, 720], [3300, 400]]}]});
    let run = simulate(fixed(), json!({"duration": "10h", "load": load}));
    assert_eq!(run.figure("worstWindow.startSeconds"), 3000.0);
    assert_near(run.figure("worstWindow.p99LatencySeconds"), 100_f64.ln() / 10.0, 0.01);
    assert_near(run.figure("worstWindow.slowPercent"), 100.0 * (-0.5_f64).exp(), 0.01);
    assert!(run.figure("p99LatencySeconds") < 0.12 && run.figure("slowPercent") < 10.0);
}

#[test]
fn failures_have_a_worst_window_without_a_service_time_and_add_up_in_the_timeline() {
    // A fifth is too much in the last seven minutes, and nothing may wait.
    let load = json!({"shapes": [{"points": [[0, 400], [780, 1000]]}]});
    let run =
        simulate(plain_scenario(), json!({"manifests": [cpu_hpa(8, 8, 50)], "load": load, "workload": {"timeout": 0}}));
    assert_near(run.figure("worstWindow.failedPercent"), 20.0, 1e-9);
    assert_eq!((run.figure("worstWindow.startSeconds"), run.timeline.0.len()), (780.0, 80));
    assert_near(sum(&run, "failed"), 200.0 * 420.0, 1e-9);
    assert_near(run.figure("failedRequests"), 200.0 * 420.0, 1e-9);
}

#[test]
fn a_short_queue_rejects_by_chance_and_one_for_all_rejects_less() {
    let failed = |balancing| {
        simulate(fixed(), json!({"workload": {"queueLimit": 0, "balancing": balancing}})).figure("failedPercent")
    };
    // Erlang's loss formula for one slot at half an erlang, and for eight slots at four.
    assert_near(failed("random"), 100.0 / 3.0, 1e-6);
    assert_near(failed("shared"), 3.042, 1e-3);
}

#[test]
fn the_objective_can_be_required_and_swept() {
    let sandbox = Sandbox::new();
    sandbox.write("s.json", merged(fixed(), json!({"manifests": [cpu_hpa(2, 60, 50)]})).to_string());
    // The p99 is 4.6 / (100 - the load of a pod) seconds: 92 ms at 50, and 230 ms at 80.
    let status =
        |target| sandbox.call(&["run", "s.json", "--set", target, "--require", "p99LatencySeconds <= 100ms"]).status;
    assert_eq!([status("target=50"), status("target=80")], [0, 1]);
    sandbox.ask(&["sweep", "s.json", "--vary", "target=50,80", "--risk", "worstWindow.p99LatencySeconds", "-o", "out"]);
    let p99 = sandbox.table("out/sweep.csv").numbers("worstWindow.p99LatencySeconds");
    assert_near(p99[1] / p99[0], 2.5, 0.01);
    let without = sandbox.refusal(&[
        "run",
        "s.json",
        "--set",
        "workload.slowAfter=none",
        "--require",
        "worstWindow.slowPercent < 1",
    ]);
    assert!(without.contains("set `workload.slowAfter`"), "{without}");
}

#[test]
fn impossible_values_are_refused_at_their_line() {
    let sandbox = Sandbox::new();
    let start =
        format!("duration: 5m\nmanifests: [{}]\nload: {{shapes: [{{constant: 9}}]}}\nworkload:\n", cpu_hpa(1, 2, 50));
    for (line, complaint) in [
        ("slowAfter: 300ms", "serviceTime"),
        ("serviceTimeVariation: 2", "serviceTime"),
        ("queueLimit: -1", "queueLimit"),
        ("retries: {count: 99}", "retries.count"),
        ("retries: {count: 2, budget: -5%}", "budget"),
        ("retries: {count: 2, backoff: 2d}", "backoff"),
        ("balancing: roundRobin", "random"),
        ("balancing: {sticky: {lifetime: 0s}}", "lifetime"),
        ("abandoned: kept", "served"),
        ("cpuPerRejection: -2ms", "cpuPerRejection"),
    ] {
        let error = sandbox.write("s.yaml", format!("{start}  {line}\n")).refusal(&["run", "s.yaml"]);
        assert!(error.contains("s.yaml:5") && error.contains(complaint), "{line}: {error}");
    }
}
