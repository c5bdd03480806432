//! Oversized input is refused before it takes memory or time, and extreme input that is legal runs.
#![cfg(unix)]

use crate::harness::{Done, Sandbox, assert_near, cpu_hpa, merged, plain_scenario, simulate};
use flate2::{Compression, write::GzEncoder};
use serde_json::{Value, json};
use std::io::Write;
use std::process::Command;

/// Each command that simulates a scenario, with the least that it needs.
const SIMULATING: [&[&str]; 5] = [
    &["run"],
    &["compare", "--variant", "a:min=3"],
    &["sweep", "--vary", "min=2,3"],
    &["tune", "--require", "failedPercent<1"],
    &["explain", "--at", "1m"],
];

/// Each command that reads a traffic file, which comes last.
const READING_TRAFFIC: [&[&str]; 5] = [
    &["trace"],
    &["run", "s.json", "--trace"],
    &["sweep", "s.json", "--vary", "min=2,3", "--trace"],
    &["calibrate", "s.json", "--replicas-column", "pods", "--trace"],
    &["init", "-f", "hpa.json", "--trace"],
];

/// With 1 GiB of memory and a minute of CPU time, so that a missing limit fails the test and spares the machine.
fn capped(sandbox: &Sandbox, args: &[&str]) -> Done {
    let output = Command::new("sh")
        .args(["-c", "ulimit -d 1048576; ulimit -t 60; exec \"$@\"", "sh", env!("CARGO_BIN_EXE_hpasim")])
        .args(args)
        .current_dir(sandbox.path("."))
        .output()
        .unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Done { status: output.status.code().unwrap_or(-1), stdout: text(output.stdout), stderr: text(output.stderr) }
}

#[track_caller]
fn assert_refused(sandbox: &Sandbox, args: &[&str], words: &str) {
    let done = capped(sandbox, args);
    assert!(done.status == 2 && done.stderr.contains(words) && done.stderr.contains("fix: "), "{args:?}: {done:?}");
    assert!(done.stdout.is_empty() && !sandbox.path("output").exists(), "{args:?} gave results");
}

fn with_scenario(changes: Value) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("s.json", merged(plain_scenario(), changes).to_string());
    sandbox.write("hpa.json", cpu_hpa(2, 60, 50).to_string());
    sandbox
}

fn commands_reading_yaml(file: &str) -> Vec<Vec<&str>> {
    let scenarios = SIMULATING.iter().map(|command| [command, &[file][..]].concat());
    let manifests = ["run", "explain", "check", "init"].map(|command| vec![command, "-f", file]);
    scenarios
        .chain(manifests)
        .chain([vec!["calibrate", file, "--replicas-column", "pods", "--trace", "s.json"]])
        .collect()
}

fn services(count: usize) -> Value {
    let (plain, names) = (plain_scenario(), (0..count).map(|number| format!("s{number}")));
    let named = |name: String| json!({"metadata": {"name": name}, "spec": {"scaleTargetRef": {"name": name}}});
    let manifests: Value = names.clone().map(|name| merged(cpu_hpa(2, 60, 50), named(name))).collect();
    let each: Value = names.map(|name| (name, json!({"load": plain["load"], "workload": plain["workload"]}))).collect();
    json!({"manifests": manifests, "services": each, "load": null, "workload": null})
}

