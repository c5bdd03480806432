//! The costs from recorded CPU: a pod's CPU is a straight line over its share of the load.

use super::costs::Costs;
use super::estimate::{CostFit, Estimate, Idle, Parameter};
use super::history::RecordedCpu;
use super::line::Line;
use super::model::Model;
use super::{Column, RecordedHistory};
use crate::base::{Millis, Notes, text};
use crate::study::statistics::{SATURATED, mean, quantile};
use std::ops::Range;

/// A range reaches so many standard errors to either side.
const STANDARD_ERRORS: f64 = 2.5;
const FEWEST_SAMPLES: usize = 6;
/// How long after a rescale the recorded CPU may still reflect the pods before it.
const METRICS_DELAY: Millis = Millis::from_secs(60);
/// Without recorded replicas they are simulated, and the fit and the simulation alternate so many times.
const ITERATIONS: usize = 3;

pub(super) struct CpuFit {
    pub(super) costs: CostFit,
    /// In all of the history, not only in the time of the fit.
    pub(super) saturated: Vec<Range<Millis>>,
}

/// One pod, on average over one step.
#[derive(Clone, Copy)]
struct Sample {
    time: Millis,
    rate: f64,
    /// Its CPU use, sidecars included.
    cores: f64,
    /// No pod came, went or was starting.
    is_steady: bool,
}

struct Fitter<'a> {
    cpu: &'a RecordedCpu,
    history: &'a RecordedHistory,
    model: &'a Model<'a>,
    idle: Idle,
    /// The coarser of the load and the CPU, whose steps are the samples.
    grid: &'a Column,
}

impl CpuFit {
    pub(super) fn new(
        cpu: &RecordedCpu,
        history: &RecordedHistory,
        model: &Model,
        idle: Idle,
        notes: &mut Notes,
    ) -> Self {
        let grid = if history.load.step > cpu.cores.step { &history.load } else { &cpu.cores };
        let fitter = Fitter { cpu, history, model, idle, grid };
        match history.serving() {
            Some(pods) => fitter.fit(pods, notes).0,
            None => fitter.fit_with_simulated_pods(notes),
        }
    }
}

