//! Rules on NodePools, and on pods that fit no node or keep theirs from going.

use super::{Finding, Rule, from_fault};
use crate::base::{Millis, Result, text};
use crate::k8s::node_pool::{self, ConsolidationPolicy, DisruptionReason, NodePool};
use crate::k8s::workload::Scheduling;
use crate::k8s::{DisruptionBudget, Gravity, Manifests, Object};
use crate::scenario::{Draft, Scenario, Unplaceable};

/// Those on the NodePools as they are written, and on the workloads that no node can hold.
pub(crate) fn findings(scenario: &Scenario, draft: &Draft) -> Result<Vec<Finding>> {
    let mut found = blocked_consolidation(draft);
    let mut are_usable = true;
    for object in draft.manifests.of_kind(node_pool::KIND) {
        let (pool, faults) = NodePool::inspect(object);
        are_usable &= pool.is_some();
        found.extend(faults.iter().map(|(gravity, error)| match from_fault(&object.node.origin, *gravity, error) {
            finding if *gravity == Gravity::Broken => {
                finding.so("It can be applied, but Karpenter launches no node from it.")
            }
            finding => finding,
        }));
    }
    if are_usable {
        for Unplaceable { workload, cause, remedy } in scenario.unplaceable_workloads()? {
            let finding = Rule::FitsNoNode
                .at(&workload.node.origin, format!("no node can hold a pod of {}: {cause}", workload.id));
            found.push(finding.so("Its pods stay Pending.").fix(remedy));
        }
    }
    Ok(found)
}

/// What keeps nodes from ever being consolidated. It is looked for only where there are NodePools or node groups.
pub(super) fn blocked_consolidation(draft: &Draft) -> Vec<Finding> {
    let manifests = &draft.manifests;
    let pools: Vec<_> = manifests.of_kind(node_pool::KIND).filter_map(|object| NodePool::inspect(object).0).collect();
    let mut found: Vec<_> = pools.iter().filter_map(closed_budget).collect();
    if pools.is_empty() && !draft.has_instance_types() {
        return found;
    }
    for workload in manifests.long_running_workloads() {
        // The budgets of an autoscaled workload are judged against its minimum, by another rule.
        if !draft.autoscalers.iter().any(|autoscaler| autoscaler.target.same_as(&workload.id)) {
            found.extend(closed_pod_budgets(manifests, workload));
        }
        found.extend(never_disrupted(manifests, workload).filter(|_| !pools.is_empty()));
    }
    found
}

fn closed_budget(pool: &NodePool) -> Option<Finding> {
    let is_when_empty = pool.disruption.policy == ConsolidationPolicy::WhenEmpty;
    let reason = if is_when_empty { DisruptionReason::Empty } else { DisruptionReason::Underutilized };
    let mut always = pool.budgets.iter().filter(|budget| budget.schedule.is_none() && budget.is_for(reason));
    let budget = always.find(|budget| budget.nodes.rounded_up(1) == 0)?;
    let what = if budget.is_for(DisruptionReason::Empty) {
        "No node is ever removed, even an empty one."
    } else {
        "Only empty nodes go."
    };
    let message = format!("this budget of the NodePool {} allows no disruption at any time", text::quoted(&pool.name));
    let fix = "give it a `schedule` and a `duration`, or `reasons: [Drifted]`, or allow 10%";
    (pool.disruption.consolidate_after != Millis::NEVER)
        .then(|| Rule::BlockedConsolidation.at(&budget.origin, message).so(what).fix(fix))
}

fn closed_pod_budgets(manifests: &Manifests, workload: &Object) -> Vec<Finding> {
    let replicas: u32 = workload.node.at("spec.replicas").and_then(|it| it.decode().ok()).unwrap_or(1);
    let finding = |object: &Object| {
        let DisruptionBudget { name, origin, rule } = DisruptionBudget::read(object).ok()?;
        let pods = replicas.saturating_add(manifests.other_pods_under(object, &workload.id));
        let (name, size) = (text::quoted(&name), text::count(pods, "pod"));
        let finding = Rule::BlockedConsolidation
            .at(&origin, format!("the disruption budget {name} has {rule}, and so allows no eviction at {size}"))
            .so(format!("No node with a pod of {} is ever consolidated.", workload.id))
            .fix("write `maxUnavailable: 1`, or add a replica");
        (replicas > 0 && rule.disruptions_allowed(pods, pods) == 0).then_some(finding)
    };
    manifests.budgets(&workload.id).into_iter().filter_map(finding).collect()
}

fn never_disrupted(manifests: &Manifests, workload: &Object) -> Option<Finding> {
    let template = manifests.template(workload)?;
    Scheduling::read(workload, template).ok().filter(|rules| rules.do_not_disrupt == Millis::NEVER)?;
    let origin = template.origin_of(r#"metadata.annotations["karpenter.sh/do-not-disrupt"]"#);
    let finding = Rule::BlockedConsolidation
        .at(origin, format!("the pods of {} run without end, and are marked `do-not-disrupt`", workload.id));
    Some(
        finding
            .so("No node with one of them is ever consolidated.")
            .fix("protect them with a PodDisruptionBudget, or give them a NodePool of their own"),
    )
}
