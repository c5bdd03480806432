//! The audit on servers and monitoring stacks that differ. The tests here use real servers, and `failures` a mock.

mod failures;
mod series;
pub(crate) mod servers;

use crate::harness::{Sandbox, assert_near, cpu_hpa, project_file};
use serde_json::{Value, json};
use servers::Server;

const HOURS: [&str; 4] = ["--start", "2026-03-02T00:00:00Z", "--end", "2026-03-02T04:00:00Z"];
/// Without this the history is too short for a saving, which spares the search.
const SEARCH: &str = "--min-history=3h";

/// Audits of the installations in `series`, on one server.
struct Auditor<'a> {
    sandbox: &'a Sandbox,
    url: String,
}

impl Auditor<'_> {
    fn with<T>(&self, case: &str, flags: &[&str], run: impl Fn(&Sandbox, &[&str]) -> T) -> T {
        let selector = format!(r#"case="{case}""#);
        let own = ["audit", "--prometheus", &self.url, "--selector", &selector, "-o", case];
        run(self.sandbox, &[&own[..], &HOURS, flags].concat())
    }

    /// The finding on `web`.
    fn finding(&self, case: &str, flags: &[&str]) -> Value {
        let audit = self.with(case, flags, Sandbox::ask);
        assert_eq!(audit["warnings"], json!([]), "{case}");
        audit["workloads"][0].clone()
    }

    fn assert_says(&self, case: &str, flags: &[&str], verdict: &str, words: &str) {
        let finding = self.finding(case, flags);
        let said = format!("{} {}", finding["reason"], finding["remarks"]);
        assert!(finding["verdict"] == verdict && said.contains(words), "{case}: {finding}");
    }

    fn file(&self, case: &str, name: &str) -> String {
        self.sandbox.read(&format!("{case}/shop/web/{name}"))
    }

    fn mean(&self, case: &str, column: &str) -> f64 {
        let mut values = self.sandbox.table(&format!("{case}/shop/web/history.csv")).numbers(column);
        values.retain(|value| !value.is_nan());
        values.iter().sum::<f64>() / values.len() as f64
    }

    /// Eight pods of one core each use 0.53 cores and serve 25 requests a second.
    fn assert_is_read_right(&self, case: &str, flags: &[&str]) -> Value {
        let finding = self.finding(case, flags);
        let reason = finding["reason"].to_string();
        assert!(finding["verdict"] == "saving" || reason.contains("advice needs"), "{case}: {reason}");
        assert!((finding["coreHours"].as_f64().unwrap() - 8.0 * 4.0).abs() < 1e-3, "{case}: {}", finding["coreHours"]);
        for (column, mean) in [
            ("cpu_cores", 8.0 * 0.53),
            ("requests_per_second", 200.0),
            ("failed_per_second", 0.4),
            ("mean_seconds", 0.04),
        ] {
            let read = self.mean(case, column);
            assert!((read / mean - 1.0).abs() < 0.01, "{case}: {column} is {read}, not {mean}");
        }
        finding
    }
}

fn write_manifests(sandbox: &Sandbox) {
    let of_one_core = json!({"requests": {"cpu": "1"}});
    let app = json!({"name": "app", "resources": of_one_core});
    let proxy = json!({"name": "proxy", "restartPolicy": "Always", "resources": {"requests": {"cpu": "100m"}}});
    let mut for_app = cpu_hpa(8, 20, 60);
    for_app["spec"]["metrics"] = json!([{"type": "ContainerResource", "containerResource":
        {"name": "cpu", "container": "app", "target": {"type": "Utilization", "averageUtilization": 60}}}]);
    let mut owned = cpu_hpa(8, 20, 60);
    owned["metadata"]["ownerReferences"] = json!([{"kind": "ScaledObject", "name": "web"}]);
    for (name, hpa, pod) in [
        ("web", cpu_hpa(8, 20, 60), json!({"containers": [app]})),
        ("owned", owned, json!({"containers": [app]})),
        ("pod-level", cpu_hpa(8, 20, 60), json!({"containers": [{"name": "app"}], "resources": of_one_core})),
        ("sidecar", cpu_hpa(8, 20, 60), json!({"containers": [app], "initContainers": [proxy]})),
        ("for-app", for_app, json!({"containers": [app], "initContainers": [proxy]})),
    ] {
        let deployment = json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"},
            "spec": {"template": {"spec": pod}}});
        sandbox.write(&format!("{name}.yaml"), format!("{hpa}\n---\n{deployment}\n"));
    }
}

