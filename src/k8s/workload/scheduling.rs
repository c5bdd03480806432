//! What a pod template asks of the scheduler and of the node autoscalers.

use super::optional;
use crate::base::{Millis, Origin, Result, text};
use crate::document::Node;
use crate::k8s::labels::{HOSTNAME, LabelRule, Operator, Taint, Toleration, ZONE, current_name, labels_in};
use crate::k8s::metadata::annotation;
use crate::k8s::{Object, selects};

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";

#[derive(Clone, Debug, Default)]
pub(crate) struct Scheduling {
    /// A node must meet every rule of one of these. Without any, every node will do.
    pub(crate) node_terms: Vec<Vec<LabelRule>>,
    tolerations: Vec<Toleration>,
    /// The pods with which it will not share a node.
    pub(crate) anti_affinity: Vec<PodTerm>,
    pub(crate) has_host_port: bool,
    pub(crate) zone_spread: Option<SpreadTerm>,
    pub(crate) host_spread: Option<SpreadTerm>,
    /// How long after its start Karpenter leaves the pod alone.
    pub(crate) do_not_disrupt: Millis,
    /// Why the Cluster Autoscaler does not evict it.
    pub(crate) not_evictable: Option<NotEvictable>,
    /// What its deletion cost and priority add to Karpenter's usual cost of 1 for evicting a pod.
    pub(crate) extra_eviction_cost: f64,
    /// The rules that are not modelled, each with its name.
    pub(crate) unmodelled: Vec<(Origin, String)>,
    labels: Option<Node>,
}

