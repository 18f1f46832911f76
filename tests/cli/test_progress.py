"""Long work shows its progress, on a terminal, in a pipe and on the screen."""

import asyncio
import json
import sys
from asyncio.subprocess import PIPE

from textual.app import App

from cockpit.system.progress import counted, progress_hidden
from tests.support import LONGEST_WAIT, child, until
from tests.terminal import Terminal
from widgets.progress_line import showing_progress

# The real command line, with a simulation that stays on its second case until a file appears.
HELD_COMMAND = """
import os, sys, time
from cockpit.cli import main, simulate
from cockpit.system.progress import counted

async def held(*arguments, real=simulate.simulate):
    for case in counted(range(3), "Playing each case"):
        while case == 1 and not os.path.exists(sys.argv[1] + "/go"):
            time.sleep(0.05)
    return await real(*arguments)

simulate.simulate = held
sys.exit(main.execute(["simulate", "--trace", sys.argv[1] + "/trace.csv", "--per-pod", "5", *sys.argv[2:]]))
"""
LINE = r"Still working after \d+ s\. Playing each case, 2 of 3"


def held_command(folder, *words):
    (folder / "trace.csv").write_text("0,10\n600,20\n")
    return sys.executable, "-c", HELD_COMMAND, str(folder), *words


async def test_a_terminal_shows_one_line_and_erases_it_before_the_answer(tmp_path):
    with Terminal(*held_command(tmp_path), size=(120, 100)) as terminal:
        await terminal.shows(LINE)
        (tmp_path / "go").touch()
        assert await terminal.ends() == 0
        await terminal.shows("replica", absent="Still working")


async def test_a_pipe_gets_whole_lines_and_the_json_stays_clean(tmp_path):
    command = held_command(tmp_path, "-o", "json")
    async with child(*command, stdout=PIPE, stderr=PIPE) as process, asyncio.timeout(LONGEST_WAIT):
        told = await process.stderr.readuntil(b"Playing each case, 2 of 3\n")
        (tmp_path / "go").touch()
        out, _ = await process.communicate()
    assert all(line.startswith(b"Still working") for line in told.splitlines())
    assert "replica_hours" in json.loads(out)


async def test_the_screen_shows_it_except_while_the_user_is_asked(monkeypatch):
    monkeypatch.setattr("cockpit.system.progress.SHOW_AFTER", 0)
    app = App()

    def is_shown():
        return "Planning, 1 of 2" in app.screen._compositor.render_strips()[-2].text

    async with app.run_test():
        cases = counted(range(2), "Planning")
        async with showing_progress(app):
            next(cases)
            await until(is_shown)
            with progress_hidden():
                await until(lambda: not is_shown())
            await until(is_shown)
        await until(lambda: not is_shown())
