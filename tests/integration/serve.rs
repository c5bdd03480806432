//! `hpasim serve`, asked as its page asks.

use crate::harness::{Sandbox, assert_near, cpu_hpa, merged, plain_scenario};
use crate::prometheus::Running;
use serde_json::{Value, json};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Stdio;

pub(crate) struct Served {
    _server: Running,
    pub(crate) address: String,
}

impl Served {
    pub(crate) fn start(sandbox: &Sandbox, args: &[&str]) -> Self {
        let mut command = sandbox.command(&[&["serve", "--no-open", "--port", "0"], args].concat());
        let mut server = Running(command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap());
        let address = BufReader::new(server.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self { _server: server, address }
    }

    /// The host with its port, and the token.
    fn parts(&self) -> (&str, &str) {
        self.address.trim_start_matches("http://").trim_end_matches('/').split_once('/').unwrap()
    }

    fn send(&self, line: &str, headers: &str, body: &str) -> (u16, String) {
        let mut stream = TcpStream::connect(self.parts().0).unwrap();
        stream.set_read_timeout(Some(std::time::Duration::from_secs(100))).unwrap();
        write!(
            stream,
            "{line} HTTP/1.1\r\n{headers}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}",
            body.len()
        )
        .unwrap();
        let mut answer = String::new();
        stream.read_to_string(&mut answer).unwrap();
        (answer[9..12].parse().unwrap(), answer.split_once("\r\n\r\n").unwrap().1.to_owned())
    }

    fn ask(&self, name: &str, question: Value) -> Value {
        let (host, token) = self.parts();
        serde_json::from_str(
            &self.send(&format!("POST /{token}/{name}"), &format!("Host: {host}"), &question.to_string()).1,
        )
        .unwrap()
    }

    fn run(&self, values: Value) -> Value {
        self.ask("run", json!({"state": {"values": values}}))
    }
}

fn serving(scenario: Value, flags: &[&str]) -> (Sandbox, Served) {
    let sandbox = Sandbox::new();
    sandbox.write("plain.json", scenario.to_string());
    let served = Served::start(&sandbox, &[&["plain.json"], flags].concat());
    (sandbox, served)
}

fn plain() -> (Sandbox, Served) {
    serving(plain_scenario(), &[])
}

#[test]
fn only_its_own_page_with_the_token_is_answered() {
    let (_sandbox, served) = plain();
    let (host, token) = served.parts();
    assert!(host.starts_with("127.0.0.1:") && token.len() == 32);
    let own = format!("Host: {host}");
    for (path, headers, status) in [
        (format!("/{token}/"), own.clone(), 200),
        (format!("/{token}/page.js"), format!("{own}\r\nOrigin: http://{host}"), 200),
        ("/".into(), own.clone(), 403),
        (format!("/{}/", "0".repeat(32)), own.clone(), 403),
        (format!("/{token}/"), "Host: other.example".into(), 403),
        (format!("/{token}/"), format!("{own}\r\nOrigin: http://other.example"), 403),
        (format!("/{token}/plain.json"), own.clone(), 404),
    ] {
        assert_eq!(served.send(&format!("GET {path}"), &headers, "").0, status, "{path} {headers}");
    }
}

#[test]
fn the_page_can_set_nothing_but_its_controls() {
    let (sandbox, served) = plain();
    for values in [
        json!({"manifests": "[plain.json]"}),
        json!({"load.scale": "{trace: {file: plain.json}}"}),
        json!({"min": "NaN"}),
    ] {
        assert!(served.run(values)["refusal"]["message"].is_string());
    }
    assert!(served.ask("run", json!({"output": "out"}))["refusal"].is_object());
    assert!(served.ask("run", json!({"subject": "other"}))["refusal"].is_object());
    assert!(served.ask("report", json!({}))["html"].is_string());
    assert_eq!(std::fs::read_dir(sandbox.path("")).unwrap().count(), 1);
}

#[test]
fn a_value_that_a_cluster_or_a_limit_refuses_goes_back_to_its_control() {
    let (_sandbox, served) = plain();
    let events = vec![json!(["rollout", 60, "web"]); 51];
    assert!(
        served.ask("run", json!({"state": {"events": events}}))["refusal"].to_string().contains("at most 50 events")
    );
    for (id, value) in [("downWindow", "4000"), ("target", "0"), ("max", "2000000")] {
        assert_eq!(served.run(json!({id: value}))["refusal"]["control"], id);
    }
}

#[test]
fn a_control_moves_the_replicas_and_any_moment_has_its_reason() {
    let (_sandbox, served) = plain();
    // Four cores of load need 8 pods at 50%, and 16 at 25%.
    assert_eq!(
        [
            &served.run(json!({}))["summary"]["peakReplicas"],
            &served.run(json!({"target": "25"}))["summary"]["peakReplicas"]
        ],
        [8, 16]
    );
    let why = served.ask("why", json!({"at": 100}));
    assert!(why["at"] == 90.0 && why["reason"].as_str().unwrap().contains("50%"), "{why}");
}

#[test]
fn a_verdict_on_a_guess_says_so() {
    let (_sandbox, served) = serving(plain_scenario(), &["--set", "workload.cpuPerRequest=null"]);
    let verdict = &served.run(json!({"min": "30"}))["verdict"];
    assert!(verdict["tone"] == "caution" && verdict["details"].to_string().contains("is a guess"), "{verdict}");
}

#[test]
fn idle_connections_block_nobody() {
    let (_sandbox, served) = plain();
    let _idle: Vec<_> = (0..100).map(|_| TcpStream::connect(served.parts().0).unwrap()).collect();
    assert!(served.ask("controls", json!({}))["controls"].is_array());
}

#[test]
fn a_leading_zero_is_not_octal_and_an_empty_field_gets_a_prompt() {
    let (_sandbox, served) = plain();
    assert_eq!(served.run(json!({"min": "010"}))["summary"]["peakReplicas"], 10);
    assert_eq!(served.run(json!({"min": ""}))["refusal"]["message"], "type a number here, such as 2");
}

#[test]
fn the_difference_is_a_patch_to_the_file_as_it_is_written() {
    let hpa = "apiVersion: autoscaling/v1\nkind: HorizontalPodAutoscaler\nmetadata: {name: web}\nspec:\n  \
        scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}\n  maxReplicas: 60 # see the quota\n";
    let sandbox = Sandbox::new();
    sandbox
        .write("k8s/hpa.yaml", hpa)
        .write("s.json", merged(plain_scenario(), json!({"manifests": ["k8s"]})).to_string());
    let answer = Served::start(&sandbox, &["s.json"])
        .ask("difference", json!({"state": {"values": {"max": "9", "load.scale": "2"}}}));
    let changed: Vec<_> =
        answer["text"].as_str().unwrap().lines().filter(|line| line.starts_with(['+', '-'])).collect();
    assert_eq!(
        changed,
        [
            "--- a/k8s/hpa.yaml",
            "+++ b/k8s/hpa.yaml",
            "-  maxReplicas: 60 # see the quota",
            "+  maxReplicas: 9 # see the quota"
        ]
    );
    assert!(answer["notes"][0].as_str().unwrap().contains("also needs load.scale=2"));
    assert_eq!(sandbox.read("k8s/hpa.yaml"), hpa);
}

/// A load that triples for five minutes.
fn bursty() -> Value {
    json!({"shapes": [{"constant": 200}, {"spike": {"at": "3m", "height": 400, "hold": "5m"}}]})
}

#[test]
fn all_of_the_advice_is_taken_and_its_progress_ends() {
    let slow =
        json!([{"type": "Pods", "value": 1, "periodSeconds": 120}, {"type": "Pods", "value": 2, "periodSeconds": 600}]);
    let hpa = merged(cpu_hpa(2, 60, 50), json!({"spec": {"behavior": {"scaleDown": {"policies": slow}}}}));
    let container = json!({"name": "app", "resources": {"requests": {"cpu": 2, "memory": "1Gi"}, "limits": {"cpu": 2, "memory": "1Gi"}}});
    let deployment = json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"},
        "spec": {"template": {"spec": {"containers": [container]}}}});
    let scenario = json!({"duration": "40m", "manifests": [hpa, deployment], "load": bursty(),
        "workload": {"cpuPerRequest": "20ms", "provenLoad": 70, "startup": {"ready": "5s"}}});
    let flags = ["--require", "failedPercent<=5", "--seeds", "2"];
    let (sandbox, served) = serving(scenario, &flags);
    let tuned = served.ask("tune", json!({"also": ["requests"]}));
    let progress = served.ask("progress", json!({}));
    assert!(progress["done"] == progress["expected"] && progress["done"] != 0, "{progress}");
    assert!(tuned["verdict"]["details"].to_string().contains("that one has proven"), "{tuned}");

    let search = ["tune", "plain.json", "--vary", "all", "--vary", "requests", "--write", "none"];
    let in_a_terminal = sandbox.ask(&[&search[..], &flags].concat());
    assert!(in_a_terminal["set"].get("hpa.behavior.scaleDown.policies").is_some(), "{}", in_a_terminal["set"]);
    let drawn = served.ask("run", json!({"state": tuned["state"]}));
    assert_eq!(drawn["summary"]["workloads"], in_a_terminal["best"]["workloads"]);
}

