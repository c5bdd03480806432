"""What a scripted workload shows the controller. The keys are those of a recording."""

from typing import Any, Literal, NotRequired, Protocol, TypedDict

# A Kubernetes object, or a part of one.
Json = dict[str, Any]
# Quantities by container, then by resource.
ByContainer = dict[str, dict[str, str]]

SYNC_PERIOD = 15
# Each sync's pods are published this many seconds ahead, so that the controller's cache has them in time.
LEAD = 10
# The container that is served as a native sidecar.
NATIVE_SIDECAR = "native"
# One MiB in thousandths of a byte.
MEBIBYTE = 1024 * 1024 * 1000


class Sample(TypedDict):
    time: int
    window: int
    usage: ByContainer


class Pod(TypedDict):
    phase: Literal["Pending", "Running", "Failed"]
    requests: ByContainer
    terminating: NotRequired[bool]
    startTime: NotRequired[int]
    ready: NotRequired[str]
    readySince: NotRequired[int]
    sample: NotRequired[Sample]
    custom: NotRequired[dict[str, str]]


class Observation(TypedDict):
    statusReplicas: int
    pods: dict[str, Pod]
    object: NotRequired[dict[str, str]]
    external: NotRequired[dict[str, list[str]]]


class Workload(Protocol):
    """The target of one HPA. The controller writes `replicas`."""

    replicas: int

    def advance(self, step: int, now: int) -> Observation:
        """What to show at sync number `step`, which comes soon after the Unix time `now`."""
        ...


def shifted(pod: Pod, seconds: int) -> Pod:
    """A copy of `pod` with all of its times moved."""
    moved = pod.copy()
    if "startTime" in pod:
        moved["startTime"] += seconds
    if "readySince" in pod:
        moved["readySince"] += seconds
    if "sample" in pod:
        moved["sample"] = {**pod["sample"], "time": pod["sample"]["time"] + seconds}
    return moved


def metric_body(metric: Json) -> Json:
    """The part of a metric's spec or status that its `type` names."""
    kind: str = metric["type"]
    body: Json = metric[kind[0].lower() + kind[1:]]
    return body


def milli(quantity: str) -> int:
    """The thousandths in a quantity, for the suffixes that the seeded cases use."""
    for suffix, scale in (("Mi", MEBIBYTE), ("Gi", 1024 * MEBIBYTE), ("m", 1), ("k", 10**6), ("M", 10**9)):
        if quantity.endswith(suffix):
            return round(float(quantity.removesuffix(suffix)) * scale)
    return round(float(quantity) * 1000)


def divide_up(amount: int, parts: int) -> int:
    return -(-amount // parts)
