"""The workload, CPA and KEDA cases are still those that the committed recordings hold."""

import json
import unittest
from collections.abc import Iterable

import cpa_cases
import keda_hpa_cases
import keda_run_cases
import recordings
import workload_cases
from test_recorder import RECORDINGS
from vocabulary import Json

SEED = 1
ANSWERS = ("observed", "replicas", "hpa", "refused")


def inputs(recorded: Json) -> Json:
    # A KEDA run starts at whatever time it is recorded.
    recorded.get("scenario", {}).pop("start", None)
    return {key: value for key, value in recorded.items() if key not in ANSWERS}


class CaseInputsTest(unittest.TestCase):
    def assert_recorded_from(self, file: str, count: int, cases: Iterable[Json]) -> None:
        made: dict[str, str] = {}
        for case in cases:
            self.assertNotIn(case["name"], made, "a name is a namespace, so it must be unique")
            # As text, the order of keys counts and 1 is not 1.0.
            made[case["name"]] = json.dumps(case)
        recorded = recordings.read(RECORDINGS / file)
        self.assertEqual(len(recorded), count)
        for case in recorded:
            with self.subTest(case["name"]):
                self.assertEqual(made[case["name"]], json.dumps(inputs(case)))

    def test_the_workload_cases_give_the_recorded_scenarios(self) -> None:
        self.assert_recorded_from("deployments.jsonl.gz", 79, workload_cases.cases(SEED))

    def test_the_cpa_cases_give_the_recorded_data_and_nodes(self) -> None:
        self.assert_recorded_from("cpa.jsonl.gz", 148, cpa_cases.cases(SEED))

    def test_the_keda_cases_give_the_recorded_scaled_objects_and_scenarios(self) -> None:
        self.assert_recorded_from("keda.jsonl.gz", 79, [*keda_hpa_cases.cases(), *keda_run_cases.cases()])
