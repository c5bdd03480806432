//! A scenario with every value settled and checked: all that a run needs.

use super::{ByMetric, ClusterPlan, Evidence, MetricId, PodModel, ServingRules, Topic};
use crate::base::{Millis, Notes};
use crate::controller::hpa;
use crate::k8s::cpa::CpaSpec;
use crate::k8s::hpa::{HpaSpec, Metric, Target};
use crate::k8s::keda::{Formula, ScaledObjectSpec};
use crate::k8s::vllm::Query;
use crate::k8s::workload::{CountOrPercent, Strategy};
use crate::k8s::{QuotaRoom, Resource};
use crate::load::{Load, Steps};
use schemars::JsonSchema;
use serde::Deserialize;
use std::collections::BTreeMap;
use std::sync::Arc;

#[derive(Clone, Debug)]
pub(crate) struct Plan {
    pub(crate) name: String,
    pub(crate) duration: Millis,
    /// The date of time zero.
    pub(crate) start: Option<jiff::Timestamp>,
    pub(crate) seed: u64,
    /// There is always at least one.
    pub(crate) services: Vec<ServicePlan>,
    /// `None` is the ideal pipeline: each sync reads the values of that instant.
    pub(crate) pipeline: Option<Pipeline>,
    pub(crate) controller: hpa::ManagerFlags,
    pub(crate) sync_offset: Millis,
    /// These are in time order, and all before the end.
    pub(crate) events: Vec<TimedAction>,
    pub(crate) cluster: Option<ClusterPlan>,
    /// Each limit of the services' ResourceQuotas, with what it leaves to them together.
    pub(crate) quotas: Vec<QuotaRoom>,
    pub(crate) price: Option<Price>,
    pub(crate) notes: Notes,
}

impl Plan {
    /// The date of an instant, in a dated run.
    pub(crate) fn date_of(&self, time: Millis) -> Option<jiff::Timestamp> {
        time.after(self.start?)
    }

    /// Returns the index of the service with this name.
    pub(crate) fn place_of(&self, name: &str) -> Option<usize> {
        self.services.iter().position(|service| service.name == name)
    }

    /// Returns the unit of the totals over all services. If some loads are in requests and some in cores, it is
    /// requests.
    pub(crate) fn unit(&self) -> LoadUnit {
        let units = || self.loaded().map(|service| service.unit);
        units().find(|unit| *unit == LoadUnit::Rps).or_else(|| units().next()).unwrap_or_default()
    }

    /// Each service's configuration at the start, then each that an event brings.
    pub(crate) fn configs(&self) -> impl Iterator<Item = &ServiceConfig> {
        let later = self.events.iter().filter_map(|event| match &event.action {
            Action::Service(_, ServiceAction::Reconfigure { config, .. }) => Some(&**config),
            _ => None,
        });
        self.services.iter().map(|service| &service.config).chain(later)
    }

    /// The same run, stopped at `end`.
    pub(crate) fn until(mut self, end: Millis) -> Self {
        self.duration = self.duration.min(end);
        self.events.retain(|event| event.at < end);
        self
    }

    /// Keeps only one service. Without a cluster, its results are the same as among the others.
    pub(crate) fn only(mut self, service: usize) -> Self {
        self.services = vec![self.services.swap_remove(service)];
        self.events.retain_mut(|event| match &mut event.action {
            Action::Service(index, _) => std::mem::take(index) == service,
            _ => true,
        });
        self
    }

    pub(crate) fn without_quotas(mut self) -> Self {
        self.quotas.clear();
        let later = self.events.iter_mut().filter_map(|event| match &mut event.action {
            Action::Service(_, ServiceAction::Reconfigure { config, .. }) => Some(Arc::make_mut(config)),
            _ => None,
        });
        for config in self.services.iter_mut().map(|service| &mut service.config).chain(later) {
            config.templates.iter_mut().for_each(|pod| pod.quota_use.clear());
        }
        self
    }

    /// Whether no service can take nodes or quota from another, so that each can be run alone.
    pub(crate) fn has_independent_services(&self) -> bool {
        let under_quota = self.services.iter().filter(|service| !service.config.pod().quota_use.is_empty());
        self.cluster.is_none() && under_quota.count() < 2
    }

    /// The services that have a load.
    pub(crate) fn loaded(&self) -> impl Iterator<Item = &ServicePlan> {
        self.services.iter().filter(|service| service.has_load())
    }

    /// Whether some workload's capacity is a guess, on which no verdict on service should rest.
    pub(crate) fn guesses_capacity(&self) -> bool {
        self.services.iter().any(|service| service.guessed_capacity.is_some())
    }
}

