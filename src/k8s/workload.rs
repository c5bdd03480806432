//! What autoscalers scale: Deployments, StatefulSets, ReplicaSets and Argo Rollouts.

mod spec;

pub(crate) use spec::{Container, CountOrPercent, Strategy, Workload};
