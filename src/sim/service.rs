//! One workload: its pods, their owner, and the load that they serve.

mod readings;
mod steady;
mod vllm;
mod work;

pub(super) use readings::MetricsApi;

use super::metrics::ScrapedSeries;
use super::observer::{Event, EventKind, Observer, Span};
use super::pods::{Group, Owner, Pods};
use super::serving::{Assignment, Flow, Serving};
use crate::base::{Draws, Millis, Purpose};
use crate::load::Changes;
use crate::scenario::{ByMetric, Feed, MetricId, Plan, PodModel, ServiceConfig, Topic, UNLIMITED, pods_for};

/// A sample does not end a shorter span. The summary's sliding windows move in such steps.
pub(crate) const SHORT_SPAN: Millis = Millis::from_secs(15);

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
    /// The time up to which the observer has been told of them. Only a sample leaves it behind the clock.
    reported: Millis,
    load_per_pod: f64,
    pub(super) needed: i32,
    /// The workload's own series in Prometheus.
    pub(super) series: ByMetric<ScrapedSeries>,
    /// When each outage ends.
    pub(super) unreadable_until: ByMetric<Millis>,
    /// For each template, the requests that a utilization is measured against.
    pub(super) requests: Vec<ByMetric<Option<i64>>>,
    /// The metrics that Prometheus holds as counters.
    counters: Vec<MetricId>,
    has_memory_limit: bool,
    /// What its pods have been charged of each of the plan's quotas.
    pub(super) quota_taken: Vec<i128>,
    /// The consumers of its Kafka topic at the last assignment.
    consumers: Option<u32>,
    rebalance_ends: Millis,
}

