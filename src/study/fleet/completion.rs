//! Takes from the manifests what Prometheus lacks, as when a vendor's allow-list drops it.

use super::missing::{self, ALLOW_LIST};
use super::rebuild::Written;
use super::record::{Record, WHOLE_POD};
use super::store::{Index, Scaled};
use crate::base::{Error, Notes, Result, text};
use crate::k8s::hpa::{HpaSpec, Metric, MetricSource, Target};
use crate::k8s::workload::Workload;
use crate::k8s::{Autoscaler, AutoscalerKind, Resource, keda};

impl Index {
    /// Gives each HPA whose target is not recorded the one of its manifest. It is an error if none has a target then.
    pub(crate) fn name_targets(&mut self, autoscalers: impl FnOnce() -> Vec<Autoscaler>) -> Result<()> {
        if self.workloads.iter().all(|scaled| !scaled.kind.is_empty()) {
            return Ok(());
        }
        let autoscalers = autoscalers();
        for scaled in self.workloads.iter_mut().filter(|scaled| scaled.kind.is_empty()) {
            let is_here = |it: &&Autoscaler| it.target.namespace.as_ref().is_none_or(|it| *it == scaled.namespace);
            let named = autoscalers.iter().filter(is_here).filter(|it| hpa_name(it).as_ref() == scaled.hpas.first());
            if let Some(autoscaler) = named.max_by_key(|it| it.target.namespace.is_some()) {
                (scaled.kind, scaled.name) = (autoscaler.target.kind.clone(), autoscaler.target.name.clone());
            }
        }
        self.workloads = Scaled::merged(std::mem::take(&mut self.workloads));
        if self.workloads.iter().all(|scaled| scaled.kind.is_empty()) { Err(missing::unknown_target()) } else { Ok(()) }
    }
}

fn hpa_name(autoscaler: &Autoscaler) -> Option<String> {
    match autoscaler.kind {
        AutoscalerKind::Hpa => Some(autoscaler.name.clone()),
        AutoscalerKind::Keda => Some(keda::hpa_name(&autoscaler.object)),
        AutoscalerKind::Cpa => None,
    }
}

/// Gives a remark on each thing that was taken.
pub(super) fn complete(record: &mut Record, written: &Written) -> Result<Vec<String>> {
    if record.scaled.kind.is_empty() {
        return Err(missing::unknown_target());
    }
    let mut remarks = Vec::from_iter(written.workload.as_ref().and_then(|workload| add_resources(record, workload)));
    let lacks_targets = record.all("target").all(|(_, targets)| targets.last().is_none());
    let Some(autoscaler) = written.autoscaler else {
        let error =
            Error::new("Prometheus lacks kube_horizontalpodautoscaler_spec_target_metric, which holds its targets");
        let is_judged_without = !lacks_targets || !record.has("cpu");
        return if is_judged_without {
            Ok(remarks)
        } else {
            Err(error.fix(format!("give its manifest with -f, or {ALLOW_LIST}")))
        };
    };
    let notes = &mut Notes::default();
    let spec = match autoscaler.kind {
        AutoscalerKind::Keda => autoscaler.keda(&|_| None, notes)?.hpa,
        _ => autoscaler.hpa(notes)?,
    };
    if lacks_targets {
        spec.metrics.iter().for_each(|metric| add_target(record, metric));
        remarks.push(format!(
            "Its targets are the manifest's, so a change to them goes unseen. Prometheus lacks \
             kube_horizontalpodautoscaler_spec_target_metric: {ALLOW_LIST}"
        ));
    } else {
        match_targets(record, &spec);
    }
    Ok(remarks)
}

/// The labels `metric_name`, `metric_target_type` and `container` of its series.
fn labels_of(metric: &Metric) -> (String, &'static str, &str) {
    let form = match metric.target {
        Target::Utilization(_) => "utilization",
        Target::AverageValue(_) => "average",
        Target::Value(_) | Target::Unusable => "value",
    };
    match &metric.source {
        MetricSource::Resource { resource, container } => {
            (resource.to_string(), form, container.as_deref().unwrap_or(""))
        }
        _ => (metric.name(), form, ""),
    }
}

fn add_target(record: &mut Record, metric: &Metric) {
    let (name, form, container) = labels_of(metric);
    let labels = [("metric_name", name.as_str()), ("metric_target_type", form), ("container", container)];
    record.insert("target", &labels, |_| Some(metric.target.whole_level()));
}

/// Before kube-state-metrics 2.19 a target does not name its container, and Azure puts a metric's name in lower case.
fn match_targets(record: &mut Record, spec: &HpaSpec) {
    for metric in &spec.metrics {
        let (name, form, container) = labels_of(metric);
        for kind in ["target", "reading"] {
            record.relabel(kind, &[("metric_name", &name.to_lowercase())], ("metric_name", &name));
        }
        let series = [("metric_name", name.as_str()), ("metric_target_type", form)];
        let is_named = |it: &str| record.find("target", &[series[0], series[1], ("container", it)]).last().is_some();
        if container.is_empty() || is_named(container) {
            continue;
        }
        let alike: Vec<_> =
            spec.metrics.iter().filter(|it| labels_of(it).0 == name && labels_of(it).1 == form).collect();
        if alike.len() == 1 {
            record.relabel("target", &series, ("container", container));
        } else {
            // Their series have the same labels, so only one of them was kept.
            record.remove("target", &series);
            alike.into_iter().for_each(|metric| add_target(record, metric));
        }
    }
}

fn add_resources(record: &mut Record, workload: &Workload) -> Option<String> {
    let resources = [("cpu", Resource::Cpu), ("memory", Resource::Memory)];
    let mut taken = Vec::new();
    for container in &workload.containers {
        let is_recorded = |kind| record.all(kind).any(|(label, _)| label("container") == container.name);
        // An HPA that cannot scale confirms that the request is missing in the cluster too.
        if is_recorded("request") || !is_recorded("cpu") || record.is_blocked() {
            continue;
        }
        let takes_limits = !is_recorded("limit");
        for (name, resource) in &resources {
            let labels = [("container", container.name.as_str()), ("resource", name)];
            if let Some(request) = container.requests.get(resource) {
                record.insert("request", &labels, |_| Some(request.as_f64()));
                taken.push(text::quoted(&container.name));
            }
            if let Some(limit) = container.limits.get(resource).filter(|_| takes_limits) {
                record.insert("limit", &labels, |_| Some(limit.as_f64()));
            }
        }
    }
    if let Some(cores) = workload.pod_requests.cpu {
        let of_containers = record.requested_cores().unwrap_or(0.0);
        let labels = [("container", WHOLE_POD), ("resource", "cpu")];
        record.insert("request", &labels, |_| Some((cores.as_f64() - of_containers).max(0.0)));
        taken.push("the whole pod".to_owned());
    }
    taken.dedup();
    let remedy = "Keep kube_pod_container_resource_requests; it has native sidecars from kube-state-metrics 2.11, and never the whole pod";
    (!taken.is_empty()).then(|| {
        format!("The requests of {} are the manifest's, so a change to them goes unseen. {remedy}", text::list(taken))
    })
}
