//! A Kafka topic, in which each partition has one consumer and a backlog of its own.
//!
//! Messages are spread evenly over the partitions. Where the consumers do not divide them, some hold one more than the
//! others, and those fall behind first.

use super::fluid::{Flow, FluidQueue};
use crate::scenario::UNLIMITED;

/// Beyond this many ranges of partitions with different backlogs, no range is split further.
const MOST_RANGES: usize = 64;

/// How the partitions are spread over the Ready pods.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Assignment {
    pub(crate) partitions: u32,
    pub(crate) consumers: u32,
    /// The messages a second that the consumers could serve if they shared one queue.
    pub(crate) joint_capacity: f64,
    /// While the group rebalances, no consumer serves.
    pub(crate) is_rebalancing: bool,
}

impl Assignment {
    /// Returns the partitions of the consumers that hold most.
    pub(crate) fn most_held(&self) -> u32 {
        self.partitions.div_ceil(self.consumers.max(1))
    }

    /// Returns the share of the partitions that are with the consumers that hold most.
    fn busiest_share(&self) -> f64 {
        match self.partitions % self.consumers.clamp(1, self.partitions) {
            0 => 1.0,
            busiest => f64::from(busiest * self.most_held()) / f64::from(self.partitions),
        }
    }

    /// Returns the load on the whole topic at which a consumer of `held` partitions is full.
    fn capacity_with(&self, held: u32) -> f64 {
        if self.consumers == 0 || self.is_rebalancing {
            return 0.0;
        }
        self.joint_capacity / f64::from(self.consumers) * f64::from(self.partitions) / f64::from(held.max(1))
    }

    /// Returns the most load under which no partition falls behind.
    pub(crate) fn capacity(&self) -> f64 {
        self.capacity_with(self.most_held())
    }

    /// Returns the messages a second by which the lag grows.
    pub(crate) fn excess(&self, load: f64) -> f64 {
        let (busiest, others) = (self.capacity(), self.capacity_with(self.most_held() - 1));
        self.busiest_share() * (load - busiest).max(0.0) + (1.0 - self.busiest_share()) * (load - others).max(0.0)
    }
}

/// Neighbouring partitions that have the same backlog. The topic runs from 0 to 1, with the busiest consumers first.
#[derive(Clone, Debug)]
struct PartitionRange {
    from: f64,
    to: f64,
    /// These two are what the whole topic would have if all its partitions were like these.
    queue: FluidQueue,
    capacity: f64,
}

impl PartitionRange {
    fn share(&self) -> f64 {
        self.to - self.from
    }
}

#[derive(Debug)]
pub(super) struct PartitionQueues(Vec<PartitionRange>);

impl PartitionQueues {
    pub(super) fn new(queue: FluidQueue) -> Self {
        Self(vec![PartitionRange { from: 0.0, to: 1.0, queue, capacity: 0.0 }])
    }

    /// Gives the partitions their consumers. Each keeps its backlog.
    pub(super) fn assign(&mut self, assignment: &Assignment) {
        let (ranges, edge) = (&mut self.0, assignment.busiest_share());
        ranges.dedup_by(|later, earlier| {
            let are_alike = later.queue.is_empty() && earlier.queue.is_empty();
            if are_alike {
                earlier.to = later.to;
            }
            are_alike
        });
        let across = ranges.iter().position(|range| range.from < edge && edge < range.to);
        if let Some(place) = across.filter(|_| ranges.len() < MOST_RANGES) {
            ranges.insert(place + 1, PartitionRange { from: edge, ..ranges[place].clone() });
            ranges[place].to = edge;
        }
        for range in ranges {
            range.capacity = assignment.capacity_with(assignment.most_held() - u32::from(range.from >= edge));
        }
    }

    /// Lets time pass under a constant load.
    pub(super) fn advance(&mut self, from: f64, seconds: f64, load: f64, timeout: f64) -> Flow {
        let mut all = Flow { seconds_empty: seconds, ..Flow::default() };
        for range in &mut self.0 {
            let flow = range.queue.advance(from, seconds, load, range.capacity, timeout);
            all.served += range.share() * flow.served;
            all.failed += range.share() * flow.failed;
            all.waited += range.share() * flow.waited;
            all.seconds_empty = all.seconds_empty.min(flow.seconds_empty);
            all.peak_wait = all.peak_wait.max(flow.peak_wait);
        }
        if all.seconds_empty < seconds {
            all.served_from_queue = (all.served - load * all.seconds_empty).max(0.0);
        }
        all
    }

    pub(super) fn backlog(&self) -> f64 {
        self.0.iter().map(|range| range.share() * range.queue.backlog()).sum()
    }

    /// Returns the messages a second that the consumers work through now.
    pub(super) fn served_rate(&self, load: f64) -> f64 {
        let rate = |range: &PartitionRange| match range.queue.is_empty() || range.capacity >= UNLIMITED {
            true => load.min(range.capacity),
            false => range.capacity,
        };
        self.0.iter().map(|range| range.share() * rate(range)).sum()
    }

    /// Returns the whole backlog as one queue, with the arrival times of the longest.
    pub(super) fn joined(&self) -> FluidQueue {
        let mut joined = FluidQueue::default();
        let queues = self.0.iter().map(|range| &range.queue).filter(|queue| queue.backlog() > 0.0);
        if let Some(longest) = queues.max_by(|a, b| a.backlog().total_cmp(&b.backlog())) {
            joined.adopt(longest, self.backlog() / longest.backlog());
        }
        joined
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Of 12 partitions, to consumers that serve 100 a second.
    fn assignment(consumers: u32) -> Assignment {
        Assignment { partitions: 12, consumers, joint_capacity: f64::from(consumers) * 100.0, is_rebalancing: false }
    }

    #[test]
    fn the_consumers_that_hold_most_set_the_capacity() {
        let capacities = [0, 1, 5, 6, 11, 12, 30].map(|consumers| assignment(consumers).capacity());
        assert_eq!(capacities, [0.0, 100.0, 400.0, 600.0, 600.0, 1200.0, 1200.0]);
    }

    #[test]
    fn a_partition_keeps_its_lag_through_a_rebalance() {
        let mut queues = PartitionQueues::new(FluidQueue::default());
        // Each partition gets 75 a second. Two of them share a consumer, and each falls behind by 25 a second.
        queues.assign(&assignment(11));
        let flow = queues.advance(0.0, 60.0, 900.0, f64::INFINITY);
        assert_eq!(
            [queues.backlog(), flow.peak_wait, assignment(11).excess(900.0)].map(f64::round),
            [3000.0, 20.0, 50.0]
        );
        // With a consumer each, those two catch up by 25 a second. The spare capacity of the other ten is of no use.
        queues.assign(&assignment(12));
        queues.advance(60.0, 30.0, 900.0, f64::INFINITY);
        assert_eq!(queues.backlog().round(), 1500.0);
    }
}
