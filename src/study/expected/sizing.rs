//! The minimum and the maximum that one workload needs for an event, if it gets the quota and the nodes for them.
//!
//! Two runs judge them: the whole history at the multiple, and a jump to the multiple at the event's time of day.

use super::{Expected, Limit, Readiness};
use crate::base::{Millis, Origin, Result};
use crate::k8s::Resource;
use crate::load::Steps;
use crate::results::gate::{Check, Gate};
use crate::results::summary::summarize;
use crate::scenario::{Action, MOST_REPLICAS, Plan, Scenario, ServicePlan, Setting, Trial, Variant, pods_for};
use crate::study::search::MAX_OVER_PEAK;
use crate::study::settings::{Bounds, Kind, today_of};
use crate::study::trials::{LEAST_SECONDS, Measure, Observed, POINTS};

const DAY: i64 = 86_400_000;
/// The load that jumps is the highest of any day within this time of the event's time of day.
const AROUND_THE_ONSET: Millis = Millis::from_secs(3600);
/// Each halves the gap between a multiple that holds and one that fails.
const BISECTIONS: usize = 4;
/// A queue's longest wait may be this many times the usual one.
const LONGER_WAIT: f64 = 1.1;

pub(super) struct Sizer<'a> {
    scenario: &'a Scenario,
    bounds: &'a Bounds,
    expected: &'a Expected,
    /// `None` if the requirements are on several workloads together.
    gate: Option<Gate>,
    pub(super) service: usize,
    today: &'a ServicePlan,
    min: i32,
    max: i32,
    /// The highest load of the history.
    peak: f64,
    /// The moment of the history whose load jumps.
    onset: Millis,
}

/// The worst that a run shows of each.
#[derive(Clone, Copy)]
struct Harm {
    failed_percent: f64,
    /// Only of a queue.
    wait: f64,
    /// Only where a load is proven.
    pod_load: f64,
    missed_requirements: f64,
}

impl Harm {
    fn worst(self, other: Self) -> Self {
        Self {
            failed_percent: self.failed_percent.max(other.failed_percent),
            wait: self.wait.max(other.wait),
            pod_load: self.pod_load.max(other.pod_load),
            missed_requirements: self.missed_requirements.max(other.missed_requirements),
        }
    }

    fn hurts_more_than(self, most: Self) -> bool {
        self.failed_percent > most.failed_percent
            || self.wait > most.wait
            || self.missed_requirements > most.missed_requirements
    }

    fn exceeds(self, most: Self) -> bool {
        self.hurts_more_than(most) || self.pod_load > most.pod_load
    }
}

impl<'a> Sizer<'a> {
    /// `None` for a workload without a load or without an HPA.
    pub(super) fn new(
        scenario: &'a Scenario,
        plan: &'a Plan,
        bounds: &'a Bounds,
        expected: &'a Expected,
        gate: &Gate,
    ) -> Option<Self> {
        let service = plan.place_of(bounds.workload())?;
        let today = Some(&plan.services[service]).filter(|it| it.has_load())?;
        let scalers = &today.config.scalers;
        let hpa = scalers.hpa.as_ref()?;
        Some(Self {
            gate: if plan.services.len() == 1 { Some(gate.clone()) } else { gate.only(&today.name) },
            min: scalers.keda.as_ref().map_or(hpa.min_replicas, |keda| keda.min_replicas),
            max: hpa.max_replicas,
            peak: today.load.peak(plan.duration),
            onset: onset(plan, today, expected).unwrap_or_else(|| today.load.busiest(plan.duration)),
            scenario,
            bounds,
            expected,
            service,
            today,
        })
    }

    fn pods_for_the_peak(&self, per_pod: f64) -> i32 {
        let pods = pods_for(self.expected.multiple * self.peak, per_pod);
        // A queue evens out its bursts, and its maximum says how fast the owners want it worked off.
        let most = if self.today.config.serving.is_queue() {
            pods_for(self.expected.multiple * f64::from(self.max), 1.0)
        } else {
            pods
        };
        pods.min(most).clamp(self.min.max(1), MOST_REPLICAS as i32)
    }

    /// At the autoscaler's target, and within the proven load.
    pub(super) fn needed_pods(&self) -> i32 {
        let allowed = self.today.evidence.allowed_load().unwrap_or(f64::INFINITY);
        self.pods_for_the_peak(self.today.config.load_per_pod().min(allowed))
    }

    /// Today's, unless that is below `pods`.
    fn max_for(&self, pods: i32) -> i32 {
        if pods > self.max {
            pods_for(MAX_OVER_PEAK * f64::from(pods), 1.0).min(MOST_REPLICAS as i32)
        } else {
            self.max
        }
    }

    fn settings(&self, min: i32, max: i32) -> Result<Vec<Setting>> {
        let changed = [("min", min, self.min), ("max", max, self.max)].into_iter().filter(|(_, new, old)| new != old);
        let mut all: Vec<_> = changed.map(|(path, value, _)| (path, value.to_string())).collect();
        // Today's CronJobs would put the old minimum back, so they are written again for the new one.
        if min != self.min && self.bounds.is_patched(Kind::Min) {
            all.splice(..0, self.bounds.today_of(&self.bounds.path("schedule")).map(|windows| ("schedule", windows)));
        }
        all.iter()
            .map(|(path, value)| Setting::new(&self.bounds.path(path), value, &Origin::flag("--expect")))
            .collect()
    }

