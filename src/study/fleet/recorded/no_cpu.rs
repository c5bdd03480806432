//! Why a workload has no CPU series: it is gone, sleeps at zero, belongs to an operator, or is not scraped.

use crate::base::{Error, text};
use crate::study::fleet::record::Record;

pub(super) fn cause(record: &Record) -> Error {
    let (scaled, window) = (&record.scaled, 0..record.length);
    let is_built_in = ["Deployment", "StatefulSet"].contains(&scaled.kind.as_str());
    let target = format!("{} {}", text::printable(&scaled.kind), text::quoted(&scaled.name));
    // A store of an earlier version does not say which condition was false.
    let is_unable = record.one(if record.has("unable") { "unable" } else { "blocked" }).last() == Some(1.0);
    let counts = || record.replicas().values(window.clone());
    if is_unable && record.one("replicas").last().is_none() {
        Error::new(format!("its HPA says AbleToScale=False: its target is gone, or there is no such {target}"))
            .fix("delete the HPA, or mend its `scaleTargetRef`")
    } else if counts().next().is_some() && counts().all(|pods| pods == 0.0) {
        Error::new("it was at zero pods for the whole time").fix("audit a time in which it ran")
    } else if is_built_in && !record.has("replicas") && !record.has("request") {
        Error::new(format!("Prometheus knows no such {target}, nor any pod of it"))
            .fix("see whether it exists, and whether kube-state-metrics collects its kind and kube_pod_owner")
    } else if !is_built_in && !record.has("request") {
        Error::new(format!("no pod or ReplicaSet names {target} as its owner, so its pods cannot be found"))
            .fix("give its CPU and its replicas to `calibrate`")
    } else if record.has("request") {
        Error::new("Prometheus has its pods, but not their CPU")
            .fix("scrape cAdvisor's container_cpu_usage_seconds_total")
    } else {
        Error::new("Prometheus has no CPU of its pods")
            .fix("keep container_cpu_usage_seconds_total, kube_pod_owner and kube_replicaset_owner")
    }
}
