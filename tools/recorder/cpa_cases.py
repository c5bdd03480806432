"""ConfigMaps for the Cluster Proportional Autoscaler, each with the nodes that it sees."""

import json
from collections.abc import Iterator
from random import Random

from vocabulary import Json, divide_up

# Groups of equal nodes: count, allocatable millicores and state.
Cluster = list[tuple[int, int, str]]

SEEDED = 154
CLUSTERS: list[Cluster] = [
    [],
    [(1, 940, "ready")],
    [(2, 1930, "ready")],
    [(3, 2000, "cordoned")],
    [(1, 4000, "ready"), (4, 4000, "cordoned")],
    [(1, 500, "ready"), (2, 3920, "notReady")],
    [(16, 16000, "ready")],
    [(17, 3920, "ready")],
    [(10, 100, "ready")],
    [(21, 7910, "ready"), (12, 7910, "cordoned")],
    [(20, 4000, "ready"), (44, 4000, "cordoned")],
    [(7, 1930, "ready"), (5, 63770, "ready"), (3, 15890, "notReady"), (2, 8000, "unknown"), (4, 940, "cordoned")],
    [(30, 2500, "ready"), (3, 250, "ready"), (9, 32000, "notReady"), (1, 96000, "unknown")],
    [(100, 15890, "ready")],
]
ODD_CLUSTER = CLUSTERS[7]
# The key and text of ConfigMaps at the edge of what is accepted.
ODD = [
    ("linear", '{"NodesPerReplica": 2, "MIN": 3}'),
    ("linear", '{"nodesPerReplica": 2, "minimum": 30}'),
    ("linear", '{"nodesPerReplica": "2"}'),
    ("linear", '{"nodesPerReplica": 2, "preventSinglePointFailure": "true"}'),
    ("linear", '{"nodesPerReplica": 2, "min": 2.5}'),
    ("linear", '{"nodesPerReplica": 2, "min": 20.0}'),
    ("linear", '{"nodesPerReplica": 2, "min": -1}'),
    ("linear", '{"nodesPerReplica": 2, "max": -1}'),
    ("linear", '{"nodesPerReplica": 2, "min": 5, "max": 4}'),
    ("linear", '{"nodesPerReplica": 2, "max": null}'),
    ("linear", '{"nodesPerReplica": -2, "coresPerReplica": 4}'),
    ("linear", '{"min": 2}'),
    ("linear", "{}"),
    ("linear", '{"nodesPerReplica": 1e1}'),
    ("linear", '{"nodesPerReplica": 2, "nodesPerReplica": 4}'),
    ("linear", '{"nodesPerReplica": 2,}'),
    ("linear", "nodesPerReplica: 2"),
    ("linear", "{nodesPerReplica: 2}"),
    ("linear", '{"nodesPerReplica": 100, "max": 1, "preventSinglePointFailure": true}'),
    ("ladder", "{}"),
    ("ladder", '{"nodesToReplicas": []}'),
    ("ladder", '{"nodesToReplicas": [[50, 3], [60, 4]]}'),
    ("ladder", '{"nodesToReplicas": [[1, 2], [10, 7], [10, 3]]}'),
    ("ladder", '{"nodesToReplicas": [[1, 2], [10]]}'),
    ("ladder", '{"nodesToReplicas": [[1, 2], [10, 4, 9]]}'),
    ("ladder", '{"nodesToReplicas": [[1, 2], [10, -4]]}'),
    ("ladder", '{"nodesToReplicas": [[1.5, 2]]}'),
    ("ladder", '{"nodesToReplicas": [["1", "2"]]}'),
    ("ladder", '{"nodesToReplicas": [[1, 2]], "min": 5}'),
    ("Linear", '{"nodesPerReplica": 2}'),
]


def cases(seed: int) -> list[Json]:
    return [{"name": name, "data": data, "nodes": nodes} for name, data, nodes in (*_seeded(seed), *_odd())]


def _seeded(seed: int) -> Iterator[tuple[str, Json, Cluster]]:
    rng = Random(seed)
    for number in range(SEEDED):
        cluster = CLUSTERS[number % len(CLUSTERS)]
        yield f"seeded-{number:03}", _random_data(rng, cluster), cluster


def _odd() -> Iterator[tuple[str, Json, Cluster]]:
    for number, (key, text) in enumerate(ODD):
        yield f"odd-{number:02}", {key: text}, ODD_CLUSTER
    linear = {"linear": '{"nodesPerReplica": 2}'}
    yield "odd-both-modes", linear | {"ladder": '{"nodesToReplicas": [[1, 2]]}'}, ODD_CLUSTER
    yield "odd-extra-key", linear | {"note": "ours"}, ODD_CLUSTER


def _random_data(rng: Random, cluster: Cluster) -> Json:
    shared = {"includeUnschedulableNodes": rng.random() < 0.7} if rng.random() < 0.5 else {}
    counted = [group for group in cluster if shared.get("includeUnschedulableNodes") or group[2] == "ready"]
    nodes = {"nodes": sum(count for count, _, _ in counted)}
    cores = {"cores": divide_up(sum(count * millicores for count, millicores, _ in counted), 1000)}
    sizes = rng.choice([nodes, cores, nodes | cores, nodes | cores])
    if rng.random() < 0.55:
        return {"linear": json.dumps(shared | _random_linear(rng, sizes))}
    return {"ladder": json.dumps(shared | _random_ladder(rng, sizes))}


def _random_linear(rng: Random, sizes: dict[str, int]) -> Json:
    params: Json = {
        f"{unit}PerReplica": rng.choice([0.1, 0.3, 0.7, 1, 2, 2.5, 3, 4, 16, 256, max(1, size)])
        for unit, size in sizes.items()
    }
    if rng.random() < 0.5:
        params["min"] = rng.randint(0, 6)
    if rng.random() < 0.4:
        params["max"] = rng.choice([0, params.get("min", 1) + rng.randint(0, 30)])
    if rng.random() < 0.5:
        params["preventSinglePointFailure"] = rng.random() < 0.8
    return params


def _random_ladder(rng: Random, sizes: dict[str, int]) -> Json:
    params = {}
    for unit, size in sizes.items():
        steps = rng.sample(sorted({0, 1, 2, 8, 16, 64, 256, 1024, max(0, size - 1), size, size + 1}), rng.randint(1, 6))
        params[f"{unit}ToReplicas"] = [[step, rng.randint(0, 20)] for step in steps]
    return params
