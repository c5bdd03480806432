//! LimitRanges: the defaults that they give, and the pods that they refuse.
//!
//! Follows `plugin/pkg/admission/limitranger/admission.go`.

use super::pod_resources::CPU_AND_MEMORY;
use super::workload::resources;
use super::{Object, PodResources, Resource, Resources};
use crate::base::{Origin, Quantity, Result, text};
use crate::document::Node;

pub(super) const KIND: &str = "LimitRange";

/// The LimitRanges of one namespace.
#[derive(Clone, Debug, Default)]
pub(crate) struct LimitRanges {
    items: Vec<Item>,
    /// What a container that says nothing itself is given.
    pub(super) default_requests: Resources,
    pub(super) default_limits: Resources,
}

/// An item of `spec.limits`.
#[derive(Clone, Debug)]
struct Item {
    limit_range: String,
    origin: Origin,
    is_for_pods: bool,
    min: Resources,
    max: Resources,
    max_ratio: Resources,
}

/// Why admission refuses a pod.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Refusal {
    /// Where the rule is written.
    pub(crate) origin: Origin,
    /// A clause, such as "the LimitRange `floor` needs a cpu request of at least 500m, and the container `app` has 100m".
    pub(crate) reason: String,
}

impl LimitRanges {
    pub(super) fn read(objects: &[&Object]) -> Result<Self> {
        let mut ranges = Self::default();
        for object in objects {
            for node in object.node.items_at("spec.limits") {
                match node.text_at("type") {
                    Some("Container") => ranges.add_defaults(node)?,
                    Some("Pod") => {}
                    _ => continue,
                }
                ranges.items.push(Item {
                    limit_range: object.id.name.clone(),
                    origin: node.origin.clone(),
                    is_for_pods: node.text_at("type") == Some("Pod"),
                    min: resources(node, "min")?,
                    max: resources(node, "max")?,
                    max_ratio: resources(node, "maxLimitRequestRatio")?,
                });
            }
        }
        Ok(ranges)
    }

    /// The API server fills a missing default from the maximum, and a missing default request from the default.
    fn add_defaults(&mut self, item: &Node) -> Result<()> {
        let limits = resources(item, "default")?.or(resources(item, "max")?);
        let requests = resources(item, "defaultRequest")?.or(limits).or(resources(item, "min")?);
        self.default_requests = self.default_requests.or(requests);
        self.default_limits = self.default_limits.or(limits);
        Ok(())
    }

    /// Every rule that the pod breaks.
    pub(crate) fn refusals(&self, pod: &PodResources) -> Vec<Refusal> {
        let mut refusals = Vec::new();
        for resource in &CPU_AND_MEMORY {
            for item in &self.items {
                if item.is_for_pods {
                    let (request, limit) = (pod.request(resource), pod.limit(resource));
                    refusals.extend(item.refusal("the pod", resource, request, limit, pod.is_fully_known()));
                    continue;
                }
                for container in pod.all_containers() {
                    let (request, limit) = (container.requests.get(resource), container.limits.get(resource));
                    let subject = format!("the container {}", text::quoted(&container.name));
                    refusals.extend(item.refusal(&subject, resource, request, limit, container.is_in_template));
                }
            }
            refusals.extend(self.request_above_default_limit(pod, resource));
        }
        refusals
    }

    /// The Deployment is accepted, since its template has no limit. Its pods get the default, and are then invalid.
    fn request_above_default_limit(&self, pod: &PodResources, resource: &Resource) -> Option<Refusal> {
        let limit = self.default_limits.get(resource)?;
        for container in pod.all_containers().filter(|container| container.limits.get(resource) == Some(limit)) {
            if let Some(request) = container.requests.get(resource).filter(|request| request.milli() > limit.milli()) {
                let name = text::quoted(&container.name);
                let reason = format!(
                    "a LimitRange gives the container {name} a {resource} limit of {limit}, below its request of {request}"
                );
                return Some(Refusal { origin: container.origin.clone(), reason });
            }
        }
        None
    }
}

impl Item {
    /// A request or limit that is `None` breaks a rule only if it `is_known` to be missing.
    fn refusal(
        &self,
        subject: &str,
        resource: &Resource,
        request: Option<Quantity>,
        limit: Option<Quantity>,
        is_known: bool,
    ) -> Option<Refusal> {
        let refuse = |rule: String, found: Option<String>| {
            let (name, found) = (text::quoted(&self.limit_range), found.unwrap_or_else(|| "none".to_owned()));
            let reason = format!("the LimitRange {name} {rule}, and {subject} has {found}");
            Some(Refusal { origin: self.origin.clone(), reason })
        };
        let written = |amount: Option<Quantity>| amount.map(|amount| amount.to_string());
        if let Some(min) = self.min.get(resource)
            && request.map_or(is_known, |request| request.milli() < min.milli())
        {
            return refuse(format!("needs a {resource} request of at least {min}"), written(request));
        }
        if let Some(max) = self.max.get(resource) {
            if limit.map_or(is_known, |limit| limit.milli() > max.milli()) {
                return refuse(format!("needs a {resource} limit of at most {max}"), written(limit));
            }
            if request.is_some_and(|request| request.milli() > max.milli()) {
                return refuse(format!("needs a {resource} request of at most {max}"), written(request));
            }
        }
        let ratio = self.max_ratio.get(resource)?;
        let rule = format!("needs a {resource} limit of at most {} times the request", text::number(ratio.as_f64()));
        match (request.filter(|it| it.milli() > 0), limit.filter(|it| it.milli() > 0)) {
            (Some(request), Some(limit)) => {
                let most = i128::from(request.milli()) * i128::from(ratio.milli());
                let found = format!("a limit of {limit} on a request of {request}");
                if i128::from(limit.milli()) * 1000 > most { refuse(rule, Some(found)) } else { None }
            }
            (None, _) if is_known => refuse(rule, Some("no request".to_owned())),
            (_, None) if is_known => refuse(rule, Some("no limit".to_owned())),
            _ => None,
        }
    }
}
