//! The Cluster Proportional Autoscaler, release 1.10: `pkg/autoscaler/controller/`.
//!
//! It has no memory, tolerance or rate limit: each poll overwrites the replica count.

use crate::k8s::cpa::{CpaMode, CpaSpec, Linear};

/// Nodes, and their allocatable cores summed and rounded up once.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct ClusterSize {
    pub(crate) nodes: i64,
    pub(crate) cores: i64,
}

/// The CPA's count, which is the larger of its two terms.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Decision {
    pub(crate) replicas: i32,
    /// The part of the cluster that counted.
    pub(crate) size: ClusterSize,
    pub(crate) by_cores: Term,
    pub(crate) by_nodes: Term,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Term {
    pub(crate) replicas: i32,
    pub(crate) basis: Basis,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Basis {
    /// The configuration has no such term: it gives 1 in linear mode and 0 on a ladder.
    Unset,
    /// The size over `per`, rounded up to `unbounded`, then held within min and max.
    Ratio { per: f64, unbounded: i32 },
    /// `preventSinglePointFailure` raised it to 2.
    SinglePointGuard,
    /// The ladder's entry with this threshold.
    Rung { threshold: i64 },
}

pub(crate) fn decide(spec: &CpaSpec, all: ClusterSize, schedulable: ClusterSize) -> Decision {
    let size = if spec.include_unschedulable_nodes { all } else { schedulable };
    let (by_cores, by_nodes) = match &spec.mode {
        CpaMode::Linear(linear) => {
            let by_nodes = match ratio(size.nodes, linear.nodes_per_replica, linear) {
                // Upstream applies this after the bounds, so it overrides `max: 1`.
                term if linear.prevent_single_point_failure && size.nodes > 1 && term.replicas < 2 => {
                    Term { replicas: 2, basis: Basis::SinglePointGuard }
                }
                term => term,
            };
            (ratio(size.cores, linear.cores_per_replica, linear), by_nodes)
        }
        CpaMode::Ladder(ladder) => {
            (rung(size.cores, &ladder.cores_to_replicas), rung(size.nodes, &ladder.nodes_to_replicas))
        }
    };
    Decision { replicas: by_cores.replicas.max(by_nodes.replicas), size, by_cores, by_nodes }
}

fn ratio(amount: i64, per: f64, linear: &Linear) -> Term {
    if per == 0.0 {
        return Term { replicas: 1, basis: Basis::Unset };
    }
    let unbounded = (amount as f64 / per).ceil() as i32;
    Term {
        replicas: unbounded.min(linear.max.unwrap_or(i32::MAX)).max(linear.min),
        basis: Basis::Ratio { per, unbounded },
    }
}

/// The last entry at or below `amount`; below them all, the first.
fn rung(amount: i64, entries: &[(i64, i32)]) -> Term {
    match entries.get(entries.partition_point(|(threshold, _)| *threshold <= amount).saturating_sub(1)) {
        Some(&(threshold, replicas)) => Term { replicas, basis: Basis::Rung { threshold } },
        None => Term { replicas: 0, basis: Basis::Unset },
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::Millis;
    use crate::k8s::cpa::Ladder;

    const LINEAR: Linear = Linear {
        cores_per_replica: 256.0,
        nodes_per_replica: 16.0,
        min: 1,
        max: None,
        prevent_single_point_failure: false,
    };

    fn replicas(mode: CpaMode, nodes: i64, cores: i64) -> i32 {
        let spec =
            CpaSpec { mode, include_unschedulable_nodes: false, poll_period: Millis::from_secs(10), node_labels: None };
        decide(&spec, ClusterSize::default(), ClusterSize { nodes, cores }).replicas
    }

    #[test]
    fn the_larger_linear_term_wins_within_the_bounds() {
        assert_eq!(replicas(CpaMode::Linear(LINEAR), 17, 68), 2);
        assert_eq!(replicas(CpaMode::Linear(LINEAR), 17, 1025), 5);
        assert_eq!(replicas(CpaMode::Linear(Linear { max: Some(3), ..LINEAR }), 17, 1025), 3);
        assert_eq!(replicas(CpaMode::Linear(Linear { min: 4, ..LINEAR }), 1, 1), 4);
    }

    #[test]
    fn the_single_point_guard_beats_the_maximum_but_needs_two_nodes() {
        let guarded = || CpaMode::Linear(Linear { max: Some(1), prevent_single_point_failure: true, ..LINEAR });
        assert_eq!((replicas(guarded(), 1, 4), replicas(guarded(), 2, 8)), (1, 2));
    }

    #[test]
    fn a_ladder_starts_at_its_first_rung_and_an_empty_one_gives_zero() {
        let ladder = |rungs: &[(i64, i32)]| {
            CpaMode::Ladder(Ladder { cores_to_replicas: vec![], nodes_to_replicas: rungs.to_vec() })
        };
        assert_eq!([1, 9, 10, 500].map(|nodes| replicas(ladder(&[(5, 2), (10, 3)]), nodes, 0)), [2, 2, 3, 3]);
        assert_eq!(replicas(ladder(&[]), 50, 50), 0);
    }
}
