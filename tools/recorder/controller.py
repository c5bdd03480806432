"""Runs a released kube-controller-manager against the scripted API server, in real time."""

import asyncio
import contextlib
import time
from collections.abc import Callable
from pathlib import Path

from aiohttp import web

from cases import Case
from release import LOOPBACK, RecorderError, Release
from scripted_api import ScriptedApi
from vocabulary import SYNC_PERIOD

SLACK_SECONDS = 120


async def record(release: Release, cases: list[Case], log_path: Path) -> None:
    """Fills in each case's syncs."""
    api = ScriptedApi()
    async with contextlib.AsyncExitStack() as cleanup:
        # Watches never end, so there is no use in waiting for them.
        runner = web.ServerRunner(web.Server(api.handle, access_log=None), shutdown_timeout=0.1)
        await runner.setup()
        cleanup.push_async_callback(runner.cleanup)
        await web.TCPSite(runner, LOOPBACK, 0).start()
        log = cleanup.enter_context(log_path.open("w"))
        command = _command(release, port=runner.addresses[0][1])
        process = await asyncio.create_subprocess_exec(*command, stdout=log, stderr=log)
        cleanup.push_async_callback(_stop, process)

        async def wait_until(done: Callable[[], bool], seconds: float) -> None:
            deadline = time.monotonic() + seconds + SLACK_SECONDS
            while not done():
                if process.returncode is not None or time.monotonic() > deadline:
                    raise RecorderError(f"the controller stopped or stalled; see {log_path}")
                await asyncio.sleep(1)

        await wait_until(api.is_watched, 0)
        for case in cases:
            api.add(case)
            # Spread over one period, no sync waits for another.
            await asyncio.sleep(SYNC_PERIOD / len(cases))
        longest = SYNC_PERIOD * max(case.steps for case in cases)
        await wait_until(lambda: all(len(case.syncs) == case.steps for case in cases), 1.1 * longest)


def _command(release: Release, port: int) -> list[str]:
    return [
        f"{release.folder}/kube-controller-manager",
        f"--master=http://{LOOPBACK}:{port}",
        "--leader-elect=false",
        "--secure-port=0",
        "--controllers=horizontal-pod-autoscaler-controller",
        "--kube-api-content-type=application/json",
        "--kube-api-qps=5000",
        "--kube-api-burst=5000",
        release.feature_gates,
    ]


async def _stop(process: asyncio.subprocess.Process) -> None:
    if process.returncode is None:
        process.kill()
    await process.wait()
