//! Advice stays within the proven load and the owners' bounds, and `calibrate` finds that load.

use crate::harness::{Sandbox, assert_near, cpu_hpa, merged, plain_scenario};
use serde_json::{Value, json};

const SIZING: [&str; 4] = ["--vary", "all", "--vary", "requests"];

/// A steady 400 requests a second at 10 ms, on pods that request one core and may use four.
fn steady(manifests: Value, workload: Value) -> Sandbox {
    let own =
        json!({"manifests": manifests, "duration": "15m", "workload": merged(json!({"cpuCeiling": 4}), workload)});
    let sandbox = Sandbox::new();
    sandbox.write("s.json", merged(plain_scenario(), own).to_string());
    sandbox
}

fn tune(sandbox: &Sandbox, flags: &[&str]) -> Value {
    sandbox.ask(&[&["tune", "s.json", "-o", "tuned", "--write", "summary", "--seeds", "1"], flags].concat())
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

fn cores(quantity: &Value) -> f64 {
    let millicores = |text: &str| text.trim_end_matches('m').parse::<f64>().unwrap() / 1000.0;
    quantity.as_f64().unwrap_or_else(|| millicores(quantity.as_str().unwrap()))
}

fn deployment(resources: Value) -> Value {
    json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}, "spec": {"template": {
        "metadata": {"labels": {"app": "web"}}, "spec": {"containers": [{"name": "web", "resources": resources}]}}}})
}

#[test]
fn one_step_keeps_a_pool_that_was_never_full_from_filling() {
    // At 20% each pod has had 20 requests a second. Unknown to the scenario, it can serve 26.
    let failed = |workload| {
        let sandbox = steady(json!([cpu_hpa(2, 60, 20)]), workload);
        let advice = tune(&sandbox, &SIZING);
        let pool = ["--set", "workload.maxRpsPerPod=26", "--set", "workload.requests=null", "--write", "none"];
        let mut run = [&["run", "s.json", "-f", "tuned/hpa.yaml"][..], &pool].concat();
        let request =
            format!("workload.requests.cpu={}", advice["set"].get("workload.requests.cpu").map_or(1.0, cores));
        run.extend(["--set", &request]);
        (number(&sandbox.ask(&run)["failedPercent"]), advice)
    };
    assert!(failed(json!({})).0 > 30.0);
    let (failed, advice) = failed(json!({"provenLoad": 20}));
    assert!(failed == 0.0 && number(&advice["savingPercent"]) > 65.0, "{}", advice["set"]);
    // The HPA acts at 1.1 times its target, which must be within 1.25 times the 200m that a pod has used.
    let request = cores(&advice["set"]["workload.requests.cpu"]);
    assert!(1.1 * request * number(&advice["set"]["target"]) / 100.0 <= 0.25);
}

#[test]
fn a_smaller_request_raises_the_maximum_unless_the_owners_keep_it() {
    // Thirty pods reach 30 cores today, and three times the peak is 12.
    let advice = tune(&steady(json!([cpu_hpa(2, 30, 20)]), json!({"provenLoad": 20})), &SIZING);
    assert!(
        number(&advice["set"]["max"]) * cores(&advice["set"]["workload.requests.cpu"]) >= 12.0,
        "{}",
        advice["set"]
    );
    let kept = merged(cpu_hpa(2, 30, 20), json!({"metadata": {"annotations": {"hpasim/keep": "max"}}}));
    let advice = tune(&steady(json!([kept]), json!({"provenLoad": 20})), &SIZING);
    assert_eq!(json!([advice["set"]["max"], advice["set"]["workload.requests.cpu"]]), json!([null, "400m"]));
}

#[test]
fn cpu_that_may_all_be_idle_keeps_the_target_above_it() {
    // Three pods use a third of a core each, and the history cannot tell whether 300m of that is idle.
    let advised = |unsettled| {
        let workload =
            json!({"requests": {"cpu": 2}, "provenLoad": 0.5, "cpuPerRequest": null, "unsettled": unsettled});
        let load = ["--set", "load.unit=cores", "--set", "load.shapes=[{constant: 1}]"];
        let advice = tune(&steady(json!([cpu_hpa(3, 60, 60)]), workload), &[&SIZING[..], &load].concat());
        let target = advice["set"].get("target").map_or(60.0, number);
        (advice["set"]["min"].clone(), cores(&advice["set"]["workload.requests.cpu"]) * target / 100.0)
    };
    assert_eq!(advised(json!({})).0, 2);
    assert!(advised(json!({"idleCpu": "300m"})).1 >= 0.3 / 0.85);
}

