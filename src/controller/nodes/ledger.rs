//! The one record of which nodes there are, and which pod is on which.

use super::{Amounts, Catalog, NodeId, Offering, RESOURCES, RemoveCause, Zones};
use crate::base::Millis;
use std::collections::BTreeMap;

#[derive(Clone, Debug)]
pub(crate) struct Ledger<'a> {
    pub(crate) catalog: &'a Catalog,
    /// In the order of their numbers.
    pub(crate) nodes: Vec<Node>,
    /// The pods for which the scheduler has found no node, the oldest first.
    pub(crate) pending: Vec<PendingPods>,
    /// For each PodDisruptionBudget, how many Ready pods may be evicted now.
    pub(crate) disruptions_allowed: Vec<u32>,
    /// No node can be launched in these.
    pub(crate) lost_zones: Zones,
    /// For each pool.
    pub(crate) totals: Vec<PoolTotals>,
    pub(crate) nodes_by_offering: BTreeMap<usize, u32>,
    /// The pods that are not terminating, by kind and then by zone.
    pub(super) in_zone: Vec<u32>,
    /// How often a node or a pod on one has come, gone or changed its state, and when that last happened.
    pub(crate) changes: u64,
    pub(crate) changed_at: Millis,
    /// This grows with those changes and with any other, so that a controller need not repeat a search.
    pub(crate) version: u64,
    last_id: NodeId,
}

#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub(crate) id: NodeId,
    pub(crate) offering: usize,
    pub(crate) ordered_at: Millis,
    pub(crate) ready_at: Millis,
    pub(crate) is_ready: bool,
    pub(crate) is_cordoned: bool,
    pub(crate) removal: Option<Removal>,
    /// Terminating pods still take their room.
    pub(crate) free: Amounts,
    pub(crate) pods: Vec<BoundPods>,
    /// These three leave out terminating pods and DaemonSets.
    pub(crate) active_pods: u32,
    pub(crate) requests: Amounts,
    pub(crate) eviction_cost: f64,
    /// When it became Ready, or a pod was last bound to it or began to terminate.
    pub(crate) last_pod_event: Millis,
    /// A random number that decides among equal nodes, as their random names do in a cluster.
    pub(crate) tie_breaker: u32,
}

/// The state of a node that is tainted for removal.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Removal {
    pub(crate) cause: RemoveCause,
    pub(crate) drains_at: Millis,
    /// It goes no sooner than this, and then once it is empty.
    pub(crate) earliest_end: Millis,
    /// At this time it goes with whatever pods it has, or the Cluster Autoscaler gives the drain up.
    pub(crate) deadline: Millis,
}

/// Pods of one kind that were bound to one node at one time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct BoundPods {
    pub(crate) kind: usize,
    pub(crate) revision: u32,
    pub(crate) count: u32,
    pub(crate) bound_at: Millis,
    /// This is [`Millis::NEVER`] until they terminate.
    pub(crate) gone_at: Millis,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct PendingPods {
    pub(crate) kind: usize,
    pub(crate) revision: u32,
    pub(crate) count: u32,
    pub(crate) since: Millis,
}

/// The sums over a pool's nodes, from their order to their deletion.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct PoolTotals {
    pub(crate) nodes: u32,
    /// These three are among `nodes`.
    pub(crate) starting: u32,
    pub(crate) cordoned: u32,
    pub(crate) leaving: u32,
    pub(crate) hourly_cost: f64,
    pub(crate) allocatable: [f64; RESOURCES],
    /// With the DaemonSets' requests.
    pub(crate) requested: [f64; RESOURCES],
}

impl BoundPods {
    pub(crate) fn is_active(&self) -> bool {
        self.gone_at == Millis::NEVER
    }
}

impl Node {
    /// Whether it takes pods, or will once it is Ready.
    pub(crate) fn is_usable(&self) -> bool {
        !self.is_cordoned && self.removal.is_none()
    }

    pub(crate) fn active(&self) -> impl Iterator<Item = &BoundPods> {
        self.pods.iter().filter(|pods| pods.is_active())
    }
}

