//! Finds the worst overload, and splits its time by what kept the pods from keeping up.

use super::Overload;
use crate::base::Millis;
use crate::controller::hpa::{Hpa, Outcome};
use crate::controller::keda::Keda;
use crate::scenario::{Feed, MetricId, Plan, ServiceConfig, ServicePlan};
use crate::sim::{OverloadCause, Span, SyncView};

type Cause = fn(&mut Overload) -> &mut f64;

const METRIC_LAG: Cause = |overload| &mut overload.metric_lag_seconds;
const SYNC_WAIT: Cause = |overload| &mut overload.sync_wait_seconds;

pub(super) struct OverloadTracker {
    workload: String,
    has_load: bool,
    pod_capacity: f64,
    /// Whether the last sync wanted more than it set.
    held_back: bool,
    open: Option<Overload>,
    /// The overloaded seconds in which no scale-up had been asked for. The next sync shows their cause.
    undecided: f64,
    /// The cause that such seconds were last given. It is used again if the overload ends before the next sync.
    last_cause: Cause,
    /// When pods last had to leave their nodes outside an overload, and how many.
    last_eviction: (Millis, u64),
    worst: Option<Overload>,
}

impl OverloadTracker {
    pub(super) fn new(service: &ServicePlan) -> Self {
        let (workload, pod_capacity) = (service.name.clone(), service.config.pod().capacity(false));
        Self {
            workload,
            has_load: !service.load.shapes.is_empty(),
            pod_capacity,
            held_back: false,
            open: None,
            undecided: 0.0,
            last_cause: SYNC_WAIT,
            last_eviction: (Millis::NEVER, 0),
            worst: None,
        }
    }

    pub(super) fn has_load(&self) -> bool {
        self.has_load
    }

    pub(super) fn configure(&mut self, config: &ServiceConfig) {
        self.pod_capacity = config.pod().capacity(false);
    }

    pub(super) fn on_eviction(&mut self, time: Millis, pods: u64) {
        match &mut self.open {
            Some(overload) => *overload.evicted_pods.get_or_insert(0) += pods,
            None if self.last_eviction.0 == time => self.last_eviction.1 += pods,
            None => self.last_eviction = (time, pods),
        }
    }

    pub(super) fn is_undecided(&self) -> bool {
        self.undecided > 0.0
    }

    #[inline(never)]
    pub(super) fn extend(&mut self, span: &Span<'_>, is_at_max: bool) {
        let pods = span.pods;
        let overload = self.open.get_or_insert_with(|| {
            let evicted_pods = Some(self.last_eviction).filter(|(time, _)| *time == span.from).map(|(_, pods)| pods);
            Overload { start_seconds: span.from.as_secs(), evicted_pods, ..Overload::default() }
        });
        overload.seconds += span.seconds;
        overload.excess_requests += span.excess() * span.seconds;
        let enough_are_coming = f64::from(pods.active()) * self.pod_capacity >= span.load;
        let cause_of_overload =
            span.experience.map_or(OverloadCause::Demand, |experience| experience.cause_of_overload);
        let suffice_if_all_ready = f64::from(pods.ready + pods.unready) * self.pod_capacity >= span.load;
        // More pods do not help beyond the partitions, and are not what is lacking if these would do.
        let is_held_by_partitions = pods.assignment.is_some_and(|assignment| {
            pods.ready >= assignment.partitions || pods.starting == 0 && assignment.joint_capacity >= span.load
        });
        let cause = match pods.starting - pods.unready {
            _ if pods.assignment.is_some_and(|assignment| assignment.is_rebalancing) => &mut overload.rebalance_seconds,
            _ if cause_of_overload == OverloadCause::WastedWork => &mut overload.retry_storm_seconds,
            _ if pods.unready > 0 && suffice_if_all_ready => &mut overload.lost_readiness_seconds,
            _ if cause_of_overload == OverloadCause::Uneven => &mut overload.uneven_load_seconds,
            _ if is_held_by_partitions => &mut overload.partitions_seconds,
            0 if pods.refused.is_some() && !enough_are_coming => &mut overload.quota_seconds,
            0 if is_at_max && !enough_are_coming => &mut overload.at_max_seconds,
            _ if self.held_back && !enough_are_coming && !is_at_max && pods.unscheduled == 0 => {
                &mut overload.windows_and_policies_seconds
            }
            _ if pods.unscheduled > 0
                && f64::from(pods.active() - pods.unscheduled) * self.pod_capacity < span.load =>
            {
                &mut overload.node_wait_seconds
            }
            // Throttled pods hide demand, so the next step up can only follow once these have started.
            starting if starting > 0 || enough_are_coming => &mut overload.pod_startup_seconds,
            _ => &mut self.undecided,
        };
        *cause += span.seconds;
    }

