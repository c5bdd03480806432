"""Records what a Kubernetes release decides, on loopback. See docs/recording.md."""

import argparse
import asyncio
import gc
import sys
from pathlib import Path

import controller
import real_api
import recordings
from cases import Case, repeated_cases, seeded_cases
from release import RecorderError, Release
from vocabulary import SYNC_PERIOD


def record_random(release: Release, arguments: argparse.Namespace) -> None:
    with real_api.running(release) as server:
        counts = arguments.messy, arguments.ideal
        cases = list(seeded_cases(release.minor, *counts, arguments.seed, arguments.syncs, server.stored))
    try:
        _run(release, cases, arguments.output / "random.log")
    finally:
        _write_decisions(release, cases[: arguments.messy], arguments.output / "random.jsonl.gz")
        loops = (recordings.closed_loop(case, release.version) for case in cases)
        recordings.write(arguments.output / "closed-loop.jsonl.gz", filter(None, loops))


def record_again(release: Release, arguments: argparse.Namespace) -> None:
    recorded = recordings.read(arguments.recording)
    with real_api.running(release) as server:
        cases = list(repeated_cases(recorded, arguments.syncs, server.stored))
    try:
        _run(release, cases, arguments.output / "repeated.log")
    finally:
        _write_decisions(release, cases, arguments.output / "repeated.jsonl.gz")


def record_admission(release: Release, arguments: argparse.Namespace) -> None:
    manifests = [case["manifest"] for case in recordings.read(arguments.recording)]
    with real_api.running(release) as server:
        recordings.write(arguments.output / "admission.jsonl.gz", map(server.admission, manifests))


def _run(release: Release, cases: list[Case], log: Path) -> None:
    if not cases:
        raise RecorderError("there is no case to record")
    minutes = (max(case.steps for case in cases) + 2) * SYNC_PERIOD / 60
    print(f"recording {len(cases)} cases on {release.version}, for about {minutes:.0f} minutes", flush=True)
    gc.disable()  # A collection's pause would shift the recorded times.
    asyncio.run(controller.record(release, cases, log))


def _write_decisions(release: Release, cases: list[Case], path: Path) -> None:
    recordings.write(path, (recordings.decisions(case, release.version) for case in cases if case.syncs))


def _positive(written: str) -> int:
    if int(written) < 1:
        raise argparse.ArgumentTypeError("must be 1 or more")
    return int(written)


def _parser() -> argparse.ArgumentParser:
    shared = argparse.ArgumentParser(add_help=False)
    shared.add_argument("--bin", type=Path, required=True, help="holds etcd, kube-apiserver, kube-controller-manager")
    shared.add_argument("-o", "--output", type=Path, required=True, help="the folder to write to")
    parser = argparse.ArgumentParser(prog="recorder", description=__doc__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    random = commands.add_parser("random", parents=[shared], help="seeded HPAs over messy and ideal pods")
    random.add_argument("--messy", type=int, default=40, help="cases for random.jsonl.gz (%(default)s)")
    random.add_argument("--ideal", type=int, default=20, help="cases for closed-loop.jsonl.gz (%(default)s)")
    random.add_argument("--syncs", type=_positive, default=80, help="15 s each (%(default)s)")
    random.add_argument("--seed", default="a", help="any text (%(default)s)")
    random.set_defaults(run=record_random)

    repeat = commands.add_parser("repeat", parents=[shared], help="show a recording's observations to this release")
    repeat.add_argument("recording", type=Path, help="such as tests/recordings/situations.jsonl.gz")
    repeat.add_argument("--syncs", type=_positive, help="stop after this many")
    repeat.set_defaults(run=record_again)

    admission = commands.add_parser("admission", parents=[shared], help="submit manifests to this release's API server")
    admission.add_argument("recording", type=Path, help="JSON lines, each with a `manifest`")
    admission.set_defaults(run=record_admission)
    return parser


def main() -> None:
    arguments = _parser().parse_args()
    try:
        release = Release.find(arguments.bin)
        arguments.output.mkdir(parents=True, exist_ok=True)
        arguments.run(release, arguments)
    except (RecorderError, OSError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
