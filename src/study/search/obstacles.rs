//! What keeps a setting of the best candidate from a cheaper value.

use super::descent::Descent;
use crate::scenario::Trial;
use crate::study::candidates::{Candidates, with_value};
use crate::study::trials::{Conditions, Failure, Trials};

#[derive(Clone, Debug)]
pub(crate) struct Obstacle {
    pub(crate) path: String,
    /// The cheaper value that fails; the advised one, if it is the last that was tried.
    pub(crate) value: String,
    pub(crate) cause: Cause,
}

#[derive(Clone, Debug)]
pub(crate) enum Cause {
    EndOfRange,
    /// A clause that says which of the owners' bounds it breaks.
    Refused(String),
    Failed(Conditions, Failure),
}

impl Obstacle {
    pub(crate) fn trial(&self) -> Option<Trial> {
        if let Cause::Failed(conditions, _) = &self.cause { Some(conditions.trial) } else { None }
    }
}

/// Moves a setting on in its cheaper direction until it fails. `None` if that would save nothing.
pub(super) fn find(
    best: &[usize],
    setting: usize,
    candidates: &Candidates,
    trials: &Trials,
    descent: &mut Descent,
) -> Option<Obstacle> {
    let choices = &candidates.choices[setting];
    let (direction, cost) = (choices.cheaper_direction()?, descent.cost(best));
    let cheaper_by = |steps: isize| {
        let index = best[setting].checked_add_signed(direction * steps).filter(|index| *index < choices.len())?;
        Some(with_value(best, setting, index))
    };
    let obstacle = |candidate: &[usize], cause| Obstacle {
        path: choices.axis.path.clone(),
        value: choices.value(candidate[setting]),
        cause,
    };
    let Some(next) = cheaper_by(1) else {
        let dearer = [-3, -1].into_iter().find_map(cheaper_by);
        let matters = dearer.is_none_or(|dearer| descent.cost(&dearer) > 1.002 * cost);
        let has_moved = best[setting] != choices.today || choices.is_load_target();
        return (matters && has_moved && best[setting] < choices.len()).then(|| obstacle(best, Cause::EndOfRange));
    };
    if let Some(refusal) = candidates.refusal(&next) {
        return Some(obstacle(&next, Cause::Refused(refusal)));
    }
    // Pods are whole, so a target may have to rise by much before it saves one.
    let steps = [1, 2, 4, 6, 9, 13, 20, 30].into_iter().take(if choices.is_load_target() { 8 } else { 2 });
    let cheaper = steps.filter_map(cheaper_by).find(|candidate| descent.cost(candidate) < 0.998 * cost)?;
    let case = descent.failed_case(&cheaper)?;
    Some(obstacle(&cheaper, Cause::Failed(trials.cases[case].conditions, trials.failure(&cheaper, case)?)))
}
