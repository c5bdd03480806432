//! The load on a pod at which the HPA adds another.

use super::{Feed, ServiceConfig, Signal, SignalFeed};
use crate::k8s::Resource;

impl ServiceConfig {
    /// The load on each pod at which the HPA adds one. `None` if no metric rises with a pod's load.
    pub(crate) fn load_at_scale_up(&self, tolerance: f64) -> Option<f64> {
        if let Some(llm) = &self.pod().llm {
            // A batch grows faster than its load, so the tolerance is applied to the metric.
            let rates = self.scalers.metrics().iter().zip(&self.feeds).filter_map(|(metric, feed)| {
                let Feed::Signal(SignalFeed { signal: Signal::Vllm(query), scale, .. }) = feed else { return None };
                let level = (1.0 + tolerance) * query.level_of_one_pod(metric.target)? / scale;
                Some(llm.mean_curve().rate_at(query, level).unwrap_or(self.pod().capacity(false)))
            });
            return rates.chain(self.load_at_scale_up_by_rate(tolerance)).reduce(f64::min);
        }
        self.load_at_scale_up_by_rate(tolerance)
    }

    /// The same for the metrics that rise in a straight line with the load.
    fn load_at_scale_up_by_rate(&self, tolerance: f64) -> Option<f64> {
        let counts_requests = self.feeds.iter().any(|feed| {
            matches!(feed, Feed::Signal(feed) if feed.signal.is_counter() || matches!(feed.signal, Signal::InFlight))
        });
        // The tolerance applies to idle CPU too, which makes it a larger share of the load.
        let idle_as_load =
            self.cpu_at_target().map(|cpu| if cpu.per_request > 0.0 { cpu.idle / cpu.per_request } else { 0.0 });
        (counts_requests || idle_as_load.is_some())
            .then(|| (1.0 + tolerance) * self.load_per_pod() + tolerance * idle_as_load.unwrap_or(0.0))
    }

    /// What the HPA's first metric on CPU counts of one pod.
    pub(crate) fn cpu_at_target(&self) -> Option<CountedCpu> {
        let (pod, hpa) = (self.pod(), self.scalers.hpa.as_ref()?);
        let (_, container, target) = hpa.resource_metrics().find(|(resource, ..)| **resource == Resource::Cpu)?;
        Some(CountedCpu {
            target: pod.use_at_target(&Resource::Cpu, container, target)?,
            idle: pod.counted(container).map(|(_, it)| it.idle_cpu).sum(),
            per_request: pod.counted(container).map(|(_, it)| it.cpu_per_request).sum(),
        })
    }
}

/// In cores.
#[derive(Clone, Copy, Debug)]
pub(crate) struct CountedCpu {
    pub(crate) target: f64,
    pub(crate) idle: f64,
    per_request: f64,
}
