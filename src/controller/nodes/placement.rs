//! Tries pods on nodes, without changing the ledger. [`Placement::obstacle`] alone decides whether a pod fits.

use super::{Amounts, Catalog, Ledger, Node, Spread, Zones};

/// Why a pod cannot go to a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Obstacle {
    /// The node is starting, cordoned or leaving.
    Closed,
    /// Its labels do not match the pod's selector, or it has a taint that the pod does not tolerate.
    LabelsOrTaints,
    /// It has too little of this resource left.
    Resource(usize),
    AntiAffinity,
    /// This is the only obstacle that placing more pods can remove.
    Spread,
}

/// What the spreads of one kind allow its next pod.
#[derive(Clone, Copy, Debug)]
pub(crate) struct SpreadLimits {
    pub(crate) zones: Zones,
    /// The most counted pods that a node may have already.
    most_on_a_node: u32,
    /// Karpenter first takes preferred rules as required ones.
    keeps_preferences: bool,
}

/// A node of the ledger, or one that an autoscaler considers adding.
#[derive(Clone, Debug)]
pub(crate) struct Host {
    pub(crate) offering: usize,
    pub(crate) free: Amounts,
    pub(crate) is_open: bool,
    /// The kind of each pod that was placed here.
    added: Vec<usize>,
}

#[derive(Clone, Copy, Debug)]
enum Step {
    Placed { host: usize },
    Closed { host: usize, was_open: bool },
    AddedHost,
    Counted { place: usize, change: i32 },
}

pub(crate) struct Placement<'a> {
    pub(crate) ledger: &'a Ledger<'a>,
    pub(crate) catalog: &'a Catalog,
    /// The ledger's nodes at their indexes, and then the added ones.
    pub(crate) hosts: Vec<Host>,
    in_zone: Vec<u32>,
    /// Everything that was done, so that it can be undone.
    steps: Vec<Step>,
}

impl<'a> Placement<'a> {
    /// Only the nodes for which `is_open` holds take pods.
    pub(crate) fn new(ledger: &'a Ledger<'a>, is_open: impl Fn(&Node) -> bool) -> Self {
        let host =
            |node: &Node| Host { offering: node.offering, free: node.free, is_open: is_open(node), added: Vec::new() };
        let hosts = ledger.nodes.iter().map(host).collect();
        Self { ledger, catalog: ledger.catalog, hosts, in_zone: ledger.in_zone.clone(), steps: Vec::new() }
    }

    /// Follows the filters of kube-scheduler.
    #[inline]
    pub(crate) fn obstacle(&self, kind: usize, host: usize, limits: SpreadLimits) -> Option<Obstacle> {
        if let Some(obstacle) = self.lack(kind, host) {
            return Some(obstacle);
        }
        let is_in_an_allowed_zone = || limits.zones & (1 << self.zone_of(host)) != 0;
        self.obstacle_among(kind, limits, |kinds| self.pods_on(host, kinds))
            .or_else(|| (!is_in_an_allowed_zone()).then_some(Obstacle::Spread))
    }

    /// The obstacles that do not depend on which pods are where.
    #[inline]
    pub(crate) fn lack(&self, kind: usize, host: usize) -> Option<Obstacle> {
        let (kind, host) = (&self.catalog.kinds[kind], &self.hosts[host]);
        if !host.is_open {
            Some(Obstacle::Closed)
        } else if !kind.offerings.contains(host.offering) {
            Some(Obstacle::LabelsOrTaints)
        } else {
            kind.requests.first_beyond(&host.free).map(Obstacle::Resource)
        }
    }

    /// The obstacles among the other pods of a node. `count` says how many of some kinds it has.
    #[inline]
    pub(crate) fn obstacle_among(
        &self,
        kind: usize,
        limits: SpreadLimits,
        count: impl Fn(&[usize]) -> u32,
    ) -> Option<Obstacle> {
        let kind = &self.catalog.kinds[kind];
        let has_any = |kinds: &[usize]| !kinds.is_empty() && count(kinds) > 0;
        if has_any(&kind.avoids) || limits.keeps_preferences && has_any(&kind.prefers_to_avoid) {
            return Some(Obstacle::AntiAffinity);
        }
        let is_crowded = kind.host_spread.as_ref().is_some_and(|it| count(&it.counted) > limits.most_on_a_node);
        is_crowded.then_some(Obstacle::Spread)
    }

    /// As kube-scheduler sees them: the domains are the nodes that exist, and their zones.
    pub(crate) fn spread_limits(&self, kind: usize) -> SpreadLimits {
        let own = &self.catalog.kinds[kind];
        let eligible = || (0..self.hosts.len()).filter(|host| own.offerings.contains(self.hosts[*host].offering));
        let mut limits = SpreadLimits { zones: Zones::MAX, most_on_a_node: u32::MAX, keeps_preferences: false };
        if let Some(spread) = own.zone_spread.as_ref().filter(|spread| spread.is_required) {
            let mut domains = 0;
            for host in eligible() {
                domains |= 1 << self.zone_of(host);
                if domains == own.zones {
                    break;
                }
            }
            limits.zones = self.zones_within_skew(kind, spread, domains);
        }
        if let Some(spread) = own.host_spread.as_ref().filter(|spread| spread.is_required) {
            let has_enough_nodes = eligible().nth(spread.min_domains.saturating_sub(1) as usize).is_some();
            let staying = eligible().filter(|host| self.hosts[*host].is_open || !self.is_vacated(*host));
            let fewest = staying.map(|host| self.pods_on(host, &spread.counted)).min().filter(|_| has_enough_nodes);
            limits.most_on_a_node = spread.most_before(kind, fewest.unwrap_or(0));
        }
        limits
    }

