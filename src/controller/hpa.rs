//! The HorizontalPodAutoscaler controller.
//!
//! One [`Hpa::sync`] is one `reconcileAutoscaler` of Kubernetes'
//! `pkg/controller/podautoscaler/horizontal.go`, recorded for releases 1.30 to 1.34 and read for 1.35 to 1.37.

mod decision;
pub(crate) mod flags;
mod observation;
mod policies;
pub(crate) mod probe;
#[cfg(test)]
mod properties;
mod proposal;
pub(crate) mod ramp;
mod windows;

pub(crate) use decision::{Decision, Evaluation, Hold, Limit, Outcome};
pub(crate) use flags::{KubernetesVersion, ManagerFlags, Tolerance};
pub(crate) use observation::{Observation, Phase, PodReading, PodStatus, Readiness, Sample, Scale};
pub(crate) use proposal::{PodCounts, Proposal, Recount, Rule, Unreadable};

use super::Direction;
use crate::base::Millis;
use crate::k8s::hpa::HpaSpec;
use policies::ScaleEvents;
use windows::Recommendations;

/// One HPA object, and what the controller remembers about it between syncs.
#[derive(Clone, Debug)]
pub(crate) struct Hpa {
    spec: HpaSpec,
    flags: ManagerFlags,
    tolerance: Tolerance,
    /// Another HPA selects the same pods.
    contested: bool,
    /// The condition `ScaledToZero`. If the first sync finds zero replicas, the HPA is assumed to have set them.
    is_scaled_to_zero: Option<bool>,
    recommendations: Recommendations,
    scale_events: ScaleEvents,
    /// The latest decision. It is reused, so that its conditions carry over and a sync allocates nothing.
    decision: Decision,
}

impl Hpa {
    pub(crate) fn new(spec: HpaSpec, flags: ManagerFlags) -> Self {
        Self {
            tolerance: flags.tolerance_for(&spec),
            spec,
            flags,
            contested: false,
            is_scaled_to_zero: None,
            recommendations: Recommendations::default(),
            scale_events: ScaleEvents::default(),
            decision: Decision::default(),
        }
    }

    pub(crate) fn spec(&self) -> &HpaSpec {
        &self.spec
    }

    pub(crate) fn flags(&self) -> &ManagerFlags {
        &self.flags
    }

    pub(crate) fn tolerance(&self) -> Tolerance {
        self.tolerance
    }

    /// What the latest sync decided.
    pub(crate) fn decision(&self) -> &Decision {
        &self.decision
    }

    /// Applies an edited manifest. The controller keeps its memory.
    pub(crate) fn set_spec(&mut self, spec: HpaSpec) {
        self.tolerance = self.flags.tolerance_for(&spec);
        self.spec = spec;
    }

    /// From now on it only enforces its bounds, as upstream does when two HPAs select one pod.
    pub(crate) fn mark_contested(&mut self) {
        self.contested = true;
    }

    /// Forgets recommendations and scale events. Conditions are in the object, and stay.
    pub(crate) fn restart(&mut self) {
        self.recommendations = Recommendations::default();
        self.scale_events = ScaleEvents::default();
    }

    /// The stabilization window that delays a move in `direction`.
    #[inline]
    pub(crate) fn window(&self, direction: Direction) -> Millis {
        let behavior = self.spec.behavior.as_ref();
        match direction {
            Direction::Up => behavior.and_then(|behavior| behavior.scale_up.window).unwrap_or_default(),
            Direction::Down => {
                behavior.and_then(|behavior| behavior.scale_down.window).unwrap_or(self.flags.downscale_stabilization)
            }
        }
    }

    /// Decides the replica count. `now` must not go back.
    pub(crate) fn sync(&mut self, now: Millis, scale: Scale, observation: &impl Observation) -> &Decision {
        let current = scale.spec_replicas;
        if self.recommendations.is_empty() {
            self.recommendations.remember(now, current, Millis::NEVER);
        }
        self.decision.metrics.clear();
        let (min, max) = (self.spec.min_replicas, self.spec.max_replicas);
        let (outcome, replicas) = if current == 0 {
            self.at_zero(now, scale, observation)
        } else if current > max {
            (Outcome::AboveMax, max)
        } else if current < min {
            (Outcome::BelowMin, min)
        } else if self.contested {
            (Outcome::Contested, current)
        } else {
            self.follow_metrics(now, scale, observation)
        };
        if let Some(behavior) = &self.spec.behavior {
            self.scale_events.record(now, current, replicas, behavior);
        }
        if replicas != current || self.is_scaled_to_zero.is_none() {
            self.is_scaled_to_zero = Some(replicas == 0 && min == 0);
        }
        self.decision.conclude(now, current, replicas, outcome, &self.spec);
        &self.decision
    }

