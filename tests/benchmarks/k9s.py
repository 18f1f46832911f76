"""The cockpit beside k9s on the lab's two Pods, and again with 5,000 more in their namespace.

The start lasts until a Pod's name is on the screen, and a change from the request that creates a Pod until
its name is there. The idle figures are taken with the prober off. The 5,000 Pods belong to no workload.

On a quiet cluster the cockpit uses more CPU than k9s. It pays for its clock, its keyboard, its metrics poll,
and the short watches that make a silent link show.

It fails if a ratio to k9s is above its entry in LIMITS, or if the idle cockpit uses 1% of a core.
"""

import asyncio
import random
import statistics
import sys
import time
from collections import defaultdict

from cockpit.kube.paths import path
from cockpit.lab.handle import LabOptions, start_lab
from tests.analysis.scripted import Script, each
from tests.benchmarks.drain import CONTAINER
from tests.benchmarks.rivals import PROGRAMS, compare, installed
from tests.support import connection_to

STARTS, CHANGES, CROWD = 7, 15, 5000
SETTLE, IDLE = 10, 60
FIRST_POD = r"web-\w+-\w{5}"
START, CHANGE, MEMORY = "Start to first Pod, s", "Change to screen, s", "Resident memory, MiB"
CPU, OUTPUT = "Idle CPU, %", "Idle output, B/s"
LIMITS = {
    "2 Pods": {START: 1.3, CHANGE: 0.15, MEMORY: 0.8, OUTPUT: 10},
    "5,000 more": {START: 0.2, CHANGE: 0.15, MEMORY: 0.2, OUTPUT: 10},
}
MOST_IDLE_CPU = 1  # percent of a core, whatever k9s uses
UNSCHEDULED = {"containers": [CONTAINER], "schedulerName": "none"}


async def first_pod(terminal):
    return await terminal.shows(FIRST_POD, timeout=120) - terminal.started


async def change_to_screen(script, terminal, pause):
    """From the request that creates a Pod to its name on the screen. k9s sorts it to the top."""
    await asyncio.sleep(pause)  # k9s refreshes every two seconds; meet it at every phase
    name, began = f"a-mark-{round(pause * 1000)}", time.monotonic()
    await script.pod("shop", name, {"app": "web"}, UNSCHEDULED)
    taken = await terminal.shows(name) - began
    await script.client.delete(path("Pod", "shop", name))
    return taken


async def measure(script, open_one):
    figures, starts = defaultdict(dict), defaultdict(list)
    for program in PROGRAMS * (STARTS + 1):
        with open_one(program) as terminal:
            starts[program].append(await first_pod(terminal))
    for program in PROGRAMS:
        figures[START][program] = statistics.median(starts[program][1:])  # the first fills caches
        with open_one(program) as terminal:
            await first_pod(terminal)
            await asyncio.sleep(SETTLE)
            assert "stale" not in terminal.screen
            cpu, written = terminal.cpu_seconds, len(terminal.written)
            await asyncio.sleep(IDLE)
            figures[CPU][program] = (terminal.cpu_seconds - cpu) / IDLE * 100
            assert "stale" not in terminal.screen
            figures[OUTPUT][program] = (len(terminal.written) - written) / IDLE
            figures[MEMORY][program] = terminal.resident_mib
            seeded = random.Random(1)
            taken = [
                await change_to_screen(script, terminal, seeded.uniform(0.5, 2.5)) for _ in range(CHANGES)
            ]
            figures[CHANGE][program] = statistics.mean(taken)
    return figures


async def crowd(script):
    """Pods with the status of a real one, but no node: the lab's agents would start a process for each."""
    model = (await script.client.list(path("Pod", "shop"), labelSelector="app=web"))[0]

    async def add(name):
        await script.pod("shop", name, {"app": name[:-1]}, UNSCHEDULED)
        await script.client.patch(path("Pod", "shop", name, "status"), {"status": model["status"]})

    await each(add(f"x-{number:04}") for number in range(CROWD))


async def main(lab, open_on):
    met = True
    async with connection_to(lab) as connection:
        script = Script(connection.client)
        for title, limits in LIMITS.items():
            if title != "2 Pods":
                await crowd(script)
            figures = await measure(script, lambda program: open_on(program, lab, "shop"))
            met &= compare(title, figures, limits)
            is_idle = figures[CPU]["cockpit"] < MOST_IDLE_CPU
            print(f"Idle CPU under {MOST_IDLE_CPU}% of a core: {'met' if is_idle else 'MISSED'}", flush=True)
            met &= is_idle
    return met


if __name__ == "__main__":
    with installed() as opener, start_lab(LabOptions()) as running:
        sys.exit(not asyncio.run(main(running, opener)))
