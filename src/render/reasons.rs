//! Decisions and events in one sentence each, for `events.csv`, charts and comparisons.

use super::amounts::level;
use super::node_reasons;
use crate::base::Millis;
use crate::base::text::{count, list, number};
use crate::controller::Direction;
use crate::controller::cpa::{self, Basis};
use crate::controller::hpa::{Decision, Evaluation, Hpa, Limit, Outcome, Rule, Unreadable};
use crate::controller::keda::{Cause, Keda};
use crate::k8s::hpa::{Policy, PolicyKind};
use crate::k8s::workload::CountOrPercent;
use crate::results::history::Wording;
use crate::scenario::{Action, ByMetric, Plan, ServiceAction};
use crate::sim::{Actor, Event, EventKind, NodeStep, SyncView};

pub(crate) const CONTESTED: &str = "another HPA selects the same pods, so neither follows its metrics";

/// An event in words.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct EventInWords {
    /// A stable word for what happened, such as `scaleUp` or `rollout`.
    pub(crate) event: &'static str,
    /// Such as `HPA`, `KEDA`, `CPA`, `CronJob`, `scenario`, `kubelet` or `Karpenter`.
    pub(crate) by: &'static str,
    /// Replicas, or nodes, before and after.
    pub(crate) change: Option<(i64, i64)>,
    pub(crate) reason: String,
}

pub(crate) fn of_event(event: &Event<'_>, plan: &Plan) -> EventInWords {
    let told = |event, by, reason: String| EventInWords { event, by, change: None, reason };
    match &event.kind {
        EventKind::Rescale { from, to, by } => {
            let moved = if to > from { "scaleUp" } else { "scaleDown" };
            let told = match by {
                Actor::Hpa(hpa) => told(moved, "HPA", of_sync(hpa)),
                Actor::Keda(keda, cause) => told(moved, "KEDA", of_keda(keda, *cause)),
                Actor::Cpa(decision) => told(moved, "CPA", of_cpa(decision)),
                Actor::Outside => told("setReplicas", "scenario", format!("replicas are set to {to} from outside")),
            };
            EventInWords { change: Some(((*from).into(), (*to).into())), ..told }
        }
        EventKind::Scenario(action) => {
            let (event, reason) = of_action(action, plan);
            told(event, "scenario", reason)
        }
        EventKind::RolloutFinished => told("rolloutFinished", "Deployment", "the last old pod is gone".to_owned()),
        EventKind::OutOfMemory { pods, restart_in } => {
            told("oomKill", "kubelet", format!("{} over the memory limit; restart in {restart_in}", count(pods, "pod")))
        }
        EventKind::Readiness { pods, is_lost: true } => {
            told("readinessLost", "kubelet", format!("{} too slow for the readiness probe", count(pods, "pod")))
        }
        EventKind::Readiness { pods, is_lost: false } => {
            told("readinessRegained", "kubelet", format!("{} Ready again", count(pods, "pod")))
        }
        EventKind::BoundsPatched { min, max } => {
            told("boundsPatched", "CronJob", format!("the minimum is now {min}, and the maximum {max}"))
        }
        EventKind::Evicted { pods, is_lost: false } => {
            let autoscaler = plan.cluster.as_ref().and_then(|cluster| cluster.autoscaler.as_ref());
            let reason = format!("{} evicted from nodes that are leaving", count(pods, "pod"));
            told("evicted", autoscaler.map_or("scenario", |it| it.name()), reason)
        }
        EventKind::Evicted { pods, is_lost: true } => told(
            "podsLost",
            "cloud",
            format!("{} lost with nodes that went before they were drained", count(pods, "pod")),
        ),
        EventKind::Admission { refusing_quota: Some(quota), pods } => {
            told("quotaExceeded", "admission", format!("{} refuses pods beyond {pods}", plan.quotas[*quota].limit))
        }
        EventKind::Admission { refusing_quota: None, .. } => {
            told("quotaMet", "admission", "no quota refuses pods any longer".to_owned())
        }
        EventKind::Nodes(change) => {
            let (event, by, reason) =
                plan.cluster.as_ref().map(|it| node_reasons::of_change(change, it)).unwrap_or_default();
            let change = match change.step {
                NodeStep::Joined { from, to } | NodeStep::Removed { from, to } => Some((from.into(), to.into())),
                NodeStep::Ordered(_) | NodeStep::Tainted(_) => None,
            };
            EventInWords { event, by, change, reason }
        }
    }
}

