"""Random Snapshots of a small cluster, in which anything that the panes tell of can happen at once."""

import random
from dataclasses import replace

from cockpit.journal import tally as tallies
from cockpit.kinds.base import TEMPLATE_HASH
from cockpit.model.action import Action
from cockpit.model.autoscaler import Autoscaler, MetricProblem, Reading, Sample
from cockpit.model.history import Write
from cockpit.model.objects import CORDON, HOSTNAME, Budget, Endpoint
from cockpit.model.pod import Container, Owner, Pod, PodSpec, SpreadRule, Taint
from cockpit.model.probing import NodeTest, Result, VantagePoint
from cockpit.model.scaling import HpaInputs, HpaMemory, TimedCount
from cockpit.model.selector import Selector
from cockpit.model.snapshot import (
    Guide,
    HpaState,
    Objects,
    Problem,
    ScenarioState,
    Snapshot,
    Sources,
    TrafficState,
)
from cockpit.model.workload import Template, Workload
from tests.analysis.build import APP, node
from tests.analysis.hpa.build import CPU, NOW

ZONE = "topology.kubernetes.io/zone"
SOURCES = ("workload", "revisions", "pods", "nodes", "budgets", "autoscalers", "services", "metrics")
STATES = [
    *[{}] * 9,
    {"readiness": "False"},
    {"readiness": "False", "phase": "Pending", "status": "ContainerCreating"},
    {"readiness": "False", "status": "CrashLoopBackOff", "restarts": 3},
    {"readiness": "False", "phase": "Pending", "status": "ImagePullBackOff"},
    {"readiness": "", "phase": "Pending", "status": "Pending", "node": "", "message": "0/3 nodes fit"},
    {"readiness": "False", "phase": "Failed", "status": "Evicted"},
    *[{"deletion": NOW + 20, "status": "Terminating"}] * 2,
]


class Dice(random.Random):
    def once_in(self, times):
        return self.randrange(times) == 0


def random_snapshot(seed):
    dice = Dice(seed)
    nodes = _nodes(dice)
    workload, revisions, pods = _workload(dice, nodes)
    target = workload.ref
    if dice.once_in(10):  # deleted with --cascade=orphan
        pods = [replace(pod, owner=None) if not revisions else pod for pod in pods]
        workload, revisions = None, []
    if dice.once_in(12) and len(nodes) > 1:
        nodes.pop()
    sources = _sources(dice)
    objects = Objects(
        workload,
        tuple(revisions),
        tuple(pods),
        tuple(Pod(f"other-{n}", "shop", labels=APP, node=nodes[0].name) for n in range(2 * dice.once_in(8))),
        tuple(nodes),
        tuple(_budget(dice, name, pods) for name in ("first", "second")[: dice.choice((0, 1, 1, 2))]),
        endpoints=tuple(Endpoint(pod.name, pod.node, pod.healthy, pod.ready) for pod in pods),
    )
    unread = {name: () for name in ("revisions", "pods", "nodes", "budgets") if name not in sources.loaded}
    objects = replace(objects, **unread, workload=workload if "workload" in sources.loaded else None)
    guide = Guide("", 1, 1, panes=("probe",), rounds=dice.choice([(), ("without", "with", "never")]))
    return Snapshot(
        NOW,
        target,
        sources=sources,
        objects=objects,
        hpa=_hpa(dice, objects, target),
        traffic=_traffic(dice, nodes),
        scenario=ScenarioState(guide if dice.once_in(2) else None),
    )


def _nodes(dice):
    nodes, zoned = [], dice.once_in(2)
    for name in ("ash", "birch", "cedar", "elm")[: dice.choice((1, 2, 3, 3, 4))]:
        labels = {ZONE: dice.choice(("east", "west"))} if zoned else {}
        labels |= {HOSTNAME: f"host-{name}"} if dice.once_in(8) else {}
        troubles = [
            {"cordoned": True, "taints": (CORDON,)},
            {"taints": (Taint("special", "NoSchedule"),)},
            {"readiness": dice.choice(("Unknown", "False"))},
        ]
        nodes.append(node(name, labels=labels, **dice.choice([*troubles, *[{}] * 7])))
    return nodes


