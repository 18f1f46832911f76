"""The keeper is the process that makes sure a lab leaves nothing behind.

It runs the supervisor in a process group of its own, which etcd, the control plane and all Pods
inherit. When the caller or the supervisor ends, however that happens, it kills the group and removes
the folder. If the keeper itself is killed, the supervisor does the same.
"""

import json
import os
import select
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from cockpit.lab.folders import LabFolder
from cockpit.lab.processes import adopt_orphans, python_module
from cockpit.lab.settings import LAST_SAVE_SECONDS

_GROUP_EXIT_SECONDS = 20


def main(root: str, settings: str) -> None:
    adopt_orphans()
    signalled, wakeup = socket.socketpair()
    wakeup.setblocking(False)
    signal.set_wakeup_fd(wakeup.fileno())
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: None)

    lifeline, far_end = socket.socketpair()
    with far_end:
        supervisor = subprocess.Popen(
            python_module("cockpit.lab.supervisor", root, settings), stdin=far_end.fileno(), process_group=0
        )
    # Nothing is written to either pipe: readable means that the other end is gone.
    select.select([sys.stdin, lifeline, signalled], [], [])
    if json.loads(settings)["keep"]:
        with suppress(OSError):  # The supervisor may be gone already.
            lifeline.shutdown(socket.SHUT_WR)  # It then saves the lab, and ends.
            select.select([lifeline], [], [], LAST_SAVE_SECONDS + 1)
    _end_group(supervisor.pid)
    LabFolder(Path(root)).remove()


def _end_group(group: int) -> None:
    deadline = time.monotonic() + _GROUP_EXIT_SECONDS
    with suppress(ProcessLookupError, PermissionError):  # macOS gives the second for a group of zombies
        while time.monotonic() < deadline:
            os.killpg(group, signal.SIGKILL)
            with suppress(ChildProcessError):
                os.waitpid(-group, 0)
                continue
            time.sleep(0.01)


if __name__ == "__main__":
    main(*sys.argv[1:])
