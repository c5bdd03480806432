//! Joins the types, the pools and the pods into the catalog that the scheduler and the autoscalers work from.

use super::instance_types::{self, InstanceType};
use super::pod_kinds::{self, Launchable, PodSource, amounts};
use super::pools::{self, Machine, Parts, PoolKind, PoolSource};
use crate::base::{Error, Millis, Notes, Result, text};
use crate::controller::nodes::{
    Amounts, CPU, Catalog, FIRST_DEVICE, MEMORY, MOST_ZONES, Manager, NodePoolRules, Offering, PODS, Pool, RESOURCES,
    TimedBudget,
};
use crate::k8s::labels::{Operator, ZONE};
use crate::k8s::node::{self, NodeObject};
use crate::k8s::node_pool::{self, NodePool};
use crate::load::Load;
use crate::scenario::cache::Cache;
use crate::scenario::format::ClusterFile;
use crate::scenario::locator::Locator;
use crate::scenario::resolve::Scope;
use crate::scenario::{CORES_A_GPU, Draft, GIB_A_CORE, is_gpu};
use std::collections::BTreeSet;

const MOST_POOLS: usize = 1000;
const MOST_OFFERINGS: usize = 200_000;
/// Without prices, a spot node is taken to cost this share of one on demand.
const SPOT_SHARE: f64 = 0.4;

/// The nodes that can exist, before the pods are known.
#[derive(Debug)]
pub(in crate::scenario) struct Nodes {
    pub(super) types: Vec<InstanceType>,
    /// This is empty if they are not known.
    pub(in crate::scenario) zones: Vec<String>,
    pub(super) pools: Vec<PoolSource>,
    /// The size of the only group over time, if the scenario gives that.
    pub(super) counts: Option<Load>,
    pub(super) has_first_nodes_given: bool,
    /// It is given by `coresPerNode`, which is net of DaemonSets.
    pub(super) is_of_one_size: bool,
}

impl Nodes {
    pub(in crate::scenario) fn read(
        draft: &Draft,
        given: &ClusterFile,
        locator: Locator<'_>,
        cache: &Cache,
        notes: &mut Notes,
    ) -> Result<Self> {
        let scope = Scope::top(&draft.document).below("cluster");
        if let Some(key) = Draft::KEYS_OF_ONE_SIZE.into_iter().find(|key| scope.node(key).is_some()) {
            return Err(scope
                .error(key, "describes a single group of nodes, and cannot stand beside `instanceTypes` or `groups`")
                .fix("remove it, and write `groups: [{type: NAME, min: 1, max: 20}]`"));
        }
        let objects = draft.manifests.of_kind(node::KIND).map(NodeObject::read).collect::<Result<Vec<_>>>()?;
        let node_pools = draft.manifests.of_kind(node_pool::KIND).map(|object| NodePool::read(object, notes));
        let mut node_pools = node_pools.collect::<Result<Vec<_>>>()?;
        node_pools.sort_by(|a, b| (b.weight, &b.name).cmp(&(a.weight, &a.name)));
        scope.limit_count(
            "groups",
            node_pools.len() + given.groups.len(),
            MOST_POOLS,
            "groups and NodePools",
            "keep fewer",
        )?;
        let types = instance_types::read(&scope, &objects, (locator, cache), notes)?;
        let zones = zones(given, &objects, &node_pools);
        scope.limit_count("zones", zones.len(), MOST_ZONES, "zones", "keep those of one region")?;

        let parts = Parts { types: &types, zones: &zones };
        let (mut pools, mut unusable) = (Vec::<PoolSource>::new(), Vec::new());
        for node_pool in node_pools {
            match PoolSource::of_node_pool(node_pool, parts, &objects, notes) {
                Ok(pool) => pools.push(pool),
                Err(error) => unusable.push(error),
            }
            let offerings = pools.iter().map(|pool| pool.machines.len()).sum();
            scope.limit_count(
                "instanceTypes",
                offerings,
                MOST_OFFERINGS,
                "offerings over all pools and zones",
                "keep fewer types",
            )?;
        }
        match unusable.first() {
            Some(error) if pools.is_empty() => return Err(error.clone()),
            _ => unusable.iter().for_each(|error| notes.warn(error.to_string())),
        }
        for (index, group) in given.groups.iter().enumerate() {
            pools.push(PoolSource::of_group(&scope.below(format!("groups[{index}]")), group, parts)?);
        }
        pools::adopt(&mut pools, &objects, parts, notes)?;
        if pools.is_empty() {
            return Err(scope
                .error("", "has instance types, but nothing that launches them")
                .fix("give a NodePool among the manifests, or write `groups: [{type: NAME, min: 1, max: 20}]`"));
        }
        Ok(Self {
            types,
            zones,
            pools,
            counts: None,
            has_first_nodes_given: !objects.is_empty(),
            is_of_one_size: false,
        })
    }

    pub(super) fn node_pools(&self) -> impl Iterator<Item = &NodePool> {
        self.pools.iter().filter_map(PoolSource::node_pool)
    }

