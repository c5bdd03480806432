"""What kube-state-metrics, cAdvisor and the proxies would have exported, with the traps of a real cluster."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import NamedTuple, TextIO

from cluster import PROXY_REQUEST, Minute, Pod, Running, mebibytes
from workload import HOUR, MINUTE, START, Workload

MIB = 1 << 20
HPA = "kube_horizontalpodautoscaler"
# Istio's buckets, in milliseconds, without those that hold next to nothing.
BUCKETS = (25, 50, 100, 250, 500, 1000, 2500, 10_000, math.inf)

Labels = dict[str, str]
Samples = list[tuple[int, float]]
Series = tuple[str, Labels, Samples]


class PodState(NamedTuple):
    now: int
    cpu_seconds: float
    ready_at: float
    restarts: int
    was_killed_for_memory: bool
    mebibytes: float
    requests: float
    failed: float
    throttled_periods: float


def sparse(samples: Iterable[tuple[int, float]]) -> Samples:
    """Keeps each change, and a sample every four minutes. Prometheus looks back five, and has less to store."""
    kept: Samples = []
    for sample in samples:
        if not kept or sample[1] != kept[-1][1] or sample[0] - kept[-1][0] >= 4 * MINUTE:
            kept.append(sample)
    return kept


class Exporter:
    """Scrapes a workload each minute. Its counters go on from one call of `record` to the next."""

    def __init__(self, running: Running, has_traps: bool = False) -> None:
        self.running, self.workload = running, running.workload
        # The traps multiply the series, so a large fleet does without them.
        self.has_traps = has_traps
        self.counted: defaultdict[str, int] = defaultdict(int)
        self.pod_counters: defaultdict[Pod, list[float]] = defaultdict(lambda: [0, 0, 0])

    def record(self, until: int) -> tuple[list[Minute], list[Series]]:
        minutes: list[Minute] = []
        states: defaultdict[Pod, list[PodState]] = defaultdict(list)
        while self.running.now < until:
            minute = self.running.next_minute()
            minutes.append(minute)
            for pod in minute.pods:
                states[pod].append(self.state_of(pod, minute))
        found = [*objects(self.workload, minutes), *self.proxy_counters(minutes)]
        for pod, of_pod in states.items():
            found += pod_objects(self.workload, pod, of_pod, self.has_traps)
            found += cgroups(self.workload, pod, of_pod, self.has_traps)
            found += pod_requests(self.workload, pod, of_pod)
        if outage := self.workload.prometheus_outage:
            found = [(name, labels, [it for it in samples if it[0] not in outage]) for name, labels, samples in found]
        namespace = {"namespace": self.workload.namespace}
        return minutes, [(name, namespace | labels, samples) for name, labels, samples in found]

    def state_of(self, pod: Pod, minute: Minute) -> PodState:
        counters = self.pod_counters[pod]
        if pod.ready_at < minute.now and minute.ready:
            counters[0] += round(minute.requests.count / minute.ready)
            counters[1] += round(minute.requests.failed / minute.ready)
            # Load comes in bursts, so some of a minute's 600 periods reach the limit before the mean does.
            counters[2] += 600 * min(minute.share_of_limit, 1) ** 6
        memory = mebibytes(pod, minute)
        is_killed = pod.was_killed_for_memory
        requests, failed, throttled = counters
        return PodState(
            minute.now, pod.cpu_seconds, pod.ready_at, pod.restarts, is_killed, memory, requests, failed, throttled
        )

    def counter(self, name: str, minutes: list[Minute], increases: Iterable[float]) -> Samples:
        totals = list(accumulate(map(round, increases), initial=self.counted[name]))[1:]
        self.counted[name] = totals[-1]
        return [(minute.now, total) for minute, total in zip(minutes, totals, strict=True)]

    def proxy_counters(self, minutes: list[Minute]) -> Iterator[Series]:
        """Istio's series are summed over the pods, as a federating Prometheus keeps them."""
        name, each = self.workload.name, [minute.requests for minute in minutes]
        by_status = {
            "200": self.counter("200", minutes, (it.count - it.failed for it in each)),
            "503": self.counter("503", minutes, (it.failed for it in each)),
        }
        if self.workload.counted_by == "nginx":
            for status, samples in by_status.items():
                yield "nginx_ingress_controller_requests", {"service": name, "status": status}, samples
        if self.workload.counted_by != "istio":
            return
        to = {"destination_workload": name, "destination_workload_namespace": self.workload.namespace}
        for reporter in ("destination", "source") if self.has_traps else ("destination",):
            for status, samples in by_status.items():
                yield "istio_requests_total", to | {"reporter": reporter, "response_code": status}, samples
        histogram, to = "istio_request_duration_milliseconds", to | {"reporter": "destination"}
        yield f"{histogram}_sum", to, self.counter("sum", minutes, (1000 * it.seconds() for it in each))
        yield f"{histogram}_count", to, self.counter("count", minutes, (it.count for it in each))
        for bound in BUCKETS:
            label = "+Inf" if bound == math.inf else str(bound)
            increases = (it.faster_than(bound / 1000) for it in each)
            yield f"{histogram}_bucket", to | {"le": label}, self.counter(label, minutes, increases)


