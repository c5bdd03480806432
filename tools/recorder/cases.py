"""An HPA, its scripted workload, and what the controller did with them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from random import Random

from ideal import Ideal
from messy import Messy
from random_hpa import random_hpa
from repeated import Repeated
from vocabulary import Json, Observation, Workload

# Gives the spec that the API server stores for a manifest.
Defaulter = Callable[[Json], Json]


@dataclass
class Sync:
    time: float
    spec_replicas: int
    seen: Observation
    replicas_after: int
    status_after: Json


@dataclass
class Case:
    name: str
    manifest: Json
    spec: Json
    workload: Workload
    steps: int
    syncs: list[Sync] = field(default_factory=list)


def seeded_cases(minor: int, messy: int, ideal: int, seed: str, steps: int, stored: Defaulter) -> Iterator[Case]:
    """The messy cases, then the ideal ones. Each depends only on the seed, the release and its number."""
    for number in range(messy + ideal):
        rng = Random(f"{seed}/{minor}/{number}")
        if number < messy:
            name = f"messy-{minor}-{number:03}"
            manifest = random_hpa(name, rng, minor)
        else:
            name = f"ideal-{minor}-{number:03}"
            kind = rng.choice(["cpu%", "cpu%", "cpu%", "pods", "object/pod", "external/pod"])
            manifest = random_hpa(name, rng, minor, [kind])
            if manifest["spec"].get("minReplicas") == 0:
                manifest["spec"]["minReplicas"] = 1
        spec = stored(manifest)
        workload = Messy(spec, rng, steps) if number < messy else Ideal(spec, rng, steps)
        yield Case(name, manifest, spec, workload, steps)


def repeated_cases(recorded: list[Json], most_steps: int | None, stored: Defaulter) -> Iterator[Case]:
    """One case a name; of several with one name, the last."""
    for name, case in {case["name"]: case for case in recorded}.items():
        syncs = case["syncs"][:most_steps]
        yield Case(name, case["hpa"], stored(case["hpa"]), Repeated(syncs), len(syncs))