def _workload(dice, nodes):
    rule = SpreadRule(
        dice.choice((HOSTNAME, HOSTNAME, ZONE)),
        dice.choice((1, 1, 2)),
        dice.once_in(2),
        Selector.of(APP),
        min_domains=3 if dice.once_in(8) else 1,
        honor_taints=dice.once_in(2),
        match_label_keys=(TEMPLATE_HASH,) if dice.once_in(2) else (),
    )
    rules, kind = dice.choice([(), (rule,), (rule,)]), dice.choice(("Deployment", "Deployment", "ReplicaSet"))
    calm, numbers = dice.once_in(3), range(1, dice.choice((2, 3, 3)))
    revisions, pods = [], []
    for number in numbers:
        spec = PodSpec((Container("app", f"demo:{number}", {"cpu": 100}),), spread=rules)
        rolls = kind == "Deployment"
        template = Template(APP | ({TEMPLATE_HASH: f"h{number}"} if rolls else {}), spec, f"h{number}")
        owner = Owner("ReplicaSet", f"web-h{number}", f"rs{number}") if rolls else Owner(kind, "web", "web")
        wanted = dice.randrange(5 if number == numbers[-1] else 3)
        for _ in range(wanted):
            host = dice.choice(nodes).name
            pod = Pod(f"web-p{len(pods)}", "shop", "", template.labels, owner, spec, host, readiness="True")
            pod = replace(pod, created=NOW - 9, started=0, readiness_since=NOW - 5, adopted=dice.once_in(8))
            pods.append(pod if calm else replace(pod, **dice.choice(STATES)))
        if rolls:
            record = Workload("ReplicaSet", owner.name, "shop", owner.uid, template=template)
            revisions.append(replace(record, replicas=wanted, revision=number))
    new = [pod for pod in pods if pod.active and pod.owner == owner]
    existing, ready = sum(pod.active for pod in pods), sum(pod.healthy for pod in pods)
    replicas = max(0, len(new) + dice.choice((0, 0, 0, 1, -1)))
    workload = Workload(kind, "web", "shop", "web", selector=Selector.of(APP), template=template)
    counts = {"existing": existing, "updated": len(new), "ready": ready, "available": ready}
    if dice.once_in(6):  # its status has not caught up with the Pods
        counts = dict.fromkeys(counts, replicas)
    workload = replace(workload, replicas=replicas, paused=rolls and dice.once_in(12), **counts)
    if revisions:
        revisions[-1] = replace(revisions[-1], replicas=replicas)
    for stranger in (None, Owner("Job", "other", "other")):
        if dice.once_in(8):
            host = dice.choice(nodes).name
            pods.append(Pod(f"web-p{len(pods)}", "shop", "", APP, stranger, spec, host, readiness="True"))
    return workload, revisions, pods


def _budget(dice, name, pods):
    selector = Selector.of({TEMPLATE_HASH: dice.choice(("h1", "h2"))} if dice.once_in(3) else APP)
    covered = [pod for pod in pods if selector.matches(pod.labels)]
    healthy, needed = sum(pod.healthy for pod in covered), dice.randrange(4)
    allowed = max(0, healthy - needed - dice.once_in(5))  # an eviction may just have been granted
    figures = {"expected": len(covered), "healthy": healthy, "needed": needed, "allowed": allowed}
    return Budget(name, "shop", selector, needed, stale=dice.once_in(12), **figures)


def _sources(dice):
    if not dice.once_in(4):
        return Sources(frozenset(SOURCES))
    source, forbidden = dice.choice(SOURCES), dice.once_in(2)
    loaded = frozenset(SOURCES) - ({source} if dice.once_in(2) else set())
    return Sources(loaded, {source: Problem(NOW - 30, f"The {source} are out of reach.", forbidden)})


def _hpa(dice, objects, target):
    if dice.once_in(5):
        return HpaState()
    low, load = dice.choice((1, 2)), dice.choice((5, 30, 48, 53, 65, 140))
    samples = {pod.name: Sample(load, NOW, 1) for pod in objects.pods if not dice.once_in(10)}
    reading = Reading(problem=MetricProblem.UNAVAILABLE) if dice.once_in(10) else Reading(samples)
    autoscaler = Autoscaler("web", target, low, low + dice.randrange(6), (CPU,))
    earlier = (TimedCount(NOW - 20, dice.randrange(1, 6)),) if dice.once_in(2) else ()
    inputs = HpaInputs(autoscaler, objects.workload, objects.pods, {CPU.key: reading})
    return HpaState(inputs, HpaMemory(NOW - 5, recommendations=earlier))


def _traffic(dice, nodes):
    tests = (NodeTest(nodes[0].name, NOW - 10, dead_endpoints=1, all_endpoints=2),) * dice.once_in(6)
    if dice.once_in(5):
        return TrafficState(node_tests=tests)
    tally = tallies.resumed(None, VantagePoint("svc/web", "It proves little."), 2, NOW - 100)
    for number, label in enumerate(("prepare", "without", "with", "without")[: dice.randrange(5)]):
        start, lost = NOW - 90 + 22 * number, dice.choice((0, 0, 1, 7, 20))
        tally = tallies.open_round(tally, Write(start, Action(name=label), f"{label}: set image", ""))
        results = [Result(start + n, "refused" if n < lost else "ok", 0.01, "1") for n in range(20)]
        tally = tallies.count(tally, results)
        tests = tuple(tallies.with_streams(test, results[-15:]) for test in tests if number) or tests
    return TrafficState(replace(tally, stopped=NOW - 2 if dice.once_in(4) else None), node_tests=tests)
