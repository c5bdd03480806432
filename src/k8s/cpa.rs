//! The Cluster Proportional Autoscaler's configuration.

mod spec;

pub(crate) use spec::{CpaMode, CpaSpec, Ladder, Linear};