#[derive(Clone, Debug)]
pub(crate) struct PodTerm {
    selector: Node,
    pub(crate) is_required: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct SpreadTerm {
    pub(crate) pods: PodTerm,
    pub(crate) max_skew: u32,
    pub(crate) min_domains: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum NotEvictable {
    Annotated,
    LocalStorage,
    NoController,
    /// This holds only for a pod that has no PodDisruptionBudget and is under an hour old.
    SystemPod,
}

impl PodTerm {
    pub(crate) fn origin(&self) -> &Origin {
        &self.selector.origin
    }

    /// Whether it selects those pods, if they are in its namespace.
    pub(crate) fn selects(&self, pods: &Scheduling) -> bool {
        selects(&self.selector, pods.labels.as_ref())
    }
}

impl Scheduling {
    pub(crate) fn read(workload: &Object, template: &Node) -> Result<Self> {
        let containers = template.items_at("spec.containers").iter();
        let mut ports = containers.flat_map(|container| container.items_at("ports"));
        let is_on_host_network = template.text_at("spec.hostNetwork") == Some("true");
        let mut scheduling = Self {
            tolerations: template.items_at("spec.tolerations").iter().map(Toleration::of).collect(),
            has_host_port: ports.any(|port| is_on_host_network || port.text_at("hostPort").is_some_and(|it| it != "0")),
            do_not_disrupt: do_not_disrupt(template),
            not_evictable: not_evictable(workload, template),
            extra_eviction_cost: extra_eviction_cost(template),
            labels: template.at("metadata.labels").cloned(),
            ..Self::default()
        };
        scheduling.read_node_terms(template)?;
        scheduling.read_anti_affinity(template);
        scheduling.read_spreads(template)?;
        for (path, name) in [
            (&format!("spec.affinity.nodeAffinity.{PREFERRED}")[..], "a preferred node affinity"),
            ("spec.affinity.podAffinity", "an affinity to other pods"),
            ("spec.nodeName", "`nodeName`"),
            ("spec.resourceClaims", "a resource claim"),
        ] {
            let is_written = |it: &&Node| it.text().is_some() || !it.items().is_empty() || !it.entries().is_empty();
            scheduling
                .unmodelled
                .extend(template.at(path).filter(is_written).map(|it| (it.origin.clone(), name.into())));
        }
        if let Some(name) = template.at("spec.schedulerName").filter(|it| it.text() != Some("default-scheduler")) {
            scheduling.unmodelled.push((name.origin.clone(), "another scheduler".to_owned()));
        }
        let claims = template.items_at("spec.volumes").iter().filter_map(|volume| volume.get("persistentVolumeClaim"));
        if let Some(claim) = claims.chain(workload.node.items_at("spec.volumeClaimTemplates")).next() {
            scheduling.unmodelled.push((claim.origin.clone(), "the zone of a persistent volume".to_owned()));
        }
        Ok(scheduling)
    }

    pub(crate) fn tolerates(&self, taints: &[Taint]) -> bool {
        let is_tolerated = |taint: &Taint| self.tolerations.iter().any(|toleration| toleration.tolerates(taint));
        taints.iter().all(|taint| taint.effect == "PreferNoSchedule" || is_tolerated(taint))
    }

    fn read_node_terms(&mut self, template: &Node) -> Result<()> {
        let origin = template.origin_of("spec.nodeSelector");
        let rule =
            |(key, value)| LabelRule { key, operator: Operator::In, values: vec![value], origin: origin.clone() };
        let selector: Vec<_> = labels_in(template.at("spec.nodeSelector")).into_iter().map(rule).collect();
        for term in template.items_at(&format!("spec.affinity.nodeAffinity.{REQUIRED}.nodeSelectorTerms")) {
            let expressions = term.items_at("matchExpressions").iter().map(label_rule);
            self.node_terms.push(selector.iter().cloned().map(Ok).chain(expressions).collect::<Result<_>>()?);
            self.unmodelled.extend(term.get("matchFields").map(|it| (it.origin.clone(), "`matchFields`".to_owned())));
        }
        if self.node_terms.is_empty() && !selector.is_empty() {
            self.node_terms.push(selector);
        }
        Ok(())
    }

    fn read_anti_affinity(&mut self, template: &Node) {
        let terms = |key: &str| template.items_at(&format!("spec.affinity.podAntiAffinity.{key}")).iter();
        let preferred = terms(PREFERRED).filter_map(|weighted| Some((weighted.get("podAffinityTerm")?, false)));
        for (term, is_required) in terms(REQUIRED).map(|term| (term, true)).chain(preferred) {
            let Some(selector) = term.get("labelSelector").cloned() else { continue };
            if let Some(others) = term.get("namespaceSelector").or(term.get("namespaces")) {
                self.unmodelled.push((others.origin.clone(), "anti-affinity to other namespaces".to_owned()));
            }
            match term.text_at("topologyKey").unwrap_or_default() {
                HOSTNAME => self.anti_affinity.push(PodTerm { selector, is_required }),
                key => self.unmodelled.push((term.origin.clone(), format!("anti-affinity by {}", text::quoted(key)))),
            }
        }
    }

    fn read_spreads(&mut self, template: &Node) -> Result<()> {
        for term in template.items_at("spec.topologySpreadConstraints") {
            let Some(selector) = term.get("labelSelector").cloned() else { continue };
            let spread = SpreadTerm {
                pods: PodTerm { selector, is_required: term.text_at("whenUnsatisfiable") != Some("ScheduleAnyway") },
                max_skew: optional(term, "maxSkew")?.unwrap_or(1).max(1),
                min_domains: optional(term, "minDomains")?.unwrap_or(1),
            };
            match current_name(term.text_at("topologyKey").unwrap_or_default()) {
                ZONE if self.zone_spread.is_none() => self.zone_spread = Some(spread),
                HOSTNAME if self.host_spread.is_none() => self.host_spread = Some(spread),
                ZONE | HOSTNAME => self.unmodelled.push((term.origin.clone(), "a second spread by one key".to_owned())),
                key => self.unmodelled.push((term.origin.clone(), format!("a spread by {}", text::quoted(key)))),
            }
        }
        Ok(())
    }
}

fn label_rule(expression: &Node) -> Result<LabelRule> {
    let written = expression.text_at("operator").unwrap_or_default();
    let Some((_, operator)) = Operator::ALL.into_iter().find(|(name, _)| *name == written) else {
        let error = expression.origin_of("operator").error(format!("{} is not an operator", text::quoted(written)));
        return Err(error.fix(text::suggestion(written, Operator::ALL.map(|(name, _)| name))));
    };
    Ok(LabelRule {
        key: current_name(expression.text_at("key").unwrap_or_default()).to_owned(),
        operator,
        values: expression.items_at("values").iter().filter_map(Node::text).map(str::to_owned).collect(),
        origin: expression.origin.clone(),
    })
}

/// The annotation is `true`, or a duration. Karpenter passes over any other value.
fn do_not_disrupt(template: &Node) -> Millis {
    match annotation(template, "karpenter.sh/do-not-disrupt").and_then(Node::text) {
        Some("true") => Millis::NEVER,
        written => written.and_then(|it| it.parse().ok()).unwrap_or_default(),
    }
}

/// Follows `simulator/drainability/rules` of the Cluster Autoscaler.
fn not_evictable(workload: &Object, template: &Node) -> Option<NotEvictable> {
    let annotated = |key: &str| annotation(template, &format!("cluster-autoscaler.kubernetes.io/{key}"))?.text();
    let is_local = |volume: &Node| {
        let has = |key: &str| volume.entries().iter().any(|(own, _)| own == key);
        let mut allowed = annotated("safe-to-evict-local-volumes").unwrap_or_default().split(',');
        (has("hostPath") || has("emptyDir") && volume.text_at("emptyDir.medium") != Some("Memory"))
            && !allowed.any(|name| Some(name) == volume.text_at("name"))
    };
    match annotated("safe-to-evict") {
        Some("true") => None,
        Some("false") => Some(NotEvictable::Annotated),
        _ if workload.id.kind == "Pod" => Some(NotEvictable::NoController),
        _ if template.items_at("spec.volumes").iter().any(is_local) => Some(NotEvictable::LocalStorage),
        _ => (workload.id.namespace.as_deref() == Some("kube-system")).then_some(NotEvictable::SystemPod),
    }
}

/// Follows `EvictionCost` in Karpenter's `pkg/utils/disruption`. Only the two built-in priority classes are known.
fn extra_eviction_cost(template: &Node) -> f64 {
    let deletion_cost = annotation(template, "controller.kubernetes.io/pod-deletion-cost").and_then(Node::text);
    let deletion_cost = deletion_cost.and_then(|it| it.parse::<i32>().ok()).unwrap_or(0);
    let is_critical =
        matches!(template.text_at("spec.priorityClassName"), Some("system-cluster-critical" | "system-node-critical"));
    let priority = if is_critical { 2e9 } else { 0.0 };
    (f64::from(deletion_cost) / f64::from(1 << 27) + priority / f64::from(1 << 25)).clamp(-11.0, 9.0)
}
