//! Metric values and loads, in the units that the user gave.

use crate::base::text;
use crate::controller::Direction;
use crate::k8s::Resource;
use crate::k8s::hpa::{Metric, MetricSource, Target};
use crate::scenario::LoadUnit;

impl LoadUnit {
    /// Returns the unit to write after a load's value.
    pub(crate) fn rate(self) -> &'static str {
        if self == Self::Cores { "cores" } else { "requests a second" }
    }

    /// Returns the unit of a load summed over time.
    pub(crate) fn amount(self) -> &'static str {
        if self == Self::Cores { "core-seconds" } else { "requests" }
    }
}

/// A level in the target's unit: percent or milli-units.
pub(crate) fn level(metric: &Metric, level: i64) -> String {
    match metric.target {
        Target::Utilization(_) => format!("{level}%"),
        _ => amount(metric, level),
    }
}

pub(crate) fn amount(metric: &Metric, milli: i64) -> String {
    match &metric.source {
        MetricSource::Resource { resource: Resource::Cpu, .. } if milli % 1000 != 0 => format!("{milli}m"),
        MetricSource::Resource { resource: Resource::Memory, .. } => bytes(milli as f64 / 1000.0, metric.target),
        _ if milli % 1000 == 0 => (milli / 1000).to_string(),
        _ => {
            let (sign, size) = (if milli < 0 { "-" } else { "" }, milli.unsigned_abs());
            format!("{sign}{}.{:03}", size / 1000, size % 1000).trim_end_matches('0').to_owned()
        }
    }
}

/// In Mi and Gi, unless the target is written in M or G.
fn bytes(bytes: f64, target: Target) -> String {
    let is_decimal = matches!(target, Target::AverageValue(target) if target.to_string().ends_with(['k', 'M', 'G']));
    let (step, suffixes) = if is_decimal { (1000.0, ["k", "M", "G"]) } else { (1024.0, ["Ki", "Mi", "Gi"]) };
    let (mut size, mut suffix) = (bytes, "");
    for larger in suffixes {
        if size >= step {
            (size, suffix) = (size / step, larger);
        }
    }
    format!("{}{suffix}", text::significant(size, 4))
}

/// `70% of the request`, `30 a pod`.
pub(crate) fn target(metric: &Metric) -> String {
    let written = level(metric, metric.target.level());
    match metric.target {
        Target::Utilization(_) => format!("{written} of the request"),
        Target::AverageValue(_) => format!("{written} a pod"),
        Target::Value(_) => written,
        Target::Unusable => "unusable, since its `type` names a field that is not set".to_owned(),
    }
}

/// The first level that moves the count: `≥ 826%`, or `> 110` where that is rounder than `≥ 110.001`.
pub(crate) fn edge(metric: &Metric, edge: i64, direction: Direction) -> String {
    let (inclusive, exclusive, last_calm) = match direction {
        Direction::Up => ("≥", ">", edge - 1),
        Direction::Down => ("≤", "<", edge.saturating_add(1)),
    };
    let zeros = |level: i64| level.to_string().bytes().rev().take_while(|digit| *digit == b'0').count();
    match metric.target {
        _ if edge == 0 && direction == Direction::Down => format!("= {}", level(metric, 0)),
        Target::AverageValue(_) | Target::Value(_) if zeros(last_calm) > zeros(edge) => {
            format!("{exclusive} {}", level(metric, last_calm))
        }
        _ => format!("{inclusive} {}", level(metric, edge)),
    }
}

/// Formats `value` with as many digits as it takes to tell it from each of `edges`.
pub(crate) fn apart_from(value: f64, edges: &[f64]) -> String {
    let is_clear = |written: &String| {
        written.parse().is_ok_and(|shown: f64| shown == value || edges.iter().all(|edge| (shown - edge).abs() > 1e-13))
    };
    (3..12).map(|digits| text::significant(value, digits)).find(is_clear).unwrap_or_else(|| value.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_figure_near_an_edge_keeps_the_digits_that_decide() {
        assert_eq!(apart_from(1.23456, &[1.1]), "1.23");
        assert_eq!(apart_from(1.10004, &[1.1]), "1.10004");
        assert_eq!(apart_from(1.1, &[1.1]), "1.1");
        assert_eq!(apart_from(0.28 * 25.0, &[7.0]), "7.000000000000001");
    }
}
