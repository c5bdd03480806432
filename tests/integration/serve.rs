//! `hpasim serve`, asked as its page asks.

use crate::harness::{Sandbox, plain_scenario};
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
        let mut command = sandbox.command(&[&["serve", "--no-open"], args].concat());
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

fn plain() -> (Sandbox, Served) {
    let sandbox = Sandbox::new();
    sandbox.write("plain.json", plain_scenario().to_string());
    let served = Served::start(&sandbox, &["plain.json", "--port", "0"]);
    (sandbox, served)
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
    assert!(served.ask("run", json!({"subject": 7}))["refusal"].is_object());
    assert!(served.ask("report", json!({}))["html"].is_string());
    assert_eq!(std::fs::read_dir(sandbox.path("")).unwrap().count(), 1);
}

#[test]
fn a_value_that_a_cluster_or_a_limit_refuses_goes_back_to_its_control() {
    let (_sandbox, served) = plain();
    let events = vec![json!(["rollout", 60]); 51];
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
    assert!(served.run(json!({"target": "25"}))["difference"].as_str().unwrap().contains("averageUtilization: 25"));
    let why = served.ask("why", json!({"at": 100}));
    assert!(why["at"] == 90.0 && why["reason"].as_str().unwrap().contains("50%"), "{why}");
}

#[test]
#[cfg(unix)]
fn in_all_of_the_gallery_the_figures_equal_those_of_the_command_that_is_offered() {
    let (empty, beside_the_files) = (Sandbox::new(), Sandbox::new());
    std::os::unix::fs::symlink(crate::harness::project_file("scenarios"), beside_the_files.path("scenarios")).unwrap();
    let served = Served::start(&empty, &[]);
    let count = served.ask("controls", json!({}))["titles"].as_array().unwrap().len();
    assert!(count >= 22);
    for subject in 0..count {
        let mut values = json!({});
        for control in served.ask("controls", json!({"subject": subject}))["controls"].as_array().unwrap() {
            // One step up, which every control allows.
            let moved = control["value"]
                .as_str()
                .unwrap()
                .parse::<f64>()
                .ok()
                .map(|now| now + control["range"][2].as_f64().unwrap());
            values[control["id"].as_str().unwrap()] = moved.map_or("Min".into(), |it| it.to_string()).into();
        }
        let last = if values.get("max").is_some() { "outage" } else { "rollout" };
        let state = json!({"values": values, "events": [["rollout", 300], ["lostPods", 500], [last, 700]]});
        let drawn = served.ask("run", json!({"subject": subject, "state": state}));
        let command = drawn["command"].as_str().unwrap_or_else(|| panic!("{subject}: {drawn}"));
        let script = format!("hpasim() {{ \"$0\" \"$@\"; }}; {command} --json --write none");
        let mut shell = std::process::Command::new("sh");
        let done = shell
            .args(["-c", &script, env!("CARGO_BIN_EXE_hpasim")])
            .current_dir(beside_the_files.path(""))
            .output()
            .unwrap();
        let summary: Value = serde_json::from_slice(&done.stdout).unwrap_or_else(|_| panic!("{command}: {done:?}"));
        assert_eq!(summary["workloads"], drawn["summary"]["workloads"], "{command}");
    }
}

#[test]
fn a_schedule_is_a_value_like_any_other() {
    let (_sandbox, served) = plain();
    let answer = served.run(json!({"schedule": "[{start: 5 0 * * *, end: 10 0 * * *, min: 30}]"}));
    assert_eq!(answer["summary"]["peakReplicas"], 30);
    assert!(answer["manifest"].as_str().unwrap().contains("kind: CronJob"));
    assert_eq!(served.ask("controls", json!({}))["schedule"], "[]");
}
