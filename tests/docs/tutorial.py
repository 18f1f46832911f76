"""Follows a tutorial as its reader would, from the text of the page.

| On the page | What is done |
|---|---|
| The first `cockpit lab` line of a `sh` block | The screen opens with those flags, on the lab that is given |
| Press `a`, `b` and `c` | The keys are pressed |
| **Bold text** | It must appear on the screen |
| A `console` block | Each command must print what is shown, where `...` stands for anything |
| A picture | It is drawn, if pictures are asked for |
"""

import asyncio
import os
import re
import shlex
import sys
import time
from contextlib import AsyncExitStack, asynccontextmanager, chdir
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from cockpit.cli.connect import new_lab
from cockpit.cli.main import parse
from cockpit.lab.workload import read_manifests
from tests.support import LONGEST_WAIT, kubectl, python_words, until
from tests.terminal import Terminal
from tests.widgets.driver import running

FOLDER = Path(__file__).parents[2] / "docs" / "tutorials"
SIZE = (110, 34)
PROJECTOR_SIZE = (100, 28)
_STEP = re.compile(
    r"```console\n(?P<console>.*?)```"
    r"|```sh\n(?P<sh>.*?)```"
    r"|\b[Pp]ress\s+(?P<keys>`[^`]+`(?:(?:,|\s+and)\s+`[^`]+`)*)"
    r"|\*\*(?P<text>.+?)\*\*"
    r"|!\[[^\]]*\]\((?P<picture>[^)]+)\)",
    re.DOTALL,
)
_KEY_NAMES = {"Space": "space", "Tab": "tab", "Enter": "enter", "Esc": "escape", "↓": "down"}
_QUESTION = "[y/N]"
_AGE = re.compile(r"\b\d+(?:m\d+s|[ms])\b")
# These only read, so they are run again if a starved lab was not at rest the first time.
_READING = ("cockpit check", "kubectl get")
# A command that waits for the CPU must not run into the limits that are meant for a slow cluster.
_PATIENT = {
    "cockpit.engine.live._FORECAST_SECONDS": 60,
    "cockpit.engine.reader._COUNT_SECONDS": 60,
    "cockpit.kube.client._CONNECT_SECONDS": 60,
}


def steps_of(name):
    page = (FOLDER / f"{name}.md").read_text(encoding="utf-8")
    return [(step.lastgroup, step[step.lastgroup]) for step in _STEP.finditer(page)]


def _lab_flags(block):
    lines = [line for line in block.splitlines() if line.startswith("cockpit lab")]
    return parse(shlex.split(lines[0], comments=True)[1:]) if lines else None


def is_shown_in(shown, printed):
    """Whether `printed` is what the page shows, apart from spacing, ages and what `...` leaves out."""

    def plain(text):
        return "".join(_AGE.sub("AGE", text).split())

    pattern = ".*".join(re.escape(plain(part)) for part in shown.split("..."))
    return bool(re.fullmatch(pattern, plain(printed)))


def save_picture(app, file):
    picture = app.export_screenshot(title="cockpit lab").replace("<svg ", '<svg xml:space="preserve" ', 1)
    file.write_text(re.sub(r"@font-face \{.*?\}", "", picture, flags=re.DOTALL), encoding="utf-8")


async def _printed_by(lab, command, answer):
    program, *words = shlex.split(command)
    program = {"cockpit": [sys.executable, *python_words(_PATIENT)], "kubectl": [lab.kubectl]}[program]
    env = {
        "KUBECONFIG": str(lab.kubeconfig),
        "KUBECACHEDIR": str(lab.kubeconfig.parent / "kubectl-cache"),
        "PYTHONPATH": os.pathsep.join([str(FOLDER.parents[1]), *filter(None, [os.getenv("PYTHONPATH")])]),
    }
    with Terminal(*program, *words, env=env, size=(SIZE[0], 80)) as terminal:
        if answer:
            await terminal.shows(re.escape(_QUESTION))
            terminal.type(f"{answer}\n")
        await terminal.ends()
        terminal.print("THE END")  # It arrives after all that the program wrote.
        await terminal.shows("THE END")
        return terminal.screen.partition("THE END")[0]