/// One workload with its load and its autoscalers.
#[derive(Clone, Debug)]
pub(crate) struct ServicePlan {
    pub(crate) name: String,
    pub(crate) unit: LoadUnit,
    /// This has no shapes for a workload that only a CPA scales.
    pub(crate) load: Load,
    pub(crate) initial_replicas: i32,
    /// The configuration at time zero.
    pub(crate) config: ServiceConfig,
    pub(crate) guessed_capacity: Option<GuessedCapacity>,
    pub(crate) evidence: Evidence,
}

impl ServicePlan {
    /// Whether it has neither a load nor an autoscaler.
    pub(crate) fn only_takes_room(&self) -> bool {
        !self.has_load() && self.config.scalers.hpa.is_none() && self.config.scalers.cpas.is_empty()
    }

    pub(crate) fn has_load(&self) -> bool {
        !self.load.shapes.is_empty()
    }
}

/// What a load's numbers count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) enum LoadUnit {
    /// Requests a second.
    #[default]
    Rps,
    /// The CPU that the whole workload would use if it were never short.
    Cores,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum GuessedCapacity {
    CpuPerRequest(f64),
    MaxRpsPerPod(f64),
}

/// The part of a service that a timed `set` or a rollout can change.
#[derive(Clone, Debug)]
pub(crate) struct ServiceConfig {
    pub(crate) scalers: Scalers,
    pub(crate) feeds: ByMetric<Feed>,
    /// Pod templates, oldest first. A rollout that carries `set` adds one.
    pub(crate) templates: Vec<PodModel>,
    pub(crate) serving: ServingRules,
    pub(crate) strategy: Strategy,
    pub(crate) min_ready: Millis,
}

impl ServiceConfig {
    /// The template of the newest pods.
    pub(crate) fn pod(&self) -> &PodModel {
        &self.templates[self.templates.len() - 1]
    }

    /// Says whether a Ready pod can fail its probes or be killed for its memory.
    pub(crate) fn lets_pods_turn_unready(&self) -> bool {
        self.serving.readiness.is_some() || self.templates.iter().any(PodModel::can_outgrow_its_memory)
    }

    /// Says whether the fluid model is enough, which is one backlog with a timeout.
    pub(crate) fn is_fluid(&self) -> bool {
        self.pod().service_time.is_none()
            && self.pod().llm.is_none()
            && !self.serving.feeds_back()
            && !self.serving.needs_pod_queues()
    }

    /// The load that one pod holds with no metric above its target, and within its capacity.
    pub(crate) fn load_per_pod(&self) -> f64 {
        let pod = self.pod();
        let metrics = self.scalers.metrics().iter();
        let rates = metrics.zip(&self.feeds).filter_map(|(metric, feed)| match (feed, metric.target) {
            (Feed::Resource { resource, container }, target) => {
                pod.rate_at_target(resource, container.as_deref(), target)
            }
            (Feed::Signal(SignalFeed { signal: Signal::Vllm(query), scale, .. }), target) => {
                pod.llm.as_ref()?.mean_curve().rate_at(query, query.level_of_one_pod(target)? / scale)
            }
            (Feed::Signal(feed), Target::AverageValue(target)) => match feed.signal {
                Signal::RequestRate | Signal::ServedRate => Some(target.as_f64() / feed.scale),
                Signal::Unfinished => Some(target.as_f64() / feed.scale / pod.seconds_per_message()),
                Signal::InFlight => Some(target.as_f64() / feed.scale / pod.service_time?.as_secs()),
                _ => None,
            },
            _ => None,
        });
        rates.fold(pod.capacity(false), f64::min)
    }
}

/// Everything that writes one workload's replica count.
#[derive(Clone, Debug, Default)]
pub(crate) struct Scalers {
    /// The user's HPA, or the one that KEDA generates.
    pub(crate) hpa: Option<HpaSpec>,
    /// The bounds of `hpa` over time, if CronJobs patch them.
    pub(crate) patched_bounds: Arc<[TimedBounds]>,
    pub(crate) keda: Option<ScaledObjectSpec>,
    /// Further HPAs on the same pods. If there are any, Kubernetes lets none of them read its metrics.
    pub(crate) other_hpas: Vec<HpaSpec>,
    pub(crate) cpas: Vec<CpaSpec>,
}

/// From `at` on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct TimedBounds {
    pub(crate) at: Millis,
    pub(crate) min: i32,
    pub(crate) max: i32,
}

impl TimedBounds {
    pub(crate) fn applied_to(self, spec: &HpaSpec) -> HpaSpec {
        HpaSpec { min_replicas: self.min, max_replicas: self.max, ..spec.clone() }
    }
}

