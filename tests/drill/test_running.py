import asyncio
import os
import shutil
import signal
import sys

import pytest

from cockpit.drill.scenario import bundled
from tests.support import LONGEST_WAIT, child, cockpit, kubectl, until

LONG = bool(os.environ.get("COCKPIT_LONG"))
QUICK = ("05", "07", "09", "11", "16", "17", "18", "19")
RUNS = [(turn, name) for turn in range(3 if LONG else 1) for name in bundled() if LONG or name[:2] in QUICK]


async def node_states(lab):
    nodes = (await kubectl(lab, "get", "nodes", "--no-headers")).out
    return {line.split()[1] for line in nodes.splitlines()}


@pytest.mark.parametrize(("turn", "name"), RUNS)
async def test_a_bundled_lesson_holds(lab, turn, name):
    ran = await cockpit("run", name, "--lab", "-o", "json", timeout=400)
    assert ran.code == 0, ran.err
    assert ran.json["assertions"]
    assert all(check["ok"] for check in ran.json["assertions"])
    assert await node_states(lab) == {"Ready"}


async def test_a_failed_drill_puts_back_what_it_changed(lab, tmp_path):
    drill, recording = tmp_path / "drill.yaml", tmp_path / "drill.jsonl"
    drill.write_text(
        "format: 1\nworkload: web\nnamespace: shop\nsteps:\n- cordon: lab-worker\n"
        "- apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: made}, data: {password: hunter2}}\n"
        "- assert: {replicas: 9}\n"
    )
    ran = await cockpit("run", drill, "--lab", "--record", recording)
    assert ran.code == 1
    assert "line 7: replicas is 2 (expected: 9)" in ran.err
    assert await node_states(lab) == {"Ready"}
    assert "made" not in (await kubectl(lab, "get", "configmaps")).out
    assert recording.stat().st_mode & 0o777 == 0o600
    assert "hunter2" not in recording.read_text()
    (report,) = (await cockpit("report", recording, "-o", "json")).json["workloads"]
    assert [write["label"].split()[0] for write in report["writes"]] == [
        "cordon",
        "apply",
        "uncordon",
        "delete",
    ]
    assert report["left"] == {"cordoned": [], "stopped": []}
    again = await cockpit("run", drill, "--lab", "--record", recording)
    assert (again.code, "never overwrites" in again.err) == (2, True)


async def test_a_drill_keeps_what_it_put_back_and_records_no_rejected_value(lab, tmp_path):
    await kubectl(lab, "create", "configmap", "theirs")
    drill, recording = tmp_path / "drill.yaml", tmp_path / "drill.jsonl"
    drill.write_text(
        "format: 1\nworkload: web\nsteps:\n- delete: cm/theirs\n"
        "- apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: theirs}}\n"
        "- patch: {object: deploy/web, with: {spec: {replicas: -4242}}, expect: refused}\n"
        "- apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: bad}, data: {pin: 987654321987}}\n"
    )
    ran = await cockpit("run", drill, "--lab", "--record", recording)
    assert ran.code not in (0, 1)
    assert "spec.replicas: Invalid value" in ran.out
    assert "line 7" in ran.err
    assert "data.pin: expected string" in ran.err
    assert not any(value in recording.read_text() for value in ("-4242", "987654321987"))
    assert "theirs" in (await kubectl(lab, "get", "configmaps")).out


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
async def test_a_signal_restores_nodes_and_removes_the_namespace(lab, tmp_path, number):
    file = tmp_path / "cut.yaml"
    file.write_text(
        "format: 1\nmanifests: [replicaset.yaml]\nsteps:\n"
        "- cordon: lab-worker\n- stop-node: lab-worker2\n- say: staged\n- pause: 5m\n"
    )
    command = [sys.executable, "-m", "cockpit", "run", file, "--lab"]
    async with child(*command, stdout=asyncio.subprocess.PIPE) as process, asyncio.timeout(2 * LONGEST_WAIT):
        await process.stdout.readuntil(b"staged")
        process.send_signal(number)
        await process.communicate()
    assert process.returncode == 128 + number

    async def all_are_back():
        return await node_states(lab) == {"Ready"}

    await until(all_are_back)
    assert list(lab.kubeconfig.parent.glob("*/lab-worker*.json")) == []
    namespaces = (await kubectl(lab, "get", "namespaces")).out.splitlines()
    assert not [line for line in namespaces if line.startswith("cockpit-cut") and "Active" in line]

    async def serving():
        return (await cockpit("--lab", "status", "web", "-o", "json")).json["ready"] == 2

    await until(serving)


async def test_on_another_cluster_it_asks_first_and_refuses_lab_steps(lab, tmp_path):
    other = shutil.copy(lab.kubeconfig, tmp_path / "config")
    other.write_text(other.read_text() + "\n")  # no longer known as the lab's
    asked = await cockpit("run", "11", "--kubeconfig", other, stdin="n\n")
    assert asked.code == 1
    assert "Creates namespace cockpit-11" in asked.out
    assert "Drains (in every namespace) the node with most of its Pods" in asked.out
    refused = await cockpit("run", "05", "--kubeconfig", other, "--yes")
    assert (refused.code, "only the lab" in refused.err) == (2, True)
    assert (await cockpit("run", "14", "--kubeconfig", other, "--yes")).code == 2
    assert (await cockpit("run", "15", "--lab", "--readonly")).code == 3
    namespaces = (await kubectl(lab, "get", "namespaces")).out.splitlines()
    assert not [line for line in namespaces if line.startswith("cockpit-") and "Active" in line]
