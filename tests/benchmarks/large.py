"""The CPU and memory of the three whole-cluster answers as the cluster grows, beside those of `check -A`.

The objects come from a stand-in server on loopback, so that only the cockpit's own work is measured. Give
other numbers of nodes as arguments, such as 5000.

It fails if ten times the cluster costs over 15 times the CPU, or if at 500 nodes a command needs over 8 times
the CPU or twice the memory of `check -A`. The cluster has ample room, so each plan is played only once.
"""

import asyncio
import json
import random
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from aiohttp import web

from cockpit.model.objects import HOSTNAME, UNREACHABLE
from tests.analysis.scripted import spread_rule, workload
from tests.benchmarks.audit import RUNNING, ZONE
from tests.kube.configs import write
from tests.kube.proxies import Server

PODS_ON_A_NODE, NAMESPACES = 27, 25
MOST_GROWTH, MOST_CPU, MOST_MEMORY = 15, 8, 2
COMMANDS = {
    "check -A": ["check", "-A"],
    "outage": ["outage"],
    "overview": ["overview"],
    "maintain": ["maintain", "-l", "pool=all", "--dry-run"],
}
# A child's peak of memory starts at its parent's size, so a small process stands between us and the command.
METER = """
import resource, subprocess, sys
subprocess.run(sys.argv[2:], stdout=open(sys.argv[1], "w"))
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
"""
LOST_NODE = {"key": UNREACHABLE.key, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300}


def objects_of(nodes):
    """A DaemonSet, and Deployments and StatefulSets with budgets. Two in three have a hard placement rule."""
    chance, objects = random.Random(nodes), defaultdict(list)

    def add(plural, kind, space, name, **body):
        metadata = {"name": name, "uid": f"{kind}/{space}/{name}", **body.pop("metadata", {})}
        objects[plural].append({"kind": kind, "metadata": metadata | {"namespace": space}, **body})
        return [
            {"apiVersion": "apps/v1", "kind": kind, "name": name, "uid": metadata["uid"], "controller": True}
        ]

    def add_workload(kind, space, name, spec, hosts):
        labels, ready = {"app": name}, len(hosts)
        status = {
            "observedGeneration": 1,
            "replicas": ready,
            "updatedReplicas": ready,
            "readyReplicas": ready,
        }
        body = {
            "apiVersion": "apps/v1",
            "spec": workload(kind, name, labels, spec, ready)["spec"],
            "status": status,
        }
        owners = add(f"{kind.lower()}s", kind, space, name, **body)
        if kind == "Deployment":
            labels = labels | {"pod-template-hash": "h"}
            body["spec"] = workload("ReplicaSet", name, labels, spec, ready)["spec"]
            owners = add(
                "replicasets", "ReplicaSet", space, f"{name}-h", metadata={"ownerReferences": owners}, **body
            )
        for index, host in enumerate(hosts):
            metadata, placed = {"labels": labels, "ownerReferences": owners}, spec | {"nodeName": f"n{host}"}
            add("pods", "Pod", space, f"{name}-{index}", metadata=metadata, spec=placed, status=RUNNING)

    for n in range(nodes):
        allocatable = {"cpu": "16", "memory": "64Gi", "pods": "110"}
        status = {"allocatable": allocatable, "conditions": [{"type": "Ready", "status": "True"}]}
        labels = {HOSTNAME: f"n{n}", ZONE: "abc"[n % 3], "pool": "all"}
        add("nodes", "Node", "", f"n{n}", metadata={"labels": labels}, status=status)
    add_workload(
        "DaemonSet", "team-0", "agent", {"containers": [{"name": "app", "image": "demo"}]}, range(nodes)
    )
    slot = 0
    for number in range(nodes * PODS_ON_A_NODE):
        replicas = min(chance.choice([2, 3, 3, 6, 10, 20]), nodes * (PODS_ON_A_NODE - 1) - slot)
        if replicas < 2:
            break
        space, name = f"team-{number % NAMESPACES}", f"app-{number}"
        requests = {"cpu": chance.choice(["50m", "100m", "250m", "500m"]), "memory": "512Mi"}
        spec = {"containers": [{"name": "app", "image": "demo", "resources": {"requests": requests}}]}
        apart = [{"topologyKey": HOSTNAME, "labelSelector": {"matchLabels": {"app": name}}}]
        spec |= {"tolerations": [LOST_NODE]} | [
            {},
            {"topologySpreadConstraints": [spread_rule({"app": name}, nodeTaintsPolicy="Honor")]},
            {"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": apart}}},
        ][number % 3]
        hosts, slot = [(slot + index) % nodes for index in range(replicas)], slot + replicas
        add_workload("Deployment" if number % 10 else "StatefulSet", space, name, spec, hosts)
        counts = {"currentHealthy": replicas, "expectedPods": replicas, "desiredHealthy": replicas - 1}
        status = {"observedGeneration": 1, "disruptionsAllowed": 1, **counts}
        rule = {"selector": {"matchLabels": {"app": name}}, "maxUnavailable": 1}
        add("poddisruptionbudgets", "PodDisruptionBudget", space, name, spec=rule, status=status)
    return objects


