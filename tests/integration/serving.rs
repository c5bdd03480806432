//! Load, capacity, waiting and the figures that follow from them.

use crate::harness::{assert_near, cpu_hpa, memory_hpa, plain_scenario, simulate};
use serde_json::json;

#[test]
fn a_steady_run_costs_its_pods_and_their_requests() {
    let run = simulate(
        plain_scenario(),
        json!({"duration": "3h", "workload": {"requests": {"memory": "2Gi"}}, "price": {"cpuHour": 0.5, "gibHour": 0.125}}),
    );
    assert_eq!(
        ["podHours", "cost", "meanReplicas", "scaleUps", "requests"].map(|key| run.figure(key)),
        [24.0, 18.0, 8.0, 0.0, 4_320_000.0]
    );
    assert_eq!((run.timeline.0.len(), run.at(0.0, "needed"), run.at(0.0, "cpu_true")), (720, 8.0, 50.0));
}

#[test]
fn the_tightest_of_cpu_a_sidecar_and_another_bottleneck_sets_capacity() {
    let capacity = |workload| {
        simulate(plain_scenario(), json!({"manifests": [cpu_hpa(2, 2, 50)], "workload": workload})).at(0.0, "capacity")
    };
    assert_eq!(capacity(json!({"idleCpu": "200m"})), 160.0);
    assert_eq!(capacity(json!({"maxRpsPerPod": 30})), 60.0);
    assert_eq!(capacity(json!({"sidecars": {"proxy": {"limits": {"cpu": "100m"}, "cpuPerRequest": "2ms"}}})), 100.0);
    assert_eq!(capacity(json!({"cpuPerRequest": null, "rpsAtRequest": 70})), 140.0);
}

#[test]
fn throttled_pods_hide_demand_so_the_hpa_climbs_in_rounds() {
    let run = simulate(plain_scenario(), json!({"load": {"shapes": [{"points": [[0, 400], [60, 3000]]}]}}));
    assert_eq!(run.moves("HPA"), [(60.0, 16.0), (90.0, 32.0), (120.0, 60.0)]);
    assert_eq!((run.figure("overloadedSeconds"), run.figure("worstOverload.podStartupSeconds")), (60.0, 60.0));
}

#[test]
fn a_load_in_cores_is_the_cpu_that_all_pods_use_whatever_a_request_costs() {
    let run = simulate(plain_scenario(), json!({"load": {"unit": "cores", "shapes": [{"constant": 3}]}}));
    assert_eq!((run.figure("peakReplicas"), run.figure("requests")), (6.0, 3600.0));
    assert!(run.summary["warnings"][0].as_str().unwrap().contains("`workload.cpuPerRequest` is not used"));
}

#[test]
fn starting_and_terminating_pods_are_paid_for() {
    let events = json!([{"at": 60, "set": {"min": 4, "max": 4}}, {"at": 600, "set": {"min": 2, "max": 2}}]);
    let run = simulate(
        plain_scenario(),
        json!({"manifests": [cpu_hpa(2, 2, 50)], "events": events, "workload": {"shutdown": "20s"}}),
    );
    assert_near(run.figure("podHours"), (2.0 * 1200.0 + 2.0 * 560.0) / 3600.0, 1e-12);
    assert_eq!(["reversals", "secondsAtMax", "lowestReplicas"].map(|key| run.figure(key)), [1.0, 1200.0, 2.0]);
}

#[test]
fn elasticity_measures_ready_pods_against_the_need() {
    // The need goes from 8 to 12 at 10m, and the pods follow 30 s later.
    let run = simulate(plain_scenario(), json!({"load": {"shapes": [{"points": [[0, 400], [600, 600]]}]}}));
    let measures = ["meanShortfall", "shortfallTimeShare", "meanSurplus", "jitter"]
        .map(|key| run.figure(&format!("elasticity.{key}")));
    assert_eq!(measures, [0.1, 0.025, 0.0, 0.0]);
}

#[test]
fn latency_is_reported_only_with_a_service_time() {
    assert!(simulate(plain_scenario(), json!({})).summary.get("meanLatencySeconds").is_none());
    // One request at a time in each pod, half busy: twice the service time.
    assert_near(
        simulate(plain_scenario(), json!({"workload": {"serviceTime": "10ms"}})).figure("meanLatencySeconds"),
        0.02,
        1e-9,
    );
}

#[test]
fn the_worst_overload_is_split_by_what_it_waited_for() {
    let mut hpa = cpu_hpa(2, 60, 50);
    hpa["spec"]["behavior"] = json!({"scaleUp": {"stabilizationWindowSeconds": 45}});
    // The point at 67.5 s shows the step, the scrape at 75 s fetches it, and the sync at 80 s reads it.
    let run = simulate(
        plain_scenario(),
        json!({"manifests": [hpa], "pipeline": {"offset": 0}, "controller": {"syncOffset": 5},
        "load": {"shapes": [{"points": [[0, 400], [52.5, 1000]]}]}}),
    );
    let parts = ["metricLag", "syncWait", "windowsAndPolicies", "podStartup"]
        .map(|part| run.figure(&format!("worstOverload.{part}Seconds")));
    assert_eq!((parts, run.figure("worstOverload.seconds")), ([22.5, 5.0, 30.0, 30.0], 87.5));
}

#[test]
fn a_container_over_its_memory_limit_is_killed_and_backs_off() {
    let workload = json!({"limits": {"memory": "500Mi"}, "memory": {"base": "100Mi", "perRps": "5Mi"}});
    let run = simulate(
        plain_scenario(),
        json!({"manifests": [cpu_hpa(4, 4, 50)], "workload": workload, "load": {"shapes": [{"points": [[0, 320], [100, 324]]}]}}),
    );
    // Each restart waits 1, 10, 20, 40, 80, 160 and then 300 s, and takes 30 s to be Ready and die again.
    assert_eq!(run.times_of("oomKill"), [100.0, 131.0, 171.0, 221.0, 291.0, 401.0, 591.0, 921.0]);
    assert_eq!(run.figure("oomKills"), 32.0);
}

#[test]
fn memory_falls_by_its_half_life() {
    let hpa = memory_hpa(1, 1, 50);
    let workload =
        json!({"requests": {"memory": "100Mi"}, "memory": {"base": "10Mi", "perRps": "1Mi", "release": "5m"}});
    let run = simulate(
        plain_scenario(),
        json!({"manifests": [hpa], "workload": workload, "load": {"shapes": [{"points": [[0, 80], [300, 0]]}]}}),
    );
    assert_eq!([300.0, 600.0, 900.0].map(|second| run.at(second, "memory_true")), [90.0, 50.0, 30.0]);
}

#[test]
fn spread_starts_pods_in_at_most_eight_batches_around_the_given_time() {
    let run = simulate(
        plain_scenario(),
        json!({"manifests": [cpu_hpa(800, 800, 50)], "controller": {"syncPeriod": 1},
        "workload": {"replicas": 800, "startup": {"ready": "200s", "spread": 0.2}}, "events": [{"at": 0, "killPods": "100%"}]}),
    );
    let mut ready = run.timeline.numbers("ready");
    let unready_seconds: f64 = ready.iter().map(|ready| 1.0 - ready / 800.0).sum();
    ready.dedup();
    assert!(ready.len() > 4 && ready.iter().all(|count| count % 100.0 == 0.0), "{ready:?}");
    assert_near(unready_seconds, 200.0, 0.2);
}
