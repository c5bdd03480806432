//! The replicas that a Cluster Proportional Autoscaler gives by cluster size.

use crate::controller::cpa::{self, Basis, ClusterSize, Decision, Term};
use crate::k8s::cpa::CpaSpec;
use serde::Serialize;

/// Far more nodes or cores than any cluster has.
const LARGEST: i64 = 1 << 40;
/// How many ranges to look through for another count.
const MOST_RANGES: usize = 10_000;

/// One of the two sizes that the autoscaler follows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Dimension {
    Nodes,
    Cores,
}

/// Sizes at which one term gives one count.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub(crate) struct SizeRange {
    pub(crate) from: i64,
    /// Absent for the last range, which has no end.
    pub(crate) to: Option<i64>,
    pub(crate) replicas: i32,
}

impl Dimension {
    pub(crate) const BOTH: [Self; 2] = [Self::Nodes, Self::Cores];

    pub(crate) fn noun(self) -> &'static str {
        if self == Self::Nodes { "node" } else { "core" }
    }

    pub(crate) fn of(self, size: ClusterSize) -> i64 {
        if self == Self::Nodes { size.nodes } else { size.cores }
    }

    pub(crate) fn term(self, decision: &Decision) -> Term {
        if self == Self::Nodes { decision.by_nodes } else { decision.by_cores }
    }

    /// The dimensions that the configuration has a term for.
    pub(crate) fn used_by(spec: &CpaSpec) -> impl Iterator<Item = Self> {
        Self::BOTH.into_iter().filter(|dimension| dimension.term_at(spec, 1).basis != Basis::Unset)
    }

    /// Those whose term gives the decided count.
    pub(crate) fn winners(decision: &Decision) -> Vec<Self> {
        let wins = |term: Term| term.basis != Basis::Unset && term.replicas == decision.replicas;
        Self::BOTH.into_iter().filter(|dimension| wins(dimension.term(decision))).collect()
    }

    /// The nearest smaller and larger size that changes the count while the other dimension stays, and the new count.
    pub(crate) fn nearest_changes(self, spec: &CpaSpec, decision: &Decision) -> [Option<(i64, i32)>; 2] {
        [0, LARGEST].map(|end| {
            let borders = std::iter::successors(Some(self.of(decision.size)), |size| self.next_range(spec, *size, end));
            let mut counts =
                borders.take(MOST_RANGES).map(|size| (size, self.decide(spec, decision.size, size).replicas));
            counts.find(|(size, replicas)| *size > 0 && *replicas != decision.replicas)
        })
    }

    fn decide(self, spec: &CpaSpec, rest: ClusterSize, size: i64) -> Decision {
        let cluster = match self {
            Self::Nodes => ClusterSize { nodes: size, ..rest },
            Self::Cores => ClusterSize { cores: size, ..rest },
        };
        cpa::decide(spec, cluster, cluster)
    }

    fn term_at(self, spec: &CpaSpec, size: i64) -> Term {
        self.term(&self.decide(spec, ClusterSize::default(), size))
    }

    /// The first size on the way from `from` to `end` that lies in another range.
    fn next_range(self, spec: &CpaSpec, from: i64, end: i64) -> Option<i64> {
        // A ladder may come back to a count, so its rungs are told apart by their thresholds.
        let range = |size| match self.term_at(spec, size) {
            Term { basis: Basis::Rung { threshold }, .. } => threshold,
            term => term.replicas.into(),
        };
        let (mut same, mut other) = (from, end);
        while same.abs_diff(other) > 1 {
            let middle = same.midpoint(other);
            if range(middle) == range(from) { same = middle } else { other = middle }
        }
        (range(other) != range(from)).then_some(other)
    }
}

/// The first `most` ranges of one term, from size 1 up.
pub(crate) fn size_ranges(spec: &CpaSpec, dimension: Dimension, most: usize) -> Vec<SizeRange> {
    let range_from = |from| SizeRange {
        from,
        to: dimension.next_range(spec, from, LARGEST).map(|next| next - 1),
        replicas: dimension.term_at(spec, from).replicas,
    };
    std::iter::successors(Some(range_from(1)), |previous| Some(range_from(previous.to? + 1))).take(most).collect()
}
