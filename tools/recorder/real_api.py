"""A real etcd and kube-apiserver on loopback, and the controllers that a recording asks for."""

import contextlib
import json
import secrets
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from api_client import ApiClient
from release import LOOPBACK, Release, free_ports
from supervisor import Supervisor
from vocabulary import Json

# The cases share each client, so its rate limit would delay them.
NO_RATE_LIMIT = ["--kube-api-qps=2000", "--kube-api-burst=2000"]


@dataclass(frozen=True)
class ControlPlane:
    release: Release
    supervisor: Supervisor
    api: ApiClient
    kubeconfig: Path
    certificate: Path

    def start_controllers(self, *names: str) -> None:
        queues = ("deployment", "replicaset", "statefulset", "horizontal-pod-autoscaler")
        flags = [
            f"--kubeconfig={self.kubeconfig}",
            f"--controllers={','.join(names)}",
            "--secure-port=0",
            f"--bind-address={LOOPBACK}",
            "--leader-elect=false",
            *NO_RATE_LIMIT,
            *(f"--concurrent-{queue}-syncs=20" for queue in queues),
        ]
        self.supervisor.start(self.release.folder / "kube-controller-manager", flags)

    def wait_until_served(self, path: str) -> None:
        self.supervisor.wait_for(path, lambda: self.api.serves(path))

    def watch(self, path: str, on_change: Callable[[str, Json], None]) -> None:
        def follow() -> None:
            for change, item in self.api.changes(path):
                on_change(change, item)

        self.supervisor.in_background(f"the watch of {path} broke off", follow)


@contextlib.contextmanager
def running(release: Release, logs: Path, *api_server_flags: str) -> Iterator[ControlPlane]:
    with contextlib.ExitStack() as cleanup:
        scratch = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
        supervisor = Supervisor(cleanup, scratch, logs)
        port, *etcd_ports = free_ports(3)
        etcd, etcd_peer = (f"http://{LOOPBACK}:{etcd_port}" for etcd_port in etcd_ports)
        certificate = _write_certificate(scratch)
        api = ApiClient(port, secrets.token_hex(), certificate)
        (scratch / "tokens").write_text(f"{api.token},admin,1,system:masters\n")
        plane = ControlPlane(release, supervisor, api, scratch / "kubeconfig", certificate)
        plane.kubeconfig.write_text(json.dumps(_kubeconfig(api, certificate)))
        supervisor.start(release.folder / "etcd", _etcd_flags(scratch, etcd, etcd_peer))
        flags = [*_api_server_flags(scratch, port, etcd), *api_server_flags]
        supervisor.start(release.folder / "kube-apiserver", flags)
        plane.wait_until_served("/api/v1/namespaces/default")
        yield plane


def serving_flags(scratch: Path, port: int) -> list[str]:
    """For the API server and for one that extends it."""
    return [
        f"--bind-address={LOOPBACK}",
        f"--secure-port={port}",
        f"--tls-cert-file={scratch}/tls.crt",
        f"--tls-private-key-file={scratch}/tls.key",
    ]


def _write_certificate(scratch: Path) -> Path:
    """One self-signed certificate serves every role, under the file names that KEDA looks for."""
    request = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "2", "-subj", "/CN=recorder"]
    names = ["-addext", f"subjectAltName=IP:{LOOPBACK},DNS:localhost"]
    files = ["-keyout", "tls.key", "-out", "tls.crt"]
    subprocess.run([*request, *names, *files], cwd=scratch, check=True, capture_output=True)
    (scratch / "ca.crt").write_text((scratch / "tls.crt").read_text())
    return scratch / "ca.crt"


def _kubeconfig(api: ApiClient, certificate: Path) -> Json:
    cluster = {"server": f"https://{LOOPBACK}:{api.port}", "certificate-authority": str(certificate)}
    return {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "recorder",
        "clusters": [{"name": "recorder", "cluster": cluster}],
        "users": [{"name": "recorder", "user": {"token": api.token}}],
        "contexts": [{"name": "recorder", "context": {"cluster": "recorder", "user": "recorder"}}],
    }


def _etcd_flags(scratch: Path, client: str, peer: str) -> list[str]:
    return [
        f"--data-dir={scratch}/etcd",
        "--unsafe-no-fsync",
        f"--listen-client-urls={client}",
        f"--advertise-client-urls={client}",
        f"--listen-peer-urls={peer}",
        f"--initial-advertise-peer-urls={peer}",
        f"--initial-cluster=default={peer}",
    ]


def _api_server_flags(scratch: Path, port: int, etcd: str) -> list[str]:
    return [
        f"--etcd-servers={etcd}",
        *serving_flags(scratch, port),
        f"--advertise-address={LOOPBACK}",
        "--endpoint-reconciler-type=none",
        f"--token-auth-file={scratch}/tokens",
        "--service-account-issuer=local",
        f"--service-account-key-file={scratch}/tls.key",
        f"--service-account-signing-key-file={scratch}/tls.key",
        "--service-cluster-ip-range=192.0.2.0/24",
        # No controller makes the service accounts that pods would otherwise need.
        "--disable-admission-plugins=ServiceAccount",
        "--enable-priority-and-fairness=false",
        # These let it pass requests on to a metrics adapter.
        f"--requestheader-client-ca-file={scratch}/ca.crt",
        "--requestheader-username-headers=X-Remote-User",
        "--requestheader-group-headers=X-Remote-Group",
        f"--proxy-client-cert-file={scratch}/tls.crt",
        f"--proxy-client-key-file={scratch}/tls.key",
    ]
