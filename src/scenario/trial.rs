//! The trials that a configuration must pass, each as a change to a plan.

use super::format::{MarginsFile, Share, WordOr};
use super::resolve::Scope;
use super::{Action, Plan, Scenario, ServiceAction, ServiceConfig, ServicePlan, TimedAction};
use crate::base::{Millis, Result, text};
use crate::k8s::workload::CountOrPercent;
use crate::load::{Load, Shape};
use std::fmt;
use std::sync::Arc;

/// The share by which the load is expected to grow, unless `margins.growth` gives another.
const DEFAULT_GROWTH: f64 = 0.25;
/// A trial starts at least this long before the end, so that its effects show in the run.
const TIME_TO_SHOW: Millis = Millis::from_secs(300);
const SURGE_LENGTH: Millis = Millis::from_secs(1800);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Trial {
    AsGiven,
    /// The load grows by this share.
    Growth(f64),
    /// This percentage of the pods dies, at the given time or else at each workload's peak.
    ZoneLoss(u32, Option<Millis>),
    Deploy(Option<Millis>),
    FullNodes,
    /// The load jumps by this share for half an hour, at the given time or else at each workload's peak.
    Surge(f64, Option<Millis>),
}

/// What a candidate must keep to, beside the requirements.
#[derive(Clone, Debug)]
pub(crate) struct Margins {
    /// The run as given comes first.
    pub(crate) trials: Vec<Trial>,
    pub(crate) latency: LatencyMargin,
    /// A change that gives no pod more load may leave the HPA's scale-up beyond the proven load, if no later than today's.
    pub(crate) allows_todays_scale_up: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct LatencyMargin {
    /// As a share of today's. `None` is no bound.
    rise: Option<f64>,
    /// The owner's bounds on the mean and the 99th percentile, in seconds.
    bounds: [f64; 2],
}

impl LatencyMargin {
    pub(crate) const RISE: f64 = 0.2;

    pub(crate) fn with_share_of_rise(self, share: f64) -> Self {
        Self { rise: self.rise.map(|rise| rise * share), ..self }
    }

    /// The most that the mean and the 99th percentile may be, given today's.
    pub(crate) fn most(self, today: [f64; 2]) -> [f64; 2] {
        [0, 1].map(|place| self.rise.map_or(f64::MAX, |rise| ((1.0 + rise) * today[place]).max(self.bounds[place])))
    }
}

impl Scenario {
    /// `None` if `margins` says `none`.
    pub(crate) fn margins(&self) -> Result<Option<Margins>> {
        let file = match self.baseline().decode()?.margins {
            Some(WordOr::Word(_)) => return Ok(None),
            Some(WordOr::Map(file)) => file,
            None => MarginsFile::default(),
        };
        let (scope, plan) = (Scope::top(&self.baseline().document).below("margins"), self.plan()?);
        let at = file.at.map(|at| at.0.since(plan.start).map_err(|error| error.at(scope.origin("at")))).transpose()?;
        if at.is_some_and(|at| !(Millis::ZERO..plan.duration).contains(&at)) {
            return Err(scope.error("at", "is outside the run").fix("remove it, and the busiest moment is taken"));
        }
        let share = |given: Option<Share>, usual: f64| given.map_or(Some(usual), |it| it.0).filter(|it| *it > 0.0);
        let lost = share(file.zone_loss, 0.33);
        if lost.is_some_and(|lost| lost > 1.0) {
            return Err(scope.error("zoneLoss", "is more than all pods").fix("write up to 100%"));
        }
        let trials = [
            Some(Trial::AsGiven),
            share(file.growth, DEFAULT_GROWTH).map(Trial::Growth),
            lost.map(|lost| Trial::ZoneLoss((100.0 * lost).round().max(1.0) as u32, at)),
            file.deploy.unwrap_or(true).then_some(Trial::Deploy(at)),
            file.full_nodes.unwrap_or(true).then_some(Trial::FullNodes),
            share(file.surge, 0.5).map(|share| Trial::Surge(share, at)),
        ];
        let latency = LatencyMargin {
            rise: file.latency.rise.map_or(Some(LatencyMargin::RISE), |rise| rise.0),
            bounds: [file.latency.mean, file.latency.p99].map(|bound| bound.map_or(0.0, Millis::as_secs)),
        };
        Ok(Some(Margins { trials: trials.into_iter().flatten().collect(), latency, allows_todays_scale_up: false }))
    }
}

impl Trial {
    /// Its name in JSON, which is also its key under `margins`.
    pub(crate) fn key(self) -> &'static str {
        match self {
            Self::AsGiven => "asGiven",
            Self::Growth(_) => "growth",
            Self::ZoneLoss(..) => "zoneLoss",
            Self::Deploy(_) => "deploy",
            Self::FullNodes => "fullNodes",
            Self::Surge(..) => "surge",
        }
    }

