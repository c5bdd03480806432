"""Records what Kubernetes, the Cluster Proportional Autoscaler and KEDA decide, on loopback. See README.md."""

import argparse
import asyncio
import gc
import signal
import sys
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path

import admission
import controller
import cpa_cases
import cpa_recorder
import isolation
import keda_hpa_cases
import keda_programs
import keda_recorder
import keda_run_cases
import real_api
import recordings
import workload_cases
import workload_recorder
from cases import Case, repeated_cases, seeded_cases
from release import RecorderError, Release, require
from vocabulary import SYNC_PERIOD, Json


def record_random(release: Release, arguments: argparse.Namespace) -> None:
    with real_api.running(release, arguments.output, release.feature_gates) as plane:
        stored = partial(admission.stored_spec, plane.api)
        counts = arguments.messy, arguments.ideal
        cases = list(seeded_cases(release.minor, *counts, arguments.seed, arguments.syncs, stored))
    try:
        _run(release, cases, arguments.output / "random.log")
    finally:
        _write_decisions(release, cases[: arguments.messy], arguments.output / "random.jsonl.gz")
        loops = (recordings.closed_loop(case, release.version) for case in cases)
        recordings.write(arguments.output / "closed-loop.jsonl.gz", filter(None, loops))


def record_again(release: Release, arguments: argparse.Namespace) -> None:
    recorded = recordings.read(arguments.recording)
    with real_api.running(release, arguments.output, release.feature_gates) as plane:
        cases = list(repeated_cases(recorded, arguments.syncs, partial(admission.stored_spec, plane.api)))
    try:
        _run(release, cases, arguments.output / "repeated.log")
    finally:
        _write_decisions(release, cases, arguments.output / "repeated.jsonl.gz")


def record_admission(release: Release, arguments: argparse.Namespace) -> None:
    manifests = [case["manifest"] for case in recordings.read(arguments.recording)]
    with real_api.running(release, arguments.output, release.feature_gates) as plane:
        answers = [admission.submit(plane.api, manifest) for manifest in manifests]
    recordings.write(arguments.output / "admission.jsonl.gz", answers)


def record_workloads(release: Release, arguments: argparse.Namespace) -> None:
    cases = _chosen(workload_cases.cases(arguments.seed), arguments.case)
    with real_api.running(release, arguments.output) as plane:
        recordings.write(arguments.output / "deployments.jsonl.gz", workload_recorder.record(plane, cases))


def record_cpa(release: Release, arguments: argparse.Namespace) -> None:
    cases = _chosen(cpa_cases.cases(arguments.seed), arguments.case)
    require(arguments.program.parent, arguments.program.name)
    isolation.enter()
    with real_api.running(release, arguments.output) as plane:
        recordings.write(arguments.output / "cpa.jsonl.gz", cpa_recorder.record(plane, arguments.program, cases))


def record_keda(release: Release, arguments: argparse.Namespace) -> None:
    cases = _chosen([*keda_hpa_cases.cases(), *keda_run_cases.cases()], arguments.case)
    require(release.folder, "kubectl")
    require(arguments.programs, keda_programs.OPERATOR, keda_programs.ADAPTER)
    isolation.enter()
    with real_api.running(release, arguments.output) as plane:
        keda_programs.start(plane, arguments.programs, arguments.crds)
        recordings.write(arguments.output / "keda.jsonl.gz", keda_recorder.record(plane, cases))


def _chosen(cases: list[Json], patterns: list[str] | None) -> list[Json]:
    for pattern in patterns or []:
        if not any(fnmatchcase(case["name"], pattern) for case in cases):
            raise RecorderError(f"no case is named {pattern}")
    return [case for case in cases if any(fnmatchcase(case["name"], pattern) for pattern in patterns or ["*"])]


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

    submit = commands.add_parser("admission", parents=[shared], help="submit manifests to this release's API server")
    submit.add_argument("recording", type=Path, help="JSON lines, each with a `manifest`")
    submit.set_defaults(run=record_admission)

    named = argparse.ArgumentParser(add_help=False, parents=[shared])
    named.add_argument(
        "--case", action="append", metavar="NAME", help="only these cases; repeatable, and * is any text"
    )
    seeded = argparse.ArgumentParser(add_help=False, parents=[named])
    seeded.add_argument("--seed", type=_positive, default=1, help="a whole number (%(default)s)")

    workloads = commands.add_parser("workloads", parents=[seeded], help="rollouts of Deployments and StatefulSets")
    workloads.set_defaults(run=record_workloads)

    cpa = commands.add_parser("cpa", parents=[seeded], help="the Cluster Proportional Autoscaler; needs root")
    cpa.add_argument("program", type=Path, help="its executable")
    cpa.set_defaults(run=record_cpa)

    keda = commands.add_parser("keda", parents=[named], help="KEDA with the HPA controller; needs root")
    keda.add_argument("programs", type=Path, help="holds keda-operator and keda-adapter")
    keda.add_argument("crds", type=Path, help="holds KEDA's CustomResourceDefinitions")
    keda.set_defaults(run=record_keda)
    return parser


def main() -> None:
    arguments = _parser().parse_args()
    # Ending as Ctrl-C does stops the programs that were started.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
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
