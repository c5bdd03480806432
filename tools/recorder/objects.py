"""Observations as the Kubernetes objects that the controller asks for."""

import time

from vocabulary import NATIVE_SIDECAR, Json, Observation, Pod

LABELS = {"app": "x"}
SELECTOR = "app=x"
RESOURCE_METRICS = "metrics.k8s.io/v1beta1"
CUSTOM_METRICS = "custom.metrics.k8s.io/v1beta2"
EXTERNAL_METRICS = "external.metrics.k8s.io/v1beta1"
# Resource names and kinds by group and version.
SERVED = {
    "v1": {"pods": "Pod"},
    "apps/v1": {"deployments": "Deployment", "deployments/scale": "Scale"},
    "autoscaling/v2": {"horizontalpodautoscalers": "HorizontalPodAutoscaler"},
    "networking.k8s.io/v1": {"ingresses": "Ingress"},
    RESOURCE_METRICS: {"pods": "PodMetrics"},
    CUSTOM_METRICS: {"pods/rps": "MetricValueList"},
    EXTERNAL_METRICS: {"queue": "ExternalMetricValueList"},
}


def api_groups() -> Json:
    groups = []
    for group_version in SERVED:
        group, _, name = group_version.rpartition("/")
        version = {"groupVersion": group_version, "version": name}
        if group:
            groups.append({"name": group, "versions": [version], "preferredVersion": version})
    return {"kind": "APIGroupList", "apiVersion": "v1", "groups": groups}


def api_resources(group_version: str) -> Json:
    resources = [
        {"name": name, "singularName": "", "kind": kind, "namespaced": True, "verbs": ["get", "list", "watch"]}
        | ({"group": "autoscaling", "version": "v1"} if kind == "Scale" else {})
        for name, kind in SERVED[group_version].items()
    ]
    return {"kind": "APIResourceList", "apiVersion": "v1", "groupVersion": group_version, "resources": resources}


def listing(api_version: str, kind: str, items: list[Json]) -> Json:
    return {"apiVersion": api_version, "kind": kind, "metadata": {"resourceVersion": "1"}, "items": items}


def hpa(name: str, spec: Json, status: Json) -> Json:
    metadata = {"name": name, "namespace": name, "uid": name}
    kind = {"apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler"}
    return {**kind, "metadata": metadata, "spec": spec, "status": status}


def scale(name: str, spec_replicas: int, status_replicas: int) -> Json:
    return {
        "apiVersion": "autoscaling/v1",
        "kind": "Scale",
        "metadata": {"name": name, "namespace": name},
        "spec": {"replicas": spec_replicas},
        "status": {"replicas": status_replicas, "selector": SELECTOR},
    }


def pod(namespace: str, name: str, view: Pod) -> Json:
    containers: dict[str, Json] = {
        container: {"name": container, "image": "none", "resources": {"requests": requests}}
        for container, requests in view["requests"].items()
    }
    spec: Json = {}
    if sidecar := containers.pop(NATIVE_SIDECAR, None):
        spec["initContainers"] = [sidecar | {"restartPolicy": "Always"}]
    spec["containers"] = list(containers.values())
    metadata: Json = {"name": name, "namespace": namespace, "labels": LABELS}
    if view.get("terminating"):
        metadata["deletionTimestamp"] = timestamp(view.get("startTime", 0))
    status: Json = {"phase": view["phase"]}
    if "startTime" in view:
        ready = {"type": "Ready", "status": view["ready"], "lastTransitionTime": timestamp(view["readySince"])}
        status |= {"startTime": timestamp(view["startTime"]), "conditions": [ready]}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec, "status": status}


def resource_metrics(seen: Observation) -> Json:
    items = [
        {
            "metadata": {"name": name, "labels": LABELS},
            "timestamp": timestamp(sample["time"]),
            "window": f"{sample['window']}s",
            "containers": [{"name": container, "usage": usage} for container, usage in sample["usage"].items()],
        }
        for name, view in seen["pods"].items()
        if (sample := view.get("sample"))
    ]
    return listing(RESOURCE_METRICS, "PodMetricsList", items)


def custom_metrics(seen: Observation, resource: str, metric: str) -> Json:
    if resource == "pods":
        values = {name: view.get("custom", {}).get(metric) for name, view in seen["pods"].items()}
    else:
        values = {resource: seen.get("object", {}).get(metric)}
    now = timestamp(time.time())
    items = [
        {"describedObject": {"name": name}, "metric": {"name": metric}, "timestamp": now, "value": value}
        for name, value in values.items()
        if value is not None
    ]
    return listing(CUSTOM_METRICS, "MetricValueList", items)


def external_metrics(seen: Observation, metric: str) -> Json:
    now = timestamp(time.time())
    values = seen.get("external", {}).get(metric, [])
    items = [{"metricName": metric, "timestamp": now, "value": value} for value in values]
    return listing(EXTERNAL_METRICS, "ExternalMetricValueList", items)


def timestamp(unix_time: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(unix_time))
