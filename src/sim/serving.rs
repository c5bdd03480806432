//! Serves a workload's load with its Ready pods, by one of four models.

mod batching;
mod distribution;
mod experience;
mod fluid;
mod partitions;
mod queueing;
mod ready_pods;

pub(super) use batching::{Batch, PodBatches};
pub(crate) use distribution::PERCENTILES;
pub(crate) use experience::{Experience, Latency, OverloadCause};
pub(crate) use fluid::Flow;
pub(super) use fluid::exceeds;
pub(crate) use partitions::Assignment;
pub(super) use queueing::{PodQueue, PodQueues, PodState, WorkRates};
pub(super) use ready_pods::ReadyPods;

use crate::base::Millis;
use crate::k8s::vllm::Measure;
use crate::scenario::{LoadUnit, ServiceConfig, UNLIMITED};
use batching::Batching;
use fluid::FluidQueue;
use partitions::PartitionQueues;
use queueing::{Demand, Queueing};

/// A change of load by more than this share counts as sudden.
const SUDDEN_CHANGE: f64 = 0.1;

#[derive(Debug, Default)]
pub(super) struct Serving {
    load: f64,
    ready_pods: ReadyPods,
    ready: u32,
    capacity: f64,
    /// The load that each Ready pod gets while nothing waits, unless its capacity is lower.
    even_share: f64,
    model: Model,
}

/// How requests are served. An event can move a workload to `Queueing`, but never back.
#[derive(Debug)]
// Every span asks which model it is, and a plain tag is the quickest to test.
#[repr(u8)]
enum Model {
    /// All pods share one backlog, and a request fails only at its timeout.
    Fluid(FluidQueue),
    /// The same with a backlog in each partition of a Kafka topic.
    Partitioned(PartitionQueues),
    /// Adds response times, queue limits, retries and uneven load.
    Queueing(Box<Queueing>),
    /// A language model, which each pod serves in a batch.
    Batching(Box<Batching>),
}

impl Default for Model {
    fn default() -> Self {
        Self::Fluid(FluidQueue::default())
    }
}

impl Serving {
    /// Picks the model for `config`. The caller must then call [`Serving::set_ready_pods`].
    pub(super) fn configure(&mut self, config: &ServiceConfig, unit: LoadUnit) {
        let is_partitioned = config.is_fluid() && config.serving.topic.is_some();
        match &mut self.model {
            Model::Batching(batching) => batching.configure(config),
            _ if let Some(llm) = &config.pod().llm => {
                self.model = Model::Batching(Box::new(Batching::new(llm, config.serving)));
            }
            Model::Partitioned(_) if is_partitioned => {}
            Model::Partitioned(queues) => {
                self.model = Model::Fluid(queues.joined());
                self.configure(config, unit);
            }
            Model::Fluid(queue) if is_partitioned => {
                self.model = Model::Partitioned(PartitionQueues::new(std::mem::take(queue)));
            }
            Model::Fluid(_) if config.is_fluid() => {}
            Model::Fluid(queue) => {
                self.model = Model::Queueing(Box::new(Queueing::new(config, unit, std::mem::take(queue))));
            }
            Model::Queueing(queueing) => queueing.configure(config, unit),
        }
    }

    #[inline]
    fn queueing(&self) -> Option<&Queueing> {
        match &self.model {
            Model::Fluid(_) | Model::Partitioned(_) | Model::Batching(_) => None,
            Model::Queueing(queueing) => Some(queueing),
        }
    }

    #[inline]
    fn batching(&self) -> Option<&Batching> {
        if let Model::Batching(batching) = &self.model { Some(batching) } else { None }
    }

    /// Returns what the Ready pods of a language model can serve, at the lengths of its running requests.
    #[inline]
    pub(super) fn capacity_of_batches(&self) -> Option<f64> {
        Some(self.batching()?.totals.capacity)
    }

    /// Returns one of vLLM's metrics for a pod that has a batch, when that is so many `deviations` above its mean.
    pub(super) fn reported(&self, batch: Option<&Batch>, measure: Measure, deviations: f64) -> Option<f64> {
        Some(self.batching()?.reported(batch?, measure, deviations, self.ready))
    }

    /// What [`Serving::step`] would give while a fluid queue stays empty, as it does for most of a run.
    #[inline(always)]
    pub(super) fn flow_without_backlog(&self, seconds: f64) -> Option<Flow> {
        let Model::Fluid(queue) = &self.model else { return None };
        queue.flow_while_empty(seconds, self.load, self.capacity)
    }

