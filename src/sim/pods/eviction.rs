//! What the ledger of nodes must know of deleted pods, and the pods that a drain takes.

use super::{Group, Pods, Stage};
use crate::base::Millis;

/// Pods that were deleted while they had a node.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::sim) struct Deletion {
    pub(in crate::sim) revision: u32,
    pub(in crate::sim) count: u32,
    pub(in crate::sim) which: Which,
    pub(in crate::sim) gone_at: Millis,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::sim) enum Which {
    /// A ReplicaSet takes Ready pods from the nodes that have most of them.
    Crowded,
    /// Those that were bound nearest to this time.
    BoundAt(Millis),
}

impl Pods {
    /// From now on, [`Pods::take_deletions`] gives the pods that were deleted.
    pub(in crate::sim) fn record_deletions(&mut self) {
        self.deletions = Some(Vec::new());
    }

    pub(in crate::sim) fn take_deletions(&mut self) -> Vec<Deletion> {
        self.deletions.as_mut().map(std::mem::take).unwrap_or_default()
    }

    /// Lets the group at `index` shut down. `is_scale_down` says that its ReplicaSet chose it.
    pub(super) fn delete(&mut self, index: usize, now: Millis, shutdown: Millis, is_scale_down: bool) {
        let group = &mut self.groups[index];
        let (had_a_node, was_ready, is_old) =
            (group.stage != Stage::Unscheduled, group.is_ready(), !group.is_in_first_start());
        group.terminate(now, shutdown);
        if let Some(deletions) = self.deletions.as_mut().filter(|_| had_a_node) {
            let which = match (is_scale_down, is_old) {
                (true, _) if was_ready => Which::Crowded,
                (false, true) if group.first_ordinal.is_some() => Which::BoundAt(now),
                (false, true) => Which::BoundAt(Millis(-Millis::LONGEST.0)),
                _ => Which::BoundAt(group.start_time),
            };
            deletions.push(Deletion { revision: group.revision, count: group.count, which, gone_at: group.due });
        }
    }

    /// Splits off at most `count` of the pods of a revision that were bound at that time, and at most `most_ready` if
    /// they are Ready. Of pods that are past their first start, the oldest stand in.
    pub(in crate::sim) fn take_bound(
        &mut self,
        revision: u32,
        bound_at: Millis,
        count: u32,
        most_ready: u32,
    ) -> Option<&mut Group> {
        let is_bound = |it: &Group| it.revision == revision && it.stage != Stage::Unscheduled && !it.is_terminating();
        let find =
            |is_it: &dyn Fn(&Group) -> bool| self.groups.iter().position(|group| is_bound(group) && is_it(group));
        let index = find(&|group| group.is_in_first_start() && group.start_time == bound_at)
            .or_else(|| find(&|group| !group.is_in_first_start()))
            .or_else(|| find(&|_| true))?;
        let count = if self.groups[index].is_ready() { count.min(most_ready) } else { count };
        (count > 0).then(|| self.split(index, count))
    }
}