pub(crate) fn of_action(action: &Action, plan: &Plan) -> (&'static str, String) {
    let share = |share: &CountOrPercent, noun: &str| match share {
        CountOrPercent::Count(amount) => count(amount, noun),
        CountOrPercent::Percent(percent) => format!("{percent}% of the {noun}s"),
    };
    match action {
        Action::RestartController => (
            "restartController",
            "the controller restarts, and forgets its recommendations and scale events".to_owned(),
        ),
        Action::CordonNodes(nodes) => ("cordonNodes", format!("{} cordoned", share(nodes, "node"))),
        Action::InterruptSpot(nodes) => ("interruptSpot", format!("{} interrupted", share(nodes, "spot node"))),
        Action::LoseZone(zone, length) => {
            let name = plan.cluster.as_ref().map_or("", |cluster| &cluster.catalog.zones[*zone]);
            let length = if *length < Millis::NEVER { format!(" for {length}") } else { String::new() };
            ("loseZone", format!("zone {name} is lost{length}"))
        }
        Action::Service(_, ServiceAction::Rollout) => ("rollout", "a rollout begins".to_owned()),
        Action::Service(_, ServiceAction::KillPods(pods)) => ("killPods", format!("{} killed", share(pods, "pod"))),
        Action::Service(_, ServiceAction::SetReplicas(replicas)) => {
            ("setReplicas", format!("replicas are set to {replicas}, which they are already"))
        }
        Action::Service(_, ServiceAction::Reconfigure { changes, .. }) => ("set", changes.clone()),
        Action::Service(service, ServiceAction::MetricsOutage { length, metrics }) => {
            let all: ByMetric<_> = plan.services[*service].config.scalers.fed_metrics().map(|it| it.name()).collect();
            let names = metrics.iter().filter_map(|metric| all.get(*metric));
            ("metricsOutage", format!("{} cannot be read for {length}", list(names)))
        }
    }
}

/// Why a workload's count is what it is after a sync, whoever scales it.
pub(crate) fn of_workload(sync: &SyncView<'_>) -> String {
    match (sync.hpa, sync.cpa) {
        _ if sync.keda.is_some() && sync.replicas == 0 => "KEDA keeps it at zero".to_owned(),
        (Some(hpa), _) => of_sync(hpa),
        (None, Some(decision)) => of_cpa(decision),
        (None, None) => "nothing scales it".to_owned(),
    }
}

/// Why the HPA's latest sync left the count where it did.
pub(crate) fn of_sync(hpa: &Hpa) -> String {
    let (spec, decision) = (hpa.spec(), hpa.decision());
    match &decision.outcome {
        Outcome::Disabled => "at zero replicas the HPA is switched off".to_owned(),
        Outcome::AboveMax => format!("{} is above the maximum of {}", decision.current, spec.max_replicas),
        Outcome::BelowMin => format!("{} is below the minimum of {}", decision.current, spec.min_replicas),
        Outcome::Contested => CONTESTED.to_owned(),
        Outcome::Unreadable { metric } => {
            let why = unreadable(decision.metrics[*metric].err().unwrap_or(Unreadable::NoValue));
            let effect = if spec.metrics.len() > 1 { "so the count cannot fall" } else { "so the count stays" };
            format!("{} cannot be read ({why}), {effect}", spec.metrics[*metric].name())
        }
        Outcome::Evaluated(evaluation) => of_evaluation(hpa, evaluation),
    }
}

pub(crate) fn unreadable(cause: Unreadable) -> &'static str {
    match cause {
        Unreadable::NoPods => "there is no pod",
        Unreadable::NoReadyPod(_) => "no pod is both ready and measured",
        Unreadable::MissingRequest => "a container has no request for it, so there is no percentage",
        Unreadable::NoValue => "its metrics API gives no value",
        Unreadable::UnusableTarget => "its target's `type` names a field that is not set",
    }
}

/// The window that held the count back.
pub(crate) fn held_direction(evaluation: &Evaluation) -> Direction {
    if evaluation.stabilized < evaluation.wanted { Direction::Up } else { Direction::Down }
}

