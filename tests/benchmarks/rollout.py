"""The cockpit beside k9s while 100 Pods, and then 1,000, roll over 200 nodes.

The controllers and the scheduler are real. The nodes and the metrics API are scripted.

It fails if the cockpit takes over 1.3 times as long as k9s to start, needs more memory, or uses more CPU for
each replaced Pod among 1,000 than among 100. A scripted Pod is Ready 2 s after it is placed, and gone 2 s
after its deletion.
"""

import asyncio
import itertools
import random
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from cockpit.kinds import KINDS
from cockpit.kube import watch
from cockpit.kube.discovery import read_workload
from cockpit.kube.paths import path
from cockpit.model.errors import ApiError
from cockpit.model.text import utc
from cockpit.model.workload import Ref
from tests.analysis.hpa.scripted_hpas import HPA, ScriptedHpas, cpu_metric, stage_on
from tests.analysis.scripted import Script, each, spread_rule, start_scripted_lab, workload
from tests.benchmarks.drain import CONTAINER
from tests.benchmarks.k9s import MEMORY, START, first_pod
from tests.benchmarks.rivals import PROGRAMS, compare, installed
from tests.support import until

NODES, SIZES, STARTS, PRESSES = 200, (100, 1000), 11, 3
READY_AFTER, GONE_AFTER, SCRAPE = 2, 2, 15
LABELS = {"app": "web"}
KEY, CPU = "Key to screen, s", "CPU for the rollout, s"
LIMITS = {START: 1.3, MEMORY: 1}
HELP = {"cockpit": "Keys", "k9s": "GENERAL"}


class Fleet(ScriptedHpas):
    """Plays the kubelets and metrics-server of one Deployment."""

    def __init__(self, lab, connection):
        super().__init__(lab, connection)
        self.cases, self.running, self.versions = {"web": None}, set(), itertools.count(1)

    def _usage(self, _):
        scraped = time.time() // SCRAPE * SCRAPE
        seeded = random.Random(scraped)
        return [
            {
                "metadata": {"name": name, "namespace": self.space},
                "timestamp": utc(scraped),
                "window": f"{SCRAPE}s",
                "containers": [
                    {"name": "app", "usage": {"cpu": f"{seeded.randrange(24_000_000, 25_000_000)}n"}}
                ],
            }
            for name in sorted(self.running)
        ]

    async def be_kubelets(self):
        async def tend(name, leaving):
            await asyncio.sleep(GONE_AFTER if leaving else READY_AFTER)
            async with turns:
                with suppress(ApiError):  # already gone
                    if leaving:
                        self.running.discard(name)
                        await self.client.delete(path("Pod", self.space, name), {"gracePeriodSeconds": 0})
                    else:
                        await Script(self.client).report(self.space, name, "ready")
                        self.running.add(name)

        seen, turns = set(), asyncio.Semaphore(8)
        async with asyncio.TaskGroup() as tasks:
            async for change in watch.follow(self.client, path("Pod", self.space), dict):
                for pod in (
                    [change.item] if isinstance(change, watch.Updated) else getattr(change, "items", ())
                ):
                    step = pod["metadata"]["name"], "deletionTimestamp" in pod["metadata"]
                    if pod["spec"].get("nodeName") and step not in seen:
                        seen.add(step)
                        tasks.create_task(tend(*step))

    async def deploy(self):
        script, space = Script(self.client), self.space
        await each(script.node(f"node-{n}", room={"pods": "110"}) for n in range(NODES))
        rule = spread_rule(LABELS, matchLabelKeys=["pod-template-hash"])
        spec = {"containers": [CONTAINER], "topologySpreadConstraints": [rule]}
        await script.apply(space, workload("Deployment", "web", LABELS, spec))
        await script.add("Service", space, "web", spec={"selector": LABELS, "ports": [{"port": 80}]})
        budget = {"selector": {"matchLabels": LABELS}, "maxUnavailable": "25%"}
        await script.add("PodDisruptionBudget", space, "web", spec=budget)
        target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}
        await script.add(
            HPA, space, "web", spec={"scaleTargetRef": target, "maxReplicas": 1, "metrics": [cpu_metric()]}
        )

    async def resize(self, size):
        await self.client.patch(
            path(HPA, self.space, "web"), {"spec": {"minReplicas": size, "maxReplicas": size}}
        )
        await self.settled(size)

    async def begin_rollout(self):
        change = {
            "op": "replace",
            "path": "/spec/template/spec/containers/0/image",
            "value": f"demo:{next(self.versions)}",
        }
        await self.client.patch(path("Deployment", self.space, "web"), [change], "json")

    async def settled(self, size):
        async def done():
            web = await read_workload(self.client, Ref("Deployment", self.space, "web"))
            # Until the controller has seen a new template, the counts are still those of the old one.
            available = web.observed and KINDS["Deployment"].is_available(web)
            return available and web.replicas == len(self.running) == size

        await until(done, 600)


async def key_to_screen(terminal, word):
    """Opens the help and closes it again."""
    pressed = time.monotonic()
    terminal.type("?")
    taken = await terminal.shows(word) - pressed
    terminal.type("\x1b")
    await terminal.shows(absent=word)
    await asyncio.sleep(0.3)
    return taken


async def measure(fleet, size, open_one):
    figures, starts, keys = defaultdict(dict), defaultdict(list), defaultdict(list)
    await fleet.resize(size)
    rolling = None
    for program in PROGRAMS * (STARTS + 1):
        if rolling is None or rolling.done():
            await fleet.begin_rollout()
            rolling = asyncio.create_task(fleet.settled(size))
        with open_one(program) as terminal:
            starts[program].append(await first_pod(terminal))
            keys[program] += [await key_to_screen(terminal, HELP[program]) for _ in range(PRESSES)]
    await rolling
    for program in PROGRAMS:
        figures[START][program] = statistics.median(starts[program][1:])
        figures[KEY][program] = statistics.median(keys[program])
        with open_one(program) as terminal:
            await first_pod(terminal)
            await asyncio.sleep(2)
            before = terminal.cpu_seconds
            await fleet.begin_rollout()
            await fleet.settled(size)
            figures[CPU][program] = terminal.cpu_seconds - before
            figures[MEMORY][program] = terminal.resident_mib
            if program == "cockpit":
                await terminal.shows(rf"{size}/{size} ready", r"Revision \d+ is complete", r"\d+ more nodes")
    return figures


async def main(lab, open_on, folder):
    met, cost = True, {}
    async with stage_on(lab, Fleet) as fleet:
        await fleet.serve(folder)
        kubelets = asyncio.create_task(fleet.be_kubelets())
        await fleet.deploy()
        for size in SIZES:
            figures = await measure(fleet, size, lambda program: open_on(program, lab, fleet.space))
            met &= compare(f"{size:,} Pods in mid-rollout", figures, LIMITS)
            cost[size] = figures[CPU]["cockpit"] / size
        kubelets.cancel()
    growth = cost[SIZES[1]] / cost[SIZES[0]]
    print(f"\nCPU for each Pod, {SIZES[1]:,} Pods / {SIZES[0]}: {growth:.2f} (at most 1)")
    return met and growth <= 1


if __name__ == "__main__":
    # The controllers' default pace, more or less: the tests' would leave no core for the programs.
    flags = ("--kube-api-qps=50", "--horizontal-pod-autoscaler-sync-period=15s")
    with installed() as opener, start_scripted_lab(*flags) as running, tempfile.TemporaryDirectory() as name:
        sys.exit(not asyncio.run(main(running, opener, Path(name))))
