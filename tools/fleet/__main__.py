"""Writes two days of a small cluster as OpenMetrics, for `promtool tsdb create-blocks-from openmetrics`.

usage: python tools/fleet FILE [CLUSTER]...

Each cluster runs the same workloads. One whose name begins with `old` has the labels of an old installation.
"""

import sys
from collections import defaultdict
from pathlib import Path

from cluster import DAY, WORKLOADS, play
from exporters import START, as_scraped, of_moment

OUTAGE = range(DAY + 3600, DAY + 4800)


def main(file: str, *clusters: str) -> None:
    series: defaultdict[tuple[str, tuple[tuple[str, str], ...]], list[str]] = defaultdict(list)
    for workload in WORKLOADS:
        for moment in (it for it in play(workload, days=2) if it.now not in OUTAGE):
            for metric, labels, value in of_moment(workload, moment):
                series[metric, tuple(labels.items())].append(f"{value} {START + moment.now}\n")
    with Path(file).open("w") as out:
        for (metric, pairs), samples in sorted(series.items()):
            for cluster in clusters or ("prod",):
                scraped = as_scraped(metric, dict(pairs), cluster.startswith("old")) | {"cluster": cluster}
                name = metric + "{" + ",".join(f'{label}="{text}"' for label, text in scraped.items()) + "} "
                out.writelines(name + sample for sample in samples)
        out.write("# EOF\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
