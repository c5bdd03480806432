//! An Argo Rollout's canary: how many pods its stable and its new ReplicaSet have at each step.
//!
//! Follows `utils/replicaset/canary.go` of Argo Rollouts. No recording of the real controller checks it.

use super::deployment::ReplicaSet;
use crate::base::Millis;
use crate::k8s::workload::{Canary, CanaryStep, CountOrPercent};
use crate::scenario::MOST_REPLICAS;
use std::sync::Arc;

pub(super) struct CanaryRollout {
    /// The stable ReplicaSet comes first, then any abandoned canaries, and the current canary last.
    pub(super) sets: Vec<ReplicaSet>,
    rules: Arc<Canary>,
    step: usize,
    /// The percentage that the steps so far ask for, and the one that the canary has reached.
    weight: u32,
    reached: u32,
    /// The end of the current pause, or of the delay before the stable pods are deleted.
    pub(super) wait_ends: Option<Millis>,
}

impl CanaryRollout {
    pub(super) fn new(replicas: u32, rules: Arc<Canary>) -> Self {
        Self { sets: vec![ReplicaSet::first(replicas)], rules, step: 0, weight: 0, reached: 0, wait_ends: None }
    }

    pub(super) fn roll_out(&mut self, template: usize) {
        self.sets[1..].iter_mut().for_each(|set| set.size = 0);
        self.sets.push(self.sets[self.sets.len() - 1].successor(template));
        (self.step, self.weight, self.reached, self.wait_ends) = (0, 0, 0, None);
    }

    /// Resizes a set or ends a step, and says whether it did.
    pub(super) fn step(&mut self, now: Millis, replicas: u32) -> bool {
        if let [only] = &mut self.sets[..] {
            return std::mem::replace(&mut only.size, replicas) != replicas;
        }
        let step = self.rules.steps.get(self.step).copied();
        match step {
            Some(CanaryStep::SetWeight(weight)) => self.weight = weight,
            Some(CanaryStep::Pause(_)) => {}
            None => self.weight = 100,
        }
        let (last, wanted) = (self.sets.len() - 1, self.wanted(replicas));
        let sizes = if self.rules.routing.is_some() { wanted } else { self.within_surge(replicas, wanted) };
        if sizes != (self.sets[0].size, self.sets[last].size) {
            (self.sets[0].size, self.sets[last].size) = sizes;
            return true;
        }
        let is_reached = sizes == wanted && self.sets[last].available >= wanted.1;
        if is_reached && self.reached != self.weight {
            self.reached = self.weight;
            return true;
        }
        let wait = match step {
            Some(CanaryStep::Pause(length)) => length,
            _ if !is_reached => return false,
            Some(CanaryStep::SetWeight(_)) => Millis::ZERO,
            None => self.rules.routing.map_or(Millis::ZERO, |routing| routing.scale_down_delay),
        };
        if now < *self.wait_ends.get_or_insert(if wait == Millis::NEVER { wait } else { now + wait }) {
            return false;
        }
        (self.step, self.wait_ends) = (self.step + 1, None);
        step.is_some() || self.promote()
    }

    /// Empties the stable set, and then lets the canary take its place.
    fn promote(&mut self) -> bool {
        if self.sets[0].size == 0 {
            self.sets.drain(..self.sets.len() - 1);
        }
        true
    }

    /// The stable and the canary pods that the step aims at.
    fn wanted(&self, replicas: u32) -> (u32, u32) {
        let share = |weight| CountOrPercent::Percent(weight).rounded_up(replicas);
        let Some(routing) = self.rules.routing else {
            return nearest_split(replicas, self.weight, self.rules.max_surge.rounded_up(replicas) > 0);
        };
        let stable = match routing.shrinks_stable {
            _ if self.step > self.rules.steps.len() => 0,
            true => share(100 - self.weight.min(self.reached)),
            false => replicas,
        };
        (stable, share(self.weight))
    }

    /// Returns the sizes nearest to `wanted` that `maxSurge` and `maxUnavailable` allow now.
    fn within_surge(&self, replicas: u32, wanted: (u32, u32)) -> (u32, u32) {
        let (stable, canary) = (&self.sets[0], &self.sets[self.sets.len() - 1]);
        let surge = self.rules.max_surge.rounded_up(replicas).min(MOST_REPLICAS);
        let unavailable = self.rules.max_unavailable.rounded_down(replicas).max(u32::from(surge == 0));
        let fewest = replicas.saturating_sub(unavailable);
        let mut room = (replicas + surge).saturating_sub(stable.size + canary.size);
        let mut towards = |own: &ReplicaSet, other: &ReplicaSet, wanted: u32| {
            let added = wanted.saturating_sub(own.size).min(room);
            room -= added;
            let needed = fewest.saturating_sub(other.available.min(other.size));
            (own.size + added).min(wanted.max(needed.min(own.size)))
        };
        let stable_size = towards(stable, canary, wanted.0);
        (stable_size, towards(canary, &ReplicaSet { size: stable_size, ..*stable }, wanted.1))
    }
}

/// Returns the stable and canary counts whose ratio is nearest to `weight`, since without a router traffic follows the
/// pods.
fn nearest_split(replicas: u32, weight: u32, may_surge: bool) -> (u32, u32) {
    let share = CountOrPercent::Percent(weight);
    let (above, below) = (share.rounded_up(replicas), share.rounded_down(replicas));
    let may_be_empty = matches!(weight, 0 | 100) || replicas == 1 && !may_surge;
    let may_round_down = |total: u32| total * weight % 100 != 50 && (below > 0 || may_be_empty);
    let options = [
        (above < replicas || may_be_empty, above, replicas),
        (may_round_down(replicas), below, replicas),
        (may_surge, above, replicas + 1),
        (may_surge && may_round_down(replicas + 1), below, replicas + 1),
    ];
    let miss = |canary: u32, total: u32| (f64::from(canary) * 100.0 / f64::from(total) - f64::from(weight)).abs();
    let allowed = options.into_iter().filter(|(is_allowed, ..)| *is_allowed && replicas > 0);
    let best = allowed.min_by(|a, b| miss(a.1, a.2).total_cmp(&miss(b.1, b.2)));
    best.map_or((replicas, 0), |(_, canary, total)| (total - canary, canary))
}

#[cfg(test)]
mod tests {
    use super::nearest_split;

    #[test]
    fn without_a_router_the_counts_come_as_near_to_the_weight_as_they_can() {
        assert_eq!(nearest_split(10, 10, true), (9, 1));
        assert_eq!(nearest_split(10, 41, true), (6, 4));
        // One in five is nearer to a tenth than one in four.
        assert_eq!(nearest_split(4, 10, true), (4, 1));
        assert_eq!(nearest_split(4, 10, false), (3, 1));
        assert_eq!(nearest_split(4, 100, true), (0, 4));
    }
}
