//! The main loop: takes each task from the agenda, and puts back what it leads to.

use super::agenda::{Agenda, Task};
use super::autoscalers::{Autoscalers, rescale};
use super::metrics::first_sample_time;
use super::nodes::Cluster;
use super::observer::{Actor, Event, EventKind, NodeChange, Observer, SyncView};
use super::pods::Maturity;
use super::service::Service;
use crate::base::Millis;
use crate::scenario::{Action, MetricId, Plan, ServiceAction};
use std::ops::ControlFlow;

pub(super) struct World<'a> {
    plan: &'a Plan,
    observer: &'a mut dyn Observer,
    agenda: Agenda,
    members: Vec<Member<'a>>,
    cluster: Option<Cluster<'a>>,
    /// Off only to test that merging pod groups changes nothing.
    pub(super) merges: bool,
    true_values: Vec<f64>,
}

struct Member<'a> {
    service: Service<'a>,
    autoscalers: Autoscalers,
    /// The time of its one live `Task::Pods`; any other in the agenda is out of date.
    pods_due: Millis,
    /// Whether the agenda has a `Task::Probes` for it.
    is_probed: bool,
    /// Whether a Ready pod can be killed for its memory or fail its probes, at any time of the run.
    can_turn_unready: bool,
}

impl<'a> World<'a> {
    pub(super) fn new(plan: &'a Plan, observer: &'a mut dyn Observer) -> Self {
        let mut cluster = plan.cluster.as_ref().map(|cluster| Cluster::new(cluster, plan.services.len()));
        let members = plan.services.iter().enumerate().map(|(index, own)| {
            let service = Service::new(plan, index, cluster.as_ref().map(|cluster| cluster.room_for(index)));
            if let Some(cluster) = &mut cluster {
                cluster.update(index, &service);
            }
            Member {
                service,
                autoscalers: Autoscalers::new(&own.config.scalers, plan.controller),
                pods_due: Millis::NEVER,
                is_probed: false,
                can_turn_unready: own.config.lets_pods_turn_unready(),
            }
        });
        let members = members.collect();
        let mut world = Self {
            plan,
            observer,
            agenda: Agenda::new(plan.duration),
            members,
            cluster,
            merges: true,
            true_values: Vec::new(),
        };
        world.plan_first_tasks();
        world
    }

    fn plan_first_tasks(&mut self) {
        for (number, event) in (0..).zip(&self.plan.events) {
            self.agenda.add(event.at, Task::ScenarioEvent(number));
            if let Action::Service(index, ServiceAction::Reconfigure { config, .. }) = &event.action {
                self.members[*index].can_turn_unready |= config.lets_pods_turn_unready();
            }
        }
        if let Some(cluster) = &self.cluster {
            self.observer.on_nodes(Millis::ZERO, cluster.nodes);
            self.agenda.add(cluster.next_change(), Task::Nodes);
            self.agenda
                .add(if cluster.scan_interval().is_some() { Millis::ZERO } else { Millis::NEVER }, Task::NodeScan);
        }
        for number in 0..self.members.len() as u32 {
            self.wake_pods(number, Millis::ZERO);
            self.start_probes(Millis::ZERO, number);
            let service = &self.members[number as usize].service;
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
        for member in &mut self.members {
            member.service.advance(self.plan.duration, self.observer);
        }
    }

    /// Gives the time at which the task is due again.
    #[inline(always)]
    fn perform(&mut self, now: Millis, task: Task) -> ControlFlow<(), Millis> {
        let again = match (task, &self.plan.pipeline) {
            (Task::ScenarioEvent(number), _) => {
                self.act(now, &self.plan.events[number as usize].action);
                None
            }
            (Task::Load(number), _) => Some(self.change_load(now, number)),
            (Task::Nodes, _) => self.change_nodes(now),
            (Task::Probes(number), _) => self.probe(now, number),
            (Task::Pods(number), _) => {
                if self.members[number as usize].pods_due == now {
                    self.reconcile(now, number);
                }
                None
            }
            (Task::NodeScan, _) => self.scan_nodes(now),
            (Task::ResourceSample(number), Some(pipeline)) => {
                self.advanced(now, number).sample_resources(pipeline);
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
                Some(now + self.plan.controller.sync_period)
            }
        };
        ControlFlow::Continue(again.unwrap_or(Millis::NEVER))
    }

    /// The service, having served its load up to `now`.
    fn advanced(&mut self, now: Millis, number: u32) -> &mut Service<'a> {
        let service = &mut self.members[number as usize].service;
        service.advance(now, self.observer);
        service
    }

