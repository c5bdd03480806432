//! An HPA's bounds over a run in which CronJobs patch them, and the minimum that any schedule gives.

use super::{Feed, ServiceConfig, Signal, TimedBounds};
use crate::base::Millis;
use crate::load::Steps;
use std::sync::Arc;

impl ServiceConfig {
    /// The bounds that CronJobs have left at `time`, and when they next change. `None` if no CronJob patches the HPA.
    pub(crate) fn patched_bounds(&self, time: Millis) -> Option<(TimedBounds, Millis)> {
        let all = &self.scalers.patched_bounds;
        let (past, coming) = all.split_at(all.partition_point(|it| it.at <= time));
        Some((*past.last()?, coming.first().map_or(Millis::NEVER, |next| next.at)))
    }

    fn cron_triggers(&self) -> impl Iterator<Item = &Steps> {
        self.feeds.iter().filter_map(|feed| match feed {
            Feed::Signal(feed) => {
                if let Signal::Cron(steps) = &feed.signal {
                    Some(&**steps)
                } else {
                    None
                }
            }
            _ => None,
        })
    }

    pub(crate) fn follows_the_clock(&self) -> bool {
        !self.scalers.patched_bounds.is_empty() || self.cron_triggers().next().is_some()
    }

    /// The minimum over time. `None` without a schedule, and where a formula decides what a cron trigger means.
    pub(crate) fn scheduled_minimum(&self) -> Option<Steps> {
        let Some(keda) = &self.scalers.keda else {
            let steps = self.scalers.patched_bounds.iter().map(|it| (it.at, f64::from(it.min)));
            return self.follows_the_clock().then(|| steps.collect());
        };
        let mut times: Vec<_> = self.cron_triggers().flat_map(Steps::points).map(|(time, _)| *time).collect();
        times.sort_unstable();
        let asked = |time| self.cron_triggers().map(|it| it.value_at(time)).fold(keda.min_replicas.into(), f64::max);
        let steps = times.iter().map(|time| (*time, asked(*time).min(keda.hpa.max_replicas.into())));
        (!times.is_empty() && keda.formula().is_none()).then(|| steps.collect())
    }

    /// Its schedule stays for ever as it is at `time`.
    pub(super) fn stop_the_clock(&mut self, time: Millis) {
        let bounds = self.patched_bounds(time).map(|(bounds, _)| TimedBounds { at: Millis::ZERO, ..bounds });
        self.scalers.patched_bounds = bounds.into_iter().collect();
        for (_, feed) in self.feeds.entries_mut() {
            if let Feed::Signal(feed) = feed
                && let Signal::Cron(steps) = &mut feed.signal
            {
                *steps = Arc::new(Steps::from_iter([(Millis::ZERO, steps.value_at(time))]));
            }
        }
    }
}
