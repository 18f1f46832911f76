"""`cockpit lab --keep`: what comes back on another day, and what a bad file does."""

import json
import os
import shutil
import signal
import stat
import sys
from asyncio.subprocess import PIPE
from contextlib import asynccontextmanager
from pathlib import Path

import pytest

from cockpit.lab import folders
from cockpit.lab.handle import find_lab
from cockpit.lab.kept import store
from cockpit.lab.kept.store import FILE_NAME, KeptStore
from cockpit.model.errors import BadInput
from tests.lab.test_lifetime import processes_in
from tests.support import child, cockpit, kubectl, until
from tests.terminal import Terminal

FIXTURE = Path(__file__).parents[1] / "fixtures" / "kept-lab-format-1.json"
LONG = pytest.mark.skipif(not os.environ.get("COCKPIT_LONG"), reason="make classroom-long runs it")
HEAD = '{"kind": "cockpit kept lab", "namespace": "shop", '
CONFIG_MAP = '{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a", "uid": "1"}}'


@pytest.mark.parametrize(
    ("content", "told"),
    [
        ("", "not valid JSON"),
        (HEAD + '"format": 1, "objects": [{"kind": "Po', "not valid JSON"),
        ("[" * 100_000, "not valid JSON"),
        ('{"kind": "List", "items": []}', "is not a kept lab"),
        (HEAD + '"format": 2, "objects": {}}', "has format 2, and needs a later cockpit"),
        (HEAD + '"format": 1}', "objects are missing"),
        (HEAD + f'"format": 1, "objects": [{CONFIG_MAP}, {{"kind": 3}}]}}', "object number 2"),
        (HEAD + f'"format": 1, "objects": [{CONFIG_MAP.replace("v1", "../x?y")}]}}', "object number 1"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_file_is_named_and_left_alone(tmp_path, content, told):
    (tmp_path / FILE_NAME).write_text(content)
    with pytest.raises(BadInput, match=f"{FILE_NAME} .*{told}.*left as it is"):
        KeptStore(tmp_path).read()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_is_written_for_its_owner_and_read_as_windows_saves_it(tmp_path, encoding):
    (tmp_path / FILE_NAME).write_text(FIXTURE.read_text(), encoding, newline="\r\n")
    kept = KeptStore(tmp_path)
    lab = kept.read()
    kept.write(lab)
    assert kept.read() == lab and lab.namespace == "exercise"
    assert stat.S_IMODE(kept.file.stat().st_mode) == 0o600


def test_one_store_takes_one_lab(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "_LOCK_SECONDS", 0)
    KeptStore(tmp_path / "course").claim()
    with pytest.raises(BadInput, match="is running already"):
        KeptStore(tmp_path / "course").claim()
    (tmp_path / "file").touch()
    with pytest.raises(BadInput, match="it is a file"):
        KeptStore(tmp_path / "file").claim()


def test_a_name_is_kept_with_the_users_data_and_a_path_where_it_says(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert folders.kept_folder("./course") == folders.kept_folder("course/") == tmp_path / "course"
    assert folders.kept_folder("course").parts[-3:] == ("kube-cockpit", "kept", "course")


@asynccontextmanager
async def kept_lab(folder):
    words = ("lab", "--headless", "--fast", "--keep", folder)
    async with child(sys.executable, "-m", "cockpit", *words, stdout=PIPE, stderr=PIPE) as process:
        kubeconfig = (await process.stdout.readline()).decode().strip()
        assert kubeconfig, await process.stderr.read()
        yield process, find_lab(Path(kubeconfig))
    await until(lambda: not Path(kubeconfig).parent.exists())


async def get(lab, *words):
    return (await kubectl(lab, "get", *words, "-o", "json", "--show-managed-fields")).json


def saved_in(folder):
    return {(raw["kind"], raw["metadata"]["name"]): raw for raw in KeptStore(folder).read().objects}


@pytest.mark.cluster
async def test_a_lab_of_format_1_goes_on_where_it_was_left_and_is_saved_after_kill_9(tmp_path):
    content = json.loads(FIXTURE.read_text())
    unknown = {"apiVersion": "gone.example/v1", "kind": "Gadget", "metadata": {"name": "old", "uid": "0"}}
    content["objects"].append(unknown)
    (tmp_path / FILE_NAME).write_text(before := json.dumps(content))
    was = saved_in(tmp_path)
    async with kept_lab(tmp_path) as (process, lab):
        await kubectl(lab, "wait", "pdb/web", "--for=jsonpath={.status.currentHealthy}=2")
        pods = (await get(lab, "pods", "-A"))["items"]
        assert {pod["metadata"]["name"]: pod["spec"]["nodeName"] for pod in pods} == {
            name: raw["spec"]["nodeName"] for (kind, name), raw in was.items() if kind == "Pod"
        }
        assert not any(each["restartCount"] for pod in pods for each in pod["status"]["containerStatuses"])
        node = await get(lab, "node", "lab-worker2")
        assert node["spec"]["unschedulable"] and node["metadata"]["labels"]["disk"] == "ssd"
        assert {"key": "team", "value": "red", "effect": "NoSchedule"} in node["spec"]["taints"]
        assert (await get(lab, "job", "once", "-n", "default"))["status"]["succeeded"] == 1
        assert (await get(lab, "widget", "blue"))["spec"] == {"size": 3}
        assert (await get(lab, "secret", "word"))["data"] == was["Secret", "word"]["data"]
        owners = (await get(lab, "deploy", "web", "-n", "shop"))["metadata"]["managedFields"]
        assert {"cockpit-lab", "kubectl-set"} <= {owner["manager"] for owner in owners}
        assert (await cockpit("exercise", "hint", "blocked-drain", "--lab", "-o", "json")).json["hints"][1]
        await kubectl(lab, "rollout", "undo", "deploy/web", "-n", "shop", "--to-revision=1")

        second = await cockpit("lab", "--headless", "--keep", tmp_path)
        assert second.code == 2 and "is running already" in second.err

        await kubectl(lab, "create", "configmap", "last-minute")
        process.kill()
        told = (await process.stderr.read()).decode()
    assert "Gadget old could not be restored: this Kubernetes has no Gadget" in told
    assert "1 object could not be restored" in told
    assert [file.read_text() for file in tmp_path.glob("kept-lab-*.json")] == [before]
    now = saved_in(tmp_path)
    assert now["ConfigMap", "last-minute"]["metadata"]["namespace"] == "exercise"
    assert {key for key in was if key[0] != "Pod"} - set(now) == {("Gadget", "old")}


@LONG
@pytest.mark.cluster
async def test_a_new_lab_is_saved_however_it_ends(tmp_path):
    endings = ["SIGINT", "SIGHUP", "keeper", "nothing more"]
    for number, ending in enumerate(endings):
        async with kept_lab(tmp_path) as (process, lab):
            marks = (await get(lab, "configmaps"))["items"]
            assert len([mark for mark in marks if mark["metadata"]["name"].startswith("mark")]) == number
            await kubectl(lab, "create", "configmap", f"mark-{number}")
            if ending == "keeper":
                running = processes_in(lab.kubeconfig.parent)
                os.kill(next(pid for pid, line in running.items() if "lab.keeper" in line), signal.SIGKILL)
                await process.wait()
            elif ending.startswith("SIG"):
                process.send_signal(getattr(signal, ending))
                told = (await process.stderr.read()).decode()
                assert await process.wait() == 0
                # After a hang-up, nobody is left to read it.
                assert ending == "SIGHUP" or f"To go on: cockpit lab --keep {tmp_path} --fast" in told


@LONG
@pytest.mark.cluster
async def test_a_save_that_fails_is_told_and_the_last_one_stays(tmp_path):
    shutil.copy(FIXTURE, tmp_path / FILE_NAME)
    (tmp_path / "kept-lab.draft").mkdir()
    async with kept_lab(tmp_path) as (process, _):
        process.terminate()
        assert "the lab could not be saved" in (await process.stderr.read()).decode()
        assert await process.wait() == 3
    assert (tmp_path / FILE_NAME).read_text() == FIXTURE.read_text()


@LONG
@pytest.mark.cluster
async def test_a_student_comes_back_solves_it_in_the_shell_hands_it_in_and_loses_the_link(tmp_path):
    shutil.copy(FIXTURE, tmp_path / FILE_NAME)
    (tmp_path / "results").mkdir()
    env = {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(folders.cache_folder().parent), "SHELL": "sh"}
    words = ("-m", "cockpit", "lab", "--fast", "--keep", tmp_path)
    with Terminal(
        sys.executable, *words, env=env | {"LOGNAME": "ada"}, cwd=tmp_path, size=(80, 24)
    ) as terminal:
        await terminal.shows("Exercise 03-blocked-drain", timeout=240)
        terminal.type("q")
        await terminal.shows("2/2 ready", absent="Keys")
        terminal.type("V")
        await terminal.shows("no result to save yet")
        terminal.type("!")
        await terminal.shows("namespace exercise", r"\(cockpit\)")
        terminal.type("kubectl uncordon lab-worker2; kubectl taint node lab-worker2 team-; ")
        terminal.type("kubectl scale deploy/web --replicas=3; exit\n")
        await terminal.shows("3/3 ready")
        terminal.type("C")
        await terminal.shows("Solved at", timeout=120)
        terminal.type("V")
        await terminal.shows("Save the result")
        terminal.type("\x15results\r")
        await until(lambda: (tmp_path / "results/ada-03-blocked-drain.json").exists())
        await terminal.shows(absent="Save the result")
        terminal.type(":Grade results")
        await terminal.shows("students have handed in")
        terminal.type("\r")
        await terminal.shows("self-reported", "folder")
        terminal.type("results\r")
        await terminal.shows(r"ada +03-blocked-drain +yes +3 of 3 +2 +1")
        terminal.hang_up()
        assert await terminal.ends() == 128 + signal.SIGHUP
    assert (
        '"tries": 2'
        in saved_in(tmp_path)["Namespace", "exercise"]["metadata"]["annotations"]["cockpit.kube/exercise"]
    )
