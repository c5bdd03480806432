//! Estimates the CPU per request and the idle CPU from replicas alone, by simulating the history with one value after another.
//!
//! Dividing load by replicas would not do: the tolerance, the windows and the rounding up all keep
//! the count away from what the load needs, and mostly on one side.

use super::costs::Costs;
use super::estimate::{CostFit, Estimate, Idle, Parameter};
use super::model::Model;
use super::{Column, RecordedHistory};
use crate::base::{Millis, text};
use crate::study::statistics::{mean, quantile};
use rayon::prelude::*;

/// Each attempt simulates this much at most; four weeks hold every pattern that a service has.
const LONGEST_ATTEMPT: Millis = Millis::from_secs(28 * 86_400);
/// The values of idle CPU that are tried, as shares of the CPU at target.
const IDLE_SHARES: [f64; 5] = [0.0, 0.15, 0.3, 0.45, 0.6];
/// Each round tries so many rates on either side of the best so far, at this ratio to one another.
const WIDE: (i32, f64) = (10, 1.1);
const NARROWING: [(i32, f64); 4] = [(2, 1.04), (2, 1.012), (2, 1.004), (1, 1.0015)];

#[derive(Clone, Copy, Debug)]
struct Attempt {
    /// The load that puts one pod at its target. Replica counts determine this well, and idle CPU poorly.
    rate: f64,
    costs: Costs,
    /// The mean absolute difference in replicas.
    error: f64,
}

impl Attempt {
    /// An attempt with up to this error does about as well.
    fn close_error(self) -> f64 {
        1.2 * self.error + 0.01
    }

    /// An attempt with more than this error is clearly worse.
    fn distinct_error(self) -> f64 {
        1.5 * self.error + 0.03
    }
}

struct Search<'a> {
    model: &'a Model<'a>,
    recorded: Vec<(Millis, f64)>,
    end: Millis,
    load_step: Millis,
    /// The cores that the application may use at target, and what the sidecars add for a request.
    cores_at_target: f64,
    sidecar_cost: f64,
    attempts: Vec<Attempt>,
}

pub(super) fn fit(replicas: &Column, history: &RecordedHistory, model: &Model, idle: Idle) -> CostFit {
    let (Some((container, _)), Some(at_target)) = (model.cpu_metric(), model.cpu_at_target()) else {
        return CostFit::unsettled(match model.cpu_metric() {
            None => "the autoscaler does not scale on CPU, so its replicas say nothing of CPU; add --cpu-column",
            Some(_) => "a container has no CPU request, so the HPA cannot have scaled on CPU",
        });
    };
    let end = history.split.min(history.span.start + LONGEST_ATTEMPT);
    let recorded: Vec<_> = replicas.samples(history.span.start..end).collect();
    let counts: Vec<f64> = recorded.iter().map(|sample| sample.1).collect();
    let usual = quantile(&counts, 0.5);
    if counts.iter().all(|count| *count == usual) {
        return CostFit::unsettled(unmoved(usual, model));
    }
    if history.is_flat() {
        return CostFit::unsettled("the load is flat, so something else moved the replicas; add --cpu-column");
    }
    let rates = |only_between_bounds: bool| -> Vec<f64> {
        let samples = recorded
            .iter()
            .filter(|(_, count)| *count > 0.0 && (!only_between_bounds || model.is_between_bounds(*count)));
        samples.filter_map(|&(time, count)| Some(history.load.at(time)? / count)).filter(|rate| *rate > 0.0).collect()
    };
    let Some(start) = [true, false].into_iter().map(|it| quantile(&rates(it), 0.5)).find(|rate| rate.is_finite())
    else {
        return CostFit::unsettled("there is no load while there are replicas");
    };
    let sidecars = model.sidecars(container);
    let (cores_at_target, sidecar_cost) = (at_target - sidecars.idle, sidecars.per_request);
    let mut search = Search {
        model,
        recorded,
        end,
        load_step: history.load.step,
        cores_at_target,
        sidecar_cost,
        attempts: Vec::new(),
    };
    let Some(at_assumed_idle) =
        search.best_rate(start, idle.assumed, &[WIDE]).and_then(|it| search.narrow(it.rate, idle.assumed))
    else {
        return CostFit::unsettled("the idle CPU and the sidecars alone would put the pods above their target");
    };
    let (low, high) = search.range(at_assumed_idle.close_error(), |attempt| attempt.costs.per_request);
    if at_assumed_idle.error > 0.9 * mean(counts.iter().map(|count| (count - usual).abs())) {
        return CostFit::unsettled("no cost explains the replicas better than a constant does; add --cpu-column");
    }
    if high > 1.5 * low {
        let [low, high] = [low, high].map(|cost| Parameter::Cost.written(cost));
        return CostFit::unsettled(format!(
            "costs as far apart as {low} and {high} give the same replicas; add --cpu-column"
        ));
    }
    let source = "from the replicas, by simulation";
    match (!idle.is_fixed).then(|| search.best_idle(at_assumed_idle)).flatten() {
        Some(best) => {
            let (costs, (least, most)) = (
                search.range(best.distinct_error(), |it| it.costs.per_request),
                search.range(best.distinct_error(), |it| it.costs.idle),
            );
            // No attempt lies closer than this, so the values in between are not ruled out.
            let margin = IDLE_SHARES[1] / 4.0;
            let costs = (costs.0 * (1.0 - margin), costs.1 * (1.0 + margin));
            CostFit {
                cost: Estimate::fitted(Parameter::Cost, best.costs.per_request, costs, source),
                idle: Estimate::fitted(
                    Parameter::Idle,
                    best.costs.idle,
                    (least - margin * cores_at_target, most + margin * cores_at_target),
                    source,
                ),
            }
        }
        None => {
            let range = search.range(at_assumed_idle.distinct_error(), |attempt| attempt.costs.per_request);
            CostFit {
                cost: Estimate::fitted(
                    Parameter::Cost,
                    at_assumed_idle.costs.per_request,
                    range,
                    format!("{source}, {}", idle.condition()),
                ),
                idle: Estimate::unsettled(
                    Parameter::Idle,
                    "very different values give much the same replicas; add --cpu-column",
                ),
            }
        }
    }
}

