"""A full node's drain plan on a 5,000-Pod cluster, against `kubectl drain --dry-run=server`.

The control plane is real; Nodes and Pod status are scripted. Both commands run as fresh processes, in turn.

It fails if the plan is slower than kubectl. Each of the node's 110 Pods has a budget and a hard spread rule
of its own. The plan reads every Pod, and real Pods carry more status than scripted ones, so it takes longer
on a real cluster of this size.
"""

import asyncio
import statistics
import sys
import time

from cockpit.kube.lists import read
from tests.analysis.scripted import Script, each, spread_rule, start_scripted_lab, workload
from tests.support import cockpit, connection_to, kubectl, until

NODES, WORKLOADS, REPLICAS, FULL = 50, 250, 20, 110
TURNS = 2
CONTAINER = {
    "name": "app",
    "image": "demo:1.6.0",
    "ports": [{"name": "http", "containerPort": 8080}],
    "env": [{"name": f"SETTING_{n}", "value": "value"} for n in range(5)],
    "resources": {"requests": {"cpu": "50m", "memory": "64Mi"}, "limits": {"memory": "128Mi"}},
    "readinessProbe": {"httpGet": {"path": "/healthz", "port": "http"}},
}


async def build(script):
    """Node 0 holds one Ready Pod of each of 110 workloads, each with a budget and a hard spread rule."""
    await each(script.node(f"node-{n}", room={"pods": "110"}) for n in range(NODES))
    await each(script.namespace(f"team-{n}") for n in range(25))
    elsewhere = (f"node-{1 + n % (NODES - 1)}" for n in range(WORKLOADS * REPLICAS))
    owners = []

    async def add(number):
        space, name, guarded = f"team-{number % 25}", f"app-{number}", number < FULL
        labels = {"app": name}
        rule = spread_rule(labels, nodeTaintsPolicy="Honor")
        spec = {"containers": [CONTAINER], "topologySpreadConstraints": [rule]}
        for index in range(REPLICAS):
            node = "node-0" if guarded and not index else next(elsewhere)
            state = "ready" if guarded and index < 2 else "pending"
            await script.pod(space, f"{name}-{index}", labels, {**spec, "nodeName": node}, state)
        if guarded:
            owners.append((space, workload("ReplicaSet", name, labels, spec, REPLICAS)))
            budget = {"selector": {"matchLabels": labels}, "minAvailable": 1}
            await script.add("PodDisruptionBudget", space, name, spec=budget)

    async def settled():
        sets, budgets = [await read(script.client, kind) for kind in ("ReplicaSet", "PodDisruptionBudget")]
        return all(s.existing == REPLICAS for s in sets) and all(budget.allowed for budget in budgets)

    await each(map(add, range(WORKLOADS)))
    await script.controllers_caught_up()  # or a ReplicaSet would make Pods that it has not seen yet
    await each(script.apply(space, owner) for space, owner in owners)
    await until(settled, 180)
    assert len(await read(script.client, "Pod")) == WORKLOADS * REPLICAS


async def measure(lab):
    async with connection_to(lab) as connection:
        await build(Script(connection.client))
    ours, theirs = [], []
    for _ in range(TURNS):
        began = time.monotonic()
        plan = await cockpit("drain", "node-0", "--dry-run", "-o", "json", "--kubeconfig", lab.kubeconfig)
        ours.append(time.monotonic() - began)
        assert [(pod["verdict"], pod["fits"]) for pod in plan.json["pods"]] == [("evict", True)] * FULL
        began = time.monotonic()
        ran = await kubectl(lab, "drain", "node-0", "--dry-run=server")
        theirs.append(time.monotonic() - began)
        assert ran.out.count("evicting pod") == FULL
        print(f"cockpit {ours[-1]:.1f} s, kubectl {theirs[-1]:.1f} s", flush=True)
    return statistics.mean(ours) / statistics.mean(theirs)


if __name__ == "__main__":
    with start_scripted_lab() as running:
        ratio = asyncio.run(measure(running))
    print(f"cockpit / kubectl: {ratio:.2f} (at most 1)")
    sys.exit(ratio > 1)