def objects(workload: Workload, minutes: list[Minute]) -> Iterator[Series]:
    def gauge(values: Iterable[float]) -> Samples:
        return sparse(zip((minute.now for minute in minutes), values, strict=True))

    kind = workload.kind.lower()
    own, pods = {kind: workload.name}, gauge(len(it.pods) for it in minutes)
    yield f"kube_{kind}_{'spec_' * (kind == 'deployment')}replicas", own, gauge(it.replicas for it in minutes)
    yield f"kube_{kind}_status_replicas", own, pods
    yield f"kube_{kind}_status_replicas_ready", own, gauge(it.ready for it in minutes)
    if kind == "deployment":
        times: defaultdict[str, Samples] = defaultdict(list)
        for minute in minutes:
            for replica_set in {pod.owner for pod in minute.pods}:
                times[replica_set].append((minute.now, 1))
        for replica_set, samples in times.items():
            owner = {"replicaset": replica_set, "owner_kind": "Deployment", "owner_name": workload.name}
            yield "kube_replicaset_owner", owner, sparse(samples)
    if not workload.has_hpa:
        return
    hpa = {"horizontalpodautoscaler": workload.name}
    target = {"scaletargetref_kind": workload.kind, "scaletargetref_name": workload.name}
    yield f"{HPA}_info", hpa | target, gauge(1 for _ in minutes)
    yield f"{HPA}_spec_min_replicas", hpa, gauge(it.settings.min for it in minutes)
    yield f"{HPA}_spec_max_replicas", hpa, gauge(it.settings.max for it in minutes)
    yield f"{HPA}_status_desired_replicas", hpa, gauge(it.desired for it in minutes)
    yield f"{HPA}_status_current_replicas", hpa, pods
    metric = {"metric_name": "cpu", "metric_target_type": "utilization"}
    yield f"{HPA}_spec_target_metric", hpa | metric, gauge(it.settings.target for it in minutes)
    inactive = {"condition": "ScalingActive", "status": "false"}
    yield f"{HPA}_status_condition", hpa | inactive, gauge(int(it.ready == 0) for it in minutes)


def pod_objects(workload: Workload, pod: Pod, states: list[PodState], has_traps: bool) -> Iterator[Series]:
    times = [now for now, _ in sparse((it.now, 1) for it in states)]

    def constant(value: float) -> Samples:
        return [(now, value) for now in times]

    own = {"pod": pod.name, "uid": f"{pod.name}-{pod.number}"}
    app = own | {"container": "app"}
    owner_kind = "ReplicaSet" if workload.kind == "Deployment" else workload.kind
    yield "kube_pod_owner", own | {"owner_kind": owner_kind, "owner_name": pod.owner}, constant(1)
    yield "kube_pod_created", own, constant(START + pod.created)
    # With traps, every pod loses its readiness for a moment when it is an hour old.
    again = pod.created + HOUR if has_traps else math.inf
    ready = ((it.now, max(it.ready_at, again) if it.now >= again else it.ready_at) for it in states)
    yield "kube_pod_status_ready_time", own, sparse((now, START + since) for now, since in ready if since <= now)

    size = pod.settings
    memory_request = size.memory_limit if workload.bounds.is_guaranteed else size.memory_request
    sizes = (("requests", size.request, memory_request), ("limits", size.limit, size.memory_limit))
    for family, cores, memory in sizes:
        yield f"kube_pod_container_resource_{family}", app | {"resource": "cpu"}, constant(cores)
        yield f"kube_pod_container_resource_{family}", app | {"resource": "memory"}, constant(memory * MIB)

    status = "kube_pod_container_status"
    yield f"{status}_restarts_total", app, sparse((it.now, it.restarts) for it in states)
    killed = sparse((it.now, 1) for it in states if it.was_killed_for_memory)
    yield f"{status}_last_terminated_reason", app | {"reason": "OOMKilled"}, killed
    crashing = sparse((it.now, 1) for it in states if it.ready_at == math.inf)
    yield f"{status}_waiting_reason", app | {"reason": "CrashLoopBackOff"}, crashing

    init_requests = "kube_pod_init_container_resource_requests"
    if has_traps:
        # An ordinary init container has finished, so its request does not count.
        yield init_requests, own | {"container": "migrate", "resource": "cpu"}, constant(2)
    if workload.has_proxy:
        proxy = own | {"container": "istio-proxy"}
        yield "kube_pod_init_container_info", proxy | {"restart_policy": "Always"}, constant(1)
        yield init_requests, proxy | {"resource": "cpu"}, constant(PROXY_REQUEST)


