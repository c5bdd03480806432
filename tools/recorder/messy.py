"""A workload with slow starts, flapping readiness, lost samples, rollouts, outages and manual scaling."""

import math
from dataclasses import dataclass
from random import Random
from typing import NamedTuple

from demand import demand
from vocabulary import (
    LEAD,
    MEBIBYTE,
    NATIVE_SIDECAR,
    ByContainer,
    Json,
    Observation,
    Pod,
    divide_up,
    metric_body,
    milli,
)

# Ratios to the target at which rounding or the tolerance decides.
EDGE_RATIOS = [1.1, 0.9, 1.0, 1.05, 0.95, 1.11, 0.89, 1.2, 2 / 3, 0.5, 0.7]
CUSTOM_METRIC = "rps"


class Flap(NamedTuple):
    """A spell during which a pod's Ready condition has another status."""

    start: int
    end: int
    status: str


class PerPodLoad(NamedTuple):
    ratio: float
    target: int
    is_utilization: bool
    is_app_only: bool


@dataclass
class PodLife:
    name: str
    requests: ByContainer
    created: int
    started: int
    ready_at: int
    gone_at: int | None = None
    flap: Flap | None = None
    failed: bool = False
    unmeasured_until: int = 0

    def view(self, now: int) -> Pod:
        pod: Pod = {"phase": "Running", "requests": self.requests}
        if self.gone_at is not None:
            pod["terminating"] = True
        if self.failed:
            pod["phase"] = "Failed"
        elif self.started > now:
            pod["phase"] = "Pending"
            return pod
        pod["startTime"] = self.started
        pod["ready"], pod["readySince"] = self._ready_condition(now)
        return pod

    def _ready_condition(self, now: int) -> tuple[str, int]:
        if self.failed:
            return "False", self.started
        if self.flap:
            return (self.flap.status, self.flap.start) if now < self.flap.end else ("True", self.flap.end)
        return ("True", self.ready_at) if self.ready_at <= now else ("False", self.started)


