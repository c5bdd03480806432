//! An HPA's status: a simulated one in the form of `kubectl describe hpa`, and a real one from a dump.

use crate::base::{Quantity, text};
use crate::controller::hpa::{Hpa, Proposal};
use crate::k8s::hpa::{HpaStatus, Metric, MetricSource, StatusCondition, Target};
use crate::k8s::keda::hpa_name;
use crate::k8s::{Autoscaler, AutoscalerKind};
use crate::render::console::{Page, STRONG};

pub(super) fn describe(page: &mut Page, hpa: &Hpa, autoscaler: &Autoscaler) {
    let workload = &autoscaler.target;
    let (spec, decision) = (hpa.spec(), hpa.decision());
    let field = |name: &str, value: String| (format!("{name}:"), value);
    let mut fields = vec![
        field(
            "Name",
            if autoscaler.kind == AutoscalerKind::Keda {
                hpa_name(&autoscaler.object)
            } else {
                autoscaler.name.clone()
            },
        ),
        field("Reference", format!("{}/{}", workload.kind, workload.name)),
        field("Metrics", "( current / target )".into()),
    ];
    fields.extend(spec.metrics.iter().enumerate().map(|(index, metric)| {
        field(
            &format!("  {}", title(metric)),
            format!("{} / {}", current(metric, decision.proposal(index)), target(metric)),
        )
    }));
    fields.extend([
        field("Min replicas", spec.min_replicas.to_string()),
        field("Max replicas", spec.max_replicas.to_string()),
        field(
            &format!("{} pods", workload.kind),
            format!("{} current / {} desired", decision.current, decision.replicas),
        ),
    ]);
    let width = fields.iter().map(|(name, _)| name.chars().count()).max().unwrap_or(0);
    let lines = fields.iter().map(|(name, value)| format!("{name:width$}  {value}"));
    super::section(page, "In the form of kubectl describe hpa", lines.chain(["Conditions:".to_owned()]).collect());
    let rows = reasons(hpa).map(|(kind, reason)| {
        let holds = match kind {
            "ScalingActive" => reason == "ValidMetricFound",
            _ => reason != "DesiredWithinRange",
        };
        [kind, if holds { "True" } else { "False" }, reason, meaning(reason).unwrap_or_default()]
            .map(str::to_owned)
            .into()
    });
    page.table(4, ["Type", "Status", "Reason", "Message"], rows);
}

/// Each condition that is set, as its type and reason.
pub(super) fn reasons(hpa: &Hpa) -> impl Iterator<Item = (&'static str, &'static str)> {
    let conditions = hpa.decision().conditions;
    [
        conditions.able_to_scale.map(|condition| ("AbleToScale", condition.reason())),
        conditions.scaling_active.map(|condition| ("ScalingActive", condition.reason())),
        conditions.scaling_limited.map(|condition| ("ScalingLimited", condition.reason())),
    ]
    .into_iter()
    .flatten()
}

/// Leads with what the cluster itself gives as its reason, where the dump's values do not tell it.
pub(super) fn headline(page: &mut Page, status: &HpaStatus, decided: Option<i32>) {
    if decided.is_some() && decided == status.desired_replicas {
        return;
    }
    let Some(cause) = obstacle(status) else {
        if let Some(desired) = status.desired_replicas.filter(|_| decided.is_some()) {
            let desired = text::count(desired, "replica");
            page.line("").styled(STRONG, format!("In the cluster it wants {desired}, which these values do not give."));
            page.line("\nA dump does not show pods that are starting or unmeasured: try --unready N or --missing N.");
        }
        return;
    };
    let effect = match status.desired_replicas {
        None if !is_failure(cause) => "In the cluster it is held back".to_owned(),
        None | Some(0) => "In the cluster it is not scaling".to_owned(),
        Some(desired) => format!("In the cluster it is held at {}", text::count(desired, "replica")),
    };
    page.line("").styled(STRONG, format!("{effect}: {}.", gist(cause))).line("");
}

/// A failure, else a window or a policy.
fn obstacle(status: &HpaStatus) -> Option<&StatusCondition> {
    let delays =
        |condition: &&StatusCondition| ["Stabilized", "Limit"].iter().any(|end| condition.reason.ends_with(end));
    status.conditions.iter().find(|condition| is_failure(condition)).or_else(|| status.conditions.iter().find(delays))
}

