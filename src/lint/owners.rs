//! Rules on the bounds that a workload's owners have set: disruption budgets, zones, LimitRanges and quotas.

use super::{Finding, Neighbours, Rule, Scaling, from_fault};
use crate::base::{Result, text};
use crate::k8s::{DisruptionBudget, Gravity, Manifests, Refusal};
use crate::scenario::Kept;

pub(super) fn check(scaling: &Scaling, manifests: &Manifests, neighbours: &Neighbours, found: &mut Vec<Finding>) {
    found.extend(zones(scaling));
    found.extend(unreadable_keep_annotations(scaling));
    for result in [budgets(scaling, manifests), admission(scaling, manifests, neighbours)] {
        match result {
            Ok(findings) => found.extend(findings),
            Err(error) => found.push(from_fault(&scaling.subject.autoscaler.spec.origin, Gravity::Refused, &error)),
        }
    }
}

fn minimum_key(scaling: &Scaling) -> &'static str {
    scaling.pick("minReplicas", "minReplicaCount")
}

/// The fewest pods that it has while it has any.
fn minimum(scaling: &Scaling) -> u32 {
    scaling.hpa.min_replicas.max(1).unsigned_abs()
}

fn budgets(scaling: &Scaling, manifests: &Manifests) -> Result<Vec<Finding>> {
    const CONSEQUENCE: &str = "A node with one of these pods cannot be drained, upgraded or scaled away.";
    let (target, minimum) = (&scaling.subject.autoscaler.target, minimum(scaling));
    let objects = manifests.budgets(target);
    let mut found = Vec::new();
    for object in &objects {
        let DisruptionBudget { name, origin, rule } = DisruptionBudget::read(object)?;
        let subject = format!("the disruption budget {} has {rule}", text::quoted(&name));
        let Some(needed) = rule.fewest_pods() else {
            let finding = Rule::BlockedEviction.at(&origin, format!("{subject}, and so never allows an eviction"));
            found.push(finding.so(CONSEQUENCE).fix("write `maxUnavailable: 1`"));
            continue;
        };
        if needed <= minimum {
            continue;
        }
        let needed = needed.saturating_sub(manifests.other_pods_under(object, target));
        if needed > minimum {
            let message = format!("{subject}, and so allows no eviction at {}", text::count(minimum, "pod"));
            let fix = format!("write `maxUnavailable: 1` in its place, or `{}: {needed}`", minimum_key(scaling));
            found.push(Rule::BlockedEviction.at(&origin, message).so(CONSEQUENCE).fix(fix));
        }
    }
    if let ([first, second, ..], Some(_)) = (&objects[..], scaling.subject.template) {
        let names = [first, second].map(|budget| text::quoted(&budget.id.name)).join(" and ");
        let message =
            format!("the disruption budgets {names} both select the pods of {target}, so every eviction fails");
        found.push(Rule::BlockedEviction.at(&second.node.origin, message).so(CONSEQUENCE).fix("keep one"));
    }
    Ok(found)
}

fn zones(scaling: &Scaling) -> Option<Finding> {
    let spread = scaling.subject.workload.and_then(|workload| workload.zone_spread.as_ref());
    let known = spread.and_then(|spread| spread.min_domains).or(scaling.subject.hints.workload().zones);
    // A spread over an unknown number of zones is over two at least.
    let zones = known.or(spread.map(|_| 2))?;
    let goes_to_zero = scaling.hpa.min_replicas == 0 || scaling.keda.is_some_and(|keda| keda.fewest_replicas() == 0);
    if minimum(scaling) >= zones || goes_to_zero {
        return None;
    }
    let (key, over) = (minimum_key(scaling), known.map_or("zones".to_owned(), |zones| text::count(zones, "zone")));
    let origin = spread.map_or(scaling.subject.origin(key), |spread| &spread.origin);
    let finding = Rule::FewerPodsThanZones
        .at(origin, format!("the pods are spread over {over}, but the minimum is {}", minimum(scaling)))
        .so("At the minimum some zone has no pod, and the loss of another takes more than its share.");
    Some(
        finding.fix(
            known.map_or(format!("raise `{key}` to the number of zones"), |zones| format!("write `{key}: {zones}`")),
        ),
    )
}

fn unreadable_keep_annotations(scaling: &Scaling) -> Vec<Finding> {
    let subject = &scaling.subject;
    let mut found = Vec::new();
    for object in std::iter::once(&subject.autoscaler.object).chain(subject.object.map(|workload| &workload.node)) {
        if let Err(error) = Kept::by(object) {
            let finding = from_fault(&subject.autoscaler.spec.origin, Gravity::Ignored, &error);
            found.push(finding.so("`tune` and `audit` give this workload no advice."));
        }
    }
    found
}

fn admission(scaling: &Scaling, manifests: &Manifests, neighbours: &Neighbours) -> Result<Vec<Finding>> {
    let (subject, maximum) = (&scaling.subject, scaling.hpa.max_replicas.unsigned_abs());
    let (target, file) = (&subject.autoscaler.target, subject.hints.workload());
    let pod = file.pod_resources(subject.workload, &subject.autoscaler.object.origin);
    let refused = |refusal: Refusal| {
        Rule::RefusedPod.at(&refusal.origin, refusal.reason).so(format!("Admission refuses every new pod of {target}."))
    };
    let mut found = Vec::new();
    for refusal in manifests.limit_ranges(target)?.refusals(&pod) {
        found.push(refused(refusal).fix("change the requests and limits, or the LimitRange").ruling_out_a_run());
    }
    for object in manifests.quotas(target) {
        let quota = neighbours.quota(object)?;
        if quota.covers(&pod) != Some(true) {
            continue;
        }
        let fix = "set it; if a LimitRange sets it, give that too";
        found.extend(quota.limits.iter().filter_map(|limit| limit.refusal(&pod)).map(|it| refused(it).fix(fix)));
        // Taking the most pods to have been running leaves the least to others, so a finding is certain.
        let running = file.pods_when_dumped(subject.object, Some(subject.autoscaler)).unwrap_or(maximum);
        let user = file.quota_user(target, subject.object, manifests.workload(target)?.as_ref(), running);
        let rooms = quota.room_for(&[user]);
        let Some(tightest) = rooms.iter().min_by_key(|room| room.pods_held(&pod).unwrap_or(u32::MAX)) else { continue };
        if let Some(shortfall) = tightest.shortfall(&pod, maximum) {
            let finding = Rule::MaxAboveQuota
                .at(&tightest.limit.origin, shortfall)
                .so("The count can rise to the maximum, but admission refuses the pods beyond the quota.");
            let key = scaling.pick("maxReplicas", "maxReplicaCount");
            found.push(finding.fix(format!("raise the quota, or lower the requests or `{key}`")));
        }
    }
    Ok(found)
}
