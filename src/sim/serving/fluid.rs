//! A fluid first-in-first-out queue in which a request fails when it has waited for the timeout.
//!
//! Requests wait in cohorts by arrival time. Capping the backlog at `capacity × timeout` instead
//! would be wrong whenever capacity changes: it fails requests that later pods serve in time.

use std::collections::VecDeque;

/// Beyond this many cohorts, neighbours are joined. That keeps the number of requests but blurs their arrival times.
const MOST_COHORTS: usize = 4096;
/// A load this close to capacity is taken to be at it, so that rounding starts no backlog.
const ROUNDING: f64 = 1e-12;

/// What became of the requests in one interval. Times are in seconds.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Flow {
    pub(crate) served: f64,
    pub(crate) failed: f64,
    /// The part of `served` that came out of the queue, with every pod working at capacity.
    pub(crate) served_from_queue: f64,
    /// The time during which the queue was empty.
    pub(crate) seconds_empty: f64,
    /// The waits of the served requests, added up.
    pub(crate) waited: f64,
    pub(crate) peak_wait: f64,
}

impl Flow {
    #[inline(always)]
    pub(in crate::sim) fn without_backlog(rate: f64, seconds: f64) -> Self {
        Self { served: rate * seconds, seconds_empty: seconds, ..Self::default() }
    }
}

/// Requests that arrived at `rate` from `start` to `end` and are still waiting.
#[derive(Clone, Copy, Debug)]
struct Cohort {
    start: f64,
    end: f64,
    rate: f64,
}

#[derive(Clone, Debug, Default)]
pub(super) struct FluidQueue {
    cohorts: VecDeque<Cohort>,
    backlog: f64,
}

pub(in crate::sim) fn exceeds(load: f64, capacity: f64) -> bool {
    load > capacity * (1.0 + ROUNDING)
}

impl FluidQueue {
    pub(super) fn backlog(&self) -> f64 {
        self.backlog
    }

    pub(super) fn is_empty(&self) -> bool {
        self.cohorts.is_empty()
    }

    /// How long the oldest request has waited.
    pub(super) fn wait(&self, now: f64) -> f64 {
        self.cohorts.front().map_or(0.0, |oldest| (now - oldest.start).max(0.0))
    }

    /// The waiting requests that arrived before `time`.
    pub(super) fn arrived_before(&self, time: f64) -> f64 {
        let early = self.cohorts.iter().take_while(|cohort| cohort.start < time);
        early.map(|cohort| cohort.rate * (cohort.end.min(time) - cohort.start)).sum()
    }

    /// Adds a share of the requests in `other`, which must all have arrived after its own.
    pub(super) fn adopt(&mut self, other: &Self, share: f64) {
        other.cohorts.iter().for_each(|cohort| self.admit(Cohort { rate: cohort.rate * share, ..*cohort }));
        self.backlog += other.backlog * share;
    }

    /// `None` if something waits, or would.
    #[inline(always)]
    pub(super) fn flow_while_empty(&self, length: f64, arriving: f64, capacity: f64) -> Option<Flow> {
        let stays_empty = self.is_empty() && !exceeds(arriving, capacity);
        stays_empty.then(|| Flow::without_backlog(arriving, length))
    }

    /// Lets time pass under a constant arrival rate and capacity.
    #[inline]
    pub(super) fn advance(&mut self, from: f64, length: f64, arriving: f64, capacity: f64, timeout: f64) -> Flow {
        if let Some(flow) = self.flow_while_empty(length, arriving, capacity) {
            return flow;
        }
        self.admit(Cohort { start: from, end: from + length, rate: arriving });
        let mut flow = self.work_off(from, length, capacity, timeout);
        if exceeds(arriving, capacity) {
            // An overloaded queue is empty only by rounding, under a timeout of zero.
            flow.seconds_empty = 0.0;
        }
        flow.served = flow.served_from_queue + arriving * flow.seconds_empty;
        self.backlog =
            if self.is_empty() { 0.0 } else { (self.backlog + arriving * length - flow.served - flow.failed).max(0.0) };
        flow
    }

    fn admit(&mut self, arrivals: Cohort) {
        match self.cohorts.back_mut() {
            _ if arrivals.rate == 0.0 => {}
            Some(last) if last.rate == arrivals.rate && arrivals.start - last.end < 1e-4 => last.end = arrivals.end,
            _ => self.cohorts.push_back(arrivals),
        }
        if self.cohorts.len() > MOST_COHORTS {
            let pairs = self.cohorts.make_contiguous().chunks(2).map(|pair| {
                let (start, end) = (pair[0].start, pair[pair.len() - 1].end);
                Cohort {
                    start,
                    end,
                    rate: pair.iter().map(|cohort| cohort.rate * (cohort.end - cohort.start)).sum::<f64>()
                        / (end - start),
                }
            });
            self.cohorts = pairs.collect();
        }
    }

