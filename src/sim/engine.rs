//! The main loop, which runs each task from the agenda and adds the tasks that follow from it.

mod nodes;
mod skipping;

use super::agenda::{Agenda, Task};
use super::autoscalers::{Autoscalers, rescale};
use super::cluster::Cluster;
use super::metrics::first_sample_time;
use super::observer::{Actor, Event, EventKind, Observer, SyncView};
use super::pods::MergeRules;
use super::quotas::FreeQuota;
use super::service::Service;
use crate::base::Millis;
use crate::scenario::{Action, MetricId, Plan, ServiceAction};
use skipping::Skipping;
use std::ops::ControlFlow;

pub(super) struct Engine<'a> {
    plan: &'a Plan,
    observer: &'a mut dyn Observer,
    agenda: Agenda,
    services: Vec<ScaledService<'a>>,
    cluster: Option<Cluster<'a>>,
    seen: nodes::Seen,
    free_quota: FreeQuota,
    skipping: Skipping,
    /// Only a test turns this off, to show that merging pod groups changes nothing.
    pub(super) merges: bool,
    true_values: Vec<f64>,
}

struct ScaledService<'a> {
    service: Service<'a>,
    autoscalers: Autoscalers,
    /// The time of its current `Task::Pods`. Any other such task in the agenda is stale and is skipped.
    pods_due: Millis,
    /// Whether the agenda has a `Task::Probes` for it.
    is_probed: bool,
    /// Whether the observer was last told that a quota refuses its pods.
    is_refused: bool,
    /// Whether a Ready pod can be killed for its memory or fail its probes, at any time of the run.
    can_turn_unready: bool,
}

/// The services at time zero, and the quota that they leave. With a cluster, `with_a_node` counts the pods of each.
fn first_services(plan: &Plan, with_a_node: Option<Vec<u32>>) -> (Vec<ScaledService<'_>>, FreeQuota) {
    let mut free_quota = FreeQuota::of(plan);
    let services = plan.services.iter().enumerate().map(|(index, own)| {
        let mut service =
            Service::new(plan, index, with_a_node.as_ref().map(|counts| counts[index]), free_quota.amounts());
        free_quota.charge(&mut service);
        ScaledService {
            service,
            autoscalers: Autoscalers::new(&own.config.scalers, plan.controller),
            pods_due: Millis::NEVER,
            is_probed: false,
            is_refused: false,
            can_turn_unready: own.config.lets_pods_turn_unready(),
        }
    });
    (services.collect(), free_quota)
}

impl<'a> Engine<'a> {
    pub(super) fn new(plan: &'a Plan, observer: &'a mut dyn Observer) -> Self {
        let cluster = plan.cluster.as_ref().map(|cluster| {
            let (admitted, _) = first_services(plan, None);
            Cluster::new(cluster, &Vec::from_iter(admitted.iter().map(|it| it.service.pods.counts.total())), plan.seed)
        });
        let (services, free_quota) = first_services(plan, cluster.as_ref().map(Cluster::bound_pods));
        let mut engine = Self {
            plan,
            skipping: Skipping::of(plan, observer),
            observer,
            agenda: Agenda::new(plan.duration),
            services,
            cluster,
            seen: nodes::Seen::NOTHING,
            free_quota,
            merges: true,
            true_values: Vec::new(),
        };
        engine.plan_first_tasks();
        engine
    }

