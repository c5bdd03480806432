//! A run's nodes and their bill, in words and as panels.

use crate::base::text::{self, count, number};
use crate::render::time_chart::{Panel, Role};
use crate::render::times::span;
use crate::results::history::NodeHistory;
use crate::results::summary::{NodeFigures, binding};
use crate::results::{Summary, Track};
use crate::scenario::Plan;
use std::collections::BTreeMap;

/// So many instance types get a line of their own, and so many pools a line of text.
const MOST_TYPES: usize = 6;
const MOST_POOLS: usize = 4;
/// How the titles of the panels begin.
pub(crate) const COUNTS: &str = "Nodes";
pub(crate) const BILL: &str = "The bill, an hour";

/// What became of the nodes, for a run in which no workload has a load or an autoscaler.
pub(crate) fn verdict(nodes: &NodeFigures) -> String {
    let total: u32 = nodes.final_nodes.values().sum();
    let price = nodes.final_hourly_cost.map(|cost| format!(", at {} an hour", number(cost))).unwrap_or_default();
    let pending = match nodes.final_pending {
        0 => "every pod has one".to_owned(),
        pods => format!("{} still Pending", count(pods, "pod")),
    };
    format!("{} at the end{price}; {pending}", count(total, "node"))
}

/// Labelled lines. There are none without a cluster.
pub(super) fn lines(plan: &Plan, summary: &Summary) -> Vec<(&'static str, String)> {
    let (Some(nodes), Some(cluster)) = (&summary.nodes, &plan.cluster) else { return Vec::new() };
    let (figures, mut lines) = (&summary.figures, Vec::new());
    if let Some((cost, monthly)) = nodes.node_cost.zip(nodes.monthly_node_cost) {
        let split = split(nodes).map(|split| format!(": {split}")).unwrap_or_default();
        lines.push(("Bill", format!("{}, or {} a month{split}", number(cost), number(monthly))));
    }
    let waiting = match figures.pending_seconds {
        0.0 => "no pod waited for one".to_owned(),
        seconds if plan.services.len() == 1 => format!("pods waited for one for {}", span(seconds)),
        _ => {
            let longest = summary.workloads.values().map(|own| own.pending_seconds).fold(0.0, f64::max);
            format!("one workload's pods waited for one for {} in all", span(longest))
        }
    };
    let (peak, hours) = (summary.peak_nodes.unwrap_or(0), number(summary.node_hours.unwrap_or(0.0)));
    let evictions = count(figures.evictions.unwrap_or(0), "eviction");
    lines.push(("Nodes", format!("up to {peak}, {hours} node-hours, {evictions}; {waiting}")));
    if cluster.catalog.types.len() > 1 && !nodes.final_nodes.is_empty() {
        let types = nodes.final_nodes.iter().map(|(name, count)| format!("{count} {}", text::printable(name)));
        lines.push(("Types", format!("{} at the end", text::list(types))));
    }
    let mut pools: Vec<_> = nodes.pools.iter().filter(|(_, pool)| pool.requested.len() > 2).collect();
    pools.sort_by(|a, b| b.1.node_cost.unwrap_or(b.1.node_hours).total_cmp(&a.1.node_cost.unwrap_or(a.1.node_hours)));
    for (place, (name, pool)) in pools.into_iter().take(MOST_POOLS).enumerate() {
        lines.push((
            if place == 0 { "Pools" } else { "" },
            format!("{}: {}", text::printable(name), what_binds(&pool.requested)),
        ));
    }
    lines
}

/// `40% used, 35% requested but idle, 25% unrequested`.
pub(crate) fn split(nodes: &NodeFigures) -> Option<String> {
    let all = nodes.node_cost.filter(|cost| *cost > 0.0)?;
    let [idle, unrequested] =
        [nodes.idle_node_cost?, nodes.unrequested_node_cost?].map(|part| (100.0 * part / all).round());
    let rest = 100.0 - idle - unrequested;
    Some(match nodes.idle_node_cost? {
        0.0 => format!("{rest}% requested, {unrequested}% unrequested"),
        _ => format!("{rest}% used or not known to be idle, {idle}% idle, {unrequested}% unrequested"),
    })
}

/// `memory binds (requested: memory 92%, cpu 41%)`.
pub(crate) fn what_binds(requested: &BTreeMap<String, f64>) -> String {
    let mut shares: Vec<_> = requested.iter().collect();
    shares.sort_by(|a, b| b.1.total_cmp(a.1));
    let shares = text::list(shares.into_iter().map(|(name, share)| format!("{} {:.0}%", noun(name), 100.0 * share)));
    format!("{} (requested: {shares})", binding(requested).map_or("no resource binds".to_owned(), binds))
}

pub(crate) fn binds(resource: &str) -> String {
    format!("{} {}", noun(resource), if resource == "pods" { "bind" } else { "binds" })
}

fn noun(resource: &str) -> String {
    if resource == "pods" { "pod slots".to_owned() } else { text::printable(resource).into_owned() }
}

/// It has no series without a cluster.
pub(crate) fn counts(plan: &Plan, history: &NodeHistory) -> Panel {
    let outline = |track: &Track| track.pieces().iter().map(|it| (it.end, it.mean.to_bits())).collect::<Vec<_>>();
    let mut panel = Panel { remarks: history.remarks(), ..Panel::of_counts(COUNTS) };
    panel = panel.with("nodes", Role::Given, history.joined.clone());
    let Some(cluster) = plan.cluster.as_ref().filter(|_| history.by_type.len() > 1) else {
        let others = [
            ("with those on order", Role::Wanted, &history.with_ordered),
            ("schedulable", Role::Set, &history.schedulable),
        ];
        let others = others.into_iter().filter(|(.., track)| outline(track) != outline(&history.joined));
        return others.fold(panel, |panel, (label, role, track)| panel.with(label, role, track.clone()));
    };
    let mut types: Vec<_> =
        history.by_type.iter().map(|(index, track)| (track.sliced(1)[0].mean, *index, track)).collect();
    types.sort_by(|a, b| b.0.total_cmp(&a.0));
    if types.len() > MOST_TYPES {
        panel.title = format!("{COUNTS}, with the {MOST_TYPES} most used of {} types", types.len());
    }
    for (place, (_, index, track)) in types.into_iter().take(MOST_TYPES).enumerate() {
        panel = panel.with(&cluster.catalog.types[index], Role::Variant(place + 1), track.clone());
    }
    panel
}

/// It has no series without prices. The gaps between the lines are what is unrequested, and what is idle.
pub(super) fn bill(summary: &Summary, history: &NodeHistory) -> Panel {
    let panel = Panel::new(BILL).with("all nodes", Role::Given, history.bill.clone()).with(
        "requested",
        Role::Ready,
        history.requested.clone(),
    );
    let knows_use = summary.nodes.as_ref().and_then(|nodes| nodes.idle_node_cost).is_some_and(|idle| idle > 0.0);
    if knows_use { panel.with("used, or not known to be idle", Role::Set, history.used.clone()) } else { panel }
}
