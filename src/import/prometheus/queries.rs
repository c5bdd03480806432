//! The PromQL of an audit. Each series that it gives says what it is in the label `series`.

mod bounds;
mod namespace;
mod nodes;
mod promql;
mod traffic;
mod vllm;
mod workloads;

pub(crate) use namespace::{Dialect, Intervals};
pub(super) use promql::label_name;

use crate::base::{Origin, Result};
use namespace::{HIGHEST, Namespace};
use promql::{CPU, HPA, union};

/// Queries that are asked, and kept, together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Group {
    Counts,
    Cpu,
    Pods,
    Traffic,
    Latency,
    /// Of the whole cluster, and not among those of a namespace.
    Nodes,
}

impl Group {
    pub(crate) const OF_A_NAMESPACE: [Self; 5] = [Self::Counts, Self::Cpu, Self::Pods, Self::Traffic, Self::Latency];

    pub(crate) fn name(self) -> &'static str {
        ["counts", "cpu", "pods", "traffic", "latency", "nodes"][self as usize]
    }

    /// In seconds.
    pub(crate) fn step(self) -> i64 {
        if matches!(self, Self::Pods | Self::Nodes) { 600 } else { 60 }
    }

    /// Its series are rates over the time just before each step.
    pub(crate) fn has_rates(self) -> bool {
        matches!(self, Self::Cpu | Self::Traffic | Self::Latency)
    }

    /// CPU alone is enough.
    pub(crate) fn is_optional(self) -> bool {
        matches!(self, Self::Traffic | Self::Latency)
    }
}

pub(crate) struct Queries {
    /// Matchers that every series must meet, each with a comma after it.
    selector: String,
    pub(crate) dialect: Dialect,
}

pub(super) const CLUSTER_LABELS: [&str; 5] =
    ["cluster", "_cluster", "cluster_name", "k8s_cluster_name", "kubernetes_cluster"];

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

    /// A metric of the whole cluster, with `$` in `form` standing for it.
    fn select(&self, form: &str, metric: &str, matchers: &str) -> String {
        form.replace('$', &format!("{metric}{{{}{matchers}}}", self.selector))
    }

    /// Each HPA, with what it scales unless an allow-list drops that.
    pub(crate) fn autoscalers(&self) -> String {
        let hpa = "namespace,exported_namespace,horizontalpodautoscaler";
        let target = "scaletargetref_kind,scaletargetref_name,scaletargetref_api_version";
        let [info, maximum] = ["info", "spec_max_replicas"].map(|it| self.select(HIGHEST, &format!("{HPA}_{it}"), ""));
        format!("max by ({hpa},{target}) ({info} or on ({hpa}) {maximum})")
    }

    /// Gives a series if the metric has any.
    pub(crate) fn presence(&self, metric: &str) -> String {
        format!("count({})", self.select(HIGHEST, metric, ""))
    }

    /// Gives a series if cAdvisor has only the labels of before Kubernetes 1.16. A Docker host has no `pod_name`.
    pub(crate) fn old_names(&self) -> String {
        format!("count({})", self.select(HIGHEST, CPU, r#"container="",container_name!="",pod_name!="""#))
    }

    /// The values of the labels that commonly name a cluster.
    pub(super) fn named_clusters(&self) -> String {
        let [pods, usage] = ["kube_pod_owner", CPU].map(|metric| self.select("$", metric, r#"namespace!="""#));
        let (labels, hpas) = (CLUSTER_LABELS.join(","), self.select("$", &format!("{HPA}_spec_max_replicas"), ""));
        [pods, usage, hpas].map(|series| format!("count by ({labels}) ({series})")).join(" or ")
    }

    /// A series for each HPA, Deployment and StatefulSet, with all its labels.
    pub(super) fn objects(&self) -> String {
        let metrics =
            [&format!("{HPA}_spec_max_replicas"), "kube_deployment_spec_replicas", "kube_statefulset_replicas"];
        metrics.map(|metric| self.select("0 * $", metric, "")).join(" or ")
    }

    /// The pods of each namespace. One that is known under several values of `label` counts once for each.
    pub(super) fn pod_count(&self, label: Option<&str>) -> String {
        let prefix = if self.dialect.is_exported { "exported_" } else { "" };
        let (pods, label) = (self.select("$", "kube_pod_owner", ""), label.map(label_name).unwrap_or_default());
        format!("count by ({prefix}namespace) (count by ({prefix}namespace,{prefix}pod,uid,{label}) ({pods}))")
    }

    /// Sums that no two clusters have alike.
    pub(crate) fn fingerprint(&self) -> String {
        let sum = |labels: &str, metric: &str| format!("sum(max by ({labels}) ({}))", self.select(HIGHEST, metric, ""));
        let hpa = "namespace,exported_namespace,horizontalpodautoscaler";
        union([
            ("cpuSeconds", sum("namespace,pod,container,pod_name,container_name", CPU)),
            ("maxReplicas", sum(hpa, &format!("{HPA}_spec_max_replicas"))),
        ])
    }

    /// For each counter that the namespace has, how often it is scraped: see `Intervals`.
    pub(crate) fn intervals(&self, namespace: &str) -> String {
        let intervals = Intervals::default();
        let namespace = Namespace::new(&self.selector, &self.dialect, namespace, &intervals);
        let counters = [workloads::cpu_counter(&namespace), vllm::counter(&namespace)];
        Intervals::query(counters.into_iter().chain(traffic::counters(&namespace)))
    }

    /// None if the namespace has nothing of that group.
    pub(crate) fn of(&self, group: Group, namespace: &str, intervals: &Intervals) -> Option<String> {
        let namespace = Namespace::new(&self.selector, &self.dialect, namespace, intervals);
        match group {
            Group::Counts => Some(workloads::counts(&namespace)),
            Group::Cpu => Some(workloads::cpu(&namespace)),
            Group::Pods => Some(format!("{} or {}", workloads::pods(&namespace), bounds::all(&namespace))),
            Group::Traffic => traffic::requests(&namespace)
                .into_iter()
                .chain(vllm::all(&namespace))
                .reduce(|a, b| format!("{a} or {b}")),
            Group::Latency => traffic::latency(&namespace),
            Group::Nodes => None,
        }
    }

    pub(crate) fn nodes(&self) -> String {
        nodes::all(&self.selector)
    }
}
