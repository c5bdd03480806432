"""Runs a made-up workload, pod by pod. It shares no code with hpasim's engine, and has limits that the engine lacks."""

import math
import random
from collections import defaultdict
from dataclasses import dataclass, field, replace

from autoscaler import Autoscaler, Usage
from workload import DAY, HOUR, MINUTE, Program, Settings, Workload, fires

# The seconds for which a pod must be Ready before the HPA believes its CPU.
METRIC_WINDOW = 15
RELEASE_TIME = 11 * HOUR
PROXY_REQUEST = 0.1
# The mean seconds of a request on a pod that has more than it can serve.
OVERLOADED_LATENCY = 1.5
CONTENDED_SHARE = 0.02


@dataclass(slots=True, eq=False)
class Pod:
    namespace: str
    name: str
    owner: str
    number: int
    revision: int
    release: int
    settings: Settings
    created: int
    # When its container last started, and when that is Ready.
    started: int
    ready_at: float
    cpu_seconds: float = 0
    restarts: int = 0
    was_killed_for_memory: bool = False


@dataclass
class Requests:
    """Totals over some time. Latency is a mixture of exponential distributions, kept as requests by their mean."""

    count: float = 0
    failed: float = 0
    by_latency: defaultdict[float, float] = field(default_factory=lambda: defaultdict(float))

    def add(self, other: "Requests") -> None:
        self.count += other.count
        self.failed += other.failed
        for mean, count in other.by_latency.items():
            self.by_latency[mean] += count

    def seconds(self) -> float:
        return sum(mean * count for mean, count in self.by_latency.items())

    def faster_than(self, seconds: float) -> float:
        return sum(count * (1 - math.exp(-seconds / mean)) for mean, count in self.by_latency.items())

    def percentile(self, percent: float) -> float:
        low, high = 0.0, 60.0
        while high - low > 1e-4:
            middle = (low + high) / 2
            if self.faster_than(middle) < self.count * percent / 100:
                low = middle
            else:
                high = middle
        return high


@dataclass
class Minute:
    """The state at the end of a minute, and the requests in it. Its pods go on changing."""

    now: int
    settings: Settings
    replicas: int
    desired: int
    pods: list[Pod]
    ready: int
    requests: Requests
    # What each Ready pod serves, and the share of its CPU limit that it uses.
    rate: float
    share_of_limit: float
    program: Program


def mebibytes(pod: Pod, minute: Minute) -> float:
    leaked = minute.program.mebibytes_leaked_an_hour * (minute.now - pod.started) / HOUR
    program = minute.program
    return program.mebibytes_at_start + leaked + program.mebibytes_per_request_a_second * minute.rate