    fn plan_first_tasks(&mut self) {
        for (number, event) in (0..).zip(&self.plan.events) {
            self.agenda.add(event.at, Task::ScenarioEvent(number));
            if let Action::Service(index, ServiceAction::Reconfigure { config, .. }) = &event.action {
                self.services[*index].can_turn_unready |= config.lets_pods_turn_unready();
            }
        }
        self.follow_cluster(Millis::ZERO);
        for number in 0..self.services.len() as u32 {
            self.wake_pods(number, Millis::ZERO);
            self.start_probes(Millis::ZERO, number);
            let service = &self.services[number as usize].service;
            self.agenda.add(service.load_changes.next_time(), Task::Load(number));
            if let Some(pipeline) = &self.plan.pipeline {
                if service.reads_resources() {
                    self.agenda.add(first_sample_time(pipeline), Task::ResourceSample(number));
                }
                if service.reads_prometheus() {
                    self.agenda.add(pipeline.prometheus_offset, Task::PrometheusScrape(number));
                }
            }
            if service.config.scalers.keda.is_some() {
                self.agenda.add(Millis::ZERO, Task::KedaPoll(number));
            }
            for (which, _) in (0..=u16::MAX).zip(&service.config.scalers.cpas) {
                self.agenda.add(Millis::ZERO, Task::CpaPoll(number, which));
            }
            self.agenda.add(self.plan.sync_offset, Task::Sync(number));
        }
    }

    pub(super) fn run(mut self) {
        while let Some((now, task)) = self.agenda.take() {
            match self.perform(now, task) {
                ControlFlow::Continue(again) => self.agenda.add(again, task),
                ControlFlow::Break(()) => return,
            }
        }
        for scaled in &mut self.services {
            scaled.service.advance(self.plan.duration, self.observer);
        }
    }

    /// Runs a task, and returns the time at which it is due again.
    #[inline(always)]
    fn perform(&mut self, now: Millis, task: Task) -> ControlFlow<(), Millis> {
        let again = match (task, &self.plan.pipeline) {
            (Task::ScenarioEvent(number), _) => {
                self.act(now, &self.plan.events[number as usize].action);
                None
            }
            (Task::Load(number), _) => Some(self.change_load(now, number)),
            (Task::Nodes, _) => {
                self.advance_nodes(now);
                None
            }
            (Task::Probes(number), _) => self.probe(now, number),
            (Task::Pods(number), _) => {
                if self.services[number as usize].pods_due == now {
                    self.reconcile(now, number);
                }
                None
            }
            (Task::NodeAutoscaler, _) => {
                self.run_node_autoscaler(now);
                None
            }
            (Task::ResourceSample(number), Some(pipeline)) => {
                let service = &mut self.services[number as usize].service;
                service.advance_to_sample(now, self.observer);
                service.sample_resources(pipeline);
                Some(now + pipeline.resolution)
            }
            (Task::PrometheusScrape(number), Some(pipeline)) => {
                self.advanced(now, number).scrape(pipeline);
                Some(now + pipeline.scrape_interval)
            }
            (Task::ResourceSample(_) | Task::PrometheusScrape(_), None) => None,
            (Task::KedaPoll(number), _) => self.poll_keda(now, number),
            (Task::CpaPoll(number, which), _) => self.poll_cpa(now, number, which.into()),
            (Task::Sync(number), _) => {
                self.sync(now, number)?;
                let done = if now < self.skipping.due { now } else { self.skip_if_steady(now) };
                Some(done + self.plan.controller.sync_period)
            }
        };
        ControlFlow::Continue(again.unwrap_or(Millis::NEVER))
    }

