"""Pods that start and stop at once and share a request rate evenly, measured with no lag."""

from random import Random

from demand import demand
from vocabulary import SYNC_PERIOD, Json, Observation, Pod, divide_up, metric_body, milli


class Ideal:
    def __init__(self, spec: Json, rng: Random, steps: int) -> None:
        self.millicores, self.cpu_ms_per_request = rng.choice([(200, 2), (250, 5), (500, 10), (1000, 20), (100, 1)])
        target = metric_body(spec["metrics"][0])["target"]
        if target["type"] == "Utilization":
            rate_per_pod = self.millicores * target["averageUtilization"] / 100 / self.cpu_ms_per_request
        else:
            rate_per_pod = milli(target["averageValue"]) / 1000
        needs = demand(rng, spec["maxReplicas"], steps)
        self.rates: list[int] = [round(rate_per_pod * need * rng.uniform(0.97, 1.03)) for need in needs][:steps]
        self.replicas = rng.randint(max(1, spec["minReplicas"]), spec["maxReplicas"])
        self.first_replicas = self.replicas
        self.started = 0

    def advance(self, step: int, now: int) -> Observation:
        if step == 0:
            self.started = now - 2000
        rate, sharers = self.rates[step], max(self.replicas, 1)
        cpu = divide_up(rate * self.cpu_ms_per_request, sharers)
        pod: Pod = {
            "phase": "Running",
            "requests": {"app": {"cpu": f"{self.millicores}m"}},
            "startTime": self.started,
            "ready": "True",
            "readySince": self.started,
            "custom": {"rps": f"{divide_up(rate * 1000, sharers)}m"},
            "sample": {"time": now, "window": 0, "usage": {"app": {"cpu": f"{cpu}m"}}},
        }
        return {
            "statusReplicas": self.replicas,
            "pods": {f"p{i}": pod for i in range(self.replicas)},
            "object": {"hits": str(rate)},
            "external": {"queue": [str(rate)]},
        }

    def scenario(self, hpa: Json, version: str) -> Json:
        """The hpasim scenario that describes this workload."""
        return {
            "version": 1,
            "duration": SYNC_PERIOD * len(self.rates),
            "manifests": [hpa],
            "pipeline": "ideal",
            "controller": {"kubernetesVersion": version},
            "load": {"shapes": [{"points": [[SYNC_PERIOD * step, rate] for step, rate in enumerate(self.rates)]}]},
            "workload": {
                "replicas": self.first_replicas,
                "requests": {"cpu": f"{self.millicores}m"},
                "cpuPerRequest": f"{self.cpu_ms_per_request}ms",
                "cpuCeiling": "unlimited",
                "startup": {"pending": "0s", "ready": "0s"},
            },
        }
