"""The programs of one Kubernetes release."""

import re
import socket
import subprocess
from dataclasses import dataclass
from pathlib import Path

from random_hpa import FIRST_MINOR_WITH_TOLERANCE

LOOPBACK = "127.0.0.1"


class RecorderError(Exception):
    """A failure whose message is all that the user needs."""


@dataclass(frozen=True)
class Release:
    folder: Path
    minor: int

    @classmethod
    def find(cls, folder: Path) -> "Release":
        require(folder, "etcd", "kube-apiserver", "kube-controller-manager")
        command = [str(folder / "kube-controller-manager"), "--version"]
        answer = subprocess.run(command, capture_output=True, text=True, check=False).stdout
        if not (version := re.search(r"v?1\.(\d+)\.", answer)):
            raise RecorderError(f"{' '.join(command)} names no version: {answer!r}")
        return cls(folder, int(version[1]))

    @property
    def version(self) -> str:
        return f"1.{self.minor}"

    @property
    def feature_gates(self) -> str:
        tolerance = ",HPAConfigurableTolerance=true" if self.minor >= FIRST_MINOR_WITH_TOLERANCE else ""
        return f"--feature-gates=HPAScaleToZero=true{tolerance}"


def require(folder: Path, *programs: str) -> None:
    for program in programs:
        if not (folder / program).is_file():
            raise RecorderError(f"{folder} has no {program}; tools/recorder/README.md says how to install it")


def free_ports(count: int) -> list[int]:
    probes = [socket.create_server((LOOPBACK, 0)) for _ in range(count)]
    ports = [probe.getsockname()[1] for probe in probes]
    for probe in probes:
        probe.close()
    return ports