#[test]
fn every_command_that_simulates_states_the_value_and_the_limit() {
    let wave = json!({"wave": {"mean": 9, "amplitude": 1, "period": "1h"}});
    let bursts = |length| json!({"shapes": [{"bursts": {"every": "1ms", "height": 1, "length": length}}]});
    let nodes = |key: &str, value: Value| json!({"cluster": {"coresPerNode": 4, key: value}});
    for (changes, words) in [
        (json!({"duration": "101y"}), "`101y` is longer than the limit of 100 years"),
        (json!({"duration": "5y"}), "10,512,000 syncs (one every 15s for 1825d); the limit is 10,000,000"),
        (json!({"controller": {"syncPeriod": "0.1ms"}}), "`0.1ms` is shorter than the clock's step of 1ms"),
        (json!({"duration": "1d", "load": {"resolution": "1ms", "shapes": [wave]}}), "86,400,000 samples"),
        (json!({"duration": "1d", "pipeline": {"resolution": "1ms"}}), "86,400,000 scrapes"),
        (json!({"duration": "1d", "load": bursts("1s")}), "86,400,000 bursts"),
        (json!({"load": bursts("10m")}), "600,000 bursts at once; the limit is 100,000"),
        (
            json!({"duration": "10h", "load": {"resolution": "1ms", "shapes": vec![wave; 100]}}),
            "3,600,000,000 values to add up; the limit is 1,000,000,000",
        ),
        (json!({"load": {"shapes": [{"constant": 2e12}]}}), "2e12; the limit is 1,000,000,000,000"),
        (json!({"manifests": [cpu_hpa(2, 1_000_001, 50)]}), "1000001, and a run can hold 1,000,000 replicas"),
        (json!({"workload": {"replicas": 1_000_001}}), "from 0 to 1,000,000"),
        (nodes("nodes", json!(1_000_001)), "from 0 to 1,000,000"),
        (nodes("autoscaler", json!({"max": 1_000_001})), "from 1 to 1,000,000"),
        (json!({"workload": {"idleCpu": "10E"}}), "`10E` is too large"),
        (json!({"events": vec![json!({"at": 1, "killPods": 1}); 10_001]}), "10,001 events; the limit is 10,000"),
        (
            json!({"events": vec![json!({"at": 1, "set": {"min": 2, "max": 9}}); 501]}),
            "1,002 timed settings for 1 service; the limit is 1,000",
        ),
    ] {
        let sandbox = with_scenario(changes);
        for command in SIMULATING {
            assert_refused(&sandbox, &[command, &["s.json"]].concat(), words);
        }
    }
}

#[test]
fn lists_are_limited_where_their_items_are_compared_with_each_other() {
    let mut hpa = cpu_hpa(2, 60, 50);
    hpa["spec"]["metrics"] = json!(vec![&hpa["spec"]["metrics"][0]; 10_001]);
    let sidecars: Value = (0..1001).map(|number| (format!("c{number}"), json!({}))).collect();
    let maps: Value = (0..20_001).map(|name| json!({"kind": "ConfigMap", "metadata": {"name": name}})).collect();
    for (changes, words) in [
        (services(5001), "5,001 services; the limit is 5,000"),
        (json!({"manifests": [hpa]}), "10,001 items; the limit is 10,000"),
        (json!({"workload": {"sidecars": sidecars}}), "1,001 sidecars; the limit is 1,000"),
        (json!({"manifests": [{"kind": "List", "items": maps}]}), "the limit of 20,000"),
    ] {
        assert_refused(&with_scenario(changes), &["run", "s.json"], words);
    }
}

#[test]
fn a_run_is_refused_when_its_parts_are_within_their_limits_but_their_product_is_not() {
    let never_gone = json!({"duration": "4y", "workload": {"shutdown": "100y"}});
    let never_ready = json!({"duration": "4y", "manifests": [cpu_hpa(2, 1_000_000, 50)],
        "workload": {"startup": {"pending": "100y"}}});
    let many_and_fine = merged(services(200), json!({"duration": "13h", "pipeline": {"resolution": "1ms"}}));
    for changes in [never_gone, never_ready, many_and_fine] {
        assert_refused(&with_scenario(changes), &["run", "s.json"], "steps; the limit is 10,000,000,000");
    }
}