fn of_evaluation(hpa: &Hpa, evaluation: &Evaluation) -> String {
    let Evaluation { winner, wanted, stabilized, hold, limit } = *evaluation;
    let (metric, decision) = (&hpa.spec().metrics[winner], hpa.decision());
    let Some(proposal) = decision.proposal(winner) else { return String::new() };
    let seen =
        proposal.level.map_or_else(|| format!("{} in all", level(metric, proposal.value)), |seen| level(metric, seen));
    let mut reason =
        format!("{} at {seen} against a target of {}", metric.name(), level(metric, metric.target.level()));
    let set_aside =
        proposal.recount.map(|recount| count(recount.pods - proposal.pods.ready, "unready or unmeasured pod"));
    reason += &match (proposal.rule, set_aside) {
        (Rule::WithinTolerance, None) if wanted != decision.current => {
            format!(" is within tolerance, so the {wanted} pods that exist are adopted")
        }
        (Rule::WithinTolerance, None) => " is within tolerance".to_owned(),
        (Rule::Proportional, Some(pods)) => format!(" asks for {wanted}, allowing for {pods}"),
        (_, Some(pods)) => format!(" asks for no change, allowing for {pods}"),
        (_, None) => format!(" asks for {wanted}"),
    };
    if evaluation.rests_on_minimum(hpa.spec()) {
        reason += &format!("; the minimum is {stabilized}");
    } else if hold.is_some() {
        let direction = held_direction(evaluation);
        reason += &format!("; the {} scale-{direction} window makes it {stabilized}", hpa.window(direction));
    }
    let replicas = decision.replicas;
    reason += &match limit {
        None => String::new(),
        Some(Limit::Max) => format!("; the maximum is {replicas}"),
        Some(Limit::Min) => format!("; the minimum is {replicas}"),
        Some(Limit::Doubling) => format!("; without `behavior` one sync goes no further than {replicas}"),
        Some(Limit::Disabled(direction)) => format!("; scaling {direction} is disabled"),
        Some(Limit::Policy { policy: limiting, .. }) => {
            format!("; the policy of {} allows {replicas}", policy(&limiting))
        }
    };
    reason
}

/// `4 pods per 15s`, `10% per 1m`.
pub(crate) fn policy(policy: &Policy) -> String {
    match policy.kind {
        PolicyKind::Pods => format!("{} per {}", count(policy.value, "pod"), policy.period),
        PolicyKind::Percent => format!("{}% per {}", policy.value, policy.period),
    }
}

fn of_keda(keda: &Keda, cause: Cause) -> String {
    let spec = keda.spec();
    match cause {
        Cause::Activated { trigger, value } => match (&spec.triggers[trigger], value) {
            (trigger, Some(value)) if spec.formula().is_some() => {
                format!(
                    "the formula at {} is above its activation target of {}",
                    number(value),
                    number(trigger.activation)
                )
            }
            (trigger, Some(value)) => format!(
                "trigger {} at {} is above its activation threshold of {}",
                trigger.name,
                number(value),
                number(trigger.activation)
            ),
            (trigger, None) => format!("trigger {} counts as active", trigger.name),
        },
        Cause::CooledDown { last_active: Some(_) } => {
            format!("no trigger has been active for the cooldown of {}", spec.cooldown)
        }
        Cause::CooledDown { last_active: None } => "no trigger has ever been active".to_owned(),
        Cause::Paused => "the annotation paused-replicas sets it".to_owned(),
        Cause::Forced => "the annotation force-activation keeps it awake".to_owned(),
        Cause::BelowMin => format!("it is below minReplicaCount {}", spec.min_replicas),
    }
}

fn of_cpa(decision: &cpa::Decision) -> String {
    let by_nodes = decision.by_nodes.replicas >= decision.by_cores.replicas && decision.by_nodes.basis != Basis::Unset;
    let (term, size) = if by_nodes {
        (decision.by_nodes, count(decision.size.nodes, "node"))
    } else {
        (decision.by_cores, count(decision.size.cores, "core"))
    };
    match term.basis {
        Basis::Ratio { per, unbounded } if unbounded == term.replicas => {
            format!("{size} at {} a replica: {unbounded}", number(per))
        }
        Basis::Ratio { per, unbounded } => {
            format!("{size} at {} a replica: {unbounded}, bounded to {}", number(per), term.replicas)
        }
        Basis::SinglePointGuard => format!("{size}: preventSinglePointFailure keeps 2"),
        Basis::Rung { threshold } => format!("{size}: the ladder's step at {threshold} gives {}", term.replicas),
        Basis::Unset => format!("no term applies, which gives {}", term.replicas),
    }
}

/// The same reasons as in `events.csv`, after what was done.
pub(crate) const WORDING: Wording = Wording { sync: describe_sync, event: describe_event };

fn describe_sync(hpa: &Hpa) -> String {
    match *hpa.decision() {
        Decision { current, replicas, .. } if current == replicas => {
            format!("stays at {current}: {}", of_sync(hpa))
        }
        Decision { current, replicas, .. } => format!("{current} → {replicas}: {}", of_sync(hpa)),
    }
}

fn describe_event(event: &Event<'_>, plan: &Plan) -> String {
    let told = of_event(event, plan);
    match told.change {
        Some((from, to)) => format!("{from} → {to} ({}): {}", told.by, told.reason),
        None => told.reason,
    }
}
