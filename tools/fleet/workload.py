"""What a made-up workload is: its load, its program, its settings and what is recorded of it."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

MINUTE = 60
HOUR = 3600
DAY = 86_400
WEEK = 7 * DAY
# Times are seconds since this Monday, 2026-05-04T00:00:00Z.
START = 1_777_852_800
# The length of the history that a first audit reads.
HISTORY = 8 * DAY

Json = dict[str, Any]


@dataclass(frozen=True)
class Settings:
    """What advice can change. The request and the limit are in cores."""

    min: int
    max: int
    target: int
    request: float = 1
    limit: float = 2
    behavior: Json | None = None
    # The cron line of each CronJob, and the minimum that it patches into the HPA.
    jobs: tuple[tuple[str, int], ...] = ()
    # In MiB.
    memory_request: int = 512
    memory_limit: int = 1024


@dataclass(frozen=True)
class Program:
    """How a release behaves. No manifest and no series states any of this."""

    cpu_per_request: float = 0.004
    # The seconds that a request waits for other services.
    wait: float = 0.04
    idle_cores: float = 0.02
    # The most requests a second that a pod's threads or workers take, whatever CPU it has.
    most_requests: float = math.inf
    startup: int = 30
    # A new pod uses these cores besides, until a minute after it is Ready.
    startup_cores: float = 0
    # One request in fifty waits for a lock: 0.1 s at this many requests a second, and with the cube of that rate.
    contended_at: float = math.inf
    # The share of requests that fail at any load.
    error_share: float = 0
    mebibytes_at_start: float = 300
    mebibytes_per_request_a_second: float = 0
    mebibytes_leaked_an_hour: float = 0
    crashes: bool = False


@dataclass(frozen=True)
class Bounds:
    """What the owners' manifests demand."""

    is_guaranteed: bool = False
    zones: int = 0
    min_available: int = 0
    keep: str = ""
    # A LimitRange's least request, and its largest ratio of limit to request.
    limit_range: tuple[float, float] | None = None
    # A ResourceQuota's pods and cores of limits.
    quota: tuple[int, float] | None = None


@dataclass(frozen=True)
class Workload:
    name: str
    # Requests a second, by the time.
    load: Callable[[int], float]
    settings: Settings
    program: Program = field(default_factory=Program)
    bounds: Bounds = field(default_factory=Bounds)
    # What is deployed later, by the time.
    changes: Mapping[int, Settings | Program] = field(default_factory=dict)
    namespace: str = "shop"
    kind: Literal["Deployment", "StatefulSet"] = "Deployment"
    # The name of the pool of nodes that it runs in, if the world has nodes.
    pool: str = ""
    # A native sidecar that requests 100m, and uses a tenth of the application's CPU.
    has_proxy: bool = False
    has_hpa: bool = True
    is_scaled_by_hand: bool = False
    is_released_daily: bool = False
    # The seconds between two steps, each with a sync of the HPA. Only a quick load or a busy start needs the real 15.
    tick: int = MINUTE
    # The share by which the load wanders from minute to minute.
    noise: float = 0.02
    # On full nodes a pod gets only the CPU that it requests.
    has_full_nodes: bool = False
    # Half of the requests fail in these seconds, since another service is down.
    dependency_outage: range = range(0)
    counted_by: Literal["istio", "linkerd", "nginx", "otel"] | None = "istio"
    # Nothing is recorded in these seconds.
    prometheus_outage: range = range(0)
    # Whether cAdvisor's series are recorded, by the time and the pod's number.
    is_scraped: Callable[[int, int], bool] = lambda now, number: True


def fires(line: str, now: int) -> bool:
    """Reads numbers, ranges and lists for the minute, the hour and the weekday, in UTC."""
    minutes, hours, _, _, weekdays = line.split()

    def has(field: str, value: int) -> bool:
        ranges = (part.split("-") for part in field.split(","))
        return field == "*" or any(int(ends[0]) <= value <= int(ends[-1]) for ends in ranges)

    return has(minutes, now // MINUTE % 60) and has(hours, now // HOUR % 24) and has(weekdays, (now // DAY + 1) % 7)


def daily(peak: float, night: float = 0.3) -> Callable[[int], float]:
    """Is highest at 14:00, and at 02:00 the share `night` of that. The peaks of days differ by up to a tenth."""

    def load(now: int) -> float:
        day, second = divmod(now - 2 * HOUR, DAY)
        height = 1 - night + 0.05 * math.sin(2.4 * day + peak)
        return peak * (night + height * (1 - math.cos(2 * math.pi * second / DAY)) / 2)

    return load
