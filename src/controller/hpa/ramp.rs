//! How long the windows and policies take to move the count, when nothing else is in the way.

use super::probe::{self, Pods, Snapshot};
use crate::base::{Millis, Quantity};
use crate::controller::hpa::{Hpa, Limit, ManagerFlags};
use crate::k8s::hpa::{HpaSpec, Metric, MetricSource, Target};

/// More than a week at the default period.
const MOST_SYNCS: i64 = 50_000;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Ramp {
    pub(crate) from: i32,
    pub(crate) to: i32,
    /// Each rescale, with its time since the last sync that asked for `from`.
    pub(crate) steps: Vec<(Millis, i32)>,
    pub(crate) end: RampEnd,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum RampEnd {
    Arrives(Millis),
    /// This limit never lets it go further.
    Stuck(Limit),
    /// The count had still not arrived after this long.
    Abandoned(Millis),
}

/// Runs the controller on a metric that asks for `to` at every sync. Both counts are within the bounds.
pub(crate) fn ramp(hpa: &Hpa, from: i32, to: i32) -> Ramp {
    let mut controller = asked_directly(hpa);
    let mut ramp = Ramp { from, to, steps: Vec::new(), end: RampEnd::Arrives(Millis::ZERO) };
    let mut replicas = from;
    for sync in 0..=MOST_SYNCS {
        let now = hpa.flags().sync_period * sync;
        let values = [Some(i64::from(if sync == 0 { from } else { to }))];
        let decision =
            controller.sync(now, probe::steady(replicas), &Snapshot { pods: Pods::default(), values: &values });
        let limit = decision.evaluation().and_then(|evaluation| evaluation.limit);
        if decision.replicas != replicas {
            replicas = decision.replicas;
            ramp.steps.push((now, replicas));
        } else if let Some(limit) = limit.filter(|limit| is_lasting(*limit, replicas)) {
            return Ramp { end: RampEnd::Stuck(limit), ..ramp };
        }
        if replicas == to {
            return Ramp { end: RampEnd::Arrives(now), ..ramp };
        }
        ramp.end = RampEnd::Abandoned(now);
    }
    ramp
}

/// Returns an HPA with the same rules and one metric, whose value is the count that it asks for.
fn asked_directly(hpa: &Hpa) -> Hpa {
    let source = MetricSource::External { name: String::new() };
    let metrics = vec![Metric { source, target: Target::AverageValue(Quantity::from_milli(1)) }];
    let mut spec = HpaSpec { metrics, ..hpa.spec().clone() };
    if let Some(behavior) = &mut spec.behavior {
        (behavior.scale_up.tolerance, behavior.scale_down.tolerance) = (None, None);
    }
    Hpa::new(spec, ManagerFlags { tolerance: 0.0, ignores_overflow: true, ..*hpa.flags() })
}

/// Says whether a limit will never lift. That is so for a policy that allows no move even after a quiet period, such as
/// a percentage of zero.
fn is_lasting(limit: Limit, replicas: i32) -> bool {
    match limit {
        Limit::Policy { period_start, .. } => period_start == i64::from(replicas),
        _ => true,
    }
}