async def _run_commands(lab, block):
    for part in re.split(r"(?m)^\$ ", block)[1:]:
        command, _, shown = part.partition("\n")
        answer = shown.partition(_QUESTION)[2].partition("\n")[0].strip()
        deadline = time.monotonic() + (LONGEST_WAIT if command.startswith(_READING) else 0)
        while not is_shown_in(shown, printed := await _printed_by(lab, command, answer)):
            assert time.monotonic() < deadline, f"{command} printed:\n{printed}\nThe page shows:\n{shown}"


@asynccontextmanager
async def _screen(lab, args):
    """Runs the real `cockpit lab`, but on the given lab and with no terminal."""
    opened, done = asyncio.Queue(), asyncio.Event()
    args.reply_timeout = 20  # On a starved machine, a slow reply is not a lost request.

    @asynccontextmanager
    async def given_lab(_):
        yield lab

    async def show(app):
        await opened.put(app)
        await done.wait()

    with (
        patch("cockpit.cli.connect.new_lab", given_lab),
        patch("cockpit.cli.ui.has_terminal", lambda: True),
        patch("cockpit.cli.ui.show", show),
    ):
        async with asyncio.TaskGroup() as tasks:
            command = tasks.create_task(args.run(args))
            async with running(await opened.get(), PROJECTOR_SIZE if args.projector else SIZE) as user:
                yield user
            done.set()
    assert command.result() == 0


async def _press(user, key):
    if key == "!":  # The shell needs a terminal, so each `console` block gets one of its own.
        assert "exclamation_mark" in user.app.active_bindings
        return
    await until(lambda: "watch the panes" not in user.screen)  # A lesson ignores keys while it acts.
    if key == "q":
        user.app.simulate_key(key)
        await until(lambda: user.app.return_code == 0)
    else:
        await user.presses(_KEY_NAMES.get(key, key))


async def follow(name, lab, draw=False):
    user = None
    with TemporaryDirectory() as folder, chdir(folder):
        async with AsyncExitStack() as stack:
            for kind, text in steps_of(name):
                if kind == "sh" and not user and (args := _lab_flags(text)):
                    assert args.fast, "the tutorials share a fast lab"
                    user = await stack.enter_async_context(_screen(lab, args))
                elif kind == "console":
                    await _run_commands(lab, text)
                elif kind == "keys":
                    for key in re.findall("`([^`]+)`", text):
                        await _press(user, key)
                elif kind == "text":  # A line may break, within a frame, between any two words.
                    await user.sees(r"[\s│┃▌]+".join(map(re.escape, text.split())))
                elif kind == "picture" and draw:
                    await asyncio.sleep(3)  # The other panes catch up.
                    save_picture(user.app, FOLDER / text)
    assert user, f"{name}.md never opens the lab"


async def follow_all(draw=False):
    """The lab is started as the operator's page says, and loses its estate before the other two pages."""
    args = next(filter(None, (_lab_flags(text) for kind, text in steps_of("operator") if kind == "sh")))
    async with new_lab(args) as lab:
        await follow("operator", lab, draw)
        for manifest in read_manifests("estate.yaml"):
            if manifest["kind"] == "Namespace":
                await kubectl(lab, "delete", "deploy,sts,ds,pdb", "--all", "-n", manifest["metadata"]["name"])

        async def only_shop_is_left():
            pods = await kubectl(lab, "get", "pods", "-A", "--field-selector=metadata.namespace!=shop")
            return not pods.out

        await until(only_shop_is_left, every=1)
        await follow("teacher", lab, draw)
        await follow("student", lab, draw)
