//! One workload's page: its recorded, simulated and advised replicas, its trouble, and the change.

use super::evidence::{self, PAST_CHANGES, past_changes};
use crate::base::{Millis, Result, text};
use crate::render::blocks::Verdict;
use crate::render::configuration;
use crate::render::html::{Bookmark, Link, Report, Section};
use crate::render::output::Artifact;
use crate::render::time_chart::{Mark, Panel, Role, TimeChart};
use crate::render::times::{instant, span};
use crate::results::Track;
use crate::scenario::Plan;
use crate::study::fit::replicas_of;
use crate::study::fleet::{Finding, HISTORY, Judged, PastChange, SCENARIO};
use crate::views::advice::settings_in_brief;
use crate::views::changes;
use crate::views::run::chart::{load_titles, with_schedule};

pub(super) fn report(finding: &Finding, judged: &Judged) -> Result<Report> {
    let plan = judged.today.plan()?;
    let mut sections = vec![
        Section::timeline("History", &chart(finding, judged, &plan)),
        Section::moments("Trouble (choose one to zoom in)", troubles(judged, &plan)),
    ];
    sections.extend(evidence::sections(finding));
    sections.push(Section::table(PAST_CHANGES, past_changes([finding])));
    if let Some(changes) = &finding.changes {
        // Whole manifests would lack what Prometheus does not hold.
        sections.extend(changes::patches(changes, &changes.caveats(&finding.settings, judged.today.baseline())));
    }
    let mut links = vec![Link::new("← All workloads", format!("../../{}", Artifact::Html.file_name()))];
    links.extend(finding.changes.iter().flat_map(changes::files).map(Link::to));
    links.extend([SCENARIO, HISTORY].map(Link::to));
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
            details: advice.collect(),
        },
        links,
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
        .with("min", Role::Guide, judged.signs.min.clone())
        .with("max", Role::Guide, judged.signs.max.clone())
        .with("recorded", Role::Given, judged.signs.replicas.clone())
        .with("simulated, as it is now", Role::Set, simulated(plan));
    if let Some(advised) = &judged.advised_plan {
        replicas = replicas.with("advised", Role::Attempts, simulated(advised));
    }
    for (name, track) in &judged.signs.troubles {
        replicas = replicas.with_strip(*name, Role::Trouble, track.clone());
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

/// The longest stretch of each kind of trouble.
fn troubles(judged: &Judged, plan: &Plan) -> Vec<Bookmark> {
    let mut bookmarks = Vec::new();
    for (name, track) in &judged.signs.troubles {
        let mut stretches = track.pieces();
        stretches.retain(|piece| piece.high > 0.0);
        let Some(longest) = stretches.iter().max_by_key(|piece| piece.end - piece.start) else { continue };
        let seconds: f64 = stretches.iter().map(|piece| piece.mean * (piece.end - piece.start).as_secs()).sum();
        let (times, start) = (text::count(stretches.len(), "time"), instant(plan, longest.start.as_secs()));
        let detail = format!("{times}, for {} in all; the longest from {start}", span(seconds));
        bookmarks.push(Bookmark { start: longest.start, end: longest.end, title: (*name).to_owned(), detail });
    }
    bookmarks
}
