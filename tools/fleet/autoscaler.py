"""The HPA on CPU utilization, after Kubernetes 1.34's `horizontal.go` and `replica_calculator.go`."""

import math
from collections import deque
from dataclasses import dataclass

from workload import Json, Settings

DOUBLE = {"type": "Percent", "value": 100, "periodSeconds": 15}
UP: Json = {
    "stabilizationWindowSeconds": 0,
    "selectPolicy": "Max",
    "tolerance": 0.1,
    "policies": [{"type": "Pods", "value": 4, "periodSeconds": 15}, DOUBLE],
}
DOWN: Json = {"stabilizationWindowSeconds": 300, "selectPolicy": "Max", "tolerance": 0.1, "policies": [DOUBLE]}


@dataclass(slots=True)
class Usage:
    """Sums over the pods that are Ready and measured, and over the others."""

    pods: int = 0
    cores: float = 0
    requested: float = 0
    other_pods: int = 0
    other_requested: float = 0


def number(quantity: str | float) -> float:
    text = str(quantity)
    return float(text[:-1]) / 1000 if text.endswith("m") else float(text)


class Autoscaler:
    def __init__(self, settings: Settings) -> None:
        # Each of these holds only the recommendations that can still be the window's extreme, which is its first.
        self.lowest: deque[tuple[int, int]] = deque()
        self.highest: deque[tuple[int, int]] = deque()
        self.rescales: deque[tuple[int, int]] = deque(maxlen=120)
        self.configure(settings)

    def configure(self, settings: Settings) -> None:
        self.settings = settings
        self.up = UP | (settings.behavior or {}).get("scaleUp", {})
        self.down = DOWN | (settings.behavior or {}).get("scaleDown", {})
        self.tolerated = 1 - number(self.down["tolerance"]), 1 + number(self.up["tolerance"])

    def sync(self, now: int, replicas: int, usage: Usage) -> int:
        desired = replicas
        if usage.pods:
            desired = self.stabilized(now, replicas, self.recommended(replicas, usage))
        if desired != replicas:
            desired = self.limited(now, replicas, desired)
        desired = max(self.settings.min, min(desired, self.settings.max))
        if desired != replicas:
            self.rescales.append((now, desired - replicas))
        return desired

    def recommended(self, replicas: int, usage: Usage) -> int:
        low, high = self.tolerated
        ratio = math.floor(100 * usage.cores / usage.requested) / self.settings.target
        if ratio <= 1 or not usage.other_pods:
            return replicas if low <= ratio <= high else math.ceil(ratio * usage.pods)
        # On the way up, pods that are starting count as idle.
        ratio = math.floor(100 * usage.cores / (usage.requested + usage.other_requested)) / self.settings.target
        return replicas if ratio <= high else max(replicas, math.ceil(ratio * (usage.pods + usage.other_pods)))

    def stabilized(self, now: int, replicas: int, recommended: int) -> int:
        for kept, rules, sign in ((self.lowest, self.up, -1), (self.highest, self.down, 1)):
            while kept and now - kept[0][0] >= rules["stabilizationWindowSeconds"]:
                kept.popleft()
            while kept and sign * kept[-1][1] <= sign * recommended:
                kept.pop()
            kept.append((now, recommended))
        if self.settings.behavior is None:
            return self.highest[0][1]
        return min(max(replicas, self.lowest[0][1]), self.highest[0][1])

    def limited(self, now: int, replicas: int, desired: int) -> int:
        if self.settings.behavior is None:
            return min(desired, max(2 * replicas, 4))
        rules, sign = (self.up, 1) if desired > replicas else (self.down, -1)
        if rules["selectPolicy"] == "Disabled":
            return replicas
        steps: list[int] = []
        for policy in rules["policies"]:
            start = replicas - sum(step for time, step in self.rescales if now - time < policy["periodSeconds"])
            allowed = policy["value"] if policy["type"] == "Pods" else math.ceil(start * policy["value"] / 100)
            steps.append(max(0, sign * (start - replicas) + allowed))
        step = max(steps) if rules["selectPolicy"] == "Max" else min(steps)
        return replicas + sign * min(step, abs(desired - replicas))
