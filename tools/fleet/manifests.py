"""A workload's manifests, as its team keeps them."""

import json

from workload import Json, Settings, Workload


def millicores(cores: float) -> str:
    return f"{round(cores * 1000)}m"


def manifests(workload: Workload, settings: Settings) -> str:
    bounds, selector = workload.bounds, {"matchLabels": {"app": workload.name}}

    def manifest(version: str, kind: str, spec: Json) -> Json:
        metadata = {"name": workload.name, "namespace": workload.namespace}
        return {"apiVersion": version, "kind": kind, "metadata": metadata, "spec": spec}

    template = {"metadata": {"labels": selector["matchLabels"]}, "spec": pod_spec(workload, settings, selector)}
    strategy = {"rollingUpdate": {"maxSurge": "25%", "maxUnavailable": 0}}
    hpa = manifest("autoscaling/v2", "HorizontalPodAutoscaler", hpa_spec(workload, settings))
    if bounds.keep:
        hpa["metadata"]["annotations"] = {"hpasim/keep": bounds.keep}
    found = [manifest("apps/v1", "Deployment", {"selector": selector, "strategy": strategy, "template": template}), hpa]
    if bounds.min_available:
        budget = {"minAvailable": bounds.min_available, "selector": selector}
        found.append(manifest("policy/v1", "PodDisruptionBudget", budget))
    if bounds.limit_range:
        least, ratio = bounds.limit_range
        limits = {"type": "Container", "min": {"cpu": millicores(least)}, "maxLimitRequestRatio": {"cpu": str(ratio)}}
        found.append(manifest("v1", "LimitRange", {"limits": [limits]}))
    if bounds.quota:
        pods, cores = bounds.quota
        found.append(manifest("v1", "ResourceQuota", {"hard": {"pods": str(pods), "limits.cpu": str(cores)}}))
    for number, (line, minimum) in enumerate(settings.jobs, 1):
        script = f"kubectl patch hpa {workload.name} -p '{json.dumps({'spec': {'minReplicas': minimum}})}'"
        pod = {"containers": [{"name": "kubectl", "image": "example/kubectl", "command": ["sh", "-c", script]}]}
        job = manifest("batch/v1", "CronJob", {"schedule": line, "jobTemplate": {"spec": {"template": {"spec": pod}}}})
        job["metadata"]["name"] += f"-schedule-{number}"
        found.append(job)
    return "\n---\n".join(json.dumps(it, indent=2) for it in found) + "\n"


def pod_spec(workload: Workload, settings: Settings, selector: Json) -> Json:
    memory_request = settings.memory_limit if workload.bounds.is_guaranteed else settings.memory_request
    container = {
        "name": "app",
        "image": f"example/{workload.name}",
        "readinessProbe": {"httpGet": {"path": "/ready", "port": 8080}},
        "resources": {
            "requests": {"cpu": millicores(settings.request), "memory": f"{memory_request}Mi"},
            "limits": {"cpu": millicores(settings.limit), "memory": f"{settings.memory_limit}Mi"},
        },
    }
    if not workload.bounds.zones:
        return {"containers": [container]}
    spread = {
        "maxSkew": 1,
        "minDomains": workload.bounds.zones,
        "topologyKey": "topology.kubernetes.io/zone",
        "whenUnsatisfiable": "DoNotSchedule",
        "labelSelector": selector,
    }
    return {"containers": [container], "topologySpreadConstraints": [spread]}


def hpa_spec(workload: Workload, settings: Settings) -> Json:
    target = {"type": "Utilization", "averageUtilization": settings.target}
    spec = {
        "scaleTargetRef": {"apiVersion": "apps/v1", "kind": workload.kind, "name": workload.name},
        "minReplicas": settings.min,
        "maxReplicas": settings.max,
        "metrics": [{"type": "Resource", "resource": {"name": "cpu", "target": target}}],
    }
    return spec if settings.behavior is None else spec | {"behavior": settings.behavior}
