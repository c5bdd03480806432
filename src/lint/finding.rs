//! One thing that a rule found.

use super::{Level, Rule};
use crate::base::Origin;
use serde::Serialize;
use std::fmt;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct Finding {
    pub(crate) rule: Rule,
    pub(crate) level: Level,
    #[serde(flatten, serialize_with = "as_file_and_line")]
    pub(crate) origin: Origin,
    pub(crate) message: String,
    pub(crate) consequence: String,
    pub(crate) fix: String,
    /// A cluster would do something quite unlike the simulation, which has no model of this fault.
    #[serde(skip)]
    pub(super) rules_out_a_run: bool,
    /// It bears on a run, though other findings of its rule do not.
    #[serde(skip)]
    explains_a_run: bool,
}

fn as_file_and_line<S: serde::Serializer>(origin: &Origin, serializer: S) -> Result<S::Ok, S::Error> {
    serde_json::json!({"file": origin.name(), "line": origin.line()}).serialize(serializer)
}

impl Rule {
    /// Starts a finding, which [`Finding::so`] and [`Finding::fix`] complete.
    pub(super) fn at(self, origin: &Origin, message: impl Into<String>) -> Finding {
        Finding {
            rule: self,
            level: self.level(),
            origin: origin.clone(),
            message: message.into(),
            consequence: String::new(),
            fix: String::new(),
            rules_out_a_run: false,
            explains_a_run: false,
        }
    }
}

impl Finding {
    pub(super) fn so(self, consequence: impl Into<String>) -> Self {
        Self { consequence: consequence.into(), ..self }
    }

    pub(super) fn fix(self, fix: impl Into<String>) -> Self {
        Self { fix: fix.into(), ..self }
    }

    pub(super) fn ruling_out_a_run(self) -> Self {
        Self { rules_out_a_run: true, ..self }
    }

    pub(super) fn explaining_a_run(self) -> Self {
        Self { explains_a_run: true, ..self }
    }

    pub(super) fn sort_key(&self) -> impl Ord {
        (self.origin.name(), self.origin.line(), self.rule, &self.message)
    }

    /// Whether it explains a simulation's result, or makes a cluster differ from it. Those that
    /// reading a scenario reports already are left out.
    pub(crate) fn bears_on_a_run(&self) -> bool {
        use Rule::*;
        self.explains_a_run
            || matches!(
                self.rule,
                MissingRequest
                    | UnreadableMetric
                    | UnreachableTarget
                    | CompetingAutoscalers
                    | SelectorOverlap
                    | VerticalAutoscaler
                    | MistakenTarget
                    | SidecarRequest
                    | ValueOnTotal
                    | AverageOfAverage
                    | ShortPeriod
                    | UnusedCooldown
                    | MaxAbovePartitions
                    | CronWindow
                    | UnreadCronJob
                    | RefusedPod
                    | MaxAboveQuota
            )
    }
}

/// As a warning of another command.
impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { message, consequence, fix, .. } = self;
        write!(f, "{}: {message}. {consequence} [{}]\n  fix: {fix}", self.origin, self.rule.name())
    }
}
