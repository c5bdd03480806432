"""Makes up fleets. It needs Python alone to write series, and prometheus and promtool to record.

python3 tools/fleet series FILE DAYS CLUSTER...   writes the example's first days as OpenMetrics, for each cluster
python3 tools/fleet record HPASIM                 replaces scenarios/fleet with what that binary fetches of eight days
python3 tools/fleet large HPASIM FOLDER           audits a hundred workloads there, for `cargo bench`

A cluster whose name begins with `old` has the labels of an old installation.
"""

import shutil
import sys
import tempfile
from pathlib import Path
from typing import TextIO

import large
from cluster import Running
from example import WORKLOADS
from exporters import Exporter, write
from server import Prometheus
from workload import DAY, HISTORY
from world import World

STORE = Path(__file__).resolve().parents[2] / "scenarios/fleet"


def write_series(out: TextIO, seconds: int, clusters: list[str]) -> None:
    for workload in WORKLOADS:
        _, series = Exporter(Running(workload), has_traps=True).record(seconds)
        for cluster in clusters:
            write(out, series, cluster)


def record(hpasim: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        prometheus = Prometheus(Path(folder))
        with prometheus.adding() as out:
            write_series(out, HISTORY, ["prod"])
        prometheus.audit(str(hpasim.resolve()), 0, HISTORY, "-o", "audit")
        [index] = Path(folder).glob("audit/_fetched/*/fleet-*.json")
        shutil.rmtree(STORE)
        shutil.copytree(index.parent / "shop", STORE / "shop")
        shutil.copy(index, STORE / "fleet.json")


def record_large(hpasim: Path, folder: Path) -> None:
    folder.mkdir(parents=True)
    world = World(str(hpasim.resolve()), folder.resolve(), large.WORKLOADS, large.POOLS)
    world.play(large.SECONDS)
    world.audit(large.SECONDS)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["series", file, days, *clusters] if clusters:
            with Path(file).open("w") as samples:
                write_series(samples, int(days) * DAY, clusters)
                samples.write("# EOF\n")
        case ["record", hpasim]:
            record(Path(hpasim))
        case ["large", hpasim, folder]:
            record_large(Path(hpasim), Path(folder))
        case _:
            sys.exit(__doc__)
