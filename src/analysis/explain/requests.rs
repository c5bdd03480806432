//! What one pod requests, as far as the pod template and the scenario say.

use crate::controller::hpa::KubernetesVersion;
use crate::k8s::Resources;
use crate::k8s::hpa::{Metric, MetricSource, Target};
use crate::k8s::workload::Workload;
use crate::scenario::format::WorkloadFile;
use crate::units::{Notes, text};
use std::collections::BTreeMap;

/// Unlike a run's pod model, this assumes nothing.
pub(super) struct Requests {
    containers: BTreeMap<String, Resources>,
    whole_pod: Resources,
    /// Without a template, a request that is not known need not be missing.
    is_complete: bool,
}

impl Requests {
    pub(super) fn of(template: Option<&Workload>, file: &WorkloadFile, version: KubernetesVersion) -> Self {
        let in_template = template.iter().flat_map(|template| &template.containers);
        let mut containers: BTreeMap<_, _> = in_template.map(|each| (each.name.clone(), each.requests)).collect();
        let main = template.map_or("app", |template| &template.containers[template.main_container].name);
        let application = (file.container.as_deref().unwrap_or(main), file.requests, file.limits);
        let sidecars = file.sidecars.iter().map(|(name, sidecar)| (name.as_str(), sidecar.requests, sidecar.limits));
        for (name, requests, limits) in sidecars.chain([application]) {
            let known = containers.entry(name.to_owned()).or_default();
            *known = requests.or(*known).or(limits);
        }
        let whole_pod = template.filter(|_| version.has_pod_level_requests()).map(|template| template.pod_requests);
        Self { containers, whole_pod: whole_pod.unwrap_or_default(), is_complete: template.is_some() }
    }

    /// In milli-units. A utilization that the controller could never read is warned of.
    pub(super) fn behind(&self, metric: &Metric, notes: &mut Notes) -> Option<i64> {
        let MetricSource::Resource { resource, container } = &metric.source else { return None };
        if let Some(request) = self.whole_pod.get(resource).filter(|_| container.is_none()) {
            return Some(request.milli());
        }
        let counted = self.containers.iter().filter(|(name, _)| container.as_ref().is_none_or(|only| only == *name));
        let (mut sum, mut fault) =
            (None, container.as_ref().map(|name| format!("there is no container {}", text::quoted(name))));
        for (name, requests) in counted {
            let Some(request) = requests.get(resource) else {
                let needs_request = matches!(metric.target, Target::Utilization(_));
                (sum, fault) = (
                    None,
                    needs_request.then(|| format!("container {} has no {resource} request", text::quoted(name))),
                );
                break;
            };
            (sum, fault) = (Some(request.milli().saturating_add(sum.unwrap_or(0))), None);
        }
        if let Some(fault) = fault.filter(|_| self.is_complete) {
            notes.warn(format!(
                "{fault}, so the controller cannot read {}; what is shown holds once it can",
                metric.name()
            ));
        }
        sum
    }
}
