//! Adds up a run as it happens.

use super::combined::{combined, percent_failed};
use super::overload::OverloadWatch;
use super::windows::Windows;
use super::{Elasticity, Figures, Summary, bill};
use crate::base::Millis;
use crate::controller::Direction;
use crate::k8s::cpa::CpaMode;
use crate::scenario::{Action, Plan, Scalers, ServiceAction, ServicePlan};
use crate::sim::{Actor, Event, EventKind, Nodes, Observer, Span, SyncView};
use std::ops::ControlFlow;

const REVERSAL_WITHIN: Millis = Millis::from_secs(600);
const SECONDS_PER_HOUR: f64 = 3600.0;
const GIB: f64 = (1u64 << 30) as f64;

pub(crate) struct Tally<'a> {
    plan: &'a Plan,
    services: Vec<ServiceTally>,
    all_replicas: Level,
    nodes: Level,
}

/// A count over time. A value that lasts no time is neither a peak nor a low.
#[derive(Clone, Copy)]
struct Level {
    value: i64,
    since: Millis,
    area: f64,
    peak: i64,
    lowest: i64,
}

impl Level {
    fn new(value: i64) -> Self {
        Self { value, since: Millis::ZERO, area: 0.0, peak: 0, lowest: i64::MAX }
    }

    fn add(&mut self, time: Millis, change: i64) {
        if time > self.since {
            self.area += self.value as f64 * (time - self.since).as_secs();
            (self.peak, self.lowest) = (self.peak.max(self.value), self.lowest.min(self.value));
        }
        (self.value, self.since) = (self.value + change, time);
    }

    /// Fills in the figures of `spec.replicas`.
    fn report(mut self, end: Millis, figures: &mut Figures) {
        self.add(end, 0);
        (figures.peak_replicas, figures.lowest_replicas) = (self.peak.unsigned_abs(), self.lowest.unsigned_abs());
        figures.mean_replicas = self.area / end.as_secs();
    }
}

/// Figures that are still sums over seconds are turned into their units by `finish`.
struct ServiceTally {
    figures: Figures,
    replicas: Level,
    max_replicas: i32,
    last_rescale: Option<(Millis, Direction)>,
    core_seconds: f64,
    byte_seconds: f64,
    /// The latencies of the served requests, added up.
    latency_sum: f64,
    /// The ready and the needed pods in the last span.
    last_counts: Option<(u32, i32)>,
    overloads: OverloadWatch,
    /// With more overloaded seconds than this, the run is given up.
    most_overload: f64,
    retries: f64,
    windows: Windows,
}

impl<'a> Tally<'a> {
    pub(crate) fn new(plan: &'a Plan) -> Self {
        let services = plan.services.iter().map(|service| ServiceTally {
            figures: Figures {
                peak_latency_seconds: service.config.pod().service_time.map(Millis::as_secs),
                peak_imbalance: service.config.serving.is_sticky().then_some(1.0),
                ..Figures::default()
            },
            replicas: Level::new(service.initial_replicas.into()),
            max_replicas: max_replicas(&service.config.scalers),
            last_rescale: None,
            core_seconds: 0.0,
            byte_seconds: 0.0,
            latency_sum: 0.0,
            last_counts: None,
            overloads: OverloadWatch::new(service),
            most_overload: f64::INFINITY,
            retries: 0.0,
            windows: Windows::new(),
        });
        let all_replicas = Level::new(plan.services.iter().map(|service| i64::from(service.initial_replicas)).sum());
        Self { plan, services: services.collect(), all_replicas, nodes: Level::new(0) }
    }

    /// By service: the overloaded seconds beyond which the rest of the run is of no interest.
    pub(super) fn give_up_beyond(&mut self, most: &[f64]) {
        self.services.iter_mut().zip(most).for_each(|(service, most)| service.most_overload = *most);
    }

    pub(super) fn is_given_up(&self) -> bool {
        self.services.iter().any(ServiceTally::is_given_up)
    }

