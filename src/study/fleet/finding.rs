//! What an audit makes of one workload.

use super::store::Scaled;
use crate::base::{Error, Result};
use crate::edit::{Changes, Destination};
use crate::render::blocks::{Table, Tone};
use crate::scenario::Setting;
use std::cmp::Ordering;
use std::sync::Arc;

/// In the order of the ranking.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Verdict {
    AtRisk,
    Saving,
    Fine,
    Unknown,
}

#[derive(Clone)]
pub(crate) struct Finding {
    pub(crate) namespace: String,
    pub(crate) name: String,
    pub(crate) verdict: Verdict,
    pub(crate) reason: String,
    /// What was inferred, and where the manifests and the cluster disagree.
    pub(crate) remarks: Vec<String>,
    /// Requested, as recorded.
    pub(crate) core_hours: Option<f64>,
    /// The backtest's mean error in pods.
    pub(crate) replica_error: Option<f64>,
    /// Empty without advice.
    pub(crate) settings: Vec<Setting>,
    /// The change and its trials, against today, each with its title.
    pub(crate) evidence: Vec<(&'static str, Table)>,
    /// Core-hours a month; negative if the advice costs more.
    pub(crate) saved_core_hours: f64,
    /// The same at the scenario's `price`.
    pub(crate) saved_cost: Option<f64>,
    pub(crate) changes: Option<Changes>,
    /// Where its advice is written, or why it cannot be. `None` if no edit was asked for.
    pub(crate) destination: Option<Result<Arc<Destination>>>,
    /// Below the audit's, once it has a report.
    pub(crate) folder: Option<String>,
}

impl Verdict {
    pub(crate) fn tone(self) -> Tone {
        [Tone::Bad, Tone::Good, Tone::Plain, Tone::Caution][self as usize]
    }

    pub(crate) fn word(self) -> &'static str {
        ["at-risk", "saving", "fine", "unknown"][self as usize]
    }
}

impl Finding {
    pub(crate) fn of(scaled: &Scaled) -> Self {
        Self {
            namespace: scaled.namespace.clone(),
            name: scaled.name.clone(),
            verdict: Verdict::Unknown,
            reason: String::new(),
            remarks: Vec::new(),
            core_hours: None,
            replica_error: None,
            settings: Vec::new(),
            evidence: Vec::new(),
            saved_core_hours: 0.0,
            saved_cost: None,
            changes: None,
            destination: None,
            folder: None,
        }
    }

    /// Without advice, for this cause. A risk that the history itself shows still stands.
    pub(crate) fn unknown(mut self, cause: &Error) -> Self {
        let remedy = cause.remedy().map(|remedy| format!("; {remedy}")).unwrap_or_default();
        self.reason = match self.verdict {
            Verdict::AtRisk => format!("{}. No advice: {}{remedy}", self.reason, cause.message()),
            _ => format!("{}{remedy}", cause.message()),
        };
        let verdict = if self.verdict == Verdict::AtRisk { Verdict::AtRisk } else { Verdict::Unknown };
        Self { verdict, settings: Vec::new(), saved_core_hours: 0.0, saved_cost: None, changes: None, ..self }
    }

    pub(crate) fn title(&self) -> String {
        format!("{}/{}", self.namespace, self.name)
    }

    pub(crate) fn rank(&self, other: &Self) -> Ordering {
        self.verdict.cmp(&other.verdict).then(other.saved_core_hours.total_cmp(&self.saved_core_hours))
    }
}