#[test]
fn a_schedule_is_taken_and_its_manifests_give_the_same_figures() {
    let (sandbox, served) = serving(merged(plain_scenario(), json!({"start": "2026-03-02T08:50:00Z"})), &[]);
    let drawn = served.run(json!({"schedule": json!([["55 8 * * 1-5", "5 9 * * 1-5", "020", ""]]).to_string()}));
    assert_eq!(drawn["summary"]["peakReplicas"], 20);
    sandbox.write("copied.yaml", drawn["manifest"].as_str().unwrap());
    let again = sandbox.ask(&["run", "plain.json", "-f", "copied.yaml", "--write", "none"]);
    assert_eq!(again["workloads"], drawn["summary"]["workloads"]);
}

#[test]
fn a_node_pool_has_controls_a_patch_and_a_bill_even_without_an_hpa() {
    let deployment = json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}, "spec": {"replicas": 8,
        "template": {"spec": {"containers": [{"name": "app", "resources": {"requests": {"cpu": 1}}}]}}}});
    let pool = "apiVersion: karpenter.sh/v1\nkind: NodePool\nmetadata: {name: default}\nspec:\n  \
        template: {spec: {nodeClassRef: {group: a.io, kind: B, name: c}, requirements: []}}\n  \
        disruption:\n    consolidateAfter: 0s # eager\n";
    let scenario = json!({"duration": "1h", "manifests": [deployment, "pool.yaml"],
        "events": [{"at": "10m", "service": "web", "setReplicas": 4}],
        "cluster": {"start": "settled", "instanceTypes": [{"name": "four", "cpu": 4, "memory": "16Gi", "price": 6}]}});
    let sandbox = Sandbox::new();
    sandbox.write("pool.yaml", pool).write("s.json", scenario.to_string());
    let served = Served::start(&sandbox, &["s.json"]);
    let values = json!({"nodePools.default.disruption.consolidateAfter": "30m"});
    let (eager, patient) = (served.run(json!({})), served.run(values.clone()));
    // The second node costs 6 an hour, and stays half an hour longer.
    let bill = |drawn: &Value| drawn["summary"]["nodeCost"].as_f64().unwrap();
    assert_near(bill(&patient) - bill(&eager), 3.0, 0.05);

    sandbox.write("copied.yaml", patient["manifest"].as_str().unwrap());
    assert_eq!(sandbox.ask(&["run", "s.json", "-f", "copied.yaml", "--write", "none"])["nodeCost"], bill(&patient));
    let patch = served.ask("difference", json!({"state": {"values": values}}));
    assert!(patch["text"].as_str().unwrap().contains("+    consolidateAfter: 30m # eager"), "{patch}");
    assert!(
        served.ask("why", json!({"at": 1200, "isOfNodes": true}))["reason"]
            .to_string()
            .contains("node 1: its pods do not all fit")
    );
    let unnamed = ["run", "s.json", "--set", "events=[{at: 10m, setReplicas: 4}]"];
    assert!(sandbox.refusal(&unnamed).contains("names no workload"));
}

