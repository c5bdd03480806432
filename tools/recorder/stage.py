"""Plays scenarios against real controllers in real time, each in the namespace of its case's name."""

import math
import time
from collections.abc import Callable

from kubelet import Kubelet, on_the_node
from real_api import ControlPlane
from vocabulary import Json


class Stage:
    def __init__(self, plane: ControlPlane) -> None:
        self._plane, self._kubelet = plane, Kubelet(plane)
        self._spec_replicas: dict[str, int] = {}
        self._paths: dict[str, str] = {}
        for kind in ("deployments", "statefulsets"):
            plane.watch(f"/apis/apps/v1/{kind}", self._on_change)

    def prepare(self, case: Json) -> None:
        """Creates the scenario's workload, and waits until its first pods are available."""
        name, settings, api = case["name"], case["scenario"]["workload"], self._plane.api
        api.create_namespace(name)
        path = self._paths[name] = api.create(name, on_the_node(case["scenario"]["manifests"][0], settings))

        def is_available() -> bool:
            available: int = api.must("GET", path)["status"].get("availableReplicas", 0)
            return name in self._spec_replicas and available == int(settings["replicas"])

        self._plane.supervisor.wait_for(f"the first pods of {name}", is_available, interval=2)
        self._kubelet.begin_delays(name)

    def play(self, case: Json, start: float, sample: Callable[[str], list[int]], sample_at: float) -> list[list[int]]:
        """Samples at that fraction of each second, and returns `[second, *sample]` at each change."""
        name, scenario = case["name"], case["scenario"]
        rows: list[list[int]] = []
        for second in range(scenario["duration"]):
            for event in scenario["events"]:
                if event["at"] == second:
                    self._plane.supervisor.sleep_until(start + second)
                    self._apply(name, event)
            self._plane.supervisor.sleep_until(start + second + sample_at)
            state = sample(name)
            if not rows or rows[-1][1:] != state:
                rows.append([second, *state])
        return rows

    def replicas(self, name: str) -> list[int]:
        return [self._spec_replicas[name]]

    def replicas_and_pods(self, name: str) -> list[int]:
        pods = self._kubelet.living(name)
        return [self._spec_replicas[name], len(pods), sum(pod.ready for pod in pods)]

    def _on_change(self, _change: str, workload: Json) -> None:
        self._spec_replicas[workload["metadata"]["namespace"]] = workload["spec"]["replicas"]

    def _apply(self, name: str, event: Json) -> None:
        if "rollout" in event:
            template = {"metadata": {"annotations": {"at": str(event["at"])}}}
            self._plane.api.must("PATCH", self._paths[name], {"spec": {"template": template}})
        elif "setReplicas" in event:
            self._plane.api.scale(self._paths[name], event["setReplicas"])
        elif "killPods" in event:
            pods, count = self._kubelet.living(name), event["killPods"]
            if isinstance(count, str):
                count = math.ceil(len(pods) * int(count.removesuffix("%")) / 100)
            self._kubelet.kill(pods[:count])


def announce(cases: list[Json], last_start: float) -> None:
    seconds = last_start - time.time() + max(case["scenario"]["duration"] for case in cases)
    print(f"recording {len(cases)} scenarios, for about {seconds / 60:.0f} minutes", flush=True)
