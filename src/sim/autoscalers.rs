//! Connects one service's controllers to its metrics and its replica count.

use super::observer::{Actor, EventKind, Observer};
use super::service::{MetricsApi, Service};
use crate::base::Millis;
use crate::controller::cpa::{self, ClusterSize};
use crate::controller::hpa::{Hpa, ManagerFlags, Scale};
use crate::controller::keda::Keda;
use crate::k8s::keda::ScaledObjectSpec;
use crate::scenario::{ByMetric, Feed, MOST_REPLICAS, MetricId, Scalers};

pub(super) struct Autoscalers {
    /// Only the first HPA gets metrics. Any others target the same pods, which stops all of them from scaling.
    pub(super) hpas: Vec<Hpa>,
    pub(super) keda: Option<Keda>,
    pub(super) last_cpa_decision: Option<cpa::Decision>,
    /// Each trigger's value at KEDA's last poll.
    polled: ByMetric<Option<f64>>,
    /// Each trigger's value for the poll or the sync under way.
    queried: ByMetric<Option<f64>>,
    /// The values of the Object and External metrics for the sync under way.
    totals: ByMetric<Option<i64>>,
    reads_totals: bool,
    /// When a CronJob next patches the HPA.
    pub(super) next_patch: Millis,
}

impl Autoscalers {
    pub(super) fn new(scalers: &Scalers, settings: ManagerFlags) -> Self {
        let mut hpas: Vec<Hpa> = scalers.acting_hpas().map(|spec| Hpa::new(spec.clone(), settings)).collect();
        if hpas.len() > 1 {
            hpas.iter_mut().for_each(Hpa::mark_contested);
        }
        Self {
            hpas,
            keda: scalers.keda.clone().map(Keda::new),
            last_cpa_decision: None,
            polled: scalers.fed_metrics().map(|_| None).collect(),
            queried: scalers.fed_metrics().map(|_| None).collect(),
            totals: scalers.metrics().iter().map(|_| None).collect(),
            reads_totals: scalers.metrics().iter().any(|metric| !metric.is_per_pod()),
            next_patch: Millis::ZERO,
        }
    }

    /// Applies new specs, and says whether an HPA's spec changed.
    pub(super) fn configure(&mut self, scalers: &Scalers) -> bool {
        let mut is_edited = false;
        self.next_patch = Millis::ZERO;
        for (hpa, spec) in self.hpas.iter_mut().zip(scalers.acting_hpas()) {
            is_edited |= hpa.spec() != spec;
            hpa.set_spec(spec.clone());
        }
        if let (Some(keda), Some(spec)) = (&mut self.keda, &scalers.keda) {
            keda.set_spec(spec.clone());
        }
        is_edited
    }

    /// Syncs each HPA, and says whether the replica count was written.
    #[inline]
    pub(super) fn sync(&mut self, service: &mut Service<'_>, observer: &mut dyn Observer) -> bool {
        if service.clock >= self.next_patch {
            self.patch_bounds(service, observer);
        }
        if self.reads_totals {
            self.fetch_totals(service);
        }
        let mut written = false;
        for hpa in &mut self.hpas {
            let scale =
                Scale { spec_replicas: service.replicas(), status_replicas: service.pods.counts.active() as i32 };
            let replicas = hpa.sync(service.clock, scale, &MetricsApi { service, totals: &self.totals }).replicas;
            written |= rescale(service, replicas, Actor::Hpa(hpa), observer);
        }
        written
    }

    /// A patch takes effect at the next sync.
    #[inline(never)]
    fn patch_bounds(&mut self, service: &Service<'_>, observer: &mut dyn Observer) {
        self.next_patch = Millis::NEVER;
        let Some((hpa, (bounds, next))) = self.hpas.first_mut().zip(service.config.patched_bounds(service.clock))
        else {
            return;
        };
        self.next_patch = next;
        let spec = bounds.applied_to(hpa.spec());
        if spec != *hpa.spec() {
            hpa.set_spec(spec);
            service.report_event(observer, EventKind::BoundsPatched { min: bounds.min, max: bounds.max });
        }
    }

    fn fetch_totals(&mut self, service: &Service<'_>) {
        let Some(keda) = &mut self.keda else {
            for (metric, total) in self.totals.entries_mut() {
                *total = service.read_total(metric).map(|value| service.milli(value));
            }
            return;
        };
        // At zero replicas the HPA is off, and asks nothing.
        if service.replicas() == 0 {
            return self.totals.entries_mut().for_each(|(_, total)| *total = None);
        }
        for (metric, value) in self.queried.entries_mut() {
            let is_cached = keda.spec().triggers[metric.trigger()].cached;
            *value = if is_cached { self.polled[metric] } else { service.read_total(metric) };
        }
        cap_by_partitions(&mut self.queried, keda.spec());
        for (metric, total) in self.totals.entries_mut() {
            if !matches!(service.config.feeds[metric], Feed::Resource { .. }) {
                let read = |trigger| self.queried[MetricId::of_trigger(trigger)];
                let value = keda.answer(metric.trigger(), read, service.replicas(), service.pods.counts.ready);
                *total = value.map(|value| service.milli(value));
            }
        }
    }

    pub(super) fn poll_keda(&mut self, service: &mut Service<'_>, observer: &mut dyn Observer) -> bool {
        let Some(keda) = &mut self.keda else { return false };
        for (metric, value) in self.polled.entries_mut() {
            *value = service.read_total(metric);
            self.queried[metric] = value.map(|value| value + service.messages_in_progress(metric));
        }
        // A Kafka trigger activates on the whole lag, but a formula gets the lag as capped by the partitions.
        if keda.spec().formula().is_some() {
            cap_by_partitions(&mut self.queried, keda.spec());
        }
        let decided =
            keda.poll(service.clock, service.replicas(), |trigger| self.queried[MetricId::of_trigger(trigger)]);
        decided.is_some_and(|decided| {
            rescale(service, decided.replicas.min(MOST_REPLICAS as i32), Actor::Keda(keda, decided.cause), observer)
        })
    }

    pub(super) fn poll_cpa(
        &mut self,
        which: usize,
        (all, schedulable): (ClusterSize, ClusterSize),
        service: &mut Service<'_>,
        observer: &mut dyn Observer,
    ) -> bool {
        let decision = cpa::decide(&service.config.scalers.cpas[which], all, schedulable);
        self.last_cpa_decision = Some(decision);
        rescale(service, decision.replicas.min(MOST_REPLICAS as i32), Actor::Cpa(decision), observer)
    }
}

fn cap_by_partitions(values: &mut ByMetric<Option<f64>>, spec: &ScaledObjectSpec) {
    for (place, kafka, threshold) in spec.kafka_triggers() {
        let lag = &mut values[MetricId::of_trigger(place)];
        *lag = lag.map(|lag| kafka.reported_lag(lag, threshold));
    }
}

/// Writes `spec.replicas`, and says whether it changed.
#[inline]
pub(super) fn rescale(service: &mut Service<'_>, to: i32, by: Actor<'_>, observer: &mut dyn Observer) -> bool {
    let from = service.replicas();
    if from != to {
        service.owner.replicas = to.unsigned_abs();
        service.report_event(observer, EventKind::Rescale { from, to, by });
    }
    from != to
}
