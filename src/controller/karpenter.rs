//! Karpenter: it launches nodes for pending pods, and consolidates them. It binds no pod; kube-scheduler does.
//!
//! Follows `pkg/controllers/{provisioning,disruption}` of Karpenter 1.13 and 1.14.

mod candidates;
mod consolidation;
mod flags;
mod packing;

pub(crate) use flags::{KarpenterFlags, KarpenterVersion};

use super::nodes::{AddCause, Decision, Ledger, NodeId, RemoveCause, Stay, Wait};
use crate::base::{Draws, Millis};
use candidates::{Candidates, Method, Nominations};
use consolidation::{Command, Search};
use packing::Packer;

/// A batch closes after this long without a new pod, and at the latest after the second time.
const BATCH_IDLE: Millis = Millis::from_secs(1);
const LONGEST_BATCH: Millis = Millis::from_secs(10);
/// Pods that still have no node start another batch this often.
const RETRY_PERIOD: Millis = Millis::from_secs(10);
const LOOP_PERIOD: Millis = Millis::from_secs(10);
const VALIDATION_DELAY: Millis = Millis::from_secs(15);
/// After a search that found nothing, it searches an unchanged cluster again this much later.
const SEARCH_AGAIN_AFTER: Millis = Millis::from_secs(300);

#[derive(Clone, Debug)]
pub(crate) struct Karpenter {
    flags: KarpenterFlags,
    /// When the open batch began.
    batch_opened: Option<Millis>,
    provisions_at: Millis,
    disrupts_at: Millis,
    /// The command that waits for its second look.
    unconfirmed: Option<(Method, Command)>,
    nominations: Nominations,
    /// When the wait of [`SEARCH_AGAIN_AFTER`] last ran out.
    search_renewed_at: Millis,
    /// For each method, the state of the cluster in which it last found nothing to do.
    consolidated: [Option<(u64, Millis)>; 3],
    /// For each method, the input of its last search that found nothing. It saves time and changes no decision.
    last_in_vain: [Option<(u64, Candidates)>; 3],
}

impl Karpenter {
    /// Its disruption loop begins at a random point of its period.
    pub(crate) fn new(flags: KarpenterFlags, draws: &mut Draws) -> Self {
        Self {
            flags,
            batch_opened: None,
            provisions_at: Millis::NEVER,
            disrupts_at: Millis(draws.below(LOOP_PERIOD.0 as usize) as i64),
            unconfirmed: None,
            nominations: Nominations::default(),
            search_renewed_at: Millis::ZERO,
            consolidated: [None; 3],
            last_in_vain: [None, None, None],
        }
    }

    pub(crate) fn due(&self) -> Millis {
        self.provisions_at.min(self.disrupts_at)
    }

    /// Tells it that a pod is unschedulable, or that a node with pods is leaving.
    pub(crate) fn on_pods_without_a_node(&mut self, now: Millis) {
        self.provisions_at = (now + BATCH_IDLE).min(*self.batch_opened.get_or_insert(now) + LONGEST_BATCH);
    }

    /// Does the first thing that is due.
    pub(crate) fn step(&mut self, now: Millis, ledger: &Ledger<'_>, draws: &mut Draws) -> Option<Decision> {
        if self.provisions_at <= now {
            self.provision(now, ledger, draws)
        } else {
            self.expire(now, ledger).or_else(|| self.disrupt(now, ledger, draws))
        }
    }

    pub(crate) fn provision(&mut self, now: Millis, ledger: &Ledger<'_>, draws: &mut Draws) -> Option<Decision> {
        let mut packer = Packer::new(ledger, |_| true);
        self.batch_opened = None;
        self.provisions_at = if packer.has_pods_to_place() { now + RETRY_PERIOD } else { Millis::NEVER };
        let packed = packer.pack(&[], usize::MAX);
        self.nominations.add(&packed.used_nodes, now);
        let offerings: Vec<_> = packed.planned.iter().filter_map(|node| node.launch(ledger.catalog, draws)).collect();
        let cause = match ledger.pending_pods() {
            0 => AddCause::Draining,
            pods => AddCause::Unschedulable(pods),
        };
        (!offerings.is_empty()).then_some(Decision::Add(offerings, cause))
    }

