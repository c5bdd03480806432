//! The NodePools and the node groups, and the types, zones and capacity types that each allows.

use super::instance_types::InstanceType;
use crate::base::{Notes, Result, text};
use crate::controller::nodes::NodeGroup;
use crate::k8s::labels::{
    self, CAPACITY_TYPE, HOSTNAME, INSTANCE_TYPE, LabelRule, Labels, NODE_POOL, Operator, Taint, ZONE,
};
use crate::k8s::node::NodeObject;
use crate::k8s::node_pool::NodePool;
use crate::scenario::MOST_REPLICAS;
use crate::scenario::format::GroupFile;
use crate::scenario::resolve::Scope;

#[derive(Clone, Debug)]
pub(in crate::scenario) struct PoolSource {
    pub(super) name: String,
    pub(super) labels: Labels,
    pub(super) taints: Vec<Taint>,
    pub(super) kind: PoolKind,
    pub(super) machines: Vec<Machine>,
    /// The nodes that it has at the start.
    pub(super) first_nodes: Vec<Machine>,
}

#[derive(Clone, Debug)]
pub(super) enum PoolKind {
    NodePool(Box<NodePool>),
    Group(NodeGroup),
}

/// A type and a zone by their indexes, and a capacity type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Machine {
    pub(super) instance_type: usize,
    pub(super) zone: usize,
    pub(super) is_spot: bool,
}

/// What the pools are made of.
#[derive(Clone, Copy)]
pub(super) struct Parts<'a> {
    pub(super) types: &'a [InstanceType],
    /// This is empty if the zones are not known. There is one then.
    pub(super) zones: &'a [String],
}

impl PoolSource {
    pub(super) fn node_pool(&self) -> Option<&NodePool> {
        if let PoolKind::NodePool(pool) = &self.kind { Some(pool) } else { None }
    }

    /// Whether one of its nodes would meet a pod's rule. `None` if nothing gives the node that label.
    pub(super) fn meets(&self, rule: &LabelRule, machine: Machine, parts: Parts<'_>) -> Option<bool> {
        if let Some(value) = self.label(&rule.key, machine, parts) {
            return Some(rule.allows(Some(value)));
        }
        // Karpenter gives a node whichever of a requirement's values its pods ask for.
        let own = self.node_pool()?.requirements.iter().find(|own| own.key == rule.key)?;
        match own.operator {
            Operator::In => Some(own.values.iter().any(|value| rule.allows(Some(value)))),
            Operator::DoesNotExist => None,
            _ if rule.operator == Operator::In => Some(rule.values.iter().any(|value| own.allows(Some(value)))),
            _ => Some(rule.operator != Operator::DoesNotExist),
        }
    }

    fn label<'a>(&'a self, key: &str, machine: Machine, parts: Parts<'a>) -> Option<&'a str> {
        let instance_type = &parts.types[machine.instance_type];
        match key {
            ZONE => parts.zones.get(machine.zone).map(String::as_str),
            INSTANCE_TYPE => Some(instance_type.name.as_str()).filter(|name| !name.is_empty()),
            CAPACITY_TYPE if self.node_pool().is_some() => {
                Some(if machine.is_spot { labels::SPOT } else { labels::ON_DEMAND })
            }
            NODE_POOL if self.node_pool().is_some() => Some(&self.name),
            key => self.labels.get(key).or(instance_type.labels.get(key)).map(String::as_str),
        }
    }

    /// `nodes` tell which types run as spot, where no price says so.
    pub(super) fn of_node_pool(
        pool: NodePool,
        parts: Parts<'_>,
        nodes: &[NodeObject],
        notes: &mut Notes,
    ) -> Result<Self> {
        let mut source = Self {
            name: pool.name.clone(),
            labels: pool.labels.clone(),
            taints: pool.taints.clone(),
            kind: PoolKind::NodePool(Box::new(pool.clone())),
            machines: Vec::new(),
            first_nodes: Vec::new(),
        };
        let rules = || pool.requirements.iter().filter(|rule| rule.key == CAPACITY_TYPE);
        let needs_spot = !rules().all(|rule| rule.allows(Some(labels::ON_DEMAND)));
        let has_spot_prices = parts.types.iter().any(|it| it.spot_price.is_some());
        let runs_spot = nodes.iter().any(|node| node.is_spot() && node.node_pool() == Some(&pool.name));
        if let Some(rule) = rules().find(|rule| rule.allows(Some(labels::SPOT)))
            && !(has_spot_prices || needs_spot || runs_spot)
        {
            notes.warn(format!(
                "{}: this allows spot, but no type has a `spotPrice`, so every node is on demand",
                rule.origin
            ));
        }
        let mut machines = Vec::new();
        for (instance_type, own) in parts.types.iter().enumerate() {
            let is_sold = |is_spot: &bool| match is_spot {
                true => own.spot_price.is_some() || !has_spot_prices && (needs_spot || runs_spot),
                false => own.price.is_some() || own.spot_price.is_none(),
            };
            for is_spot in [true, false].into_iter().filter(is_sold) {
                machines.extend((0..parts.zones.len().max(1)).map(|zone| Machine { instance_type, zone, is_spot }));
            }
        }
        for rule in &pool.requirements {
            let label = |machine: &Machine| source.label(&rule.key, *machine, parts);
            if machines.iter().any(|machine| label(machine).is_some()) {
                machines.retain(|machine| rule.allows(label(machine)));
            } else if labels::is_set_by_cloud(&rule.key) && rule.key != labels::OS {
                let key = text::quoted(&rule.key);
                notes.warn(format!(
                    "{}: no type has the label {key}, so all are taken to meet this; add it to their `labels`",
                    rule.origin
                ));
            }
            if machines.is_empty() {
                let (name, key) = (text::quoted(&pool.name), text::quoted(&rule.key));
                let error = rule.origin.error(format!(
                    "with this requirement on {key}, the NodePool {name} allows none of the instance types"
                ));
                return Err(error.fix(
                    "add the types that it is meant for to `cluster.instanceTypes`, and its zones to `cluster.zones`",
                ));
            }
        }
        source.machines = machines;
        Ok(source)
    }

