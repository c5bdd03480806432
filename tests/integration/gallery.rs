//! Each file in `scenarios/` runs, and shows what its opening comment says.

use crate::harness::{Run, Sandbox, assert_near, project_file};

fn run(name: &str, settings: &[&str]) -> Run {
    let flags: Vec<&str> = settings.iter().flat_map(|setting| ["--set", setting]).collect();
    Sandbox::new().run(&project_file(&format!("scenarios/{name}.yaml")), &flags)
}

/// A figure of the baseline and of each variant in the file.
fn compared(name: &str, figure: &str) -> Vec<f64> {
    let answer = Sandbox::new().ask(&["compare", &project_file(&format!("scenarios/{name}.yaml")), "--write", "none"]);
    answer["variants"].as_array().unwrap().iter().map(|summary| summary[figure].as_f64().unwrap()).collect()
}

#[test]
fn every_scenario_runs_and_accounts_for_its_requests() {
    let files = std::fs::read_dir(project_file("scenarios")).unwrap().map(|entry| entry.unwrap().path());
    let files: Vec<_> = files.filter(|path| path.extension().is_some_and(|extension| extension == "yaml")).collect();
    assert!(files.len() >= 17);
    for file in files {
        assert!(std::fs::read_to_string(&file).unwrap().starts_with("# "), "{file:?} opens with its lesson");
        let run = Sandbox::new().run(file.to_str().unwrap(), &[]);
        let accounted = run.figure("servedRequests") + run.figure("failedRequests") + run.figure("finalBacklog");
        assert_near(accounted, run.figure("requests"), 1e-9);
    }
}

#[test]
fn only_pods_that_run_beforehand_save_a_flash_sale() {
    assert!(run("flash-sale", &[]).figure("failedPercent") > 1.0);
    assert_eq!(run("flash-sale", &["min=16"]).figure("overloadedSeconds"), 0.0);
}

#[test]
fn a_daily_wave_is_followed_for_about_sixty_percent_of_the_peaks_cost() {
    let wave = run("daily-wave", &[]);
    assert_eq!(wave.figure("overloadedSeconds"), 0.0);
    assert_near(wave.figure("podHours"), 0.6 * 72.0 * wave.figure("peakReplicas"), 0.1);
}

#[test]
fn a_window_ends_flapping_for_a_few_more_pods() {
    let (reversals, cost) = (compared("flapping", "reversals"), compared("flapping", "podHours"));
    assert!(reversals[1] < reversals[0] / 4.0, "{reversals:?}");
    assert!(cost[0] < cost[1] && cost[1] < 1.25 * cost[0], "{cost:?}");
}

#[test]
fn a_slow_drain_takes_two_pods_a_minute_and_then_one() {
    let moves = run("slow-drain", &[]).moves("HPA");
    let expected: Vec<f64> = (5..20).rev().map(|pairs| 2 * pairs).chain((2..10).rev()).map(f64::from).collect();
    assert_eq!(moves.iter().map(|(_, to)| *to).collect::<Vec<_>>(), expected);
    assert!(moves.windows(2).all(|pair| pair[1].0 - pair[0].0 == 60.0));
}

#[test]
fn memory_holds_more_pods_than_cpu_asks_for() {
    // 100 requests a second at 4ms need 2 pods of 300m.
    assert!(run("cpu-and-memory", &[]).at(5400.0, "replicas") > 2.0);
    assert_eq!(run("cpu-and-memory", &["workload.memory.base=10Mi"]).at(5400.0, "replicas"), 2.0);
}

#[test]
fn a_request_rate_ends_the_overload_sooner_than_throttled_cpu() {
    let seconds = compared("requests-per-pod", "overloadedSeconds");
    assert!(2.0 * seconds[0] < seconds[1], "{seconds:?}");
}

#[test]
fn a_long_rate_window_prolongs_the_overload() {
    let seconds = compared("ingress-metric", "overloadedSeconds");
    assert!(seconds[0] > 1.5 * seconds[1], "{seconds:?}");
}

#[test]
fn a_value_target_compounds_where_an_average_settles() {
    assert_eq!(compared("value-target", "peakReplicas"), [50.0, 5.0]);
}

