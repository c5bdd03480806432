//! Finds the nodes of the pods that a workload deletes. Its groups of pods do not know their nodes.

use super::Cluster;
use crate::base::Millis;
use crate::sim::pods::{Deletion, Which};

impl Cluster<'_> {
    pub(super) fn delete_pods(&mut self, now: Millis, service: usize, deletions: &[Deletion]) {
        // A ReplicaSet ranks its pods once for all that it deletes.
        for alike in deletions.chunk_by(|a, b| Deletion { count: b.count, ..*a } == *b) {
            let Deletion { gone_at, .. } = alike[0];
            let mut chosen = self.choose(now, service, &alike[0], alike.iter().map(|it| it.count as usize).sum());
            chosen.sort_unstable();
            for on_one_node in chosen.chunk_by(|a, b| a.0 == b.0) {
                let node = on_one_node[0].0;
                for of_one_entry in on_one_node.chunk_by(|a, b| a == b) {
                    self.ledger.terminate(node, of_one_entry[0].1, of_one_entry.len() as u32, now, gone_at);
                }
                self.ledger.release(node, now);
                if gone_at > now || self.ledger.nodes[node].removal.is_some() {
                    self.due = self.due.min(gone_at);
                }
            }
        }
    }

    /// For each of so many pods, the index of its node and its place there.
    fn choose(&mut self, now: Millis, service: usize, deletion: &Deletion, count: usize) -> Vec<(usize, usize)> {
        let own_kinds =
            self.plan.first_kinds[service]..self.plan.first_kinds.get(service + 1).copied().unwrap_or(usize::MAX);
        let mut ranked = Vec::new();
        for (index, node) in self.ledger.nodes.iter().enumerate() {
            let own =
                || node.pods.iter().enumerate().filter(|(_, pods)| own_kinds.contains(&pods.kind) && pods.is_active());
            for (place, pods) in own().filter(|(_, pods)| pods.revision == deletion.revision) {
                let rank = match deletion.which {
                    // Follows `ActivePodsWithRanks`: the most crowded node first, then the younger by powers of two.
                    Which::Crowded => {
                        let neighbours: i64 = own().map(|(_, pods)| i64::from(pods.count)).sum();
                        (-neighbours, (now - pods.bound_at).0.max(1).ilog2())
                    }
                    Which::BoundAt(time) => ((pods.bound_at - time).0.abs(), 0),
                };
                ranked.extend((0..pods.count).map(|_| (rank, self.draws.below(usize::MAX >> 32), index, place)));
            }
        }
        if count < ranked.len() {
            ranked.select_nth_unstable(count);
        }
        ranked.into_iter().take(count).map(|(.., index, place)| (index, place)).collect()
    }
}
