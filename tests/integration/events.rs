//! What a scenario can make happen during a run.

use crate::harness::{Sandbox, cpu_hpa, memory_hpa, merged, plain_scenario, simulate};
use serde_json::{Value, json};

fn with(events: Value) -> crate::harness::Run {
    simulate(plain_scenario(), json!({"events": events}))
}

#[test]
fn killed_pods_are_replaced_after_their_startup() {
    let run = simulate(
        plain_scenario(),
        json!({"manifests": [cpu_hpa(8, 8, 50)], "events": [{"at": 60, "killPods": "75%"}]}),
    );
    assert_eq!([45.0, 60.0, 90.0].map(|second| run.at(second, "ready")), [8.0, 2.0, 8.0]);
    assert_eq!((run.times_of("killPods"), run.figure("overloadedSeconds")), (vec![60.0], 30.0));
}

#[test]
fn an_outside_write_is_undone_by_the_hpa_unless_it_is_zero() {
    let reset = with(json!([{"at": 50, "setReplicas": 1}]));
    assert_eq!((reset.times_of("setReplicas"), reset.moves("HPA")[0]), (vec![50.0], (60.0, 2.0)));
    let stopped = with(json!([{"at": 50, "setReplicas": 0}]));
    assert_eq!((stopped.moves("HPA"), stopped.timeline.0[4]["scaling_active"].as_str()), (vec![], "ScalingDisabled"));
}

#[test]
fn a_timed_set_changes_the_autoscaler_or_the_pods_from_then_on() {
    assert_eq!(with(json!([{"at": 60, "set": {"min": 20}}])).moves("HPA"), [(60.0, 20.0)]);
    assert_eq!(with(json!([{"at": 60, "set": {"workload.cpuPerRequest": "15ms"}}])).moves("HPA"), [(60.0, 12.0)]);
}

#[test]
fn memory_that_was_kept_is_given_back_once_a_timed_set_releases_it() {
    let hpa = memory_hpa(1, 1, 50);
    let workload =
        json!({"requests": {"memory": "100Mi"}, "memory": {"base": "10Mi", "perRps": "1Mi", "release": "never"}});
    let run = simulate(
        plain_scenario(),
        json!({"manifests": [hpa], "workload": workload, "load": {"shapes": [{"points": [[0, 80], [60, 0]]}]},
        "events": [{"at": 300, "set": {"workload.memory.release": 0}}]}),
    );
    assert_eq!([285.0, 315.0].map(|second| run.at(second, "memory_true")), [90.0, 10.0]);
}

#[test]
fn a_restart_starts_the_scale_down_window_again() {
    let falls_at = |events| {
        simulate(plain_scenario(), json!({"events": events, "load": {"shapes": [{"points": [[0, 400], [60, 100]]}]}}))
            .moves("HPA")[0]
            .0
    };
    assert_eq!((falls_at(json!([])), falls_at(json!([{"at": 300, "restartController": {}}]))), (345.0, 600.0));
}

#[test]
fn one_metric_in_outage_lets_the_other_add_pods_but_not_remove_them() {
    let mut hpa = cpu_hpa(2, 60, 50);
    hpa["spec"]["metrics"].as_array_mut().unwrap().push(json!({"type": "External", "external": {"metric": {"name": "m"}, "target": {"type": "AverageValue", "averageValue": 500}}}));
    let run = simulate(
        plain_scenario(),
        json!({"manifests": [hpa], "load": {"shapes": [{"points": [[0, 400], [120, 600], [180, 100]]}]},
        "events": [{"at": 60, "metricsOutage": {"for": "14m", "metric": "m"}}]}),
    );
    assert_eq!(run.moves("HPA"), [(120.0, 12.0), (900.0, 2.0)]);
}

#[test]
fn a_rollout_goes_in_rounds_and_gives_its_settings_to_the_new_pods_alone() {
    let run = simulate(
        plain_scenario(),
        json!({"manifests": [cpu_hpa(8, 8, 50)], "events": [{"at": 60, "rollout": {"set": {"workload.cpuPerRequest": "5ms"}}}]}),
    );
    assert_eq!(
        [60.0, 90.0, 120.0].map(|second| (run.at(second, "ready"), run.at(second, "starting"))),
        [(6.0, 4.0), (6.0, 4.0), (8.0, 0.0)]
    );
    assert_eq!([60.0, 90.0, 120.0].map(|second| run.at(second, "capacity")), [600.0, 1000.0, 1600.0]);
    assert_eq!(run.times_of("rolloutFinished"), [120.0]);
}

#[test]
fn pods_that_are_not_ready_are_the_first_to_go() {
    let run = simulate(
        plain_scenario(),
        json!({"manifests": [cpu_hpa(1, 60, 50)], "controller": {"syncOffset": "19m"},
        "events": [{"at": 1120, "setReplicas": 12}, {"at": 1130, "setReplicas": 9}]}),
    );
    assert_eq!((run.at(1140.0, "ready"), run.at(1140.0, "starting")), (8.0, 1.0));
}

#[test]
fn an_event_after_the_end_gets_a_warning() {
    let run = with(json!([{"at": "20m", "killPods": 1}]));
    assert!(run.events.0.is_empty() && run.summary["warnings"][0].as_str().unwrap().contains("never happens"));
}

#[test]
fn what_cannot_happen_is_refused_before_the_run() {
    for (event, complaint) in [
        (json!({"at": 1}), "exactly one thing"),
        (json!({"at": 1, "killPods": 1, "setReplicas": 1}), "exactly one thing"),
        (json!({"at": 1, "killPods": "150%"}), "above 100"),
        (json!({"at": 1, "cordonNodes": 1}), "add a `cluster`"),
        (json!({"at": 1, "set": {"min": 99}}), "minReplicas"),
        (json!({"at": 1, "set": {"seed": 2}}), "cannot change during a run"),
        (json!({"at": 1, "set": {"workload.requests.cpu": "500m"}}), "rollout"),
        (json!({"at": 1, "metricsOutage": {"for": 5, "metric": "cpus"}}), "did you mean `cpu`"),
    ] {
        let scenario = merged(plain_scenario(), json!({"events": [event]}));
        let message = Sandbox::new().write("s.json", scenario.to_string()).refusal(&["run", "s.json"]);
        assert!(message.contains(complaint) && message.contains("s.json:1"), "{message}");
    }
}
