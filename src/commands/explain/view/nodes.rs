//! The nodes at one sync of a run, for a terminal and as JSON.

use super::{latest_events, section, when};
use crate::base::Millis;
use crate::base::text::{self, count};
use crate::commands::explain::{NodesMoment, WaitingPods};
use crate::controller::nodes::Catalog;
use crate::render::console::{Page, STRONG};
use crate::render::node_reasons;
use crate::scenario::Plan;
use serde_json::{Value, json};

const MOST_LINES: usize = 12;

pub(super) fn show(page: &mut Page, plan: &Plan, catalog: &Catalog, moment: &NodesMoment) {
    let size = count(moment.nodes.len(), "node");
    let cordoned = if moment.cordoned > 0 { format!(" and {} cordoned", moment.cordoned) } else { String::new() };
    page.styled(STRONG, "The cluster")
        .line(format!(" at {} has {size}, with those on order{cordoned}", when(plan, moment.time)));
    let waiting = moment.waiting.iter().take(MOST_LINES).map(|pods| {
        let name = text::printable(&plan.services[catalog.kinds[pods.kind].service].name);
        format!("{} of {name}: {}.", count(pods.count, "pod"), why_they_wait(pods, catalog))
    });
    section(page, "Why pods wait", waiting.collect());

    let mut lines = what_keeps_them(plan, catalog, moment);
    if lines.len() > MOST_LINES {
        lines.truncate(MOST_LINES);
        lines.push("--json has the reasons of the other nodes.".to_owned());
    }
    section(page, "What keeps each node", lines);
    latest_events(page, "What the nodes did last", &moment.events, moment.time);
}

/// A sentence for each reason, the commonest first.
fn what_keeps_them(plan: &Plan, catalog: &Catalog, moment: &NodesMoment) -> Vec<String> {
    let mut by_reason: Vec<(String, Vec<_>)> = Vec::new();
    for node in &moment.nodes {
        let reason = node_reasons::of_stay(node.stay, plan, catalog);
        match by_reason.iter_mut().find(|(known, _)| *known == reason) {
            Some((_, nodes)) => nodes.push((node.id, node.offering)),
            None => by_reason.push((reason, vec![(node.id, node.offering)])),
        }
    }
    by_reason.sort_by_key(|(_, nodes)| std::cmp::Reverse(nodes.len()));
    let line = |(reason, nodes): &(String, Vec<_>)| {
        format!("{}: {reason}.", text::printable(&node_reasons::named(nodes, catalog)))
    };
    by_reason.iter().map(line).collect()
}

/// The latest event, and what keeps most of the nodes.
pub(super) fn in_brief(plan: &Plan, catalog: &Catalog, moment: &NodesMoment) -> String {
    let mut sentences = what_keeps_them(plan, catalog, moment);
    sentences.truncate(2);
    sentences.extend(
        moment
            .events
            .last()
            .map(|(at, words)| format!("Last, at {}: {words}.", when(plan, at.floor_to(Millis::from_secs(1))))),
    );
    sentences.join(" ")
}

fn why_they_wait(pods: &WaitingPods, catalog: &Catalog) -> String {
    let each = pods.obstacles.iter().map(|(obstacle, nodes)| node_reasons::of_obstacle(*obstacle, *nodes, catalog));
    let obstacles = if pods.obstacles.is_empty() { "there is no node".to_owned() } else { text::list(each) };
    format!("{obstacles}; {}", node_reasons::of_wait(pods.wait))
}

pub(super) fn json(plan: &Plan, catalog: &Catalog, moment: &NodesMoment) -> Value {
    let nodes = moment.nodes.iter().map(|node| {
        let offering = &catalog.offerings[node.offering];
        json!({
            "node": node.id,
            "type": catalog.types[offering.instance_type],
            "pool": catalog.pools[offering.pool].name,
            "zone": catalog.zones[offering.zone],
            "spot": offering.is_spot,
            "pods": node.pods,
            "keptBy": node_reasons::of_stay(node.stay, plan, catalog),
        })
    });
    let pending = moment.waiting.iter().map(|pods| {
        let workload = &plan.services[catalog.kinds[pods.kind].service].name;
        json!({"workload": workload, "pods": pods.count, "reason": why_they_wait(pods, catalog)})
    });
    json!({"nodes": nodes.collect::<Vec<_>>(), "pending": pending.collect::<Vec<_>>()})
}
