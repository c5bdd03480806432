//! The discrete-event engine. It owns every feedback loop, and streams what happens to an observer.
//!
//! Between two events nothing changes but queues and counters, and those are solved exactly, so the
//! cost of a run follows its events and not its pods or requests.

mod agenda;
mod autoscalers;
mod cluster;
mod engine;
mod metrics;
mod observer;
mod pods;
#[cfg(test)]
mod properties;
mod quotas;
mod service;
mod serving;

pub(crate) use observer::{Actor, Event, EventKind, NodeChange, NodeStep, Nodes, Observer, Span, SyncView};
pub(crate) use pods::PodCounts;
pub(crate) use service::SHORT_SPAN;
#[cfg(test)]
pub(crate) use serving::Flow;
pub(crate) use serving::{Experience, Latency, OverloadCause, PERCENTILES};

use crate::scenario::Plan;

/// Simulates `plan` to its end, or until the observer stops it.
pub(crate) fn run(plan: &Plan, observer: &mut dyn Observer) {
    engine::Engine::new(plan, observer).run();
}
