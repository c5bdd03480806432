//! The owners' bounds as Prometheus has them, for a workload whose manifests do not show them.

use super::record::{DAY, Minutes, Record};
use crate::base::{Origin, Quantity};
use crate::document::Node;
use crate::k8s::workload::Workload;
use crate::k8s::{Object, annotation};
use serde_json::{Value, json};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

const KEEP: &str = "hpasim/keep";
/// A budget counts a workload's pods if the counts agree for this share of the time. They are sampled at other moments.
const AGREEING: f64 = 0.9;
/// Two counts that agree through so many different values do not do so by chance.
const TELLING_COUNTS: usize = 4;

#[derive(Debug, Default)]
pub(super) struct RecordedBounds {
    /// Its PodDisruptionBudget, under the workload's name, and the namespace's LimitRanges and ResourceQuotas.
    pub(super) objects: Vec<Value>,
    /// The most zones that its pods were in during the last day.
    pub(super) zones: Option<u32>,
    /// The annotation `hpasim/keep`, of its HPA and of the workload together.
    pub(super) keep: Option<String>,
}

pub(super) fn bounds(record: &Record) -> RecordedBounds {
    let last_day = record.length.saturating_sub(DAY)..record.length;
    let kept = record.all("keep").filter(|(_, minutes)| minutes.last().is_some());
    let kept: Vec<_> = kept.map(|(label, _)| label("annotation_hpasim_keep")).collect();
    RecordedBounds {
        objects: budget(record).into_iter().chain(limit_ranges(record)).chain(quotas(record)).collect(),
        zones: record.one("zones").values(last_day).reduce(f64::max).map(|zones| zones as u32),
        keep: (!kept.is_empty()).then(|| kept.join(",")),
    }
}

impl RecordedBounds {
    /// What the user's manifests do not say themselves.
    pub(super) fn beyond(mut self, written: &[&Object], workload: Option<&Workload>, minimum: i32) -> Self {
        self.objects.retain(|recorded| {
            let mut of_kind = written.iter().filter(|it| recorded["kind"] == it.id.kind);
            // A recorded budget does not have its own name.
            !of_kind.any(|it| recorded["kind"] == "PodDisruptionBudget" || recorded["metadata"]["name"] == it.id.name)
        });
        // Pods land in several zones by chance too, so without a manifest that is no reason to raise the minimum.
        self.zones = match workload {
            Some(workload) => self.zones.filter(|_| workload.zone_spread.is_some()),
            None => self.zones.map(|zones| zones.min(minimum.unsigned_abs())).filter(|zones| *zones > 1),
        };
        self
    }

    /// Puts the zones into a scenario, and the annotation on its autoscaler unless that has its own.
    pub(super) fn add_to(&self, scenario: &mut Value, autoscaler: &mut Arc<Node>) {
        if let Some(zones) = self.zones {
            scenario["workload"]["zones"] = json!(zones);
        }
        if let Some(keep) = self.keep.as_ref().filter(|_| annotation(autoscaler, KEEP).is_none()) {
            let origin = Origin::document("Prometheus");
            let annotations = Arc::make_mut(autoscaler).entry("metadata", &origin).entry("annotations", &origin);
            annotations.insert(KEEP, Node::string(keep, &origin));
        }
    }
}

fn object(record: &Record, api_version: &str, kind: &str, name: &str, spec: Value) -> Value {
    let metadata = json!({"name": name, "namespace": record.scaled.namespace});
    json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec})
}

