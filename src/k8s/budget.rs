//! PodDisruptionBudgets. Follows `getExpectedPodCount` in `pkg/controller/disruption/disruption.go`.

use super::Object;
use super::workload::{CountOrPercent, optional};
use crate::base::{Origin, Result};
use std::fmt;

pub(super) const KIND: &str = "PodDisruptionBudget";

#[derive(Clone, Debug)]
pub(crate) struct DisruptionBudget {
    pub(crate) name: String,
    /// Where its rule is written.
    pub(crate) origin: Origin,
    pub(crate) rule: BudgetRule,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum BudgetRule {
    MinAvailable(CountOrPercent),
    MaxUnavailable(CountOrPercent),
    /// The controller then expects no pods, and allows no eviction.
    Missing,
}

impl DisruptionBudget {
    pub(crate) fn read(object: &Object) -> Result<Self> {
        let node = &object.node;
        let (rule, path) = match (optional(node, "spec.minAvailable")?, optional(node, "spec.maxUnavailable")?) {
            (Some(_), Some(_)) => {
                return Err(node
                    .origin_of("spec.maxUnavailable")
                    .error("a PodDisruptionBudget cannot have both `minAvailable` and `maxUnavailable`")
                    .fix("keep one"));
            }
            (Some(amount), None) => (BudgetRule::MinAvailable(amount), "spec.minAvailable"),
            (None, Some(amount)) => (BudgetRule::MaxUnavailable(amount), "spec.maxUnavailable"),
            (None, None) => (BudgetRule::Missing, "spec"),
        };
        Ok(Self { name: object.id.name.clone(), origin: node.origin_of(path).clone(), rule })
    }
}

impl BudgetRule {
    /// The `disruptionsAllowed` of its status, for so many Ready pods of so many replicas.
    pub(crate) fn disruptions_allowed(self, ready: u32, replicas: u32) -> u32 {
        match self {
            Self::MinAvailable(amount) => ready.saturating_sub(amount.rounded_up(replicas)),
            Self::MaxUnavailable(amount) => ready.saturating_sub(replicas.saturating_sub(amount.rounded_up(replicas))),
            Self::Missing => 0,
        }
    }

    /// The fewest healthy pods of which one may be evicted, or `None` if no count is enough.
    /// Both kinds of percentage round up.
    pub(crate) fn fewest_pods(self) -> Option<u32> {
        use CountOrPercent::{Count, Percent};
        match self {
            Self::MinAvailable(Count(count)) => Some(count.saturating_add(1)),
            Self::MinAvailable(Percent(percent)) => (percent < 100).then(|| 100u32.div_ceil(100 - percent)),
            Self::MaxUnavailable(Count(amount) | Percent(amount)) => (amount > 0).then_some(1),
            Self::Missing => None,
        }
    }
}

impl fmt::Display for BudgetRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::MinAvailable(amount) => write!(f, "`minAvailable: {amount}`"),
            Self::MaxUnavailable(amount) => write!(f, "`maxUnavailable: {amount}`"),
            Self::Missing => f.write_str("neither `minAvailable` nor `maxUnavailable`"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_fewest_pods_are_the_first_count_at_which_the_controller_allows_an_eviction() {
        for amount in (0..=100).flat_map(|it| [CountOrPercent::Count(it), CountOrPercent::Percent(it)]) {
            let by_min_available = (1..=200).find(|pods| *pods > amount.rounded_up(*pods));
            assert_eq!(BudgetRule::MinAvailable(amount).fewest_pods(), by_min_available, "{amount}");
            let by_max_unavailable = (1..=200).find(|pods| amount.rounded_up(*pods) > 0);
            assert_eq!(BudgetRule::MaxUnavailable(amount).fewest_pods(), by_max_unavailable, "{amount}");
        }
    }
}
