"""`cockpit predict -A` on 200 HPAs, against `kubectl get hpa,deploy,pods -A -o json`, in a bare lab.

It fails if the cockpit takes over twice as long as kubectl.
"""

import asyncio
import statistics
import sys
import tempfile
import time
from pathlib import Path

from cockpit.kube.lists import read
from cockpit.lab.handle import start_lab
from tests.analysis.hpa.scripted_hpas import HPA, OPTIONS, Case, cpu_metric, plain_pod, stage_on
from tests.support import cockpit, kubectl, until

HPAS, PODS, ROUNDS, LIMIT = 200, 3, 7, 2


def case(number):
    spec = {"maxReplicas": 10, "metrics": [cpu_metric()]}
    pods = [plain_pod(f"{20 + number % 80}m") for _ in range(PODS)]
    return Case(f"web{number}", PODS, spec, pods, existing=PODS)


async def measure(lab, folder):
    async def reconciled():
        return all(hpa.status for hpa in await read(hpas.client, HPA, hpas.space))

    predict = ["predict", "-A", "--kubeconfig", lab.kubeconfig]
    # An installed program has its bytecode, whatever this checkout or shell says.
    compiled = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(folder / "bytecode")}
    commands = {
        "kubectl": lambda: kubectl(lab, "get", "hpa,deploy,pods", "-A", "-o", "json"),
        "predict -A": lambda: cockpit(*predict, env=compiled),
        "predict -A -o json": lambda: cockpit(*predict, "-o", "json", env=compiled),
    }
    times = {name: [] for name in commands}
    async with stage_on(lab) as hpas:
        await hpas.serve(folder)
        async with hpas.controller_stopped():
            await hpas.add(map(case, range(HPAS)))
        await until(reconciled, 120)
        async with hpas.controller_stopped():  # at the lab's pace it would take a core from both commands
            for _ in range(ROUNDS + 1):
                for name, command in commands.items():
                    began = time.perf_counter()
                    ran = await command()
                    times[name].append(time.perf_counter() - began)
                    assert ran.code == 0 and f"web{HPAS - 1}" in ran.out, ran.err
    return {name: statistics.median(taken[1:]) for name, taken in times.items()}  # the first fills caches


def main():
    with start_lab(OPTIONS) as lab, tempfile.TemporaryDirectory() as folder:
        medians = asyncio.run(measure(lab, Path(folder)))
    print(f"{HPAS} HPAs, {HPAS * PODS} Pods; median of {ROUNDS} alternating runs")
    for name, median in medians.items():
        print(f"{name:<20}{median:6.2f} s{median / medians['kubectl']:6.2f}x")
    return 0 if max(medians.values()) <= LIMIT * medians["kubectl"] else 1


if __name__ == "__main__":
    sys.exit(main())
