//! The terms that a load is summed from.

use super::Steps;
use crate::base::{Draws, Millis};
use std::collections::VecDeque;
use std::f64::consts::TAU;
use std::sync::Arc;

type Point = (Millis, f64);

#[derive(Clone, Debug)]
pub(crate) enum Shape {
    /// Constants, steps, points and traces, which change at their own times and are not sampled.
    Held {
        steps: Arc<Steps>,
        scale: f64,
    },
    /// Ramps and spikes, as straight lines between corners. The value is zero before the first and constant after the
    /// last.
    Lines(Vec<Point>),
    Wave {
        mean: f64,
        amplitude: f64,
        period: Millis,
        peak_at: Millis,
    },
    /// Rectangles that start at Poisson times and may overlap.
    Bursts {
        every: Millis,
        height: f64,
        length: Millis,
        draws: Draws,
    },
}

impl Shape {
    pub(crate) fn held(points: impl IntoIterator<Item = Point>) -> Self {
        Self::Held { steps: Arc::new(points.into_iter().collect()), scale: 1.0 }
    }

    /// Whether it is sampled at the load's resolution.
    pub(crate) fn is_smooth(&self) -> bool {
        matches!(self, Self::Lines(_) | Self::Wave { .. })
    }

    /// How often it changes within `duration`, beside being sampled.
    pub(super) fn own_changes(&self, duration: Millis) -> f64 {
        match self {
            Self::Held { steps, .. } => steps.points().partition_point(|point| point.0 < duration) as f64,
            Self::Lines(corners) => corners.len() as f64,
            Self::Wave { .. } => 0.0,
            Self::Bursts { every, .. } => 2.0 * (duration.0 / every.0) as f64,
        }
    }

    /// The largest size that it reaches; for bursts, that of one.
    pub(crate) fn extent(&self) -> f64 {
        let largest = |points: &[Point]| points.iter().fold(0.0, |largest: f64, point| largest.max(point.1.abs()));
        match self {
            Self::Held { steps, scale } => largest(steps.points()) * scale.abs(),
            Self::Lines(corners) => largest(corners),
            Self::Wave { mean, amplitude, .. } => mean.abs() + amplitude.abs(),
            Self::Bursts { height, .. } => height.abs(),
        }
    }
}

/// Walks one shape forward in time.
#[derive(Clone)]
pub(super) struct ShapeCursor<'a> {
    shape: &'a Shape,
    /// How many points or corners have been passed.
    passed: usize,
    bursts: Option<BurstState>,
    pub(super) value: f64,
    pub(super) next_change: Millis,
}

#[derive(Clone)]
struct BurstState {
    draws: Draws,
    next_start: Millis,
    ends: VecDeque<Millis>,
}

impl<'a> ShapeCursor<'a> {
    pub(super) fn new(shape: &'a Shape) -> Self {
        Self { shape, passed: 0, bursts: None, value: 0.0, next_change: Millis::ZERO }
    }

    /// Moves to `now`, which is its `next_change`.
    #[inline]
    pub(super) fn advance(&mut self, now: Millis, resolution: Millis) {
        let next_sample = || now.floor_to(resolution) + resolution;
        (self.value, self.next_change) = match self.shape {
            Shape::Held { steps, scale } => {
                let (last, next) = self.around(steps.points(), now);
                (last.map_or(0.0, |point| point.1 * scale), next.map_or(Millis::NEVER, |point| point.0))
            }
            Shape::Lines(corners) => match self.around(corners, now) {
                (Some((start, from)), Some((end, to))) if from != to => {
                    (from + (to - from) * ((now - start).0 as f64 / (end - start).0 as f64), next_sample().min(end))
                }
                (last, next) => (last.map_or(0.0, |corner| corner.1), next.map_or(Millis::NEVER, |corner| corner.0)),
            },
            Shape::Wave { mean, amplitude, period, peak_at } => {
                let turn = (now - *peak_at).0.rem_euclid(period.0) as f64 / period.0 as f64;
                (mean + amplitude * libm::cos(TAU * turn), next_sample())
            }
            Shape::Bursts { every, height, length, draws } => {
                let state = self.bursts.get_or_insert_with(|| BurstState::new(draws.clone(), *every));
                let next_change = state.advance(now, *every, *length);
                (height * state.ends.len() as f64, next_change)
            }
        };
    }

    /// The last point at or before `now`, and the one after.
    fn around(&mut self, points: &[Point], now: Millis) -> (Option<Point>, Option<Point>) {
        while points.get(self.passed).is_some_and(|point| point.0 <= now) {
            self.passed += 1;
        }
        (points[..self.passed].last().copied(), points.get(self.passed).copied())
    }
}

impl BurstState {
    fn new(mut draws: Draws, every: Millis) -> Self {
        Self { next_start: gap(&mut draws, every), draws, ends: VecDeque::new() }
    }

    /// Starts and ends the bursts that are due, and gives the time of the next change.
    fn advance(&mut self, now: Millis, every: Millis, length: Millis) -> Millis {
        while self.next_start <= now {
            self.ends.push_back(self.next_start + length);
            self.next_start += gap(&mut self.draws, every);
        }
        while self.ends.front().is_some_and(|end| *end <= now) {
            self.ends.pop_front();
        }
        self.ends.front().map_or(self.next_start, |end| self.next_start.min(*end))
    }
}

fn gap(draws: &mut Draws, mean: Millis) -> Millis {
    Millis::from_secs_f64(draws.exponential() * mean.as_secs())
}
