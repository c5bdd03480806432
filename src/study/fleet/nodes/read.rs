//! Reads the nodes, their prices and their pods from a store.

use super::pool::{NodeType, Pods, Pool, RecordedNodes, mean};
use crate::base::{Error, Millis, Result};
use crate::import::prometheus::queries::Group;
use crate::import::{Files, price_list};
use crate::k8s::node::name_of_size;
use crate::load::Steps;
use crate::scenario::in_cores;
use crate::study::fleet::replicas::{Amounts, CPU, GPUS, MEMORY, PODS, RESOURCES, Replicas};
use crate::study::fleet::store::{CLUSTER, Store};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;
use std::path::Path;

const STEP: i64 = 600;
/// The nodes must be recorded in this share of the time, and for a day, less some gaps.
const LEAST_COVERAGE: f64 = 0.8;
const FEWEST_STEPS: usize = 120;
/// Pods of these owners are on every node.
const OF_EVERY_NODE: [&str; 2] = ["daemonset", "node"];
const GIB: f64 = (1 << 30) as f64;

/// The user's prices, by instance type and by whether it is spot.
#[derive(Default)]
pub(crate) struct Prices(HashMap<(String, bool), f64>);

impl Prices {
    pub(crate) fn read(path: &Path) -> Result<Self> {
        let mut prices = HashMap::new();
        for row in price_list::read(&Files::on_disk().document(path)?)? {
            for (key, is_spot) in [("price", false), ("spotPrice", true)] {
                let (name, Some(price)) = (row.text_at("name").unwrap_or_default(), row.get(key)) else { continue };
                prices.insert((name.to_owned(), is_spot), price.decode()?);
            }
        }
        Ok(Self(prices))
    }
}

/// The values of one series, each with the steps for which it held.
#[derive(Default)]
struct Stretches(Vec<(Range<usize>, f64)>);

impl Stretches {
    fn steps(&self) -> usize {
        self.0.iter().map(|(steps, _)| steps.len()).sum()
    }

    fn sum(&self) -> f64 {
        self.0.iter().map(|(steps, value)| value * steps.len() as f64).sum()
    }

    fn mean(&self) -> f64 {
        self.sum() / self.steps().max(1) as f64
    }
}

#[derive(Default)]
struct SeenNode {
    allocatable: [Stretches; RESOURCES.len()],
    /// For each pool that it was counted in, the number of steps. It has a label late, or a size before it has one.
    pools: BTreeMap<String, usize>,
    instance_type: Option<String>,
    is_karpenters: bool,
    is_spot: bool,
    price: Stretches,
}

#[derive(Default)]
struct SeenPods {
    requested: [Stretches; RESOURCES.len()],
    most_on_a_node: f64,
}

#[derive(Default)]
struct Seen {
    nodes: BTreeMap<String, SeenNode>,
    /// By pool, and then by namespace, kind and name.
    pods: BTreeMap<String, BTreeMap<[String; 3], SeenPods>>,
    type_prices: HashMap<(String, bool), Stretches>,
    /// For each step, whether any node was recorded.
    is_recorded: Vec<bool>,
}

