//! One workload over time.

use super::moments::{CONTEXT, Moments};
use super::remarks::{Importance, RemarkLog};
use super::{ClientHistory, Detail, MetricHistory, Remark};
use crate::base::Millis;
use crate::controller::hpa::{Decision, Hpa, Limit, Outcome, Rule};
use crate::results::Track;
use crate::scenario::{Plan, ServicePlan, UNLIMITED};
use crate::sim::{Event, EventKind, Span, SyncView};
use std::mem::{Discriminant, discriminant};

/// The most remarks that are kept for all services together.
const MOST_REMARKS: usize = 12_000;
/// With many services each gets fewer slices, but enough for a chart.
const FEWEST_SLICES: usize = 600;
const MOST_METRICS: usize = 8;
/// The times to keep exact are updated this often, which is well before a track would merge their steps.
const SPANS_BETWEEN_FOCUSING: u64 = FEWEST_SLICES as u64 / 3;

#[derive(Clone, Debug)]
pub(crate) struct ServiceHistory {
    pub(crate) load: Track,
    /// The capacity of the Ready pods. It has no value while it is unlimited.
    pub(crate) capacity: Track,
    /// This is 1 while the workload is overloaded, and 0 otherwise.
    pub(crate) overloaded: Track,
    pub(crate) backlog: Track,
    pub(crate) clients: ClientHistory,
    /// `spec.replicas`.
    pub(crate) replicas: Track,
    pub(crate) ready: Track,
    /// Pods that have no node.
    pub(crate) unscheduled: Track,
    /// Pods that were ready, and now fail their probes.
    pub(crate) unready: Track,
    /// What the metrics asked for, before windows, policies and bounds.
    pub(crate) wanted: Track,
    pub(crate) min: Track,
    pub(crate) max: Track,
    pub(crate) metrics: Vec<MetricHistory>,
    pub(crate) moments: Moments,
    remarks: RemarkLog,
    blank: Track,
    spans: u64,
    /// The replicas of the latest span, and whether it was overloaded.
    last_state: Option<(i32, bool)>,
    last_reason: Option<Reason>,
}

/// What kind of reason a decision had, without its numbers.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Reason {
    outcome: Discriminant<Outcome>,
    /// The metric, its rule, and whether it set pods aside.
    winner: Option<(usize, Rule, bool)>,
    is_held: bool,
    limit: Option<Discriminant<Limit>>,
}

impl Reason {
    fn of(decision: &Decision) -> Self {
        let evaluation = decision.evaluation();
        Self {
            outcome: discriminant(&decision.outcome),
            winner: evaluation.and_then(|it| {
                decision.proposal(it.winner).map(|asked| (it.winner, asked.rule, asked.recount.is_some()))
            }),
            is_held: evaluation.is_some_and(|it| it.hold.is_some()),
            limit: evaluation.and_then(|it| it.limit.as_ref().map(discriminant)),
        }
    }
}

impl ServiceHistory {
    pub(super) fn new(plan: &Plan, service: &ServicePlan) -> Self {
        let services = plan.services.len();
        let blank =
            Track::with_detail(plan.duration, (4 * Track::DETAIL / services).clamp(FEWEST_SLICES, Track::DETAIL));
        let room = (MOST_REMARKS / services).max(500);
        // A long run skips routine syncs from the start, since it would format thousands of them only to drop them.
        let is_short = plan.duration <= plan.controller.sync_period * room as i64;
        Self {
            load: blank.clone(),
            capacity: blank.clone(),
            overloaded: blank.clone(),
            backlog: blank.clone(),
            clients: ClientHistory::new(&blank, service.config.pod().llm.is_some()),
            replicas: blank.clone(),
            ready: blank.clone(),
            unscheduled: blank.clone(),
            unready: blank.clone(),
            wanted: blank.clone(),
            min: blank.clone(),
            max: blank.clone(),
            metrics: Vec::new(),
            moments: Moments::default(),
            remarks: RemarkLog::new(
                room,
                plan.duration,
                if is_short { Importance::Routine } else { Importance::NewReason },
            ),
            blank,
            spans: 0,
            last_state: None,
            last_reason: None,
        }
    }

    /// Returns the remarks in time order. There are none below [`Detail::Reasons`].
    pub(crate) fn remarks(&self) -> Vec<Remark> {
        self.remarks.remarks(&self.moments.times())
    }

