"""How a watch runs its command. That needs no cluster."""

import os
import signal
import sys
from types import SimpleNamespace

from cockpit.engine import WatchOptions, WatchSession
from cockpit.model.watch import WatchScope


def session(printed):
    connection = SimpleNamespace(client=SimpleNamespace(named_kubeconfig=""))
    engine = SimpleNamespace(connection=connection, lab=None, namespace="shop")
    return WatchSession(engine, WatchOptions(WatchScope()), printed.append)


async def test_a_failed_command_gives_its_exit_code_though_it_leaves_a_daemon_behind():
    printed = []
    daemon = "import subprocess; print(subprocess.Popen(['sleep', '300'], start_new_session=True).pid)"
    try:
        assert await session(printed).run(f'{sys.executable} -c "{daemon}"; exit 3') == 3
    finally:
        os.kill(int(printed[0]), signal.SIGKILL)


async def test_of_a_flood_the_end_is_shown_and_the_gap_is_named():
    printed = []
    assert await session(printed).run("seq 300000") == 0
    assert printed[-1] == "300000" and any("left out" in line for line in printed)