impl PoolTotals {
    /// Counts a node in with a `sign` of 1, and out with -1.
    fn count(&mut self, node: &Node, offering: &Offering, sign: i32) {
        for (count, holds) in [
            (&mut self.nodes, true),
            (&mut self.starting, !node.is_ready),
            (&mut self.cordoned, node.is_ready && !node.is_usable()),
            (&mut self.leaving, node.removal.is_some()),
        ] {
            *count = count.wrapping_add_signed(sign * i32::from(holds));
        }
        self.hourly_cost = if self.nodes == 0 { 0.0 } else { self.hourly_cost + f64::from(sign) * offering.price };
        for resource in (0..RESOURCES).filter(|resource| offering.allocatable[*resource] < Amounts::UNLIMITED) {
            self.allocatable[resource] += f64::from(sign) * offering.allocatable[resource] as f64;
            self.requested[resource] += f64::from(sign) * (offering.allocatable[resource] - node.free[resource]) as f64;
        }
    }
}

impl<'a> Ledger<'a> {
    pub(crate) fn new(catalog: &'a Catalog) -> Self {
        Self {
            catalog,
            nodes: Vec::new(),
            pending: Vec::new(),
            disruptions_allowed: vec![0; catalog.budgets.len()],
            lost_zones: 0,
            totals: vec![PoolTotals::default(); catalog.pools.len()],
            nodes_by_offering: BTreeMap::new(),
            in_zone: vec![0; catalog.kinds.len() * catalog.zones.len()],
            changes: 0,
            changed_at: Millis::ZERO,
            version: 0,
            last_id: 0,
        }
    }