    pub(super) fn on_event(&mut self, event: &Event<'_>, text: String) {
        let replicas = match event.kind {
            EventKind::Rescale { to, .. } => to,
            _ => self.last_state.map_or(0, |(replicas, _)| replicas),
        };
        // The next sync must say again why the count stays.
        self.last_reason = None;
        self.remark(event.time, Importance::Action, replicas, || text);
    }

    fn remark(&mut self, at: Millis, importance: Importance, replicas: i32, text: impl FnOnce() -> String) {
        self.remarks.add(at, importance, replicas, text);
        if self.remarks.is_full() {
            // The latest minutes may yet turn out to lead up to a worst moment.
            self.remarks.make_room(&[self.moments.times(), vec![at - CONTEXT..at + CONTEXT]].concat());
        }
    }

    #[inline]
    pub(super) fn on_span(&mut self, span: &Span<'_>, detail: Detail) {
        let last_state = (span.replicas, span.is_overloaded());
        if self.last_state != Some(last_state) {
            self.record_state(span.from, last_state);
        }
        if !matches!(detail, Detail::Replicas) {
            self.record_span(span);
        }
    }

    #[inline(never)]
    fn record_state(&mut self, at: Millis, (replicas, is_overloaded): (i32, bool)) {
        self.last_state = Some((replicas, is_overloaded));
        self.overloaded.set(at, u8::from(is_overloaded).into());
        self.replicas.set(at, replicas.into());
    }

    #[inline(never)]
    fn record_span(&mut self, span: &Span<'_>) {
        let (at, pods) = (span.from, span.pods);
        self.load.set(at, span.load);
        self.capacity.set(at, if pods.capacity < UNLIMITED { pods.capacity } else { f64::NAN });
        self.backlog.set(at, span.backlog);
        self.ready.set(at, pods.ready.into());
        self.unscheduled.set(at, pods.unscheduled.into());
        self.unready.set(at, pods.unready.into());
        self.clients.on_span(span);
        self.moments.on_span(span);
        self.spans += 1;
        if self.spans.is_multiple_of(SPANS_BETWEEN_FOCUSING) {
            self.focus();
        }
    }

    fn focus(&mut self) {
        let times = self.moments.times();
        let own = [
            &mut self.load,
            &mut self.capacity,
            &mut self.overloaded,
            &mut self.backlog,
            &mut self.unready,
            &mut self.replicas,
            &mut self.ready,
            &mut self.wanted,
        ];
        let metrics = self.metrics.iter_mut().flat_map(|metric| [&mut metric.seen, &mut metric.actual]);
        own.into_iter()
            .chain(metrics)
            .chain(self.clients.tracks())
            .for_each(|track| track.focus_on(times.iter().cloned()));
    }

    #[inline(never)]
    pub(super) fn on_sync(&mut self, sync: &SyncView<'_>, detail: Detail) {
        self.clients.end_stretch(sync.time, !sync.config.is_fluid());
        let objective = sync.config.serving.slow_after.map_or(f64::NAN, |it| self.clients.in_unit(it.as_secs()));
        self.clients.objective.set(sync.time, objective);
        let Some(hpa) = sync.hpa else { return };
        let decision = hpa.decision();
        self.wanted.set(sync.time, decision.evaluation().map_or(f64::NAN, |it| it.wanted.into()));
        self.min.set(sync.time, sync.keda.map_or(hpa.spec().min_replicas, |keda| keda.spec().min_replicas).into());
        self.max.set(sync.time, hpa.spec().max_replicas.into());
        if detail.has_metrics() {
            self.record_metrics(sync, hpa);
        }
        if let Detail::Reasons(wording) = detail {
            let reason = Some(Reason::of(decision));
            let importance = if decision.replicas != decision.current {
                Importance::Action
            } else if matches!(self.last_state, Some((_, true))) && !self.moments.has_lasted_long() {
                Importance::WhileOverloaded
            } else if reason != self.last_reason {
                Importance::NewReason
            } else {
                Importance::Routine
            };
            self.last_reason = reason.filter(|_| importance != Importance::Action);
            self.remark(sync.time, importance, decision.replicas, || (wording.sync)(hpa));
        }
    }

    fn record_metrics(&mut self, sync: &SyncView<'_>, hpa: &Hpa) {
        let current = &hpa.spec().metrics;
        for metric in current {
            if self.metrics.len() < MOST_METRICS && !self.metrics.iter().any(|known| known.follows(metric)) {
                self.metrics.push(MetricHistory::new(metric, &self.blank));
            }
        }
        for known in &mut self.metrics {
            known.record(sync, hpa, current.iter().position(|metric| known.follows(metric)));
        }
    }
}
