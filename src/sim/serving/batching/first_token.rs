//! The distribution of the time to the first token: a wait for a slot, and then a log-normal time.

use super::batch::Batch;
use crate::sim::serving::distribution::{Distribution, rounded};
use crate::sim::serving::experience::Latency;
use std::collections::BTreeMap;
use std::sync::Arc;

/// The standard deviation over the median that is left with equal prompts and even arrivals, as in benchmarks.
const LEAST_SPREAD: f64 = 0.1;
/// The 95th percentile of a normal distribution, in standard deviations.
const SCORE_OF_P95: f64 = 1.645;
/// Shapes and medians are rounded, so that a run needs few distributions.
const SHAPE_STEP: f64 = 0.05;
const MEDIAN_BITS: u32 = 6;
const WAIT_BITS: u32 = 7;
/// An exponential wait in four parts, each with its share and its mean as a multiple of the whole mean.
const EXPONENTIAL: [(f64, f64); 4] = [(0.5, 0.307), (0.3, 1.082), (0.17, 2.275), (0.03, 4.507)];

#[derive(Debug, Default)]
pub(super) struct FirstTokens {
    /// By the number of shape steps, with a median of one second.
    shapes: BTreeMap<u32, Distribution>,
    /// By the shape and the bits of the median.
    known: BTreeMap<(u32, u64), Arc<Distribution>>,
}

impl FirstTokens {
    /// Adds `served` requests that joined a batch of `running` after a `wait` in the backlog.
    pub(super) fn add(
        &mut self,
        latencies: &mut Vec<Latency>,
        served: f64,
        batch: &Batch,
        running: f64,
        (wait, timeout): (f64, f64),
    ) {
        let distribution = self.with_a_slot(batch, running);
        let mut add = |share: f64, wait: f64| {
            let delay = rounded(wait.min(timeout), WAIT_BITS);
            latencies.push(Latency { weight: share * served, distribution: distribution.clone(), delay });
        };
        let chance = batch.chance;
        if chance.share < 1e-4 || wait >= chance.seconds {
            return add(1.0, wait);
        }
        add(1.0 - chance.share, wait);
        for (share, multiple) in EXPONENTIAL {
            add(share * chance.share, wait + multiple * (chance.seconds - wait) / chance.share);
        }
    }

    /// The median is the fitted one. The spread comes from the prompts' lengths, and from waiting for other prompts.
    fn with_a_slot(&mut self, batch: &Batch, running: f64) -> Arc<Distribution> {
        let (curve, variation) = (&batch.curve, batch.server.variation);
        let (median, prompt) = (curve.first_token_seconds(running), curve.prompt_seconds);
        // This is the wait of Pollaczek and Khinchine, at a server that only computes prompts.
        let busy = (curve.finish_rate(running) * prompt).min(0.9);
        let wait_if_busy = prompt * (1.0 + variation * variation) / (2.0 * (1.0 - busy));
        let variance = (LEAST_SPREAD * median).powi(2)
            + (variation * prompt).powi(2)
            + busy * (2.0 - busy) * wait_if_busy * wait_if_busy;
        let p95 = median + busy * wait_if_busy + 2.0 * variance.sqrt();
        let shape = (libm::log(p95 / median) / SCORE_OF_P95 / SHAPE_STEP).round() as u32;

        let (median, shapes) = (rounded(median, MEDIAN_BITS), &mut self.shapes);
        let known = self.known.entry((shape, median.to_bits())).or_insert_with(|| {
            let log_normal = || Distribution::with_median_of_one(f64::from(shape) * SHAPE_STEP);
            Arc::new(shapes.entry(shape).or_insert_with(log_normal).scaled(median))
        });
        known.clone()
    }
}
