"""A small made-up cluster, pod by pod. It shares nothing with hpasim's engine."""

import math
import random
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

TICK = 15
DAY = 86_400
STARTUP = 45
IDLE_CORES = 0.01
CPU_PER_REQUEST = 0.005


@dataclass(frozen=True)
class Workload:
    name: str
    peak_cores: float
    request: float
    limit: float
    bounds: tuple[int, int]
    target: int
    down_window: int = 300
    kind: str = "Deployment"
    # A native sidecar that requests 100m, and uses a tenth of the application's CPU.
    has_proxy: bool = False
    counted_by: Literal["istio", "linkerd", "nginx", "otel"] | None = None
    is_throttled: bool = False
    leaks_memory: bool = False
    is_scaled_by_hand: bool = False
    has_hpa: bool = True


WORKLOADS = [
    Workload("cart", 1.5, 0.5, 1, (12, 20), 60, counted_by="linkerd"),
    Workload("checkout", 5, 0.5, 1, (2, 4), 70, counted_by="nginx", is_throttled=True),
    Workload("search", 4, 0.5, 1, (2, 40), 35, down_window=1800, has_proxy=True, counted_by="istio"),
    Workload("sessions", 0.04, 0.1, 0.5, (2, 6), 70, kind="StatefulSet"),
    Workload("reports", 2, 0.5, 1, (2, 20), 60, counted_by="otel", is_scaled_by_hand=True),
    Workload("thumbnails", 0.5, 0.5, 1, (2, 10), 70, leaks_memory=True),
    # Its pods' names begin as those of `cart` do.
    Workload("cart-db", 3, 2, 4, (2, 2), 60, has_hpa=False),
]


@dataclass
class Pod:
    name: str
    owner: str
    created: int
    cpu_seconds: dict[str, float] = field(default_factory=dict)
    requests: float = 0

    def is_ready(self, now: int) -> bool:
        return now >= self.created + STARTUP


@dataclass
class Moment:
    now: int
    replicas: int
    desired: int
    pods: list[Pod]


def play(workload: Workload, days: int) -> Iterator[Moment]:
    """Gives the workload's state at each minute."""
    draw = random.Random(workload.name)
    low, high = workload.bounds
    replicas, made, drift = low, 0, 0.0
    pods: list[Pod] = []
    wishes: list[tuple[int, int]] = []
    for now in range(-3600, days * DAY, TICK):
        del pods[replicas:]
        while len(pods) < replicas:
            is_numbered, made = workload.kind == "StatefulSet", made + 1
            owner = workload.name if is_numbered else f"{workload.name}-5f7c9"
            pods.append(Pod(f"{owner}-{len(pods) if is_numbered else made}", owner, now))
        drift = 0.97 * drift + draw.gauss(0, 0.008)
        demand = workload.peak_cores * (0.58 - 0.42 * math.cos(2 * math.pi * (now - 7200) / DAY)) * math.exp(drift)
        ready = [pod for pod in pods if pod.is_ready(now)]
        share = demand / max(len(ready), 1)
        cores = {"app": min(IDLE_CORES + share, workload.limit)}
        if workload.has_proxy:
            cores["istio-proxy"] = cores["app"] / 10
        wish = wished(workload, replicas, len(ready), sum(cores.values()))
        wishes = [*(it for it in wishes if now - it[0] < workload.down_window), (now, wish)]
        held = wish if wish > replicas else min(max(count for _, count in wishes), replicas)
        desired = max(low, min(held, high, max(2 * replicas, 4)))
        if now >= 0 and now % 60 == 0:
            yield Moment(now, replicas, desired if workload.is_scaled_by_hand else replicas, pods)
        for pod in pods:
            for name, used in cores.items():
                pod.cpu_seconds[name] = pod.cpu_seconds.get(name, 0) + (used if pod.is_ready(now) else 0) * TICK
            pod.requests += share / CPU_PER_REQUEST * TICK * pod.is_ready(now)
        replicas = (15, 4, 11)[now // 30_000 % 3] if workload.is_scaled_by_hand else desired


def wished(workload: Workload, replicas: int, ready: int, cores_per_pod: float) -> int:
    """The documented formula. Pods that are starting count as idle, and never as a reason to shrink."""
    percent = math.floor(100 * cores_per_pod / (workload.request + 0.1 * workload.has_proxy))
    ratio = percent * ready / replicas / workload.target
    if abs(ratio - 1) <= 0.1 or (ratio < 1 and ready < replicas):
        return replicas
    return math.ceil(ratio * replicas)
