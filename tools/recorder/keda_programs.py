"""Installs KEDA in a control plane: its resource definitions, its operator and its metrics adapter."""

from pathlib import Path

from real_api import NO_RATE_LIMIT, ControlPlane, serving_flags
from release import LOOPBACK, RecorderError, free_ports

OPERATOR, ADAPTER = "keda-operator", "keda-adapter"
NAMESPACE = "keda"
METRICS_GROUP, METRICS_VERSION = "external.metrics.k8s.io", "v1beta1"


def start(plane: ControlPlane, programs: Path, crds: Path) -> None:
    """Needs `isolation.enter`, because the adapter's own metrics port cannot be given an address."""
    _define_resources(plane, crds)
    plane.api.create_namespace(NAMESPACE)
    scratch = plane.supervisor.scratch
    operator_port, adapter_port = free_ports(2)
    env = {
        "KUBECONFIG": str(plane.kubeconfig),
        "WATCH_NAMESPACE": "",
        "POD_NAMESPACE": NAMESPACE,
        "KEDA_CLUSTER_OBJECT_NAMESPACE": NAMESPACE,
    }
    shared_flags = [f"--cert-dir={scratch}", *NO_RATE_LIMIT]
    operator_flags = [
        "--enable-prometheus-metrics=false",
        "--health-probe-bind-address=0",
        f"--metrics-service-bind-address={LOOPBACK}:{operator_port}",
    ]
    adapter_flags = [
        *(f"--{role}-kubeconfig={plane.kubeconfig}" for role in ("lister", "authentication", "authorization")),
        *serving_flags(scratch, adapter_port),
        f"--metrics-service-address={LOOPBACK}:{operator_port}",
    ]
    plane.supervisor.start(programs / OPERATOR, shared_flags + operator_flags, env)
    plane.supervisor.start(programs / ADAPTER, shared_flags + adapter_flags, env)
    _register_adapter(plane, adapter_port)


def _define_resources(plane: ControlPlane, crds: Path) -> None:
    kubectl = plane.release.folder / "kubectl"
    flags = [f"--kubeconfig={plane.kubeconfig}", "create", "--validate=false", f"--filename={crds}"]
    with plane.supervisor.process(kubectl, flags, {}) as process:
        if process.wait() != 0:
            raise RecorderError(f"the definitions in {crds} were not created; see {plane.supervisor.log(kubectl)}")
    plane.wait_until_served("/apis/keda.sh/v1alpha1/triggerauthentications")


def _register_adapter(plane: ControlPlane, port: int) -> None:
    alias = {"type": "ExternalName", "externalName": "localhost"}
    plane.api.create(NAMESPACE, {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "adapter"}, "spec": alias})
    spec = {
        "group": METRICS_GROUP,
        "version": METRICS_VERSION,
        "insecureSkipTLSVerify": True,
        "service": {"namespace": NAMESPACE, "name": "adapter", "port": port},
        "groupPriorityMinimum": 100,
        "versionPriority": 100,
    }
    api_service = {"metadata": {"name": f"{METRICS_VERSION}.{METRICS_GROUP}"}, "spec": spec}
    plane.api.must("POST", "/apis/apiregistration.k8s.io/v1/apiservices", api_service)
    plane.wait_until_served(f"/apis/{METRICS_GROUP}/{METRICS_VERSION}")
