//! What an audit makes of one workload.

use super::periods::PastChange;
use super::replicas::Replicas;
use super::store::Scaled;
use crate::base::{Error, Result};
use crate::edit::{Changes, Destination};
use crate::render::blocks::{Table, Tone};
use crate::scenario::Setting;
use crate::study::expected::Preparation;
use std::cmp::Ordering;
use std::sync::Arc;

/// In the order of the ranking.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub(crate) enum Verdict {
    /// It got worse after a change to its autoscaler or its requests
    Regressed,
    /// It is overloaded, its pods are unwell, or its HPA cannot do its job
    AtRisk,
    /// A step within its evidence saves 5% or more
    Saving,
    /// Leave it
    Fine,
    /// It could not be judged
    Unknown,
}

#[derive(Clone)]
pub(crate) struct Finding {
    pub(crate) scaled: Scaled,
    pub(crate) verdict: Verdict,
    pub(crate) reason: String,
    /// What was inferred, and where the manifests and the cluster disagree.
    pub(crate) remarks: Vec<String>,
    /// Requested, as recorded.
    pub(crate) core_hours: Option<f64>,
    /// The same on average, over the time that Prometheus has.
    pub(crate) mean_cores: Option<f64>,
    /// The backtest's mean error in pods.
    pub(crate) replica_error: Option<f64>,
    /// Then the backtest has not tested the model.
    pub(crate) rested_on_minimum: bool,
    /// The minutes of a full outage that would have done as much harm as its trouble did.
    pub(crate) harm_minutes: f64,
    /// In the unit of its scenario's load.
    pub(crate) proven_load: Option<f64>,
    /// To its autoscaler or its requests, within the window.
    pub(crate) past_changes: Vec<PastChange>,
    /// Empty without advice.
    pub(crate) settings: Vec<Setting>,
    /// Today's values of those settings.
    pub(crate) today: Vec<Setting>,
    /// Sentences on what was shown of the advice, and how to undo it.
    pub(crate) details: Vec<String>,
    /// As in the JSON of `tune`.
    pub(crate) headroom: serde_json::Value,
    pub(crate) schedule: serde_json::Value,
    /// The change and its trials, against today, each with its title.
    pub(crate) evidence: Vec<(&'static str, Table)>,
    /// Core-hours a month; negative if the advice costs more.
    pub(crate) saved_core_hours: f64,
    /// The same for its GPUs, if it has any.
    pub(crate) saved_gpu_hours: Option<f64>,
    /// The same at the scenario's `price`.
    pub(crate) saved_cost: Option<f64>,
    pub(crate) changes: Option<Changes>,
    /// In its model, today and under the advice, if the nodes are recorded.
    pub(super) replicas: Option<[Replicas; 2]>,
    /// Its plan for an expected event. The settings are then that plan's.
    pub(crate) preparation: Option<Preparation>,
    /// Where its advice is written, or why it cannot be. `None` if no edit was asked for.
    pub(crate) destination: Option<Result<Arc<Destination>>>,
    /// Below the audit's, once it has a report.
    pub(crate) folder: Option<String>,
}

impl Verdict {
    pub(crate) fn tone(self) -> Tone {
        [Tone::Bad, Tone::Bad, Tone::Good, Tone::Plain, Tone::Caution][self as usize]
    }

    pub(crate) fn word(self) -> &'static str {
        ["regressed", "at-risk", "saving", "fine", "unknown"][self as usize]
    }
}

impl Finding {
    pub(crate) fn of(scaled: &Scaled) -> Self {
        Self {
            scaled: scaled.clone(),
            verdict: Verdict::Unknown,
            reason: String::new(),
            remarks: Vec::new(),
            core_hours: None,
            mean_cores: None,
            replica_error: None,
            rested_on_minimum: false,
            harm_minutes: 0.0,
            proven_load: None,
            past_changes: Vec::new(),
            settings: Vec::new(),
            today: Vec::new(),
            details: Vec::new(),
            headroom: serde_json::Value::Null,
            schedule: serde_json::Value::Null,
            evidence: Vec::new(),
            saved_core_hours: 0.0,
            saved_gpu_hours: None,
            saved_cost: None,
            changes: None,
            replicas: None,
            preparation: None,
            destination: None,
            folder: None,
        }
    }

    /// Without advice, for this cause.
    pub(crate) fn unknown(mut self, cause: &Error) -> Self {
        self.give_no_advice(cause);
        self
    }

    /// Trouble that the history itself shows still stands.
    pub(super) fn give_no_advice(&mut self, cause: &Error) {
        let cause = format!("{}{}", cause.message(), cause.remedy().map(|it| format!("; {it}")).unwrap_or_default());
        match self.verdict {
            Verdict::Regressed | Verdict::AtRisk => self.reason = format!("{}. No advice: {cause}", self.reason),
            _ => (self.verdict, self.reason) = (Verdict::Unknown, cause),
        }
        (self.settings, self.changes, self.saved_core_hours, self.saved_cost) = (Vec::new(), None, 0.0, None);
        (self.saved_gpu_hours, self.preparation) = (None, None);
    }

    /// `reason` says what gives out at an expected event. Trouble that the history shows comes first.
    pub(crate) fn conclude_event(&mut self, is_ready: bool, reason: &str) {
        (self.verdict, self.reason) = match self.verdict {
            Verdict::AtRisk => (Verdict::AtRisk, format!("{}. At the event, {reason}", self.reason)),
            _ => (if is_ready { Verdict::Fine } else { Verdict::AtRisk }, format!("at the event, {reason}")),
        };
        (self.saved_core_hours, self.saved_cost, self.saved_gpu_hours) = (0.0, None, None);
    }

    pub(crate) fn title(&self) -> String {
        format!("{}/{}", self.scaled.namespace, self.scaled.name)
    }

    pub(crate) fn rank(&self, other: &Self) -> Ordering {
        self.verdict
            .cmp(&other.verdict)
            .then(other.harm_minutes.total_cmp(&self.harm_minutes))
            .then(other.saved_core_hours.total_cmp(&self.saved_core_hours))
    }
}
