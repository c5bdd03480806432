"""Answers as Prometheus and as a metrics API, with a scenario's load or with an error during its outages."""

import json
import time
import urllib.parse
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from release import LOOPBACK
from vocabulary import Json

# Each case's scenario and the Unix time of its start, by name.
Playing = dict[str, tuple[Json, float]]


def reading(scenario: Json, trigger: str, second: float) -> float | None:
    """None during an outage."""
    for event in scenario["events"]:
        outage = event.get("metricsOutage")
        if outage and 0 <= second - event["at"] < outage["for"] and outage.get("metric", trigger) == trigger:
            return None
    load = [level for at, level in scenario["load"]["shapes"][0]["points"] if at <= second][-1]
    value: float = load * scenario["metrics"].get(trigger, {}).get("scale", 1)
    return value


def server(port: int, playing: Playing) -> ThreadingHTTPServer:
    """A query is `CASE/TRIGGER`. A case that is not playing reads zero."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            case, trigger = urllib.parse.parse_qs(urllib.parse.urlparse(self.path).query)["query"][0].split("/")
            value: float | None = 0
            if case in playing:
                scenario, start = playing[case]
                value = reading(scenario, trigger, max(0, time.time() - start))
            self.send_response(HTTPStatus.SERVICE_UNAVAILABLE if value is None else HTTPStatus.OK)
            self.end_headers()
            if value is not None:
                vector = {"resultType": "vector", "result": [{"metric": {}, "value": [time.time(), str(value)]}]}
                self.wfile.write(json.dumps({"status": "success", "data": vector, "value": value}).encode())

        def log_message(self, *_: object) -> None:
            pass

    return ThreadingHTTPServer((LOOPBACK, port), Handler)
