//! One workload's page: its recorded, simulated and advised replicas, and the change.

use crate::base::Millis;
use crate::render::blocks::Verdict;
use crate::render::configuration;
use crate::render::html::{Report, Section};
use crate::render::time_chart::{Panel, Role, TimeChart};
use crate::results::Track;
use crate::scenario::Setting;
use crate::study::fit::{Column, replicas_of};
use crate::study::fleet::{Finding, Judged};
use crate::views::run::chart::load_titles;

pub(super) fn report(finding: &Finding, judged: &Judged) -> Report {
    let (tested, advice) = (&judged.tested, judged.advice.as_ref());
    let calibration = &tested.calibration;
    let (history, duration) = (&calibration.history, calibration.plan.duration);
    let track =
        |column: &Column| Track::of(duration, column.outline().into_iter().map(|(at, it)| (at.max(Millis::ZERO), it)));
    let mut replicas = Panel::of_counts("Replicas");
    if let Some(recorded) = &history.replicas {
        replicas = replicas.with("recorded", Role::Given, track(recorded));
    }
    replicas = replicas.with("simulated, as it is", Role::Set, track(&calibration.replicas.simulated));
    if let Some(advice) = advice {
        replicas = replicas.with(
            "advised",
            Role::Pressure,
            Track::of(duration, replicas_of(advice.plan()).points().iter().copied()),
        );
    }
    let load = Panel::new(load_titles(calibration.unit).0).with("load", Role::Given, track(&history.load));
    let chart =
        TimeChart { duration, start: calibration.plan.start, panels: vec![replicas, load], ..TimeChart::default() };

    let mut sections = vec![Section::timeline("History", &chart)];
    let mut details: Vec<_> =
        advice.iter().map(|_| format!("Advice: {}", Setting::joined(&finding.settings))).collect();
    sections.extend(finding.evidence.iter().map(|(title, table)| Section::table(*title, table.clone())));
    details.extend(advice.filter(|_| !finding.evidence.is_empty()).into_iter().flat_map(|it| it.verdict().details));
    details.extend(finding.remarks.iter().cloned());
    Report {
        title: finding.title(),
        subtitle: format!("The backtest is off by {:.2} pods on average", tested.error),
        verdict: Verdict {
            tone: finding.verdict.tone(),
            headline: format!("{}: {}", finding.verdict.word(), finding.reason),
            details,
        },
        sections,
        assumptions: calibration.plan.notes.assumptions.clone(),
        configuration: configuration::parts(calibration.scenario.baseline()),
        ..Report::default()
    }
}
