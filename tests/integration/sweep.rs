//! `sweep`: every combination, the front, and shards.

use crate::harness::{Sandbox, merged, plain_scenario};
use serde_json::{Value, json};

const GRID: [&str; 4] = ["--vary", "target=40..80:20", "--vary", "downWindow=1m,5m"];

fn bursty() -> Sandbox {
    let load = json!({"shapes": [{"constant": 300}, {"spike": {"at": "5m", "height": 600, "hold": "3m"}}], "noise": {"sigma": 0.1}});
    let sandbox = Sandbox::new();
    sandbox.write("s.json", merged(plain_scenario(), json!({"load": load, "workload": {"replicas": 6}})).to_string());
    sandbox
}

fn sweep(sandbox: &Sandbox, flags: &[&str]) -> Value {
    sandbox.ask(&[&["sweep", "s.json"], flags].concat())
}

#[test]
fn each_row_is_the_run_with_its_settings() {
    let sandbox = bursty();
    let answer = sweep(&sandbox, &[&GRID[..], &["-o", "out"]].concat());
    let row = &answer["rows"][3];
    assert_eq!(
        (answer["rows"].as_array().unwrap().len(), &row["set"]),
        (6, &json!({"target": 60, "downWindow": "5m"}))
    );
    let run = sandbox.ask(&["run", "s.json", "--write", "none", "--set", "target=60", "--set", "downWindow=5m"]);
    assert_eq!(row["summary"]["workloads"], run["workloads"]);
    assert_eq!(sandbox.table("out/sweep.csv").numbers("target"), [40.0, 40.0, 60.0, 60.0, 80.0, 80.0]);
    assert!(sandbox.path("out/heatmap-risk.png").exists());
    sweep(&sandbox, &["--vary", "min=2,3", "-o", "out"]);
    assert!(!sandbox.path("out/heatmap-risk.png").exists());
}

#[test]
fn idle_pods_beyond_the_peak_are_off_the_front() {
    // 20 pods serve 2000 requests a second, so more buy nothing.
    let answer = sweep(
        &bursty(),
        &["--vary", "min=2,20,30", "--set", "workload.replicas=20", "--set", "downWindow=0", "--write", "none"],
    );
    assert_eq!([0, 1, 2].map(|row| answer["rows"][row]["pareto"] == true), [true, true, false]);
}

#[test]
fn threads_change_no_byte() {
    let sandbox = bursty();
    let files = ["1", "3"].map(|jobs| {
        sweep(&sandbox, &[&GRID[..], &["--jobs", jobs, "-o", "out"]].concat());
        ["sweep.csv", "summary.json", "chart.svg", "report.html"].map(|name| sandbox.read(&format!("out/{name}")))
    });
    assert!(files[0] == files[1]);
}

#[test]
fn shards_add_up_to_the_whole_counted_from_zero_or_one() {
    let sandbox = bursty();
    let rows = |shards: &[&str]| {
        let mut rows = Vec::new();
        for shard in shards {
            sweep(&sandbox, &[&GRID[..], &["--shard", shard, "-o", "out", "--write", "summary"]].concat());
            let table = sandbox.read("out/sweep.csv");
            // Each shard has a front of its own.
            let pareto = table.lines().next().unwrap().split(',').position(|column| column == "pareto").unwrap();
            for line in table.lines().skip(1) {
                let mut cells: Vec<String> = line.split(',').map(str::to_owned).collect();
                cells.remove(pareto);
                rows.push(cells);
            }
        }
        rows.sort();
        rows
    };
    let whole = rows(&["1/1"]);
    assert_eq!(whole.len(), 6);
    assert_eq!(rows(&["0/4", "1/4", "2/4", "3/4"]), whole);
    assert_eq!(rows(&["1/2", "2/2"]), whole);
    assert!(rows(&["7/8"]).is_empty());
}

#[test]
fn an_invalid_candidate_is_reported_and_the_rest_run() {
    let answer = sweep(&bursty(), &["--vary", "min=80,90", "--vary", "max=70,85", "--write", "none"]);
    assert_eq!(answer["rows"][0]["set"], json!({"min": 80, "max": 85}));
    assert_eq!(answer["invalid"].as_array().unwrap().len(), 3);
    assert!(answer["warnings"].to_string().contains("3 invalid candidates"));
}

#[test]
fn it_fails_only_if_every_candidate_misses() {
    let sandbox = bursty();
    let status =
        |bound| sandbox.call(&["sweep", "s.json", "--vary", "max=7,9", "--write", "none", "--require", bound]).status;
    assert_eq!(["peakReplicas<=7", "peakReplicas<=6"].map(status), [0, 1]);
}

#[test]
fn slips_and_endless_grids_are_refused_before_any_run() {
    let sandbox = bursty();
    for (axes, problem) in [
        (["min=2,3", "downWindw=60,300"], "did you mean `downWindow`"),
        (["min=2,3", "hpa.behavior.scaleDown.window=60"], "window"),
        (["min=2,3", "min=4"], "varied twice"),
        (["seed=1..1000", "max=1..101"], "101,000 runs; the limit is 100,000"),
        (["duration=1400d", "max=10..2000"], "the limit is 10,000,000,000"),
    ] {
        let refusal =
            sandbox.refusal(&["sweep", "s.json", "--set", "load.noise=null", "--vary", axes[0], "--vary", axes[1]]);
        assert!(refusal.contains(problem), "{refusal}");
    }
}
