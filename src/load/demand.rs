//! Sums shapes and noise into the demand on one workload, or into the size of a cluster.

use super::shape::ShapeCursor;
use super::{Noise, Shape, Steps};
use crate::base::Millis;

/// A step function of time that never depends on the replica count.
#[derive(Clone, Debug)]
pub(crate) struct Load {
    pub(crate) shapes: Vec<Shape>,
    pub(crate) noise: Option<Noise>,
    /// How often smooth shapes and noise are sampled.
    pub(crate) resolution: Millis,
}

impl Load {
    /// The highest value that a load may have.
    pub(crate) const LIMIT: f64 = 1e12;

    pub(crate) fn of(shapes: Vec<Shape>) -> Self {
        Self { shapes, noise: None, resolution: Millis::from_secs(15) }
    }

    /// Whether anything in it is sampled at the resolution.
    pub(crate) fn is_smooth(&self) -> bool {
        self.noise.is_some() || self.shapes.iter().any(Shape::is_smooth)
    }

    /// The value at time zero, then each time at which it may change with the value from then on.
    pub(crate) fn changes(&self) -> Changes<'_> {
        Changes {
            shapes: self.shapes.iter().map(ShapeCursor::new).collect(),
            noise: self.noise.clone(),
            factor: 1.0,
            resolution: self.resolution,
            next: Millis::ZERO,
        }
    }

    /// About how many items [`Load::changes`] gives within `duration`, at most.
    pub(crate) fn most_changes(&self, duration: Millis) -> f64 {
        let samples = if self.is_smooth() { duration.0 / self.resolution.0 } else { 0 };
        samples as f64 + self.shapes.iter().map(|shape| shape.own_changes(duration)).sum::<f64>()
    }

    pub(crate) fn first(&self) -> f64 {
        self.changes().next().map_or(0.0, |(_, value)| value)
    }

    pub(crate) fn peak(&self, duration: Millis) -> f64 {
        self.until(duration).fold(0.0, |peak, (_, value)| peak.max(value))
    }

    /// The first time before `end` at which it is highest.
    pub(crate) fn busiest(&self, end: Millis) -> Millis {
        self.until(end)
            .reduce(|peak, other| if other.1 > peak.1 { other } else { peak })
            .map_or(Millis::ZERO, |it| it.0)
    }

    /// Returns the load multiplied by `factor`, up to `duration`.
    pub(crate) fn scaled(&self, factor: f64, duration: Millis) -> Self {
        let is_held = self.noise.is_none() && self.shapes.iter().all(|shape| matches!(shape, Shape::Held { .. }));
        let mut scaled = if is_held { self.clone() } else { self.sampled(duration) };
        for shape in &mut scaled.shapes {
            if let Shape::Held { scale, .. } = shape {
                *scale *= factor;
            }
        }
        scaled
    }

    /// Its values up to `duration`, and so many times them within `time`.
    pub(crate) fn scaled_during(&self, factor: f64, time: std::ops::Range<Millis>, duration: Millis) -> Self {
        let steps: Steps = self.until(duration).collect();
        let mut points = [steps.points(), &[time.start, time.end].map(|edge| (edge, steps.value_at(edge)))].concat();
        points.sort_by_key(|point| point.0);
        let scaled =
            points.into_iter().map(|(at, value)| (at, if time.contains(&at) { factor * value } else { value }));
        Self::of(vec![Shape::held(scaled)])
    }

    /// The same values up to `duration`, worked out once so that many runs can share them.
    pub(crate) fn sampled(&self, duration: Millis) -> Self {
        Self::of(vec![Shape::held(self.until(duration))])
    }

    fn until(&self, end: Millis) -> impl Iterator<Item = (Millis, f64)> {
        self.changes().take_while(move |(time, _)| *time < end)
    }
}

/// See [`Load::changes`].
#[derive(Clone)]
pub(crate) struct Changes<'a> {
    shapes: Vec<ShapeCursor<'a>>,
    noise: Option<Noise>,
    factor: f64,
    resolution: Millis,
    next: Millis,
}

impl Changes<'_> {
    /// The time of the next item; [`Millis::NEVER`] if there is none.
    pub(crate) fn next_time(&self) -> Millis {
        self.next
    }
}

impl Iterator for Changes<'_> {
    type Item = (Millis, f64);

    fn next(&mut self) -> Option<Self::Item> {
        let now = Some(self.next).filter(|next| *next < Millis::NEVER)?;
        let (mut sum, mut next) = (0.0, Millis::NEVER);
        for shape in &mut self.shapes {
            if shape.next_change <= now {
                shape.advance(now, self.resolution);
            }
            sum += shape.value;
            next = next.min(shape.next_change);
        }
        if let Some(noise) = &mut self.noise {
            let sampled_at = now.floor_to(self.resolution);
            if sampled_at == now {
                self.factor = noise.next_factor();
            }
            next = next.min(sampled_at + self.resolution);
        }
        self.next = next;
        Some((now, (sum * self.factor).clamp(0.0, Load::LIMIT)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::{Draws, Purpose};

    fn seconds(count: i64) -> Millis {
        Millis::from_secs(count)
    }

    fn listed(shapes: Vec<Shape>, end: i64) -> Vec<(i64, f64)> {
        Load::of(shapes).until(seconds(end)).map(|(time, value)| (time.0 / 1000, value)).collect()
    }

    #[test]
    fn a_ramp_is_sampled_on_the_grid_while_a_step_keeps_its_time() {
        let ramp = Shape::Lines(vec![(seconds(10), 0.0), (seconds(50), 400.0)]);
        let step = Shape::held([(seconds(20), 1.0)]);
        assert_eq!(
            listed(vec![ramp, step], 600),
            [(0, 0.0), (10, 0.0), (15, 50.0), (20, 51.0), (30, 201.0), (45, 351.0), (50, 401.0)]
        );
    }

    #[test]
    fn a_wave_peaks_when_told_and_the_sum_is_floored_at_zero() {
        let values =
            listed(vec![Shape::Wave { mean: 100.0, amplitude: 150.0, period: seconds(60), peak_at: seconds(15) }], 60);
        assert_eq!(values.iter().map(|(_, value)| value.round()).collect::<Vec<_>>(), [100.0, 250.0, 100.0, 0.0]);
    }

    #[test]
    fn bursts_average_height_times_length_over_spacing() {
        let draws = Draws::new(3, "web", Purpose::Bursts, 0);
        let values =
            listed(vec![Shape::Bursts { every: seconds(600), height: 100.0, length: seconds(300), draws }], 6_000_000);
        let area: f64 = values.windows(2).map(|pair| pair[0].1 * (pair[1].0 - pair[0].0) as f64).sum();
        assert!((area / 6e6 - 50.0).abs() < 2.0, "{area}");
        assert!(values.iter().any(|(_, value)| *value >= 200.0), "bursts overlap");
    }
}
