//! The input as a report shows it. Reports get passed around, so of the manifests it holds only
//! the autoscalers' specs and what a run reads of the workloads, and of a KEDA trigger nothing that
//! could be a credential.

use super::console::{BAD, FAINT, GOOD, Page};
use crate::base::{Origin, Quantity, text};
use crate::document::{Node, Source, parse};
use crate::k8s::node_pool;
use crate::k8s::schedule::{UTC, Window};
use crate::k8s::workload::{Container, Replacement, Strategy, Workload};
use crate::k8s::{AutoscalerKind, Resources};
use crate::scenario::Draft;
use std::fmt::Display;

const MOST_AUTOSCALERS: usize = 100;
/// A scenario may list points by the thousand.
const MOST_LINES: usize = 400;
const HIDDEN: &str = "(not shown)";
/// Trigger settings that the simulation reads, and that are not numbers.
const HARMLESS: [&str; 5] = ["start", "end", "timezone", "type", "mode"];

/// A name and its YAML for the scenario, each autoscaler and its workload, with every `--set` applied.
pub(crate) fn parts(draft: &Draft) -> Vec<(String, String)> {
    let mut scenario = draft.document.clone();
    scenario.remove("manifests");
    let mut parts = Vec::new();
    for autoscaler in draft.autoscalers.iter().take(MOST_AUTOSCALERS) {
        let mut spec = autoscaler.spec.clone();
        spec.get_mut("triggers").into_iter().flat_map(Node::items_mut).for_each(hide_connection);
        if let Some(windows) =
            autoscaler.windows().filter(|it| !it.is_empty() && autoscaler.kind == AutoscalerKind::Hpa)
        {
            spec.insert("schedule", Window::to_list(&windows, UTC, &spec.origin));
        }
        parts.push((format!("{} {}", autoscaler.kind, autoscaler.name), shown(&spec)));
    }
    for pool in draft.manifests.of_kind(node_pool::KIND).take(MOST_AUTOSCALERS) {
        parts.extend(pool.node.get("spec").map(|spec| (format!("NodePool {}", pool.id.name), shown(spec))));
    }
    for selected in draft.selection().unwrap_or_default().iter().take(MOST_AUTOSCALERS) {
        if let Ok(Some(workload)) = draft.manifests.workload(&selected.target) {
            parts.push((format!("{} {}, as it is read", workload.kind, workload.name), shown(&as_read(&workload))));
        }
    }
    if !scenario.entries().is_empty() {
        parts.push(("Scenario".to_owned(), shown(&scenario)));
    }
    parts
}

/// Whether a report may hold these manifests or patches whole, because nothing in them could be a credential.
pub(crate) fn can_be_shared(yaml: &str) -> bool {
    let source = Source { text: yaml.to_owned(), origin: Origin::document("the change") };
    parse(&source).is_ok_and(|parsed| !parsed.documents.iter().any(may_hold_a_credential))
}

fn may_hold_a_credential(node: &Node) -> bool {
    let is_private = |(key, value): &(String, Node)| match key.as_str() {
        "env" | "args" | "command" | "httpHeaders" => true,
        "annotations" => value.entries().iter().any(|(key, _)| names_a_secret(key)) || may_hold_a_credential(value),
        "triggers" => {
            let mut settings = value.items().iter().filter_map(|it| it.get("metadata")).flat_map(Node::entries);
            settings.any(|(key, value)| is_connection(key, value))
        }
        _ => may_hold_a_credential(value),
    };
    let is_address_or_path = |text: &str| text.contains("://") || text.starts_with('/') && text[1..].contains('/');
    node.text().is_some_and(is_address_or_path)
        || node.entries().iter().any(is_private)
        || node.items().iter().any(may_hold_a_credential)
}

/// A unified diff of the parts that differ.
pub(crate) fn difference(before: &Draft, after: &Draft) -> String {
    let (before, mut difference) = (parts(before), String::new());
    for (name, new) in parts(after) {
        let old = before.iter().find(|(known, _)| *known == name).map_or("", |(_, old)| old);
        difference += &unified(&name, &format!("{old}\n"), &(new + "\n"));
    }
    difference
}

