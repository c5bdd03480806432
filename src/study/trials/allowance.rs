//! How much worse than today a candidate may do in a trial.

use super::observed::{Measure, Observed};
use crate::results::figure::{Figure, Unit};
use crate::results::gate::Gate;
use crate::results::summary::FAILING_PERCENT;
use crate::scenario::{LatencyMargin, Plan, ServicePlan, Trial};
use std::collections::BTreeMap;

/// Seconds of overload.
const OVERLOAD_A_DAY: f64 = 10.0;
/// Of overload, and of a queue's longest wait.
pub(crate) const LEAST_SECONDS: f64 = 30.0;
/// Percentage points of failed requests, and of slow ones.
pub(crate) const POINTS: f64 = 0.01;
const REVERSALS_A_DAY: f64 = 2.0;
/// A workload that is stuck at its maximum never reverses. Once it is mended, it may do so this often.
const REVERSALS_A_DAY_ONCE_MENDED: f64 = 24.0;
/// The percentage of requests that may fail once a failing workload is mended.
pub(crate) const MENDED: f64 = 0.1;
/// The share by which a saving may raise the pod-hours. The rule is a tenth; the rest is for the model's error.
const MORE_PODS: f64 = 0.08;
/// With a smaller request, the CPU that new pods burn looks larger to the HPA. It may add this share of pods in a deploy.
const MORE_PODS_IN_A_DEPLOY: f64 = 0.5;

/// A recorded percentile is read from wide buckets, and may show only this share of a true rise.
const SHOWN_BY_BUCKETS: f64 = 0.5;

/// The most that one measure of one workload may be in one trial.
#[derive(Clone, Debug)]
pub(crate) struct Allowance {
    pub(crate) workload: String,
    pub(crate) measure: Measure,
    pub(crate) today: f64,
    pub(crate) most: f64,
}

/// What the allowances of one search rest on.
pub(super) struct Terms<'a> {
    pub(super) gate: &'a Gate,
    pub(super) latency: LatencyMargin,
    /// The workloads that fail so many requests that this comes before cost, each with the percentage that may fail.
    pub(super) failing: BTreeMap<String, f64>,
    /// Today's configuration fails or misses a requirement, so the advice may cost more.
    pub(super) is_mending: bool,
}

