//! Plans pods onto the nodes that exist, and onto new ones. Provisioning and consolidation both ask this.
//!
//! Follows `provisioning/scheduling/scheduler.go`.

use crate::base::Draws;
use crate::controller::nodes::{
    Amounts, CPU, Catalog, Ledger, MEMORY, Node, NodeId, Obstacle, Offering, Placement, SpreadLimits, Zones,
};
use fixedbitset::FixedBitSet;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// A node that is yet to be launched. It takes pods while any of its offerings would hold them all.
#[derive(Clone, Debug)]
pub(super) struct PlannedNode {
    pool: usize,
    /// Those that its pods accept. Some may have become too small.
    offerings: FixedBitSet,
    zones: Zones,
    requests: Amounts,
    /// The kind of each pod.
    pods: Vec<usize>,
}

#[derive(Debug, Default)]
pub(super) struct Packed {
    pub(super) planned: Vec<PlannedNode>,
    /// The existing nodes that got a pod.
    pub(super) used_nodes: Vec<NodeId>,
    /// The kinds of pending pods that found no place.
    pub(super) unplaced: Vec<usize>,
    /// A kind of the pods that must move, if it found no place or only one on a node that is still starting.
    pub(super) stranded: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Source {
    Pending,
    LeavingNode,
    Candidate,
}

#[derive(Clone, Copy, Debug)]
struct Batch {
    kind: usize,
    count: u32,
    source: Source,
}

pub(super) struct Packer<'a> {
    placement: Placement<'a>,
    /// The nodes with room for the smallest pod, the Ready ones first.
    open: Vec<usize>,
    /// For each kind, once it is asked for: those of the open nodes that have room for one.
    fitting: Vec<Option<Vec<usize>>>,
    /// The pending pods and those of leaving nodes, which are part of every plan.
    waiting: Vec<Batch>,
    /// For each pool with limits, the capacity that it may still add.
    within_limits: Vec<Option<Amounts>>,
}

impl PlannedNode {
    pub(super) fn has(&self, kind: usize) -> bool {
        self.pods.contains(&kind)
    }

    /// What it could be launched as, the one that would be taken first.
    pub(super) fn options<'a>(&self, catalog: &'a Catalog) -> impl Iterator<Item = (usize, &'a Offering)> {
        let offerings = self.offerings.ones().map(|index| (index, &catalog.offerings[index]));
        offerings.filter(|(_, offering)| self.zones & (1 << offering.zone) != 0 && self.requests.fits(&offering.room))
    }

    /// Spot before on-demand, then the cheapest, in a random one of its zones.
    pub(super) fn launch(&self, catalog: &Catalog, draws: &mut Draws) -> Option<usize> {
        let (_, first) = self.options(catalog).next()?;
        let is_alike = |it: &Offering| (it.instance_type, it.is_spot) == (first.instance_type, first.is_spot);
        let alike: Vec<_> = self.options(catalog).take_while(|(_, it)| is_alike(it)).collect();
        Some(alike[draws.below(alike.len())].0)
    }
}

impl<'a> Packer<'a> {
    /// Pods are planned only onto the nodes for which `takes_pods` holds.
    pub(super) fn new(ledger: &'a Ledger<'a>, takes_pods: impl Fn(&Node) -> bool) -> Self {
        let catalog = ledger.catalog;
        let mut placement = Placement::new(ledger, |node| node.is_usable() && takes_pods(node));
        let pending = ledger.pending.iter().map(|it| Batch { kind: it.kind, count: it.count, source: Source::Pending });
        let mut waiting: Vec<_> = pending.collect();
        let mut within_limits: Vec<_> = catalog.pools.iter().map(|pool| pool.node_pool()?.limits).collect();
        let smallest = catalog.kinds.iter().map(|kind| kind.requests).reduce(|a, b| a.zip(b, i64::min));
        let mut open = Vec::new();
        for (index, node) in ledger.nodes.iter().enumerate() {
            if node.removal.is_some() {
                // A pod that may not be evicted needs no other node.
                let movable = |(kind, _): &(usize, u32)| catalog.kinds[*kind].do_not_disrupt.0 == 0;
                let pods = placement.vacate(index).into_iter().filter(movable);
                waiting.extend(pods.map(|(kind, count)| Batch { kind, count, source: Source::LeavingNode }));
                continue;
            }
            let offering = ledger.offering_of(node);
            within_limits[offering.pool].iter_mut().for_each(|left| *left -= offering.capacity);
            if smallest.is_some_and(|pod| pod.fits(&node.free)) && placement.hosts[index].is_open {
                open.push(index);
            }
        }
        open.sort_unstable_by_key(|index| (!ledger.nodes[*index].is_ready, ledger.nodes[*index].tie_breaker, *index));
        Self { placement, open, fitting: vec![None; catalog.kinds.len()], waiting, within_limits }
    }