    pub(super) fn has_groups_that_can_grow(&self) -> bool {
        self.pools.iter().any(|pool| matches!(pool.kind, PoolKind::Group(group) if group.max > group.min))
    }

    /// The catalog for a run from `start` of that length, and the offerings of the nodes that are there at first.
    pub(in crate::scenario) fn catalog(
        &self,
        draft: &Draft,
        pods: &[PodSource],
        run: (jiff::Timestamp, Millis),
        weighs_savings: bool,
        notes: &mut Notes,
    ) -> Result<(Catalog, Vec<usize>)> {
        let daemon_sets = draft.manifests.of_kind("DaemonSet").filter(|_| !self.is_of_one_size);
        let daemons = daemon_sets.map(|it| PodSource::read(&draft.manifests, &it.id, 0)).collect::<Result<Vec<_>>>()?;
        let devices = self.devices(pods, notes)?;
        let mut catalog = Catalog {
            resources: ["cpu", "memory", "pods"]
                .map(str::to_owned)
                .into_iter()
                .chain(devices.iter().cloned())
                .collect(),
            weights: weights(&devices),
            types: self
                .types
                .iter()
                .map(|it| if it.name.is_empty() { "node".to_owned() } else { it.name.clone() })
                .collect(),
            zones: if self.zones.is_empty() { vec![String::new()] } else { self.zones.clone() },
            pools: Vec::new(),
            offerings: Vec::new(),
            kinds: Vec::new(),
            budgets: Vec::new(),
            is_priced: self.types.iter().any(|it| it.price.or(it.spot_price).is_some()),
        };
        if !catalog.is_priced && !self.is_of_one_size {
            notes.warn("no instance type has a price, so there is no bill, and the smaller node counts as the cheaper; give a CSV file of `name,price` as `cluster.instanceTypes`");
        }
        let (mut machines, mut first_nodes) = (Vec::new(), Vec::new());
        for (index, pool) in self.pools.iter().enumerate() {
            let offering =
                |machine: &Machine| Ok((self.offering(&catalog, index, *machine, &devices, notes)?, *machine));
            let mut own = pool.machines.iter().map(offering).collect::<Result<Vec<_>>>()?;
            own.sort_by(|(a, _), (b, _)| b.is_spot.cmp(&a.is_spot).then(a.price.total_cmp(&b.price)));
            let offerings = machines.len()..machines.len() + own.len();
            let manager = manager(pool, &devices, run);
            // A group has its minimum from the start, spread over its zones.
            let missing = if let Manager::Group(group) = manager {
                (group.min as usize).saturating_sub(pool.first_nodes.len())
            } else {
                0
            };
            let place =
                |machine: &Machine| own.iter().position(|(_, it)| it == machine).map(|place| offerings.start + place);
            first_nodes
                .extend(pool.first_nodes.iter().filter_map(place).chain(offerings.clone().cycle().take(missing)));
            machines.extend(own.iter().map(|(_, machine)| (pool, *machine)));
            catalog.offerings.extend(own.into_iter().map(|(offering, _)| offering));
            catalog.pools.push(Pool { name: pool.name.clone(), offerings, most_room: Amounts::default(), manager });
        }

        let has_labels = self.pools.iter().any(|pool| pool.node_pool().is_some() || !pool.labels.is_empty());
        let launchable = Launchable { machines, parts: Parts { types: &self.types, zones: &self.zones }, has_labels };
        for daemon in &daemons {
            let (requests, (accepted, _)) = (daemon.requests(&devices), launchable.accepted_by(daemon));
            accepted.ones().for_each(|offering| catalog.offerings[offering].room -= requests);
        }
        note_most_room(&mut catalog);
        // Before 1.14 a node with any pod is not empty, however little that pod's eviction costs.
        catalog.kinds = pod_kinds::kinds(pods, &launchable, &devices, if weighs_savings { 0.0 } else { 0.01 }, notes);
        catalog.budgets = pod_kinds::budgets(&draft.manifests, pods, &mut catalog.kinds)?;
        Ok((catalog, first_nodes))
    }

    /// The extended resources that pods request and that can run out.
    fn devices(&self, pods: &[PodSource], notes: &mut Notes) -> Result<Vec<String>> {
        let mut devices = Vec::new();
        for name in pods.iter().flat_map(|pods| pods.devices.keys()).collect::<BTreeSet<_>>() {
            if self.types.iter().any(|it| it.devices.contains_key(name)) || is_gpu(name) && !self.is_of_one_size {
                devices.push(name.clone());
            } else {
                let key = if self.is_of_one_size { "cluster.devicesPerNode" } else { "devices" };
                let name = text::printable(name);
                notes.warn(format!("here a node never runs out of {name}; add `{key}: {{{name}: 4}}`"));
            }
        }
        if devices.len() > RESOURCES - FIRST_DEVICE {
            let error = Error::new(format!(
                "nodes can have {} kinds of device, and pods request {}",
                RESOURCES - FIRST_DEVICE,
                devices.len()
            ));
            return Err(error.at(&self.types[0].origin).fix("list only those that can run out"));
        }
        Ok(devices)
    }

