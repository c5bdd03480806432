//! Manifests are taken, stored and refused as the API server does it.

use crate::harness::{Sandbox, cpu_hpa, recording};
use serde_json::{Value, json};

fn api_findings(answer: &Value) -> Vec<&Value> {
    answer["findings"].as_array().unwrap().iter().filter(|finding| finding["rule"] == "api").collect()
}

/// The server keeps a quantity's notation where hpasim writes the canonical one.
fn canonical(stored: &Value) -> Value {
    let respelt = [("1e9", "1G"), ("150e-3", "150m"), ("+5", "5")];
    let text = respelt.iter().fold(stored.to_string(), |text, (from, to)| text.replace(from, to));
    serde_json::from_str(&text).unwrap()
}

#[test]
fn every_recorded_answer_of_the_api_server_is_matched() {
    let sandbox = Sandbox::new();
    for case in recording("admission") {
        let answer = sandbox.write("hpa.json", case["manifest"].to_string()).ask(&["check", "-f", "hpa.json"]);
        assert_eq!(api_findings(&answer).is_empty(), case["refused"].is_null(), "{case}\n{answer}");
        if case["refused"].is_null() {
            assert_eq!(answer["hpas"][0], canonical(&case["stored"]));
        }
    }
}

#[test]
fn the_rest_of_upstream_validation_names_the_field_at_fault() {
    let target = json!({"type": "AverageValue", "averageValue": 1});
    let container = |name, container| json!({"type": "ContainerResource", "containerResource": {"name": name, "container": container, "target": target}});
    let external = |metric| json!({"type": "External", "external": {"metric": metric, "target": target}});
    let mut two_sources = external(json!({"name": "queue"}));
    two_sources["resource"] = json!({"name": "cpu", "target": target});
    let sandbox = Sandbox::new();
    for (pointer, value, field) in [
        ("/apiVersion", json!("autoscaling/v3"), "`apiVersion`"),
        ("/metadata/name", json!("Web_1"), "`metadata.name`"),
        ("/metadata", json!({"name": "web", "label": {}}), "`metadata.label`"),
        ("/metadata", json!({"name": "web", "labels": {"version": 1.5}}), "`metadata.labels.version`"),
        ("/metadata", json!({"name": "web", "annotations": {"a/b/c": ""}}), "a/b/c"),
        ("/spec/maxReplicas", json!("10"), "`spec.maxReplicas`"),
        ("/spec/maxReplicas", json!(3_000_000_000_u64), "`spec.maxReplicas`"),
        ("/spec/scaleTargetRef/name", json!("deploy/web"), "scaleTargetRef.name`"),
        ("/spec/scaleTargetRef/apiVersion", json!("v1"), "scaleTargetRef.apiVersion`"),
        ("/spec/metrics", external(json!({"name": "queue"})), "`spec.metrics`"),
        ("/spec/metrics/0", Value::Null, "`spec.metrics[0]`"),
        ("/spec/metrics/0", container("gpu", "app"), "containerResource.name`"),
        ("/spec/metrics/0", container("cpu", "App"), "containerResource.container`"),
        ("/spec/metrics/0", external(json!({"name": "a/b"})), "metric.name`"),
        ("/spec/metrics/0", external(json!({"name": "q", "selector": {"queue": "a"}})), "selector.queue`"),
        ("/spec/metrics/0", external(json!({"name": "q", "selector": {"matchLabels": {"a": 1}}})), "matchLabels.a`"),
        ("/spec/metrics/0", two_sources, "`spec.metrics[0].resource`"),
    ] {
        let mut hpa = cpu_hpa(1, 10, 50);
        *hpa.pointer_mut(pointer).unwrap() = value;
        let answer = sandbox.write("hpa.json", hpa.to_string()).ask(&["check", "-f", "hpa.json"]);
        let findings = api_findings(&answer);
        assert!(findings.len() == 1 && findings[0]["message"].as_str().unwrap().contains(field), "{field}: {answer}");
    }
}

#[test]
fn every_fault_is_reported_at_its_own_line() {
    let manifest = "\
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: web}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  minReplica: 2
  maxReplicas: 0
  behavior:
    scaleDown:
      stabilizationWindowSeconds: 7200
";
    let answer = Sandbox::new().write("hpa.yaml", manifest).ask(&["check", "-f", "hpa.yaml"]);
    let findings = api_findings(&answer);
    assert_eq!(findings.iter().map(|finding| finding["line"].clone()).collect::<Vec<_>>(), [6, 7, 10]);
    assert_eq!(findings[0]["fix"], "did you mean `minReplicas`?");
}

#[test]
fn removed_versions_and_foreign_fields_are_reported_and_read_as_meant() {
    let sandbox = Sandbox::new();
    let old_metric = json!([{"type": "Resource", "resource": {"name": "cpu", "targetAverageUtilization": 50}}]);
    let meant = cpu_hpa(1, 10, 50);
    for (version, key, value) in [
        ("v1", "metrics", meant["spec"]["metrics"].clone()),
        ("v2beta1", "metrics", old_metric.clone()),
        ("v2beta2", "metrics", meant["spec"]["metrics"].clone()),
        ("v2", "metrics", old_metric),
        ("v2", "targetCPUUtilizationPercentage", json!(50)),
    ] {
        let mut hpa = meant.clone();
        hpa["apiVersion"] = json!(format!("autoscaling/{version}"));
        hpa["spec"]["metrics"].take();
        hpa["spec"][key] = value;
        let answer = sandbox.write("hpa.json", hpa.to_string()).ask(&["check", "-f", "hpa.json"]);
        assert_eq!((api_findings(&answer).len(), &answer["hpas"][0]), (1, &meant["spec"]), "{version} {key}");
    }
}
