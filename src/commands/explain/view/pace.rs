//! Windows, policies and ramps in words.

use crate::base::{Millis, text};
use crate::controller::Direction;
use crate::controller::hpa::ramp::{Ramp, RampEnd};
use crate::controller::hpa::{Hpa, Limit};
use crate::k8s::hpa::{ScalingRules, SelectPolicy};
use crate::render::reasons::policy;

const MOST_STEPS: usize = 8;

fn rules(hpa: &Hpa, direction: Direction) -> Option<&ScalingRules> {
    let behavior = hpa.spec().behavior.as_ref()?;
    Some(if direction == Direction::Up { &behavior.scale_up } else { &behavior.scale_down })
}

pub(super) fn is_disabled(hpa: &Hpa, direction: Direction) -> bool {
    rules(hpa, direction).is_some_and(|rules| rules.select == SelectPolicy::Disabled)
}

/// `waits until every sync for 5m has asked for it, then moves by at most 10% per 1m`.
pub(super) fn summary(hpa: &Hpa, direction: Direction) -> String {
    let step = match rules(hpa, direction) {
        None if direction == Direction::Up => "each sync at most doubles the count, or takes it to 4".to_owned(),
        None => "drops in one step".to_owned(),
        Some(rules) => {
            let policies = rules.policies.iter().map(policy).collect::<Vec<_>>().join(" or ");
            match rules.select {
                SelectPolicy::Disabled => return "is switched off by selectPolicy: Disabled".to_owned(),
                _ if rules.policies.len() == 1 => format!("moves by at most {policies}"),
                SelectPolicy::Max => format!("moves by at most {policies}, whichever is more"),
                SelectPolicy::Min => format!("moves by at most {policies}, whichever is less"),
            }
        }
    };
    match hpa.window(direction) {
        Millis::ZERO => format!("starts at once, and {step}"),
        window => format!("waits until every sync for {window} has asked for it, then {step}"),
    }
}

/// A clause on what cut a move short.
pub(super) fn limit(hpa: &Hpa, limit: Limit) -> String {
    match limit {
        Limit::Max => format!("maxReplicas is {}", hpa.spec().max_replicas),
        Limit::Min => format!("minReplicas is {}", hpa.spec().min_replicas),
        Limit::Doubling => "without `behavior` a sync at most doubles the count, or takes it to 4".to_owned(),
        Limit::Disabled(direction) => format!("selectPolicy: Disabled forbids scaling {direction}"),
        Limit::Policy { direction, policy: limiting, period_start } => {
            format!("the scale-{direction} policy allows {}, counted from {period_start}", policy(&limiting))
        }
    }
}

/// Why this policy and not another, where there are several.
pub(super) fn selection(hpa: &Hpa, direction: Direction) -> Option<String> {
    let rules = rules(hpa, direction).filter(|rules| rules.policies.len() > 1)?;
    let (select, extreme) = if rules.select == SelectPolicy::Min { ("Min", "least") } else { ("Max", "most") };
    let policies = text::list(rules.policies.iter().map(policy));
    Some(format!("Of the policies ({policies}), selectPolicy: {select} takes the one that allows {extreme}."))
}

/// `1 → 10 takes 45s: 4 at 15s, 8 at 30s, 10 at 45s.`
pub(super) fn ramp(hpa: &Hpa, ramp: &Ramp) -> String {
    let Ramp { from, to, steps, end } = ramp;
    let reached = steps.last().map_or(*from, |(_, replicas)| *replicas);
    let step = |(time, replicas): &(Millis, i32)| format!("{replicas} at {time}");
    let stairs = match steps.len() {
        0 | 1 => String::new(),
        2..=MOST_STEPS => format!(": {}", text::list(steps.iter().map(step))),
        count => format!(", in {count} steps that begin with {}", text::list(steps[..3].iter().map(step))),
    };
    match end {
        RampEnd::Arrives(time) => format!("{from} → {to} takes {time}{stairs}."),
        RampEnd::Stuck(cause) => {
            format!("{from} → {to} never happens: it stays at {reached}, as {}.", limit(hpa, *cause))
        }
        RampEnd::Abandoned(time) => format!("{from} → {to} takes more than {time}; by then it is at {reached}."),
    }
}
