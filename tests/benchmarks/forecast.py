"""Scores the live forecast against the real controller, on the current context, under changing load.

The cluster must be disposable and have a metrics API. Everything is made in a new namespace, which is
deleted at the end. COCKPIT_DEMO_IMAGE must serve /burn?ms=N on port 8080; COCKPIT_PROBE_IMAGE needs sh and
curl.
"""

import asyncio
import os
import random
import secrets
import sys
import time
from contextlib import AsyncExitStack
from dataclasses import dataclass

from cockpit.analysis.hpa.forecast import forecast
from cockpit.engine.connection import Connection
from cockpit.engine.live import LiveEngine
from cockpit.kube.client import Client
from cockpit.kube.paths import path
from cockpit.model.options import ClusterOptions
from cockpit.model.workload import Ref
from cockpit.present.words.forecast import miss_cause
from cockpit.probe.settings import DEFAULT_IMAGE
from tests.support import until

DEMO_IMAGE = os.environ.get("COCKPIT_DEMO_IMAGE", "demo:1.6.0")
CURL_IMAGE = os.environ.get("COCKPIT_PROBE_IMAGE", DEFAULT_IMAGE)
NAMES = [f"web-{number}" for number in range(8)]
LEAST_RESCALES, ENOUGH_RESCALES, LONGEST = 30, 40, 600
FRESH = 2  # seconds


@dataclass
class Rescale:
    name: str
    at: float
    before: int
    after: int
    announced: int
    due: float
    lead: float


class Witness:
    """Notes what the pane said before each change of spec.replicas, without the tracker's own score."""

    def __init__(self, name, engine):
        self.name, self.engine, self.rescales = name, engine, []
        self._shown = []  # (time, forecast)
        engine.listeners.append(self._look)

    def _look(self):
        snapshot, now = self.engine.snapshot, time.time()
        if not (snapshot.hpa.inputs and snapshot.hpa.memory and snapshot.objects.workload):
            return
        before, after = (
            self._shown and self._shown[-1][1].decision.current,
            snapshot.objects.workload.replicas,
        )
        if self._shown and before != after:
            earlier = [(at, made) for at, made in self._shown if at < now - 0.1] or self._shown
            since, last = earlier[-1]
            for at, made in reversed(earlier):
                if made.decision.replicas != last.decision.replicas:
                    break
                since = at
            announced = last.decision.replicas
            self.rescales.append(Rescale(self.name, now, before, after, announced, last.due, now - since))
            self._shown.clear()
        self._shown.append((now, forecast(snapshot.hpa.inputs, snapshot.hpa.memory, now)))

    def verdict(self, rescale):
        notable = self.engine.snapshot.hpa.memory.score.notable
        return next((verdict for verdict in notable if abs(verdict.at - rescale.at) < 3), None)

    def fresh(self, rescale):
        return (verdict := self.verdict(rescale)) is not None and verdict.sample_age < FRESH


async def deploy(client, space, name):
    labels = {"app": name}
    container = {
        "name": "web",
        "image": DEMO_IMAGE,
        "resources": {"requests": {"cpu": "20m"}},
        "readinessProbe": {"httpGet": {"path": "/healthz", "port": 8080}, "periodSeconds": 3},
    }
    template = {
        "metadata": {"labels": labels},
        "spec": {"containers": [container], "terminationGracePeriodSeconds": 2},
    }
    spec = {"replicas": 2, "selector": {"matchLabels": labels}, "template": template}
    await client.create(path("Deployment", space), {"metadata": {"name": name}, "spec": spec})
    spec = {"selector": labels, "ports": [{"port": 80, "targetPort": 8080}]}
    service = await client.create(path("Service", space), {"metadata": {"name": name}, "spec": spec})
    return service["spec"]["clusterIP"]


async def autoscale(client, space, name, number):
    down = {"stabilizationWindowSeconds": (0, 15, 30, 20)[number % 4]}
    if number % 3 == 0:
        down["policies"] = [{"type": "Pods", "value": 1, "periodSeconds": 20}]
    target = {"type": "Utilization", "averageUtilization": 50}
    spec = {
        "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": name},
        "minReplicas": 1,
        "maxReplicas": 5,
        "metrics": [{"type": "Resource", "resource": {"name": "cpu", "target": target}}],
        "behavior": {"scaleDown": down},
    }
    await client.create(path("HorizontalPodAutoscaler", space), {"metadata": {"name": name}, "spec": spec})


