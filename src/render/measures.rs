//! Cost and risk as words and table cells, for comparisons, sweeps and tuning.

use super::blocks::Tone;
use super::csv::CsvWriter;
use super::times::span;
use crate::base::text::number;
use crate::results::Summary;
use crate::results::gate::Check;
use crate::results::measure::{Measure, difference};
use crate::results::summary::Figures;
use std::io::Write;

impl Measure {
    /// Those worth a place in a table of these runs.
    pub(crate) fn shown_for(summary: &Summary) -> Vec<Self> {
        let is_shown = |measure: &Self| match measure {
            Self::Overloaded | Self::FailedRequests | Self::FailedPercent | Self::PeakWait => {
                summary.figures.requests > 0.0
            }
            Self::Shortfall => false,
            _ => !measure.of(summary).is_nan(),
        };
        Self::ALL.into_iter().filter(is_shown).collect()
    }

    pub(crate) fn label(self) -> &'static str {
        match self {
            Self::PodHours => "pod-hours",
            Self::Cost => "cost",
            Self::NodeHours => "node-hours",
            Self::Overloaded => "overloaded",
            Self::FailedRequests => "failed",
            Self::FailedPercent => "failed share",
            Self::PeakWait => "longest wait",
            Self::PeakReplicas => "peak replicas",
            Self::Reversals => "reversals",
            Self::Shortfall => "mean pods short",
        }
    }

    /// With the unit, for bare numbers.
    pub(crate) fn axis_title(self) -> &'static str {
        match self {
            Self::Overloaded => "seconds overloaded",
            Self::FailedPercent => "% failed",
            Self::PeakWait => "longest wait, seconds",
            _ => self.label(),
        }
    }

    pub(crate) fn written(self, value: f64) -> String {
        match self {
            _ if value.is_nan() => "-".to_owned(),
            Self::Overloaded | Self::PeakWait => span(value),
            Self::FailedPercent => number(value) + "%",
            _ => number(value),
        }
    }

    /// `+12%` for what is paid for, else the amount; `None` if they are equal.
    pub(crate) fn change(self, from: f64, to: f64) -> Option<String> {
        let change = Some(difference(from, to)).filter(|change| change.abs() > 0.0)?;
        let size = match self {
            Self::PodHours | Self::Cost | Self::NodeHours if from > 0.0 => number(100.0 * change.abs() / from) + "%",
            Self::FailedPercent => number(change.abs()),
            _ => self.written(change.abs()),
        };
        Some(format!("{}{size}", if change > 0.0 { '+' } else { '-' }))
    }
}

/// `12.3 pod-hours, 0.4% failed`, or whatever says most about the service.
pub(crate) fn in_brief(figures: &Figures) -> String {
    let service = if figures.failed_requests > 0.0 {
        format!("{}% failed", number(figures.failed_percent))
    } else if figures.overloaded_seconds > 0.0 {
        format!("none failed, {} overloaded", span(figures.overloaded_seconds))
    } else if figures.requests > 0.0 {
        "never overloaded".to_owned()
    } else {
        format!("{} to {} replicas", figures.lowest_replicas, figures.peak_replicas)
    };
    format!("{} pod-hours, {service}", number(figures.pod_hours))
}

/// `met`, or each bound missed and by how much.
pub(crate) fn outcome(checks: &[Check]) -> (Tone, String) {
    let missed: Vec<_> = checks.iter().filter(|check| !check.met).map(ToString::to_string).collect();
    if missed.is_empty() {
        (Tone::Good, "met".to_owned())
    } else {
        (Tone::Bad, format!("missed {}", missed.join("; ")))
    }
}

/// The last columns of a CSV with a row for each configuration. They are the same for any scenario.
pub(crate) fn csv_columns() -> impl Iterator<Item = &'static str> {
    Measure::ALL.map(Measure::key).into_iter().chain(["meanReplicas", "secondsAtMax", "scaleUps", "scaleDowns", "met"])
}

pub(crate) fn csv_cells(csv: &mut CsvWriter<impl Write>, summary: &Summary, checks: &[Check]) {
    let figures = &summary.figures;
    let others = [figures.mean_replicas, figures.seconds_at_max, figures.scale_ups as f64, figures.scale_downs as f64];
    for value in Measure::ALL.map(|measure| measure.of(summary)).into_iter().chain(others) {
        csv.number(value);
    }
    csv.text(&checks.iter().map(|check| check.met).min().map(|met| met.to_string()).unwrap_or_default());
}
