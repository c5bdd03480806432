//! Cost and risk as words and table cells, for comparisons, sweeps and tuning.

use super::blocks::Tone;
use super::csv::CsvWriter;
use super::times::{latency, span};
use crate::base::text::number;
use crate::results::Summary;
use crate::results::figure::{Figure, Unit, difference};
use crate::results::gate::Check;
use crate::results::summary::Figures;
use crate::scenario::{CORES_A_GPU, GIB_A_CORE};
use std::io::Write;

impl Figure {
    /// Returns the figures to show in a table of runs that are ranked by `cost`, with the costs first.
    pub(crate) fn shown_for(summary: &Summary, cost: Self) -> Vec<Self> {
        let is_telling = |figure: &Self| match figure {
            _ if [Self::CORE_HOURS, Self::GIB_HOURS].contains(figure) => {
                ![Self::POD_HOURS, Self::GPU_HOURS].contains(&cost) && figure.of(summary) > 0.0
            }
            _ if [Self::RESOURCE_HOURS, Self::SHORTFALL].contains(figure) => cost == *figure,
            _ if [Self::P50, Self::P90, Self::P95, Self::WORST_FAILED, Self::WORST_SLOW].contains(figure) => false,
            _ if [Self::P90_FIRST_TOKEN, Self::P95_FIRST_TOKEN, Self::WORST_FIRST_TOKEN].contains(figure) => false,
            _ if *figure == Self::DEVICE_HOURS => summary.figures.device_hours != summary.figures.gpu_hours,
            _ if *figure == Self::ATTEMPTS => figure.of(summary) > 1.0,
            _ => !figure.is_of_service || summary.figures.requests > 0.0,
        };
        let defined = Self::COMPARED.iter().copied().filter(|figure| !figure.of(summary).is_nan());
        let mut shown: Vec<_> = defined.filter(is_telling).collect();
        shown.sort_by_key(|figure| {
            (![Self::NODE_COST, Self::MONTHLY_NODE_COST].contains(figure), figure.unit != Unit::Paid)
        });
        shown
    }

    /// People know what a month costs, and not what a run does.
    pub(crate) fn in_a_headline(self) -> Self {
        let pairs = [(Self::COST, Self::MONTHLY_COST), (Self::NODE_COST, Self::MONTHLY_NODE_COST)];
        pairs.into_iter().find(|(figure, _)| *figure == self).map_or(self, |(_, monthly)| monthly)
    }

    /// How this measure of cost is made up, if that needs saying.
    pub(crate) fn ratio(self, summary: &Summary) -> Option<String> {
        let gpu = summary.figures.device_hours.map(|_| format!(", and a GPU as {CORES_A_GPU}")).unwrap_or_default();
        (self == Self::RESOURCE_HOURS).then(|| {
            format!("Pods differ in size, so cost is resource-hours: a core counts as 1, a GiB as 1/{GIB_A_CORE}{gpu}")
        })
    }

    /// Returns the label with its unit, for an axis of bare numbers.
    pub(crate) fn axis_title(self) -> String {
        match self.unit {
            Unit::Seconds if self == Self::OVERLOADED => format!("seconds {}", self.label),
            Unit::Seconds | Unit::Latency => format!("{}, seconds", self.label),
            Unit::Percent => format!("% {}", self.label.trim_end_matches(" share")),
            Unit::Paid | Unit::Plain => self.label.to_owned(),
        }
    }

    pub(crate) fn written(self, value: f64) -> String {
        match self.unit {
            _ if value.is_nan() => "-".to_owned(),
            Unit::Seconds => span(value),
            Unit::Latency => latency(value),
            Unit::Percent if value > 0.0 && value < 1e-6 => "<0.000001%".to_owned(),
            Unit::Plain if value > 0.0 && value < 1e-4 => "<0.0001".to_owned(),
            Unit::Percent => number(value) + "%",
            Unit::Paid | Unit::Plain => number(value),
        }
    }

    /// `12.3 pod-hours`, or `a node bill of 12.3`.
    pub(crate) fn with_label(self, value: f64) -> String {
        let value = self.written(value);
        if self == Self::NODE_COST { format!("a {} of {value}", self.label) } else { format!("{value} {}", self.label) }
    }

    /// `+12%` for what is paid for, else the amount; `None` if they are equal.
    pub(crate) fn change(self, from: f64, to: f64) -> Option<String> {
        let change = Some(difference(from, to)).filter(|change| change.abs() > 0.0)?;
        let size = match self.unit {
            Unit::Paid if from > 0.0 => number(100.0 * change.abs() / from) + "%",
            Unit::Percent => number(change.abs()),
            _ => self.written(change.abs()),
        };
        Some(format!("{}{size}", if change > 0.0 { '+' } else { '-' }))
    }
}

/// `12.3 pod-hours, 0.4% failed`, or whatever says most about the service.
pub(crate) fn in_brief(figures: &Figures) -> String {
    format!("{} pod-hours, {}", number(figures.pod_hours), service_in_brief(figures))
}

/// How the requests fared.
pub(crate) fn service_in_brief(figures: &Figures) -> String {
    let service = if figures.failed_percent > 0.0 {
        format!("{}% failed", number(figures.failed_percent))
    } else if let Some(p99) = figures.p99_first_token_seconds {
        format!("p99 first token {}", latency(p99))
    } else if figures.overloaded_seconds > 0.0 {
        format!("none failed, {} overloaded", span(figures.overloaded_seconds))
    } else if figures.requests > 0.0 {
        "never overloaded".to_owned()
    } else {
        format!("{} to {} replicas", figures.lowest_replicas, figures.peak_replicas)
    };
    let p99 = figures.p99_latency_seconds.map(|p99| format!(", p99 {}", latency(p99))).unwrap_or_default();
    service + &p99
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

/// Returns the figures in a CSV with a row for each configuration. They are the same for any scenario.
fn columns() -> impl Iterator<Item = Figure> {
    let movement = [Figure::MEAN_REPLICAS, Figure::AT_MAX, Figure::SCALE_UPS, Figure::SCALE_DOWNS];
    Figure::COMPARED.iter().copied().chain(movement)
}

/// Returns the header of that CSV. `own` names a further column to put after `met`.
pub(crate) fn csv_columns(own: Option<&'static str>) -> impl Iterator<Item = &'static str> {
    columns().map(|figure| figure.key).chain(["met"]).chain(own)
}

pub(crate) fn csv_cells(csv: &mut CsvWriter<impl Write>, summary: &Summary, checks: &[Check], own: Option<&str>) {
    columns().for_each(|figure| _ = csv.number(figure.of(summary)));
    csv.text(&checks.iter().map(|check| check.met).min().map(|met| met.to_string()).unwrap_or_default());
    own.into_iter().for_each(|verdict| _ = csv.text(verdict));
}
