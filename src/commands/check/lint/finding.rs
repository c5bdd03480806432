//! One thing that a rule found.

use super::{Level, Rule};
use crate::base::Origin;
use serde::Serialize;
use std::fmt;
use std::sync::Arc;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct Finding {
    pub(crate) rule: Rule,
    pub(crate) level: Level,
    /// A file, or the flag that set the value.
    pub(crate) file: Arc<str>,
    pub(crate) line: Option<u64>,
    pub(crate) message: String,
    pub(crate) consequence: String,
    pub(crate) fix: String,
}

impl Finding {
    pub(super) fn so(self, consequence: impl Into<String>) -> Self {
        Self { consequence: consequence.into(), ..self }
    }

    pub(super) fn fix(self, fix: impl Into<String>) -> Self {
        Self { fix: fix.into(), ..self }
    }

    pub(crate) fn origin(&self) -> Origin {
        Origin { source: self.file.clone(), line: self.line }
    }

    pub(super) fn sort_key(&self) -> impl Ord {
        (&self.file, self.line, self.rule, &self.message)
    }

    /// Whether it explains a simulation's result, or makes a cluster differ from it. Those that
    /// reading a scenario reports already are left out.
    pub(crate) fn bears_on_a_run(&self) -> bool {
        use Rule::*;
        matches!(
            self.rule,
            MissingRequest
                | UnreadableMetric
                | UnreachableTarget
                | CompetingAutoscalers
                | SelectorOverlap
                | MistakenTarget
                | SidecarRequest
                | ValueOnTotal
                | AverageOfAverage
                | ShortPeriod
                | UnusedCooldown
                | MaxAbovePartitions
        )
    }
}

/// As a warning of another command.
impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { message, consequence, fix, .. } = self;
        write!(f, "{}: {message}. {consequence} [{}]\n  fix: {fix}", self.origin(), self.rule.name())
    }
}