class Messy:
    def __init__(self, spec: Json, rng: Random, steps: int) -> None:
        self.spec = spec
        self.rng = rng
        self.pods: list[PodLife] = []
        self.pods_created = 0
        self.outage_until: dict[str, int] = {}
        self.trouble = rng.choice([0, 0.3, 1, 1, 2])
        self.pending_seconds = rng.choice([0, 0, 10, 40])
        self.unready_seconds = rng.choice([0, 5, 20, 45, 100, 330])
        self.unmeasured_seconds = rng.choice([0, 15, 30, 50])
        self.grace_seconds = rng.choice([0, 10, 40])
        self.sample_window = rng.choice([15, 15, 30, 60])
        self.startup_burn = rng.choice([1, 1, 4])
        self.sidecar = rng.choice([None, None, None, "proxy", "proxy", NATIVE_SIDECAR])
        self.template = self._new_template()
        top: int = spec["maxReplicas"]
        self.demands = [demand(rng, top * (0.7 if i else 1), steps) for i in range(len(spec["metrics"]))]
        self.replicas = rng.choice([rng.randint(max(1, spec["minReplicas"]), top)] * 12 + [1, top + 3])

    def advance(self, step: int, now: int) -> Observation:
        rng, top = self.rng, self.spec["maxReplicas"]
        if self._chance(step, 0.006) or (self.replicas == 0 and self.spec["minReplicas"] and rng.random() < 0.4):
            self.replicas = rng.choice([0, 1, 2, top + 2, rng.randint(1, top)])
        if self._chance(step, 0.012):
            self.template = self._new_template()
        self._forget_pods_gone_by(now + LEAD)
        if not self._chance(step, 0.04):
            self._reconcile(step, now)
        self._make_trouble(step, now)
        return self._observe(step, now)

    def _chance(self, step: int, probability: float) -> bool:
        return step > 0 and self.rng.random() < probability * self.trouble

    def _new_template(self) -> ByContainer:
        cpu = self.rng.choice(["100m", "250m", "333m", "500m", "1", "2"])
        template = {"app": {"cpu": cpu, "memory": self.rng.choice(["256Mi", "1Gi", "600M"])}}
        if self.sidecar:
            has_cpu_request = self.rng.random() > 0.06
            template[self.sidecar] = {"cpu": "50m", "memory": "64Mi"} if has_cpu_request else {"memory": "64Mi"}
        return template

    def _active(self) -> list[PodLife]:
        return [pod for pod in self.pods if pod.gone_at is None and not pod.failed]

    def _forget_pods_gone_by(self, time: int) -> None:
        self.pods = [pod for pod in self.pods if pod.gone_at is None or pod.gone_at > time]

    def _reconcile(self, step: int, now: int) -> None:
        """Acts as the Deployment controller: a rollout step, then pods removed or added."""
        outdated = [pod for pod in self._active() if pod.requests is not self.template]
        surge = math.ceil(self.replicas / 4) if outdated else 0
        if all(pod.ready_at <= now for pod in self._active()):
            for pod in outdated[: max(1, surge)]:
                pod.gone_at = now + self.grace_seconds
        excess = len(self._active()) - self.replicas - surge
        for pod in sorted(self._active(), key=lambda pod: -pod.ready_at)[: max(0, excess)]:
            pod.gone_at = now + self.grace_seconds
        for _ in range(-excess):
            self._create_pod(now, long_ago=step == 0)
        self._forget_pods_gone_by(now)

    def _create_pod(self, now: int, long_ago: bool) -> None:
        created, pending, unready = (
            (now - 2000, 0, 20) if long_ago else (now, self.pending_seconds, self.unready_seconds)
        )
        self.pods_created += 1
        started = created + pending
        self.pods.append(PodLife(f"p{self.pods_created}", self.template, created, started, started + unready))

    def _some_pods(self) -> list[PodLife]:
        active = self._active()
        return self.rng.sample(active, min(len(active), self.rng.choice([1, 1, 2, 1 + len(active) // 2])))

    def _make_trouble(self, step: int, now: int) -> None:
        rng = self.rng
        if self._chance(step, 0.05):
            flap = Flap(now, now + rng.choice([10, 40, 120]), rng.choice(["False", "False", "Unknown"]))
            for pod in self._some_pods():
                pod.flap = flap if pod.ready_at < now else None
        if self._chance(step, 0.06):
            until = now + rng.choice([10, 40, 100])
            for pod in self._some_pods():
                pod.unmeasured_until = until
        if self._chance(step, 0.01) and self._active():
            rng.choice(self._active()).failed = True
        for source in ("sample", "custom", "object", "external"):
            if self._chance(step, 0.012):
                self.outage_until[source] = now + rng.choice([10, 40, 100])

    def _is_up(self, source: str, now: int) -> bool:
        return self.outage_until.get(source, 0) <= now

    def _observe(self, step: int, now: int) -> Observation:
        rng = self.rng
        views = {pod.name: pod.view(now) for pod in self.pods}
        serving = max(1, sum(view.get("ready") == "True" and not view.get("terminating") for view in views.values()))
        edge = rng.choice(EDGE_RATIOS) if rng.random() < 0.14 else None
        per_pod: dict[str, PerPodLoad] = {}
        totals: dict[str, int] = {}
        for metric, series in zip(self.spec["metrics"], self.demands, strict=True):
            body = metric_body(metric)
            target = body["target"]
            need = edge * serving if edge else series[step] * rng.uniform(0.96, 1.04)
            level = target.get("averageUtilization") or milli(target.get("averageValue") or target["value"])
            if metric["type"] in ("Object", "External"):
                totals[metric["type"]] = round(level * need / (serving if target["type"] == "Value" else 1))
            else:
                per_pod[body.get("name", CUSTOM_METRIC)] = PerPodLoad(
                    need / serving, level, target["type"] == "Utilization", metric["type"] == "ContainerResource"
                )
        self._measure_pods(views, per_pod, now, evenly=edge is not None)
        seen: Observation = {"statusReplicas": len(self._active()), "pods": views}
        if "Object" in totals and self._is_up("object", now):
            seen["object"] = {"hits": f"{totals['Object']}m"}
        if "External" in totals and self._is_up("external", now):
            total = totals["External"]
            parts = rng.choice([[total], [total // 3, total - total // 3]])
            seen["external"] = {"queue": [f"{part}m" for part in parts]}
        return seen

    def _measure_pods(self, views: dict[str, Pod], loads: dict[str, PerPodLoad], now: int, evenly: bool) -> None:
        skew_by_age: dict[int, float] = {}
        sample_time = now - self.rng.randint(0, 12)
        resources = {name: load for name, load in loads.items() if name != CUSTOM_METRIC}
        for pod in self.pods:
            view = views[pod.name]
            if view["phase"] == "Pending" or now < max(pod.unmeasured_until, pod.started + self.unmeasured_seconds):
                continue
            factor = 1 if evenly else skew_by_age.setdefault(pod.created // 120, self.rng.uniform(0.85, 1.15))
            factor *= self.startup_burn if pod.ready_at + 20 > now else 1
            if (custom := loads.get(CUSTOM_METRIC)) and self._is_up("custom", now):
                view["custom"] = {CUSTOM_METRIC: f"{round(custom.ratio * custom.target * factor)}m"}
            if resources and self._is_up("sample", now):
                usage = _usage(pod.requests, resources, factor)
                view["sample"] = {"time": sample_time, "window": self.sample_window, "usage": usage}


def _usage(requests: ByContainer, loads: dict[str, PerPodLoad], factor: float) -> ByContainer:
    """Sidecars idle; the application uses what brings the pod to `factor` times each load."""
    used = {container: {"cpu": 7, "memory": 20 * MEBIBYTE} for container in requests}
    for resource, load in loads.items():
        measured = ["app"] if load.is_app_only else list(requests)
        target: float = load.target
        if load.is_utilization:
            target = target * sum(milli(requests[container].get(resource, "0")) for container in measured) / 100
        sidecars = sum(used[container][resource] for container in measured if container != "app")
        used["app"][resource] = max(0, round(load.ratio * target * factor) - sidecars)
    return {
        container: {
            resource: f"{amount}m" if resource == "cpu" else str(divide_up(amount, 1000))
            for resource, amount in amounts.items()
            if resource in loads
        }
        for container, amounts in used.items()
    }
