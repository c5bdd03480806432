//! The recorded columns on one clock, whose zero is the load's.

use super::Recordings;
use super::costs::Costs;
use crate::base::{Error, Millis, Notes, Result, Warning, text};
use crate::load::{Steps, Trace};
use crate::scenario::RecordedLoad;
use crate::study::statistics::{mean, quantile};
use std::ops::Range;
use std::sync::Arc;

/// More samples than this add time to a fit, and no precision.
const MOST_SAMPLES: i64 = 50_000;
const FEWEST_SAMPLES: i64 = 10;

/// A value over time, which has none in its gaps or outside its span.
#[derive(Clone, Debug)]
pub(crate) struct Column {
    /// From the start of `span`, as are the gaps.
    steps: Arc<Steps>,
    gaps: Arc<[Range<Millis>]>,
    scale: f64,
    span: Range<Millis>,
    pub(super) step: Millis,
}

impl Column {
    pub(super) fn recorded(trace: &Trace, start: Millis, scale: f64) -> Self {
        let (steps, gaps) = (trace.steps.clone(), trace.gaps[..].into());
        Self { steps, gaps, scale, span: start..start + trace.duration, step: trace.step }
    }

    /// From time zero. NaN is no value.
    pub(super) fn computed(steps: Steps, end: Millis, step: Millis) -> Self {
        Self { steps: Arc::new(steps), gaps: Arc::new([]), scale: 1.0, span: Millis::ZERO..end, step }
    }

    fn covers(&self, time: &Range<Millis>) -> bool {
        let (from, to) = (time.start - self.span.start, time.end - self.span.start);
        let next_gap = self.gaps.get(self.gaps.partition_point(|gap| gap.end <= from));
        self.span.start <= time.start && time.end <= self.span.end && next_gap.is_none_or(|gap| gap.start >= to)
    }

    pub(crate) fn at(&self, time: Millis) -> Option<f64> {
        self.covers(&(time..time + Millis(1))).then(|| self.nearest(time)).filter(|value| !value.is_nan())
    }

    /// The last value before `time`, also in a gap or outside the span.
    pub(super) fn nearest(&self, time: Millis) -> f64 {
        self.scale * self.steps.value_at((time - self.span.start).max(Millis::ZERO))
    }

    /// Each value that holds at some point of `time`, with the time from which it does.
    pub(super) fn changes(&self, time: Range<Millis>) -> impl Iterator<Item = (Millis, f64)> {
        let points = self.steps.points();
        let (earlier, later) = points.split_at(points.partition_point(|point| point.0 + self.span.start <= time.start));
        let first = earlier.last().map_or_else(|| self.nearest(time.start), |point| self.scale * point.1);
        let later = later.iter().map(|&(at, value)| (at + self.span.start, value * self.scale));
        std::iter::once((time.start, first)).chain(later.take_while(move |point| point.0 < time.end))
    }

    pub(crate) fn is_constant(&self, time: Range<Millis>) -> bool {
        self.changes(time).nth(1).is_none()
    }

    /// `None` unless all of the time has a value.
    pub(super) fn mean(&self, time: Range<Millis>) -> Option<f64> {
        let (mut area, mut latest) = (0.0, (time.start, 0.0));
        for point in self.changes(time.clone()).chain([(time.end, 0.0)]) {
            (area, latest) = (area + latest.1 * (point.0 - latest.0).as_secs(), point);
        }
        self.covers(&time).then(|| area / (time.end - time.start).as_secs()).filter(|mean| !mean.is_nan())
    }

    /// The time between samples that keeps their number within bounds.
    pub(super) fn stride(&self, time: &Range<Millis>) -> Millis {
        self.step * ((time.end - time.start).0 / self.step.0 / MOST_SAMPLES + 1)
    }

    /// The times within `time` at which it was sampled, or would have been but for a gap.
    pub(crate) fn times(&self, time: Range<Millis>) -> impl Iterator<Item = Millis> + use<> {
        let before = (time.start - self.span.start).max(Millis::ZERO);
        let first = self.span.start + (before + self.step - Millis(1)).floor_to(self.step);
        (first.0..time.end.min(self.span.end).0).step_by(self.stride(&time).0 as usize).map(Millis)
    }

    pub(crate) fn samples(&self, time: Range<Millis>) -> impl Iterator<Item = (Millis, f64)> {
        self.times(time).filter_map(|time| Some((time, self.at(time)?)))
    }

    /// Every change, in order, with NaN where there is no value.
    pub(crate) fn outline(&self) -> Vec<(Millis, f64)> {
        let edges = self.gaps.iter().flat_map(|gap| [gap.start, gap.end]).map(|edge| edge + self.span.start);
        let mut times: Vec<_> = self.changes(self.span.clone()).map(|point| point.0).chain(edges).collect();
        times.push(self.span.end);
        times.sort_unstable();
        times.into_iter().map(|time| (time, self.at(time).unwrap_or(f64::NAN))).collect()
    }
}

#[derive(Debug)]
pub(crate) struct RecordedHistory {
    pub(crate) load: Column,
    pub(crate) replicas: Option<Column>,
    pub(super) ready: Option<Column>,
    /// Set once its unit is known.
    pub(super) cpu: Option<RecordedCpu>,
    /// A share of the requests, or failed requests a second.
    pub(super) errors: Option<Column>,
    pub(super) errors_are_shares: bool,
    /// The mean and the 99th percentile, in seconds.
    pub(super) latency: Option<Column>,
    pub(super) p99: Option<Column>,
    /// The time that the load, the pods and the CPU all cover.
    pub(crate) span: Range<Millis>,
    /// Fits see only the time before this.
    pub(crate) split: Millis,
    clock: Arc<Trace>,
}

