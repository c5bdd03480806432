//! One workload's page: its recorded, simulated and advised replicas, and the change.

use super::evidence::{PAST_CHANGES, past_changes};
use crate::base::{Millis, Result};
use crate::render::blocks::Verdict;
use crate::render::configuration;
use crate::render::html::{Report, Section};
use crate::render::time_chart::{Mark, Panel, Role, TimeChart};
use crate::results::Track;
use crate::scenario::Plan;
use crate::study::fit::replicas_of;
use crate::study::fleet::{Finding, Judged, PastChange};
use crate::views::advice::settings_in_brief;
use crate::views::run::chart::{load_titles, with_schedule};

pub(super) fn report(finding: &Finding, judged: &Judged) -> Result<Report> {
    let plan = judged.today.plan()?;
    let mut sections = vec![Section::timeline("History", &chart(finding, judged, &plan))];
    sections.extend(finding.evidence.iter().map(|(title, table)| Section::table(*title, table.clone())));
    sections.push(Section::table(PAST_CHANGES, past_changes([finding])));
    let advice = judged.advised_plan.iter().map(|_| format!("Advice: {}", settings_in_brief(&finding.settings)));
    Ok(Report {
        title: finding.title(),
        subtitle: match &judged.tested {
            Some(tested) if tested.rested_on_minimum => "It rested on its minimum, so the model is untested".to_owned(),
            Some(tested) => format!("The backtest is off by {:.2} pods on average", tested.error),
            None => "The model could not be tested on its history".to_owned(),
        },
        verdict: Verdict {
            tone: finding.verdict.tone(),
            headline: format!("{}: {}", finding.verdict.word(), finding.reason),
            details: advice.chain(finding.details.iter().chain(&finding.remarks).cloned()).collect(),
        },
        sections,
        assumptions: plan.notes.assumptions.clone(),
        configuration: configuration::parts(judged.today.baseline()),
        ..Report::default()
    })
}

fn chart(finding: &Finding, judged: &Judged, plan: &Plan) -> TimeChart {
    let (duration, service) = (plan.duration, &plan.services[0]);
    let simulated = |plan: &Plan| Track::of(duration, replicas_of(plan).points().iter().copied());
    let mut replicas = Panel::of_counts("Replicas")
        .with("recorded", Role::Given, Track::of(duration, judged.recorded_replicas.iter().copied()))
        .with("simulated, as it is now", Role::Set, simulated(plan));
    if let Some(advised) = &judged.advised_plan {
        replicas = replicas.with("advised", Role::Attempts, simulated(advised));
    }
    let shown = judged.advised_plan.as_deref().unwrap_or(plan);
    let replicas = with_schedule(replicas, "scheduled minimum", shown, &shown.services[0]);
    let load = Track::of(duration, service.load.changes().take_while(|(time, _)| *time < duration));
    let mark = |change: &PastChange| {
        let at = Millis(change.at.as_millisecond() - plan.start?.as_millisecond());
        Some(Mark { at, label: "changed".to_owned() }).filter(|_| (Millis::ZERO..duration).contains(&at))
    };
    TimeChart {
        duration,
        start: plan.start,
        panels: vec![replicas, Panel::new(load_titles(service.unit).0).with("load", Role::Given, load)],
        marks: finding.past_changes.iter().filter_map(mark).collect(),
        ..TimeChart::default()
    }
}
