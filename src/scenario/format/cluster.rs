//! The `cluster` section.

use super::{LoadFile, WordOr};
use crate::base::{Millis, Quantity};
use crate::controller::cluster_autoscaler::Expanders;
use crate::controller::karpenter::KarpenterVersion;
use crate::k8s::Resources;
use crate::k8s::labels::{Labels, Taint};
use schemars::JsonSchema;
use serde::Deserialize;
use std::collections::BTreeMap;

/// Instance types with NodePools, Nodes or `groups`. For one group of one size, `coresPerNode` and the keys after it.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct ClusterFile {
    /// Types, or CSV files of them. A later entry adds to an earlier one, or to a Node, of the same name.
    #[serde(rename = "instanceTypes")]
    _instance_types: Vec<WordOr<String, InstanceTypeFile>>,
    /// Default: those of the Nodes or the NodePools, else one.
    pub(crate) zones: Vec<String>,
    /// Node groups for the Cluster Autoscaler. Beside NodePools, each has a fixed size.
    pub(crate) groups: Vec<GroupFile>,
    /// With NodePools. Default: "1.14".
    pub(crate) karpenter_version: Option<KarpenterVersion>,
    /// Karpenter's gate `SpotToSpotConsolidation`. Default: false.
    pub(crate) spot_to_spot: bool,
    /// Default: `settled`, or `empty` if no workload has an autoscaler or a load, and no Node is given.
    pub(crate) start: Option<StartWord>,
    pub(crate) autoscaler: Option<NodeAutoscalerFile>,
    /// Allocatable CPU, such as 3920m. Default: 16.
    pub(crate) cores_per_node: Option<Quantity>,
    /// Allocatable memory. Default: it never runs out.
    pub(crate) memory_per_node: Option<Quantity>,
    /// Extended resources, such as `nvidia.com/gpu: 4`. Default: they never run out.
    pub(crate) devices_per_node: BTreeMap<String, u32>,
    /// Default: 110.
    pub(crate) pods_per_node: Option<u32>,
    /// The node count: a number, or shapes as for a load. Beside `autoscaler`, the number to start with.
    pub(crate) nodes: Option<WordOr<u32, LoadFile>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) enum StartWord {
    /// The pods have long been running, on the nodes that they need.
    Settled,
    /// The workloads are applied at time zero.
    Empty,
}

/// What one node of a type offers to pods, and what it costs.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct InstanceTypeFile {
    pub(crate) name: String,
    /// Allocatable. Default: its Nodes', else its capacity less what EKS reserves.
    pub(crate) cpu: Option<Quantity>,
    /// Allocatable, with the same default.
    pub(crate) memory: Option<Quantity>,
    /// Default: its Nodes', else 110.
    pub(crate) pods: Option<Quantity>,
    /// Extended resources, such as `nvidia.com/gpu: 4`.
    #[serde(default)]
    pub(crate) devices: BTreeMap<String, u32>,
    /// On demand, for an hour.
    pub(crate) price: Option<f64>,
    pub(crate) spot_price: Option<f64>,
    /// What a NodePool's `limits` count: cores, or `{cpu, memory}`. Default: what is allocatable, in whole cores.
    pub(crate) capacity: Option<WordOr<Quantity, Resources>>,
    /// Default: its Nodes', or those that an AWS name implies.
    #[serde(default)]
    pub(crate) labels: Labels,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct GroupFile {
    /// Default: that of its type.
    pub(crate) name: Option<String>,
    /// One of `instanceTypes`.
    #[serde(rename = "type")]
    pub(crate) instance_type: String,
    /// Default: 0.
    #[serde(default)]
    pub(crate) min: u32,
    pub(crate) max: u32,
    /// Default: all.
    #[serde(default)]
    pub(crate) zones: Vec<String>,
    /// Whether its nodes cost their type's `spotPrice`. Default: false.
    #[serde(default)]
    pub(crate) spot: bool,
    /// For the `priority` expander, which takes the highest. Default: 0.
    #[serde(default)]
    pub(crate) priority: i32,
    /// Default: its Nodes'.
    #[serde(default)]
    pub(crate) labels: Labels,
    /// Default: its Nodes'.
    #[serde(default)]
    pub(crate) taints: Vec<Taint>,
}

/// The Cluster Autoscaler. `provisionTime` holds for Karpenter too.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct NodeAutoscalerFile {
    /// With `coresPerNode`. Default: 1.
    pub(crate) min: Option<u32>,
    /// With `coresPerNode`.
    pub(crate) max: Option<u32>,
    /// From the order to a schedulable node. Default: 3m, or 45s with Karpenter.
    pub(crate) provision_time: Option<Millis>,
    /// Default: least-waste.
    pub(crate) expander: Option<Expanders>,
    /// Default: 10s.
    pub(crate) scan_interval: Option<Millis>,
    /// Nodes whose requests are at most this share may go. Default: 0.5.
    pub(crate) utilization_threshold: Option<f64>,
    /// How long a node must be unneeded. Default: 10m.
    pub(crate) unneeded_time: Option<Millis>,
    /// No node goes for this long after one was ordered. Default: 10m.
    pub(crate) delay_after_add: Option<Millis>,
}