class Running:
    """A workload in the cluster. It begins an hour before time 0, so that it has settled by then."""

    def __init__(self, workload: Workload) -> None:
        self.workload = workload
        self.settings, self.program = workload.settings, workload.program
        self.has_full_nodes = workload.has_full_nodes
        self.autoscaler = Autoscaler(self.settings)
        self.replicas = self.desired = self.settings.min
        self.pods: list[Pod] = []
        self.pods_made = self.revision = self.release = self.ready = 0
        self.noise, self.drift = random.Random(workload.name), 0.0
        self.rate = 0.0
        self.now = -HOUR
        while self.now < 0:
            self.next_minute()

    def deploy(self, change: Settings | Program) -> None:
        if isinstance(change, Program):
            self.program = change
            self.release += 1
            self.revision += 1
            return
        if len({(it.request, it.limit, it.memory_request) for it in (change, self.settings)}) > 1:
            self.revision += 1
        self.settings = change
        self.autoscaler.configure(change)

    def next_minute(self) -> Minute:
        if self.now in self.workload.changes:
            self.deploy(self.workload.changes[self.now])
        elif self.workload.is_released_daily and self.now % DAY == RELEASE_TIME:
            self.deploy(self.program)
        requests = Requests()
        for line, minimum in self.settings.jobs:
            # A job's own pod takes time to start, which is taken to be a minute.
            if fires(line, self.now - MINUTE):
                self.autoscaler.configure(replace(self.settings, min=minimum))
        for _ in range(MINUTE // self.workload.tick):
            self.reconcile()
            usage = self.serve(requests)
            self.now += self.workload.tick
            self.replicas = self.desired = self.autoscaler.sync(self.now, self.replicas, usage)
            if self.workload.is_scaled_by_hand:
                self.replicas = (9, 3, 6)[self.now // 30_000 % 3]
        share_of_limit = (self.program.idle_cores + self.rate * self.program.cpu_per_request) / self.settings.limit
        minute = Minute(
            self.now,
            self.autoscaler.settings,
            self.replicas,
            self.desired,
            self.pods,
            self.ready,
            requests,
            self.rate,
            share_of_limit,
            self.program,
        )
        self.restart_containers(minute)
        return minute

    def reconcile(self) -> None:
        """Scales and rolls out, with a surge of 25% and no pod unavailable. The pods are in the order of their age."""
        if len(self.pods) == self.replicas and self.pods[0].revision == self.revision:
            return
        new = [pod for pod in self.pods if pod.revision == self.revision][: self.replicas]
        still_needed = self.replicas - sum(pod.ready_at <= self.now or self.program.crashes for pod in new)
        old = [pod for pod in self.pods if pod.revision != self.revision][:still_needed]
        while len(new) < self.replicas and len(old) + len(new) < math.ceil(1.25 * self.replicas):
            new.append(self.new_pod(len(new)))
        self.pods = old + new

    def new_pod(self, ordinal: int) -> Pod:
        self.pods_made += 1
        if self.workload.kind == "StatefulSet":
            owner, suffix = self.workload.name, ordinal
        else:
            owner, suffix = f"{self.workload.name}-5f7c{self.revision}", self.pods_made
        # A start that wants more CPU than it gets takes longer.
        slowdown = max(1, self.program.startup_cores / self.cpu_ceiling(self.settings))
        ready_at = math.inf if self.program.crashes else self.now + round(self.program.startup * slowdown)
        names, now = (self.workload.namespace, f"{owner}-{suffix}", owner), self.now
        return Pod(*names, self.pods_made, self.revision, self.release, self.settings, now, now, ready_at)

    def cpu_ceiling(self, settings: Settings) -> float:
        return settings.request if self.has_full_nodes else settings.limit

    def serve(self, requests: Requests) -> Usage:
        """Spreads a tick's load evenly over the Ready pods, and gives what the HPA then measures."""
        now, tick, program = self.now, self.workload.tick, self.program
        # The noise forgets where it was within a few minutes.
        kept = math.exp(-tick / 150)
        self.drift = kept * self.drift + self.noise.gauss(0, self.workload.noise * math.sqrt(1 - kept**2))
        load = self.workload.load(now) * math.exp(self.drift)
        self.ready = len([pod for pod in self.pods if pod.ready_at <= now])
        offered = load / self.ready if self.ready else math.inf
        # During a rollout the old pods are taken to serve as the new ones do.
        cpu_capacity = max(self.cpu_ceiling(self.settings) - program.idle_cores, 1e-6) / program.cpu_per_request
        self.rate = min(offered, cpu_capacity, program.most_requests) if self.ready else 0
        self.count(requests, load * tick, self.rate / offered, self.rate / cpu_capacity)

        usage, serving = Usage(), round(program.idle_cores + self.rate * program.cpu_per_request, 3)
        for pod in self.pods:
            cores = serving
            if now < pod.ready_at + MINUTE:
                cores = (serving if pod.ready_at <= now else program.idle_cores) + program.startup_cores
                cores = min(cores, self.cpu_ceiling(pod.settings))
            pod.cpu_seconds += cores * tick
            if pod.ready_at + METRIC_WINDOW <= now:
                usage.pods += 1
                usage.cores += cores
                usage.requested += pod.settings.request
            else:
                usage.other_pods += 1
                usage.other_requested += pod.settings.request
        if self.workload.has_proxy:
            usage.cores *= 1.1
            usage.requested += PROXY_REQUEST * usage.pods
            usage.other_requested += PROXY_REQUEST * usage.other_pods
        return usage

    def count(self, requests: Requests, count: float, served_share: float, busy_share: float) -> None:
        program = self.program
        error_share = 0.5 if self.now in self.workload.dependency_outage else program.error_share
        requests.count += count
        requests.failed += count * (1 - served_share * (1 - error_share))
        # Requests share the CPU, so each takes longer as that fills. A pool of workers shows nothing until it is full.
        latency = program.wait + program.cpu_per_request / max(1 - busy_share, 0.02)
        if served_share < 1:
            latency = OVERLOADED_LATENCY
        if program.contended_at < math.inf:
            contended = latency + 0.1 * (self.rate / program.contended_at) ** 3
            requests.by_latency[round(contended, 3)] += count * CONTENDED_SHARE
            count *= 1 - CONTENDED_SHARE
        requests.by_latency[round(latency, 4)] += count

    def restart_containers(self, minute: Minute) -> None:
        if self.program.crashes:
            for pod in self.pods:
                if self.now - pod.started >= 5 * MINUTE:
                    pod.started, pod.restarts = self.now, pod.restarts + 1
        elif self.now % (10 * MINUTE) == 0:
            # Pods fill their memory one after another, never all at once.
            pod = min(self.pods, key=lambda it: it.started)
            if mebibytes(pod, minute) > pod.settings.memory_limit:
                pod.started, pod.restarts, pod.was_killed_for_memory = self.now, pod.restarts + 1, True
                pod.ready_at = self.now + self.program.startup
