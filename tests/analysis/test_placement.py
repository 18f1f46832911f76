"""Fit and spread beside the real scheduler, and the STATUS column beside the server's own."""

import random
from collections import Counter
from dataclasses import replace

import pytest

from cockpit.actions.drain import preview
from cockpit.analysis.disruption.pod_plan import DrainOptions
from cockpit.analysis.placement import NodeFilter
from cockpit.decode.by_kind import DECODERS
from cockpit.kube.lists import read
from cockpit.kube.paths import path
from cockpit.model.objects import CORDON, HOSTNAME
from cockpit.present.words.placement import obstacle_text
from cockpit.sources.reader import Selection, read_cluster
from tests.analysis.scripted import LONG_AGO, Script, each, pod_spec, start_scripted_lab, workload
from tests.support import connection_to, until

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
NODES = {
    "n0": {},
    "n1": {},
    "n2": {},
    "n3": {"taints": [{"key": "soft", "effect": "PreferNoSchedule"}]},
    "n4": {"taints": [{"key": "gpu", "value": "a", "effect": "NoSchedule"}]},
    "n5": {"unschedulable": True},
}
TOLERATIONS = [
    {"operator": "Exists"},
    {"key": "gpu", "value": "a"},
    {"key": "gpu", "value": "b"},
    {"key": "gpu", "operator": "Exists", "effect": "NoExecute"},
    {"key": CORDON.key, "operator": "Exists"},
]
PROBED, DRAINED, ROUNDS = range(50), range(50, 90), 7


class Case:
    """A namespace with node labels and a resource of its own, so that all cases can run at once."""

    def __init__(self, seed):
        self.name, self._random = f"case-{seed}", random.Random(seed)
        self.zone, self.size, self.resource = (f"example.com/{word}-{seed}" for word in ("zone", "size", "r"))
        self.pick = self._random.choice

    def chance(self, share):
        return self._random.random() < share

    def node_labels(self):
        labels = {self.zone: self.pick("abc"), self.size: self.pick("123")}
        return {key: value for key, value in labels.items() if self.chance(0.9)}

    def labels(self):
        return {"app": self.pick("xxxxy"), "rev": self.pick("112")}

    def _container(self, name, **more):
        resources = {"limits": {self.resource: self.pick("0112")}}
        return {"name": name, "image": "demo", "resources": resources, **more}

    def _selector(self):
        any_app = {"matchExpressions": [{"key": "app", "operator": "Exists"}]}
        return self.pick([{"matchLabels": {"app": "x"}}] * 6 + [any_app, any_app, {}, None])

    def _keyed(self, term, fields):
        if term["labelSelector"] is not None and self.chance(0.3):
            term[self.pick(fields)] = ["rev"]
        return term

    def _spread(self, key):
        rule = {
            "topologyKey": key,
            "maxSkew": self.pick([1, 1, 1, 2]),
            "whenUnsatisfiable": "DoNotSchedule" if self.chance(0.9) else "ScheduleAnyway",
            "labelSelector": self._selector(),
            "nodeAffinityPolicy": self.pick([None, "Honor", "Ignore"]),
            "nodeTaintsPolicy": self.pick([None, "Honor", "Honor", "Ignore"]),
        }
        if rule["whenUnsatisfiable"] == "DoNotSchedule":
            rule["minDomains"] = self.pick([None, None, 2, 3, 6])
        return self._keyed(rule, ["matchLabelKeys"])

    def _node_term(self):
        operator, values = self.pick(
            [("In", "12"), ("NotIn", "1"), ("Exists", ""), ("DoesNotExist", ""), ("Gt", "1"), ("Lt", "3")]
        )
        by_label = {"matchExpressions": [{"key": self.size, "operator": operator, "values": list(values)}]}
        by_name = {"matchFields": [{"key": "metadata.name", "operator": "NotIn", "values": ["n1"]}]}
        return self.pick([by_label, by_label, by_name, by_label | by_name])

    def _apart(self):
        term = {"topologyKey": self.pick([HOSTNAME, self.zone]), "labelSelector": self._selector()}
        return {"podAntiAffinity": {REQUIRED: [self._keyed(term, ["matchLabelKeys", "mismatchLabelKeys"])]}}

    def spec(self):
        affinity = self._apart() if self.chance(0.2) else {}
        if self.chance(0.3):
            terms = [self._node_term() for _ in range(self.pick([1, 2]))]
            affinity["nodeAffinity"] = {REQUIRED: {"nodeSelectorTerms": terms}}
        inits = [
            self._container(f"init-{n}", restartPolicy=self.pick([None, "Always"]))
            for n in range(self.pick([0, 0, 1, 2]))
        ]
        return pod_spec(
            containers=[self._container("app")],
            initContainers=inits,
            tolerations=[self.pick(TOLERATIONS)] if self.chance(0.4) else [],
            nodeSelector={self.zone: self.pick("abc")} if self.chance(0.1) else {},
            affinity=affinity,
            topologySpreadConstraints=[self._spread(k) for k in (HOSTNAME, self.zone) if self.chance(0.6)],
        )

    async def scatter(self, script, nodes, states):
        await script.namespace(self.name)
        for index in range(self.pick(range(2, 8))):
            spec = pod_spec(nodeName=self.pick(nodes), containers=[self._container("app")])
            spec["affinity"] = self._apart() if self.chance(0.05) else {}
            await script.pod(self.name, f"old-{index}", self.labels(), spec, self.pick(states))