impl<'a> Service<'a> {
    /// Creates the service at time zero. The pods that are admitted and have a node start as Ready and long running.
    pub(super) fn new(plan: &'a Plan, index: usize, with_a_node: Option<u32>, free_quota: Vec<i128>) -> Self {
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
            reported: Millis::ZERO,
            load_per_pod: 0.0,
            needed: 0,
            series: config.feeds.map(|_| ScrapedSeries::default()),
            unreadable_until: config.feeds.map(|_| Millis::ZERO),
            requests: Vec::new(),
            counters: Vec::new(),
            has_memory_limit: false,
            quota_taken: vec![0; free_quota.len()],
            consumers: None,
            rebalance_ends: Millis::ZERO,
        };
        service.pods.quota_room = free_quota;
        let admitted = service.pods.admit(Millis::ZERO, replicas, 0, &config.templates);
        let running = with_a_node.map_or(admitted, |count| count.min(admitted));
        if with_a_node.is_some() {
            service.pods.record_deletions();
        }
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
        self.serving.set_ready_pods(self.clock, |ready_pods| self.pods.recount(&self.config.templates, ready_pods));
        if let Some(topic) = self.config.serving.topic {
            self.assign_partitions(topic);
        }
        if self.serving.capacity_of_batches().is_some() {
            self.pods.update_batches(&self.config.templates);
        } else if self.serving.has_pod_queues() {
            self.pods.update_own_queues(&self.config.templates);
            self.serving.reassign_connections(self.clock, &mut self.pods);
        }
        self.needed = pods_for(self.serving.load(), self.load_per_pod);
    }

    /// Spreads the partitions over the Ready pods. If one has joined or left, they all stop for a rebalance first.
    #[inline(never)]
    fn assign_partitions(&mut self, topic: Topic) {
        let (now, counts) = (self.clock, &mut self.pods.counts);
        let has_joined = self.pods.groups.iter().any(|group| group.is_ready() && group.since == now);
        if self.consumers.replace(counts.ready).is_some_and(|before| before != counts.ready) || has_joined {
            self.rebalance_ends = now + topic.rebalance;
        }
        let assignment = Assignment {
            partitions: topic.partitions,
            consumers: counts.ready,
            joint_capacity: counts.capacity,
            is_rebalancing: now < self.rebalance_ends && counts.ready > 0,
        };
        (counts.capacity, counts.assignment) = (assignment.capacity(), Some(assignment));
        self.serving.assign_partitions(&assignment);
    }

    /// Serves the load up to `now`. Everything that changes the service calls this first.
    #[inline(always)]
    pub(super) fn advance(&mut self, now: Millis, observer: &mut dyn Observer) {
        if now > self.reported {
            self.serve_until(now, observer);
        }
    }

    /// The same for a kubelet's sample. That changes nothing that an observer sees, so a short span need not end there.
    #[inline(always)]
    pub(super) fn advance_to_sample(&mut self, now: Millis, observer: &mut dyn Observer) {
        let seconds = (now - self.clock).as_secs();
        match self
            .serving
            .flow_without_backlog(seconds)
            .filter(|_| now > self.clock && now - self.reported < SHORT_SPAN)
        {
            Some(flow) => {
                self.account_for_flow(&flow, seconds);
                self.clock = now;
            }
            None => self.advance(now, observer),
        }
    }

    #[inline(never)]
    fn serve_until(&mut self, now: Millis, observer: &mut dyn Observer) {
        let [since_clock, seconds] = [(now - self.clock).as_secs(), (now - self.reported).as_secs()];
        let [Some(unaccounted), Some(flow)] =
            [self.serving.flow_without_backlog(since_clock), self.serving.flow_without_backlog(seconds)]
        else {
            return self.serve_in_steps(now, observer);
        };
        if now > self.clock {
            self.account_for_flow(&unaccounted, since_clock);
        }
        self.end_span(now, seconds, flow, observer);
    }

    #[inline(never)]
    fn serve_in_steps(&mut self, now: Millis, observer: &mut dyn Observer) {
        while self.clock < now {
            let (to, flow) = self.serving.step((self.clock, now), self.config.serving.timeout, &mut self.pods);
            let seconds = (to - self.clock).as_secs();
            if let Some(capacity) = self.serving.capacity_of_batches() {
                self.pods.counts.capacity = capacity;
            }
            if self.serving.experience().is_some() {
                self.account_for_queues(seconds);
            } else {
                self.account_for_flow(&flow, seconds);
            }
            self.end_span(to, seconds, flow, observer);
        }
    }

    #[inline(always)]
    fn end_span(&mut self, to: Millis, seconds: f64, flow: Flow, observer: &mut dyn Observer) {
        observer.on_span(&self.span_until(to, seconds, flow));
        (self.clock, self.reported) = (to, to);
    }

    #[inline(always)]
    fn span_until(&self, to: Millis, seconds: f64, flow: Flow) -> Span<'_> {
        Span {
            service: self.index,
            from: self.reported,
            to,
            seconds,
            load: self.serving.load(),
            replicas: self.replicas(),
            needed: self.needed,
            pods: &self.pods.counts,
            flow,
            backlog: self.serving.backlog(),
            response_time: self.serving.response_time(),
            experience: self.serving.experience(),
        }
    }

    /// Runs one turn of the readiness probes, and says whether a pod's Ready condition changed.
    pub(super) fn probe(&mut self, now: Millis, observer: &mut dyn Observer) -> bool {
        if !self.pods.are_being_probed() && !self.serving.may_fail_probes(&mut self.pods) {
            return false;
        }
        self.advance(now, observer);
        let wait_at = |group: &Group| {
            self.serving.pod_state(group.own_queue.as_deref(), now).map_or(0.0, |pod| pod.expected_wait)
        };
        let changes = self.pods.probe(now, self.config.serving.readiness, wait_at);
        for (pods, is_lost) in [(changes.lost, true), (changes.regained, false)] {
            if pods > 0 {
                self.report_event(observer, EventKind::Readiness { pods, is_lost });
            }
        }
        changes.lost + changes.regained > 0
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

    /// Runs the kubelets and the workload's controller until nothing changes. New pods are left without a node.
    pub(super) fn run_controller(&mut self, observer: &mut dyn Observer) {
        let was_rolling_out = self.owner.is_rolling_out();
        self.pods.progress(self.clock, &self.config.templates);
        self.owner.settle(self.clock, &mut self.pods, self.config);
        if was_rolling_out && !self.owner.is_rolling_out() {
            self.report_event(observer, EventKind::RolloutFinished);
        }
    }

    /// Starts the pods that have got a node. `bound` says how many of a group those are.
    #[inline]
    pub(super) fn start_pods(&mut self, bound: impl FnMut(&Group) -> u32) {
        let (now, plan, templates) = (self.clock, self.plan, &self.config.templates[..]);
        // The draws are keyed by the time, so that two variants get the same start-up times whenever both add pods.
        let draws =
            || Draws::new(plan.seed, &plan.services[self.index].name, Purpose::StartupSpread, now.0.unsigned_abs());
        self.pods.schedule(now, templates, draws, bound);
        self.pods.progress(now, templates);
    }

    /// Shares the load among the pods as they are now, and returns when they or their controller next have work.
    pub(super) fn follow_pods(&mut self, observer: &mut dyn Observer) -> Millis {
        self.recount();
        self.kill_for_memory(observer);
        let next = self.owner.next_change(self.clock, &self.pods, self.config.min_ready);
        if self.rebalance_ends > self.clock { next.min(self.rebalance_ends) } else { next }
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
            self.report_event(observer, EventKind::OutOfMemory { pods, restart_in });
            self.recount();
        }
    }

    pub(super) fn report_event(&self, observer: &mut dyn Observer, kind: EventKind<'_>) {
        observer.on_event(&Event { time: self.clock, service: Some(self.index), kind });
    }
}
