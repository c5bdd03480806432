//! The PromQL of an audit. Each series that it gives says what it is in the label `series`.

mod namespace;
mod promql;
mod traffic;
mod workloads;

pub(crate) use namespace::{Dialect, Intervals};

use crate::base::{Origin, Result};
use namespace::Namespace;
use promql::HPA;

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
        if self == Self::Pods { 600 } else { 60 }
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

pub(crate) const CLUSTER_LABELS: [&str; 5] =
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

    /// For each counter that the namespace has, how often it is scraped: see `Intervals`.
    pub(crate) fn intervals(&self, namespace: &str) -> String {
        let intervals = Intervals::default();
        let namespace = Namespace::new(&self.selector, &self.dialect, namespace, &intervals);
        Intervals::query([workloads::cpu_counter(&namespace)].into_iter().chain(traffic::counters(&namespace)))
    }

    /// None if the namespace has nothing of that group.
    pub(crate) fn of(&self, group: Group, namespace: &str, intervals: &Intervals) -> Option<String> {
        let namespace = Namespace::new(&self.selector, &self.dialect, namespace, intervals);
        match group {
            Group::Counts => Some(workloads::counts(&namespace)),
            Group::Cpu => Some(workloads::cpu(&namespace)),
            Group::Pods => Some(workloads::pods(&namespace)),
            Group::Traffic => traffic::requests(&namespace),
            Group::Latency => traffic::latency(&namespace),
        }
    }
}