#[test]
fn of_several_workloads_the_page_speaks_of_its_own_and_keeps_the_settings_of_all() {
    let hpa = |name, min| {
        merged(cpu_hpa(min, 60, 50), json!({"metadata": {"name": name}, "spec": {"scaleTargetRef": {"name": name}}}))
    };
    let service = |load| json!({"load": load, "workload": plain_scenario()["workload"]});
    let services = json!({"idle": service(json!({"shapes": [{"constant": 100}]})), "failing": service(bursty())});
    let scenario = json!({"name": "two", "duration": "20m", "manifests": [hpa("idle", 10), hpa("failing", 2)], "services": services});
    let (_sandbox, served) = serving(scenario, &["--seeds", "2"]);
    let failing = served.ask("tune", json!({"subject": "two: failing"}));
    assert!(failing["verdict"]["headline"].as_str().unwrap().contains("This change mends that"), "{failing}");

    let idle = served.ask("tune", json!({"subject": "two: idle"}));
    assert!(idle["verdict"]["headline"].as_str().unwrap().starts_with("idle: This change saves"), "{idle}");
    assert!(idle["state"]["values"].as_object().unwrap().keys().all(|id| id.starts_with("services.idle.")));
    let drawn = served.ask("run", json!({"subject": "two: idle"}));
    assert!(drawn["verdict"]["headline"].as_str().unwrap().starts_with("idle: Never overloaded"));
    let drawn = served.ask("run", json!({"subject": "two: idle", "state": failing["state"]}));
    assert!(drawn["summary"]["workloads"]["failing"]["failedPercent"].as_f64().unwrap() <= 0.1);
}

