//! What charts and the report need to know of a run, gathered in bounded memory.

mod clients;
mod metric;
mod moments;
mod nodes;
mod remarks;
mod service;

pub(crate) use clients::ClientHistory;
pub(crate) use metric::MetricHistory;
pub(crate) use moments::Episode;
pub(crate) use nodes::NodeHistory;
pub(crate) use remarks::{Remark, thin_out};
pub(crate) use service::ServiceHistory;

use super::Track;
use crate::base::Millis;
use crate::controller::hpa::Hpa;
use crate::controller::nodes::Ledger;
use crate::scenario::Plan;
use crate::sim::{Actor, Event, EventKind, NodeStep, Observer, Span, SyncView};
use std::ops::ControlFlow;
use std::sync::Arc;

/// An [`Observer`] that keeps every service's values over time.
#[derive(Clone, Debug)]
pub(crate) struct History {
    plan: Arc<Plan>,
    /// These are in the order of the plan's services.
    pub(crate) services: Vec<ServiceHistory>,
    /// The replicas of all services together, as of each sync.
    pub(crate) replicas: Track,
    replicas_by_service: Vec<i32>,
    replica_sum: i64,
    pub(crate) nodes: NodeHistory,
    detail: Detail,
}

/// How much to keep. Each level has all of the one before.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Detail {
    /// Only `spec.replicas` and overload are kept, which costs almost nothing.
    Replicas,
    /// The load, the capacity, all counts and the worst moments are kept too.
    Counts,
    /// Each metric is kept too.
    Metrics,
    /// The reasons for decisions are kept too.
    Reasons(Wording),
}

impl Detail {
    fn has_metrics(self) -> bool {
        matches!(self, Self::Metrics | Self::Reasons(_))
    }
}

/// Puts decisions into words as they happen: a controller forgets each one at its next sync.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Wording {
    pub(crate) sync: fn(&Hpa) -> String,
    pub(crate) event: fn(&Event<'_>, &Plan) -> String,
}

impl History {
    pub(crate) fn new(plan: &Arc<Plan>, detail: Detail) -> Self {
        let replicas_by_service: Vec<_> = plan.services.iter().map(|service| service.initial_replicas).collect();
        let replica_sum = replicas_by_service.iter().copied().map(i64::from).sum();
        Self {
            plan: plan.clone(),
            replicas: Track::constant(plan.duration, replica_sum as f64),
            replicas_by_service,
            replica_sum,
            services: plan.services.iter().map(|service| ServiceHistory::new(plan, service)).collect(),
            nodes: NodeHistory::new(plan),
            detail,
        }
    }
}

impl Observer for History {
    fn on_span(&mut self, span: &Span<'_>) {
        self.services[span.service].on_span(span, self.detail);
    }

    fn on_sync(&mut self, sync: &SyncView<'_>) -> ControlFlow<()> {
        if !matches!(self.detail, Detail::Replicas) {
            self.services[sync.service].on_sync(sync, self.detail);
            self.nodes.on_sync(sync);
        }
        let before = std::mem::replace(&mut self.replicas_by_service[sync.service], sync.replicas);
        if sync.replicas != before {
            self.replica_sum += i64::from(sync.replicas - before);
            self.replicas.set(sync.time, self.replica_sum as f64);
        }
        ControlFlow::Continue(())
    }

    fn on_event(&mut self, event: &Event<'_>) {
        if let (Detail::Reasons(wording), EventKind::Nodes(change)) = (self.detail, &event.kind)
            && matches!(change.step, NodeStep::Ordered(_) | NodeStep::Tainted(_))
        {
            self.nodes.on_decision(event.time, (wording.event)(event, &self.plan));
        }
        // An HPA's rescale gets its remark from its sync instead.
        if let (Detail::Reasons(wording), Some(service)) = (self.detail, event.service)
            && !matches!(event.kind, EventKind::Rescale { by: Actor::Hpa(_), .. } | EventKind::Scenario(_))
        {
            self.services[service].on_event(event, (wording.event)(event, &self.plan));
        }
    }

    fn on_nodes(&mut self, time: Millis, ledger: &Ledger<'_>) {
        self.nodes.on_nodes(time, ledger);
    }

    fn wants_true_values(&self, _service: usize) -> bool {
        self.detail.has_metrics()
    }

    fn wants_every_sync(&self) -> bool {
        !matches!(self.detail, Detail::Replicas)
    }
}
