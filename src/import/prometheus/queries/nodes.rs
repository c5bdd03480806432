//! The nodes of the whole cluster, their prices, and what each workload requests in each pool.

use super::namespace::HIGHEST;
use super::promql::{OWNER, either_case, labelled, renamed, union};
use crate::k8s::labels::{CAPACITY_TYPE, INSTANCE_TYPE, NODE_POOL};
use crate::k8s::node::{GROUP_LABELS, SPOT_LABELS};

/// The pods of these kinds have another owner each time, so they count together.
const ONE_OFF_KINDS: &str = "Job|Workflow|SparkApplication|TaskRun|EphemeralRunner|Pod|Node";
const RESOURCES: &str = r#"resource=~"cpu|memory|pods|nvidia_com_gpu""#;

/// `selector` has the user's matchers, each with a comma after it.
pub(super) fn all(selector: &str) -> String {
    let cluster = Cluster { selector };
    let allocatable = format!("max by (node,resource) ({})", cluster.allocatable(RESOURCES));
    let placed = cluster.placed_pods();
    let workload = format!("namespace,{OWNER},pool");
    let requests = format!("({}) * on (namespace,pod) group_left({OWNER},pool) ({placed})", cluster.requests());
    let karpenter = cluster.karpenter("");
    let offerings = cluster.lately("karpenter_cloudprovider_instance_type_offering_price_estimate", "");
    let of_opencost = |metric| cluster.of_nodes(metric, "");
    union([
        ("allocatable", allocatable),
        ("pool", cluster.pools()),
        ("labels", cluster.labels()),
        ("karpenter", format!("group by (node,instance_type,capacity_type) ({karpenter})")),
        ("typePrice", format!("avg by (instance_type,capacity_type) ({offerings} and on (instance_type) {karpenter})")),
        ("price", format!("max by (node,instance_type) ({})", of_opencost("node_total_hourly_cost"))),
        ("spot", format!("max by (node) ({} == 1)", of_opencost("kubecost_node_is_spot"))),
        ("requested", format!("sum by ({workload},resource) ({requests})")),
        ("mostOnANode", format!("max by ({workload}) (count by ({workload},node) ({placed}))")),
    ])
}

/// What kube-state-metrics calls a node's label.
fn label(key: &str) -> String {
    let mut name = "label_".to_owned();
    for letter in key.chars() {
        name.extend(letter.is_ascii_uppercase().then_some('_'));
        name.push(if letter.is_ascii_alphanumeric() { letter.to_ascii_lowercase() } else { '_' });
    }
    name
}

struct Cluster<'a> {
    selector: &'a str,
}

