//! The nodes' bill in an audit: its sentences, its table, its chart and its JSON.

use crate::base::text::{self, number};
use crate::load::Steps;
use crate::render::blocks::{Table, Tone};
use crate::render::time_chart::{Panel, Role, TimeChart};
use crate::render::times::span;
use crate::results::Track;
use crate::results::summary::binding;
use crate::study::fleet::{Bill, Effect, PoolBill};
use crate::views::run::nodes::what_binds;
use serde_json::{Value, json};

pub(super) const POOLS: &str = "Nodes";
const MOST_PANELS: usize = 8;
/// Evictions, or pods that wait for a node, are told of if the advice multiplies them by this and they are not few.
const RISE: f64 = 1.5;

impl PoolBill {
    fn saved(&self) -> f64 {
        self.effect.as_ref().map_or(0.0, |effect| effect.saved)
    }

    fn doubt(&self) -> Option<String> {
        match &self.backtest {
            Ok(backtest) if backtest.passes() => None,
            Ok(backtest) => Some(format!("the model's bill is {:+.0}% off the recorded one", 100.0 * backtest.error)),
            Err(error) => Some(error.message().to_string()),
        }
    }

    fn sentences(&self) -> Vec<String> {
        let name = text::quoted(&self.name);
        let Some(effect) = &self.effect else {
            let doubt = self.doubt().filter(|_| self.has_advice);
            return Vec::from_iter(
                doubt.map(|doubt| format!("What the advice does to {name} cannot be told: {doubt}.")),
            );
        };
        let (Effect { evictions, pending_pod_hours: waits, .. }, mut sentences) = (effect, Vec::new());
        if effect.leaves_room() {
            let remedy = match self.backtest.as_ref().is_ok_and(|it| it.is_of_karpenter()) {
                true => "Karpenter would not remove them",
                false => "none would go unless you lower the group's size or raise its utilization threshold",
            };
            let nodes = text::count(text::significant(effect.freed_room, 2), "node");
            sentences.push(format!("In {name} the advice frees the room of {nodes}, but {remedy}."));
        }
        if effect.rests_on_fewest {
            sentences.push(format!(
                "The pool {name} would save more, if it may have fewer nodes than it was ever seen with."
            ));
        }
        if f64::from(evictions[1]) > RISE * f64::from(evictions[0]).max(10.0) {
            let [today, advised] = evictions.map(|count| text::number(count.into()));
            sentences.push(format!("In {name} evictions go from {today} to {advised}."));
        }
        if waits[1] > RISE * waits[0].max(1.0) {
            let [today, advised] = waits.map(|hours| text::significant(hours, 2));
            sentences.push(format!("In {name} pods wait for a node for {advised} pod-hours, against {today} today."));
        }
        sentences
    }
}

impl Bill {
    pub(super) fn monthly(&self) -> f64 {
        self.pools.iter().map(|pool| pool.monthly).sum()
    }

    pub(super) fn saved(&self) -> f64 {
        self.pools.iter().map(PoolBill::saved).sum()
    }

    /// `4,380`, or `4,380 node-hours`.
    pub(super) fn amount(&self, amount: f64) -> String {
        format!("{}{}", number(amount.abs().round()), if self.unpriced.is_empty() { "" } else { " node-hours" })
    }

    /// What the advice does, as a clause. `None` without advice.
    pub(super) fn effect(&self) -> Option<String> {
        let advised = || self.pools.iter().filter(|pool| pool.has_advice);
        let (amount, percent) = (self.amount(self.saved()), 100.0 * self.saved().abs() / self.monthly());
        let percent = text::significant(percent, 2);
        let effect = match self.saved() {
            _ if advised().next()?.effect.is_none() && advised().all(|pool| pool.effect.is_none()) => {
                return Some("what the advice does to that cannot be told".to_owned());
            }
            0.0 => "the advice leaves that as it is".to_owned(),
            ..0.0 => format!("the advice adds {amount} ({percent}%)"),
            _ => format!("the advice saves {amount} ({percent}%)"),
        };
        Some(effect + if advised().any(|pool| pool.effect.is_none()) { " in the pools that can be told" } else { "" })
    }

