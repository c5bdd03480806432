//! The Cluster Autoscaler with one node group. Follows its FAQ and `core/static_autoscaler.go`.
//!
//! It looks at requests, never at usage. Pods are taken to be spread evenly over the nodes.

use crate::base::Millis;
use std::collections::VecDeque;

/// `--max-scale-down-parallelism`. Nodes with pods on them are drained one at a time.
const EMPTY_NODES_AT_ONCE: u32 = 10;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct ClusterAutoscalerFlags {
    pub(crate) min: u32,
    pub(crate) max: u32,
    pub(crate) provision_time: Millis,
    pub(crate) scan_interval: Millis,
    pub(crate) utilization_threshold: f64,
    pub(crate) unneeded_time: Millis,
    pub(crate) delay_after_add: Millis,
}

/// The cluster at one scan. Amounts of room are in nodes: 2.5 fills two nodes and a half.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Observation {
    pub(crate) nodes: u32,
    pub(crate) provisioning: u32,
    /// Nodes with no pod.
    pub(crate) empty: u32,
    /// Room that unschedulable pods lack, beyond what is free on schedulable nodes.
    pub(crate) lacking: f64,
    /// The room that scheduled pods take, including leftovers that are too small for another pod.
    pub(crate) occupied: f64,
    /// The larger of the scheduled pods' CPU and memory requests.
    pub(crate) requested: f64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Decision {
    /// Pods are unschedulable.
    Add(u32),
    /// These nodes have been unneeded for long enough. `utilization` is the cluster's before their removal.
    Remove { nodes: u32, utilization: f64 },
}

#[derive(Clone, Debug)]
pub(crate) struct ClusterAutoscaler {
    flags: ClusterAutoscalerFlags,
    last_add: Option<Millis>,
    /// Since when the first, second, ... spare node has been unneeded.
    unneeded_since: VecDeque<Millis>,
}

/// Rounds an amount of room up to whole nodes, ignoring the rounding error in a sum of fractions.
pub(crate) fn nodes_for(room: f64) -> u32 {
    (room - 1e-9).ceil() as u32
}

impl ClusterAutoscaler {
    pub(crate) fn new(flags: ClusterAutoscalerFlags) -> Self {
        Self { flags, last_add: None, unneeded_since: VecDeque::new() }
    }

    pub(crate) fn flags(&self) -> &ClusterAutoscalerFlags {
        &self.flags
    }

    pub(crate) fn scan(&mut self, now: Millis, cluster: &Observation) -> Option<Decision> {
        let allowed = self.flags.max.saturating_sub(cluster.nodes + cluster.provisioning);
        let to_add = nodes_for(cluster.lacking).saturating_sub(cluster.provisioning).min(allowed);
        if to_add > 0 {
            self.last_add = Some(now);
            return Some(Decision::Add(to_add));
        }
        // Each removal raises the others' utilization, and the next needs it below the threshold.
        let by_threshold = (cluster.requested / self.flags.utilization_threshold).floor() as u32;
        let kept = by_threshold.max(nodes_for(cluster.occupied + cluster.lacking)).max(self.flags.min);
        self.unneeded_since.resize(
            cluster.nodes.saturating_sub(kept).max(cluster.empty.min(cluster.nodes.saturating_sub(self.flags.min)))
                as usize,
            now,
        );
        if self.last_add.is_some_and(|added| now - added < self.flags.delay_after_add) {
            return None;
        }
        let due = self.unneeded_since.partition_point(|since| now - *since >= self.flags.unneeded_time) as u32;
        let nodes = due.min(cluster.empty.clamp(1, EMPTY_NODES_AT_ONCE));
        self.unneeded_since.drain(..nodes as usize);
        (nodes > 0).then(|| Decision::Remove { nodes, utilization: cluster.requested / f64::from(cluster.nodes) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn autoscaler() -> ClusterAutoscaler {
        let minutes = |count: i64| Millis::from_secs(60 * count);
        ClusterAutoscaler::new(ClusterAutoscalerFlags {
            min: 1,
            max: 12,
            provision_time: minutes(3),
            scan_interval: Millis::from_secs(10),
            utilization_threshold: 0.5,
            unneeded_time: minutes(10),
            delay_after_add: minutes(10),
        })
    }

    #[test]
    fn it_orders_what_is_lacking_once_and_within_the_maximum() {
        let full = Observation { nodes: 8, occupied: 8.0, requested: 8.0, ..Observation::default() };
        let scan =
            |lacking, provisioning| autoscaler().scan(Millis::ZERO, &Observation { lacking, provisioning, ..full });
        assert_eq!(
            [scan(2.25, 0), scan(2.25, 3), scan(9.0, 1)],
            [Some(Decision::Add(3)), None, Some(Decision::Add(3))]
        );
    }

    #[test]
    fn a_node_goes_after_ten_minutes_under_half_use() {
        let mut autoscaler = autoscaler();
        let mut scan = |second, nodes| {
            autoscaler.scan(
                Millis::from_secs(second),
                &Observation { nodes, occupied: 2.0, requested: 2.0, ..Observation::default() },
            )
        };
        assert_eq!([scan(0, 5), scan(590, 5)], [None, None]);
        assert_eq!(scan(600, 5), Some(Decision::Remove { nodes: 1, utilization: 0.4 }));
        assert_eq!(scan(1800, 4), None, "four nodes are exactly half used");
    }
}
