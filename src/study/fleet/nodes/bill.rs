//! Tests the model of each pool on its recorded nodes, and then plays all the advice in it.

use super::pool::{NodeType, Pods, Pool, RecordedNodes, fullest, mean};
use super::replay::{NodeAutoscaler, Replayed};
use crate::base::{Millis, Result};
use crate::k8s::Resource;
use crate::load::Steps;
use crate::results::summary::HOURS_A_MONTH;
use crate::scenario::Plan;
use crate::study::fit::replicas_of;
use crate::study::fleet::finding::{Finding, Verdict};
use crate::study::fleet::matching::Matcher;
use crate::study::fleet::replicas::{Amounts, CPU, MEMORY, Replicas};
use rayon::prelude::*;
use serde_json::json;
use std::collections::BTreeMap;

/// A model whose bill is further than this from the recorded one tells nothing. A nearer one ends the search for one.
const MOST_ERROR: f64 = 0.15;
const SMALL_ERROR: f64 = 0.03;
/// Chance moves a bill by about this share.
const CHANCE: f64 = 0.01;
/// In a pool of fewer nodes, chance can keep a whole one for days. So it is played with several seeds.
const FEW_NODES: f64 = 50.0;
const SEEDS: u64 = 3;
/// Advice that frees less room than this many nodes have, and lowers no bill, is not worth its risk.
const LEAST_ROOM: f64 = 0.5;
/// Of the time.
const LONG_SHARE: f64 = 0.2;
const NAMES: [&str; 4] = ["cpu", "memory", "pods", "nvidia.com/gpu"];

#[derive(Clone)]
pub(crate) struct Bill {
    /// The dearest first.
    pub(crate) pools: Vec<PoolBill>,
    /// If an instance type has no price, every amount is in node-hours.
    pub(crate) unpriced: Vec<String>,
    pub(crate) start: i64,
    pub(crate) duration: Millis,
}

#[derive(Clone)]
pub(crate) struct PoolBill {
    place: usize,
    pub(crate) name: String,
    pub(crate) nodes: Steps,
    pub(crate) node_hours: f64,
    /// As recorded, for a month.
    pub(crate) monthly: f64,
    /// For each resource, the share of the room that the workloads requested.
    pub(crate) requested: BTreeMap<String, f64>,
    /// The error says why the pool could not be modelled.
    pub(crate) backtest: Result<Backtest>,
    /// `None` without advice, or without a model that passed its test.
    pub(crate) effect: Option<Effect>,
    pub(crate) has_advice: bool,
}

#[derive(Clone)]
pub(crate) struct Backtest {
    autoscaler: NodeAutoscaler,
    hourly_cost: f64,
    pub(crate) nodes: Steps,
    pub(crate) node_hours: f64,
    /// By how much the modelled bill is higher, as a share of the recorded one.
    pub(crate) error: f64,
}

/// What the advice does to a pool.
#[derive(Clone)]
pub(crate) struct Effect {
    /// For a month. It is the least of the seeds, and zero if they disagree.
    pub(crate) saved: f64,
    /// The nodes whose room the savings free, on average.
    pub(crate) freed_room: f64,
    /// For long, its groups are as small as they were ever seen to be. It would save more if they may shrink further.
    pub(crate) rests_on_fewest: bool,
    /// The fullest resource under the advice.
    pub(crate) binds: &'static str,
    pub(crate) nodes: Steps,
    /// Today, and under the advice.
    pub(crate) evictions: [u32; 2],
    pub(crate) pending_pod_hours: [f64; 2],
}

impl Backtest {
    pub(crate) fn passes(&self) -> bool {
        self.error.abs() <= MOST_ERROR
    }

    pub(crate) fn is_of_karpenter(&self) -> bool {
        matches!(self.autoscaler, NodeAutoscaler::Karpenter(_))
    }
}

impl Effect {
    fn frees_no_node(&self) -> bool {
        self.saved <= 0.0 && self.freed_room < LEAST_ROOM
    }

    /// Its autoscaler keeps nodes that the pods no longer need.
    pub(crate) fn leaves_room(&self) -> bool {
        self.saved <= 0.0 && self.freed_room >= LEAST_ROOM
    }
}

