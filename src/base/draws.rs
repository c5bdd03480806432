//! Random draws, keyed so that a change in one place shifts no draw elsewhere.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

/// What a stream of draws is for. The numbers are part of every seeded result.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Purpose {
    Noise = 1,
    Bursts = 2,
    ScrapeOffset = 3,
    StartupSpread = 4,
    /// Ties among nodes and among waiting pods, and the phase of Karpenter's loop.
    Nodes = 5,
    BatchSize = 9,
}

/// A stream of random numbers that is the same on every platform.
#[derive(Clone, Debug)]
pub(crate) struct Draws(Xoshiro256PlusPlus);

impl Draws {
    pub(crate) fn new(seed: u64, service: &str, purpose: Purpose, ordinal: u64) -> Self {
        // FNV-1a, since the standard library's hasher may change between releases.
        let words = [seed, purpose as u64, ordinal];
        let bytes = words.iter().flat_map(|word| word.to_le_bytes()).chain(service.bytes());
        let key =
            bytes.fold(0xcbf2_9ce4_8422_2325, |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3));
        Self(Xoshiro256PlusPlus::seed_from_u64(key))
    }

    /// Uniform in [0, 1).
    pub(crate) fn uniform(&mut self) -> f64 {
        self.0.random()
    }

    /// One of the numbers from 0 to `count` - 1. `count` is not zero.
    pub(crate) fn below(&mut self, count: usize) -> usize {
        (self.uniform() * count as f64) as usize
    }

    /// Normal, with mean 0 and deviation 1.
    pub(crate) fn normal(&mut self) -> f64 {
        self.0.sample(StandardNormal)
    }

    /// Log-normal, with mean 1 and deviation `sigma`.
    pub(crate) fn factor(&mut self, sigma: f64) -> f64 {
        log_normal(sigma, self.normal())
    }

    /// Exponential with mean 1, through `libm` because platform logarithms differ in the last bit.
    pub(crate) fn exponential(&mut self) -> f64 {
        -libm::log(1.0 - self.uniform())
    }
}

/// Turns a standard normal into a factor with mean 1 and deviation `sigma`.
pub(crate) fn log_normal(sigma: f64, normal: f64) -> f64 {
    let log_sigma = libm::log1p(sigma * sigma).sqrt();
    libm::exp(log_sigma * (normal - log_sigma / 2.0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_seed_means_the_same_in_every_release() {
        // FNV-1a, SplitMix64 and xoshiro256++, worked out from their definitions.
        assert_eq!(Draws::new(1, "web", Purpose::Noise, 0).uniform(), 0.11269187012739568);
    }

    #[test]
    fn each_part_of_the_key_gives_another_stream() {
        let first = |seed, service, purpose, ordinal| Draws::new(seed, service, purpose, ordinal).uniform();
        let base = first(1, "web", Purpose::Noise, 0);
        assert_eq!(base, first(1, "web", Purpose::Noise, 0));
        for other in [
            first(2, "web", Purpose::Noise, 0),
            first(1, "api", Purpose::Noise, 0),
            first(1, "web", Purpose::Bursts, 0),
            first(1, "web", Purpose::Noise, 1),
        ] {
            assert_ne!(base, other);
        }
    }
}
