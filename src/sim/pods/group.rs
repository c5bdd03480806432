//! A group of pods in the same state, and the stages of their lifecycle.

use super::SHORTEST_ROLLOUT_ROUND;
use crate::base::Millis;
use crate::controller::hpa::{Phase, PodStatus, Readiness};
use crate::scenario::{ByMetric, Feed, MetricId, PodModel};
use crate::sim::metrics::{Meter, ScrapedSeries};
use crate::sim::serving::{Batch, PodQueue};

/// The kubelet polls for exits this often.
const EXIT_NOTICED_AFTER: Millis = Millis::from_secs(1);
const FIRST_BACK_OFF: Millis = Millis::from_secs(10);
const LONGEST_BACK_OFF: Millis = Millis::from_secs(300);
/// A container that has run for longer than this restarts at once again.
const BACK_OFF_FORGOTTEN_AFTER: Millis = Millis::from_secs(600);
/// The creation time of the pods that a run starts with. It is further back than any period that a user can give.
const LONG_AGO: Millis = Millis(-2 * Millis::LONGEST.0);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::sim) enum Stage {
    /// No node has room for it.
    Unscheduled,
    /// On a node, with no container running yet.
    Pending,
    /// Running, not Ready.
    Starting,
    /// Ready, but still burning start-up CPU.
    Warming,
    Steady,
    /// Killed for its memory, and waiting to be restarted.
    BackingOff,
    Terminating {
        was_ready: bool,
    },
}

#[derive(Clone, Debug)]
pub(in crate::sim) struct Group {
    pub(in crate::sim) count: u32,
    pub(in crate::sim) revision: u32,
    pub(in crate::sim) template: usize,
    /// The lowest ordinal, if these are a StatefulSet's pods. The others follow without gaps.
    pub(super) first_ordinal: Option<u32>,
    pub(in crate::sim) stage: Stage,
    /// When the stage ends.
    pub(in crate::sim) due: Millis,
    /// This factor scales the start-up times of the first start, but not of restarts.
    startup_factor: f64,
    /// When it was scheduled. Until then it is the time of its creation.
    pub(in crate::sim) start_time: Millis,
    container_started: Millis,
    /// When its Ready condition last changed.
    pub(in crate::sim) since: Millis,
    back_off: Millis,
    /// The requests a second that one pod can take now; zero unless it is Ready.
    pub(in crate::sim) capacity: f64,
    /// The requests that one pod served in the latest span.
    pub(in crate::sim) served: f64,
    /// The bytes that the application has not yet released after a higher load.
    pub(in crate::sim) held_memory: f64,
    pub(in crate::sim) meter: Meter,
    /// This is empty until Prometheus scrapes the pod.
    pub(in crate::sim) series: ByMetric<ScrapedSeries>,
    /// Each pod's own queue. Only sticky connections and failing probes need it, and only once the pod has started.
    pub(in crate::sim) own_queue: Option<Box<PodQueue>>,
    /// The requests of a pod that serves a language model.
    pub(in crate::sim) batch: Option<Box<Batch>>,
    /// This is kept from a pod's first failed probe until it has passed them for a while.
    pub(super) probe_state: Option<ProbeState>,
}

/// Decides when pods have been Ready for so long that their age no longer matters, and their groups can be merged.
#[derive(Clone, Copy, Debug)]
pub(in crate::sim) struct MergeRules {
    pub(in crate::sim) min_ready: Millis,
    /// The controller distrusts the CPU of a younger pod if it is unready, or its reading began before it was Ready.
    pub(in crate::sim) cpu_initialization: Millis,
    pub(in crate::sim) can_turn_unready: bool,
    /// Without a resource metric the meters are never sampled, and so would differ for ever.
    pub(in crate::sim) reads_meters: bool,
}

/// The recent results of a pod's readiness probes.
#[derive(Clone, Copy, Debug)]
pub(super) struct ProbeState {
    /// The time slot within each probe period in which this pod is probed.
    pub(super) turn: u32,
    pub(super) is_failing: bool,
    /// The number of consecutive probes whose result contradicts `is_failing`.
    pub(super) streak: u32,
    /// When its queue last made a probe wait beyond its timeout.
    pub(super) last_long_wait: Millis,
}

