//! A valid CPA configuration with its defaults filled in.

use crate::base::Millis;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct CpaSpec {
    pub(crate) mode: CpaMode,
    pub(crate) include_unschedulable_nodes: bool,
    pub(crate) poll_period: Millis,
    /// The `--nodelabels` selector, if only some nodes count.
    pub(crate) node_labels: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum CpaMode {
    Linear(Linear),
    Ladder(Ladder),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Linear {
    /// 0 when absent.
    pub(crate) cores_per_replica: f64,
    /// 0 when absent.
    pub(crate) nodes_per_replica: f64,
    /// At least 1.
    pub(crate) min: i32,
    pub(crate) max: Option<i32>,
    pub(crate) prevent_single_point_failure: bool,
}

/// `(threshold, replicas)` pairs, sorted by threshold.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Ladder {
    pub(crate) cores_to_replicas: Vec<(i64, i32)>,
    pub(crate) nodes_to_replicas: Vec<(i64, i32)>,
}
