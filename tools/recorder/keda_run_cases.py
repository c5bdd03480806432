"""Scenarios that KEDA plays out with the HPA controller."""

from collections.abc import Iterator, Sequence
from typing import Any

from keda_manifests import PAUSED, behavior, cron, formula, metrics_api, prometheus, scaled_object
from vocabulary import SYNC_PERIOD, Json
from workload_manifest import workload

# Odd intervals keep polls off the HPA's syncs, whose order at one instant would be a race.
INTERVALS = {"pollingInterval": 11, "cooldownPeriod": 27}


def cases() -> Iterator[Json]:
    burst, idle, steady = [[0, 0], [18, 35], [70, 0]], [[0, 0]], [[0, 25]]
    no_window = behavior(scaleDown={"stabilizationWindowSeconds": 0})
    two = (prometheus(), metrics_api("b"))
    long_outage = [_outage(36, 135)]
    yield _case("wake-and-sleep", burst)
    yield _case("wake-twice", [*burst, [148, 120], [200, 0]], metrics_api())
    yield _case("wake-to-min", burst, idleReplicaCount=0, minReplicaCount=3)
    yield _case("idle-one", burst, idleReplicaCount=1, minReplicaCount=3, pollingInterval=37)
    yield _case("activation", [[0, 4], [38, 5], [70, 5.5], [125, 5]], prometheus(metadata={"activationThreshold": "5"}))
    yield _case("activation-above-target", [[0, 60], [38, 40]], metrics_api(metadata={"activationTargetValue": "50"}))
    yield _case("cooldown-zero", burst, cooldownPeriod=0)
    yield _case("cooldown-renewed", [[0, 0], [18, 5], [38, 0], [70, 5], [82, 0]], cooldownPeriod=60)
    for poll, cooldown in ((10, 30), (7, 14), (20, 60), (30, 30)):
        yield _case(
            f"cooldown-{cooldown}-poll-{poll}",
            [[0, 0], [16, 5], [65, 0]],
            pollingInterval=poll,
            cooldownPeriod=cooldown,
        )
    yield _case("cooldown-defaults", [[0, 5], [10, 0]], pollingInterval=None, cooldownPeriod=None, duration=345)
    yield _case("never-active", idle, replicas=3, pollingInterval=None, cooldownPeriod=None)
    yield _case("initial-cooldown", idle, replicas=1, initialCooldownPeriod=60)
    yield _case("initial-cooldown-on-a-poll", idle, replicas=1, initialCooldownPeriod=60, pollingInterval=20)
    yield _case("initial-cooldown-after-activity", [[0, 5], [5, 0]], replicas=1, initialCooldownPeriod=150)
    yield _case("below-min", idle, minReplicaCount=3)
    yield _case("active-below-min", steady, replicas=1, minReplicaCount=5)
    yield _case("manual-up", idle, events=[{"at": 38, "setReplicas": 4}])
    yield _case("manual-zero", steady, replicas=3, events=[{"at": 38, "setReplicas": 0}])
    yield _case("at-max", [[0, 0], [18, 900]], maxReplicaCount=12)
    yield _case(
        "value-target", [[0, 0], [18, 20], [70, 10], [125, 4]], prometheus(metricType="Value"), advanced=no_window
    )
    yield _case(
        "cached",
        [[0, 25], [5, 70], [85, 15]],
        prometheus(useCachedMetrics=True),
        replicas=3,
        pollingInterval=41,
        advanced=no_window,
    )
    yield _case("two-triggers", burst, *two, scales={"b": 2})
    yield _case("outage-no-fallback", burst, events=[_outage(50, 100)])
    yield _case("outage-at-zero", burst, events=[_outage(5, 45)])
    yield _case("outage-of-one", burst, *two, events=[_outage(36, 135, metric="b")])
    yield _case(
        "outage-of-one-then-idle",
        [[0, 25], [137, 0]],
        *two,
        replicas=3,
        cooldownPeriod=60,
        events=[_outage(36, 101, metric="b")],
    )
    yield _case("fallback", steady, replicas=3, fallback=_fallback(6), advanced=no_window, events=long_outage)
    yield _case(
        "fallback-slow-poll",
        steady,
        replicas=3,
        fallback=_fallback(6),
        pollingInterval=127,
        advanced=no_window,
        events=long_outage,
    )
    yield _case(
        "fallback-threshold-zero", steady, replicas=3, fallback=_fallback(6, 0), advanced=no_window, events=long_outage
    )
    yield _case(
        "fallback-threshold-eight", steady, replicas=3, fallback=_fallback(6, 8), advanced=no_window, events=long_outage
    )
    yield _case("fallback-from-zero", idle, fallback=_fallback(4), events=long_outage)
    yield _case("fallback-to-zero", steady, replicas=3, fallback=_fallback(0), advanced=no_window, events=long_outage)
    yield _case(
        "fallback-value",
        [[0, 10]],
        prometheus(metricType="Value"),
        replicas=3,
        fallback=_fallback(6),
        advanced=no_window,
        events=long_outage,
    )
    yield _case(
        "fallback-cached",
        steady,
        prometheus(useCachedMetrics=True),
        replicas=3,
        fallback=_fallback(6),
        pollingInterval=23,
        advanced=no_window,
        events=long_outage,
    )
    for label, count in (
        ("currentReplicas", 6),
        ("currentReplicasIfHigher", 2),
        ("currentReplicasIfHigher", 6),
        ("currentReplicasIfLower", 2),
        ("currentReplicasIfLower", 6),
    ):
        yield _case(
            f"fallback-{label.removeprefix('current').lower()}-{count}",
            steady,
            replicas=3,
            advanced=no_window,
            events=long_outage,
            fallback=_fallback(count, behavior=label),
        )
    yield _case("formula", burst, *two, scales={"b": 2}, advanced=formula("(a + b) / 2"))
    yield _case(
        "formula-activation", [[0, 4], [38, 9], [125, 5]], *two, advanced=formula("a + b", activationTarget="10")
    )
    yield _case(
        "formula-by-zero", burst, *two, replicas=2, minReplicaCount=1, advanced={**no_window, **formula("a / (a - b)")}
    )
    yield _case(
        "formula-fallback",
        [[0, 15]],
        *two,
        replicas=3,
        fallback=_fallback(6),
        advanced={**no_window, **formula("a + b")},
        events=[_outage(36, 135, metric="b")],
    )
    yield _case(
        "formula-fallback-from-zero",
        idle,
        *two,
        fallback=_fallback(4),
        advanced=formula("a + b"),
        events=[_outage(36, 135, metric="b")],
    )
    yield _case(
        "formula-fallback-nil",
        steady,
        *two,
        replicas=3,
        scales={"b": 2},
        fallback=_fallback(8, behavior="scalingModifiers"),
        advanced={**no_window, **formula("a ?? b")},
        events=[_outage(36, 135, metric="a")],
    )
    yield _case("cron", idle, cron("*/3 * * * *", "1-59/3 * * * *", "5"))
    yield _case(
        "cron-floor",
        [[0, 15]],
        cron("*/2 * * * *", "1-59/2 * * * *", "4", "Asia/Kathmandu"),
        prometheus(),
        replicas=2,
        advanced=no_window,
    )
    yield _case("paused", burst, replicas=2, annotations={PAUSED: "true"})
    yield _case("paused-replicas", burst, replicas=2, annotations={PAUSED + "-replicas": "5"})
    yield _case("paused-scale-in", burst, annotations={PAUSED + "-scale-in": "true"})
    yield _case("paused-scale-out", burst, annotations={PAUSED + "-scale-out": "true"})
    yield _case("force-activation", idle, annotations={"autoscaling.keda.sh/force-activation": "true"})


