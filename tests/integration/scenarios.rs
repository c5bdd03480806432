//! Reading scenarios and flags: assumptions, overrides and refusals.

use crate::harness::{Run, Sandbox, assert_near, cpu_hpa, merged, plain_scenario, simulate};
use serde_json::json;

const SALE: &str = "\
version: 1
duration: 10m
manifests: [hpa.json]
load:
  shapes:
    - constant: 400
workload:
  requests: {cpu: 1}
  cpuPerRequest: 10ms
";

fn with_files() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("app/hpa.json", cpu_hpa(2, 60, 50).to_string()).write("app/sale.yaml", SALE);
    sandbox.write("traffic.csv", "time,count\n2026-11-27 09:00,12000\n2026-11-27 09:01,6000\n2026-11-27 09:02,48000\n");
    sandbox
}

fn assumed(run: &Run, key: &str) -> Option<String> {
    let found = run.summary["assumptions"].as_array().unwrap().iter().find(|assumption| assumption["key"] == key);
    found.map(|assumption| assumption["value"].as_str().unwrap().to_owned())
}

#[test]
fn results_go_to_a_folder_named_after_the_file() {
    let sandbox = with_files();
    let done = sandbox.call(&["run", "app/sale.yaml", "--verbose"]);
    assert!(done.status == 0 && done.stdout.contains("workload.timeout=10s"), "{done:?}");
    let columns = "time_s,workload,load,replicas,ready,starting,wanted,stabilized,needed,backlog,failed,able_to_scale,scaling_active,scaling_limited,cpu_seen,cpu_true";
    assert!(sandbox.read("output/sale/timeline.csv").starts_with(columns));
    assert_eq!(sandbox.read("output/sale/summary.json"), sandbox.call(&["run", "app/sale.yaml", "--json"]).stdout);
}

#[test]
fn a_trace_replaces_the_shapes_and_gives_the_date_and_the_length() {
    let run = with_files().run("app/sale.yaml", &["--trace", "traffic.csv", "--scale", "2", "--set", "duration=null"]);
    assert_eq!([0.0, 60.0, 179.0].map(|second| run.at(second, "load")), [400.0, 200.0, 1600.0]);
    assert_eq!(
        (run.figure("durationSeconds"), run.timeline.0[1]["timestamp"].as_str()),
        (180.0, "2026-11-27T09:00:15Z")
    );
}

#[test]
fn a_duration_beyond_the_trace_holds_its_last_value_and_says_so() {
    let run = with_files().run("app/sale.yaml", &["--trace", "traffic.csv"]);
    assert!(
        run.at(599.0, "load") == 800.0
            && run.summary["warnings"][0].as_str().unwrap().contains("held for the remaining 7m")
    );
}

#[test]
fn manifests_from_flags_replace_those_of_the_same_name_and_settings_come_last() {
    let sandbox = with_files();
    sandbox.write("pr.json", cpu_hpa(2, 60, 80).to_string());
    let peak = |flags: &[&str]| sandbox.run("app/sale.yaml", flags).figure("peakReplicas");
    assert_eq!(
        [peak(&[]), peak(&["-f", "pr.json"]), peak(&["--set", "target=25%", "-f", "pr.json"])],
        [8.0, 5.0, 16.0]
    );
    assert_eq!(peak(&["--set", "min=70", "--set", "target.cpu=10", "--set", "hpa.maxReplicas=80"]), 70.0);
}

#[test]
fn a_first_behavior_is_pointed_out() {
    let run = with_files().run("app/sale.yaml", &["--set", "downWindow=10m"]);
    assert!(run.summary["warnings"][0].as_str().unwrap().contains("first `behavior`"));
}

#[test]
fn a_value_that_is_given_is_not_assumed() {
    let run = with_files().run("app/sale.yaml", &["--set", "workload.timeout=3s"]);
    assert_eq!((assumed(&run, "workload.timeout"), assumed(&run, "workload.cpuCeiling").as_deref()), (None, Some("2")));
}

