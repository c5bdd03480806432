//! The event queue, and the order of things that happen at one instant.

use crate::base::Millis;
use std::collections::VecDeque;

/// Something that the engine has to do. Tasks of one instant run in the order of these variants, so that a change comes
/// before the controllers that observe it. The number is the service's index, unless said otherwise.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Task {
    /// The number is the event's index in the plan.
    ScenarioEvent(u32),
    Load(u32),
    /// Nodes join, are drained and go.
    Nodes,
    /// Probes the readiness of some of the pods.
    Probes(u32),
    /// Pod transitions, rollout steps and scheduling.
    Pods(u32),
    NodeAutoscaler,
    ResourceSample(u32),
    PrometheusScrape(u32),
    KedaPoll(u32),
    /// The second number is the index of one of the service's CPAs.
    CpaPoll(u32, u16),
    Sync(u32),
}

/// Tasks in the order in which they are due.
///
/// Most tasks recur with similar periods, so a new entry usually belongs at the end. A sorted deque adds it in O(1),
/// which is faster than a heap.
#[derive(Debug)]
pub(super) struct Agenda {
    due: VecDeque<(Millis, Task)>,
    end: Millis,
}

impl Agenda {
    pub(super) fn new(end: Millis) -> Self {
        Self { due: VecDeque::new(), end }
    }

    /// Drops a task that falls at or after the end.
    #[inline(always)]
    pub(super) fn add(&mut self, time: Millis, task: Task) {
        let entry = (time, task);
        match self.due.back() {
            _ if time >= self.end => {}
            Some(last) if *last > entry => self.insert(entry),
            _ => self.due.push_back(entry),
        }
    }

    #[inline(never)]
    fn insert(&mut self, entry: (Millis, Task)) {
        // Most often only the next change of the load is later.
        let last = self.due.len() - 1;
        if last == 0 || self.due[last - 1] <= entry {
            let later = std::mem::replace(&mut self.due[last], entry);
            return self.due.push_back(later);
        }
        self.due.insert(self.due.partition_point(|earlier| *earlier <= entry), entry);
    }

    pub(super) fn take(&mut self) -> Option<(Millis, Task)> {
        self.due.pop_front()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn at_one_instant_causes_come_before_their_observers() {
        use Task::*;
        let order = [
            ScenarioEvent(0),
            ScenarioEvent(1),
            Load(7),
            Nodes,
            Probes(0),
            Pods(0),
            NodeAutoscaler,
            ResourceSample(0),
            PrometheusScrape(0),
            KedaPoll(0),
            CpaPoll(0, 0),
            Sync(0),
            Sync(1),
        ];
        let mut agenda = Agenda::new(Millis(10));
        agenda.add(Millis(10), Load(0));
        agenda.add(Millis(6), ScenarioEvent(2));
        order.iter().rev().for_each(|task| agenda.add(Millis(5), *task));
        agenda.add(Millis(4), Sync(9));
        let taken: Vec<Task> = std::iter::from_fn(|| agenda.take()).map(|(_, task)| task).collect();
        assert_eq!(taken, [&[Sync(9)], &order[..], &[ScenarioEvent(2)]].concat());
    }
}
