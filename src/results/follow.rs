//! A run that others watch, and that can be cancelled halfway.

use super::Summary;
use super::summary::Tally;
use crate::base::{Millis, Progress};
use crate::scenario::Plan;
use crate::sim::{self, Event, Nodes, Observer, Span, SyncView};
use std::ops::ControlFlow;

/// If `progress` is cancelled the run ends early, and its summary means nothing.
pub(crate) fn follow(plan: &Plan, watchers: Vec<&mut dyn Observer>, progress: &dyn Progress) -> Summary {
    let true_values_are_watched = (0..plan.services.len()).any(|service| watchers.wants_true_values(service));
    let mut audience = Audience { tally: Tally::new(plan), watchers, true_values_are_watched, progress };
    sim::run(plan, &mut audience);
    audience.tally.finish()
}

/// The tally is no watcher among others, since a call that is known in advance costs less.
struct Audience<'a, 'w> {
    tally: Tally<'a>,
    watchers: Vec<&'w mut dyn Observer>,
    /// Watchers are asked once, before the run.
    true_values_are_watched: bool,
    progress: &'a dyn Progress,
}

impl Observer for Audience<'_, '_> {
    fn on_span(&mut self, span: &Span<'_>) {
        self.tally.on_span(span);
        self.watchers.on_span(span);
    }

    fn on_sync(&mut self, sync: &SyncView<'_>) -> ControlFlow<()> {
        if self.progress.is_cancelled() {
            return ControlFlow::Break(());
        }
        self.tally.on_sync(sync)?;
        self.watchers.on_sync(sync)
    }

    fn on_event(&mut self, event: &Event<'_>) {
        self.tally.on_event(event);
        self.watchers.on_event(event);
    }

    fn on_nodes(&mut self, time: Millis, nodes: Nodes) {
        self.tally.on_nodes(time, nodes);
        self.watchers.on_nodes(time, nodes);
    }

    fn wants_true_values(&self, service: usize) -> bool {
        self.true_values_are_watched || self.tally.wants_true_values(service)
    }
}
