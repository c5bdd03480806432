//! What would have to change for an HPA to move from where its latest sync found it.

use super::{amounts, pace};
use crate::base::Millis;
use crate::commands::explain;
use crate::commands::explain::Threshold;
use crate::controller::Direction;
use crate::controller::hpa::Hpa;
use crate::k8s::keda::ScaledObjectSpec;

/// A line for each direction. `with_windows` is the same HPA, with the windows of its manifest.
pub(super) fn what_would_move(hpa: &Hpa, with_windows: &Hpa, keda: Option<&ScaledObjectSpec>) -> Vec<String> {
    let mut thresholds = explain::thresholds_around(hpa);
    for threshold in &mut thresholds {
        // No long lag reaches a level above what KEDA reports of it.
        if let Some((_, ceiling)) = keda.and_then(|spec| spec.lag_ceiling(&hpa.spec().metrics[threshold.metric].name()))
        {
            threshold.up.take_if(|edge| edge.level as f64 > ceiling * 1000.0);
        }
    }
    if thresholds.is_empty() {
        return Vec::new();
    }
    let line = |(direction, label)| {
        let conditions = barrier(hpa, direction).unwrap_or_else(|| {
            match (conditions(hpa, &thresholds, direction), with_windows.window(direction)) {
                (None, _) => "no value would, with the pods as they are".to_owned(),
                (Some(conditions), Millis::ZERO) => conditions,
                (Some(conditions), window) => format!("{conditions}, for {window} on end"),
            }
        });
        format!("{label} from {}: {conditions}.", hpa.decision().current)
    };
    [(Direction::Up, "Up"), (Direction::Down, "Down")].map(line).into()
}

/// What stands in the way whatever the metrics say.
fn barrier(hpa: &Hpa, direction: Direction) -> Option<String> {
    let (spec, current) = (hpa.spec(), hpa.decision().current);
    let barrier = match direction {
        Direction::Up if current >= spec.max_replicas => "only a higher maxReplicas",
        Direction::Down if current == 0 => "nothing",
        Direction::Down if current == 1 && spec.min_replicas == 1 => "nothing, as this HPA keeps one replica",
        Direction::Down if current <= spec.min_replicas => "only a lower minReplicas",
        _ if pace::is_disabled(hpa, direction) => "only a selectPolicy other than Disabled",
        _ => return None,
    };
    Some(barrier.to_owned())
}

fn conditions(hpa: &Hpa, thresholds: &[Threshold], direction: Direction) -> Option<String> {
    let each = hpa.spec().metrics.iter().enumerate().map(|(index, metric)| {
        match thresholds.iter().find(|threshold| threshold.metric == index) {
            Some(threshold) => condition(hpa, threshold, direction),
            None => (direction == Direction::Down).then(|| format!("a low enough reading of {}", metric.name())),
        }
    });
    match direction {
        Direction::Up => Some(each.flatten().collect::<Vec<_>>().join(" or ")).filter(|any| !any.is_empty()),
        Direction::Down => each.collect::<Option<Vec<_>>>().map(|all| all.join(" and ")),
    }
}

/// `cpu ≥ 826% (now 15%)`.
fn condition(hpa: &Hpa, threshold: &Threshold, direction: Direction) -> Option<String> {
    let (metric, proposal) = (&hpa.spec().metrics[threshold.metric], hpa.decision().proposal(threshold.metric)?);
    let edge = if direction == Direction::Up { threshold.up } else { threshold.down }?;
    let now = amounts::level(metric, if metric.is_per_pod() { proposal.level? } else { proposal.value });
    let is_met = Direction::between(hpa.decision().current, proposal.replicas) == Some(direction);
    let state = if is_met { "met, at" } else { "now" };
    let total = if explain::is_shared_total(metric) { " in total" } else { "" };
    Some(format!("{} {}{total} ({state} {now})", metric.name(), amounts::edge(metric, edge.level, direction)))
}
