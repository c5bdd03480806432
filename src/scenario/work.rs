//! How much simulating a plan takes, so that what would run for hours is refused before it starts.

use super::{Action, Balancing, ClusterPlan, Plan, ServiceAction, ServiceConfig, ServicePlan};
use crate::base::{Error, Millis, Result, text};
use crate::controller::node_autoscaler::NodeAutoscalerFlags;
use std::iter::Sum;

const MOST_STEPS: f64 = 1e10;
/// The limits for all runs of one command are higher, since those use all cores and show their progress.
const MOST_SYNCS_IN_ALL: f64 = 1e10;
const MOST_STEPS_IN_ALL: f64 = 1e12;
/// Going through this many pod groups, containers, policies or shapes costs about one step.
const ITEMS_A_STEP: f64 = 25.0;
/// No round of a rollout is shorter.
const ROLLOUT_ROUND: Millis = Millis::from_secs(1);
/// The step of a lasting overload, where serving is modelled in detail.
const OVERLOAD_STEP: Millis = Millis::from_secs(1);

/// An upper estimate. A step is one sync, scrape, poll or change of load for a simple workload.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Work {
    pub(crate) syncs: f64,
    steps: f64,
}

impl Work {
    pub(crate) fn of(plan: &Plan) -> Self {
        let every = |period: Millis| ratio(plan.duration, period);
        let syncs = every(plan.controller.sync_period).max(1.0);
        let scrapes = plan.pipeline.map_or(0.0, |it| every(it.resolution) + every(it.scrape_interval));
        let of_nodes = plan.cluster.as_ref().map_or(0.0, |cluster| steps_of_nodes(cluster, plan));
        let mut actions = vec![Vec::new(); plan.services.len()];
        for event in &plan.events {
            if let Action::Service(index, action) = &event.action {
                actions[*index].push(action);
            }
        }
        let steps = |(service, actions): (&ServicePlan, &Vec<&ServiceAction>)| {
            let tasks = syncs + scrapes + service.load.most_changes(plan.duration);
            let later = actions.iter().filter_map(|action| match action {
                ServiceAction::Reconfigure { config, .. } => Some(&**config),
                _ => None,
            });
            let configs = std::iter::once(&service.config).chain(later);
            configs.map(|config| steps_under(config, plan, service, actions, tasks)).fold(0.0, f64::max)
        };
        Self {
            syncs: syncs * plan.services.len() as f64,
            steps: plan.services.iter().zip(&actions).map(steps).sum::<f64>() + of_nodes,
        }
    }

    pub(crate) fn times(self, runs: usize) -> Self {
        Self { syncs: self.syncs * runs as f64, steps: self.steps * runs as f64 }
    }

    pub(super) fn check_one_run(self) -> Result<()> {
        check("this run", self.steps, MOST_STEPS, "steps").map_err(|error| {
            error.fix("shorten `duration`; or use longer periods, fewer services or metrics, or pods that start and stop sooner")
        })
    }

    /// Refuses too much work for one command. `subject` names all the runs together, and the caller adds the remedy.
    pub(crate) fn check_all_runs(self, subject: &str) -> Result<()> {
        check(subject, self.syncs, MOST_SYNCS_IN_ALL, "syncs")?;
        check(subject, self.steps, MOST_STEPS_IN_ALL, "steps")
    }
}

impl Sum for Work {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), |sum, it| Self { syncs: sum.syncs + it.syncs, steps: sum.steps + it.steps })
    }
}

