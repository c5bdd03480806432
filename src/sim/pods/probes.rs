//! Probes the readiness of pods that are already serving. Follows the kubelet's `prober/worker.go`.

use super::Pods;
use super::group::{Group, ProbeState};
use crate::base::Millis;
use crate::scenario::ReadinessRule;

const TURNS: u32 = ReadinessRule::TURNS;
/// A pod that has passed its probes for this long is no longer tracked, and can be merged with others again.
const FORGOTTEN_AFTER: Millis = Millis::from_secs(300);

/// The pods whose Ready condition one turn changed.
#[derive(Default)]
pub(in crate::sim) struct ReadinessChanges {
    pub(in crate::sim) lost: u32,
    pub(in crate::sim) regained: u32,
}

impl Pods {
    pub(in crate::sim) fn are_being_probed(&self) -> bool {
        self.groups.iter().any(|group| group.probe_state.is_some())
    }

    /// Probes the pods whose turn it is. Without a rule, all pass.
    pub(in crate::sim) fn probe(
        &mut self,
        now: Millis,
        rule: Option<ReadinessRule>,
        wait_at: impl Fn(&Group) -> f64,
    ) -> ReadinessChanges {
        let is_slow = |group: &Group| rule.is_some_and(|rule| wait_at(group) > rule.wait.as_secs());
        self.assign_turns(now, is_slow);
        let turn = rule.map(|rule| (now.0 / rule.turn_length().0 % i64::from(TURNS)) as u32);
        let (failures, successes) = rule.map_or((1, 1), |rule| (rule.probe.failures, rule.probe.successes));
        let mut changes = ReadinessChanges::default();
        for group in self.groups.iter_mut().filter(|group| group.has_started()) {
            let Some(mut probe_state) = group.probe_state.filter(|it| turn.is_none_or(|turn| turn == it.turn)) else {
                continue;
            };
            let fails = is_slow(group);
            probe_state.streak = if fails == probe_state.is_failing { 0 } else { probe_state.streak + 1 };
            if probe_state.streak >= if fails { failures } else { successes } {
                (probe_state.is_failing, probe_state.streak, group.since) = (fails, 0, now);
                *if fails { &mut changes.lost } else { &mut changes.regained } += group.count;
            }
            if fails {
                probe_state.last_long_wait = now;
            }
            let is_healthy =
                !probe_state.is_failing && (rule.is_none() || now - probe_state.last_long_wait > FORGOTTEN_AFTER);
            group.probe_state = (!is_healthy).then_some(probe_state);
        }
        changes
    }

    /// Spreads the pods that fail a probe for the first time evenly over the turns, since each kubelet has its own
    /// timer.
    fn assign_turns(&mut self, now: Millis, is_slow: impl Fn(&Group) -> bool) {
        let (mut index, mut rank) = (0, 0);
        while let Some(group) = self.groups.get(index) {
            let pods = group.count;
            if group.has_started() && group.probe_state.is_none() && is_slow(group) {
                for place in 0..pods.min(TURNS) {
                    let turn = (rank + place) % TURNS;
                    self.split(index, (pods - place).div_ceil(TURNS)).probe_state =
                        Some(ProbeState { turn, is_failing: false, streak: 0, last_long_wait: now });
                    index += 1;
                }
            } else {
                index += 1;
            }
            rank = (rank + pods % TURNS) % TURNS;
        }
    }
}
