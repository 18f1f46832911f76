"""The whole program in a pseudo-terminal: what it writes there, and how it leaves it."""

import json
import os
import re
import signal
import sys
from contextlib import suppress

import pytest
import yaml

from cockpit.kube.paths import path
from tests.kube.configs import credential, plugin, write
from tests.support import connection_to, kubectl, until
from tests.terminal import Terminal

PANES = ("HPA", "Spread", "Rollout", "PDB", "Probe")
HOSTILE = "[red]x[/] [@click=app.quit]y \x1b]0;owned\x07\x1b[2J\x9b5m end"
TELLING = """
from widgets.app import Cockpit
frames = open("frames", "wb", buffering=0)
Cockpit.post_display_hook = lambda self: frames.write(b".")
from cockpit.cli.main import main
main()
"""
CRASH = """
from widgets.app import Cockpit
Cockpit.action_help = lambda self: 1 / 0
from cockpit.cli.main import main
main()
"""


def opened(kubeconfig, *words, program=("-m", "cockpit"), **options):
    return Terminal(sys.executable, *program, "web", "--kubeconfig", kubeconfig, *words, **options)


@pytest.mark.parametrize("way", ["q", "\x03", signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
async def test_the_terminal_is_restored(way):
    with Terminal(sys.executable, "-m", "cockpit", "replay") as terminal:
        await terminal.shows(*PANES)
        assert not terminal.restored
        terminal.type(way) if isinstance(way, str) else terminal.process.send_signal(way)
        assert await terminal.ends() == (0 if isinstance(way, str) else 128 + way)
        await until(lambda: terminal.restored)


async def test_it_ends_though_the_link_drops_before_the_signal_comes(tmp_path):
    """A shell gets the hang-up first, and passes it on only later. Meanwhile every write fails."""
    shell = ("sh", "-c", 'trap : HUP; "$@"; exit $?', "sh")
    with Terminal(*shell, sys.executable, "-c", TELLING, "replay", cwd=tmp_path) as terminal:
        await terminal.shows(*PANES)
        terminal.type("++")
        await terminal.shows("4×")
        terminal.hang_up()
        try:
            frames = (tmp_path / "frames").stat().st_size
            await until(lambda: (tmp_path / "frames").stat().st_size > frames + 20)
            os.killpg(terminal.process.pid, signal.SIGHUP)
            assert await terminal.ends() == 128 + signal.SIGHUP
        finally:
            with suppress(ProcessLookupError):
                os.killpg(terminal.process.pid, signal.SIGKILL)


async def test_a_crash_restores_the_terminal_and_shows_no_credential(lab):
    user = yaml.safe_load(lab.kubeconfig.read_text())["users"][0]["user"]
    with opened(lab.kubeconfig, program=("-c", CRASH)) as terminal:
        await terminal.shows("2/2 ready")
        terminal.type("?")
        await terminal.shows("ZeroDivisionError")
        assert await terminal.ends() != 0
        assert terminal.restored
        assert user["client-key-data"][40:70].encode() not in terminal.written


@pytest.mark.parametrize(
    ("env", "forbidden"),
    [
        ({"TERM": "xterm", "COLORTERM": ""}, rb"\x1b\[[\d;]*\b[34]8;"),
        ({"NO_COLOR": "1"}, rb"\x1b\[[\d;]*\b(9|10|3|4)[0-8]\b[\d;]*m"),
        ({"LC_ALL": "C"}, rb"[\x80-\xff]"),
    ],
    ids=["16-colours", "no-colour", "ascii"],
)
async def test_a_plain_terminal_gets_only_what_it_knows(lab, env, forbidden):
    with opened(lab.kubeconfig, env=env, size=(80, 24)) as terminal:
        await terminal.shows(*PANES, "2/2 ready", "the target is")
        for key, shown in (("r", "y confirm"), ("i", "Set the image"), (":", "Audit the workload")):
            terminal.type(key)
            await terminal.shows(shown)
            terminal.type("\x1b")
            await terminal.shows("the target is", absent=shown)
        assert not re.search(forbidden, terminal.written)


async def test_partial_writes_add_up_to_the_screen_that_a_full_one_gives():
    with Terminal(sys.executable, "-m", "cockpit", "replay") as terminal:
        await terminal.shows(*PANES)
        terminal.type(" ")
        await terminal.shows("paused")
        for _ in range(12):
            before = terminal.screen.splitlines()[0]
            terminal.type("\x1b[C")
            await terminal.shows(absent=re.escape(before))
        terminal.type("?")
        await terminal.shows("Cancel, or go back")
        terminal.type("\x1b")
        await terminal.shows(*PANES, "paused", absent="Cancel, or go back|A recording, made")
        # A frame comes in pieces. A cockpit that has handed the terminal back has sent them all.
        terminal.process.send_signal(signal.SIGTSTP)
        await until(lambda: os.waitid(os.P_PID, terminal.process.pid, os.WSTOPPED | os.WNOHANG))
        await until(lambda: terminal.restored)
        pieced_together = terminal.screen
        assert all(pane in pieced_together for pane in PANES)
        terminal.process.send_signal(signal.SIGCONT)
        await until(lambda: not terminal.restored)
        written = len(terminal.written)
        terminal.resize(20, 6)
        await until(lambda: terminal.screen and len(terminal.written) > written)
        terminal.resize(120, 40)
        await until(lambda: terminal.screen == pieced_together)


async def test_a_stopped_and_continued_cockpit_paints_everything_again():
    with Terminal(sys.executable, "-m", "cockpit", "replay") as terminal:
        await terminal.shows(*PANES)
        terminal.process.send_signal(signal.SIGTSTP)
        await until(lambda: os.waitid(os.P_PID, terminal.process.pid, os.WSTOPPED | os.WNOHANG))
        await until(lambda: terminal.restored)
        written = len(terminal.written)
        terminal.process.send_signal(signal.SIGCONT)
        await until(lambda: terminal.screen and all(p.encode() in terminal.written[written:] for p in PANES))


async def test_what_changes_behind_a_dialog_does_not_resend_the_dialog():
    with Terminal(sys.executable, "-m", "cockpit", "replay") as terminal:
        await terminal.shows(*PANES)
        terminal.type("?")
        await terminal.shows("Cancel, or go back", "recording 0:(?!00)")
        for _ in range(2):
            written, header = len(terminal.written), terminal.screen.splitlines()[0]
            await terminal.shows(absent=re.escape(header))
        assert b"Cancel, or go back" not in terminal.written[written:]


async def test_cluster_text_stays_text(lab):
    await kubectl(lab, "annotate", "rs", "--all", f"kubernetes.io/change-cause={HOSTILE}")
    with opened(lab.kubeconfig) as terminal:
        await terminal.shows(re.escape("[red]x[/] [@click=app.quit]y  ]0;owned  [2J 5m end"))
        assert not re.search(rb"\x1b\]0;owned|\xc2\x9b", terminal.written)
    await kubectl(lab, "annotate", "rs", "--all", "kubernetes.io/change-cause-")


async def test_the_screen_steps_aside_for_a_login_and_returns_even_if_it_fails(lab, tmp_path):
    await kubectl(lab, "create", "serviceaccount", "guest")
    await kubectl(lab, "create", "rolebinding", "guest", "--clusterrole=view", "--serviceaccount=shop:guest")
    async with connection_to(lab) as connection:
        issued = await connection.client.create(
            path("ServiceAccount", "shop", "guest", "token"), {"spec": {}}
        )
    # It has always expired, so the plugin is asked again every few seconds.
    answer = credential(token=issued["status"]["token"], expirationTimestamp="2020-01-01T00:00:00Z")
    (tmp_path / "answer").write_text(answer)
    session = tmp_path / "session"
    session.touch()
    script = """
    if [ ! -e session ]; then
        printf 'Password %s: ' "$(cat round)" >&2; read word; [ "$word" = sesame ] || exit 7; touch session
    fi
    cat answer"""
    cluster = yaml.safe_load(lab.kubeconfig.read_text())["clusters"][0]["cluster"]
    file = write(tmp_path / "config", cluster, plugin(tmp_path, script, interactiveMode="IfAvailable"))
    with opened(file) as terminal:
        await terminal.shows("2/2 ready", "the target is")
        for number, (word, shown) in enumerate([("sesame", "live"), ("wrong", "stale")]):
            (tmp_path / "round").write_text(str(number))
            session.unlink()
            await terminal.shows(f"credential plugin needs the terminal.*\nPassword {number}: ")
            assert terminal.restored
            written = len(terminal.written)
            terminal.type(f"{word}\n")
            await until(lambda: not terminal.restored)
            await terminal.shows(shown, *PANES, absent="Password")
            assert terminal.written[written:].startswith(word.encode()), "it painted over the login"
            await until(lambda written=written: terminal.screen and b"Spread" in terminal.written[written:])
        terminal.type("q")
        assert await terminal.ends() == 0
        assert json.loads(answer)["status"]["token"].encode() not in terminal.written
