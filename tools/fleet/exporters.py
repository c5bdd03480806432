"""What kube-state-metrics, cAdvisor and the proxies would have exported, with the traps of a real cluster."""

from collections.abc import Iterator

from cluster import STARTUP, Moment, Pod, Workload

START = 1_777_852_800  # 2026-05-04T00:00:00Z
MIB = 1 << 20
HPA = "kube_horizontalpodautoscaler"

Sample = tuple[str, dict[str, str], float]


def of_moment(workload: Workload, moment: Moment) -> Iterator[Sample]:
    kind = workload.kind.lower()
    own = {kind: workload.name}
    yield f"kube_{kind}_{'spec_' * (kind == 'deployment')}replicas", own, moment.replicas
    yield f"kube_{kind}_status_replicas_ready", own, sum(pod.is_ready(moment.now) for pod in moment.pods)
    if kind == "deployment":
        owner = {"owner_kind": "Deployment", "owner_name": workload.name}
        yield "kube_replicaset_owner", {"replicaset": moment.pods[0].owner, **owner}, 1
    if workload.has_hpa:
        hpa = {"horizontalpodautoscaler": workload.name}
        yield f"{HPA}_info", {**hpa, "scaletargetref_kind": workload.kind, "scaletargetref_name": workload.name}, 1
        yield f"{HPA}_spec_min_replicas", hpa, workload.bounds[0]
        yield f"{HPA}_spec_max_replicas", hpa, workload.bounds[1]
        yield f"{HPA}_status_desired_replicas", hpa, moment.desired
        yield f"{HPA}_status_current_replicas", hpa, len(moment.pods)
        metric = {"metric_name": "cpu", "metric_target_type": "utilization"}
        yield f"{HPA}_spec_target_metric", {**hpa, **metric}, workload.target
    for pod in moment.pods:
        yield from usage(pod)
        yield from traffic(workload, pod)
        if moment.now % 240 == 0 or moment.now - pod.created < 120:
            yield from state(workload, pod, moment.now)


def usage(pod: Pod) -> Iterator[Sample]:
    cpu, own = "container_cpu_usage_seconds_total", {"pod": pod.name}
    # The pod's own cgroup and its pause container would each count it all again.
    for enclosing in ({}, {"container": "POD"}):
        yield cpu, {**own, **enclosing}, round(sum(pod.cpu_seconds.values()), 2)
    for container, seconds in pod.cpu_seconds.items():
        for job in ("kubelet", "cadvisor"):
            yield cpu, {**own, "container": container, "job": job}, round(seconds, 2)


def traffic(workload: Workload, pod: Pod) -> Iterator[Sample]:
    own, count = {"pod": pod.name}, round(pod.requests)
    match workload.counted_by:
        case "istio":
            to = {**own, "destination_workload": workload.name, "destination_workload_namespace": "shop"}
            for reporter in ("source", "destination"):
                yield "istio_requests_total", {**to, "reporter": reporter}, count
            # Half take under 50 ms and the rest under 100, so the 95th percentile is 95 ms.
            for bound, share in (("50", 0.5), ("100", 1), ("+Inf", 1)):
                bucket = {**to, "reporter": "destination", "le": bound}
                yield "istio_request_duration_milliseconds_bucket", bucket, count * share
        case "linkerd":
            for direction in ("inbound", "outbound"):
                yield "request_total", {**own, "direction": direction}, count
        case "nginx":
            yield "nginx_ingress_controller_requests", {**own, "service": workload.name}, count
        case "otel":
            sender = {"job": f"shop/{workload.name}", "instance": pod.name}
            yield "http_server_request_duration_seconds_count", sender, count
            yield "target_info", {**sender, "k8s_namespace_name": "shop", "k8s_deployment_name": workload.name}, 1


def state(workload: Workload, pod: Pod, now: int) -> Iterator[Sample]:
    own = {"pod": pod.name, "uid": f"{pod.name}-{pod.created}"}
    owner_kind = "ReplicaSet" if workload.kind == "Deployment" else workload.kind
    yield "kube_pod_owner", {**own, "owner_kind": owner_kind, "owner_name": pod.owner}, 1
    yield "kube_pod_created", own, START + pod.created
    if pod.is_ready(now):
        # Every pod loses its readiness for a moment when it is an hour old.
        yield "kube_pod_status_ready_time", own, START + pod.created + (STARTUP if now < pod.created + 3600 else 3600)
    app = {**own, "container": "app"}
    yield "container_memory_working_set_bytes", {"pod": pod.name, "container": "app"}, 300 * MIB
    yield "kube_pod_container_resource_requests", {**app, "resource": "cpu"}, workload.request
    yield "kube_pod_container_resource_requests", {**app, "resource": "memory"}, 512 * MIB
    yield "kube_pod_container_resource_limits", {**app, "resource": "cpu"}, workload.limit
    for kind, a_second in (("periods", 10), ("throttled_periods", 5 * workload.is_throttled)):
        yield f"container_cpu_cfs_{kind}_total", {"pod": pod.name, "container": "app"}, a_second * (now - pod.created)
    kills = (now - pod.created) // 40_000 * workload.leaks_memory
    yield "kube_pod_container_status_restarts_total", app, kills
    if kills:
        yield "kube_pod_container_status_last_terminated_reason", {**app, "reason": "OOMKilled"}, 1
    # An ordinary init container has finished, so its request does not count.
    yield "kube_pod_init_container_resource_requests", {**own, "container": "migrate", "resource": "cpu"}, 2
    if workload.has_proxy:
        proxy = {**own, "container": "istio-proxy"}
        yield "kube_pod_init_container_info", {**proxy, "restart_policy": "Always"}, 1
        yield "kube_pod_init_container_resource_requests", {**proxy, "resource": "cpu"}, 0.1


def as_scraped(metric: str, labels: dict[str, str], is_old: bool) -> dict[str, str]:
    """An old installation scrapes without `honor_labels`, and its cAdvisor has the labels of before 1.16."""
    labels = {"namespace": "shop", **labels}
    if is_old and metric.startswith("kube_"):
        exporter = {"namespace": "monitoring", "pod": "exporter-0", "container": "exporter"}
        return {f"exported_{name}" if name in exporter else name: value for name, value in labels.items()} | exporter
    if is_old and metric.startswith("container_"):
        return {f"{name}_name" if name in ("pod", "container") else name: value for name, value in labels.items()}
    return labels
