//! Rules on CPU and memory metrics, against the pods' requests, limits and probes.

use super::{Finding, Rule, Scaling};
use crate::base::{Origin, Quantity, text};
use crate::k8s::hpa::{MetricSource, Target};
use crate::k8s::workload::{Container, Workload};
use crate::k8s::{Resource, Resources, annotation};

/// If sidecars hold this share of a pod's request, its utilization says little of the application.
const DILUTING_SHARE: f64 = 0.25;
const LEAST_HEADROOM: f64 = 1.5;
/// The ratio of limit to request from which people misjudge where scaling starts.
const GENEROUS_LIMIT: f64 = 3.0;

/// An injected container, and the annotations that set its CPU and its memory: request, then limit.
const INJECTORS: [(&str, &str, [[&str; 2]; 2]); 3] = [
    ("istio-proxy", "sidecar.istio.io/proxy", [["CPU", "CPULimit"], ["Memory", "MemoryLimit"]]),
    ("linkerd-proxy", "config.linkerd.io/proxy-", [["cpu-request", "cpu-limit"], ["memory-request", "memory-limit"]]),
    ("daprd", "dapr.io/sidecar-", [["cpu-request", "cpu-limit"], ["memory-request", "memory-limit"]]),
];

/// A Resource or ContainerResource metric.
struct Usage<'a> {
    scaling: &'a Scaling<'a>,
    resource: &'a Resource,
    container: Option<&'a str>,
    target: Target,
    origin: &'a Origin,
}

pub(super) fn check(scaling: &Scaling, found: &mut Vec<Finding>) {
    for (metric, written) in scaling.metrics() {
        let MetricSource::Resource { resource, container } = &metric.source else { continue };
        let usage = Usage {
            scaling,
            resource,
            container: container.as_deref(),
            target: metric.target,
            origin: &written.origin,
        };
        if let Resource::Other(name) = resource {
            found.push(
                usage
                    .unreadable(
                        Rule::UnreadableMetric,
                        format!("metrics-server has no resource {}", text::quoted(name)),
                    )
                    .fix("write cpu or memory, in lower case; anything else needs a Pods, Object or External metric"),
            );
            continue;
        }
        found.extend(usage.memory());
        found.extend(usage.startup());
        let Some(workload) = scaling.subject.workload else { continue };
        found.extend(usage.missing_requests(workload));
        for rule in [Usage::absent_container, Usage::injected, Usage::dilution, Usage::headroom] {
            found.extend(rule(&usage, workload));
        }
    }
}

