"""A copy of 200 nodes and 5,000 Pods: how long it takes to load, its memory, and a rehearsal of ten nodes.

The saved cluster is made up: 270 Deployments, 30 StatefulSets and a DaemonSet, with budgets and hard spread.

It fails if the rehearsal takes five times as long as loading the copy, or if all the processes need 3 GiB.
"""

import asyncio
import json
import os
import sys
import tempfile
import time
from asyncio.subprocess import PIPE
from pathlib import Path

from cockpit.model.objects import HOSTNAME
from cockpit.model.text import utc
from cockpit.system.tasks import background
from tests.analysis.scripted import spread_rule, workload
from tests.support import cockpit
from tests.window.towns import ZONE, budget, container

NODES, WORKLOADS, REPLICAS, REHEARSED = 200, 300, 16, 10
MOST_GIB, MOST_RATIO = 3, 5


def dump():
    objects, born = [], time.time() - 86400

    def add(raw, namespace=None, owner=None, **metadata):
        raw["metadata"] |= {"namespace": namespace, "uid": f"uid-{len(objects)}", **metadata}
        if owner:
            named = {key: owner["metadata"][key] for key in ("name", "uid")}
            reference = {"apiVersion": "apps/v1", "kind": owner["kind"], "controller": True, **named}
            raw["metadata"]["ownerReferences"] = [reference]
        objects.append({"apiVersion": "v1", **raw})
        return raw

    def add_pod(name, owner, labels, slot, delay):
        ready = {"type": "Ready", "status": "True", "lastTransitionTime": utc(born + delay)}
        spec = owner["spec"]["template"]["spec"] | {"nodeName": f"node-{slot % NODES}"}
        pod = {"kind": "Pod", "metadata": {"name": name, "labels": labels}, "spec": spec}
        pod["status"] = {"phase": "Running", "conditions": [ready]}
        add(pod, owner["metadata"]["namespace"], owner, creationTimestamp=utc(born))

    for n in range(NODES):
        labels = {HOSTNAME: f"node-{n}", ZONE: "abc"[n % 3]}
        status = {
            "allocatable": {"cpu": "16", "pods": "110"},
            "conditions": [{"type": "Ready", "status": "True"}],
        }
        add({"kind": "Node", "metadata": {"name": f"node-{n}", "labels": labels}, "status": status})
    agent = add(workload("DaemonSet", "agent", {"app": "agent"}, {"containers": [container()]}), "team-0")
    for n in range(NODES):
        add_pod(f"agent-{n}", agent, {"app": "agent", "controller-revision-hash": "1"}, n, 2)
    for n in range(WORKLOADS):
        space, name, kind = f"team-{n % 25}", f"app-{n}", "Deployment" if n % 10 else "StatefulSet"
        labels, sleeper = {"app": name}, container(lifecycle={"preStop": {"sleep": {"seconds": 5}}})
        spec = {
            "containers": [sleeper],
            "topologySpreadConstraints": [spread_rule(labels, nodeTaintsPolicy="Honor")],
        }
        owner = add(workload(kind, name, labels, spec, REPLICAS), space)
        if kind == "Deployment":
            labels = labels | {"pod-template-hash": "1"}
            owner = add(
                workload("ReplicaSet", f"{name}-1", labels, spec, REPLICAS), space, owner, labels=labels
            )
        else:
            labels = labels | {"controller-revision-hash": f"{name}-1"}
        for index in range(REPLICAS):
            add_pod(f"{owner['metadata']['name']}-{index}", owner, labels, n * REPLICAS + index, 5 + n % 60)
        counts = {"expectedPods": REPLICAS, "currentHealthy": REPLICAS, "desiredHealthy": REPLICAS - 1}
        status = counts | {"disruptionsAllowed": 1, "observedGeneration": 1}
        add({"apiVersion": "policy/v1", **budget(name, maxUnavailable=1), "status": status}, space)
    return {"apiVersion": "v1", "kind": "List", "items": objects}


def resident_gib():
    """Of all that this process has started."""
    total, waiting = 0, [os.getpid()]
    while waiting:
        try:
            folder = Path("/proc", str(waiting.pop()))
            waiting += [
                int(pid) for file in folder.glob("task/*/children") for pid in file.read_text().split()
            ]
            total += int((folder / "statm").read_text().split()[1]) if folder.name != str(os.getpid()) else 0
        except OSError:  # it has ended
            pass
    return total * os.sysconf("SC_PAGE_SIZE") / 2**30


async def load(file):
    began, words = time.monotonic(), ("-m", "cockpit", "lab", "--headless", "-f", file)
    lab = await asyncio.create_subprocess_exec(sys.executable, *words, stdout=PIPE)
    try:
        assert await lab.stdout.readline()
        return time.monotonic() - began
    finally:
        lab.terminate()
        await lab.wait()


async def main(file):
    samples = []

    async def sample():
        while True:
            samples.append(resident_gib())
            await asyncio.sleep(0.5)

    file.write_text(json.dumps(dump()))
    async with background() as tasks:
        tasks.start(sample())
        loading, began = await load(file), time.monotonic()
        nodes = (f"node-{n}" for n in range(REHEARSED))
        ran = await cockpit("maintain", *nodes, "--rehearse", "-f", file, "-o", "json", timeout=1800)
        rehearsing = time.monotonic() - began
    changed = ran.json["copy"]["pods_replaced"] + ran.json["copy"]["pods_added"]
    report, ratio = ran.json, rehearsing / loading
    print(report["headline"], f"The real window would take {report['estimated_seconds']} s.")
    print(
        f"Loaded {report['copy']['pods']:,} Pods in {loading:.0f} s;",
        f"{changed} replaced or added",
    )
    print(
        f"The rehearsal, with a load of its own: {rehearsing:.0f} s,",
        f"{ratio:.2f} times that (under {MOST_RATIO})",
    )
    print(f"Most resident memory, of all processes: {max(samples):.2f} GiB (under {MOST_GIB})")
    return report["ok"] and not changed and ratio < MOST_RATIO and max(samples) < MOST_GIB


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        sys.exit(not asyncio.run(main(Path(name, "dump.json"))))