    pub(super) fn has_pod_queues(&self) -> bool {
        self.queueing().is_some_and(|queueing| queueing.has_pod_queues)
    }

    pub(super) fn load(&self) -> f64 {
        self.load
    }

    /// Returns the load plus its retries, per second.
    pub(super) fn attempts(&self) -> f64 {
        self.experience().map_or(self.load, |experience| self.load + experience.retries)
    }

    #[inline]
    pub(super) fn set_load(&mut self, now: Millis, load: f64) {
        if let Model::Queueing(queueing) = &mut self.model {
            queueing.notice_change(now, (load - self.load).abs() > SUDDEN_CHANGE * self.load);
        }
        self.load = load;
        self.even_share = self.ready_pods.even_share(load, self.ready);
    }

    /// Lets `list` fill in the pods that are Ready from now on. If pods have their own queues, the caller must then
    /// call [`Serving::reassign_connections`].
    pub(super) fn set_ready_pods(&mut self, now: Millis, list: impl FnOnce(&mut ReadyPods)) {
        list(&mut self.ready_pods);
        let capacity_before = self.capacity;
        (self.ready, self.capacity) = (self.ready_pods.pods(), self.ready_pods.capacity());
        self.even_share = self.ready_pods.even_share(self.load, self.ready);
        if let Model::Queueing(queueing) = &mut self.model {
            queueing.notice_change(now, self.capacity != capacity_before);
            queueing.set_ready_pods(self.ready, self.capacity);
        }
    }

    /// Follows [`Serving::set_ready_pods`] where the pods consume a topic. The queueing model has one queue for all
    /// partitions, which keeps the pace of the busiest consumers.
    pub(super) fn assign_partitions(&mut self, assignment: &Assignment) {
        match &mut self.model {
            Model::Partitioned(queues) => queues.assign(assignment),
            Model::Queueing(queueing) => {
                self.capacity = assignment.capacity();
                let serving = if assignment.is_rebalancing { 0 } else { self.ready.min(assignment.partitions) };
                queueing.set_ready_pods(serving, self.capacity);
            }
            Model::Fluid(_) | Model::Batching(_) => {}
        }
    }

    /// Returns the sum of the Ready pods' capacities. Only the queueing model lowers it for a topic.
    pub(super) fn capacity(&self) -> f64 {
        self.capacity
    }

    /// Finds a Ready pod for the connections and the requests that have none.
    pub(super) fn reassign_connections(&mut self, now: Millis, pod_queues: &mut impl PodQueues) {
        if let Model::Queueing(queueing) = &mut self.model {
            queueing.reassign_connections(now, self.ready, pod_queues);
        }
    }

    /// Starts the queues as if the first load had lasted for a long time.
    pub(super) fn prime(&mut self, pod_queues: &mut (impl PodQueues + PodBatches)) {
        match &mut self.model {
            Model::Fluid(_) | Model::Partitioned(_) => {}
            Model::Queueing(queueing) => queueing.prime(self.load, pod_queues),
            Model::Batching(batching) => batching.prime(self.load, self.ready, pod_queues),
        }
    }

    /// Serves from `from` until `until` at the latest, and returns the time that it reached.
    #[inline(always)]
    pub(super) fn step(
        &mut self,
        (from, until): (Millis, Millis),
        timeout: Millis,
        pod_queues: &mut (impl PodQueues + PodBatches),
    ) -> (Millis, Flow) {
        match &mut self.model {
            Model::Fluid(queue) => {
                let seconds = (until - from).as_secs();
                (until, queue.advance(from.as_secs(), seconds, self.load, self.capacity, timeout.as_secs()))
            }
            Model::Partitioned(queues) => {
                (until, queues.advance(from.as_secs(), (until - from).as_secs(), self.load, timeout.as_secs()))
            }
            Model::Queueing(queueing) => {
                let demand = Demand { load: self.load, ready: self.ready, capacity: self.capacity };
                queueing.step((from, until), demand, pod_queues)
            }
            Model::Batching(batching) => batching.step((from, until), (self.load, self.ready), pod_queues),
        }
    }

