//! One series as Prometheus scrapes it, and `rate()` as `promql/functions.go` extrapolates it.

use crate::base::Millis;
use crate::k8s::vllm::OverTime;
use crate::scenario::Pipeline;
use std::collections::VecDeque;

const MOST_SMOOTHED_SAMPLES: i64 = 1000;

/// A counter is kept as its increases between scrapes. Pods of different ages then end up with equal series, so that
/// their groups can be merged.
#[derive(Clone, Debug, Default, PartialEq)]
pub(in crate::sim) struct ScrapedSeries {
    last_scrape: Option<Millis>,
    gauge: f64,
    /// The latest samples of a gauge that a query smooths over time.
    recent: VecDeque<f64>,
    /// The amount counted since the last scrape.
    unscraped: f64,
    increases: VecDeque<f64>,
    /// The counter's value before the oldest increase. It is infinite once the series is older than the window.
    first_value: f64,
}

impl ScrapedSeries {
    pub(in crate::sim) fn count(&mut self, amount: f64) {
        self.unscraped += amount;
    }

    pub(in crate::sim) fn scrape(&mut self, now: Millis, gauge: f64, pipeline: &Pipeline) {
        let increase = std::mem::take(&mut self.unscraped);
        match self.last_scrape.replace(now) {
            None => self.first_value = increase,
            Some(_) => self.increases.push_back(increase),
        }
        if pipeline.scrape_interval * self.increases.len() as i64 > pipeline.rate_window {
            self.increases.pop_front();
            self.first_value = f64::INFINITY;
        }
        self.gauge = gauge;
    }

    /// Replaces the gauge that was just scraped by a function of the samples in a window.
    pub(in crate::sim) fn smooth_gauge(&mut self, over_time: OverTime, pipeline: &Pipeline) {
        let (OverTime::Mean(window) | OverTime::Max(window)) = over_time;
        self.recent.push_front(self.gauge);
        self.recent.truncate((window.0 / pipeline.scrape_interval.0).clamp(1, MOST_SMOOTHED_SAMPLES) as usize);
        self.gauge = match over_time {
            OverTime::Mean(_) => self.recent.iter().sum::<f64>() / self.recent.len() as f64,
            OverTime::Max(_) => self.recent.iter().copied().fold(self.gauge, |max, it| if it > max { it } else { max }),
        };
    }

    /// The gauge at the last scrape.
    pub(in crate::sim) fn gauge(&self) -> Option<f64> {
        self.last_scrape.map(|_| self.gauge)
    }

    /// Returns `rate()` over the window that ends `now`. That needs two samples in the window.
    pub(in crate::sim) fn rate(&self, now: Millis, pipeline: &Pipeline) -> Option<f64> {
        let Pipeline { scrape_interval, rate_window, .. } = *pipeline;
        let tail = now - self.last_scrape?;
        // The window is open at its start.
        let fitting = usize::try_from(((rate_window - tail).0 - 1).div_euclid(scrape_interval.0)).ok()?;
        let steps = Some(fitting.min(self.increases.len())).filter(|steps| *steps > 0)?;
        let earlier = self.increases.len() - steps;
        let increase: f64 = self.increases.range(earlier..).sum();
        let first_value = self.first_value + self.increases.range(..earlier).sum::<f64>();

        let (gap, tail, window) = (scrape_interval.as_secs(), tail.as_secs(), rate_window.as_secs());
        let span = gap * steps as f64;
        let mut head = window - tail - span;
        if head >= 1.1 * gap {
            head = gap / 2.0;
        }
        if increase > 0.0 {
            // A counter is not extrapolated to before it was zero.
            head = head.min(span * first_value / increase);
        }
        Some(increase * (span + head + tail) / span / window)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The rate of a pod that has served 10 requests a second since second 0, scraped at 10, 40, ...
    fn rate_at(second: i64) -> Option<f64> {
        let seconds = Millis::from_secs;
        let pipeline = Pipeline {
            resolution: seconds(15),
            metrics_server_offset: Millis::ZERO,
            scrape_interval: seconds(30),
            prometheus_offset: Millis::ZERO,
            rate_window: seconds(120),
        };
        let mut series = ScrapedSeries::default();
        for scrape in (10..=second).step_by(30) {
            series.count(if scrape == 10 { 100.0 } else { 300.0 });
            series.scrape(seconds(scrape), 0.0, &pipeline);
        }
        series.rate(seconds(second), &pipeline).map(|rate| (rate * 1e9).round() / 1e9)
    }

    #[test]
    fn a_new_pod_is_missing_then_under_reported_by_its_age_over_the_window() {
        assert_eq!([5, 39, 48, 90, 120, 1000].map(rate_at), [None, None, Some(4.0), Some(7.5), Some(10.0), Some(10.0)]);
    }
}