impl Fitter<'_> {
    fn fit_with_simulated_pods(&self, notes: &mut Notes) -> CpuFit {
        let level = |column: &Column| mean(column.samples(self.history.fitted()).map(|sample| sample.1));
        let cost_without_idle = level(&self.cpu.cores) / level(&self.history.load) - self.cpu.sidecars.per_request;
        let mut costs = Costs {
            per_request: if cost_without_idle.is_finite() { cost_without_idle.max(0.0) } else { 0.0 },
            idle: self.idle.assumed,
        };
        let pods = |costs| self.model.simulate(costs, self.history.span.end).ready;
        for _ in 0..ITERATIONS {
            costs = self.fit(&pods(costs), &mut Notes::default()).1.unwrap_or(costs);
        }
        self.fit(&pods(costs), notes).0
    }

    fn fit(&self, pods: &Column, notes: &mut Notes) -> (CpuFit, Option<Costs>) {
        let all = self.samples(pods, self.history.span.clone(), Millis::ZERO);
        let ceiling = self.ceiling(&all, notes);
        // A throttled application leaves its sidecars less to do, so their share of it is not known.
        let is_saturated = |sample: &Sample| sample.cores - self.cpu.sidecars.idle >= SATURATED * ceiling;
        let stride = self.grid.stride(&self.history.span);
        let mut saturated: Vec<_> =
            all.iter().filter(|it| is_saturated(it)).map(|it| it.time..it.time + stride).collect();
        saturated.dedup_by(|next, time| (next.start == time.end).then(|| time.end = next.end).is_some());

        // CPU is reported later than the load that caused it, by a time that exports do not state.
        let step = self.grid.step.0;
        let lags = [0, step / 2, step, -step / 2, -step, 15_000, 22_500, 30_000, 45_000, 60_000, 120_000].map(Millis);
        let tries = lags.into_iter().filter_map(|lag| {
            let mut samples = self.samples(pods, self.history.fitted(), lag);
            samples.retain(|sample| !is_saturated(sample) && sample.rate <= self.model.pod().max_rps);
            self.line(samples, ceiling)
        });
        let (costs, values) = match tries.min_by(|a, b| a.1.total_cmp(&b.1)) {
            Some((line, _)) => self.conclude(&line, ceiling, notes),
            None if saturated.is_empty() => (CostFit::unsettled("too few samples have load, CPU and pods"), None),
            None => (CostFit::unsettled("the CPU was saturated nearly throughout, which hides the cost"), None),
        };
        (CpuFit { costs, saturated }, values)
    }

    fn samples(&self, pods: &Column, time: Range<Millis>, lag: Millis) -> Vec<Sample> {
        let (step, startup) = (self.grid.step, self.model.pod().startup);
        let settling_time = startup.pending + startup.ready + startup.warmup + METRICS_DELAY;
        let sample = |from: Millis| {
            let count = pods.mean(from..from + step).filter(|count| *count > 0.0)?;
            let mut counts = std::iter::once(pods).chain(&self.history.replicas);
            Some(Sample {
                time: from,
                rate: self.history.load.mean(from - lag..from + step - lag)? / count,
                cores: self.cpu.per_pod(self.cpu.cores.mean(from..from + step)?, count),
                is_steady: counts.all(|column| column.is_constant(from - settling_time..from + step + Millis(1))),
            })
        };
        self.grid.times(time).filter_map(sample).collect()
    }

    /// The application's CPU ceiling, or infinity if the recorded use is well above it.
    fn ceiling(&self, samples: &[Sample], notes: &mut Notes) -> f64 {
        let ceiling = self.model.pod().containers[0].cpu_ceiling;
        let steady = samples.iter().filter(|sample| sample.is_steady);
        let uses: Vec<f64> = steady.map(|sample| sample.cores - self.cpu.sidecars.at(sample.rate)).collect();
        let highest = quantile(&uses, 0.98);
        if highest.is_nan() || highest <= 1.2 * ceiling {
            return ceiling;
        }
        notes.warn(format!(
            "pods used {} cores, above their ceiling of {}, so saturation cannot be told; check --cpu-unit, or set \
             `workload.cpuCeiling`",
            text::number(highest),
            text::number(ceiling)
        ));
        f64::INFINITY
    }

    /// The line of the application's CPU, and its mean residual.
    fn line(&self, mut samples: Vec<Sample>, ceiling: f64) -> Option<(Line, f64)> {
        let steady = samples.iter().filter(|sample| sample.is_steady).count();
        if steady >= (samples.len() / 5).max(3 * FEWEST_SAMPLES) {
            samples.retain(|sample| sample.is_steady);
        }
        let all: Vec<_> = samples.iter().map(|it| (it.rate, it.cores - self.cpu.sidecars.at(it.rate))).collect();
        let fit = |points: Vec<(f64, f64)>| (points.len() >= FEWEST_SAMPLES).then(|| Line::through(&points));
        // Noise lets some throttled samples through. Their rates are far out, where they would tilt the line most.
        let ratios: Vec<f64> = all.iter().filter(|(x, _)| *x > 0.0).map(|(x, y)| y / x).collect();
        let rates: Vec<f64> = all.iter().map(|point| point.0).collect();
        let furthest = (ceiling / quantile(&ratios, 0.5)).max(quantile(&rates, 0.5));
        let mut line = fit(all.iter().copied().filter(|(x, _)| *x <= furthest).collect())?;
        let residual = |line: &Line, (x, y): &(f64, f64)| (y - line.at(*x)).abs();
        for _ in 0..2 {
            let residuals: Vec<f64> = all.iter().map(|point| residual(&line, point)).collect();
            let allowed = (6.0 * quantile(&residuals, 0.5)).max(0.02 * line.mean_y);
            let is_kept = |point: &(f64, f64)| residual(&line, point) <= allowed && line.at(point.0) < ceiling;
            line = fit(all.iter().copied().filter(is_kept).collect()).unwrap_or(line);
        }
        Some((line, mean(all.iter().map(|point| residual(&line, point)))))
    }

    fn conclude(&self, line: &Line, ceiling: f64, notes: &mut Notes) -> (CostFit, Option<Costs>) {
        let is_simulated = self.history.serving().is_none();
        let source = if is_simulated { "from the CPU, with simulated replicas" } else { "from the CPU" };
        // Half a percent stands for the rounding in the pods' own readings.
        let slope_margin = STANDARD_ERRORS * line.slope_error + 0.005 * line.slope.abs();
        let idle_margin = slope_margin * line.mean_x + STANDARD_ERRORS * line.level_error;
        let (idle, cost_at_assumed_idle) = (line.at(0.0), (line.mean_y - self.idle.assumed) / line.mean_x);
        // Simulated pods differ from the real ones by the HPA's tolerance, so small differences in rate mean nothing.
        let has_spread = line.spread >= if is_simulated { 0.15 } else { 0.02 };
        if line.mean_x <= 0.0 || line.mean_y <= 0.0 || cost_at_assumed_idle <= 0.0 {
            return (CostFit::unsettled("there is no load, or no CPU beyond the idle use and the sidecars'"), None);
        }
        if has_spread && ((line.slope + slope_margin) * line.mean_x < 0.1 * line.mean_y || idle >= 0.9 * ceiling) {
            return (
                CostFit::unsettled("the CPU does not rise with the load; check that both are this workload's"),
                None,
            );
        }
        let is_flat = self.history.is_flat();
        // The idle CPU is known closely, or it is at least known not to be zero.
        let is_idle_known_well = has_spread && idle_margin <= (0.04 * line.mean_y).max(idle).min(0.2 * line.mean_y);
        let is_curved = is_idle_known_well && idle + idle_margin < -0.05 * line.mean_y;
        if is_curved {
            notes.warn("a request costs more CPU on busy pods than on quiet ones; the model has one cost for both");
        }
        if is_idle_known_well && !is_curved && !self.idle.is_fixed {
            let per_request = if idle < 0.0 { line.mean_y / line.mean_x } else { line.slope };
            let costs = Costs { per_request, idle: idle.max(0.0) };
            let (slopes, idles) = (around(line.slope, slope_margin), around(idle, idle_margin));
            let cost = Estimate::fitted(Parameter::Cost, per_request, slopes, source);
            return (CostFit { cost, idle: Estimate::fitted(Parameter::Idle, costs.idle, idles, source) }, Some(costs));
        }
        let values = Some(Costs { per_request: cost_at_assumed_idle, idle: self.idle.assumed });
        if is_flat && !self.idle.is_known {
            let reason = format!(
                "the load is flat, so it cannot be told from idle CPU. It is at most {}; --set workload.idleCpu settles it",
                Parameter::Cost.written(cost_at_assumed_idle)
            );
            return (CostFit::unsettled(reason), values);
        }
        let (low, high) = around(
            cost_at_assumed_idle,
            STANDARD_ERRORS * line.level_error / line.mean_x + 0.005 * cost_at_assumed_idle,
        );
        let low = if self.idle.is_known || is_curved {
            low
        } else {
            low.min(line.slope - slope_margin).max(cost_at_assumed_idle / 2.0)
        };
        let why_not = match (is_curved, is_flat) {
            (true, _) => "the best line would need a negative one",
            (_, true) => "the load is flat",
            _ => "a pod's share of the load varies too little to show it; hours at minReplicas, or a finer step, would",
        };
        let cost = Estimate::fitted(
            Parameter::Cost,
            cost_at_assumed_idle,
            (low, high),
            format!("{source}, {}", self.idle.condition()),
        );
        (CostFit { cost, idle: Estimate::unsettled(Parameter::Idle, why_not) }, values)
    }
}

fn around(value: f64, margin: f64) -> (f64, f64) {
    (value - margin, value + margin)
}