#[test]
fn startup_cpu_after_ready_breeds_pods() {
    let peaks = compared("jvm-startup", "peakReplicas");
    // 350 requests a second at 10ms are 3.5 cores, and the target is 0.6 cores a pod.
    let pods_for = |cores: f64| (cores / 0.6).ceil();
    let needed = pods_for(3.5);
    assert_eq!(peaks[1], needed);
    // The pods that join the first 4 burn 1.5 cores each, and so do those that the HPA adds for that.
    let bred = |from: f64, to: f64| pods_for(3.5 + 1.5 * (to - from));
    let first_brood = bred(4.0, needed);
    assert!(peaks[0] >= bred(needed, first_brood), "{peaks:?}");
}

#[test]
fn memory_that_is_kept_keeps_the_pods() {
    let kept = run("memory-never-falls", &[]);
    assert_eq!((kept.figure("scaleDowns"), kept.at(10_800.0, "replicas")), (0.0, kept.figure("peakReplicas")));
    assert!(run("memory-never-falls", &["workload.memory.release=5m"]).at(10_800.0, "replicas") <= 3.0);
}

#[test]
fn a_sidecar_hides_a_saturated_application() {
    let diluted = run("sidecar-dilution", &[]);
    // 500m of the application and 50m of the proxy, over 1000m.
    assert_eq!((diluted.at(1800.0, "cpu_seen"), diluted.figure("scaleUps")), (55.0, 0.0));
    assert_eq!(diluted.figure("worstOverload.belowTargetSeconds"), diluted.figure("overloadedSeconds"));
    assert_eq!(compared("sidecar-dilution", "failedRequests")[1], 0.0);
}

#[test]
fn a_rollout_at_the_peak_overloads_unless_no_pod_may_be_unavailable() {
    let rolled = run("rollout-at-peak", &[]);
    assert_eq!((rolled.at(600.0, "ready"), rolled.figure("worstOverload.startSeconds")), (15.0, 600.0));
    assert!(rolled.moves("HPA")[0].0 > rolled.times_of("rolloutFinished")[0]);
    assert_eq!(
        run("rollout-at-peak", &["manifests[0].spec.strategy.rollingUpdate.maxUnavailable=0"])
            .figure("overloadedSeconds"),
        0.0
    );
}

#[test]
fn nothing_scales_during_a_metrics_outage() {
    let blind = run("metrics-outage", &[]);
    assert!(blind.moves("HPA").iter().all(|(time, _)| !(480.0..960.0).contains(time)));
    assert!(blind.figure("worstOverload.metricFailureSeconds") > blind.figure("overloadedSeconds") / 2.0);
    assert_eq!(run("metrics-outage", &["events=[]"]).figure("failedRequests"), 0.0);
}

#[test]
fn the_chain_runs_from_the_hpa_through_nodes_to_dns_and_back() {
    let chain = run("autoscaling-chain", &[]);
    let firsts = [
        chain.moves("HPA")[0].0,
        chain.times_of("nodesOrdered")[0],
        chain.times_of("nodesJoined")[0],
        chain.moves("CPA")[0].0,
    ];
    assert!(firsts.is_sorted() && firsts[2] - firsts[1] == 180.0, "{firsts:?}");
    assert!(chain.figure("worstOverload.nodeWaitSeconds") > chain.figure("worstOverload.seconds") / 2.0);
    assert!(chain.figure("workloads.coredns.scaleDowns") > 0.0);
}

#[test]
fn dns_shrinks_while_nodes_are_cordoned() {
    // 100 nodes at 16 a replica need 7, and the 20 that are left need 2.
    let dns = run("dns-during-upgrade", &[]);
    assert_eq!([1700.0, 1900.0, 2800.0].map(|second| dns.at(second, "replicas")), [7.0, 2.0, 7.0]);
    assert_eq!(compared("dns-during-upgrade", "scaleDowns"), [1.0, 0.0, 0.0]);
}

#[test]
fn keda_wakes_a_worker_and_sends_it_to_sleep_without_losing_a_message() {
    let worker = run("queue-worker", &[]);
    assert_eq!(worker.moves("KEDA").iter().map(|(_, to)| *to).collect::<Vec<_>>(), [1.0, 0.0, 1.0, 0.0]);
    assert_near(worker.figure("servedRequests"), 40.0 * 1200.0 + 12.0 * 600.0, 1e-9);
}

