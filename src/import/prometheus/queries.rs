//! The PromQL of an audit. Each series that it gives says what it is in the label `series`.

use crate::base::{Origin, Result};
use serde::{Deserialize, Serialize};

/// Queries that are asked, and kept, together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Group {
    Counts,
    Cpu,
    Pods,
    Traffic,
    Latency,
}

impl Group {
    pub(crate) const ALL: [Self; 5] = [Self::Counts, Self::Cpu, Self::Pods, Self::Traffic, Self::Latency];

    pub(crate) fn name(self) -> &'static str {
        ["counts", "cpu", "pods", "traffic", "latency"][self as usize]
    }

    /// In seconds.
    pub(crate) fn step(self) -> i64 {
        if matches!(self, Self::Pods | Self::Latency) { 600 } else { 60 }
    }

    /// CPU alone is enough.
    pub(crate) fn is_optional(self) -> bool {
        matches!(self, Self::Traffic | Self::Latency)
    }
}

/// How one server labels its series.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub(crate) struct Dialect {
    /// Without `honor_labels`, kube-state-metrics' own labels begin with `exported_`.
    pub(crate) is_exported: bool,
    /// cAdvisor says `pod_name` and `container_name`.
    pub(crate) has_old_names: bool,
}

pub(crate) struct Queries {
    /// Matchers that every series must meet, each with a comma after it.
    selector: String,
    pub(crate) dialect: Dialect,
}

pub(crate) const CLUSTER_LABELS: [&str; 5] =
    ["cluster", "_cluster", "cluster_name", "k8s_cluster_name", "kubernetes_cluster"];
const HPA: &str = "kube_horizontalpodautoscaler";
const OWNER: &str = "owner_kind,owner_name";

/// JSON's escapes are PromQL's too.
fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