#[test]
fn the_runs_of_one_command_are_limited_together() {
    let sandbox = with_scenario(json!({"duration": "1500d"}));
    let limit = "17,280,000,000 syncs; the limit is 10,000,000,000";
    assert_refused(&sandbox, &["compare", "s.json", "--variant", "a:min=3", "--seeds", "1000"], limit);
    assert_refused(&sandbox, &["sweep", "s.json", "--vary", "max=11..2010"], limit);
    assert_refused(&sandbox, &["tune", "s.json", "--require", "failedPercent<1", "--budget", "2000"], limit);
    assert_refused(&sandbox, &["sweep", "s.json", "--vary", "max=1..1000000000"], "the limit is 100000");

    let finely_scraped = with_scenario(json!({"duration": "13h", "pipeline": {"resolution": "1ms"}}));
    let sweep = ["sweep", "s.json", "--vary", "max=10..50000"];
    assert_refused(&finely_scraped, &sweep, "steps; the limit is 1,000,000,000,000");
}

#[test]
fn yaml_that_is_too_large_too_deep_or_a_bomb_is_refused_by_every_command() {
    let sandbox = with_scenario(json!({}));
    sandbox.write("large.yaml", "# text\n".repeat(100));
    std::fs::File::options().append(true).open(sandbox.path("large.yaml")).unwrap().set_len(1 << 32).unwrap();
    let level = |level| format!("a{}: &a{0} [{}]\n", level + 1, format!("*a{level},").repeat(9));
    sandbox.write("bomb.yaml", format!("a0: &a0 x\n{}", (0..30).map(level).collect::<String>()));
    sandbox.write("deep.yaml", "- ".repeat(100_000));
    for (file, words) in [("large.yaml", "64 MiB"), ("bomb.yaml", "aliases expand"), ("deep.yaml", "128 levels")] {
        commands_reading_yaml(file).iter().for_each(|args| assert_refused(&sandbox, args, words));
    }
    assert_refused(&sandbox, &["replay", "large.yaml"], "256 MiB");
    assert_refused(&sandbox, &["replay", "bomb.yaml"], "aliases expand");
}

#[test]
fn oversized_traffic_is_refused_by_every_command() {
    let mut mebibyte = GzEncoder::new(Vec::new(), Compression::best());
    mebibyte.write_all(&vec![b'7'; 1 << 20]).unwrap();
    let sandbox = with_scenario(json!({"duration": null}));
    sandbox.write("one-line.gz", mebibyte.finish().unwrap().repeat(4096));
    sandbox.write("high.csv", "time,rps\n0,1\n60,2e12\n");
    sandbox.write("long.csv", "time,rps\n1990-01-01,1\n2191-01-01,2\n");
    for (file, words) in [("one-line.gz", "1 MiB"), ("long.csv", "100 years")] {
        for command in READING_TRAFFIC {
            assert_refused(&sandbox, &[command, &[file]].concat(), words);
        }
    }
    assert_refused(&sandbox, &["run", "s.json", "--trace", "high.csv"], "the limit is 1,000,000,000,000");
    assert_refused(&sandbox, &["trace", "high.csv", "--scale", "0.6"], "1,200,000,000,000, above the limit");
}

#[test]
fn a_folder_where_a_file_belongs_is_named() {
    let sandbox = with_scenario(json!({}));
    sandbox.write("folder/empty", "");
    for command in READING_TRAFFIC.into_iter().chain([&["replay"][..]]) {
        assert_refused(&sandbox, &[command, &["folder"]].concat(), "it is a folder");
    }
}

#[test]
fn standard_input_cannot_be_two_files() {
    let sandbox = with_scenario(json!({}));
    for command in [&["run", "-f", "-", "--trace", "-"], &["check", "-f", "-", "-f", "-"]] {
        let done = sandbox.pipe(sandbox.read("hpa.json"), command);
        assert!(done.status == 2 && done.stderr.contains("given twice"), "{done:?}");
    }
}