fn is_failure(condition: &StatusCondition) -> bool {
    !condition.is_true && matches!(condition.kind.as_str(), "AbleToScale" | "ScalingActive")
}

fn gist(condition: &StatusCondition) -> &str {
    meaning(&condition.reason).unwrap_or(condition.message.trim_end_matches('.'))
}

/// What the cluster's controller wrote, set against `decided`: the count that the dump's values lead to.
pub(super) fn dumped(page: &mut Page, status: &HpaStatus, decided: Option<i32>) {
    let mut lines = Vec::new();
    if let Some((current, desired)) = status.current_replicas.zip(status.desired_replicas) {
        let agreement = match decided {
            None => "",
            Some(decided) if decided == desired => ", as worked out above",
            Some(_) => ", which its values alone do not give",
        };
        lines.push(format!("Its controller saw {} and desired {desired}{agreement}.", text::count(current, "replica")));
    }
    for condition in &status.conditions {
        let (kind, reason) = (&condition.kind, &condition.reason);
        lines.push(format!("{kind} is {reason}: {}.", gist(condition)));
        if is_failure(condition) && meaning(reason).is_some() && !condition.message.is_empty() {
            lines.push(format!("  It says: {}", condition.message));
        }
    }
    super::section(page, "What the dump's status says", lines);
}

fn meaning(reason: &str) -> Option<&'static str> {
    Some(match reason {
        "SucceededGetScale" => "it could read the target's count",
        "SucceededRescale" => "it changed the count at this sync",
        "ReadyForNewScale" => "no window holds the recommendation back",
        "ScaleUpStabilized" => "a lower recommendation is still in the scale-up window",
        "ScaleDownStabilized" => "a higher recommendation is still in the scale-down window",
        "FailedGetScale" => "it cannot find its target; check scaleTargetRef",
        "FailedUpdateScale" => "it decided on a count, but could not write it",
        "ValidMetricFound" => "the metrics gave a count",
        "ScalingDisabled" => "the target is at zero, which switches the HPA off",
        "AmbiguousSelector" => "another HPA selects the same pods",
        "InvalidSelector" => "its target has no usable pod selector",
        "DesiredWithinRange" => "no bound or policy cut the count",
        "ScaleUpLimit" => "the scale-up rate limit cut the count",
        "ScaleDownLimit" => "a scale-down policy kept the count up",
        "TooManyReplicas" => "the metrics ask for more than maxReplicas",
        "TooFewReplicas" => "the metrics ask for fewer than minReplicas",
        _ if reason.starts_with("FailedGet") => "a metric cannot be read",
        _ => return None,
    })
}

fn title(metric: &Metric) -> String {
    let share = if matches!(metric.target, Target::Utilization(_)) { "  (as a percentage of request)" } else { "" };
    let aim = if matches!(metric.target, Target::AverageValue(_)) { "target average value" } else { "target value" };
    match &metric.source {
        MetricSource::Resource { resource, container: None } => format!("resource {resource} on pods{share}"),
        MetricSource::Resource { resource, container: Some(container) } => {
            format!("resource {resource} of container \"{container}\" on pods{share}")
        }
        MetricSource::Pods { name } => format!("\"{name}\" on pods"),
        MetricSource::Object { name } | MetricSource::External { name } => format!("\"{name}\" ({aim})"),
    }
}

fn current(metric: &Metric, proposal: Option<&Proposal>) -> String {
    match (metric.target, proposal.and_then(|proposal| Some((proposal.level?, proposal.value)))) {
        (_, None) => "<unknown>".to_owned(),
        (Target::Utilization(_), Some((percent, value))) => format!("{percent}% ({})", Quantity::from_milli(value)),
        (_, Some((level, _))) => Quantity::from_milli(level).to_string(),
    }
}

fn target(metric: &Metric) -> String {
    match metric.target {
        Target::Utilization(percent) => format!("{percent}%"),
        Target::AverageValue(amount) | Target::Value(amount) => amount.to_string(),
        Target::Unusable => "<unset>".to_owned(),
    }
}