/// kube-state-metrics exports no selector, so a budget is known by the pods that it counts.
fn budget(record: &Record) -> Option<Value> {
    let is_own = |name: &str, pods: &Minutes| {
        let (current, replicas) = (record.one("current"), record.replicas());
        // A budget's series has a sample every ten minutes.
        let samples: Vec<_> = (0..record.length).step_by(10).filter_map(|it| Some((it, pods.at(it)?))).collect();
        let agrees =
            |(minute, pods): &&(usize, f64)| [current, replicas].iter().any(|it| it.at(*minute) == Some(*pods));
        let counts: Vec<_> = samples.iter().filter(agrees).map(|(_, pods)| *pods as u32).collect();
        let bare_name = name.trim_start_matches("pdb-").trim_end_matches("-pdb").trim_end_matches("-budget");
        let is_named = [name, bare_name].iter().any(|it| *it == record.scaled.name || *it == record.scaled.hpas[0]);
        pods.last().is_some()
            && counts.len() as f64 >= AGREEING * samples.len() as f64
            && (is_named || BTreeSet::from_iter(counts).len() >= TELLING_COUNTS)
    };
    let (label, pods) = record.all("budgetPods").find(|(label, pods)| is_own(label("poddisruptionbudget"), pods))?;
    let healthy = record.find("budgetHealthy", &[("poddisruptionbudget", label("poddisruptionbudget"))]);
    let pair = |minute| Some((pods.at(minute)? as u32, healthy.at(minute)? as u32));
    let pairs: Vec<_> = (record.length.saturating_sub(DAY)..record.length).filter_map(pair).collect();
    Some(object(record, "policy/v1", "PodDisruptionBudget", &record.scaled.name, budget_rule(&pairs)?))
}

/// The rule is not exported either. Of those that give each pair of expected and required pods, this is the strictest.
fn budget_rule(pairs: &[(u32, u32)]) -> Option<Value> {
    let &(last_pods, last_healthy) = pairs.last()?;
    let fits =
        |required: &dyn Fn(u64) -> u64| pairs.iter().all(|(pods, it)| required(u64::from(*pods)) == u64::from(*it));
    let share = |percent: u64, pods: u64| (percent * pods).div_ceil(100);
    let unavailable = u64::from(last_pods.saturating_sub(last_healthy));
    if fits(&|_| last_healthy.into()) {
        Some(json!({"minAvailable": last_healthy}))
    } else if let Some(percent) = (1..=100).rfind(|percent| fits(&|pods| share(*percent, pods))) {
        Some(json!({"minAvailable": format!("{percent}%")}))
    } else if fits(&|pods| pods.saturating_sub(unavailable)) {
        Some(json!({"maxUnavailable": unavailable}))
    } else if let Some(percent) = (1..=100).find(|percent| fits(&|pods| pods - share(*percent, pods))) {
        Some(json!({"maxUnavailable": format!("{percent}%")}))
    } else {
        // The rule changed within the day.
        Some(json!({"minAvailable": last_healthy}))
    }
}

/// The last value, as a manifest has it.
fn quantity(minutes: &Minutes) -> Option<String> {
    let value = minutes.last()?;
    // The shortest text of a stored value has lost the last digits of an amount of bytes.
    let value = if value > 1e6 { f64::from(value as f32) } else { value };
    Some(Quantity::from_f64(value).to_string())
}

