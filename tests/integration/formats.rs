//! Files that earlier releases read or wrote must keep opening. They are in `tests/formats`.

use crate::harness::{Sandbox, assert_near, project_file};
use granit_parser::{Event, Parser};
use serde_json::{Value, json};
use std::collections::BTreeSet;

fn stored(name: &str) -> String {
    project_file(&format!("tests/formats/{name}"))
}

#[test]
fn a_scenario_with_every_key_opens() {
    for file in ["scenario-0.1.0.yaml", "scenario-v1.yaml"].map(stored) {
        let run = Sandbox::new().run(&file, &[]);
        assert_eq!((run.summary["name"].as_str(), run.figure("durationSeconds")), (Some("every-key"), 7200.0));
        for event in ["rollout", "metricsOutage", "killPods", "setReplicas", "set", "restartController", "cordonNodes"]
        {
            assert!(!run.times_of(event).is_empty(), "{event}");
        }
        assert_eq!(Sandbox::new().ask(&["compare", &file, "--write", "none"])["variants"].as_array().unwrap().len(), 3);
    }
}

#[test]
fn the_node_autoscaler_still_works_under_its_older_spelling() {
    // The load needs 16 pods at two to a node, so the autoscaler goes from one node to its maximum.
    let run = Sandbox::new().run(&stored("one-workload.yaml"), &[]);
    assert_eq!((run.at(0.0, "nodes"), run.figure("peakNodes")), (1.0, 5.0));
}

#[test]
fn a_scenario_with_every_key_of_a_language_model_opens() {
    let run = Sandbox::new().run(&stored("llm.yaml"), &[]);
    assert_near(run.figure("servedRequests"), 3600.0 * (10.5 + 20.5), 0.001);
}

#[test]
fn a_scenario_with_every_key_of_real_nodes_opens() {
    // Two spot nodes at 0.1 and the three nodes of the fixed group at 0.2.
    let run = Sandbox::new().run(&stored("nodes.yaml"), &[]);
    assert_near(run.figure("finalHourlyCost"), 0.8, 1e-9);
    assert_eq!(run.times_of("podsLost").len(), 1);
}

#[test]
fn a_scenario_of_a_later_version_is_refused() {
    let error = Sandbox::new().write("s.yaml", "duration: 1h\nversion: 2\n").refusal(&["run", "s.yaml"]);
    assert!(error.contains("s.yaml:2") && error.contains("upgrade hpasim"), "{error}");
}

/// Reads the maps and lists of a YAML value. Every scalar becomes a string.
fn outline<'a>(events: &mut impl Iterator<Item = Event<'a>>) -> Option<Value> {
    Some(match events.next()? {
        Event::Scalar { value, .. } => json!(value),
        Event::Alias { .. } => Value::Null,
        Event::SequenceStart { .. } => Value::Array(std::iter::from_fn(|| outline(events)).collect()),
        Event::MappingStart { .. } => {
            let entry = || Some((outline(events)?.as_str()?.to_owned(), outline(events)?));
            Value::Object(std::iter::from_fn(entry).collect())
        }
        Event::SequenceEnd { .. } | Event::MappingEnd { .. } => return None,
        _ => return outline(events),
    })
}

/// Lists every key that the schema defines at or below `pointer`, each by its own JSON pointer.
fn defined_keys(part: &Value, pointer: &str) -> Vec<String> {
    let children: Vec<(String, &Value)> = match part {
        Value::Object(entries) => entries.iter().map(|(key, child)| (key.clone(), child)).collect(),
        Value::Array(items) => items.iter().enumerate().map(|(index, child)| (index.to_string(), child)).collect(),
        _ => Vec::new(),
    };
    let mut keys = Vec::new();
    for (key, child) in children {
        let below = format!("{pointer}/{key}");
        keys.extend(defined_keys(child, &below));
        if pointer.ends_with("/properties") {
            keys.push(below);
        }
    }
    keys
}

/// Removes from `unused` each key of the schema that `value` uses, where the part at `pointer` describes `value`.
fn tick_off(schema: &Value, pointer: &str, value: &Value, unused: &mut BTreeSet<String>) {
    let Some(part) = schema.pointer(pointer) else { return };
    if let Some(target) = part["$ref"].as_str() {
        tick_off(schema, target.trim_start_matches('#'), value, unused);
    }
    for choice in ["anyOf", "oneOf"] {
        for index in 0..part[choice].as_array().map_or(0, Vec::len) {
            tick_off(schema, &format!("{pointer}/{choice}/{index}"), value, unused);
        }
    }
    for item in value.as_array().into_iter().flatten() {
        tick_off(schema, &format!("{pointer}/items"), item, unused);
    }
    for (key, child) in value.as_object().into_iter().flatten() {
        let property = format!("{pointer}/properties/{key}");
        unused.remove(&property);
        tick_off(schema, &property, child, unused);
        tick_off(schema, &format!("{pointer}/additionalProperties"), child, unused);
    }
}

#[test]
fn the_stored_scenarios_hold_every_key_of_the_schema() {
    let schema: Value = serde_json::from_str(&Sandbox::new().call(&["schema"]).stdout).unwrap();
    let mut unused = BTreeSet::from_iter(defined_keys(&schema, ""));
    assert!(unused.len() > 150, "{unused:?}");
    for file in ["scenario-v1.yaml", "one-workload.yaml", "llm.yaml", "nodes.yaml"].map(stored) {
        let text = std::fs::read_to_string(file).unwrap();
        let document = outline(&mut Parser::new_from_str(&text).map(|step| step.unwrap().0)).unwrap();
        tick_off(&schema, "", &document, &mut unused);
    }
    assert!(unused.is_empty(), "add these keys to tests/formats/scenario-v1.yaml: {unused:#?}");
}

#[test]
fn an_audit_store_of_release_0_1_0_opens_whole() {
    let sandbox = Sandbox::new();
    let audit = sandbox.ask(&["audit", "--recorded", &stored("audit-store-v1/fleet.json"), "-o", "out"]);
    assert_eq!((&audit["start"], &audit["end"]), (&json!("2026-05-04T00:00:00Z"), &json!("2026-05-06T00:00:00Z")));
    // These are summed from the stored series: requested and used core-hours, peak replicas, and mean requests a second.
    let expected = [
        ("cart", 286.5, 47.55, 12.0, Some(174.3)),
        ("checkout", 91.9, 130.0, 4.0, Some(579.3)),
        ("reports", 237.0, 60.06, 15.0, Some(230.5)),
        ("search", 389.2, 129.07, 22.0, Some(461.9)),
        ("sessions", 9.55, 2.06, 2.0, None),
        ("thumbnails", 47.75, 14.83, 2.0, None),
    ];
    let workloads = audit["workloads"].as_array().unwrap();
    assert_eq!(workloads.len(), expected.len());
    for (name, requested, used, peak_replicas, rate) in expected {
        let workload = workloads.iter().find(|it| it["name"] == name).unwrap();
        assert_near(workload["coreHours"].as_f64().unwrap(), requested, 0.01);
        let history = sandbox.table(&format!("out/shop/{name}/history.csv"));
        let known = |column| history.numbers(column).into_iter().filter(|value| !value.is_nan());
        assert_near(history.0.len() as f64, 48.0 * 60.0, 0.01);
        assert_near(known("cpu_cores").sum::<f64>() / 60.0, used, 0.01);
        assert_eq!(known("replicas").fold(0.0, f64::max), peak_replicas, "{name}");
        assert_near(known("requests_per_second").sum::<f64>() / (48.0 * 60.0), rate.unwrap_or(0.0), 0.01);
    }
}
