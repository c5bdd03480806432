//! `hpasim trace` on files.

use crate::harness::{Sandbox, assert_near};
use serde_json::json;

/// 1, 3, nothing and 2 requests a second.
const COUNTS: &str =
    "period;count\n14.03.2025 09:00;60\n14.03.2025 09:01;180\n14.03.2025 09:02;\n14.03.2025 09:03;120\n";

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("counts.csv", COUNTS);
    sandbox
}

#[test]
fn the_summary_has_the_facts_per_second() {
    let summary = sandbox().ask(&["trace", "counts.csv", "--timezone", "-05:00", "--scale", "2"]);
    let facts = ["samples", "start", "durationSeconds", "column", "gaps", "peak", "mean"].map(|key| &summary[key]);
    assert_eq!(json!(facts), json!([3, "2025-03-14T14:00:00Z", 240.0, "count", 1, 6.0, 3.0]));
}

#[test]
fn the_page_states_every_guess() {
    let page = sandbox().call(&["trace", "counts.csv"]).stdout;
    for words in
        ["3 per second at 2025-03-14T09:01:00Z", "█", "per = sample", "step = 1m", "gaps = zero", "timezone = UTC"]
    {
        assert!(page.contains(words), "no `{words}` in:\n{page}");
    }
}

#[test]
fn a_pipe_is_read_again_when_its_end_settles_the_date_order() {
    let days: String = (1..=13).map(|day| format!("03/{day:02}/2025,0.5\n")).collect();
    let done = Sandbox::new().pipe(days, &["trace", "-", "-o", "-", "--to", "2d"]);
    assert_eq!(done.stdout, "time,per_second\n2025-03-01T00:00:00Z,0.5\n2025-03-02T00:00:00Z,0.5\n");
}

#[test]
fn the_clean_file_reads_back_the_same_and_without_a_warning() {
    let sandbox = sandbox();
    sandbox.write("jittered.csv", "t,value\n0,1e-9\n5.2,7\n10.1,7\n14.9,2\n45,3\n50,1\n");
    sandbox.write("percent.csv", "t,x\n0,5%\n60,7%\n120,9%\n").write("pods.csv", "t,replicas\n0,1\n60,2\n120,3\n");
    sandbox.write("log.csv", "2025-03-14T09:00:00.1Z\n2025-03-14T09:00:00.2Z\n2025-03-14T09:00:09Z\n");
    for source in [
        &["counts.csv"][..],
        &["counts.csv", "--from", "10s", "--to", "20s"],
        &["jittered.csv"],
        &["percent.csv"],
        &["pods.csv"],
        &["log.csv", "--per", "row"],
    ] {
        let first = sandbox.ask(&[&["trace", "-o", "clean.csv"], source].concat());
        let again = sandbox.ask(&["trace", "clean.csv"]);
        for key in ["start", "peak", "peakAtSeconds", "unit"] {
            assert_eq!(first[key], again[key], "{key} of {source:?}");
        }
        for key in ["durationSeconds", "mean"] {
            assert_near(again[key].as_f64().unwrap(), first[key].as_f64().unwrap(), 1e-12);
        }
        assert_eq!(again["warnings"], json!([]), "{source:?}");
    }
}

#[test]
fn the_input_is_never_overwritten() {
    let sandbox = sandbox();
    assert!(sandbox.refusal(&["trace", "counts.csv", "-o", "./counts.csv"]).contains("one of the inputs"));
    assert_eq!(sandbox.read("counts.csv"), COUNTS);
}

#[test]
fn a_bad_flag_is_named() {
    let sandbox = sandbox();
    for (flag, value) in [
        ("--per", "0"),
        ("--scale", "-1"),
        ("--scale", "1e13"),
        ("--scale", "nan"),
        ("--gaps", "linear"),
        ("--timezone", "Mars/Olympus"),
        ("--from", "03/04/2025"),
    ] {
        assert!(
            sandbox.refusal(&["trace", "counts.csv", "--json", flag, value]).starts_with(&format!("error: {flag}: "))
        );
    }
}
