//! Admission by ResourceQuotas. A pod counts against them from its creation until it is gone.

use super::Pods;
use crate::base::Millis;
use crate::scenario::PodModel;

/// Pods that the workload's controller wants, and that a quota refuses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct RefusedPods {
    pub(crate) pods: u32,
    /// The place among the plan's quotas of one that refuses them.
    pub(crate) quota: usize,
}

impl Pods {
    /// Returns what its pods take of one of the plan's quotas.
    pub(in crate::sim) fn taken_of(&self, quota: usize, now: Millis, templates: &[PodModel]) -> i128 {
        let existing = self.groups.iter().filter(|group| !group.is_terminating() || group.due > now);
        existing.map(|group| i128::from(group.count) * templates[group.template].takes_of(quota)).sum()
    }

    /// Returns how many of `count` new pods the quotas admit, and notes the rest as refused.
    #[inline]
    pub(in crate::sim) fn admit(&mut self, now: Millis, count: u32, template: usize, templates: &[PodModel]) -> u32 {
        let mut admitted = count;
        for &(quota, taken_by_one) in &templates[template].quota_use {
            let free = self.quota_room[quota] - self.taken_of(quota, now, templates);
            let fitting = (free / taken_by_one).clamp(0, admitted.into()) as u32;
            if fitting < admitted {
                let earlier = self.refused.map_or(0, |refused| refused.pods);
                self.refused = Some(RefusedPods { pods: earlier + admitted - fitting, quota });
                admitted = fitting;
            }
        }
        admitted
    }
}