#[test]
fn pods_that_burn_cpu_at_start_get_a_smaller_request_and_no_more_load() {
    // Eight pods use 50m each. A target near that would take one pod's start for the load of ten more.
    let workload = json!({"provenLoad": 5, "startup": {"cpu": "500m", "warmup": "1m"}});
    let sandbox = steady(json!([cpu_hpa(8, 60, 60)]), workload);
    let advice = tune(&sandbox, &[&SIZING[..], &["--set", "load.shapes=[{constant: 40}]"]].concat());
    assert!(number(&advice["savingPercent"]) > 40.0 && advice["best"]["lowestReplicas"] == 8, "{}", advice["set"]);
    let [today, advised] = ["baseline", "best"].map(|side| number(&advice["trials"][3][side]["web"]["peakReplicas"]));
    assert!(advised <= 1.5 * today + 1.0);
}

#[test]
fn latency_rises_by_a_fifth_at_most_unless_the_owner_allows_more() {
    // The mean is 1 / (100 - load): 20 ms at today's 50, 24 ms at 58.3, and 40 ms at 75.
    let points = json!([{"load": 20, "mean": 0.0125}, {"load": 50, "mean": 0.02}, {"load": 80, "mean": 0.05}]);
    let sandbox = steady(json!([cpu_hpa(2, 60, 50)]), json!({"recordedLatency": points}));
    let pods = |flags: &[&str]| number(&tune(&sandbox, flags)["best"]["peakReplicas"]);
    assert_eq!([pods(&[]), pods(&["--margins", "{latency: {mean: 40ms}}"])], [7.0, 6.0]);

    // A percentile gets half as much: 22 ms, which is passed at a load of 54.5.
    let points = json!([{"load": 20, "p99": 0.0125}, {"load": 50, "p99": 0.02}, {"load": 80, "p99": 0.05}]);
    let sandbox = steady(json!([cpu_hpa(2, 60, 50)]), json!({"recordedLatency": points}));
    assert_eq!(tune(&sandbox, &[])["best"]["peakReplicas"], 8);

    let sandbox = steady(json!([cpu_hpa(2, 60, 30)]), json!({"cpuCeiling": 1, "serviceTime": "10ms"}));
    let advice = tune(&sandbox, &[]);
    let rise = number(&advice["best"]["p99LatencySeconds"]) / number(&advice["baseline"]["p99LatencySeconds"]);
    assert!(advice["verdict"] == "saving" && rise <= 1.2, "{rise}");
}

#[test]
fn the_minimum_stays_within_the_owners_bounds_and_the_users() {
    let budget = |pods: u32| {
        json!({"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": "web"},
            "spec": {"minAvailable": pods, "selector": {"matchLabels": {"app": "web"}}}})
    };
    let advised = |hpa: Value, pods, flags: &[&str]| {
        tune(&steady(json!([hpa, deployment(json!({})), budget(pods)]), json!({})), flags)["set"]["min"].clone()
    };
    assert_eq!(advised(cpu_hpa(20, 60, 50), 12, &[]), 13);
    // Today's minimum is too low for the budget already. A higher target would make the pods go down to it.
    assert_eq!(advised(cpu_hpa(2, 60, 20), 7, &[]), 8);
    assert_eq!(advised(cpu_hpa(20, 60, 50), 1, &["--set", "min=18"]), Value::Null);
    let kept = merged(cpu_hpa(20, 60, 50), json!({"metadata": {"annotations": {"hpasim/keep": "all"}}}));
    assert_eq!(advised(kept, 1, &[]), Value::Null);
}