/// Empty if the texts are equal.
pub(crate) fn unified(name: &str, old: &str, new: &str) -> String {
    let patch = diffy::create_patch(old, new);
    if patch.hunks().is_empty() {
        return String::new();
    }
    let text = diffy::PatchFormatter::new().suppress_blank_empty(false).fmt_patch(&patch).to_string();
    format!("--- {name}, before\n+++ {name}, after\n{}", text.splitn(3, '\n').last().unwrap_or_default())
}

pub(crate) fn show_difference(page: &mut Page, title: &str, difference: &str) {
    page.heading(title);
    for line in difference.lines() {
        let style = [('+', GOOD), ('-', BAD)].into_iter().find(|(sign, _)| line.starts_with(*sign));
        page.styled(style.map_or(FAINT, |(_, style)| style), format!("  {line}")).line("");
    }
}

fn as_read(workload: &Workload) -> Node {
    let origin = &workload.origin;
    let present = |entries: Vec<(&str, Option<Node>)>| {
        let map = Node::map(entries.into_iter().filter_map(|(key, node)| Some((key, node?))), origin);
        (!map.entries().is_empty()).then_some(map)
    };
    let word = |value: &dyn Display| Some(Node::plain(value, origin));
    let resources = |Resources { cpu, memory }| {
        present(vec![("cpu", cpu.and_then(|it| word(&it))), ("memory", memory.and_then(|it| word(&it)))])
    };
    let container = |container: &Container| {
        let name = ("name", Some(Node::string(&container.name, origin)));
        present(vec![name, ("requests", resources(container.requests)), ("limits", resources(container.limits))])
    };
    let strategy = match &workload.strategy {
        Strategy::Replacing(Replacement::RollingUpdate { max_surge, max_unavailable }) => {
            present(vec![("maxSurge", word(&max_surge)), ("maxUnavailable", word(&max_unavailable))])
        }
        Strategy::Replacing(Replacement::Recreate) => word(&"Recreate"),
        Strategy::ByOrdinal(ordinals) => word(&if ordinals.is_ordered { "OrderedReady" } else { "Parallel" }),
        Strategy::Canary(canary) => present(vec![("canarySteps", word(&canary.steps.len()))]),
    };
    let entries = vec![
        ("containers", Some(Node::list(workload.containers.iter().filter_map(container).collect(), origin))),
        ("podRequests", resources(workload.pod_requests)),
        ("readyAfter", workload.ready_after.and_then(|it| word(&it))),
        ("minReady", word(&workload.min_ready)),
        ("strategy", strategy),
    ];
    present(entries).unwrap_or_else(|| Node::map([], origin))
}

fn hide_connection(trigger: &mut Node) {
    let Some(metadata) = trigger.get_mut("metadata") else { return };
    for (key, value) in metadata.entries().to_vec() {
        if is_connection(&key, &value) {
            metadata.insert(&key, Node::string(HIDDEN, &value.origin));
        }
    }
}

/// Whether an entry of a trigger's metadata is anything but a plain setting.
fn is_connection(key: &str, value: &Node) -> bool {
    let is_setting = value.text().is_some_and(|text| text.parse::<Quantity>().is_ok() || text.parse::<bool>().is_ok());
    names_a_secret(key) || !(is_setting || HARMLESS.contains(&key))
}

fn names_a_secret(key: &str) -> bool {
    ["pass", "token", "secret", "key"].iter().any(|word| key.to_lowercase().contains(word))
}

fn shown(node: &Node) -> String {
    let yaml = node.to_yaml();
    let mut lines: Vec<_> = yaml.lines().map(text::printable).collect();
    if lines.len() > MOST_LINES {
        let rest = lines.split_off(MOST_LINES).len();
        lines.push(format!("# and {} more", text::count(rest, "line")).into());
    }
    lines.join("\n")
}
