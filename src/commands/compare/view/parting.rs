//! Why a variant left the baseline. Both are run again up to that instant, and asked.

use crate::base::Millis;
use crate::base::text::count;
use crate::commands::compare::{BASELINE, Contender, Entry, Parting};
use crate::render::reasons;
use crate::render::times::instant;
use crate::scenario::Plan;
use crate::sim::{self, Event, EventKind, Observer, SyncView};
use serde::Serialize;
use std::ops::ControlFlow;

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Account {
    at_seconds: f64,
    workload: String,
    replicas: i32,
    reason: String,
    baseline_replicas: i32,
    baseline_reason: String,
}

impl Account {
    pub(super) fn of(entry: &Entry<'_>, baseline: &Entry<'_>) -> Option<Self> {
        let parting = entry.parting_from(baseline)?;
        Some(Self {
            at_seconds: parting.at.as_secs(),
            replicas: parting.replicas,
            reason: reason(entry.contender, &parting)?,
            baseline_replicas: parting.baseline_replicas,
            baseline_reason: reason(baseline.contender, &parting)?,
            workload: parting.workload,
        })
    }

    pub(super) fn at(&self) -> Millis {
        Millis::from_secs_f64(self.at_seconds)
    }

    pub(super) fn sentence(&self, name: &str, plan: &Plan) -> String {
        let owner = if plan.services.len() > 1 { format!(" of {}", self.workload) } else { String::new() };
        let when = match self.at_seconds {
            0.0 => "from the start".to_owned(),
            seconds => format!("at {}", instant(plan, seconds)),
        };
        format!("{name} {when}: {}{owner} against {}", count(self.replicas, "replica"), self.baseline_replicas)
    }

    pub(super) fn reasons(&self, name: &str) -> [String; 2] {
        [format!("{name}: {}", self.reason), format!("{BASELINE}: {}", self.baseline_reason)]
    }
}

fn reason(contender: &Contender, parting: &Parting) -> Option<String> {
    let service = contender.plan.place_of(&parting.workload)?;
    let mut witness = Witness { plan: &contender.plan, service, at: parting.at, reason: None };
    sim::run(&contender.plan, &mut witness);
    Some(witness.reason.unwrap_or_else(|| "the run ends before its next sync".to_owned()))
}

/// Takes the reason for a rescale at the instant, else that of the next sync.
struct Witness<'a> {
    plan: &'a Plan,
    service: usize,
    at: Millis,
    reason: Option<String>,
}

impl Observer for Witness<'_> {
    fn on_event(&mut self, event: &Event<'_>) {
        if (event.time, event.service) == (self.at, Some(self.service))
            && matches!(event.kind, EventKind::Rescale { .. })
        {
            self.reason = Some(reasons::of_event(event, self.plan).reason);
        }
    }

    fn on_sync(&mut self, sync: &SyncView<'_>) -> ControlFlow<()> {
        if sync.service != self.service || sync.time < self.at {
            return ControlFlow::Continue(());
        }
        let is_hpa_due = sync.time > self.at && sync.hpa.is_some() && (sync.keda.is_none() || sync.replicas > 0);
        let opening = if is_hpa_due { "no change yet; at its next sync, " } else { "" };
        self.reason.get_or_insert_with(|| format!("{opening}{}", reasons::of_workload(sync)));
        ControlFlow::Break(())
    }
}