def cgroups(workload: Workload, pod: Pod, states: list[PodState], has_traps: bool) -> Iterator[Series]:
    states = [it for it in states if workload.is_scraped(it.now, pod.number)]
    cpu, own = "container_cpu_usage_seconds_total", {"pod": pod.name}
    shares = {"app": 1, "istio-proxy": 0.1} if workload.has_proxy else {"app": 1.0}
    images = {"app": f"example/{workload.name}:{pod.release}", "istio-proxy": "example/proxy:1"}
    for container, share in shares.items():
        seconds = [(it.now, round(share * it.cpu_seconds, 4)) for it in states]
        for job in ("kubelet", "cadvisor") if has_traps else ("kubelet",):
            yield cpu, own | {"container": container, "image": images[container], "job": job}, seconds
    if has_traps:
        # The pod's own cgroup and its pause container would each count it all again.
        seconds = [(it.now, round(sum(shares.values()) * it.cpu_seconds, 4)) for it in states]
        yield cpu, own, seconds
        yield cpu, own | {"container": "POD"}, seconds
    app, few = own | {"container": "app", "image": images["app"]}, states[::4]
    yield "container_memory_working_set_bytes", app, [(it.now, round(it.mebibytes) * MIB) for it in few]
    yield "container_cpu_cfs_periods_total", app, [(it.now, 10 * (it.now - pod.created)) for it in few]
    yield "container_cpu_cfs_throttled_periods_total", app, [(it.now, int(it.throttled_periods)) for it in few]


def pod_requests(workload: Workload, pod: Pod, states: list[PodState]) -> Iterator[Series]:
    if workload.counted_by not in ("linkerd", "otel"):
        return
    served: Samples = [(it.now, int(it.requests - it.failed)) for it in states]
    failed: Samples = [(it.now, int(it.failed)) for it in states]
    if workload.counted_by == "linkerd":
        for direction in ("inbound", "outbound"):
            own = {"pod": pod.name, "direction": direction}
            yield "request_total", own, [(it.now, int(it.requests)) for it in states]
        own = {"pod": pod.name, "direction": "inbound"}
        yield "response_total", own | {"classification": "success", "status_code": "200"}, served
        yield "response_total", own | {"classification": "failure", "status_code": "503"}, failed
        return
    sender = {"job": f"{workload.namespace}/{workload.name}", "instance": pod.name}
    for status, samples in (("200", served), ("503", failed)):
        yield "http_server_request_duration_seconds_count", sender | {"http_response_status_code": status}, samples
    target = {"k8s_namespace_name": workload.namespace, "k8s_deployment_name": workload.name}
    yield "target_info", sender | target, sparse((it.now, 1) for it in states)


def as_scraped(metric: str, labels: Labels, is_old: bool) -> Labels:
    """An old installation scrapes without `honor_labels`, and its cAdvisor has the labels of before 1.16."""
    if is_old and metric.startswith("kube_"):
        exporter = {"namespace": "monitoring", "pod": "exporter-0", "container": "exporter"}
        return {f"exported_{name}" if name in exporter else name: value for name, value in labels.items()} | exporter
    if is_old and metric.startswith("container_"):
        return {f"{name}_name" if name in ("pod", "container") else name: value for name, value in labels.items()}
    return labels


def write(out: TextIO, found: Iterable[Series], cluster: str = "prod") -> None:
    """Writes OpenMetrics, without its last line. A cluster whose name begins with `old` is an old installation."""
    for metric, labels, samples in found:
        scraped = as_scraped(metric, labels, cluster.startswith("old")) | {"cluster": cluster}
        name = metric + "{" + ",".join(f'{label}="{text}"' for label, text in scraped.items()) + "}"
        out.write("".join([f"{name} {value} {START + now}\n" for now, value in samples]))
