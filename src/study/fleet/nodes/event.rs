//! The nodes that each pool needs for a known event: the most that it had, and those that the further pods fill.

use super::pool::{Pool, RecordedNodes, fullest};
use crate::base::{Millis, Quantity};
use crate::study::expected::{PoolLimit, PoolNeed, Preparation};
use crate::study::fleet::matching::Matcher;
use crate::study::fleet::replicas::{Amounts, CPU, GPUS, MEMORY};
use crate::study::fleet::store::Scaled;

/// Pods leave gaps on their nodes. A pool with more spare room than this has idle nodes, and those do not multiply.
const MOST_NODES_PER_FULL_NODE: f64 = 1.25;
/// A NodePool's limit counts a node's whole memory, of which about this share is left for pods.
const ALLOCATABLE_MEMORY: f64 = 0.9;

impl RecordedNodes {
    /// `planned` has the event's workloads, in its order. If one was seen on no node, nothing is told of any pool.
    pub(crate) fn add_to_event(&self, event: &mut Preparation, planned: &[&Scaled], matcher: &Matcher) {
        if planned.iter().any(|scaled| self.shares_of(scaled).is_empty()) {
            return;
        }
        let (hours, mut cost) = (event.expected.length.as_secs() / 3600.0, [0.0; 2]);
        for (place, pool) in self.pools.iter().enumerate() {
            let (mut at_the_peak, mut on_average, mut users) = (Amounts::default(), Amounts::default(), Vec::new());
            let mut pods_apart: f64 = 0.0;
            for (scaled, readiness) in planned.iter().zip(&event.workloads) {
                let Some(pods) = pool.workloads.iter().find(|pods| pods.are_of(scaled)) else { continue };
                let (share, [usual, then]) = (self.shares_of(scaled)[&place], &readiness.figures);
                let more_at_the_peak = (then.peak_replicas as f64 - usual.peak_replicas as f64).max(0.0);
                let more_on_average = (then.pod_hours - usual.pod_hours) * 3600.0 / readiness.history.as_secs();
                for (resource, request) in pods.replicas.requests.into_iter().enumerate() {
                    at_the_peak[resource] += share * more_at_the_peak * request;
                    on_average[resource] += share * more_on_average * request;
                }
                if more_at_the_peak > 0.0 {
                    users.push(readiness.name.clone());
                }
                if pods.stay_apart {
                    pods_apart = pods_apart.max(share * then.peak_replicas as f64);
                }
            }
            let (usual, hourly) = (pool.counts().peak(), pool.mean_sum(self.duration, |it| it.price));
            let more_hourly = pool.nodes_for(on_average, self.duration) * pool.usual(self.duration, |it| it.price);
            cost[0] += hours * hourly;
            cost[1] += hours * (hourly + more_hourly);
            if users.is_empty() {
                continue;
            }
            let nodes = [usual, (usual + pool.nodes_for(at_the_peak, self.duration)).max(pods_apart).ceil()];
            let limits = matcher.limits_of_node_pool(&pool.name).map(|all| pool.limits(&all, self.duration));
            event.add_pool(PoolNeed { name: pool.name.clone(), nodes, limits }, &users);
        }
        event.node_cost = self.unpriced.is_empty().then_some(cost);
    }
}

impl Pool {
    /// How many of its usual nodes these requests take, packed as its pods were.
    fn nodes_for(&self, requests: Amounts, duration: Millis) -> f64 {
        let filled = fullest(self.nodes_needed(&self.workloads, duration)).1;
        let per_full_node = (self.mean_sum(duration, |_| 1.0) / filled).clamp(1.0, MOST_NODES_PER_FULL_NODE);
        fullest(self.nodes_filled_by(requests, duration)).1 * per_full_node
    }

    fn limits(&self, written: &[(String, Quantity)], duration: Millis) -> Vec<PoolLimit> {
        let limit = |(key, today): &(String, Quantity)| {
            let per_node = match key.as_str() {
                "nodes" => 1.0,
                "cpu" => self.usual(duration, |it| it.allocatable[CPU].ceil()),
                "memory" => self.usual(duration, |it| it.allocatable[MEMORY]) / ALLOCATABLE_MEMORY,
                "nvidia.com/gpu" => self.usual(duration, |it| it.allocatable[GPUS]),
                _ => return None,
            };
            (per_node > 0.0).then(|| PoolLimit { key: key.clone(), today: *today, per_node })
        };
        written.iter().filter_map(limit).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::super::pool::{NodeType, Pods};
    use super::*;
    use crate::load::Steps;
    use crate::study::fleet::replicas::Replicas;

    const DAY: Millis = Millis::from_secs(86_400);

    /// Its nodes have 3.5 cores and 9 GB beside the DaemonSets, and it runs 28 pods of one core.
    fn pool(nodes: f64) -> Pool {
        let always = |count| {
            let mut steps = Steps::default();
            steps.push(Millis::ZERO, count);
            steps
        };
        let node =
            NodeType { name: "m".into(), allocatable: [3.9, 9e9, 110.0, 0.0], price: 0.2, counts: always(nodes) };
        let replicas = Replicas { requests: [1.0, 1e9, 1.0, 0.0], counts: always(28.0) };
        let (namespace, name, kind) = Default::default();
        Pool {
            name: "general".into(),
            is_karpenters: true,
            is_spot: false,
            types: vec![node],
            daemons: [0.4, 0.0, 0.0, 0.0],
            workloads: vec![Pods { namespace, name, kind, replicas, stay_apart: false }],
        }
    }

    #[test]
    fn further_pods_are_packed_as_the_recorded_ones_by_the_resource_that_binds() {
        // The 28 pods fill 8 nodes.
        for (nodes, requests, more) in [
            (8.0, [56.0, 9e9, 56.0, 0.0], 16.0),
            (9.0, [56.0, 9e9, 56.0, 0.0], 18.0),
            (80.0, [56.0, 9e9, 56.0, 0.0], 20.0),
            (8.0, [7.0, 90e9, 7.0, 0.0], 10.0),
        ] {
            assert!((pool(nodes).nodes_for(requests, DAY) - more).abs() < 1e-6, "{nodes} nodes, {requests:?}");
        }
    }

    #[test]
    fn a_limit_counts_whole_nodes_and_is_raised_only_if_it_is_short() {
        let written = [("cpu", "82"), ("memory", "1000Gi"), ("nodes", "22"), ("nvidia.com/gpu", "0")];
        let written = written.map(|(key, amount)| (key.to_owned(), amount.parse().unwrap()));
        let need = PoolNeed { name: String::new(), nodes: [8.0, 24.0], limits: Some(pool(8.0).limits(&written, DAY)) };
        let short: Vec<_> = need.short_limits().map(|it| (it.key.as_str(), it.nodes())).collect();
        assert_eq!(short, [("cpu", 20.0), ("nodes", 22.0)]);
    }
}