impl RecordedNodes {
    /// The pods of a workload's model, over the time of the nodes.
    pub(in crate::study::fleet) fn replicas_of(&self, plan: &Plan) -> Replicas {
        let (modelled, pod) = (replicas_of(plan), plan.services[0].config.pod());
        let offset = Millis::from_secs(self.start - plan.start.map_or(self.start, |start| start.as_second()));
        let (mut counts, mut requests) = (Steps::default(), Amounts::default());
        counts.push(Millis::ZERO, modelled.value_at(offset.max(Millis::ZERO)));
        let later = modelled.points().iter().map(|(time, count)| (*time - offset, *count));
        later
            .filter(|(time, _)| Millis::ZERO < *time && *time < self.duration)
            .for_each(|(at, it)| counts.push(at, it));
        (requests[CPU], requests[MEMORY]) = (pod.reserved(&Resource::Cpu), pod.reserved(&Resource::Memory));
        Replicas { requests, counts }
    }

    pub(crate) fn bill(&self, findings: &[Finding], matcher: &Matcher) -> Bill {
        let of_pool = |(place, pool): (usize, &Pool)| {
            let (nodes, hours) = (pool.mean_sum(self.duration, |_| 1.0), self.duration.as_secs() / 3600.0);
            let hourly = if self.unpriced.is_empty() { pool.mean_sum(self.duration, |it| it.price) } else { nodes };
            let needed = NAMES.into_iter().zip(pool.nodes_needed(&pool.workloads, self.duration));
            let mut own = PoolBill {
                place,
                name: pool.name.clone(),
                nodes: pool.counts(),
                node_hours: nodes * hours,
                monthly: hourly * HOURS_A_MONTH,
                requested: needed.filter(|(_, it)| *it > 0.0).map(|(name, it)| (name.to_owned(), it / nodes)).collect(),
                backtest: self.backtest(pool, matcher),
                effect: None,
                has_advice: false,
            };
            self.play_advice(&mut own, findings);
            own
        };
        let mut pools: Vec<_> = self.pools.par_iter().enumerate().map(of_pool).collect();
        pools.sort_by(|a, b| b.monthly.total_cmp(&a.monthly));
        Bill { pools, unpriced: self.unpriced.clone(), start: self.start, duration: self.duration }
    }

