//! The events that a run streams to its observer. The engine keeps none, so memory does not grow with the duration.

use super::pods::PodCounts;
use super::serving::{Experience, Flow, exceeds};
use crate::base::Millis;
use crate::controller::cpa;
use crate::controller::hpa::Hpa;
use crate::controller::keda::{self, Keda};
use crate::controller::node_autoscaler::NodeAutoscaler;
use crate::controller::nodes::{AddCause, Ledger, Node, NodeId, RemoveCause};
use crate::scenario::{Action, ServiceConfig};
use std::ops::ControlFlow;

/// Receives each service's calls in time order. A service is identified by its index in the plan.
pub(crate) trait Observer {
    /// The spans of a service cover the run without gaps, and none is empty.
    fn on_span(&mut self, _span: &Span<'_>) {}

    /// Stands for so many spans in a row that differ only in their times. It spares calls through `dyn Observer`.
    fn on_equal_spans(&mut self, first: &Span<'_>, count: i64) {
        let (mut span, length) = (*first, first.to - first.from);
        for _ in 0..count {
            self.on_span(&span);
            (span.from, span.to) = (span.to, span.to + length);
        }
    }

    /// Called every sync period for each service, with or without an HPA. `Break` ends the run.
    fn on_sync(&mut self, _sync: &SyncView<'_>) -> ControlFlow<()> {
        ControlFlow::Continue(())
    }

    fn on_event(&mut self, _event: &Event<'_>) {}

    /// Called at time zero and at each change, if there is a cluster.
    fn on_nodes(&mut self, _time: Millis, _ledger: &Ledger<'_>) {}

    /// Whether to work out [`SyncView::true_values`] for this service's next sync.
    fn wants_true_values(&self, _service: usize) -> bool {
        false
    }

    /// If not, the engine may leave out syncs that change nothing. It asks once, before the run.
    fn wants_every_sync(&self) -> bool {
        true
    }
}

/// Passes each call to every observer.
impl Observer for Vec<&mut dyn Observer> {
    #[inline]
    fn on_span(&mut self, span: &Span<'_>) {
        self.iter_mut().for_each(|observer| observer.on_span(span));
    }

    #[inline]
    fn on_equal_spans(&mut self, first: &Span<'_>, count: i64) {
        self.iter_mut().for_each(|observer| observer.on_equal_spans(first, count));
    }

    #[inline]
    fn on_sync(&mut self, sync: &SyncView<'_>) -> ControlFlow<()> {
        self.iter_mut().try_for_each(|observer| observer.on_sync(sync))
    }

    fn on_event(&mut self, event: &Event<'_>) {
        self.iter_mut().for_each(|observer| observer.on_event(event));
    }

    fn on_nodes(&mut self, time: Millis, ledger: &Ledger<'_>) {
        self.iter_mut().for_each(|observer| observer.on_nodes(time, ledger));
    }

    #[inline]
    fn wants_true_values(&self, service: usize) -> bool {
        self.iter().any(|observer| observer.wants_true_values(service))
    }

    fn wants_every_sync(&self) -> bool {
        self.iter().any(|observer| observer.wants_every_sync())
    }
}

/// An interval in which one service's load and pods stay the same.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Span<'a> {
    pub(crate) service: usize,
    pub(crate) from: Millis,
    pub(crate) to: Millis,
    /// The length of the interval.
    pub(crate) seconds: f64,
    pub(crate) load: f64,
    /// `spec.replicas`.
    pub(crate) replicas: i32,
    /// The pods that would hold the load at target.
    pub(crate) needed: i32,
    pub(crate) pods: &'a PodCounts,
    pub(crate) flow: Flow,
    /// The backlog at the end of the interval.
    pub(crate) backlog: f64,
    /// The mean response time in seconds, without the wait in the backlog. It needs a service time.
    pub(crate) response_time: Option<f64>,
    /// The fluid model leaves this `None`.
    pub(crate) experience: Option<&'a Experience>,
}

impl Span<'_> {
    /// Whether some pod gets more attempts than it can serve, or there is none to get them.
    #[inline]
    pub(crate) fn is_overloaded(&self) -> bool {
        self.experience.map_or_else(|| exceeds(self.load, self.pods.capacity), |experience| experience.excess > 0.0)
    }

    /// Returns the attempts a second that exceed their pods' capacity.
    pub(crate) fn excess(&self) -> f64 {
        match (self.experience, &self.pods.assignment) {
            (Some(experience), _) => experience.excess,
            (None, Some(assignment)) => assignment.excess(self.load),
            (None, None) => (self.load - self.pods.capacity).max(0.0),
        }
    }

    /// The load and its retries, a second.
    pub(crate) fn attempts(&self) -> f64 {
        self.load + self.experience.map_or(0.0, |experience| experience.retries)
    }

    /// Returns the busiest pod's attempts divided by the mean of the Ready pods.
    pub(crate) fn imbalance(&self) -> f64 {
        self.experience.map_or(1.0, |experience| experience.imbalance)
    }
}

/// One service just after a sync, with its result applied.
#[derive(Debug)]
pub(crate) struct SyncView<'a> {
    pub(crate) service: usize,
    pub(crate) time: Millis,
    pub(crate) load: f64,
    pub(crate) replicas: i32,
    pub(crate) needed: i32,
    pub(crate) pods: &'a PodCounts,
    pub(crate) backlog: f64,
    /// The mean latency in seconds, if the service time is known.
    pub(crate) latency: Option<f64>,
    /// The HPA, which holds the decision that it just made.
    pub(crate) hpa: Option<&'a Hpa>,
    pub(crate) keda: Option<&'a Keda>,
    /// The CPA's latest decision.
    pub(crate) cpa: Option<&'a cpa::Decision>,
    /// Each metric's true value just before the sync, in percent for a utilization and otherwise in whole units. A
    /// value is NaN with no pod to average over. The list is empty unless [`Observer::wants_true_values`].
    pub(crate) true_values: &'a [f64],
    pub(crate) config: &'a ServiceConfig,
    pub(crate) ledger: Option<&'a Ledger<'a>>,
    pub(crate) node_autoscaler: Option<&'a NodeAutoscaler>,
}

