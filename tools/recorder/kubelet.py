"""A stand-in for the kubelet, which makes pods Running, Ready and gone after a scenario's delays."""

import copy
import heapq
import itertools
import json
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

from objects import timestamp
from real_api import ControlPlane
from vocabulary import Json

DELAYS = "recorder/delays"
LONG_AGO_SECONDS = 3600


@dataclass
class KnownPod:
    uid: str
    path: str
    ready: bool = False
    terminating: bool = False


def on_the_node(manifest: Json, settings: Json) -> Json:
    """The workload bound to the stand-in's node, with the delays of a scenario's `workload`."""
    bound = copy.deepcopy(manifest)
    delays = [settings["startup"]["pending"], settings["startup"]["ready"], settings.get("shutdown", 0)]
    bound["spec"]["template"]["metadata"]["annotations"] = {DELAYS: json.dumps(delays)}
    bound["spec"]["template"]["spec"]["nodeName"] = "node"
    return bound


class Kubelet:
    def __init__(self, plane: ControlPlane) -> None:
        self._api = plane.api
        self._lock = threading.Condition()
        self._pods: dict[str, dict[str, KnownPod]] = {}
        self._delayed_namespaces: set[str] = set()
        self._agenda: list[tuple[float, int, Callable[[], None]]] = []
        self._tie_breaker = itertools.count()
        self._pool = ThreadPoolExecutor(12)
        plane.watch("/api/v1/pods", self._on_change)
        plane.supervisor.in_background("the kubelet's stand-in stopped", self._follow_agenda)

    def begin_delays(self, namespace: str) -> None:
        """Until this is called a new pod has long been Ready, as a scenario's first pods have."""
        self._delayed_namespaces.add(namespace)

    def living(self, namespace: str) -> list[KnownPod]:
        """The pods that are not terminating, oldest first."""
        with self._lock:
            return [pod for pod in self._pods.get(namespace, {}).values() if not pod.terminating]

    def kill(self, pods: list[KnownPod]) -> None:
        list(self._pool.map(self._remove, pods))

    def _on_change(self, change: str, item: Json) -> None:
        metadata, now = item["metadata"], time.time()
        namespace, uid = metadata["namespace"], metadata["uid"]
        pending, unready, shutdown = json.loads(metadata["annotations"][DELAYS])
        with self._lock:
            pods = self._pods.setdefault(namespace, {})
            if change == "DELETED":
                if gone := pods.pop(uid, None):
                    gone.terminating = True
                return
            if not (pod := pods.get(uid)):
                pod = pods[uid] = KnownPod(uid, f"/api/v1/namespaces/{namespace}/pods/{metadata['name']}")
                if namespace in self._delayed_namespaces:
                    for ready, when in (("False", now + pending), ("True", now + pending + unready)):
                        self._plan(when, partial(self._report, pod, ready, when))
                else:
                    self._plan(now, partial(self._report, pod, "True", now - LONG_AGO_SECONDS))
            pod.ready = any(condition["status"] == "True" for condition in item["status"].get("conditions", []))
            if "deletionTimestamp" in metadata and not pod.terminating:
                pod.terminating = True
                self._plan(now + shutdown, partial(self._remove, pod))

    def _report(self, pod: KnownPod, ready: str, since: float) -> None:
        if not pod.terminating:
            condition = {"type": "Ready", "status": ready, "lastTransitionTime": timestamp(since)}
            status = {"phase": "Running", "conditions": [condition]}
            # The uid keeps this from reaching a StatefulSet's next pod of the same name.
            self._api.call("PATCH", f"{pod.path}/status", {"metadata": {"uid": pod.uid}, "status": status})

    def _remove(self, pod: KnownPod) -> None:
        self._api.call("DELETE", pod.path, {"gracePeriodSeconds": 0, "preconditions": {"uid": pod.uid}})

    def _plan(self, when: float, task: Callable[[], None]) -> None:
        heapq.heappush(self._agenda, (when, next(self._tie_breaker), task))
        self._lock.notify()

    def _follow_agenda(self) -> None:
        with self._lock:
            while True:
                while self._agenda and self._agenda[0][0] <= time.time():
                    self._pool.submit(heapq.heappop(self._agenda)[2])
                self._lock.wait(self._agenda[0][0] - time.time() if self._agenda else None)
