//! Shares each ResourceQuota among the services of its namespace, in the order in which they ask.

use super::service::Service;
use crate::scenario::Plan;

/// For each of the plan's quotas, what no service has taken.
pub(super) struct FreeQuota(Vec<i128>);

impl FreeQuota {
    pub(super) fn of(plan: &Plan) -> Self {
        Self(plan.quotas.iter().map(|room| room.amount()).collect())
    }

    pub(super) fn is_unlimited(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn amounts(&self) -> Vec<i128> {
        self.0.clone()
    }

    /// Tells a service the room that it may fill: what is free, and what it has taken already.
    pub(super) fn offer_to(&self, service: &mut Service<'_>) {
        for (quota, free) in self.0.iter().enumerate() {
            service.pods.quota_room[quota] = free + service.quota_taken[quota];
        }
    }

    /// Records what a service takes now, and says whether it gave any back.
    pub(super) fn charge(&mut self, service: &mut Service<'_>) -> bool {
        let mut has_freed = false;
        for (quota, free) in self.0.iter_mut().enumerate() {
            let taken = service.pods.taken_of(quota, service.clock, &service.config.templates);
            let before = std::mem::replace(&mut service.quota_taken[quota], taken);
            *free += before - taken;
            has_freed |= taken < before;
        }
        has_freed
    }
}
