//! Series that Prometheus lacks: which they are, what that costs the advice, and how to turn them on.

use super::recorded::{Pod, Recorded};
use crate::base::{Error, Result, text};

pub(super) const ALLOW_LIST: &str = "add it to the metrics that are kept: Azure's `default-targets-metrics-keep-list`, \
    Grafana's `includeMetrics`, or kube-state-metrics' `--metric-allowlist`";

pub(super) fn remarks(pod: &Pod) -> Vec<String> {
    let record = pod.record;
    let lacks = |kind| !record.has(kind);
    let mut remarks = Vec::new();
    if record.is_partly_unread {
        remarks.push("Its requests or their latency could not be fetched for some days, so audit it again");
    } else if lacks("requests") {
        remarks.push(
            "Prometheus has no requests of it, so failures and latency go unseen and its idle CPU is not known. \
             Scrape Istio, Linkerd, ingress-nginx, OpenTelemetry or Micrometer",
        );
    }
    // Only a store of an earlier version has CPU without the count of pods that were scraped.
    if lacks("scraped") {
        remarks.push(
            "An earlier version fetched it, without failures, restarts or the CPU of new pods. \
             Audit it with --prometheus to get them",
        );
        return remarks.into_iter().map(str::to_owned).collect();
    }
    let has_requests = !lacks("requests") && !record.is_partly_unread && !record.serves_llm();
    let gaps = [
        (
            has_requests && lacks("errors"),
            "Its requests have no status, so failures go unseen. Keep the label with the status code, or Linkerd's response_total",
        ),
        (
            has_requests && lacks("meanLatency"),
            "Its requests have no duration, so no advice is held to its mean latency. Keep their histogram's _sum and _count",
        ),
        (
            has_requests && lacks("p99"),
            "Its requests have no _bucket series, so no advice is held to its 99th percentile. Keep them; \
             for Micrometer, turn on `percentiles-histogram`",
        ),
        (
            lacks("youngPods") || lacks("startup"),
            "No start of a pod is recorded, so its start-up time is assumed. Keep kube_pod_created and, from \
             kube-state-metrics 2.8, kube_pod_status_ready_time",
        ),
        (lacks("restarts"), "Crashes and OOM kills go unseen. Keep kube_pod_container_status_restarts_total"),
        (
            lacks("blocked"),
            "A time in which its HPA could not scale may go unseen. Keep kube_horizontalpodautoscaler_status_condition",
        ),
        (lacks("memory"), "Its memory is not known, nor what that costs. Keep container_memory_working_set_bytes"),
        (
            lacks("throttled") && pod.containers[0].limit.is_some(),
            "Throttling goes unseen. Keep container_cpu_cfs_periods_total and container_cpu_cfs_throttled_periods_total",
        ),
    ];
    remarks.extend(gaps.into_iter().filter(|(is_missing, _)| *is_missing).map(|(_, remark)| remark));
    remarks.into_iter().map(str::to_owned).collect()
}

pub(super) fn unknown_target() -> Error {
    Error::new("Prometheus lacks kube_horizontalpodautoscaler_info, which says what an HPA scales")
        .fix(format!("give the HPA's manifest with -f, or {ALLOW_LIST}. It exists from kube-state-metrics 2.3"))
}

/// A request without a series may still exist, as one for the whole pod does.
pub(super) fn check_requests(pod: &Pod, hpa: &Recorded) -> Result<()> {
    let needs_request = hpa.cpu_metric().filter(|metric| metric.form == "utilization");
    let Some(metric) = needs_request.filter(|it| pod.request(it.container).is_none() && !pod.record.is_blocked())
    else {
        return Ok(());
    };
    let lacking =
        pod.containers.iter().filter(|it| it.request.is_none() && metric.container.is_none_or(|name| name == it.name));
    let names = text::list(lacking.map(|it| text::quoted(it.name)));
    let error =
        Error::new(format!("neither Prometheus nor a manifest shows a CPU request of {names}, which its HPA needs"));
    Err(error.fix(match pod.record.has("request") {
        true => "give its manifest with -f: a request of the whole pod has no series, nor has a native sidecar's before kube-state-metrics 2.11",
        false => "give its manifest with -f, or keep kube_pod_container_resource_requests",
    }))
}
