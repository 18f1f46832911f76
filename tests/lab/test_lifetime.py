"""Starting and ending labs: nothing is left behind, and failures say what to do."""

import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from cockpit.lab import folders
from cockpit.lab.handle import LabOptions, find_lab, start_lab
from cockpit.model.errors import BadInput, Unreachable
from tests.support import until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")

OWNER = """
import sys
from cockpit.lab.handle import LabOptions, start_lab
lab = start_lab(LabOptions(fast=True, bare=sys.argv[1] == "bare"))
print(lab.kubeconfig.parent, flush=True)
sys.stdin.read()
"""


def processes_in(folder):
    """Command lines by pid. Every process of a lab works in its folder."""
    found = {}
    for entry in Path("/proc").glob("[0-9]*"):
        try:
            if os.readlink(entry / "cwd").startswith(str(folder)):
                found[int(entry.name)] = (entry / "cmdline").read_text()
        except OSError:
            continue
    return found


@pytest.mark.parametrize(
    ("victims", "kind"),
    [(["owner"], "bare"), (["supervisor"], "full"), (["keeper"], "bare"), (["keeper", "supervisor"], "full")],
    ids=lambda value: value if isinstance(value, str) else "+".join(value),
)
@pytest.mark.cluster
async def test_kill_9_leaves_nothing(victims, kind):
    command = [sys.executable, "-c", OWNER, kind]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as owner:
        folder = Path(owner.stdout.readline().strip())
        assert folder.name.startswith("cockpit-lab-")
        running = processes_in(folder)
        pids = {"owner": owner.pid}
        for role in ("keeper", "supervisor"):
            [pids[role]] = [pid for pid, line in running.items() if f"cockpit.lab.{role}" in line]
        for number in (signal.SIGSTOP, signal.SIGKILL):  # stopped first, so that neither can react
            for victim in victims:
                os.kill(pids[victim], number)
        await until(lambda: not processes_in(folder))
    assert find_lab() is None
    if len(victims) > 1:
        folders.sweep()
    assert not folder.exists()
    assert folders.registered() == []


@pytest.mark.cluster
def test_a_component_that_cannot_start_is_quoted():
    with pytest.raises(Unreachable, match=r"kube-controller-manager stopped: .*no-such-flag"):
        start_lab(LabOptions(bare=True, controller_flags=("--no-such-flag",)))
    assert folders.registered() == []


def test_a_sweep_spares_a_folder_in_use(tmp_path, monkeypatch):
    deep = tmp_path / ("long" * 20)
    deep.mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(deep))
    folder, claim = folders.create()
    with claim, socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(folder.control_socket))
        folders.sweep()
        assert folder.root.exists()
    folders.sweep()
    assert not folder.root.exists()


def test_bad_options(tmp_path):
    with pytest.raises(BadInput, match="no executable etcd"):
        start_lab(LabOptions(binaries=tmp_path))
    with pytest.raises(BadInput, match="proxy delay"):
        start_lab(LabOptions(proxy_delay=float("nan")))