    fn offering(
        &self,
        catalog: &Catalog,
        pool: usize,
        machine: Machine,
        devices: &[String],
        notes: &mut Notes,
    ) -> Result<Offering> {
        let own = &self.types[machine.instance_type];
        let counts = || devices.iter().map(|name| own.devices.get(name).copied().unwrap_or(0));
        let allocatable = amounts(own.cpu, own.memory.unwrap_or(f64::MAX), own.pods, counts());
        let capacity = amounts(own.capacity[0], own.capacity[1], 1, counts());
        let price = match (own.price, own.spot_price.filter(|_| machine.is_spot)) {
            (_, Some(price)) => price,
            (Some(price), None) => {
                if machine.is_spot {
                    notes.warn(
                        "spot nodes whose type has no `spotPrice` are counted at its `price`, so the bill is too high",
                    );
                }
                price
            }
            (None, None) if catalog.is_priced => {
                let error =
                    own.origin.error(format!("the type {} has no price, and others have", text::quoted(&own.name)));
                return Err(error
                    .fix("add it to the price file, or as `{name: ..., price: ...}` under `cluster.instanceTypes`"));
            }
            (None, None) => {
                catalog.weigh(capacity.0.map(|it| it as f64)) * if machine.is_spot { SPOT_SHARE } else { 1.0 }
            }
        };
        let Machine { instance_type, zone, is_spot } = machine;
        let most_room_if_cheaper = Amounts::default();
        Ok(Offering {
            pool,
            instance_type,
            zone,
            is_spot,
            price,
            allocatable,
            room: allocatable,
            capacity,
            most_room_if_cheaper,
        })
    }
}

fn zones(given: &ClusterFile, nodes: &[NodeObject], pools: &[NodePool]) -> Vec<String> {
    let rules =
        pools.iter().flat_map(|pool| &pool.requirements).filter(|it| it.key == ZONE && it.operator == Operator::In);
    let named = rules.flat_map(|rule| &rule.values).chain(given.groups.iter().flat_map(|group| &group.zones));
    let zones: BTreeSet<&str> = if given.zones.is_empty() {
        nodes.iter().filter_map(NodeObject::zone).chain(named.map(String::as_str)).collect()
    } else {
        given.zones.iter().map(String::as_str).collect()
    };
    zones.into_iter().map(str::to_owned).collect()
}

fn weights(devices: &[String]) -> [f64; RESOURCES] {
    let mut weights = [0.0; RESOURCES];
    (weights[CPU], weights[MEMORY]) = (0.001, 1.0 / (GIB_A_CORE * f64::from(1 << 30)));
    for (weight, name) in weights[FIRST_DEVICE..].iter_mut().zip(devices) {
        *weight = if is_gpu(name) { CORES_A_GPU } else { 0.0 };
    }
    weights
}

fn manager(pool: &PoolSource, devices: &[String], (start, duration): (jiff::Timestamp, Millis)) -> Manager {
    let pool = match &pool.kind {
        PoolKind::Group(group) => return Manager::Group(*group),
        PoolKind::NodePool(pool) => pool,
    };
    let mut limits = Amounts([i64::MAX; RESOURCES]);
    for (name, amount) in &pool.limits {
        let names = ["cpu", "memory", "nodes"].into_iter().chain(devices.iter().map(String::as_str));
        match names.into_iter().position(|known| known == name) {
            Some(CPU) => limits[CPU] = amount.milli(),
            Some(resource @ (MEMORY | PODS..)) => limits[resource] = amount.as_f64() as i64,
            None => {}
        }
    }
    let timed =
        |budget: &node_pool::NodeBudget| TimedBudget { times: budget.times(start, duration), budget: budget.clone() };
    Manager::Karpenter(NodePoolRules {
        limits: (!pool.limits.is_empty()).then_some(limits),
        disruption: pool.disruption,
        budgets: pool.budgets.iter().map(timed).collect(),
    })
}

/// Works out the bounds by which a search rules nodes out without planning their pods.
fn note_most_room(catalog: &mut Catalog) {
    let Catalog { pools, offerings, .. } = catalog;
    for offering in offerings.iter() {
        pools[offering.pool].most_room = pools[offering.pool].most_room.zip(offering.room, i64::max);
    }
    let mut by_price: Vec<_> = offerings.iter_mut().filter(|it| pools[it.pool].node_pool().is_some()).collect();
    by_price.sort_by(|a, b| a.price.total_cmp(&b.price));
    let mut most_room = Amounts::default();
    for of_one_price in by_price.chunk_by_mut(|a, b| a.price == b.price) {
        of_one_price.iter_mut().for_each(|offering| offering.most_room_if_cheaper = most_room);
        most_room = of_one_price.iter().fold(most_room, |most, offering| most.zip(offering.room, i64::max));
    }
}
