//! Why a node comes, goes or stays, and why a pod waits, in one sentence each.

use crate::base::text::{self, count, number};
use crate::controller::nodes::{AddCause, Catalog, NodeId, Obstacle, PODS, RemoveCause, Stay, Wait};
use crate::k8s::workload::NotEvictable;
use crate::scenario::{ClusterPlan, Plan};
use crate::sim::{NodeChange, NodeStep};
use std::collections::BTreeMap;

/// So many nodes are named one by one. More are counted by their type.
const MOST_NAMED: usize = 4;

/// The event's stable word, who caused it, and the reason.
pub(super) fn of_change(change: &NodeChange, cluster: &ClusterPlan) -> (&'static str, &'static str, String) {
    let nodes = named(&change.nodes, &cluster.catalog);
    let autoscaler = cluster.autoscaler.as_ref().map_or("cloud", |flags| flags.name());
    match change.step {
        NodeStep::Ordered(cause) => {
            let (by, why) = match cause {
                AddCause::Unschedulable(pods) => (autoscaler, format!("for {} without room", count(pods, "pod"))),
                AddCause::Draining => (autoscaler, "for the pods of nodes that are leaving".to_owned()),
                AddCause::Consolidation => (autoscaler, "as the cheaper replacement".to_owned()),
                AddCause::Lost => ("cloud", "in place of lost nodes".to_owned()),
            };
            ("nodesOrdered", by, format!("{nodes} ordered {why}"))
        }
        NodeStep::Joined { .. } => ("nodesJoined", autoscaler, format!("{nodes} now schedulable")),
        NodeStep::Tainted(cause) => {
            let is_outside = matches!(cause, RemoveCause::SpotInterruption | RemoveCause::ZoneLoss);
            let by = if is_outside { "cloud" } else { autoscaler };
            ("nodesTainted", by, format!("{nodes} to go, with {}: {}", count(change.pods, "pod"), removal(cause)))
        }
        NodeStep::Removed { .. } => ("nodesRemoved", autoscaler, format!("{nodes} deleted")),
    }
}

/// `node 3 (m5.large), node 4 (c5.large)`, or `12 nodes (9 m5.large, 3 c5.large)`.
pub(crate) fn named(nodes: &[(NodeId, usize)], catalog: &Catalog) -> String {
    if catalog.types.len() == 1 && nodes.len() > MOST_NAMED {
        return count(nodes.len(), "node");
    }
    if catalog.offerings.len() == 1 {
        let ids = text::list(nodes.iter().map(|(id, _)| id));
        return format!("node{} {ids}", if nodes.len() == 1 { "" } else { "s" });
    }
    if nodes.len() <= MOST_NAMED {
        return text::list(nodes.iter().map(|(id, offering)| format!("node {id} ({})", catalog.name_of(*offering))));
    }
    let mut counts = BTreeMap::<String, u32>::new();
    nodes.iter().for_each(|(_, offering)| *counts.entry(catalog.name_of(*offering)).or_default() += 1);
    format!(
        "{} ({})",
        count(nodes.len(), "node"),
        text::list(counts.iter().map(|(name, count)| format!("{count} {name}")))
    )
}

fn removal(cause: RemoveCause) -> String {
    match cause {
        RemoveCause::Empty => "empty but for DaemonSets".to_owned(),
        RemoveCause::PodsFitElsewhere => "the pods fit on the other nodes".to_owned(),
        RemoveCause::CheaperNode => "one cheaper node holds what does not fit on the others".to_owned(),
        RemoveCause::Expired => "the age of `expireAfter` is reached".to_owned(),
        RemoveCause::Unneeded(share) => format!("requests fill {}%, and the pods fit elsewhere", number(100.0 * share)),
        RemoveCause::SpotInterruption => "a spot interruption gives two minutes' notice".to_owned(),
        RemoveCause::ZoneLoss => "the zone is lost".to_owned(),
        RemoveCause::FewerNodes => "the scenario has fewer nodes".to_owned(),
    }
}