#[test]
fn a_named_pipe_is_read_once_when_it_is_given_and_never_when_it_is_found() {
    let sandbox = with_scenario(json!({}));
    sandbox.write("app/hpa.json", sandbox.read("hpa.json"));
    let pipes = ["load.csv", "app/pipe.yaml", "app/kustomization.yaml"].map(|name| sandbox.path(name));
    assert!(Command::new("mkfifo").args(&pipes).status().unwrap().success());
    std::os::unix::fs::symlink(".", sandbox.path("app/loop")).unwrap();
    std::thread::spawn(move || std::fs::write(&pipes[0], "time,rps\n0,100\n600,100\n"));
    let args = ["compare", "s.json", "-f", "app", "--trace", "load.csv", "--variant", "a:min=3", "--write", "none"];
    let mut command = assert_cmd::Command::from_std(sandbox.command(&args));
    command.timeout(std::time::Duration::from_secs(120)).assert().success();
}

#[test]
fn the_largest_and_smallest_loads_are_counted_exactly() {
    for rate in [1e12, 1e-300] {
        let changes = json!({"manifests": [cpu_hpa(1, 1_000_000, 50)], "load": {"shapes": [{"constant": rate}]}});
        let run = simulate(plain_scenario(), changes);
        assert_near(run.figure("requests"), rate * 1200.0, 1e-9);
        assert_eq!(run.figure("peakReplicas"), if rate > 1.0 { 1e6 } else { 1.0 });
    }
}

#[test]
fn more_pods_can_be_terminating_than_fit_in_32_bits() {
    let flip = |second: u32| json!({"at": second, "setReplicas": second % 2 * 1_000_000});
    let changes = json!({"duration": "9000s", "events": (0..8700).map(flip).collect::<Value>(),
        "workload": {"shutdown": "1d", "startup": {"ready": "0s"}}});
    let done = capped(&with_scenario(changes), &["run", "s.json", "--write", "none"]);
    assert_eq!(done.status, 0, "{done:?}");
}

#[test]
fn runs_at_the_edges_of_time_write_every_result() {
    for changes in [
        json!({"duration": "100y", "controller": {"syncPeriod": "30d"}, "workload": {"timeout": "never"}}),
        json!({"duration": "1ms", "controller": {"syncPeriod": "1ms"}, "name": ""}),
        json!({"start": "9999-12-30T21:59:00Z", "name": "é".repeat(5000)}),
    ] {
        let sandbox = with_scenario(changes);
        let done = capped(&sandbox, &["run", "s.json"]);
        assert!(done.status == 0 && !done.stdout.contains("NaN"), "{done:?}");
        let folder = sandbox.path("output").read_dir().unwrap().next().unwrap().unwrap();
        assert!(folder.file_name().len() <= 100 && folder.path().join("report.html").exists());
    }
}

#[test]
fn very_long_names_are_not_searched_for_slips() {
    let name = "w".repeat(100_000);
    let deployment = json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": format!("{name}x")},
        "spec": {"template": {"spec": {"containers": [{"name": "app"}]}}}});
    let hpa = merged(cpu_hpa(2, 60, 50), json!({"spec": {"scaleTargetRef": {"name": name}}}));
    let done = capped(&with_scenario(json!({"manifests": [hpa, deployment]})), &["check", "s.json"]);
    assert!(matches!(done.status, 0 | 1), "{}", done.stderr);
}

#[test]
fn a_workload_whose_name_no_cluster_accepts_is_not_passed_over_in_silence() {
    for name in ["web.", " web ", "ｗｅｂ"] {
        let deployment = json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name},
            "spec": {"template": {"spec": {"containers": [{"name": "app"}]}}}});
        let sandbox = with_scenario(json!({"manifests": [cpu_hpa(2, 60, 50), deployment]}));
        let done = sandbox.call(&["run", "s.json", "--write", "none"]);
        assert!(done.stderr.contains(&format!("but the manifests hold Deployment/{name}")), "{done:?}");
    }
}
