"""The key `!`: where the shell's kubectl leads, what it leaves behind, and how the terminal comes back."""

import json
import os
import re
import shutil
import signal
import stat
import sys
from pathlib import Path

import pytest
import yaml

from cockpit.engine import Connection, other_terminal_commands, prepared_shell
from cockpit.kube.kubeconfig import load_context
from cockpit.lab.handle import find_lab
from cockpit.model.errors import NotAllowed
from cockpit.model.options import ClusterOptions
from tests.kube.configs import connected, document, plugin, write
from tests.support import cockpit, connection_to, kubectl, until
from tests.terminal import Terminal

PANES = ("HPA", "Spread", "Rollout", "PDB", "Probe")
SERVER = {"server": "https://127.0.0.1:1"}  # No test without a lab sends a request.
PROMPT = r"\(cockpit\) ready> "


@pytest.fixture
def home(tmp_path, monkeypatch):
    """Its start-up files choose another cluster and another PATH, as many do."""
    for name in (".bashrc", ".zshrc", ".shrc"):
        (tmp_path / name).write_text(
            "export KUBECONFIG=/elsewhere PATH=/usr/bin:/bin MINE=yes\nPS1='ready> '\n"
        )
    (tmp_path / ".config/fish").mkdir(parents=True)
    (tmp_path / ".config/fish/config.fish").write_text("set -gx KUBECONFIG /elsewhere\nset -gx MINE yes\n")
    (tmp_path / "run").mkdir()
    variables = {"HOME": tmp_path, "ENV": tmp_path / ".shrc", "XDG_RUNTIME_DIR": tmp_path / "run"}
    for name, value in {**variables, "SHELL": "bash"}.items():
        monkeypatch.setenv(name, str(value))
    for name in ("ZDOTDIR", "XDG_CONFIG_HOME"):
        monkeypatch.delenv(name, raising=False)
    return tmp_path


