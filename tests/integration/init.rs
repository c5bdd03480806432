//! `init` writes scenarios that run as they are.

use crate::harness::{Sandbox, cpu_hpa, project_file};
use serde_json::{Value, json};

fn run(sandbox: &Sandbox, scenario: &str) -> Value {
    sandbox.ask(&["run", scenario, "--write", "none"])
}

/// The text that `init` writes for these objects, and the summary of its run.
fn started(objects: &[Value], flags: &[&str]) -> (Sandbox, String, Value) {
    let sandbox = Sandbox::new();
    for (index, object) in objects.iter().enumerate() {
        sandbox.write(&format!("k8s/{index}.json"), object.to_string());
    }
    let done = sandbox.call(&[&["init", "-f", "k8s"], flags].concat());
    assert_eq!((done.status, &done.stdout), (0, &sandbox.read("scenario.yaml")), "{done:?}");
    let summary = run(&sandbox, "scenario.yaml");
    (sandbox, done.stdout, summary)
}

fn hpa_of(name: &str, namespace: &str) -> Value {
    let mut hpa = cpu_hpa(2, 10, 60);
    hpa["metadata"] = json!({"name": name, "namespace": namespace});
    hpa["spec"]["scaleTargetRef"]["name"] = json!(name);
    hpa
}

#[test]
fn without_manifests_it_gives_an_example_that_scales() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.call(&["init"]).status, 0);
    let summary = run(&sandbox, "scenario.yaml");
    assert!(summary["scaleUps"].as_u64() > Some(0) && summary["scaleDowns"].as_u64() > Some(0));
    assert_eq!(summary["warnings"], json!([]));
}

#[test]
fn capacity_stays_a_guess_until_the_user_gives_it() {
    let (sandbox, text, summary) = started(&[cpu_hpa(2, 20, 60)], &[]);
    assert!(summary["scaleUps"].as_u64() > Some(0));
    assert!(text.lines().count() < 25 && !text.contains("memory") && !text.contains("metrics"), "{text}");
    let gated = ["run", "scenario.yaml", "--write", "none", "--require", "failedPercent<=100"];
    assert!(sandbox.refusal(&gated).contains("rest on a guess"));
    sandbox.write("scenario.yaml", text.replace("  # cpuPerRequest", "  cpuPerRequest"));
    assert_eq!(sandbox.call(&gated).status, 0);
}

#[test]
fn the_keys_follow_the_metrics_and_each_works_once_uncommented() {
    let mut hpa = cpu_hpa(2, 20, 60);
    let metrics = hpa["spec"]["metrics"].as_array_mut().unwrap();
    let average = |name| json!({"metric": {"name": name}, "target": {"type": "AverageValue", "averageValue": 30}});
    metrics.push(json!({"type": "Resource", "resource": {"name": "memory", "target": {"type": "Utilization", "averageUtilization": 80}}}));
    metrics.push(json!({"type": "Pods", "pods": average("http: requests")}));
    metrics.push(json!({"type": "External", "external": average("queue_depth")}));
    let container = |name| json!({"name": name, "resources": {"requests": {"cpu": "500m", "memory": "1Gi"}}});
    let web = json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"},
        "spec": {"template": {"spec": {"containers": [container("istio-proxy"), container("web")]}}}});
    let (sandbox, text, _) = started(&[hpa, web], &[]);
    for line in
        ["# memory: {", "# sidecars: {istio-proxy:", "# \"http: requests\": {", "queue_depth: {source: backlog}"]
    {
        assert!(text.contains(line), "{line} is not in {text}");
    }
    sandbox.write("scenario.yaml", text.replace("\n  # ", "\n  "));
    assert!(!run(&sandbox, "scenario.yaml")["assumptions"].to_string().contains("cpuPerRequest"));
}

#[test]
fn a_scaler_that_is_not_known_gets_a_target_marked_as_a_guess() {
    let scaled = json!({"apiVersion": "keda.sh/v1alpha1", "kind": "ScaledObject", "metadata": {"name": "worker"}, "spec": {
        "scaleTargetRef": {"name": "worker"}, "maxReplicaCount": 20, "triggers": [{"type": "external", "metadata": {"topic": "a"}}]}});
    let (_, text, summary) = started(&[scaled], &[]);
    assert!(text.lines().any(|line| line.contains("target: 10") && line.contains("guess")), "{text}");
    assert!(summary["scaleUps"].as_u64() > Some(0));
}

#[test]
fn a_cpa_gets_a_cluster_alone_or_beside_an_hpa() {
    let cpa = json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "dns-autoscaler"}, "spec": {
        "template": {"spec": {"containers": [{"name": "autoscaler", "image": "cluster-proportional-autoscaler", "command": [
            "/cluster-proportional-autoscaler", "--namespace=default", "--configmap=dns", "--target=deployment/dns",
            r#"--default-params={"linear":{"nodesPerReplica":10}}"#]}]}}}});
    let (_, text, summary) = started(std::slice::from_ref(&cpa), &[]);
    // The example cluster grows to 120 nodes.
    assert!(!text.contains("load:") && summary["peakReplicas"] == 12, "{text}");
    assert_eq!(started(&[cpa, cpu_hpa(2, 20, 60)], &[]).2["workloads"].as_object().unwrap().len(), 2);
}

#[test]
fn several_workloads_become_services_unless_one_is_picked() {
    let all = [hpa_of("cart", "a"), hpa_of("web", "a"), hpa_of("web", "b")];
    let names = |flags| started(&all, flags).2["workloads"].as_object().unwrap().keys().cloned().collect::<Vec<_>>();
    let mut found = names(&[]);
    found.sort();
    assert_eq!(found, ["a/web", "b/web", "cart"]);
    assert_eq!(names(&["--workload", "b/web"]), ["web"]);
}

#[test]
fn a_trace_and_piped_manifests_are_found_again_from_another_folder() {
    let sandbox = Sandbox::new();
    sandbox.write("my traffic.csv", "time,a,b\n0,1,10\n60,2,30\n");
    let flags = ["init", "-f", "-", "--trace", "my traffic.csv", "--column", "b", "--per", "1s", "-o", "sim/"];
    assert_eq!(sandbox.pipe(cpu_hpa(2, 20, 60).to_string(), &flags).status, 0);
    assert_eq!(run(&sandbox, "sim/scenario.yaml")["requests"], 60.0 * (10.0 + 30.0));
}

#[test]
fn an_existing_file_is_never_replaced() {
    let (sandbox, manifest) = (Sandbox::new(), project_file("scenarios/manifests/storefront.yaml"));
    sandbox.write("scenario.yaml", "mine");
    assert!(sandbox.refusal(&["init", "-f", &manifest]).contains("exists already"));
    assert!(sandbox.call(&["init", "-f", &manifest, "-o", "-"]).stdout.contains("name: storefront"));
    assert_eq!(sandbox.read("scenario.yaml"), "mine");
}

#[test]
fn manifests_that_cannot_run_leave_no_file() {
    let sandbox = Sandbox::new();
    sandbox.write("hpa.json", cpu_hpa(5, 2, 60).to_string());
    assert!(sandbox.refusal(&["init", "-f", "hpa.json"]).contains("hpa.json"));
    assert!(!sandbox.path("scenario.yaml").exists());
}
