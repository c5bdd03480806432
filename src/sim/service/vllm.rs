//! The values of queries on vLLM's metrics.

use super::Service;
use crate::base::{Draws, Purpose};
use crate::k8s::vllm::{Measure, OverPods, Query};
use crate::scenario::{MetricId, Pipeline};
use crate::sim::pods::Group;

impl Service<'_> {
    /// A gauge is sampled at an instant, when chance has made the batches larger or smaller than their mean. That
    /// matters, since the HPA keeps the highest count of its scale-down window.
    #[inline(never)]
    pub(super) fn scrape_vllm(&mut self, metric: MetricId, query: &Query, per_pod: bool, pipeline: &Pipeline) {
        let deviations = self.deviations_by_chance(query);
        if !per_pod {
            let value = self.vllm_value(query, deviations);
            self.series[metric].scrape(self.clock, value, pipeline);
            query.over_time.into_iter().for_each(|over_time| self.series[metric].smooth_gauge(over_time, pipeline));
            return;
        }
        for index in 0..self.pods.groups.len() {
            if self.pods.groups[index].is_ready() {
                let own = self.vllm_value_of_one_pod(query, &self.pods.groups[index], deviations);
                self.pods.groups[index].series_of(metric, &self.config.feeds).scrape(self.clock, own, pipeline);
            }
        }
    }

    /// How many of one batch's standard deviations the mean batch, or the largest, lies above its expected size now.
    fn deviations_by_chance(&self, query: &Query) -> f64 {
        if !self.config.pod().llm.as_ref().is_some_and(|llm| llm.has_smooth_load) || self.clock.0 < 0 {
            return 0.0;
        }
        let (name, pods) = (&self.plan.services[self.index].name, f64::from(self.pods.counts.ready.max(1)));
        let of_mean = Draws::new(self.plan.seed, name, Purpose::BatchSize, self.clock.0.unsigned_abs()).normal();
        // The largest of n normal draws is near this, from 2 to 100 draws.
        let of_largest = (1.45 * libm::log(pods).sqrt() - 0.65).max(0.0);
        of_mean / pods.sqrt() + if query.over_pods == OverPods::Max { of_largest } else { 0.0 }
    }

    /// Only Ready pods have series. The result is NaN where the autoscaler gets none or several, and fails.
    pub(super) fn vllm_value(&self, query: &Query, deviations: f64) -> f64 {
        let (mut sum, mut max, ready) = (0.0, 0.0_f64, self.pods.counts.ready);
        for group in self.pods.groups.iter().filter(|group| group.is_ready()) {
            let value = self.vllm_value_of_one_pod(query, group, deviations);
            sum += f64::from(group.count) * value;
            max = max.max(value);
        }
        match query.over_pods {
            // KEDA reads an empty answer as zero.
            _ if ready == 0 && self.config.scalers.keda.is_none() => f64::NAN,
            OverPods::Each if ready > 1 => f64::NAN,
            OverPods::Sum | OverPods::Each => sum,
            OverPods::Mean => sum / f64::from(ready.max(1)),
            OverPods::Max => max,
        }
    }

    pub(super) fn vllm_value_of_one_pod(&self, query: &Query, group: &Group, deviations: f64) -> f64 {
        query.value(|measure| match self.serving.reported(group.batch.as_deref(), measure, deviations) {
            Some(value) => value,
            // A workload without `llm` may read only these two.
            None if measure == Measure::Waiting => self.serving.queued() / f64::from(self.pods.counts.ready),
            None => self.rate_of(group),
        })
    }
}
