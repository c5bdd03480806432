//! How each kind of workload replaces its pods.

use super::{CountOrPercent, optional};
use crate::base::{Millis, Result, text};
use crate::document::Node;
use crate::k8s::Object;
use CountOrPercent::{Count, Percent};
use std::sync::Arc;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Strategy {
    Replacing(Replacement),
    ByOrdinal(Ordinals),
    Canary(Arc<Canary>),
}

impl Strategy {
    /// For a workload whose manifest was not given.
    pub(crate) fn usual_for(kind: &str) -> Self {
        match kind {
            "StatefulSet" => {
                Self::ByOrdinal(Ordinals { is_ordered: true, partition: 0, max_unavailable: Some(Count(1)) })
            }
            _ => Self::Replacing(Replacement::default()),
        }
    }
}

/// A Deployment's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Replacement {
    RollingUpdate { max_surge: CountOrPercent, max_unavailable: CountOrPercent },
    Recreate,
}

impl Default for Replacement {
    fn default() -> Self {
        Self::RollingUpdate { max_surge: Percent(25), max_unavailable: Percent(25) }
    }
}

/// A StatefulSet's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Ordinals {
    /// `podManagementPolicy: OrderedReady`.
    pub(crate) is_ordered: bool,
    /// Pods below it keep the first revision.
    pub(crate) partition: u32,
    /// `None` under `OnDelete`, where a rollout replaces no pod by itself.
    pub(crate) max_unavailable: Option<CountOrPercent>,
}

/// An Argo Rollout's.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Canary {
    pub(crate) steps: Vec<CanaryStep>,
    pub(crate) routing: Option<Routing>,
    pub(crate) max_surge: CountOrPercent,
    pub(crate) max_unavailable: CountOrPercent,
    /// What the user should know of steps that are not simulated as they would run.
    pub(crate) caveats: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum CanaryStep {
    SetWeight(u32),
    Pause(Millis),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Routing {
    /// `dynamicStableScale`.
    pub(crate) shrinks_stable: bool,
    pub(crate) scale_down_delay: Millis,
}

pub(super) fn strategy(workload: &Object) -> Result<Strategy> {
    let node = &workload.node;
    let rolling = |path: &str, surge, unavailable| {
        Ok(Strategy::Replacing(Replacement::RollingUpdate {
            max_surge: optional(node, &format!("{path}.maxSurge"))?.unwrap_or(surge),
            max_unavailable: optional(node, &format!("{path}.maxUnavailable"))?.unwrap_or(unavailable),
        }))
    };
    match (workload.id.kind.as_str(), node.at("spec.strategy.canary")) {
        ("StatefulSet", _) => ordinals(node).map(Strategy::ByOrdinal),
        // The whole new set is up before the old one goes.
        ("Rollout", _) if node.at("spec.strategy.blueGreen").is_some() => {
            rolling("spec.strategy.blueGreen", Percent(100), Count(0))
        }
        ("Rollout", Some(written))
            if !written.items_at("steps").is_empty() || written.at("trafficRouting").is_some() =>
        {
            Ok(Strategy::Canary(Arc::new(canary(written)?)))
        }
        ("Rollout", _) => rolling("spec.strategy.canary", Percent(25), Percent(25)),
        _ if node.text_at("spec.strategy.type") == Some("Recreate") => Ok(Strategy::Replacing(Replacement::Recreate)),
        _ => rolling("spec.strategy.rollingUpdate", Percent(25), Percent(25)),
    }
}

fn ordinals(node: &Node) -> Result<Ordinals> {
    let max_unavailable = optional(node, "spec.updateStrategy.rollingUpdate.maxUnavailable")?.unwrap_or(Count(1));
    Ok(Ordinals {
        is_ordered: node.text_at("spec.podManagementPolicy") != Some("Parallel"),
        partition: optional(node, "spec.updateStrategy.rollingUpdate.partition")?.unwrap_or(0),
        max_unavailable: (node.text_at("spec.updateStrategy.type") != Some("OnDelete")).then_some(max_unavailable),
    })
}

fn canary(written: &Node) -> Result<Canary> {
    let (mut steps, mut caveats) = (Vec::new(), Vec::new());
    let whole = u64::from(optional::<u32>(written, "trafficRouting.maxTrafficWeight")?.unwrap_or(100).max(1));
    for step in written.items_at("steps") {
        let Some((kind, _)) = step.entries().first() else { continue };
        if let Some(weight) = optional::<u32>(step, "setWeight")? {
            steps.push(CanaryStep::SetWeight((u64::from(weight) * 100).div_ceil(whole).min(100) as u32));
        } else if kind == "pause" {
            let length = optional(step, "pause.duration")?;
            let endless =
                || format!("{}: this pause waits for a person, so a simulated rollout stays in it", step.origin);
            caveats.extend(length.is_none().then(endless));
            steps.push(CanaryStep::Pause(length.unwrap_or(Millis::NEVER)));
        } else {
            let kind = text::quoted(kind);
            caveats.push(format!(
                "{}: the canary step {kind} is not simulated: it takes no time and adds no pods",
                step.origin
            ));
        }
    }
    let shrinks_stable = optional(written, "dynamicStableScale")?.unwrap_or(false);
    let delay = optional::<u32>(written, "scaleDownDelaySeconds")?.unwrap_or(if shrinks_stable { 0 } else { 30 });
    let routing = Routing { shrinks_stable, scale_down_delay: Millis::from_secs(delay.into()) };
    Ok(Canary {
        steps,
        routing: written.at("trafficRouting").map(|_| routing),
        max_surge: optional(written, "maxSurge")?.unwrap_or(Percent(25)),
        max_unavailable: optional(written, "maxUnavailable")?.unwrap_or(Percent(25)),
        caveats,
    })
}
