//! The latencies of many requests, kept as a mixture of the distributions that they came from.

use crate::sim::{Latency, PERCENTILES, Span};
use std::sync::Arc;

/// Beyond this many parts, the most alike are joined.
const MOST_PARTS: usize = 4096;
/// A percentile is found to within this share of itself.
const PRECISION: f64 = 1e-4;

/// Each part's weight is a number of requests.
#[derive(Clone, Debug, Default)]
pub(crate) struct Latencies(Vec<Latency>);

impl Latencies {
    #[inline]
    pub(crate) fn add_served(&mut self, span: &Span<'_>) {
        for part in span.experience.map_or(&[][..], |experience| &experience.latencies) {
            self.add(part, span.flow.served);
        }
    }

    #[inline]
    pub(crate) fn extend(&mut self, other: &Self) {
        other.0.iter().for_each(|part| self.add(part, 1.0));
    }

    #[inline]
    fn add(&mut self, part: &Latency, times: f64) {
        let is_same =
            |known: &&mut Latency| Arc::ptr_eq(&known.distribution, &part.distribution) && known.delay == part.delay;
        match self.0.iter_mut().rev().take(4).find(is_same) {
            Some(known) => known.weight += part.weight * times,
            None => self.push(Latency { weight: part.weight * times, ..part.clone() }),
        }
    }

    fn push(&mut self, part: Latency) {
        self.0.push(part);
        if self.0.len() >= 2 * MOST_PARTS {
            self.compact();
        }
    }

    pub(crate) fn clear(&mut self) {
        self.0.clear();
    }

    /// Joins equal parts, and then ever less alike ones until there is room.
    #[cold]
    fn compact(&mut self) {
        let tail = |part: &Latency| part.percentile(PERCENTILES.len() - 1);
        self.0.sort_by(|a, b| tail(a).total_cmp(&tail(b)));
        let mut tolerance = 0.0;
        while tolerance == 0.0 || self.0.len() > MOST_PARTS {
            self.0.dedup_by(|later, kept| {
                let is_alike = tail(later) <= tail(kept) * (1.0 + tolerance);
                if is_alike {
                    if later.weight > kept.weight {
                        std::mem::swap(later, kept);
                    }
                    kept.weight += later.weight;
                }
                is_alike
            });
            tolerance = 2.0 * tolerance + PRECISION;
        }
    }

    /// The requests that took longer than so many seconds.
    #[inline]
    pub(crate) fn longer_than(&self, seconds: f64) -> f64 {
        self.0.iter().map(|part| part.longer_than(seconds)).sum()
    }

    /// Returns the [`PERCENTILES`] in seconds, or `None` if nothing was served.
    pub(crate) fn percentiles(&mut self) -> Option<[f64; 4]> {
        if self.0.len() > 64 {
            self.compact();
        }
        let all: f64 = self.0.iter().map(|part| part.weight).sum();
        (all > 0.0).then(|| std::array::from_fn(|which| self.percentile(which, all)))
    }

    /// Finds a percentile by bisection, since that of a mixture lies between those of its parts.
    fn percentile(&self, which: usize, all: f64) -> f64 {
        let each = self.0.iter().map(|part| part.percentile(which));
        let (mut low, mut high) = each.fold((f64::MAX, 0.0_f64), |(low, high), one| (low.min(one), high.max(one)));
        while high > low * (1.0 + PRECISION) + 1e-9 {
            let middle = (low + high) / 2.0;
            if self.longer_than(middle) > all * (1.0 - PERCENTILES[which]) { low = middle } else { high = middle }
        }
        (low + high) / 2.0
    }
}
