//! What kube-state-metrics tells of the bounds that a workload's owners have set, and what KEDA tells of its objects.

use super::namespace::{LATEST, Namespace};
use super::promql::{HPA, OWNER, labelled, renamed, union};

const KEEP: &str = "annotation_hpasim_keep";
const ZONE: &str = "label_topology_kubernetes_io_zone";

pub(super) fn all(namespace: &Namespace) -> String {
    let latest = |metric: &str, labels: &str, matchers: &str| {
        format!("max by ({labels}) ({})", namespace.state(LATEST, metric, matchers))
    };
    let budget = |field| latest(&format!("kube_poddisruptionbudget_status_{field}"), "poddisruptionbudget", "");
    let keda_label = r#"label_app_kubernetes_io_managed_by="keda-operator""#;
    union([
        ("budgetPods", budget("expected_pods")),
        ("budgetHealthy", budget("desired_healthy")),
        ("limitRange", latest("kube_limitrange", "limitrange,type,constraint,resource", r#"resource=~"cpu|memory""#)),
        (
            "quota",
            latest("kube_resourcequota", "resourcequota,type,resource", r#"resource=~"pods|(.*\\.)?(cpu|memory)""#),
        ),
        ("zones", zones(namespace)),
        ("keep", keep(namespace)),
        ("managedByKeda", latest(&format!("{HPA}_labels"), "horizontalpodautoscaler", keda_label)),
        ("scaledObject", scaled_objects(namespace)),
    ])
}

fn zones(namespace: &Namespace) -> String {
    let on_node = |series: &str| renamed(series, "node", "exported_node");
    let nodes = on_node(&LATEST.replace('$', &format!(r#"kube_node_labels{{{}{ZONE}!=""}}"#, namespace.selector)));
    let pods = on_node(&namespace.state(LATEST, "kube_pod_info", ""));
    let in_zone = format!("max by (pod,{ZONE}) ({pods} * on (node) group_left({ZONE}) topk by (node) (1, {nodes}))");
    format!("count by ({OWNER}) ({})", namespace.by_workload("max", ZONE, &in_zone))
}

fn keep(namespace: &Namespace) -> String {
    let annotated = |family: &str| namespace.state(LATEST, &format!("{family}_annotations"), &format!(r#"{KEEP}!="""#));
    let [deployments, stateful_sets] = ["Deployment", "StatefulSet"].map(|kind| {
        let label = kind.to_lowercase();
        labelled(&renamed(&annotated(&format!("kube_{label}")), "owner_name", &label), "owner_kind", kind)
    });
    format!("max by (horizontalpodautoscaler,{OWNER},{KEEP}) ({} or {deployments} or {stateful_sets})", annotated(HPA))
}

/// KEDA's operator is scraped with `honor_labels` or without, whatever is done for kube-state-metrics.
fn scaled_objects(namespace: &Namespace) -> String {
    let active = |label, matchers: &str| {
        LATEST.replace('$', &namespace.select("keda_scaler_active", label, &format!(r#"type!="scaledjob",{matchers}"#)))
    };
    let (exported, own) = (active("exported_namespace", ""), active("namespace", r#"exported_namespace="""#));
    format!("group by (scaledObject) ({exported} or {own})")
}