    pub(crate) fn finish(mut self) -> Summary {
        let plan = self.plan;
        let each: Vec<Figures> =
            self.services.into_iter().zip(&plan.services).map(|(tally, own)| tally.finish(own, plan)).collect();
        let mut figures = combined(&each, plan);
        self.all_replicas.report(plan.duration, &mut figures);
        self.nodes.add(plan.duration, 0);
        Summary {
            version: Summary::VERSION,
            name: plan.name.clone(),
            duration_seconds: plan.duration.as_secs(),
            figures,
            node_hours: plan.cluster.as_ref().map(|_| self.nodes.area / SECONDS_PER_HOUR),
            peak_nodes: plan.cluster.as_ref().map(|_| self.nodes.peak.unsigned_abs()),
            assumptions: plan.notes.assumptions.clone(),
            warnings: plan.notes.warnings_in_words(),
            workloads: plan.services.iter().map(|service| service.name.clone()).zip(each).collect(),
        }
    }
}

impl Observer for Tally<'_> {
    #[inline]
    fn on_span(&mut self, span: &Span<'_>) {
        self.services[span.service].add(span);
    }

    #[inline]
    fn on_sync(&mut self, sync: &SyncView<'_>) -> ControlFlow<()> {
        let service = &mut self.services[sync.service];
        service.overloads.on_sync(sync, self.plan);
        if service.is_given_up() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    fn on_event(&mut self, event: &Event<'_>) {
        let Some(service) = event.service.map(|index| &mut self.services[index]) else { return };
        match &event.kind {
            EventKind::Rescale { from, to, by } => {
                self.all_replicas.add(event.time, (to - from).into());
                service.replicas.add(event.time, (to - from).into());
                if let Some(direction) = Direction::between(*from, *to).filter(|_| !matches!(by, Actor::Outside)) {
                    service.count_rescale(event.time, direction);
                }
                if matches!(by, Actor::Keda(..) | Actor::Cpa(_)) {
                    service.overloads.on_poll();
                }
            }
            EventKind::OutOfMemory { pods, .. } => service.figures.oom_kills += u64::from(*pods),
            EventKind::Scenario(Action::Service(_, ServiceAction::Reconfigure { config, .. })) => {
                service.max_replicas = max_replicas(&config.scalers);
                service.overloads.configure(config);
            }
            _ => {}
        }
    }

    fn on_nodes(&mut self, time: Millis, nodes: Nodes) {
        self.nodes.add(time, i64::from(nodes.total) - self.nodes.value);
    }

    #[inline]
    fn wants_true_values(&self, service: usize) -> bool {
        self.services[service].overloads.is_undecided()
    }
}

impl ServiceTally {
    fn is_given_up(&self) -> bool {
        self.figures.overloaded_seconds > self.most_overload
    }

    #[inline(always)]
    fn add(&mut self, span: &Span<'_>) {
        let (figures, seconds, pods) = (&mut self.figures, span.seconds, span.pods);
        figures.pod_hours += f64::from(pods.total()) * seconds;
        self.core_seconds += pods.cores * seconds;
        self.byte_seconds += pods.bytes * seconds;
        figures.requests += span.load * seconds;
        figures.served_requests += span.flow.served;
        let is_at_max = span.replicas >= self.max_replicas;
        if is_at_max {
            figures.seconds_at_max += seconds;
        }
        if pods.unscheduled > 0 {
            figures.pending_seconds += seconds;
        }
        figures.failed_requests += span.flow.failed;
        self.windows.add(span);
        if let Some(experience) = span.experience {
            self.retries += experience.retries * seconds;
            if experience.imbalance > figures.peak_imbalance.unwrap_or(1.0 + 1e-6) && span.load > 0.0 {
                figures.peak_imbalance = Some(experience.imbalance);
            }
        }
        if span.flow.calm < seconds || figures.final_backlog > 0.0 || span.backlog > 0.0 {
            figures.final_backlog = span.backlog;
            figures.peak_backlog = figures.peak_backlog.max(span.backlog);
            figures.peak_wait_seconds = figures.peak_wait_seconds.max(span.flow.peak_wait);
        }
        if span.is_overloaded() {
            figures.overloaded_seconds += seconds;
            self.overloads.extend(span, is_at_max);
        } else {
            self.overloads.close();
        }
        if let Some(response_time) = span.response_time {
            self.latency_sum += response_time * span.flow.served + span.flow.waited;
            figures.peak_latency_seconds =
                Some(figures.peak_latency_seconds.unwrap_or(0.0).max(response_time + span.flow.peak_wait));
        }
        // Without a load there is no need to follow.
        if self.overloads.has_load() {
            self.follow_need(span);
        }
    }

