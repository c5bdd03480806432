"""Seeded HPAs.

The order of the draws is part of every seeded case, here and in the workloads: even a draw whose
result goes unused must stay.
"""

from random import Random

from vocabulary import Json

# `%` is a utilization target, `app-` one container, `/pod` an average value. Repeats are weights.
METRIC_KINDS = [
    *["cpu%"] * 8,
    *["cpu", "mem%", "mem%", "mem", "app-cpu%", "app-cpu%", "app-cpu", "pods", "pods"],
    *["object", "object/pod", "external", "external/pod", "external/pod"],
]
FIRST_MINOR_WITH_TOLERANCE = 33


def random_hpa(name: str, rng: Random, minor: int, kinds: list[str] | None = None) -> Json:
    """A manifest that Kubernetes 1.`minor` accepts, with metrics of `kinds` or of random ones."""
    kinds = kinds or _distinct_kinds(rng)
    minimum = rng.choice([1, 1, 2, 2, 3, 5])
    if any(kind.startswith(("object", "external")) for kind in kinds) and rng.random() < 0.2:
        minimum = 0
    spec: Json = {
        "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": name},
        "minReplicas": minimum,
        "maxReplicas": minimum + rng.choice([3, 8, 15, 20, 30, 30, 50, 50, 100, 200]),
        "metrics": [_metric(kind, rng) for kind in kinds],
    }
    if minimum == 1 and rng.random() < 0.4:
        del spec["minReplicas"]
    if kinds == ["cpu%"] and rng.random() < 0.08:
        del spec["metrics"]
    if rng.random() < 0.78:
        spec["behavior"] = {way: _rules(rng, minor) for way in ("scaleUp", "scaleDown") if rng.random() < 0.8}
    return {"apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler", "metadata": {"name": name}, "spec": spec}


def _distinct_kinds(rng: Random) -> list[str]:
    while True:
        kinds = rng.sample(METRIC_KINDS, rng.choices([1, 2, 3], [6, 3, 1])[0])
        if len({kind.split("/")[0].rstrip("%") for kind in kinds}) == len(kinds):
            return kinds


def _metric(kind: str, rng: Random) -> Json:
    def average(*values: str) -> Json:
        return {"type": "AverageValue", "averageValue": rng.choice(values)}

    def value(*values: str) -> Json:
        return {"type": "Value", "value": rng.choice(values)}

    percent = {"type": "Utilization", "averageUtilization": rng.choice([30, 50, 50, 60, 70, 75, 80, 80, 90, 150, 750])}
    match kind:
        case "cpu%" | "cpu":
            target = percent if "%" in kind else average("200m", "350m", "1")
            return {"type": "Resource", "resource": {"name": "cpu", "target": target}}
        case "mem%" | "mem":
            target = percent if "%" in kind else average("200Mi", "500M")
            return {"type": "Resource", "resource": {"name": "memory", "target": target}}
        case "app-cpu%" | "app-cpu":
            target = percent if "%" in kind else average("150m", "0.4")
            body = {"name": "cpu", "container": "app", "target": target}
            return {"type": "ContainerResource", "containerResource": body}
        case "pods":
            return {"type": "Pods", "pods": {"metric": {"name": "rps"}, "target": average("10", "500m", "1k", "75")}}
        case "object" | "object/pod":
            target = average("100", "2500m") if "/" in kind else value("2k", "300")
            ingress = {"apiVersion": "networking.k8s.io/v1", "kind": "Ingress", "name": "front"}
            body = {"metric": {"name": "hits"}, "describedObject": ingress, "target": target}
            return {"type": "Object", "object": body}
        case _:
            target = average("30", "5", "1500m") if "/" in kind else value("100", "250m")
            return {"type": "External", "external": {"metric": {"name": "queue"}, "target": target}}


def _rules(rng: Random, minor: int) -> Json:
    rules: Json = {}
    if rng.random() < 0.7:
        rules["stabilizationWindowSeconds"] = rng.choice([0, 0, 15, 30, 40, 60, 60, 100, 120, 180, 300])
    if rng.random() < 0.8:
        kinds = rng.choices(["Pods", "Percent"], k=rng.choice([1, 1, 2, 2, 3]))
        rules["policies"] = [_policy(kind, rng) for kind in kinds]
    if rng.random() < 0.5:
        rules["selectPolicy"] = rng.choices(["Max", "Min", "Disabled"], [4, 6, 1])[0]
    if minor >= FIRST_MINOR_WITH_TOLERANCE and rng.random() < 0.3:
        rules["tolerance"] = rng.choice(["0", "0.01", "0.05", "50m", "0.2", "0.3"])
    return rules


def _policy(kind: str, rng: Random) -> Json:
    period = rng.choice([5, 15, 15, 30, 50, 60, 60, 90, 120, 300, 600])
    values = [1, 1, 2, 3, 4, 8] if kind == "Pods" else [5, 10, 10, 20, 25, 30, 50, 70, 100, 200, 900]
    return {"type": kind, "periodSeconds": period, "value": rng.choice(values)}
