//! The Deployment controller: how many pods each ReplicaSet should have.
//!
//! Follows `pkg/controller/deployment/{rolling,sync,recreate}.go`.

use crate::k8s::workload::Replacement;
use std::cmp::Reverse;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct ReplicaSet {
    pub(super) revision: u32,
    /// Which of the service's pod templates it runs.
    pub(super) template: usize,
    pub(super) size: u32,
    /// Its available pods. During a rollout the caller keeps this and `has_pods` up to date.
    pub(super) available: u32,
    /// Whether any pod of it exists, terminating ones included.
    pub(super) has_pods: bool,
}

impl ReplicaSet {
    pub(super) fn first(size: u32) -> Self {
        Self { revision: 0, template: 0, size, available: size, has_pods: size > 0 }
    }

    pub(super) fn successor(&self, template: usize) -> Self {
        Self { revision: self.revision + 1, template, ..Self::first(0) }
    }
}

#[derive(Clone, Debug)]
pub(super) struct Deployment {
    /// `spec.replicas`.
    pub(super) replicas: u32,
    /// The ReplicaSets, with the oldest first and the new one last.
    pub(super) sets: Vec<ReplicaSet>,
    strategy: Replacement,
    /// The `replicas` that the sets were last sized for.
    sized_for: u32,
}

impl Deployment {
    pub(super) fn new(replicas: u32, strategy: Replacement) -> Self {
        Self { replicas, sets: vec![ReplicaSet::first(replicas)], strategy, sized_for: replicas }
    }

    pub(super) fn roll_out(&mut self, template: usize) {
        self.sets.push(self.newest().successor(template));
    }

    /// Takes one step towards the spec, and says whether a set's size changed.
    pub(super) fn step(&mut self) -> bool {
        if let [only] = &mut self.sets[..] {
            self.sized_for = self.replicas;
            return std::mem::replace(&mut only.size, self.replicas) != self.replicas;
        }
        let newest = self.newest().revision;
        self.sets.retain(|set| set.revision == newest || set.size > 0 || set.has_pods);
        if self.sized_for != self.replicas {
            self.scale();
            self.sized_for = self.replicas;
            return true;
        }
        let before = self.total();
        match self.strategy {
            Replacement::RollingUpdate { .. } => self.roll(),
            Replacement::Recreate => self.recreate(),
        }
        self.total() != before
    }

    fn newest(&self) -> &ReplicaSet {
        &self.sets[self.sets.len() - 1]
    }

    fn total(&self) -> i64 {
        self.sets.iter().map(|set| i64::from(set.size)).sum()
    }

    /// The most pods, and the fewest available ones, that a rollout to `replicas` may have.
    fn rollout_limits(&self, replicas: u32) -> (i64, i64) {
        let (surge, unavailable) = match self.strategy {
            Replacement::RollingUpdate { max_surge, max_unavailable } if replicas > 0 => (
                max_surge.rounded_up(replicas).min(crate::scenario::MOST_REPLICAS),
                max_unavailable.rounded_down(replicas),
            ),
            _ => (0, replicas),
        };
        let unavailable = if surge == 0 { unavailable.max(1) } else { unavailable };
        (i64::from(replicas) + i64::from(surge), replicas.saturating_sub(unavailable).into())
    }

    /// `scale`: spreads a change of `spec.replicas` over the sets.
    fn scale(&mut self) {
        let mut active: Vec<usize> = (0..self.sets.len()).filter(|index| self.sets[*index].size > 0).collect();
        if active.len() <= 1 {
            let waiting = self.strategy == Replacement::Recreate && self.sets.len() > 1;
            if let Some(only) = active.pop().or((!waiting).then_some(self.sets.len() - 1)) {
                self.sets[only].size = self.replicas;
            }
            return;
        }
        let (allowed, allowed_before) = (self.rollout_limits(self.replicas).0, self.rollout_limits(self.sized_for).0);
        let mut left = allowed - self.total();
        let growing = left > 0;
        active
            .sort_by_key(|index| (Reverse(self.sets[*index].size), if growing { usize::MAX - index } else { *index }));
        let resize = |set: &mut ReplicaSet, change: i64| set.size = (i64::from(set.size) + change).max(0) as u32;
        for index in &active {
            let set = &mut self.sets[*index];
            let fair =
                (f64::from(set.size) * allowed as f64 / allowed_before as f64).round() as i64 - i64::from(set.size);
            let change = match left {
                0 => 0,
                _ if growing => fair.min(left),
                _ => fair.max(left),
            };
            resize(set, change);
            left -= change;
        }
        resize(&mut self.sets[active[0]], left);
    }

