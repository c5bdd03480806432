//! Why a variant first had other replicas than the baseline. Both are run again up to that instant, for their reasons.

use super::{BASELINE, Entry};
use crate::base::Millis;
use crate::base::text::count;
use crate::render::reasons;
use crate::render::times::instant;
use crate::scenario::Plan;
use crate::sim::{self, Event, EventKind, Observer, SyncView};
use serde::Serialize;
use std::ops::ControlFlow;

/// The first instant at which a workload's replicas are not the baseline's.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct FirstDifference {
    at_seconds: f64,
    workload: String,
    replicas: i32,
    reason: String,
    baseline_replicas: i32,
    baseline_reason: String,
}

impl FirstDifference {
    pub(crate) fn of(entry: &Entry, baseline: &Entry) -> Option<Self> {
        let (ours, theirs) = (&entry.configuration.plan, &baseline.configuration.plan);
        let first_differences =
            ours.services.iter().zip(&entry.replica_changes.0).filter_map(|(service, replica_changes)| {
                let baseline_changes = &baseline.replica_changes.0[theirs.place_of(&service.name)?];
                let shared =
                    replica_changes.iter().zip(baseline_changes).take_while(|(own, other)| own == other).count();
                let at = replica_changes
                    .get(shared)
                    .into_iter()
                    .chain(baseline_changes.get(shared))
                    .map(|(at, _)| *at)
                    .min()?;
                let count = |replica_changes: &[(Millis, i32)]| {
                    Some(replica_changes.iter().take_while(|(since, _)| *since <= at).last()?.1)
                };
                Some((at, &service.name, count(replica_changes)?, count(baseline_changes)?))
            });
        let end = ours.duration.min(theirs.duration);
        let (at, workload, replicas, baseline_replicas) =
            first_differences.filter(|it| it.0 < end).min_by_key(|it| it.0)?;
        Some(Self {
            at_seconds: at.as_secs(),
            workload: workload.clone(),
            replicas,
            reason: reason(ours, workload, at)?,
            baseline_replicas,
            baseline_reason: reason(theirs, workload, at)?,
        })
    }

    pub(crate) fn at(&self) -> Millis {
        Millis::from_secs_f64(self.at_seconds)
    }

    pub(crate) fn sentence(&self, name: &str, plan: &Plan) -> String {
        let owner = if plan.services.len() > 1 { format!(" of {}", self.workload) } else { String::new() };
        let when = match self.at_seconds {
            0.0 => "from the start".to_owned(),
            seconds => format!("at {}", instant(plan, seconds)),
        };
        format!("{name} {when}: {}{owner} against {}", count(self.replicas, "replica"), self.baseline_replicas)
    }

    pub(crate) fn reasons(&self, name: &str) -> [String; 2] {
        [format!("{name}: {}", self.reason), format!("{BASELINE}: {}", self.baseline_reason)]
    }
}

fn reason(plan: &Plan, workload: &str, at: Millis) -> Option<String> {
    let mut finder = ReasonFinder { plan, service: plan.place_of(workload)?, at, reason: None };
    sim::run(plan, &mut finder);
    Some(finder.reason.unwrap_or_else(|| "the run ends before its next sync".to_owned()))
}

/// Takes the reason for a rescale at the instant, else that of the next sync.
struct ReasonFinder<'a> {
    plan: &'a Plan,
    service: usize,
    at: Millis,
    reason: Option<String>,
}

impl Observer for ReasonFinder<'_> {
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