    pub(super) fn headline(&self) -> String {
        let verb = if self.unpriced.is_empty() { "cost" } else { "run for" };
        let effect = self.effect().map(|effect| format!(", and {effect}")).unwrap_or_default();
        format!("The nodes {verb} {} a month{effect}", self.amount(self.monthly()))
    }

    pub(super) fn sentences(&self) -> Vec<String> {
        let mut sentences: Vec<_> = self.pools.iter().flat_map(PoolBill::sentences).collect();
        if !self.unpriced.is_empty() {
            let more = if self.unpriced.len() > 5 { " and others" } else { "" };
            let types = text::list(self.unpriced.iter().take(5).map(|name| text::quoted(name)));
            sentences.push(format!(
                "For money, give --prices a CSV file with the `name` and the `price` or `spotPrice` of {types}{more}."
            ));
        }
        sentences
    }

    pub(super) fn table(&self) -> Table {
        let row = |pool: &PoolBill| {
            let saves = match &pool.effect {
                Some(effect) => number(effect.saved.round()),
                None => if pool.has_advice { "cannot tell" } else { "" }.to_owned(),
            };
            let cells = vec![
                pool.name.clone(),
                text::significant(pool.node_hours * 3600.0 / self.duration.as_secs(), 3),
                number(pool.monthly.round()),
                saves,
                pool.backtest.as_ref().map_or("no model".to_owned(), |it| format!("{:+.0}%", 100.0 * it.error)),
                what_binds(&pool.requested),
            ];
            (if pool.doubt().is_some() { Tone::Caution } else { Tone::Plain }, cells)
        };
        let monthly = if self.unpriced.is_empty() { "a month" } else { "node-h/month" };
        Table::new(["pool", "nodes", monthly, "saves", "model off", ""], self.pools.iter().map(row).collect())
    }

    pub(super) fn note(&self) -> String {
        format!(
            "Over the last {}. \"Model off\" is how far the modelled bill was from the recorded one.",
            span(self.duration.as_secs())
        )
    }

    pub(super) fn chart(&self) -> TimeChart {
        let track = |steps: &Steps| Track::of(self.duration, steps.points().iter().copied());
        let panel = |pool: &PoolBill| {
            let modelled = pool.backtest.iter().map(|it| ("simulated", Role::Set, &it.nodes));
            let advised = pool.effect.iter().map(|it| ("advised", Role::Attempts, &it.nodes));
            let all = [("recorded", Role::Given, &pool.nodes)].into_iter().chain(modelled).chain(advised);
            let panel = Panel::of_counts(format!("Nodes of {}", pool.name));
            all.fold(panel, |panel, (label, role, steps)| panel.with(label, role, track(steps)))
        };
        TimeChart {
            duration: self.duration,
            start: jiff::Timestamp::from_second(self.start).ok(),
            panels: self.pools.iter().take(MOST_PANELS).map(panel).collect(),
            ..TimeChart::default()
        }
    }

    pub(super) fn json(&self) -> Value {
        let of_pool = |pool: &PoolBill| {
            let (backtest, effect) = (pool.backtest.as_ref().ok(), pool.effect.as_ref());
            json!({
                "name": pool.name, "nodeHours": pool.node_hours, "monthly": pool.monthly,
                "requested": pool.requested, "binds": binding(&pool.requested),
                "modelledNodeHours": backtest.map(|it| it.node_hours), "billError": backtest.map(|it| it.error),
                "doubt": pool.doubt(),
                "savedMonthly": effect.map(|it| it.saved).or((!pool.has_advice).then_some(0.0)),
                "freedNodes": effect.map(|it| it.freed_room), "evictions": effect.map(|it| it.evictions),
                "pendingPodHours": effect.map(|it| it.pending_pod_hours),
            })
        };
        json!({
            "unit": if self.unpriced.is_empty() { "money" } else { "node-hours" }, "seconds": self.duration.as_secs(),
            "monthly": self.monthly(), "savedMonthly": self.saved(), "unpriced": self.unpriced,
            "pools": Vec::from_iter(self.pools.iter().map(of_pool)),
        })
    }
}
