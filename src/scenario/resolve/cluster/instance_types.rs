//! The instance types, from the Nodes, the price files and the scenario's own entries.

use crate::base::{Notes, Origin, Quantity, Result, text};
use crate::document::Node;
use crate::k8s::Resources;
use crate::k8s::labels::{self, ARCH, Labels, ZONE};
use crate::k8s::node::NodeObject;
use crate::scenario::MOST_REPLICAS;
use crate::scenario::cache::Cache;
use crate::scenario::format::{InstanceTypeFile, WordOr};
use crate::scenario::locator::Locator;
use crate::scenario::resolve::Scope;
use std::collections::{BTreeMap, HashMap};
use std::path::Path;

pub(super) const DEFAULT_PODS: u32 = 110;
const MOST_TYPES: usize = 5000;
const MIB: f64 = (1 << 20) as f64;

/// CPU is in cores and memory in bytes.
#[derive(Clone, Debug)]
pub(super) struct InstanceType {
    pub(super) name: String,
    pub(super) origin: Origin,
    pub(super) cpu: f64,
    /// Without this it never runs out.
    pub(super) memory: Option<f64>,
    pub(super) pods: u32,
    pub(super) devices: BTreeMap<String, u32>,
    pub(super) capacity: [f64; 2],
    pub(super) price: Option<f64>,
    pub(super) spot_price: Option<f64>,
    pub(super) labels: Labels,
}

/// What the entries so far have said of one type.
struct Described {
    origin: Origin,
    is_from_a_file: bool,
    file: InstanceTypeFile,
    capacity: Resources,
}

