//! Rules on a ScaledObject's own settings.

use super::{Finding, Rule, Scaling};
use crate::base::{Origin, text};
use crate::k8s::keda::{ScaledObjectSpec, Scaler};

pub(super) fn check(scaling: &Scaling, found: &mut Vec<Finding>) {
    let Some(scaled) = scaling.keda else { return };
    found.extend(resting_count(scaling, scaled));
    let max = scaled.hpa.max_replicas;
    for (trigger, (_, written)) in scaled.triggers.iter().zip(scaling.metrics()) {
        let name = text::quoted(&trigger.name);
        let partitions = scaling.subject.hints.metric(&trigger.name, written).and_then(|given| given.partitions);
        if let Scaler::Cron { schedule, .. } = &trigger.scaler {
            found.extend(schedule.surprise().map(|surprise| {
                Rule::CronWindow
                    .at(written.origin_of("metadata.start"), format!("{name} {surprise}"))
                    .so("KEDA does not pair the two schedules: it is active whenever the next `end` comes before the next `start`.")
                    .fix("let exactly one `end` follow each `start`, on the day on which the window should close")
            }));
        }
        match (&trigger.scaler, partitions) {
            (Scaler::Cron { desired_replicas, .. }, _) if *desired_replicas > max => found.push(
                Rule::IgnoredSetting
                    .at(
                        written.origin_of("metadata.desiredReplicas"),
                        format!("{name} asks for {desired_replicas} pods"),
                    )
                    .so(format!("`maxReplicaCount` holds it at {max}."))
                    .fix("raise the maximum"),
            ),
            (Scaler::Cron { desired_replicas, .. }, _) => {
                found.extend(inexact(scaling, written.origin_of("metadata.desiredReplicas"), &name, *desired_replicas));
            }
            (Scaler::Kafka(kafka), Some(partitions)) if !kafka.allows_idle_consumers => {
                let partitions = i32::try_from(partitions).unwrap_or(i32::MAX);
                if partitions <= max {
                    found.extend(inexact(scaling, &written.origin, &name, partitions));
                }
                found.extend((partitions < max && scaled.triggers.len() == 1).then(|| {
                    let message =
                        format!("the maximum is {max}, but {name} has {}", text::count(partitions, "partition"));
                    Rule::MaxAbovePartitions
                        .at(scaling.subject.origin("maxReplicaCount"), message)
                        .so("KEDA asks for no more consumers than partitions, so the maximum is never reached.")
                        .fix(format!("write `maxReplicaCount: {partitions}`, or add partitions"))
                }));
            }
            _ => {}
        }
    }
}

fn resting_count(scaling: &Scaling, scaled: &ScaledObjectSpec) -> Option<Finding> {
    let min = Some(scaled.min_replicas).filter(|min| *min > 0)?;
    let spec = &scaling.subject.autoscaler.spec;
    match scaled.idle_replicas {
        None => Some(
            Rule::UnusedCooldown
                .at(&spec.get("cooldownPeriod")?.origin, format!("`cooldownPeriod` is set, but the minimum is {min}"))
                .so("It only delays the step to zero, so here it does nothing.")
                .fix("remove it; to scale down later, set `stabilizationWindowSeconds` under the HPA's `scaleDown`"),
        ),
        Some(0) => Some(
            Rule::IdleToZero
                .at(spec.origin_of("idleReplicaCount"), format!("`idleReplicaCount` is 0, though the minimum is {min}"))
                .so(format!("After {} without an active trigger, every pod is removed.", scaled.cooldown))
                .fix("remove `idleReplicaCount` if the minimum must always run"),
        ),
        Some(_) => None,
    }
}

/// The HPA does not close a gap that lies inside its tolerance.
fn inexact(scaling: &Scaling, origin: &Origin, name: &str, count: i32) -> Option<Finding> {
    let tolerance = scaling.tolerance();
    let lowest = (f64::from(count) / (1.0 + tolerance.up) - 1e-9).ceil();
    let highest = (f64::from(count) / (1.0 - tolerance.down).max(0.0) + 1e-9).floor();
    let (min, max) = (f64::from(scaling.hpa.min_replicas), f64::from(scaling.hpa.max_replicas));
    let (lowest, highest) = (lowest.max(min), highest.min(max));
    (count >= 10 && f64::from(count) > min && lowest < highest).then(|| {
        Rule::InexactCount
            .at(origin, format!("{name} asks for exactly {count} pods"))
            .so(format!("The HPA's tolerance lets it rest anywhere from {lowest} to {highest}."))
            .fix("ask for a tenth more, raise the minimum instead, or set `tolerance: 0` in the behavior (1.33 on)")
    })
}