    /// Serves a service's load up to `now`, and returns the service.
    fn advanced(&mut self, now: Millis, number: u32) -> &mut Service<'a> {
        let service = &mut self.services[number as usize].service;
        service.advance(now, self.observer);
        service
    }

    fn wake_pods(&mut self, number: u32, time: Millis) {
        if std::mem::replace(&mut self.services[number as usize].pods_due, time) != time {
            self.agenda.add(time, Task::Pods(number));
        }
    }

    #[inline(never)]
    fn reconcile(&mut self, now: Millis, number: u32) {
        self.advanced(now, number);
        self.skipping.start_over();
        let index = number as usize;
        let service = &mut self.services[index].service;
        self.free_quota.offer_to(service);
        service.run_controller(self.observer);
        let next = if self.cluster.is_some() {
            self.place_pods(now, index)
        } else {
            service.start_pods(|group| group.count);
            service.follow_pods(self.observer)
        };
        self.wake_pods(number, next);
        if !self.free_quota.is_unlimited() {
            self.charge_quotas(now, index);
        }
    }

    /// Reports when a quota begins or ends to refuse a service's pods, and offers what it gave back to the others.
    #[inline(never)]
    fn charge_quotas(&mut self, now: Millis, index: usize) {
        let ScaledService { service, is_refused, .. } = &mut self.services[index];
        let counts = service.pods.counts;
        if std::mem::replace(is_refused, counts.refused.is_some()) != *is_refused {
            let quota = counts.refused.map(|refused| refused.quota);
            service.report_event(self.observer, EventKind::Admission { refusing_quota: quota, pods: counts.total() });
        }
        if self.free_quota.charge(service) {
            for other in (0..self.services.len()).filter(|other| *other != index) {
                if self.services[other].is_refused {
                    self.wake_pods(other as u32, now);
                }
            }
        }
    }

    fn start_probes(&mut self, now: Millis, number: u32) {
        let scaled = &mut self.services[number as usize];
        if scaled.service.config.serving.readiness.is_some() && !std::mem::replace(&mut scaled.is_probed, true) {
            self.agenda.add(now, Task::Probes(number));
        }
    }

    #[inline(never)]
    fn probe(&mut self, now: Millis, number: u32) -> Option<Millis> {
        if self.services[number as usize].service.probe(now, self.observer) {
            self.wake_pods(number, now);
        }
        let scaled = &mut self.services[number as usize];
        let turn = scaled.service.config.serving.readiness.map(|rule| rule.turn_length());
        scaled.is_probed = turn.is_some();
        turn.map(|turn| now.floor_to(turn) + turn)
    }

    fn change_load(&mut self, now: Millis, number: u32) -> Millis {
        let service = &mut self.services[number as usize].service;
        let load = service.load_changes.next().map_or(service.serving.load(), |(_, load)| load);
        let next = service.load_changes.next_time();
        if load != service.serving.load() {
            service.advance(now, self.observer);
            service.set_load(load);
            if service.is_out_of_memory() {
                self.wake_pods(number, now);
            }
        }
        next
    }

    fn sync(&mut self, now: Millis, number: u32) -> ControlFlow<()> {
        self.advanced(now, number);
        let index = number as usize;
        let ScaledService { service, autoscalers, can_turn_unready, .. } = &mut self.services[index];
        if self.merges {
            let (min_ready, cpu_initialization) =
                (service.config.min_ready, self.plan.controller.cpu_initialization_period);
            let (can_turn_unready, reads_meters) = (*can_turn_unready, service.reads_resources());
            service.pods.merge(now, MergeRules { min_ready, cpu_initialization, can_turn_unready, reads_meters });
        }
        self.true_values.clear();
        if let Some(hpa) = autoscalers.hpas.first().filter(|_| self.observer.wants_true_values(index)) {
            let metrics = hpa.spec().metrics.iter().enumerate();
            self.true_values.extend(
                metrics.map(|(place, metric)| {
                    service.true_value(MetricId::of_hpa(place), metric.target).unwrap_or(f64::NAN)
                }),
            );
        }
        if autoscalers.sync(service, self.observer) {
            self.reconcile(now, number);
        }
        let ScaledService { service, autoscalers, .. } = &self.services[index];
        self.observer.on_sync(&SyncView {
            service: index,
            time: now,
            load: service.serving.load(),
            replicas: service.replicas(),
            needed: service.needed,
            pods: &service.pods.counts,
            backlog: service.serving.backlog(),
            latency: service.serving.latency(),
            hpa: autoscalers.hpas.first(),
            keda: autoscalers.keda.as_ref(),
            cpa: autoscalers.last_cpa_decision.as_ref(),
            true_values: &self.true_values,
            config: service.config,
            ledger: self.cluster.as_ref().map(|cluster| &cluster.ledger),
            node_autoscaler: self.cluster.as_ref().and_then(|cluster| cluster.autoscaler.as_ref()),
        })
    }

    #[inline(never)]
    fn poll_keda(&mut self, now: Millis, number: u32) -> Option<Millis> {
        let interval = self.advanced(now, number).config.scalers.keda.as_ref()?.polling_interval;
        let ScaledService { service, autoscalers, .. } = &mut self.services[number as usize];
        if autoscalers.poll_keda(service, self.observer) {
            self.wake_pods(number, now);
        }
        Some(now + interval)
    }

    #[inline(never)]
    fn poll_cpa(&mut self, now: Millis, number: u32, which: usize) -> Option<Millis> {
        let period = self.advanced(now, number).config.scalers.cpas.get(which)?.poll_period;
        let ScaledService { service, autoscalers, .. } = &mut self.services[number as usize];
        if autoscalers.poll_cpa(which, self.cluster.as_mut()?.sizes(), service, self.observer) {
            self.wake_pods(number, now);
        }
        Some(now + period)
    }

    #[inline(never)]
    fn act(&mut self, now: Millis, action: &'a Action) {
        let mut edited = 0..0;
        let service = match action {
            Action::Service(index, on_service) => {
                self.advanced(now, *index as u32);
                self.wake_pods(*index as u32, now);
                match self.services[*index].act(on_service, self.observer) {
                    // Pods take the free room in the order of the events that create them.
                    ActionResult::Rescaled if self.cluster.is_some() => return self.reconcile(now, *index as u32),
                    ActionResult::Rescaled => return,
                    ActionResult::EditedHpa => edited = *index..*index + 1,
                    ActionResult::Otherwise => {}
                }
                self.start_probes(now, *index as u32);
                Some(*index)
            }
            Action::RestartController => {
                self.services.iter_mut().flat_map(|scaled| &mut scaled.autoscalers.hpas).for_each(|hpa| hpa.restart());
                edited = 0..self.services.len();
                None
            }
            Action::CordonNodes(share) => {
                self.cluster.iter_mut().for_each(|cluster| cluster.cordon(now, *share));
                None
            }
            Action::InterruptSpot(share) => {
                self.cluster.iter_mut().for_each(|cluster| cluster.interrupt_spot(now, *share));
                None
            }
            Action::LoseZone(zone, length) => {
                self.cluster.iter_mut().for_each(|cluster| cluster.lose_zone(now, *zone, *length));
                None
            }
        };
        self.observer.on_event(&Event { time: now, service, kind: EventKind::Scenario(action) });
        self.follow_cluster(now);
        // An edit triggers an extra sync, which does not move the periodic ones.
        for index in edited.filter(|_| self.plan.controller.version.syncs_on_edit()) {
            self.advanced(now, index as u32);
            let ScaledService { service, autoscalers, .. } = &mut self.services[index];
            if autoscalers.sync(service, self.observer) {
                self.wake_pods(index as u32, now);
            }
        }
    }
}

enum ActionResult {
    /// The action was already reported as a rescale.
    Rescaled,
    EditedHpa,
    Otherwise,
}

impl<'a> ScaledService<'a> {
    fn act(&mut self, action: &'a ServiceAction, observer: &mut dyn Observer) -> ActionResult {
        let service = &mut self.service;
        let now = service.clock;
        match action {
            ServiceAction::SetReplicas(replicas) => {
                if rescale(service, *replicas, Actor::Outside, observer) {
                    return ActionResult::Rescaled;
                }
            }
            ServiceAction::Rollout => service.owner.roll_out(service.config.templates.len() - 1),
            ServiceAction::MetricsOutage { length, metrics } => {
                for metric in metrics {
                    service.unreadable_until[*metric] = service.unreadable_until[*metric].max(now + *length);
                }
            }
            ServiceAction::KillPods(share) => {
                service.pods.kill(now, share.rounded_up(service.pods.counts.active()));
            }
            ServiceAction::Reconfigure { config, .. } => {
                service.configure(config);
                if self.autoscalers.configure(&config.scalers) {
                    return ActionResult::EditedHpa;
                }
            }
        }
        ActionResult::Otherwise
    }
}
