"""Drains that stall, do harm or leave something behind, planned and then run on the real control plane."""

import asyncio
import secrets
from unittest.mock import patch

import pytest

from cockpit.actions.drain import drain
from cockpit.analysis.disruption.pod_plan import DrainOptions
from cockpit.kube.lists import read
from cockpit.kube.paths import path
from cockpit.model.errors import Refused
from cockpit.model.objects import HOSTNAME
from cockpit.present.documents import drain_document
from cockpit.system.tasks import together
from tests.analysis.scripted import Script, each, pod_spec, start_scripted_lab, workload
from tests.support import LONGEST_WAIT, connection_to, until

APP = {"app": "x"}
WHEN = "DuringSchedulingIgnoredDuringExecution"
CUT_SHORT = 7200  # See Pair.run_out_of_time.


@pytest.fixture(scope="module")
def lab():
    with start_scripted_lab() as running:
        yield running


class Pair:
    """A namespace with two nodes of its own. Its Pods start on the first."""

    def __init__(self, connection):
        self.connection, self.client, self.script = connection, connection.client, Script(connection.client)
        self.name = f"pair-{secrets.token_hex(3)}"
        self.first, self.second = f"{self.name}-a", f"{self.name}-b"

    def spec(self, **more):
        return pod_spec(nodeSelector={"pair": self.name}, **more)

    async def pods(self):
        return await read(self.client, "Pod", self.name)

    async def start(self, owner, replicas):
        await self.script.cordon(self.second)
        await self.script.apply(self.name, owner)
        await self.ready(replicas)

    async def ready(self, replicas):
        """Plays the kubelets until that many Pods are Ready."""

        async def enough():
            placed = [pod for pod in await self.pods() if pod.node and pod.active]
            await each(self.script.report(self.name, pod.name, "ready") for pod in placed if not pod.ready)
            return len(placed) == replicas

        await until(enough)

    async def uncordon(self):
        await self.client.patch(path("Node", None, self.second), {"spec": {"unschedulable": None}})
        await self.script.tainted(self.second, False)

    async def budget(self, healthy, app="x", **rule):
        await self.script.add(
            "PodDisruptionBudget", self.name, app, spec={"selector": {"matchLabels": {"app": app}}, **rule}
        )
        await self.counted(healthy)

    async def counted(self, healthy):
        async def synced():
            (budget,) = await read(self.client, "PodDisruptionBudget", self.name)
            return budget.failure or (budget.healthy == healthy and not budget.stale)

        await until(synced)

    async def plan(self, **options):
        self.planned = await drain(
            self.client, self.connection.changed_nodes, self.first, DrainOptions(**options)
        )
        return drain_document(self.planned.drain)

    async def run(self):
        return await self.connection.perform(self.planned, lambda _: None)

    async def run_out_of_time(self, is_held):
        """Runs a drain planned with CUT_SHORT, whose time is up a few seconds after `is_held` has come true.

        In those seconds a wrong drain would go on. A fixed limit might end before a busy machine got so far.
        """
        limits, timeout = {}, asyncio.timeout

        def noted(seconds):
            limits[seconds] = timeout(seconds)
            return limits[seconds]

        async def cut_short():
            await until(is_held)
            limits[CUT_SHORT].reschedule(asyncio.get_running_loop().time() + 3)

        with patch("asyncio.timeout", noted):
            await together([self.run(), cut_short()])


@pytest.fixture
async def pair(lab):
    async with connection_to(lab) as connection:
        made = Pair(connection)
        await made.script.namespace(made.name)
        await each(made.script.node(node, {"pair": made.name}) for node in (made.first, made.second))
        yield made


def column(plan, key):
    return [planned[key] for planned in plan["pods"]]


def job(pair, **more):
    template = {"metadata": {"labels": APP}, "spec": pair.spec(restartPolicy="Never")}
    return {"kind": "Job", "metadata": {"name": "x"}, "spec": {"template": template, **more}}


async def test_a_quota_that_came_later_stalls_the_drain(pair):
    await pair.start(workload("Deployment", "x", APP, pair.spec(), 2), 2)
    await pair.uncordon()
    await pair.budget(2, minAvailable=1)
    await pair.script.add("ResourceQuota", pair.name, "memory", spec={"hard": {"requests.memory": "1Gi"}})
    quota = path("ResourceQuota", pair.name, "memory")

    async def in_force():
        return (await pair.client.get(quota))["status"].get("used")

    await until(in_force)
    plan = await pair.plan(timeout=CUT_SHORT)
    assert (column(plan, "verdict"), plan["fits"]) == (["evict", "blocked"], False)
    assert plan["pods"][1]["fix"].startswith(
        "first let new Pods be created (quota memory counts requests.memory"
    )

    async def one_has_left():
        return len(await pair.pods()) == 1

    with pytest.raises(Refused, match="1 Pod did not leave"):
        await pair.run_out_of_time(one_has_left)
    assert len(await pair.pods()) == 1


