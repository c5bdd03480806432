//! Connects one service's controllers to its metrics and its replica count.

use super::metrics::MetricsApi;
use super::service::Service;
use super::{Actor, EventKind, Observer};
use crate::controller::cpa::{self, ClusterSize};
use crate::controller::hpa::{Hpa, Scale, Settings};
use crate::controller::keda::{Keda, cap_kafka_lag};
use crate::scenario::{Feed, MOST_REPLICAS, Scalers, SignalFeed};

pub(super) struct Autoscalers {
    /// The first is the one whose metrics are fed; any others contest it.
    pub(super) hpas: Vec<Hpa>,
    pub(super) keda: Option<Keda>,
    pub(super) last_cpa_decision: Option<cpa::Decision>,
    /// By trigger: its value at KEDA's last poll.
    polled: Vec<Option<f64>>,
    /// By metric: the answers for the sync under way.
    totals: Vec<Option<i64>>,
    reads_totals: bool,
}

impl Autoscalers {
    pub(super) fn new(scalers: &Scalers, settings: Settings) -> Self {
        let mut hpas: Vec<Hpa> =
            scalers.hpa.iter().chain(&scalers.rival_hpas).map(|spec| Hpa::new(spec.clone(), settings)).collect();
        if hpas.len() > 1 {
            hpas.iter_mut().for_each(Hpa::mark_contested);
        }
        let metrics = scalers.hpa.as_ref().map_or(0, |hpa| hpa.metrics.len());
        Self {
            hpas,
            keda: scalers.keda.clone().map(Keda::new),
            last_cpa_decision: None,
            polled: vec![None; metrics],
            totals: vec![None; metrics],
            reads_totals: scalers.hpa.iter().flat_map(|hpa| &hpa.metrics).any(|metric| !metric.is_per_pod()),
        }
    }

    pub(super) fn configure(&mut self, scalers: &Scalers) {
        for (hpa, spec) in self.hpas.iter_mut().zip(scalers.hpa.iter().chain(&scalers.rival_hpas)) {
            hpa.set_spec(spec.clone());
        }
        if let (Some(keda), Some(spec)) = (&mut self.keda, &scalers.keda) {
            keda.set_spec(spec.clone());
        }
    }

    /// Syncs each HPA, and says whether the replica count was written.
    #[inline]
    pub(super) fn sync(&mut self, service: &mut Service<'_>, observer: &mut dyn Observer) -> bool {
        if self.reads_totals {
            self.fetch_totals(service);
        }
        let mut written = false;
        for hpa in &mut self.hpas {
            let scale =
                Scale { spec_replicas: service.replicas(), status_replicas: service.pods.census.active() as i32 };
            let replicas = hpa.sync(service.clock, scale, &MetricsApi { service, totals: &self.totals }).replicas;
            written |= rescale(service, replicas, Actor::Hpa(hpa), observer);
        }
        written
    }

    fn fetch_totals(&mut self, service: &Service<'_>) {
        for (metric, feed) in service.config.feeds.iter().enumerate() {
            let Feed::Signal(SignalFeed { per_pod: false, partitions, .. }) = feed else { continue };
            let value = match &mut self.keda {
                None => service.read_total(metric),
                // At zero replicas the HPA is off, and asks nothing.
                Some(_) if service.replicas() == 0 => None,
                Some(keda) => {
                    let value = if keda.spec().triggers[metric].cached {
                        self.polled[metric]
                    } else {
                        service.read_total(metric)
                    };
                    let threshold = keda.spec().hpa.metrics[metric].target.level() as f64 / 1000.0;
                    let capped =
                        value.map(|lag| partitions.map_or(lag, |partitions| cap_kafka_lag(lag, threshold, partitions)));
                    keda.answer(metric, capped, service.replicas(), service.pods.census.ready)
                }
            };
            self.totals[metric] = value.map(|value| service.milli(value));
        }
    }

    pub(super) fn poll_keda(&mut self, service: &mut Service<'_>, observer: &mut dyn Observer) -> bool {
        let Some(keda) = &mut self.keda else { return false };
        for (trigger, value) in self.polled.iter_mut().enumerate() {
            *value = service.read_total(trigger);
        }
        let decided = keda
            .poll(service.clock, service.replicas(), |trigger| Some(self.polled[trigger]? + service.in_hand(trigger)));
        decided.is_some_and(|decided| rescale(service, decided.replicas, Actor::Keda(keda, decided.cause), observer))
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

/// Writes `spec.replicas`, and says whether it changed.
#[inline]
pub(super) fn rescale(service: &mut Service<'_>, to: i32, by: Actor<'_>, observer: &mut dyn Observer) -> bool {
    let from = service.replicas();
    if from != to {
        service.deployment.replicas = to.unsigned_abs();
        service.tell(observer, EventKind::Rescale { from, to, by });
    }
    from != to
}
