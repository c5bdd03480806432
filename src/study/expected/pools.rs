//! What an event asks of a recorded pool of nodes.

use super::quotas::advised_amount;
use super::{Limit, Preparation};
use crate::base::Quantity;

#[derive(Clone, Debug)]
pub(crate) struct PoolNeed {
    pub(crate) name: String,
    /// The most that it had, and the estimate with all workloads at their peaks.
    pub(crate) nodes: [f64; 2],
    /// `None` if its NodePool is not among the manifests.
    pub(crate) limits: Option<Vec<PoolLimit>>,
}

#[derive(Clone, Debug)]
pub(crate) struct PoolLimit {
    pub(crate) key: String,
    pub(crate) today: Quantity,
    /// What one node counts against it.
    pub(crate) per_node: f64,
}

impl PoolLimit {
    /// How many it allows.
    pub(crate) fn nodes(&self) -> f64 {
        (self.today.as_f64() / self.per_node).floor()
    }
}

impl PoolNeed {
    pub(crate) fn short_limits(&self) -> impl Iterator<Item = &PoolLimit> {
        self.limits.iter().flatten().filter(|limit| limit.nodes() < self.nodes[1])
    }

    pub(crate) fn advised(&self, limit: &PoolLimit) -> String {
        advised_amount(&limit.key, self.nodes[1] * limit.per_node)
    }
}

impl Preparation {
    /// `users` are the workloads that grow in it.
    pub(crate) fn add_pool(&mut self, pool: PoolNeed, users: &[String]) {
        for limit in pool.short_limits() {
            let multiple = self.expected.multiple_at(limit.nodes(), pool.nodes);
            let users = self.workloads.iter_mut().filter(|it| users.contains(&it.name));
            users.for_each(|readiness| readiness.add(Limit::Nodes, multiple));
        }
        self.pools.push(pool);
    }
}
