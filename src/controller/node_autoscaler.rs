//! Whichever autoscaler a cluster's nodes have.

use super::cluster_autoscaler::{ClusterAutoscaler, ClusterAutoscalerFlags};
use super::karpenter::{Karpenter, KarpenterFlags};
use super::nodes::{Decision, Ledger, Stay, Wait};
use crate::base::{Draws, Millis};

#[derive(Clone, Debug)]
pub(crate) enum NodeAutoscalerFlags {
    Karpenter(KarpenterFlags),
    ClusterAutoscaler(ClusterAutoscalerFlags),
}

impl NodeAutoscalerFlags {
    pub(crate) fn name(&self) -> &'static str {
        match self {
            Self::Karpenter(_) => "Karpenter",
            Self::ClusterAutoscaler(_) => "Cluster Autoscaler",
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) enum NodeAutoscaler {
    Karpenter(Box<Karpenter>),
    ClusterAutoscaler(ClusterAutoscaler),
}

impl NodeAutoscaler {
    pub(crate) fn new(flags: &NodeAutoscalerFlags, draws: &mut Draws) -> Self {
        match flags {
            NodeAutoscalerFlags::Karpenter(flags) => Self::Karpenter(Box::new(Karpenter::new(*flags, draws))),
            NodeAutoscalerFlags::ClusterAutoscaler(flags) => {
                Self::ClusterAutoscaler(ClusterAutoscaler::new(flags.clone()))
            }
        }
    }

    /// When [`NodeAutoscaler::step`] is to be called next. That may be at once, after a decision has been applied.
    pub(crate) fn due(&self) -> Millis {
        match self {
            Self::Karpenter(karpenter) => karpenter.due(),
            Self::ClusterAutoscaler(autoscaler) => autoscaler.due(),
        }
    }

    pub(crate) fn step(&mut self, now: Millis, ledger: &Ledger<'_>, draws: &mut Draws) -> Vec<Decision> {
        match self {
            Self::Karpenter(karpenter) => karpenter.step(now, ledger, draws).into_iter().collect(),
            Self::ClusterAutoscaler(autoscaler) => autoscaler.scan(now, ledger, draws),
        }
    }

    /// The nodes that it would add for the pending pods, without any of its delays.
    pub(crate) fn add_nodes(&mut self, now: Millis, ledger: &Ledger<'_>, draws: &mut Draws) -> Option<Decision> {
        match self {
            Self::Karpenter(karpenter) => karpenter.provision(now, ledger, draws),
            Self::ClusterAutoscaler(autoscaler) => autoscaler.scale_up(ledger, draws),
        }
    }

    /// Karpenter watches pods, where the Cluster Autoscaler finds them at its next scan.
    pub(crate) fn on_pods_without_a_node(&mut self, now: Millis) {
        if let Self::Karpenter(karpenter) = self {
            karpenter.on_pods_without_a_node(now);
        }
    }

    /// For each of the ledger's nodes.
    pub(crate) fn why_nodes_stay(&self, now: Millis, ledger: &Ledger<'_>) -> Vec<Stay> {
        match self {
            Self::Karpenter(karpenter) => karpenter.why_nodes_stay(now, ledger),
            Self::ClusterAutoscaler(autoscaler) => autoscaler.why_nodes_stay(now, ledger),
        }
    }

    pub(crate) fn why_pods_wait(&self, kind: usize, ledger: &Ledger<'_>) -> Wait {
        match self {
            Self::Karpenter(karpenter) => karpenter.why_pods_wait(kind, ledger),
            Self::ClusterAutoscaler(autoscaler) => autoscaler.why_pods_wait(kind, ledger),
        }
    }
}
