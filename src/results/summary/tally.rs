//! Adds up a run as it happens.

use super::bill::Bill;
use super::count::CountOverTime;
use super::figures::{Workloads, percent_failed};
use super::nodes::NodeTally;
use super::overload::OverloadTracker;
use super::windows::Windows;
use super::{Elasticity, Figures, Summary};
use crate::base::Millis;
use crate::controller::Direction;
use crate::controller::nodes::Ledger;
use crate::k8s::cpa::CpaMode;
use crate::scenario::{Action, Plan, Scalers, ServiceAction, ServicePlan};
use crate::sim::{Actor, Event, EventKind, Observer, Span, SyncView};
use std::ops::ControlFlow;

/// A rescale is a reversal if it undoes the direction of the one before within this time.
pub(crate) const REVERSAL_WINDOW: Millis = Millis::from_secs(600);
const SECONDS_PER_HOUR: f64 = 3600.0;
const GIB: f64 = (1u64 << 30) as f64;

pub(crate) struct Tally<'a> {
    plan: &'a Plan,
    services: Vec<ServiceTally>,
    all_replicas: CountOverTime,
    nodes: Option<NodeTally>,
}

struct ServiceTally {
    totals: Totals,
    replicas: CountOverTime,
    max_replicas: i32,
    /// This is 1 while a quota refuses pods.
    is_refused: CountOverTime,
    first_refusal: Option<String>,
    last_rescale: Option<(Millis, Direction)>,
    /// The ready and the needed pods in the last span.
    last_counts: Option<(u32, i32)>,
    overloads: OverloadTracker,
    /// With more overloaded seconds than this, the run is given up.
    most_overload: f64,
    windows: Windows,
}

/// The sums and peaks of one service so far.
#[derive(Default)]
struct Totals {
    pod_seconds: f64,
    core_seconds: f64,
    byte_seconds: f64,
    requests: f64,
    served: f64,
    failed: f64,
    retries: f64,
    /// The latencies of the served requests, added up.
    latency: f64,
    /// Their times between tokens, added up.
    token_seconds: f64,
    cut_off: f64,
    seconds_at_max: f64,
    pending_seconds: f64,
    overloaded_seconds: f64,
    backlog: f64,
    peak_backlog: f64,
    peak_wait: f64,
    peak_latency: Option<f64>,
    peak_imbalance: Option<f64>,
    scale_ups: u64,
    scale_downs: u64,
    reversals: u64,
    oom_kills: u64,
    evictions: u64,
    /// Each of these is still to be divided by the duration.
    elasticity: Elasticity,
}

impl<'a> Tally<'a> {
    pub(crate) fn new(plan: &'a Plan) -> Self {
        let services = plan.services.iter().map(|service| ServiceTally {
            totals: Totals {
                peak_latency: service.config.pod().service_time.map(Millis::as_secs),
                peak_imbalance: service.config.serving.is_sticky().then_some(1.0),
                ..Totals::default()
            },
            replicas: CountOverTime::new(service.initial_replicas.into()),
            is_refused: CountOverTime::new(0),
            first_refusal: None,
            max_replicas: max_replicas(&service.config.scalers),
            last_rescale: None,
            last_counts: None,
            overloads: OverloadTracker::new(service),
            most_overload: f64::INFINITY,
            windows: Windows::new(),
        });
        let all_replicas =
            CountOverTime::new(plan.services.iter().map(|service| i64::from(service.initial_replicas)).sum());
        Self {
            plan,
            services: services.collect(),
            all_replicas,
            nodes: plan.cluster.as_ref().map(|cluster| NodeTally::new(&cluster.catalog)),
        }
    }

    /// Sets, for each service, the overloaded seconds after which the run is stopped.
    pub(super) fn give_up_beyond(&mut self, most: &[f64]) {
        self.services.iter_mut().zip(most).for_each(|(service, most)| service.most_overload = *most);
    }

    pub(super) fn is_given_up(&self) -> bool {
        self.services.iter().any(ServiceTally::is_given_up)
    }

