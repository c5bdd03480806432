//! What one pod requests, as far as the pod template and the scenario say.

use crate::base::{Notes, Origin, text};
use crate::controller::hpa::Hpa;
use crate::k8s::Resources;
use crate::k8s::hpa::{Metric, MetricSource, Target};
use crate::k8s::workload::{Container, Workload};
use crate::scenario::format::WorkloadFile;

/// One pod's requests. Unlike in a run, an unknown request is not filled in with a default.
pub(super) struct Requests {
    containers: Vec<Container>,
    whole_pod: Resources,
    /// Whether there is a pod template. Without one, a request that is not known may still exist.
    is_complete: bool,
}

impl Requests {
    pub(super) fn of(template: Option<&Workload>, file: &WorkloadFile, hpa: &Hpa) -> Self {
        let containers = file.containers(template, Some(hpa.spec()), &Origin::document("the scenario"));
        let version = hpa.flags().version;
        let whole_pod = template.filter(|_| version.has_pod_level_requests()).map(|template| template.pod_requests);
        Self { containers, whole_pod: whole_pod.unwrap_or_default(), is_complete: template.is_some() }
    }

    /// Returns the request behind a metric, in milli-units. It warns if a missing request makes a utilization
    /// unreadable.
    pub(super) fn request_for(&self, metric: &Metric, notes: &mut Notes) -> Option<i64> {
        let MetricSource::Resource { resource, container } = &metric.source else { return None };
        if let Some(request) = self.whole_pod.get(resource).filter(|_| container.is_none()) {
            return Some(request.milli());
        }
        let has_request = |each: &Container| each.requests.get(resource).is_some();
        // With any pod-level request, a container without one is harmless.
        let is_lenient = self.whole_pod != Resources::default() && self.containers.iter().any(has_request);
        let counted = self.containers.iter().filter(|each| match container {
            Some(only) => *only == each.name,
            None => !is_lenient || has_request(each),
        });
        let (mut sum, mut fault) =
            (None, container.as_ref().map(|name| format!("there is no container {}", text::quoted(name))));
        for Container { name, requests, .. } in counted {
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
