"""The README's example fleet, which has a workload for each verdict."""

import random
from collections.abc import Callable
from dataclasses import replace
from functools import cache

from workload import DAY, HOUR, MINUTE, Program, Settings, Workload, daily

PROGRAM = Program(cpu_per_request=0.005, idle_cores=0.01, startup=45)
SLOW_SCALE_DOWN = {"scaleDown": {"stabilizationWindowSeconds": 1800}}
PAYMENTS = Settings(2, 20, 40, request=0.5, limit=1)


def in_steps(load: Callable[[int], float]) -> Callable[[int], float]:
    """Holds a noisy load for five minutes at a time. A store keeps only changes, so the example stays small."""

    @cache
    def step(start: int) -> float:
        return round(load(start) * random.Random(start).gauss(1, 0.015))

    return lambda now: step(now - now % (5 * MINUTE))


WORKLOADS = [
    replace(it, load=in_steps(it.load), noise=0, tick=15, prometheus_outage=range(DAY + HOUR, DAY + HOUR + 1200))
    for it in (
        # Its minimum is far above its need.
        Workload("cart", daily(300), Settings(12, 20, 60, request=0.5, limit=1), PROGRAM, counted_by="linkerd"),
        # Its maximum is too low for its afternoons.
        Workload("checkout", daily(1000), Settings(2, 4, 70, request=0.5, limit=1), PROGRAM, counted_by="nginx"),
        # Its target was raised beyond what its pool of workers can take.
        Workload(
            "payments",
            daily(240),
            PAYMENTS,
            replace(PROGRAM, most_requests=60),
            changes={6 * DAY + 9 * HOUR: replace(PAYMENTS, target=75)},
        ),
        Workload(
            "reports",
            daily(400),
            Settings(2, 20, 60, request=0.5, limit=1),
            PROGRAM,
            counted_by="otel",
            is_scaled_by_hand=True,
        ),
        # Its target is far too low.
        Workload("search", daily(400), Settings(2, 40, 35, 0.5, 1, SLOW_SCALE_DOWN), PROGRAM, has_proxy=True),
        Workload(
            "sessions",
            daily(16),
            Settings(2, 6, 70, request=0.1, limit=0.5),
            PROGRAM,
            kind="StatefulSet",
            counted_by=None,
        ),
        Workload(
            "thumbnails",
            daily(100),
            Settings(2, 10, 70, request=0.5, limit=1),
            replace(PROGRAM, mebibytes_leaked_an_hour=65),
            counted_by=None,
        ),
        # Its pods' names begin as those of `cart` do.
        Workload(
            "cart-db", daily(400), Settings(2, 2, 60, request=2, limit=4), PROGRAM, counted_by=None, has_hpa=False
        ),
    )
]
