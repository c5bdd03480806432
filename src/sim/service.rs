//! One workload: its pods, their owner, and the load that they serve.

mod readings;
mod work;

pub(super) use readings::MetricsApi;

use super::metrics::ScrapedSeries;
use super::observer::{Event, EventKind, Observer, Span};
use super::pods::{Group, Owner, Pods, Stage};
use super::serving::{Flow, Serving};
use crate::base::{Draws, Millis, Purpose};
use crate::load::Changes;
use crate::scenario::{ByMetric, Feed, MetricId, NodeSize, Plan, PodModel, ServiceConfig, UNLIMITED, pods_for};

/// The part of a cluster that one service may fill, in nodes.
#[derive(Clone, Copy)]
pub(super) struct Room<'a> {
    pub(super) node: &'a NodeSize,
    pub(super) nodes: f64,
}

pub(super) struct Service<'a> {
    index: usize,
    pub(super) plan: &'a Plan,
    pub(super) config: &'a ServiceConfig,
    pub(super) owner: Owner,
    pub(super) pods: Pods,
    pub(super) serving: Serving,
    pub(super) load_changes: Changes<'a>,
    /// The time up to which requests have been served.
    pub(super) clock: Millis,
    load_per_pod: f64,
    pub(super) needed: i32,
    /// The workload's own series in Prometheus.
    pub(super) series: ByMetric<ScrapedSeries>,
    /// When each outage ends.
    pub(super) unreadable_until: ByMetric<Millis>,
    /// By template: what a utilization is measured against.
    pub(super) requests: Vec<ByMetric<Option<i64>>>,
    /// The metrics that Prometheus holds as counters.
    counters: Vec<MetricId>,
    has_memory_limit: bool,
}

impl<'a> Service<'a> {
    /// The service at time zero, with as many of its pods long running as there is room for.
    pub(super) fn new(plan: &'a Plan, index: usize, room: Option<Room<'_>>) -> Self {
        let own = &plan.services[index];
        let (config, replicas) = (&own.config, own.initial_replicas.unsigned_abs());
        let mut service = Self {
            index,
            plan,
            config,
            owner: Owner::new(replicas, &config.strategy),
            pods: Pods::default(),
            serving: Serving::default(),
            load_changes: own.load.changes(),
            clock: Millis::ZERO,
            load_per_pod: 0.0,
            needed: 0,
            series: config.feeds.map(|_| ScrapedSeries::default()),
            unreadable_until: config.feeds.map(|_| Millis::ZERO),
            requests: Vec::new(),
            counters: Vec::new(),
            has_memory_limit: false,
        };
        let running = room.map_or(replicas, |mut room| room.take(config.pod(), replicas));
        let first = (running > 0).then(|| Group::long_running(running, config.pod()));
        service
            .pods
            .groups
            .extend(first.map(|it| if service.owner.numbers_its_pods() { it.numbered_from(0) } else { it }));
        service.configure(config);
        let first_load = service.load_changes.next().map_or(0.0, |(_, load)| load);
        service.set_load(first_load);
        service.serving.prime(&mut service.pods);
        service.prime_metrics();
        service
    }

    pub(super) fn configure(&mut self, config: &'a ServiceConfig) {
        self.config = config;
        self.load_per_pod = config.load_per_pod();
        self.has_memory_limit = config.templates.iter().any(|pod| pod.memory.limit < UNLIMITED);
        let request = |pod: &PodModel, feed: &Feed| match feed {
            Feed::Resource { resource, container } => pod.request(resource, container.as_deref()),
            Feed::Signal(_) | Feed::Formula(_) => None,
        };
        self.requests = config.templates.iter().map(|pod| config.feeds.map(|feed| request(pod, feed))).collect();
        let is_counter = |feed: &Feed| matches!(feed, Feed::Signal(feed) if feed.scraped && feed.signal.is_counter());
        self.counters = config.feeds.entries().filter(|(_, feed)| is_counter(feed)).map(|(metric, _)| metric).collect();
        self.serving.configure(config, self.plan.services[self.index].unit);
        self.recount();
    }

    pub(super) fn replicas(&self) -> i32 {
        self.owner.replicas as i32
    }

    #[inline]
    pub(super) fn set_load(&mut self, load: f64) {
        self.serving.set_load(self.clock, load);
        self.needed = pods_for(load, self.load_per_pod);
    }

    fn recount(&mut self) {
        self.serving.set_servers(self.clock, |servers| self.pods.take_census(&self.config.templates, servers));
        if self.serving.has_seats() {
            self.pods.give_seats(&self.config.templates);
            self.serving.reseat(self.clock, &mut self.pods);
        }
        self.needed = pods_for(self.serving.load(), self.load_per_pod);
    }

    /// Serves the load up to `now`. Everything that changes the service calls this first.
    #[inline]
    pub(super) fn advance(&mut self, now: Millis, observer: &mut dyn Observer) {
        if now > self.clock {
            self.serve_until(now, observer);
        }
    }

    fn serve_until(&mut self, now: Millis, observer: &mut dyn Observer) {
        if !self.serving.is_plain() {
            return self.serve_in_steps(now, observer);
        }
        let seconds = (now - self.clock).as_secs();
        let flow = self.serving.advance_plainly(self.clock, seconds, self.config.serving.timeout);
        self.account(&flow, seconds);
        self.end_span(now, seconds, flow, observer);
    }

