//! The KEDA operator, release 2.20: moves to and from zero, and the values it hands to its HPA.
//!
//! Follows `pkg/scaling/executor/scale_scaledobjects.go` and `pkg/fallback/fallback.go`.

use crate::k8s::hpa::Target;
use crate::k8s::keda::{FallbackBehavior, ScaledObjectSpec, Scaler};
use crate::units::Millis;

/// One ScaledObject, created at time zero, and what the operator remembers about it.
#[derive(Clone, Debug)]
pub(crate) struct Keda {
    spec: ScaledObjectSpec,
    last_active: Option<Millis>,
    /// Consecutive failures, by trigger.
    failures: Vec<u32>,
}

/// A replica count that the operator sets itself, past the HPA.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Move {
    pub(crate) replicas: i32,
    pub(crate) cause: Cause,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Cause {
    /// This trigger is active. Its value is absent if it is falling back, or reads a resource.
    Activated {
        trigger: usize,
        value: Option<f64>,
    },
    /// No trigger has been active for the cooldown, or ever.
    CooledDown {
        last_active: Option<Millis>,
    },
    BelowMin,
}

impl Keda {
    pub(crate) fn new(spec: ScaledObjectSpec) -> Self {
        Self { failures: vec![0; spec.triggers.len()], spec, last_active: None }
    }

    pub(crate) fn spec(&self) -> &ScaledObjectSpec {
        &self.spec
    }

    pub(crate) fn last_active(&self) -> Option<Millis> {
        self.last_active
    }

    /// Without new activity, the first poll after this time puts the workload to rest.
    pub(crate) fn cooldown_end(&self) -> Millis {
        self.last_active.map_or(self.spec.initial_cooldown, |time| time + self.spec.cooldown)
    }

    /// Applies an edited manifest with the same triggers.
    pub(crate) fn set_spec(&mut self, spec: ScaledObjectSpec) {
        self.spec = spec;
    }

    /// One activity check. `read` gives a trigger's value, or `None` when its scaler fails.
    pub(crate) fn poll(&mut self, now: Millis, replicas: i32, read: impl Fn(usize) -> Option<f64>) -> Option<Move> {
        let (activity, failed) = self.find_activity(read);
        let ScaledObjectSpec { min_replicas: min, idle_replicas: idle, .. } = self.spec;
        if let Some(cause) = activity {
            let wakes = replicas == 0 || (idle.is_some() && replicas < min);
            if wakes || !failed {
                self.last_active = Some(now);
            }
            return wakes.then_some(Move { replicas: min.max(1), cause });
        }
        if failed && self.spec.fallback.is_none_or(|fallback| fallback.replicas != 0) {
            return None;
        }
        match self.spec.resting_replicas() {
            Some(resting) => (replicas > resting && now > self.cooldown_end())
                .then_some(Move { replicas: resting, cause: Cause::CooledDown { last_active: self.last_active } }),
            None => (replicas < min).then_some(Move { replicas: min, cause: Cause::BelowMin }),
        }
    }

    /// The first active trigger, and whether any failed.
    fn find_activity(&mut self, read: impl Fn(usize) -> Option<f64>) -> (Option<Cause>, bool) {
        let (mut activity, mut failed, mut only_resources) = (None, false, true);
        for trigger in 0..self.spec.triggers.len() {
            if matches!(self.spec.triggers[trigger].scaler, Scaler::Resource) {
                continue;
            }
            only_resources = false;
            let value = read(trigger);
            let falls_back = self.count_failure(trigger, value.is_none());
            failed |= value.is_none() && !falls_back;
            if falls_back || value.is_some_and(|value| value > self.spec.triggers[trigger].activation) {
                activity = activity.or(Some(Cause::Activated { trigger, value }));
            }
        }
        (if only_resources { Some(Cause::Activated { trigger: 0, value: None }) } else { activity }, failed)
    }

    /// Whether the trigger has now failed often enough to fall back.
    fn count_failure(&mut self, trigger: usize, failed: bool) -> bool {
        let failures = &mut self.failures[trigger];
        *failures = if failed { failures.saturating_add(1) } else { 0 };
        self.spec.fallback.is_some_and(|fallback| *failures > fallback.failure_threshold)
    }

    /// Answers the HPA's query for a trigger: the value, or the fallback once it has failed enough.
    pub(crate) fn answer(&mut self, trigger: usize, value: Option<f64>, replicas: i32, ready: u32) -> Option<f64> {
        if !self.count_failure(trigger, value.is_none()) {
            return value;
        }
        let fallback = self.spec.fallback?;
        let pods = f64::from(match fallback.behavior {
            FallbackBehavior::Static => fallback.replicas,
            FallbackBehavior::CurrentReplicas => replicas,
            FallbackBehavior::CurrentReplicasIfHigher => replicas.max(fallback.replicas),
            FallbackBehavior::CurrentReplicasIfLower => replicas.min(fallback.replicas),
        });
        match self.spec.hpa.metrics[trigger].target {
            Target::AverageValue(target) => Some(target.as_f64() * pods),
            Target::Value(target) if ready > 0 => Some(target.as_f64() * pods / f64::from(ready)),
            _ => None,
        }
    }
}

/// The lag that the Kafka scaler reports, so that no more consumers run than there are partitions.
pub(crate) fn cap_kafka_lag(lag: f64, threshold: f64, partitions: u32) -> f64 {
    let partitions = f64::from(partitions);
    if (lag / threshold).floor() > partitions { partitions * threshold } else { lag }
}
