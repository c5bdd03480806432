//! Rules on the Cluster Proportional Autoscaler.

use super::{Finding, Rule, Subject};
use crate::base::text;
use crate::controller::cpa::{ClusterSize, decide};
use crate::document::Node;
use crate::k8s::cpa::{CpaMode, CpaSpec};

/// The least that is still a cluster of several nodes.
const SMALL_CLUSTER: ClusterSize = ClusterSize { nodes: 2, cores: 4 };

pub(super) fn check(subject: &Subject, spec: &CpaSpec, found: &mut Vec<Finding>) {
    let target = &subject.autoscaler.target;
    let (mode, guard) = match spec.mode {
        CpaMode::Linear(_) => ("linear", "set `preventSinglePointFailure: true`, or `min: 2`"),
        CpaMode::Ladder(_) => ("ladder", "add the step [2, 2] to `nodesToReplicas`"),
    };
    let origin = subject.origin(mode);
    if !spec.include_unschedulable_nodes && spec.node_labels.is_none() {
        found.push(
            Rule::CpaCordon
                .at(origin, "`includeUnschedulableNodes` is false, which is its default")
                .so(format!("Cordoning nodes, as upgrades do, shrinks {target} while their pods still use it."))
                .fix("set it to true, or raise the minimum"),
        );
    }
    let replicas = decide(spec, SMALL_CLUSTER, SMALL_CLUSTER).replicas;
    if replicas < 2 {
        found.push(
            Rule::CpaSingleReplica
                .at(origin, format!("a cluster of two nodes gets {}", text::count(replicas, "replica")))
                .so(format!("Losing one node can take all of {target} down."))
                .fix(guard),
        );
    }
    let grows_with_cores =
        matches!(&spec.mode, CpaMode::Linear(linear) if linear.cores_per_replica > 0.0 && linear.max.is_none());
    if grows_with_cores && subject.template.is_some_and(is_one_per_node) {
        found.push(
            Rule::CpaUnbounded
                .at(origin, format!("`coresPerReplica` has no `max`, and {target} runs at most one pod on a node"))
                .so("Large or virtual nodes can ask for more pods than there are nodes; the rest stay Pending.")
                .fix("set `max`, or count only some nodes with --nodelabels"),
        );
    }
}

fn is_one_per_node(template: &Node) -> bool {
    let terms = template.items_at("spec.affinity.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution");
    let mut ports = template.items_at("spec.containers").iter().flat_map(|container| container.items_at("ports"));
    let on_host_network = template.text_at("spec.hostNetwork") == Some("true");
    terms.iter().any(|term| term.text_at("topologyKey") == Some("kubernetes.io/hostname"))
        || ports.any(|port| on_host_network || port.get("hostPort").is_some())
}