    fn wake_pods(&mut self, number: u32, time: Millis) {
        if std::mem::replace(&mut self.members[number as usize].pods_due, time) != time {
            self.agenda.add(time, Task::Pods(number));
        }
    }

    fn wake_unscheduled_pods(&mut self, now: Millis) {
        for number in 0..self.members.len() {
            if self.members[number].service.pods.census.unscheduled > 0 {
                self.wake_pods(number as u32, now);
            }
        }
    }

    #[inline(never)]
    fn reconcile(&mut self, now: Millis, number: u32) {
        self.advanced(now, number);
        let index = number as usize;
        let service = &mut self.members[index].service;
        let next = service.reconcile(self.cluster.as_ref().map(|cluster| cluster.room_for(index)), self.observer);
        let freed_room = self.cluster.as_mut().is_some_and(|cluster| cluster.update(index, service));
        self.wake_pods(number, next);
        if freed_room {
            self.wake_unscheduled_pods(now);
        }
    }

    fn start_probes(&mut self, now: Millis, number: u32) {
        let member = &mut self.members[number as usize];
        if member.service.config.serving.readiness.is_some() && !std::mem::replace(&mut member.is_probed, true) {
            self.agenda.add(now, Task::Probes(number));
        }
    }

    #[inline(never)]
    fn probe(&mut self, now: Millis, number: u32) -> Option<Millis> {
        if self.members[number as usize].service.probe(now, self.observer) {
            self.wake_pods(number, now);
        }
        let member = &mut self.members[number as usize];
        let turn = member.service.config.serving.readiness.map(|rule| rule.turn_length());
        member.is_probed = turn.is_some();
        turn.map(|turn| now.floor_to(turn) + turn)
    }