    pub(crate) fn offering_of(&self, node: &Node) -> &'a Offering {
        &self.catalog.offerings[node.offering]
    }

    pub(crate) fn index_of(&self, id: NodeId) -> Option<usize> {
        self.nodes.binary_search_by_key(&id, |node| node.id).ok()
    }

    pub(crate) fn pending_pods(&self) -> u32 {
        self.pending.iter().fold(0, |sum, pods| sum.saturating_add(pods.count))
    }

    /// The pool's nodes that are not leaving.
    pub(crate) fn size_of(&self, pool: usize) -> u32 {
        self.totals[pool].nodes - self.totals[pool].leaving
    }

    /// Whether these pods' budgets let one of them be evicted. The eviction API refuses a pod that has two.
    pub(crate) fn blocking_budget(&self, kind: usize) -> Option<usize> {
        match self.catalog.kinds[kind].budgets[..] {
            [] => None,
            [only] => (self.disruptions_allowed[only] == 0).then_some(only),
            [first, ..] => Some(first),
        }
    }

    /// The offerings of a group's next nodes. Each goes to the zone that has the fewest, as the clouds arrange it.
    pub(crate) fn next_in_group(&self, pool: usize) -> impl Iterator<Item = usize> + use<> {
        let is_available = |offering: &usize| self.lost_zones & (1 << self.catalog.offerings[*offering].zone) == 0;
        let available = self.catalog.pools[pool].offerings.clone().filter(is_available);
        let mut sizes: Vec<_> =
            available.map(|it| (self.nodes_by_offering.get(&it).copied().unwrap_or(0), it)).collect();
        std::iter::from_fn(move || {
            let (size, offering) = sizes.iter_mut().min()?;
            *size += 1;
            Some(*offering)
        })
    }

    fn note_change(&mut self, now: Millis) {
        (self.changes, self.changed_at, self.version) = (self.changes + 1, now, self.version + 1);
    }

    /// Adds a node that is not Ready yet, and returns its index.
    pub(crate) fn add_node(&mut self, offering: usize, now: Millis, ready_at: Millis, tie_breaker: u32) -> usize {
        self.last_id += 1;
        let node = Node {
            id: self.last_id,
            offering,
            ordered_at: now,
            ready_at,
            is_ready: false,
            is_cordoned: false,
            removal: None,
            free: self.catalog.offerings[offering].room,
            pods: Vec::new(),
            active_pods: 0,
            requests: Amounts::default(),
            eviction_cost: 0.0,
            last_pod_event: ready_at,
            tie_breaker,
        };
        *self.nodes_by_offering.entry(offering).or_default() += 1;
        let offering = self.offering_of(&node);
        self.totals[offering.pool].count(&node, offering, 1);
        self.nodes.push(node);
        self.note_change(now);
        self.nodes.len() - 1
    }

    /// Changes a node, and keeps the totals true.
    pub(crate) fn update(&mut self, index: usize, now: Millis, change: impl FnOnce(&mut Node)) {
        let offering = self.offering_of(&self.nodes[index]);
        let (node, totals) = (&mut self.nodes[index], &mut self.totals[offering.pool]);
        let hourly_cost = totals.hourly_cost;
        totals.count(node, offering, -1);
        change(node);
        totals.count(node, offering, 1);
        // Taking the price off and adding it again would gather rounding errors.
        totals.hourly_cost = hourly_cost;
        self.note_change(now);
    }

    /// Deletes those nodes with whatever pods they have, and returns them.
    pub(crate) fn remove_nodes(&mut self, now: Millis, is_gone: impl Fn(&Node) -> bool) -> Vec<Node> {
        let gone: Vec<_> = self.nodes.extract_if(.., |node| is_gone(node)).collect();
        for node in &gone {
            let offering = self.offering_of(node);
            self.totals[offering.pool].count(node, offering, -1);
            self.nodes_by_offering.entry(node.offering).and_modify(|count| *count -= 1);
            for pods in node.active() {
                self.in_zone[pods.kind * self.catalog.zones.len() + offering.zone] -= pods.count;
            }
            self.note_change(now);
        }
        self.nodes_by_offering.retain(|_, count| *count > 0);
        gone
    }

    /// Binds one pod.
    pub(crate) fn bind(&mut self, index: usize, kind: usize, revision: u32, now: Millis) {
        let (own, zone) = (&self.catalog.kinds[kind], self.offering_of(&self.nodes[index]).zone);
        self.in_zone[kind * self.catalog.zones.len() + zone] += 1;
        self.update(index, now, |node| {
            node.free -= own.requests;
            node.requests += own.requests;
            node.active_pods += 1;
            node.eviction_cost += own.eviction_cost;
            node.last_pod_event = now;
            let new = BoundPods { kind, revision, count: 1, bound_at: now, gone_at: Millis::NEVER };
            match node.pods.iter_mut().rev().find(|pods| BoundPods { count: 1, ..**pods } == new) {
                Some(alike) => alike.count += 1,
                None => node.pods.push(new),
            }
        });
    }

    /// Lets so many of the pods at `place` on a node terminate. Their entry stays until [`Ledger::release`].
    pub(crate) fn terminate(&mut self, index: usize, place: usize, count: u32, now: Millis, gone_at: Millis) {
        let (kind, zone) = (self.nodes[index].pods[place].kind, self.offering_of(&self.nodes[index]).zone);
        let own = &self.catalog.kinds[kind];
        self.in_zone[kind * self.catalog.zones.len() + zone] -= count;
        self.update(index, now, |node| {
            node.requests -= own.requests * count;
            node.active_pods -= count;
            // Rounding must not leave an empty node with a cost.
            let cost = node.eviction_cost - own.eviction_cost * f64::from(count);
            node.eviction_cost = if cost > 1e-9 { cost } else { 0.0 };
            node.last_pod_event = now;
            node.pods[place].count -= count;
            node.pods.push(BoundPods { count, gone_at, ..node.pods[place] });
        });
    }

    /// Frees the room of a node's pods that have gone by now.
    pub(crate) fn release(&mut self, index: usize, now: Millis) {
        let kinds = &self.catalog.kinds;
        self.update(index, now, |node| {
            for pods in node.pods.extract_if(.., |pods| pods.gone_at <= now || pods.count == 0) {
                node.free += kinds[pods.kind].requests * pods.count;
            }
        });
    }
}
