//! How each kind of workload replaces its pods, as the nearest Deployment strategy.

use super::{CountOrPercent, Strategy, optional};
use crate::base::Result;
use crate::k8s::Object;
use CountOrPercent::{Count, Percent};

pub(super) fn strategy(workload: &Object) -> Result<Strategy> {
    let node = &workload.node;
    let rolling = |path: &str, surge, unavailable| {
        Ok(Strategy::RollingUpdate {
            max_surge: optional(node, &format!("{path}.maxSurge"))?.unwrap_or(surge),
            max_unavailable: optional(node, &format!("{path}.maxUnavailable"))?.unwrap_or(unavailable),
        })
    };
    match workload.id.kind.as_str() {
        // It deletes a pod before it makes the successor, which has the same name.
        "StatefulSet" => rolling("spec.updateStrategy.rollingUpdate", Count(0), Count(1)),
        // The whole new set is up before the old one goes.
        "Rollout" if node.at("spec.strategy.blueGreen").is_some() => {
            rolling("spec.strategy.blueGreen", Percent(100), Count(0))
        }
        "Rollout" => rolling("spec.strategy.canary", Percent(25), Percent(25)),
        _ if node.text_at("spec.strategy.type") == Some("Recreate") => Ok(Strategy::Recreate),
        _ => rolling("spec.strategy.rollingUpdate", Percent(25), Percent(25)),
    }
}
