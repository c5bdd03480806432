//! Traffic files that invite a misreading. The files are in `tests/cases`.

use crate::cases::case;
use crate::harness::{Sandbox, assert_near};
use serde_json::Value;

fn read(name: &str, flags: &[&str]) -> Value {
    Sandbox::new().ask(&[&["trace", &case(name)], flags].concat())
}

#[test]
fn each_export_gives_its_true_rate() {
    let all = ["--column", "*"];
    for (name, flags, key, rate) in [
        ("counter-dip.csv", &[][..], "peak", 100.0),
        ("status-codes.csv", &all, "mean", 120.0),
        ("route-count.csv", &["--column", "/cart/count"], "peak", 100.5),
        ("pods-gap.json", &all, "mean", 117.0),
        ("google-delta.json", &[], "peak", 100.0),
        ("google-two-series.json", &all, "peak", 150.0),
        ("jmeter-transactions.csv.gz", &[], "mean", 10.0),
        ("gatling.log", &[], "peak", 10.0),
        ("elastic-terms.json", &all, "peak", 183.0),
    ] {
        let got = read(name, flags)[key].as_f64().unwrap();
        assert!((got / rate - 1.0).abs() < 0.02, "{name}: {got}");
    }
}

#[test]
fn doubtful_data_gets_a_warning() {
    for (name, words) in [
        ("counter-dip.csv", "fall"),
        ("victoriametrics-partial.json", "is partial"),
        ("cloudwatch-partial.json", "incomplete"),
    ] {
        let warnings = read(name, &[])["warnings"].to_string();
        assert!(warnings.contains(words), "{name}: {warnings}");
    }
}

#[test]
fn a_zone_with_a_name_counts() {
    assert_eq!(read("cet.csv", &[])["start"], "2026-03-14T05:00:00Z");
}

#[test]
fn what_is_no_load_is_not_simulated() {
    let sandbox = Sandbox::new();
    let refusal = sandbox.refusal(&["run", "-f", &case("storefront.yaml"), "--trace", &case("azure-percent.json")]);
    assert!(refusal.to_lowercase().contains("percent"), "{refusal}");
    assert!(sandbox.refusal(&["trace", &case("watch.log")]).contains("kubectl"));
}

#[test]
fn amounts_in_a_log_of_requests_can_be_summed() {
    let sandbox = Sandbox::new();
    // Four requests in each second, of 50 tokens each.
    let rows: String = (0..40).map(|at| format!("2026-03-14T06:00:{:02}.{:02}Z,50\n", at / 4, at % 4 * 25)).collect();
    sandbox.write("log.csv", format!("time,tokens\n{rows}"));
    assert_near(
        sandbox.ask(&["trace", "log.csv", "--per", "row", "--column", "tokens"])["mean"].as_f64().unwrap(),
        200.0,
        1e-9,
    );
}

#[test]
fn a_grafana_query_that_failed_beside_others_gets_a_warning() {
    let export = r#"{"results": {"B": {"error": "query timed out"}, "A": {"frames": [{
        "schema": {"fields": [{"name": "Time", "type": "time"}, {"name": "rps", "type": "number"}]},
        "data": {"values": [[1773468000000, 1773468060000], [5, 6]]}}]}}}"#;
    let summary = Sandbox::new().write("export.json", export).ask(&["trace", "export.json"]);
    assert!(summary["warnings"].to_string().contains("query timed out"), "{summary}");
}
