"""ScaledObjects whose generated HPA, or refusal, is recorded."""

from collections.abc import Iterator
from typing import Any

from keda_manifests import PAUSED, behavior, cron, formula, metrics_api, prometheus, resource, scaled_object
from vocabulary import Json


def cases() -> Iterator[Json]:
    cpu = resource("cpu", "Utilization", "60")
    day = ("0 8 * * *", "0 18 * * *")
    two = (prometheus(), metrics_api("b"))
    policies = [
        {"type": "Pods", "value": 2, "periodSeconds": 60},
        {"type": "Percent", "value": 10, "periodSeconds": 30},
    ]
    yield _case("defaults")
    yield _case("bounds", minReplicaCount=3, maxReplicaCount=7)
    yield _case("min-zero", minReplicaCount=0, maxReplicaCount=1)
    yield _case("idle", idleReplicaCount=0, minReplicaCount=4)
    yield _case("idle-one", idleReplicaCount=1, minReplicaCount=4)
    yield _case("value", prometheus(metricType="Value"))
    yield _case("average", metrics_api(metricType="AverageValue", target="2500"))
    for number, level in enumerate(["0.5", "0.001", "2.01", "0.0019", "1e3", "1073741824"]):
        yield _case(f"threshold-{number}", prometheus(threshold=level))
    yield _case("api-fraction", metrics_api(target="0.25", metricType="Value"))
    yield _case("cron", cron(*day, "10"))
    yield _case("cron-value", cron(*day, "10", metricType="Value"))
    yield _case("crons", cron(*day, "10", "Europe/Berlin"), cron("0 9 * * 1-5", "30 9 * * 1-5", "20", "Asia/Kolkata"))
    yield _case("cpu", cpu, minReplicaCount=1)
    yield _case("cpu-average", resource("cpu", "AverageValue", "500m"), minReplicaCount=2)
    yield _case("memory", resource("memory", "AverageValue", "512Mi"), minReplicaCount=2)
    yield _case("container", resource("cpu", "Utilization", "70", containerName="app"), minReplicaCount=2)
    yield _case("mixed", cpu, prometheus(), cron(*day, "3"), metrics_api("b"))
    yield _case("cached", prometheus(useCachedMetrics=True), pollingInterval=60)
    yield _case("named", advanced={"horizontalPodAutoscalerConfig": {"name": "mine"}})
    yield _case("behavior-empty", advanced=behavior())
    yield _case("behavior-window", advanced=behavior(scaleDown={"stabilizationWindowSeconds": 60}))
    yield _case(
        "behavior-policies",
        advanced=behavior(
            scaleUp={"selectPolicy": "Min", "policies": policies}, scaleDown={"selectPolicy": "Disabled"}
        ),
    )
    yield _case("fallback", fallback={"failureThreshold": 3, "replicas": 6})
    yield _case("formula", *two, advanced=formula("a + b"))
    yield _case("formula-value", *two, advanced=formula("max(a, b)", "2.5", metricType="Value"))
    yield _case("formula-cpu", cpu, *two, advanced=formula("(a + b) / 2"))
    yield _case(
        "formula-container", resource("cpu", "Utilization", "70", containerName="app"), *two, advanced=formula("a + b")
    )
    yield _case("statefulset", scaleTargetRef={"apiVersion": "apps/v1", "kind": "StatefulSet", "name": "app"})
    yield _case("paused", annotations={PAUSED: "true"})
    yield _case("paused-false", annotations={PAUSED: "false"})
    yield _case("paused-scale-in", annotations={PAUSED + "-scale-in": "true"})
    yield _case("paused-scale-out", annotations={PAUSED + "-scale-out": "true"})
    yield _case("bad-min-above-max", minReplicaCount=5, maxReplicaCount=4)
    yield _case("bad-idle-at-min", idleReplicaCount=2, minReplicaCount=2)
    yield _case("bad-max-zero", maxReplicaCount=0)
    yield _case("bad-threshold-zero", prometheus(threshold="0"))
    yield _case("bad-threshold-unit", prometheus(threshold="500m"))
    yield _case("bad-utilization", prometheus(metricType="Utilization"))
    yield _case("bad-cron-same", cron(day[0], day[0], "3"))
    yield _case("bad-cron-zero", cron(*day, "0"))
    yield _case("bad-same-name", prometheus(), metrics_api())
    yield _case("bad-formula-name", *two, advanced=formula("a + c"))


def _case(name: str, *triggers: Json, **spec: Any) -> Json:
    return {"name": f"hpa-{name}", "scaledObject": scaled_object(f"hpa-{name}", triggers, **spec)}