#[test]
fn giving_every_assumed_value_changes_nothing() {
    let sandbox = with_files();
    let flags = ["--set", "load.shapes[1]={step: {at: 2m, by: 2900}}"];
    let first = sandbox.run("app/sale.yaml", &flags);
    let settings = first.summary["assumptions"]
        .as_array()
        .unwrap()
        .iter()
        .map(|one| format!("--set={}={}", one["key"].as_str().unwrap(), one["value"].as_str().unwrap()));
    let settings: Vec<String> = settings.collect();
    let second =
        sandbox.run("app/sale.yaml", &flags.into_iter().chain(settings.iter().map(String::as_str)).collect::<Vec<_>>());
    assert!(first.figure("failedRequests") > 0.0 && first.timeline.0 == second.timeline.0);
}

#[test]
fn without_a_capacity_the_peak_needs_four_fifths_of_the_maximum_and_no_bound_on_service_rests_on_that() {
    let (sandbox, flags) = (with_files(), ["--set", "workload.cpuPerRequest=null"]);
    let run = sandbox.run("app/sale.yaml", &flags);
    assert_eq!((run.figure("peakReplicas"), assumed(&run, "workload.cpuPerRequest").as_deref()), (48.0, Some("60ms")));
    assert!(
        sandbox
            .call(&[&["run", "app/sale.yaml", "--write", "none"], &flags[..]].concat())
            .stdout
            .contains("served without waiting, on a guess")
    );
    assert!(
        sandbox
            .refusal(&[&["run", "app/sale.yaml", "--require", "failedPercent<1"], &flags[..]].concat())
            .contains("guess")
    );
}

#[test]
fn a_deployment_gives_requests_limits_and_the_time_to_ready() {
    let container =
        json!({"name": "web", "resources": {"limits": {"cpu": "500m"}}, "readinessProbe": {"initialDelaySeconds": 20}});
    let deployment = json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}, "spec": {"template": {"spec": {"containers": [container]}}}});
    let run = simulate(
        plain_scenario(),
        json!({"manifests": [deployment, cpu_hpa(2, 60, 50)], "workload": {"requests": null, "cpuCeiling": null, "startup": null}}),
    );
    assert_eq!(
        (run.at(0.0, "replicas"), run.at(0.0, "capacity"), assumed(&run, "workload.startup.ready").as_deref()),
        (16.0, 800.0, Some("20s"))
    );
}

#[test]
fn a_missed_requirement_exits_with_one_and_says_by_how_much() {
    let sandbox = with_files();
    let call = |bound| sandbox.call(&["run", "app/sale.yaml", "--write", "none", "--require", bound]);
    assert_eq!(call("workloads.web.peakReplicas <= 8").status, 0);
    let missed = call("peakReplicas <= 5");
    assert!(missed.status == 1 && missed.stdout.contains("it is 8, 3 too high"), "{missed:?}");
    assert!(call("podhours < 1").stderr.contains("did you mean `podHours`"));
}

#[test]
fn one_seed_gives_one_result_and_a_variant_keeps_the_draws() {
    let noisy = merged(
        plain_scenario(),
        json!({"load": {"noise": {"sigma": 0.2}, "shapes": [{"constant": 400}, {"bursts": {"every": "2m", "height": 300, "length": 20}}]}}),
    );
    let load = |changes| simulate(noisy.clone(), changes).timeline.numbers("load");
    assert_eq!(load(json!({"seed": 1})), load(json!({"seed": 1, "manifests": [cpu_hpa(30, 60, 50)]})));
    assert_ne!(load(json!({"seed": 1})), load(json!({"seed": 2})));
}

#[test]
fn a_spike_offers_the_area_under_it() {
    let spike = json!({"spike": {"at": "1m", "height": 600, "rise": "1m", "hold": "2m", "fall": "1m"}});
    assert_near(
        simulate(plain_scenario(), json!({"load": {"shapes": [spike]}})).figure("requests"),
        600.0 * 180.0,
        1e-12,
    );
}

