//! The configurations' replicas on one time axis, with the overloads of each.

use crate::base::text;
use crate::document::Node;
use crate::render::figures;
use crate::render::time_chart::{Panel, Role, TimeChart};
use crate::results::Track;
use crate::results::history::{Remark, ServiceHistory};
use crate::scenario::ServicePlan;
use crate::study::comparison::Entry;
use crate::views::run::chart::peak;
use crate::views::run::{self, chart, summary};

const MOST_WORKLOADS: usize = 3;
/// Each configuration has a panel with its reasons for one workload, and for more while there are at most so many.
const MOST_OWN_PANELS: usize = 12;

/// The baseline comes first.
pub(crate) fn overlay(entries: &[Entry]) -> TimeChart {
    let plan = &entries[0].configuration.plan;
    let mut panels = Vec::new();
    panels.extend([bills(entries), nodes(entries)].into_iter().filter(|panel| !panel.series.is_empty()));
    let shown = most_affected(entries);
    for service in &shown {
        let named = |panel| chart::about(plan, service, panel);
        panels.extend(service_panels(entries, service).into_iter().map(named));
    }
    let selection = match plan.services.len() - shown.len() {
        0 => String::new(),
        _ => format!(" · the {} that differ most", shown.len()),
    };
    TimeChart {
        title: plan.name.clone(),
        subtitle: format!("{} · {}{selection}", question(entries), summary::subject(plan)),
        duration: entries.iter().map(|entry| entry.configuration.plan.duration).max().unwrap_or_default(),
        start: plan.start,
        panels,
        marks: chart::marks(plan),
    }
}

/// It has no series without prices, or where all pay the same.
fn bills(entries: &[Entry]) -> Panel {
    let bill = |entry: &Entry| entry.summary.nodes.as_ref().and_then(|nodes| nodes.node_cost);
    let differ = entries.iter().any(|entry| bill(entry) != bill(&entries[0]));
    entries.iter().enumerate().filter(|_| differ).fold(Panel::new(run::nodes::BILL), |panel, (index, entry)| {
        panel.with(&entry.configuration.name, Role::Variant(index), entry.history.nodes.bill.clone())
    })
}

/// One cluster if all have the same, else each one's.
fn nodes(entries: &[Entry]) -> Panel {
    if entries.iter().all(|entry| entry.summary.node_hours == entries[0].summary.node_hours) {
        return run::nodes::counts(&entries[0].configuration.plan, &entries[0].history.nodes);
    }
    entries.iter().enumerate().fold(Panel::of_counts("Nodes"), |panel, (index, entry)| {
        panel.with(&entry.configuration.name, Role::Variant(index), entry.history.nodes.joined.clone())
    })
}

/// `downWindow: 300 in the baseline, against 120, 600`, where all variants change that one value.
fn question(entries: &[Entry]) -> String {
    let single_change = || {
        let changes = entries[1..].iter().map(|entry| entry.configuration.changes.split_once('='));
        let (paths, values): (Vec<_>, Vec<_>) = changes.collect::<Option<_>>()?;
        let is_single = |path: &&str| *path == paths[0] && *path != "manifests";
        if !paths.iter().all(is_single) || values.iter().any(|value| value.contains([' ', '[', '{'])) {
            return None;
        }
        let mut pairs =
            entries[0].configuration.draft.autoscalers.iter().zip(&entries.get(1)?.configuration.draft.autoscalers);
        let before = pairs.find_map(|(before, after)| replaced(&before.spec, &after.spec))?;
        Some(format!("{}: {before} in the baseline, against {}", paths[0], text::list(values)))
    };
    single_change().unwrap_or_else(|| text::count(entries.len(), "configuration"))
}

/// The first value of `before` that is another in `after`.
fn replaced<'a>(before: &'a Node, after: &Node) -> Option<&'a str> {
    let entries = before.entries().iter().filter_map(|(key, value)| Some((value, after.get(key)?)));
    let mut inner = entries.chain(before.items().iter().zip(after.items()));
    before.text().filter(|_| before != after).or_else(|| inner.find_map(|(before, after)| replaced(before, after)))
}

/// The overlay, then a panel for each configuration that tells its decisions under the pointer.
pub(super) fn with_reasons(entries: &[Entry]) -> TimeChart {
    let mut figure = overlay(entries);
    let workloads = (MOST_OWN_PANELS / entries.len()).max(1);
    let own = most_affected(entries).into_iter().take(workloads).flat_map(|service| {
        histories(entries, service).map(move |(_, entry, history)| {
            let title = format!("{} · {}: its decisions", entry.configuration.name, service.name);
            let arguments = entry.configuration.arguments.clone();
            Panel { subject: title.clone(), title, arguments, ..chart::replicas(history) }
                .shaded("overloaded", history.overloaded.clone())
        })
    });
    figure.panels.extend(own);
    figure
}

