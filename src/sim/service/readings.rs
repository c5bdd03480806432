//! A service's metrics: as they truly are, and as they reach an autoscaler through the pipeline.

use super::{Service, work};
use crate::base::Millis;
use crate::controller::hpa::{Observation, PodReading, PodStatus, Sample};
use crate::k8s::hpa::Target;
use crate::scenario::{ByMetric, Feed, MetricId, Pipeline, Signal, SignalFeed};
use crate::sim::metrics::{self, ScrapedSeries, first_sample_time, milli_rounded_up};
use crate::sim::pods::Group;
use crate::sim::serving::Flow;

impl Service<'_> {
    pub(in crate::sim) fn reads_resources(&self) -> bool {
        self.config.feeds.iter().any(|feed| matches!(feed, Feed::Resource { .. }))
    }

    pub(in crate::sim) fn reads_prometheus(&self) -> bool {
        self.config.feeds.iter().any(|feed| matches!(feed, Feed::Signal(feed) if feed.scraped))
    }

    /// Fills the pipeline as if the first load had always been served.
    pub(in crate::sim) fn prime_metrics(&mut self) {
        let Some(pipeline) = &self.plan.pipeline else { return };
        let scrapes_in_window = pipeline.rate_window.0 / pipeline.scrape_interval.0 + 3;
        let samples = (1..=3).map(|back| (first_sample_time(pipeline) - pipeline.resolution * back, false));
        let scrapes =
            (1..=scrapes_in_window).map(|back| (pipeline.prometheus_offset - pipeline.scrape_interval * back, true));
        let mut history: Vec<(Millis, bool)> = samples.chain(scrapes).collect();
        history.sort_unstable();
        self.clock = history[0].0;
        for (time, is_scrape) in history {
            self.pass_steadily(time);
            if is_scrape { self.scrape(pipeline) } else { self.sample_resources(pipeline) }
        }
        self.pass_steadily(Millis::ZERO);
    }

    fn pass_steadily(&mut self, until: Millis) {
        let seconds = (until - self.clock).as_secs();
        self.account_for_flow(&Flow::without_backlog(self.served_rate(), seconds), seconds);
        self.clock = until;
    }

    /// Lets the kubelets sample each container.
    pub(in crate::sim) fn sample_resources(&mut self, pipeline: &Pipeline) {
        let config = self.config;
        for group in &mut self.pods.groups {
            let pod = &config.templates[group.template];
            let rate = if pod.memory.per_rps > 0.0 { work::rate_of(group, &self.serving) } else { 0.0 };
            let memory = group.memory(pod, rate);
            group.meter.take_sample(self.clock, pipeline, &config.feeds, pod, memory);
        }
    }

    /// Prometheus scrapes the workload, and each pod that is Ready.
    pub(in crate::sim) fn scrape(&mut self, pipeline: &Pipeline) {
        let feeds = &self.config.feeds;
        for (metric, feed) in feeds.entries() {
            let Feed::Signal(SignalFeed { signal, scraped: true, per_pod, .. }) = feed else { continue };
            if let Signal::Vllm(query) = signal {
                self.scrape_vllm(metric, query, *per_pod, pipeline);
                continue;
            }
            let total = self.total_of(signal);
            if !per_pod {
                self.series[metric].scrape(self.clock, total, pipeline);
                continue;
            }
            for index in 0..self.pods.groups.len() {
                if self.pods.groups[index].is_ready() {
                    let own = self.one_pods_part(&self.pods.groups[index], signal, total);
                    self.pods.groups[index].series_of(metric, feeds).scrape(self.clock, own, pipeline);
                }
            }
        }
    }

    /// The signal for the whole workload at this instant.
    fn total_of(&self, signal: &Signal) -> f64 {
        match signal {
            Signal::RequestRate => self.serving.attempts(),
            Signal::ServedRate => self.served_rate(),
            Signal::Backlog => self.serving.queued(),
            Signal::Unfinished => self.serving.queued() + self.served_rate() * self.config.pod().seconds_per_message(),
            Signal::InFlight => {
                self.served_rate() * self.serving.response_time().unwrap_or(0.0) + self.serving.queued()
            }
            Signal::Latency => self.serving.latency().or(self.serving.first_token_seconds()).unwrap_or(0.0),
            Signal::Vllm(query) => self.vllm_value(query, 0.0),
            Signal::Trace(_) | Signal::Cron(_) => signal.scheduled_value(self.clock).unwrap_or(0.0),
        }
    }

    fn one_pods_part(&self, group: &Group, signal: &Signal, total: f64) -> f64 {
        match (signal, self.serving.pod_state(group.own_queue.as_deref(), self.clock)) {
            (Signal::RequestRate, Some(pod)) => pod.rates.attempts,
            (Signal::Backlog, Some(pod)) => pod.queued,
            (Signal::InFlight, Some(pod)) => pod.rates.worked * pod.response_time + pod.queued,
            (Signal::Latency, Some(pod)) => pod.response_time + pod.oldest_wait,
            (Signal::Latency, None) => total,
            (Signal::Vllm(query), _) => self.vllm_value_of_one_pod(query, group, 0.0),
            _ => total / f64::from(self.pods.counts.ready),
        }
    }

    /// An Object or External metric as its source answers now.
    pub(in crate::sim) fn read_total(&self, metric: MetricId) -> Option<f64> {
        match &self.config.feeds[metric] {
            // A schedule needs no server, so no outage touches it.
            Feed::Signal(SignalFeed { signal: signal @ Signal::Cron(_), .. }) => Some(self.total_of(signal)),
            Feed::Signal(feed) if !feed.per_pod && self.is_readable(metric) => {
                match self.plan.pipeline.as_ref().filter(|_| feed.scraped) {
                    Some(pipeline) => self.query(&self.series[metric], feed, pipeline),
                    None => Some(self.total_of(&feed.signal) * feed.scale),
                }
                .filter(|value| !value.is_nan())
            }
            _ => None,
        }
    }

    /// Returns the messages being worked on, if the metric is the backlog. A fluid queue is exactly empty whenever its
    /// workers keep up, so without these KEDA would scale busy workers to zero.
    pub(in crate::sim) fn messages_in_progress(&self, metric: MetricId) -> f64 {
        match &self.config.feeds[metric] {
            Feed::Signal(SignalFeed { signal: Signal::Backlog, scale, .. }) => {
                scale * self.served_rate() / self.config.pod().capacity(false)
            }
            _ => 0.0,
        }
    }

    fn is_readable(&self, metric: MetricId) -> bool {
        self.clock >= self.unreadable_until[metric]
    }

    fn query(&self, series: &ScrapedSeries, feed: &SignalFeed, pipeline: &Pipeline) -> Option<f64> {
        let value = if feed.signal.is_counter() { series.rate(self.clock, pipeline) } else { series.gauge() };
        Some(value? * feed.scale)
    }

    /// Converts to milli-units. A metrics adapter rounds down, while with `pipeline: ideal` the controller rounds up.
    pub(in crate::sim) fn milli(&self, value: f64) -> i64 {
        if self.plan.pipeline.is_some() { (value * 1000.0 * (1.0 + 1e-12)) as i64 } else { milli_rounded_up(value) }
    }

    #[inline(always)]
    fn reading(&self, group: &Group, metric: MetricId) -> PodReading {
        let request = self.requests[group.template][metric];
        PodReading { status: group.status(), request, sample: self.sample(group, metric) }
    }

    /// What the metrics API serves for one pod of the group.
    #[inline(always)]
    fn sample(&self, group: &Group, metric: MetricId) -> Option<Sample> {
        match (&self.config.feeds[metric], &self.plan.pipeline) {
            _ if !self.is_readable(metric) => None,
            (Feed::Resource { .. }, Some(_)) => group.meter.sample(self.clock, metric),
            _ => Some(Sample { value: self.value_on_demand(group, metric)?, time: self.clock, window: Millis::ZERO }),
        }
    }

    /// Computes a pod's value at the time of the query, for metrics that do not come from a kubelet's sample.
    #[inline(never)]
    fn value_on_demand(&self, group: &Group, metric: MetricId) -> Option<i64> {
        match (&self.config.feeds[metric], &self.plan.pipeline) {
            (Feed::Signal(feed), Some(pipeline)) => {
                Some(self.milli(self.query(group.series.get(metric)?, feed, pipeline)?))
            }
            _ => self.true_pod_value(group, metric),
        }
    }

    /// One pod's value at this instant, in milli-units.
    fn true_pod_value(&self, group: &Group, metric: MetricId) -> Option<i64> {
        let (pod, rate) = (&self.config.templates[group.template], self.rate_of(group));
        match &self.config.feeds[metric] {
            Feed::Signal(feed) if group.is_ready() => {
                let value = if matches!(feed.signal, Signal::ServedRate) {
                    rate
                } else {
                    self.one_pods_part(group, &feed.signal, self.total_of(&feed.signal))
                };
                Some(milli_rounded_up(value * feed.scale))
            }
            feed @ Feed::Resource { .. } if group.is_running() => {
                let cores = |index: usize| {
                    let rejecting = if index == 0 { self.rejection_cores(group) } else { 0.0 };
                    pod.containers[index].cores(group.burns_startup_cpu(), rate, rejecting)
                };
                metrics::pod_value(feed, pod, cores, self.memory_of(group))
            }
            _ => None,
        }
    }

    /// An Object or External metric at this instant.
    fn true_total(&self, metric: MetricId) -> Option<f64> {
        match &self.config.feeds[metric] {
            Feed::Signal(feed) if !feed.per_pod => Some(self.total_of(&feed.signal) * feed.scale),
            Feed::Formula(formula) => formula.metric(&|input| self.true_total(MetricId::of_trigger(input))),
            _ => None,
        }
    }

    /// Returns the metric's true value now, in the unit of its target. A per-pod metric is averaged over the Ready
    /// pods.
    pub(in crate::sim) fn true_value(&self, metric: MetricId, target: Target) -> Option<f64> {
        if let Some(total) = self.true_total(metric) {
            let pods = if matches!(target, Target::AverageValue(_)) { self.pods.counts.active() } else { 1 };
            return (pods > 0).then(|| total / f64::from(pods));
        }
        let (mut sum, mut measure) = (0.0, 0.0);
        for group in self.pods.groups.iter().filter(|group| group.is_ready()) {
            let unit = if matches!(target, Target::Utilization(_)) {
                self.requests[group.template][metric]? as f64 / 100.0
            } else {
                1000.0
            };
            sum += f64::from(group.count) * self.true_pod_value(group, metric)? as f64;
            measure += f64::from(group.count) * unit;
        }
        (measure > 0.0).then(|| sum / measure)
    }
}

/// A service as its HPA sees it.
pub(in crate::sim) struct MetricsApi<'s, 'a> {
    pub(in crate::sim) service: &'s Service<'a>,
    /// The Object and External metrics in milli-units. They are fetched before the sync, since KEDA counts failed
    /// queries.
    pub(in crate::sim) totals: &'s ByMetric<Option<i64>>,
}

impl Observation for MetricsApi<'_, '_> {
    fn pods(&self) -> impl Iterator<Item = PodStatus> {
        self.service.pods.groups.iter().map(Group::status)
    }

    fn pod_readings(&self, metric: usize) -> impl Iterator<Item = PodReading> {
        self.service.pods.groups.iter().map(move |group| self.service.reading(group, MetricId::of_hpa(metric)))
    }

    #[inline(always)]
    fn visit_pod_readings(&self, metric: usize, mut visit: impl FnMut(PodReading)) {
        for group in &self.service.pods.groups {
            visit(self.service.reading(group, MetricId::of_hpa(metric)));
        }
    }

    fn total(&self, metric: usize) -> Option<i64> {
        self.totals[MetricId::of_hpa(metric)]
    }
}
