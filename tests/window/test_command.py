"""A resumed window starts a command again only if it is not running, so that must never be misjudged."""

import os
import signal
from contextlib import suppress

import pytest

from cockpit.actions.maintenance.command import NodeCommand
from tests.support import until


@pytest.mark.parametrize("killed", ["keeper", "shell"])
async def test_a_command_runs_on_when_only_its_parent_is_killed(tmp_path, killed):
    wait = "for i in $(seq 3000); do [ -e go ] && break; sleep 0.1; done"
    started = NodeCommand(tmp_path, "a")
    started.start(f"(echo $PPID $$ > new; mv new pids; {wait}); true", str(tmp_path))
    try:
        await until((tmp_path / "pids").exists)
        keeper, shell = map(int, (tmp_path / "pids").read_text().split())
        os.kill(keeper if killed == "keeper" else shell, signal.SIGKILL)
        with suppress(ChildProcessError):
            os.waitpid(keeper, 0)
        assert NodeCommand(tmp_path, "a").running
    finally:
        (tmp_path / "go").touch()
    await until(lambda: not started.running)
