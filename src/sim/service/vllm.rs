//! The values of queries on vLLM's metrics.

use super::Service;
use crate::k8s::vllm::{Measure, OverPods, Query};
use crate::sim::pods::Group;

impl Service<'_> {
    /// Only Ready pods have series. The result is NaN where the autoscaler gets none or several, and fails.
    pub(super) fn vllm_value(&self, query: &Query) -> f64 {
        let (mut sum, mut max, ready) = (0.0, 0.0_f64, self.pods.counts.ready);
        for group in self.pods.groups.iter().filter(|group| group.is_ready()) {
            let value = self.vllm_value_of_one_pod(query, group);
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

    pub(super) fn vllm_value_of_one_pod(&self, query: &Query, group: &Group) -> f64 {
        query.value(|measure| match self.serving.reported(group.batch.as_deref(), measure) {
            Some(value) => value,
            // A workload without `llm` may read only these two.
            None if measure == Measure::Waiting => self.serving.queued() / f64::from(self.pods.counts.ready),
            None => self.rate_of(group),
        })
    }
}
