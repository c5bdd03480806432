//! The figures by which configurations are set against each other.

use super::Summary;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Measure {
    PodHours,
    Cost,
    NodeHours,
    Overloaded,
    FailedRequests,
    FailedPercent,
    PeakWait,
    PeakReplicas,
    Reversals,
    Shortfall,
}

impl Measure {
    pub(crate) const ALL: [Self; 10] = [
        Self::PodHours,
        Self::Cost,
        Self::NodeHours,
        Self::Overloaded,
        Self::FailedRequests,
        Self::FailedPercent,
        Self::PeakWait,
        Self::PeakReplicas,
        Self::Reversals,
        Self::Shortfall,
    ];

    /// Those that a sweep can set against cost.
    pub(crate) const RISKS: [Self; 6] =
        [Self::FailedPercent, Self::Overloaded, Self::PeakWait, Self::Shortfall, Self::Reversals, Self::PeakReplicas];

    /// What "cheapest" means: money if the scenario has a price.
    pub(crate) fn of_cost(summary: &Summary) -> Self {
        if summary.figures.cost.is_some_and(|cost| cost > 0.0) { Self::Cost } else { Self::PodHours }
    }

    /// Its path in `summary.json`.
    pub(crate) fn key(self) -> &'static str {
        match self {
            Self::PodHours => "podHours",
            Self::Cost => "cost",
            Self::NodeHours => "nodeHours",
            Self::Overloaded => "overloadedSeconds",
            Self::FailedRequests => "failedRequests",
            Self::FailedPercent => "failedPercent",
            Self::PeakWait => "peakWaitSeconds",
            Self::PeakReplicas => "peakReplicas",
            Self::Reversals => "reversals",
            Self::Shortfall => "elasticity.meanShortfall",
        }
    }

    /// NaN for a cost without a price, or node-hours without a cluster.
    pub(crate) fn of(self, summary: &Summary) -> f64 {
        let figures = &summary.figures;
        match self {
            Self::PodHours => figures.pod_hours,
            Self::Cost => figures.cost.unwrap_or(f64::NAN),
            Self::NodeHours => summary.node_hours.unwrap_or(f64::NAN),
            Self::Overloaded => figures.overloaded_seconds,
            Self::FailedRequests => figures.failed_requests,
            Self::FailedPercent => figures.failed_percent,
            Self::PeakWait => figures.peak_wait_seconds,
            Self::PeakReplicas => figures.peak_replicas as f64,
            Self::Reversals => figures.reversals as f64,
            Self::Shortfall => figures.elasticity.mean_shortfall,
        }
    }
}

/// `to - from`, or zero where that is only the rounding of long sums.
pub(crate) fn difference(from: f64, to: f64) -> f64 {
    if (to - from).abs() <= 1e-9 * from.abs().max(to.abs()) { 0.0 } else { to - from }
}
