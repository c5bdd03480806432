"""Running workloads, their Prometheus and their manifests: what an SRE audits, and applies advice to."""

import copy
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from autoscaler import number
from cluster import Minute, Pod, Requests, Running
from exporters import Exporter, write
from manifests import manifests
from nodes import Pool, PoolSpec
from server import Prometheus, ask
from workload import MINUTE, WEEK, Json, Settings, Workload


@dataclass
class Outcome:
    """What some time cost, and what its requests met."""

    core_hours: float = 0
    pod_hours: float = 0
    requests: Requests = field(default_factory=Requests)

    def add(self, minute: Minute) -> None:
        self.core_hours += sum(pod.settings.request for pod in minute.pods) / 60
        self.pod_hours += len(minute.pods) / 60
        self.requests.add(minute.requests)

    @property
    def failed_percent(self) -> float:
        return 100 * self.requests.failed / self.requests.count

    @property
    def mean_latency(self) -> float:
        return self.requests.seconds() / self.requests.count

    @property
    def p99_latency(self) -> float:
        return self.requests.percentile(99)


def mebibytes(quantity: str) -> int:
    return int(quantity[:-2]) * {"Mi": 1, "Gi": 1024}[quantity[-2:]]


class World:
    def __init__(self, hpasim: str, folder: Path, workloads: list[Workload], pools: Sequence[PoolSpec] = ()) -> None:
        self.hpasim, self.folder, self.prometheus = hpasim, folder, Prometheus(folder)
        self.running = {it.name: Running(it) for it in workloads}
        self.exporters = {name: Exporter(it) for name, it in self.running.items()}
        self.pools = {spec.name: Pool(spec) for spec in pools}
        self.now = 0
        self.answer: Json = {}

    def play(self, seconds: int) -> dict[str, Outcome]:
        """Lets time pass, with Prometheus recording."""
        self.now += seconds
        outcomes = {name: Outcome() for name in self.running}
        pods: dict[str, list[list[Pod]]] = {name: [[] for _ in range(seconds // MINUTE)] for name in self.pools}
        with self.prometheus.adding() as out:
            for name, exporter in self.exporters.items():
                minutes, series = exporter.record(self.now)
                write(out, series)
                for minute in minutes:
                    outcomes[name].add(minute)
                for of_pool, minute in zip(pods.get(exporter.workload.pool, []), minutes, strict=False):
                    of_pool += minute.pods
            for name, pool in self.pools.items():
                write(out, pool.record(self.now - seconds, pods[name]))
        return outcomes

    def bill_of_the_next_week(self, name: str, settings: dict[str, Settings]) -> float:
        """Gives that of one pool, with the settings of some workloads changed, and leaves the world as it is."""
        pool, running = copy.deepcopy(
            (self.pools[name], [it for it in self.running.values() if it.workload.pool == name])
        )
        for it in running:
            it.deploy(settings.get(it.workload.name, it.settings))
        pool.node_minutes = 0
        for _ in range(WEEK // MINUTE):
            pool.follow([pod for it in running for pod in it.next_minute().pods])
        return pool.spec.price * pool.node_minutes / 60

    def week_after(self, name: str, settings: Settings, on_full_nodes: bool = False) -> Outcome:
        """Gives what the next week would bring with these settings, and leaves the world as it is."""
        running, outcome = copy.deepcopy(self.running[name]), Outcome()
        running.has_full_nodes |= on_full_nodes
        running.deploy(settings)
        while running.now < self.now + WEEK:
            outcome.add(running.next_minute())
        return outcome

    def audit(self, seconds: int, *flags: str) -> dict[str, Json]:
        """Audits the last seconds, always into the same folder, and gives each workload's row."""
        (self.folder / "k8s").mkdir(exist_ok=True)
        for name, running in self.running.items():
            (self.folder / f"k8s/{name}.yaml").write_text(manifests(running.workload, running.settings))
        start = max(0, self.now - seconds)
        self.answer = self.prometheus.audit(self.hpasim, start, self.now, "-f", "k8s", "-o", "audit", *flags)
        return {row["name"]: row for row in self.answer["workloads"]}

    def advised(self, row: Json) -> Settings:
        """Gives the settings that follow from merging a row's advice."""
        today, advice = self.running[row["name"]].settings, row["set"]
        if not advice:
            return today
        files = ["-f", f"k8s/{row['name']}.yaml", "-f", f"audit/{row['folder']}/hpa.yaml"]
        spec = ask(self.hpasim, self.folder, "check", *files)["hpas"][0]
        jobs, schedule = today.jobs, self.folder / f"audit/{row['folder']}/schedule.yaml"
        if schedule.exists():
            found = re.findall(r'schedule: "(.*?)".*?"minReplicas":(\d+)', schedule.read_text(), re.DOTALL)
            jobs = tuple((line, int(minimum)) for line, minimum in found)
        return replace(
            today,
            jobs=jobs,
            min=spec["minReplicas"],
            max=spec["maxReplicas"],
            target=spec["metrics"][0]["resource"]["target"]["averageUtilization"],
            behavior=spec.get("behavior"),
            request=number(advice.get("workload.requests.cpu", today.request)),
            limit=number(advice.get("workload.limits.cpu", today.limit)),
            memory_request=mebibytes(advice.get("workload.requests.memory", f"{today.memory_request}Mi")),
        )