    fn change_load(&mut self, now: Millis, number: u32) -> Millis {
        let service = &mut self.members[number as usize].service;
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
        let Member { service, autoscalers, can_turn_unready, .. } = &mut self.members[index];
        if self.merges {
            let (min_ready, cpu_initialization) =
                (service.config.min_ready, self.plan.controller.cpu_initialization_period);
            service.pods.merge(now, Maturity { min_ready, cpu_initialization, can_turn_unready: *can_turn_unready });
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
        let Member { service, autoscalers, .. } = &self.members[index];
        self.observer.on_sync(&SyncView {
            service: index,
            time: now,
            load: service.serving.load(),
            replicas: service.replicas(),
            needed: service.needed,
            pods: &service.pods.census,
            backlog: service.serving.backlog(),
            latency: service.serving.latency(),
            hpa: autoscalers.hpas.first(),
            keda: autoscalers.keda.as_ref(),
            cpa: autoscalers.last_cpa_decision.as_ref(),
            true_values: &self.true_values,
            config: service.config,
            nodes: self.cluster.as_ref().map(|cluster| cluster.nodes),
        })
    }

    #[inline(never)]
    fn poll_keda(&mut self, now: Millis, number: u32) -> Option<Millis> {
        let interval = self.advanced(now, number).config.scalers.keda.as_ref()?.polling_interval;
        let Member { service, autoscalers, .. } = &mut self.members[number as usize];
        if autoscalers.poll_keda(service, self.observer) {
            self.wake_pods(number, now);
        }
        Some(now + interval)
    }

    #[inline(never)]
    fn poll_cpa(&mut self, now: Millis, number: u32, which: usize) -> Option<Millis> {
        let period = self.advanced(now, number).config.scalers.cpas.get(which)?.poll_period;
        let Member { service, autoscalers, .. } = &mut self.members[number as usize];
        if autoscalers.poll_cpa(which, self.cluster.as_ref()?.sizes(), service, self.observer) {
            self.wake_pods(number, now);
        }
        Some(now + period)
    }

    #[inline(never)]
    fn change_nodes(&mut self, now: Millis) -> Option<Millis> {
        let cluster = self.cluster.as_mut()?;
        let before = cluster.nodes.total;
        let change = cluster.change();
        let next = cluster.next_change();
        self.follow_nodes(now, before, change);
        Some(next)
    }

    #[inline(never)]
    fn scan_nodes(&mut self, now: Millis) -> Option<Millis> {
        let cluster = self.cluster.as_mut()?;
        let (before, interval, was_idle) =
            (cluster.nodes.total, cluster.scan_interval()?, cluster.next_change() == Millis::NEVER);
        if let Some(change) = cluster.scan(now, self.members.iter().map(|member| &member.service)) {
            if was_idle {
                self.agenda.add(cluster.next_change(), Task::Nodes);
            }
            self.follow_nodes(now, before, Some(change));
        }
        Some(now + interval)
    }

    /// Reports the nodes, drains those that went, and offers new room to waiting pods.
    fn follow_nodes(&mut self, now: Millis, before: u32, change: Option<NodeChange>) {
        let Some(cluster) = &self.cluster else { return };
        self.observer.on_nodes(now, cluster.nodes);
        if let Some(change) = change {
            self.observer.on_event(&Event { time: now, service: None, kind: EventKind::Nodes(change) });
        }
        if cluster.nodes.total < before {
            let scheduled = self
                .members
                .iter()
                .map(|member| &member.service.pods.census)
                .map(|census| census.active() - census.unscheduled);
            let displaced: Vec<u32> = scheduled.map(|pods| cluster.displaced(pods, before)).collect();
            for (number, pods) in (0..).zip(displaced).filter(|(_, pods)| *pods > 0) {
                self.advanced(now, number);
                let service = &mut self.members[number as usize].service;
                let pods = service.pods.evict(now, pods, |group| service.config.templates[group.template].shutdown);
                service.tell(self.observer, EventKind::Evicted { pods });
                self.wake_pods(number, now);
            }
        }
        self.wake_unscheduled_pods(now);
    }

    #[inline(never)]
    fn act(&mut self, now: Millis, action: &'a Action) {
        let mut edited = 0..0;
        let service = match action {
            Action::Service(index, on_service) => {
                self.advanced(now, *index as u32);
                self.wake_pods(*index as u32, now);
                match self.members[*index].act(on_service, self.observer) {
                    Acted::Rescaled => return,
                    Acted::EditedHpa => edited = *index..*index + 1,
                    Acted::Otherwise => {}
                }
                self.start_probes(now, *index as u32);
                Some(*index)
            }
            Action::RestartController => {
                self.members.iter_mut().flat_map(|member| &mut member.autoscalers.hpas).for_each(|hpa| hpa.restart());
                edited = 0..self.members.len();
                None
            }
            Action::CordonNodes(share) => {
                self.cluster.iter_mut().for_each(|cluster| cluster.cordon(*share));
                self.follow_nodes(now, 0, None);
                None
            }
        };
        self.observer.on_event(&Event { time: now, service, kind: EventKind::Scenario(action) });
        // An extra sync, which leaves the periodic ones their times.
        for index in edited.filter(|_| self.plan.controller.version.syncs_on_edit()) {
            self.advanced(now, index as u32);
            let Member { service, autoscalers, .. } = &mut self.members[index];
            if autoscalers.sync(service, self.observer) {
                self.wake_pods(index as u32, now);
            }
        }
    }
}

enum Acted {
    /// It was reported as a rescale.
    Rescaled,
    EditedHpa,
    Otherwise,
}

impl<'a> Member<'a> {
    fn act(&mut self, action: &'a ServiceAction, observer: &mut dyn Observer) -> Acted {
        let service = &mut self.service;
        let now = service.clock;
        match action {
            ServiceAction::SetReplicas(replicas) => {
                if rescale(service, *replicas, Actor::Outside, observer) {
                    return Acted::Rescaled;
                }
            }
            ServiceAction::Rollout => service.owner.roll_out(service.config.templates.len() - 1),
            ServiceAction::MetricsOutage { length, metrics } => {
                for metric in metrics {
                    service.unreadable_until[*metric] = service.unreadable_until[*metric].max(now + *length);
                }
            }
            ServiceAction::KillPods(share) => {
                service.pods.evict(now, share.rounded_up(service.pods.census.active()), |_| Millis::ZERO);
            }
            ServiceAction::Reconfigure { config, .. } => {
                service.configure(config);
                if self.autoscalers.configure(&config.scalers) {
                    return Acted::EditedHpa;
                }
            }
        }
        Acted::Otherwise
    }
}
