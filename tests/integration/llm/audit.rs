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
const IDLE: Setup = Setup { cache: CACHE, pods: 7, autoscaler: Some((MOST_PODS, 8.0)), down_window: 900, ..CHAT };
const SWINGING: Setup = Setup { pods: 1, autoscaler: Some((MOST_PODS, 5.0)), reads_only_the_queue: true, ..IDLE };

fn load(second: usize) -> f64 {
    9.0 - 6.0 * (second as f64 / 3600.0 / 3.0 * std::f64::consts::TAU).cos()
}

/// Adds the series of a Deployment `chat` to `all`, by their names and labels.
fn record(namespace: &str, setup: Setup, all: &mut BTreeMap<String, String>) {
    let (mut world, target) = (World::new(setup), setup.autoscaler.unwrap().1);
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
            ("spec_min_replicas", "", setup.pods as f64),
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
            let (cache, between) = match setup.reads_only_the_queue {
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

fn manifests(namespace: &str, setup: Setup) -> String {
    let query = if setup.reads_only_the_queue { QUEUE } else { IN_FLIGHT };
    let container = json!({"name": "vllm", "args": ["--max-num-seqs=48"], "resources": {"requests": {"cpu": 4}, "limits": {"nvidia.com/gpu": 1}}});
    let deployment = json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "chat"},
        "spec": {"template": {"spec": {"containers": [container]}}}});
    let in_namespace = |mut object: Value| {
        object["metadata"]["namespace"] = json!(namespace);
        object.to_string()
    };
    let behavior = json!({"behavior": {"scaleDown": {"stabilizationWindowSeconds": setup.down_window}}});
    let advanced = json!({"spec": {"advanced": {"horizontalPodAutoscalerConfig": behavior}}});
    [deployment, merged(scaled_object(setup.pods, MOST_PODS, query, setup.autoscaler.unwrap().1), advanced)]
        .map(in_namespace)
        .join("\n---\n")
}

#[test]
#[ignore = "needs prometheus and promtool"]
fn the_audit_fits_the_server_and_its_advice_holds_in_the_world() {
    let (sandbox, mut series) = (Sandbox::new(), BTreeMap::new());
    for (namespace, setup) in [("idle", IDLE), ("swinging", SWINGING)] {
        record(namespace, setup, &mut series);
        sandbox.write(&format!("k8s/{namespace}.yaml"), manifests(namespace, setup));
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

    let play = |setup: Setup| {
        let mut world = World::new(setup);
        (0..3 * 3600).for_each(|second| world.pass_a_second(load(second)));
        (world.pod_seconds as f64, world.first_token(0.99))
    };
    let advised = |today: Setup, finding: &Value| {
        let setting = |key: &str, today: f64| finding["set"][key].as_f64().unwrap_or(today);
        Setup {
            pods: setting("min", today.pods as f64) as usize,
            autoscaler: today.autoscaler.map(|(most, target)| (most, setting("target", target))),
            down_window: setting("downWindow", today.down_window as f64) as usize,
            reads_only_the_queue: false,
            ..today
        }
    };

    let idle = finding("idle");
    assert!(idle["verdict"] == "saving" && idle["savedGpuHoursMonthly"].as_f64() > Some(0.0), "{idle}");
    let ((cost_today, tail_today), (cost, tail)) = (play(IDLE), play(advised(IDLE, idle)));
    assert!(cost < 0.95 * cost_today && tail < 1.25 * tail_today, "{cost_today} {tail_today} {cost} {tail}");

    let swinging = finding("swinging");
    assert!(
        swinging["verdict"] == "at-risk" && swinging["set"].to_string().contains("num_requests_running"),
        "{swinging}"
    );
    assert!(play(advised(SWINGING, swinging)).1 < play(SWINGING).1 / 10.0);
}
