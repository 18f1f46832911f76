"""The cockpit's memory over an hour of rollouts, scaling, probing and key presses, on the fast lab.

Memory rises at first, while Textual's caches and the histories fill. The benchmark fails if the last five
minutes are over 3% above minute 10, or over 0.5% above minute 40. The prober's own process is not counted.
"""

import asyncio
import itertools
import json
import statistics
import sys
import tempfile
import time
from pathlib import Path

from cockpit.lab.handle import LabOptions, start_lab
from tests.benchmarks.rivals import install_cockpit
from tests.support import kubectl
from tests.terminal import Terminal

MINUTES, WINDOW = 60, 5
# The most that the last window may be over an earlier one, by the minute at which that one begins.
# The slowest history is full after about 40 minutes, and from then on the memory must be level.
MOST_GROWTH = {10: 1.03, 40: 1.005}
ESC = "\x1b"
LOOKS = (
    ("?", "Keys"),
    ("a", "Audit of"),
    ("w", "What if"),
    ("i", "Set the image"),
    (":", "Audit the workload"),
)


async def change_the_cluster(lab, turn):
    bounds = json.dumps({"spec": dict.fromkeys(("minReplicas", "maxReplicas"), 2 + turn % 3)})
    await kubectl(lab, "patch", "hpa", "web", "-p", bounds)
    await kubectl(lab, "cordon" if turn % 2 else "uncordon", "lab-control-plane")
    await kubectl(lab, "set", "env", "deploy/web", f"TURN={turn}")
    await kubectl(lab, "rollout", "status", "deploy/web")


async def look_around(terminal, turn):
    key, shown = LOOKS[turn % len(LOOKS)]
    terminal.type(key)
    await terminal.shows(shown)
    terminal.type(ESC)
    await terminal.shows("the target is", absent=shown)
    terminal.written.clear()


async def soak(lab, terminal):
    await terminal.shows("2/2 ready", "requests (was|were) lost")
    # Without preStop, every rollout loses requests, and bursts pile up too.
    hookless = '[{"op":"remove","path":"/spec/template/spec/containers/0/lifecycle"}]'
    await kubectl(lab, "patch", "deploy", "web", "--type=json", "-p", hookless)
    began, samples = time.monotonic(), [[] for _ in range(MINUTES // WINDOW)]
    for turn in itertools.count():
        if (window := int((time.monotonic() - began) / 60 / WINDOW)) >= len(samples):
            break
        await asyncio.gather(change_the_cluster(lab, turn), look_around(terminal, turn))
        samples[window].append(terminal.resident_mib)
    print(f"{turn} rollouts. The screen at the end:\n{terminal.screen}")
    return [statistics.mean(taken) for taken in samples]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name, start_lab(LabOptions(fast=True)) as running:
        words = ["--kubeconfig", running.kubeconfig, "--probe", "svc/web", "--record", f"{name}/soak.jsonl"]
        with Terminal(install_cockpit(Path(name)), "web", *words) as screen:
            means = asyncio.run(soak(running, screen))
    print(f"Resident MiB, mean of each {WINDOW} minutes:", *(f"{mean:.1f}" for mean in means))
    growth = {minute: means[-1] / means[minute // WINDOW] for minute in MOST_GROWTH}
    for minute, most in MOST_GROWTH.items():
        print(f"last / minutes {minute} to {minute + WINDOW}: {growth[minute]:.3f} (at most {most})")
    sys.exit(any(growth[minute] > most for minute, most in MOST_GROWTH.items()))
