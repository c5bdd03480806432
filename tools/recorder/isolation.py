"""A private network and /var/run, for programs whose listeners and token path cannot be configured."""

import os
import sys

from release import RecorderError

MARK = "RECORDER_ISOLATED"
PREPARE = 'ip link set lo up && mount -t tmpfs none /var/run && exec "$@"'


def enter() -> None:
    """Starts this command again in new network and mount namespaces, where loopback is the only interface."""
    if MARK in os.environ:
        return
    if os.geteuid() != 0:
        raise RecorderError("this command needs root, to make a network namespace of its own")
    env = {"PATH": f"{os.environ.get('PATH', os.defpath)}:/usr/sbin", MARK: "1", "PYTHONDONTWRITEBYTECODE": "1"}
    os.execvpe("unshare", ["unshare", "--net", "--mount", "sh", "-c", PREPARE, "sh", sys.executable, *sys.argv], env)