    fn follow_need(&mut self, span: &Span<'_>) {
        let (elasticity, ready) = (&mut self.figures.elasticity, span.pods.ready);
        let surplus = f64::from(ready) - f64::from(span.needed);
        if surplus > 0.0 {
            elasticity.mean_surplus += surplus * span.seconds;
            elasticity.surplus_time_share += span.seconds;
        } else if surplus < 0.0 {
            elasticity.mean_shortfall -= surplus * span.seconds;
            elasticity.shortfall_time_share += span.seconds;
        }
        if let Some((was_ready, was_needed)) =
            self.last_counts.replace((ready, span.needed)).filter(|last| *last != (ready, span.needed))
        {
            elasticity.jitter += f64::from(i8::from(was_ready != ready) - i8::from(was_needed != span.needed));
        }
    }

    fn count_rescale(&mut self, time: Millis, direction: Direction) {
        match direction {
            Direction::Up => self.figures.scale_ups += 1,
            Direction::Down => self.figures.scale_downs += 1,
        }
        let previous = self.last_rescale.replace((time, direction));
        self.figures.reversals +=
            u64::from(previous.is_some_and(|(then, before)| before != direction && time - then <= REVERSAL_WITHIN));
    }

    fn finish(self, service: &ServicePlan, plan: &Plan) -> Figures {
        let (sums, seconds) = (self.figures.elasticity, plan.duration.as_secs());
        let (has_objective, requests) = (service.config.serving.slow_after.is_some(), self.figures.requests);
        let served = self.windows.finish(plan.duration, has_objective);
        let a_request = |amount: f64| if requests > 0.0 { amount / requests } else { 0.0 };
        let percentile = |which: usize| served.percentiles.map(|all| all[which]);
        let mut figures = Figures {
            attempts_per_request: 1.0 + a_request(self.retries.max(0.0)),
            slow_percent: has_objective.then(|| 100.0 * a_request(served.slow).min(1.0)),
            p50_latency_seconds: percentile(0),
            p90_latency_seconds: percentile(1),
            p95_latency_seconds: percentile(2),
            p99_latency_seconds: percentile(3),
            worst_window: served.worst,
            pod_hours: self.figures.pod_hours / SECONDS_PER_HOUR,
            core_hours: self.core_seconds / SECONDS_PER_HOUR,
            gib_hours: self.byte_seconds / GIB / SECONDS_PER_HOUR,
            failed_percent: percent_failed(&self.figures),
            mean_latency_seconds: self
                .figures
                .peak_latency_seconds
                .map(|_| self.latency_sum / self.figures.served_requests),
            elasticity: Elasticity {
                mean_shortfall: sums.mean_shortfall / seconds,
                mean_surplus: sums.mean_surplus / seconds,
                shortfall_time_share: sums.shortfall_time_share / seconds,
                surplus_time_share: sums.surplus_time_share / seconds,
                jitter: sums.jitter * 60.0 / seconds,
            },
            worst_overload: self.overloads.worst(),
            ..self.figures
        };
        figures.mean_latency_seconds = figures.mean_latency_seconds.filter(|mean| mean.is_finite());
        self.replicas.report(plan.duration, &mut figures);
        bill::add_up(&mut figures, service.config.pod(), plan);
        figures
    }
}

fn max_replicas(scalers: &Scalers) -> i32 {
    let of_cpa = || match &scalers.cpas.first()?.mode {
        CpaMode::Linear(linear) => linear.max,
        CpaMode::Ladder(_) => None,
    };
    scalers.hpa.as_ref().map(|hpa| hpa.max_replicas).or_else(of_cpa).unwrap_or(i32::MAX)
}
