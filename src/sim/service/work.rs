//! Turns served requests into the CPU, the memory and the counters that metrics read.

use super::Service;
use crate::scenario::{Feed, ServiceConfig, Signal, UNLIMITED};
use crate::sim::pods::Group;
use crate::sim::serving::{Flow, Serving, WorkRates};

/// What one pod did in an interval. It first works off a backlog at its capacity, and then serves `rate`.
struct PodWork {
    from_backlog: f64,
    rate: f64,
    seconds_at_rate: f64,
    /// The cores that its application would burn on rejections, if its ceiling allowed.
    rejection_cores: f64,
}

/// Returns the requests a second that one pod of the group works through now.
#[inline]
pub(super) fn rate_of(group: &Group, serving: &Serving) -> f64 {
    match &group.own_queue {
        Some(own) => own.queue.rates_at(serving.attempts()).worked,
        None => group.rate_given(serving.share_now()),
    }
}

/// Adds one interval's work to the CPU and the memory of each pod in the group.
#[inline(always)]
fn account(group: &mut Group, config: &ServiceConfig, seconds: f64, work: PodWork) {
    let (pod, starting_up) = (&config.templates[group.template], group.burns_startup_cpu());
    group.served = work.rate * work.seconds_at_rate + work.from_backlog;
    // The application is the first container, and only it rejects requests.
    let mut rejection_cores = work.rejection_cores;
    for (cpu_seconds, container) in group.meter.cpu_seconds.iter_mut().zip(&pod.containers) {
        let mut used = container.fixed_cpu(starting_up) * seconds + container.cpu_per_request * group.served;
        if rejection_cores > 0.0 {
            used = (used + rejection_cores * seconds).min(container.cpu_ceiling * seconds);
            rejection_cores = 0.0;
        }
        *cpu_seconds += used;
    }
    if group.holds_memory(pod) {
        if work.seconds_at_rate < seconds && group.capacity < UNLIMITED {
            group.hold_memory(pod, group.capacity, seconds - work.seconds_at_rate);
        }
        if work.seconds_at_rate > 0.0 {
            group.hold_memory(pod, work.rate, work.seconds_at_rate);
        }
    }
}

impl Service<'_> {
    /// Shares out an interval of the fluid model among the pods.
    #[inline(always)]
    pub(super) fn account_for_flow(&mut self, flow: &Flow, seconds: f64) {
        let seconds_on_backlog =
            if flow.served_from_queue > 0.0 { flow.served_from_queue / self.serving.capacity() } else { 0.0 };
        for group in self.pods.groups.iter_mut().filter(|group| group.is_running()) {
            let work = PodWork {
                from_backlog: group.capacity * seconds_on_backlog,
                rate: group.rate_given(self.serving.even_share()),
                seconds_at_rate: flow.seconds_empty,
                rejection_cores: 0.0,
            };
            account(group, self.config, seconds, work);
        }
        if !self.counters.is_empty() {
            self.count_requests(self.serving.load() * seconds, flow.served, seconds);
        }
    }

    /// Shares out a step of the queueing model, in which each queue has kept the same rates throughout.
    #[inline]
    pub(super) fn account_for_queues(&mut self, seconds: f64) {
        let mut all = self.serving.common_rates();
        let share = self.serving.share_of(all.worked);
        let shed_by_each = if all.shed > 0.0 { all.shed / f64::from(self.pods.counts.ready) } else { 0.0 };
        for group in self.pods.groups.iter_mut().filter(|group| group.is_running()) {
            let WorkRates { worked, shed, .. } = match &group.own_queue {
                Some(own) => {
                    all.attempts += f64::from(group.count) * own.queue.rates.attempts;
                    all.worked += f64::from(group.count) * own.queue.rates.worked;
                    own.queue.rates
                }
                None if group.is_ready() => {
                    WorkRates { attempts: 0.0, worked: group.rate_given(share), shed: shed_by_each }
                }
                None => WorkRates::default(),
            };
            let rejection_cores = shed * self.config.serving.cpu_per_rejection;
            let work = PodWork { from_backlog: 0.0, rate: worked, seconds_at_rate: seconds, rejection_cores };
            account(group, self.config, seconds, work);
        }
        if !self.counters.is_empty() {
            self.count_requests(all.attempts * seconds, all.worked * seconds, seconds);
        }
    }

    /// Returns the cores that the application of one pod burns on rejections now.
    pub(super) fn rejection_cores(&self, group: &Group) -> f64 {
        let shed = match &group.own_queue {
            _ if self.config.serving.cpu_per_rejection == 0.0 => 0.0,
            Some(own) => own.queue.rates.shed,
            None if group.is_ready() => self.serving.common_rates().shed / f64::from(self.pods.counts.ready),
            None => 0.0,
        };
        shed * self.config.serving.cpu_per_rejection
    }

    /// Returns the requests a second that all pods work through now.
    pub(super) fn served_rate(&self) -> f64 {
        if !self.serving.has_pod_queues() {
            return self.serving.served_rate();
        }
        self.pods.groups.iter().map(|group| f64::from(group.count) * self.rate_of(group)).sum()
    }

    /// Adds an interval's requests to the counters of the workload and of each Ready pod.
    fn count_requests(&mut self, offered: f64, served: f64, seconds: f64) {
        let (feeds, ready) = (&self.config.feeds, f64::from(self.pods.counts.ready));
        for &metric in &self.counters {
            let counts_offered =
                matches!(&feeds[metric], Feed::Signal(feed) if matches!(feed.signal, Signal::RequestRate));
            self.series[metric].count(if counts_offered { offered } else { served });
            for group in self.pods.groups.iter_mut().filter(|group| group.is_ready()) {
                let own_offered =
                    group.own_queue.as_ref().map_or(offered / ready, |own| own.queue.rates.attempts * seconds);
                let counted = if counts_offered { own_offered } else { group.served };
                group.series_of(metric, feeds).count(counted);
            }
        }
    }
}
