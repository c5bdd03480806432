//! What serving costs the pods: the CPU, the memory and the counters that metrics read.

use super::Service;
use crate::base::Millis;
use crate::scenario::{Feed, Signal, UNLIMITED};
use crate::sim::pods::Group;
use crate::sim::serving::{Duty, Flow, Serving};

/// What one pod of the group works through at this instant.
#[inline]
pub(super) fn rate_of(group: &Group, serving: &Serving) -> f64 {
    match &group.seat {
        Some(seat) => seat.line.duty_at(serving.attempts()).worked,
        None => group.rate_given(serving.share_now()),
    }
}

impl Service<'_> {
    /// Adds the work of an interval to every counter that a metric may read.
    #[inline(always)]
    pub(super) fn account(&mut self, flow: &Flow, seconds: f64) {
        let (config, census) = (self.config, &self.pods.census);
        let queued_per_capacity =
            if flow.served_from_queue > 0.0 { flow.served_from_queue / census.capacity } else { 0.0 };
        for group in self.pods.groups.iter_mut().filter(|group| group.is_running()) {
            let pod = &config.templates[group.template];
            let calm_rate = group.rate_given(self.serving.even_share());
            group.served = calm_rate * flow.calm + group.capacity * queued_per_capacity;
            let starting_up = group.burns_startup_cpu();
            for (cpu_seconds, container) in group.meter.cpu_seconds.iter_mut().zip(&pod.containers) {
                *cpu_seconds += container.fixed_cpu(starting_up) * seconds + container.cpu_per_request * group.served;
            }
            if group.held_memory > 0.0 || (pod.memory.per_rps > 0.0 && pod.memory.release > Millis::ZERO) {
                if flow.calm < seconds && group.capacity < UNLIMITED {
                    group.hold_memory(pod, group.capacity, seconds - flow.calm);
                }
                if flow.calm > 0.0 {
                    group.hold_memory(pod, calm_rate, flow.calm);
                }
            }
        }
        if !self.counters.is_empty() {
            self.count_requests(self.serving.load() * seconds, flow.served, seconds);
        }
    }

    /// The same for a step in detail, in which each line has had one duty throughout.
    #[inline]
    pub(super) fn account_for_duties(&mut self, seconds: f64) {
        let (config, (mut all, share)) = (self.config, self.serving.pool_duty());
        let shed_in_pool = if all.shed > 0.0 { all.shed / f64::from(self.pods.census.ready) } else { 0.0 };
        for group in self.pods.groups.iter_mut().filter(|group| group.is_running()) {
            let pod = &config.templates[group.template];
            let Duty { worked, shed, .. } = match &group.seat {
                Some(seat) => {
                    all.attempts += f64::from(group.count) * seat.line.duty.attempts;
                    all.worked += f64::from(group.count) * seat.line.duty.worked;
                    seat.line.duty
                }
                None if group.is_ready() => Duty { attempts: 0.0, worked: group.rate_given(share), shed: shed_in_pool },
                None => Duty::default(),
            };
            group.served = worked * seconds;
            let (starting_up, mut rejecting) = (group.burns_startup_cpu(), shed * config.serving.cpu_per_rejection);
            for (cpu_seconds, container) in group.meter.cpu_seconds.iter_mut().zip(&pod.containers) {
                // The application comes first, and is the one that rejects.
                *cpu_seconds += container.cores(starting_up, worked, std::mem::take(&mut rejecting)) * seconds;
            }
            if group.held_memory > 0.0 || (pod.memory.per_rps > 0.0 && pod.memory.release > Millis::ZERO) {
                group.hold_memory(pod, worked, seconds);
            }
        }
        if !self.counters.is_empty() {
            self.count_requests(all.attempts * seconds, all.worked * seconds, seconds);
        }
    }

    /// The cores that the application of one pod burns on rejections at this instant.
    pub(super) fn rejection_cores(&self, group: &Group) -> f64 {
        let shed = match &group.seat {
            _ if self.config.serving.cpu_per_rejection == 0.0 => 0.0,
            Some(seat) => seat.line.duty.shed,
            None if group.is_ready() => self.serving.pool_duty().0.shed / f64::from(self.pods.census.ready),
            None => 0.0,
        };
        shed * self.config.serving.cpu_per_rejection
    }

    /// What all pods work through at this instant.
    pub(super) fn served_rate(&self) -> f64 {
        if !self.serving.has_seats() {
            return self.serving.served_rate();
        }
        self.pods.groups.iter().map(|group| f64::from(group.count) * self.rate_of(group)).sum()
    }

    /// Adds an interval's requests to the counters of the workload and of each Ready pod.
    fn count_requests(&mut self, offered: f64, served: f64, seconds: f64) {
        let (feeds, ready) = (&self.config.feeds, f64::from(self.pods.census.ready));
        for &metric in &self.counters {
            let counts_offered =
                matches!(&feeds[metric], Feed::Signal(feed) if matches!(feed.signal, Signal::RequestRate));
            self.series[metric].count(if counts_offered { offered } else { served });
            for group in self.pods.groups.iter_mut().filter(|group| group.is_ready()) {
                let own_offered = group.seat.as_ref().map_or(offered / ready, |it| it.line.duty.attempts * seconds);
                let counted = if counts_offered { own_offered } else { group.served };
                group.series_of(metric, feeds).count(counted);
            }
        }
    }
}
