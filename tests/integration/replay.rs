//! `hpasim replay`, and with it the controller against the real one.

use crate::harness::{Sandbox, cpu_hpa, project_file, recording};
use flate2::{Compression, write::GzEncoder};
use serde_json::{Value, json};
use std::io::Write;

/// Two pods at 100% of a 50% target, which the controller doubles.
fn busy_case(expected: Value) -> Value {
    let pods = json!([{"count": 2, "phase": "Running", "startTime": -900, "ready": "True", "readySince": -890,
        "requests": {"app": {"cpu": "200m"}}, "sample": {"time": -5, "window": 15, "usage": {"app": {"cpu": "0.2"}}}}]);
    json!({"name": "busy", "kubernetesVersion": "1.34", "hpa": cpu_hpa(1, 10, 50),
        "syncs": [{"time": 0, "specReplicas": 2, "statusReplicas": 2, "pods": pods, "expected": expected}]})
}

fn assert_agrees_with(name: &str, syncs: usize) {
    let answer = Sandbox::new().ask(&["replay", &project_file(&format!("tests/recordings/{name}.jsonl.gz"))]);
    assert_eq!((&answer["checked"], &answer["differences"]), (&json!(syncs), &json!(0)));
    // `replay` passes over a reason that a recording leaves out. Here it must be unset too.
    for (replayed, recorded) in answer["cases"].as_array().unwrap().iter().zip(recording(name)) {
        for (replayed, recorded) in
            replayed["syncs"].as_array().unwrap().iter().zip(recorded["syncs"].as_array().unwrap())
        {
            for key in ["replicas", "ableToScale", "scalingActive", "scalingLimited"] {
                assert_eq!(replayed[key], recorded["expected"][key], "{key} at {}", recorded["time"]);
            }
            assert!(replayed["current"].is_array() || recorded["expected"]["current"].is_null());
        }
    }
}

#[test]
fn every_sync_of_the_random_recording_agrees() {
    assert_agrees_with("random", 11_200);
}

#[test]
fn every_sync_of_the_recorded_situations_agrees() {
    assert_agrees_with("situations", 1988);
}

#[test]
fn without_expectations_it_gives_the_decisions() {
    let sandbox = Sandbox::new();
    sandbox.write("case.jsonl", busy_case(Value::Null).to_string());
    let expected = json!({"replicas": 4, "ableToScale": "SucceededRescale", "scalingActive": "ValidMetricFound",
        "scalingLimited": "DesiredWithinRange", "current": [{"averageValue": "200m", "averageUtilization": 100}]});
    assert_eq!(sandbox.ask(&["replay", "case.jsonl"])["cases"][0]["syncs"], json!([expected]));
    let done = sandbox.call(&["replay", "case.jsonl"]);
    assert!(
        done.status == 0 && done.stdout.contains("2 → 4") && done.stdout.contains("nothing was compared"),
        "{done:?}"
    );
}

#[test]
fn each_kind_of_difference_is_shown_and_fails_the_command() {
    let current = |percent| json!([{"averageValue": "0.2", "averageUtilization": percent}]);
    for (expected, shown) in [
        (json!({"replicas": 3}), "replicas: recorded 3, replayed 4"),
        (
            json!({"replicas": 4, "scalingLimited": "ScaleUpLimit"}),
            "recorded ScaleUpLimit, replayed DesiredWithinRange",
        ),
        (json!({"replicas": 4, "current": current(99)}), "current cpu: recorded 99%"),
        (json!({"replicas": 4, "current": [null]}), "recorded unreadable"),
        (json!({"replicas": 4, "current": []}), "recorded 0 metrics, replayed 1 metric"),
    ] {
        let same = busy_case(json!({"replicas": 4, "current": current(100)}));
        let done = Sandbox::new().pipe(format!("{same}\n\n{}\n", busy_case(expected)), &["replay", "-"]);
        assert_eq!(done.status, 1, "{done:?}");
        for part in [shown, "<stdin>:3", "asks for 4", "1 of 2"] {
            assert!(done.stdout.contains(part), "{part} is not in {done:?}");
        }
    }
}

#[test]
fn it_reads_gzip_members_indented_json_and_windows_text() {
    let case = busy_case(json!({"replicas": 4}));
    let mut packed = GzEncoder::new(Vec::new(), Compression::fast());
    writeln!(packed, "{case}").unwrap();
    for input in [
        packed.finish().unwrap().repeat(2),
        format!("{:#}", json!([case, case])).into(),
        format!("\u{feff}{case}\r\n{case}\r\n").into(),
    ] {
        let done = Sandbox::new().pipe(input, &["replay", "-"]);
        assert!(done.status == 0 && done.stdout.contains("2 syncs of 2 cases"), "{done:?}");
    }
}

#[test]
fn another_release_shows_where_the_rules_changed() {
    let mut cases = recording("situations").into_iter();
    let edge = cases.find(|case| case["name"] == "cpu-825-at-1" && case["kubernetesVersion"] == "1.34").unwrap();
    let on = |version| Sandbox::new().pipe(edge.to_string(), &["replay", "-", "--kubernetes-version", version]);
    assert_eq!(on("1.32").status, 1);
    let later = on("1.36");
    assert!(later.status == 0 && later.stderr.contains("1.36 was not recorded"), "{later:?}");
}

#[test]
fn a_bad_recording_is_refused_with_its_line() {
    let good = busy_case(Value::Null).to_string();
    for (bad, told) in [
        (good[..good.len() - 9].to_owned(), "not valid"),
        (good.replace("specReplicas", "specReplica"), "did you mean `specReplicas`"),
        (good.replace("\"specReplicas\":2", "\"specReplicas\":-2"), "negative"),
        (good.replace("200m", "200 m"), "not a Kubernetes quantity"),
        (good.replace("\"maxReplicas\":10", "\"maxReplicas\":0"), "maxReplicas"),
        (good.replace("\"syncs\":[", "\"syncs\":[{\"time\":9,\"specReplicas\":2},"), "syncs[1]: `time` goes back"),
        (cpu_hpa(1, 2, 50).to_string(), "hpasim explain"),
    ] {
        let refusal =
            Sandbox::new().write("r.jsonl", format!("{good}\n{bad}\n")).refusal(&["replay", "r.jsonl", "--json"]);
        assert!(refusal.contains("r.jsonl:2") && refusal.contains(told), "{refusal}");
    }
    assert!(Sandbox::new().write("r.jsonl", "\n").refusal(&["replay", "r.jsonl"]).contains("empty"));
    assert!(
        Sandbox::new()
            .write("r.gz", [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 3])
            .refusal(&["replay", "r.gz"])
            .contains("cut short")
    );
}
