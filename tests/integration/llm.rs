//! Language models: batches, vLLM's metrics, their traps, and advice.

mod against_the_world;
mod audit;
mod benchmarks;
mod world;

use crate::harness::{Run, Sandbox, assert_near, merged, simulate};
use serde_json::{Value, json};

const QUEUE: &str = "sum(vllm:num_requests_waiting)";
const IN_FLIGHT: &str = "sum(vllm:num_requests_running) + sum(vllm:num_requests_waiting)";

fn scaled_object(min: usize, max: usize, query: &str, threshold: f64) -> Value {
    let metadata =
        json!({"serverAddress": "http://prometheus.example", "query": query, "threshold": threshold.to_string()});
    json!({"apiVersion": "keda.sh/v1alpha1", "kind": "ScaledObject", "metadata": {"name": "chat"}, "spec": {
        "scaleTargetRef": {"name": "chat"}, "minReplicaCount": min, "maxReplicaCount": max,
        "triggers": [{"type": "prometheus", "metadata": metadata}]}})
}

/// Two pods with 5 requests a second each. A step takes 10 ms, and 1 ms more for each running request. So 10 run at
/// each pod, with steps of 20 ms and a tenth of the cache, and its 40 slots would hold 8 a second.
fn chat(query: &str) -> Value {
    json!({"duration": "20m", "manifests": [scaled_object(2, 2, query, 1000.0)], "load": {"shapes": [{"constant": 10}]},
        "workload": {"llm": {"promptTokens": 1000, "outputTokens": 100, "tokenVariation": 0, "maxSequences": 40,
            "cacheTokens": 105_000, "stepTime": "10ms", "promptTokenTime": "100us", "outputTokenTime": "0s"}}})
}

fn assert_accounts_for_its_requests(run: &Run) {
    let accounted = run.figure("servedRequests") + run.figure("failedRequests") + run.figure("finalBacklog");
    assert_near(accounted, run.figure("requests"), 1e-9);
}

#[test]
fn a_steady_load_gives_the_times_of_the_formula_and_costs_gpu_hours() {
    let run = simulate(chat(QUEUE), json!({"workload": {"devices": {"nvidia.com/gpu": 4}}}));
    assert_near(run.figure("meanTokenSeconds"), 0.02, 1e-6);
    assert_near(run.figure("p50FirstTokenSeconds"), 0.1 + 1.5 * 0.02, 0.02);
    assert_near(run.figure("gpuHours"), 2.0 * 4.0 / 3.0, 1e-9);
    assert_near(run.at(600.0, "running_per_pod"), 10.0, 1e-6);
    assert_near(run.at(600.0, "token_s"), 0.02, 1e-6);
    assert_near(run.at(600.0, "first_token_p50_s"), 0.13, 0.02);
}

#[test]
fn each_query_reads_what_prometheus_would_answer() {
    for (query, total) in [
        ("sum(vllm:num_requests_running)", 20.0),
        ("avg(vllm:num_requests_running)", 10.0),
        ("max(max_over_time(vllm:num_requests_running[5m]))", 10.0),
        ("100 * sum(vllm:gpu_cache_usage_perc)", 20.0),
        ("sum(rate(vllm:generation_tokens_total[1m]))", 1000.0),
    ] {
        assert_near(
            2.0 * simulate(chat(query), json!({"pipeline": "ideal"})).at(600.0, "prometheus_seen"),
            total,
            1e-3,
        );
    }
    // KEDA fails on an answer with a series for each pod.
    assert!(simulate(chat("vllm:num_requests_running"), json!({})).at(600.0, "prometheus_seen").is_nan());
}

#[test]
fn a_scraped_gauge_varies_by_chance_and_a_window_smooths_it() {
    let mean_and_variance = |query: &str| {
        let totals = simulate(chat(query), json!({"duration": "8h"})).timeline.numbers("prometheus_seen");
        let mean =
            |value: &dyn Fn(f64) -> f64| totals.iter().map(|it| value(2.0 * it)).sum::<f64>() / totals.len() as f64;
        (mean(&|total| total), mean(&|total| (total - 20.0).powi(2)))
    };
    // Each batch has a variance of 10 / (1 - 0.5), since a larger one also finishes more slowly.
    let (mean, variance) = mean_and_variance("sum(vllm:num_requests_running)");
    assert_near(mean, 20.0, 0.03);
    assert_near(variance, 40.0, 0.15);
    assert_near(mean_and_variance("sum(avg_over_time(vllm:num_requests_running[2m]))").1, 40.0 / 4.0, 0.25);
}

