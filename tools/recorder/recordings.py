"""Finished cases as the lines of a recording: times made relative, equal pods counted."""

import gzip
import json
from collections import Counter
from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path

from cases import Case, Sync
from ideal import Ideal
from vocabulary import SYNC_PERIOD, Json, metric_body, shifted

CONDITIONS = {"AbleToScale": "ableToScale", "ScalingActive": "scalingActive", "ScalingLimited": "scalingLimited"}


def read(path: Path) -> list[Json]:
    with gzip.open(path, "rt") if path.suffix == ".gz" else path.open() as lines:
        return [json.loads(line) for line in lines if line.strip()]


def write(path: Path, cases: Iterable[Json]) -> None:
    lines = [json.dumps(case, separators=(",", ":")) + "\n" for case in cases]
    path.write_bytes(gzip.compress("".join(lines).encode(), mtime=0))
    print(f"{path}: {len(lines)} cases")


def decisions(case: Case, version: str) -> Json:
    """What `hpasim replay` reads."""
    time_zero = int(case.syncs[0].time)
    syncs = [_sync(sync, time_zero) for sync in case.syncs]
    return {"name": case.name, "kubernetesVersion": version, "hpa": case.manifest, "syncs": syncs}


def closed_loop(case: Case, version: str) -> Json | None:
    """A scenario and its replica counts, for an ideal case that a simulation on an exact clock can match."""
    came_early = any(after.time - before.time < SYNC_PERIOD for before, after in pairwise(case.syncs))
    if not isinstance(case.workload, Ideal) or came_early or len(case.syncs) < case.steps:
        return None
    replicas = [sync.replicas_after for sync in case.syncs]
    return {"name": case.name, "replicas": replicas, "scenario": case.workload.scenario(case.manifest, version)}


def _sync(sync: Sync, time_zero: int) -> Json:
    groups = Counter(json.dumps(shifted(pod, -time_zero)) for pod in sync.seen["pods"].values())
    return {
        "time": round(sync.time - time_zero, 3),
        "specReplicas": sync.spec_replicas,
        **sync.seen,
        "pods": [{"count": count, **json.loads(pod)} for pod, count in groups.items()],
        "expected": _expected(sync),
    }


def _expected(sync: Sync) -> Json:
    expected: Json = {"replicas": sync.replicas_after}
    for condition in sync.status_after.get("conditions", []):
        if condition["type"] in CONDITIONS:
            expected[CONDITIONS[condition["type"]]] = condition["reason"]
    metrics = sync.status_after.get("currentMetrics") or []
    # With no pods an average is a division by zero, whose result depends on the processor.
    if sync.seen["statusReplicas"] > 0 or not metrics:
        expected["current"] = [metric_body(metric)["current"] if metric.get("type") else None for metric in metrics]
    return expected
