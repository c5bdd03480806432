//! Runs a plan with further observers, and stops it if it is cancelled.

use super::Summary;
use super::summary::Tally;
use crate::base::{Millis, Progress};
use crate::controller::nodes::Ledger;
use crate::scenario::Plan;
use crate::sim::{self, Event, Observer, Span, SyncView};
use std::ops::ControlFlow;

/// If `progress` is cancelled the run ends early, and its summary means nothing.
pub(crate) fn follow(plan: &Plan, others: Vec<&mut dyn Observer>, progress: &dyn Progress) -> Summary {
    let true_values_are_watched = (0..plan.services.len()).any(|service| others.wants_true_values(service));
    let mut observers = Observers { tally: Tally::new(plan), others, true_values_are_watched, progress };
    sim::run(plan, &mut observers);
    observers.tally.finish()
}

/// The tally has its own field, since calling it directly is faster than through `dyn Observer`.
struct Observers<'a, 'w> {
    tally: Tally<'a>,
    others: Vec<&'w mut dyn Observer>,
    /// The other observers are asked for this only once, before the run.
    true_values_are_watched: bool,
    progress: &'a dyn Progress,
}

impl Observer for Observers<'_, '_> {
    fn on_span(&mut self, span: &Span<'_>) {
        self.tally.on_span(span);
        self.others.on_span(span);
    }

    fn on_equal_spans(&mut self, first: &Span<'_>, count: i64) {
        self.tally.on_equal_spans(first, count);
        self.others.on_equal_spans(first, count);
    }

    fn on_sync(&mut self, sync: &SyncView<'_>) -> ControlFlow<()> {
        if self.progress.is_cancelled() {
            return ControlFlow::Break(());
        }
        self.tally.on_sync(sync)?;
        self.others.on_sync(sync)
    }

    fn on_event(&mut self, event: &Event<'_>) {
        self.tally.on_event(event);
        self.others.on_event(event);
    }

    fn on_nodes(&mut self, time: Millis, ledger: &Ledger<'_>) {
        self.tally.on_nodes(time, ledger);
        self.others.on_nodes(time, ledger);
    }

    fn wants_true_values(&self, service: usize) -> bool {
        self.true_values_are_watched || self.tally.wants_true_values(service)
    }

    fn wants_every_sync(&self) -> bool {
        self.others.wants_every_sync()
    }
}
