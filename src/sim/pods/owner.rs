//! The object that owns a workload's pods, whichever controller looks after it.

use super::Pods;
use super::canary::CanaryRollout;
use super::deployment::{Deployment, ReplicaSet};
use super::stateful_set::StatefulSet;
use crate::base::Millis;
use crate::k8s::workload::Strategy;
use crate::scenario::ServiceConfig;

pub(in crate::sim) struct Owner {
    /// `spec.replicas`.
    pub(in crate::sim) replicas: u32,
    controller: Controller,
}

enum Controller {
    Deployment(Deployment),
    StatefulSet(StatefulSet),
    Canary(CanaryRollout),
}

impl Owner {
    pub(in crate::sim) fn new(replicas: u32, strategy: &Strategy) -> Self {
        let controller = match strategy {
            Strategy::Replacing(replacement) => Controller::Deployment(Deployment::new(replicas, *replacement)),
            Strategy::ByOrdinal(rules) => Controller::StatefulSet(StatefulSet::new(*rules)),
            Strategy::Canary(rules) => Controller::Canary(CanaryRollout::new(replicas, rules.clone())),
        };
        Self { replicas, controller }
    }

    pub(in crate::sim) fn numbers_its_pods(&self) -> bool {
        matches!(self.controller, Controller::StatefulSet(_))
    }

    pub(in crate::sim) fn is_rolling_out(&self) -> bool {
        match &self.controller {
            Controller::Deployment(deployment) => deployment.sets.len() > 1,
            Controller::StatefulSet(set) => set.is_rolling_out(),
            Controller::Canary(rollout) => rollout.sets.len() > 1,
        }
    }

    pub(in crate::sim) fn roll_out(&mut self, template: usize) {
        match &mut self.controller {
            Controller::Deployment(deployment) => deployment.roll_out(template),
            Controller::StatefulSet(set) => set.roll_out(template),
            Controller::Canary(rollout) => rollout.roll_out(template),
        }
    }

    /// Creates and deletes pods until the controller has to wait.
    pub(in crate::sim) fn settle(&mut self, now: Millis, pods: &mut Pods, config: &ServiceConfig) {
        let follow = |sets: &mut [ReplicaSet], pods: &mut Pods| {
            sets.iter().for_each(|set| pods.resize(now, set, &config.templates));
            pods.progress(now, &config.templates);
            if sets.len() > 1 {
                sets.iter_mut().for_each(|set| pods.report(now, set, config.min_ready));
            }
        };
        loop {
            pods.refused = None;
            let has_acted = match &mut self.controller {
                Controller::Deployment(deployment) => {
                    deployment.replicas = self.replicas;
                    follow(&mut deployment.sets, pods);
                    deployment.step()
                }
                Controller::Canary(rollout) => {
                    follow(&mut rollout.sets, pods);
                    rollout.step(now, self.replicas)
                }
                Controller::StatefulSet(set) => {
                    pods.progress(now, &config.templates);
                    set.step(now, self.replicas, pods, config)
                }
            };
            if !has_acted {
                break;
            }
        }
        if let Controller::StatefulSet(set) = &mut self.controller {
            set.set_timer(now, self.replicas, pods, config.min_ready);
        }
    }

    /// When it or one of its pods next has something to do.
    pub(in crate::sim) fn next_change(&self, now: Millis, pods: &Pods, min_ready: Millis) -> Millis {
        let (timer, sees_availability) = match &self.controller {
            Controller::Deployment(_) => (None, self.is_rolling_out()),
            Controller::Canary(rollout) => (rollout.wait_ends, self.is_rolling_out()),
            Controller::StatefulSet(set) => (set.recheck, set.recheck.is_none()),
        };
        let of_pods = pods.next_change(now, sees_availability.then_some(min_ready));
        timer.filter(|time| *time > now).map_or(of_pods, |time| time.min(of_pods))
    }
}
