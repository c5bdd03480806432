"""A hundred different workloads in ten namespaces and three pools, on which the audit's speed is measured."""

import math
import random
from collections.abc import Callable
from dataclasses import replace

from nodes import PoolSpec
from rushes import rushes
from workload import DAY, HOUR, Bounds, Program, Settings, Workload, daily

SECONDS = 14 * DAY
POOLS = [
    PoolSpec("compute", "karpenter", cores=7.91, mebibytes=14_000, price=0.35),
    PoolSpec("general", "karpenter", cores=7.91, mebibytes=30_000, price=0.4),
    PoolSpec("legacy", "group", cores=15.89, mebibytes=30_000, price=0.7),
]


def drawn_load(draws: random.Random, name: str, peak: float) -> Callable[[int], float]:
    """A daily wave with quieter weekends. One in ten has a rush at the same time of each day."""
    wave, shift, weekend = daily(peak, draws.uniform(0.15, 0.6)), draws.randrange(-4, 7) * HOUR, draws.uniform(0.6, 1)
    starts = range(draws.randrange(6, 22) * HOUR, SECONDS, DAY) if draws.random() < 0.1 else ()
    rush = rushes(name, starts, height=1.5 * peak)

    def load(now: int) -> float:
        weekday = 1 - (1 - weekend) * math.cos(math.pi * (now / DAY - 6) / 7) ** 8
        return wave(now - shift) * weekday + rush(now) - rush(-DAY)

    return load


def drawn_workload(number: int) -> Workload:
    name, draws = f"service-{number}", random.Random(number)
    request, target = draws.choice((0.25, 0.5, 1, 2)), draws.randrange(30, 80, 5)
    program = Program(
        cpu_per_request=draws.uniform(0.002, 0.02),
        wait=draws.uniform(0.01, 0.1),
        idle_cores=request * draws.uniform(0.01, 0.08),
        startup=draws.choice((15, 30, 45, 60, 120)),
        startup_cores=draws.choice((0, 0, 0, request / 2)),
        mebibytes_at_start=draws.uniform(100, 450),
    )
    peak_pods = math.exp(draws.uniform(math.log(2), math.log(40)))
    window = draws.choice((None, None, None, 120, 900))
    settings = Settings(
        min=max(2, round(peak_pods * draws.choice((0.1, 0.3, 0.5, 1.2)))),
        max=math.ceil(peak_pods * draws.choice((1.5, 2, 3, 4))),
        target=target,
        request=request,
        limit=2 * request,
        behavior={"scaleDown": {"stabilizationWindowSeconds": window}} if window else None,
        memory_request=draws.choice((512, 1024, 2048)),
        memory_limit=2048,
    )
    peak = peak_pods * (request * target / 100 - program.idle_cores) / program.cpu_per_request
    return Workload(
        name,
        drawn_load(draws, name, peak),
        settings,
        program,
        Bounds(min_available=draws.choice((0, 1))),
        changes={3 * DAY: replace(settings, target=target - 5)} if draws.random() < 0.1 else {},
        namespace=f"team-{number // 10}",
        kind="StatefulSet" if draws.random() < 0.05 else "Deployment",
        pool=draws.choice(POOLS).name,
        has_proxy=draws.random() < 0.3,
        is_released_daily=draws.random() < 0.2,
        tick=15,
        noise=draws.uniform(0.01, 0.06),
        counted_by=draws.choice(("istio", "istio", "istio", "nginx", "linkerd", None)),
    )


WORKLOADS = [drawn_workload(number) for number in range(100)]
