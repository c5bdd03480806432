//! Skips the syncs and samples of a time in which the HPA cannot change anything.
//!
//! A higher load never asks for fewer pods. So if the HPA keeps its count at the lowest and at the highest load of some
//! time, it keeps it throughout. The observer still gets each span, so no figure changes, not even in its last digit.

use super::{Engine, ScaledService};
use crate::base::Millis;
use crate::controller::Direction;
use crate::controller::hpa::Hpa;
use crate::scenario::Plan;
use crate::sim::agenda::Task;
use crate::sim::observer::Observer;
use crate::sim::service::{SHORT_SPAN, Service};

/// A sync may read work from this many samples ago, so the load must also be steady for that long around a skip.
const SAMPLES_IN_USE: i64 = 3;
/// A sample is a mean of loads, and its rounding may take it beyond them by this share.
const ROUNDING: f64 = 1e-12;
/// The HPA is first asked about a load that is a little further out, which spares most of the next questions.
const TRIED_BEYOND: [f64; 2] = [0.015, ROUNDING];

#[derive(Clone, Copy, Debug)]
pub(super) struct Skipping {
    /// No sync before this time skips, or looks for a time to skip.
    pub(super) due: Millis,
    /// The end of the time that was found. It begins at `due`.
    until: Option<Millis>,
}

impl Skipping {
    const NEVER: Self = Self { due: Millis::NEVER, until: None };

    /// Only a lone service is skipped, since nothing but its own tasks can then change its pods.
    pub(super) fn of(plan: &Plan, observer: &dyn Observer) -> Self {
        let period = plan.controller.sync_period;
        // A skip is a whole number of samples long, and must end on a sync. Its spans must be those of the syncs.
        let is_aligned =
            plan.pipeline.as_ref().is_some_and(|it| it.resolution.0 % period.0 == 0 && period <= SHORT_SPAN);
        let is_alone = plan.services.len() == 1 && plan.cluster.is_none();
        if is_aligned && is_alone && !observer.wants_every_sync() {
            Self { due: Millis::ZERO, until: None }
        } else {
            Self::NEVER
        }
    }

    /// The pods have changed, so the time that was found is no longer steady.
    pub(super) fn start_over(&mut self) {
        if self.until.take().is_some() {
            self.due = Millis::ZERO;
        }
    }
}

impl Engine<'_> {
    /// Follows the sync at `now`, and returns the time of the last sync that is done or skipped.
    #[inline(never)]
    pub(super) fn skip_if_steady(&mut self, now: Millis) -> Millis {
        let Some(resolution) = self.plan.pipeline.as_ref().map(|it| it.resolution) else { return now };
        let in_use = resolution * SAMPLES_IN_USE;
        if let Some(until) = self.skipping.until.take() {
            let length = (until - now).floor_to(resolution);
            self.skip(now, length);
            self.skipping.due = now + length + in_use;
            return now + length;
        }
        let ScaledService { service, autoscalers, .. } = &self.services[0];
        let [hpa] = &autoscalers.hpas[..] else { return now };
        if !hpa.has_just_kept_its_count() || !service.is_steady() {
            return now;
        }
        let is_routine = |task| matches!(task, Task::Load(_) | Task::ResourceSample(_));
        let next_task = self.agenda.next_time_of(|task| !is_routine(task)).min(autoscalers.next_patch);
        // An event may lower the minimum, and then it matters how far below the old one each recommendation was.
        let end = next_task - hpa.window(Direction::Up).max(hpa.window(Direction::Down));
        let until = end_of_steady_load(service, hpa, end) - in_use;
        self.skipping =
            Skipping { due: now + in_use, until: Some(until).filter(|it| *it >= now + in_use + resolution) };
        now
    }

    /// Serves the load for `length`, and moves the next sample by as much.
    fn skip(&mut self, now: Millis, length: Millis) {
        let (service, period) = (&mut self.services[0].service, self.plan.controller.sync_period);
        service.skip_until(now + length, period, self.observer);
        self.agenda.postpone(Task::Load(0), |_| service.load_changes.next_time());
        self.agenda.postpone(Task::ResourceSample(0), |due| due + length);
    }
}

/// The first time, up to `end`, at which the load might change the pods.
fn end_of_steady_load(service: &Service<'_>, hpa: &Hpa, end: Millis) -> Millis {
    let (mut lowest, mut highest) = (f64::INFINITY, f64::NEG_INFINITY);
    let loads = std::iter::once((service.clock, service.serving.load())).chain(service.load_changes.clone());
    for (time, load) in loads.take_while(|(time, _)| *time < end) {
        let beyond = |sign: f64| {
            let mut further = TRIED_BEYOND.into_iter().map(|share| (1.0 + sign * share) * load);
            further.find(|load| service.stays_steady_at(*load, hpa))
        };
        if (1.0 - ROUNDING) * load < lowest {
            let Some(lower) = beyond(-1.0) else { return time };
            lowest = lower;
        }
        if (1.0 + ROUNDING) * load > highest {
            let Some(higher) = beyond(1.0) else { return time };
            highest = higher;
        }
    }
    end
}