    #[inline]
    pub(super) fn on_sync(&mut self, sync: &SyncView<'_>, plan: &Plan) {
        let evaluation = sync.hpa.and_then(|hpa| hpa.decision().evaluation());
        self.held_back = evaluation.is_some_and(|evaluation| evaluation.wanted > sync.replicas);
        if self.is_undecided() {
            self.decide(sync, plan);
        }
    }

    /// Gives the undecided seconds their cause, by what this sync decided.
    #[inline(never)]
    fn decide(&mut self, sync: &SyncView<'_>, plan: &Plan) {
        let Some(overload) = &mut self.open else { return };
        let mut waited = std::mem::take(&mut self.undecided);
        let is_truly_high = |hpa: &Hpa| {
            let edges =
                hpa.spec().metrics.iter().map(|metric| metric.target.whole_level() * (1.0 + hpa.tolerance().up));
            edges.zip(sync.true_values).any(|(edge, value)| *value > edge)
        };
        self.last_cause = match sync.hpa.map(|hpa| (hpa, hpa.decision().outcome)) {
            Some((hpa, Outcome::Evaluated(evaluation))) if evaluation.wanted > hpa.decision().current => {
                let winner = MetricId::of_hpa(evaluation.winner);
                let visible_for = age_of_reading(sync.config, winner, sync.time, plan).as_secs().min(waited);
                overload.sync_wait_seconds += visible_for;
                waited -= visible_for;
                METRIC_LAG
            }
            Some((_, Outcome::Evaluated(_))) if is_lag_cut(sync) => |overload| &mut overload.partitions_seconds,
            Some((hpa, Outcome::Evaluated(_))) if is_truly_high(hpa) => METRIC_LAG,
            Some((_, Outcome::Unreadable { .. } | Outcome::Contested)) => {
                |overload| &mut overload.metric_failure_seconds
            }
            Some((_, Outcome::BelowMin | Outcome::AboveMax)) => SYNC_WAIT,
            Some((_, Outcome::Disabled)) if sync.keda.is_some_and(Keda::is_below_activation) => {
                |overload| &mut overload.below_activation_seconds
            }
            Some((_, Outcome::Disabled)) if sync.keda.is_some() => SYNC_WAIT,
            _ => |overload| &mut overload.below_target_seconds,
        };
        *(self.last_cause)(overload) += waited;
    }

    /// Notes that KEDA or a CPA has scaled. Their values do not lag, so the undecided time was spent waiting for the
    /// poll.
    pub(super) fn on_poll(&mut self) {
        if let Some(overload) = &mut self.open {
            overload.sync_wait_seconds += std::mem::take(&mut self.undecided);
        }
    }

    #[inline]
    pub(super) fn close(&mut self) {
        if self.open.is_some() {
            self.keep_if_worst();
        }
    }

    #[inline(never)]
    fn keep_if_worst(&mut self) {
        let Some(mut overload) = self.open.take() else { return };
        *std::mem::replace(&mut self.last_cause, SYNC_WAIT)(&mut overload) += std::mem::take(&mut self.undecided);
        if self.worst.as_ref().is_none_or(|worst| overload.excess_requests > worst.excess_requests) {
            self.worst = Some(overload);
        }
    }

    pub(super) fn worst(mut self) -> Option<Overload> {
        self.close();
        self.worst.map(|worst| Overload { workload: self.workload, ..worst })
    }
}

/// Whether KEDA reports less than a Kafka trigger's lag, because of the partitions.
fn is_lag_cut(sync: &SyncView<'_>) -> bool {
    let mut triggers = sync.keda.into_iter().flat_map(|keda| keda.spec().kafka_triggers());
    triggers.any(|(place, kafka, threshold)| {
        let Feed::Signal(feed) = &sync.config.feeds[MetricId::of_trigger(place)] else { return false };
        let lag = feed.scale * feed.signal.scheduled_value(sync.time).unwrap_or(sync.backlog);
        kafka.reported_lag(lag, threshold) < lag
    })
}

/// How long ago the value that a sync read became available.
fn age_of_reading(config: &ServiceConfig, metric: MetricId, now: Millis, plan: &Plan) -> Millis {
    let (offset, period) = match (&config.feeds[metric], &plan.pipeline) {
        (Feed::Formula(_), _) => {
            let inputs = config.feeds.entries().map(|(input, _)| input).filter(|input| *input > metric);
            return inputs.map(|input| age_of_reading(config, input, now, plan)).min().unwrap_or(Millis::NEVER);
        }
        (Feed::Resource { .. }, Some(pipeline)) => (pipeline.metrics_server_offset, pipeline.resolution),
        (Feed::Signal(feed), Some(pipeline)) if feed.scraped => (pipeline.prometheus_offset, pipeline.scrape_interval),
        _ => return Millis::NEVER,
    };
    Millis((now - offset).0.rem_euclid(period.0))
}
