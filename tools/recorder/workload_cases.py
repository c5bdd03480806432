"""Scenarios of rollouts, scaling and killed pods, for the Deployment and StatefulSet controllers."""

from collections.abc import Iterator
from random import Random

from vocabulary import Json
from workload_manifest import workload

# Each event with its second.
Events = list[tuple[int, Json]]

ROLLOUT: Json = {"rollout": {}}
RECREATE: Json = {"strategy": {"type": "Recreate"}}
POLICIES = ("OrderedReady", "Parallel")
# What follows the first rollout.
STORIES = ("rollout", "up", "down", "twice", "kill", "up-down", "twice-up", "twice-down", "down-kill", "kill-up")
SEEDED_DEPLOYMENTS, SEEDED_STATEFUL_SETS = 42, 8
PENDING_SECONDS = 3


def cases(seed: int) -> list[Json]:
    return [*_seeded(seed), *_named_stateful_sets(), *_named_deployments()]


def _seeded(seed: int) -> Iterator[Json]:
    """Delays are multiples of a beat and later events fall between beats, so that no case hangs on a race."""
    rng = Random(seed)
    for number in range(SEEDED_DEPLOYMENTS + SEEDED_STATEFUL_SETS):
        beat = rng.choice([10, 10, 13])
        startup, shutdown = beat * rng.randint(1, 40 // beat), beat * rng.randint(0, 20 // beat)
        replicas = rng.choice([rng.randint(1, 6), rng.randint(4, 16), rng.randint(10, 40)])
        kind, story = "Deployment", STORIES[number % len(STORIES)]
        if number >= SEEDED_DEPLOYMENTS:
            kind, replicas, label = "StatefulSet", rng.randint(2, 6), POLICIES[number % 2]
            spec, story = _managed(label), STORIES[(number - SEEDED_DEPLOYMENTS) // 2]
        elif number % 7 == 6:
            spec, label = dict(RECREATE), "recreate"
        else:
            spec, label = _random_rolling(rng), "rolling"
        if rng.random() < 0.4:
            spec["minReadySeconds"] = beat * rng.randint(1, 2)
        events = _random_events(rng, story, replicas, beat, startup)
        name = f"s{seed}-{number:02}-{label.lower()}-{story}"
        yield _case(name, workload(kind, replicas, spec), events, shutdown, startup, duration=270)


def _random_rolling(rng: Random) -> Json:
    surges: list[int | str] = [0, 1, 2, 3, 5, "10%", "25%", "25%", "50%", "100%"]
    unavailable: list[int | str] = [1, 2, 4, "10%", "25%", "50%"]
    surge = rng.choice(surges)
    # The API server refuses two zeros.
    return _rolling(surge, rng.choice([0, 0, *unavailable] if surge else unavailable))


def _random_events(rng: Random, story: str, replicas: int, beat: int, startup: int) -> Events:
    events, beats = [(5, ROLLOUT)], 0
    for step, offset in zip(story.split("-"), (2 * beat // 3, beat // 3), strict=False):
        beats += rng.randint(1 if len(events) > 1 else 0, startup // beat + 1)
        if step == "rollout":
            continue
        if step == "up":
            replicas = min(60, replicas + rng.randint(1, replicas + 2))
        elif step == "down":
            replicas = rng.randint(1, max(1, replicas - 1))
        kill = {"killPods": rng.choice([1, min(2, replicas), "30%", "50%", "100%"])}
        events.append((5 + beats * beat + offset, {"twice": ROLLOUT, "kill": kill}.get(step, _to(replicas))))
    return events


def _named_stateful_sets() -> Iterator[Json]:
    def case(policy: str, name: str, replicas: int, *events: Json, shutdown: int = 0, **more: int) -> Json:
        manifest = workload("StatefulSet", replicas, _managed(policy) | more)
        return _case(f"{policy.lower()}-{name}", manifest, _in_turn(events), shutdown)

    for policy in POLICIES:
        yield case(policy, "up", 1, _to(3))
        yield case(policy, "down", 3, _to(1), shutdown=10)
        yield case(policy, "kill", 3, {"killPods": 2})
        yield case(policy, "rollout", 2, ROLLOUT)
        yield case(policy, "rollout-shutdown", 1, ROLLOUT, shutdown=10)
        yield case(policy, "rollout-up", 2, ROLLOUT, _to(3))
        yield case(policy, "rollout-doubled", 2, ROLLOUT, _to(4))
        yield case(policy, "rollout-down", 3, ROLLOUT, _to(2))
        yield case(policy, "rollout-kill", 3, ROLLOUT, {"killPods": 1})
        yield case(policy, "rollout-min-ready", 2, ROLLOUT, minReadySeconds=10)
        yield case(policy, "rollout-twice", 2, ROLLOUT, ROLLOUT)


def _named_deployments() -> Iterator[Json]:
    def case(name: str, replicas: int, spec: Json, *events: Json, shutdown: int = 0) -> Json:
        return _case(name, workload("Deployment", replicas, spec), _in_turn(events), shutdown)

    yield case("recreate-up-while-stopping", 2, RECREATE, ROLLOUT, _to(4), shutdown=20)
    yield case("recreate-twice-while-stopping", 2, RECREATE, ROLLOUT, ROLLOUT, shutdown=20)
    yield case("rolling-through-zero", 4, {}, ROLLOUT, _to(0), _to(4), shutdown=10)
    yield case("rolling-at-zero", 4, {}, _to(0), ROLLOUT, _to(4))
    yield case("rolling-both-round-to-zero", 3, _rolling(0, "10%"), ROLLOUT)
    yield case("rolling-docs-example", 10, _rolling(3, 2), ROLLOUT, _to(15))
    yield case("rolling-saturated-up", 2, _rolling("100%", 0), ROLLOUT, _to(5))
    yield case("rolling-saturated-down", 6, _rolling("100%", 0), ROLLOUT, _to(2))
    yield case("up-then-down-while-starting", 2, {}, _to(5), _to(8), _to(4), shutdown=10)
    yield case("up-then-rollout", 4, {}, _to(10), ROLLOUT)


def _in_turn(events: tuple[Json, ...]) -> Events:
    return [(5 + 7 * place, event) for place, event in enumerate(events)]


def _to(replicas: int) -> Json:
    return {"setReplicas": replicas}


def _managed(policy: str) -> Json:
    return {"serviceName": "app", "podManagementPolicy": policy}


def _rolling(surge: int | str, unavailable: int | str) -> Json:
    return {"strategy": {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": surge, "maxUnavailable": unavailable}}}


def _case(name: str, manifest: Json, events: Events, shutdown: int, startup: int = 20, duration: int = 130) -> Json:
    scenario = {
        "version": 1,
        "duration": duration,
        "manifests": [manifest, _idle_hpa(manifest["kind"])],
        "load": {"shapes": [{"constant": 1}]},
        "controller": {"syncPeriod": 1},
        "workload": {
            "replicas": manifest["spec"]["replicas"],
            "cpuPerRequest": "1ms",
            "shutdown": shutdown,
            "startup": {"pending": PENDING_SECONDS, "ready": startup - PENDING_SECONDS},
        },
        "events": [{"at": at, **event} for at, event in events],
    }
    return {"name": name, "scenario": scenario}


def _idle_hpa(kind: str) -> Json:
    """A scenario needs an autoscaler. This one never acts, so the recorder does not create it."""
    cpu = {"name": "cpu", "target": {"type": "Utilization", "averageUtilization": 50}}
    spec = {
        "scaleTargetRef": {"apiVersion": "apps/v1", "kind": kind, "name": "app"},
        "minReplicas": 1,
        "maxReplicas": 1000,
        "metrics": [{"type": "Resource", "resource": cpu}],
        "behavior": {"scaleUp": {"selectPolicy": "Disabled"}, "scaleDown": {"selectPolicy": "Disabled"}},
    }
    return {
        "apiVersion": "autoscaling/v2",
        "kind": "HorizontalPodAutoscaler",
        "metadata": {"name": "app"},
        "spec": spec,
    }