    /// Applies the trial to each workload that has a load.
    pub(crate) fn applied_to(self, mut plan: Plan) -> Plan {
        let duration = plan.duration;
        let busiest = |service: &ServicePlan| service.load.busiest((duration - TIME_TO_SHOW).max(Millis(1)));
        for (index, service) in plan.services.iter_mut().enumerate().filter(|(_, service)| service.has_load()) {
            let was_settled = service.settled_replicas() == Some(service.initial_replicas);
            let mut add_event = |at: Option<Millis>, service: &ServicePlan, action| {
                let at = at.unwrap_or_else(|| busiest(service));
                let place = plan.events.partition_point(|event| event.at <= at);
                plan.events.insert(place, TimedAction { at, action: Action::Service(index, action) });
            };
            match self {
                Self::AsGiven => {}
                Self::Growth(share) => service.load = service.load.scaled(1.0 + share, duration),
                Self::ZoneLoss(lost, at) => {
                    add_event(at, service, ServiceAction::KillPods(CountOrPercent::Percent(lost)))
                }
                Self::Deploy(at) => add_event(at, service, ServiceAction::Rollout),
                Self::FullNodes => service.config.hold_to_requests(),
                Self::Surge(share, at) => {
                    let at = at.unwrap_or_else(|| busiest(service));
                    service.load = service.load.scaled_during(1.0 + share, at..at + SURGE_LENGTH, duration);
                }
            }
            // A surge comes at once even at the start, so the pods are not ready for it.
            if was_settled && !matches!(self, Self::Surge(..)) {
                service.initial_replicas = service.settled_replicas().unwrap_or(service.initial_replicas);
            }
        }
        plan.events.retain(|event| event.at < duration);
        for event in plan.events.iter_mut().filter(|_| self == Self::FullNodes) {
            if let Action::Service(_, ServiceAction::Reconfigure { config, .. }) = &mut event.action {
                Arc::make_mut(config).hold_to_requests();
            }
        }
        plan
    }
}

impl Plan {
    pub(crate) fn at_its_peak(self) -> Self {
        let duration = self.duration;
        self.held_at(|service| service.load.busiest(duration))
    }

    /// Each load and each schedule stays as it is at one moment, on pods that have settled there. Nothing else happens.
    pub(crate) fn held_at(mut self, moment: impl Fn(&ServicePlan) -> Millis) -> Self {
        self.events.clear();
        for service in self.services.iter_mut().filter(|service| service.has_load()) {
            let moment = moment(service);
            let load = service.load.changes().take_while(|(at, _)| *at <= moment).last().map_or(0.0, |(_, load)| load);
            service.config.stop_the_clock(moment);
            service.load = Load::of(vec![Shape::held([(Millis::ZERO, load)])]);
            service.initial_replicas = service.settled_replicas().unwrap_or(service.initial_replicas);
        }
        self
    }

    /// After a quarter of an hour, each load grows to `multiple` times its first value over `rise`, and stays there for
    /// half an hour.
    pub(crate) fn rising(mut self, multiple: f64, rise: Millis) -> Self {
        let (start, steps) = (Millis::from_secs(900), (rise.0 / 15_000).max(1));
        for service in self.services.iter_mut().filter(|service| service.has_load()) {
            let first = service.load.first();
            let step =
                |it: i64| (start + Millis(rise.0 * it / steps), first * libm::pow(multiple, it as f64 / steps as f64));
            service.load =
                Load::of(vec![Shape::held(std::iter::once((Millis::ZERO, first)).chain((1..=steps).map(step)))]);
        }
        self.duration = start + rise + SURGE_LENGTH;
        self
    }
}

impl ServiceConfig {
    /// No container gets more CPU than it requests.
    fn hold_to_requests(&mut self) {
        for pod in &mut self.templates {
            let of_pod = pod.pod_requests.cpu;
            for container in &mut pod.containers {
                let Some(request) = container.requests.cpu.or(of_pod).filter(|it| it.milli() > 0) else { continue };
                container.cpu_ceiling = container.cpu_ceiling.min(request.as_f64());
                // Some CPU is left for requests, since a capacity of zero is not allowed.
                container.idle_cpu = container.idle_cpu.min(0.99 * container.cpu_ceiling);
            }
        }
    }
}

impl fmt::Display for Trial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let when = |at: &Option<Millis>| at.map_or("the peak".to_owned(), |at| at.to_string());
        match self {
            Self::AsGiven => f.write_str("the load as given"),
            Self::Growth(share) => write!(f, "{}% more load", text::number(100.0 * share)),
            Self::ZoneLoss(lost, at) => write!(f, "{lost}% of the pods lost at {}", when(at)),
            Self::Deploy(at) => write!(f, "a deploy at {}", when(at)),
            Self::FullNodes => f.write_str("no CPU beyond the request"),
            Self::Surge(share, at) => write!(f, "a sudden {}% more at {}", text::number(100.0 * share), when(at)),
        }
    }
}
