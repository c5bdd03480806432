//! An audit of a language model, from vLLM's series in a real Prometheus.

use super::against_the_world::CHAT;
use super::world::{PER_CACHED_TOKEN, PER_TOKEN, STEP, Setup, World};
use super::{IN_FLIGHT, QUEUE, scaled_object};
use crate::harness::{Sandbox, assert_near, merged};
use crate::installations::servers::Server;
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::fmt::Write;

/// 2026-03-02T00:00:00Z.
const START: usize = 1_772_409_600;
const HOURS: usize = 6;
const CACHE: f64 = 60_000.0;
const MOST_PODS: usize = 12;
/// The scale-down window, in seconds.
const WINDOW: usize = 900;

fn load(second: usize) -> f64 {
    9.0 - 6.0 * (second as f64 / 3600.0 / 3.0 * std::f64::consts::TAU).cos()
}

fn world(reads_only_the_queue: bool, target: f64, down_window: usize) -> World {
    let autoscaler = Some((MOST_PODS, target));
    World::new(Setup { cache: CACHE, autoscaler, down_window, reads_only_the_queue, pods: 2, ..CHAT })
}

/// Adds the series of a Deployment `chat` to `all`, by their names and labels.
fn record(namespace: &str, reads_only_the_queue: bool, target: f64, all: &mut BTreeMap<String, String>) {
    let mut world = world(reads_only_the_queue, target, WINDOW);
    for second in 0..HOURS * 3600 {
        world.pass_a_second(load(second));
        if second % 30 != 7 {
            continue;
        }
        let mut add = |metric: &str, labels: &str, value: f64| {
            let labels = labels.split(' ').map(|pair| pair.replace('=', "=\"") + "\"").collect::<Vec<_>>().join(",");
            let series = format!("{metric}{{namespace=\"{namespace}\",{labels}}}");
            writeln!(all.entry(series.clone()).or_default(), "{series} {value} {}", START + second).unwrap();
        };
        let (hpa, pods) = ("horizontalpodautoscaler=keda-hpa-chat", world.pods.len() as f64);
        for (metric, labels, value) in [
            ("info", " scaletargetref_kind=Deployment scaletargetref_name=chat", 1.0),
            ("spec_target_metric", " metric_name=s0-prometheus metric_target_type=average", target),
            ("spec_min_replicas", "", 1.0),
            ("spec_max_replicas", "", MOST_PODS as f64),
            ("status_desired_replicas", "", pods),
            ("status_current_replicas", "", pods),
        ] {
            add(&format!("kube_horizontalpodautoscaler_{metric}"), &format!("{hpa}{labels}"), value);
        }
        add("kube_deployment_spec_replicas", "deployment=chat", pods);
        add("kube_deployment_status_replicas_ready", "deployment=chat", world.ready() as f64);
        add("kube_replicaset_owner", "replicaset=chat-a owner_kind=Deployment owner_name=chat", 1.0);
        for pod in &world.pods {
            let mut add =
                |metric: &str, labels: &str, value| add(metric, &format!("pod=chat-{}{labels}", pod.number), value);
            add("kube_pod_owner", " owner_kind=ReplicaSet owner_name=chat-a", 1.0);
            add("kube_pod_status_phase", " phase=Running", 1.0);
            add("kube_pod_created", "", (START + pod.created) as f64);
            add("kube_pod_container_resource_requests", " container=vllm resource=cpu", 4.0);
            add("container_cpu_usage_seconds_total", " container=vllm", 1.1 * (second - pod.created) as f64);
            if pod.ready_at > second {
                continue;
            }
            add("kube_pod_status_ready_time", "", (START + pod.ready_at) as f64);
            let (counters, [running, waiting]) = (pod.counters, pod.counts());
            // The two namespaces run releases from before and after the renaming.
            let (cache, between) = match reads_only_the_queue {
                true => ("gpu_cache_usage_perc", "time_per_output_token_seconds"),
                false => ("kv_cache_usage_perc", "inter_token_latency_seconds"),
            };
            for (metric, value) in [
                ("num_requests_running", running),
                ("num_requests_waiting", waiting),
                (cache, pod.cached() / CACHE),
                ("request_success_total", counters.finished),
                ("request_prompt_tokens_sum", counters.prompt_tokens),
                ("request_generation_tokens_sum", counters.output_tokens),
                (&format!("{between}_sum"), counters.token_seconds),
                (&format!("{between}_count"), counters.tokens),
                ("time_to_first_token_seconds_sum", counters.first_token_seconds),
                ("time_to_first_token_seconds_count", counters.first_tokens),
            ] {
                add(&format!("vllm:{metric}"), " engine=0 model_name=chat", value);
            }
        }
    }
}

