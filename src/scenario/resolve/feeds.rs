//! What feeds each of an HPA's metrics.

use super::load::{read_trace, trace_of};
use super::{Context, Scope};
use crate::base::{Millis, Notes, Result, text};
use crate::k8s::cron::CronWindow;
use crate::k8s::hpa::{Metric, MetricSource};
use crate::k8s::keda::{Scaler, Trigger};
use crate::k8s::vllm::{Measure, OverPods, Query, Reading};
use crate::load::Steps;
use crate::scenario::format::{MetricFile, ServiceFile, SourceWord, WordOr};
use crate::scenario::{ByMetric, Feed, Scalers, Signal, SignalFeed, Topic};
use std::sync::Arc;

pub(super) const MOST_CRON_CHANGES: usize = 200_000;
/// Kafka's `heartbeat.interval.ms`. The last consumer learns of a rebalance this much later.
const ASSUMED_REBALANCE: Millis = Millis::from_secs(3);

/// Returns one feed for each of [`Scalers::fed_metrics`].
pub(super) fn plan(
    context: &Context<'_>,
    scope: &Scope<'_>,
    file: &ServiceFile,
    scalers: &Scalers,
    notes: &mut Notes,
) -> Result<ByMetric<Feed>> {
    let (mut feeds, mut names) = (ByMetric::default(), Vec::new());
    for (index, metric) in scalers.fed_metrics().enumerate() {
        let trigger = scalers.keda.as_ref().map(|keda| &keda.triggers[index]);
        feeds.push(match (&metric.source, trigger.map(|trigger| &trigger.scaler)) {
            (MetricSource::Resource { resource, container }, _) => {
                Feed::Resource { resource: resource.clone(), container: container.clone() }
            }
            (_, Some(Scaler::Formula(formula))) => Feed::Formula(formula.clone()),
            (_, Some(Scaler::Cron { schedule, desired_replicas })) => {
                let signal = Signal::Cron(Arc::new(cron_steps(context, scope, schedule, *desired_replicas)?));
                Feed::Signal(SignalFeed { signal, scale: 1.0, per_pod: false, scraped: false, topic: None })
            }
            _ => {
                let own_names = [Some(metric.name()), trigger.map(|trigger| trigger.kind.clone())];
                let name = own_names
                    .iter()
                    .flatten()
                    .find(|name| file.metrics.contains_key(*name))
                    .cloned()
                    .unwrap_or_else(|| metric.name());
                names.extend(own_names.into_iter().flatten());
                let binding =
                    Binding { scope: scope.named("metrics", &name), given: file.metrics.get(&name), metric, trigger };
                Feed::Signal(binding.feed(context, file, notes)?)
            }
        });
    }
    // A variant may drop a metric that the baseline has; only the baseline's names must all be used.
    match file.metrics.keys().find(|name| !names.contains(name)).filter(|_| context.base_plan.is_none()) {
        Some(unused) => Err(scope
            .named("metrics", unused)
            .error(
                "",
                "is not a Pods, Object or External metric of this workload, nor a KEDA trigger that needs a source",
            )
            .fix(text::suggestion(unused, names.iter().map(String::as_str)))),
        None => Ok(feeds),
    }
}

/// A cron trigger's value over the run.
fn cron_steps(context: &Context<'_>, scope: &Scope<'_>, schedule: &CronWindow, replicas: i32) -> Result<Steps> {
    let dates = std::iter::successors(Some(context.start), |date| schedule.next_change(*date));
    let mut steps = Steps::default();
    for (count, date) in dates.enumerate() {
        let time = Millis(date.as_millisecond() - context.start.as_millisecond());
        if time >= context.duration {
            break;
        }
        if count == MOST_CRON_CHANGES {
            let message =
                format!("a cron trigger starts or ends more than {} times in this run", text::number(count as f64));
            return Err(scope.origin("").error(message).fix("shorten `duration`"));
        }
        steps.push(time, if schedule.contains(date) { replicas.into() } else { 0.0 });
    }
    Ok(steps)
}

