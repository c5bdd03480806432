//! The pods of one workload: what its ReplicaSets create and delete, and a count of what there is.

mod batches;
mod canary;
mod deployment;
mod eviction;
mod group;
mod owner;
mod probes;
mod quota;
mod stateful_set;

pub(super) use eviction::{Deletion, Which};
pub(super) use group::{Group, MergeRules, Stage};
pub(super) use owner::Owner;
pub(crate) use quota::RefusedPods;

use super::serving::{Assignment, PodQueue, PodQueues, ReadyPods};
use crate::base::{Draws, Millis};
use crate::k8s::Resource;
use crate::scenario::PodModel;
use deployment::ReplicaSet;
use std::ops::Range;

/// Pods that start together are split into at most this many batches, each with its own start-up time.
const MOST_STARTUP_BATCHES: u32 = 8;
const MOST_UNMERGED_GROUPS: usize = 128;
/// A pod never counts as available sooner than this after its start, so that every round of a rollout takes time.
const SHORTEST_ROLLOUT_ROUND: Millis = Millis::from_secs(1);

/// The pods by state.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct PodCounts {
    pub(crate) ready: u32,
    /// The pods that are neither Ready nor terminating.
    pub(crate) starting: u32,
    /// The part of `starting` that has no node.
    pub(crate) unscheduled: u32,
    /// The part of `starting` that was ready, and now fails its probes.
    pub(crate) unready: u32,
    pub(crate) terminating: u32,
    /// The load that the ready pods can serve; at least `UNLIMITED` if they have no limit.
    pub(crate) capacity: f64,
    /// The CPU that all pods request.
    pub(crate) cores: f64,
    pub(crate) bytes: f64,
    pub(crate) refused: Option<RefusedPods>,
    /// With a Kafka topic, `capacity` is this assignment's.
    pub(crate) assignment: Option<Assignment>,
}

impl PodCounts {
    /// `status.replicas`.
    pub(crate) fn active(&self) -> u32 {
        self.ready + self.starting
    }

