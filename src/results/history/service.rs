//! One workload over time.

use super::moments::Moments;
use super::remarks::{RemarkLog, Weight};
use super::{ClientHistory, Detail, MetricHistory, Remark};
use crate::base::Millis;
use crate::controller::hpa::{Decision, Hpa, Limit, Outcome, Rule};
use crate::results::Track;
use crate::scenario::{Plan, UNLIMITED};
use crate::sim::{Span, SyncView};
use std::mem::{Discriminant, discriminant};

/// The remarks of all services together.
const MOST_REMARKS: usize = 12_000;
/// With many services each gets fewer slices, but enough for a chart.
const FEWEST_SLICES: usize = 600;
const MOST_METRICS: usize = 8;
/// Well before a track lets go of the steps that the focus is meant to keep.
const SPANS_BETWEEN_FOCUSING: u64 = FEWEST_SLICES as u64 / 3;

#[derive(Clone, Debug)]
pub(crate) struct ServiceHistory {
    pub(crate) load: Track,
    /// Of the ready pods; no value while it is unlimited.
    pub(crate) capacity: Track,
    /// 1 or 0.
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
    pub(super) remarks: RemarkLog,
    blank: Track,
    spans: u64,
    /// The replicas of the latest span, and whether it was overloaded.
    outline: Option<(i32, bool)>,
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
    pub(super) fn new(plan: &Plan) -> Self {
        let services = plan.services.len();
        let blank =
            Track::with_detail(plan.duration, (4 * Track::DETAIL / services).clamp(FEWEST_SLICES, Track::DETAIL));
        let room = (MOST_REMARKS / services).max(500);
        // A long run would only word thousands of routine syncs in order to drop them.
        let is_short = plan.duration <= plan.controller.sync_period * room as i64;
        Self {
            load: blank.clone(),
            capacity: blank.clone(),
            overloaded: blank.clone(),
            backlog: blank.clone(),
            clients: ClientHistory::new(&blank),
            replicas: blank.clone(),
            ready: blank.clone(),
            unscheduled: blank.clone(),
            unready: blank.clone(),
            wanted: blank.clone(),
            min: blank.clone(),
            max: blank.clone(),
            metrics: Vec::new(),
            moments: Moments::default(),
            remarks: RemarkLog::new(room, if is_short { Weight::Routine } else { Weight::NewReason }),
            blank,
            spans: 0,
            outline: None,
            last_reason: None,
        }
    }

    /// In order of time. Empty below [`Detail::Reasons`].
    pub(crate) fn remarks(&self) -> Vec<Remark> {
        self.remarks.remarks()
    }

    #[inline]
    pub(super) fn on_span(&mut self, span: &Span<'_>, detail: Detail) {
        let outline = (span.replicas, span.is_overloaded());
        if self.outline != Some(outline) {
            self.trace_outline(span.from, outline);
        }
        if !matches!(detail, Detail::Replicas) {
            self.record_span(span);
        }
    }

    #[inline(never)]
    fn trace_outline(&mut self, at: Millis, (replicas, is_overloaded): (i32, bool)) {
        self.outline = Some((replicas, is_overloaded));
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
        self.clients.end_stretch(sync.time, !sync.config.serves_plainly());
        self.clients.objective.set(sync.time, sync.config.serving.slow_after.map_or(f64::NAN, |it| it.0 as f64));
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
            let weight = if decision.replicas != decision.current {
                Weight::Action
            } else if matches!(self.outline, Some((_, true))) && !self.moments.has_dragged_on() {
                Weight::UnderPressure
            } else if reason != self.last_reason {
                Weight::NewReason
            } else {
                Weight::Routine
            };
            self.last_reason = reason.filter(|_| weight != Weight::Action);
            self.remarks.add(sync.time, weight, || (wording.sync)(hpa));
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
