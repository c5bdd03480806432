"""Services with ordinary traits that make advice go wrong. On most, 250 requests a second use a core."""

import math
from dataclasses import replace

from workload import DAY, HISTORY, HOUR, MINUTE, WEEK, Bounds, Program, Settings, Workload, daily

SALE = 2 * DAY + 13 * HOUR
LOW_TARGET = Settings(3, 30, 20)
HIGH_MINIMUM = Settings(8, 30, 60)
# A pod at LOW_TARGET serves 45 requests a second.
POOL = Program(most_requests=75)
QUEUES = Program(cpu_per_request=0.02, wait=0)
QUIET = daily(300)


def weekly_sale(now: int) -> float:
    """Each Wednesday, for three hours, with a quarter of an hour at each end to rise and fall."""
    return QUIET(now) + 2000 * min(1, max(0, 1.5 * HOUR - abs(now % WEEK - SALE)) / (15 * MINUTE))


def rush_at_nine(now: int) -> float:
    """On weekdays it rises in half a minute, holds for twenty, and dies away."""
    since = now % DAY - 9 * HOUR
    if since < 0 or now % WEEK >= 5 * DAY:
        return 300
    return 300 + 1750 * min(1, (since + 15) / 30) * math.exp(min(0, 20 * MINUTE - since) / 600)


WASTEFUL = [
    Workload("high-minimum", daily(275), Settings(10, 20, 60), is_released_daily=True),
    Workload("low-target", daily(400), Settings(2, 30, 20)),
]

HIDDEN_CEILING = [
    Workload("pool", daily(350), LOW_TARGET, POOL, is_released_daily=True),
    # Its quiet nights show that its CPU is load, so that advice can raise it.
    Workload("pool-uncounted", daily(350, night=0.03), LOW_TARGET, POOL, counted_by=None),
    Workload(
        "one-thread",
        daily(700),
        Settings(3, 20, 30, request=2, limit=4),
        Program(most_requests=245),
        Bounds(keep="requests"),
    ),
    Workload(
        "idle-pool",
        daily(100),
        Settings(6, 30, 60, request=2, limit=4),
        Program(idle_cores=0.3, most_requests=30),
        counted_by=None,
    ),
]

SLOW_WITH_LOAD = [
    Workload("queues", daily(130), Settings(3, 30, 40, limit=1), QUEUES),
    Workload("long-tail", daily(350), LOW_TARGET, Program(wait=0.02, contended_at=35)),
]

CPU_THAT_IS_NO_LOAD = [
    Workload("idle", daily(40), Settings(3, 30, 60, request=2, limit=4), Program(idle_cores=0.3), counted_by=None),
    Workload(
        "jvm",
        daily(250),
        Settings(4, 20, 60, request=2, limit=3),
        Program(startup=90, startup_cores=2.5),
        is_released_daily=True,
        tick=15,
    ),
]

BADLY_RECORDED = [
    Workload("quarter-scraped", daily(1100), HIGH_MINIMUM, counted_by=None, is_scraped=lambda _, pod: pod % 4 == 0),
    Workload("mostly-scraped", daily(900), HIGH_MINIMUM, counted_by=None, is_scraped=lambda _, pod: pod % 10 < 7),
    Workload(
        "gaps-at-the-peak",
        lambda now: weekly_sale(now % DAY + 2 * DAY),
        Settings(4, 30, 60),
        counted_by=None,
        is_scraped=lambda now, _: not 11.5 * HOUR <= now % DAY <= 14.5 * HOUR,
    ),
    Workload(
        "sale-unrecorded", weekly_sale, Settings(6, 40, 60), prometheus_outage=range(SALE - 2 * HOUR, SALE + 2 * HOUR)
    ),
    Workload("sale-then-change", weekly_sale, Settings(6, 40, 60), changes={6 * DAY: Settings(6, 45, 60)}, tick=15),
]

BOUNDED = [
    Workload(
        "guaranteed",
        daily(150),
        Settings(3, 12, 60, request=2),
        Program(startup=90, startup_cores=1.9),
        Bounds(is_guaranteed=True, zones=3),
        is_released_daily=True,
        tick=15,
    ),
    Workload("budget", daily(125), HIGH_MINIMUM, bounds=Bounds(min_available=6)),
    Workload("kept", daily(125), Settings(5, 30, 60), bounds=Bounds(keep="min,requests")),
    Workload("limit-range", daily(125), Settings(4, 20, 60), bounds=Bounds(limit_range=(0.3, 4)), namespace="limited"),
    Workload("quota", daily(400), Settings(3, 12, 20), bounds=Bounds(quota=(20, 30)), namespace="capped"),
]

BROKEN_BY_A_CHANGE = [
    Workload("raised-target", daily(350), LOW_TARGET, POOL, changes={5 * DAY: replace(LOW_TARGET, target=72)}),
    Workload(
        "cut-request",
        daily(80),
        Settings(3, 30, 30, request=1.5, limit=2),
        QUEUES,
        changes={5 * DAY: Settings(3, 30, 80, request=0.5, limit=2)},
        has_full_nodes=True,
    ),
    Workload(
        "out-of-memory",
        daily(350),
        LOW_TARGET,
        Program(mebibytes_per_request_a_second=8),
        changes={5 * DAY: replace(LOW_TARGET, target=60)},
        counted_by=None,
    ),
]

# The first two had a harmless change of their maximum, days before their trouble.
TROUBLED_OTHERWISE = [
    Workload(
        "bad-release",
        daily(250),
        Settings(4, 20, 60),
        changes={2 * DAY: Settings(4, 24, 60), 6 * DAY + 11 * HOUR: Program(error_share=0.03, wait=0.08)},
        is_released_daily=True,
    ),
    Workload(
        "dependency-outage",
        daily(250),
        Settings(6, 20, 60),
        Program(error_share=0.004),
        changes={3 * DAY: Settings(6, 24, 60)},
        dependency_outage=range(5 * DAY + 13 * HOUR, 5 * DAY + 14 * HOUR),
    ),
    Workload(
        "dearer-release", daily(300), Settings(5, 20, 60), changes={7 * DAY + 17 * HOUR: Program(cpu_per_request=0.008)}
    ),
]

CRASHING = Workload(
    "crashing", daily(375), Settings(6, 20, 60), changes={HISTORY - 30 * HOUR: Program(crashes=True)}, counted_by=None
)
RUSHED = Workload("rush", rush_at_nine, Settings(3, 40, 60, request=0.5, limit=1), Program(startup=60), tick=15)
FINE = Workload("fine", daily(500), Settings(2, 15, 82, request=0.5, limit=1), is_released_daily=True)

HEALTHY = [*WASTEFUL, *HIDDEN_CEILING, *SLOW_WITH_LOAD, *CPU_THAT_IS_NO_LOAD, *BADLY_RECORDED, *BOUNDED, FINE]
WORKLOADS = [*HEALTHY, *BROKEN_BY_A_CHANGE, *TROUBLED_OTHERWISE, CRASHING, RUSHED]
