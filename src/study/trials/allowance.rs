//! How much worse than today a candidate may do in a trial.

use crate::base::Millis;
use crate::results::Summary;
use crate::results::figure::Figure;
use crate::results::gate::Gate;
use crate::scenario::{Plan, ServicePlan, Trial};

const OVERLOAD_A_DAY: f64 = 10.0;
/// Of overload, and of a queue's longest wait.
const LEAST_SECONDS: f64 = 30.0;
const POINTS: f64 = 0.01;
const REVERSALS_A_DAY: f64 = 2.0;
/// If a larger percentage of its requests fail, today's configuration must be mended.
const BROKEN: f64 = 1.0;
/// The percentage that may fail after that.
pub(crate) const MENDED: f64 = 0.1;

/// The most that one figure of one workload may be in one trial.
#[derive(Clone, Debug)]
pub(crate) struct Allowance {
    pub(crate) workload: String,
    pub(crate) figure: Figure,
    pub(crate) today: f64,
    pub(crate) most: f64,
}

impl Allowance {
    /// For each workload of `plan` that has a load, given how `today` fared in the trial.
    pub(super) fn all(plan: &Plan, trial: Trial, today: &Summary, gate: &Gate, broken: &[String]) -> Vec<Self> {
        let days = plan.duration.as_secs() / 86_400.0;
        let of_service = |service: &ServicePlan| {
            let (name, is_as_given) = (&service.name, trial == Trial::AsGiven);
            let now = |figure: Figure| figure.of_workload(&today.workloads[name]);
            // Nothing fails on a queue, so there the wait stands for it.
            let is_queue = service.config.serving.timeout == Millis::NEVER;
            let allowances = [
                Some((Figure::OVERLOADED, (OVERLOAD_A_DAY * days).max(LEAST_SECONDS))),
                Some((
                    Figure::FAILED_PERCENT,
                    if broken.contains(name) && is_as_given { MENDED - now(Figure::FAILED_PERCENT) } else { POINTS },
                )),
                Some((Figure::SLOW, POINTS)),
                Some((Figure::OOM_KILLS, 0.0)),
                is_queue.then(|| (Figure::PEAK_WAIT, (0.1 * now(Figure::PEAK_WAIT)).max(LEAST_SECONDS))),
                is_as_given.then_some((Figure::REVERSALS, (REVERSALS_A_DAY * days).max(1.0))),
            ];
            let applies = |(figure, _): &(Figure, f64)| {
                !(now(*figure).is_nan() || is_as_given && is_bounded(gate, *figure, name))
            };
            let allowance =
                |(figure, more)| Self { workload: name.clone(), figure, today: now(figure), most: now(figure) + more };
            allowances.into_iter().flatten().filter(applies).map(allowance).collect::<Vec<_>>()
        };
        plan.loaded().flat_map(of_service).collect()
    }

    pub(crate) fn value(&self, summary: &Summary) -> f64 {
        self.figure.of_workload(&summary.workloads[&self.workload])
    }

    /// Zero if it holds; else it grows slowly with the excess, as [`Check::miss`](crate::results::gate::Check::miss) does.
    pub(super) fn miss(&self, summary: &Summary) -> f64 {
        libm::log1p((self.value(summary) - self.most - 1e-9).max(0.0) / self.most.max(POINTS))
    }
}

fn is_bounded(gate: &Gate, figure: Figure, workload: &str) -> bool {
    gate.bounds(figure, workload) || figure == Figure::FAILED_PERCENT && gate.bounds(Figure::FAILED_REQUESTS, workload)
}

/// Whether so many of a workload's requests fail that this comes before cost, and no requirement says how many may.
pub(super) fn is_broken(today: &Summary, gate: &Gate, workload: &str) -> bool {
    today.workloads[workload].failed_percent > BROKEN && !is_bounded(gate, Figure::FAILED_PERCENT, workload)
}