async def test_a_hook_blocks_a_pod_that_would_otherwise_only_wait_for_its_budget(pair):
    await pair.start(workload("Deployment", "x", APP, pair.spec(), 2), 2)
    await pair.uncordon()
    await pair.budget(2, minAvailable=1)
    second = max(pod.name for pod in await pair.pods())
    await pair.script.forbid(pair.name, "", "pods/eviction", "CREATE", f"request.name != '{second}'")

    async def blocked():
        return column(await pair.plan(), "verdict") == ["evict", "blocked"]

    await until(blocked)
    assert "ValidatingAdmissionPolicy" in (await pair.plan())["pods"][1]["reason"]


async def test_an_eviction_fails_a_job_with_no_retries(pair):
    await pair.start(job(pair, backoffLimit=0), 1)
    await pair.uncordon()
    plan = await pair.plan(timeout=LONGEST_WAIT)
    assert (plan["verdict"], plan["fits"]) == ("outage", False)
    await pair.run()

    async def failed():
        conditions = (await pair.client.get(path("Job", pair.name, "x")))["status"].get("conditions", [])
        return any(condition["reason"] == "BackoffLimitExceeded" for condition in conditions)

    await until(failed)


async def test_a_budget_on_a_jobs_pod_opens_when_the_job_ends(pair):
    await pair.start(job(pair), 1)
    await pair.budget(1, maxUnavailable=0)
    assert column(await pair.plan(timeout=LONGEST_WAIT), "verdict") == ["wait"]
    (pod,) = await pair.pods()
    assert await pair.script.evict(pod) == 429
    await pair.script.report(pair.name, pod.name, "finished")
    assert "drained of 1 Pod" in await pair.run()


async def test_a_pod_that_lands_back_on_the_node_is_not_called_drained(pair):
    spec = pod_spec(nodeSelector={"kubernetes.io/hostname": pair.first}, tolerations=[{"operator": "Exists"}])
    await pair.start(workload("ReplicaSet", "x", APP, spec), 1)
    assert "may land back" in column(await pair.plan(timeout=LONGEST_WAIT), "fit")[0]
    with pytest.raises(Refused, match="is not empty"):
        await pair.run()


async def test_a_finished_pod_that_a_finalizer_holds_is_named_and_not_waited_for(pair):
    await pair.script.pod(
        pair.name, "done", {}, pod_spec(nodeName=pair.first), "finished", finalizers=["example.com/hold"]
    )
    await pair.client.delete(path("Pod", pair.name, "done"))
    assert "finalizer example.com/hold" in column(await pair.plan(timeout=LONGEST_WAIT), "reason")[0]
    assert "finalizer example.com/hold" in await pair.run()


async def test_with_the_only_other_node_cordoned_the_cure_is_to_uncordon_it(pair):
    await pair.start(workload("Deployment", "x", APP, pair.spec(), 2), 2)
    await pair.budget(2, minAvailable=1)
    plan = await pair.plan()
    assert column(plan, "fix") == [f"uncordon {pair.second}, which makes room"] * 2
    await pair.uncordon()
    await drains_without_going_below(pair, 2, 1)


async def test_more_replicas_unblock_a_budget_that_needs_them_all(pair):
    await pair.start(workload("Deployment", "x", APP, pair.spec(), 2), 2)
    await pair.uncordon()
    await pair.budget(2, minAvailable=2)
    assert column(await pair.plan(), "fix")[0].startswith("run 3 replicas, or as a last resort")
    await pair.client.patch(path("Deployment", pair.name, "x"), {"spec": {"replicas": 3}})
    await pair.ready(3)
    await pair.counted(3)
    await drains_without_going_below(pair, 3, 2)


async def drains_without_going_below(pair, replicas, least):
    assert (await pair.plan())["verdict"] == "ok"
    await pair.script.cordon(pair.first)
    for planned in pair.planned.drain.pods:
        assert await pair.script.evict(planned.pod) == 201
        assert sum(pod.healthy for pod in await pair.pods()) >= least
        await pair.ready(replicas)

        async def refilled():
            (budget,) = await read(pair.client, "PodDisruptionBudget", pair.name)
            return budget.allowed

        await until(refilled)
    assert {pod.node for pod in await pair.pods()} == {pair.second}


async def test_cluster_autoscaler_is_known_by_its_status(pair):
    await pair.start(workload("Deployment", "x", APP, pair.spec(), 2), 2)
    await pair.budget(2, minAvailable=1)
    await pair.script.add("ConfigMap", "kube-system", "cluster-autoscaler-status")
    try:
        plan = await pair.plan()
    finally:
        await pair.client.delete(path("ConfigMap", "kube-system", "cluster-autoscaler-status"))
    assert (plan["verdict"], column(plan, "fits")) == ("unknown", [None, None])