pub(super) fn read(
    scope: &Scope<'_>,
    nodes: &[NodeObject],
    (locator, cache): (Locator<'_>, &Cache),
    notes: &mut Notes,
) -> Result<Vec<InstanceType>> {
    let (mut all, mut places) = (Vec::<Described>::new(), HashMap::new());
    let mut add = |new: Described| match places.get(&new.file.name) {
        Some(place) => Described::amend(&mut all[*place], new),
        None => {
            places.insert(new.file.name.clone(), all.len());
            all.push(new);
        }
    };
    nodes.iter().for_each(|node| add(Described::of_node(node)));
    let listed = scope.node("instanceTypes").map_or(&[][..], Node::as_items);
    for item in listed {
        let Some(path) = item.text() else {
            add(Described::of_entry(item, false)?);
            continue;
        };
        for row in cache.price_list(locator.files, &locator.locate(Path::new(path), &item.origin)?)?.iter() {
            add(Described::of_entry(row, true)?);
        }
    }
    scope.limit_count("instanceTypes", all.len(), MOST_TYPES, "types", "keep those that the NodePools allow")?;
    // A price list may name types that no Node has, and say nothing of their size.
    all.retain(|it| !it.is_from_a_file || it.file.cpu.or(it.capacity.cpu).is_some());
    if all.is_empty() {
        return Err(scope.error("instanceTypes", "gives the size of no instance type").fix(
            "list some, like [{name: m5.large, cpu: 1930m, memory: 6903Mi, price: 0.096}], or give `kubectl get nodes -o yaml` with -f",
        ));
    }
    all.into_iter().map(|described| described.settle(scope, notes)).collect()
}

impl Described {
    fn of_node(node: &NodeObject) -> Self {
        let mut labels = node.labels.clone();
        labels.retain(|key, _| labels::is_set_by_cloud(key) && key != ZONE && !key.contains("zone-id"));
        let file = InstanceTypeFile {
            name: node.instance_type(),
            cpu: node.allocatable.cpu,
            memory: node.allocatable.memory,
            pods: node.pods.map(|pods| Quantity::from_milli(1000 * i64::from(pods))),
            devices: node.devices.clone(),
            labels,
            ..InstanceTypeFile::default()
        };
        Self { origin: node.origin.clone(), is_from_a_file: false, file, capacity: node.capacity }
    }

    fn of_entry(entry: &Node, is_from_a_file: bool) -> Result<Self> {
        let file: InstanceTypeFile = entry.decode()?;
        let capacity = match file.capacity {
            Some(WordOr::Word(cpu)) => Resources { cpu: Some(cpu), memory: None },
            Some(WordOr::Map(both)) => both,
            None => Resources::default(),
        };
        Ok(Self { origin: entry.origin.clone(), is_from_a_file, file, capacity })
    }

    fn amend(&mut self, new: Self) {
        let (own, file) = (&mut self.file, new.file);
        (own.cpu, own.memory, own.pods) = (file.cpu.or(own.cpu), file.memory.or(own.memory), file.pods.or(own.pods));
        (own.price, own.spot_price) = (file.price.or(own.price), file.spot_price.or(own.spot_price));
        own.devices.extend(file.devices);
        own.labels.extend(file.labels);
        (self.capacity, self.origin) = (new.capacity.or(self.capacity), new.origin);
        self.is_from_a_file &= new.is_from_a_file;
    }

    fn settle(self, scope: &Scope<'_>, notes: &mut Notes) -> Result<InstanceType> {
        let Self { origin, file, capacity, .. } = self;
        let name = text::quoted(&file.name);
        let within = |key: &str, value: Option<f64>, lowest: f64, highest: f64, example: &str| match value {
            Some(value) if !(lowest..=highest).contains(&value) => Err(origin
                .error(format!("the `{key}` of {name} is {}, which is out of range", text::number(value)))
                .fix(format!("write it like {example}"))),
            value => Ok(value),
        };
        let amount = |quantity: Option<Quantity>| quantity.map(Quantity::as_f64);
        let pods =
            within("pods", amount(file.pods), 1.0, MOST_REPLICAS.into(), "110")?.map_or(DEFAULT_PODS, |it| it as u32);
        let cores = amount(file.cpu).or(amount(capacity.cpu).map(allocatable_cpu));
        let bytes = amount(file.memory).or(amount(capacity.memory).map(|bytes| allocatable_memory(bytes, pods)));
        let Some(cpu) = within("cpu", cores, 0.001, 1e6, "3920m or 4")? else {
            return Err(origin
                .error(format!("the type {name} has no `cpu`"))
                .fix("give what is allocatable, like `cpu: 3920m`"));
        };
        let memory =
            within("memory", bytes.map(|it| if file.memory.is_some() { it } else { it.max(MIB) }), MIB, 1e15, "14Gi")?;
        if file.cpu.is_none() {
            notes.assume(scope.key("instanceTypes[].cpu"), "the machine's", "and its memory, less what EKS reserves");
        }
        if memory.is_none() {
            notes.assume(
                scope.key("instanceTypes[].memory"),
                "unlimited",
                "pods need room by their CPU requests alone",
            );
        }
        let capacity = [amount(capacity.cpu).unwrap_or(cpu.ceil()), amount(capacity.memory).or(memory).unwrap_or(0.0)];
        let mut labels = labels_of_aws_name(&file.name, capacity);
        labels.extend(file.labels);
        Ok(InstanceType {
            price: within("price", file.price, 0.0, 1e9, "0.096, for an hour")?,
            spot_price: within("spotPrice", file.spot_price, 0.0, 1e9, "0.035, for an hour")?,
            name: file.name,
            origin,
            cpu,
            memory,
            pods,
            devices: file.devices,
            capacity,
            labels,
        })
    }
}

/// EKS reserves 6% of the first core, 1% of the second, 0.5% of the next two, and 0.25% of the rest.
fn allocatable_cpu(cores: f64) -> f64 {
    let bands = [(0.0, 1.0, 0.06), (1.0, 2.0, 0.01), (2.0, 4.0, 0.005), (4.0, f64::MAX, 0.0025)];
    cores - bands.iter().map(|(from, to, share)| (cores.clamp(*from, *to) - from) * share).sum::<f64>()
}

/// The hypervisor takes 7.5%, the kubelet 255 MiB and 11 MiB for each pod, and 100 MiB are kept free.
fn allocatable_memory(bytes: f64, pods: u32) -> f64 {
    0.925 * bytes - (355.0 + 11.0 * f64::from(pods)) * MIB
}

/// The labels that Karpenter's AWS provider gives a type such as `c7gn.2xlarge`. They are empty for any other name.
fn labels_of_aws_name(name: &str, [cores, bytes]: [f64; 2]) -> Labels {
    let parts = || {
        let (family, size) = name.split_once('.').filter(|(_, size)| size.contains(char::is_alphabetic))?;
        let (category, rest) = family.split_at(family.find(|it: char| it.is_ascii_digit()).filter(|at| *at > 0)?);
        let (generation, options) = rest.split_at(rest.find(|it: char| !it.is_ascii_digit()).unwrap_or(rest.len()));
        Some((family, size, category, generation, options))
    };
    let Some((family, size, category, generation, options)) = parts() else { return Labels::new() };
    let mebibytes = (bytes / MIB).round().to_string();
    let own = [
        ("family", family),
        ("size", size),
        ("category", category),
        ("generation", generation),
        ("cpu", &cores.to_string()),
        ("memory", &mebibytes),
    ];
    let own = own.map(|(key, value)| (format!("karpenter.k8s.aws/instance-{key}"), value.to_owned()));
    let arch = if options.starts_with('g') || family == "a1" { "arm64" } else { "amd64" };
    own.into_iter().chain([(ARCH.to_owned(), arch.to_owned())]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_m5_large_offers_what_aws_lists_for_it() {
        assert_eq!((1000.0 * allocatable_cpu(2.0)).round(), 1930.0);
        assert_eq!((allocatable_memory(8192.0 * MIB, 29) / MIB).floor(), 6903.0);
    }

    #[test]
    fn graviton_is_told_by_the_letter_after_the_generation() {
        let arch = |name| labels_of_aws_name(name, [2.0, 0.0]).get(ARCH).cloned();
        let [arm, amd] = ["arm64", "amd64"].map(|it| Some(it.to_owned()));
        assert_eq!(["c7gn.large", "g5.xlarge", "g5g.xlarge", "general-4"].map(arch), [arm.clone(), amd, arm, None]);
    }
}