fn renamed(expression: &str, to: &str, from: &str) -> String {
    format!(r#"label_replace({expression},"{to}","$1","{from}","(.+)")"#)
}

fn labelled(expression: &str, label: &str, value: &str) -> String {
    format!(r#"label_replace({expression},"{label}","{value}","","")"#)
}

fn union(parts: impl IntoIterator<Item = (&'static str, String)>) -> String {
    parts.into_iter().map(|(name, it)| labelled(&it, "series", name)).collect::<Vec<_>>().join(" or ")
}

impl Queries {
    /// `selector` is a list of label matchers, and can be nothing else.
    pub(crate) fn new(selector: &str) -> Result<Self> {
        let list = selector.trim().trim_start_matches('{').trim_end_matches('}').trim().trim_end_matches(',');
        let bare = list.replace(r"\\", "").replace(r#"\""#, "");
        let is_syntax = |part: &str| part.chars().all(|c| c.is_ascii_alphanumeric() || "_=!~, ".contains(c));
        let is_list = bare.split('"').step_by(2).all(is_syntax)
            && bare.matches('"').count().is_multiple_of(2)
            && bare.ends_with('"');
        if !list.is_empty() && !is_list {
            return Err(Origin::flag("--selector")
                .error("this is not a list of label matchers")
                .fix(r#"write it like 'cluster="prod"'"#));
        }
        Ok(Self {
            selector: if list.is_empty() { String::new() } else { format!("{list},") },
            dialect: Dialect::default(),
        })
    }

    pub(crate) fn autoscalers(&self) -> String {
        let target = "scaletargetref_kind,scaletargetref_name,scaletargetref_api_version";
        let (clusters, selector) = (CLUSTER_LABELS.join(","), &self.selector);
        format!(
            "max by (namespace,exported_namespace,horizontalpodautoscaler,{target},{clusters}) (max_over_time({HPA}_info{{{selector}}}[2h]))"
        )
    }

    /// Gives a series if the metric has any with these matchers.
    pub(crate) fn presence(&self, metric: &str, matchers: &str) -> String {
        format!("count(count_over_time({metric}{{{}{matchers}}}[2h]))", self.selector)
    }

    pub(crate) fn of(&self, group: Group, namespace: &str) -> String {
        let within = Within { queries: self, namespace: quoted(namespace) };
        match group {
            Group::Counts => within.counts(),
            Group::Cpu => within.cpu(),
            Group::Pods => within.pods(),
            Group::Traffic => within.traffic(),
            Group::Latency => within.latency(),
        }
    }
}

struct Within<'a> {
    queries: &'a Queries,
    /// In quotes.
    namespace: String,
}

impl Within<'_> {
    fn select(&self, metric: &str, namespace_label: &str, matchers: &str) -> String {
        format!("{metric}{{{}{namespace_label}={},{matchers}}}", self.queries.selector, self.namespace)
    }

    /// A series of kube-state-metrics, with `$` in `form` standing for it.
    fn state_as(&self, form: &str, metric: &str, matchers: &str) -> String {
        if !self.queries.dialect.is_exported {
            return form.replace('$', &self.select(metric, "namespace", matchers));
        }
        let own = form.replace('$', &self.select(metric, "exported_namespace", matchers));
        // The exporter's own pod and container must not pass for the object's.
        ["pod", "container"].iter().fold(own, |it, label| renamed(&it, label, &format!("exported_{label}")))
    }

    fn state(&self, metric: &str, matchers: &str) -> String {
        self.state_as("$", metric, matchers)
    }

    /// One series for each container, though a kubelet be scraped twice; without the pod's cgroup and its pause container.
    fn usage(&self, form: &str, metric: &str) -> String {
        let suffix = if self.queries.dialect.has_old_names { "_name" } else { "" };
        let mut each = form.replace(
            '$',
            &self.select(metric, "namespace", &format!(r#"container{suffix}!="",container{suffix}!="POD""#)),
        );
        if self.queries.dialect.has_old_names {
            each = renamed(&renamed(&each, "pod", "pod_name"), "container", "container_name");
        }
        format!("max by (pod,container) ({each})")
    }

    /// Adds each pod's workload, by its owners. They are looked for a while back, since a pod's rate outlasts it.
    fn by_workload(&self, aggregation: &str, labels: &str, per_pod: &str) -> String {
        let lately = |metric, matchers| self.state_as("max_over_time($[10m])", metric, matchers);
        let in_set = renamed(&lately("kube_pod_owner", r#"owner_kind="ReplicaSet""#), "replicaset", "owner_name");
        let sets = lately("kube_replicaset_owner", r#"owner_kind!="<none>",owner_kind!="""#);
        let through_set = format!(
            "max by (pod,replicaset) ({in_set}) * on (replicaset) group_left({OWNER}) topk by (replicaset) (1, max by (replicaset,{OWNER}) ({sets}))"
        );
        let owners = format!(
            "topk by (pod) (1, max by (pod,{OWNER}) (({through_set}) or on (pod) {}))",
            lately("kube_pod_owner", "")
        );
        format!("{aggregation} by ({OWNER},{labels}) (({per_pod}) * on (pod) group_left({OWNER}) {owners})")
    }

    fn counts(&self) -> String {
        let of_hpa = |suffix: &str, labels: &str, matchers: &str| {
            format!("max by (horizontalpodautoscaler,{labels}) ({})", self.state(&format!("{HPA}_{suffix}"), matchers))
        };
        let of_workload = |deployment: &str, stateful_set: &str| {
            let kinds = [("Deployment", "deployment", deployment), ("StatefulSet", "statefulset", stateful_set)];
            let kinds = kinds.map(|(kind, label, suffix)| {
                labelled(
                    &renamed(&self.state(&format!("kube_{label}_{suffix}"), ""), "owner_name", label),
                    "owner_kind",
                    kind,
                )
            });
            format!("max by ({OWNER}) ({})", kinds.join(" or "))
        };
        let metric = "metric_name,metric_target_type,container";
        union([
            ("min", of_hpa("spec_min_replicas", "", "")),
            ("max", of_hpa("spec_max_replicas", "", "")),
            ("desired", of_hpa("status_desired_replicas", "", "")),
            ("current", of_hpa("status_current_replicas", "", "")),
            ("target", of_hpa("spec_target_metric", metric, "")),
            ("reading", of_hpa("status_target_metric", metric, r#"metric_name!~"cpu|memory""#)),
            ("blocked", of_hpa("status_condition", "", r#"condition=~"AbleToScale|ScalingActive",status="false""#)),
            ("toleranceUp", of_hpa("spec_behavior_scale_up_tolerance", "", "")),
            ("toleranceDown", of_hpa("spec_behavior_scale_down_tolerance", "", "")),
            ("replicas", of_workload("spec_replicas", "replicas")),
            ("ready", of_workload("status_replicas_ready", "status_replicas_ready")),
        ])
    }

    fn cpu(&self) -> String {
        union([(
            "cpu",
            self.by_workload("sum", "container", &self.usage("rate($[2m])", "container_cpu_usage_seconds_total")),
        )])
    }

    fn pods(&self) -> String {
        let resources = |family: &str| {
            let [regular, init] = ["container", "init_container"]
                .map(|kind| self.state(&format!("kube_pod_{kind}_resource_{family}"), r#"resource=~"cpu|memory""#));
            let native = self.state("kube_pod_init_container_info", r#"restart_policy="Always""#);
            let each =
                format!("max by (pod,container,resource) ({regular} or ({init} and on (pod,container) {native}))");
            self.by_workload("max", "container,resource", &each)
        };
        // The time of being ready is the latest one, so only new pods tell, and by their first.
        let ready = self.state_as("min_over_time($[10m])", "kube_pod_status_ready_time", "");
        let created = format!("max by (pod,uid) ({})", self.state("kube_pod_created", ""));
        let startup = format!("max by (pod) (min by (pod,uid) ({ready}) - ({created} > time() - 900) >= 0)");
        let periods = |kind| self.usage("rate($[10m])", &format!("container_cpu_cfs_{kind}periods_total"));
        let restarts = self.state_as("increase($[10m])", "kube_pod_container_status_restarts_total", "");
        let killed = self.state("kube_pod_container_status_last_terminated_reason", r#"reason="OOMKilled""#);
        let kills = format!("max by (pod,container) ({restarts}) > 0 and on (pod,container) {killed} == 1");
        union([
            ("request", resources("requests")),
            ("limit", resources("limits")),
            ("memory", self.by_workload("avg", "container", &self.usage("$", "container_memory_working_set_bytes"))),
            ("startup", self.by_workload("avg", "", &startup)),
            (
                "throttled",
                self.by_workload("avg", "container", &format!("{} / {}", periods("throttled_"), periods(""))),
            ),
            ("kills", self.by_workload("sum", "", &kills)),
        ])
    }

    /// By the workload's name and `labels`, from each source in the order of trust: a proxy still counts when a pod is too
    /// busy to be scraped.
    fn requests(&self, metrics: [&str; 4], window: &str, labels: &str) -> [String; 4] {
        let rate =
            |metric, namespace, matchers| format!("rate({}[{window}])", self.select(metric, namespace, matchers));
        let named =
            |rates: String, label| format!("sum by (owner_name,{labels}) ({})", renamed(&rates, "owner_name", label));
        let once = |rates: String| format!("max without (job,instance) ({rates})");
        let [istio, linkerd, nginx, otel] = metrics;
        let ingress = format!(
            "{} or {}",
            renamed(&rate(nginx, "exported_namespace", ""), "service", "exported_service"),
            rate(nginx, "namespace", "")
        );
        let targets = format!("topk by (job,instance) (1, {})", self.select("target_info", "k8s_namespace_name", ""));
        let pushed = format!(
            "rate({otel}{{{}}}[{window}]) * on (job,instance) group_left(k8s_deployment_name) {targets}",
            self.queries.selector
        );
        [
            named(
                format!(
                    "max without (job) ({})",
                    rate(istio, "destination_workload_namespace", r#"reporter="destination""#)
                ),
                "destination_workload",
            ),
            format!(
                "sum by (owner_name,{labels}) ({})",
                self.by_workload("sum", labels, &once(rate(linkerd, "namespace", r#"direction="inbound""#)))
            ),
            named(ingress, "service"),
            named(pushed, "k8s_deployment_name"),
        ]
    }

    fn traffic(&self) -> String {
        let counters = [
            "istio_requests_total",
            "request_total",
            "nginx_ingress_controller_requests",
            "http_server_request_duration_seconds_count",
        ];
        union([("requests", self.requests(counters, "2m", "").map(|it| format!("({it})")).join(" or "))])
    }

    fn latency(&self) -> String {
        let buckets = [
            "istio_request_duration_milliseconds_bucket",
            "response_latency_ms_bucket",
            "nginx_ingress_controller_request_duration_seconds_bucket",
            "http_server_request_duration_seconds_bucket",
        ];
        let in_seconds = self.requests(buckets, "10m", "le").into_iter().zip([0.001, 0.001, 1.0, 1.0]);
        let each: Vec<_> =
            in_seconds.map(|(rates, unit)| format!("({unit} * histogram_quantile(0.95, {rates}))")).collect();
        union([("p95", each.join(" or "))])
    }
}
