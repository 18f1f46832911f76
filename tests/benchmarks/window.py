"""On 200 nodes, 5,000 Pods and 300 workloads: the overview beside `k9s -A`, and the plan of a window over
every node beside `kubectl get pods -A -o json`.

The control plane is real; Nodes and Pod status are scripted. Each program runs as a fresh process, in turn.

It fails if the overview starts later than k9s or needs over a third of its memory, or if the plan takes over
five times as long as kubectl.
"""

import asyncio
import statistics
import sys
import time

from cockpit.kube.lists import read
from cockpit.kube.paths import path
from tests.analysis.scripted import Script, each, spread_rule, start_scripted_lab, workload
from tests.benchmarks.drain import CONTAINER
from tests.benchmarks.rivals import PROGRAMS, compare, installed
from tests.support import cockpit, connection_to, kubectl, until
from tests.window.towns import ZONE

NODES, WORKLOADS, PODS, TURNS, SETTLE = 200, 300, 5000, 3, 60
START, MEMORY = "Start to first rows, s", "Resident memory, MiB"
FIRST_ROWS = {"cockpit": r"team-\d+/app-\d+", "k9s": r"app-\d+-\d+"}


async def build(script):
    """Each workload has a budget and a hard spread rule. Its Pods are made first, and then adopted."""
    await each(
        script.node(f"node-{n}", {ZONE: "abc"[n % 3], "pool": "all"}, {"pods": "110"}) for n in range(NODES)
    )
    await each(script.namespace(f"team-{n}") for n in range(25))

    async def add(number):
        space, name, labels = f"team-{number % 25}", f"app-{number}", {"app": f"app-{number}"}
        spec = {
            "containers": [CONTAINER],
            "topologySpreadConstraints": [spread_rule(labels, nodeTaintsPolicy="Honor")],
        }
        slots = range(number * PODS // WORKLOADS, (number + 1) * PODS // WORKLOADS)
        for slot in slots:
            await script.pod(
                space, f"{name}-{slot}", labels, {**spec, "nodeName": f"node-{slot % NODES}"}, "ready"
            )
        await script.apply(space, workload("ReplicaSet", name, labels, spec, len(slots)))
        await script.add(
            "PodDisruptionBudget",
            space,
            name,
            spec={"selector": {"matchLabels": labels}, "maxUnavailable": 1},
        )

    async def settled():
        sets, budgets = [await read(script.client, kind) for kind in ("ReplicaSet", "PodDisruptionBudget")]
        return sum(s.ready for s in sets) == PODS and all(budget.allowed for budget in budgets)

    await each(map(add, range(WORKLOADS)))
    await until(settled, 600)
    assert len(await script.client.list(path("Pod"))) == PODS


async def screens(open_one):
    """Memory is read a minute after the start, by when the cockpit has planned each node's drain."""
    starts, memory = {program: [] for program in PROGRAMS}, {}
    for turn in range(TURNS + 1):
        for program in PROGRAMS:
            with open_one(program) as terminal:
                starts[program].append(
                    await terminal.shows(FIRST_ROWS[program], timeout=180) - terminal.started
                )
                if turn == TURNS:
                    await asyncio.sleep(SETTLE)
                    if program == "cockpit":
                        await terminal.shows(f"{NODES} could be drained now", timeout=120)
                    memory[program] = terminal.resident_mib
    figures = {START: {p: statistics.median(times[1:]) for p, times in starts.items()}, MEMORY: memory}
    return compare("The overview", figures, {START: 1, MEMORY: 1 / 3})


async def plans(lab):
    ours, theirs = [], []
    for _ in range(TURNS):
        began = time.monotonic()
        words = ("maintain", "-l", "pool=all", "--dry-run", "-o", "json", "--kubeconfig", lab.kubeconfig)
        plan = await cockpit(*words, timeout=600)
        ours.append(time.monotonic() - began)
        assert (plan.json["ok"], len(plan.json["steps"]), plan.json["moved"]) == (True, NODES, PODS)
        began = time.monotonic()
        await kubectl(lab, "get", "pods", "-A", "-o", "json")
        theirs.append(time.monotonic() - began)
    ratio = statistics.median(ours) / statistics.median(theirs)
    print(f"The plan: cockpit {statistics.median(ours):.1f} s, kubectl {statistics.median(theirs):.1f} s")
    print(f"cockpit / kubectl: {ratio:.2f} (at most 5)")
    return ratio <= 5


async def main(lab, open_on):
    async with connection_to(lab) as connection:
        await build(Script(connection.client))
    return all([await plans(lab), await screens(lambda program: open_on(program, lab, None))])


if __name__ == "__main__":
    with installed() as opener, start_scripted_lab() as running:
        sys.exit(not asyncio.run(main(running, opener)))
