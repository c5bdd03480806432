"""A workload that shows again what an earlier recording showed, whatever the controller does."""

from typing import cast

from vocabulary import SYNC_PERIOD, Json, Observation, Pod, shifted


class Repeated:
    def __init__(self, syncs: list[Json]) -> None:
        self.syncs = syncs
        self.replicas: int = syncs[0]["specReplicas"]
        self.time_zero = 0

    def advance(self, step: int, now: int) -> Observation:
        sync = self.syncs[step]
        if step == 0:
            # The controller first syncs an HPA one period after it appears.
            self.time_zero = now + SYNC_PERIOD - int(sync["time"])
        replicas: int = sync["specReplicas"]
        self.replicas = replicas
        pods = [
            shifted(cast(Pod, {key: value for key, value in group.items() if key != "count"}), self.time_zero)
            for group in sync.get("pods", [])
            for _ in range(group["count"])
        ]
        seen: Observation = {
            "statusReplicas": sync.get("statusReplicas", replicas),
            "pods": {f"p{i}": pod for i, pod in enumerate(pods)},
        }
        if "object" in sync:
            seen["object"] = sync["object"]
        if "external" in sync:
            seen["external"] = sync["external"]
        return seen