struct Binding<'a> {
    scope: Scope<'a>,
    given: Option<&'a MetricFile>,
    metric: &'a Metric,
    trigger: Option<&'a Trigger>,
}

impl Binding<'_> {
    fn scaler(&self) -> Option<&Scaler> {
        self.trigger.map(|trigger| &trigger.scaler)
    }

    fn is_queue(&self) -> bool {
        self.scaler().is_some_and(Scaler::is_queue)
    }

    fn backlog(&self) -> Signal {
        match self.scaler() {
            Some(Scaler::Queue { counts_in_flight: true }) => Signal::Unfinished,
            _ => Signal::Backlog,
        }
    }

    fn feed(&self, context: &Context<'_>, file: &ServiceFile, notes: &mut Notes) -> Result<SignalFeed> {
        let scope = &self.scope;
        let mut scale = scope.within("scale", self.given.and_then(|given| given.scale).unwrap_or(1.0), 1e-12..=1e12)?;
        if self.trigger.is_none() && self.given.is_some_and(|given| given.target.is_some()) {
            return Err(scope
                .error("target", "is only for KEDA triggers")
                .fix("an HPA's target is in its manifest; `--set target=` changes it"));
        }
        let word = self.given.and_then(|given| match given.source {
            Some(WordOr::Word(word)) => Some(word),
            _ => None,
        });
        let signal = match (word, self.given.and_then(|given| trace_of(scope, given))) {
            (None | Some(SourceWord::Trace), Some((scope, options))) => {
                scale *= scope.within("scale", options.scale.unwrap_or(1.0), 1e-12..=1e12)?;
                Signal::Trace(context.traces.steps(&*read_trace(context.locator, &scope, options)?, options))
            }
            (Some(_), Some(_)) => return Err(scope.error("trace", "contradicts `source`").fix("keep one")),
            (Some(SourceWord::Trace), None) => {
                return Err(scope
                    .error("source", "names no file")
                    .fix("write it like source: {trace: {file: depth.csv}}"));
            }
            (Some(SourceWord::Running), None) => self.vllm(Query::sum_of(&[Measure::Running]), file, notes)?,
            (Some(SourceWord::CacheUsage), None) => self.vllm(Query::sum_of(&[Measure::CacheUsage]), file, notes)?,
            (Some(SourceWord::InFlight), None) if file.workload.llm.is_some() => {
                self.vllm(Query::sum_of(&[Measure::Running, Measure::Waiting]), file, notes)?
            }
            (Some(SourceWord::Latency), None) if file.workload.llm.is_some() => Signal::Latency,
            (Some(SourceWord::InFlight | SourceWord::Latency), None) if file.workload.service_time.is_none() => {
                return Err(scope
                    .error("source", "needs the time that a request takes")
                    .fix("add `workload.serviceTime`, like 40ms"));
            }
            (Some(SourceWord::RequestRate), None) => Signal::RequestRate,
            (Some(SourceWord::ServedRate), None) => Signal::ServedRate,
            (Some(SourceWord::Backlog), None) => self.backlog(),
            (Some(SourceWord::InFlight), None) => Signal::InFlight,
            (Some(SourceWord::Latency), None) => Signal::Latency,
            (None, None) if self.is_queue() => {
                let reason = match self.backlog() {
                    Signal::Unfinished => "this trigger reads the requests that wait, and those being worked on",
                    _ => "a queue trigger reads the requests that wait",
                };
                notes.assume(scope.key("source"), "backlog", reason);
                self.backlog()
            }
            (None, None) if let Some(reading) = Reading::of(self.metric, self.trigger) => {
                self.vllm(self.known_query(reading, notes)?, file, notes)?
            }
            (None, None) => {
                notes.assume(
                    scope.key("source"),
                    "requestRate",
                    "nothing says what it measures; also: servedRate, backlog, inFlight, latency, a trace",
                );
                Signal::RequestRate
            }
        };
        Ok(SignalFeed {
            topic: self.topic(&signal, file, notes)?,
            signal,
            scale,
            per_pod: self.metric.is_per_pod(),
            scraped: !self.is_queue(),
        })
    }

    fn known_query(&self, reading: Reading, notes: &mut Notes) -> Result<Query> {
        let query = reading.known().ok_or_else(|| {
            self.scope.error("source", "is missing, and hpasim cannot tell what this reads of vLLM's metrics").fix(
                "set it to backlog, running, inFlight, cacheUsage, servedRate, latency or a trace, with a `scale` if need be",
            )
        })?;
        if self.trigger.is_none() && !self.metric.is_per_pod() {
            let how = if query.over_pods == OverPods::Mean { "takes the mean of" } else { "adds up" };
            notes.warn(format!(
                "{} is read as if the metrics adapter {how} the pods' series; the manifest does not show its rule",
                text::quoted(&self.metric.name())
            ));
        }
        Ok(query)
    }

    /// Without a model of the batches, only the queue and the finished requests are known.
    fn vllm(&self, query: Query, file: &ServiceFile, notes: &mut Notes) -> Result<Signal> {
        const REMEDY: &str = "`hpasim calibrate --benchmark FILE` fits `workload.llm`";
        if file.workload.llm.is_none() {
            let name = text::quoted(&self.metric.name());
            if !query.reads_only(&[Measure::Waiting, Measure::FinishedRate]) {
                let message = format!("{name} reads vLLM's batches, which hpasim cannot tell without a model of them");
                return Err(self.scope.origin("").error(message).fix(REMEDY));
            }
            notes.warn(format!(
                "{name} reads vLLM's metrics, but the pods are simulated without batches: requests wait sooner than \
                 they would, and the time to the first token is not known; {REMEDY}"
            ));
        }
        Ok(Signal::Vllm(Arc::new(query)))
    }

    fn topic(&self, signal: &Signal, file: &ServiceFile, notes: &mut Notes) -> Result<Option<Topic>> {
        let given = self.given.and_then(|given| given.rebalance);
        let Some(partitions) = self.partitions(notes)? else {
            let error =
                || self.scope.error("rebalance", "needs a Kafka trigger's `partitions`").fix("give them, or remove it");
            return given.map_or(Ok(None), |_| Err(error()));
        };
        // A scenario that says how its requests find a pod does not leave that to the partitions.
        let is_balanced_otherwise = file.workload.balancing.is_some()
            || file.workload.llm.is_some()
            || file.workload.fails_readiness_after.is_some_and(|wait| wait.0 != Millis::NEVER);
        if !matches!(signal, Signal::Backlog) || is_balanced_otherwise {
            return Ok(None);
        }
        let reason = "all consumers stop when one joins or leaves; with a cooperative assignor it is near 0s";
        Ok(Some(Topic {
            partitions,
            rebalance: self.scope.or_assume(notes, "rebalance", given, ASSUMED_REBALANCE, reason),
        }))
    }

    fn partitions(&self, notes: &mut Notes) -> Result<Option<u32>> {
        match (self.scaler(), self.given.and_then(|given| given.partitions)) {
            (_, Some(0)) => Err(self.scope.error("partitions", "is zero").fix("give the topic's number of partitions")),
            (Some(Scaler::Kafka(_)), None) => {
                notes.assume(
                    self.scope.key("partitions"),
                    "unlimited",
                    "each partition has one consumer, and the manifest does not say how many there are",
                );
                Ok(None)
            }
            (Some(Scaler::Kafka(_)), given) => Ok(given),
            (_, Some(_)) => Err(self.scope.error("partitions", "is only for Kafka triggers").fix("remove it")),
            (_, None) => Ok(None),
        }
    }
}
