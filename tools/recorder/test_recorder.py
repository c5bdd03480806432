"""The scripted workloads still give what the committed recordings hold. No Kubernetes is needed."""

import unittest
from pathlib import Path

import recordings
from cases import Case, Sync, repeated_cases, seeded_cases
from vocabulary import SYNC_PERIOD, Json

RECORDINGS = Path(__file__).resolve().parents[2] / "tests/recordings"
# The seed and the number of messy cases that each release was recorded with.
SEED = "a"
MESSY = {30: 40, 32: 50, 33: 30, 34: 160}
START = 1_800_000_000


def with_defaults(manifest: Json) -> Json:
    cpu = {"name": "cpu", "target": {"type": "Utilization", "averageUtilization": 80}}
    return {"minReplicas": 1, "metrics": [{"type": "Resource", "resource": cpu}], **manifest["spec"]}


def seeded_case(name: str, steps: int) -> Case:
    _, minor, number = name.split("-")
    count = int(number) + 1
    messy = min(count, MESSY[int(minor)])
    return list(seeded_cases(int(minor), messy, count - messy, SEED, steps, with_defaults))[-1]


def play(case: Case, times: list[float], replicas_after: list[int]) -> None:
    """Stands in for the controller, with decisions that are already known."""
    for step, (time, replicas) in enumerate(zip(times, replicas_after, strict=True)):
        seen = case.workload.advance(step, START - SYNC_PERIOD + step * SYNC_PERIOD)
        case.syncs.append(Sync(START + time, case.workload.replicas, seen, replicas, {}))
        case.workload.replicas = replicas


def observations(case: Json) -> list[Json]:
    return [{key: value for key, value in sync.items() if key != "expected"} for sync in case["syncs"]]


class RecorderTest(unittest.TestCase):
    def test_the_seed_gives_the_recorded_manifests_and_first_observations(self) -> None:
        for recorded in recordings.read(RECORDINGS / "random.jsonl.gz")[::7]:
            case = seeded_case(recorded["name"], len(recorded["syncs"]))
            self.assertEqual(case.manifest, recorded["hpa"])
            first = recorded["syncs"][0]
            play(case, [first["time"]], [first["expected"]["replicas"]])
            made = recordings.decisions(case, recorded["kubernetesVersion"])["syncs"][0]
            for key in ("specReplicas", "statusReplicas", "object", "external"):
                self.assertEqual(made.get(key), first.get(key), f"{key} of {case.name}")

    def test_ideal_cases_give_the_recorded_closed_loops(self) -> None:
        for recorded in recordings.read(RECORDINGS / "closed-loop.jsonl.gz")[::5]:
            case = seeded_case(recorded["name"], len(recorded["replicas"]))
            play(case, [step * SYNC_PERIOD for step in range(case.steps)], recorded["replicas"])
            version = recorded["scenario"]["controller"]["kubernetesVersion"]
            self.assertEqual(recordings.closed_loop(case, version), recorded)
            case.syncs[3].time -= 0.002
            self.assertIsNone(recordings.closed_loop(case, version), "a sync came early")

    def test_a_repeated_case_shows_the_same_observations(self) -> None:
        for recorded in recordings.read(RECORDINGS / "random.jsonl.gz")[::20]:
            (case,) = repeated_cases([recorded], None, with_defaults)
            play(case, [sync["time"] for sync in recorded["syncs"]], [1] * case.steps)
            self.assertEqual(observations(recordings.decisions(case, "1.34")), observations(recorded))
