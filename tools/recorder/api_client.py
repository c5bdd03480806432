"""Requests to a real API server on loopback."""

import contextlib
import http.client
import json
import ssl
import threading
from collections.abc import Iterator
from http import HTTPStatus
from pathlib import Path

from release import LOOPBACK, RecorderError
from vocabulary import Json

CONNECTION_ERRORS = (OSError, http.client.HTTPException)


class ApiClient:
    def __init__(self, port: int, token: str, certificate: Path) -> None:
        self.port, self.token = port, token
        self._tls = ssl.create_default_context(cafile=certificate)
        # Each thread keeps its connection, because a handshake a request would shift the recorded times.
        self._of_thread = threading.local()

    def call(self, method: str, path: str, body: Json | None = None) -> tuple[int, Json]:
        if not hasattr(self._of_thread, "connection"):
            self._of_thread.connection = self._connection(timeout=60)
        connection = self._of_thread.connection
        try:
            reply = self._send(connection, method, path, body)
        except CONNECTION_ERRORS:
            # The server may have dropped an idle connection.
            reply = self._send(connection, method, path, body)
        content = reply.read()
        try:
            return reply.status, json.loads(content)
        except ValueError:
            return reply.status, {"message": content.decode(errors="replace")}

    def must(self, method: str, path: str, body: Json | None = None) -> Json:
        status, answer = self.call(method, path, body)
        if status >= HTTPStatus.MULTIPLE_CHOICES:
            raise RecorderError(f"{method} {path}: {answer.get('message')}")
        return answer

    def create(self, namespace: str, manifest: Json) -> str:
        """Returns the new object's path."""
        path = collection(namespace, manifest)
        self.must("POST", path, manifest)
        return f"{path}/{manifest['metadata']['name']}"

    def create_namespace(self, name: str) -> None:
        self.must("POST", "/api/v1/namespaces", {"metadata": {"name": name}})

    def scale(self, path: str, replicas: int) -> None:
        self.must("PATCH", f"{path}/scale", {"spec": {"replicas": replicas}})

    def serves(self, path: str) -> bool:
        with contextlib.suppress(*CONNECTION_ERRORS):
            return self.call("GET", path)[0] == HTTPStatus.OK
        return False

    def changes(self, path: str) -> Iterator[tuple[str, Json]]:
        """Each change's type and object, without end."""
        version = "0"
        while True:
            for line in self._send(self._connection(None), "GET", f"{path}?watch=1&resourceVersion={version}", None):
                event = json.loads(line)
                if event["type"] == "ERROR":
                    raise RecorderError(event["object"]["message"])
                version = event["object"]["metadata"]["resourceVersion"]
                yield event["type"], event["object"]

    def _connection(self, timeout: float | None) -> http.client.HTTPSConnection:
        return http.client.HTTPSConnection(LOOPBACK, self.port, context=self._tls, timeout=timeout)

    def _send(
        self, connection: http.client.HTTPSConnection, method: str, path: str, body: Json | None
    ) -> http.client.HTTPResponse:
        content_type = "application/merge-patch+json" if method == "PATCH" else "application/json"
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": content_type}
        try:
            connection.request(method, path, None if body is None else json.dumps(body).encode(), headers)
            return connection.getresponse()
        except CONNECTION_ERRORS:
            connection.close()  # Its next request connects again.
            raise


def collection(namespace: str, manifest: Json) -> str:
    """The path that a manifest is posted to."""
    group = "/api/v1" if manifest["apiVersion"] == "v1" else f"/apis/{manifest['apiVersion']}"
    return f"{group}/namespaces/{namespace}/{manifest['kind'].lower()}s"
