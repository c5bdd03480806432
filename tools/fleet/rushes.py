"""Services whose load jumps: at times that repeat, and at times that do not."""

import math
import random
from collections.abc import Callable, Iterable
from dataclasses import replace

from workload import DAY, HOUR, MINUTE, Program, Settings, Workload

DAYS = range(30)
# The pods hold about 700 requests a second, and take a minute to start.
QUIET = Workload("quiet", lambda now: 300, Settings(3, 40, 60, request=0.5, limit=1), Program(startup=60), tick=15)


def rushes(name: str, times: Iterable[float], minutes: int = 20, height: float = 1750) -> Callable[[int], float]:
    """Each rises in half a minute, holds for `minutes`, and dies away. Their heights differ by up to a fifth."""
    draws = random.Random(name)
    by_hour: dict[int, list[tuple[float, float]]] = {}
    for time in times:
        rush = (time, height * draws.uniform(0.9, 1.1))
        for hour in range(int(time // HOUR), int(time // HOUR) + 3):
            by_hour.setdefault(hour, []).append(rush)

    def share(since: float) -> float:
        return min(1, (since + 15) / 30) * math.exp(min(0, minutes * MINUTE - since) / (30 * minutes))

    return lambda now: 300 + sum(own * share(now - time) for time, own in by_hour.get(now // HOUR, []) if time <= now)


def rushed(name: str, times: Iterable[float], minutes: int = 20) -> Workload:
    return replace(QUIET, name=name, load=rushes(name, times, minutes))


LATENESS, CHANCE = random.Random("late"), random.Random("chance")
REPEATING = [
    # Not on Tuesdays, since the advice is applied as one begins, after its window would have opened.
    rushed("midnight", (day * DAY for day in DAYS if day % 7 != 1)),
    rushed("weekend", (day * DAY + 19.5 * HOUR for day in DAYS if day % 7 >= 5)),
    rushed("unpunctual", (day * DAY + 12 * HOUR + LATENESS.uniform(-4, 4) * MINUTE for day in DAYS)),
    rushed("hourly", (day * DAY + hour * HOUR for day in DAYS for hour in range(8, 18)), minutes=10),
    replace(
        rushed("slow-start", (day * DAY + hour * HOUR for day in DAYS for hour in (7.25, 18))),
        program=Program(startup=240, startup_cores=0.6),
    ),
]
BY_CHANCE = rushed("chance", (CHANCE.uniform(0, len(DAYS) * DAY) for _ in range(2 * len(DAYS))))
