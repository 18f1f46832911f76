"""The CPU of `check -A` on 200 nodes, 5,000 Pods and 300 workloads, against that on a tenth of them.

The objects come from a stand-in server on loopback, so that only the cockpit's own work is measured.

It fails if ten times the cluster costs over 15 times the CPU, or if Ctrl-C takes a second to end the command.
"""

import asyncio
import resource
import signal
import sys
import tempfile
import time
from pathlib import Path

from aiohttp import web

from cockpit.kube.paths import RESOURCES
from cockpit.model.objects import HOSTNAME
from tests.analysis.scripted import LONG_AGO, spread_rule, workload
from tests.kube.configs import write
from tests.kube.proxies import Server
from tests.support import cockpit

LIMIT = 15
ZONE = "topology.kubernetes.io/zone"
RUNNING = {"phase": "Running", "startTime": LONG_AGO, "conditions": [{"type": "Ready", "status": "True"}]}


def crowd(tenths, most_replicas):
    """Each workload has hard spread over nodes and zones, an HPA with samples, a budget and a Service."""
    nodes, objects = 20 * tenths, []

    def add(kind, name, **body):
        metadata = {"name": name, "namespace": "shop", "uid": f"{kind}/{name}", **body.pop("metadata", {})}
        objects.append({"kind": kind, "metadata": metadata, **body})

    for n in range(nodes):
        status = {
            "allocatable": {"cpu": "32", "pods": "110"},
            "conditions": [{"type": "Ready", "status": "True"}],
        }
        add("Node", f"n{n}", metadata={"labels": {HOSTNAME: f"n{n}", ZONE: "abc"[n % 3]}}, status=status)
    for number in range(30 * tenths):
        name, replicas = f"app-{number}", 17 if number % 3 else 16
        labels = {"app": name}
        spec = {
            "containers": [{"name": "app", "image": "demo", "resources": {"requests": {"cpu": "50m"}}}],
            "topologySpreadConstraints": [spread_rule(labels), spread_rule(labels, ZONE)],
        }
        counts = dict.fromkeys(("replicas", "updatedReplicas", "readyReplicas"), replicas)
        wanted = workload("StatefulSet", name, labels, spec, replicas)["spec"]
        add("StatefulSet", name, spec=wanted, status={"observedGeneration": 1, **counts})
        target = {"apiVersion": "apps/v1", "kind": "StatefulSet", "name": name}
        owners = [target | {"uid": f"StatefulSet/{name}", "controller": True}]
        for index in range(replicas):
            placed = spec | {"nodeName": f"n{(number * 17 + index) % nodes}"}
            add(
                "Pod",
                f"{name}-{index}",
                metadata={"labels": labels, "ownerReferences": owners},
                spec=placed,
                status=RUNNING,
            )
            add(
                "PodMetrics",
                f"{name}-{index}",
                containers=[{"name": "app", "usage": {"cpu": "40m"}}],
                timestamp=LONG_AGO,
            )
        add(
            "HorizontalPodAutoscaler",
            name,
            spec={"scaleTargetRef": target, "maxReplicas": most_replicas, "metrics": []},
        )
        add("PodDisruptionBudget", name, spec={"selector": {"matchLabels": labels}, "maxUnavailable": 1})
        add("Service", name, spec={"selector": labels})
    return objects


async def measure(tenths, most_replicas, folder):
    """The least CPU of three runs, and the longest time from Ctrl-C to the end."""
    objects = crowd(tenths, most_replicas)

    async def listing(request):
        where = tuple(request.path.replace("/namespaces/shop", "")[1:].rsplit("/", 1))
        items = [
            raw for raw in objects if RESOURCES[raw["kind"]] == where and "labelSelector" not in request.query
        ]
        start = int(request.query.get("continue", 0))
        size = int(request.query.get("limit", len(items)))
        more = {"continue": str(start + size)} if start + size < len(items) else {}
        return web.json_response({"metadata": more, "items": items[start : start + size]})

    async with Server(listing) as server:
        words = [
            "check",
            "-A",
            "-o",
            "json",
            "--kubeconfig",
            str(write(folder / "config", {"server": server.url}, {})),
        ]
        costs, waits = [], []
        for _ in range(3):
            before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
            assert (await cockpit(*words, timeout=600)).json["items"]
            costs.append(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)
        for share in (0.5, 0.7, 0.9):
            process = await asyncio.create_subprocess_exec(sys.executable, "-m", "cockpit", *words, stdout=-3)
            await asyncio.sleep(share * min(costs))
            if process.returncode is None:
                sent = time.monotonic()
                process.send_signal(signal.SIGINT)
                await process.wait()
                waits.append(time.monotonic() - sent)
    return min(costs), max(waits, default=0)


if __name__ == "__main__":
    held = True
    for most in (50, 900):
        with tempfile.TemporaryDirectory() as name:
            (small, _), (large, wait) = (asyncio.run(measure(tenths, most, Path(name))) for tenths in (1, 10))
        print(
            f"maxReplicas {most}: {large:.2f} s of CPU, {small:.2f} s on a tenth, "
            f"ratio {large / small:.1f} (at most {LIMIT}); ended {wait:.2f} s after Ctrl-C"
        )
        held = held and large / small <= LIMIT and wait < 1
    sys.exit(not held)
