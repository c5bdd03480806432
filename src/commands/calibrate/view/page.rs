//! The chart of a backtest, and its report.

use super::{SCORE_HEADER, backtests, periods, range, score_rows, status, track, verdict};
use crate::base::Millis;
use crate::render::blocks::{Table, Tone, Verdict};
use crate::render::configuration::can_be_shared;
use crate::render::html::{Link, Report, Section};
use crate::render::time_chart::{Mark, Panel, Role, TimeChart};
use crate::results::Track;
use crate::study::fit::{Calibration, Estimate, Standing};
use crate::views::changes;
use crate::views::run::chart::load_titles;

pub(super) fn chart(result: &Calibration) -> TimeChart {
    let (history, duration) = (&result.history, result.history.span.end);
    let load = Panel::new(load_titles(result.unit).0);
    let mut panels = vec![load.with("load", Role::Given, track(result, &history.load))];
    for (title, backtest) in backtests(result) {
        let is_cpu = result.cpu.as_ref().is_some_and(|cpu| std::ptr::eq(cpu, backtest));
        let mut panel = if is_cpu { Panel::new(title) } else { Panel::of_counts(title) };
        if let Some(recorded) = &backtest.recorded {
            panel = panel.with("recorded", Role::Given, track(result, recorded));
        }
        if is_cpu {
            let edges = result.saturated.iter().flat_map(|time| [(time.start, 1.0), (time.end, 0.0)]);
            panel = panel.shaded("saturated", Track::of(duration, std::iter::once((Millis::ZERO, 0.0)).chain(edges)));
        }
        panels.push(panel.with("simulated", Role::Set, track(result, &backtest.simulated)));
    }
    TimeChart {
        title: format!("{}: the model against its history", result.workload),
        subtitle: verdict(result).1,
        duration,
        start: result.plan.start,
        panels,
        marks: vec![Mark { at: history.split, label: "held out from here".to_owned() }],
    }
}

pub(super) fn report(result: &Calibration, chart: &TimeChart, scenario: &str) -> Report {
    let (tone, headline) = verdict(result);
    let value = |estimate: &Estimate| {
        let tone = if estimate.standing == Standing::Unsettled { Tone::Caution } else { Tone::Plain };
        let value = estimate.value().unwrap_or_else(|| status(estimate).to_owned());
        let range = range(estimate).map(|(low, high)| format!("{low} to {high}")).unwrap_or_default();
        (tone, vec![estimate.key.clone(), value, range, estimate.reason.clone()])
    };

    let values = Table::new(["key", "value", "range", "why"], result.estimates.iter().map(value).collect());
    let scores = Table::new(SCORE_HEADER, score_rows(result).into_iter().map(|row| (Tone::Plain, row)).collect());
    Report {
        title: chart.title.clone(),
        subtitle: periods(result),
        verdict: Verdict { tone, headline, details: Vec::new() },
        warnings: result.notes.warnings.clone(),
        sections: vec![
            Section::table("Values", values),
            Section::timeline("Backtest", chart),
            Section::table("Mean error in the time held out", scores),
            changes::section(super::SCENARIO, can_be_shared(scenario).then(|| scenario.to_owned()), &[])
                .with_link(Link::to(super::SCENARIO)),
        ],
        assumptions: result.notes.assumptions.clone(),
        ..Report::default()
    }
}
