//! All the pods of an event, asked for at once: how long they take, and which find no node.

use super::Readiness;
use crate::base::Millis;
use crate::scenario::Plan;
use crate::sim::{self, Observer, Span};

/// A pod that has no node by then will get none.
const LENGTH: Millis = Millis::from_secs(2 * 3600);

#[derive(Default)]
pub(super) struct Rehearsal {
    /// Until the last pod that gets a node has it.
    pub(super) node_wait: Millis,
    /// Until the last one is ready.
    pub(super) startup: Millis,
    /// By service, at the end.
    pub(super) without_a_node: Vec<u32>,
    /// For each service that is held, the most pods that have had a node so far, and the most that were ready.
    most: Vec<Option<[u32; 2]>>,
}

/// The pods that find no node, and what they request.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct MissingNodes {
    pub(crate) pods: u32,
    pub(crate) cores: f64,
    pub(crate) bytes: f64,
}

impl MissingNodes {
    pub(super) fn add(&mut self, pods: u32, of: &Readiness) {
        self.pods += pods;
        self.cores += f64::from(pods) * of.pod_cores;
        self.bytes += f64::from(pods) * of.pod_bytes;
    }
}

impl Rehearsal {
    /// From the pods that the plan begins with, each of these services is held at so many. The others run as usual.
    pub(super) fn of(plan: &Plan, pods: impl Iterator<Item = (usize, i32)>) -> Self {
        let mut plan = Plan { duration: LENGTH, events: Vec::new(), ..plan.clone().without_quotas() };
        let services = plan.services.len();
        let mut rehearsal = Self { without_a_node: vec![0; services], most: vec![None; services], ..Self::default() };
        for (service, pods) in pods {
            rehearsal.most[service] = Some([0; 2]);
            let service = &mut plan.services[service];
            let scalers = &mut service.config.scalers;
            (scalers.keda, scalers.patched_bounds) = Default::default();
            scalers.hpa.iter_mut().for_each(|hpa| (hpa.min_replicas, hpa.max_replicas) = (pods.max(1), pods.max(1)));
            // An HPA leaves a workload at zero alone.
            service.initial_replicas = service.initial_replicas.max(1);
        }
        sim::run(&plan, &mut rehearsal);
        rehearsal
    }
}

impl Observer for Rehearsal {
    fn on_span(&mut self, span: &Span<'_>) {
        let Some([placed, ready]) = &mut self.most[span.service] else { return };
        self.without_a_node[span.service] = span.pods.unscheduled;
        if span.pods.active() - span.pods.unscheduled > *placed {
            (*placed, self.node_wait) = (span.pods.active() - span.pods.unscheduled, self.node_wait.max(span.from));
        }
        if span.pods.ready > *ready {
            (*ready, self.startup) = (span.pods.ready, self.startup.max(span.from));
        }
    }
}
