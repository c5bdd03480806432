//! The replicas that a workload has after its first load has lasted for long.

use super::{Feed, MetricId, ServicePlan, pods_for};
use crate::base::Millis;
use crate::k8s::hpa::{Metric, Target};

impl ServicePlan {
    /// `None` without an HPA.
    pub(super) fn settled_replicas(&self) -> Option<i32> {
        let (config, first_load) = (&self.config, self.load.first());
        let hpa = config.scalers.hpa.as_ref()?;
        let keda = config.scalers.keda.as_ref();
        let first_value = |feed: &Feed| {
            let Feed::Signal(feed) = feed else { return None };
            Some(
                feed.signal.scheduled_value(Millis::ZERO).or(feed.signal.is_counter().then_some(first_load))?
                    * feed.scale,
            )
        };
        let asked = |(metric, feed): (&Metric, &Feed)| {
            let value = match feed {
                Feed::Formula(formula) => {
                    formula.metric(&|input| first_value(&config.feeds[MetricId::of_trigger(input)]).or(Some(0.0)))?
                }
                _ => first_value(feed)?,
            };
            match metric.target {
                Target::AverageValue(target) => Some(pods_for(value, target.as_f64())),
                // More pods do not lower a total, so above its target it settles at the maximum.
                Target::Value(target) => (value > target.as_f64()).then_some(hpa.max_replicas),
                _ => None,
            }
        };
        let by_metric = hpa.metrics.iter().zip(&config.feeds).filter_map(asked);
        let mut for_the_load = pods_for(first_load, config.load_per_pod());
        if let Some(topic) = config.serving.topic.filter(|_| for_the_load > 0) {
            // A consumer holds whole partitions, and at least one.
            let share_of_one = config.load_per_pod() / first_load * (1.0 + 1e-12);
            let held = ((f64::from(topic.partitions) * share_of_one) as u32).max(1);
            for_the_load = i32::try_from(topic.partitions.div_ceil(held)).unwrap_or(i32::MAX);
        }
        let replicas = by_metric.fold(for_the_load, i32::max);
        let can_sleep = config.feeds.iter().any(|feed| matches!(feed, Feed::Signal(_)));
        let patched = config.patched_bounds(Millis::ZERO).map(|(bounds, _)| (bounds.min, bounds.max));
        let (min, max) = patched.unwrap_or((hpa.min_replicas, hpa.max_replicas));
        Some(match keda {
            Some(keda) if replicas == 0 && can_sleep && !keda.overrides.is_forced_active => keda.fewest_replicas(),
            _ => replicas.clamp(min, max),
        })
    }
}