    /// Expiry waits for no budget and no replacement.
    fn expire(&self, now: Millis, ledger: &Ledger<'_>) -> Option<Decision> {
        let mut nodes = Vec::new();
        for node in ledger.nodes.iter().filter(|node| node.removal.is_none() && node.is_ready) {
            let rules = ledger.catalog.pools[ledger.offering_of(node).pool].node_pool();
            if rules.is_some_and(|rules| now - node.ordered_at >= rules.disruption.expire_after) {
                nodes.push(node.id);
            }
        }
        (!nodes.is_empty()).then_some(Decision::Remove { nodes, replacement: None, cause: RemoveCause::Expired })
    }

    /// Tries each method in turn. After one has acted, the loop starts again at once.
    fn disrupt(&mut self, now: Millis, ledger: &Ledger<'_>, draws: &mut Draws) -> Option<Decision> {
        let mut first = 0;
        if let Some((method, command)) = self.unconfirmed.take() {
            let candidates = Candidates::all(now, ledger, &self.nominations);
            if let Some(command) =
                Search::new(now, ledger, self.flags).confirm(method, command, &candidates[method as usize])
            {
                self.nominations.add(&command.used_nodes, now);
                return Some(command.into_decision());
            }
            first = method as usize + 1;
        }
        if now - ledger.changed_at.max(self.search_renewed_at) >= SEARCH_AGAIN_AFTER {
            self.search_renewed_at = now;
        }
        let state = Some((ledger.changes, self.search_renewed_at));
        let all = Candidates::all(now, ledger, &self.nominations);
        for (method, candidates) in Method::ALL.into_iter().zip(all).skip(first) {
            if candidates.nodes.is_empty() || self.consolidated[method as usize] == state {
                continue;
            }
            let is_held_back = candidates.are_held_back_by_budgets(method, ledger);
            let input = Some((ledger.version, candidates));
            if let Some((_, candidates)) = input.as_ref().filter(|_| input != self.last_in_vain[method as usize])
                && let Some(command) = Search::new(now, ledger, self.flags).find(method, candidates, draws)
            {
                (self.unconfirmed, self.disrupts_at) = (Some((method, command)), now + VALIDATION_DELAY);
                return None;
            }
            self.last_in_vain[method as usize] = input;
            if !is_held_back {
                self.consolidated[method as usize] = state;
            }
        }
        self.disrupts_at = now + LOOP_PERIOD;
        None
    }

    /// What keeps each of the ledger's nodes from going on its own.
    pub(crate) fn why_nodes_stay(&self, now: Millis, ledger: &Ledger<'_>) -> Vec<Stay> {
        let (all, mut search) = (Candidates::all(now, ledger, &self.nominations), Search::new(now, ledger, self.flags));
        let why = |index: usize| {
            let node = &ledger.nodes[index];
            let method = if node.eviction_cost > 0.0 { Method::Single } else { Method::Empty };
            if let Some(stay) = candidates::blocker(now, ledger, node, &self.nominations, true) {
                stay
            } else if all[method as usize].budgets[ledger.offering_of(node).pool] == 0 {
                Stay::NodeBudget
            } else if method == Method::Empty {
                Stay::Nothing
            } else {
                search.why_not(index)
            }
        };
        (0..ledger.nodes.len()).map(why).collect()
    }

    pub(crate) fn why_pods_wait(&self, kind: usize, ledger: &Ledger<'_>) -> Wait {
        let packed = Packer::new(ledger, |_| true).pack(&[], usize::MAX);
        if packed.unplaced.contains(&kind) {
            return Wait::Limits;
        }
        let ready_at =
            |id: &NodeId| Some(&ledger.nodes[ledger.index_of(*id)?]).filter(|it| !it.is_ready).map(|it| it.ready_at);
        match packed.used_nodes.iter().filter_map(ready_at).max() {
            Some(time) if !packed.planned.iter().any(|node| node.has(kind)) => Wait::NodeStarting(time),
            _ => Wait::NotOrderedYet,
        }
    }
}
