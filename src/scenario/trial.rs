//! The trials that a configuration must pass, each as a change to a plan.

use super::format::{MarginsFile, Share, WordOr};
use super::resolve::Scope;
use super::{Action, Plan, Scenario, ServiceAction, ServiceConfig, ServicePlan, TimedAction};
use crate::base::{Millis, Result, text};
use crate::k8s::workload::CountOrPercent;
use std::fmt;
use std::sync::Arc;

/// The share by which the load is expected to grow, unless `margins.growth` gives another.
pub(crate) const DEFAULT_GROWTH: f64 = 0.25;
/// A trial starts at least this long before the end, so that its effects show in the run.
const TIME_TO_SHOW: Millis = Millis::from_secs(300);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Trial {
    AsGiven,
    /// The load grows by this share.
    Growth(f64),
    /// This percentage of the pods dies, at the given time or else at each workload's peak.
    ZoneLoss(u32, Option<Millis>),
    Deploy(Option<Millis>),
    FullNodes,
}

impl Scenario {
    /// The trials of `margins`, the run as given first; `None` if it says `none`.
    pub(crate) fn trials(&self) -> Result<Option<Vec<Trial>>> {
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
        ];
        Ok(Some(trials.into_iter().flatten().collect()))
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
        }
    }

    /// Applies the trial to each workload that has a load.
    pub(crate) fn applied_to(self, mut plan: Plan) -> Plan {
        let duration = plan.duration;
        for (index, service) in plan.services.iter_mut().enumerate().filter(|(_, service)| service.has_load()) {
            let was_settled = service.settled_replicas() == Some(service.initial_replicas);
            let mut add_event = |at: Option<Millis>, service: &ServicePlan, action| {
                let at = at.unwrap_or_else(|| service.load.busiest((duration - TIME_TO_SHOW).max(Millis(1))));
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
            }
            if was_settled {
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
        }
    }
}
