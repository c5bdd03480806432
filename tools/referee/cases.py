"""Seeded serving cases, each of which can be written as a scenario and as the referee's arguments."""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

Points = list[tuple[int, float]]
NEVER = 1e8


@dataclass
class Case:
    """Times are in seconds. `load` and `pods` hold each value until the next point."""

    name: str
    slots: int
    service_time: float
    load: Points
    pods: Points
    duration: int
    timeout: float
    variation: float = 1
    balancing: str = "random"
    lifetime: float | None = None
    queue_limit: int | None = None
    serves_abandoned: bool = False
    retries: int = 0
    backoff: float = 0
    budget: float | None = None

    @property
    def slow_after(self) -> float:
        return round(4 * self.service_time, 4)

    def scenario(self) -> dict[str, Any]:
        disabled = {"selectPolicy": "Disabled"}
        spec = {
            "maxReplicas": 1000,
            "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"},
            "behavior": {"scaleUp": disabled, "scaleDown": disabled},
        }
        hpa = {"apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler", "metadata": {"name": "web"}}
        return {
            "version": 1,
            "duration": f"{self.duration}s",
            "manifests": [hpa | {"spec": spec}],
            "load": {"shapes": [{"points": self.load}]},
            "workload": self.workload(),
            "events": [{"at": f"{at}s", "setReplicas": count} for at, count in self.pods[1:]],
        }

    def workload(self) -> dict[str, Any]:
        workload: dict[str, Any] = {
            "replicas": self.pods[0][1],
            "maxRpsPerPod": self.slots / self.service_time,
            "serviceTime": milliseconds(self.service_time),
            "serviceTimeVariation": self.variation,
            "timeout": milliseconds(self.timeout),
            "slowAfter": milliseconds(self.slow_after),
            "balancing": self.balancing,
            "startup": {"pending": "0s", "ready": "0s"},
        }
        if self.lifetime is not None:
            workload["balancing"] = {"sticky": {"lifetime": "never" if self.lifetime == NEVER else f"{self.lifetime}s"}}
        if self.queue_limit is not None:
            workload["queueLimit"] = self.queue_limit
            workload["abandoned"] = "served" if self.serves_abandoned else "dropped"
        if self.retries:
            workload["retries"] = {"count": self.retries, "backoff": milliseconds(self.backoff)}
            if self.budget is not None:
                workload["retries"]["budget"] = f"{self.budget:.0%}"
        return workload

    def arguments(self) -> list[str]:
        values = {
            "load": ",".join(f"{at}:{value}" for at, value in self.load),
            "pods": ",".join(f"{at}:{value}" for at, value in self.pods),
            "duration": self.duration,
            "slots": self.slots,
            "serviceTime": self.service_time,
            "variation": self.variation,
            "timeout": self.timeout,
            "slowAfter": self.slow_after,
            "shared": int(self.balancing == "shared"),
            "lifetime": self.lifetime,
            "queueLimit": self.queue_limit,
            "servesAbandoned": int(self.serves_abandoned),
            "retries": self.retries,
            "backoff": self.backoff,
            "budget": self.budget,
        }
        return [f"{key}={value}" for key, value in values.items() if value is not None]


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1000:g}ms"


def steady(name: str, draw: random.Random) -> Case:
    """A constant load of 40 to 95% of capacity, for 1.5 million requests."""
    slots, service_time, pods = draw.choice((1, 2, 4, 16)), draw.choice((0.02, 0.05, 0.2, 2)), draw.choice((1, 3, 12))
    rate = round(draw.choice((0.4, 0.6, 0.7, 0.8, 0.9, 0.95)) * pods * slots / service_time, 3)
    case = Case(name, slots, service_time, [(0, rate)], [(0, pods)], round(1.5e6 / rate), timeout=0)
    case.timeout = draw.choice((2, 5, 200, 200)) * service_time
    case.variation = draw.choice((1, 1, 0.5, 1.5))
    case.balancing = draw.choice(("random", "random", "shared"))
    return case


def storm(name: str, draw: random.Random) -> Case:
    """A short overload, with a queue limit and perhaps retries."""
    slots, service_time, pods = draw.choice((4, 8)), draw.choice((0.02, 0.04)), draw.choice((4, 10))
    capacity, overload_ends = pods * slots / service_time, draw.choice((340, 420))
    usual = draw.choice((0.25, 0.7)) * capacity
    case = Case(name, slots, service_time, [(0, usual)], [(0, pods)], duration=1200, timeout=1)
    case.retries = draw.choice((0, 2, 2))
    case.backoff = draw.choice((0.1, 1))
    case.serves_abandoned = draw.choice((False, True, True))
    case.queue_limit = round(draw.choice((0.5, 3, 3)) * slots / service_time)
    case.load += [(300, draw.choice((1.4, 2)) * capacity), (overload_ends, usual)]
    if draw.choice((False, False, True)):
        case.pods.append((600, 4 * pods))
    case.budget = draw.choice((None, None, 0.2))
    return case


def sticky(name: str, draw: random.Random) -> Case:
    """A rise of the load and a scale-up, while connections stay with their pods."""
    pods, overload = draw.choice((3, 6)), draw.choice((1.3, 1.8))
    load = [(0, 50 * pods), (300, overload * 100 * pods)]
    scale_up = (draw.choice((290, 340)), draw.choice((3, 4)) * pods)
    timeout, lifetime = draw.choice((1, 3)), draw.choice((60, 300, 600, NEVER))
    return Case(name, 4, 0.04, load, [(0, pods), scale_up], 1500, timeout, lifetime=lifetime)


def cases(seed: int) -> Iterator[Case]:
    draw = random.Random(seed)
    for make, count in ((steady, 30), (storm, 20), (sticky, 10)):
        for number in range(count):
            yield make(f"{make.__name__}-{number}", draw)
