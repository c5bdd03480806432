//! Results appear whole or not at all, and nothing of the user's is lost.

use crate::harness::{Sandbox, cpu_hpa};
use serde_json::json;
use std::collections::BTreeMap;
use std::fs;

const EVERYTHING: [&str; 6] = ["chart.png", "chart.svg", "events.csv", "report.html", "summary.json", "timeline.csv"];
const RUN: [&str; 4] = ["run", "sale.json", "-o", "out"];

fn with_scenario() -> Sandbox {
    let scenario = json!({
        "duration": "1h", "manifests": [cpu_hpa(2, 20, 50)],
        "load": {"shapes": [{"points": [["0s", 100], ["10m", 900]]}]},
        "workload": {"requests": {"cpu": "500m"}, "cpuPerRequest": "5ms"},
    });
    let sandbox = Sandbox::new();
    sandbox.write("sale.json", scenario.to_string());
    sandbox
}

/// A sandbox after one run, and what that left in `out`.
fn with_results() -> (Sandbox, BTreeMap<String, Vec<u8>>) {
    let sandbox = with_scenario();
    sandbox.ask(&RUN);
    let results = contents(&sandbox, "out");
    (sandbox, results)
}

fn names(sandbox: &Sandbox, dir: &str) -> Vec<String> {
    let entries = sandbox.path(dir).read_dir().into_iter().flatten();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

fn contents(sandbox: &Sandbox, dir: &str) -> BTreeMap<String, Vec<u8>> {
    let read = |name: String| (name.clone(), fs::read(sandbox.path(dir).join(name)).unwrap());
    names(sandbox, dir).into_iter().map(read).collect()
}

fn run_with<'a>(flags: &[&'a str]) -> Vec<&'a str> {
    [&RUN, flags].concat()
}

#[test]
fn a_run_writes_every_result_and_the_same_bytes_each_time() {
    let (sandbox, first) = with_results();
    assert_eq!(names(&sandbox, "out"), EVERYTHING);
    sandbox.ask(&RUN);
    assert!(contents(&sandbox, "out") == first);
}

#[test]
fn a_shorter_list_removes_stale_results_but_not_the_users_files() {
    let (sandbox, _) = with_results();
    fs::copy(sandbox.path("out/chart.png"), sandbox.path("out/before.png")).unwrap();
    sandbox.write("out/report.html", "<p>My own report");
    sandbox.ask(&run_with(&["--write", "svg"]));
    assert_eq!(names(&sandbox, "out"), ["before.png", "chart.svg", "report.html"]);
}

#[test]
fn writing_nothing_touches_nothing() {
    let (sandbox, earlier) = with_results();
    sandbox.ask(&run_with(&["--write", "none"]));
    sandbox.ask(&["run", "sale.json", "--write", "none"]);
    assert!(contents(&sandbox, "out") == earlier);
    assert_eq!(names(&sandbox, "."), ["out", "sale.json"]);
}

#[test]
fn bad_input_leaves_earlier_results_untouched() {
    let (sandbox, earlier) = with_results();
    for flags in [["--set", "duraton=2h"], ["--trace", "missing.csv"], ["--write", "pdf"], ["--require", "nothing<1"]] {
        sandbox.refusal(&run_with(&flags));
        assert!(contents(&sandbox, "out") == earlier, "{flags:?}");
    }
}

#[test]
fn an_input_is_neither_overwritten_nor_removed() {
    let (sandbox, earlier) = with_results();
    let flags = ["--trace", "./out/timeline.csv", "--time-column", "time_s", "--column", "load"];
    assert!(sandbox.refusal(&run_with(&flags)).contains("one of the inputs"));
    assert!(contents(&sandbox, "out") == earlier);

    sandbox.ask(&[run_with(&flags), vec!["--write", "summary"]].concat());
    assert_eq!(names(&sandbox, "out"), ["summary.json", "timeline.csv"]);
}

#[test]
fn something_in_the_way_is_named_and_kept() {
    let sandbox = with_scenario();
    sandbox.write("out/chart.png/keep", "mine");
    assert!(sandbox.refusal(&RUN).contains("chart.png"));
    assert_eq!(names(&sandbox, "out"), ["chart.png"]);
    assert!(sandbox.refusal(&["run", "sale.json", "-o", "out/chart.png/keep"]).contains("keep"));
    assert_eq!(sandbox.read("out/chart.png/keep"), "mine");
}