    pub(crate) fn total(&self) -> u32 {
        self.active().saturating_add(self.terminating)
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Pods {
    /// [`Pods::recount`] sorts these by revision, and then by how long they have been Ready.
    pub(super) groups: Vec<Group>,
    pub(super) counts: PodCounts,
    have_own_queues: bool,
    /// For each of the plan's quotas, the most that these pods may take together.
    pub(super) quota_room: Vec<i128>,
    /// What the quotas refused when the controller last tried.
    refused: Option<RefusedPods>,
    /// Those that the ledger of nodes has yet to hear of. This is `None` without a cluster.
    deletions: Option<Vec<Deletion>>,
}

impl PodQueues for Pods {
    #[inline]
    fn pod_queues(&mut self) -> impl Iterator<Item = (f64, &mut PodQueue)> {
        let groups = if self.have_own_queues { &mut self.groups[..] } else { &mut [] };
        groups.iter_mut().filter_map(|group| Some((f64::from(group.count), group.own_queue.as_deref_mut()?)))
    }
}

impl Pods {
    /// Moves each group through the stages that have ended.
    pub(super) fn progress(&mut self, now: Millis, templates: &[PodModel]) {
        if self.groups.iter().all(|group| group.due > now) {
            return;
        }
        self.groups.retain_mut(|group| {
            if group.due > now {
                return true;
            }
            group.progress(now, &templates[group.template]);
            group.due > now
        });
    }

    /// Creates or deletes pods until the set has its size.
    fn resize(&mut self, now: Millis, set: &ReplicaSet, templates: &[PodModel]) {
        let is_active = |group: &Group| group.revision == set.revision && !group.is_terminating();
        let active = self.count(is_active);
        if active < set.size {
            let admitted = self.admit(now, set.size - active, set.template, templates);
            if admitted > 0 {
                self.groups.push(Group::created(now, admitted, set.revision, set.template));
            }
        }
        // As in `ActivePodsWithRanks`, unscheduled pods go first, then Pending ones, then unready ones, then the
        // newest.
        let deletion_rank = |group: &Group| {
            (group.stage == Stage::Unscheduled, group.stage == Stage::Pending, !group.is_ready(), group.since)
        };
        let shutdown = templates[set.template].shutdown;
        self.terminate(now, active.saturating_sub(set.size), (shutdown, true), |groups| {
            (0..groups.len())
                .filter(|index| is_active(&groups[*index]))
                .max_by_key(|index| deletion_rank(&groups[*index]))
        });
    }

    /// Kills so many of the pods that are on a node, oldest first.
    pub(super) fn kill(&mut self, now: Millis, count: u32) {
        let is_on_a_node = |group: &Group| group.stage != Stage::Unscheduled && !group.is_terminating();
        self.terminate(now, count, (Millis::ZERO, false), |groups| groups.iter().position(is_on_a_node));
    }

    /// Deletes a StatefulSet's pods, which all lie in one group.
    fn delete_ordinals(&mut self, now: Millis, to_delete: Range<u32>, templates: &[PodModel]) {
        let place = |(index, group): (usize, &Group)| {
            Some((index, group.ordinals().filter(|own| own.contains(&to_delete.start))?.start))
        };
        let Some((mut index, first)) = self.groups.iter().enumerate().find_map(place) else { return };
        if first < to_delete.start {
            self.split(index, to_delete.start - first);
            index += 1;
        }
        let template = self.split(index, to_delete.end - to_delete.start).template;
        self.delete(index, now, templates[template].shutdown, false);
    }

    fn terminate(
        &mut self,
        now: Millis,
        mut count: u32,
        (shutdown, is_scale_down): (Millis, bool),
        pick: impl Fn(&[Group]) -> Option<usize>,
    ) {
        while count > 0
            && let Some(index) = pick(&self.groups)
        {
            count -= self.split(index, count).count;
            self.delete(index, now, shutdown, is_scale_down);
        }
    }

    /// Splits at most `count` pods off a group, and returns them as a group at the same index.
    fn split(&mut self, index: usize, count: u32) -> &mut Group {
        let group = &mut self.groups[index];
        if count < group.count {
            let mut rest = group.clone();
            (group.count, rest.count) = (count, rest.count - count);
            rest.first_ordinal = rest.first_ordinal.map(|first| first + count);
            self.groups.insert(index + 1, rest);
        }
        &mut self.groups[index]
    }

    /// Schedules the waiting pods. `place` is given a group, and returns how many of its pods have a node.
    pub(super) fn schedule(
        &mut self,
        now: Millis,
        templates: &[PodModel],
        mut draws: impl FnMut() -> Draws,
        mut place: impl FnMut(&Group) -> u32,
    ) {
        let mut index = 0;
        while let Some(group) = self.groups.get(index) {
            if group.stage != Stage::Unscheduled {
                index += 1;
                continue;
            }
            let pod = &templates[group.template];
            let mut placed = place(group);
            let batches = if pod.startup.spread > 0.0 { MOST_STARTUP_BATCHES } else { 1 }.min(placed);
            let mut stream = None;
            for remaining in (1..=batches).rev() {
                let startup_factor = if pod.startup.spread > 0.0 {
                    stream.get_or_insert_with(&mut draws).factor(pod.startup.spread)
                } else {
                    1.0
                };
                let batch = self.split(index, placed / remaining);
                batch.schedule(now, startup_factor, pod);
                placed -= batch.count;
                index += 1;
            }
            index += usize::from(batches == 0);
        }
    }

    pub(super) fn count(&self, is_counted: impl Fn(&Group) -> bool) -> u32 {
        self.groups.iter().filter(|group| is_counted(group)).map(|group| group.count).sum()
    }

    /// Updates a ReplicaSet's status from its pods.
    fn report(&self, now: Millis, set: &mut ReplicaSet, min_ready: Millis) {
        set.has_pods = self.groups.iter().any(|group| group.revision == set.revision);
        set.available = self.count(|group| group.revision == set.revision && available_from(group, min_ready) <= now);
    }

    /// When a stage next ends or, if `min_ready` is given, a pod next becomes available.
    fn next_change(&self, now: Millis, min_ready: Option<Millis>) -> Millis {
        let earliest = |times: Millis, time: Millis| if time > now { times.min(time) } else { times };
        let stage_ends = self.groups.iter().map(|group| group.due).fold(Millis::NEVER, earliest);
        min_ready.map_or(stage_ends, |it| {
            self.groups.iter().map(|group| available_from(group, it)).fold(stage_ends, earliest)
        })
    }

    /// Counts the pods, and lists the Ready ones in `ready_pods`.
    pub(super) fn recount(&mut self, templates: &[PodModel], ready_pods: &mut ReadyPods) {
        let age = |group: &Group| (group.revision, group.since);
        // Only groups that just changed are out of order, and moving a group is costly, so this is an insertion sort.
        for place in (1..self.groups.len()).rev() {
            let own = age(&self.groups[place - 1]);
            if own > age(&self.groups[place]) {
                let older = self.groups[place..].partition_point(|group| age(group) < own);
                self.groups[place - 1..place + older].rotate_left(1);
            }
        }
        let mut counts = PodCounts::default();
        ready_pods.clear();
        for revision in self.groups.chunk_by_mut(|a, b| a.revision == b.revision) {
            let pod = &templates[revision[0].template];
            let (capacities, mut ready, mut all) =
                ([false, true].map(|is_warming| pod.capacity(is_warming)), [0; 2], 0);
            for group in revision {
                all += i64::from(group.count);
                group.capacity = 0.0;
                if group.is_ready() {
                    let class = usize::from(group.burns_startup_cpu());
                    group.capacity = capacities[class];
                    ready[class] += group.count;
                } else if group.is_terminating() {
                    counts.terminating = counts.terminating.saturating_add(group.count);
                } else {
                    counts.starting += group.count;
                    counts.unscheduled += if group.stage == Stage::Unscheduled { group.count } else { 0 };
                    counts.unready += if group.has_started() { group.count } else { 0 };
                }
            }
            for (pods, capacity) in ready.into_iter().zip(capacities).filter(|(pods, _)| *pods > 0) {
                ready_pods.add(pods, capacity);
                counts.ready += pods;
            }
            counts.cores += all as f64 * pod.reserved(&Resource::Cpu);
            counts.bytes += all as f64 * pod.reserved(&Resource::Memory);
        }
        self.counts = PodCounts { capacity: ready_pods.capacity(), refused: self.refused, ..counts };
    }

    /// Gives each pod that can serve a queue of its own, and removes the queues of the others.
    pub(super) fn update_own_queues(&mut self, templates: &[PodModel]) {
        self.have_own_queues = true;
        for group in &mut self.groups {
            if group.has_started() {
                let capacity = templates[group.template].capacity(group.burns_startup_cpu());
                let ready_since = group.is_ready().then_some(group.since);
                group.own_queue.get_or_insert_default().update(capacity, ready_since);
            } else {
                group.own_queue = None;
            }
        }
    }

    /// Joins groups that have become alike, which keeps a sync as cheap for 10,000 pods as for 10.
    /// Only neighbours are joined, so the order in which pods are deleted stays the same.
    #[inline]
    pub(super) fn merge(&mut self, now: Millis, rules: MergeRules) {
        if self.groups.len() < 2 {
            return;
        }
        // Merged StatefulSet pods count as older the lower their ordinal. A rollout leaves them in the reverse order,
        // so those groups are merged only once there are too many.
        let has_too_many = self.groups.len() > MOST_UNMERGED_GROUPS;
        self.groups.dedup_by(|later, earlier| {
            let adjoins = |(earlier, later): (Range<u32>, Range<u32>)| {
                earlier.end == later.start || has_too_many && later.end == earlier.start
            };
            let alike =
                later.is_like(earlier, now, rules) && earlier.ordinals().zip(later.ordinals()).is_none_or(adjoins);
            if alike {
                earlier.count += later.count;
                earlier.first_ordinal = earlier.first_ordinal.min(later.first_ordinal);
            }
            alike
        });
    }
}

fn available_from(group: &Group, min_ready: Millis) -> Millis {
    if group.is_ready() {
        (group.since + min_ready).max(group.start_time + SHORTEST_ROLLOUT_ROUND)
    } else {
        Millis::NEVER
    }
}