impl Scalers {
    /// Returns the HPAs that sync. A paused ScaledObject has no HPA, and any other HPAs are then left out too.
    pub(crate) fn acting_hpas(&self) -> impl Iterator<Item = &HpaSpec> {
        let is_paused = self.keda.as_ref().is_some_and(|keda| keda.overrides.is_paused);
        self.hpa.iter().chain(&self.other_hpas).filter(move |_| !is_paused)
    }

    pub(crate) fn metrics(&self) -> &[Metric] {
        self.hpa.as_ref().map_or(&[], |hpa| &hpa.metrics)
    }

    /// The HPA's metrics, then those that only a KEDA formula reads. Each has a feed.
    pub(crate) fn fed_metrics(&self) -> impl Iterator<Item = &Metric> {
        self.metrics().iter().chain(self.keda.iter().flat_map(|keda| &keda.formula_inputs))
    }

    pub(crate) fn metric_names(&self) -> Vec<String> {
        self.metrics().iter().map(Metric::name).collect()
    }
}

/// Where a metric's value comes from.
#[derive(Clone, Debug)]
pub(crate) enum Feed {
    /// metrics-server.
    Resource {
        resource: Resource,
        container: Option<String>,
    },
    Signal(SignalFeed),
    /// A KEDA formula over the later feeds, which it refers to by the indexes of their triggers.
    Formula(Arc<Formula>),
}

#[derive(Clone, Debug)]
pub(crate) struct SignalFeed {
    pub(crate) signal: Signal,
    pub(crate) scale: f64,
    /// Whether it is a Pods metric, and not one value for the whole workload.
    pub(crate) per_pod: bool,
    /// Whether it is read through Prometheus, and not straight from its source.
    pub(crate) scraped: bool,
    /// The Kafka topic whose lag it is, if the load is that topic's and its partitions are known.
    pub(crate) topic: Option<Topic>,
}

impl Feed {
    pub(crate) fn vllm_query(&self) -> Option<&Query> {
        if let Self::Signal(SignalFeed { signal: Signal::Vllm(query), .. }) = self { Some(query) } else { None }
    }

    pub(crate) fn topic(&self) -> Option<Topic> {
        if let Self::Signal(feed) = self { feed.topic } else { None }
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Signal {
    RequestRate,
    ServedRate,
    Backlog,
    /// The backlog, and the messages being worked on.
    Unfinished,
    InFlight,
    /// The mean latency in seconds.
    Latency,
    Vllm(Arc<Query>),
    Trace(Arc<Steps>),
    /// The replicas that a cron trigger asks for.
    Cron(Arc<Steps>),
}

impl Signal {
    /// Whether Prometheus holds it as a counter and takes its `rate`.
    pub(crate) fn is_counter(&self) -> bool {
        matches!(self, Self::RequestRate | Self::ServedRate)
    }

    /// The value of a signal that depends on the time alone.
    pub(crate) fn scheduled_value(&self, time: Millis) -> Option<f64> {
        match self {
            Self::Trace(steps) | Self::Cron(steps) => Some(steps.value_at(time.max(Millis::ZERO))),
            _ => None,
        }
    }
}

/// Scrapes fall at `offset + k × period`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Pipeline {
    pub(crate) resolution: Millis,
    pub(crate) metrics_server_offset: Millis,
    pub(crate) scrape_interval: Millis,
    pub(crate) prometheus_offset: Millis,
    pub(crate) rate_window: Millis,
}

#[derive(Clone, Debug)]
pub(crate) struct TimedAction {
    pub(crate) at: Millis,
    pub(crate) action: Action,
}

#[derive(Clone, Debug)]
pub(crate) enum Action {
    Service(usize, ServiceAction),
    RestartController,
    /// How many nodes are cordoned from now on.
    CordonNodes(CountOrPercent),
    InterruptSpot(CountOrPercent),
    /// The zone's index in the catalog, and how long it is lost.
    LoseZone(usize, Millis),
}

#[derive(Clone, Debug)]
pub(crate) enum ServiceAction {
    /// Replaces the pods with those of the newest template.
    Rollout,
    /// These metrics cannot be read for a while.
    MetricsOutage {
        length: Millis,
        metrics: Vec<MetricId>,
    },
    KillPods(CountOrPercent),
    SetReplicas(i32),
    /// `changes` is the `set` as written.
    Reconfigure {
        config: Arc<ServiceConfig>,
        changes: String,
    },
}

/// What requests cost. Adds `cost` to the summary.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct Price {
    /// One requested core for an hour.
    pub(crate) cpu_hour: f64,
    /// One requested GiB for an hour.
    pub(crate) gib_hour: f64,
    /// One unit of an extended resource for an hour, such as `nvidia.com/gpu: 2.5`.
    pub(crate) device_hour: BTreeMap<String, f64>,
}
