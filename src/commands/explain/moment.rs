//! One sync of a run, found by running it again and stopping there.

use super::nodes::NodesMoment;
use crate::base::{Error, Millis, Progress, Result};
use crate::controller::cpa;
use crate::controller::hpa::Hpa;
use crate::controller::keda::Keda;
use crate::import::traffic::Bound;
use crate::k8s::cpa::CpaSpec;
use crate::render::reasons::{self, EventInWords};
use crate::results::follow;
use crate::scenario::Plan;
use crate::sim::{Event, EventKind, Observer, PodCounts, SyncView};
use std::collections::VecDeque;
use std::ops::ControlFlow;

const MOST_EVENTS: usize = 6;

/// One service just after a sync.
#[derive(Debug)]
pub(crate) struct Moment {
    pub(crate) service: usize,
    pub(crate) time: Millis,
    pub(crate) load: f64,
    pub(crate) backlog: f64,
    pub(crate) replicas: i32,
    /// What the cluster really had, if the scenario holds that.
    pub(crate) recorded: Option<f64>,
    pub(crate) pods: PodCounts,
    pub(crate) hpa: Option<Hpa>,
    /// Each metric as it truly was, in percent or whole units.
    pub(crate) true_values: Vec<f64>,
    pub(crate) keda: Option<Keda>,
    /// The latest poll.
    pub(crate) cpa: Option<(CpaSpec, cpa::Decision)>,
    /// The last few, oldest first.
    pub(crate) events: Vec<(Millis, String)>,
}

/// Each service, and the nodes if there are any, at the last sync at or before `at`.
pub(crate) fn moments(plan: &Plan, at: Bound, progress: &dyn Progress) -> Result<(Vec<Moment>, Option<NodesMoment>)> {
    let time = last_sync(plan, at.since(plan.start)?)?;
    let events = vec![VecDeque::new(); plan.services.len() + 1];
    let mut watch = Watch { plan, time, events, moments: Vec::new(), nodes: None };
    follow(plan, vec![&mut watch], progress);
    progress.check()?;
    Ok((watch.moments, watch.nodes))
}

fn last_sync(plan: &Plan, at: Millis) -> Result<Millis> {
    let (first, end) = (plan.sync_offset, plan.duration);
    if !(Millis::ZERO..=end).contains(&at) {
        let dates = plan.start.zip(plan.date_of(end)).map(|(start, end)| format!(", or a date from {start} to {end}"));
        return Err(
            Error::new("it is outside the run").fix(format!("give an offset up to {end}{}", dates.unwrap_or_default()))
        );
    }
    if first >= end {
        return Err(Error::new("the run ends before its first sync").fix("lengthen `duration`"));
    }
    Ok(first + (at.clamp(first, end - Millis(1)) - first).floor_to(plan.controller.sync_period))
}

struct Watch<'a> {
    time: Millis,
    plan: &'a Plan,
    /// By service, and last those of the nodes.
    events: Vec<VecDeque<(Millis, String)>>,
    moments: Vec<Moment>,
    nodes: Option<NodesMoment>,
}

impl Observer for Watch<'_> {
    fn on_sync(&mut self, sync: &SyncView<'_>) -> ControlFlow<()> {
        if sync.time == self.time {
            self.moments.push(Moment {
                service: sync.service,
                time: sync.time,
                load: sync.load,
                backlog: sync.backlog,
                replicas: sync.replicas,
                recorded: None,
                pods: *sync.pods,
                hpa: sync.hpa.cloned(),
                true_values: sync.true_values.to_vec(),
                keda: sync.keda.cloned(),
                cpa: sync.config.scalers.cpas.last().cloned().zip(sync.cpa.copied()),
                events: self.events[sync.service].drain(..).collect(),
            });
        }
        if self.moments.len() < self.plan.services.len() {
            return ControlFlow::Continue(());
        }
        let events = self.events.pop().unwrap_or_default().into();
        self.nodes =
            sync.ledger.map(|it| NodesMoment { events, ..NodesMoment::of(sync.time, it, sync.node_autoscaler) });
        ControlFlow::Break(())
    }

    fn on_event(&mut self, event: &Event<'_>) {
        let services = self.plan.services.len();
        let concerned = match (&event.kind, event.service) {
            (EventKind::Nodes(_), _) => services..services + 1,
            (_, Some(service)) => service..service + 1,
            (_, None) => 0..services + 1,
        };
        let words = describe(&reasons::of_event(event, self.plan));
        for events in &mut self.events[concerned] {
            if events.len() == MOST_EVENTS {
                events.pop_front();
            }
            events.push_back((event.time, words.clone()));
        }
    }

    fn wants_true_values(&self, _: usize) -> bool {
        true
    }
}

/// `HPA: 4 → 8, cpu at 100% against a target of 50% asks for 8`.
fn describe(told: &EventInWords) -> String {
    let change = told.change.map(|(from, to)| format!("{from} → {to}, "));
    format!("{}: {}{}", told.by, change.unwrap_or_default(), told.reason)
}
