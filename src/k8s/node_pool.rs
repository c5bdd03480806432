//! Karpenter's NodePool. Follows `pkg/apis/v1/nodepool.go` of Karpenter 1.14.

mod admit;

use super::labels::{LabelRule, Labels, Taint};
use super::review::Fault;
use super::workload::CountOrPercent;
use super::{Object, Review};
use crate::base::{Millis, Notes, Origin, Quantity, Result};
use crate::document::{KeyPath, Node};
use croner::Cron;
use std::ops::Range;

pub(crate) const KIND: &str = "NodePool";
/// Every schedule comes round within this time, but for those on 29 February.
const A_YEAR: Millis = Millis::from_secs(366 * 86_400);

#[derive(Clone, Debug)]
pub(crate) struct NodePool {
    pub(crate) name: String,
    /// Where its `spec` is written.
    pub(crate) spec: Node,
    pub(crate) requirements: Vec<LabelRule>,
    pub(crate) labels: Labels,
    pub(crate) taints: Vec<Taint>,
    pub(crate) weight: i32,
    /// By the name of a resource, or `nodes`.
    pub(crate) limits: Vec<(String, Quantity)>,
    pub(crate) disruption: Disruption,
    pub(crate) budgets: Vec<NodeBudget>,
}

/// A time that is `Never` is [`Millis::NEVER`].
#[derive(Clone, Copy, Debug)]
pub(crate) struct Disruption {
    pub(crate) policy: ConsolidationPolicy,
    pub(crate) consolidate_after: Millis,
    pub(crate) expire_after: Millis,
    pub(crate) termination_grace_period: Millis,
    /// Whether its template gives every node the annotation `karpenter.sh/do-not-disrupt`.
    pub(crate) is_annotated: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ConsolidationPolicy {
    WhenEmpty,
    WhenEmptyOrUnderutilized,
    Balanced,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum DisruptionReason {
    Empty,
    Underutilized,
    Drifted,
}

/// How many of a pool's nodes may be disrupted at once.
#[derive(Clone, Debug)]
pub(crate) struct NodeBudget {
    pub(crate) origin: Origin,
    pub(crate) nodes: CountOrPercent,
    /// Without any, it is for all reasons.
    reasons: Vec<DisruptionReason>,
    /// When it begins to hold, in UTC, and for how long. Without this it always holds.
    pub(crate) schedule: Option<(Cron, Millis)>,
}

impl NodeBudget {
    pub(crate) fn is_for(&self, reason: DisruptionReason) -> bool {
        self.reasons.is_empty() || self.reasons.contains(&reason)
    }

    /// The times at which it holds in a run from `start` of that length, in order and without overlap.
    pub(crate) fn times(&self, start: jiff::Timestamp, duration: Millis) -> Vec<Range<Millis>> {
        let Some((schedule, length)) = &self.schedule else { return Vec::from([Millis::ZERO..Millis::NEVER]) };
        let utc = jiff::tz::Offset::UTC;
        let next_from = |time: Millis| {
            let found = schedule.find_next_occurrence(&utc.to_datetime(time.after(start)?), false).ok()?;
            Some(Millis(utc.to_timestamp(found).ok()?.as_millisecond() - start.as_millisecond()))
        };
        let (mut times, mut from) = (Vec::<Range<Millis>>::new(), Millis::ZERO - (*length).min(duration.max(A_YEAR)));
        while let Some(begins) = next_from(from).filter(|begins| *begins < duration) {
            match times.last_mut().filter(|last| last.end >= begins) {
                Some(last) => last.end = begins + *length,
                None => times.push(begins..begins + *length),
            }
            from = begins;
        }
        times
    }
}

/// Other API groups have a kind of the same name.
pub(super) fn is_one(kind: &str, document: &Node) -> bool {
    kind == KIND && document.text_at("apiVersion").is_some_and(|version| version.starts_with("karpenter.sh/"))
}

/// The pool with a value at a path of its spec, and with what the schema needs beside that value.
pub(crate) fn with_value(pool: &Node, path: &KeyPath, value: &Node) -> Result<Node> {
    let (mut pool, origin) = (pool.clone(), &value.origin);
    let spec = pool.entry("spec", origin);
    let had_disruption = spec.get("disruption").is_some();
    // The first budget is there by default.
    if path.to_string().starts_with("disruption.budgets[0]") && spec.at("disruption.budgets").is_none() {
        spec.set(&"disruption.budgets".parse()?, Node::list(vec![Node::map([], origin)], origin))?;
    }
    let is_a_budget = path.last_key() == Some("nodes") && path.enters_a_list();
    spec.set(path, value.text().filter(|_| is_a_budget).map_or_else(|| value.clone(), |it| Node::string(it, origin)))?;
    if let Some(disruption) =
        spec.get_mut("disruption").filter(|it| !had_disruption && it.get("consolidateAfter").is_none())
    {
        disruption.insert("consolidateAfter", Node::plain("0s", origin));
    }
    Ok(pool)
}

impl NodePool {
    pub(crate) fn read(object: &Object, notes: &mut Notes) -> Result<Self> {
        let review = Review::default();
        let pool = admit::admit(object, &review);
        review.conclude(pool, notes)
    }

    /// The pool as far as it can be read, and every fault rather than the first.
    pub(crate) fn inspect(object: &Object) -> (Option<Self>, Vec<Fault>) {
        let review = Review::default();
        (admit::admit(object, &review), review.into_faults())
    }
}
