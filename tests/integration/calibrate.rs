//! `calibrate` on histories whose true values are known: 5ms a request, and 60m of idle CPU.

use crate::harness::{Sandbox, assert_near, cpu_hpa};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

const COST: &str = "workload.cpuPerRequest";
const IDLE: &str = "workload.idleCpu";
const READY: &str = "workload.startup.ready";

fn deployment(limit: &str) -> Value {
    json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}, "spec": {"template": {"spec": {
        "containers": [{"name": "web", "resources": {"requests": {"cpu": "500m"}, "limits": {"cpu": limit}}}]}}}})
}

/// `base.json` knows all but the costs, and `past/timeline.csv` is a run with them.
fn after_a_run(hpa: Value, limit: &str, workload: Value) -> Sandbox {
    let sandbox = Sandbox::new();
    let mut scenario = json!({"manifests": [hpa, deployment(limit)], "workload": workload});
    sandbox.write("base.json", scenario.to_string());
    scenario["duration"] = json!("3h");
    scenario["load"] = json!({"noise": {"sigma": 0.05}, "shapes": [
        {"wave": {"mean": 600, "amplitude": 540, "period": "90m"}}, {"spike": {"at": "80m", "height": 600, "hold": "5m"}}]});
    let truth = ["workload.cpuPerRequest=5ms", "workload.idleCpu=60m", "workload.startup={pending: 5s, ready: 40s}"];
    let truth: Vec<_> = truth.iter().flat_map(|setting| ["--set", setting]).collect();
    sandbox.write("true.json", scenario.to_string());
    sandbox.ask(&[&["run", "true.json", "-o", "past", "--write", "timeline"], &truth[..]].concat());
    sandbox
}

fn words(line: &str) -> Vec<&str> {
    line.split_whitespace().collect()
}

fn on_timeline(sandbox: &Sandbox, flags: &str) -> Value {
    let command = "calibrate base.json --trace past/timeline.csv --column load --replicas-column replicas --write none";
    sandbox.ask(&words(&format!("{command} {flags}")))
}

/// Six hours by the minute, made by arithmetic: pods follow the load at 300m each, within `bounds`, and have one core.
fn by_arithmetic(bounds: (u32, u32), load: impl Fn(f64) -> f64) -> Sandbox {
    let mut draws = Xoshiro256PlusPlus::seed_from_u64(5);
    let mut rows = String::from("time,rps,replicas,cores,cpu\n");
    for minute in (0..360).filter(|minute| !(100..112).contains(minute)) {
        let rate = load(f64::from(minute));
        let pods = (rate * 0.005 / 0.24).ceil().clamp(bounds.0.into(), bounds.1.into());
        let cores = (rate * 0.005 + 0.06 * pods).min(pods) * draws.random_range(0.96..1.04);
        let (time, seen) = (1_760_000_000 + 60 * minute, rate * draws.random_range(0.97..1.03));
        rows += &format!("{time},{seen:.1},{pods},{cores:.3},{:.1}\n", cores / pods / 0.005);
    }
    let sandbox = Sandbox::new();
    sandbox.write("k8s/hpa.json", cpu_hpa(bounds.0, bounds.1, 60).to_string());
    sandbox.write("k8s/web.json", deployment("1").to_string()).write("history.csv", rows);
    sandbox
}

fn wave(minute: f64) -> f64 {
    600.0 - 560.0 * (minute / 20.0).cos()
}

const ON_FILE: &str = "calibrate -f k8s --trace history.csv --column rps";

fn on_file(sandbox: &Sandbox, flags: &str) -> Value {
    sandbox.ask(&words(&format!("{ON_FILE} --write summary {flags}")))
}

/// A fitted value's number, in the unit that it is expected in.
#[track_caller]
fn fitted(answer: &Value, key: &str, unit: &str) -> f64 {
    let written = answer["set"][key].as_str().and_then(|value| value.strip_suffix(unit));
    written.and_then(|number| number.parse().ok()).unwrap_or_else(|| panic!("no {key} in {unit}: {answer:#}"))
}