    pub(super) fn has_pods_to_place(&self) -> bool {
        !self.waiting.is_empty()
    }

    /// For each node of the ledger, the room that pods could use.
    pub(super) fn spare_room(&self) -> impl Iterator<Item = (usize, Amounts)> {
        self.open.iter().map(|index| (*index, self.placement.hosts[*index].free))
    }

    /// Plans the waiting pods and those of the nodes `without`, as if those nodes were gone. It stops early once it has
    /// more than `most_new` new nodes, or a pod that must move is stranded.
    pub(super) fn pack(&mut self, without: &[usize], most_new: usize) -> Packed {
        let (ledger, mut batches) = (self.placement.ledger, self.waiting.clone());
        let (checkpoint, mut within_limits) = (self.placement.checkpoint(), self.within_limits.clone());
        for &index in without {
            let offering = ledger.offering_of(&ledger.nodes[index]);
            within_limits[offering.pool].iter_mut().for_each(|left| *left += offering.capacity);
            let pods = self.placement.vacate(index).into_iter();
            batches.extend(pods.map(|(kind, count)| Batch { kind, count, source: Source::Candidate }));
        }
        let requests = |batch: &Batch| &ledger.catalog.kinds[batch.kind].requests;
        batches.sort_unstable_by_key(|it| (Reverse((requests(it)[CPU], requests(it)[MEMORY])), it.kind, it.source));

        let mut packing =
            Packing { placement: &mut self.placement, within_limits, most_new, packed: Packed::default() };
        for batch in batches {
            // The nodes that are left out are closed now, so they are taken as they were at first.
            let has_room = |host: &usize| {
                let kind = &ledger.catalog.kinds[batch.kind];
                kind.offerings.contains(ledger.nodes[*host].offering) && kind.requests.fits(&ledger.nodes[*host].free)
            };
            let hosts =
                self.fitting[batch.kind].get_or_insert_with(|| self.open.iter().copied().filter(has_room).collect());
            let left = packing.place_batch(batch, hosts, true);
            let left = packing.place_batch(Batch { count: left, ..batch }, hosts, false);
            match batch.source {
                _ if left == 0 || packing.packed.planned.len() > most_new => {}
                Source::Pending => packing.packed.unplaced.push(batch.kind),
                Source::LeavingNode | Source::Candidate => packing.packed.stranded = Some(batch.kind),
            }
            if packing.packed.planned.len() > most_new || packing.packed.stranded.is_some() && !without.is_empty() {
                break;
            }
        }
        let packed = packing.packed;
        self.placement.undo_to(checkpoint);
        packed
    }
}

/// One plan while it is being made.
struct Packing<'p, 'a> {
    placement: &'p mut Placement<'a>,
    within_limits: Vec<Option<Amounts>>,
    most_new: usize,
    packed: Packed,
}

impl Packing<'_, '_> {
    /// Each pod tries the existing nodes, then the planned one with the fewest pods, then a new one. Returns how many
    /// are left.
    fn place_batch(&mut self, batch: Batch, mut hosts: &[usize], keeps_preferences: bool) -> u32 {
        if batch.count == 0 {
            return 0;
        }
        let by_pods = self.packed.planned.iter().enumerate().map(|(index, node)| Reverse((node.pods.len(), index)));
        let mut planned: BinaryHeap<_> = by_pods.collect();
        for placed in 0..batch.count {
            if self.packed.planned.len() > self.most_new {
                return batch.count - placed;
            }
            let limits = self.placement.spread_limits_with_new_nodes(batch.kind, keeps_preferences);
            if let Some(host) = self.placement.place_first(batch.kind, limits, &mut hosts) {
                let node = &self.placement.ledger.nodes[host];
                self.packed.used_nodes.push(node.id);
                if !node.is_ready && batch.source == Source::Candidate {
                    self.packed.stranded = Some(batch.kind);
                }
            } else if !self.place_on_planned(batch.kind, limits, &mut planned) {
                let Some(node) = self.new_node(batch.kind, limits) else { return batch.count - placed };
                planned.push(Reverse((1, self.packed.planned.len())));
                self.packed.planned.push(node);
            }
        }
        0
    }