    /// Moves the head of the queue through arrival time, from one crossing to the next: a cohort is
    /// used up, the wait reaches the timeout, or the queue empties.
    fn work_off(&mut self, mut now: f64, mut left: f64, capacity: f64, timeout: f64) -> Flow {
        let mut flow = Flow { failed: self.expire_before(now - timeout), ..Flow::default() };
        let mut at_timeout = false;
        while let Some(head) = self.cohorts.front_mut() {
            let wait = (now - head.start).max(0.0);
            // Seconds of arrivals that the pods get through in one second.
            let serving_pace = capacity / head.rate;
            at_timeout = serving_pace < 1.0 && (at_timeout || wait >= timeout);
            let pace = if at_timeout { 1.0 } else { serving_pace };

            let to_use_up = if pace > 0.0 { (head.end - head.start) / pace } else { f64::INFINITY };
            let to_catch_up = if pace > 1.0 { wait / (pace - 1.0) } else { f64::INFINITY };
            let to_timeout = if pace < 1.0 { (timeout - wait) / (1.0 - pace) } else { f64::INFINITY };
            let step = left.min(to_use_up).min(to_catch_up).min(to_timeout).max(0.0);

            let wait_after = (wait + step * (1.0 - pace)).max(0.0);
            flow.served_from_queue += capacity * step;
            flow.failed += if at_timeout { (head.rate - capacity) * step } else { 0.0 };
            flow.waited += capacity * step * (wait + wait_after) / 2.0;
            flow.peak_wait = flow.peak_wait.max(wait).max(wait_after).min(timeout);
            head.start += pace * step;
            now += step;
            left -= step;

            if step >= to_use_up.min(to_catch_up) || head.start >= head.end {
                self.cohorts.pop_front();
                at_timeout = false;
            } else if left > 0.0 {
                at_timeout = true;
            } else {
                return flow;
            }
        }
        flow.seconds_empty = left;
        flow
    }

    /// Fails the requests that have waited too long for a timeout that an event has just shortened.
    fn expire_before(&mut self, oldest_allowed: f64) -> f64 {
        let mut failed = 0.0;
        while let Some(head) = self.cohorts.front_mut().filter(|head| head.start < oldest_allowed) {
            failed += head.rate * (head.end.min(oldest_allowed) - head.start);
            head.start = oldest_allowed;
            if head.start >= head.end {
                self.cohorts.pop_front();
            }
        }
        failed
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Runs `(seconds, arriving, capacity)` phases, and gives served, failed, backlog and peak wait.
    fn through(phases: &[(f64, f64, f64)], timeout: f64) -> [f64; 4] {
        let (mut waiting, mut now, mut totals) = (FluidQueue::default(), 0.0, [0.0; 4]);
        for &(length, arriving, capacity) in phases {
            let flow = waiting.advance(now, length, arriving, capacity, timeout);
            totals = [
                totals[0] + flow.served,
                totals[1] + flow.failed,
                waiting.backlog(),
                f64::max(totals[3], flow.peak_wait),
            ];
            now += length;
            assert!(waiting.cohorts.len() <= MOST_COHORTS);
        }
        totals.map(|total| (total * 1e4).round() / 1e4)
    }

    #[test]
    fn steady_overload_fails_the_excess_once_the_wait_reaches_the_timeout() {
        assert_eq!(through(&[(600.0, 300.0, 200.0)], 10.0), [120_000.0, 57_000.0, 3000.0, 10.0]);
    }

    #[test]
    fn requests_that_outlast_a_spell_without_pods_are_served() {
        let phases = [(30.0, 100.0, 0.0), (70.0, 100.0, 400.0)];
        assert_eq!(through(&phases, 60.0), [10_000.0, 0.0, 0.0, 30.0]);
        assert_eq!(through(&phases, 10.0), [8000.0, 2000.0, 0.0, 10.0]);
    }

    #[test]
    fn a_burst_keeps_timing_out_after_it_has_ended() {
        // The last of the burst arrives at 5 s and may wait until 15 s, so 1,500 of its 5,000 are served.
        assert_eq!(through(&[(5.0, 1000.0, 100.0), (55.0, 0.0, 100.0)], 10.0), [1500.0, 3500.0, 0.0, 10.0]);
    }

    #[test]
    fn with_no_patience_the_excess_fails_at_once() {
        assert_eq!(through(&[(10.0, 300.0, 200.0), (10.0, 100.0, 200.0)], 0.0), [3000.0, 1000.0, 0.0, 0.0]);
    }

    #[test]
    fn unlimited_capacity_clears_the_queue_at_once() {
        assert_eq!(through(&[(30.0, 100.0, 0.0), (1.0, 50.0, 1e18)], 1e9), [3050.0, 0.0, 0.0, 30.0]);
    }

    #[test]
    fn an_endless_backlog_keeps_its_sum_in_bounded_memory() {
        let mut phases: Vec<_> = (0..20_000).map(|second| (1.0, f64::from(1 + second % 2), 0.0)).collect();
        phases.push((100.0, 0.0, 1000.0));
        assert_eq!(through(&phases, 1e9)[..3], [30_000.0, 0.0, 0.0]);
    }
}
