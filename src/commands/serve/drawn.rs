//! What the page shows of a run: the workload's chart and figures, and what there is to copy.

use super::change;
use super::subject::{State, Subject};
use crate::base::{Error, Result};
use crate::commands::check;
use crate::commands::run::Run;
use crate::render::blocks::{Table, Verdict};
use crate::render::html::TimelineData;
use crate::render::time_chart::{Panel, Role, Series, TimeChart};
use crate::results::figure::Figure;
use crate::scenario::Scenario;
use crate::views::run::{chart, nodes, report, summary};
use serde::Serialize;
use serde_json::{Value, json};

/// Fewer than a report has, since they are sent at each move of a slider.
const MOST_PIECES: usize = 12_000;
const SHOWN: &[Figure] = &[
    Figure::MONTHLY_NODE_COST,
    Figure::MONTHLY_COST,
    Figure::NODE_HOURS,
    Figure::RESOURCE_HOURS,
    Figure::GPU_HOURS,
    Figure::POD_HOURS,
    Figure::PEAK_REPLICAS,
    Figure::OVERLOADED,
    Figure::FAILED_PERCENT,
    Figure::P99,
    Figure::P99_FIRST_TOKEN,
    Figure::MEAN_TOKEN,
    Figure::SLOW,
    Figure::REVERSALS,
    Figure::EVICTIONS,
];

#[derive(Serialize)]
struct Drawn {
    timeline: TimelineData,
    #[serde(flatten)]
    rest: Value,
}

/// `now` is the run of `scenario`, which `state` gives. It is set against a run that has a label.
pub(super) fn to_json(
    subject: &Subject,
    state: &State,
    scenario: &Scenario,
    now: &Run,
    (label, reference): (&str, &Run),
) -> Result<String> {
    let (whole, workload) = (&subject.whole, subject.one_of_several()?);
    let mut tables = vec![("Requirements", report::requirements(&now.checks)), ("Pools", report::pools(&now.summary))];
    tables.extend(workload.map(|_| ("All workloads", report::workloads(&now.plan, &now.summary))));
    let mut verdict = report::verdict(&now.plan, &now.summary, &now.checks, workload);
    whole.add_doubts(&mut verdict)?;
    let rest = json!({
        "subtitle": summary::subject(&now.plan),
        "verdict": verdict_json(&verdict),
        "figures": figures(workload, now, reference),
        "tables": tables_json(tables),
        "summary": now.summary,
        "warnings": whole.guesses.iter().chain(&now.plan.notes.warnings).collect::<Vec<_>>(),
        "findings": check::check(scenario, &check::Request::default())?.shown,
        "manifest": change::manifests(whole, state)?,
        "command": whole.command(state)?,
    });
    let timeline = TimelineData::within(&chart(subject, now, label, reference)?, MOST_PIECES);
    Ok(serde_json::to_string(&Drawn { timeline, rest }).unwrap_or_default())
}

fn chart(subject: &Subject, now: &Run, label: &str, reference: &Run) -> Result<TimeChart> {
    let histories = now.history.as_ref().zip(reference.history.as_ref());
    let (history, before) = histories.ok_or_else(|| Error::new("the run kept no history"))?;
    let mut chart = chart::of_run(&now.plan, &now.summary, history, usize::MAX);
    chart.panels.retain(|panel| panel.subject == subject.name || panel.subject.is_empty());
    // What the controls move comes first, each with what it is compared with.
    let mut first = Vec::new();
    for (title, previous) in [
        ("Replicas", &before.services[subject.service].replicas),
        (nodes::COUNTS, &before.nodes.joined),
        (nodes::BILL, &before.nodes.bill),
    ] {
        let is_it = |panel: &Panel| panel.title.rsplit(" · ").next().is_some_and(|own| own.starts_with(title));
        if let Some(place) = chart.panels.iter().position(is_it) {
            let mut panel = chart.panels.remove(place);
            panel.series.insert(0, Series::new(label, Role::Previous, previous.clone()));
            first.push(panel);
        }
    }
    chart.panels.splice(..0, first);
    Ok(chart)
}

fn figures(workload: Option<&str>, now: &Run, reference: &Run) -> Vec<Value> {
    // Pod-hours tell the cost only while the pods keep their size.
    let cost = Figure::of_cost(&reference.summary, [&now.summary]);
    let mut figures = Vec::new();
    for figure in SHOWN.iter().filter(|figure| **figure != Figure::RESOURCE_HOURS || **figure == cost) {
        let [from, to] = [reference, now].map(|run| figure.of_one_or_all(&run.summary, workload));
        if !to.is_nan() {
            figures.push(json!({
                "label": figure.label, "value": figure.written(to), "was": figure.written(from),
                "change": figure.change(from, to), "isWorse": to > from,
            }));
        }
    }
    figures
}

pub(super) fn verdict_json(verdict: &Verdict) -> Value {
    json!({"tone": verdict.tone.class(), "headline": verdict.headline, "details": verdict.details})
}

/// Without the empty ones.
pub(super) fn tables_json(tables: Vec<(&str, Table)>) -> Value {
    let one = |(title, table): (&str, Table)| {
        let rows: Vec<_> = table.rows.iter().map(|(tone, cells)| (tone.class(), cells)).collect();
        json!({"title": title, "header": table.header, "rows": rows})
    };
    tables.into_iter().filter(|(_, table)| !table.rows.is_empty()).map(one).collect()
}
