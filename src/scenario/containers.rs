//! A pod's containers, with the scenario's `workload` laid over its template.

use super::format::WorkloadFile;
use crate::base::Origin;
use crate::k8s::hpa::HpaSpec;
use crate::k8s::workload::{Container, Workload};
use crate::k8s::{Autoscaler, Object, PodResources, QuotaUser, Resources, TargetRef};

impl WorkloadFile {
    /// Lists the application, then the template's other containers, then injected sidecars. Without a template, the
    /// names come from the HPA's metrics. Errors about a container that no template has point to `origin`.
    pub(crate) fn containers(
        &self,
        template: Option<&Workload>,
        hpa: Option<&HpaSpec>,
        origin: &Origin,
    ) -> Vec<Container> {
        let written = template.map_or(&[][..], |template| &template.containers);
        let known: Vec<&str> = match template {
            Some(template) => {
                std::iter::once(&written[template.main_container]).chain(written).map(|it| it.name.as_str()).collect()
            }
            None => hpa.into_iter().flat_map(HpaSpec::resource_metrics).filter_map(|(_, name, _)| name).collect(),
        };
        let first_own = || known.iter().copied().find(|name| !self.sidecars.contains_key(*name));
        let application = self.container.as_deref().or_else(first_own).unwrap_or("app");
        let names =
            std::iter::once(application).chain(known.iter().copied()).chain(self.sidecars.keys().map(String::as_str));
        let mut seen = std::collections::HashSet::new();
        let container = |name: &str| {
            let (requests, limits) = match self.sidecars.get(name) {
                _ if name == application => (self.requests, self.limits),
                Some(sidecar) => (sidecar.requests, sidecar.limits),
                None => Default::default(),
            };
            let written = written.iter().find(|container| container.name == name);
            let in_template = |part: fn(&Container) -> Resources| written.map(part).unwrap_or_default();
            let limits = limits.or(in_template(|it| it.limits));
            let requests = requests.or(in_template(|it| it.requests)).or(limits);
            Container {
                name: name.to_owned(),
                origin: written.map_or(origin, |it| &it.origin).clone(),
                is_in_template: written.is_some(),
                requests,
                limits,
            }
        };
        names.filter(|name| seen.insert(*name)).map(container).collect()
    }

    pub(crate) fn pod_resources(&self, template: Option<&Workload>, origin: &Origin) -> PodResources {
        let mut pod = template.map(PodResources::of).unwrap_or_default();
        pod.containers = self.containers(template, None, origin);
        pod.devices.extend(self.devices.clone());
        pod
    }

    /// How many pods the workload had when the manifests were dumped, if a status or the scenario says so.
    pub(crate) fn pods_when_dumped(&self, object: Option<&Object>, autoscaler: Option<&Autoscaler>) -> Option<u32> {
        let of_workload = |path: &str| object?.node.at(path)?.decode().ok();
        of_workload("status.replicas")
            .or_else(|| autoscaler?.object.at("status.currentReplicas")?.decode().ok())
            .or(self.replicas)
            .or_else(|| of_workload("spec.replicas").filter(|_| autoscaler.is_none()))
    }

    /// So many of the workload's pods, as they count in a quota's `status.used`.
    pub(crate) fn quota_user(
        &self,
        target: &TargetRef,
        object: Option<&Object>,
        template: Option<&Workload>,
        pods: u32,
    ) -> QuotaUser {
        let mut pod = self.pod_resources(template, &Origin::document("the scenario"));
        // A dumped template is what ran, whatever the scenario would change in it.
        if let Some(template) = template.filter(|_| object.is_some_and(Object::is_live)) {
            pod.containers.retain(|container| !container.is_in_template);
            pod.containers.extend_from_slice(&template.containers);
        }
        QuotaUser { workload: target.clone(), pod, pods }
    }
}
