//! The examples in each command's `--help` work when they are pasted into a shell.

use crate::fleet;
use crate::harness::{Sandbox, cpu_hpa, merged, plain_scenario, project_file};
use crate::prometheus::{Mock, matrix, times};
use crate::serve::Served;
use flate2::{Compression, write::GzEncoder};
use serde_json::json;
use std::io::Write;
use std::path::Path;
use std::process::Command;

/// Stand-ins for the programs that examples pipe from.
const PROGRAMS: &str = "helm() { cat k8s/checkout.yaml; }; kubectl() { cat dump.yaml; }";

/// Every file that an example names.
fn users_folder() -> Sandbox {
    let sandbox = Sandbox::new();
    for folder in ["scenarios", "tests"] {
        std::os::unix::fs::symlink(project_file(folder), sandbox.path(folder)).unwrap();
    }
    let copy = |name: &str| sandbox.read(&format!("scenarios/{name}"));
    let (manifests, history) = (copy("manifests/storefront.yaml"), copy("history/storefront.csv"));
    let column = |name: &str, value: fn(&[&str]) -> String| {
        let rows = history.lines().skip(1).map(|line| line.split(',').collect::<Vec<_>>());
        format!("time,{name}\n") + &rows.map(|cells| format!("{},{}\n", cells[0], value(&cells))).collect::<String>()
    };
    // Each pod requests half a core.
    let percent =
        |cells: &[&str]| (200.0 * cells[4].parse::<f64>().unwrap() / cells[3].parse::<f64>().unwrap()).to_string();
    let days: String =
        (0..16).map(|at| format!("2026-03-0{} {:02}:00,{}\n", 2 + at / 4, at % 4 * 6, 90 + at % 3)).collect();
    let mut log = GzEncoder::new(Vec::new(), Compression::fast());
    writeln!(log, r#"192.0.2.1 - - [14/Mar/2025:09:00:00 +0000] "GET / HTTP/1.1" 200 5"#).unwrap();
    sandbox
        .write("k8s/checkout.yaml", manifests.replace("storefront", "checkout"))
        .write("hpa.yaml", copy("manifests/cpu-and-memory.yaml"))
        .write("dump.yaml", copy("manifests/live-dump.yaml"))
        .write("cpa-values.yaml", copy("manifests/dns-autoscaler.yaml"))
        .write("pr/hpa.yaml", cpu_hpa(4, 60, 50).to_string())
        .write("sale.yaml", merged(plain_scenario(), json!({"duration": "13m"})).to_string())
        .write("benchmark.csv", copy("history/chat-benchmark.csv"))
        .write("shop.yaml", "manifests: [k8s]")
        .write("history.csv", &history)
        .write("rps.csv", column("rps", |cells| cells[1].into()))
        .write("replicas.csv", column("replicas", |cells| cells[2].into()))
        .write("cpu.csv", column("cpu", percent))
        .write("grafana.csv", format!("Time,checkout rps\n{days}"))
        .write("access.log.1.gz", log.finish().unwrap())
        .write(".zfunc/_hpasim", "")
        .write(".config/fish/completions/hpasim.fish", "");
    sandbox
}

fn examples() -> Vec<String> {
    let sandbox = Sandbox::new();
    let overview = sandbox.call(&["--help"]).stdout;
    let listed = overview.split("Commands:\n").nth(1).unwrap().lines().map_while(|line| line.split_whitespace().next());
    let of_command = |command| {
        let help = sandbox.call(&[command, "--help"]).stdout.replace("\\\n", "");
        let lines = help.split("Examples:\n").nth(1).unwrap().lines().take_while(|line| !line.is_empty());
        let examples: Vec<_> = lines.map(str::to_owned).collect();
        assert!(!examples.is_empty(), "{command} has no examples");
        examples
    };
    listed.filter(|command| *command != "help").flat_map(of_command).collect()
}

#[test]
fn every_example_runs() {
    let server = Mock::start(|request, _| {
        if request.contains("kube_") || fleet::group_of(request).is_some() {
            return fleet::answer(request, "cart");
        }
        let values: Vec<_> = times(request).map(|time| json!([time, "5"])).collect();
        ("200 OK".into(), matrix(json!([{"metric": {}, "values": values}])).to_string())
    });
    let binaries = Path::new(env!("CARGO_BIN_EXE_hpasim")).parent().unwrap().display();
    let search_path = format!("{binaries}:{}", std::env::var("PATH").unwrap());
    let mut failures = Vec::new();
    for example in examples() {
        let (sandbox, example) = (users_folder(), example.replace("http://localhost:9090", &server.url));
        assert!(!example.replace(&server.url, "").contains("://"), "no server stands in for that of {example}");
        if let Some(arguments) = example.trim().strip_prefix("hpasim serve") {
            let served = Served::start(&sandbox, &arguments.split_whitespace().collect::<Vec<_>>());
            assert!(served.address.starts_with("http://127.0.0.1:"), "{example}");
            continue;
        }
        let done = Command::new("bash")
            .args(["-o", "pipefail", "-c", &format!("{PROGRAMS}; {example}")])
            .envs([("PATH", Path::new(&search_path)), ("HOME", &sandbox.path(""))])
            .current_dir(sandbox.path(""))
            .output()
            .unwrap();
        // Another release decides otherwise than the recorded one, which `replay` reports with status 1.
        if done.status.code() != Some(example.contains("--kubernetes-version").into()) {
            failures.push(format!("{example}\n{}: {}", done.status, String::from_utf8_lossy(&done.stderr)));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
