"""Compares hpasim with a request-by-request simulation, on 60 cases for each seed. It needs rustc."""

import argparse
import json
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

from cases import Case, cases

Figures = dict[str, float]


def build_referee(folder: Path) -> Path:
    program = folder / "referee"
    source = Path(__file__).with_name("referee.rs")
    subprocess.run(["rustc", "-O", "--edition", "2024", "-o", program, source], check=True)
    return program


def measure(referee: Path, case: Case) -> Figures:
    """Returns the referee's figures, as the mean of three runs."""
    runs = [json.loads(subprocess.check_output([referee, f"seed={seed}", *case.arguments()])) for seed in (1, 2, 3)]
    return {key: round(sum(run[key] for run in runs) / len(runs), 5) for key in runs[0]}


def simulate(hpasim: str, case: Case) -> Figures:
    command = [hpasim, "run", "-", "--write", "none", "--json"]
    done = subprocess.run(command, input=json.dumps(case.scenario()), stdout=subprocess.PIPE, text=True, check=True)
    summary: Figures = json.loads(done.stdout)
    return summary


def agrees(key: str, got: float, expected: float) -> bool:
    if key == "attemptsPerRequest":
        return abs(got - expected) <= 0.05 * expected
    least_allowed = 0.3 if key.endswith("Percent") else 0
    return abs(got - expected) <= max(0.2 * expected, least_allowed)


def compare(hpasim: str, referee: Path, seeds: list[int]) -> None:
    tried: Counter[str] = Counter()
    agreed: Counter[str] = Counter()
    for seed in seeds:
        for case in cases(seed):
            got, expected = simulate(hpasim, case), measure(referee, case)
            del expected["lastFailureSeconds"]
            misses = [key for key in expected if not agrees(key, got[key], expected[key])]
            for key in misses:
                print(f"seed {seed}, {case.name}: {key} is {got[key]:.4g}, not {expected[key]:.4g}", flush=True)
            kind = case.name.partition("-")[0]
            tried[kind] += 1
            agreed[kind] += not misses
    for kind in tried:
        print(f"{kind}: {agreed[kind]} of {tried[kind]}")
    print(f"{agreed.total()} of {tried.total()} cases agree")


def print_cases(referee: Path, seeds: list[int]) -> None:
    for seed in seeds:
        for case in cases(seed):
            line = {"name": case.name, "scenario": case.scenario(), "expected": measure(referee, case)}
            print(json.dumps(line, separators=(",", ":")))


def main() -> None:
    parser = argparse.ArgumentParser(prog="tools/referee", description=__doc__)
    parser.add_argument("seeds", type=int, nargs="+", metavar="SEED")
    parser.add_argument("--hpasim", default="hpasim", help="the program to compare (default: the one on the PATH)")
    parser.add_argument("--cases", action="store_true", help="print each case with the referee's figures instead")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        referee = build_referee(Path(folder))
        if arguments.cases:
            print_cases(referee, arguments.seeds)
        else:
            compare(arguments.hpasim, referee, arguments.seeds)


if __name__ == "__main__":
    main()