#[track_caller]
fn assert_unsettled(answer: &Value, key: &str, reason: &str) {
    let value = answer["values"].as_array().unwrap().iter().find(|value| value["key"] == key).unwrap();
    assert!(answer["set"].get(key).is_none() && value["status"] == "unsettled", "{answer:#}");
    assert!(value["reason"].as_str().unwrap().contains(reason), "{value}");
}

#[test]
fn a_runs_own_timeline_gives_back_its_costs_and_its_start_up() {
    let answer =
        on_timeline(&after_a_run(cpu_hpa(4, 60, 60), "1", json!({})), "--cpu-column cpu_seen --ready-column ready");
    assert_near(fitted(&answer, COST, "ms"), 5.0, 0.02);
    assert_near(fitted(&answer, IDLE, "m"), 60.0, 0.1);
    assert_eq!(answer["set"][READY], "40s");
    assert!(answer["replicaError"].as_f64().unwrap() < answer["constantReplicaError"].as_f64().unwrap() / 5.0);
    assert_eq!((&answer["fittedSeconds"], &answer["heldOutSeconds"]), (&json!(7560.0), &json!(3240.0)));
}

#[test]
fn replicas_alone_give_the_cost_under_long_windows_and_slow_policies() {
    let mut hpa = cpu_hpa(3, 60, 60);
    hpa["spec"]["behavior"] = json!({
        "scaleUp": {"policies": [{"type": "Pods", "value": 2, "periodSeconds": 60}]},
        "scaleDown": {"stabilizationWindowSeconds": 1200}});
    let answer = on_timeline(&after_a_run(hpa, "1", json!({})), "--set workload.idleCpu=60m");
    assert_near(fitted(&answer, COST, "ms"), 5.0, 0.03);
    assert_eq!(answer["values"][1]["status"], "given");
    assert_unsettled(&answer, READY, "--ready-column");
}

#[test]
fn a_sidecars_cpu_is_not_charged_to_the_application() {
    let sidecars =
        json!({"sidecars": {"proxy": {"requests": {"cpu": "100m"}, "cpuPerRequest": "1ms", "idleCpu": "20m"}}});
    let answer = on_timeline(&after_a_run(cpu_hpa(4, 60, 60), "1", sidecars), "--cpu-column cpu_seen");
    assert_near(fitted(&answer, COST, "ms"), 5.0, 0.03);
    assert_near(fitted(&answer, IDLE, "m"), 60.0, 0.15);
}

#[test]
fn saturated_cpu_is_left_out_with_a_warning() {
    let answer = on_file(&by_arithmetic((3, 5), wave), "--replicas-column replicas --cpu-column cores");
    assert_near(fitted(&answer, COST, "ms"), 5.0, 0.04);
    assert!(answer["warnings"].to_string().contains("saturated"));
    // Five pods are at 95% of a core from 890 requests a second on, which is a third of each wave.
    assert_near(answer["saturatedSeconds"].as_f64().unwrap(), 0.33 * 21_600.0, 0.2);
}

#[test]
fn a_noisy_history_with_gaps_reads_alike_in_cores_and_in_percent() {
    let sandbox = by_arithmetic((8, 60), wave);
    for (column, unit) in [("cores", "cores"), ("cpu", "percent")] {
        let answer = on_file(&sandbox, &format!("--replicas-column replicas --cpu-column {column}"));
        assert_near(fitted(&answer, COST, "ms"), 5.0, 0.04);
        assert_near(fitted(&answer, IDLE, "m"), 60.0, 0.15);
        assert!(
            answer["assumptions"].as_array().unwrap().iter().any(|it| it["key"] == "--cpu-unit" && it["value"] == unit)
        );
    }
}

