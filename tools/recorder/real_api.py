"""A real etcd and kube-apiserver on loopback, which default and validate manifests."""

import contextlib
import json
import secrets
import ssl
import subprocess
import tempfile
import time
import urllib.error
import urllib.request
from collections.abc import Iterator
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path

from release import LOOPBACK, RecorderError, Release, free_ports
from vocabulary import Json

HPAS = "/apis/{}/namespaces/default/horizontalpodautoscalers"
START_SECONDS = 120


@dataclass(frozen=True)
class ApiServer:
    port: int
    token: str
    # The self-signed certificate that the server writes as it starts.
    certificate: Path

    def admission(self, manifest: Json) -> Json:
        """The manifest with its `stored` autoscaling/v2 spec, or with why it was `refused`."""
        status, answer = self._call("POST", HPAS.format(manifest["apiVersion"]) + "?fieldValidation=Strict", manifest)
        if status != HTTPStatus.CREATED:
            return {"manifest": manifest, "refused": answer["message"]}
        path = f"{HPAS.format('autoscaling/v2')}/{manifest['metadata']['name']}"
        _, stored = self._call("GET", path)
        self._call("DELETE", path)
        return {"manifest": manifest, "stored": stored["spec"]}

    def stored(self, manifest: Json) -> Json:
        answer = self.admission(manifest)
        if "refused" in answer:
            raise RecorderError(f"the API server refuses {manifest['metadata']['name']}: {answer['refused']}")
        spec: Json = answer["stored"]
        return spec

    def is_ready(self) -> bool:
        with contextlib.suppress(OSError, ValueError):
            return self._call("GET", "/api/v1/namespaces/default")[0] == HTTPStatus.OK
        return False

    def _call(self, method: str, path: str, body: Json | None = None) -> tuple[int, Json]:
        request = urllib.request.Request(
            f"https://{LOOPBACK}:{self.port}{path}",
            method=method,
            data=None if body is None else json.dumps(body).encode(),
            headers={"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"},
        )
        tls = urllib.request.HTTPSHandler(context=ssl.create_default_context(cafile=self.certificate))
        try:
            with urllib.request.build_opener(urllib.request.ProxyHandler({}), tls).open(request, timeout=30) as reply:
                return reply.status, json.load(reply)
        except urllib.error.HTTPError as refusal:
            return refusal.code, json.load(refusal)


@contextlib.contextmanager
def running(release: Release) -> Iterator[ApiServer]:
    with contextlib.ExitStack() as cleanup:
        scratch = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
        log = cleanup.enter_context((scratch / "log").open("w"))
        port, *etcd_ports = free_ports(3)
        server = ApiServer(port, secrets.token_hex(), scratch / "apiserver.crt")
        (scratch / "tokens").write_text(f"{server.token},admin,1,system:masters\n")
        subprocess.run(["openssl", "genrsa", "-out", scratch / "sa.key", "2048"], check=True, capture_output=True)
        processes = []
        for command in _commands(release, scratch, port, etcd_ports):
            processes.append(cleanup.enter_context(subprocess.Popen(command, stdout=log, stderr=log)))
            cleanup.callback(processes[-1].kill)
        deadline = time.monotonic() + START_SECONDS
        while not server.is_ready():
            if time.monotonic() > deadline or any(process.poll() is not None for process in processes):
                raise RecorderError(f"the API server did not start:\n{(scratch / 'log').read_text()[-2000:]}")
            time.sleep(1)
        yield server


def _commands(release: Release, scratch: Path, port: int, etcd_ports: list[int]) -> list[list[str]]:
    client, peer = (f"http://{LOOPBACK}:{etcd_port}" for etcd_port in etcd_ports)
    etcd = [
        f"{release.folder}/etcd",
        f"--data-dir={scratch}/etcd",
        f"--listen-client-urls={client}",
        f"--advertise-client-urls={client}",
        f"--listen-peer-urls={peer}",
        f"--initial-advertise-peer-urls={peer}",
        f"--initial-cluster=default={peer}",
    ]
    api_server = [
        f"{release.folder}/kube-apiserver",
        f"--etcd-servers={client}",
        f"--bind-address={LOOPBACK}",
        f"--advertise-address={LOOPBACK}",
        "--endpoint-reconciler-type=none",
        f"--secure-port={port}",
        f"--cert-dir={scratch}",
        f"--token-auth-file={scratch}/tokens",
        "--service-account-issuer=local",
        f"--service-account-key-file={scratch}/sa.key",
        f"--service-account-signing-key-file={scratch}/sa.key",
        "--service-cluster-ip-range=192.0.2.0/24",
        release.feature_gates,
    ]
    return [etcd, api_server]
