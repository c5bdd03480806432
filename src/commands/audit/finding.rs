//! What an audit makes of one workload.

use super::store::Scaled;
use crate::base::Error;
use crate::commands::tune::Changes;
use crate::render::blocks::{Table, Tone};
use crate::scenario::Setting;
use std::cmp::Ordering;

/// In the order of the ranking.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Verdict {
    AtRisk,
    Saving,
    Fine,
    Unknown,
}

pub(super) struct Finding {
    pub(super) namespace: String,
    pub(super) name: String,
    pub(super) verdict: Verdict,
    pub(super) reason: String,
    /// What was inferred, and where the manifests and the cluster disagree.
    pub(super) remarks: Vec<String>,
    /// Requested, as recorded.
    pub(super) core_hours: Option<f64>,
    /// The backtest's mean error in pods.
    pub(super) replica_error: Option<f64>,
    /// Empty without advice.
    pub(super) settings: Vec<Setting>,
    /// The change and its trials, against today, each with its title.
    pub(super) evidence: Vec<(&'static str, Table)>,
    /// Core-hours a month; negative if the advice costs more.
    pub(super) saved_core_hours: f64,
    /// The same at the scenario's `price`.
    pub(super) saved_cost: Option<f64>,
    pub(super) changes: Option<Changes>,
    /// Its autoscaler was among the user's manifests.
    pub(super) has_manifest: bool,
    /// Below the audit's, once it has a report.
    pub(super) folder: Option<String>,
}

impl Verdict {
    pub(super) fn tone(self) -> Tone {
        [Tone::Bad, Tone::Good, Tone::Plain, Tone::Caution][self as usize]
    }

    pub(super) fn word(self) -> &'static str {
        ["at-risk", "saving", "fine", "unknown"][self as usize]
    }
}

impl Finding {
    pub(super) fn of(scaled: &Scaled) -> Self {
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
            has_manifest: false,
            folder: None,
        }
    }

    /// Without advice, for this cause. A risk that the history itself shows still stands.
    pub(super) fn unknown(mut self, cause: &Error) -> Self {
        let remedy = cause.remedy().map(|remedy| format!("; {remedy}")).unwrap_or_default();
        self.reason = match self.verdict {
            Verdict::AtRisk => format!("{}. No advice: {}{remedy}", self.reason, cause.message()),
            _ => format!("{}{remedy}", cause.message()),
        };
        let verdict = if self.verdict == Verdict::AtRisk { Verdict::AtRisk } else { Verdict::Unknown };
        Self { verdict, settings: Vec::new(), saved_core_hours: 0.0, saved_cost: None, changes: None, ..self }
    }

    pub(super) fn title(&self) -> String {
        format!("{}/{}", self.namespace, self.name)
    }

    pub(super) fn rank(&self, other: &Self) -> Ordering {
        self.verdict.cmp(&other.verdict).then(other.saved_core_hours.total_cmp(&self.saved_core_hours))
    }
}
