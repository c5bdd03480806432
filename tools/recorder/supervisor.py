"""The programs and threads of one recording. If one of them fails, the recording is void and all of them stop."""

import contextlib
import subprocess
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from release import RecorderError

WAIT_SECONDS = 120
Item = TypeVar("Item")
Result = TypeVar("Result")


class Supervisor:
    def __init__(self, cleanup: contextlib.ExitStack, scratch: Path, logs: Path) -> None:
        self.scratch = scratch
        self._cleanup, self._logs = cleanup, logs
        self._halted = threading.Event()
        self._why_halted = ""

    def log(self, program: Path) -> Path:
        return self._logs / f"{program.name}.log"

    @contextlib.contextmanager
    def process(self, program: Path, flags: Sequence[str], env: dict[str, str]) -> Iterator[subprocess.Popen[bytes]]:
        # Nothing is inherited, so no program finds the user's kubeconfig or proxy. GOGC makes pauses rarer.
        env = {"HOME": str(self.scratch), "GOGC": "400", **env}
        with (
            self.log(program).open("w") as log,
            subprocess.Popen([program.absolute(), *flags], stdout=log, stderr=log, env=env) as process,
        ):
            try:
                yield process
            finally:
                process.kill()

    def start(self, program: Path, flags: Sequence[str], env: dict[str, str] | None = None) -> None:
        """Starts a program that has to last until the recording ends."""
        process = self._cleanup.enter_context(self.process(program, flags, env or {}))
        self.in_background(f"{program.name} stopped; see {self.log(program)}", process.wait)

    def in_background(self, failure: str, endless: Callable[[], object]) -> None:
        def run() -> None:
            try:
                endless()
                self._halt(failure)
            except Exception as error:
                self._halt(f"{failure}: {error}")

        threading.Thread(target=run, daemon=True).start()

    def side_by_side(self, task: Callable[[Item], Result], items: Iterable[Item], threads: int = 200) -> list[Result]:
        def run(item: Item) -> Result:
            self._pause(0)
            try:
                return task(item)
            except Exception as error:
                self._halt(str(error))
                raise

        with ThreadPoolExecutor(threads) as pool:
            try:
                return list(pool.map(run, items))
            except KeyboardInterrupt:
                self._halt("interrupted")
                raise

    def sleep_until(self, unix_time: float) -> None:
        self._pause(unix_time - time.time())

    def wait_for(self, what: str, has_happened: Callable[[], object], interval: float = 0.5) -> None:
        deadline = time.monotonic() + WAIT_SECONDS
        while not has_happened():
            if time.monotonic() > deadline:
                raise RecorderError(f"waited {WAIT_SECONDS} s for {what}; see the logs in {self._logs}")
            self._pause(interval)

    def _pause(self, seconds: float) -> None:
        if self._halted.wait(max(0.0, seconds)):
            raise RecorderError(self._why_halted)

    def _halt(self, why: str) -> None:
        self._why_halted = self._why_halted or why
        self._halted.set()
