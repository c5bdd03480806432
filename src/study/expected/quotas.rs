//! What the workloads of a namespace need of each ResourceQuota when they all peak at once.

use super::Readiness;
use crate::base::Quantity;
use crate::k8s::QuotaLimit;
use crate::scenario::Plan;
use crate::study::search::MAX_OVER_PEAK;

#[derive(Clone, Debug)]
pub(crate) struct QuotaNeed {
    /// Only in a fleet.
    pub(crate) namespace: Option<String>,
    pub(crate) limit: QuotaLimit,
    pub(super) users: Vec<String>,
    /// What is taken of it in any case: all that its status counts, or else the workloads that are not simulated.
    base: f64,
    /// What the users take beyond that, at their usual peaks and at the event's.
    growth: [f64; 2],
}

impl QuotaNeed {
    pub(super) fn all_of(plan: &Plan, workloads: &[Readiness]) -> Vec<Self> {
        let mut all = Vec::new();
        for (place, room) in plan.quotas.iter().enumerate() {
            let others = room.limit.hard.as_f64() - room.amount() as f64 / 1000.0;
            let base = room.limit.used.map_or(others, Quantity::as_f64);
            let mut need = Self {
                namespace: None,
                limit: room.limit.clone(),
                users: Vec::new(),
                base,
                growth: [others - base; 2],
            };
            for service in &plan.services {
                let Some((_, milli)) = service.config.pod().quota_use.iter().find(|(own, _)| *own == place) else {
                    continue;
                };
                let readiness = workloads.iter().find(|it| it.name == service.name);
                for (side, growth) in need.growth.iter_mut().enumerate() {
                    let pods =
                        readiness.map_or(service.initial_replicas.into(), |it| it.figures[side].peak_replicas as f64);
                    *growth += pods * *milli as f64 / 1000.0;
                }
                need.users.extend(readiness.map(|it| it.name.clone()));
            }
            all.extend((!need.users.is_empty()).then_some(need));
        }
        all
    }

    /// Adds the need of the workload `name` to those of its fleet.
    pub(super) fn join(&self, fleet: &mut Vec<Self>, namespace: &str, name: &str) {
        let is_same = |it: &&mut Self| {
            it.namespace.as_deref() == Some(namespace) && it.limit.to_string() == self.limit.to_string()
        };
        let Some(known) = fleet.iter_mut().find(is_same) else {
            return fleet.push(Self {
                namespace: Some(namespace.to_owned()),
                users: vec![name.to_owned()],
                ..self.clone()
            });
        };
        known.users.push(name.to_owned());
        known.base = known.base.max(self.base);
        known.growth = [0, 1].map(|side| known.growth[side] + self.growth[side]);
    }

    /// At the usual peaks, and at the event's.
    pub(super) fn totals(&self) -> [f64; 2] {
        self.growth.map(|growth| self.base + growth)
    }

    pub(super) fn is_short(&self) -> bool {
        self.totals()[1] > self.limit.hard.as_f64() * (1.0 + 1e-9)
    }

    /// With as much room above the peak as a maximum gets, which a deploy needs too.
    pub(crate) fn advised(&self) -> String {
        advised_amount(&self.limit.key, self.totals()[1])
    }
}

/// A limit with room above what is `needed` at the peak.
pub(super) fn advised_amount(key: &str, needed: f64) -> String {
    const GIB: f64 = (1 << 30) as f64;
    let amount = MAX_OVER_PEAK * needed;
    if key.ends_with("memory") { format!("{}Gi", (amount / GIB).ceil()) } else { amount.ceil().to_string() }
}
