//! The scenario's workload under its recorded load, ready to run with other costs.

use super::costs::Costs;
use super::{Column, RecordedHistory};
use crate::base::{Error, Millis, Notes, Progress, Result, text};
use crate::k8s::Resource;
use crate::k8s::hpa::{HpaSpec, Target};
use crate::load::{Load, Shape, Steps};
use crate::scenario::{MOST_REPLICAS, MOST_SYNCS, Plan, PodModel, RecordedLoad, ServicePlan, Startup};
use crate::sim::{self, Observer, Span};
use crate::study::statistics::quantile;

pub(super) struct Model<'a> {
    progress: &'a dyn Progress,
    plan: Plan,
    service: usize,
    pub(super) hpa: HpaSpec,
}

pub(super) struct Run {
    pub(super) replicas: Column,
    pub(super) ready: Column,
}

impl<'a> Model<'a> {
    /// What the history does not hold is left out: noise and events.
    pub(super) fn new(
        plan: &Plan,
        load: &RecordedLoad,
        history: &RecordedHistory,
        progress: &'a dyn Progress,
    ) -> Result<Self> {
        let mut plan = Plan { events: Vec::new(), ..plan.clone() };
        let index = plan.place_of(&load.workload.name).unwrap_or(0);
        let service = &mut plan.services[index];
        let hpa = service.config.scalers.hpa.clone().ok_or_else(|| {
            Error::new(format!("no HPA or ScaledObject scales {}", text::quoted(&service.name)))
                .fix("give its manifest with -f, or pick another with --workload")
        })?;
        if history.span.end.0 / plan.controller.sync_period.0 > MOST_SYNCS {
            return Err(Error::new("the history takes more than the limit of 10 million syncs")
                .fix("keep a part with `--from` and `--to`"));
        }
        let scale = load.scale;
        service.load = Load::of(vec![Shape::Held { steps: load.trace.steps.clone(), scale }]);
        if let Some(recorded) = &history.replicas {
            // An HPA leaves a workload at zero alone.
            let lowest = if service.config.scalers.keda.is_some() { 0 } else { hpa.min_replicas };
            let first = recorded.nearest(Millis::ZERO).round() as i32;
            service.initial_replicas = first.min(MOST_REPLICAS as i32).max(lowest);
        }
        Ok(Self { progress, plan, service: index, hpa })
    }

    pub(super) fn service(&self) -> &ServicePlan {
        &self.plan.services[self.service]
    }

    pub(super) fn pod(&self) -> &PodModel {
        self.service().config.pod()
    }

    pub(super) fn startup(&mut self) -> &mut Startup {
        &mut self.plan.services[self.service].config.templates[0].startup
    }

    /// The application's CPU per request, and its idle CPU.
    pub(super) fn costs(&self) -> Costs {
        let application = &self.pod().containers[0];
        Costs { per_request: application.cpu_per_request, idle: application.idle_cpu }
    }

    /// The same for all sidecars together. They are zero if `only` names the application's container.
    pub(super) fn sidecars(&self, only: Option<&str>) -> Costs {
        self.pod().counted(only).filter(|(index, _)| *index > 0).fold(Costs::default(), |sum, (_, sidecar)| Costs {
            per_request: sum.per_request + sidecar.cpu_per_request,
            idle: sum.idle + sidecar.idle_cpu,
        })
    }

    /// The first metric on the application's CPU: its container, if it names one, and its target.
    pub(super) fn cpu_metric(&self) -> Option<(Option<&str>, Target)> {
        cpu_metric(&self.hpa, self.pod())
    }

    /// The cores that a pod uses at the HPA's target.
    pub(super) fn cpu_at_target(&self) -> Option<f64> {
        let (container, target) = self.cpu_metric()?;
        self.pod().use_at_target(&Resource::Cpu, container, target)
    }

    pub(super) fn is_between_bounds(&self, replicas: f64) -> bool {
        replicas > f64::from(self.hpa.min_replicas) && replicas < f64::from(self.hpa.max_replicas)
    }

    pub(super) fn simulate(&self, costs: Costs, until: Millis) -> Run {
        let mut plan = Plan { duration: until, ..self.plan.clone() };
        let application = &mut plan.services[self.service].config.templates[0].containers[0];
        (application.cpu_per_request, application.idle_cpu) = (costs.per_request, costs.idle);
        let mut counts = Counts { service: self.service, replicas: Steps::default(), ready: Steps::default() };
        // Once it is cancelled, the fit finishes quickly on empty counts, and its result is dropped.
        if !self.progress.is_cancelled() {
            sim::run(&plan, &mut counts);
            self.progress.advance();
        }
        let column = |steps| Column::computed(steps, until, plan.controller.sync_period);
        Run { replicas: column(counts.replicas), ready: column(counts.ready) }
    }

    /// Counts that this HPA could not have set mean that the history is of another configuration.
    pub(super) fn warn_of_other_bounds(&self, history: &RecordedHistory, notes: &mut Notes) {
        let Some(recorded) = &history.replicas else { return };
        let counts: Vec<f64> = recorded.samples(history.span.clone()).map(|sample| sample.1).collect();
        let (low, high) = (quantile(&counts, 0.02), quantile(&counts, 0.98));
        let keda = self.service().config.scalers.keda.as_ref();
        let min = keda.map_or(self.hpa.min_replicas, |keda| keda.fewest_replicas());
        if low < f64::from(min) || high > f64::from(self.hpa.max_replicas) {
            notes.warn(format!(
                "the recorded replicas run from {} to {}, but the manifests allow {min} to {}; give the bounds of that \
                 time with --set min=N and --set max=N",
                text::number(low),
                text::number(high),
                self.hpa.max_replicas
            ));
        }
    }
}

pub(super) fn cpu_metric<'h>(hpa: &'h HpaSpec, pod: &PodModel) -> Option<(Option<&'h str>, Target)> {
    hpa.resource_metrics().find_map(|(resource, container, target)| {
        let counts = *resource == Resource::Cpu && container.is_none_or(|name| name == pod.containers[0].name);
        counts.then_some((container, target))
    })
}

/// The count that the first service of `plan` has over its run.
pub(crate) fn replicas_of(plan: &Plan) -> Steps {
    let mut counts = Counts { service: 0, replicas: Steps::default(), ready: Steps::default() };
    sim::run(plan, &mut counts);
    counts.replicas
}

struct Counts {
    service: usize,
    replicas: Steps,
    ready: Steps,
}

impl Observer for Counts {
    fn on_span(&mut self, span: &Span<'_>) {
        if span.service == self.service {
            self.replicas.push(span.from, span.replicas.into());
            self.ready.push(span.from, span.pods.ready.into());
        }
    }

    fn wants_every_sync(&self) -> bool {
        false
    }
}