async def crowd(pair, replicas=1):
    """Only the second node takes x. The Pods of y prefer it, and with all of them there x has no room."""
    third = f"{pair.name}-c"
    await pair.script.node(third, {"pair": pair.name}, unschedulable=True)
    larger = {"status": {"allocatable": {"cpu": "80"}}}
    await pair.client.patch(path("Node", None, pair.first, "status"), larger)

    def on(*nodes):
        return {"matchExpressions": [{"key": HOSTNAME, "operator": "In", "values": nodes}]}

    def spec(cpu, rule):
        containers = [{"name": "app", "image": "demo", "resources": {"requests": {"cpu": cpu}}}]
        more = {"affinity": {"nodeAffinity": rule}, "terminationGracePeriodSeconds": 600}
        return pair.spec(containers=containers, **more)

    needs = {f"required{WHEN}": {"nodeSelectorTerms": [on(pair.first, pair.second)]}}
    prefers = {f"preferred{WHEN}": [{"weight": 100, "preference": on(pair.second)}]}
    await pair.start(workload("StatefulSet", "x", APP, spec(40, needs)), 1)
    y = workload("ReplicaSet", "y", {"app": "y"}, spec(40 // replicas, prefers), replicas)
    await pair.start(y, 1 + replicas)
    await pair.uncordon()
    await pair.client.patch(path("Node", None, third), {"spec": {"unschedulable": None}})
    await pair.script.tainted(third, False)


async def drained_layout(pair):
    """Plays the kubelets, and returns the nodes of x and then y. x is slow to stop, unless it goes first."""
    wanted, goes_first = len(await pair.pods()), bool(pair.planned.drain.first)

    async def settled():
        pods = await pair.pods()
        y_has_left = all(p.node not in ("", pair.first) for p in pods if p.labels["app"] == "y")
        for pod in pods:
            if pod.terminating and (pod.name != "x-0" or goes_first or (y_has_left and len(pods) == wanted)):
                await pair.client.delete(path("Pod", pair.name, pod.name), {"gracePeriodSeconds": 0})
            elif pod.node and pod.phase == "Pending":
                await pair.script.report(pair.name, pod.name, "ready")
        tried = all(pod.node != pair.first and (pod.node or pod.message) for pod in pods)
        return tried and len(pods) == wanted and [pod.node[-1:] for pod in pods]

    return (await asyncio.gather(pair.run(), until(settled)))[1]


async def test_with_no_order_one_replacement_crowds_out_another(pair):
    await crowd(pair)
    plan = await pair.plan(timeout=LONGEST_WAIT)
    assert (plan["fits"], column(plan, "fits"), plan["evicted_first"]) == (None, [None, True], [])
    assert column(plan, "fix") == [f"add --ordered, so that {pair.name}/x-0 is evicted first", ""]
    assert await drained_layout(pair) == ["", "b"]


async def test_an_order_keeps_room_for_the_pod_that_would_be_crowded_out(pair):
    await crowd(pair)
    plan = await pair.plan(ordered=True, timeout=LONGEST_WAIT)
    assert (plan["fits"], plan["evicted_first"]) == (True, [f"{pair.name}/x-0"])
    assert "does not hold for kubectl drain" in plan["headline"]
    assert pair.planned.command.startswith("cockpit drain") and "--ordered" in pair.planned.command
    assert await drained_layout(pair) == ["b", "c"]


async def test_an_ordered_drain_evicts_no_more_while_the_first_replacement_has_no_node(pair):
    await crowd(pair)
    await pair.plan(ordered=True, timeout=CUT_SHORT)
    await pair.script.cordon(pair.second)

    async def x_stops():
        if evicted := (await pair.pods())[0].terminating:
            await pair.client.delete(path("Pod", pair.name, "x-0"), {"gracePeriodSeconds": 0})
        return evicted

    with pytest.raises(Refused, match=r"go on once .*/x-0 has left and its replacement has a node"):
        await pair.run_out_of_time(x_stops)
    assert [pod.active for pod in await pair.pods() if pod.labels["app"] == "y"] == [True]


async def test_a_budgets_next_turn_can_take_the_room_of_a_pod_that_is_slow_to_stop(pair):
    await crowd(pair, replicas=2)
    await pair.budget(2, "y", maxUnavailable=1)
    plan = await pair.plan(timeout=LONGEST_WAIT)
    assert await drained_layout(pair) == ["", "b", "b"]
    assert (plan["fits"], column(plan, "fits")) == (None, [None, True, True])
