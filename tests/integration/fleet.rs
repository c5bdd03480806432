//! The example fleet, whose stories `tools/fleet/example.py` tells, behind a mock or a real server.

use crate::harness::{Sandbox, project_file};
use crate::prometheus::{Running, matrix, start_prometheus, times};
use serde_json::{Value, json};
use std::io::Read;

/// The first two of its eight days, which are quicker to fetch and to judge.
pub(crate) const DAYS: [&str; 4] = ["--start", "2026-05-04", "--end", "2026-05-06"];

pub(crate) fn index() -> String {
    project_file("scenarios/fleet/fleet.json")
}

/// Copies the example into the sandbox, cut short after its first two days, and gives its index.
pub(crate) fn first_days(sandbox: &Sandbox) -> &'static str {
    for file in std::fs::read_dir(project_file("scenarios/fleet/shop")).unwrap().map(Result::unwrap) {
        sandbox.write(&format!("store/shop/{}", file.file_name().display()), std::fs::read(file.path()).unwrap());
    }
    let mut index: Value = serde_json::from_slice(&std::fs::read(index()).unwrap()).unwrap();
    index["end"] = json!(index["start"].as_u64().unwrap() + 2 * 86_400);
    sandbox.write("store/fleet.json", index.to_string());
    "store/fleet.json"
}

/// The group of series that a query asks for, by the tags that it gives them.
pub(crate) fn group_of(request: &str) -> Option<&'static str> {
    let tags =
        [("desired", "counts"), ("cpu", "cpu"), ("startup", "pods"), ("requests", "traffic"), ("p95", "latency")];
    tags.into_iter().find(|(tag, _)| request.contains(&format!(r#""series","{tag}""#))).map(|(_, group)| group)
}

/// Answers an audit's queries with what the example recorded. `cart` goes by the name that is given.
pub(crate) fn answer(request: &str, cart: &str) -> (String, String) {
    let renamed =
        |text: String| serde_json::from_str::<Value>(&text.replace(r#""cart""#, &json!(cart).to_string())).unwrap();
    let mut result = Vec::new();
    if request.contains("scaletargetref_kind") {
        for it in renamed(std::fs::read_to_string(index()).unwrap())["workloads"].as_array().unwrap() {
            let labels = json!({"namespace": it["namespace"], "horizontalpodautoscaler": it["hpas"][0],
                "scaletargetref_kind": it["kind"], "scaletargetref_name": it["name"]});
            result.push(json!({"metric": labels, "values": [[times(request).next(), "1"]]}));
        }
    }
    let day = times(request).next().unwrap() / 86_400 * 86_400;
    let path = |group| project_file(&format!("scenarios/fleet/shop/{group}-{day}-{}.json.gz", day + 86_400));
    if let Some(file) = group_of(request).and_then(|group| std::fs::File::open(path(group)).ok()) {
        let mut text = String::new();
        flate2::read::GzDecoder::new(file).read_to_string(&mut text).unwrap();
        for series in renamed(text).as_array().unwrap() {
            let points: Vec<(u64, Option<f64>)> = serde_json::from_value(series["points"].clone()).unwrap();
            let value = |time| points[..points.partition_point(|point| point.0 <= time)].last()?.1;
            let values: Vec<_> =
                times(request).filter_map(|time| Some(json!([time, value(time)?.to_string()]))).collect();
            result.push(json!({"metric": series["labels"], "values": values}));
        }
    }
    ("200 OK".into(), matrix(result.into()).to_string())
}

/// A real Prometheus with those two days in two clusters, `prod` and `old-prod`.
pub(crate) fn in_prometheus(sandbox: &Sandbox) -> (Running, String) {
    let mut python = std::process::Command::new("python3");
    python
        .arg(project_file("tools/fleet"))
        .arg("series")
        .arg(sandbox.path("samples.txt"))
        .args(["2", "prod", "old-prod"]);
    assert!(python.status().unwrap().success());
    let (server, address) = start_prometheus(sandbox, "");
    (server, format!("http://{address}"))
}