impl Usage<'_> {
    fn counted<'w>(&self, workload: &'w Workload) -> impl Iterator<Item = &'w Container> {
        workload.containers.iter().filter(|container| self.container.is_none_or(|name| name == container.name))
    }

    /// The sum over the counted containers, if each has a value.
    fn total(&self, workload: &Workload, of: fn(&Container) -> Resources) -> Option<f64> {
        self.counted(workload).map(|container| of(container).get(self.resource).map(Quantity::as_f64)).sum()
    }

    /// With any pod-level request, a container without one is harmless.
    fn uses_pod_level_requests(&self, workload: &Workload) -> bool {
        let applies = self.container.is_none() && self.scaling.subject.flags.version.has_pod_level_requests();
        applies && workload.pod_requests != Resources::default()
    }

    fn pod_request(&self, workload: &Workload) -> Option<f64> {
        workload
            .pod_requests
            .get(self.resource)
            .filter(|_| self.uses_pod_level_requests(workload))
            .map(Quantity::as_f64)
    }

    fn request(&self, workload: &Workload) -> Option<f64> {
        let requests = || self.counted(workload).filter_map(|container| container.requests.get(self.resource));
        self.pod_request(workload).or_else(|| match self.uses_pod_level_requests(workload) {
            true => requests().map(Quantity::as_f64).reduce(|sum, request| sum + request),
            false => self.total(workload, |container| container.requests),
        })
    }

    fn needs_each_request(&self, workload: &Workload) -> bool {
        matches!(self.target, Target::Utilization(_))
            && !(self.uses_pod_level_requests(workload) && self.request(workload).is_some())
    }

    fn amount(&self, value: f64) -> String {
        match self.resource {
            Resource::Cpu => format!("{}m", text::significant(value * 1000.0, 3)),
            _ => format!("{}Mi", text::significant(value / f64::from(1 << 20), 3)),
        }
    }

    fn unreadable(&self, rule: Rule, message: String) -> Finding {
        rule.at(self.origin, message).so(self.scaling.without_a_metric())
    }

    fn memory(&self) -> Option<Finding> {
        match (self.resource, self.target) {
            (Resource::Memory, Target::Utilization(percent)) => {
                let pods = self.scaling.hpa.min_replicas.max(1).saturating_add(1);
                let share = (f64::from(pods - 1) / f64::from(pods)).min(1.0 - self.scaling.tolerance().down);
                let finding = Rule::MemoryTarget
                    .at(self.origin, format!("it scales on memory, at {percent}% of the request"))
                    .so(format!(
                        "Memory seldom falls with the load, and going from {pods} pods to {} takes about {}% or less, \
                         however idle the CPU is.",
                        pods - 1,
                        (f64::from(percent) * share).floor()
                    ))
                    .fix("drop the metric, or raise the request until an idle pod is well below that share");
                Some(finding)
            }
            (Resource::Memory, Target::AverageValue(bytes)) if bytes.as_f64() < f64::from(1 << 20) => Some(
                Rule::MemoryTarget
                    .at(self.origin, format!("the memory target {bytes} is {} bytes", text::number(bytes.as_f64())))
                    .so("Every pod uses more, so the count goes to the maximum and stays. Before Kubernetes 1.38, \
                         a count beyond 32 bits overflows instead, and the workload falls to its minimum.")
                    .fix("write the unit as Mi or Gi; `m` means thousandths"),
            ),
            _ => None,
        }
    }

    fn missing_requests(&self, workload: &Workload) -> Vec<Finding> {
        let resource = self.resource;
        let is_zero = self.request(workload) == Some(0.0);
        let is_at_fault = |container: &&Container| is_zero || container.requests.get(resource).is_none();
        let finding = |container: &Container| {
            let lack = if is_zero { format!("requests 0 {resource}") } else { format!("has no {resource} request") };
            let message = format!("container {} of {} {lack}", text::quoted(&container.name), workload.name);
            let other_way = if self.container.is_none() && workload.containers.len() > 1 {
                ", or measure only the application with a ContainerResource metric"
            } else {
                ""
            };
            Rule::MissingRequest
                .at(&container.origin, message)
                .so(match self.scaling.keda {
                    Some(_) => format!("KEDA's webhook refuses a {resource} trigger without it."),
                    None => format!("Utilization is a share of the request. {}", self.scaling.without_a_metric()),
                })
                .fix(format!("set `resources.requests.{resource}`{other_way}; if a LimitRange sets it, give that too"))
        };
        let is_needed = self.needs_each_request(workload) || self.scaling.keda.is_some();
        self.counted(workload).filter(|container| is_needed && is_at_fault(container)).map(finding).collect()
    }

    fn absent_container(&self, workload: &Workload) -> Option<Finding> {
        let may_be_injected =
            |name: &&str| ["proxy", "sidecar", "envoy", "daprd"].iter().any(|word| name.contains(word));
        let name = self.container.filter(|name| self.counted(workload).next().is_none() && !may_be_injected(name))?;
        let names = workload.containers.iter().map(|container| container.name.as_str());
        let message = format!("{} has no container {}", workload.name, text::quoted(name));
        Some(self.unreadable(Rule::UnknownContainer, message).fix(text::suggestion(name, names)))
    }

    /// Setting one of an injected sidecar's resources can drop the defaults of the others.
    fn injected(&self, workload: &Workload) -> Option<Finding> {
        let template = self.scaling.subject.template.filter(|_| self.needs_each_request(workload))?;
        INJECTORS.iter().find_map(|(sidecar, prefix, [cpu, memory])| {
            let (scaled, other) = if *self.resource == Resource::Cpu { (cpu, memory) } else { (memory, cpu) };
            let set = |keys: &[&str; 2]| keys.iter().find_map(|key| annotation(template, &format!("{prefix}{key}")));
            let is_unseen = self.container.is_none_or(|name| name == *sidecar)
                && workload.containers.iter().all(|container| container.name != *sidecar);
            let overridden = set(other).filter(|_| is_unseen && set(scaled).is_none())?;
            let message = format!("annotations set the resources of {sidecar}, but not its {}", self.resource);
            let finding = Rule::SidecarRequest
                .at(&overridden.origin, message)
                .so(format!("It may be injected without that request. {}", self.scaling.without_a_metric()))
                .fix(format!("add the annotation `{prefix}{}`, and look at a live pod", scaled[0]));
            Some(finding)
        })
    }

    fn dilution(&self, workload: &Workload) -> Option<Finding> {
        let main = &workload.containers[workload.main_container];
        let total = self.total(workload, |container| container.requests).filter(|total| *total > 0.0)?;
        let share = 1.0 - main.requests.get(self.resource)?.as_f64() / total;
        let Target::Utilization(percent) = self.target else { return None };
        (self.container.is_none() && (DILUTING_SHARE - 1e-9..1.0).contains(&share)).then(|| {
            let name = text::quoted(&main.name);
            let message =
                format!("containers beside {name} hold {:.0}% of the {} request", share * 100.0, self.resource);
            let own = f64::from(percent) / (1.0 - share);
            Rule::SidecarDilution
                .at(self.origin, message)
                .so(format!(
                    "While they idle, {name} is at {own:.0}% of its own request when the pod reads {percent}%."
                ))
                .fix(format!(
                    "{} {name}",
                    self.scaling.pick("use a ContainerResource metric on", "set `containerName` to")
                ))
        })
    }

    fn headroom(&self, workload: &Workload) -> Option<Finding> {
        let limit = self.total(workload, |container| container.limits).filter(|limit| *limit > 0.0)?;
        let request = self.request(workload).filter(|request| *request > 0.0);
        let level = match self.target {
            Target::Utilization(percent) => request? * f64::from(percent) / 100.0,
            target => target.whole_level(),
        };
        let trigger = level * (1.0 + self.scaling.tolerance().up);
        let (resource, shown_limit, shown_trigger) = (self.resource, self.amount(limit), self.amount(trigger));
        let message = format!("it scales up above {shown_trigger} of {resource} a pod, and the limit is {shown_limit}");
        if trigger >= limit * (1.0 - 1e-9) {
            let finding = Rule::UnreachableTarget.at(self.origin, message);
            Some(
                finding
                    .so("No pod can use that much, so this metric never adds one.")
                    .fix("lower the target or lift the limit"),
            )
        } else if *resource != Resource::Cpu {
            None
        } else if limit / level < LEAST_HEADROOM - 1e-9 {
            let growth = (limit / level - 1.0) * 100.0;
            let finding = Rule::LittleHeadroom.at(self.origin, message).so(format!(
                "Throttled pods hide the demand: each round of new pods adds at most {growth:.0}%, however high the load."
            ));
            Some(finding.fix("lower the target, lift the limit, or raise the minimum"))
        } else {
            request.filter(|request| limit / request >= GENEROUS_LIMIT - 1e-9 && level < *request).map(|_| {
                Rule::FarBelowLimit
                    .at(self.origin, message)
                    .so(format!("Pods are added at {:.0}% of the limit that dashboards show.", trigger / limit * 100.0))
                    .fix("if that is too early, raise the request or the target")
            })
        }
    }

    fn startup(&self) -> Option<Finding> {
        let window = self.scaling.up_window();
        let subject = &self.scaling.subject;
        let finding = match (subject.hints.burst_after_ready(), subject.workload) {
            _ if *self.resource != Resource::Cpu => return None,
            (Some(burst), _) if burst > window => Rule::StartupCpu
                .at(self.origin, format!("pods burn start-up CPU for {burst} after Ready"))
                .explaining_a_run(),
            (None, Some(workload)) if workload.ready_after.is_none() && window.0 == 0 => Rule::StartupCpu.at(
                &workload.containers[workload.main_container].origin,
                format!("{} scales on CPU, but has no readiness or startup probe", workload.name),
            ),
            _ => return None,
        };
        let finding = finding.so("The CPU of starting counts as load, so new pods ask for more pods.");
        Some(finding.fix("let a probe delay Ready until start-up is over, or add a scale-up stabilization window"))
    }
}
