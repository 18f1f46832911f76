"""The experiment whose figures are in docs/figures.md: both workers are restarted in turn, in two ways."""

import json
import time
from contextlib import asynccontextmanager

from cockpit.actions.maintenance.progress import Progress
from cockpit.actions.maintenance.store import StoredWindow, WindowStore
from cockpit.engine.connection import Connection
from cockpit.engine.service_probes import ServiceProbes, checked_routes
from cockpit.kube.client import Client
from cockpit.model.options import ClusterOptions
from cockpit.model.window import Window, WindowOptions
from cockpit.sources.live_cluster import LiveCluster
from tests.e2e.conftest import IMAGES, PROBE_IMAGE
from tests.support import run, until
from tests.window.shop import SERVED, manifests

RATE, PODS = 2, 11
WORKERS = "!node-role.kubernetes.io/control-plane"


async def all_ready(cluster):
    pods = await cluster.items("pods", "app")
    ready = [
        p
        for p in pods
        if any(c["type"] == "Ready" and c["status"] == "True" for c in p["status"].get("conditions", []))
    ]
    return len(pods) == len(ready) == PODS


@asynccontextmanager
async def fresh_shop(cluster):
    objects = json.loads(json.dumps(manifests()).replace("demo:1.6.0", IMAGES[0]))
    await cluster.apply(*objects)
    try:
        await until(lambda: all_ready(cluster), 120)
        yield
    finally:
        listed = json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})
        await cluster.kubectl("delete", "--ignore-not-found", "--cascade=foreground", "-f", "-", stdin=listed)


async def with_a_window(cluster):
    probes = [word for name in SERVED for word in ("--probe", f"svc/{name}")]
    work = ("--exec", 'docker restart "$COCKPIT_NODE"')
    words = ("maintain", "-l", WORKERS, "--fix", *work, *probes, "--rate", RATE, "--probe-image", PROBE_IMAGE)
    ran = await cluster.cockpit(*words, "--yes", "-o", "json", timeout=900)
    print(ran.err)
    assert [(step["verdict"], step["down"]) for step in ran.json["steps"]] == [("done", [])] * 2
    return {
        each["service"]: (each["lost"], each["requests"], each["uncounted"]) for each in ran.json["services"]
    }


async def with_kubectl(cluster, folder):
    """The budget of `pay` would hold this loop for ever, so it is deleted first, as people do."""
    await cluster.kubectl("delete", "pdb", "pay")
    services = tuple(f"{cluster.namespace}/svc/{name}" for name in SERVED)
    options = WindowOptions(services=services, probe_rate=RATE, probe_image=PROBE_IMAGE)
    stored = StoredWindow(Window("loop", "", time.time(), ()), options)
    progress, client = Progress(WindowStore(folder), stored, lambda _: None), Client.connect(ClusterOptions())
    connection = Connection.over(client, None)
    # Only the totals are compared, so the prober is told nothing of the nodes.
    probes = ServiceProbes(
        connection, progress, await checked_routes(connection, options), LiveCluster(client)
    )
    async with probes.running():
        for node in [raw["metadata"]["name"] for raw in await cluster.items("nodes", WORKERS)]:
            await cluster.kubectl("drain", node, "--ignore-daemonsets", "--timeout=200s", timeout=240)
            assert (await run("docker", "restart", node)).code == 0
            await cluster.kubectl("wait", "--for=condition=Ready", f"node/{node}", "--timeout=100s")
            await cluster.kubectl("uncordon", node)
        await until(lambda: all_ready(cluster), 180)
    await client.aclose()
    return {
        loss.service: (loss.counts.lost, loss.counts.requests, loss.uncounted)
        for loss in progress.window.losses
    }


async def test_a_window_loses_fewer_requests_than_a_drain_loop(cluster, tmp_path):
    lost = {}
    for name, way in (("cockpit", with_a_window), ("kubectl", lambda c: with_kubectl(c, tmp_path))):
        async with fresh_shop(cluster):
            began, counts = time.monotonic(), await way(cluster)
            print(
                f"\n{name}, {time.monotonic() - began:.0f} s: lost, counted, not counted",
                *counts.items(),
                sep="\n  ",
            )
        lost[name] = sum(number for number, *_ in counts.values())
    assert lost["cockpit"] < lost["kubectl"]