#[test]
fn a_cron_trigger_has_the_pods_ready_in_its_own_time_zone() {
    let sale = run("cron-prescale", &[]);
    assert_eq!((sale.moves("HPA")[0].0, sale.at(1800.0, "ready")), (1200.0, 30.0));
    let failed = compared("cron-prescale", "failedPercent");
    assert!(failed[0] == 0.0 && failed[1] > 1.0, "{failed:?}");
}

#[test]
fn a_scale_down_window_bridges_only_the_lulls_shorter_than_it() {
    // The order is 300 s, 120 s, 600 s.
    let [overloaded, hours] = ["overloadedSeconds", "podHours"].map(|figure| compared("scale-down-windows", figure));
    assert!(overloaded[2] == 0.0 && overloaded[0] > 0.0, "{overloaded:?}");
    assert_near(overloaded[1], 2.0 * overloaded[0], 0.1);
    assert!(hours[1] < hours[0] && hours[0] < hours[2], "{hours:?}");
}

#[test]
fn a_scale_up_policy_can_only_slow_the_hpa_down() {
    let [default, cautious, bold, headroom] = compared("scale-up-policies", "failedPercent")[..] else { panic!() };
    assert!(cautious > 1.5 * default && bold == default && headroom < default / 2.0);
}

#[test]
fn a_budget_ends_a_storm_with_the_burst_that_caused_it() {
    let seconds = compared("retry-storm", "overloadedSeconds");
    assert_near(seconds[0], 25.0 * 60.0, 0.01);
    assert_near(seconds[1], 60.0, 0.1);
}

#[test]
fn connections_that_never_move_fail_what_the_first_pods_cannot_serve() {
    assert_near(run("grpc-scale-up", &[]).at(2000.0, "failed"), 15.0 * (500.0 - 4.0 * 100.0), 1e-3);
    assert_eq!(compared("grpc-scale-up", "failedRequests")[1], 0.0);
}

#[test]
fn the_objective_rules_out_a_target_that_never_overloads() {
    let [kept, missed] = ["target=70", "target=80"].map(|target| run("p99-target", &[target]));
    assert_eq!([&kept, &missed].map(|run| run.summary["requirements"][0]["met"] == true), [true, false]);
    assert_eq!(missed.figure("overloadedSeconds"), 0.0);
}

#[test]
fn a_language_model_oscillates_on_its_queue_and_not_on_its_running_requests() {
    let [reversals, cost, tail] = ["reversals", "gpuHours", "p99FirstTokenSeconds"].map(|it| compared("llm-queue", it));
    assert!(reversals[0] >= 6.0 && reversals[1] == 0.0, "{reversals:?}");
    assert!(cost[1] < cost[0] / 2.0 && tail[0] > 60.0 && tail[1] < 0.5, "{cost:?} {tail:?}");
}

#[test]
fn a_schedule_saves_the_morning_rush_for_a_tenth_of_what_a_high_minimum_adds() {
    let (failed, cost) = (compared("morning-rush", "failedPercent"), compared("morning-rush", "podHours"));
    assert!(failed[0] > 0.1 && failed[1..] == [0.0, 0.0], "{failed:?}");
    assert!(cost[2] - cost[0] < (cost[1] - cost[0]) / 10.0, "{cost:?}");
}

#[test]
fn a_disruption_budget_makes_eager_consolidation_harmless_for_less_than_patience_costs() {
    let [failed, bill] = ["failedRequests", "nodeCost"].map(|figure| compared("eager-consolidation", figure));
    assert!(failed[0] > 1000.0 && failed[1..] == [0.0, 0.0], "{failed:?}");
    assert!(bill[1] < 1.02 * bill[0] && bill[2] > 1.2 * bill[0], "{bill:?}");
}

#[test]
fn where_memory_binds_only_less_memory_lowers_the_bill() {
    let [cores, bill] = ["coreHours", "nodeCost"].map(|figure| compared("memory-binds", figure));
    assert!(cores[1] < 0.55 * cores[0] && bill[1] >= bill[0], "{cores:?} {bill:?}");
    // A node holds seven pods instead of four.
    assert_near(bill[2] / bill[0], 4.0 / 7.0, 0.1);
}
