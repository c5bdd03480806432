//! Rules on whether a target's type suits what its metric measures.

use super::{Finding, Rule, Scaling, query};
use crate::base::text;
use crate::document::Node;
use crate::k8s::Resource;
use crate::k8s::hpa::{Metric, MetricSource, Target};
use crate::k8s::keda::Scaler;
use crate::k8s::vllm::{OverPods, Reading};
use crate::k8s::workload::{CountOrPercent, Replacement, Strategy};

/// The surge, in percent of the replicas, from which a rollout moves the metrics noticeably.
const LARGE_SURGE: u32 = 50;

pub(super) fn check(scaling: &Scaling, found: &mut Vec<Finding>) {
    for (metric, written) in scaling.metrics() {
        for rule in [target_type, value_target, average_target, sparse] {
            found.extend(rule(scaling, metric, written));
        }
    }
    found.extend(surge(scaling));
}

/// The text that says most about what is measured.
fn description(metric: &Metric, written: &Node) -> String {
    let paths = ["metadata.query", "metadata.expression", "metadata.metricName"];
    paths.iter().find_map(|path| written.text_at(path)).map_or_else(|| metric.name(), str::to_owned)
}

fn scaler<'a>(scaling: &'a Scaling, metric: &Metric) -> Option<&'a Scaler> {
    let name = metric.name();
    scaling.keda?.triggers.iter().find(|trigger| trigger.name == name).map(|trigger| &trigger.scaler)
}

/// Whether a metric is a total over the workload, as against a mean or a maximum. `None` if that is not known.
fn is_total(scaling: &Scaling, metric: &Metric, written: &Node) -> Option<bool> {
    match scaling.vllm_reading(metric, written).and_then(Reading::known) {
        Some(query) => Some(matches!(query.over_pods, OverPods::Sum | OverPods::Each)),
        None => scaling.subject.hints.is_total(&metric.name(), written),
    }
}

fn target_type(scaling: &Scaling, metric: &Metric, written: &Node) -> Option<Finding> {
    let declared = written.entries().iter().find_map(|(_, source)| source.at("target.type"))?;
    let (name, kind) = (text::quoted(&metric.name()), declared.text()?);
    if metric.target == Target::Unusable {
        let message = format!("the target of {name} has the type {kind}, but no field to go with it");
        let finding = Rule::UnreadableMetric.at(&declared.origin, message).so(scaling.without_a_metric());
        return Some(finding.fix("write `type: Value` with `value`, or `type: AverageValue` with `averageValue`"));
    }
    let (used, field) = metric.target.type_and_field();
    (kind != used).then(|| {
        Rule::IgnoredSetting
            .at(&declared.origin, format!("the target of {name} has the type {kind}, but sets `{field}`"))
            .so(format!("The controller goes by the field, and takes it as {used}."))
            .fix(format!("write `type: {used}`, or set the field that was meant"))
    })
}

fn value_target(scaling: &Scaling, metric: &Metric, written: &Node) -> Option<Finding> {
    let Target::Value(level) = metric.target else { return None };
    let name = text::quoted(&metric.name());
    let is_queue = scaler(scaling, metric).is_some_and(Scaler::is_queue);
    if is_queue || is_total(scaling, metric, written) == Some(true) {
        let finding = Rule::ValueOnTotal
            .at(&written.origin, format!("{name} is a total, but has a Value target of {level}"))
            .so("Each sync multiplies the count by value / target, so a total that stays high compounds to the maximum.");
        return Some(finding.fix("use AverageValue, with the amount that one pod should take"));
    }
    let containers = scaling.subject.template?.items_at("spec.containers");
    let can_turn_unready = containers.iter().any(|container| container.get("readinessProbe").is_some());
    (can_turn_unready && scaling.hpa.metrics.len() == 1).then(|| {
        Rule::ValueNeedsReady
            .at(&written.origin, format!("the Value target of {name} is multiplied by the Ready pods"))
            .so("If overload fails the readiness probe, the HPA asks for fewer pods just when it needs more.")
            .fix("use AverageValue on a total, or add a second metric")
    })
}

fn average_target(scaling: &Scaling, metric: &Metric, written: &Node) -> Option<Finding> {
    let is_shared_out = !metric.is_per_pod()
        && matches!(metric.target, Target::AverageValue(_))
        && matches!(scaler(scaling, metric), None | Some(Scaler::Query));
    let name = metric.name();
    let is_total = is_total(scaling, metric, written);
    let is_mean = is_total.map_or_else(|| query::is_mean(&description(metric, written)), |is_total| !is_total);
    (is_shared_out && is_mean).then(|| {
        let kind = scaling.pick("an AverageValue target", "an AverageValue target, KEDA's default");
        Rule::AverageOfAverage
            .at(&written.origin, format!("{} looks like a mean, ratio or latency, but has {kind}", text::quoted(&name)))
            .so("The HPA divides it by the number of pods once more, so the count may never grow.")
            .fix(format!("measure a total, or write `{}: Value`", scaling.pick("type", "metricType")))
    })
}

fn sparse(scaling: &Scaling, metric: &Metric, written: &Node) -> Option<Finding> {
    // KEDA reads an empty answer as 0 unless it is told not to.
    let fails_when_empty = scaling.keda.is_none() || written.text_at("metadata.ignoreNullValues") == Some("false");
    (scaling.hpa.metrics.len() > 1 && fails_when_empty && query::may_be_empty(&description(metric, written))).then(
        || {
            Rule::SparseMetric
                .at(&written.origin, format!("{} may have no series while nothing fails", text::quoted(&metric.name())))
                .so("One metric that cannot be read blocks every scale-down.")
                .fix("let its query default to 0, as with `or vector(0)`")
        },
    )
}

fn surge(scaling: &Scaling) -> Option<Finding> {
    let is_swayed = |metric: &&Metric| match &metric.source {
        MetricSource::Resource { resource, .. } => *resource == Resource::Memory,
        MetricSource::Pods { .. } => false,
        _ => matches!(metric.target, Target::AverageValue(_)),
    };
    let metric = scaling.hpa.metrics.iter().find(is_swayed).filter(|_| scaling.up_window().0 == 0)?;
    let (object, workload) = (scaling.subject.object?, scaling.subject.workload?);
    let max_surge = match workload.strategy {
        Strategy::Replacing(Replacement::RollingUpdate { max_surge, .. }) => max_surge,
        Strategy::Canary(_) => CountOrPercent::Percent(100),
        _ => return None,
    };
    let is_large = match max_surge {
        CountOrPercent::Percent(percent) => percent >= LARGE_SURGE,
        CountOrPercent::Count(pods) => {
            pods > 1 && pods >= CountOrPercent::Percent(LARGE_SURGE).rounded_up(scaling.hpa.max_replicas.unsigned_abs())
        }
    };
    is_large.then(|| {
        let name = text::quoted(&metric.name());
        Rule::SurgeInflation
            .at(
                object.node.origin_of("spec.strategy"),
                format!("rollouts run many extra pods, and it scales on {name}"),
            )
            .so("The HPA counts the extra pods as its own, and can raise the replicas with each rollout.")
            .fix("use a smaller surge, or a scale-up window longer than old and new pods overlap")
    })
}