#[test]
#[cfg(unix)]
fn in_all_of_the_gallery_the_command_that_is_offered_gives_the_same_figures_in_any_folder() {
    let empty = Sandbox::new();
    let served = Served::start(&empty, &[]);
    let titles = served.ask("controls", json!({}))["titles"].as_array().unwrap().clone();
    assert!(titles.len() >= 22);
    for subject in titles {
        let (controls, mut values) = (served.ask("controls", json!({"subject": subject})), json!({}));
        for control in controls["controls"].as_array().unwrap() {
            let now = control["value"].as_str().unwrap();
            // One step up, which every control allows.
            values[control["id"].as_str().unwrap()] = match control["input"].as_str().unwrap() {
                "number" => (now.parse::<f64>().unwrap() + control["range"][2].as_f64().unwrap()).to_string(),
                "choice" => control["choices"][1].as_str().unwrap().to_owned(),
                "text" => format!("{now} + sum(vllm:num_requests_running)"),
                _ if now == "[]" => json!([["5 * * * *", "20 * * * *", "3", ""]]).to_string(),
                _ => now.replace("\"15\"", "\"30\""),
            }
            .into();
        }
        let last = if values.get("max").is_some() { "outage" } else { "rollout" };
        let events =
            [("rollout", 300), ("lostPods", 500), (last, 700)].map(|(it, at)| json!([it, at, controls["workload"]]));
        let drawn = served.ask("run", json!({"subject": subject, "state": {"values": values, "events": events}}));
        let command = drawn["command"].as_str().unwrap_or_else(|| panic!("{subject}: {drawn}"));
        let script = format!("hpasim() {{ \"$0\" \"$@\"; }}; {command} --json --write none");
        let mut shell = std::process::Command::new("sh");
        let done =
            shell.args(["-c", &script, env!("CARGO_BIN_EXE_hpasim")]).current_dir(empty.path("")).output().unwrap();
        let summary: Value = serde_json::from_slice(&done.stdout).unwrap_or_else(|_| panic!("{command}: {done:?}"));
        assert_eq!(summary["workloads"], drawn["summary"]["workloads"], "{command}");
    }
}
