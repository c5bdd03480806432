//! How the winner holds up, mostly in conditions that the search did not see.

use super::Headroom;
use crate::base::Millis;
use crate::results::Summary;
use crate::results::figure::difference;
use crate::results::gate::{Check, Gate};
use crate::results::summary::{Figures, summarize};
use crate::scenario::{Plan, Setting, Trial};
use crate::study::trials::{Extreme, Observed};
use rayon::prelude::*;

pub(crate) const MORE_LOAD: f64 = 1.2;

#[derive(Debug)]
pub(crate) struct Stress {
    /// The winner's worst result on as many seeds again.
    pub(crate) other_seeds: Vec<Check>,
    /// The results of the baseline and of the winner under more load.
    pub(crate) more_load: [Checked; 2],
    pub(crate) unseen: Option<Unseen>,
    /// The summaries of today's configuration and of the winner, on the first seed. Empty without margins.
    pub(crate) trials: Vec<(Trial, [Summary; 2])>,
    /// The runs of both with the load as given.
    pub(crate) as_given: [Observed; 2],
    /// Those at which the trials were repeated.
    pub(crate) extremes: Vec<Extreme>,
    pub(crate) headroom: Vec<Headroom>,
}

#[derive(Clone, Debug)]
pub(crate) struct Checked {
    pub(crate) summary: Summary,
    pub(crate) checks: Vec<Check>,
}

/// How settings that were tuned on the time before `from` fared after it.
#[derive(Debug)]
pub(crate) struct Unseen {
    pub(crate) from: Millis,
    pub(crate) settings: Vec<Setting>,
    /// The figures of the baseline and of those settings, after `from`. Only figures that add up over time are filled in.
    pub(crate) figures: [Figures; 2],
    /// How those settings fare against the requirements, over the whole run.
    pub(crate) checks: Vec<Check>,
}

/// Where the advice is to leave it, today's plan and the winner's are one, and it is run once.
pub(super) fn each<T: Clone>([today, winner]: [&Plan; 2], run: impl Fn(&Plan) -> T) -> [T; 2] {
    let first = run(today);
    [first.clone(), if std::ptr::eq(today, winner) { first } else { run(winner) }]
}

impl Stress {
    pub(super) fn in_trials(trials: &[Trial], plans: [&Plan; 2]) -> Vec<(Trial, [Summary; 2])> {
        trials
            .par_iter()
            .map(|trial| (*trial, each(plans, |plan| summarize(&trial.applied_to(plan.clone())))))
            .collect()
    }
}

impl Checked {
    pub(super) fn of(plan: &Plan, gate: &Gate) -> Self {
        let summary = summarize(plan);
        Self { checks: gate.check(&summary), summary }
    }
}

impl Unseen {
    pub(super) fn new(from: Millis, settings: Vec<Setting>, tuned: &Plan, baseline: &Plan, gate: &Gate) -> Self {
        // Taking the first part from the whole keeps the pods and queues that the rest starts with.
        let rest = |plan: &Plan, whole: &Figures| {
            let first = summarize(&plan.clone().until(from)).figures;
            let rest = |of: fn(&Figures) -> f64| difference(of(&first), of(whole)).max(0.0);
            let (requests, failed_requests) = (rest(|it| it.requests), rest(|it| it.failed_requests));
            Figures {
                pod_hours: rest(|it| it.pod_hours),
                overloaded_seconds: rest(|it| it.overloaded_seconds),
                failed_percent: if requests > 0.0 { 100.0 * failed_requests / requests } else { 0.0 },
                requests,
                failed_requests,
                ..Figures::default()
            }
        };
        let Checked { summary, checks } = Checked::of(tuned, gate);
        let figures = [rest(baseline, &summarize(baseline).figures), rest(tuned, &summary.figures)];
        Self { from, settings, figures, checks }
    }
}