    #[inline(never)]
    fn serve_in_steps(&mut self, now: Millis, observer: &mut dyn Observer) {
        while self.clock < now {
            let (to, flow) = self.serving.step(self.clock, now, &mut self.pods);
            let seconds = (to - self.clock).as_secs();
            self.account_for_duties(seconds);
            self.end_span(to, seconds, flow, observer);
        }
    }

    #[inline(always)]
    fn end_span(&mut self, to: Millis, seconds: f64, flow: Flow, observer: &mut dyn Observer) {
        let from = std::mem::replace(&mut self.clock, to);
        observer.on_span(&Span {
            service: self.index,
            from,
            to,
            seconds,
            load: self.serving.load(),
            replicas: self.replicas(),
            needed: self.needed,
            pods: &self.pods.census,
            flow,
            backlog: self.serving.backlog(),
            response_time: self.serving.response_time(),
            experience: self.serving.experience(),
        });
    }

    /// Takes a turn of the readiness probes, and says whether a pod's condition changed.
    pub(super) fn probe(&mut self, now: Millis, observer: &mut dyn Observer) -> bool {
        if !self.pods.are_in_doubt() && self.serving.is_calm(&mut self.pods) {
            return false;
        }
        self.advance(now, observer);
        let wait_at = |group: &Group| group.seat.as_ref().map_or(0.0, |it| self.serving.at_seat(it, now).expected_wait);
        let verdicts = self.pods.probe(now, self.config.serving.readiness, wait_at);
        for (pods, is_lost) in [(verdicts.lost, true), (verdicts.regained, false)] {
            if pods > 0 {
                self.tell(observer, EventKind::Readiness { pods, is_lost });
            }
        }
        verdicts.lost + verdicts.regained > 0
    }

    /// What one pod of the group works through at this instant.
    #[inline]
    pub(super) fn rate_of(&self, group: &Group) -> f64 {
        work::rate_of(group, &self.serving)
    }

    #[inline]
    pub(super) fn memory_of(&self, group: &Group) -> f64 {
        group.memory(&self.config.templates[group.template], self.rate_of(group))
    }

    /// Whether a container is above its memory limit.
    #[inline]
    pub(super) fn is_out_of_memory(&self) -> bool {
        self.has_memory_limit && self.pods.groups.iter().any(|group| self.exceeds_memory_limit(group))
    }

    fn exceeds_memory_limit(&self, group: &Group) -> bool {
        let limit = self.config.templates[group.template].memory.limit;
        limit < UNLIMITED && group.is_running() && self.memory_of(group) > limit
    }

    /// Lets the pods' owner, the scheduler and the kubelets act until all rest, and
    /// gives the time at which one of them next has something to do.
    pub(super) fn reconcile(&mut self, room: Option<Room<'_>>, observer: &mut dyn Observer) -> Millis {
        let (now, templates) = (self.clock, &self.config.templates[..]);
        let was_rolling_out = self.owner.is_rolling_out();
        self.pods.progress(now, templates);
        self.owner.settle(now, &mut self.pods, self.config);
        self.schedule(room);
        self.recount();
        self.kill_for_memory(observer);
        if was_rolling_out && !self.owner.is_rolling_out() {
            self.tell(observer, EventKind::RolloutFinished);
        }
        self.owner.next_change(now, &self.pods, self.config.min_ready)
    }

    fn schedule(&mut self, room: Option<Room<'_>>) {
        let (now, plan, templates) = (self.clock, self.plan, &self.config.templates[..]);
        let mut free = room.map(|room| Room { nodes: room.nodes - self.occupied(room.node), ..room });
        // Keyed by the time, so that a variant which adds pods elsewhere gets the same draws here.
        let draws =
            || Draws::new(plan.seed, &plan.services[self.index].name, Purpose::StartupSpread, now.0.unsigned_abs());
        self.pods
            .schedule(now, templates, draws, |pod, count| free.as_mut().map_or(count, |free| free.take(pod, count)));
        self.pods.progress(now, templates);
    }

    /// Each kill leaves more load for the other pods, which may take them over the limit in turn.
    fn kill_for_memory(&mut self, observer: &mut dyn Observer) {
        while self.is_out_of_memory() {
            let (mut pods, mut restart_in) = (0, Millis::NEVER);
            for index in 0..self.pods.groups.len() {
                if self.exceeds_memory_limit(&self.pods.groups[index]) {
                    let group = &mut self.pods.groups[index];
                    restart_in = restart_in.min(group.crash(self.clock));
                    pods += group.count;
                }
            }
            self.tell(observer, EventKind::OutOfMemory { pods, restart_in });
            self.recount();
        }
    }

    /// The nodes' worth of room that its scheduled pods take.
    pub(super) fn occupied(&self, node: &NodeSize) -> f64 {
        self.room_of(node, |group| group.stage != Stage::Unscheduled)
    }

    pub(super) fn room_of(&self, node: &NodeSize, counts: impl Fn(&Group) -> bool) -> f64 {
        self.pods.sum(&self.config.templates, counts, |pod| 1.0 / f64::from(pod.pods_per_node(node)))
    }

    pub(super) fn tell(&self, observer: &mut dyn Observer, kind: EventKind<'_>) {
        observer.on_event(&Event { time: self.clock, service: Some(self.index), kind });
    }
}

impl Room<'_> {
    /// Takes room for up to `count` pods, and gives how many fit.
    fn take(&mut self, pod: &PodModel, count: u32) -> u32 {
        let per_node = f64::from(pod.pods_per_node(self.node));
        let fitting = ((self.nodes * per_node + 1e-6) as u32).min(count);
        self.nodes -= f64::from(fitting) / per_node;
        fitting
    }
}