#[test]
fn a_guaranteed_pod_stays_so_and_a_limit_range_holds() {
    let quiet = [&SIZING[..], &["--set", "load.shapes=[{constant: 10}]"]].concat();
    let both = json!({"cpu": "2", "memory": "1Gi"});
    let workload = json!({"requests": null, "cpuCeiling": null, "mostCpuUsed": "550m"});
    let manifests = json!([cpu_hpa(2, 9, 60), deployment(json!({"requests": both, "limits": both}))]);
    let set = tune(&steady(manifests, workload), &quiet)["set"].clone();
    assert_eq!(json!([set["workload.requests.cpu"], set["workload.limits.cpu"]]), json!(["600m", "600m"]));

    let range = json!({"apiVersion": "v1", "kind": "LimitRange", "metadata": {"name": "least"},
        "spec": {"limits": [{"type": "Container", "min": {"cpu": "500m"}}]}});
    let advice = tune(&steady(json!([cpu_hpa(2, 9, 60), range]), json!({})), &quiet);
    assert_eq!(advice["set"]["workload.requests.cpu"], "500m");
    assert!(advice["heldBy"].to_string().contains("LimitRange"), "{}", advice["heldBy"]);
}

#[test]
fn headroom_is_what_the_pods_and_the_maximum_can_serve() {
    // Eight pods serve 800 a second, twice the load; twenty serve five times. No request waits.
    let workload = json!({"cpuCeiling": 1, "timeout": "10ms", "provenLoad": 50});
    let advice = tune(&steady(json!([cpu_hpa(2, 20, 50)]), workload), &["--vary", "min"]);
    let side = |row: usize, rise: &str| &advice["headroom"][row][rise]["baseline"];
    assert_near(number(&side(0, "sudden")["multiple"]), 2.0, 0.03);
    assert_near(number(&side(0, "slow")["multiple"]), 5.0, 0.03);
    assert_eq!(side(0, "slow")["givesOutFirst"], "at the maximum");
    assert_near(number(&side(1, "sudden")["multiple"]), 1.25, 0.03);
}

#[test]
fn a_search_whose_budget_ends_does_not_say_leave_it() {
    let sandbox = steady(json!([cpu_hpa(20, 60, 50)]), json!({}));
    assert_eq!(tune(&sandbox, &["--budget", "8"])["verdict"], "unfinished");
    assert_eq!(tune(&sandbox, &[])["verdict"], "saving");
}

#[test]
fn a_queue_is_mended_with_about_the_workers_that_it_needs() {
    // For most of the time 70 messages come each second, and a worker finishes two: that takes 35.
    let scaled = json!({"apiVersion": "keda.sh/v1alpha1", "kind": "ScaledObject", "metadata": {"name": "worker"}, "spec": {
        "scaleTargetRef": {"name": "worker"}, "maxReplicaCount": 20, "triggers": [{"type": "aws-sqs-queue", "metadata": {"queueLength": "5"}}]}});
    let scenario = json!({"duration": "2h", "manifests": [scaled], "workload": {"maxRpsPerPod": 2}, "require": ["peakWaitSeconds <= 120"],
        "load": {"shapes": [{"points": [[0, 25], ["10m", 70], ["100m", 25]]}]}});
    let sandbox = Sandbox::new();
    let advice = tune(sandbox.write("s.json", scenario.to_string()), &["--vary", "all", "--vary", "max"]);
    assert!(
        advice["verdict"] == "mended" && number(&advice["best"]["podHours"]) < 1.2 * 35.0 * 2.0,
        "{}",
        advice["set"]
    );
}

/// Twelve hours by the minute, in which the load climbs from 100 to 1,000 requests a second each two hours.
/// `row` gives the pods, the extra cores, the failed requests and the latency in milliseconds.
fn calibrated(row: impl Fn(u32, f64) -> (f64, f64, f64, f64), bounds: (u32, u32), flags: &[&str]) -> (Sandbox, Value) {
    let mut rows = String::from("time,rps,replicas,cores,errors,latency_ms,error_rate,latency\n");
    for minute in 0..720 {
        let rate = 100.0 + 900.0 * f64::from(minute % 120) / 119.0;
        let (pods, extra, failed, latency) = row(minute, rate);
        let cores = 0.005 * (rate - failed) + 0.05 * pods + extra;
        rows += &format!("{},{rate},{pods},{cores},{failed},{latency},{},{latency}\n", 60 * minute, failed / rate);
    }
    let sandbox = Sandbox::new();
    sandbox.write("h.csv", rows).write("hpa.json", cpu_hpa(bounds.0, bounds.1, 60).to_string());
    let answer = sandbox.ask(&[&CALIBRATE[..], flags].concat());
    (sandbox, answer)
}