def api_of(objects):
    by_name = {(plural, raw["metadata"]["name"]): raw for plural, items in objects.items() for raw in items}

    async def answer(request):
        if request.method == "POST":  # a dry run of a new Pod, or a question about our rights
            return web.json_response(await request.json() | {"status": {"allowed": True}})
        *_, parent, last = request.path.split("/")
        if (parent, last) in by_name:
            return web.json_response(by_name[parent, last])
        items = objects.get(last, [])
        if last != "nodes" and ("labelSelector" in request.query or "fieldSelector" in request.query):
            items = []
        if "/namespaces/" in request.path:
            items = [raw for raw in items if raw["metadata"]["namespace"] == parent]
        start, size = int(request.query.get("continue", 0)), int(request.query.get("limit", len(items)))
        more = {"continue": str(start + size)} if start + size < len(items) else {}
        return web.json_response({"metadata": more, "items": items[start : start + size]})

    return answer


def cost_of(words, folder):
    """Returns the seconds of CPU, the MiB of memory at the peak, and the command's answer."""
    command = [sys.executable, "-m", "cockpit", *words, "-o", "json"]
    printed = subprocess.check_output([sys.executable, "-c", METER, str(folder / "answer"), *command])
    cpu, kib = map(float, printed.split())
    return cpu, kib / 1024, json.loads((folder / "answer").read_text())


async def measure(nodes, folder):
    costs = {}
    async with Server(api_of(objects_of(nodes))) as server:
        where = ["--kubeconfig", str(write(folder / "config", {"server": server.url}, {}))]
        for name, words in COMMANDS.items():
            cpu, memory, answer = await asyncio.to_thread(cost_of, [*words, *where], folder)
            print(f"{nodes:,} nodes, {name}: {cpu:.1f} s of CPU, {memory:.0f} MiB", flush=True)
            costs[name] = cpu, memory
    assert (answer["ok"], len(answer["steps"])) == (True, nodes), answer["headline"]
    return costs


def main(sizes):
    with tempfile.TemporaryDirectory() as name:
        costs = {nodes: asyncio.run(measure(nodes, Path(name))) for nodes in sizes or (50, 500)}
    if sizes:
        return True
    held, (check_cpu, check_memory) = True, costs[500].pop("check -A")
    for command, (cpu, memory) in costs[500].items():
        ratios = cpu / costs[50][command][0], cpu / check_cpu, memory / check_memory
        print(
            f"{command}: {ratios[0]:.1f} times the CPU of a tenth of the cluster (at most {MOST_GROWTH}); "
            f"{ratios[1]:.1f} times the CPU of check -A (at most {MOST_CPU}), "
            f"and {ratios[2]:.1f} times its memory (at most {MOST_MEMORY})"
        )
        held &= ratios[0] <= MOST_GROWTH and ratios[1] <= MOST_CPU and ratios[2] <= MOST_MEMORY
    return held


if __name__ == "__main__":
    sys.exit(not main([int(word) for word in sys.argv[1:]]))