impl RecordedNodes {
    /// The error says why the audit's figures are of requests only.
    pub(crate) fn read(store: &Store, prices: &Prices) -> Result<Self> {
        let time = store.time_of_nodes();
        let seen = Seen::read(store, &time)?;
        let Some(first) = seen.is_recorded.iter().position(|it| *it) else {
            return Err(Error::new("Prometheus has no `kube_node_status_allocatable`"));
        };
        let recorded = seen.is_recorded.iter().filter(|it| **it).count();
        if recorded < FEWEST_STEPS || (recorded as f64) < LEAST_COVERAGE * (seen.is_recorded.len() - first) as f64 {
            return Err(Error::new("the nodes are recorded for under a day, or with long gaps"));
        }
        if seen.pods.is_empty() {
            return Err(Error::new("Prometheus has no `kube_pod_info` that tells the node of each pod"));
        }
        let mut by_pool = BTreeMap::<&str, Vec<_>>::new();
        for node in seen.nodes.values().filter(|node| node.allocatable[CPU].sum() > 0.0) {
            let pool = node.pools.iter().max_by_key(|(_, steps)| **steps);
            by_pool.entry(pool.map_or("", |(name, _)| name)).or_default().push(node);
        }
        let all = || by_pool.values().flatten();
        let unpriced: BTreeSet<_> =
            all().filter(|it| seen.price(it, prices).is_none()).map(|it| it.type_name()).collect();
        let price = |node: &SeenNode| seen.price(node, prices).filter(|_| unpriced.is_empty()).unwrap_or(node.weight());
        let duration = Millis::from_secs((seen.is_recorded.len() - first) as i64 * STEP);
        let pools = by_pool.iter().map(|(name, nodes)| seen.pool(name, nodes, &price, duration)).collect();
        Ok(Self { start: time.start + first as i64 * STEP, duration, pools, unpriced: unpriced.into_iter().collect() })
    }
}

impl SeenNode {
    fn size(&self) -> Amounts {
        self.allocatable.each_ref().map(Stretches::mean)
    }

    fn type_name(&self) -> String {
        self.instance_type.clone().unwrap_or_else(|| name_of_size(self.size()[CPU], self.size()[MEMORY]))
    }

    /// Its size in cores.
    fn weight(&self) -> f64 {
        let size = self.size();
        in_cores(size[CPU], size[MEMORY] / GIB, size[GPUS])
    }
}

impl Seen {
    fn read(store: &Store, time: &Range<i64>) -> Result<Self> {
        let length = ((time.end - time.start) / STEP) as usize;
        let mut seen = Self { is_recorded: vec![false; length], ..Self::default() };
        let step = |at: i64| (at.saturating_sub(time.start) / STEP).clamp(0, length as i64) as usize;
        for day in store.days().filter(|day| day.end > time.start) {
            let path = store.path(CLUSTER, Group::Nodes.name(), &day);
            if !path.exists() {
                return Err(Error::new("the series of the nodes were not fetched"));
            }
            for series in Store::read(&path)? {
                let pairs = series.points.windows(2);
                let held = pairs.filter_map(|pair| Some((step(pair[0].0)..step(pair[1].0), f64::from(pair[0].1?))));
                let held = held.filter(|(steps, value)| !steps.is_empty() && (0.0..1e18).contains(value));
                seen.add(&series.labels, Stretches(held.collect()));
            }
        }
        Ok(seen)
    }

    fn add(&mut self, labels: &BTreeMap<String, String>, values: Stretches) {
        let label = |name: &str| labels.get(name).cloned().unwrap_or_default();
        let resource = RESOURCES.iter().position(|it| *it == label("resource"));
        let is_spot = label("capacity_type") == "spot";
        match (label("series").as_str(), resource) {
            _ if values.0.is_empty() => {}
            ("typePrice", _) => {
                self.type_prices.entry((label("instance_type"), is_spot)).or_default().0.extend(values.0)
            }
            ("requested" | "mostOnANode", _) => {
                let workload = [label("namespace"), label("owner_kind").to_lowercase(), label("owner_name")];
                let pods = self.pods.entry(label("pool")).or_default().entry(workload).or_default();
                match resource {
                    Some(resource) => pods.requested[resource].0.extend(values.0),
                    None => pods.most_on_a_node = values.0.iter().map(|it| it.1).fold(pods.most_on_a_node, f64::max),
                }
            }
            (kind, _) => {
                let node = self.nodes.entry(label("node")).or_default();
                node.instance_type = node.instance_type.take().or(labels.get("instance_type").cloned());
                node.is_karpenters |= kind == "karpenter" || labels.contains_key("nodepool");
                node.is_spot |= is_spot || kind == "spot";
                match (kind, resource) {
                    ("allocatable", Some(resource)) => {
                        values.0.iter().for_each(|(steps, _)| self.is_recorded[steps.clone()].fill(true));
                        node.allocatable[resource].0.extend(values.0);
                    }
                    ("pool", _) => *node.pools.entry(label("pool")).or_default() += values.steps(),
                    ("price", _) => node.price.0.extend(values.0),
                    _ => {}
                }
            }
        }
    }

