//! What kube-state-metrics and cAdvisor tell of autoscalers and their pods.

use super::namespace::{HIGHEST, LATEST, Namespace};
use super::promql::{CPU, HPA, OWNER, either_case, labelled, renamed, union};

const CPU_COUNTER: &str = "cadvisor";
/// A pod is young for so many seconds.
const YOUNG: u32 = 300;

pub(super) fn cpu_counter(namespace: &Namespace) -> (&'static str, Vec<String>) {
    (CPU_COUNTER, vec![namespace.of_containers(CPU)])
}

/// A gauge in each minute. Servers differ in how long they hold a sample, so a short gap is bridged alike on all.
fn each_minute(labels: &str, series: impl Fn(&str) -> String) -> String {
    format!("max by ({labels}) ({}) or max by ({labels}) ({})", series("$"), series(LATEST))
}

pub(super) fn counts(namespace: &Namespace) -> String {
    let of_hpa = |suffix: &str, labels: &str, matchers: &str| {
        let labels = format!("horizontalpodautoscaler,{labels}");
        each_minute(&labels, |form| namespace.state(form, &format!("{HPA}_{suffix}"), matchers))
    };
    let of_kind = |kind: &str, suffix: &str| {
        let label = kind.to_lowercase();
        let series = each_minute(&label, |form| namespace.state(form, &format!("kube_{label}_{suffix}"), ""));
        format!("max by ({OWNER}) ({})", labelled(&renamed(&series, "owner_name", &label), "owner_kind", kind))
    };
    let replicas = [of_kind("Deployment", "spec_replicas"), of_kind("StatefulSet", "replicas")];
    // Some allow-lists keep only the count of available pods.
    let ready = [
        of_kind("Deployment", "status_replicas_ready"),
        of_kind("Deployment", "status_replicas_available"),
        of_kind("StatefulSet", "status_replicas_ready"),
    ];
    let is_false = |conditions| format!(r#"condition=~{},status="false""#, either_case(conditions));
    let metric = "metric_name,metric_target_type,container";
    union([
        ("min", of_hpa("spec_min_replicas", "", "")),
        ("max", of_hpa("spec_max_replicas", "", "")),
        ("desired", of_hpa("status_desired_replicas", "", "")),
        ("current", of_hpa("status_current_replicas", "", "")),
        ("target", of_hpa("spec_target_metric", metric, "")),
        ("reading", of_hpa("status_target_metric", metric, r#"metric_name!="memory""#)),
        ("blocked", of_hpa("status_condition", "", &is_false("AbleToScale|ScalingActive"))),
        ("unable", of_hpa("status_condition", "", &is_false("AbleToScale"))),
        ("toleranceUp", of_hpa("spec_behavior_scale_up_tolerance", "", "")),
        ("toleranceDown", of_hpa("spec_behavior_scale_down_tolerance", "", "")),
        ("replicas", replicas.join(" or ")),
        ("ready", ready.join(" or ")),
    ])
}

/// The pods that were created less than so many seconds before.
fn created_within(namespace: &Namespace, seconds: u32) -> String {
    format!("({} > time() - {seconds})", namespace.state(HIGHEST, "kube_pod_created", ""))
}

pub(super) fn cpu(namespace: &Namespace) -> String {
    let each = namespace.usage(&namespace.uneven_rate(CPU_COUNTER), CPU);
    let young = format!("{each} and on (pod) {}", created_within(namespace, YOUNG));
    let sums = union([
        ("cpu", each.clone()),
        ("scraped", format!("{each} >= bool 0")),
        ("youngCpu", young.clone()),
        ("youngPods", format!("({young}) >= bool 0")),
    ]);
    let most = union([("mostCpu", namespace.by_workload("max", "container", &each))]);
    format!("{} or {most}", namespace.by_workload("sum", "series,container", &sums))
}

pub(super) fn pods(namespace: &Namespace) -> String {
    let with_reason = |metric, reason| {
        format!("({} == 1)", namespace.state(LATEST, metric, &format!("reason=~{}", either_case(reason))))
    };
    let restarts = restarts(namespace);
    let killed = with_reason("kube_pod_container_status_last_terminated_reason", "OOMKilled");
    let crashing = with_reason("kube_pod_container_status_waiting_reason", "CrashLoopBackOff");
    let periods = |kind| namespace.usage("rate($[10m])", &format!("container_cpu_cfs_{kind}periods_total"));
    let throttled = format!("{} / {}", periods("throttled_"), periods(""));
    let [memory, most_memory] = [LATEST, HIGHEST].map(|it| namespace.usage(it, "container_memory_working_set_bytes"));
    let sizes = union([("request", resources(namespace, "requests")), ("limit", resources(namespace, "limits"))]);
    let means = union([("memory", memory), ("startup", startup(namespace)), ("throttled", throttled)]);
    let sums = union([
        ("kills", format!("{restarts} > 0 and on (pod,container) {killed}")),
        ("restarts", restarts),
        ("crashing", format!("max by (pod) ({crashing})")),
    ]);
    // An evicted pod keeps its series, with its old requests.
    let stopped = namespace.state(LATEST, "kube_pod_status_phase", &format!("phase!~{}", either_case("Running")));
    let highest = format!("(({sizes}) unless on (pod) ({stopped} == 1)) or {}", union([("mostMemory", most_memory)]));
    [
        namespace.by_workload("max", "series,container,resource", &highest),
        namespace.by_workload("avg", "series,container", &means),
        namespace.by_workload("sum", "series", &sums),
    ]
    .join(" or ")
}

/// With native sidecars.
fn resources(namespace: &Namespace, family: &str) -> String {
    let [regular, init] = ["container", "init_container"].map(|kind| {
        namespace.state(LATEST, &format!("kube_pod_{kind}_resource_{family}"), r#"resource=~"cpu|memory""#)
    });
    let always = format!("restart_policy=~{}", either_case("Always"));
    let native = namespace.state(LATEST, "kube_pod_init_container_info", &always);
    format!("max by (pod,container,resource) ({regular} or ({init} and on (pod,container) {native}))")
}

/// The time of being ready is the latest one, so only new pods tell, and by their first.
fn startup(namespace: &Namespace) -> String {
    let ready = namespace.state("min_over_time($[599s])", "kube_pod_status_ready_time", "");
    let created = created_within(namespace, 900);
    format!("max by (pod) (min by (pod,uid) ({ready}) - max by (pod,uid) ({created}) >= 0)")
}

/// Of each container since the step before. It is not `increase`, which on VictoriaMetrics counts a new series' first
/// value, and so all old restarts again whenever kube-state-metrics moves.
fn restarts(namespace: &Namespace) -> String {
    let count = |aggregation: &str, form: &str| {
        let series = namespace.state(form, "kube_pod_container_status_restarts_total", "");
        format!("{aggregation} by (pod,uid,container) ({series})")
    };
    let (now, before) = (count("max", HIGHEST), count("max", "max_over_time($[599s] offset 10m)"));
    let first = count("min", "min_over_time($[599s])");
    let new = created_within(namespace, 600);
    format!("clamp_min({now} - ({before} or (0 * {first} and on (pod) {new}) or {first}), 0)")
}
