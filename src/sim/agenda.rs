//! The event queue, and the order of things that happen at one instant.

use crate::base::Millis;

const FIRST_CAPACITY: usize = 256;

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
/// Most tasks recur with similar periods, so a new entry usually belongs at the end. A sorted list adds it in O(1),
/// which is faster than a heap.
#[derive(Debug)]
pub(super) struct Agenda {
    entries: Vec<(Millis, Task)>,
    /// So many at the front have been taken.
    taken: usize,
    end: Millis,
}

impl Agenda {
    pub(super) fn new(end: Millis) -> Self {
        Self { entries: Vec::with_capacity(FIRST_CAPACITY), taken: 0, end }
    }

    /// Drops a task that falls at or after the end.
    #[inline(always)]
    pub(super) fn add(&mut self, time: Millis, task: Task) {
        if time >= self.end {
            return;
        }
        if self.entries.len() == self.entries.capacity() {
            self.forget_taken();
        }
        match self.entries.last() {
            Some(last) if last.0 > time || last.0 == time && last.1 > task => self.insert((time, task)),
            _ => self.entries.push((time, task)),
        }
    }

    #[cold]
    fn forget_taken(&mut self) {
        if self.taken > self.entries.len() / 2 {
            self.entries.drain(..std::mem::take(&mut self.taken));
        }
    }

    #[inline(never)]
    fn insert(&mut self, entry: (Millis, Task)) {
        let due = &self.entries[self.taken..];
        let earlier = match due {
            // Most often only the next change of the load is later.
            [.., before_last, last] if before_last.0 < entry.0 && entry.0 < last.0 => due.len() - 1,
            _ => due.partition_point(|earlier| *earlier <= entry),
        };
        // The shorter side makes way, since a scenario's many events may wait at the end.
        let place = self.taken + earlier;
        if self.taken > 0 && 2 * earlier < due.len() {
            self.entries.copy_within(self.taken..place, self.taken - 1);
            (self.entries[place - 1], self.taken) = (entry, self.taken - 1);
        } else {
            self.entries.insert(place, entry);
        }
    }

    /// The time of the first such task, or else the end.
    pub(super) fn next_time_of(&self, is_meant: impl Fn(Task) -> bool) -> Millis {
        self.entries[self.taken..].iter().find(|(_, task)| is_meant(*task)).map_or(self.end, |(time, _)| *time)
    }

    /// Gives a task that waits a new time, from its old one.
    pub(super) fn postpone(&mut self, task: Task, new_time: impl FnOnce(Millis) -> Millis) {
        if let Some(place) = self.entries[self.taken..].iter().position(|(_, other)| *other == task) {
            let (time, _) = self.entries.remove(self.taken + place);
            self.add(new_time(time), task);
        }
    }

    #[inline(always)]
    pub(super) fn take(&mut self) -> Option<(Millis, Task)> {
        let first = *self.entries.get(self.taken)?;
        self.taken += 1;
        Some(first)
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

    #[test]
    fn it_gives_what_a_heap_gives() {
        let (mut agenda, mut heap) = (Agenda::new(Millis::NEVER), std::collections::BinaryHeap::new());
        let mut draws = crate::base::Draws::new(1, "", crate::base::Purpose::Nodes, 0);
        for step in 0..5000 {
            if draws.below(2) == 0 {
                assert_eq!(agenda.take(), heap.pop().map(|std::cmp::Reverse(entry)| entry));
            } else {
                let entry = (Millis(step / 10 + draws.below(30) as i64), Task::Sync(draws.below(3) as u32));
                agenda.add(entry.0, entry.1);
                heap.push(std::cmp::Reverse(entry));
            }
        }
    }
}
