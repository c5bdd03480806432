//! Multiplicative noise with mean 1: the exponential of a first-order autoregressive process.

use crate::base::{Draws, Millis, log_normal};

#[derive(Clone, Debug)]
pub(crate) struct Noise {
    sigma: f64,
    /// How much of the last sample's deviation remains in the next.
    correlation_per_sample: f64,
    draws: Draws,
    /// A standard normal.
    state: f64,
}

impl Noise {
    /// `sigma` is the factor's deviation. Its correlation falls to 1/e after `correlation`.
    pub(crate) fn new(sigma: f64, correlation: Millis, resolution: Millis, mut draws: Draws) -> Self {
        let correlation_per_sample = libm::exp(-resolution.as_secs() / correlation.as_secs());
        Self { sigma, correlation_per_sample, state: draws.normal(), draws }
    }

    /// The factor for the next sample.
    pub(super) fn next_factor(&mut self) -> f64 {
        self.state = self.correlation_per_sample * self.state
            + (1.0 - self.correlation_per_sample * self.correlation_per_sample).sqrt() * self.draws.normal();
        log_normal(self.sigma, self.state)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::Purpose;

    #[test]
    fn the_factor_has_the_mean_deviation_and_correlation_asked_for() {
        let mut noise =
            Noise::new(0.2, Millis::from_secs(60), Millis::from_secs(15), Draws::new(1, "web", Purpose::Noise, 0));
        let deviations: Vec<f64> = (0..100_000).map(|_| noise.next_factor() - 1.0).collect();
        let moment =
            |lag: usize| deviations.iter().zip(&deviations[lag..]).map(|(a, b)| a * b).sum::<f64>() / 100_000.0;
        assert!((deviations.iter().sum::<f64>() / 100_000.0).abs() < 0.01);
        assert!((moment(0).sqrt() - 0.2).abs() < 0.01);
        assert!((moment(4) / moment(0) - (-1.0f64).exp()).abs() < 0.03);
    }
}
