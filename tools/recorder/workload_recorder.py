"""Records the real Deployment, ReplicaSet and StatefulSet controllers."""

import time

from real_api import ControlPlane
from stage import Stage, announce
from vocabulary import Json

# This spreads the cases' events over each second, so that none waits for another.
STAGGER_SECONDS = 0.43


def record(plane: ControlPlane, cases: list[Json]) -> list[Json]:
    plane.start_controllers("deployment", "replicaset", "statefulset")
    stage = Stage(plane)
    plane.supervisor.side_by_side(stage.prepare, cases, threads=8)
    starts = {case["name"]: time.time() + 3 + STAGGER_SECONDS * place for place, case in enumerate(cases)}
    announce(cases, max(starts.values()))

    def observe(case: Json) -> Json:
        return case | {"observed": stage.play(case, starts[case["name"]], stage.replicas_and_pods, sample_at=0.5)}

    return plane.supervisor.side_by_side(observe, cases)