const CALIBRATE: [&str; 19] = [
    "calibrate",
    "-f",
    "hpa.json",
    "--trace",
    "h.csv",
    "--column",
    "rps",
    "--replicas-column",
    "replicas",
    "--cpu-column",
    "cores",
    "--set",
    "workload.requests.cpu=1",
    "--set",
    "workload.limits.cpu=2",
    "-o",
    "fit",
    "--write",
    "summary",
];

#[test]
fn calibrate_proves_no_load_at_which_requests_failed_or_were_slow() {
    // Ten pods never scale. In the first history each serves 80 a second at most; in the second it is slow above that.
    let pool = |_, rate: f64| (10.0, 0.0, (rate - 800.0).max(0.0), 20.0);
    let queue = |_, rate: f64| (10.0, 0.0, 0.0, if rate > 800.0 { 900.0 } else { 20.0 });
    let proven = |answer: &Value| answer["set"]["workload.provenLoad"].as_str().unwrap().parse::<f64>().unwrap();
    assert_near(proven(&calibrated(queue, (10, 10), &[]).1), 100.0, 0.02);
    // One step must stay under nine tenths of the load at which pods gave out.
    for flags in [&["--errors-column", "errors"][..], &["--errors-column", "error_rate", "--errors-unit", "share"]] {
        assert_near(proven(&calibrated(pool, (10, 10), flags).1), 0.9 * 80.0 / 1.25, 0.02);
    }
    let (sandbox, answer) = calibrated(queue, (10, 10), &["--latency-column", "latency_ms"]);
    assert!(proven(&answer) < 0.9 * 90.0 / 1.25 && sandbox.read("fit/scenario.yaml").contains("mean: 0.02"));
    for (flags, remedy) in
        [(["--errors-column", "error_rate"], "--errors-unit"), (["--p99-column", "latency"], "--latency-unit")]
    {
        assert!(sandbox.refusal(&[&CALIBRATE[..], &flags].concat()).contains(remedy));
    }
}

#[test]
fn calibrate_finds_the_cpu_that_new_pods_burn() {
    // A pod is added each twenty minutes, and burns a core for two of them.
    let burning = |cores: f64| {
        let row = move |minute: u32, _| {
            let is_starting = minute % 120 >= 20 && minute % 20 < 2;
            (f64::from(3 + minute % 120 / 20), if is_starting { cores } else { 0.0 }, 0.0, 20.0)
        };
        let (sandbox, answer) = calibrated(row, (3, 9), &[]);
        (answer["set"]["workload.startup.cpu"].clone(), sandbox.read("fit/scenario.yaml"))
    };
    let (cpu, scenario) = burning(1.0);
    assert_near(cores(&cpu), 1.0, 0.1);
    assert!(scenario.contains("105s"), "{scenario}");
    assert_eq!(burning(0.0).0, "0m");
}

#[test]
fn a_written_scenario_takes_its_requests_from_a_manifest_that_is_given_later() {
    let (sandbox, _) = calibrated(|_, _| (10.0, 0.0, 0.0, 20.0), (10, 10), &[]);
    sandbox.write("pr.json", deployment(json!({"requests": {"cpu": "100m"}, "limits": {"cpu": "100m"}})).to_string());
    let run = |more: &[&str]| sandbox.ask(&[&["run", "fit/scenario.yaml", "--write", "none"], more].concat());
    let (today, changed) = (run(&[]), run(&["-f", "pr.json"]));
    assert_near(number(&today["coreHours"]), 10.0 * 12.0, 0.01);
    assert_near(number(&changed["coreHours"]), 12.0, 0.01);
    assert!(today["failedPercent"] == 0.0 && number(&changed["failedPercent"]) > 50.0);
}