#[test]
fn cpu_alone_gives_the_costs_and_no_replica_error() {
    let answer = on_file(&by_arithmetic((8, 60), wave), "--cpu-column cores");
    assert_near(fitted(&answer, COST, "ms"), 5.0, 0.06);
    assert_eq!(answer.get("replicaError"), Some(&Value::Null));
    assert!(answer["cpuError"].as_f64().unwrap() < answer["constantCpuError"].as_f64().unwrap() / 5.0);
}

#[test]
fn the_fit_does_not_see_the_time_that_is_held_out() {
    let sandbox = by_arithmetic((8, 60), wave);
    let flags = "--replicas-column replicas --cpu-column cores";
    let before = on_file(&sandbox, flags);
    let change = |(index, row): (usize, &str)| match row.split(',').collect::<Vec<_>>()[..] {
        [time, rps, ..] if index > 250 => format!("{time},{rps},50,15,60\n"),
        _ => format!("{row}\n"),
    };
    sandbox.write("history.csv", sandbox.read("history.csv").lines().enumerate().map(change).collect::<String>());
    let after = on_file(&sandbox, flags);
    // The proven load is no fit. It comes from the whole history, and no run depends on it.
    let fitted = |answer: &Value| {
        [COST, IDLE, "workload.startup.cpu"].map(|key| answer["set"][key].as_str().unwrap().to_owned())
    };
    assert_eq!(fitted(&after), fitted(&before));
    assert!(after["replicaError"].as_f64().unwrap() > 20.0);
}

#[test]
fn columns_in_other_files_are_aligned_by_their_times() {
    let sandbox = by_arithmetic((8, 60), wave);
    let history = sandbox.read("history.csv");
    for (name, place, skipped) in [("replicas", 2, 31), ("cores", 3, 16)] {
        let row = |row: &str| format!("{},{}\n", &row[..10], row.split(',').nth(place).unwrap());
        let rows: String = history.lines().skip(skipped).map(row).collect();
        sandbox.write(&format!("{name}.csv"), format!("date,{name}\n{rows}"));
    }
    let answer = on_file(&sandbox, "--replicas-file replicas.csv --cpu-file cores.csv");
    assert_near(fitted(&answer, COST, "ms"), 5.0, 0.04);
    sandbox.write("later.csv", "date,replicas\n1770000000,3\n1770000060,4\n");
    assert!(sandbox.refusal(&words(&format!("{ON_FILE} --replicas-file later.csv"))).contains("shares no time"));
}

#[test]
fn what_the_history_cannot_settle_is_not_presented_as_fitted() {
    let flat = by_arithmetic((3, 60), |_| 500.0);
    assert_unsettled(&on_file(&flat, "--replicas-column replicas --cpu-column cores"), COST, "flat");
    let with_idle = on_file(&flat, "--replicas-column replicas --cpu-column cores --set workload.idleCpu=60m");
    assert_near(fitted(&with_idle, COST, "ms"), 5.0, 0.02);

    let at_min = by_arithmetic((40, 60), wave);
    assert_unsettled(&on_file(&at_min, "--replicas-column replicas"), COST, "minReplicas");
    let refusal = at_min.refusal(&["run", "output/web/scenario.yaml", "--require", "failedPercent<=1"]);
    assert!(refusal.contains("rest on a guess"));

    let on_requests = by_arithmetic((3, 60), wave);
    let mut hpa = cpu_hpa(3, 60, 60);
    hpa["spec"]["metrics"] = json!([{"type": "Pods", "pods": {"metric": {"name": "rps"}, "target": {"type": "AverageValue", "averageValue": 48}}}]);
    on_requests.write("k8s/hpa.json", hpa.to_string());
    let answer = on_file(&on_requests, "--replicas-column replicas");
    assert_unsettled(&answer, COST, "does not scale on CPU");
    assert!(answer["replicaError"].as_f64().unwrap() < answer["constantReplicaError"].as_f64().unwrap() / 2.0);
}