#[test]
fn a_fault_in_the_file_is_named_with_its_line_and_its_remedy() {
    for (right, wrong, expected) in [
        (
            "cpuPerRequest",
            "cpuPerReqest",
            "sale.yaml:9: unknown key `cpuPerReqest`\n  fix: did you mean `cpuPerRequest`?",
        ),
        ("constant", "constnat", "sale.yaml:6: `constnat` is not known here\n  fix: did you mean `constant`?"),
        ("10ms", "10m", "sale.yaml:9: cpuPerRequest: `10m` is not an amount of CPU time"),
        ("400", ".inf", "sale.yaml:6: constant: found `.inf` where a finite number belongs"),
        ("400", "1e13", "sale.yaml:6: `load.shapes[0]` takes the sum to 1e13; the limit is 1,000,000,000,000"),
        ("duration: 10m", "duration: 5y", "sale.yaml:2: `duration` makes 10,512,000 syncs"),
        ("duration: 10m", "seed: 1", "`duration` is missing"),
        ("version: 1", "duration: 5m", "sale.yaml:2: `duration` is given twice"),
        ("version: 1", "version: 2", "sale.yaml:1: this release reads scenarios of version 1 only"),
        (
            "version: 1",
            "pipeline: idael",
            "sale.yaml:1: pipeline: `idael` is not known here\n  fix: did you mean `ideal`?",
        ),
        (
            "version: 1",
            "metrics: {rps: {source: backlog}}",
            "sale.yaml:1: `metrics.rps` is not a Pods, Object or External metric",
        ),
        (
            "version: 1",
            "cluster: {nodes: {shapes: [{constant: 3}], autoscaler: {max: 9}}}",
            "sale.yaml:1: unknown key `autoscaler`\n  fix: `autoscaler` belongs beside `nodes`, not inside it",
        ),
        ("hpa.json", "hpa.yaml", "sale.yaml:3: there is no file `app/hpa.yaml`"),
    ] {
        let message = with_files().write("app/sale.yaml", SALE.replace(right, wrong)).refusal(&[
            "run",
            "app/sale.yaml",
            "--json",
        ]);
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn a_fault_in_a_flag_is_named_with_the_flag() {
    for (setting, expected) in [
        ("downwindow=60", "did you mean `downWindow`?"),
        ("cpuPerRequest=5ms", "did you mean `workload.cpuPerRequest`?"),
        ("workload.warmup=1m", "did you mean `workload.startup.warmup`?"),
        ("workload.cpu=1", "did you mean `workload.requests.cpu`?"),
        ("workload.startup=90s", "like `.pending=...`"),
        ("hpa.minReplica=3", "did you mean `minReplicas`?"),
        ("max=2000000", "a run can hold 1,000,000 replicas"),
        ("target.memory=50", "there is no metric `memory`"),
        ("keda.cooldownPeriod=5", "fits none of the autoscalers"),
        ("controller.syncPeriod=0", "is zero"),
        ("workload.idleCpu=20", "leaves no CPU for requests"),
        ("max", "a setting is a path"),
    ] {
        let message = with_files().refusal(&["run", "app/sale.yaml", "--set", setting]);
        assert!(message.contains(expected) && message.contains(&format!("--set {setting}:")), "{message}");
    }
}

#[test]
fn a_second_word_without_a_flag_is_told_which_one_it_lacks() {
    for (stray, remedy) in [("b.yaml", "--variant NAME:manifests="), ("export.csv", "--trace"), ("max=9", "--set max=")]
    {
        let refusal = Sandbox::new().refusal(&["compare", "a.yaml", stray]);
        assert!(refusal.contains(stray) && refusal.contains(remedy), "{refusal}");
    }
}

#[test]
fn several_autoscaled_workloads_are_listed_until_one_is_picked() {
    let sandbox = with_files();
    sandbox.write(
        "api.json",
        merged(
            cpu_hpa(30, 60, 50),
            json!({"metadata": {"name": "api-hpa"}, "spec": {"scaleTargetRef": {"name": "api"}}}),
        )
        .to_string(),
    );
    assert!(sandbox.refusal(&["run", "app/sale.yaml", "-f", "api.json"]).contains("2 workloads: web, api"));
    for name in ["api", "api-hpa", "deployment/api"] {
        assert_eq!(
            sandbox.run("app/sale.yaml", &["-f", "api.json", "--workload", name]).figure("workloads.api.peakReplicas"),
            30.0
        );
    }
}
