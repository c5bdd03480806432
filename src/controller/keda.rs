//! The KEDA operator, release 2.20: moves to and from zero, and the values it hands to its HPA.
//!
//! Follows `pkg/scaling/executor/scale_scaledobjects.go`, `pkg/fallback/fallback.go` and
//! `pkg/scaling/modifiers/formula.go`.

use crate::base::Millis;
use crate::k8s::hpa::Target;
use crate::k8s::keda::{FallbackBehavior, FormulaValue, ScaledObjectSpec, Scaler};

/// One ScaledObject, created at time zero, and what the operator remembers about it.
#[derive(Clone, Debug)]
pub(crate) struct Keda {
    spec: ScaledObjectSpec,
    last_active: Option<Millis>,
    /// Consecutive failures, by trigger.
    failures: Vec<u32>,
    is_below_activation: bool,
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
    /// By the annotation `paused-replicas`.
    Paused,
    /// By the annotation `force-activation`.
    Forced,
}

/// What asking a trigger comes to.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Reading {
    Value(f64),
    /// It has failed more often in a row than the fallback allows.
    FallingBack,
    Failed,
    /// The formula failed on its inputs. The HPA gets nothing, and the operator only logs it.
    Empty,
}

impl Keda {
    pub(crate) fn new(spec: ScaledObjectSpec) -> Self {
        Self { failures: vec![0; spec.triggers.len()], spec, last_active: None, is_below_activation: false }
    }

    pub(crate) fn spec(&self) -> &ScaledObjectSpec {
        &self.spec
    }

    pub(crate) fn last_active(&self) -> Option<Millis> {
        self.last_active
    }

    /// Whether the last poll saw some load, but too little to count as activity.
    pub(crate) fn is_below_activation(&self) -> bool {
        self.is_below_activation
    }

    /// Without new activity, the first poll from this time on puts the workload to rest.
    pub(crate) fn cooldown_end(&self) -> Millis {
        self.last_active.map_or(self.spec.initial_cooldown, |time| time + self.spec.cooldown)
    }

    /// Applies an edited manifest with the same triggers.
    pub(crate) fn set_spec(&mut self, spec: ScaledObjectSpec) {
        self.spec = spec;
    }

    /// One activity check. `read` gives a trigger's value, or `None` when its scaler fails.
    pub(crate) fn poll(&mut self, now: Millis, replicas: i32, read: impl Fn(usize) -> Option<f64>) -> Option<Move> {
        let overrides = self.spec.overrides;
        if overrides.is_paused {
            return overrides.paused_replicas.map(|replicas| Move { replicas, cause: Cause::Paused });
        }
        let (activity, failed) = self.find_activity(&read);
        let activity = activity.or(overrides.is_forced_active.then_some(Cause::Forced));
        self.is_below_activation &= activity.is_none();
        let ScaledObjectSpec { min_replicas: min, idle_replicas: idle, .. } = self.spec;
        if let Some(cause) = activity {
            let wakes = replicas == 0 || (idle.is_some() && replicas < min);
            if wakes && overrides.blocks_scale_out {
                return None;
            }
            if wakes || !failed {
                self.last_active = Some(now);
            }
            return wakes.then_some(Move { replicas: min.max(1), cause });
        }
        if failed && self.spec.fallback.is_none_or(|fallback| fallback.replicas != 0) {
            return None;
        }
        match self.spec.resting_replicas() {
            Some(resting) => (replicas > resting && now >= self.cooldown_end() && !overrides.blocks_scale_in)
                .then_some(Move { replicas: resting, cause: Cause::CooledDown { last_active: self.last_active } }),
            None => (replicas < min).then_some(Move { replicas: min, cause: Cause::BelowMin }),
        }
    }

    /// The first active trigger, and whether any failed.
    fn find_activity(&mut self, read: &dyn Fn(usize) -> Option<f64>) -> (Option<Cause>, bool) {
        let (mut activity, mut failed, mut only_resources) = (None, false, true);
        self.is_below_activation = false;
        for trigger in 0..self.spec.hpa_triggers().len() {
            if matches!(self.spec.triggers[trigger].scaler, Scaler::Resource) {
                continue;
            }
            only_resources = false;
            let activation = self.spec.triggers[trigger].activation;
            match self.ask(trigger, read) {
                Reading::Value(value) if value > activation => {
                    activity = activity.or(Some(Cause::Activated { trigger, value: Some(value) }));
                }
                Reading::FallingBack => activity = activity.or(Some(Cause::Activated { trigger, value: None })),
                Reading::Failed => failed = true,
                Reading::Value(value) => self.is_below_activation |= value > 0.0,
                Reading::Empty => {}
            }
        }
        (if only_resources { Some(Cause::Activated { trigger: 0, value: None }) } else { activity }, failed)
    }

    fn ask(&mut self, trigger: usize, read: &dyn Fn(usize) -> Option<f64>) -> Reading {
        if matches!(self.spec.triggers[trigger].scaler, Scaler::Formula(_)) {
            return self.ask_formula(trigger, read);
        }
        let (value, failures) = (read(trigger), &mut self.failures[trigger]);
        *failures = if value.is_none() { failures.saturating_add(1) } else { 0 };
        match value {
            Some(value) => Reading::Value(value),
            None if self.spec.fallback.is_some_and(|it| *failures > it.failure_threshold) => Reading::FallingBack,
            None => Reading::Failed,
        }
    }

    /// Every input is asked, even one that the formula does not name.
    fn ask_formula(&mut self, trigger: usize, read: &dyn Fn(usize) -> Option<f64>) -> Reading {
        let (mut falls_back, mut failed) = (false, false);
        for input in self.spec.inputs() {
            let reading = self.ask(input, read);
            falls_back |= reading == Reading::FallingBack;
            failed |= reading == Reading::Failed;
        }
        let target = self.spec.hpa.metrics[trigger].target.whole_level();
        let passes_nil = self.spec.fallback.filter(|it| it.behavior == FallbackBehavior::ScalingModifiers);
        if falls_back && passes_nil.is_none() {
            return Reading::FallingBack;
        }
        if failed {
            return Reading::Failed;
        }
        match (self.spec.formula().and_then(|formula| formula.value(read)), passes_nil) {
            (Some(FormulaValue::Nil), Some(fallback)) => Reading::Value(target * f64::from(fallback.replicas)),
            (value, _) => value.and_then(FormulaValue::as_metric).map_or(Reading::Empty, Reading::Value),
        }
    }

    /// Answers the HPA's query for a metric: the value, or the fallback once it has failed enough.
    pub(crate) fn answer(
        &mut self,
        trigger: usize,
        read: impl Fn(usize) -> Option<f64>,
        replicas: i32,
        ready: u32,
    ) -> Option<f64> {
        match self.ask(trigger, &read) {
            Reading::Value(value) => return Some(value),
            Reading::Failed | Reading::Empty => return None,
            Reading::FallingBack => {}
        }
        let fallback = self.spec.fallback?;
        let pods = f64::from(match fallback.behavior {
            FallbackBehavior::Static | FallbackBehavior::ScalingModifiers => fallback.replicas,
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
