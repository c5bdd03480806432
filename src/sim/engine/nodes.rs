//! Joins the cluster's ledger to the services' pods.

use super::Engine;
use crate::base::Millis;
use crate::sim::agenda::Task;
use crate::sim::cluster::{Evicted, Eviction};
use crate::sim::observer::{Event, EventKind};
use std::collections::BTreeMap;

/// What the engine has last seen of the cluster. Any other task for it in the agenda is stale and is skipped.
#[derive(Clone, Copy)]
pub(super) struct Seen {
    nodes_due: Millis,
    autoscaler_due: Millis,
    version: u64,
}

impl Seen {
    pub(super) const NOTHING: Self =
        Self { nodes_due: Millis::NEVER, autoscaler_due: Millis::NEVER, version: u64::MAX };
}

impl Engine<'_> {
    /// Gives the ledger what a service's controller has just done, and starts the pods that got a node. Returns when
    /// the service's pods next have work.
    #[inline(never)]
    pub(super) fn place_pods(&mut self, now: Millis, index: usize) -> Millis {
        self.cluster.iter_mut().for_each(|it| it.follow_pods(now, index, &mut self.services[index].service.pods));
        self.start_bound_pods(now, Some(index));
        let service = &mut self.services[index].service;
        let next = service.follow_pods(self.observer);
        self.cluster
            .iter_mut()
            .for_each(|it| it.set_health(now, index, service.pods.counts.ready, service.owner.replicas));
        self.follow_cluster(now);
        next
    }

    /// `at_work` is the service that is being reconciled, and need not be woken.
    fn start_bound_pods(&mut self, now: Millis, at_work: Option<usize>) {
        let Some(cluster) = &mut self.cluster else { return };
        let mut bound = BTreeMap::<usize, BTreeMap<u32, u32>>::new();
        for binding in std::mem::take(&mut cluster.bindings) {
            *bound.entry(cluster.service_of(binding.kind)).or_default().entry(binding.revision).or_default() += 1;
        }
        for (index, mut by_revision) in bound {
            self.advanced(now, index as u32).start_pods(|group| {
                let left = by_revision.entry(group.revision).or_default();
                let started = group.count.min(*left);
                *left -= started;
                started
            });
            if at_work != Some(index) {
                self.wake_pods(index as u32, now);
            }
        }
    }

    /// Reports what has changed in the cluster, and puts its next tasks on the agenda.
    #[inline(never)]
    pub(super) fn follow_cluster(&mut self, now: Millis) {
        self.start_bound_pods(now, None);
        let Some(cluster) = &mut self.cluster else { return };
        for change in cluster.changes.drain(..) {
            self.observer.on_event(&Event { time: now, service: None, kind: EventKind::Nodes(&change) });
        }
        let new =
            Seen { nodes_due: cluster.due, autoscaler_due: cluster.autoscaler_due(), version: cluster.ledger.version };
        let old = std::mem::replace(&mut self.seen, new);
        if new.version != old.version {
            self.observer.on_nodes(now, &cluster.ledger);
        }
        if new.nodes_due != old.nodes_due {
            self.agenda.add(new.nodes_due, Task::Nodes);
        }
        if new.autoscaler_due != old.autoscaler_due {
            self.agenda.add(new.autoscaler_due, Task::NodeAutoscaler);
        }
    }

    #[inline(never)]
    pub(super) fn run_node_autoscaler(&mut self, now: Millis) {
        let Some(cluster) = self.cluster.as_mut().filter(|_| self.seen.autoscaler_due == now) else { return };
        self.seen.autoscaler_due = Millis::NEVER;
        cluster.run_autoscaler(now);
        self.follow_cluster(now);
    }

    #[inline(never)]
    pub(super) fn advance_nodes(&mut self, now: Millis) {
        let Some(cluster) = self.cluster.as_mut().filter(|_| self.seen.nodes_due == now) else { return };
        self.seen.nodes_due = Millis::NEVER;
        let mut displaced = BTreeMap::<(usize, bool), u32>::new();
        cluster.advance(now, &mut |eviction: Eviction| {
            let service = &mut self.services[eviction.service].service;
            service.advance(now, self.observer);
            let group =
                service.pods.take_bound(eviction.revision, eviction.bound_at, eviction.count, eviction.most_ready)?;
            let were_ready = group.is_ready();
            group.terminate(
                now,
                if eviction.is_lost { Millis::ZERO } else { service.config.templates[group.template].shutdown },
            );
            *displaced.entry((eviction.service, eviction.is_lost)).or_default() += group.count;
            Some(Evicted { count: group.count, were_ready, gone_at: group.due })
        });
        for ((index, is_lost), pods) in displaced {
            self.services[index].service.report_event(self.observer, EventKind::Evicted { pods, is_lost });
            self.wake_pods(index as u32, now);
        }
        self.follow_cluster(now);
    }
}
