//! Adds up a run as it happens.

use super::overload::OverloadWatch;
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
}

impl<'a> Tally<'a> {
    pub(crate) fn new(plan: &'a Plan) -> Self {
        let services = plan.services.iter().map(|service| ServiceTally {
            figures: Figures {
                peak_latency_seconds: service.config.pod().service_time.map(Millis::as_secs),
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
        });
        let all_replicas = Level::new(plan.services.iter().map(|service| i64::from(service.initial_replicas)).sum());
        Self { plan, services: services.collect(), all_replicas, nodes: Level::new(0) }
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
    fn on_span(&mut self, span: &Span<'_>) {
        self.services[span.service].add(span);
    }

    fn on_sync(&mut self, sync: &SyncView<'_>) -> ControlFlow<()> {
        self.services[sync.service].overloads.on_sync(sync, self.plan);
        ControlFlow::Continue(())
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

    fn wants_true_values(&self, service: usize) -> bool {
        self.services[service].overloads.is_undecided()
    }
}

impl ServiceTally {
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
        if span.flow.calm < seconds || figures.final_backlog > 0.0 {
            figures.failed_requests += span.flow.failed;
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
        let mut figures = Figures {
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

fn percent_failed(figures: &Figures) -> f64 {
    if figures.requests > 0.0 { (100.0 * figures.failed_requests / figures.requests).min(100.0) } else { 0.0 }
}

/// The figures of all workloads together, but for those of the replicas.
fn combined(each: &[Figures], plan: &Plan) -> Figures {
    if let [only] = each {
        return only.clone();
    }
    let sum = |figure: fn(&Figures) -> f64| each.iter().map(figure).sum::<f64>();
    let count = |figure: fn(&Figures) -> u64| each.iter().map(figure).sum::<u64>();
    let peak = |figure: fn(&Figures) -> f64| each.iter().map(figure).fold(0.0, f64::max);
    let mean = |figure: fn(&Figures) -> f64| sum(figure) / each.len() as f64;
    let unit = plan.unit();
    let of_unit = |is_same: bool| each.iter().zip(&plan.services).filter(move |(_, own)| (own.unit == unit) == is_same);
    let amount = |figure: fn(&Figures) -> f64| of_unit(true).map(|(one, _)| figure(one)).sum::<f64>();
    let timed_requests = sum(|one| one.mean_latency_seconds.map_or(0.0, |_| one.served_requests));
    let mut all = Figures {
        pod_hours: sum(|one| one.pod_hours),
        cost: each.iter().map(|one| one.cost).sum(),
        monthly_cost: each.iter().map(|one| one.monthly_cost).sum(),
        core_hours: sum(|one| one.core_hours),
        gib_hours: sum(|one| one.gib_hours),
        device_hours: each.iter().filter_map(|one| one.device_hours).reduce(|a, b| a + b),
        resource_hours: sum(|one| one.resource_hours),
        seconds_at_max: sum(|one| one.seconds_at_max),
        scale_ups: count(|one| one.scale_ups),
        scale_downs: count(|one| one.scale_downs),
        reversals: count(|one| one.reversals),
        requests: amount(|one| one.requests),
        served_requests: amount(|one| one.served_requests),
        failed_requests: amount(|one| one.failed_requests),
        final_backlog: amount(|one| one.final_backlog),
        peak_backlog: of_unit(true).map(|(one, _)| one.peak_backlog).fold(0.0, f64::max),
        overloaded_seconds: sum(|one| one.overloaded_seconds),
        peak_wait_seconds: peak(|one| one.peak_wait_seconds),
        mean_latency_seconds: (timed_requests > 0.0)
            .then(|| sum(|one| one.mean_latency_seconds.unwrap_or(0.0) * one.served_requests) / timed_requests),
        peak_latency_seconds: each.iter().filter_map(|one| one.peak_latency_seconds).reduce(f64::max),
        pending_seconds: sum(|one| one.pending_seconds),
        oom_kills: count(|one| one.oom_kills),
        elasticity: Elasticity {
            mean_shortfall: sum(|one| one.elasticity.mean_shortfall),
            mean_surplus: sum(|one| one.elasticity.mean_surplus),
            shortfall_time_share: mean(|one| one.elasticity.shortfall_time_share),
            surplus_time_share: mean(|one| one.elasticity.surplus_time_share),
            jitter: sum(|one| one.elasticity.jitter),
        },
        worst_overload: each
            .iter()
            .filter_map(|one| one.worst_overload.as_ref())
            .max_by(|a, b| a.excess_requests.total_cmp(&b.excess_requests))
            .cloned(),
        ..Figures::default()
    };
    let mut others = Figures::default();
    for (one, _) in of_unit(false) {
        others.requests += one.requests;
        others.failed_requests += one.failed_requests;
    }
    all.failed_percent = percent_failed(&all).max(percent_failed(&others));
    all
}