    /// The user's price comes first, then OpenCost's, then Karpenter's.
    fn price(&self, node: &SeenNode, prices: &Prices) -> Option<f64> {
        let offering = (node.type_name(), node.is_spot);
        let recorded = [Some(&node.price), self.type_prices.get(&offering)].into_iter().flatten().map(Stretches::mean);
        prices.0.get(&offering).copied().or(recorded.into_iter().find(|price| *price > 0.0))
    }

    /// From the first step that was recorded. Through a gap, the last count holds.
    fn counts<'a>(&self, all: impl Iterator<Item = (&'a Range<usize>, f64)>) -> Steps {
        let (mut sums, mut counts) = (vec![0.0; self.is_recorded.len()], Steps::default());
        all.for_each(|(steps, count)| sums[steps.clone()].iter_mut().for_each(|sum| *sum += count));
        let steps = sums.into_iter().zip(&self.is_recorded).skip_while(|(_, is_recorded)| !**is_recorded);
        for (step, (sum, _)) in (0..).zip(steps).filter(|(_, (_, is_recorded))| **is_recorded) {
            counts.push(Millis::from_secs(step * STEP), sum);
        }
        counts
    }

    fn pool(&self, name: &str, nodes: &[&SeenNode], price: &dyn Fn(&SeenNode) -> f64, duration: Millis) -> Pool {
        let mean_of = |nodes: &[&SeenNode], value: &dyn Fn(&SeenNode) -> f64| {
            let steps = |node: &&SeenNode| node.allocatable[CPU].steps() as f64;
            nodes.iter().map(|node| value(node) * steps(node)).sum::<f64>() / nodes.iter().map(steps).sum::<f64>()
        };
        let mut by_type = BTreeMap::<_, Vec<_>>::new();
        nodes.iter().for_each(|node| by_type.entry(node.type_name()).or_default().push(*node));
        let of_type = |(name, nodes): (String, Vec<&SeenNode>)| NodeType {
            name,
            allocatable: std::array::from_fn(|resource| mean_of(&nodes, &|node| node.size()[resource])),
            price: mean_of(&nodes, price),
            counts: self.counts(nodes.iter().flat_map(|node| &node.allocatable[CPU].0).map(|(steps, _)| (steps, 1.0))),
        };
        let mut pool = Pool {
            name: name
                .parse::<u32>()
                .map_or(name.to_owned(), |size| name_of_size((size / 10_000).into(), f64::from(size % 10_000) * GIB)),
            is_karpenters: mean_of(nodes, &|node| node.is_karpenters.into()) > 0.5,
            is_spot: mean_of(nodes, &|node| node.is_spot.into()) > 0.5,
            types: by_type.into_iter().map(of_type).collect(),
            daemons: Amounts::default(),
            workloads: Vec::new(),
        };
        let mean_nodes = pool.mean_sum(duration, |_| 1.0);
        for ([namespace, kind, name], pods) in self.pods.get(name).into_iter().flatten() {
            let counts = self.counts(pods.requested[PODS].0.iter().map(|(steps, count)| (steps, *count)));
            let requests = pods.requested.each_ref().map(|it| it.sum() / pods.requested[PODS].sum());
            if counts.peak() == 0.0 {
                continue;
            } else if OF_EVERY_NODE.contains(&kind.as_str()) {
                let on_a_node = mean(&counts, duration) / mean_nodes;
                pool.daemons.iter_mut().zip(requests).for_each(|(sum, own)| *sum += own * on_a_node);
                continue;
            }
            let stay_apart = pods.most_on_a_node == 1.0 && counts.peak() > 1.0 && !name.is_empty();
            let [namespace, name, kind] = [namespace, name, kind].map(String::clone);
            pool.workloads.push(Pods { namespace, name, kind, replicas: Replicas { requests, counts }, stay_apart });
        }
        pool
    }
}
