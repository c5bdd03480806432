//! ResourceQuotas, as far as they count pods. Follows `pkg/quota/v1/evaluator/core/pods.go`.

use super::{Object, PodResources, Refusal, Resource, TargetRef};
use crate::base::{Origin, Quantity, Result, text};
use crate::document::Node;
use std::fmt;

pub(super) const KIND: &str = "ResourceQuota";

#[derive(Clone, Debug)]
pub(crate) struct ResourceQuota {
    object: Object,
    pub(crate) limits: Vec<QuotaLimit>,
    /// The workloads of the manifests that it counts, each at its fewest pods. Empty if `status.used` says more.
    workloads: Vec<QuotaUser>,
}

/// So many pods of a workload.
#[derive(Clone, Debug)]
pub(crate) struct QuotaUser {
    pub(crate) workload: TargetRef,
    pub(crate) pod: PodResources,
    pub(crate) pods: u32,
}

/// An entry of `spec.hard`.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct QuotaLimit {
    pub(crate) quota: String,
    pub(crate) origin: Origin,
    pub(crate) key: String,
    counts: Counted,
    pub(crate) hard: Quantity,
    /// `status.used`.
    pub(crate) used: Option<Quantity>,
}

#[derive(Clone, Debug, PartialEq)]
enum Counted {
    Pods,
    Requests(Resource),
    Limits(Resource),
    Device(String),
}

/// What a limit leaves to some workloads, when the rest of the namespace has taken its part.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct QuotaRoom {
    pub(crate) limit: QuotaLimit,
    /// In milli-units, as are all amounts here.
    taken_by_others: i128,
}

impl ResourceQuota {
    /// `workloads` gives those of its namespace. It is only called for a quota that does not say what is used.
    pub(super) fn read(object: &Object, workloads: impl FnOnce() -> Vec<QuotaUser>) -> Result<Self> {
        let mut quota = Self { object: object.clone(), limits: Vec::new(), workloads: Vec::new() };
        let used = object.node.at("status.used");
        for (key, hard) in object.node.at("spec.hard").map(Node::entries).unwrap_or_default() {
            let Some(counts) = Counted::by(key) else { continue };
            let amount = |node: &Node| node.decode::<Quantity>().map_err(|error| error.about(text::printable(key)));
            quota.limits.push(QuotaLimit {
                quota: object.id.name.clone(),
                origin: hard.origin.clone(),
                key: key.clone(),
                counts,
                hard: amount(hard)?,
                used: used.and_then(|used| used.get(key)).map(amount).transpose()?,
            });
        }
        if quota.limits.iter().any(|limit| limit.used.is_none()) {
            quota.workloads = workloads().into_iter().filter(|it| quota.covers(&it.pod) == Some(true)).collect();
        }
        Ok(quota)
    }

    /// Whether it says how much of it is in use, as one dumped from a cluster does.
    pub(crate) fn has_status(&self) -> bool {
        self.limits.iter().any(|limit| limit.used.is_some())
    }

    /// Whether the pod lies in all of its scopes; `None` if that cannot be told.
    pub(crate) fn covers(&self, pod: &PodResources) -> Option<bool> {
        let node = &self.object.node;
        let listed = node.items_at("spec.scopes").iter().map(|scope| is_in_scope(pod, scope.text()?, None));
        let selected = node.items_at("spec.scopeSelector.matchExpressions").iter();
        let answers: Vec<_> =
            listed.chain(selected.map(|it| is_in_scope(pod, it.text_at("scopeName")?, Some(it)))).collect();
        if answers.contains(&Some(false)) {
            return Some(false);
        }
        (!answers.contains(&None)).then_some(true)
    }

    /// What each limit leaves to `users`, which are given as they ran when the quota was dumped.
    pub(crate) fn room_for(&self, users: &[QuotaUser]) -> Vec<QuotaRoom> {
        let is_other = |other: &&QuotaUser| users.iter().all(|user| !user.workload.same_as(&other.workload));
        let room = |limit: &QuotaLimit| {
            let taken = |user: &QuotaUser| limit.taken_by(&user.pod) * i128::from(user.pods);
            let taken_by_others = match limit.used {
                Some(used) => (i128::from(used.milli()) - users.iter().map(taken).sum::<i128>()).max(0),
                None => self.workloads.iter().filter(is_other).map(taken).sum(),
            };
            QuotaRoom { limit: limit.clone(), taken_by_others }
        };
        self.limits.iter().map(room).collect()
    }
}

