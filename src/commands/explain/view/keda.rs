//! What KEDA does beside its HPA: waking, cooling down and falling back.

use crate::base::{Millis, text};
use crate::controller::keda::{Cause, Keda, Move};
use crate::document::Node;
use crate::k8s::keda::{COMPOSITE, Fallback, FallbackBehavior, ScaledObjectSpec, Scaler, Trigger};
use crate::render::console::{Page, STRONG};
use crate::scenario::Plan;

/// Leads with what a dump's status gives as wrong.
pub(super) fn dumped(page: &mut Page, object: &Node) {
    let mut lines = Vec::new();
    for condition in object.items_at("status.conditions") {
        let state = match (condition.text_at("type"), condition.text_at("status")) {
            (Some("Ready"), Some("False")) => "it is not Ready",
            (Some("Ready"), Some("Unknown")) => "it is only partly Ready",
            (Some("Fallback"), Some("True")) => "it is in fallback, so its metrics do not decide",
            (Some("HPAActive"), Some("False")) => "its HPA is not scaling",
            _ => continue,
        };
        let said = condition.text_at("message").or(condition.text_at("reason")).unwrap_or("no reason is given");
        lines.push(format!("In the cluster {state}: {}.", said.trim_end_matches('.')));
    }
    for (metric, health) in object.at("status.health").map(Node::entries).unwrap_or_default() {
        let failures = health.text_at("numberOfFailures").filter(|count| *count != "0");
        lines.extend(failures.map(|count| format!("Failures in a row of {metric}: {count}.")));
    }
    if !lines.is_empty() {
        page.line("").styled(STRONG, lines.join("\n")).line("");
    }
}

pub(super) fn rules(page: &mut Page, spec: &ScaledObjectSpec) {
    let mut lines = Vec::from_iter(spec.formula().map(|formula| {
        let inputs = text::list(spec.triggers[spec.inputs()].iter().map(|trigger| &trigger.name));
        format!(
            "Formula: {COMPOSITE} is {}. It replaces the targets and activation thresholds of {inputs}.",
            text::quoted(&formula.written.split_whitespace().collect::<Vec<_>>().join(" "))
        )
    }));
    lines.extend(to_and_from_zero(spec));
    lines.extend(spec.fallback.map(fallback));
    for trigger in &spec.triggers {
        match trigger.scaler {
            Scaler::Cron { desired_replicas, ref schedule } => {
                let effect = if spec.formula().is_some() { "" } else { ", so it is a floor" };
                lines.push(format!(
                    "{} reads {desired_replicas} during its schedule and 0 outside{effect}.",
                    trigger.name
                ));
                let windows = schedule.first_windows();
                lines.extend((!windows.is_empty()).then(|| format!("  It is active {}.", text::list(windows))));
            }
            Scaler::Kafka(kafka) if !kafka.allows_idle_consumers => {
                let (name, known) =
                    (&trigger.name, kafka.partitions.map(|count| format!(" {count}")).unwrap_or_default());
                lines.push(match spec.formula() {
                    Some(_) => format!("{name} is cut to its lagThreshold times its topic's{known} partitions."),
                    None if kafka.asks_for_divisors => {
                        format!("{name} asks only for counts that divide its topic's{known} partitions.")
                    }
                    None => format!("{name} never asks for more replicas than its topic's{known} partitions."),
                });
                if kafka.partitions.is_none() {
                    let setting = text::shell_word(&format!("metrics.{name}.partitions=N"));
                    lines.push(format!("  They are taken to be enough: give them with --set {setting}."));
                }
            }
            _ => {}
        }
        if trigger.cached {
            lines.push(format!("The HPA gets {} as of KEDA's last poll (useCachedMetrics).", trigger.name));
        }
    }
    super::section(page, "What KEDA does itself", lines);
}

fn wakes(trigger: &Trigger) -> bool {
    !matches!(trigger.scaler, Scaler::Resource)
}

/// The count that it goes to when nothing is active, if that can happen.
pub(super) fn resting_replicas(spec: &ScaledObjectSpec) -> Option<i32> {
    spec.resting_replicas().filter(|_| spec.triggers.iter().any(wakes) && !spec.overrides.is_forced_active)
}

