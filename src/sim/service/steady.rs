//! A service whose pods are all alike and keep up with their load, so that its metrics follow from the load alone.

use super::Service;
use crate::base::Millis;
use crate::controller::hpa::probe::steady;
use crate::controller::hpa::{Hpa, Observation, PodReading, PodStatus, Sample};
use crate::scenario::{Feed, MetricId};
use crate::sim::metrics::pod_value;
use crate::sim::observer::Observer;
use crate::sim::pods::{Group, Stage};
use crate::sim::serving::Flow;

impl Service<'_> {
    pub(in crate::sim) fn is_steady(&self) -> bool {
        let [group] = &self.pods.groups[..] else { return false };
        group.stage == Stage::Steady
            && group.count == self.owner.replicas
            && !group.holds_memory(&self.config.templates[group.template])
            && self.serving.flow_without_backlog(0.0).is_some()
            && self.config.feeds.iter().all(|feed| matches!(feed, Feed::Resource { .. }))
            && self.unreadable_until.iter().all(|until| *until <= self.clock)
    }

    /// Whether its pods keep up with this load, within their memory, and the HPA keeps their count.
    pub(in crate::sim) fn stays_steady_at(&self, load: f64, hpa: &Hpa) -> bool {
        let group = &self.pods.groups[0];
        let (pod, rate) = (&self.config.templates[group.template], load / f64::from(group.count));
        rate <= group.capacity
            && pod.memory_for(rate) <= pod.memory.limit
            && hpa.would_keep(self.clock, steady(self.replicas()), &AtRate { service: self, group, rate })
    }

    /// Reports the spans up to `end` as syncs of this `period` would end them. The meter keeps its readings, and they
    /// keep their age.
    pub(in crate::sim) fn skip_until(&mut self, end: Millis, period: Millis, observer: &mut dyn Observer) {
        self.pods.groups[0].meter.postpone(end - self.clock);
        let mut next_sync = self.clock + period;
        while self.clock < end {
            let (changes_at, load) = (self.load_changes.next_time(), self.serving.load());
            let change = if changes_at <= end { self.load_changes.next() } else { None };
            if change.is_some_and(|(_, new)| new == load) {
                continue;
            }
            let until = changes_at.min(end);
            while self.clock < until {
                let length = next_sync.min(until) - self.clock;
                let count = if length == period { (until - self.clock).0 / period.0 } else { 1 };
                let (seconds, to) = (length.as_secs(), self.clock + length * count);
                let first = self.span_until(self.clock + length, seconds, Flow::without_backlog(load, seconds));
                observer.on_equal_spans(&first, count);
                (self.clock, self.reported) = (to, to);
                if to >= next_sync {
                    next_sync = to + period;
                }
            }
            if let Some((_, new)) = change {
                self.set_load(new);
            }
        }
    }
}

/// What the HPA would see if each pod had been serving `rate` for long.
#[derive(Clone, Copy)]
struct AtRate<'s, 'a> {
    service: &'s Service<'a>,
    group: &'s Group,
    rate: f64,
}

impl Observation for AtRate<'_, '_> {
    fn pods(&self) -> impl Iterator<Item = PodStatus> {
        std::iter::once(self.group.status())
    }

    fn pod_readings(&self, metric: usize) -> impl Iterator<Item = PodReading> {
        let (Self { service, group, rate }, metric) = (*self, MetricId::of_hpa(metric));
        let pod = &service.config.templates[group.template];
        let cores = |container: usize| pod.containers[container].cores(false, rate, 0.0);
        let value = pod_value(&service.config.feeds[metric], pod, cores, pod.memory_for(rate));
        let sample = value.map(|value| Sample { value, time: service.clock, window: Millis::ZERO });
        std::iter::once(PodReading {
            status: group.status(),
            request: service.requests[group.template][metric],
            sample,
        })
    }

    fn total(&self, _metric: usize) -> Option<i64> {
        None
    }
}