/// A clause on what keeps a node.
pub(crate) fn of_stay(stay: Stay, plan: &Plan, catalog: &Catalog) -> String {
    let name = |kind: usize| text::quoted(&plan.services[catalog.kinds[kind].service].name);
    match stay {
        Stay::Starting => "it is still starting".to_owned(),
        Stay::Leaving(cause) => format!("it is leaving: {}", removal(cause)),
        Stay::GroupMinimum => "its group has a fixed size, or is at its minimum".to_owned(),
        Stay::NeverConsolidated => {
            "its NodePool has `consolidateAfter: Never`, or marks it `do-not-disrupt`".to_owned()
        }
        Stay::NotEmpty => "it has pods, and the policy is `WhenEmpty`".to_owned(),
        Stay::RecentPodEvent(_) => "a pod came or went within `consolidateAfter`".to_owned(),
        Stay::Nominated => "pods were planned onto it in the last 20s".to_owned(),
        Stay::DoNotDisrupt(kind) => format!("a pod of {} has `karpenter.sh/do-not-disrupt`", name(kind)),
        Stay::NotEvictable(kind, why) => {
            let why = match why {
                NotEvictable::Annotated => r#"has `safe-to-evict: "false"`"#,
                NotEvictable::LocalStorage => r#"has local storage, and no `safe-to-evict: "true"`"#,
                NotEvictable::NoController => "has no controller",
                NotEvictable::SystemPod => "is in kube-system, under an hour old, and has no PodDisruptionBudget",
            };
            format!("a pod of {} {why}", name(kind))
        }
        Stay::PodBudget(budget) => {
            format!("the PodDisruptionBudget {} allows no eviction", text::quoted(&catalog.budgets[budget].name))
        }
        Stay::NodeBudget => "its NodePool's budgets allow no more disruption now".to_owned(),
        Stay::Utilization(_) => "its requests are above the utilization threshold".to_owned(),
        Stay::PodsFitNowhere(kind) => format!("a pod of {} fits on no other node that is Ready", name(kind)),
        Stay::NeedsSeveralNodes => "its pods would need two or more new nodes".to_owned(),
        Stay::NoCheaperType => {
            "its pods do not all fit on the other nodes, and no cheaper type holds the rest".to_owned()
        }
        Stay::SpotToSpot => {
            "a cheaper spot node would do, but that takes `SpotToSpotConsolidation` and 15 cheaper types".to_owned()
        }
        Stay::SmallSaving => "under `Balanced`, the saving is too small for the pods that would move".to_owned(),
        Stay::NotLookedAtUntil(time) => format!("it could not go at the last look, and the next is at {time}"),
        Stay::UnneededUntil(time) => format!("it is unneeded, and may go at {time}"),
        Stay::Nothing => "nothing: it goes when Karpenter comes to it".to_owned(),
    }
}

/// `3 nodes short of memory`, in the manner of the scheduler's own message.
pub(crate) fn of_obstacle(obstacle: Obstacle, nodes: u32, catalog: &Catalog) -> String {
    let nodes = count(nodes, "node");
    match obstacle {
        Obstacle::Closed => format!("{nodes} starting, cordoned or leaving"),
        Obstacle::LabelsOrTaints => format!("{nodes} with other labels or a taint"),
        Obstacle::Resource(PODS) => format!("{nodes} without a free pod slot"),
        Obstacle::Resource(resource) => format!("{nodes} short of {}", text::printable(&catalog.resources[resource])),
        Obstacle::AntiAffinity => format!("{nodes} ruled out by anti-affinity"),
        Obstacle::Spread => format!("{nodes} ruled out by a spread"),
    }
}

/// A clause on what becomes of pods that have no node.
pub(crate) fn of_wait(wait: Wait) -> String {
    match wait {
        Wait::NodeStarting(time) => format!("a node for them is Ready at {time}"),
        Wait::NotOrderedYet => "the autoscaler orders a node at its next pass".to_owned(),
        Wait::NoType => "no node that can be launched would take one".to_owned(),
        Wait::Limits => "every pool that could take them is at its limit, or has lost its zone".to_owned(),
        Wait::NoAutoscaler => "nothing adds nodes".to_owned(),
    }
}
