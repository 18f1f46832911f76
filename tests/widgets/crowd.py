"""A recorded moment, blown up to 500 Pods on 24 nodes with the long names of a cloud."""

import random
from dataclasses import replace

from cockpit.model.objects import HOSTNAME
from cockpit.model.usage import PodUsage, Requests, UsageState

PODS, NODES, GIB = 500, 24, 2**30


def crowded(snapshot):
    chance, objects, times = random.Random(1), snapshot.objects, PODS // len(snapshot.objects.pods)
    worker = next(node for node in objects.nodes if not node.control_plane)
    nodes = []
    for number in range(NODES):
        name = f"ip-10-0-{number % 3 + 1}-{86 + 7 * number}.eu-west-1.compute.internal"
        labels = {HOSTNAME: name, "topology.kubernetes.io/zone": f"eu-west-1{'abc'[number % 3]}"}
        room = {"cpu": 4000, "memory": 16 * GIB * 1000, "pods": 110_000}
        nodes.append(replace(worker, name=name, labels=labels, allocatable=room, cordoned=number == 5))
    pods, originals = [], {}
    for number in range(times * len(objects.pods)):
        original = objects.pods[number // times]
        name = original.name[:-5] + "".join(chance.choices("bcdfghjklmnpqrstvwxz2456789", k=5))
        pods.append(replace(original, name=name, uid=name, node=nodes[number % NODES].name))
        originals[name] = original.name

    def scaled(record, *names):
        return replace(record, **{name: getattr(record, name) * times for name in names})

    counts = ("replicas", "existing", "updated", "ready", "available")
    objects = replace(
        objects,
        workload=scaled(objects.workload, *counts),
        revisions=tuple(scaled(revision, *counts) for revision in objects.revisions),
        pods=tuple(pods),
        nodes=tuple(nodes),
        budgets=tuple(
            scaled(replace(b, min_available=b.needed * times), "expected", "healthy", "needed", "allowed")
            for b in objects.budgets
        ),
    )
    inputs = snapshot.hpa.inputs
    readings = {
        key: replace(
            reading, samples={n: reading.samples[o] for n, o in originals.items() if o in reading.samples}
        )
        for key, reading in inputs.readings.items()
    }
    autoscaler = scaled(inputs.autoscaler, "minimum", "maximum")
    inputs = replace(
        inputs, autoscaler=autoscaler, workload=objects.workload, pods=objects.pods, readings=readings
    )
    chart = tuple(scaled(point, "replicas") for point in snapshot.hpa.chart)
    (samples,) = (reading.samples for reading in readings.values())
    usage = UsageState(
        {name: PodUsage(sample.value, chance.randrange(20, 60) * 2**20) for name, sample in samples.items()},
        {
            node.name: Requests(chance.randrange(200, 2900), chance.randrange(1, 15) * GIB, 9)
            for node in nodes
        },
    )
    return replace(
        snapshot, objects=objects, hpa=replace(snapshot.hpa, inputs=inputs, chart=chart), usage=usage
    )