    pub(crate) fn finish(self) -> Summary {
        let plan = self.plan;
        let each: Vec<Figures> =
            self.services.into_iter().zip(&plan.services).map(|(tally, own)| tally.finish(own, plan)).collect();
        let figures = match &each[..] {
            [only] => only.clone(),
            each => Figures::combined(&Workloads { each, plan, replicas: self.all_replicas.finish(plan.duration) }),
        };
        let nodes =
            self.nodes.zip(plan.cluster.as_ref()).map(|(nodes, cluster)| nodes.finish(plan, &cluster.catalog, &each));
        Summary {
            version: Summary::VERSION,
            name: plan.name.clone(),
            duration_seconds: plan.duration.as_secs(),
            figures,
            node_hours: nodes.as_ref().map(|(hours, ..)| *hours),
            peak_nodes: nodes.as_ref().map(|(_, peak, _)| *peak),
            nodes: nodes.map(|(.., figures)| figures),
            assumptions: plan.notes.assumptions.clone(),
            warnings: plan.notes.warnings_in_words(),
            workloads: plan.services.iter().map(|service| service.name.clone()).zip(each).collect(),
        }
    }
}

impl Observer for Tally<'_> {
    #[inline(always)]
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
            EventKind::Admission { refusing_quota, pods } => {
                service.is_refused.add(event.time, if refusing_quota.is_some() { 1 } else { -1 });
                if let Some(quota) = refusing_quota {
                    let limit = &self.plan.quotas[*quota].limit;
                    service.first_refusal.get_or_insert_with(|| format!("{limit} refused pods beyond {pods}"));
                }
            }
            EventKind::Evicted { pods, is_lost } => {
                service.totals.evictions += if *is_lost { 0 } else { u64::from(*pods) };
                service.overloads.on_eviction(event.time, (*pods).into());
            }
            EventKind::BoundsPatched { max, .. } => service.max_replicas = *max,
            EventKind::OutOfMemory { pods, .. } => service.totals.oom_kills += u64::from(*pods),
            EventKind::Scenario(Action::Service(_, ServiceAction::Reconfigure { config, .. })) => {
                service.max_replicas = max_replicas(&config.scalers);
                service.overloads.configure(config);
            }
            _ => {}
        }
    }

    fn on_nodes(&mut self, time: Millis, ledger: &Ledger<'_>) {
        self.nodes.iter_mut().for_each(|nodes| nodes.on_nodes(time, ledger));
    }

    #[inline]
    fn wants_true_values(&self, service: usize) -> bool {
        self.services[service].overloads.is_undecided()
    }

    fn wants_every_sync(&self) -> bool {
        false
    }
}

impl ServiceTally {
    fn is_given_up(&self) -> bool {
        self.totals.overloaded_seconds > self.most_overload
    }

    #[inline(always)]
    fn add(&mut self, span: &Span<'_>) {
        let (totals, seconds, pods) = (&mut self.totals, span.seconds, span.pods);
        totals.pod_seconds += f64::from(pods.total()) * seconds;
        totals.core_seconds += pods.cores * seconds;
        totals.byte_seconds += pods.bytes * seconds;
        totals.requests += span.load * seconds;
        totals.served += span.flow.served;
        let is_at_max = span.replicas >= self.max_replicas;
        if is_at_max {
            totals.seconds_at_max += seconds;
        }
        if pods.unscheduled > 0 {
            totals.pending_seconds += seconds;
        }
        totals.failed += span.flow.failed;
        self.windows.add(span);
        if let Some(experience) = span.experience {
            totals.retries += experience.retries * seconds;
            if let Some(generation) = experience.generation {
                totals.token_seconds += generation.token_seconds * span.flow.served;
                totals.cut_off += generation.cut_off;
            }
            if experience.imbalance > totals.peak_imbalance.unwrap_or(1.0 + 1e-6) && span.load > 0.0 {
                totals.peak_imbalance = Some(experience.imbalance);
            }
        }
        if span.flow.seconds_empty < seconds || totals.backlog > 0.0 || span.backlog > 0.0 {
            totals.backlog = span.backlog;
            totals.peak_backlog = totals.peak_backlog.max(span.backlog);
            totals.peak_wait = totals.peak_wait.max(span.flow.peak_wait);
        }
        if span.is_overloaded() {
            totals.overloaded_seconds += seconds;
            self.overloads.extend(span, is_at_max);
        } else {
            self.overloads.close();
        }
        if let Some(response_time) = span.response_time {
            totals.latency += response_time * span.flow.served + span.flow.waited;
            totals.peak_latency = Some(totals.peak_latency.unwrap_or(0.0).max(response_time + span.flow.peak_wait));
        }
        // Without a load, elasticity is undefined.
        if self.overloads.has_load() {
            self.add_elasticity(span);
        }
    }

