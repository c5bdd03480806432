//! What a run shows of one workload: its overloads, and how long the pods of its schedule took.

use crate::base::Millis;
use crate::load::Steps;
use crate::results::follow;
use crate::scenario::Plan;
use crate::sim::{Observer, Span};

/// Overloads with a shorter pause are one.
const SHORTEST_PAUSE: Millis = Millis::from_secs(180);
/// The HPA may rest this far below what a cron trigger asks for.
const TOLERANCE: f64 = 1.1;

#[derive(Clone, Copy, Debug)]
pub(super) struct Overload {
    pub(super) from: Millis,
    pub(super) to: Millis,
    /// The requests beyond what the pods could serve.
    pub(super) excess: f64,
}

#[derive(Clone, Default)]
pub(super) struct Observed {
    pub(super) overloads: Vec<Overload>,
    pub(super) pod_hours: f64,
    pub(super) failed_percent: f64,
    /// The longest time from a rise of the scheduled minimum until so many pods were ready.
    pub(super) startup: Millis,
    ready: Steps,
}

impl Observed {
    /// Runs the plan, and gives one for each service.
    pub(super) fn all_of(plan: &Plan) -> Vec<Self> {
        let mut all = Watcher(vec![Self::default(); plan.services.len()]);
        let summary = follow(plan, vec![&mut all], &());
        for (own, service) in all.0.iter_mut().zip(&plan.services) {
            let figures = &summary.workloads[&service.name];
            own.pod_hours = figures.pod_hours;
            own.failed_percent = figures.failed_percent;
            own.startup = longest_wait(&service.config.scheduled_minimum().unwrap_or_default(), &own.ready);
            // A run may begin with too few pods.
            own.overloads.retain(|overload| overload.from > Millis::ZERO);
        }
        all.0
    }
}

/// A minimum that falls again before it is reached does not count, since no earlier start would reach it.
fn longest_wait(minimum: &Steps, ready: &Steps) -> Millis {
    let wait = |steps: &[(Millis, f64)]| {
        let [(_, before), (from, min), (to, _)] = *steps else { return None };
        let is_reached = |pods: f64| pods * TOLERANCE >= min;
        let later = &ready.points()[ready.points().partition_point(|(at, _)| *at <= from)..];
        let (reached, _) = later.iter().take_while(|(at, _)| *at < to).find(|(_, pods)| is_reached(*pods))?;
        (min > before && !is_reached(ready.value_at(from))).then_some(*reached - from)
    };
    minimum.points().windows(3).filter_map(wait).max().unwrap_or_default()
}

struct Watcher(Vec<Observed>);

impl Observer for Watcher {
    fn on_span(&mut self, span: &Span<'_>) {
        let own = &mut self.0[span.service];
        own.ready.push(span.from, span.pods.ready.into());
        if !span.is_overloaded() {
            return;
        }
        let excess = span.excess() * span.seconds;
        match own.overloads.last_mut().filter(|last| span.from < last.to + SHORTEST_PAUSE) {
            Some(last) => (last.to, last.excess) = (span.to, last.excess + excess),
            None => own.overloads.push(Overload { from: span.from, to: span.to, excess }),
        }
    }

    fn wants_every_sync(&self) -> bool {
        false
    }
}
