//! The series of one namespace, in whatever way the installation labels and scrapes them.

use super::promql::{OWNER, either_case, quoted, renamed, union};
use crate::import::traffic::Labelled;
use std::collections::BTreeMap;

/// Scrapes are counted over so many seconds.
const COUNTED_SECONDS: u32 = 1200;
const USUAL_INTERVAL: u32 = 30;
/// Four scrapes at up to this interval fit into two minutes.
const LONGEST_SHORT_INTERVAL: u32 = 35;
/// cAdvisor stamps a sample up to 15 seconds before its scrape.
const JITTER: u32 = 20;

/// A gauge's latest value. Servers differ in how far they look back for it, and in whether a range includes its start.
pub(super) const LATEST: &str = "last_over_time($[299s])";
/// The highest value since the step before, where steps are ten minutes apart.
pub(super) const HIGHEST: &str = "max_over_time($[599s])";

/// How one server labels its series.
#[derive(Clone, Debug, Default)]
pub(crate) struct Dialect {
    /// Without `honor_labels`, kube-state-metrics' own labels begin with `exported_`.
    pub(crate) is_exported: bool,
    /// cAdvisor says `pod_name` and `container_name`.
    pub(crate) has_old_names: bool,
    /// The labels in which copies of one series differ, as those of two replicas of a server do.
    pub(crate) replica_labels: Vec<String>,
}

/// The seconds between two scrapes, by the name of each counter that a namespace has.
#[derive(Debug, Default)]
pub(crate) struct Intervals(BTreeMap<String, u32>);

impl Intervals {
    /// Counts the scrapes of the slower series of each counter. New series would count too few.
    pub(super) fn query(counters: impl Iterator<Item = (&'static str, Vec<String>)>) -> String {
        let scrapes =
            |it: &String| format!("count_over_time({it}[{COUNTED_SECONDS}s]) and {it} offset {COUNTED_SECONDS}s");
        let parts = counters.map(|(name, selectors)| {
            (name, format!("quantile(0.1, {})", selectors.iter().map(scrapes).collect::<Vec<_>>().join(" or ")))
        });
        union(parts)
    }

    /// From the answer to that query at many times. The lower quartile passes over a few outages.
    pub(crate) fn from_answer(answer: &[Labelled]) -> Self {
        let mut intervals = BTreeMap::new();
        for series in answer {
            let mut scrapes: Vec<_> = series.values.iter().map(|(_, count)| count.0).filter(|it| *it >= 1.0).collect();
            scrapes.sort_by(f64::total_cmp);
            if let (Some(name), Some(count)) = (series.metric.get("series"), scrapes.get(scrapes.len() / 4)) {
                // Intervals are round, and a count can be one off.
                let seconds = f64::from(COUNTED_SECONDS) / count;
                let unit = if seconds < 50.0 { 5.0 } else { 30.0 };
                intervals.insert(name.clone(), ((seconds / unit).round() * unit) as u32);
            }
        }
        Self(intervals)
    }
}

/// The rate between a counter's last two samples, while they are fresh. Every server gives the same for it.
fn latest_rate(interval: u32) -> String {
    format!("(irate($[{}s]) and count_over_time($[{}s]))", 4 * interval + JITTER, interval + JITTER)
}

pub(super) struct Namespace<'a> {
    /// The user's matchers, each with a comma after it.
    pub(super) selector: &'a str,
    pub(super) dialect: &'a Dialect,
    /// In quotes.
    name: String,
    intervals: &'a Intervals,
}

impl<'a> Namespace<'a> {
    pub(super) fn new(selector: &'a str, dialect: &'a Dialect, name: &str, intervals: &'a Intervals) -> Self {
        Self { selector, dialect, name: quoted(name), intervals }
    }

    /// Where no counter at all could be measured, none is ruled out.
    pub(super) fn may_have(&self, counter: &str) -> bool {
        self.intervals.0.is_empty() || self.has(counter)
    }

