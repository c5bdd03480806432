//! Picks the objects that bear on autoscaling out of a document.

use crate::base::{Error, Result, text};
use crate::document::{Node, Value};
use crate::k8s::workload::CONTAINERS;
use crate::k8s::{Object, budget, cpa, hpa, keda, limit_range, node, node_pool, quota, workload};

/// The kinds that are read, beside those with a pod template.
pub(super) fn kinds() -> impl Iterator<Item = &'static str> {
    let bounds = [budget::KIND, limit_range::KIND, quota::KIND];
    [hpa::KIND, keda::KIND, "ConfigMap", super::VPA_KIND].into_iter().chain(bounds).chain(workload::kinds())
}

/// Whether the document holds Kubernetes objects of any kind, or Helm values that bear on scaling.
pub(super) fn is_manifest(document: &Node) -> bool {
    document.text_at("kind").is_some()
        || document.at("spec.scaleTargetRef").or(document.at("spec.template")).is_some()
        || document.items().iter().any(is_manifest)
        || cpa::values(document).is_some()
        || super::others::describe(document).is_some()
}

/// Adds them to `found`.
pub(super) fn collect(mut document: Node, found: &mut Vec<Object>, others: &mut Vec<Error>) -> Result<()> {
    if let Value::List(items) = document.value {
        return items.into_iter().try_for_each(|item| collect(item, found, others));
    }
    refuse_mistyped_kind(&document)?;
    others.extend(super::others::describe(&document));
    let Some(kind) = document.text_at("kind").map(str::to_owned) else {
        found.extend(cpa::values(&document));
        return Ok(());
    };
    if let Some(item_kind) = kind.strip_suffix("List")
        && let Some(mut items) = document.remove("items")
    {
        // The API's own lists name the kind and version once, for all their items.
        for item in items.items_mut().iter_mut().filter(|item| !item_kind.is_empty() && item.get("kind").is_none()) {
            item.insert("kind", Node::string(item_kind, &item.origin));
            document.get("apiVersion").into_iter().for_each(|version| item.insert("apiVersion", version.clone()));
        }
        collect(items, found, others)?;
    } else if kinds().any(|known| known == kind) || makes_pods(&kind, &document) || tells_of_nodes(&kind, &document) {
        found.push(Object::new(&kind, document));
    }
    Ok(())
}

fn tells_of_nodes(kind: &str, object: &Node) -> bool {
    node::is_one(kind, object) || node_pool::is_one(kind, object)
}

/// A Pod counts only if it stands alone. One with an owner is a copy of a template.
fn makes_pods(kind: &str, object: &Node) -> bool {
    match kind {
        "CronJob" => true,
        "Pod" => object.items_at("metadata.ownerReferences").is_empty(),
        _ => object.at(CONTAINERS).is_some(),
    }
}

/// An autoscaler or workload under a wrong kind would otherwise be passed over in silence.
fn refuse_mistyped_kind(document: &Node) -> Result<()> {
    let kind = document.text_at("kind");
    let meant = match document.text_at("apiVersion").and_then(|version| version.split_once('/')) {
        Some(("autoscaling", _)) if document.at("spec.scaleTargetRef").is_some() => Some(hpa::KIND),
        Some(("keda.sh", _)) if document.at("spec.scaleTargetRef").is_some() => Some(keda::KIND),
        Some(("apps", _)) if document.at("spec.template").is_some() => {
            let known = workload::APPS_KINDS.into_iter().chain(["DaemonSet"]);
            text::nearest(kind.unwrap_or_default(), known).or(Some("Deployment"))
        }
        Some(("batch", _)) if document.at("spec.jobTemplate").is_some() => Some("CronJob"),
        Some(_) => kinds().find(|known| kind.is_some_and(|kind| kind.eq_ignore_ascii_case(known))),
        None => None,
    };
    let Some(meant) = meant.filter(|meant| kind != Some(meant)) else { return Ok(()) };
    let complaint =
        kind.map_or("`kind` is missing".to_owned(), |kind| format!("a cluster knows no kind {}", text::quoted(kind)));
    Err(document.origin_of("kind").error(complaint).fix(format!("write `kind: {meant}`")))
}
