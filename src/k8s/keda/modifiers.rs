//! `advanced.scalingModifiers`: one metric from a formula, in place of the triggers' own.
//!
//! Follows `ValidateAndCompileScalingModifiers` and `getScaledObjectMetricSpecs`.

use super::formula::{AnyValue, Formula};
use super::trigger::{external_metric, number, target_quantity};
use super::{COMPOSITE, MODIFIERS, Scaler, Trigger};
use crate::k8s::Gravity;
use crate::k8s::field::Field;
use crate::k8s::hpa::{Metric, MetricSource};
use std::sync::Arc;

pub(super) const KEYS: [&str; 4] = ["formula", "target", "activationTarget", "metricType"];

/// Charts write the keys with empty values to mean none.
pub(super) fn are_used(modifiers: &Field) -> bool {
    modifiers.map(&KEYS).is_some()
        && KEYS.iter().any(|key| modifiers.key(key).scalar().is_some_and(|it| !it.is_empty()))
}

/// The triggers that the HPA gets, the formula's the last of them, and then the formula's inputs.
pub(super) fn apply(
    modifiers: &Field,
    written: &[Field],
    triggers: Vec<(Trigger, Metric)>,
) -> Option<Vec<(Trigger, Metric)>> {
    let (mut kept, mut inputs, mut names) = (Vec::new(), Vec::new(), Vec::new());
    for (field, (trigger, metric)) in written.iter().zip(triggers) {
        match metric.source {
            MetricSource::Resource { container: None, .. } => kept.push((trigger, metric)),
            MetricSource::Resource { .. } => field.key("metadata").key("containerName").report(
                Gravity::Ignored,
                "makes KEDA leave this trigger out of an HPA with `scalingModifiers`",
                "remove it, so that the trigger reads the whole pod",
            ),
            _ => {
                names.push(field.key("name").scalar());
                inputs.push((trigger, metric));
            }
        }
    }
    let names: Vec<_> =
        names.into_iter().zip(kept.len() + 1..).filter_map(|(name, place)| Some((name?, place))).collect();
    let formula = formula(&modifiers.key("formula"), &names);
    let target = modifiers.key("target");
    let level = target_quantity(&target, number(target.required("\"10\"")?)?)?;
    if inputs.is_empty() {
        return modifiers.clone().opaque().refuse("needs a trigger other than cpu and memory", "remove it");
    }
    let trigger = Trigger {
        name: COMPOSITE.to_owned(),
        kind: COMPOSITE.to_owned(),
        path: MODIFIERS.to_owned(),
        scaler: Scaler::Formula(Arc::new(formula?)),
        activation: number(&modifiers.key("activationTarget").opaque()).unwrap_or(0.0),
        cached: false,
        query: String::new(),
    };
    kept.push((trigger, external_metric(modifiers, COMPOSITE, level)));
    kept.extend(inputs);
    Some(kept)
}

fn formula(field: &Field, names: &[(&str, usize)]) -> Option<Formula> {
    match Formula::parse(field.required("first + second")?.scalar()?, names) {
        // The webhook tries it with every trigger at -1.
        Ok(formula) if formula.value(&|_| Some(-1.0)).is_some() => Some(formula),
        Ok(_) => field.refuse("mixes up numbers and conditions", "turn a condition into a number like a > 5 ? 10 : 0"),
        Err(AnyValue::Invalid(cause)) => field.refuse_for(cause),
        Err(AnyValue::Unsupported(what)) => {
            field.report(
                Gravity::Unmodelled,
                format!("has {what}, which hpasim cannot evaluate"),
                format!("simulate with an equal formula of operators, min, max and count: --set keda.{MODIFIERS}.formula=..."),
            );
            None
        }
    }
}
