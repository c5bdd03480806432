"""An API server that serves scripted pods and metrics, and notes what the controller writes.

Each case has a namespace of its own name. A sync starts when the controller reads the scale.
"""

import asyncio
import json
import time
from dataclasses import dataclass, field
from http import HTTPStatus

from aiohttp import web

import objects
from cases import Case, Sync
from vocabulary import LEAD, SYNC_PERIOD, Json, Observation

PODS, HPAS = "pods", "horizontalpodautoscalers"
EMPTY_LISTS = {
    PODS: objects.listing("v1", "PodList", []),
    HPAS: objects.listing("autoscaling/v2", "HorizontalPodAutoscalerList", []),
}


@dataclass
class Namespace:
    case: Case
    seen: Observation
    hpa_status: Json = field(default_factory=dict)
    published_pods: dict[str, Json] = field(default_factory=dict)

    def hpa(self) -> Json:
        return objects.hpa(self.case.name, self.case.spec, self.hpa_status)


class ScriptedApi:
    def __init__(self) -> None:
        self._namespaces: dict[str, Namespace] = {}
        self._watches: dict[str, list[asyncio.Queue[bytes]]] = {PODS: [], HPAS: []}
        self._revision = 1

    def is_watched(self) -> bool:
        return all(self._watches.values())

    def add(self, case: Case) -> None:
        namespace = self._namespaces[case.name] = Namespace(case, case.workload.advance(0, int(time.time())))
        self._publish_pods(namespace)
        self._emit(HPAS, "ADDED", namespace.hpa())

    async def handle(self, request: web.BaseRequest) -> web.StreamResponse:
        match request.path.strip("/").split("/"):
            case ["healthz" | "readyz"]:
                return web.Response(text="ok")
            case ["api"]:
                return web.json_response({"kind": "APIVersions", "versions": ["v1"]})
            case ["apis"]:
                return web.json_response(objects.api_groups())
            case [_, *group_version] if "/".join(group_version) in objects.SERVED:
                return web.json_response(objects.api_resources("/".join(group_version)))
            case [*_, "namespaces", _, "events"] | [*_, "namespaces", _, "events", _]:
                event = {"kind": "Event", "apiVersion": "v1", "metadata": {"name": "e"}}
                return web.json_response(event, status=HTTPStatus.CREATED)
            case ["api", _, resource] | ["apis", _, _, resource] if resource in self._watches:
                return await self._list_or_watch(request, resource)
            case ["apis", group, version, "namespaces", name, *path] if name in self._namespaces:
                answer = await self._in_namespace(request, self._namespaces[name], f"{group}/{version}", path)
                if answer is not None:
                    return web.json_response(answer)
        return web.Response(status=HTTPStatus.NOT_FOUND)

    async def _list_or_watch(self, request: web.BaseRequest, resource: str) -> web.StreamResponse:
        if request.query.get("watch") != "true":
            return web.json_response(EMPTY_LISTS[resource])
        if request.query.get("sendInitialEvents"):
            # The client falls back to a list and a plain watch.
            return web.Response(status=HTTPStatus.BAD_REQUEST)
        events: asyncio.Queue[bytes] = asyncio.Queue()
        self._watches[resource].append(events)
        stream = web.StreamResponse(headers={"Content-Type": "application/json"})
        await stream.prepare(request)
        while True:
            await stream.write(await events.get())

    async def _in_namespace(
        self, request: web.BaseRequest, namespace: Namespace, group_version: str, path: list[str]
    ) -> Json | None:
        case, seen = namespace.case, namespace.seen
        match group_version, path:
            case objects.RESOURCE_METRICS, _:
                return objects.resource_metrics(seen)
            case objects.CUSTOM_METRICS, [resource, _, metric]:
                return objects.custom_metrics(seen, resource, metric)
            case objects.EXTERNAL_METRICS, [metric]:
                return objects.external_metrics(seen, metric)
            case _, [*_, "scale"]:
                if request.method == "PUT":
                    case.workload.replicas = (await request.json())["spec"].get("replicas", 0)
                else:
                    asyncio.get_running_loop().call_later(
                        SYNC_PERIOD - LEAD, self._finish_sync, namespace, time.time(), case.workload.replicas
                    )
                return objects.scale(case.name, case.workload.replicas, seen["statusReplicas"])
            case _, [*_, "status"]:
                namespace.hpa_status = (await request.json())["status"]
                return self._emit(HPAS, "MODIFIED", namespace.hpa())
        return None

    def _finish_sync(self, namespace: Namespace, started: float, spec_replicas: int) -> None:
        case = namespace.case
        if len(case.syncs) < case.steps:
            case.syncs.append(
                Sync(started, spec_replicas, namespace.seen, case.workload.replicas, namespace.hpa_status)
            )
        if len(case.syncs) < case.steps:
            namespace.seen = case.workload.advance(len(case.syncs), int(time.time()))
            self._publish_pods(namespace)
        else:
            self._emit(HPAS, "DELETED", namespace.hpa())

    def _publish_pods(self, namespace: Namespace) -> None:
        before = namespace.published_pods
        after = {name: objects.pod(namespace.case.name, name, view) for name, view in namespace.seen["pods"].items()}
        for name in before.keys() - after.keys():
            self._emit(PODS, "DELETED", before[name])
        for name, pod in after.items():
            if pod != before.get(name):
                self._emit(PODS, "MODIFIED" if name in before else "ADDED", pod)
        namespace.published_pods = after

    def _emit(self, resource: str, change: str, item: Json) -> Json:
        """Tells the watchers, and returns the item with its new resource version."""
        self._revision += 1
        item = item | {"metadata": item["metadata"] | {"resourceVersion": str(self._revision)}}
        for events in self._watches[resource]:
            events.put_nowait(json.dumps({"type": change, "object": item}).encode() + b"\n")
        return item