    /// Whether the latest sync asked for the count that it found, or for less at the minimum.
    #[inline]
    pub(crate) fn has_just_kept_its_count(&self) -> bool {
        let Decision { current, replicas, .. } = self.decision;
        current == replicas && self.decision.evaluation().is_some_and(|it| self.leaves_the_count(current, it.wanted))
    }

    /// Whether a sync that sees this would do the same.
    pub(crate) fn would_keep(&self, now: Millis, scale: Scale, observation: &impl Observation) -> bool {
        let calculator = proposal::Calculator { now, scale, flags: &self.flags, tolerance: self.tolerance };
        let wanted = self.spec.metrics.iter().enumerate().try_fold(0, |most: i32, (index, metric)| {
            calculator.propose(index, metric, observation).map(|proposal| most.max(proposal.replicas))
        });
        wanted.is_ok_and(|wanted| self.leaves_the_count(scale.spec_replicas, wanted))
    }

    #[inline]
    fn leaves_the_count(&self, current: i32, wanted: i32) -> bool {
        wanted.max(self.spec.min_replicas) == current
    }

    #[inline(never)]
    fn at_zero(&mut self, now: Millis, scale: Scale, observation: &impl Observation) -> (Outcome, i32) {
        let min = self.spec.min_replicas;
        if !self.is_scaled_to_zero.filter(|_| self.flags.version.remembers_own_zero()).unwrap_or(min == 0) {
            return (Outcome::Disabled, 0);
        }
        if self.contested {
            return (Outcome::Contested, 0);
        }
        match self.follow_metrics(now, scale, observation) {
            (Outcome::Evaluated(evaluation), replicas) if replicas < min => {
                let limit = if self.spec.behavior.is_none() { Some(Limit::Min) } else { evaluation.limit };
                (Outcome::Evaluated(Evaluation { limit, ..evaluation }), min)
            }
            followed => followed,
        }
    }

    /// `computeReplicasForMetrics`, then stabilization and limits.
    #[inline(always)]
    fn follow_metrics(&mut self, now: Millis, scale: Scale, observation: &impl Observation) -> (Outcome, i32) {
        let current = scale.spec_replicas;
        let calculator = proposal::Calculator { now, scale, flags: &self.flags, tolerance: self.tolerance };
        let mut largest: Option<(usize, i32)> = None;
        let mut first_unreadable = None;
        for (index, metric) in self.spec.metrics.iter().enumerate() {
            let mut proposal = calculator.propose(index, metric, observation);
            if let Ok(proposal @ Proposal { replicas: i32::MAX, .. }) = &mut proposal {
                calculator.overflow(metric, proposal);
            }
            match &proposal {
                Ok(proposal) if largest.is_none_or(|(_, most)| proposal.replicas > most) => {
                    largest = Some((index, proposal.replicas))
                }
                Ok(_) => {}
                Err(_) => first_unreadable = first_unreadable.or(Some(index)),
            }
            self.decision.metrics.push(proposal);
        }
        // A metric that cannot be read might be the one that needs the pods, so it blocks any scale-down.
        let Some((winner, wanted)) = largest.filter(|(_, wanted)| first_unreadable.is_none() || *wanted >= current)
        else {
            return (Outcome::Unreadable { metric: first_unreadable.unwrap_or(0) }, current);
        };
        let (stabilized, hold) = self.stabilize(now, current, wanted);
        let (replicas, limit) = self.scale_events.limit(now, current, stabilized, &self.spec, self.flags.version);
        (Outcome::Evaluated(Evaluation { winner, wanted, stabilized, hold, limit }), replicas)
    }

    /// `stabilizeRecommendation`, or `stabilizeRecommendationWithBehaviors`.
    #[inline(always)]
    fn stabilize(&mut self, now: Millis, current: i32, wanted: i32) -> (i32, Option<Hold>) {
        let (up_window, down_window) = (self.window(Direction::Up), self.window(Direction::Down));
        let has_behavior = self.spec.behavior.is_some();
        let hold = if has_behavior && wanted >= current {
            self.recommendations.lowest(now, up_window).filter(|hold| hold.replicas < wanted)
        } else {
            self.recommendations.highest(now, down_window).filter(|hold| hold.replicas > wanted)
        };
        self.recommendations.remember(now, wanted, up_window.max(down_window));
        let stabilized = match hold {
            None => wanted,
            Some(hold) if has_behavior => hold.replicas.clamp(current.min(wanted), current.max(wanted)),
            // Without `behavior` an old recommendation can even raise the count.
            Some(hold) => hold.replicas,
        };
        (stabilized, hold.filter(|_| stabilized != wanted))
    }
}