impl Terms<'_> {
    /// For each workload of `plan` that has a load, given how today's configuration fared in the trial.
    pub(super) fn allowances(&self, plan: &Plan, trial: Trial, today: &Observed) -> Vec<Allowance> {
        let mut all = Vec::new();
        for service in plan.loaded() {
            let now = |measure| today.value(measure, &service.name);
            let mut limits = self.of_service(plan, service, trial, &|figure| now(Measure::Figure(figure)));
            limits.extend(self.of_evidence(service, trial, &now));
            let allowance =
                |(measure, most)| Allowance { workload: service.name.clone(), measure, today: now(measure), most };
            all.extend(limits.into_iter().map(allowance).filter(|allowance| !allowance.today.is_nan()));
        }
        all
    }

    fn of_service(
        &self,
        plan: &Plan,
        service: &ServicePlan,
        trial: Trial,
        now: &dyn Fn(Figure) -> f64,
    ) -> Vec<(Measure, f64)> {
        let days = plan.duration.as_secs() / 86_400.0;
        let more = |figure: Figure, more: f64| (figure, now(figure) + more);
        let is_as_given = trial == Trial::AsGiven;
        // Lost pods take their batches with them, and fuller batches must be allowed. Only a language model has this figure.
        let cut_off_percent = match trial {
            Trial::ZoneLoss(..) => 100.0 * now(Figure::CUT_OFF) / now(Figure::REQUESTS),
            _ => 0.0,
        };
        let mut limits = vec![
            more(Figure::OVERLOADED, (OVERLOAD_A_DAY * days).max(LEAST_SECONDS)),
            match self.failing.get(&service.name).filter(|_| is_as_given) {
                Some(most) => (Figure::FAILED_PERCENT, *most),
                None => more(Figure::FAILED_PERCENT, POINTS.max(cut_off_percent)),
            },
            more(Figure::SLOW, POINTS),
            more(Figure::OOM_KILLS, 0.0),
        ];
        // Nothing fails on a queue, so there the wait shows the harm.
        if service.config.serving.is_queue() {
            limits.push(more(Figure::PEAK_WAIT, (0.1 * now(Figure::PEAK_WAIT)).max(LEAST_SECONDS)));
        }
        if is_as_given {
            let is_stuck = self.is_mending && now(Figure::AT_MAX) > 0.0;
            let a_day = if is_stuck { REVERSALS_A_DAY_ONCE_MENDED } else { REVERSALS_A_DAY };
            // vLLM's gauges vary by chance, and so does the count of the reversals that they cause.
            let by_chance = if service.config.pod().llm.is_some() { 2.0 * now(Figure::REVERSALS).sqrt() } else { 0.0 };
            limits.push(more(Figure::REVERSALS, (a_day * days).max(by_chance).max(1.0)));
            // `slowAfter` is the owner's own bound on latency, and so is a requirement on it.
            let is_bounded = service.config.serving.slow_after.is_some()
                || Figure::ALL.iter().any(|it| it.unit == Unit::Latency && self.gate.bounds(*it, &service.name));
            if !is_bounded && !service.config.serving.is_queue() {
                let figures = match service.config.pod().llm {
                    Some(_) => [Figure::MEAN_TOKEN, Figure::P99_FIRST_TOKEN],
                    None => [Figure::MEAN_LATENCY, Figure::P99],
                };
                limits.extend(figures.into_iter().zip(self.latency.most(figures.map(now))));
            }
            limits.retain(|(figure, _)| !is_required(self.gate, *figure, &service.name));
        }
        limits.into_iter().map(|(figure, most)| (Measure::Figure(figure), most)).collect()
    }

    fn of_evidence(&self, service: &ServicePlan, trial: Trial, now: &dyn Fn(Measure) -> f64) -> Vec<(Measure, f64)> {
        let mut limits = Vec::new();
        if trial == Trial::AsGiven {
            let today = [Measure::RecordedMean, Measure::RecordedP99].map(now);
            limits.push((Measure::RecordedMean, self.latency.most(today)[0]));
            limits.push((Measure::RecordedP99, self.latency.with_share_of_rise(SHOWN_BY_BUCKETS).most(today)[1]));
        }
        let Some(allowed) = service.evidence.allowed_load() else { return limits };
        let [pod_hours, peak] = [Figure::POD_HOURS, Figure::PEAK_REPLICAS].map(Measure::Figure);
        if trial == Trial::AsGiven {
            // A short burst may be above the allowed load today. Then it must not get higher or longer.
            let time = now(Measure::TimeAboveAllowedLoad);
            limits.push((Measure::PeakPodLoad, allowed.max(now(Measure::PeakPodLoad))));
            limits.push((Measure::TimeAboveAllowedLoad, time + LEAST_SECONDS));
        }
        match trial {
            _ if self.is_mending => {}
            Trial::AsGiven => limits.push((pod_hours, (1.0 + MORE_PODS) * now(pod_hours))),
            Trial::Deploy(_) => limits.push((peak, (1.0 + MORE_PODS_IN_A_DEPLOY) * now(peak) + 1.0)),
            _ => {}
        }
        limits
    }
}

impl Allowance {
    pub(crate) fn value(&self, observed: &Observed) -> f64 {
        observed.value(self.measure, &self.workload)
    }

    /// Whether it limits the number of pods. A lower target never helps with that, as it does with the others.
    pub(super) fn limits_pods(&self) -> bool {
        matches!(self.measure, Measure::Figure(figure) if [Figure::POD_HOURS, Figure::PEAK_REPLICAS].contains(&figure))
    }

    /// Zero if it holds; else it grows slowly with the excess, as [`Check::miss`](crate::results::gate::Check::miss) does.
    pub(super) fn miss(&self, observed: &Observed) -> f64 {
        libm::log1p((self.value(observed) - self.most - 1e-9).max(0.0) / self.most.max(POINTS))
    }
}

/// A requirement on a figure takes the place of its allowance.
fn is_required(gate: &Gate, figure: Figure, workload: &str) -> bool {
    gate.bounds(figure, workload) || figure == Figure::FAILED_PERCENT && gate.bounds(Figure::FAILED_REQUESTS, workload)
}

/// The percentage of requests that may fail, if mending today's failures comes before cost: they are many, or a schedule
/// brings them down to `with_schedule`. `None` also where a requirement says how many may.
pub(super) fn most_failed(today: &Observed, gate: &Gate, workload: &str, with_schedule: Option<f64>) -> Option<f64> {
    let failed = today.summary.workloads[workload].failed_percent;
    let most = with_schedule.filter(|most| *most < failed).or((failed > FAILING_PERCENT).then_some(MENDED));
    most.filter(|_| !is_required(gate, Figure::FAILED_PERCENT, workload))
}