fn to_and_from_zero(spec: &ScaledObjectSpec) -> Vec<String> {
    let Some(resting) = resting_replicas(spec) else {
        return vec![match spec.min_replicas {
            _ if spec.overrides.is_forced_active => "The annotation force-activation keeps it awake.".to_owned(),
            0 => "It never goes to zero: cpu and memory triggers on their own are always active.".to_owned(),
            min => format!(
                "With minReplicaCount {min} it never goes to zero, so activation and cooldownPeriod play no part."
            ),
        }];
    };
    let activity = any_activation(spec);
    let (interval, awake, cooldown) = (spec.polling_interval, spec.hpa.min_replicas, spec.cooldown);
    let mut lines = vec![
        format!("Activation: every {interval} it checks whether {activity}. If so it goes from {resting} to {awake}."),
        format!(
            "Cooldown: after {cooldown} without that, it goes from any count straight to {resting}, past the HPA's windows and policies."
        ),
    ];
    if spec.initial_cooldown > Millis::ZERO {
        lines.push(format!(
            "Until it has first been active, it waits {} from its creation instead.",
            spec.initial_cooldown
        ));
    }
    let names = text::list(spec.triggers.iter().filter(|trigger| !wakes(trigger)).map(|trigger| &trigger.name));
    if !names.is_empty() {
        lines.push(format!("Activity ignores {names}, so busy pods can be scaled to {resting}."));
    }
    lines
}

fn any_activation(spec: &ScaledObjectSpec) -> String {
    spec.hpa_triggers().iter().filter(|trigger| wakes(trigger)).map(activation).collect::<Vec<_>>().join(", or ")
}

fn activation(trigger: &Trigger) -> String {
    match trigger.scaler {
        Scaler::Resource => format!("{} is always active", trigger.name),
        Scaler::Cron { .. } => format!("{} is in its schedule", trigger.name),
        _ => format!("{} is above {}", trigger.name, trigger.activation),
    }
}

fn fallback(Fallback { failure_threshold, replicas, behavior }: Fallback) -> String {
    let asked = match behavior {
        FallbackBehavior::Static => text::count(replicas, "replica"),
        FallbackBehavior::CurrentReplicas => "the current count".to_owned(),
        FallbackBehavior::CurrentReplicasIfHigher => format!("the current count, but at least {replicas}"),
        FallbackBehavior::CurrentReplicasIfLower => format!("the current count, but at most {replicas}"),
        FallbackBehavior::ScalingModifiers => {
            format!("what the formula makes of nil, and {} if that is nil", text::count(replicas, "replica"))
        }
    };
    format!(
        "Fallback: a trigger that fails more than {} in a row asks for {asked}.",
        text::count(failure_threshold, "time")
    )
}

/// The move that given values lead to, from `replicas`.
pub(super) fn own_move(page: &mut Page, spec: &ScaledObjectSpec, replicas: i32, own: Move) {
    let to = own.replicas;
    let sentence = match own.cause {
        Cause::Activated { trigger, .. } => {
            let cause = activation(&spec.triggers[trigger]);
            format!("KEDA wakes it from {replicas} to {to}: {cause}. Then the HPA takes over.")
        }
        Cause::CooledDown { .. } => {
            format!(
                "No trigger is active, so after {} KEDA takes it from {replicas} to {to}. Until then the HPA decides.",
                spec.cooldown
            )
        }
        Cause::Paused | Cause::Forced => format!("An annotation makes KEDA take it from {replicas} to {to}."),
        Cause::BelowMin => {
            format!("KEDA raises it from {replicas} to its minReplicaCount of {to}. Then the HPA takes over.")
        }
    };
    page.line("").styled(STRONG, sentence).line("");
}

pub(super) fn asleep(page: &mut Page, spec: &ScaledObjectSpec) {
    let sentence = format!("It stays at 0 replicas: the HPA is off until KEDA sees that {}.", any_activation(spec));
    page.line("").styled(STRONG, sentence).line("");
}
/// How far the cooldown has come at a moment of a run.
pub(super) fn activity(page: &mut Page, keda: &Keda, replicas: i32, plan: &Plan) {
    let spec = keda.spec();
    rules(page, spec);
    let Some(resting) = resting_replicas(spec) else { return };
    match keda.last_active() {
        None => page.text("  No trigger has been active yet."),
        Some(time) => page.text(format!("  A trigger was last active at {}.", super::when(plan, time))),
    };
    if replicas > resting {
        page.text(format!(
            " Unless one is again, it goes to {resting} at the first poll from {} on.",
            super::when(plan, keda.cooldown_end())
        ));
    }
    page.line("");
}
