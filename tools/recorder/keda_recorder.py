"""Records the HPAs that the real KEDA generates, and how it scales with the real HPA controller."""

import math
import time
from functools import partial
from http import HTTPStatus

import keda_metrics
from api_client import collection
from keda_manifests import METRICS_PORT
from kubelet import on_the_node
from objects import timestamp
from real_api import ControlPlane
from stage import Stage, announce
from vocabulary import Json
from workload_manifest import workload

VERDICT_SECONDS = 60
# The operator may set a condition before it creates the HPA.
SETTLE_SECONDS = 2


def record(plane: ControlPlane, cases: list[Json]) -> list[Json]:
    plane.start_controllers("deployment", "replicaset", "horizontalpodautoscaling")
    stage = Stage(plane)
    playing: keda_metrics.Playing = {}
    with keda_metrics.server(METRICS_PORT, playing) as metrics:
        plane.supervisor.in_background("the metrics source stopped", metrics.serve_forever)
        specs = [case for case in cases if "scaledObject" in case]
        runs = [case for case in cases if "scenario" in case]
        hpas = plane.supervisor.side_by_side(partial(_generated_hpa, plane), specs)
        return hpas + (_play(plane, stage, playing, runs) if runs else [])


def _generated_hpa(plane: ControlPlane, case: Json) -> Json:
    name, manifest, api = case["name"], case["scaledObject"], plane.api
    api.create_namespace(name)
    target = workload(manifest["spec"]["scaleTargetRef"].get("kind", "Deployment"), 0)
    api.create(name, on_the_node(target, {"startup": {"pending": 0, "ready": 0}}))
    status, answer = api.call("POST", f"{collection(name, manifest)}?fieldValidation=Strict", manifest)
    if status != HTTPStatus.CREATED:
        return case | {"refused": answer["message"]}
    scaled_object = f"{collection(name, manifest)}/{manifest['metadata']['name']}"
    messages = _verdict(plane, scaled_object)
    plane.supervisor.sleep_until(time.time() + SETTLE_SECONDS)
    hpas = f"/apis/autoscaling/v2/namespaces/{name}/horizontalpodautoscalers"
    found = api.must("GET", hpas)["items"]
    # Left in place, these would keep the controllers busy during the runs.
    api.must("DELETE", scaled_object)
    api.must("DELETE", hpas)
    if not found:
        return case | {"refused": f"no HPA: {'; '.join(messages)}"}
    return case | {"hpa": {"name": found[0]["metadata"]["name"], "spec": found[0]["spec"]}}


def _verdict(plane: ControlPlane, scaled_object: str) -> list[str]:
    """The messages of its conditions, once the operator has found it ready, paused or wrong."""
    deadline = time.time() + VERDICT_SECONDS
    while True:
        plane.supervisor.sleep_until(time.time() + 0.5)
        conditions = plane.api.must("GET", scaled_object).get("status", {}).get("conditions", [])
        messages = {condition["type"]: condition["message"] for condition in conditions if condition.get("message")}
        if "Ready" in messages or "Paused" in messages or time.time() > deadline:
            return list(messages.values())


def _play(plane: ControlPlane, stage: Stage, playing: keda_metrics.Playing, cases: list[Json]) -> list[Json]:
    plane.supervisor.side_by_side(stage.prepare, cases, threads=8)
    # One case starts just after each whole second, which is all that a scenario's `start` can name.
    first_start = math.ceil(time.time()) + 3.05
    longest_first = sorted(cases, key=lambda case: -case["scenario"]["duration"])
    starts = {case["name"]: first_start + place for place, case in enumerate(longest_first)}
    announce(cases, max(starts.values()))

    def observe(case: Json) -> Json:
        name, scenario, start = case["name"], case["scenario"], starts[case["name"]]
        plane.supervisor.sleep_until(start)
        playing[name] = scenario, start
        plane.api.create(name, scenario["manifests"][1])
        observed = stage.play(case, start, stage.replicas, sample_at=0.9)
        return case | {"scenario": scenario | {"start": timestamp(start)}, "observed": observed}

    return plane.supervisor.side_by_side(observe, cases)
