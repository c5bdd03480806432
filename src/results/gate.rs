//! Holds a summary against the user's requirements.

use super::Summary;
use super::summary::{Overload, Tally};
use crate::base::{Result, text};
use crate::scenario::{Plan, Requirement, ServicePlan};
use serde::Serialize;
use serde_json::Value;
use std::fmt;

/// Figures that depend on what a pod can serve.
const SERVICE_QUALITY: [&str; 9] =
    ["served", "failed", "Backlog", "overloaded", "Wait", "Latency", "worstOverload", "oomKills", "elasticity"];

/// Requirements whose figures exist in a plan's summary.
#[derive(Clone, Debug, Default)]
pub(crate) struct Gate(Vec<Requirement>);

/// How one requirement fared.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct Check {
    #[serde(serialize_with = "as_text")]
    pub(crate) requirement: Requirement,
    /// `None` for a figure that the run leaves undefined, which fails.
    pub(crate) value: Option<f64>,
    pub(crate) met: bool,
}

fn as_text<S: serde::Serializer>(requirement: &Requirement, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(requirement)
}

impl Check {
    /// Infinite for an undefined figure.
    fn excess(&self) -> f64 {
        self.value.map_or(f64::INFINITY, |value| self.requirement.excess(value))
    }

    pub(crate) fn all_met(checks: &[Check]) -> bool {
        checks.iter().all(|check| check.met)
    }

    /// How far a run is from meeting its requirements: zero if it does, else each miss in
    /// proportion to its bound, damped so that no single one drowns the rest.
    pub(crate) fn miss(checks: &[Check]) -> f64 {
        let share = |check: &Check| match check.requirement.bound.abs() {
            0.0 => check.excess(),
            bound => check.excess() / bound,
        };
        checks.iter().filter(|check| !check.met).map(|check| libm::log1p(share(check).clamp(1e-12, 1e18))).sum()
    }

    /// Folds in another run's checks of the same requirements.
    pub(crate) fn keep_worse(worst: &mut [Check], others: &[Check]) {
        for (worst, other) in worst.iter_mut().zip(others).filter(|(worst, other)| other.excess() > worst.excess()) {
            worst.clone_from(other);
        }
    }
}

impl Gate {
    pub(crate) const CAPACITY_REMEDY: &str =
        "set workload.cpuPerRequest, rpsAtRequest or maxRpsPerPod; `hpasim calibrate` fits the first from your history";

    /// Refuses unknown figures, and bounds on service that would rest on a guess, before any run.
    pub(crate) fn new(requirements: Vec<Requirement>, plan: &Plan) -> Result<Self> {
        if requirements.is_empty() {
            return Ok(Self::default());
        }
        let known = figure_names(plan);
        for Requirement { figure, origin, .. } in &requirements {
            if !known.contains(figure) {
                let remedy = match figure.rsplit('.').next().unwrap_or_default() {
                    "cost" => "give the scenario a `price`".to_owned(),
                    "meanLatencySeconds" | "peakLatencySeconds" => "set `workload.serviceTime`".to_owned(),
                    "nodeHours" | "peakNodes" => "give the scenario a `cluster`".to_owned(),
                    _ => text::suggestion(figure, known.iter().map(String::as_str)),
                };
                return Err(origin.error(format!("the summary has no figure {}", text::quoted(figure))).fix(remedy));
            }
            if plan.guesses_capacity() && is_service_quality(figure, plan) {
                return Err(origin
                    .error(format!("a bound on `{figure}` would rest on a guess of what a pod can serve"))
                    .fix(Self::CAPACITY_REMEDY));
            }
        }
        Ok(Self(requirements))
    }

    pub(crate) fn requirements(&self) -> &[Requirement] {
        &self.0
    }

    pub(crate) fn check(&self, summary: &Summary) -> Vec<Check> {
        if self.0.is_empty() {
            return Vec::new();
        }
        let figures = serde_json::to_value(summary).unwrap_or_default();
        let check = |requirement: &Requirement| {
            let value = figure(&figures, &requirement.figure);
            Check {
                requirement: requirement.clone(),
                value,
                met: value.is_some_and(|value| requirement.holds_for(value)),
            }
        };
        self.0.iter().map(check).collect()
    }
}

/// A workload's name, such as `reserved-api`, says nothing of the figure after it.
fn is_service_quality(path: &str, plan: &Plan) -> bool {
    let below = |service: &ServicePlan| path.strip_prefix(&format!("workloads.{}.", service.name));
    let figure = plan.services.iter().filter_map(below).min_by_key(|rest| rest.len()).unwrap_or(path);
    SERVICE_QUALITY.iter().any(|part| figure.contains(part))
}

/// The number at a dotted path. A workload's name may itself hold dots.
pub(crate) fn figure(summary: &Value, path: &str) -> Option<f64> {
    summary.as_object()?.iter().find_map(|(key, value)| match path.strip_prefix(key.as_str())? {
        "" => value.as_f64(),
        // Without an overload, each of its parts took no time.
        rest if key == "worstOverload" && value.is_null() => (rest != ".startSeconds").then_some(0.0),
        rest => figure(value, rest.strip_prefix('.')?),
    })
}

/// The path of every number that the plan's summary can hold.
fn figure_names(plan: &Plan) -> Vec<String> {
    fn collect(value: &Value, path: &str, names: &mut Vec<String>) {
        for (key, value) in value.as_object().into_iter().flatten() {
            names.extend(value.is_number().then(|| format!("{path}{key}")));
            collect(value, &format!("{path}{key}."), names);
        }
    }
    let mut blank = Tally::new(plan).finish();
    for figures in blank.workloads.values_mut().chain([&mut blank.figures]) {
        (figures.worst_overload, figures.mean_latency_seconds) =
            (Some(Overload::default()), figures.peak_latency_seconds);
    }
    let mut names = Vec::new();
    collect(&serde_json::to_value(&blank).unwrap_or_default(), "", &mut names);
    names
}

impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(value) = self.value else { return write!(f, "{}: this run leaves it undefined", self.requirement) };
        write!(f, "{}: it is {}", self.requirement, text::number(value))?;
        match value - self.requirement.bound {
            _ if self.met => Ok(()),
            0.0 => write!(f, ", exactly at the bound"),
            miss => write!(f, ", {} too {}", text::number(miss.abs()), if miss > 0.0 { "high" } else { "low" }),
        }
    }
}