impl Group {
    pub(in crate::sim) fn created(now: Millis, count: u32, revision: u32, template: usize) -> Self {
        Self {
            count,
            revision,
            template,
            first_ordinal: None,
            stage: Stage::Unscheduled,
            due: Millis::NEVER,
            startup_factor: 1.0,
            start_time: now,
            container_started: now,
            since: now,
            back_off: Millis::ZERO,
            capacity: 0.0,
            served: 0.0,
            held_memory: 0.0,
            meter: Meter::default(),
            series: ByMetric::default(),
            own_queue: None,
            batch: None,
            probe_state: None,
        }
    }

    /// Pods of the first revision that were running long before time zero.
    pub(in crate::sim) fn long_running(count: u32, pod: &PodModel) -> Self {
        let mut group = Self { stage: Stage::Steady, ..Self::created(LONG_AGO, count, 0, 0) };
        group.meter.start_container(LONG_AGO, pod.containers.len());
        group
    }

    pub(in crate::sim) fn numbered_from(self, ordinal: u32) -> Self {
        Self { first_ordinal: Some(ordinal), ..self }
    }

    pub(super) fn ordinals(&self) -> Option<std::ops::Range<u32>> {
        self.first_ordinal.map(|first| first..first + self.count)
    }

    #[inline]
    pub(in crate::sim) fn is_ready(&self) -> bool {
        self.has_started() && !self.probe_state.is_some_and(|probe_state| probe_state.is_failing)
    }

    /// Whether it can serve, though it may be failing its probes.
    pub(in crate::sim) fn has_started(&self) -> bool {
        matches!(self.stage, Stage::Warming | Stage::Steady)
    }

    /// Whether it is on its first way to being steady. Until then it is never merged, and so knows when it was bound.
    pub(super) fn is_in_first_start(&self) -> bool {
        matches!(self.stage, Stage::Pending | Stage::Starting | Stage::Warming) && self.back_off == Millis::ZERO
    }

    pub(in crate::sim) fn is_running(&self) -> bool {
        matches!(self.stage, Stage::Starting | Stage::Warming | Stage::Steady)
    }

    pub(in crate::sim) fn is_terminating(&self) -> bool {
        matches!(self.stage, Stage::Terminating { .. })
    }

    pub(in crate::sim) fn burns_startup_cpu(&self) -> bool {
        matches!(self.stage, Stage::Starting | Stage::Warming)
    }

    pub(in crate::sim) fn schedule(&mut self, now: Millis, startup_factor: f64, pod: &PodModel) {
        (self.startup_factor, self.start_time, self.since) = (startup_factor, now, now);
        self.enter(Stage::Pending, now, pod.startup.pending);
    }

    /// Goes through every stage that has ended by `now`. Termination is ended by removing the group.
    pub(in crate::sim) fn progress(&mut self, now: Millis, pod: &PodModel) {
        while self.due <= now && !self.is_terminating() {
            match self.stage {
                Stage::Pending | Stage::BackingOff => {
                    self.container_started = now;
                    self.meter.start_container(now, pod.containers.len());
                    self.enter(Stage::Starting, now, pod.startup.ready);
                }
                Stage::Starting => {
                    self.since = now;
                    self.enter(Stage::Warming, now, pod.startup.warmup);
                }
                _ => (self.stage, self.due) = (Stage::Steady, Millis::NEVER),
            }
        }
    }

    fn enter(&mut self, stage: Stage, now: Millis, usual_length: Millis) {
        (self.stage, self.due) = (stage, now + Millis::from_secs_f64(usual_length.as_secs() * self.startup_factor));
    }

    /// Starts the shutdown. A pod without a running container is gone at once.
    pub(in crate::sim) fn terminate(&mut self, now: Millis, shutdown: Millis) {
        self.due = if self.is_running() { now + shutdown } else { now };
        self.stage = Stage::Terminating { was_ready: self.is_ready() };
    }

