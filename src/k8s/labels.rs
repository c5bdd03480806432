//! The labels and taints of nodes, and what pods and NodePools ask of them.

use crate::base::Origin;
use crate::document::Node;
use std::collections::BTreeMap;

pub(crate) const HOSTNAME: &str = "kubernetes.io/hostname";
pub(crate) const ZONE: &str = "topology.kubernetes.io/zone";
pub(crate) const INSTANCE_TYPE: &str = "node.kubernetes.io/instance-type";
pub(crate) const CAPACITY_TYPE: &str = "karpenter.sh/capacity-type";
pub(crate) const NODE_POOL: &str = "karpenter.sh/nodepool";
pub(crate) const ARCH: &str = "kubernetes.io/arch";
pub(crate) const OS: &str = "kubernetes.io/os";
pub(crate) const SPOT: &str = "spot";
pub(crate) const ON_DEMAND: &str = "on-demand";

pub(crate) type Labels = BTreeMap<String, String>;

/// The present name of a label that has an older one.
pub(crate) fn current_name(key: &str) -> &str {
    match key {
        "failure-domain.beta.kubernetes.io/zone" => ZONE,
        "beta.kubernetes.io/instance-type" => INSTANCE_TYPE,
        "beta.kubernetes.io/arch" => ARCH,
        "beta.kubernetes.io/os" => OS,
        key => key,
    }
}

/// Whether the cloud sets this label by the instance type or the region, as against a team.
pub(crate) fn is_set_by_cloud(key: &str) -> bool {
    const STARTS: [&str; 6] = [
        "karpenter.k8s.",
        "karpenter.azure.com/",
        "eks.amazonaws.com/instance-",
        "topology.",
        "nvidia.com/",
        "cloud.google.com/machine-family",
    ];
    key == ARCH || key == OS || STARTS.iter().any(|start| key.starts_with(start))
}

pub(super) fn labels_in(map: Option<&Node>) -> Labels {
    let entry = |(key, value): &(String, Node)| (current_name(key).to_owned(), value.text().unwrap_or("").to_owned());
    map.map_or(&[][..], Node::entries).iter().map(entry).collect()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operator {
    In,
    NotIn,
    Exists,
    DoesNotExist,
    Gt,
    Lt,
    Gte,
    Lte,
}

impl Operator {
    pub(super) const ALL: [(&str, Self); 8] = [
        ("In", Self::In),
        ("NotIn", Self::NotIn),
        ("Exists", Self::Exists),
        ("DoesNotExist", Self::DoesNotExist),
        ("Gt", Self::Gt),
        ("Lt", Self::Lt),
        ("Gte", Self::Gte),
        ("Lte", Self::Lte),
    ];
}

/// One expression of a node selector, or one requirement of a NodePool.
#[derive(Clone, Debug)]
pub(crate) struct LabelRule {
    pub(crate) key: String,
    pub(crate) operator: Operator,
    pub(crate) values: Vec<String>,
    pub(crate) origin: Origin,
}

impl LabelRule {
    /// `value` is `None` for a node without the label.
    pub(crate) fn allows(&self, value: Option<&str>) -> bool {
        let is_listed = value.is_some_and(|value| self.values.iter().any(|listed| listed == value));
        let order = || Some(value?.parse::<i64>().ok()?.cmp(&self.values.first()?.parse().ok()?));
        match self.operator {
            Operator::In => is_listed,
            Operator::NotIn => !is_listed,
            Operator::Exists => value.is_some(),
            Operator::DoesNotExist => value.is_none(),
            Operator::Gt => order().is_some_and(|order| order.is_gt()),
            Operator::Lt => order().is_some_and(|order| order.is_lt()),
            Operator::Gte => order().is_some_and(|order| order.is_ge()),
            Operator::Lte => order().is_some_and(|order| order.is_le()),
        }
    }
}

/// A taint, or a toleration of taints.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Taint {
    pub(crate) key: String,
    pub(crate) value: String,
    /// NoSchedule, NoExecute or PreferNoSchedule. The last keeps no pod away.
    pub(crate) effect: String,
}

impl Taint {
    pub(super) fn of(written: &Node) -> Self {
        let text = |key| written.text_at(key).unwrap_or_default().to_owned();
        Self { key: text("key"), value: text("value"), effect: text("effect") }
    }
}

/// Follows `ToleratesTaint` in `k8s.io/api/core/v1/toleration.go`.
#[derive(Clone, Debug)]
pub(crate) struct Toleration {
    /// An empty key or effect stands for any.
    taint: Taint,
    takes_any_value: bool,
}

impl Toleration {
    pub(super) fn of(written: &Node) -> Self {
        Self { taint: Taint::of(written), takes_any_value: written.text_at("operator") == Some("Exists") }
    }

    pub(super) fn tolerates(&self, taint: &Taint) -> bool {
        let own = &self.taint;
        (own.effect.is_empty() || own.effect == taint.effect)
            && (own.key.is_empty() || own.key == taint.key)
            && (self.takes_any_value || own.value == taint.value)
    }
}