impl RecordedHistory {
    pub(super) fn align(load: &RecordedLoad, beside: &Recordings, held_out: f64, notes: &mut Notes) -> Result<Self> {
        let clock = load.trace.clone();
        let mut history = Self {
            load: Column::recorded(&clock, Millis::ZERO, load.scale),
            replicas: None,
            ready: None,
            cpu: None,
            errors: None,
            errors_are_shares: beside.health.errors_are_shares,
            latency: None,
            p99: None,
            span: Millis::ZERO..clock.duration,
            split: Millis::ZERO,
            clock,
        };
        let mut step = history.load.step;
        for trace in [&beside.replicas, &beside.ready, &beside.cpu].into_iter().flatten() {
            let name = text::quoted(&trace.column);
            // Gaps beside the load are left out of the fit, however they are filled.
            trace
                .notes
                .warnings
                .iter()
                .filter(|it| !matches!(it, Warning::Gaps { .. }))
                .for_each(|it| notes.warn(it.clone()));
            if trace.start.is_some() != history.clock.start.is_some() {
                notes.warn(format!("only one of {name} and the load has dates, so they are taken to begin together"));
            }
            let own = history.column(trace, 1.0).span;
            let shared = history.span.start.max(own.start)..history.span.end.min(own.end);
            if shared.is_empty() {
                let when = |trace: &Trace| format!("{} to {}", trace.label(Millis::ZERO), trace.label(trace.duration));
                let (own, loads) = (when(trace), when(&history.clock));
                return Err(Error::new(format!("{name} ({own}) shares no time with the rest (the load: {loads})"))
                    .fix("export the same time range for each, and check `--timezone`"));
            }
            (history.span, step) = (shared, step.max(trace.step));
        }
        let length = history.span.end - history.span.start;
        if length.0 / step.0 < FEWEST_SAMPLES {
            return Err(Error::new(format!(
                "{length} in steps of {step} is too short a history to fit and to test on"
            ))
            .fix(format!("export at least {FEWEST_SAMPLES} samples; a day with its peak and its night is best")));
        }
        if length.0 < history.clock.duration.0 / 10 * 9 {
            notes.warn(format!("the columns share only {length} of the load's {}", history.clock.duration));
        }
        let fitted = Millis::from_secs_f64(length.as_secs() * (1.0 - held_out)).floor_to(step).max(step);
        history.split = history.span.start + fitted;
        history.replicas = beside.replicas.as_ref().map(|trace| history.column(trace, 1.0));
        history.ready = beside.ready.as_ref().map(|trace| history.column(trace, 1.0));
        let health = [&beside.health.errors, &beside.health.latency, &beside.health.p99];
        [history.errors, history.latency, history.p99] =
            health.map(|column| column.as_ref().map(|(trace, scale)| history.column(trace, *scale)));
        Ok(history)
    }

    pub(super) fn column(&self, trace: &Trace, scale: f64) -> Column {
        let shares_clock = trace.start.is_some() == self.clock.start.is_some();
        Column::recorded(trace, if shares_clock { trace.zero - self.clock.zero } else { Millis::ZERO }, scale)
    }

    /// Drops the time before `start`, and holds out the same share of the rest.
    pub(super) fn begin_at(&mut self, start: Millis) {
        let share = (self.split - self.span.start).as_secs() / (self.span.end - self.span.start).as_secs();
        self.split = start + Millis::from_secs_f64(share * (self.span.end - start).as_secs()).floor_to(self.load.step);
        self.span.start = start;
    }

    pub(super) fn fitted(&self) -> Range<Millis> {
        self.span.start..self.split
    }

    pub(crate) fn held_out(&self) -> Range<Millis> {
        self.split..self.span.end
    }

    /// The pods that serve, as well as the history knows them.
    pub(super) fn serving(&self) -> Option<&Column> {
        self.ready.as_ref().or(self.replicas.as_ref())
    }

    pub(super) fn label(&self, time: Millis) -> String {
        self.clock.label(time)
    }

    /// Whether the load hardly moves in the time of the fit.
    pub(super) fn is_flat(&self) -> bool {
        let loads: Vec<f64> = self.load.samples(self.fitted()).map(|sample| sample.1).collect();
        // Means of twentieths, so that noise does not pass for movement.
        let parts = loads.chunks(loads.len().div_ceil(20).max(1));
        let means: Vec<f64> = parts.map(|part| mean(part.iter().copied())).collect();
        let ratio = |values: &[f64], share| quantile(values, 1.0 - share) / quantile(values, share);
        !(ratio(&means, 0.0) > 1.15 || ratio(&loads, 0.05) > 1.5)
    }
}

#[derive(Clone, Debug)]
pub(super) struct RecordedCpu {
    pub(super) cores: Column,
    pub(super) is_per_pod: bool,
    /// The sidecars' part of the recorded CPU.
    pub(super) sidecars: Costs,
}

impl RecordedCpu {
    pub(super) fn of_load(history: &RecordedHistory) -> Self {
        Self { cores: history.load.clone(), is_per_pod: false, sidecars: Costs::default() }
    }

    /// A value of `cores` as one pod's.
    pub(super) fn per_pod(&self, cores: f64, pods: f64) -> f64 {
        if self.is_per_pod { cores } else { cores / pods }
    }
}
