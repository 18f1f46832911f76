"""`cockpit watch -A` beside `k9s -A` while 1,000 of 5,000 Pods roll over 200 nodes, and then its memory.

The controllers and the scheduler are real, and the nodes are scripted. Both programs follow the very same
rollout. Give another number of rollouts as an argument.

It fails if the watch uses more CPU or memory than k9s, or if its memory grows by over 2% from the second
rollout to the last. The watch neither probes nor records, and there is no metrics API.
"""

import asyncio
import sys
import time

from cockpit.kube.paths import path
from tests.analysis.hpa.scripted_hpas import stage_on
from tests.analysis.scripted import Script, each, start_scripted_lab, workload
from tests.benchmarks.drain import CONTAINER
from tests.benchmarks.rivals import compare, installed
from tests.benchmarks.rollout import NODES, Fleet

ROLLING, NAMESPACES, REPLICAS = 1000, 20, 20
PODS = ROLLING + NODES * REPLICAS
ROLLOUTS, SETTLE = 5, 3
WHOLE_CPU, ROLLOUT_CPU = "CPU since the start, s", "CPU for the rollout, s"
MEMORY, PEAK = "Resident memory, MiB", "Peak memory, MiB"
LIMITS = dict.fromkeys((WHOLE_CPU, ROLLOUT_CPU, MEMORY, PEAK), 1)
MOST_GROWTH = 1.02  # This limits the memory after the last rollout, as a share of that after the second.
CALM = f"Nothing is changing or in trouble, among {NODES + 1} workloads"
CTRL_C = "\x03"


async def add_bystanders(client):
    """Adds a Deployment with a Service and a budget for each node. Naming the node spares the scheduler."""
    script = Script(client)
    spaces = await each(script.namespace(f"team-{number}") for number in range(NAMESPACES))

    async def add(number):
        space, name = spaces[number % NAMESPACES], f"app-{number}"
        labels, spec = {"app": name}, {"containers": [CONTAINER], "nodeName": f"node-{number}"}
        await script.apply(space, workload("Deployment", name, labels, spec, REPLICAS))
        await script.add("Service", space, name, spec={"selector": labels, "ports": [{"port": 80}]})
        while len(pods := await client.list(path("Pod", space), labelSelector=f"app={name}")) < REPLICAS:
            await asyncio.sleep(1)
        for pod in pods:
            await script.report(space, pod["metadata"]["name"], "ready")
        budget = {"selector": {"matchLabels": labels}, "maxUnavailable": 1}
        await script.add("PodDisruptionBudget", space, name, spec=budget)

    async with asyncio.timeout(1200):
        await each(map(add, range(NODES)))


async def roll(fleet, watch):
    """Makes one rollout, and checks that the cockpit saw it."""
    began = time.monotonic()
    await fleet.begin_rollout()
    await watch.shows("web is rolling out")
    await fleet.settled(ROLLING)
    await watch.shows(CALM)
    await asyncio.sleep(SETTLE)  # The programs take in the last changes.
    print(f"A rollout took {time.monotonic() - began:.0f} s.", flush=True)


async def side_by_side(fleet, terminals):
    await terminals["cockpit"].shows(CALM, timeout=300)
    await terminals["k9s"].shows(rf"\[({PODS}|{PODS:,})\]", timeout=300)
    await asyncio.sleep(SETTLE)
    before = {program: terminal.cpu_seconds for program, terminal in terminals.items()}
    await roll(fleet, terminals["cockpit"])
    figures = {name: {} for name in LIMITS}
    for program, terminal in terminals.items():
        figures[WHOLE_CPU][program] = terminal.cpu_seconds
        figures[ROLLOUT_CPU][program] = terminal.cpu_seconds - before[program]
        figures[MEMORY][program] = terminal.resident_mib
        figures[PEAK][program] = terminal.peak_mib
    return compare(f"{ROLLING:,} of {PODS:,} Pods roll", figures, LIMITS)


async def stays_level(fleet, watch, rollouts):
    resident = [watch.resident_mib]
    for _ in range(rollouts - 1):
        await roll(fleet, watch)
        resident.append(watch.resident_mib)
    growth = resident[-1] / resident[1]
    print("\nResident MiB after each rollout:", *(f"{mib:.1f}" for mib in resident))
    print(f"last / second: {growth:.3f} (at most {MOST_GROWTH})", flush=True)
    return growth <= MOST_GROWTH


async def main(lab, open_on, rollouts):
    async with stage_on(lab, Fleet) as fleet:
        kubelets = asyncio.create_task(fleet.be_kubelets())
        await fleet.deploy()
        await asyncio.gather(fleet.resize(ROLLING), add_bystanders(fleet.client))
        with open_on("cockpit", lab, None, command="watch") as watch:
            with open_on("k9s", lab, None) as k9s:
                met = await side_by_side(fleet, {"cockpit": watch, "k9s": k9s})
            met &= await stays_level(fleet, watch, rollouts)
            watch.type(CTRL_C)
            code = await watch.ends()
            print(f"\nThe watch exited {code}. Its screen at the end:\n{watch.screen.rstrip()}")
        kubelets.cancel()
    return met and code == 0


if __name__ == "__main__":
    how_many = max(3, int(sys.argv[1])) if sys.argv[1:] else ROLLOUTS
    flags = ("--kube-api-qps=100", "--horizontal-pod-autoscaler-sync-period=15s")
    with installed() as opener, start_scripted_lab(*flags) as running:
        sys.exit(not asyncio.run(main(running, opener, how_many)))
