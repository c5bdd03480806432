//! The nodes and the pods of each pool, as they were recorded.

use crate::base::Millis;
use crate::load::Steps;
use crate::study::fleet::replicas::{Amounts, CPU, MEMORY, Replicas};
use crate::study::fleet::store::Scaled;
use std::collections::BTreeMap;

/// A resource that is this share as full as the fullest may bind after one step of advice.
const NEARLY_AS_FULL: f64 = 2.0 / 3.0;

pub(crate) struct RecordedNodes {
    /// In seconds since 1970.
    pub(crate) start: i64,
    pub(crate) duration: Millis,
    pub(super) pools: Vec<Pool>,
    /// The instance types that have no price. If there is one, every price only stands in for a node's size.
    pub(super) unpriced: Vec<String>,
}

pub(super) struct Pool {
    pub(super) name: String,
    pub(super) is_karpenters: bool,
    /// Most of its nodes are.
    pub(super) is_spot: bool,
    pub(super) types: Vec<NodeType>,
    /// What the DaemonSets take of one node.
    pub(super) daemons: Amounts,
    pub(super) workloads: Vec<Pods>,
}

pub(super) struct NodeType {
    pub(super) name: String,
    pub(super) allocatable: Amounts,
    /// The mean over its nodes, for an hour.
    pub(super) price: f64,
    pub(super) counts: Steps,
}

/// Those of one workload in one pool.
#[derive(Clone)]
pub(super) struct Pods {
    pub(super) namespace: String,
    pub(super) name: String,
    pub(super) kind: String,
    pub(super) replicas: Replicas,
    /// Two of them never shared a node, so they are taken to have a rule against that.
    pub(super) stay_apart: bool,
}

/// Which of a workload's requests are worth lowering.
#[derive(Clone, Copy)]
pub(crate) struct MayBind {
    pub(crate) cpu: bool,
    pub(crate) memory: bool,
}

pub(super) fn mean(steps: &Steps, duration: Millis) -> f64 {
    let ends = steps.points().iter().skip(1).map(|(time, _)| *time).chain([duration]);
    let sum: f64 = steps.points().iter().zip(ends).map(|((from, value), to)| value * (to - *from).as_secs()).sum();
    sum / duration.as_secs()
}

impl NodeType {
    pub(super) fn fewest(&self) -> f64 {
        self.counts.points().iter().map(|(_, count)| *count).fold(f64::MAX, f64::min)
    }
}

impl Pods {
    pub(super) fn are_of(&self, scaled: &Scaled) -> bool {
        (&self.namespace, &self.name) == (&scaled.namespace, &scaled.name)
            && self.kind.eq_ignore_ascii_case(&scaled.kind)
    }
}

impl RecordedNodes {
    /// The share of a workload's pods that each pool had, by the pool's place.
    pub(super) fn shares_of(&self, scaled: &Scaled) -> BTreeMap<usize, f64> {
        let in_pool = |pool: &Pool| {
            Some(mean(&pool.workloads.iter().find(|it| it.are_of(scaled))?.replicas.counts, self.duration))
        };
        let pods = self.pools.iter().enumerate().filter_map(|(place, pool)| Some((place, in_pool(pool)?)));
        let all: f64 = pods.clone().map(|(_, pods)| pods).sum();
        pods.map(|(place, pods)| (place, pods / all)).collect()
    }

    /// The pool that had most of a workload's pods.
    pub(super) fn main_pool_of(&self, scaled: &Scaled) -> Option<usize> {
        self.shares_of(scaled).into_iter().max_by(|a, b| a.1.total_cmp(&b.1)).map(|(place, _)| place)
    }

    /// `None` if its pods were seen on no node.
    pub(crate) fn may_bind(&self, scaled: &Scaled) -> Option<MayBind> {
        let pool = &self.pools[self.main_pool_of(scaled)?];
        let needed = pool.nodes_needed(&pool.workloads, self.duration);
        let [cpu, memory] = [CPU, MEMORY].map(|it| needed[it] >= NEARLY_AS_FULL * fullest(needed).1);
        Some(MayBind { cpu, memory })
    }
}

/// The resource with the highest amount, and that amount.
pub(super) fn fullest(amounts: Amounts) -> (usize, f64) {
    amounts.into_iter().enumerate().max_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_default()
}

impl Pool {
    /// The mean over the time of a sum over its nodes.
    pub(super) fn mean_sum(&self, duration: Millis, of_node: impl Fn(&NodeType) -> f64) -> f64 {
        self.types.iter().map(|it| of_node(it) * mean(&it.counts, duration)).sum()
    }

    /// The mean over its nodes.
    pub(super) fn usual(&self, duration: Millis, of_node: impl Fn(&NodeType) -> f64) -> f64 {
        self.mean_sum(duration, of_node) / self.mean_sum(duration, |_| 1.0)
    }

    /// How many of its usual nodes these requests fill, by each resource.
    pub(super) fn nodes_filled_by(&self, requests: Amounts, duration: Millis) -> Amounts {
        std::array::from_fn(|resource| {
            let room = self.usual(duration, |it| it.allocatable[resource]) - self.daemons[resource];
            if room > 0.0 { requests[resource] / room } else { 0.0 }
        })
    }

    /// The same for what these pods request on average.
    pub(super) fn nodes_needed(&self, workloads: &[Pods], duration: Millis) -> Amounts {
        let requested = |resource: usize| {
            workloads.iter().map(|it| it.replicas.requests[resource] * mean(&it.replicas.counts, duration)).sum()
        };
        self.nodes_filled_by(std::array::from_fn(requested), duration)
    }

    /// All its nodes over time.
    pub(super) fn counts(&self) -> Steps {
        let mut times: Vec<_> = self.types.iter().flat_map(|it| it.counts.points()).map(|(time, _)| *time).collect();
        times.sort_unstable();
        let mut all = Steps::default();
        times.into_iter().for_each(|time| all.push(time, self.types.iter().map(|it| it.counts.value_at(time)).sum()));
        all
    }
}
