"""A cluster with a pool that CPU binds, one that memory binds, and one in which no request may fall."""

from dataclasses import replace

from nodes import PoolSpec
from workload import Bounds, Program, Settings, Workload, daily

POOLS = [
    PoolSpec("compute", "karpenter", cores=3.92, mebibytes=14_000, price=0.2),
    PoolSpec("memory", "group", cores=7.91, mebibytes=14_000, price=0.35),
    PoolSpec("tight", "group", cores=7.91, mebibytes=14_000, price=0.3),
]

LARGE = Settings(4, 40, 50, request=0.5, limit=1, memory_request=3072, memory_limit=4096)
LEAN = Program(mebibytes_at_start=1100)
FULL = Program(mebibytes_at_start=2700)

WORKLOADS = [
    Workload("api", daily(1500), Settings(10, 60, 35, request=1, limit=2), pool="compute"),
    Workload("web", daily(900), Settings(12, 40, 50, request=0.5, limit=1), pool="compute"),
    Workload("batch", daily(100), Settings(3, 3, 50, request=1, limit=2), pool="compute", has_hpa=False),
    Workload("catalog", daily(1000), LARGE, LEAN, pool="memory"),
    Workload("profiles", daily(700), LARGE, LEAN, pool="memory"),
    # Its memory rises until each day's release.
    Workload(
        "leaky", daily(200), LARGE, replace(LEAN, mebibytes_leaked_an_hour=20), pool="memory", is_released_daily=True
    ),
    # Its pods are idle, but each needs its memory, and its owners need twelve.
    Workload("cache", daily(100), replace(LARGE, min=12, request=1, limit=2), FULL, Bounds(keep="min"), pool="tight"),
    # A step would save a few hundred millicores.
    Workload("tiny", daily(20), Settings(6, 10, 50, request=0.1, limit=0.5, memory_request=384), pool="tight"),
]
