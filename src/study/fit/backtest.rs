//! The model against the recording, on the time that no fit has seen.

use super::history::RecordedCpu;
use super::model::Model;
use super::{Column, RecordedHistory};
use crate::base::{Millis, Notes};
use crate::load::Steps;
use crate::study::statistics::{mean, quantile};
use std::ops::Range;

/// A model is close if it is off by no more than this share of the recorded mean.
const CLOSE: f64 = 0.1;

/// One quantity as it was and as the model has it.
#[derive(Debug)]
pub(crate) struct Backtest {
    pub(crate) recorded: Option<Column>,
    pub(crate) simulated: Column,
    pub(crate) score: Option<Score>,
}

/// Mean absolute errors in the time that was held out.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Score {
    pub(crate) error: f64,
    /// The best constant for the time of the fit: its median.
    pub(crate) constant: f64,
    pub(crate) constant_error: f64,
    pub(crate) recorded_mean: f64,
    /// The part of the time held out that has recorded values.
    pub(crate) tested: Millis,
    /// Over the time of the fit too.
    pub(crate) whole_error: f64,
}

impl Score {
    /// The largest error of a model that is close.
    pub(crate) fn allowed_error(self) -> f64 {
        CLOSE * self.recorded_mean
    }

    pub(crate) fn is_close(self) -> bool {
        self.error <= self.allowed_error()
    }

    pub(crate) fn is_convincing(self) -> bool {
        self.is_close() && self.error < self.constant_error
    }
}

impl Backtest {
    pub(super) fn new(recorded: Option<Column>, simulated: Column, history: &RecordedHistory) -> Self {
        let score = recorded.as_ref().and_then(|recorded| {
            let pairs = |time: Range<Millis>| -> Vec<(f64, f64)> {
                recorded.samples(time).filter_map(|(time, value)| Some((value, simulated.at(time)?))).collect()
            };
            let seen: Vec<f64> = recorded.samples(history.fitted()).map(|sample| sample.1).collect();
            let (constant, unseen) = (quantile(&seen, 0.5), pairs(history.held_out()));
            let score = Score {
                error: mean(unseen.iter().map(|(was, simulated)| (was - simulated).abs())),
                constant,
                constant_error: mean(unseen.iter().map(|(was, _)| (was - constant).abs())),
                recorded_mean: mean(unseen.iter().map(|pair| pair.0)),
                tested: (recorded.stride(&history.held_out()) * unseen.len() as i64)
                    .min(history.span.end - history.split),
                whole_error: mean(pairs(history.span.clone()).iter().map(|(was, simulated)| (was - simulated).abs())),
            };
            score.constant_error.is_finite().then_some(score)
        });
        Self { recorded, simulated, score }
    }
}

/// The CPU of all pods: as recorded, and as the costs make it of the load on the simulated pods.
pub(super) fn cpu(recorded: &RecordedCpu, ready: &Column, history: &RecordedHistory, model: &Model) -> Backtest {
    let step = recorded.cores.stride(&history.span);
    let column = |value: &dyn Fn(Millis) -> Option<f64>| {
        let values = recorded.cores.times(history.span.clone()).map(|time| (time, value(time).unwrap_or(f64::NAN)));
        Column::computed(
            std::iter::once((Millis::ZERO, f64::NAN)).chain(values).collect::<Steps>(),
            history.span.end,
            step,
        )
    };
    let pods = |time| if recorded.is_per_pod { history.serving()?.at(time) } else { Some(1.0) };
    let total = column(&|time| Some(recorded.cores.at(time)? * pods(time)?));
    let simulated = column(&|time| {
        let pods = ready.at(time)?;
        let rate = (history.load.mean(time..time + step)? / pods.max(1.0)).min(model.pod().capacity(false));
        Some(pods * (model.costs().at(rate) + recorded.sidecars.at(rate)))
    });
    Backtest::new(Some(total), simulated, history)
}

pub(super) fn warn_of_weak_test(replicas: &Backtest, history: &RecordedHistory, notes: &mut Notes) {
    let Some(recorded) = &replicas.recorded else { return };
    if replicas.score.is_none() {
        notes.warn("the time that was held out has no recorded replicas, so nothing was tested");
    } else if recorded.is_constant(history.held_out()) {
        notes.warn("the replicas never move in the time that was held out, so it tests little; see --holdout and --to");
    }
}
