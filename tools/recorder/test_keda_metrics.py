"""The metrics source shows KEDA what a scenario says."""

import unittest

from keda_metrics import reading

SCENARIO = {
    "load": {"shapes": [{"points": [[0, 0], [18, 35]]}]},
    "metrics": {"b": {"scale": 2}},
    "events": [
        {"at": 20, "setReplicas": 4},
        {"at": 30, "metricsOutage": {"for": 10, "metric": "b"}},
        {"at": 50, "metricsOutage": {"for": 10}},
    ],
}


def readings(second: float) -> list[float | None]:
    return [reading(SCENARIO, trigger, second) for trigger in ("a", "b")]


class KedaMetricsTest(unittest.TestCase):
    def test_the_load_steps_at_each_point_and_is_scaled_by_trigger(self) -> None:
        self.assertEqual(readings(17.9), [0, 0])
        self.assertEqual(readings(18), [35, 70])

    def test_an_outage_hides_the_trigger_that_it_names_or_else_all(self) -> None:
        self.assertEqual(readings(30), [35, None])
        self.assertEqual(readings(40), [35, 70])
        self.assertEqual(readings(59.9), [None, None])