    fn add_elasticity(&mut self, span: &Span<'_>) {
        let (elasticity, ready) = (&mut self.totals.elasticity, span.pods.ready);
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
            Direction::Up => self.totals.scale_ups += 1,
            Direction::Down => self.totals.scale_downs += 1,
        }
        let previous = self.last_rescale.replace((time, direction));
        self.totals.reversals +=
            u64::from(previous.is_some_and(|(then, before)| before != direction && time - then <= REVERSAL_WINDOW));
    }

    fn finish(self, service: &ServicePlan, plan: &Plan) -> Figures {
        let (totals, seconds) = (self.totals, plan.duration.as_secs());
        let has_objective = service.config.serving.slow_after.is_some();
        let mut served = self.windows.finish(plan.duration, has_objective);
        let replicas = self.replicas.finish(plan.duration);
        let per_request = |amount: f64| if totals.requests > 0.0 { amount / totals.requests } else { 0.0 };
        // The latencies of a language model are the times to its first tokens.
        let is_llm = service.config.pod().llm.is_some();
        let first_tokens = served.percentiles.take_if(|_| is_llm);
        served.worst.p99_first_token_seconds = served.worst.p99_latency_seconds.take_if(|_| is_llm);
        let percentile = |which: usize| served.percentiles.map(|all| all[which]);
        let first_token = |which: usize| first_tokens.map(|all| all[which]);
        let mean_latency = totals.peak_latency.map(|_| totals.latency / totals.served);
        let pod_hours = totals.pod_seconds / SECONDS_PER_HOUR;
        let core_hours = totals.core_seconds / SECONDS_PER_HOUR;
        let gib_hours = totals.byte_seconds / GIB / SECONDS_PER_HOUR;
        let bill = Bill::new(pod_hours, core_hours, gib_hours, service.config.pod(), plan);
        Figures {
            pod_hours,
            cost: bill.cost,
            monthly_cost: bill.monthly_cost,
            core_hours,
            gib_hours,
            device_hours: bill.device_hours,
            gpu_hours: bill.gpu_hours,
            resource_hours: bill.resource_hours,
            peak_replicas: replicas.peak,
            mean_replicas: replicas.mean,
            lowest_replicas: replicas.lowest,
            seconds_at_max: totals.seconds_at_max,
            scale_ups: totals.scale_ups,
            scale_downs: totals.scale_downs,
            reversals: totals.reversals,
            requests: totals.requests,
            served_requests: totals.served,
            failed_requests: totals.failed,
            failed_percent: percent_failed(totals.failed, totals.requests),
            attempts_per_request: 1.0 + per_request(totals.retries.max(0.0)),
            slow_percent: has_objective.then(|| 100.0 * per_request(served.slow).min(1.0)),
            final_backlog: totals.backlog,
            peak_backlog: totals.peak_backlog,
            overloaded_seconds: totals.overloaded_seconds,
            peak_wait_seconds: totals.peak_wait,
            mean_latency_seconds: mean_latency.filter(|mean| mean.is_finite()),
            peak_latency_seconds: totals.peak_latency,
            p50_latency_seconds: percentile(0),
            p90_latency_seconds: percentile(1),
            p95_latency_seconds: percentile(2),
            p99_latency_seconds: percentile(3),
            mean_token_seconds: first_tokens.map(|_| totals.token_seconds / totals.served),
            p50_first_token_seconds: first_token(0),
            p90_first_token_seconds: first_token(1),
            p95_first_token_seconds: first_token(2),
            p99_first_token_seconds: first_token(3),
            cut_off_requests: is_llm.then_some(totals.cut_off),
            peak_imbalance: totals.peak_imbalance,
            worst_window: served.worst,
            pending_seconds: totals.pending_seconds,
            evictions: plan.cluster.as_ref().map(|_| totals.evictions),
            oom_kills: totals.oom_kills,
            refused_seconds: self.is_refused.finish(plan.duration).mean * seconds,
            refusal: self.first_refusal,
            elasticity: Elasticity {
                mean_shortfall: totals.elasticity.mean_shortfall / seconds,
                mean_surplus: totals.elasticity.mean_surplus / seconds,
                shortfall_time_share: totals.elasticity.shortfall_time_share / seconds,
                surplus_time_share: totals.elasticity.surplus_time_share / seconds,
                jitter: totals.elasticity.jitter * 60.0 / seconds,
            },
            worst_overload: self.overloads.worst(),
        }
    }
}

fn max_replicas(scalers: &Scalers) -> i32 {
    let of_cpa = || match &scalers.cpas.first()?.mode {
        CpaMode::Linear(linear) => linear.max,
        CpaMode::Ladder(_) => None,
    };
    scalers.hpa.as_ref().map(|hpa| hpa.max_replicas).or_else(of_cpa).unwrap_or(i32::MAX)
}