def seen_from(shell, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("KUBECONFIG", shell.environment["KUBECONFIG"])
        return load_context(ClusterOptions())


async def test_the_kubeconfig_is_private_holds_one_user_and_goes_with_the_shell(home, monkeypatch):
    config = document(SERVER, {"token": "of-prod"}, "prod")
    staging = document(
        {"server": "https://127.0.0.1:2"}, {**plugin(home, ""), "tokenFile": "token"}, "staging"
    )
    for section in ("contexts", "clusters", "users"):
        config[section] += staging[section]
    file = home / "config"
    file.write_text(before := yaml.safe_dump(config))
    async with connected(file, context="staging", impersonate="ada", groups=("class",)) as client:
        with prepared_shell(Connection.over(client, None), "blog") as shell:
            there, lent = seen_from(shell, monkeypatch), Path(shell.environment["KUBECONFIG"])
            assert (there.name, there.namespace, there.server) == ("staging", "blog", "https://127.0.0.1:2")
            assert there.user == client.context.user
            assert (there.user["as"], there.user["as-groups"]) == ("ada", ["class"])
            assert [stat.S_IMODE(each.stat().st_mode) for each in (lent, lent.parent)] == [0o600, 0o700]
            assert "of-prod" not in lent.read_text()
            assert "context staging and namespace blog, as ada." in shell.greeting
    assert not any((home / "run").iterdir())
    assert file.read_text() == before


@pytest.mark.parametrize("impersonate", [None, "ada"])
async def test_a_refresh_token_is_never_copied(home, monkeypatch, impersonate):
    provider = {"name": "oidc", "config": {"id-token": "id", "refresh-token": "works-once"}}
    file = write(home / "config", SERVER, {"auth-provider": provider})
    async with connected(file, impersonate=impersonate) as client:
        with prepared_shell(Connection.over(client, None), "blog") as shell:
            there = seen_from(shell, monkeypatch)
            copies = [each for each in (home / "run").glob("*/*") if not each.is_symlink()]
            assert copies and not any("works-once" in each.read_text() for each in copies)
            assert (there.namespace, there.user.get("as")) == ("blog", impersonate)
            assert there.user["auth-provider"]["config"]["id-token"] == "id"
            assert (there.user_entry.file.resolve() == file) == (impersonate is None)


@pytest.mark.parametrize("program", ["bash", "sh", "zsh", "fish"])
async def test_a_start_up_file_runs_but_cannot_choose_another_cluster(home, monkeypatch, program):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")
    monkeypatch.setenv("SHELL", program)
    async with connected(write(home / "config", SERVER, {})) as client:
        with (
            prepared_shell(Connection.over(client, None), "blog") as shell,
            Terminal(*shell.command, env=shell.environment | {"TERM": "dumb"}, size=(300, 24)) as terminal,
        ):
            terminal.type('echo "$MINE" "$KUBECONFIG"\n')
            await terminal.shows(f"yes {re.escape(shell.environment['KUBECONFIG'])}")


async def test_readonly_opens_no_shell_but_says_how_to_connect(home, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", str(write(home / "my config", SERVER, {})))
    async with connected(readonly=True, impersonate="ada") as client:
        connection = Connection.over(client, None)
        with pytest.raises(NotAllowed, match="--readonly refuses"), prepared_shell(connection, "blog"):
            pass
        assert other_terminal_commands(connection, "blog") == [
            f"export KUBECONFIG='{home}/my config'",
            "kubectl --context c --as ada -n blog get pods",
        ]


async def test_a_replay_opens_no_shell():
    with Terminal(sys.executable, "-m", "cockpit", "replay") as terminal:
        await terminal.shows(*PANES)
        terminal.type("!")
        await terminal.shows("This is a recording, so there is no cluster")


async def in_the_shell(terminal, keys="!"):
    terminal.type(keys)
    await terminal.shows("Type exit", PROMPT)


def is_gone(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
    except OSError:
        return True


async def test_the_cockpit_goes_on_behind_the_labs_shell(lab, home):
    recording = home / "recording.jsonl"
    with Terminal(sys.executable, "-m", "cockpit", "--lab", "--record", recording, size=(80, 24)) as terminal:
        await terminal.shows(*PANES, "2/2 ready", r"\d+ replies|0 of \d+")
        await in_the_shell(terminal, "!q")  # A key that was meant for the shell must not quit.
        assert f"export KUBECONFIG={lab.kubeconfig}" in terminal.screen
        terminal.type("clear; sh -c 'echo $((6*7)); exec sleep 600'\n")
        await terminal.shows("^42 ", absent=PROMPT)
        written = len(terminal.written)
        terminal.type("\x03")
        await terminal.shows(PROMPT)
        terminal.type("type kubectl; kubectl annotate rs --all kubernetes.io/change-cause=by-hand\n")
        await terminal.shows(f"kubectl is {lab.tools}/kubectl", "annotated")
        await until(lambda: "by-hand" in recording.read_text())
        size = recording.stat().st_size
        await until(lambda: b'"Probed"' in recording.read_bytes()[size:])
        terminal.resize(120, 40)
        terminal.type("clear; suspend; echo $((6*8))\n")
        await terminal.shows(r"(?m)^48 ", PROMPT)
        assert b"Spread" not in terminal.written[written:], "it painted over the shell"
        terminal.type("stty raw -echo; kill -9 $$\n")
        await terminal.shows(*PANES, "by-hand", "Timeline")
        terminal.type("?")
        await terminal.shows("! Shell with kubectl", f"export KUBECONFIG={lab.kubeconfig} ")
        terminal.type("q")
        await terminal.shows(absent="! Shell with kubectl")
        terminal.type("o")
        await terminal.shows("Workloads", "lab-worker2", absent="Timeline")
        await in_the_shell(terminal)
        terminal.type("\x04")
        await terminal.shows("Workloads", "lab-worker2", absent="Type exit")
        terminal.type("q")
        assert await terminal.ends() == 0
        assert terminal.restored
    assert lab.alive()
    await kubectl(lab, "annotate", "rs", "--all", "kubernetes.io/change-cause-")


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL, "hang-up"])
async def test_on_another_cluster_it_is_the_same_user_and_nothing_outlives_the_cockpit(lab, home, ending):
    own = yaml.safe_load(lab.kubeconfig.read_text())
    file = write(home / "config", own["clusters"][0]["cluster"], own["users"][0]["user"], "prod")
    file.write_text(before := file.read_text().replace("namespace: shop", "namespace: default"))
    flags = ("--kubeconfig", file, "-n", "shop", "--as", "ada", "--as-group", "system:masters")
    # The shell above keeps the terminal's session alive, as a login shell does.
    above = () if ending == "hang-up" else ("sh", "-c", '"$@"; echo "it ended with $?"; sleep 600', "sh")
    with Terminal(*above, sys.executable, "-m", "cockpit", *flags, cwd=home) as terminal:
        await terminal.shows(*PANES)
        await in_the_shell(terminal)
        terminal.type(f"{lab.kubectl} auth whoami -o json >who; {lab.kubectl} get deploy -o name\n")
        terminal.type("echo pids $$ $PPID.\n")
        await terminal.shows("deployment.apps/web", r"pids \d+ \d+\.")
        user = json.loads((home / "who").read_text())["status"]["userInfo"]
        assert user["username"] == "ada" and "system:masters" in user["groups"]
        shell, screen = map(int, re.search(r"pids (\d+) (\d+)", terminal.screen).groups())
        assert any((home / "run").iterdir())
        terminal.hang_up() if ending == "hang-up" else os.kill(screen, ending)
        await until(lambda: is_gone(shell) and is_gone(screen) and not any((home / "run").iterdir()))
        if ending == signal.SIGTERM:
            await terminal.shows("it ended with 143")
            assert terminal.restored
    assert file.read_text() == before


async def test_a_cockpit_in_the_labs_shell_finds_the_lab_in_any_namespace(lab, home):
    async with connection_to(lab) as connection:
        with prepared_shell(connection, "default") as shell:
            lent = Path(shell.environment["KUBECONFIG"])
            assert lent != lab.kubeconfig == find_lab(lent).kubeconfig


@pytest.mark.skipif(not os.environ.get("COCKPIT_LONG"), reason="make classroom-long runs it")
@pytest.mark.spoils_lab
async def test_a_window_goes_on_behind_the_shell_and_a_lesson_lends_its_namespace(lab, home):
    recording = home / "recording.jsonl"
    with Terminal(sys.executable, "-m", "cockpit", "--lab", "-A", "--record", recording) as terminal:
        await terminal.shows("could be drained now", "shop/web")
        terminal.type("\t m")
        await terminal.shows("y start")
        terminal.type("y")
        await terminal.shows("Waiting for your work on lab-")
        await in_the_shell(terminal)
        assert (await cockpit("maintain", "--pause", "--lab", "--yes")).code == 0
        await until(lambda: "pause_asked_by" in recording.read_text())
        terminal.type("exit\n")
        await terminal.shows("asked for a pause", "y my work on it is done", absent="Type exit")
        terminal.type("y")
        await terminal.shows(absent="y my work on it is done")
    with Terminal(sys.executable, "-m", "cockpit", "--lab", "--scenario", "15") as terminal:
        await terminal.shows("Space go on")
        await in_the_shell(terminal)
        assert re.search(r"context lab and namespace cockpit-\S+\.", terminal.screen)
        terminal.type("exit\n")
        await terminal.shows("Space go on", absent="Type exit")
        terminal.type("q")
        assert await terminal.ends() == 0
