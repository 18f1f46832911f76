"""A student goes through one small exercise on a lab, by commands and by keys."""

import json
import os
import signal
import sys
from asyncio.subprocess import DEVNULL

import pytest

from tests.support import child, cockpit, kubectl, until
from tests.widgets.driver import cockpit_on, get

pytestmark = pytest.mark.spoils_lab

EXERCISE = """\
format: 1
title: 予算
manifests:
- file: deployment.yaml
  change: {spec: {replicas: 1, template: {spec: {containers: [{name: web, lifecycle: null}]}}}}
- file: pdb.yaml
  change: {spec: {minAvailable: 1}}
steps:
- wait: {ready: 1, pdb-healthy: 1, within: 3m}
task: ノードを空にしてください。
goals:
- text: Das Budget bleibt.
  reason: Ohne Budget gilt es nicht.
  check:
  - assert: {exists pdb/web: yes, manifest deploy/web spec.replicas: present}
- text: Der Knoten wird leer.
  reason: Das Budget sperrt.
  check:
  - assert: {field pdb/web spec.minAvailable: 0}
  - drain: {node: busiest, timeout: 3m}
  - wait: {count cm hold=on: 0, within: 5m}
hints: [Eins., Zwei.]
solution:
- kubectl patch pdb/web -p '{"spec":{"minAvailable":0}}' --type=merge
"""
LET_IT_GO = ("patch", "pdb/web", "--type=merge", "-p", '{"spec":{"minAvailable":0}}')
long = pytest.mark.skipif(not os.environ.get("COCKPIT_LONG"), reason="set COCKPIT_LONG=1")


@pytest.fixture
def file(tmp_path):
    (tmp_path / "mine.yaml").write_text(EXERCISE, encoding="utf-8")
    return tmp_path / "mine.yaml"


async def cordoned(lab):
    return {
        n["metadata"]["name"] for n in (await get(lab, "nodes"))["items"] if n["spec"].get("unschedulable")
    }


async def pods_of_shop(lab):
    return {pod["metadata"]["uid"] for pod in (await get(lab, "pods", "-n", "shop"))["items"]}


async def test_from_the_start_to_solved(lab, file, tmp_path):
    copy = tmp_path / "kubeconfig"
    copy.write_bytes(lab.kubeconfig.read_bytes())
    early = await cockpit("exercise", "check", file, "--lab")
    assert (early.code, "has not been started" in early.err) == (2, True)
    started = await cockpit("exercise", "start", file, "--lab")
    assert (started.code, "ノードを空にしてください。" in started.out) == (0, True), started.err
    assert (await get(lab, "pdb/web"))["metadata"]["namespace"] == "exercise"

    unsolved = await cockpit("exercise", "check", file, "--kubeconfig", copy, "-o", "json")
    assert (unsolved.code, unsolved.json["solved"]) == (1, False)
    assert [(goal["met"], goal["reason"]) for goal in unsolved.json["goals"]] == [
        (True, ""),
        (False, "Das Budget sperrt."),
    ]
    await kubectl(lab, *LET_IT_GO)
    other = await cockpit("exercise", "start", "1", "--lab")
    assert (other.code, "all your work on mine" in other.out) == (2, True)

    # This check is held after its drain, and is then interrupted.
    shop = await pods_of_shop(lab)
    await kubectl(lab, "cordon", "lab-control-plane")
    await kubectl(lab, "create", "configmap", "hold")
    await kubectl(lab, "label", "cm/hold", "hold=on")

    async def is_draining():
        return len(await cordoned(lab)) == 2

    words = ("-m", "cockpit", "exercise", "check", file, "--lab")
    async with child(sys.executable, *words, stdin=DEVNULL, stdout=DEVNULL, stderr=DEVNULL) as check:
        await until(is_draining, every=0.5)
        check.send_signal(signal.SIGINT)
        assert await check.wait() != 0
    assert await cordoned(lab) == {"lab-control-plane"}

    async def is_free():
        await kubectl(lab, "delete", "cm/hold", "--ignore-not-found")
        ran = await cockpit("exercise", "check", file, "--lab", "-o", "json")
        return "another cockpit" not in ran.err and ran  # A starved check may leave before it lets go.

    solved = await until(is_free)
    assert (solved.code, solved.json["solved"], solved.json["tries"]) == (0, True, 2), solved.err
    assert await cordoned(lab) == {"lab-control-plane"}
    assert await pods_of_shop(lab) == shop


