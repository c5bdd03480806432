//! How far one sync may move: the policies of `behavior`, or the doubling rule without it.

use super::{KubernetesVersion, Limit};
use crate::base::Millis;
use crate::controller::Direction;
use crate::k8s::hpa::{Behavior, HpaSpec, Policy, PolicyKind, ScalingRules, SelectPolicy};

/// Past rescales, as `(time, pods)`, in upstream's storage order.
#[derive(Clone, Debug, Default)]
pub(super) struct ScaleEvents {
    added: Vec<(Millis, i64)>,
    removed: Vec<(Millis, i64)>,
}

impl ScaleEvents {
    /// Follows `storeScaleEvent`. That overwrites an event once it is older than its own direction's periods, even if
    /// the other direction's policies would still count it. Real decisions depend on this.
    #[inline]
    pub(super) fn record(&mut self, now: Millis, from: i32, to: i32, behavior: &Behavior) {
        let (events, rules) = match Direction::between(from, to) {
            Some(Direction::Up) => (&mut self.added, &behavior.scale_up),
            Some(Direction::Down) => (&mut self.removed, &behavior.scale_down),
            None => return,
        };
        let longest = rules.policies.iter().map(|policy| policy.period).max().unwrap_or_default();
        let event = (now, from.abs_diff(to).into());
        match events.iter_mut().rfind(|(time, _)| now - *time >= longest) {
            Some(outdated) => *outdated = event,
            None => events.push(event),
        }
    }

    /// `convertDesiredReplicasWithRules` and `convertDesiredReplicasWithBehaviorRate`: the count
    /// that `desired` is cut to, and by what. `current` is not above the spec's maximum.
    #[inline]
    pub(super) fn limit(
        &self,
        now: Millis,
        current: i32,
        desired: i32,
        spec: &HpaSpec,
        version: KubernetesVersion,
    ) -> (i32, Option<Limit>) {
        let Some(direction) = Direction::between(current, desired) else { return (desired, None) };
        let rate = match (&spec.behavior, direction) {
            (Some(behavior), Direction::Up) => self.allowance(now, current, direction, &behavior.scale_up, version),
            (Some(behavior), Direction::Down) => self.allowance(now, current, direction, &behavior.scale_down, version),
            (None, Direction::Up) => Some((current.saturating_mul(2).max(4), Limit::Doubling)),
            (None, Direction::Down) => None,
        };
        let (furthest, limit) = match direction {
            Direction::Up => {
                rate.filter(|(ceiling, _)| *ceiling < spec.max_replicas).unwrap_or((spec.max_replicas, Limit::Max))
            }
            Direction::Down => {
                rate.filter(|(floor, _)| *floor > spec.min_replicas).unwrap_or((spec.min_replicas, Limit::Min))
            }
        };
        if Direction::between(furthest, desired) == Some(direction) { (furthest, Some(limit)) } else { (desired, None) }
    }

    /// The furthest count that the selected policy allows, never behind `current`.
    #[inline(never)]
    fn allowance(
        &self,
        now: Millis,
        current: i32,
        direction: Direction,
        rules: &ScalingRules,
        version: KubernetesVersion,
    ) -> Option<(i32, Limit)> {
        let reaches = rules.policies.iter().map(|policy| {
            let within = |events: &[(Millis, i64)]| {
                events.iter().filter(|(time, _)| now - *time < policy.period).map(|(_, pods)| pods).sum::<i64>()
            };
            let period_start = i64::from(current) - within(&self.added) + within(&self.removed);
            (
                policy_limit(policy, period_start, direction, version),
                Limit::Policy { direction, policy: *policy, period_start },
            )
        });
        let change = |(policy_limit, _): &(i32, Limit)| {
            if direction == Direction::Up { i64::from(*policy_limit) } else { -i64::from(*policy_limit) }
        };
        let (policy_limit, limit) = match rules.select {
            SelectPolicy::Max => reaches.max_by_key(change)?,
            SelectPolicy::Min => reaches.min_by_key(change)?,
            SelectPolicy::Disabled => (current, Limit::Disabled(direction)),
        };
        Some((if direction == Direction::Up { policy_limit.max(current) } else { policy_limit.min(current) }, limit))
    }
}

/// Returns the furthest count that one policy allows, given the count at the start of its period.
fn policy_limit(policy: &Policy, start: i64, direction: Direction, version: KubernetesVersion) -> i32 {
    let (start, value) = (start as f64, f64::from(policy.value));
    let policy_limit = match (policy.kind, direction) {
        (PolicyKind::Pods, Direction::Up) => start + value,
        (PolicyKind::Pods, Direction::Down) => start - value,
        (PolicyKind::Percent, Direction::Up) => (start * (1.0 + value / 100.0)).ceil(),
        (PolicyKind::Percent, Direction::Down) => start * (1.0 - value / 100.0),
    };
    // A result beyond 32 bits turns negative, and so allows no growth.
    let is_capped = policy.kind == PolicyKind::Percent && version.caps_percent_policies();
    if policy_limit > f64::from(i32::MAX) && !is_capped { i32::MIN } else { policy_limit as i32 }
}