    /// As Karpenter sees them: it could launch an empty node in any zone.
    pub(crate) fn spread_limits_with_new_nodes(&self, kind: usize, keeps_preferences: bool) -> SpreadLimits {
        let own = &self.catalog.kinds[kind];
        let holds = |spread: &&Spread| spread.is_required || keeps_preferences;
        let domains = own.zones & !self.ledger.lost_zones;
        SpreadLimits {
            zones: own
                .zone_spread
                .as_ref()
                .filter(holds)
                .map_or(Zones::MAX, |it| self.zones_within_skew(kind, it, domains)),
            most_on_a_node: own.host_spread.as_ref().filter(holds).map_or(u32::MAX, |it| it.most_before(kind, 0)),
            keeps_preferences,
        }
    }

    fn zones_within_skew(&self, kind: usize, spread: &Spread, domains: Zones) -> Zones {
        let zones = || 0..self.catalog.zones.len();
        let counts = zones().filter(|zone| domains & (1 << zone) != 0).map(|zone| self.pods_in(zone, &spread.counted));
        let fewest = counts.min().filter(|_| domains.count_ones() >= spread.min_domains).unwrap_or(0);
        let allowed = zones().filter(|zone| self.pods_in(*zone, &spread.counted) <= spread.most_before(kind, fewest));
        allowed.fold(0, |set, zone| set | 1 << zone)
    }

    pub(crate) fn zone_of(&self, host: usize) -> usize {
        self.catalog.offerings[self.hosts[host].offering].zone
    }

    pub(crate) fn pods_in(&self, zone: usize, kinds: &[usize]) -> u32 {
        kinds.iter().map(|kind| self.in_zone[kind * self.catalog.zones.len() + zone]).sum()
    }

    pub(crate) fn pods_on(&self, host: usize, kinds: &[usize]) -> u32 {
        self.pods_of(host).filter(|(kind, _)| kinds.contains(kind)).map(|(_, count)| count).sum()
    }

    /// The kinds and counts of a host's pods that are not terminating.
    pub(crate) fn pods_of(&self, host: usize) -> impl Iterator<Item = (usize, u32)> {
        let bound = self.ledger.nodes.get(host).into_iter().flat_map(Node::active).map(|pods| (pods.kind, pods.count));
        bound.chain(self.hosts[host].added.iter().map(|kind| (*kind, 1)))
    }

    fn is_vacated(&self, host: usize) -> bool {
        self.steps.iter().any(|step| matches!(step, Step::Closed { host: closed, .. } if *closed == host))
    }

    /// Places a pod on the first of `hosts` that takes it. Those at the front that can take no more of its kind are
    /// dropped from `hosts`, so that the next pod need not try them.
    pub(crate) fn place_first(&mut self, kind: usize, limits: SpreadLimits, hosts: &mut &[usize]) -> Option<usize> {
        let mut is_at_the_front = true;
        for &host in *hosts {
            match self.obstacle(kind, host, limits) {
                None => {
                    self.place(kind, host);
                    return Some(host);
                }
                Some(Obstacle::Spread) => is_at_the_front = false,
                Some(_) if is_at_the_front => *hosts = &hosts[1..],
                Some(_) => {}
            }
        }
        None
    }

    pub(crate) fn place(&mut self, kind: usize, host: usize) {
        self.hosts[host].free -= self.catalog.kinds[kind].requests;
        self.hosts[host].added.push(kind);
        self.steps.push(Step::Placed { host });
        self.count_in_zone(kind, self.zone_of(host), 1);
    }

    /// Counts pods in a zone for the spreads, without placing them on a host.
    pub(crate) fn count_in_zone(&mut self, kind: usize, zone: usize, change: i32) {
        let place = kind * self.catalog.zones.len() + zone;
        self.in_zone[place] = self.in_zone[place].wrapping_add_signed(change);
        self.steps.push(Step::Counted { place, change });
    }

    /// Closes a host, and returns its pods, which then count in no zone.
    pub(crate) fn vacate(&mut self, host: usize) -> Vec<(usize, u32)> {
        let was_open = std::mem::replace(&mut self.hosts[host].is_open, false);
        self.steps.push(Step::Closed { host, was_open });
        let pods: Vec<_> = self.pods_of(host).collect();
        pods.iter().for_each(|(kind, count)| self.count_in_zone(*kind, self.zone_of(host), -(*count as i32)));
        pods
    }

    /// Adds an empty node, and returns its index.
    pub(crate) fn add_host(&mut self, offering: usize) -> usize {
        self.hosts.push(Host {
            offering,
            free: self.catalog.offerings[offering].room,
            is_open: true,
            added: Vec::new(),
        });
        self.steps.push(Step::AddedHost);
        self.hosts.len() - 1
    }

    /// Marks the present state for [`Placement::undo_to`].
    pub(crate) fn checkpoint(&self) -> usize {
        self.steps.len()
    }

    pub(crate) fn undo_to(&mut self, checkpoint: usize) {
        for step in self.steps.drain(checkpoint..).rev() {
            match step {
                Step::Placed { host } => {
                    let host = &mut self.hosts[host];
                    host.free += host.added.pop().map(|kind| self.catalog.kinds[kind].requests).unwrap_or_default();
                }
                Step::Closed { host, was_open } => self.hosts[host].is_open = was_open,
                Step::AddedHost => _ = self.hosts.pop(),
                Step::Counted { place, change } => {
                    self.in_zone[place] = self.in_zone[place].wrapping_add_signed(-change)
                }
            }
        }
    }
}

impl Spread {
    /// The most counted pods that a domain may have before it gets one of `kind`, if the emptiest has `fewest`.
    fn most_before(&self, kind: usize, fewest: u32) -> u32 {
        fewest.saturating_add(self.max_skew) - u32::from(self.counted.contains(&kind))
    }
}