    /// The workload without quotas and nodes. Each new pod waits as long as the nodes of the event took.
    fn alone(&self, settings: Vec<Setting>, node_wait: Millis) -> Result<Plan> {
        let mut plan = self.scenario.plan_for(&Variant { settings, ..Variant::default() })?.only(self.service);
        plan.events.retain(|event| matches!(event.action, Action::Service(..)));
        plan.services[0].config.templates[0].startup.pending += node_wait;
        Ok(Plan { cluster: None, ..plan.without_quotas() })
    }

    fn harm_in(&self, observed: &Observed) -> Harm {
        let figures = &observed.summary.figures;
        let pod_load = observed.value(Measure::PeakPodLoad, &self.today.name);
        Harm {
            failed_percent: figures.failed_percent,
            wait: if self.today.config.serving.is_queue() { figures.peak_wait_seconds } else { 0.0 },
            pod_load: self.today.evidence.proven_load.map_or(0.0, |_| pod_load),
            missed_requirements: 0.0,
        }
    }

    fn harm_at(&self, multiple: f64, plan: &Plan) -> Harm {
        let history = Observed::of(&Trial::Growth(multiple - 1.0).applied_to(plan.clone()));
        let jump = Observed::of(&plan.clone().held_at(|_| self.onset).rising(multiple, Millis::ZERO));
        let missed_requirements = self.gate.as_ref().map_or(0.0, |gate| Check::miss(&gate.check(&history.summary)));
        Harm { missed_requirements, ..self.harm_in(&history).worst(self.harm_in(&jump)) }
    }

    pub(super) fn readiness(&self, node_wait: Millis) -> Result<Readiness> {
        let usual = Observed::of(&self.alone(Vec::new(), Millis::ZERO)?);
        let (today, multiple) = (self.harm_in(&usual), self.expected.multiple);
        let most = Harm {
            failed_percent: POINTS,
            wait: LONGER_WAIT * today.wait + LEAST_SECONDS,
            pod_load: today.pod_load.max(self.today.evidence.allowed_load().unwrap_or(0.0)),
            missed_requirements: 0.0,
        };
        let (needed, at_target) = (self.needed_pods(), self.pods_for_the_peak(self.today.config.load_per_pod()));
        let with_min = |min| self.alone(self.settings(min, self.max_for(needed))?, node_wait);

        let mut limits = Vec::new();
        if at_target > self.max {
            limits.push((Limit::Maximum, multiple * f64::from(self.max) / f64::from(at_target)));
        }
        let unprepared = with_min(self.min)?;
        let (harm, mut min) = (self.harm_at(multiple, &unprepared), self.min);
        if harm.hurts_more_than(most) {
            limits.push((
                Limit::Startup,
                lowest_failing(multiple, |it| self.harm_at(it, &unprepared).hurts_more_than(most)),
            ));
        }
        if harm.pod_load > most.pod_load {
            limits.push((Limit::ProvenLoad, multiple * most.pod_load / harm.pod_load));
        }
        if harm.exceeds(most) {
            // What even the pods of the peak do not prevent is no matter of the minimum.
            let (most, mut high) = (most.worst(self.harm_at(multiple, &with_min(needed)?)), needed);
            while min < high {
                let middle = min.midpoint(high);
                if self.harm_at(multiple, &with_min(middle)?).exceeds(most) { min = middle + 1 } else { high = middle }
            }
        }

        let (mut max, mut withheld) = (self.max_for(at_target.max(min)), Vec::new());
        if max != self.max && self.bounds.owners_keep(Kind::Max) {
            withheld.push(format!("it needs a maximum of {max}, but the maximum is kept"));
            (min, max) = (min.min(self.max), self.max);
        }
        let has_other_jobs =
            self.bounds.is_patched(Kind::Min) && self.bounds.today_of(&self.bounds.path("schedule")).is_none();
        if min != self.min && (self.bounds.owners_keep(Kind::Schedule) || has_other_jobs) {
            withheld.push(format!("it needs a minimum of {min}, but the minimum is kept"));
            min = self.min;
        }
        let settings = self.settings(min, max)?;
        let prepared = self.expected.applied_to(self.alone(settings.clone(), node_wait)?);
        let pod = self.today.config.pod();
        let mut readiness = Readiness {
            name: self.today.name.clone(),
            gives_out: Vec::new(),
            undo: today_of(self.scenario, &settings)?,
            figures: [usual.summary.figures, summarize(&prepared).figures],
            history: prepared.duration,
            pod_cores: pod.reserved(&Resource::Cpu),
            pod_bytes: pod.reserved(&Resource::Memory),
            settings,
            withheld,
        };
        limits.into_iter().for_each(|(limit, multiple)| readiness.add(limit, multiple));
        Ok(readiness)
    }
}

/// The busiest minute near the event's time of day. `None` if the history has no dates, or lacks that time.
fn onset(plan: &Plan, service: &ServicePlan, expected: &Expected) -> Option<Millis> {
    let first = expected.from.as_millisecond() - plan.start?.as_millisecond() - AROUND_THE_ONSET.0;
    let load: Steps = service.load.changes().take_while(|(at, _)| *at < plan.duration).collect();
    let minutes =
        (0..plan.duration.0).step_by(60_000).filter(|at| (at - first).rem_euclid(DAY) <= 2 * AROUND_THE_ONSET.0);
    minutes.map(Millis).max_by(|a, b| load.value_at(*a).total_cmp(&load.value_at(*b)))
}

/// `fails` holds at `highest`.
fn lowest_failing(highest: f64, fails: impl Fn(f64) -> bool) -> f64 {
    if fails(1.0) {
        return 1.0;
    }
    let (mut holding, mut failing) = (1.0, highest);
    for _ in 0..BISECTIONS {
        let middle = f64::sqrt(holding * failing);
        if fails(middle) { failing = middle } else { holding = middle }
    }
    failing
}
