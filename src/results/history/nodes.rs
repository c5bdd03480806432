//! The nodes and the bill over time.

use super::remarks::{Importance, Remark, RemarkLog};
use crate::base::Millis;
use crate::controller::nodes::Ledger;
use crate::results::Track;
use crate::results::summary::BillSplit;
use crate::scenario::Plan;
use crate::sim::{Nodes, SyncView};
use std::collections::BTreeMap;

const MOST_REMARKS: usize = 2000;

/// No track has a value without a cluster, and those of money have none without prices.
#[derive(Clone, Debug)]
pub(crate) struct NodeHistory {
    pub(crate) joined: Track,
    pub(crate) schedulable: Track,
    pub(crate) with_ordered: Track,
    /// By the type's index, those on order included.
    pub(crate) by_type: BTreeMap<usize, Track>,
    pub(crate) pending_pods: Track,
    remarks: RemarkLog,
    /// The price of an hour of all nodes, the part of it that is requested, and the part of that which is used.
    pub(crate) bill: Track,
    pub(crate) requested: Track,
    pub(crate) used: Track,
    split: Option<BillSplit>,
    /// For each service, the requests that it does not use, in cores. The last entry is their sum.
    idle: Vec<f64>,
}

impl NodeHistory {
    pub(super) fn new(plan: &Plan) -> Self {
        let track = || Track::new(plan.duration);
        Self {
            joined: track(),
            schedulable: track(),
            with_ordered: track(),
            by_type: BTreeMap::new(),
            pending_pods: track(),
            remarks: RemarkLog::new(MOST_REMARKS, plan.duration, Importance::Action),
            bill: track(),
            requested: track(),
            used: track(),
            split: None,
            idle: vec![0.0; plan.services.len() + 1],
        }
    }

    pub(crate) fn remarks(&self) -> Vec<Remark> {
        self.remarks.remarks(&[])
    }

    pub(super) fn on_decision(&mut self, time: Millis, words: String) {
        self.remarks.add(time, Importance::Action, 0, || words);
        if self.remarks.is_full() {
            self.remarks.make_room(&[]);
        }
    }

    pub(super) fn on_nodes(&mut self, time: Millis, ledger: &Ledger<'_>) {
        let nodes = Nodes::of(ledger);
        self.joined.set(time, nodes.total.into());
        self.schedulable.set(time, (nodes.total - nodes.cordoned).into());
        self.with_ordered.set(time, (nodes.total + nodes.provisioning).into());
        self.pending_pods.set(time, ledger.pending_pods().into());
        let mut counts = BTreeMap::<usize, u32>::new();
        for (offering, count) in &ledger.nodes_by_offering {
            let instance_type = ledger.catalog.offerings[*offering].instance_type;
            *counts.entry(instance_type).or_default() += count;
            self.by_type.entry(instance_type).or_insert_with(|| Track::constant(self.joined.duration(), 0.0));
        }
        for (instance_type, track) in &mut self.by_type {
            track.set(time, counts.get(instance_type).copied().unwrap_or(0).into());
        }
        self.split = ledger.catalog.is_priced.then(|| BillSplit::of(ledger));
        if let Some(split) = self.split {
            self.bill.set(time, split.all);
            self.requested.set(time, split.requested);
        }
    }

    pub(super) fn on_sync(&mut self, sync: &SyncView<'_>) {
        let (Some(split), Some((sum, each))) = (self.split, self.idle.split_last_mut()) else { return };
        let (pods, gib) = (sync.pods, f64::from(1 << 30));
        let idle = sync.config.pod().idle_requests(
            pods.cores,
            pods.bytes / gib,
            pods.total().into(),
            sync.load.min(pods.capacity),
        );
        *sum += idle - std::mem::replace(&mut each[sync.service], idle);
        self.used.set(sync.time, split.requested - split.idle(*sum));
    }
}