async def start_load(client, space, addresses):
    """Each Service is asked for 2 to 44 ms of CPU a second, and for another amount every 30 to 60 s."""
    chance, phases = random.Random(1), []
    levels = dict.fromkeys(addresses, 0)
    for phase in range(LONGEST // 15):
        for number, address in enumerate(addresses):
            if phase == 0 or (phase + number) % (2 + number % 3) == 0:
                levels[address] = chance.randint(1, 6) if levels[address] > 10 else chance.randint(12, 22)
        urls = " ".join(f"http://{address}/burn?ms={level}" for address, level in levels.items())
        phases.append(f"send {urls}")
    send = 'send() { for _ in $(seq 30); do curl -s -m 2 "$@" >/dev/null & sleep 0.5; done; wait; }'
    script = "\n".join(["set -f", send, *phases])
    container = {"name": "load", "image": CURL_IMAGE, "command": ["sh", "-c", script]}
    spec = {"containers": [container], "terminationGracePeriodSeconds": 0}
    await client.create(path("Pod", space), {"metadata": {"name": "load"}, "spec": spec})


async def watch(connection, space, period, stack):
    witnesses = []
    for number, name in enumerate(NAMES):
        engine = await stack.enter_async_context(LiveEngine(connection))
        witnesses.append(Witness(name, engine))
        await engine.follow(Ref("Deployment", space, name))
        await autoscale(connection.client, space, name, number)
        await asyncio.sleep(period / len(NAMES))  # spreads the ticks evenly over the metrics' own period
    deadline = time.time() + LONGEST
    while time.time() < deadline:
        await asyncio.sleep(period)
        seen = sum(not witness.fresh(rescale) for witness in witnesses for rescale in witness.rescales)
        print(f"{seen} rescales so far", file=sys.stderr, flush=True)
        if seen >= ENOUGH_RESCALES:
            break
    ended = time.time()
    await asyncio.sleep(period / 4)  # for the last verdicts
    return witnesses, ended


def report(witnesses, ended, period):
    groups = {False: [], True: []}
    for witness in witnesses:
        for rescale in (each for each in witness.rescales if each.at < ended):
            right = rescale.announced == rescale.after and abs(rescale.due - rescale.at) <= period
            groups[witness.fresh(rescale)].append((rescale, right))
            if not right:
                verdict = witness.verdict(rescale)
                print(
                    f"miss: {rescale.name} {rescale.before} -> {rescale.after}, announced "
                    f"{rescale.announced}; {miss_cause(verdict) if verdict else 'not scored by the pane'}"
                )
    for fresh, label in ((False, f"at least {FRESH} s old"), (True, f"under {FRESH} s old")):
        print(f"sample {label}: {sum(right for _, right in groups[fresh])} of {len(groups[fresh])} right")
    hits = [rescale for rescale, right in groups[False] if right]
    if hits:
        leads = sorted(rescale.lead for rescale in hits)
        print(f"notice: median {leads[len(leads) // 2]:.1f} s, least {leads[0]:.1f} s")
        print(f"largest error in time: {max(abs(rescale.due - rescale.at) for rescale in hits):.2f} s")
    scores = [witness.engine.snapshot.hpa.memory.score for witness in witnesses]
    for kind in ("rescales", "holds"):
        right, every = (sum(getattr(score, key) for score in scores) for key in (f"{kind}_right", kind))
        print(f"the panes' own score: {right} of {every} {kind}")
    return len(groups[False]) >= LEAST_RESCALES and len(hits) >= 0.95 * len(groups[False])


async def main():
    client, space = Client.connect(ClusterOptions()), f"bench-forecast-{secrets.token_hex(3)}"
    connection = Connection.over(client, None)
    period = (await connection.settings()).sync_period
    print(
        f"context {connection.client.context.name}, namespace {space}, sync period {period:g} s", flush=True
    )
    async with AsyncExitStack() as stack:
        stack.push_async_callback(client.aclose)
        await client.create(path("Namespace"), {"metadata": {"name": space}})
        stack.push_async_callback(client.delete, path("Namespace", name=space))
        await until(lambda: client.find(path("ServiceAccount", space, "default")))
        await start_load(client, space, [await deploy(client, space, name) for name in NAMES])
        return 0 if report(*await watch(connection, space, period, stack), period) else 1


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
