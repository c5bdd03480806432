//! The other models of a pod that would explain the same history.
//!
//! A scenario has the lowest value of what its history could not settle. Advice must also hold at the highest.

use crate::base::Millis;
use crate::load::{Load, Shape, Steps};
use crate::scenario::{LoadUnit, Plan, ServicePlan};
use crate::sim::{self, Observer, Span};

/// How long after Ready a new pod is taken to burn CPU, where that is not known.
const WARMUP: Millis = Millis::from_secs(60);
/// However much of its CPU is idle, a request keeps this share of its cost.
const LEAST_COST: f64 = 0.05;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Extreme {
    IdleCpu,
    StartupCpu,
}

impl Extreme {
    /// Those that the plan's scenario leaves open.
    pub(crate) fn all_of(plan: &Plan) -> Vec<Self> {
        let is_open = |more: fn(&ServicePlan) -> f64| plan.loaded().any(|service| more(service) > 0.0);
        let all = [is_open(more_idle).then_some(Self::IdleCpu), is_open(more_at_start).then_some(Self::StartupCpu)];
        all.into_iter().flatten().collect()
    }

    pub(crate) fn description(self) -> &'static str {
        match self {
            Self::IdleCpu => "as much idle CPU as the history allows",
            Self::StartupCpu => "as much CPU at start as the history allows",
        }
    }
}

/// What today's run tells of one service's load.
#[derive(Clone, Default)]
struct TodaysLoad {
    /// A load in cores includes the idle CPU of today's pods. This is the load without it.
    without_idle: Steps,
    requests: f64,
    pod_seconds: f64,
}

pub(super) struct Extremes {
    pub(super) kinds: Vec<Extreme>,
    /// By service: the load without idle CPU, and the mean load on a pod. Empty unless idle CPU is unsettled.
    loads: Vec<(Load, f64)>,
}

impl Extremes {
    pub(super) fn of(today: &Plan) -> Self {
        let (kinds, mut loads) = (Extreme::all_of(today), Vec::new());
        if kinds.contains(&Extreme::IdleCpu) {
            let mut meter = LoadMeter { plan: today, loads: vec![TodaysLoad::default(); today.services.len()] };
            sim::run(today, &mut meter);
            let finish = |it: TodaysLoad| {
                (
                    Load::of(vec![Shape::Held { steps: it.without_idle.into(), scale: 1.0 }]),
                    it.requests / it.pod_seconds,
                )
            };
            loads = meter.loads.into_iter().map(finish).collect();
        }
        Self { kinds, loads }
    }

    pub(super) fn apply(&self, extreme: Extreme, plan: &mut Plan) {
        for (index, service) in plan.services.iter_mut().enumerate() {
            match extreme {
                Extreme::IdleCpu if more_idle(service) > 0.0 => with_most_idle_cpu(service, &self.loads[index]),
                Extreme::StartupCpu if more_at_start(service) > 0.0 => {
                    let more = more_at_start(service);
                    let pod = &mut service.config.templates[0];
                    pod.containers[0].startup_cpu += more;
                    pod.startup.warmup = pod.startup.warmup.max(WARMUP);
                }
                _ => {}
            }
        }
    }
}

/// In cores, beyond what the scenario has.
fn more_idle(service: &ServicePlan) -> f64 {
    let application = &service.config.pod().containers[0];
    let most = service.evidence.most_idle_cpu.filter(|_| application.cpu_per_request > 0.0);
    most.map_or(0.0, |most| most.min(0.99 * application.cpu_ceiling) - application.idle_cpu)
}

fn more_at_start(service: &ServicePlan) -> f64 {
    service.evidence.most_startup_cpu.map_or(0.0, |most| most - service.config.pod().containers[0].startup_cpu)
}

/// Today's pods use as much CPU as before, but less of it is for their load.
fn with_most_idle_cpu(service: &mut ServicePlan, (without_idle, load_per_pod): &(Load, f64)) {
    let more = more_idle(service);
    let pod = &mut service.config.templates[0];
    if service.unit == LoadUnit::Rps {
        let application = &mut pod.containers[0];
        let cost = application.cpu_per_request;
        application.cpu_per_request = (cost - more / load_per_pod).max(LEAST_COST * cost);
        application.idle_cpu += more;
        return;
    }
    let less = |load: f64| (load - more).max(LEAST_COST * load);
    for container in &mut pod.containers {
        container.idle_cpu += more * container.cpu_per_request;
    }
    pod.containers[0].base_memory += more * pod.memory.per_rps;
    pod.max_rps = less(pod.max_rps);
    service.load = without_idle.clone();
    service.evidence.proven_load = service.evidence.proven_load.map(less);
    service.evidence.latency.iter_mut().for_each(|point| point.load -= more);
}

struct LoadMeter<'a> {
    plan: &'a Plan,
    loads: Vec<TodaysLoad>,
}

impl Observer for LoadMeter<'_> {
    fn on_span(&mut self, span: &Span<'_>) {
        let (total, pods) = (&mut self.loads[span.service], f64::from(span.pods.ready));
        let idle = pods * more_idle(&self.plan.services[span.service]);
        total.without_idle.push(span.from, (span.load - idle).max(0.0));
        total.requests += span.load * span.seconds;
        total.pod_seconds += pods * span.seconds;
    }

    fn wants_every_sync(&self) -> bool {
        false
    }
}