def only_on(node):
    """A resource that one node has. Unlike a selector, asking for it leaves the spread domains alone."""
    return f"example.com/on-{node}"


def why_not(cluster, pod, node):
    return obstacle_text(NodeFilter(cluster, pod).obstacle(cluster.node(node)))


def aimed(spec, node):
    aim = {"name": "aim", "image": "demo", "resources": {"limits": {only_on(node): "1"}}}
    return {**spec, "containers": [*spec["containers"], aim]}


@pytest.fixture
def lab():
    """One for each test, since they change Nodes and read every Pod."""
    with start_scripted_lab() as running:
        yield running


@pytest.fixture
async def script(lab):
    async with connection_to(lab) as connection:
        script = Script(connection.client)
        await add_nodes(script)
        yield script


async def add_nodes(script):
    cases = [Case(seed) for seed in (*PROBED, *DRAINED)]
    for name, spec in NODES.items():
        labels = {key: value for case in cases for key, value in case.node_labels().items()}
        room = {case.resource: case.pick("23699") for case in cases} | {only_on(name): "1000"}
        await script.node(name, labels, room, **spec)
    # The scheduler hears of nodes in order, so once it uses the last one it knows them all.
    space = await script.namespace("canary")
    await script.pod(space, "canary", {}, aimed(pod_spec(tolerations=TOLERATIONS[1:]), name))
    await until(lambda: script.client.list(path("Pod", space), fieldSelector=f"spec.nodeName={name}"))


async def test_each_node_takes_a_pod_exactly_when_predicted(script):
    client, cases, reasons_seen, faults = script.client, [Case(seed) for seed in PROBED], Counter(), []
    states = ["pending"] * 5 + ["terminating", "finished"]
    await each(case.scatter(script, list(NODES), states) for case in cases)
    drops_label_keys = await script.minor_version() < 31  # from a template too, so we never read them
    for turn in range(ROUNDS):
        seen = await read_cluster(client, Selection(("Node", "Pod")))
        predicted, creations = {}, []
        for case in cases:
            node, labels = case.pick([*NODES, "n0", "n1", "n2", "n3"]), {**case.labels(), "turn": str(turn)}
            spec = aimed(case.spec(), node)
            for term in spec["affinity"].get("podAntiAffinity", {}).get(REQUIRED, []):
                if drops_label_keys:
                    term.update(matchLabelKeys=None, mismatchLabelKeys=None)
            # Judged as written, before the server's defaults, as a workload's template is.
            metadata = {"name": "new", "namespace": case.name, "uid": "", "labels": labels}
            template = DECODERS["Pod"]({"metadata": metadata, "spec": spec})
            predicted[case.name] = (why_not(seen, template, node), node, labels, spec)
            creations.append(script.pod(case.name, f"new-{turn}", labels, spec))
        await each(creations)

        async def decided(turn=turn):
            pods = await read(client, "Pod", labelSelector=f"turn={turn}")
            return all(pod.node or pod.message for pod in pods) and pods

        pods = await until(decided)
        for pod in pods:
            reason, node, *_ = predicted[pod.namespace]
            reasons_seen[reason] += 1
            if bool(pod.node) == bool(reason) or why_not(seen, replace(pod, node=""), node) != reason:
                faults.append(f"{pod.namespace}: {predicted[pod.namespace]}, but {pod.node or pod.message}")
        await each(client.delete(path("Pod", pod.namespace, pod.name)) for pod in pods if not pod.node)
    assert faults == []
    drawn = ("cordoned", "taint", "selector", "needs", "skew", "label", "anti-affinity")
    assert [word for word in drawn if not any(word in reason for reason in reasons_seen)] == []
    assert reasons_seen[""] >= 50