    /// `scope` is that of its entry under `groups`.
    pub(super) fn of_group(scope: &Scope<'_>, given: &GroupFile, parts: Parts<'_>) -> Result<Self> {
        let place = |key: &str, wanted: &str, names: Vec<&str>, what: &str| {
            names.iter().position(|name| *name == wanted).ok_or_else(|| {
                let error = scope.error(key, format!("has {}, which is not among the {what}", text::quoted(wanted)));
                error.fix(text::suggestion(wanted, names.iter().copied()))
            })
        };
        let types = parts.types.iter().map(|it| it.name.as_str()).collect();
        let instance_type = place("type", &given.instance_type, types, "instance types")?;
        let zone = |name: &String| place("zones", name, parts.zones.iter().map(String::as_str).collect(), "zones");
        let mut zones = given.zones.iter().map(zone).collect::<Result<Vec<_>>>()?;
        zones.extend((0..parts.zones.len().max(1)).filter(|_| given.zones.is_empty()));
        zones.sort_unstable();
        zones.dedup();
        scope.within("max", given.max.into(), given.min.into()..=MOST_REPLICAS.into())?;
        Ok(Self {
            name: given.name.clone().unwrap_or_else(|| given.instance_type.clone()),
            labels: given.labels.clone(),
            taints: given.taints.clone(),
            kind: PoolKind::Group(NodeGroup { min: given.min, max: given.max, priority: given.priority }),
            machines: zones.into_iter().map(|zone| Machine { instance_type, zone, is_spot: given.spot }).collect(),
            first_nodes: Vec::new(),
        })
    }
}

/// Gives each Node to its NodePool or its group. The others make groups of a fixed size.
pub(super) fn adopt(
    pools: &mut Vec<PoolSource>,
    nodes: &[NodeObject],
    parts: Parts<'_>,
    notes: &mut Notes,
) -> Result<()> {
    let given = pools.len();
    for node in nodes {
        let type_name = node.instance_type();
        let instance_type = parts.types.iter().position(|it| it.name == type_name).unwrap_or_default();
        let zone = match node.zone().map(|zone| (zone, parts.zones.iter().position(|known| known == zone))) {
            Some((zone, None)) => {
                let error =
                    node.origin.error(format!("this Node is in the zone {}, which is not listed", text::quoted(zone)));
                return Err(error.fix("add it to `cluster.zones`, or remove that key"));
            }
            found => found.and_then(|(_, place)| place).unwrap_or_default(),
        };
        let machine = Machine { instance_type, zone, is_spot: node.is_spot() };
        let name = node.node_pool().or(node.group()).unwrap_or(&type_name);
        let can_own = |pool: &PoolSource| pool.machines.contains(&machine);
        let by_type =
            |pool: &PoolSource| pool.node_pool().is_none() && pool.name == type_name && node.node_pool().is_none();
        let by_name = pools[..given].iter().position(|pool| pool.name == name && can_own(pool));
        let owner = by_name.or_else(|| pools[..given].iter().position(|pool| by_type(pool) && can_own(pool)));
        let is_alike = |pool: &PoolSource| {
            pool.name == name && pool.taints == node.taints && Machine { zone, ..pool.machines[0] } == machine
        };
        let owner = owner.or_else(|| Some(given + pools[given..].iter().position(is_alike)?)).unwrap_or_else(|| {
            let kind = PoolKind::Group(NodeGroup { min: 0, max: 0, priority: 0 });
            let (labels, taints) = Default::default();
            pools.push(PoolSource {
                name: name.to_owned(),
                labels,
                taints,
                kind,
                machines: vec![machine],
                first_nodes: Vec::new(),
            });
            pools.len() - 1
        });
        let pool = &mut pools[owner];
        if let PoolKind::Group(group) = &mut pool.kind {
            if pool.first_nodes.is_empty() {
                let own = node.labels.iter().filter(|(key, _)| *key != HOSTNAME);
                pool.labels = own.chain(&pool.labels).map(|(key, value)| (key.clone(), value.clone())).collect();
                pool.taints.extend(node.taints.iter().filter(|_| pool.taints.is_empty()).cloned().collect::<Vec<_>>());
            }
            if owner >= given {
                (group.min, group.max) = (group.min + 1, group.max + 1);
                pool.machines.extend((!pool.machines.contains(&machine)).then_some(machine));
            }
        }
        pool.first_nodes.push(machine);
    }
    if pools.len() > given {
        let count: usize = pools[given..].iter().map(|pool| pool.first_nodes.len()).sum();
        let names = text::list(pools[given..].iter().map(|pool| text::printable(&pool.name)));
        let reason = format!("no NodePool or group that is given could launch them, so they stay: {names}");
        notes.assume("cluster.groups", format!("{} of a fixed size", text::count(count, "node")), reason);
    }
    Ok(())
}
