"""ScaledObjects and their parts."""

import json
from collections.abc import Sequence
from typing import Any

from release import LOOPBACK
from vocabulary import Json

# The recorded manifests hold this port. It is always free in the recorder's own network namespace.
METRICS_PORT = 9090
METRICS_URL = f"http://{LOOPBACK}:{METRICS_PORT}"
# Stands for the case's name in a query, which tells the metrics source whose load to serve.
CASE = "CASE"
PAUSED = "autoscaling.keda.sh/paused"


def scaled_object(case: str, triggers: Sequence[Json], annotations: Json | None = None, **spec: Any) -> Json:
    named_triggers = json.loads(json.dumps(triggers or [prometheus()]).replace(CASE, case))
    return {
        "apiVersion": "keda.sh/v1alpha1",
        "kind": "ScaledObject",
        "metadata": {"name": "app", **({"annotations": annotations} if annotations else {})},
        "spec": {"scaleTargetRef": {"name": "app"}, **spec, "triggers": named_triggers},
    }


def prometheus(name: str = "a", threshold: str = "10", metadata: Json | None = None, **more: object) -> Json:
    source = {"serverAddress": METRICS_URL, "query": f"{CASE}/{name}", "threshold": threshold}
    return {"type": "prometheus", "name": name, "metadata": source | (metadata or {}), **more}


def metrics_api(name: str = "a", target: str = "10", metadata: Json | None = None, **more: object) -> Json:
    source = {"url": f"{METRICS_URL}/?query={CASE}/{name}", "valueLocation": "value", "targetValue": target}
    return {"type": "metrics-api", "name": name, "metadata": source | (metadata or {}), **more}


def cron(start: str, end: str, replicas: str, zone: str = "UTC", **more: object) -> Json:
    metadata = {"timezone": zone, "start": start, "end": end, "desiredReplicas": replicas}
    return {"type": "cron", "metadata": metadata, **more}


def resource(kind: str, metric_type: str, value: str, **metadata: str) -> Json:
    return {"type": kind, "metricType": metric_type, "metadata": {"value": value, **metadata}}


def formula(text: str, target: str = "10", **more: str) -> Json:
    return {"scalingModifiers": {"formula": text, "target": target, **more}}


def behavior(**rules: Json) -> Json:
    return {"horizontalPodAutoscalerConfig": {"behavior": rules}}
