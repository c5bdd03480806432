//! What CronJobs make of an HPA's bounds in the course of a run.

use super::Context;
use super::feeds::MOST_CRON_CHANGES;
use crate::base::{Millis, Notes, Result, text};
use crate::k8s::Autoscaler;
use crate::k8s::hpa::HpaSpec;
use crate::k8s::schedule::BoundsPatch;
use crate::scenario::{MOST_REPLICAS, TimedBounds};
use jiff::{SignedDuration, Timestamp};

/// A job's last run before the start is looked for within so many hours, the shortest first.
const HOURS_BACK: [i64; 4] = [1, 25, 8 * 24, 366 * 24];

/// Empty if no CronJob patches it. Otherwise the first is at time zero.
pub(super) fn plan(
    context: &Context<'_>,
    autoscaler: &Autoscaler,
    hpa: &HpaSpec,
    notes: &mut Notes,
) -> Result<Vec<TimedBounds>> {
    let patches = autoscaler.bounds_patches()?;
    if patches.is_empty() {
        return Ok(Vec::new());
    }
    let mut runs: Vec<(Millis, &BoundsPatch)> = Vec::new();
    for patch in &patches {
        let since_start = |date: Timestamp| Millis(date.as_millisecond() - context.start.as_millisecond());
        // A single job is never undone by another, so something else must have set the bounds since it last ran.
        let last = last_run(patch, context.start).filter(|last| patches.len() > 1 || *last == context.start);
        let times = last.into_iter().chain(patch.when.times_after(context.start)).map(since_start);
        runs.extend(times.take_while(|at| *at < context.duration).take(MOST_CRON_CHANGES).map(|at| (at, patch)));
        if runs.len() >= MOST_CRON_CHANGES {
            let message = format!("its CronJobs run {} times or more", text::number(MOST_CRON_CHANGES as f64));
            return Err(autoscaler.object.error(message).fix("shorten `duration`"));
        }
    }
    runs.sort_by_key(|(at, _)| *at);

    let mut all = vec![TimedBounds { at: Millis::ZERO, min: hpa.min_replicas, max: hpa.max_replicas }];
    for (at, patch) in runs {
        let last = all[all.len() - 1];
        let max = patch.max.unwrap_or(last.max).min(MOST_REPLICAS as i32);
        let next = TimedBounds { at: at.max(Millis::ZERO), min: patch.min.unwrap_or(last.min), max };
        if next.min > next.max {
            notes.warn(format!(
                "the CronJob at {} fails, since the API server refuses a minimum of {} with a maximum of {max}",
                text::quoted(patch.when.written()),
                next.min
            ));
        } else if (next.min, next.max) != (last.min, last.max) {
            all.pop_if(|last| last.at == next.at);
            all.push(next);
        }
    }
    Ok(all)
}

fn last_run(patch: &BoundsPatch, start: Timestamp) -> Option<Timestamp> {
    HOURS_BACK.into_iter().find_map(|hours| {
        let from = start.checked_sub(SignedDuration::from_hours(hours)).ok()?;
        patch.when.times_after(from).take_while(|date| *date <= start).last()
    })
}