async def test_replacements_fit_exactly_when_the_plan_says(script):
    client, cases = script.client, [Case(seed) for seed in DRAINED]

    async def build(case):
        await case.scatter(script, list(NODES)[1:], ["pending"])
        labels, spec = {**case.labels(), "moves": "yes"}, case.spec()
        await script.pod(case.name, "leaver", labels, {**spec, "nodeName": "n0"})
        return case.name, workload("ReplicaSet", "x", labels, spec)

    async def movers():
        return await read(client, "Pod", labelSelector="moves")

    async def adopted():
        return all(pod.owner for pod in await movers())

    owners = await each(map(build, cases))
    await script.controllers_caught_up()
    await each(script.apply(*owner) for owner in owners)
    await until(adopted)
    plan = await preview(client, "n0", DrainOptions(force=True))
    planned_pods = {planned.pod.namespace: planned for planned in plan.pods if planned.pod.name == "leaver"}
    assert (
        min(Counter(planned.fits for planned in planned_pods.values())[fits] for fits in (True, False)) >= 5
    )
    await script.cordon("n0")
    await each(script.evict(planned.pod) for planned in planned_pods.values())

    async def decided():
        new = [pod for pod in await movers() if pod.name != "leaver"]
        done = [pod for pod in new if pod.node or (pod.message and not planned_pods[pod.namespace].fits)]
        return len(done) == len(cases) and new

    landed = {pod.namespace: bool(pod.node) for pod in await until(decided)}
    assert landed == {name: planned.fits for name, planned in planned_pods.items()}


async def test_the_status_column_is_the_servers(script):
    space, pick = await script.namespace("status"), random.Random(0).choice
    states = [
        *[{"running": {"startedAt": LONG_AGO}}] * 3,
        *({"waiting": {"reason": reason}} for reason in ("", "PodInitializing", "CrashLoopBackOff")),
        *[{"terminated": {"exitCode": 0, "reason": "Completed"}}] * 3,
        {"terminated": {"exitCode": 137, "reason": "OOMKilled"}},
        {"terminated": {"exitCode": 137, "signal": 9}},
        {"terminated": {"exitCode": 2}},
    ]

    def statuses(containers):
        flags = [True, True, False]
        return [
            {**c, "state": pick(states), "ready": pick(flags), "started": pick(flags), "restartCount": 0}
            for c in ({"name": container["name"], "image": "demo", "imageID": ""} for container in containers)
        ]

    async def add(name, spec, status, deleted):
        await script.pod(space, name, {}, spec, finalizers=["example.com/hold"])
        await script.client.patch(path("Pod", space, name, "status"), {"status": status})
        if deleted:
            await script.client.delete(path("Pod", space, name))

    def draw(number):
        apps = [{"name": f"app-{n}", "image": "demo"} for n in range(pick([1, 2, 3]))]
        inits = [
            {"name": f"init-{n}", "image": "demo", "restartPolicy": pick([None, "Always"])}
            for n in range(pick([0, 0, 1, 2]))
        ]
        status = {
            "phase": pick(["Pending", "Running", "Running", "Succeeded", "Failed"]),
            "reason": pick([None, None, None, "Evicted", "NodeLost"]),
            "conditions": [{"type": t, "status": pick(["True", "False"])} for t in ("Ready", "Initialized")],
            "initContainerStatuses": statuses(inits),
            "containerStatuses": statuses(apps),
        }
        spec = pod_spec(nodeName="n1", containers=apps, initContainers=inits)
        return add(f"pod-{number}", spec, status, pick(range(6)) == 0)

    await each(map(draw, range(120)))
    await script.pod(space, "gated", {}, pod_spec(schedulingGates=[{"name": "example.com/later"}]))
    accept = [("Accept", "application/json;as=Table;g=meta.k8s.io;v=v1")]
    async with script.client.stream("GET", path("Pod", space), {}, accept) as response:
        await response.aread()
    theirs = {row["cells"][0]: row["cells"][2] for row in response.json()["rows"]}
    pods = await read(script.client, "Pod", space)
    ours = {pod.name: pod.status for pod in pods}
    if await script.minor_version() < 30:  # later servers, like us, say how a deleted Pod ended
        ours |= {pod.name: "Terminating" for pod in pods if pod.terminating and ours[pod.name] != "Unknown"}
    assert ours == theirs
    assert len(set(theirs.values())) >= 15
