//! A workload's pods and its HPA, as the history shows them.

mod autoscaler;
mod no_cpu;
mod pod;
mod startup;

pub(super) use autoscaler::{Metric, Recorded};
pub(super) use pod::{Container, Pod};
pub(super) use startup::StartupCpu;