/// Each change of the node count and each pass of the autoscaler goes through the nodes, and each pod that is placed
/// is scored on many.
fn steps_of_nodes(cluster: &ClusterPlan, plan: &Plan) -> f64 {
    const SCORED: f64 = 800.0;
    let pods: f64 = plan.services.iter().map(|service| f64::from(service.initial_replicas)).sum();
    let (passes, nodes) = match (&cluster.node_counts, &cluster.autoscaler) {
        (Some(counts), _) => (counts.most_changes(plan.duration), counts.peak(plan.duration)),
        (None, Some(NodeAutoscalerFlags::ClusterAutoscaler(flags))) => {
            (ratio(plan.duration, flags.scan_interval), pods)
        }
        (None, _) => (ratio(plan.duration, plan.controller.sync_period), pods),
    };
    let nodes = nodes.max(cluster.first_nodes.len() as f64);
    passes * (1.0 + nodes / ITEMS_A_STEP) + pods * nodes.min(SCORED) / ITEMS_A_STEP
}

/// Estimates one service's steps. Pod groups cannot be merged while they start, are young or shut down, so each step
/// costs more then.
fn steps_under(
    config: &ServiceConfig,
    plan: &Plan,
    service: &ServicePlan,
    actions: &[&ServiceAction],
    tasks: f64,
) -> f64 {
    let (scalers, pod, sync_period) = (&config.scalers, config.pod(), plan.controller.sync_period);
    let polls = scalers.cpas.iter().map(|cpa| cpa.poll_period).chain(scalers.keda.iter().map(|it| it.polling_interval));
    let tasks = tasks + polls.clone().map(|period| ratio(plan.duration, period)).sum::<f64>() + actions.len() as f64;
    let serving = &config.serving;
    let probes = serving.readiness.map_or(0.0, |rule| ratio(plan.duration, rule.turn_length()));
    let tasks = tasks + probes + if config.is_fluid() { 0.0 } else { ratio(plan.duration, OVERLOAD_STEP) };

    let most_pods = match &scalers.hpa {
        _ if !scalers.cpas.is_empty() => super::MOST_REPLICAS.into(),
        hpa => f64::from(hpa.as_ref().map_or(0, |hpa| hpa.max_replicas).max(service.initial_replicas)),
    };
    let maturity = plan.controller.cpu_initialization_period.max(config.min_ready);
    let time_unmerged = pod.startup.pending + pod.startup.ready + pod.startup.warmup + maturity + sync_period;
    let time_unmerged = match serving.balancing {
        Balancing::Sticky { lifetime } => time_unmerged + lifetime,
        Balancing::Random | Balancing::Shared => time_unmerged,
    };
    let cost = |period: Millis| {
        let created_within = |length: Millis| ratio(length.min(plan.duration), period);
        1.0 + (created_within(time_unmerged).min(most_pods) + created_within(pod.shutdown)) / ITEMS_A_STEP
    };
    let rollouts = actions.iter().filter(|action| matches!(action, ServiceAction::Rollout)).count();
    let rounds = (rollouts as f64 * most_pods).min(ratio(plan.duration, ROLLOUT_ROUND));

    let behaviors = scalers.hpa.iter().flat_map(|hpa| &hpa.behavior);
    let policies: usize = behaviors.map(|it| it.scale_up.policies.len() + it.scale_down.policies.len()).sum();
    let formula = scalers.keda.as_ref().and_then(|keda| keda.formula()).map_or(0, |formula| formula.steps);
    let size = config.feeds.len().max(1) as f64 * (1.0 + (pod.containers.len() + policies) as f64 / ITEMS_A_STEP)
        + formula as f64 / ITEMS_A_STEP;
    let summing = service.load.most_changes(plan.duration) * service.load.shapes.len() as f64 / ITEMS_A_STEP;
    size * (tasks * cost(polls.fold(sync_period, Millis::min)) + rounds * cost(ROLLOUT_ROUND)) + summing
}

fn ratio(length: Millis, period: Millis) -> f64 {
    (length.0 / period.0) as f64
}

fn check(subject: &str, amount: f64, limit: f64, unit: &str) -> Result<()> {
    if amount <= limit {
        return Ok(());
    }
    Err(Error::new(format!("{subject} takes {} {unit}; the limit is {}", text::number(amount), text::number(limit))))
}