def _case(
    name: str,
    load: Sequence[Sequence[float]],
    *triggers: Json,
    replicas: int = 0,
    events: Sequence[Json] = (),
    duration: int = 250,
    scales: dict[str, int] | None = None,
    **spec: Any,
) -> Json:
    """An interval of None is left to KEDA's default."""
    spec = {key: value for key, value in (INTERVALS | spec).items() if value is not None}
    scenario = {
        "version": 1,
        "duration": duration,
        "manifests": [workload("Deployment", replicas), scaled_object(f"run-{name}", triggers, **spec)],
        "pipeline": "ideal",
        # The ScaledObject is created at time zero, and its HPA first syncs a period later.
        "controller": {"syncOffset": SYNC_PERIOD},
        "load": {"shapes": [{"points": load}]},
        "workload": {"replicas": replicas, "maxRpsPerPod": 1000, "startup": {"pending": 2, "ready": 5}},
        "metrics": {trigger: {"scale": scale} for trigger, scale in (scales or {}).items()},
        "events": list(events),
    }
    return {"name": f"run-{name}", "scenario": scenario}


def _outage(at: int, seconds: int, **more: str) -> Json:
    return {"at": at, "metricsOutage": {"for": seconds, **more}}


def _fallback(replicas: int, threshold: int = 3, **more: str) -> Json:
    return {"failureThreshold": threshold, "replicas": replicas, **more}