    /// Nodes that can take no more of this kind are dropped from `planned`.
    fn place_on_planned(
        &mut self,
        kind: usize,
        limits: SpreadLimits,
        planned: &mut BinaryHeap<Reverse<(usize, usize)>>,
    ) -> bool {
        let (mut kept, mut is_placed) = (Vec::new(), false);
        while !is_placed && let Some(Reverse((pods, index))) = planned.pop() {
            let obstacle = add_pod(self.placement, &mut self.packed.planned[index], kind, limits).err();
            is_placed = obstacle.is_none();
            if matches!(obstacle, None | Some(Obstacle::Spread)) {
                kept.push(Reverse((pods + usize::from(is_placed), index)));
            }
        }
        planned.extend(kept);
        is_placed
    }

    /// A node for one pod, from the first NodePool that can take it.
    fn new_node(&mut self, kind: usize, limits: SpreadLimits) -> Option<PlannedNode> {
        let catalog = self.placement.catalog;
        for (index, pool) in catalog.pools.iter().enumerate().filter(|(_, pool)| pool.node_pool().is_some()) {
            let mut offerings = FixedBitSet::with_capacity(catalog.offerings.len());
            match &self.within_limits[index] {
                None => offerings.insert_range(pool.offerings.clone()),
                Some(left) => {
                    offerings.extend(pool.offerings.clone().filter(|it| catalog.offerings[*it].capacity.fits(left)))
                }
            }
            let zones = ((1_u64 << catalog.zones.len()) - 1) as Zones & !self.placement.ledger.lost_zones;
            let mut node =
                PlannedNode { pool: index, offerings, zones, requests: Amounts::default(), pods: Vec::new() };
            if add_pod(self.placement, &mut node, kind, limits).is_ok() {
                // Against the limits it counts as the largest that it could become.
                if let Some(left) = &mut self.within_limits[index] {
                    *left -=
                        node.options(catalog).fold(Amounts::default(), |most, (_, it)| most.zip(it.capacity, i64::max));
                }
                return Some(node);
            }
        }
        None
    }
}

fn add_pod(
    placement: &mut Placement<'_>,
    node: &mut PlannedNode,
    kind: usize,
    limits: SpreadLimits,
) -> Result<(), Obstacle> {
    let (catalog, own) = (placement.catalog, &placement.catalog.kinds[kind]);
    let requests = node.requests + own.requests;
    if let Some(resource) = requests.first_beyond(&catalog.pools[node.pool].most_room) {
        return Err(Obstacle::Resource(resource));
    }
    let count = |kinds: &[usize]| node.pods.iter().filter(|kind| kinds.contains(kind)).count() as u32;
    if let Some(obstacle) = placement.obstacle_among(kind, limits, count) {
        return Err(obstacle);
    }
    // The dearest offerings come last, and are the likeliest to have room.
    let has_room_in = |zones: Zones| {
        node.offerings.ones().rev().any(|index| {
            let offering = &catalog.offerings[index];
            zones & (1 << offering.zone) != 0 && own.offerings.contains(index) && requests.fits(&offering.room)
        })
    };
    if !has_room_in(node.zones) {
        return Err(Obstacle::LabelsOrTaints);
    }
    // A pod that is spread over zones fixes the node's zone: the allowed one with the fewest such pods.
    if let Some(spread) = own.zone_spread.as_ref().filter(|_| limits.zones != Zones::MAX) {
        let allowed = (0..catalog.zones.len()).filter(|zone| node.zones & limits.zones & (1 << zone) != 0);
        let possible = allowed.filter(|zone| has_room_in(1 << zone));
        node.zones =
            1 << possible.min_by_key(|zone| placement.pods_in(*zone, &spread.counted)).ok_or(Obstacle::Spread)?;
    }
    node.offerings.intersect_with(&own.offerings);
    node.requests = requests;
    node.pods.push(kind);
    if node.zones.count_ones() == 1 {
        placement.count_in_zone(kind, node.zones.trailing_zeros() as usize, 1);
    }
    Ok(())
}