/// The baseline's workloads whose cost or overload the variants change most.
fn most_affected(entries: &[Entry]) -> Vec<&ServicePlan> {
    let effect = |service: &ServicePlan| -> f64 {
        let each = entries.iter().filter_map(|entry| entry.summary.workloads.get(&service.name));
        let hours: Vec<_> = each.map(|figures| (figures.pod_hours, figures.overloaded_seconds / 3600.0)).collect();
        hours.iter().map(|(paid, short)| (paid - hours[0].0).abs() + (short - hours[0].1).abs()).sum()
    };
    let mut services: Vec<_> = entries[0].configuration.plan.services.iter().collect();
    services.sort_by(|a, b| effect(b).total_cmp(&effect(a)));
    services.truncate(MOST_WORKLOADS);
    services
}

fn histories<'a>(
    entries: &'a [Entry],
    service: &'a ServicePlan,
) -> impl Iterator<Item = (Role, &'a Entry, &'a ServiceHistory)> {
    entries.iter().enumerate().filter_map(|(index, entry)| {
        Some((Role::Variant(index), entry, &entry.history.services[entry.configuration.plan.place_of(&service.name)?]))
    })
}

fn service_panels(entries: &[Entry], service: &ServicePlan) -> Vec<Panel> {
    let each = || histories(entries, service);
    let overlaid = |panel: Panel, track: fn(&ServiceHistory) -> &Track| {
        each()
            .fold(panel, |panel, (role, entry, past)| panel.with(&entry.configuration.name, role, track(past).clone()))
    };
    let (rate, amount) = chart::load_titles(service.unit);
    let mut panels = Vec::new();
    if let Some((_, baseline, history)) = each().next().filter(|(.., history)| peak(&history.load) > 0.0) {
        let offered = |entry: &Entry| entry.summary.workloads[&service.name].requests;
        panels.push(if each().all(|(_, entry, _)| (offered(entry) / offered(baseline) - 1.0).abs() < 1e-6) {
            Panel::new(rate).with("load", Role::Given, history.load.clone())
        } else {
            overlaid(Panel::new(rate), |history| &history.load)
        });
    }
    let mut replicas = Panel::of_counts("Replicas");
    for (role, entry, history) in each() {
        let label =
            format!("{}: {}", entry.configuration.name, figures::in_brief(&entry.summary.workloads[&service.name]));
        replicas = replicas.with(label, role, history.replicas.clone());
        let actions = history.remarks().into_iter().filter(|remark| remark.is_action);
        let series = replicas.series.len().checked_sub(1);
        replicas.remarks.extend(actions.map(|it| Remark {
            text: format!("{}: {}", entry.configuration.name, it.text),
            series,
            ..it
        }));
    }
    // Several would look alike, so only the last configuration that has a schedule shows it.
    let scheduled = entries.iter().map(|entry| &entry.configuration).rev().find_map(|it| {
        let own = &it.plan.services[it.plan.place_of(&service.name)?];
        own.config.follows_the_clock().then_some((it, own))
    });
    if let Some((configuration, own)) = scheduled {
        let label = format!("{}: scheduled minimum", configuration.name);
        replicas = chart::with_schedule(replicas, &label, &configuration.plan, own);
    }
    replicas.remarks.sort_by_key(|remark| remark.at);
    panels.push(replicas);
    if let Some((.., timed)) = each().find(|(.., history)| peak(&history.clients.percentiles[3]) > 0.0) {
        let title =
            if timed.clients.is_llm { "p99 of the time to the first token" } else { "p99 of the served requests" };
        let p99 = chart::latency(title, &timed.clients);
        panels.push(overlaid(p99, |history| &history.clients.percentiles[3]));
    }
    if each().any(|(_, entry, _)| entry.summary.workloads[&service.name].attempts_per_request > 1.0) {
        panels.push(overlaid(Panel::new("Attempts a second, with retries"), |history| &history.clients.attempts));
        panels.push(overlaid(Panel::new("Failed a second"), |history| &history.clients.failed));
    }
    if each().any(|(.., history)| peak(&history.overloaded) > 0.0) {
        let strips = each().fold(Panel::new("Overloaded"), |panel, (role, entry, history)| {
            panel.with_strip(&entry.configuration.name, role, history.overloaded.clone())
        });
        if service.config.serving.timeout > chart::QUEUE_PATIENCE {
            panels.push(overlaid(Panel::new(amount), |history| &history.backlog));
        }
        panels.push(strips);
    }
    panels
}
