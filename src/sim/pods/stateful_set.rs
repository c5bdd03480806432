//! The StatefulSet controller: one pod for each ordinal.
//!
//! Follows `updateStatefulSet` in `pkg/controller/statefulset/stateful_set_control.go`.

use super::{Group, Pods, Stage, available_from};
use crate::base::Millis;
use crate::k8s::workload::Ordinals;
use crate::scenario::ServiceConfig;
use std::ops::Range;

pub(super) struct StatefulSet {
    rules: Ordinals,
    /// The newest revision, and its template.
    newest: (u32, usize),
    is_rolling_out: bool,
    /// When it looks again at pods that wait out `minReadySeconds`.
    pub(super) recheck: Option<Millis>,
}

/// Pods with consecutive ordinals that the controller cannot tell apart.
struct PodRange {
    ordinals: Range<u32>,
    is_terminating: bool,
    is_available: bool,
    is_outdated: bool,
}

impl StatefulSet {
    pub(super) fn new(rules: Ordinals) -> Self {
        Self { rules, newest: (0, 0), is_rolling_out: false, recheck: None }
    }

    pub(super) fn is_rolling_out(&self) -> bool {
        self.is_rolling_out
    }

    pub(super) fn roll_out(&mut self, template: usize) {
        (self.newest, self.is_rolling_out) = ((self.newest.0 + 1, template), true);
    }

    /// Creates or deletes some pods, and says whether it did.
    pub(super) fn step(&mut self, now: Millis, replicas: u32, pods: &mut Pods, config: &ServiceConfig) -> bool {
        let (mut wanted, mut surplus) = (Vec::new(), Vec::new());
        for group in &pods.groups {
            let Some(Range { start, end }) = group.ordinals() else { continue };
            let run = |ordinals| PodRange {
                ordinals,
                is_terminating: group.is_terminating(),
                is_available: available_from(group, config.min_ready) <= now,
                is_outdated: group.revision != self.newest.0,
            };
            wanted.extend((start < replicas).then(|| run(start..end.min(replicas))));
            surplus.extend((end > replicas).then(|| run(start.max(replicas)..end)));
        }
        wanted.sort_by_key(|run| run.ordinals.start);
        surplus.sort_by_key(|run| run.ordinals.start);

        let first_unavailable = wanted.iter().find(|run| !run.is_available).map(|run| run.ordinals.start);
        let gap = first_gap(&wanted, replicas);
        if self.rules.is_ordered && first_unavailable.is_some_and(|at| gap.as_ref().is_none_or(|gap| at < gap.start)) {
            return false;
        }
        if let Some(gap) = gap {
            return self.create(now, gap, pods, config);
        }
        let to_delete = match self.surplus_to_delete(&surplus) {
            Some(to_delete) => vec![to_delete],
            None if self.rules.is_ordered && !surplus.is_empty() => Vec::new(),
            None => self.outdated_to_delete(&wanted, replicas).unwrap_or_default(),
        };
        if to_delete.is_empty() {
            let mut updated = wanted.iter().filter(|run| run.ordinals.end > self.rules.partition);
            self.is_rolling_out &= updated.any(|run| run.is_outdated || !run.is_available);
            return false;
        }
        to_delete.into_iter().for_each(|ordinals| pods.delete_ordinals(now, ordinals, &config.templates));
        true
    }

    /// Sets the timer for `minReadySeconds`, unless one is running. The real controller gets no event when a pod
    /// becomes available, so it also checks again on a timer.
    pub(super) fn set_timer(&mut self, now: Millis, replicas: u32, pods: &Pods, min_ready: Millis) {
        let counts = |group: &Group| {
            available_from(group, min_ready) <= now || group.stage == Stage::Terminating { was_ready: true }
        };
        let unless_settled = || (pods.count(counts) != replicas && min_ready > Millis::ZERO).then(|| now + min_ready);
        self.recheck = self.recheck.filter(|time| *time > now).or_else(unless_settled);
    }

    /// Says whether any pod was admitted.
    fn create(&self, now: Millis, gap: Range<u32>, pods: &mut Pods, config: &ServiceConfig) -> bool {
        let is_held_back = gap.start < self.rules.partition;
        let (revision, template) = if is_held_back { (0, 0) } else { self.newest };
        let end = if is_held_back { gap.end.min(self.rules.partition) } else { gap.end };
        let count = if self.rules.is_ordered { 1 } else { end - gap.start };
        let admitted = pods.admit(now, count, template, &config.templates);
        if admitted > 0 {
            pods.groups.push(Group::created(now, admitted, revision, template).numbered_from(gap.start));
        }
        admitted > 0
    }

    fn surplus_to_delete(&self, surplus: &[PodRange]) -> Option<Range<u32>> {
        if !self.rules.is_ordered {
            return surplus.iter().find(|run| !run.is_terminating).map(|run| run.ordinals.clone());
        }
        let (last, below) = surplus.split_last()?;
        // An unavailable pod is deleted only if no lower ordinal is unavailable too.
        let is_first = last.ordinals.len() == 1 && below.iter().all(|run| run.is_available);
        (!last.is_terminating && (last.is_available || is_first)).then(|| last.ordinals.end - 1..last.ordinals.end)
    }

    /// Returns the outdated pods that the rollout may delete now, from the highest ordinal down.
    fn outdated_to_delete(&self, wanted: &[PodRange], replicas: u32) -> Option<Vec<Range<u32>>> {
        let Ordinals { partition, max_unavailable, .. } = self.rules;
        let place = wanted.iter().rposition(|run| run.is_outdated && !run.is_terminating)?;
        let allowed = max_unavailable?.rounded_down(replicas).max(1);
        // When it replaces one pod at a time, it waits only for higher ordinals. With `maxUnavailable` it counts all
        // pods.
        let counted = if allowed == 1 { &wanted[place + 1..] } else { wanted };
        let unavailable = counted.iter().filter(|run| !run.is_available).map(|run| run.ordinals.len() as u32).sum();
        let mut left = allowed.saturating_sub(unavailable);
        let take = |run: &PodRange| {
            let Range { start, end } = run.ordinals;
            let first = Some(end.saturating_sub(left).max(start).max(partition)).filter(|first| *first < end)?;
            left -= end - first;
            Some(first..end)
        };
        Some(wanted.iter().rev().filter(|run| run.is_outdated && !run.is_terminating).map_while(take).collect())
    }
}

/// The lowest ordinals below `replicas` that have no pod.
fn first_gap(runs: &[PodRange], replicas: u32) -> Option<Range<u32>> {
    let ends = std::iter::once(0).chain(runs.iter().map(|run| run.ordinals.end));
    let starts = runs.iter().map(|run| run.ordinals.start).chain([replicas]);
    ends.zip(starts).map(|(end, next)| end..next).find(|gap| !gap.is_empty())
}
