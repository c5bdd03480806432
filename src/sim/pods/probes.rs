//! Readiness probes of pods that are already serving, by the kubelet's `prober/worker.go`.

use super::Pods;
use super::group::{Group, Probing};
use crate::base::Millis;
use crate::scenario::ReadinessRule;

const TURNS: u32 = ReadinessRule::TURNS;
/// A pod that has had no long wait for this long is like any other again.
const FORGOTTEN_AFTER: Millis = Millis::from_secs(300);

/// The pods whose Ready condition one turn changed.
#[derive(Default)]
pub(in crate::sim) struct Verdicts {
    pub(in crate::sim) lost: u32,
    pub(in crate::sim) regained: u32,
}

impl Pods {
    pub(in crate::sim) fn are_in_doubt(&self) -> bool {
        self.groups.iter().any(|group| group.probing.is_some())
    }

    /// Probes the pods whose turn it is. Without a rule, all pass.
    pub(in crate::sim) fn probe(
        &mut self,
        now: Millis,
        rule: Option<ReadinessRule>,
        wait_at: impl Fn(&Group) -> f64,
    ) -> Verdicts {
        let is_slow = |group: &Group| rule.is_some_and(|rule| wait_at(group) > rule.wait.as_secs());
        self.give_turns(now, is_slow);
        let turn = rule.map(|rule| (now.0 / rule.turn_length().0 % i64::from(TURNS)) as u32);
        let (failures, successes) = rule.map_or((1, 1), |rule| (rule.probe.failures, rule.probe.successes));
        let mut verdicts = Verdicts::default();
        for group in self.groups.iter_mut().filter(|group| group.has_started()) {
            let Some(mut probing) = group.probing.filter(|it| turn.is_none_or(|turn| turn == it.turn)) else {
                continue;
            };
            let fails = is_slow(group);
            probing.streak = if fails == probing.is_failing { 0 } else { probing.streak + 1 };
            if probing.streak >= if fails { failures } else { successes } {
                (probing.is_failing, probing.streak, group.since) = (fails, 0, now);
                *if fails { &mut verdicts.lost } else { &mut verdicts.regained } += group.count;
            }
            if fails {
                probing.last_long_wait = now;
            }
            let is_well = !probing.is_failing && (rule.is_none() || now - probing.last_long_wait > FORGOTTEN_AFTER);
            group.probing = (!is_well).then_some(probing);
        }
        verdicts
    }

    /// Deals the pods that have their first long wait to the turns in rotation, however they are grouped.
    fn give_turns(&mut self, now: Millis, is_slow: impl Fn(&Group) -> bool) {
        let (mut index, mut rank) = (0, 0);
        while let Some(group) = self.groups.get(index) {
            let pods = group.count;
            if group.has_started() && group.probing.is_none() && is_slow(group) {
                for place in 0..pods.min(TURNS) {
                    let turn = (rank + place) % TURNS;
                    self.split(index, (pods - place).div_ceil(TURNS)).probing =
                        Some(Probing { turn, is_failing: false, streak: 0, last_long_wait: now });
                    index += 1;
                }
            } else {
                index += 1;
            }
            rank = (rank + pods % TURNS) % TURNS;
        }
    }
}
