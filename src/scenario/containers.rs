//! A pod's containers, with the scenario's `workload` laid over its template.

use super::format::WorkloadFile;
use crate::base::Origin;
use crate::k8s::Resources;
use crate::k8s::hpa::HpaSpec;
use crate::k8s::workload::{Container, Workload};

impl WorkloadFile {
    /// The application, then the other containers of the template (or of the HPA's metrics, without
    /// one), then injected sidecars. Those that no template has are placed at `origin`.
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
                requests,
                limits,
            }
        };
        names.filter(|name| seen.insert(*name)).map(container).collect()
    }
}
