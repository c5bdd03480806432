//! A straight line through samples in time order, when both of their coordinates are noisy.

use crate::study::statistics::mean;

/// Residuals are autocorrelated, so standard errors are taken over this many blocks of samples.
const BLOCKS: usize = 20;

#[derive(Clone, Copy, Debug)]
pub(super) struct Line {
    pub(super) slope: f64,
    pub(super) mean_x: f64,
    pub(super) mean_y: f64,
    /// The standard error of the slope.
    pub(super) slope_error: f64,
    /// The standard error of `mean_y`, given the slope.
    pub(super) level_error: f64,
    /// The standard deviation of x over its mean.
    pub(super) spread: f64,
}

impl Line {
    /// Noise in x flattens a least-squares line. A sample's neighbours share its true x but not its
    /// noise, so where they follow it closely they serve as an instrumental variable.
    pub(super) fn through(points: &[(f64, f64)]) -> Self {
        let count = points.len();
        let (mean_x, mean_y) = (mean(points.iter().map(|p| p.0)), mean(points.iter().map(|p| p.1)));
        let centred_x: Vec<f64> = points.iter().map(|point| point.0 - mean_x).collect();
        let around = |k: usize| mean([k.wrapping_sub(2), k + 2].into_iter().filter_map(|k| centred_x.get(k).copied()));
        let centre = mean((0..count).map(around));
        let neighbours: Vec<f64> = (0..count).map(|k| around(k) - centre).collect();
        let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
        let correlation =
            dot(&centred_x, &neighbours) / (dot(&centred_x, &centred_x) * dot(&neighbours, &neighbours)).sqrt();
        let instrument = if correlation > 0.5 { &neighbours } else { &centred_x };

        let centred_y: Vec<f64> = points.iter().map(|point| point.1 - mean_y).collect();
        let instrument_dot_x = dot(instrument, &centred_x);
        let spread = (dot(&centred_x, &centred_x) / count as f64).sqrt() / mean_x;
        let x_varies = spread > 1e-6;
        let slope = if x_varies { dot(instrument, &centred_y) / instrument_dot_x } else { 0.0 };
        let residuals: Vec<f64> = centred_y.iter().zip(&centred_x).map(|(y, x)| y - slope * x).collect();
        let length = count.div_ceil(BLOCKS).max(1);
        let error = |weights: &[f64]| {
            let blocks = weights.chunks(length).zip(residuals.chunks(length));
            blocks.map(|(weights, residuals)| dot(weights, residuals).powi(2)).sum::<f64>().sqrt()
        };
        // Without an instrument, the flattening may be as large as the gap to the line of x on y.
        let flattening = match correlation > 0.5 || slope <= 0.0 {
            true => 0.0,
            false => dot(&centred_y, &centred_y) / dot(&centred_y, &centred_x) - slope,
        };
        Self {
            slope,
            mean_x,
            mean_y,
            slope_error: if x_varies { error(instrument) / instrument_dot_x + flattening / 2.0 } else { f64::INFINITY },
            level_error: error(&vec![1.0; count]) / count as f64,
            spread,
        }
    }

    pub(super) fn at(&self, x: f64) -> f64 {
        self.mean_y + self.slope * (x - self.mean_x)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use rand::rngs::Xoshiro256PlusPlus;
    use rand::{RngExt, SeedableRng};

    #[test]
    fn noise_in_x_does_not_flatten_the_line() {
        // The noise has a third of the wave's variance, so least squares would find a slope of 2.25.
        let mut noise = Xoshiro256PlusPlus::seed_from_u64(1);
        let truths = (0..4000).map(|k| 10.0 + libm::sin(f64::from(k) / 50.0));
        let points: Vec<_> = truths.map(|x| (x + noise.random_range(-0.7..0.7), 3.0 * x + 5.0)).collect();
        let line = Line::through(&points);
        assert!((line.slope - 3.0).abs() < 0.1 && (line.slope - 3.0).abs() < 3.0 * line.slope_error, "{line:?}");
    }

    #[test]
    fn one_value_of_x_says_nothing_of_the_slope() {
        assert_eq!(Line::through(&[(0.1, 1.0), (0.1, 2.0), (0.1, 3.0)]).slope_error, f64::INFINITY);
    }
}