@long
async def test_a_real_cluster_asks_first_and_keeps_what_is_not_ours(lab, file, tmp_path):
    real = tmp_path / "kubeconfig"  # With another context, the lab is not known for one.
    real.write_text(lab.kubeconfig.read_text().replace(": lab\n", ": class\n"))

    def exercise(*words):
        return cockpit("exercise", *words, "--kubeconfig", real)

    await kubectl(lab, "create", "namespace", "exercise")
    for action in ("start", "reset", "check"):
        ran = await exercise(action, file, "--yes")
        assert (ran.code, "the cockpit did not make" in ran.err) == (2, True)
    assert (await get(lab, "namespace/exercise"))["status"]["phase"] == "Active"
    await kubectl(lab, "delete", "namespace", "exercise", "--wait=false")

    unasked = await exercise("start", file)
    assert (unasked.code, "Creates namespace exercise" in unasked.out) == (2, True)
    assert (await exercise("start", file, "--yes")).code == 0
    assert "namespace: shop" in lab.kubeconfig.read_text()
    await kubectl(lab, "-n", "exercise", *LET_IT_GO)
    other = await exercise("start", "1", "--yes")
    assert (other.code, "holds your work on mine" in other.err) == (2, True)
    assert (await exercise("start", file, "-o", "json")).json["fresh"] is False
    assert (await exercise("check", file, "--readonly")).code not in (0, 1)
    unasked = await exercise("check", file)
    assert (unasked.code, "Cordons a node" in unasked.out) == (2, True)

    # While another process checks, this one neither checks nor resets.
    noted = (await get(lab, "namespace/exercise"))["metadata"]["annotations"]["cockpit.kube/exercise"]
    annotate = ("annotate", "--overwrite", "namespace/exercise")
    await kubectl(
        lab, *annotate, f"cockpit.kube/exercise={json.dumps(json.loads(noted) | {'busy_until': 1e12})}"
    )
    for action in ("check", "reset"):
        busy = await exercise(action, file, "--yes")
        assert (busy.code, "another cockpit is checking" in busy.err) == (2, True)
    await kubectl(lab, *annotate, f"cockpit.kube/exercise={noted}")

    # The student has cordoned the very node that the check drains.
    (pod,) = (await get(lab, "pods", "-n", "exercise"))["items"]
    await kubectl(lab, "cordon", pod["spec"]["nodeName"])
    assert (await exercise("hint", file, "-o", "json")).json["hints"] == ["Eins."]
    assert (await exercise("hint", file, "-o", "json")).json["hints"] == ["Eins.", "Zwei."]
    solved = (await exercise("check", file, "--yes", "-o", "json")).json
    assert (solved["solved"], solved["hints"], solved["solution_seen"]) == (True, 2, False)
    assert await cordoned(lab) == {pod["spec"]["nodeName"]}

    await kubectl(lab, "-n", "exercise", "delete", "pdb/web")
    guard, drain = (await exercise("check", file, "--yes", "-o", "json")).json["goals"]
    assert (guard["met"], guard["reason"]) == (False, "Ohne Budget gilt es nicht.")
    assert (drain["met"], drain["checked"]) == (False, False)

    await kubectl(lab, "taint", "node", "lab-control-plane", "node-role.kubernetes.io/control-plane-")
    assert (await cockpit("exercise", "reset", file, "--lab")).code == 2
    assert (await cockpit("exercise", "reset", file, "--lab", "--yes")).code == 0
    assert (await get(lab, "pdb/web"))["spec"]["minAvailable"] == 1
    assert await cordoned(lab) == set()
    assert (await get(lab, "node/lab-control-plane"))["spec"]["taints"][0]["effect"] == "NoSchedule"


@long
async def test_by_keys_on_a_small_screen(lab, file, monkeypatch):
    monkeypatch.setattr("cockpit.drill.exercise.FOLDER", file.parent)
    async with cockpit_on(lab, (80, 24)) as user:
        user.app.action_operate("exercise")
        await user.sees("Which exercise")
        await user.presses("enter", then="Goals, in namespace exercise")
        await user.presses("escape", then=["C check", "HPA", "Spread", "Rollout", "PDB", "Probe", "予算"])
        await user.presses("C", then=["Not solved", "✗ not met +Der Knoten", "why +Das Budget sperrt"])
        await user.presses("h", then="Hint 1 of 2 +Eins")
        await user.presses("escape", "A", then="Show the worked solution")
        await user.presses("down", "enter", then="kubectl -n exercise patch")
        await kubectl(lab, *LET_IT_GO)
        await user.presses("escape", "C", then=[" Solved at", "✓ met +Der Knoten"])
        await user.presses("R")
        await user.confirms("all your work on mine")
        await user.sees("not checked +Der Knoten", "No Ready Pod may be evicted")
