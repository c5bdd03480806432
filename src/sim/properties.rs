//! What must hold in any scenario, tried on random ones with every feature mixed.
//!
//! `HPASIM_RANDOM_SCENARIOS=4000 cargo test --lib sim::properties` tries more of them.

use super::engine::Engine;
use super::{Event, EventKind, Flow, Observer, PodCounts, Span, SyncView};
use crate::base::Millis;
use crate::controller::hpa::Decision;
use crate::testing::random_scenario::{random_calm_plans, random_plans};
use std::ops::ControlFlow;

/// Checks each span and sync as it comes, and keeps every decision.
#[derive(Default)]
struct Checker {
    /// For each service: the end of its last span, its offered requests, and those not yet served or failed.
    accounts: [(Millis, f64, f64); 3],
    decisions: Vec<(i32, u32, u32, Option<Decision>)>,
    has_evictions: bool,
}

impl Observer for Checker {
    fn on_span(&mut self, span: &Span<'_>) {
        let (clock, offered, open) = &mut self.accounts[span.service];
        assert!(span.from == *clock && span.to > span.from, "{span:?}");
        let flow = span.flow;
        (*clock, *offered) = (span.to, *offered + span.load * span.seconds);
        *open += span.load * span.seconds - flow.served - flow.failed;
        assert!((*open - span.backlog).abs() <= 1e-7 * *offered + 1e-9, "{open} requests are open, in {span:?}");
        let figures =
            [flow.served, flow.failed, flow.waited, flow.peak_wait, span.backlog, span.response_time.unwrap_or(0.0)];
        assert!(figures.iter().all(|figure| figure.is_finite() && *figure >= 0.0), "{span:?}");
        // A pod that fails its probes still works off its queue.
        let capacity = span.pods.assignment.map_or(span.pods.capacity, |assignment| assignment.joint_capacity);
        assert!(span.pods.unready > 0 || flow.served <= capacity * span.seconds * (1.0 + 1e-9), "{span:?}");
        assert!(span.attempts() >= span.load * (1.0 - 1e-9) && span.imbalance() >= 1.0, "{span:?}");
        if let Some(parts) = span.experience.map(|it| &it.latencies).filter(|parts| !parts.is_empty()) {
            assert!((parts.iter().map(|part| part.weight).sum::<f64>() - 1.0).abs() < 1e-6, "{span:?}");
        }
    }

    fn on_event(&mut self, event: &Event<'_>) {
        self.has_evictions |= matches!(event.kind, EventKind::Evicted { .. });
    }

    fn on_sync(&mut self, sync: &SyncView<'_>) -> ControlFlow<()> {
        if let Some(ledger) = sync.ledger {
            let own = |kind: usize| ledger.catalog.kinds[kind].service == sync.service;
            let bound = ledger.nodes.iter().flat_map(|node| node.active()).filter(|pods| own(pods.kind));
            let pending = ledger.pending.iter().filter(|pods| own(pods.kind));
            let in_the_ledger = (bound.map(|pods| pods.count).sum(), pending.map(|pods| pods.count).sum());
            assert_eq!(in_the_ledger, (sync.pods.active() - sync.pods.unscheduled, sync.pods.unscheduled), "{sync:?}");
            for node in &ledger.nodes {
                let requests = node.pods.iter().map(|pods| ledger.catalog.kinds[pods.kind].requests * pods.count);
                assert_eq!(requests.fold(node.free, |sum, it| sum + it), ledger.offering_of(node).room, "{node:?}");
                assert!(
                    node.free.0.iter().all(|free| *free >= 0) && (node.is_ready || node.pods.is_empty()),
                    "{node:?}"
                );
            }
        }
        self.decisions.push((
            sync.replicas,
            sync.pods.ready,
            sync.pods.total(),
            sync.hpa.map(|hpa| hpa.decision().clone()),
        ));
        ControlFlow::Continue(())
    }
}

#[test]
fn requests_are_conserved_and_merging_groups_changes_no_decision() {
    for (plan, written) in random_plans() {
        let (mut merged, mut apart) = (Checker::default(), Checker::default());
        Engine::new(&plan, &mut merged).run();
        let mut engine = Engine::new(&plan, &mut apart);
        engine.merges = false;
        engine.run();
        assert!(merged.accounts[..plan.services.len()].iter().all(|ledger| ledger.0 == plan.duration), "{written}");
        // The turn at which a pod is probed depends on the grouping, and so does which of a workload's older pods was on
        // a node. Each assignment is equally valid.
        if merged.has_evictions || plan.services.iter().any(|service| service.config.serving.readiness.is_some()) {
            continue;
        }
        // Sticky pods' shares are summed by group, and that rounding can change the last digit of a metric.
        if plan.services.iter().any(|service| service.config.serving.is_sticky()) {
            merged.decisions.iter_mut().chain(&mut apart.decisions).for_each(|(.., reasons)| *reasons = None);
        }
        // With no pods a ratio is NaN, so decisions are also compared as text.
        let difference =
            merged.decisions.iter().zip(&apart.decisions).find(|(a, b)| a != b && format!("{a:?}") != format!("{b:?}"));
        assert_eq!(difference, None, "{written}");
    }
}

/// Keeps each span and each rescale, and counts the syncs.
#[derive(Default)]
struct Transcript {
    wants_every_sync: bool,
    spans: Vec<(Millis, f64, i32, i32, PodCounts, Flow)>,
    rescales: Vec<(Millis, i32)>,
    syncs: usize,
}

impl Observer for Transcript {
    fn on_span(&mut self, span: &Span<'_>) {
        self.spans.push((span.to, span.load, span.replicas, span.needed, *span.pods, span.flow));
    }

    fn on_event(&mut self, event: &Event<'_>) {
        if let EventKind::Rescale { to, .. } = event.kind {
            self.rescales.push((event.time, to));
        }
    }

    fn on_sync(&mut self, _sync: &SyncView<'_>) -> ControlFlow<()> {
        self.syncs += 1;
        ControlFlow::Continue(())
    }

    fn wants_every_sync(&self) -> bool {
        self.wants_every_sync
    }
}

#[test]
fn skipping_steady_syncs_changes_no_span_and_no_rescale() {
    let mut syncs = [0, 0];
    for (plan, written) in random_calm_plans().chain(random_plans()) {
        let [all, skipped] = [true, false].map(|wants_every_sync| {
            let mut transcript = Transcript { wants_every_sync, ..Transcript::default() };
            Engine::new(&plan, &mut transcript).run();
            transcript
        });
        assert_eq!(all.rescales, skipped.rescales, "{written}");
        assert_eq!(all.spans.iter().zip(&skipped.spans).find(|(one, other)| one != other), None, "{written}");
        assert_eq!(all.spans.len(), skipped.spans.len(), "{written}");
        syncs = [syncs[0] + all.syncs, syncs[1] + skipped.syncs];
    }
    assert!(syncs[1] < syncs[0] * 9 / 10, "too few were skipped to show anything: {syncs:?}");
}