#[test]
fn a_pods_metric_is_known_by_its_name() {
    let metric = json!({"type": "Pods", "pods": {"metric": {"name": "vllm_kv_cache_usage_perc"}, "target": {"type": "AverageValue", "averageValue": "100m"}}});
    let hpa = json!({"apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler", "metadata": {"name": "chat"}, "spec": {
        "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "chat"}, "maxReplicas": 20, "metrics": [metric]}});
    let run =
        simulate(chat(QUEUE), json!({"manifests": [hpa], "pipeline": "ideal", "load": {"shapes": [{"constant": 29}]}}));
    assert_eq!((run.figure("lowestReplicas"), run.figure("peakReplicas")), (6.0, 6.0));
}

#[test]
fn requests_that_wait_at_a_pod_stay_there_unless_a_router_holds_them() {
    // One pod falls behind by 8 requests a second for two minutes. Then four pods have room for 32 a second.
    let drained_at = |balancing: &str| {
        let run = simulate(
            chat(QUEUE),
            json!({"manifests": [scaled_object(4, 4, QUEUE, 1000.0)], "load": {"shapes": [{"constant": 16}]},
            "workload": {"replicas": 1, "balancing": balancing, "startup": {"pending": "0s", "ready": "2m"}}}),
        );
        assert_accounts_for_its_requests(&run);
        15.0 * run.timeline.numbers("backlog").iter().rposition(|backlog| *backlog > 0.0).unwrap() as f64
    };
    assert_near(drained_at("random"), 120.0 + 960.0 / (8.0 - 4.0), 0.1);
    assert_near(drained_at("shared"), 120.0 + 960.0 / (32.0 - 16.0), 0.1);
}

#[test]
fn a_pod_that_stops_cuts_off_the_answers_that_outlast_its_grace_period() {
    let stopped = |shutdown: &str| {
        let run = simulate(
            chat(QUEUE),
            json!({"manifests": [scaled_object(1, 2, QUEUE, 1000.0)], "load": {"shapes": [{"points": [[0, 10], [310, 5]]}]},
            "workload": {"replicas": 2, "shutdown": shutdown}}),
        );
        assert_accounts_for_its_requests(&run);
        [run.figure("cutOffRequests"), run.figure("failedRequests")]
    };
    stopped("0s").into_iter().for_each(|requests| assert_near(requests, 10.0, 1e-6));
    stopped("1s").into_iter().for_each(|requests| assert_near(requests, 5.0, 0.2));
    assert_eq!(stopped("5s"), [0.0, 0.0]);
}

#[test]
fn a_log_of_requests_supplies_their_lengths_over_time() {
    let row = |tenth: u32| {
        let (second, prompt) = (tenth / 10, if tenth < 6000 { 1000 } else { 1500 });
        format!("2026-01-05 10:{:02}:{:02}.{},{prompt},100\n", second / 60, second % 60, tenth % 10)
    };
    let sandbox = Sandbox::new();
    sandbox.write(
        "log.csv",
        format!("TIMESTAMP,ContextTokens,GeneratedTokens\n{}", (0..12_000).map(row).collect::<String>()),
    );
    let changes = json!({"load": {"shapes": [{"trace": {"file": "log.csv", "per": "row"}}]}, "workload": {"llm": {"promptTokens": null, "outputTokens": null}}});
    let run = sandbox.simulate(&merged(chat(QUEUE), changes), &[]);
    assert_near(run.at(500.0, "token_s"), 0.01 / (1.0 - 5.0 * 0.1), 0.01);
    assert_near(run.at(1100.0, "token_s"), 0.01 / (1.0 - 5.0 * 0.15), 0.01);
}

#[test]
fn what_cannot_be_told_is_refused_with_its_remedy() {
    let histogram = "histogram_quantile(0.9, sum by (le) (rate(vllm:time_to_first_token_seconds_bucket[1m])))";
    for (query, changes, words) in [
        ("sum(vllm:kv_cache_usage_perc)", json!({"llm": null, "maxRpsPerPod": 8}), "calibrate --benchmark"),
        (histogram, json!({}), "cannot tell what this reads"),
        (QUEUE, json!({"llm": {"stepTime": null}}), "calibrate --benchmark"),
        (QUEUE, json!({"llm": {"cacheTokens": 500}}), "not in blocks"),
        (QUEUE, json!({"retries": 2}), "not modelled for a language model"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("s.json", merged(chat(query), json!({"workload": changes})).to_string());
        let error = sandbox.refusal(&["run", "s.json"]);
        assert!(error.contains(words), "{error}");
    }
}

#[test]
fn check_finds_each_trap_and_passes_a_sound_trigger() {
    let found = |min: usize, query: &str, threshold: f64, grace_period: u32| {
        let container = json!({"name": "vllm", "command": ["sh", "-c", "vllm serve chat --max-num-seqs 64"]});
        let deployment = json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "chat"}, "spec": {
            "template": {"spec": {"terminationGracePeriodSeconds": grace_period, "containers": [container]}}}});
        let sandbox = Sandbox::new();
        sandbox.write("k8s.yaml", format!("{deployment}\n---\n{}", scaled_object(min, 9, query, threshold)));
        let answer: Value = serde_json::from_str(&sandbox.call(&["check", "-f", "k8s.yaml", "--json"]).stdout).unwrap();
        let findings = answer["findings"].as_array().unwrap().iter().filter(|it| it["level"] != "note");
        findings.map(|it| it["rule"].as_str().unwrap().to_owned()).collect::<Vec<_>>().join(" ")
    };
    for (query, threshold, rules) in [
        (IN_FLIGHT, 30.0, ""),
        ("sum(vllm:num_requests_running)", 30.0, ""),
        (QUEUE, 5.0, "queue-only"),
        ("sum(vllm:num_requests_running)", 40.0, "capped-metric"),
        ("sum(vllm:num_requests_running)", 60.0, "unreachable-target"),
        ("sum(vllm:kv_cache_usage_perc)", 0.95, "unreachable-target"),
        ("sum(vllm:kv_cache_usage_perc)", 80.0, "unreachable-target"),
        ("max(vllm:kv_cache_usage_perc)", 0.4, "average-of-average"),
        ("sum(vllm:gpu_cache_usage_perc)", 0.4, "old-metric-name"),
        ("sum(vllm:kv_cache_usage_perc) or vector(0)", 0.4, "zero-in-an-outage"),
        ("vllm:kv_cache_usage_perc", 0.4, "unreadable-metric"),
    ] {
        assert_eq!(found(1, query, threshold, 120), rules, "{query}");
    }
    assert_eq!(found(0, IN_FLIGHT, 30.0, 120), "no-wake-up");
    assert_eq!(found(1, IN_FLIGHT, 30.0, 30), "short-grace-period");
}

fn tuned(query: &str, threshold: f64, workload: Value, varied: &str) -> Sandbox {
    let load = json!({"shapes": [{"constant": 10}, {"ramp": {"start": "5m", "end": "35m", "by": 30}}]});
    let changes = json!({"duration": "1h", "manifests": [scaled_object(2, 30, query, threshold)], "load": load, "workload": workload});
    let sandbox = Sandbox::new();
    sandbox.write("s.json", merged(chat(QUEUE), changes).to_string());
    sandbox.ask(&[
        "tune",
        "s.json",
        "--require=p99FirstTokenSeconds<=1s",
        "--budget=150",
        "--seeds=1",
        "--vary",
        varied,
        "-o",
        "out",
    ]);
    sandbox
}

#[test]
fn tune_replaces_a_trigger_on_the_queue_with_a_cheaper_one_that_keeps_the_bound() {
    let sandbox = tuned(QUEUE, 5.0, json!({}), "all");
    assert!(sandbox.read("out/hpa.yaml").contains(IN_FLIGHT));
    let [today, advised] = [&[][..], &["-f", "out/hpa.yaml"]].map(|flags| sandbox.run("s.json", flags));
    assert!(today.figure("p99FirstTokenSeconds") > 30.0 && advised.figure("p99FirstTokenSeconds") <= 1.0);
    assert!(advised.figure("gpuHours") < today.figure("gpuHours"));
}

#[test]
fn tune_stays_within_a_step_of_the_proven_load() {
    let highest_load = |workload: Value| {
        let run = tuned(IN_FLIGHT, 2.0, workload, "target").run("s.json", &["-f", "out/hpa.yaml"]);
        40.0 / run.at(3500.0, "ready")
    };
    let (bounded, free) = (highest_load(json!({"provenLoad": 3})), highest_load(json!({})));
    assert!((2.0..=3.75).contains(&bounded) && free > 3.75, "{bounded} {free}");
}
