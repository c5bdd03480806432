//! The Cluster Autoscaler: it grows and shrinks groups of alike nodes. It looks at requests, never at usage.
//!
//! Follows `core/static_autoscaler.go` of Cluster Autoscaler 1.36.

mod flags;
mod scale_down;
mod scale_up;

pub(crate) use flags::{ClusterAutoscalerFlags, Expanders};

use super::nodes::{Decision, FIRST_DEVICE, Ledger, Stay, Wait};
use crate::base::{Draws, Millis};
use scale_down::ScaleDown;

/// It adds no node while all unschedulable pods are younger than this, since more may follow.
const NEW_POD_DELAY: Millis = Millis::from_secs(2);
const NEW_GPU_POD_DELAY: Millis = Millis::from_secs(30);

#[derive(Clone, Debug)]
pub(crate) struct ClusterAutoscaler {
    flags: ClusterAutoscalerFlags,
    next_scan: Millis,
    /// No node is removed before this time, since some were added.
    removes_from: Millis,
    scale_down: ScaleDown,
}

impl ClusterAutoscaler {
    pub(crate) fn new(flags: ClusterAutoscalerFlags) -> Self {
        Self { flags, next_scan: Millis::ZERO, removes_from: Millis::ZERO, scale_down: ScaleDown::default() }
    }

    pub(crate) fn due(&self) -> Millis {
        self.next_scan
    }

    pub(crate) fn scan(&mut self, now: Millis, ledger: &Ledger<'_>, draws: &mut Draws) -> Vec<Decision> {
        self.next_scan = now + self.flags.scan_interval;
        if !are_all_new(now, ledger)
            && let Some(decision) = self.scale_up(ledger, draws)
        {
            self.removes_from = now + self.flags.delay_after_add;
            return vec![decision];
        }
        self.scale_down.find_unneeded(now, ledger, &self.flags);
        if now < self.removes_from { Vec::new() } else { self.scale_down.remove(now, ledger, &self.flags) }
    }

    pub(crate) fn scale_up(&self, ledger: &Ledger<'_>, draws: &mut Draws) -> Option<Decision> {
        scale_up::decide(ledger, &self.flags.expanders, draws)
    }

    /// What keeps each of the ledger's nodes, as of the latest scan.
    pub(crate) fn why_nodes_stay(&self, now: Millis, ledger: &Ledger<'_>) -> Vec<Stay> {
        let why = |node| match self.scale_down.why_it_stays(now, ledger, node, &self.flags) {
            Stay::UnneededUntil(time) => Stay::UnneededUntil(time.max(self.removes_from)),
            stay => stay,
        };
        ledger.nodes.iter().map(why).collect()
    }

    pub(crate) fn why_pods_wait(&self, kind: usize, ledger: &Ledger<'_>) -> Wait {
        scale_up::why_pods_wait(kind, ledger)
    }
}

/// The pending pods are in the order of their age.
fn are_all_new(now: Millis, ledger: &Ledger<'_>) -> bool {
    let needs_a_device = |kind: usize| ledger.catalog.kinds[kind].requests.0[FIRST_DEVICE..].iter().any(|it| *it > 0);
    ledger.pending.first().is_none_or(|oldest| now - oldest.since < NEW_POD_DELAY)
        || ledger.pending.iter().find(|it| needs_a_device(it.kind)).is_some_and(|it| now - it.since < NEW_GPU_POD_DELAY)
}
