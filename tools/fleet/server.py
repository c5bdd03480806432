"""A real Prometheus on the loopback interface, and hpasim's audit of it. Both programs must be on the PATH."""

import json
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import TextIO

from workload import START, Json


def date(now: int) -> str:
    return f"{datetime.fromtimestamp(START + now, UTC):%Y-%m-%dT%H:%M:%SZ}"


def ask(hpasim: str, folder: Path, *args: str) -> Json:
    """Gives the `--json` answer of a command that does not refuse its input."""
    done = subprocess.run([hpasim, *args, "--json"], cwd=folder, capture_output=True, text=True)
    if done.returncode not in (0, 1):
        raise RuntimeError(f"hpasim {' '.join(args)}: {done.stderr}")
    answer: Json = json.loads(done.stdout)
    return answer


class Prometheus:
    """Keeps its address and its data from one start to the next."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.address = f"127.0.0.1:{free.getsockname()[1]}"

    @contextmanager
    def adding(self) -> Iterator[TextIO]:
        """Gives a file for OpenMetrics, and then stores what it holds."""
        samples = self.folder / "samples.txt"
        with samples.open("w") as out:
            yield out
            out.write("# EOF\n")
        # The file is read once for each block, so the blocks are long.
        backfill = ["promtool", "tsdb", "create-blocks-from", "openmetrics", "--quiet", "--max-block-duration=5000h"]
        subprocess.run([*backfill, samples, self.folder / "data"], check=True)
        samples.unlink()

    def audit(self, hpasim: str, start: int, end: int, *flags: str) -> Json:
        window = ["--start", date(start), "--end", date(end)]
        with self.serving():
            return ask(hpasim, self.folder, "audit", "--prometheus", f"http://{self.address}", *window, *flags)

    @contextmanager
    def serving(self) -> Iterator[None]:
        log = self.folder / "prometheus.log"
        storage = [f"--storage.tsdb.path={self.folder / 'data'}", "--storage.tsdb.retention.time=100y"]
        command = ["prometheus", "--config.file=/dev/null", f"--web.listen-address={self.address}", *storage]
        with log.open("w") as out, subprocess.Popen(command, stderr=out) as server:
            try:
                deadline = time.monotonic() + 120
                while "ready to receive" not in log.read_text():
                    if server.poll() is not None or time.monotonic() > deadline:
                        raise RuntimeError(f"Prometheus did not start: {log.read_text()}")
                    time.sleep(0.1)
                yield
            finally:
                server.terminate()
