//! How a traffic file was read, for the terminal and as JSON.

use super::Traffic;
use crate::base::{Assumption, Millis, Warning, text};
use crate::commands::Answer;
use crate::load::{Measured, Per, Trace};
use crate::render::console::{FAINT, Page, STRONG};
use crate::render::sparkline;
use crate::results::Track;
use serde::Serialize;

impl Answer for Traffic {
    fn page(&self) -> Page {
        let mut page = Page::default();
        for (at, trace) in self.traces.iter().enumerate() {
            describe(page.text(if at > 0 { "\n" } else { "" }), trace);
        }
        if let Some(refusal) = &self.traces[0].needs_scale {
            page.line(format_args!("\nTo simulate it, {}.", refusal.remedy().unwrap_or_default()));
        }
        match &self.written {
            Some(path) => _ = page.line(format_args!("\nWrote {}", path.display())),
            None if self.is_fetched => _ = page.line("\nNothing was saved; add `-o traffic.csv` to keep it."),
            None => {}
        }
        page
    }

    fn json(&self) -> impl Serialize {
        TraceSummary::of(&self.traces[0], &self.traces[1..])
    }

    fn warnings(&self) -> Vec<&Warning> {
        self.traces.iter().flat_map(|trace| &trace.notes.warnings).collect()
    }
}

/// The document of `trace --json`.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct TraceSummary<'a> {
    form: &'a str,
    column: &'a str,
    unit: &'static str,
    per: String,
    step_seconds: f64,
    samples: usize,
    start: Option<String>,
    duration_seconds: f64,
    gaps: usize,
    longest_gap_seconds: f64,
    peak: f64,
    peak_at_seconds: f64,
    mean: f64,
    assumptions: &'a [Assumption],
    warnings: &'a [Warning],
    /// The second and later queries.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    others: Vec<TraceSummary<'a>>,
}

impl<'a> TraceSummary<'a> {
    fn of(trace: &'a Trace, others: &'a [Trace]) -> Self {
        let (peak_at, peak) = peak(trace);
        Self {
            form: &trace.form,
            column: &trace.column,
            unit: unit(trace),
            per: trace.per.to_string(),
            step_seconds: trace.step.as_secs(),
            samples: trace.samples,
            start: trace.start.map(|start| start.to_string()),
            duration_seconds: trace.duration.as_secs(),
            gaps: trace.gaps.len(),
            longest_gap_seconds: longest_gap(trace).as_secs(),
            peak,
            peak_at_seconds: peak_at.as_secs(),
            mean: trace.mean(),
            assumptions: &trace.notes.assumptions,
            warnings: &trace.notes.warnings,
            others: others.iter().map(|other| Self::of(other, &[])).collect(),
        }
    }
}

fn describe(page: &mut Page, trace: &Trace) {
    let (peak_at, peak) = peak(trace);
    let amount = |value| format!("{} {}", text::number(value), unit(trace)).trim_end().to_owned();
    let values = match trace.per {
        Per::SECOND => "taken as they are".to_owned(),
        Per::Period(period) => format!("amounts per {period}, divided by {}", text::number(period.as_secs())),
        Per::Sample => format!("counts in each {}, divided by {}", trace.step, text::number(trace.step.as_secs())),
        Per::Row => format!("a row for each request, counted in each {}", trace.step),
        Per::Counter => "a running total, of which the increase is taken".to_owned(),
    };
    let samples = text::number(trace.samples as f64);
    let samples =
        if trace.per == Per::Row { format!("{samples} rows") } else { format!("{samples}, every {}", trace.step) };
    let span = match trace.start {
        Some(_) => format!("{}, from {} to {}", trace.duration, trace.label(Millis::ZERO), trace.label(trace.duration)),
        None => trace.duration.to_string(),
    };
    let gaps = match trace.gaps.len() {
        0 => "none".to_owned(),
        count => format!("{}, the longest {}", text::number(count as f64), longest_gap(trace)),
    };
    page.styled(STRONG, text::printable(&trace.column)).line(format_args!(" ({})", trace.form));
    for (label, fact) in [
        ("values", values),
        ("samples", samples),
        ("span", span),
        ("gaps", gaps),
        ("peak", format!("{} at {}", amount(peak), trace.label(peak_at))),
        ("mean", amount(trace.mean())),
    ] {
        page.styled(FAINT, format_args!("  {label:9}")).line(fact);
    }
    page.line("");
    let gaps = Track::of(trace.duration, trace.gaps.iter().flat_map(|gap| [(gap.start, 1.0), (gap.end, 0.0)]));
    sparkline::draw(page, &Track::of(trace.duration, trace.steps.points().iter().copied()), Some(("gaps", &gaps)));
    if !trace.notes.assumptions.is_empty() {
        page.heading("Assumed");
    }
    for assumption in &trace.notes.assumptions {
        page.line(format_args!("  {assumption}"));
    }
}

fn unit(trace: &Trace) -> &'static str {
    match trace.measure {
        Measured::Amount => "per second",
        Measured::Level => "",
        Measured::Cores => "cores",
        Measured::Percent => "percent",
        Measured::Bytes => "bytes or bits",
        Measured::Seconds => "seconds",
    }
}

/// The first time at which it is highest.
fn peak(trace: &Trace) -> (Millis, f64) {
    trace.steps.points().iter().fold((Millis::ZERO, 0.0), |peak, point| if point.1 > peak.1 { *point } else { peak })
}

fn longest_gap(trace: &Trace) -> Millis {
    trace.gaps.iter().map(|gap| gap.end - gap.start).max().unwrap_or_default()
}