    /// The pool of a saving that frees no node, with the resource that binds it.
    pub(crate) fn why_no_saving<'a>(&self, bill: &'a Bill, finding: &Finding) -> Option<(&'a str, &'static str)> {
        let place = self.main_pool_of(&finding.scaled).filter(|_| finding.verdict == Verdict::Saving)?;
        let pool = bill.pools.iter().find(|pool| pool.place == place)?;
        pool.effect.as_ref().filter(|effect| effect.frees_no_node()).map(|effect| (pool.name.as_str(), effect.binds))
    }

    /// Plays the advice again in the pools of the `changed` findings.
    pub(crate) fn revise(&self, bill: &mut Bill, findings: &[Finding], changed: &[Finding]) {
        let places: Vec<_> = changed.iter().flat_map(|it| self.shares_of(&it.scaled).into_keys()).collect();
        bill.pools.par_iter_mut().filter(|it| places.contains(&it.place)).for_each(|it| self.play_advice(it, findings));
    }

    /// Prometheus does not hold the autoscaler's settings, so the usual ones are tried.
    fn backtest(&self, pool: &Pool, matcher: &Matcher) -> Result<Backtest> {
        let policy =
            |policy| NodeAutoscaler::Karpenter(json!({"consolidationPolicy": policy, "consolidateAfter": "1m"}));
        let candidates = match matcher.disruption_of_node_pool(&pool.name) {
            Some(disruption) => vec![NodeAutoscaler::Karpenter(disruption)],
            None if pool.is_karpenters => ["WhenEmptyOrUnderutilized", "WhenEmpty"].map(policy).into(),
            None => [0.5, 0.7].map(NodeAutoscaler::ClusterAutoscaler).into(),
        };
        let (recorded, mut tested) = (pool.mean_sum(self.duration, |it| it.price), Vec::<Backtest>::new());
        for autoscaler in candidates {
            if tested.iter().all(|it| it.error.abs() > SMALL_ERROR) {
                let Replayed { nodes, hourly_cost, .. } = self.replay(pool, &autoscaler, &pool.workloads, 0)?;
                let node_hours = mean(&nodes, self.duration) * self.duration.as_secs() / 3600.0;
                let error = if recorded > 0.0 { hourly_cost / recorded - 1.0 } else { 0.0 };
                tested.push(Backtest { autoscaler, hourly_cost, nodes, node_hours, error });
            }
        }
        tested.sort_by(|a, b| a.error.abs().total_cmp(&b.error.abs()));
        Ok(tested.swap_remove(0))
    }

    fn play_advice(&self, own: &mut PoolBill, findings: &[Finding]) {
        let pool = &self.pools[own.place];
        let is_here = |finding: &&Finding| pool.workloads.iter().any(|pods| pods.are_of(&finding.scaled));
        let advised: Vec<_> = findings.iter().filter(|it| it.changes.is_some()).filter(is_here).collect();
        (own.has_advice, own.effect) = (!advised.is_empty(), None);
        let Some(backtest) = own.backtest.as_ref().ok().filter(|it| it.passes() && own.has_advice) else { return };
        match self.effect(own, backtest, &advised) {
            Ok(effect) => own.effect = Some(effect),
            Err(error) => own.backtest = Err(error),
        }
    }

    fn effect(&self, own: &PoolBill, backtest: &Backtest, advised: &[&Finding]) -> Result<Effect> {
        let pool = &self.pools[own.place];
        let [today, after, only_savings] = [|_| false, |_| true, |verdict| verdict == Verdict::Saving]
            .map(|is_taken: fn(Verdict) -> bool| self.workloads(own.place, advised, is_taken));
        let seeds = if pool.mean_sum(self.duration, |_| 1.0) < FEW_NODES { SEEDS } else { 1 };
        let both = |seed| {
            let replay = |workloads| self.replay(pool, &backtest.autoscaler, workloads, seed);
            let (today, after) = rayon::join(|| replay(&today), || replay(&after));
            Ok([today?, after?])
        };
        let mut runs = (0..seeds).into_par_iter().map(both).collect::<Result<Vec<_>>>()?;
        let saved = |[today, after]: &[Replayed; 2]| (today.hourly_cost - after.hourly_cost) / backtest.hourly_cost;
        runs.sort_by(|a, b| saved(a).total_cmp(&saved(b)));
        let (least, most) = (saved(&runs[0]), saved(&runs[runs.len() - 1]));
        let [before, (resource, with_savings)] =
            [&today, &only_savings].map(|workloads| fullest(pool.nodes_needed(workloads, self.duration)));
        let fewest: f64 = pool.types.iter().map(NodeType::fewest).sum();
        let share_at_fewest = |run: &Replayed| {
            mean(
                &run.nodes.points().iter().map(|(at, nodes)| (*at, f64::from(*nodes <= fewest))).collect(),
                self.duration,
            )
        };
        Ok(Effect {
            saved: if least > CHANCE || most < -CHANCE { least * own.monthly } else { 0.0 },
            freed_room: before.1 - with_savings,
            rests_on_fewest: !backtest.is_of_karpenter()
                && share_at_fewest(&runs[0][1]) > share_at_fewest(&runs[0][0]) + LONG_SHARE,
            binds: NAMES[resource],
            nodes: runs[0][1].nodes.clone(),
            evictions: runs[0].each_ref().map(|run| run.evictions),
            pending_pod_hours: runs[0].each_ref().map(|run| run.pending_pods * self.duration.as_secs() / 3600.0),
        })
    }

    /// The pods of a pool. Those of a workload with advice are its model's, with the advice if that `is_taken`.
    fn workloads(&self, place: usize, advised: &[&Finding], is_taken: fn(Verdict) -> bool) -> Vec<Pods> {
        let mut workloads = self.pools[place].workloads.clone();
        for finding in advised {
            let pods = workloads.iter_mut().find(|pods| pods.are_of(&finding.scaled));
            let Some((pods, models)) = pods.zip(finding.replicas.as_ref()) else { continue };
            let (model, shares) = (&models[usize::from(is_taken(finding.verdict))], self.shares_of(&finding.scaled));
            // Rounding the running sum over the pools keeps the workload's count whole.
            let (before, own) = (shares.range(..place).map(|(_, share)| share).sum::<f64>(), shares[&place]);
            pods.replicas.counts = Steps::default();
            for (time, count) in model.counts.points() {
                pods.replicas.counts.push(*time, (count * (before + own)).round() - (count * before).round());
            }
            [CPU, MEMORY].into_iter().for_each(|it| pods.replicas.requests[it] = model.requests[it]);
        }
        workloads
    }
}
