//! A workload as its nodes see it: the size of a pod, and a count over time.

use crate::load::Steps;

/// As kube-state-metrics names them.
pub(super) const RESOURCES: [&str; 4] = ["cpu", "memory", "pods", "nvidia_com_gpu"];
pub(super) const CPU: usize = 0;
pub(super) const MEMORY: usize = 1;
pub(super) const PODS: usize = 2;
pub(super) const GPUS: usize = 3;

/// Cores, bytes, pods and GPUs.
pub(super) type Amounts = [f64; RESOURCES.len()];

/// What one pod requests, and how many there are from the start of the recorded nodes.
#[derive(Clone)]
pub(super) struct Replicas {
    pub(super) requests: Amounts,
    pub(super) counts: Steps,
}
