//! What a sync leaves in the HPA's status, in the shape of a recording's `expected`.

use crate::base::{Quantity, text};
use crate::controller::hpa::{Decision, Proposal};
use crate::k8s::hpa::{HpaSpec, Target};
use serde::{Deserialize, Serialize};
use std::borrow::Cow;

type Reason = Option<Cow<'static, str>>;

/// In a recording, what is absent is not compared.
#[derive(Debug, Deserialize, Serialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Status {
    pub(crate) replicas: i32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) able_to_scale: Reason,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) scaling_active: Reason,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) scaling_limited: Reason,
    /// Absent when a total was averaged over no pods, where upstream divides by zero.
    #[serde(skip_serializing_if = "Option::is_none")]
    current: Option<Vec<Option<MetricValue>>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct MetricValue {
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<Quantity>,
    #[serde(skip_serializing_if = "Option::is_none")]
    average_value: Option<Quantity>,
    #[serde(skip_serializing_if = "Option::is_none")]
    average_utilization: Option<i64>,
}

#[derive(Debug, Serialize)]
pub(crate) struct Difference {
    pub(crate) field: String,
    pub(crate) recorded: String,
    pub(crate) replayed: String,
}

impl Status {
    pub(super) fn of(decision: &Decision, spec: &HpaSpec) -> Self {
        let current = decision.metrics.iter().zip(&spec.metrics).map(|(proposal, metric)| match proposal {
            Ok(proposal) => MetricValue::of(proposal, metric.target).map(Some),
            Err(_) => Some(None),
        });
        let conditions = decision.conditions;
        Self {
            replicas: decision.replicas,
            able_to_scale: conditions.able_to_scale.map(|condition| condition.reason().into()),
            scaling_active: conditions.scaling_active.map(|condition| condition.reason().into()),
            scaling_limited: conditions.scaling_limited.map(|condition| condition.reason().into()),
            current: current.collect(),
        }
    }

    pub(super) fn differences(&self, expected: &Status, spec: &HpaSpec) -> Vec<Difference> {
        let mut differences = Vec::new();
        let mut compare = |field: &str, recorded: &str, replayed: &str| {
            if recorded != replayed {
                let [field, recorded, replayed] = [field, recorded, replayed].map(str::to_owned);
                differences.push(Difference { field, recorded, replayed });
            }
        };
        compare("replicas", &expected.replicas.to_string(), &self.replicas.to_string());
        for (field, recorded, replayed) in [
            ("ableToScale", &expected.able_to_scale, &self.able_to_scale),
            ("scalingActive", &expected.scaling_active, &self.scaling_active),
            ("scalingLimited", &expected.scaling_limited, &self.scaling_limited),
        ] {
            if let Some(recorded) = recorded {
                compare(field, recorded, replayed.as_deref().unwrap_or("not set"));
            }
        }
        match expected.current.as_ref().zip(self.current.as_ref()) {
            Some((recorded, replayed)) if recorded.len() != replayed.len() => {
                compare("current", &text::count(recorded.len(), "metric"), &text::count(replayed.len(), "metric"))
            }
            Some((recorded, replayed)) => {
                for ((recorded, replayed), metric) in recorded.iter().zip(replayed).zip(&spec.metrics) {
                    if recorded != replayed {
                        compare(&format!("current {}", metric.name()), &describe(*recorded), &describe(*replayed));
                    }
                }
            }
            None => {}
        }
        differences
    }

    /// The metrics' values, for people.
    pub(crate) fn values(&self) -> String {
        text::list(self.current.iter().flatten().copied().map(describe))
    }
}

impl MetricValue {
    fn of(proposal: &Proposal, target: Target) -> Option<Self> {
        let level = proposal.level?;
        let amount = |milli| Some(Quantity::from_milli(milli));
        Some(match target {
            Target::Utilization(_) => {
                Self { average_value: amount(proposal.value), average_utilization: Some(level), value: None }
            }
            Target::AverageValue(_) => Self { average_value: amount(level), ..Self::default() },
            Target::Value(_) | Target::Unusable => Self { value: amount(level), ..Self::default() },
        })
    }
}

fn describe(value: Option<MetricValue>) -> String {
    let Some(MetricValue { value, average_value, average_utilization }) = value else { return "unreadable".into() };
    let parts = [
        average_utilization.map(|percent| format!("{percent}%")),
        average_value.map(|average| format!("{average} a pod")),
        value.map(|value| value.to_string()),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" = ")
}