    /// Says whether some pod has a backlog, or will get one at this load. Only readiness probes ask, and those need
    /// the queueing model.
    pub(super) fn may_fail_probes(&mut self, pod_queues: &mut impl PodQueues) -> bool {
        match &mut self.model {
            Model::Fluid(_) | Model::Partitioned(_) | Model::Batching(_) => false,
            Model::Queueing(queueing) => !queueing.has_no_backlog(self.load, pod_queues),
        }
    }

    /// Returns what clients saw in the latest step of the queueing or the batching model.
    #[inline]
    pub(super) fn experience(&self) -> Option<&Experience> {
        match &self.model {
            Model::Fluid(_) | Model::Partitioned(_) => None,
            Model::Queueing(queueing) => Some(&queueing.experience),
            Model::Batching(batching) => Some(&batching.experience),
        }
    }

    /// Returns the requests that have been neither served nor failed.
    #[inline]
    pub(super) fn backlog(&self) -> f64 {
        match &self.model {
            Model::Fluid(queue) => queue.backlog(),
            Model::Partitioned(queues) => queues.backlog(),
            Model::Queueing(queueing) => queueing.state.open,
            Model::Batching(batching) => batching.backlog(),
        }
    }

    /// Returns the attempts that pods have yet to work on, whether or not their clients still wait.
    pub(super) fn queued(&self) -> f64 {
        match &self.model {
            Model::Fluid(queue) => queue.backlog(),
            Model::Partitioned(queues) => queues.backlog(),
            Model::Queueing(queueing) => queueing.state.queued,
            Model::Batching(batching) => batching.queued(),
        }
    }

    pub(super) fn even_share(&self) -> f64 {
        self.even_share
    }

    /// Returns what the pods on the common queue did in the latest step of the queueing model.
    #[inline]
    pub(super) fn common_rates(&self) -> WorkRates {
        match &self.model {
            Model::Fluid(_) | Model::Partitioned(_) => WorkRates::default(),
            Model::Queueing(queueing) => queueing.common_queue.rates,
            Model::Batching(batching) => {
                WorkRates { attempts: self.load, worked: batching.totals.finish_rate, shed: 0.0 }
            }
        }
    }

    /// Returns the part of `worked` requests a second that falls on each Ready pod, unless its capacity is lower.
    #[inline]
    pub(super) fn share_of(&self, worked: f64) -> f64 {
        if worked == self.load { self.even_share } else { self.ready_pods.even_share(worked, self.ready) }
    }

    /// Returns the rate that each pod on the common queue is offered now. With a backlog that is all it can take.
    #[inline]
    pub(super) fn share_now(&self) -> f64 {
        match &self.model {
            Model::Fluid(queue) if self.is_saturated(queue) => f64::INFINITY,
            Model::Fluid(_) => self.even_share,
            Model::Partitioned(_) | Model::Queueing(_) | Model::Batching(_) => self.share_of(self.served_rate()),
        }
    }

    #[inline]
    fn is_saturated(&self, queue: &FluidQueue) -> bool {
        !queue.is_empty() && self.capacity < UNLIMITED
    }

    /// Returns the requests a second that the pods on the common queue work through now.
    #[inline]
    pub(super) fn served_rate(&self) -> f64 {
        match &self.model {
            Model::Fluid(queue) if self.is_saturated(queue) => self.capacity,
            Model::Fluid(_) => self.load.min(self.capacity),
            Model::Partitioned(queues) => queues.served_rate(self.load),
            Model::Queueing(queueing) => queueing.common_queue.rates_at(self.attempts()).worked,
            Model::Batching(batching) => batching.totals.finish_rate,
        }
    }

    /// Returns the mean seconds that a request takes without the wait in the backlog, if the service time is known.
    #[inline]
    pub(super) fn response_time(&self) -> Option<f64> {
        let queueing = self.queueing()?;
        Some(queueing.service_time()? + queueing.state.chance_wait)
    }

    /// Returns the response time plus the wait in the backlog.
    #[inline]
    pub(super) fn latency(&self) -> Option<f64> {
        Some(self.response_time()? + self.queueing()?.state.wait)
    }

    pub(super) fn first_token_seconds(&self) -> Option<f64> {
        Some(self.batching()?.totals.first_token_seconds)
    }

    /// Returns the state of a pod that has its own queue.
    pub(super) fn pod_state(&self, pod: Option<&PodQueue>, now: Millis) -> Option<PodState> {
        Some(self.queueing()?.pod_state(pod?, self.attempts(), now))
    }
}