/// `expression` is the item of `scopeSelector` that names the scope, if it is not from `scopes`.
fn is_in_scope(pod: &PodResources, scope: &str, expression: Option<&Node>) -> Option<bool> {
    match scope {
        // The pods of a workload that can be scaled may not have `activeDeadlineSeconds`.
        "Terminating" => Some(false),
        "NotTerminating" => Some(true),
        "BestEffort" => pod.is_best_effort(),
        "NotBestEffort" => pod.is_best_effort().map(|is_best_effort| !is_best_effort),
        "PriorityClass" => {
            let class = pod.priority_class.as_deref()?;
            let values = expression.map(|it| it.items_at("values")).unwrap_or_default();
            let is_listed = values.iter().any(|value| value.text() == Some(class));
            match expression.and_then(|it| it.text_at("operator")).unwrap_or("Exists") {
                "In" => Some(is_listed),
                "NotIn" => Some(!is_listed),
                "Exists" => Some(!class.is_empty()),
                "DoesNotExist" => Some(class.is_empty()),
                _ => None,
            }
        }
        _ => None,
    }
}

impl Counted {
    fn by(key: &str) -> Option<Self> {
        Some(match key {
            "pods" | "count/pods" => Self::Pods,
            "cpu" | "requests.cpu" => Self::Requests(Resource::Cpu),
            "memory" | "requests.memory" => Self::Requests(Resource::Memory),
            "limits.cpu" => Self::Limits(Resource::Cpu),
            "limits.memory" => Self::Limits(Resource::Memory),
            _ => Self::Device(key.strip_prefix("requests.").filter(|name| name.contains('/'))?.to_owned()),
        })
    }
}

impl QuotaLimit {
    /// What one pod takes of it.
    pub(crate) fn taken_by(&self, pod: &PodResources) -> i128 {
        i128::from(match &self.counts {
            Counted::Pods => 1000,
            Counted::Requests(resource) => pod.request(resource).map_or(0, Quantity::milli),
            Counted::Limits(resource) => pod.limit(resource).map_or(0, Quantity::milli),
            Counted::Device(name) => 1000 * i64::from(pod.devices.get(name).copied().unwrap_or(0)),
        })
    }

    /// Whether it is known what the pod takes of it.
    pub(crate) fn can_count(&self, pod: &PodResources) -> bool {
        matches!(self.counts, Counted::Pods | Counted::Device(_)) || self.taken_by(pod) > 0 || pod.is_fully_known()
    }

    /// A quota on CPU or memory refuses every pod in which a container does not state it.
    pub(crate) fn refusal(&self, pod: &PodResources) -> Option<Refusal> {
        let (resource, is_limit) = match &self.counts {
            Counted::Requests(resource) => (resource, false),
            Counted::Limits(resource) => (resource, true),
            Counted::Pods | Counted::Device(_) => return None,
        };
        if pod.has_pod_level_resources() {
            return None;
        }
        let mut written = pod.all_containers().filter(|container| container.is_in_template);
        let silent = written.find(|it| if is_limit { it.limits } else { it.requests }.get(resource).is_none())?;
        let (what, name) = (if is_limit { "limit" } else { "request" }, text::quoted(&silent.name));
        let reason = format!("{self} needs a {resource} {what} on every container, and {name} has none");
        Some(Refusal { origin: self.origin.clone(), reason })
    }
}

/// ``the ResourceQuota `team` (requests.cpu: 2)``.
impl fmt::Display for QuotaLimit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the ResourceQuota {} ({}: {})", text::quoted(&self.quota), text::printable(&self.key), self.hard)
    }
}

impl QuotaRoom {
    pub(crate) fn amount(&self) -> i128 {
        (i128::from(self.limit.hard.milli()) - self.taken_by_others).max(0)
    }

    /// How many such pods it holds; `None` if they take nothing of it.
    pub(crate) fn pods_held(&self, pod: &PodResources) -> Option<u32> {
        let pods = self.amount().checked_div(self.limit.taken_by(pod))?;
        Some(u32::try_from(pods).unwrap_or(u32::MAX))
    }

    /// A clause that says how many pods it holds, if that is fewer than `pods`.
    pub(crate) fn shortfall(&self, pod: &PodResources, pods: u32) -> Option<String> {
        let held = self.pods_held(pod).filter(|held| *held < pods)?;
        let beside = if self.taken_by_others > 0 { " beside the rest of the namespace" } else { "" };
        Some(format!("{} holds {}{beside}, and the maximum is {pods}", self.limit, text::count(held, "pod")))
    }
}