impl SyncView<'_> {
    /// A metric as the controller saw it, in the unit of its true value; NaN if it was not read.
    pub(crate) fn seen_value(&self, metric: usize) -> f64 {
        let seen =
            |hpa: &Hpa| Some(hpa.spec().metrics[metric].target.in_whole_units(hpa.decision().proposal(metric)?.level?));
        self.hpa.and_then(seen).unwrap_or(f64::NAN)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Nodes {
    pub(crate) total: u32,
    /// These are cordoned or tainted for removal, and are counted in `total`.
    pub(crate) cordoned: u32,
    /// These have been ordered, and are not yet counted in `total`.
    pub(crate) provisioning: u32,
}

impl Nodes {
    pub(crate) fn of(ledger: &Ledger<'_>) -> Self {
        ledger.totals.iter().fold(Self::default(), |sum, pool| Self {
            total: sum.total + pool.nodes - pool.starting,
            cordoned: sum.cordoned + pool.cordoned,
            provisioning: sum.provisioning + pool.starting,
        })
    }
}

#[derive(Debug)]
pub(crate) struct Event<'a> {
    pub(crate) time: Millis,
    pub(crate) service: Option<usize>,
    pub(crate) kind: EventKind<'a>,
}

#[derive(Debug)]
pub(crate) enum EventKind<'a> {
    Rescale {
        from: i32,
        to: i32,
        by: Actor<'a>,
    },
    /// One of the scenario's events. A `setReplicas` that changes the count comes as a rescale instead.
    Scenario(&'a Action),
    /// A CronJob has left the HPA with these bounds.
    BoundsPatched {
        min: i32,
        max: i32,
    },
    RolloutFinished,
    OutOfMemory {
        pods: u32,
        restart_in: Millis,
    },
    /// Pods failed their readiness probes, or passed them again.
    Readiness {
        pods: u32,
        is_lost: bool,
    },
    /// Pods were evicted from a node that is drained, or were lost with one that went first.
    Evicted {
        pods: u32,
        is_lost: bool,
    },
    /// One of the plan's quotas begins to refuse new pods, or none does any longer. `pods` exist.
    Admission {
        refusing_quota: Option<usize>,
        pods: u32,
    },
    Nodes(&'a NodeChange),
}

/// Who wrote `spec.replicas`, with its reasons.
#[derive(Debug)]
pub(crate) enum Actor<'a> {
    Hpa(&'a Hpa),
    Keda(&'a Keda, keda::Cause),
    Cpa(cpa::Decision),
    /// A `setReplicas` event.
    Outside,
}

/// What happened to some nodes at once.
#[derive(Clone, Debug)]
pub(crate) struct NodeChange {
    pub(crate) step: NodeStep,
    /// Each with its offering.
    pub(crate) nodes: Vec<(NodeId, usize)>,
    /// The pods on them, without DaemonSets.
    pub(crate) pods: u32,
}

/// `from` and `to` count all nodes that have joined.
#[derive(Clone, Copy, Debug)]
pub(crate) enum NodeStep {
    Ordered(AddCause),
    Joined { from: u32, to: u32 },
    Tainted(RemoveCause),
    Removed { from: u32, to: u32 },
}

impl NodeChange {
    /// `None` for no nodes.
    pub(super) fn of<'a>(step: NodeStep, nodes: impl Iterator<Item = &'a Node> + Clone) -> Option<Self> {
        let pods = nodes.clone().map(|node| node.active_pods).sum();
        Some(Self { step, nodes: nodes.map(|node| (node.id, node.offering)).collect(), pods })
            .filter(|it| !it.nodes.is_empty())
    }
}
