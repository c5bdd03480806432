//! The Cluster Proportional Autoscaler's configuration.

mod admit;
mod find;
mod flags;
mod spec;

pub(super) use admit::admit;
pub(super) use find::{as_values, config_map, find, values};
pub(crate) use spec::{CpaMode, CpaSpec, Ladder, Linear};

const MODES: [&str; 2] = ["linear", "ladder"];
const LINEAR_KEYS: [&str; 6] =
    ["coresPerReplica", "nodesPerReplica", "min", "max", "preventSinglePointFailure", "includeUnschedulableNodes"];
const LADDER_KEYS: [&str; 3] = ["coresToReplicas", "nodesToReplicas", "includeUnschedulableNodes"];
