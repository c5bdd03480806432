//! Rules on the bounds, and on how fast `behavior` lets the count move.

use super::{Finding, Rule, Scaling};
use crate::base::{Millis, text};
use crate::controller::hpa::Hpa;
use crate::controller::hpa::ramp::{RampEnd, ramp};
use crate::k8s::hpa::{Behavior, PolicyKind, ScalingRules, SelectPolicy};

const SLOWEST_RAMP: Millis = Millis::from_secs(600);

pub(super) fn check(scaling: &Scaling, found: &mut Vec<Finding>) {
    if scaling.hpa.min_replicas == 0 && scaling.subject.flags.version.gates_scale_to_zero() {
        found.push(
            Rule::ScaleToZeroGate
                .at(scaling.subject.origin("minReplicas"), "`minReplicas: 0` needs the feature gate HPAScaleToZero")
                .so("Before Kubernetes 1.37 the gate is off unless set, and the API server refuses the object.")
                .fix("turn the gate on (from 1.36 in the controller manager too), write 1, or scale to zero with KEDA"),
        );
    }
    let Some(behavior) = &scaling.hpa.behavior else { return };
    found.extend(slow_ramp(scaling));
    found.extend(gated_tolerance(scaling, behavior));
    short_periods(scaling, behavior, found);
    found.extend(fast_scale_down(scaling, &behavior.scale_down));
}

fn gated_tolerance(scaling: &Scaling, behavior: &Behavior) -> Option<Finding> {
    let directions = [("scaleUp", &behavior.scale_up), ("scaleDown", &behavior.scale_down)];
    let (direction, _) = directions.into_iter().find(|(_, rules)| rules.tolerance.is_some())?;
    let (origin, version) = (scaling.behavior_origin(&format!("{direction}.tolerance")), scaling.subject.flags.version);
    let finding = match (version.has_tolerance_per_direction(), version.gates_tolerance()) {
        (false, _) => {
            Rule::IgnoredSetting.at(origin, format!("`tolerance` needs Kubernetes 1.33, and this is {version}"))
        }
        (true, true) => {
            Rule::ToleranceGate.at(origin, "`tolerance` needs the feature gate HPAConfigurableTolerance before 1.35")
        }
        (true, false) => return None,
    };
    let finding = finding.so("Without that the field is dropped, and the controller's own tolerance applies.");
    Some(finding.fix("see whether `kubectl get hpa -o yaml` still shows the field once it is applied"))
}

fn slow_ramp(scaling: &Scaling) -> Option<Finding> {
    let (min, max) = (scaling.hpa.min_replicas.max(1), scaling.hpa.max_replicas);
    let ramp = (min < max).then(|| ramp(&Hpa::new(scaling.hpa.clone(), scaling.subject.flags), min, max))?;
    let time = match ramp.end {
        RampEnd::Arrives(time) if time > SLOWEST_RAMP => time.to_string(),
        RampEnd::Abandoned(time) => format!("over {time}"),
        RampEnd::Arrives(_) | RampEnd::Stuck(_) => return None,
    };
    let reached = ramp.steps.iter().rfind(|(time, _)| *time <= SLOWEST_RAMP).map_or(min, |(_, replicas)| *replicas);
    let finding = Rule::SlowScaleUp
        .at(scaling.behavior_origin("scaleUp"), format!("going from {min} to {max} pods takes {time}"))
        .so(format!("{SLOWEST_RAMP} into a surge of any size, it has only {}.", text::count(reached, "pod")))
        .fix("allow more in each period, shorten the period or the window, or raise the minimum");
    Some(finding)
}

fn short_periods(scaling: &Scaling, behavior: &Behavior, found: &mut Vec<Finding>) {
    let sync = scaling.subject.flags.sync_period;
    for (direction, rules) in [("scaleUp", &behavior.scale_up), ("scaleDown", &behavior.scale_down)] {
        let path = format!("{}.{direction}.policies", scaling.behavior_path());
        // The default policies are not the author's doing.
        let written = scaling.subject.autoscaler.spec.items_at(&path);
        for (policy, written) in rules.policies.iter().zip(written).filter(|(policy, _)| policy.period < sync) {
            let message = format!("a period of {} is shorter than the controller's sync period", policy.period);
            found.push(
                Rule::ShortPeriod
                    .at(written.origin_of("periodSeconds"), message)
                    .so(format!("The policy acts once every {sync}, so the rate is lower than written."))
                    .fix(format!("write the change that you want in {sync}")),
            );
        }
    }
}

fn fast_scale_down(scaling: &Scaling, rules: &ScalingRules) -> Option<Finding> {
    let origin = scaling.behavior_origin("scaleDown.policies");
    match (rules.select, &rules.policies[..]) {
        (SelectPolicy::Max, [_, _, ..]) => Some(
            Rule::FastScaleDown
                .at(origin, "there are several scale-down policies under `selectPolicy: Max`")
                .so("The one that removes most pods wins, so none of them is a cap.")
                .fix("write `selectPolicy: Min` if each is meant as a cap"),
        ),
        (SelectPolicy::Max | SelectPolicy::Min, [policy]) if policy.kind == PolicyKind::Percent => {
            let pods = scaling.hpa.min_replicas.max(1).saturating_add(1);
            let share = 100 / pods;
            (pods <= scaling.hpa.max_replicas && share / 2 >= policy.value).then(|| {
                Rule::FastScaleDown
                    .at(origin, format!("{}% of a few pods is rounded up to a whole one", policy.value))
                    .so(format!("At {pods} pods, one step removes {share}%."))
                    .fix("lengthen the period, or write a Pods policy, which says what happens")
            })
        }
        _ => None,
    }
}
