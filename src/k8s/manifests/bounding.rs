//! Finds the disruption budgets, LimitRanges and ResourceQuotas that bear on a workload.

use super::Manifests;
use crate::base::Result;
use crate::document::Node;
use crate::k8s::quota::{self, QuotaUser, ResourceQuota};
use crate::k8s::{
    Autoscaler, LimitRanges, Object, PodResources, TargetRef, budget, is_empty_selector, limit_range, selects, workload,
};
use std::collections::HashMap;

impl Manifests {
    /// The budgets, LimitRanges and quotas that bear on a workload, whose own manifest may be absent.
    pub(crate) fn bounding(&self, target: &TargetRef) -> Vec<&Object> {
        [self.budgets(target), self.in_namespace_of(target, limit_range::KIND), self.quotas(target)].concat()
    }

    /// The budgets that select the workload's pods. Where that cannot be tested, those that have the name of the
    /// workload or of its autoscaler.
    pub(crate) fn budgets(&self, target: &TargetRef) -> Vec<&Object> {
        let mut budgets = self.in_namespace_of(target, budget::KIND);
        let labels = self.find(target).and_then(|workload| self.pod_labels(workload));
        let scales_it = |object: &Object| Autoscaler::of(object).is_some_and(|it| it.target.same_as(target));
        budgets.retain(|budget| match (budget_selector(budget), labels) {
            (Some(selector), Some(_)) => selects(selector, labels),
            (Some(selector), None) if is_empty_selector(selector) => true,
            _ => budget.id.name == target.name || self.named(&budget.id.name).any(scales_it),
        });
        budgets
    }

    /// The fewest pods that other workloads keep under the same budget.
    pub(crate) fn other_pods_under(&self, budget: &Object, target: &TargetRef) -> u32 {
        let own_selector = self.find(target).and_then(|workload| workload.node.at("spec.selector"));
        let Some(selector) = budget_selector(budget).filter(|selector| Some(*selector) != own_selector) else {
            return 0;
        };
        let is_selected = |other: &Object| !other.id.same_as(target) && selects(selector, self.pod_labels(other));
        let others = self.fewest_pods(&budget.id).into_iter().filter(|(other, _)| is_selected(other));
        others.fold(0, |sum, (_, pods)| sum.saturating_add(pods))
    }

    pub(crate) fn limit_ranges(&self, target: &TargetRef) -> Result<LimitRanges> {
        LimitRanges::read(&self.in_namespace_of(target, limit_range::KIND))
    }

    /// The quotas of the workload's namespace, whatever their scopes.
    pub(crate) fn quotas(&self, target: &TargetRef) -> Vec<&Object> {
        self.in_namespace_of(target, quota::KIND)
    }

    pub(crate) fn read_quota(&self, quota: &Object) -> Result<ResourceQuota> {
        // A workload that cannot be read is reported when it is checked or simulated itself.
        let user = |(object, pods): (&Object, u32)| {
            let pod = PodResources::of(&self.workload(&object.id).ok()??);
            Some(QuotaUser { workload: object.id.clone(), pod, pods })
        };
        ResourceQuota::read(quota, || self.fewest_pods(&quota.id).into_iter().filter_map(user).collect())
    }

    /// A workload that names no namespace could be in any. If the objects name several, none of those is taken.
    fn in_namespace_of(&self, target: &TargetRef, kind: &str) -> Vec<&Object> {
        let namespace = target.namespace.as_ref().or_else(|| self.find(target)?.id.namespace.as_ref());
        let mut named = self.of_kind(kind).filter_map(|object| object.id.namespace.as_ref());
        let namespace = namespace.or_else(|| named.next().filter(|first| named.all(|other| other == *first)));
        self.of_kind(kind).filter(|it| it.id.namespace.is_none() || it.id.namespace.as_ref() == namespace).collect()
    }

    fn pod_labels<'a>(&'a self, workload: &'a Object) -> Option<&'a Node> {
        self.template(workload)?.at("metadata.labels")
    }

    /// The workloads that keep running in the namespace of `neighbour`, each with its autoscaler's minimum or
    /// its `replicas`.
    fn fewest_pods(&self, neighbour: &TargetRef) -> Vec<(&Object, u32)> {
        let is_near = |object: &&Object| object.id.shares_namespace(neighbour);
        let near = || self.objects.iter().filter(is_near);
        let mut minimums = HashMap::new();
        for autoscaler in near().filter_map(Autoscaler::of) {
            let fewest = autoscaler.replica_range().map(|range| *range.start());
            minimums.insert((autoscaler.target.kind, autoscaler.target.name), fewest);
        }
        let mut workloads = Vec::new();
        for object in near().filter(|object| workload::kinds().any(|kind| kind == object.id.kind)) {
            // A Deployment's ReplicaSets hold the same pods.
            if object.owners().any(|owner| self.find(&owner).is_some()) {
                continue;
            }
            let minimum = minimums.get(&(object.id.kind.clone(), object.id.name.clone())).copied().flatten();
            let written = object.node.at("spec.replicas").and_then(|replicas| replicas.decode().ok());
            workloads.push((object, minimum.or(written).unwrap_or(1)));
        }
        workloads
    }
}

/// `None` if it selects no pod. In `policy/v1beta1` an empty selector does so too.
fn budget_selector(budget: &Object) -> Option<&Node> {
    let selector = budget.node.get("spec")?.get("selector")?;
    let is_beta = budget.node.get("apiVersion").and_then(Node::text) == Some("policy/v1beta1");
    (!is_beta || !is_empty_selector(selector)).then_some(selector)
}