fn unmoved(count: f64, model: &Model) -> String {
    let place = match count {
        _ if count.is_nan() => return "the time of the fit has no recorded replicas".to_owned(),
        _ if count <= f64::from(model.hpa.min_replicas) => "minReplicas, where any low cost would hold them".to_owned(),
        _ if count >= f64::from(model.hpa.max_replicas) => {
            "maxReplicas, where any high cost would hold them".to_owned()
        }
        _ => format!("{}, which a wide range of costs would allow", text::number(count)),
    };
    format!("in the time of the fit the replicas stay at {place}; add --cpu-column, or a time in which they move")
}

impl Search<'_> {
    fn attempt(&self, rate: f64, idle: f64) -> Option<Attempt> {
        let costs = Costs { per_request: (self.cores_at_target - idle) / rate - self.sidecar_cost, idle };
        if costs.per_request <= 0.0 || idle < 0.0 || idle >= self.model.pod().containers[0].cpu_ceiling {
            return None;
        }
        let simulated = self.model.simulate(costs, self.end).replicas;
        // An exported rate is often the mean of the step before its time, which makes the simulation late.
        let error_at = |delay: Millis| {
            mean(self.recorded.iter().map(|&(time, count)| (simulated.nearest(time + delay) - count).abs()))
        };
        let error =
            [0, 1, 2].map(|halves| error_at(Millis(self.load_step.0 * halves / 2))).into_iter().reduce(f64::min)?;
        Some(Attempt { rate, costs, error })
    }

    /// Of equally good rates, the middle one.
    fn best_rate(&mut self, mut rate: f64, idle: f64, rounds: &[(i32, f64)]) -> Option<Attempt> {
        let mut best = None;
        for &(reach, ratio) in rounds {
            let at = |place: i32| self.attempt(rate * libm::pow(ratio, place.into()), idle);
            let round: Vec<Attempt> = (-reach..=reach).into_par_iter().filter_map(at).collect();
            let least = round.iter().map(|attempt| attempt.error).reduce(f64::min)?;
            let equals: Vec<_> = round.iter().filter(|attempt| attempt.error == least).collect();
            best = equals.get(equals.len() / 2).map(|attempt| **attempt);
            rate = best?.rate;
            self.attempts.extend(round);
        }
        best
    }

    fn narrow(&mut self, rate: f64, idle: f64) -> Option<Attempt> {
        self.best_rate(rate, idle, &NARROWING)
    }

    /// Idle CPU only changes how far each rescale goes, and noise in the load does that too. So it
    /// counts as found only where it explains the replicas far better than any distant value.
    fn best_idle(&mut self, at_assumed_idle: Attempt) -> Option<Attempt> {
        let (cores_at_target, by_error) =
            (self.cores_at_target, |a: &Attempt, b: &Attempt| a.error.total_cmp(&b.error));
        let coarse =
            IDLE_SHARES.iter().map(|share| share * cores_at_target).filter(|idle| *idle != at_assumed_idle.costs.idle);
        let mut best = coarse
            .filter_map(|idle| self.narrow(at_assumed_idle.rate, idle))
            .chain([at_assumed_idle])
            .min_by(by_error)?;
        for part in [2.0, 4.0] {
            let sides = [-1.0, 1.0].map(|side| best.costs.idle + side * cores_at_target * IDLE_SHARES[1] / part);
            let tried = sides.into_iter().filter_map(|idle| self.best_rate(best.rate, idle, &NARROWING[1..]));
            best = std::iter::once(best).chain(tried).min_by(by_error)?;
        }
        if at_assumed_idle.error <= best.close_error() {
            best = at_assumed_idle;
        }
        let is_distant =
            |attempt: &&Attempt| (attempt.costs.idle - best.costs.idle).abs() > 0.99 * IDLE_SHARES[1] * cores_at_target;
        let is_clear = self.attempts.iter().filter(is_distant).all(|attempt| attempt.error > best.distinct_error());
        (is_clear && best.costs.idle < IDLE_SHARES[4] * cores_at_target).then_some(best)
    }

    /// The lowest and the highest value among the attempts that were off by no more than `error`.
    fn range(&self, error: f64, value: impl Fn(&Attempt) -> f64) -> (f64, f64) {
        let close = self.attempts.iter().filter(|attempt| attempt.error <= error).map(value);
        close.fold((f64::INFINITY, 0.0), |(low, high), value| (low.min(value), high.max(value)))
    }
}
