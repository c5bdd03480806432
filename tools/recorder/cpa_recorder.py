"""Records the real Cluster Proportional Autoscaler: a fresh process a case, over Node objects with no machine."""

from collections.abc import Iterator
from pathlib import Path

from cpa_cases import CLUSTERS
from real_api import ControlPlane
from release import LOOPBACK, RecorderError
from vocabulary import Json
from workload_manifest import workload

# No case gives this count, so any other is the autoscaler's answer.
UNTOUCHED = 999_999
REFUSAL = "Error ensuring controller: "
SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")


def record(plane: ControlPlane, program: Path, cases: list[Json]) -> list[Json]:
    """Needs `isolation.enter`, because the program reads its token only from where a pod has it."""
    SERVICE_ACCOUNT.mkdir(parents=True)
    (SERVICE_ACCOUNT / "token").write_text(plane.api.token)
    (SERVICE_ACCOUNT / "ca.crt").write_text(plane.certificate.read_text())
    target = plane.api.create("default", workload("Deployment", 1))
    plane.supervisor.side_by_side(lambda node: plane.api.must("POST", "/api/v1/nodes", node), _nodes(), threads=4)
    return [case | _answer(plane, program, target, case) for case in cases]


def _answer(plane: ControlPlane, program: Path, target: str, case: Json) -> Json:
    name, api, supervisor = case["name"], plane.api, plane.supervisor
    api.create("default", {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": case["data"]})
    api.scale(target, UNTOUCHED)
    flags = [
        "--namespace=default",
        f"--configmap={name}",
        "--target=deployment/app",
        f"--nodelabels=cluster={CLUSTERS.index(case['nodes'])}",
        "--max-sync-failures=1",
        "--logtostderr",
    ]
    env = {"KUBERNETES_SERVICE_HOST": LOOPBACK, "KUBERNETES_SERVICE_PORT": str(api.port)}

    def replicas() -> int:
        return int(api.must("GET", target)["spec"]["replicas"])

    with supervisor.process(program, flags, env) as process:
        supervisor.wait_for(name, lambda: process.poll() is not None or replicas() != UNTOUCHED, interval=0.1)
    if (count := replicas()) != UNTOUCHED:
        return {"replicas": count}
    _, _, refusal = supervisor.log(program).read_text().partition(REFUSAL)
    if not refusal:
        raise RecorderError(f"{name} was neither scaled nor refused; see {supervisor.log(program)}")
    return {"refused": refusal.splitlines()[0]}


def _nodes() -> Iterator[Json]:
    for label, cluster in enumerate(CLUSTERS):
        for group, (count, millicores, state) in enumerate(cluster):
            ready = {"notReady": "False", "unknown": "Unknown"}.get(state, "True")
            for number in range(count):
                yield {
                    "metadata": {"name": f"n-{label}-{group}-{number}", "labels": {"cluster": str(label)}},
                    "spec": {"unschedulable": state == "cordoned"},
                    "status": {
                        "capacity": {"cpu": "128"},
                        "allocatable": {"cpu": f"{millicores}m"},
                        "conditions": [{"type": "Ready", "status": ready}],
                    },
                }