#[test]
fn a_name_stays_inside_the_output_folder_and_stays_text() {
    let sandbox = with_scenario();
    let mut scenario: serde_json::Value = serde_json::from_str(&sandbox.read("sale.json")).unwrap();
    scenario["name"] = json!("../<script>up\u{1b}[2J");
    let done = sandbox.write("sale.json", scenario.to_string()).call(&["run", "sale.json"]);
    assert_eq!(names(&sandbox, "."), ["output", "sale.json"]);
    assert_eq!(names(&sandbox, "output/script-up-2J"), EVERYTHING);
    let read = |name| sandbox.read(&format!("output/script-up-2J/{name}"));
    for text in [read("chart.svg"), read("report.html")] {
        assert!(text.contains("[2J") && !text.contains("<script>up") && !text.contains('\u{1b}'));
    }
    assert!(done.stdout.contains("up\u{fffd}[2J"), "{done:?}");
}

#[test]
fn a_closed_pipe_changes_neither_the_files_nor_the_status() {
    for (bound, status) in [("peakReplicas<=100", 0), ("peakReplicas<=1", 1)] {
        let sandbox = with_scenario();
        let (_, closed) = std::io::pipe().unwrap();
        let done = sandbox.command(&run_with(&["--require", bound])).stdout(closed).output().unwrap();
        assert_eq!(done.status.code(), Some(status));
        assert_eq!(names(&sandbox, "out"), EVERYTHING);
    }
}

#[cfg(unix)]
mod unix {
    use super::*;
    use std::process::{Command, Stdio};

    /// A limit on file size fails a write in the same way as a full disk, and needs no privileges.
    #[test]
    fn a_full_disk_is_reported_and_earlier_results_stay() {
        let (sandbox, earlier) = with_results();
        // The timeline is written while the run goes on, and the chart after it.
        for (wanted, stopped) in [("timeline,png,summary", "timeline.csv"), ("png", "chart.png")] {
            // A block is 512 bytes or 1 KiB, so this allows at most half of the file.
            let blocks = earlier[stopped].len() / 2048;
            let done = Command::new("sh")
                .args(["-c", &format!("ulimit -f {blocks}; exec \"$@\""), "sh", env!("CARGO_BIN_EXE_hpasim")])
                .args(run_with(&["--set", "max=12", "--write", wanted]))
                .current_dir(sandbox.path("."))
                .output()
                .unwrap();
            let message = String::from_utf8(done.stderr).unwrap();
            assert_eq!(done.status.code(), Some(2), "{message}");
            assert!(message.contains(stopped) && message.contains("free some space"), "{message}");
            assert!(contents(&sandbox, "out") == earlier);
        }
    }

    /// Starts a run of years, and sends it a signal once it has begun to write to `dir`.
    fn stop(sandbox: &Sandbox, dir: &str, signal: &str) -> Option<i32> {
        let args = ["run", "sale.json", "-o", dir, "--set", "duration=4y"];
        let mut child = sandbox.command(&args).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        while !names(sandbox, dir).iter().any(|name| name.ends_with(".tmp")) {
            assert_eq!(child.try_wait().unwrap(), None, "the run ended by itself");
            std::thread::sleep(std::time::Duration::from_millis(2));
        }
        Command::new("sh").args(["-c", &format!("kill -{signal} {}", child.id())]).status().unwrap();
        child.wait().unwrap().code()
    }

    #[test]
    fn an_interrupt_keeps_earlier_results_and_leaves_nothing_behind() {
        let (sandbox, earlier) = with_results();
        assert_eq!(stop(&sandbox, "out", "INT"), Some(130));
        assert!(contents(&sandbox, "out") == earlier);
        assert_eq!(stop(&sandbox, "new/deeper", "TERM"), Some(143));
        assert_eq!(stop(&sandbox, "other", "HUP"), Some(129));
        assert_eq!(names(&sandbox, "."), ["out", "sale.json"]);
    }
}