impl Cluster<'_> {
    fn now(&self, metric: &str, matchers: &str) -> String {
        format!("{metric}{{{}{matchers}}}", self.selector)
    }

    /// What describes an object may come a little after the object does, or be scraped seldom.
    fn lately(&self, metric: &str, matchers: &str) -> String {
        HIGHEST.replace('$', &self.now(metric, matchers))
    }

    /// Without `honor_labels`, an exporter's own labels push those of the object aside.
    fn with_own(series: String, labels: &[&str]) -> String {
        labels.iter().fold(series, |series, label| renamed(&series, label, &format!("exported_{label}")))
    }

    fn of_nodes(&self, metric: &str, matchers: &str) -> String {
        Self::with_own(self.lately(metric, matchers), &["node"])
    }

    fn of_pods(&self, metric: &str, matchers: &str) -> String {
        Self::with_own(self.now(metric, matchers), &["namespace", "pod"])
    }

    fn allocatable(&self, matchers: &str) -> String {
        Self::with_own(self.now("kube_node_status_allocatable", matchers), &["node"])
    }

    fn karpenter(&self, matchers: &str) -> String {
        let series = self.lately("karpenter_nodes_allocatable", &format!(r#"resource_type="cpu",{matchers}"#));
        renamed(&series, "node", "node_name")
    }

    /// Each node's `instance_type`, its `nodepool`, and its `capacity_type` if that is spot.
    fn labels(&self) -> String {
        let labels = self.of_nodes("kube_node_labels", "");
        let labels = renamed(&renamed(&labels, "instance_type", &label(INSTANCE_TYPE)), "nodepool", &label(NODE_POOL));
        let marked = SPOT_LABELS.into_iter().chain([(CAPACITY_TYPE, "SPOT")]).fold(labels, |series, (key, value)| {
            format!(r#"label_replace({series},"capacity_type","spot","{}","{value}")"#, label(key))
        });
        format!("group by (node,instance_type,nodepool,capacity_type) ({marked})")
    }

    /// Each node with its `pool`. Where no label tells, nodes of one size are a pool: 40014 for 4 cores and 14 GiB.
    fn pools(&self) -> String {
        let control_plane = self.of_nodes("kube_node_role", r#"role=~"control-plane|master""#);
        let keys = [INSTANCE_TYPE].into_iter().chain(GROUP_LABELS.into_iter().rev()).chain([NODE_POOL]);
        let named =
            keys.fold(self.of_nodes("kube_node_labels", ""), |series, key| renamed(&series, "pool", &label(key)));
        let unnamed = labelled(&self.of_nodes("kube_node_labels", ""), "pool", "");
        let [cpu, memory] = ["cpu", "memory"]
            .map(|resource| format!("max by (node) ({})", self.allocatable(&format!(r#"resource="{resource}""#))));
        let sources = [
            labelled(&control_plane, "pool", "control-plane"),
            renamed(&self.karpenter(r#"nodepool!="""#), "pool", "nodepool"),
            format!("({named} unless on (node,pool) {unnamed})"),
            format!(r#"count_values by (node) ("pool", 1e4 * ceil({cpu}) + round({memory} / 2^30))"#),
        ];
        format!("topk by (node) (1, group by (node,pool) ({}))", sources.join(" or on (node) "))
    }

    /// Each running pod with its node, its pool and its workload.
    fn placed_pods(&self) -> String {
        let on_node = Self::with_own(self.of_pods("kube_pod_info", ""), &["node"]);
        let stopped = self.of_pods("kube_pod_status_phase", &format!("phase!~{}", either_case("Running")));
        let running = format!("group by (namespace,pod,node) ({on_node} unless on (namespace,pod) ({stopped} == 1))");
        let in_pool = format!("topk by (namespace,pod) (1, {running} * on (node) group_left(pool) {})", self.pools());
        format!("{in_pool} * on (namespace,pod) group_left({OWNER}) {}", self.owners())
    }

    fn owners(&self) -> String {
        let of_set = self.of_pods("kube_pod_owner", &format!("owner_kind=~{}", either_case("ReplicaSet")));
        let sets = Self::with_own(self.lately("kube_replicaset_owner", r#"owner_kind!~"<none>|""#), &["namespace"]);
        let through_set = format!(
            "{} * on (namespace,replicaset) group_left({OWNER}) topk by (namespace,replicaset) (1, {sets})",
            renamed(&of_set, "replicaset", "owner_name")
        );
        let (own, one_off) = (self.of_pods("kube_pod_owner", ""), either_case(ONE_OFF_KINDS));
        let all = format!("topk by (namespace,pod) (1, {through_set} or on (namespace,pod) {own})");
        format!(r#"label_replace({all},"owner_name","","owner_kind",{one_off})"#)
    }

    /// Of each pod, with its native sidecars. The resource `pods` is 1.
    fn requests(&self) -> String {
        let of_containers = |metric, matchers: &str| Self::with_own(self.of_pods(metric, matchers), &["container"]);
        let regular = of_containers("kube_pod_container_resource_requests", RESOURCES);
        let init = of_containers("kube_pod_init_container_resource_requests", RESOURCES);
        let native =
            of_containers("kube_pod_init_container_info", &format!("restart_policy=~{}", either_case("Always")));
        let each = format!("{regular} or ({init} and on (namespace,pod,container) {native})");
        let pods = format!("group by (namespace,pod) ({})", self.of_pods("kube_pod_info", ""));
        format!(
            "sum by (namespace,pod,resource) (max by (namespace,pod,container,resource) ({each})) or {}",
            labelled(&pods, "resource", "pods")
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_label_is_named_as_kube_state_metrics_names_it() {
        assert_eq!(label("eks.amazonaws.com/capacityType"), "label_eks_amazonaws_com_capacity_type");
    }

    #[test]
    fn the_query_fits_the_16_kib_that_victoria_metrics_takes() {
        assert!(all(r#"cluster="production-eu-west-1","#).len() < 16 << 10);
    }
}
