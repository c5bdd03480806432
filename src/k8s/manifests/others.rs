//! What scales, or holds an autoscaler, and is not simulated. None of it is passed over in silence.

use crate::base::Error;
use crate::document::Node;

const RENDER: &str = "give their chart too: -f CHART -f VALUES, or pipe in `helm template` with `-f -`";

/// By API group: its kinds, what such an object is, and the next step.
const OTHERS: [(&str, &[&str], &str, &str); 11] = [
    (
        "keda.sh",
        &["ScaledJob"],
        "starts Jobs, and hpasim scales workloads",
        "for workers that keep running, give a ScaledObject",
    ),
    (
        "http.keda.sh",
        &["HTTPScaledObject"],
        "belongs to KEDA's HTTP add-on",
        "give the ScaledObject that it makes: kubectl get scaledobject -o yaml",
    ),
    (
        "serving.knative.dev",
        &["Service", "Configuration", "Revision"],
        "is scaled by Knative, which is not simulated",
        "if it uses Knative's HPA class, give that HPA: kubectl get hpa -o yaml",
    ),
    (
        "karpenter.sh",
        &["Provisioner"],
        "is for Karpenter before 0.33, which is not simulated",
        "write it as a NodePool of karpenter.sh/v1",
    ),
    (
        "template.openshift.io",
        &["Template"],
        "is an OpenShift Template, whose objects are not read",
        "process it first: oc process --local -f FILE | hpasim ... -f -",
    ),
    ("helm.toolkit.fluxcd.io", &["HelmRelease"], "holds Helm values, not manifests", RENDER),
    (
        "helm.fluxcd.io",
        &["HelmRelease"],
        "holds Helm values for Flux 1, not manifests",
        "pipe in `helm template CHART -f VALUES` with `-f -`",
    ),
    (
        "argoproj.io",
        &["ApplicationSet"],
        "generates Applications from what only a cluster knows",
        "give those too, with another -f: argocd appset generate FILE -o yaml",
    ),
    (
        "datadoghq.com",
        &["WatermarkPodAutoscaler", "DatadogPodAutoscaler"],
        "is an autoscaler of Datadog's, which is not simulated",
        "give an HPA with the same bounds to compare with",
    ),
    (
        "autoscaling.gke.io",
        &["MultidimPodAutoscaler"],
        "is an autoscaler of GKE's, which is not simulated",
        "give an HPA with the same target and bounds",
    ),
    (
        "autoscaling.alibabacloud.com",
        &["CronHorizontalPodAutoscaler"],
        "sets counts by a schedule, which is not simulated",
        "write its changes as `events` in a scenario",
    ),
];

/// Whether a file's text may hold one.
pub(super) fn may_be_in(text: &str) -> bool {
    OTHERS.iter().any(|(group, ..)| text.contains(group))
}

/// What the document is, and what to do with it.
pub(super) fn describe(document: &Node) -> Option<Error> {
    let Some(kind) = document.text_at("kind") else {
        let message = "this is a file of Helm values, not a manifest, so its autoscaling is not read";
        // A scenario has such keys among its variants and events.
        let is_scenario = ["manifests", "load", "variants"].iter().any(|key| document.get(key).is_some());
        return (!is_scenario && document.get("apiVersion").is_none() && sets_scaling(document, 5))
            .then(|| document.error(message).fix(RENDER));
    };
    let version = document.text_at("apiVersion")?;
    let group =
        if kind == "Template" && version == "v1" { "template.openshift.io" } else { version.split('/').next()? };
    let (.., what, remedy) = OTHERS.iter().find(|(known, kinds, ..)| *known == group && kinds.contains(&kind))?;
    Some(document.error(format!("this {kind} is passed over: it {what}")).fix(*remedy))
}

fn sets_scaling(values: &Node, depth: u32) -> bool {
    const SIGNS: [&str; 7] = [
        "autoscaling",
        "hpa",
        "minReplicas",
        "maxReplicas",
        "minReplicaCount",
        "maxReplicaCount",
        "targetCPUUtilizationPercentage",
    ];
    depth > 0
        && values.entries().iter().any(|(key, node)| SIGNS.contains(&key.as_str()) || sets_scaling(node, depth - 1))
}