#[test]
fn costs_from_percentages_say_that_they_rest_on_a_guessed_request() {
    let sandbox = by_arithmetic((8, 60), wave);
    std::fs::remove_file(sandbox.path("k8s/web.json")).unwrap();
    let answer = on_file(&sandbox, "--replicas-column replicas --cpu-column cpu --cpu-unit percent");
    // The assumed request is twice the true one.
    assert_near(fitted(&answer, COST, "ms"), 10.0, 0.04);
    assert!(answer["values"][0]["reason"].as_str().unwrap().contains("assumed CPU request of 1"));
}

#[test]
fn a_load_in_cores_has_no_cost_but_is_tested_and_may_be_saturated() {
    let command =
        "calibrate -f k8s --trace history.csv --column cores --unit cores --replicas-column replicas --write none";
    let answer = by_arithmetic((3, 5), wave).ask(&words(command));
    assert_unsettled(&answer, COST, "in cores");
    assert!(answer["replicaError"].is_f64() && answer["warnings"].to_string().contains("saturated"));
}

#[test]
fn the_written_scenario_runs_from_any_folder_with_the_users_settings() {
    let sandbox = by_arithmetic((8, 60), wave);
    sandbox.write(
        "sim/shop.yaml",
        "manifests: [../k8s]\nworkload: {rpsAtRequest: 1, timeout: 3s}\ncontroller: {kubernetesVersion: 1.30}\n\
         variants: {other: {manifests: [../k8s/hpa.json]}}\nrequire: ['peakReplicas <= 12']\n",
    );
    let command = "calibrate sim/shop.yaml --trace - --column rps --cpu-column cores --set max=12 -o a/b";
    assert_eq!(sandbox.pipe(sandbox.read("history.csv"), &words(command)).status, 0);
    let written = sandbox.read("a/b/scenario.yaml");
    for kept in ["timeout: 3s", "1.30", "../../k8s/hpa.json", "name: shop"] {
        assert!(written.contains(kept), "{kept} is not in {written}");
    }
    assert!(sandbox.read("a/b/chart.svg").contains("simulated") && sandbox.read("a/b/report.html").contains(COST));
    std::fs::remove_file(sandbox.path("history.csv")).unwrap();
    let elsewhere = Sandbox::new();
    let run = elsewhere.ask(&["run", sandbox.path("a/b/scenario.yaml").to_str().unwrap(), "--write", "none"]);
    assert_eq!((&run["peakReplicas"], &run["requirements"][0]["met"]), (&json!(12), &json!(true)));
    assert!(!run["assumptions"].to_string().contains("cpuPerRequest"));
}

#[test]
fn neither_an_input_nor_a_users_own_scenario_is_overwritten() {
    let sandbox = by_arithmetic((8, 60), wave);
    sandbox.write("scenario.yaml", "manifests: [k8s]\n");
    let flags = "--trace history.csv --column rps --cpu-column cores -o .";
    assert!(sandbox.refusal(&words(&format!("calibrate scenario.yaml {flags}"))).contains("one of the inputs"));
    assert!(sandbox.refusal(&words(&format!("calibrate -f k8s {flags}"))).contains("this command did not write it"));
    assert_eq!(sandbox.read("scenario.yaml"), "manifests: [k8s]\n");
}

#[test]
fn an_unusable_history_is_refused_with_the_flag_that_mends_it() {
    let sandbox = by_arithmetic((8, 60), wave);
    for (flags, remedy) in [
        ("", "--replicas-column"),
        ("--cpu-column cpu --cpu-unit percent", "add --replicas-column"),
        ("--cpu-column rps", "also read as the load"),
        ("--replicas-column replica", "`replicas`"),
        ("--replicas-column replicas --to 5m", "too short"),
        ("--replicas-column replicas --holdout 100%", "5% to 90%"),
    ] {
        let refusal = sandbox.refusal(&words(&format!("{ON_FILE} {flags}")));
        assert!(refusal.contains(remedy), "{refusal}");
    }
}