fn manifests(namespace: &str, query: &str, target: f64) -> String {
    let container = json!({"name": "vllm", "args": ["--max-num-seqs=48"], "resources": {"requests": {"cpu": 4}, "limits": {"nvidia.com/gpu": 1}}});
    let deployment = json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "chat"},
        "spec": {"template": {"spec": {"containers": [container]}}}});
    let in_namespace = |mut object: Value| {
        object["metadata"]["namespace"] = json!(namespace);
        object.to_string()
    };
    let behavior = json!({"behavior": {"scaleDown": {"stabilizationWindowSeconds": WINDOW}}});
    let advanced = json!({"spec": {"advanced": {"horizontalPodAutoscalerConfig": behavior}}});
    [deployment, merged(scaled_object(1, MOST_PODS, query, target), advanced)].map(in_namespace).join("\n---\n")
}

#[test]
#[ignore = "needs prometheus and promtool"]
fn the_audit_fits_the_server_and_its_advice_holds_in_the_world() {
    let (sandbox, mut series) = (Sandbox::new(), BTreeMap::new());
    for (namespace, query, target) in [("idle", IN_FLIGHT, 8.0), ("swinging", QUEUE, 5.0)] {
        record(namespace, query == QUEUE, target, &mut series);
        sandbox.write(&format!("k8s/{namespace}.yaml"), manifests(namespace, query, target));
    }
    sandbox.write("samples.txt", series.into_values().collect::<String>() + "# EOF\n");
    let (_running, url) = Server::Prometheus.start(&sandbox);
    let hours = ["--start", "2026-03-02T00:00:00Z", "--end", "2026-03-02T06:00:00Z", "--min-history=5h"];
    let audit = sandbox.ask(&[&["audit", "--prometheus", &url, "-f", "k8s", "-o", "out"][..], &hours].concat());
    let finding = |namespace: &str| {
        audit["workloads"].as_array().unwrap().iter().find(|it| it["namespace"] == namespace).unwrap()
    };

    // The model is of the server that made the series: four requests a second take a step of STEP / (1 - 4 × work).
    let steady = ["--set", "load.shapes=[{constant: 4}]", "--set", "duration=1h", "--set", "min=1", "--set", "max=1"];
    let lengths = ["--set", "workload.llm.promptTokens=600", "--set", "workload.llm.outputTokens=150"];
    let run = sandbox.run("out/idle/chat/scenario.yaml", &[&steady[..], &lengths].concat());
    let work = PER_TOKEN * 750.0 + PER_CACHED_TOKEN * 150.0 * 694.0;
    assert_near(run.figure("meanTokenSeconds"), STEP / (1.0 - 4.0 * work), 0.1);

    let play = |reads_only_the_queue, (target, window)| {
        let mut world = world(reads_only_the_queue, target, window);
        (0..3 * 3600).for_each(|second| world.pass_a_second(load(second)));
        (world.pod_seconds as f64, world.first_token(0.99))
    };
    let advice = |finding: &Value| {
        let setting = |key: &str| finding["set"][key].as_str().map(|it| it.parse::<f64>().unwrap());
        (
            setting("target").unwrap_or_else(|| panic!("{finding}")),
            setting("downWindow").map_or(WINDOW, |it| it as usize),
        )
    };

    let idle = finding("idle");
    assert!(idle["verdict"] == "saving" && idle["savedGpuHoursMonthly"].as_f64() > Some(0.0), "{idle}");
    let ((cost_today, tail_today), (cost, tail)) = (play(false, (8.0, WINDOW)), play(false, advice(idle)));
    assert!(cost < 0.95 * cost_today && tail < 1.25 * tail_today, "{cost_today} {tail_today} {cost} {tail}");

    let swinging = finding("swinging");
    assert!(
        swinging["verdict"] == "at-risk" && swinging["set"].to_string().contains("num_requests_running"),
        "{swinging}"
    );
    assert!(play(false, advice(swinging)).1 < play(true, (5.0, WINDOW)).1 / 10.0);
}