fn labels_and_intervals_change_nothing(audit: &Auditor) {
    let plain = audit.assert_is_read_right("plain", &[SEARCH]);
    assert!(plain["set"].get("target").is_some() && plain["set"].get("workload.requests.cpu").is_some(), "{plain}");
    // Half of the requests take under 25 ms, and the rest under 100.
    assert_near(audit.mean("plain", "p99_seconds"), 0.025 + 0.075 * 0.98, 0.01);
    for case in ["each-15s", "each-2m"] {
        assert_eq!(audit.assert_is_read_right(case, &[SEARCH])["set"], plain["set"], "{case}");
    }
    for case in ["each-30s", "evicted", "docker-host", "lower-case", "replicas", "exported", "old-kill", "grpc"] {
        audit.assert_is_read_right(case, &[]);
    }
    assert!(audit.assert_is_read_right("micrometer", &[])["remarks"].to_string().contains("percentiles-histogram"));
    audit.assert_says("new-kill", &[], "at-risk", "killed for their memory");
}

fn clusters_are_never_added_up(audit: &Auditor) {
    for (case, label) in [("two-sites", "site"), ("second-without-hpas", "cluster")] {
        let refusal = audit.with(case, &[], Sandbox::refusal);
        assert!(refusal.contains("`prod`, `staging`") && refusal.contains(&format!(r#"{label}="prod""#)), "{refusal}");
    }
}

fn the_manifests_give_what_prometheus_lacks(audit: &Auditor) {
    assert!(audit.with("allow-list", &[], Sandbox::refusal).contains("keep-list"));
    audit.assert_says("no-requests", &[], "unknown", "kube_pod_container_resource_requests");
    for (case, manifest) in [("allow-list", "web.yaml"), ("no-requests", "web.yaml"), ("no-requests", "pod-level.yaml")]
    {
        let finding = audit.assert_is_read_right(case, &["-f", manifest]);
        assert!(finding["remarks"].to_string().contains("are the manifest's"), "{finding}");
    }
    audit.assert_says("old-sidecar", &[], "unknown", "native sidecar");
    let finding = audit.finding("old-sidecar", &["-f", "sidecar.yaml"]);
    assert_eq!(finding["replicaError"], 0.0, "{finding}");
    assert_near(finding["coreHours"].as_f64().unwrap(), 8.0 * 1.1 * 4.0, 1e-6);
}

fn a_patch_keeps_to_what_is_known(audit: &Auditor) {
    for case in ["sidecar", "reads-app"] {
        let finding = audit.finding(case, &[SEARCH]);
        assert!(finding["remarks"].to_string().contains("only the minimum") && finding["set"].get("target").is_none());
    }
    assert!(!audit.finding("reads-pod", &[])["remarks"].to_string().contains("only the minimum"));
    assert_eq!(audit.finding("sidecar", &["-f", "for-app.yaml", SEARCH])["verdict"], "saving");
    assert!(audit.file("sidecar", "hpa.yaml").contains("ContainerResource"));
    audit.assert_says("renamed-by-keda", &[], "unknown", "renamed HPA");
    audit.assert_says("plain", &["-f", "owned.yaml"], "unknown", "KEDA owns");

    // Its annotation keeps the request.
    let set = &audit.finding("bounded", &[SEARCH])["set"];
    assert!(set.get("workload.requests.cpu").is_none(), "{set}");
    let manifests = audit.file("bounded", "manifests.yaml");
    assert!(
        ["minAvailable: 5", "kind: LimitRange", "kind: ResourceQuota"].iter().all(|it| manifests.contains(it)),
        "{manifests}"
    );
    assert!(audit.file("bounded", "scenario.yaml").contains("zones: 3"));
}

fn workloads_without_cpu_are_told_apart(audit: &Auditor) {
    audit.assert_says("gone", &[], "unknown", "target is gone");
    audit.assert_says("asleep", &[], "unknown", "at zero pods for the whole time");
    audit.assert_says("operator", &[], "unknown", "names Kafka `web` as its owner");
    let sleeper = audit.finding("fell-asleep", &[]);
    assert!(sleeper["verdict"] != "at-risk" && !sleeper["reason"].to_string().contains("request"), "{sleeper}");
    assert_near(sleeper["coreHours"].as_f64().unwrap(), 8.0, 0.02);
    let failing = audit.finding("desires-zero", &[]);
    let reason = failing["reason"].to_string();
    assert!(reason.contains("could not scale for 1h") && !reason.contains("writer"), "{failing}");
}

fn days_without_data_dilute_no_mean(audit: &Auditor) {
    let flags = ["audit", "--prometheus", &audit.url, "--selector", r#"case="plain""#, "--start", "2026-02-28"];
    let page = audit.sandbox.call(&[&flags[..], &HOURS[2..]].concat()).stdout;
    let row = page.lines().find(|line| line.contains("shop/web")).unwrap();
    assert_eq!(row.split_whitespace().take(3).collect::<Vec<_>>(), ["shop/web", "unknown", "8"], "{page}");
}

fn reads_every_installation(server: Server) {
    let sandbox = Sandbox::new();
    write_manifests(sandbox.write("samples.txt", series::of_all_cases()));
    let (_running, url) = server.start(&sandbox);
    let audit = Auditor { sandbox: &sandbox, url };
    labels_and_intervals_change_nothing(&audit);
    clusters_are_never_added_up(&audit);
    the_manifests_give_what_prometheus_lacks(&audit);
    a_patch_keeps_to_what_is_known(&audit);
    workloads_without_cpu_are_told_apart(&audit);
    days_without_data_dilute_no_mean(&audit);
}

#[test]
#[ignore = "needs prometheus3 and promtool; .ci/run provides them"]
fn prometheus_3_is_read_right_however_it_is_set_up() {
    reads_every_installation(Server::Prometheus3);
}

#[test]
#[ignore = "needs victoria-metrics; .ci/run provides it"]
fn victoria_metrics_is_read_right_however_it_is_set_up() {
    reads_every_installation(Server::VictoriaMetrics);
}

#[test]
#[ignore = "needs python3, prometheus, prometheus3, promtool and victoria-metrics; .ci/run provides them"]
fn the_example_fleet_gets_the_same_advice_on_every_server() {
    let sandbox = Sandbox::new();
    let mut python = std::process::Command::new("python3");
    python.arg(project_file("tools/fleet")).arg("series").arg(sandbox.path("samples.txt")).args(["2", "prod"]);
    assert!(python.status().unwrap().success());
    let advice = |server: Server| {
        let (_running, url) = server.start(&sandbox);
        let (own, folder) = (["audit", "--prometheus", &url], format!("{server:?}"));
        let days = ["--start", "2026-05-04", "--end", "2026-05-06", "--min-history", "1d", "-o", &folder];
        let audit = sandbox.ask(&[&own[..], &days].concat());
        let row = |it: &Value| json!([it["name"], it["verdict"], it["set"]]);
        audit["workloads"].as_array().unwrap().iter().map(row).collect::<Vec<_>>()
    };
    let on_prometheus = advice(Server::Prometheus);
    assert!(on_prometheus.iter().filter(|row| row[2] != json!({})).count() >= 2, "{on_prometheus:?}");
    assert_eq!(advice(Server::Prometheus3), on_prometheus);
    assert_eq!(advice(Server::VictoriaMetrics), on_prometheus);
}