    /// `rolloutRolling`.
    fn roll(&mut self) {
        let (most, fewest_available) = self.rollout_limits(self.replicas);
        let (total, replicas) = (self.total(), self.replicas);
        let available: i64 = self.sets.iter().map(|set| i64::from(set.available)).sum();
        let Some((new, old)) = self.sets.split_last_mut() else { return };
        let grown = (i64::from(new.size) + (most - total).max(0)).min(replicas.into()) as u32;
        if grown != new.size {
            new.size = grown;
            return;
        }
        let budget = total - fewest_available - i64::from(new.size.saturating_sub(new.available));
        if budget > 0 {
            shrink(old, budget, |set| set.size.saturating_sub(set.available));
            shrink(old, available - fewest_available, |set| set.size);
        }
    }

    /// `rolloutRecreate`: every old pod is gone before a new one starts.
    fn recreate(&mut self) {
        match &mut self.sets[..] {
            [only] => only.size = self.replicas,
            [old @ .., _] => old.iter_mut().for_each(|set| set.size = 0),
            [] => {}
        }
    }
}

/// Takes up to `budget` replicas, oldest set first, and from each at most what `removable` says.
fn shrink(sets: &mut [ReplicaSet], mut budget: i64, removable: impl Fn(&ReplicaSet) -> u32) {
    for set in sets {
        let taken = budget.clamp(0, removable(set).into());
        set.size -= taken as u32;
        budget -= taken;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::k8s::workload::CountOrPercent::Count;

    /// Steps until it waits for pods, and gives the sets' sizes.
    fn settle(deployment: &mut Deployment) -> Vec<u32> {
        while deployment.step() {
            deployment
                .sets
                .iter_mut()
                .for_each(|set| (set.available, set.has_pods) = (set.available.min(set.size), set.size > 0));
        }
        deployment.sets.iter().map(|set| set.size).collect()
    }

    #[test]
    fn the_default_rollout_surges_a_quarter_up_and_dips_a_quarter_down() {
        let mut deployment = Deployment::new(10, Replacement::default());
        deployment.roll_out(0);
        assert_eq!(settle(&mut deployment), [8, 5]);
        deployment.sets[1].available = 5;
        assert_eq!(settle(&mut deployment), [3, 10]);
        deployment.sets[1].available = 10;
        assert_eq!(settle(&mut deployment), [10]);
    }

    #[test]
    fn scaling_during_a_rollout_is_proportional() {
        // The worked example in the Kubernetes documentation: 8 and 5 become 11 and 7.
        let mut deployment =
            Deployment::new(10, Replacement::RollingUpdate { max_surge: Count(3), max_unavailable: Count(2) });
        deployment.roll_out(0);
        assert_eq!(settle(&mut deployment), [8, 5]);
        deployment.replicas = 15;
        assert_eq!(settle(&mut deployment), [11, 7]);
    }

    #[test]
    fn with_no_surge_and_no_unavailability_one_pod_goes_at_a_time() {
        let mut deployment =
            Deployment::new(3, Replacement::RollingUpdate { max_surge: Count(0), max_unavailable: Count(0) });
        deployment.roll_out(0);
        assert_eq!(settle(&mut deployment), [2, 1]);
    }

    #[test]
    fn recreate_waits_for_the_old_pods_to_be_gone() {
        let mut deployment = Deployment::new(4, Replacement::Recreate);
        deployment.roll_out(0);
        assert!(deployment.step() && !deployment.step());
        deployment.sets[0].has_pods = false;
        assert_eq!(settle(&mut deployment), [4]);
    }
}
