//! The settings of the NodePools and of the Cluster Autoscaler, which belong to no workload.

use super::axis::Axis;
use super::choices::Choices;
use super::variable::{Kind, Value, Variable};
use crate::base::{Millis, Origin, Result};
use crate::controller::node_autoscaler::NodeAutoscalerFlags;
use crate::document::KeyPath;
use crate::scenario::Plan;

/// In seconds.
const WAITS: [i64; 8] = [0, 30, 60, 120, 300, 600, 1800, 3600];
const THRESHOLDS: [f64; 5] = [0.3, 0.4, 0.5, 0.6, 0.7];
const BUDGETS: [&str; 4] = ["1", "10%", "20%", "50%"];

/// Each has its whole path. There are none without a node autoscaler.
pub(crate) fn node_variables(plan: &Plan) -> Vec<Variable> {
    let Some((cluster, autoscaler)) = plan.cluster.as_ref().and_then(|it| Some((it, it.autoscaler.as_ref()?))) else {
        return Vec::new();
    };
    let mut all = Vec::new();
    let mut add = |kind, path: String, subject: &str, today: String| {
        all.push(Variable { kind, path, subject: subject.to_owned(), today: Value::Amount(today) });
    };
    let pools: Vec<_> = cluster.catalog.pools.iter().filter_map(|pool| Some((&pool.name, pool.node_pool()?))).collect();
    for (name, rules) in &pools {
        let path = |field: &str| format!("{}.disruption.{field}", KeyPath::default().key("nodePools").key(name));
        add(
            Kind::ConsolidateAfter,
            path("consolidateAfter"),
            name,
            as_karpenter_takes(rules.disruption.consolidate_after),
        );
        add(Kind::ConsolidationPolicy, path("consolidationPolicy"), name, format!("{:?}", rules.disruption.policy));
        // Several budgets were written for reasons that a search does not know.
        if let [only] = &rules.budgets[..]
            && only.budget.schedule.is_none()
        {
            add(Kind::NodeBudget, path("budgets[0].nodes"), name, only.budget.nodes.to_string());
        }
    }
    let path = |key: &str| format!("cluster.autoscaler.{key}");
    if let NodeAutoscalerFlags::ClusterAutoscaler(flags) = autoscaler {
        add(Kind::UnneededTime, path("unneededTime"), "", flags.unneeded_time.to_string());
        add(Kind::UtilizationThreshold, path("utilizationThreshold"), "", flags.utilization_threshold.to_string());
        if cluster.catalog.pools.len() > 1 {
            add(Kind::Expander, path("expander"), "", flags.expanders.to_string());
        }
    }
    add(Kind::ProvisionTime, path("provisionTime"), "", cluster.provision_time.to_string());
    all
}

/// Karpenter's durations have no days and no fractions.
fn as_karpenter_takes(time: Millis) -> String {
    match time.0 / 1000 {
        _ if time == Millis::NEVER => "Never".to_owned(),
        seconds if seconds > 0 && seconds % 3600 == 0 => format!("{}h", seconds / 3600),
        seconds if seconds > 0 && seconds % 60 == 0 => format!("{}m", seconds / 60),
        seconds => format!("{seconds}s"),
    }
}

/// The usual values of one of those settings in order, today's among them. It is empty for a setting that is no choice.
pub(crate) fn node_values(variable: &Variable) -> Vec<String> {
    let today = variable.today.text().unwrap_or_default();
    let waits = |shortest: i64| {
        WAITS.into_iter().filter(move |it| *it >= shortest).map(|it| as_karpenter_takes(Millis::from_secs(it)))
    };
    let mut values: Vec<String> = match variable.kind {
        Kind::ConsolidateAfter => waits(0).collect(),
        Kind::UnneededTime => waits(120).collect(),
        Kind::UtilizationThreshold => THRESHOLDS.map(|share| share.to_string()).into(),
        Kind::NodeBudget => BUDGETS.map(str::to_owned).into(),
        Kind::ConsolidationPolicy => ["WhenEmpty", "WhenEmptyOrUnderutilized"].map(str::to_owned).into(),
        Kind::Expander => ["least-waste", "most-pods", "least-nodes"].map(str::to_owned).into(),
        _ => return Vec::new(),
    };
    if !values.contains(&today) {
        // Times and shares both read as times, and a word goes last.
        let size = |written: &str| written.parse().unwrap_or(Millis::NEVER);
        values.insert(values.iter().position(|value| size(value) > size(&today)).unwrap_or(values.len()), today);
    }
    values
}

pub(super) fn choices(plan: &Plan) -> Result<Vec<Choices>> {
    let mut all = Vec::new();
    for variable in node_variables(plan) {
        let values = node_values(&variable);
        let Some(today) = values.iter().position(|value| Some(value) == variable.today.text().as_ref()) else {
            continue;
        };
        let settings =
            values.iter().map(|value| variable.setting("", value, &Origin::flag("tune"))).collect::<Result<_>>()?;
        all.push(Choices::new(Some(variable.kind), None, Axis { path: variable.path, settings }, today));
    }
    Ok(all)
}