fn limit_ranges(record: &Record) -> Vec<Value> {
    let mut ranges = BTreeMap::<_, BTreeMap<_, Value>>::new();
    for (label, minutes) in record.all("limitRange") {
        let spelled =
            |name, known: &[&'static str]| known.iter().copied().find(|it| it.eq_ignore_ascii_case(label(name)));
        let kind = spelled("type", &["Container", "Pod"]);
        let constraint = spelled("constraint", &["min", "max", "default", "defaultRequest", "maxLimitRequestRatio"]);
        if let (Some(kind), Some(constraint), Some(amount)) = (kind, constraint, quantity(minutes)) {
            let item = ranges.entry(label("limitrange")).or_default().entry(kind).or_insert(json!({"type": kind}));
            item[constraint][label("resource")] = json!(amount);
        }
    }
    let spec = |items: BTreeMap<_, Value>| json!({"limits": Vec::from_iter(items.into_values())});
    ranges.into_iter().map(|(name, items)| object(record, "v1", "LimitRange", name, spec(items))).collect()
}

fn quotas(record: &Record) -> Vec<Value> {
    let mut quotas = BTreeMap::new();
    for (label, minutes) in record.all("quota") {
        let (name, Some(amount)) = (label("resourcequota"), quantity(minutes)) else { continue };
        let quota = quotas.entry(name).or_insert_with(|| object(record, "v1", "ResourceQuota", name, json!({})));
        let (part, key) = if label("type") == "hard" { ("spec", "hard") } else { ("status", "used") };
        quota[part][key][label("resource")] = json!(amount);
    }
    // Scopes are not exported. A quota that counts less than this workload takes is for other pods.
    let pods = record.one("current").last().unwrap_or(0.0);
    let cores = pods * record.requested_cores().unwrap_or(0.0);
    quotas.retain(|name, _| {
        let used =
            |resource| record.find("quota", &[("resourcequota", name), ("type", "used"), ("resource", resource)]);
        let taken = [("pods", pods), ("cpu", cores), ("requests.cpu", cores)];
        taken.into_iter().all(|(resource, own)| used(resource).last().is_none_or(|used| used >= own / 2.0))
    });
    quotas.into_values().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_budgets_rule_is_the_strictest_that_gives_what_was_required() {
        for (pairs, rule) in [
            (&[(8, 6), (12, 6)][..], json!({"minAvailable": 6})),
            (&[(8, 7), (8, 7)], json!({"minAvailable": 7})),
            (&[(4, 2), (9, 5), (20, 10)], json!({"minAvailable": "50%"})),
            (&[(3, 2), (20, 19)], json!({"maxUnavailable": 1})),
            (&[(2, 1), (5, 3), (100, 75)], json!({"maxUnavailable": "25%"})),
            (&[(8, 2), (8, 6)], json!({"minAvailable": 6})),
        ] {
            assert_eq!(budget_rule(pairs), Some(rule), "{pairs:?}");
        }
    }

    #[test]
    fn a_budget_is_tied_by_its_counts_and_never_by_its_name_alone() {
        let budgets = |name: &str, own: fn(usize) -> f64, counted: fn(usize) -> f64| {
            let mut record = Record::empty("web", 600);
            record.insert("current", &[], |minute| Some(own(minute)));
            record.insert("budgetPods", &[("poddisruptionbudget", name)], |minute| Some(counted(minute)));
            record.insert("budgetHealthy", &[("poddisruptionbudget", name)], |_| Some(2.0));
            bounds(&record).objects.len()
        };
        let rising = |minute| (3 + minute / 100) as f64;
        assert_eq!(budgets("web-pdb", |_| 3.0, |_| 3.0), 1);
        assert_eq!(budgets("anything", rising, rising), 1);
        assert_eq!(budgets("web-db", |_| 3.0, |_| 3.0), 0);
        assert_eq!(budgets("web", |_| 3.0, |_| 7.0), 0);
    }

    #[test]
    fn amounts_are_exact_and_a_quota_for_other_pods_is_left_out() {
        let mut record = Record::empty("web", 60);
        record.insert("current", &[], |_| Some(6.0));
        for (constraint, resource, amount) in [("defaultrequest", "cpu", 0.1), ("max", "memory", 1_073_741_824.0)] {
            let labels =
                [("limitrange", "r"), ("type", "container"), ("constraint", constraint), ("resource", resource)];
            record.insert("limitRange", &labels, |_| Some(amount));
        }
        for (name, kind, pods) in
            [("all", "hard", 20.0), ("all", "used", 9.0), ("jobs", "hard", 2.0), ("jobs", "used", 0.0)]
        {
            record.insert("quota", &[("resourcequota", name), ("type", kind), ("resource", "pods")], |_| Some(pods));
        }
        let [range, quota] = &bounds(&record).objects[..] else { panic!() };
        let amount = |value: &Value| value.as_str().unwrap().parse::<Quantity>().unwrap().milli();
        let item = &range["spec"]["limits"][0];
        assert_eq!([&item["defaultRequest"]["cpu"], &item["max"]["memory"]].map(amount), [100, 1000 << 30]);
        assert_eq!([&quota["spec"]["hard"]["pods"], &quota["status"]["used"]["pods"]].map(amount), [20_000, 9000]);
    }
}