    pub(super) fn has(&self, counter: &str) -> bool {
        self.intervals.0.contains_key(counter)
    }

    pub(super) fn select(&self, metric: &str, namespace_label: &str, matchers: &str) -> String {
        format!("{metric}{{{}{namespace_label}={},{matchers}}}", self.selector, self.name)
    }

    fn interval(&self, counter: &str) -> u32 {
        self.intervals.0.get(counter).copied().unwrap_or(USUAL_INTERVAL)
    }

    /// The rate of a counter, with `$` standing for it. It is not `rate`, which loses samples that are far apart, and
    /// which on VictoriaMetrics counts a pod that has gone at its full rate for the whole range.
    pub(super) fn rate(&self, counter: &str) -> String {
        match self.interval(counter) {
            ..=LONGEST_SHORT_INTERVAL => "(increase($[2m]) / 120)".to_owned(),
            // A range of four such intervals would flatten a rush.
            longer => latest_rate(longer),
        }
    }

    /// The same for cAdvisor. Its samples are unevenly spaced, so Prometheus' `increase` loses 2% at any interval.
    pub(super) fn uneven_rate(&self, counter: &str) -> String {
        match self.interval(counter) {
            interval @ ..=LONGEST_SHORT_INTERVAL => {
                let step = if interval < 30 { 15 } else { 30 };
                format!("(sum_over_time({}[59s:{step}s]) / {})", latest_rate(interval), 60 / step)
            }
            longer => latest_rate(longer),
        }
    }

    /// A series of kube-state-metrics, with `$` in `form` standing for it.
    pub(super) fn state(&self, form: &str, metric: &str, matchers: &str) -> String {
        if !self.dialect.is_exported {
            return form.replace('$', &self.select(metric, "namespace", matchers));
        }
        let mut series = form.replace('$', &self.select(metric, "exported_namespace", matchers));
        // The exporter's own pod and container must not pass for the object's. Only series that have them are renamed,
        // since VictoriaMetrics refuses a query beyond 16 KiB.
        if metric.starts_with("kube_pod_") {
            series = renamed(&series, "pod", "exported_pod");
        }
        if metric.contains("container") || metric.ends_with("target_metric") {
            series = renamed(&series, "container", "exported_container");
        }
        series
    }

    /// A series of cAdvisor, without the pod's cgroup and its pause container.
    pub(super) fn of_containers(&self, metric: &str) -> String {
        let suffix = if self.dialect.has_old_names { "_name" } else { "" };
        self.select(metric, "namespace", &format!(r#"container{suffix}!="",container{suffix}!="POD""#))
    }

    /// One series for each container, though a kubelet be scraped twice.
    pub(super) fn usage(&self, form: &str, metric: &str) -> String {
        let mut each = form.replace('$', &self.of_containers(metric));
        if self.dialect.has_old_names {
            each = renamed(&renamed(&each, "pod", "pod_name"), "container", "container_name");
        }
        format!("max by (pod,container) ({each})")
    }

    /// Adds each pod's workload, by its owners. They are looked for a while back, since a pod's rate outlasts it.
    /// This is most of a query's cost, so series that are aggregated alike go through it together.
    pub(super) fn by_workload(&self, aggregation: &str, labels: &str, per_pod: &str) -> String {
        let lately = |metric, matchers: &str| self.state(HIGHEST, metric, matchers);
        let of_set = lately("kube_pod_owner", &format!("owner_kind=~{}", either_case("ReplicaSet")));
        let in_set = renamed(&of_set, "replicaset", "owner_name");
        let sets = lately("kube_replicaset_owner", r#"owner_kind!~"<none>|""#);
        let through_set = format!("{in_set} * on (replicaset) group_left({OWNER}) topk by (replicaset) (1, {sets})");
        let owners = format!("topk by (pod) (1, {through_set} or on (pod) {})", lately("kube_pod_owner", ""));
        format!("{aggregation} by ({OWNER},{labels}) (({per_pod}) * on (pod) group_left({OWNER}) {owners})")
    }
}