    /// Kills the container, and gives the time until it restarts.
    pub(in crate::sim) fn crash(&mut self, now: Millis) -> Millis {
        let delay = self.back_off_at(now);
        self.back_off = (delay * 2).clamp(FIRST_BACK_OFF, LONGEST_BACK_OFF);
        if self.is_ready() {
            self.since = now;
        }
        (self.stage, self.due, self.held_memory) = (Stage::BackingOff, now + delay.max(EXIT_NOTICED_AFTER), 0.0);
        (self.startup_factor, self.probe_state) = (1.0, None);
        self.meter.stop_container();
        self.series.clear();
        self.due - now
    }

    fn back_off_at(&self, now: Millis) -> Millis {
        if now - self.container_started > BACK_OFF_FORGOTTEN_AFTER { Millis::ZERO } else { self.back_off }
    }

    /// Returns one pod's series for a metric. The first call creates the series of all metrics.
    pub(in crate::sim) fn series_of(&mut self, metric: MetricId, feeds: &ByMetric<Feed>) -> &mut ScrapedSeries {
        if self.series.get(metric).is_none() {
            self.series = feeds.map(|_| ScrapedSeries::default());
        }
        &mut self.series[metric]
    }

    /// What one pod serves of an even share of the load.
    pub(in crate::sim) fn rate_given(&self, share: f64) -> f64 {
        if share < self.capacity { share } else { self.capacity }
    }

    /// The application's memory while one pod serves `rate`.
    pub(in crate::sim) fn memory(&self, pod: &PodModel, rate: f64) -> f64 {
        self.held_memory.max(pod.memory_for(rate))
    }

    /// Whether its memory depends on earlier loads.
    #[inline(always)]
    pub(in crate::sim) fn holds_memory(&self, pod: &PodModel) -> bool {
        self.held_memory > 0.0 || (pod.memory.per_rps > 0.0 && pod.memory.release > Millis::ZERO)
    }

    /// Lets `seconds` pass at `rate`: memory rises at once, and falls by its half-life.
    pub(in crate::sim) fn hold_memory(&mut self, pod: &PodModel, rate: f64, seconds: f64) {
        let needed = pod.memory_for(rate);
        let surplus = match self.held_memory - needed {
            surplus if surplus <= 0.0 || pod.memory.release == Millis::NEVER => surplus,
            surplus => surplus * libm::exp2(-seconds / pod.memory.release.as_secs()),
        };
        self.held_memory = if surplus < 1.0 { needed } else { needed + surplus };
    }

    /// Says whether the two groups will behave the same from now on, and so can be merged.
    #[inline]
    pub(in crate::sim) fn is_like(&self, other: &Self, now: Millis, rules: MergeRules) -> bool {
        let is_settled_pod = |group: &Self| {
            group.stage == Stage::Steady
                && now - group.since >= rules.min_ready.max(SHORTEST_ROLLOUT_ROUND)
                && (now - group.since >= rules.cpu_initialization
                    || !rules.can_turn_unready && group.meter.readings_began() >= group.since)
                && group.back_off_at(now) == Millis::ZERO
                && group.probe_state.is_none()
        };
        is_settled_pod(self)
            && is_settled_pod(other)
            && (self.revision, self.held_memory) == (other.revision, other.held_memory)
            && (!rules.reads_meters || self.meter == other.meter)
            && self.series == other.series
            && self.own_queue.as_ref().zip(other.own_queue.as_ref()).is_none_or(|(own, other)| own.is_like(other))
            && self.batch.as_ref().zip(other.batch.as_ref()).is_none_or(|(own, other)| own.is_like(other))
    }

    /// Returns the status that the API server would show for these pods.
    #[inline]
    pub(in crate::sim) fn status(&self) -> PodStatus {
        let ready = self.is_ready() || self.stage == Stage::Terminating { was_ready: true };
        PodStatus {
            count: self.count,
            phase: if matches!(self.stage, Stage::Unscheduled | Stage::Pending) {
                Phase::Pending
            } else {
                Phase::Running
            },
            terminating: self.is_terminating(),
            readiness: (self.stage != Stage::Unscheduled).then_some(Readiness {
                start_time: self.start_time,
                ready: Some(ready),
                since: self.since,
            }),
        }
    }
}
