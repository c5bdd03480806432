//! The start-up time, from how long ready pods trail the replicas after a scale-up.

use super::estimate::{Estimate, Parameter};
use super::model::Model;
use super::{Column, RecordedHistory};
use crate::base::{Millis, text};
use crate::study::statistics::quantile;

/// So many scale-ups caught in the act make up for a step that is longer than the start-up.
const ENOUGH_SIGHTINGS: usize = 10;

/// From a rise in replicas until the ready pods have caught up.
#[derive(Clone, Copy, Default)]
struct ScaleUp {
    added: f64,
    /// Pod-seconds.
    waited: f64,
}

/// What is found goes into `model`, for the fits that follow.
pub(super) fn fit(history: &RecordedHistory, model: &mut Model) -> Vec<Estimate> {
    let unsettled = |reason: &str| vec![Estimate::unsettled(Parameter::Ready, reason)];
    let (Some(replicas), Some(ready)) = (&history.replicas, &history.ready) else {
        return unsettled("it shows only in ready pods beside the replicas; add --ready-column");
    };
    let grid = if ready.step > replicas.step { ready } else { replicas };
    let step = grid.stride(&history.fitted());
    let mut seen = scale_ups(replicas, ready, grid.times(history.fitted()), step);
    // A pod that waited for a node, or crashed, says little of the others.
    let waits: Vec<f64> = seen.iter().map(|it| it.waited / it.added).collect();
    let longest = 3.0 * quantile(&waits, 0.5).max(step.as_secs());
    seen.retain(|it| it.waited / it.added <= longest);
    if seen.is_empty() {
        return unsettled("the time of the fit has no scale-up whose pods all became ready");
    }
    let total = seen.iter().map(|it| it.waited).sum::<f64>() / seen.iter().map(|it| it.added).sum::<f64>();
    if total < step.as_secs() && seen.iter().filter(|it| it.waited > 0.0).count() < ENOUGH_SIGHTINGS {
        return unsettled(&format!("pods were ready within the history's step of {step}; export a finer one"));
    }
    let startup = model.startup();
    let pending = startup.pending.as_secs().min(total);
    let reason = format!(
        "new pods took {} in all over {}, of which {} is taken as `pending`",
        Parameter::Ready.written(total),
        text::count(seen.len(), "scale-up"),
        Parameter::Pending.written(pending),
    );
    let (running, margin) = (total - pending, step.as_secs());
    let mut estimates = vec![Estimate::fitted(Parameter::Ready, running, (running - margin, running + margin), reason)];
    if pending < startup.pending.as_secs() {
        estimates.push(Estimate::fitted(
            Parameter::Pending,
            pending,
            (0.0, pending),
            "no more than the whole start-up",
        ));
    }
    (startup.pending, startup.ready) = (Millis::from_secs_f64(pending), Millis::from_secs_f64(running));
    estimates
}

/// Those that begin with every pod ready, and that no gap or scale-down cuts short.
fn scale_ups(replicas: &Column, ready: &Column, times: impl Iterator<Item = Millis>, step: Millis) -> Vec<ScaleUp> {
    let (mut finished, mut current, mut previous) = (Vec::new(), None::<ScaleUp>, None::<(f64, f64)>);
    for time in times {
        let now = replicas.at(time).zip(ready.at(time));
        current = match (std::mem::replace(&mut previous, now), now) {
            (Some((before, were_ready)), Some((set, are_ready))) if set >= before => {
                let begun = current.or((set > before && were_ready >= before).then(ScaleUp::default));
                let waiting = (set - are_ready).max(0.0);
                let grown = begun
                    .map(|it| ScaleUp { added: it.added + set - before, waited: it.waited + waiting * step.as_secs() });
                finished.extend(grown.filter(|_| waiting == 0.0));
                grown.filter(|_| waiting > 0.0)
            }
            _ => None,
        };
    }
    finished
}
