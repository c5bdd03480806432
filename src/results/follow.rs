//! A run that others watch, and that can be cancelled halfway.

use super::Summary;
use super::summary::Tally;
use crate::base::Progress;
use crate::scenario::Plan;
use crate::sim::{self, Observer, SyncView};
use std::ops::ControlFlow;

/// If `progress` is cancelled the run ends early, and its summary means nothing.
pub(crate) fn follow(plan: &Plan, watchers: Vec<&mut dyn Observer>, progress: &dyn Progress) -> Summary {
    let (mut tally, mut brake) = (Tally::new(plan), Brake(progress));
    let mut observers: Vec<&mut dyn Observer> = vec![&mut tally, &mut brake];
    observers.extend(watchers.into_iter().map(|watcher| watcher as &mut dyn Observer));
    sim::run(plan, &mut observers);
    tally.finish()
}

struct Brake<'a>(&'a dyn Progress);

impl Observer for Brake<'_> {
    fn on_sync(&mut self, _: &SyncView<'_>) -> ControlFlow<()> {
        if self.0.is_cancelled() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }
}
