"""What the plan says of each replacement, beside what the real controllers and scheduler then do."""

import asyncio
import os
import time
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from dataclasses import replace
from multiprocessing import get_context

import pytest

from cockpit.actions.drain import empty_node
from cockpit.analysis.disruption.drain import plan_drain
from cockpit.analysis.disruption.pod_plan import DrainOptions
from cockpit.analysis.owners import Landing
from cockpit.decode.makers import pod_maker
from cockpit.kube.lists import read
from cockpit.kube.paths import path
from cockpit.model.errors import ApiError, Refused
from cockpit.model.indexes import PodIndex
from cockpit.present.words.drain import headline
from cockpit.present.words.replacements import fit_text
from cockpit.sources.drain import read_for_drain
from cockpit.system.tasks import background
from tests.analysis.pools import CLOSED, DRAINED, PRIORITIES, ZONE_LABEL, ZONES, Pool
from tests.analysis.scripted import Script, each, start_scripted_lab
from tests.rest import is_at_rest, refused_owners
from tests.support import LONGEST_WAIT, connection_to, until

BATCH = 125
BATCHES = range(8 if os.environ.get("COCKPIT_LONG") else 1)
AT_ONCE = int(os.environ.get("COCKPIT_AT_ONCE") or 4)  # batches, each in a process of its own


async def set_up(script, pools):
    client = script.client
    for name, (value, policy) in PRIORITIES.items():
        await script.add("PriorityClass", None, name, value=value, preemptionPolicy=policy)
    closed = f"!has(namespaceObject.metadata.labels) || !('{CLOSED}' in namespaceObject.metadata.labels)"
    await script.forbid("closed", "", "pods", "CREATE", closed)
    for node, zone in ZONES.items():
        labels = {pool.rack: pool.racks[node] for pool in pools} | {ZONE_LABEL: zone}
        await script.node(node, labels, {pool.resource: pool.room[node] for pool in pools})
    await script.cordon(DRAINED)
    await each(pool.build(script) for pool in pools)

    async def placed_or_refused():
        return all(pod.node or pod.message for pod in await read(client, "Pod", labelSelector="app=w"))

    await until(placed_or_refused)
    await script.controllers_caught_up()
    await each(script.apply(pool.name, owner) for pool in pools for owner in pool.owners)

    async def adopted():
        return all(pod.owner for pod in await read(client, "Pod", labelSelector="app in (x,y)"))

    await until(adopted)
    await each(pool.restrict(script) for pool in pools)

    async def in_force():
        claims, quotas = [
            await client.list(path(kind)) for kind in ("PersistentVolumeClaim", "ResourceQuota")
        ]
        bound = all(claim["status"]["phase"] == "Bound" for claim in claims)
        return bound and all(quota["status"].get("used") for quota in quotas)

    await until(in_force)


def plan_of(pool, cluster, ordered=False):
    """The cases share nothing, so each is planned alone, with all the runs that a small drain gets."""
    pods = PodIndex(pod for space in (pool.name, pool.next_door) for pod in cluster.pods.in_namespace(space))
    options = DrainOptions(force=True, ordered=ordered)
    return plan_drain(replace(cluster, pods=pods), DRAINED, options, time.time())


async def evict_in_order(client, plan):
    """By the cockpit's own drain, which finds the other cases' Pods on the node and says so."""
    with suppress(Refused):
        await empty_node(client, [planned.pod for planned in plan.pods], plan, lambda _: None, 0)


async def without_dry_runs(client, cluster):
    owners = {pod.owner: pod.namespace for pod in cluster.pods.on_node(DRAINED) if pod.owner}
    raws = await each(client.get(path(owner.kind, space, owner.name)) for owner, space in owners.items())
    return replace(
        cluster, makers={owner.uid: pod_maker(owner, raw) for owner, raw in zip(owners, raws, strict=True)}
    )


class Outcome:
    """What has happened so far, while it plays the kubelets."""

    def __init__(self, script, before):
        self.script, self.before = script, {pod.uid: pod for pod in before.pods}

    async def look(self):
        client, self.new = self.script.client, defaultdict(list)
        pods = await read(client, "Pod")
        self.left = {pod.uid for pod in pods if pod.active}
        for pod in pods:
            if pod.uid not in self.before and pod.owner and pod.active:
                self.new[pod.owner.uid].append(pod)
        await each(self._run(pod) for pod in pods if self.awaits_kubelet(pod))
        self.refused = await refused_owners(client)
        for job in await client.list(path("Job")):
            if any(c["type"] in ("Failed", "FailureTarget") for c in job["status"].get("conditions", [])):
                self.refused.add(job["metadata"]["uid"])

    def awaits_kubelet(self, pod):
        is_starting = pod.uid not in self.before and pod.phase == "Pending"
        return pod.node and not pod.finished and (pod.terminating or is_starting)

    async def _run(self, pod):
        with suppress(ApiError):  # it may be gone by now
            if pod.terminating:
                ended = {"status": {"phase": "Failed"}}
                await self.script.client.patch(path("Pod", pod.namespace, pod.name, "status"), ended)
            else:
                await self.script.report(pod.namespace, pod.name, "ready")

    def faults(self, plan):
        """A no must be shown by a Pod that the scheduler has turned down, or by its owner's word."""
        by_owner = defaultdict(list)
        for planned in plan.pods:
            if planned.pod.owner:
                by_owner[planned.pod.owner.uid].append(planned)
        for uid, plans in by_owner.items():
            new, fits = self.new[uid], [planned.fits for planned in plans]
            placed = sum(bool(pod.node) for pod in new)
            turned_down = uid in self.refused or any(pod.message and not pod.node for pod in new)
            returned = any(pod.node == DRAINED for pod in new) and not any(p.may_return for p in plans)
            by_name = all(
                bool(n.node) == p.fits
                for p in plans
                for n in new
                if n.name == p.pod.name and p.fits is not None
            )
            most = len(fits) - fits.count(False) + self._preempted(uid)
            agrees = fits.count(True) <= placed <= most and by_name
            if returned or not agrees or (placed < len(fits) and not turned_down):
                seen = [(pod.name, pod.node or pod.message) for pod in new]
                yield f"{plans[0].pod.namespace}: {[fit_text(planned) for planned in plans]}, but {seen}"
        wanted = sum(len(plans) + self._preempted(uid) for uid, plans in by_owner.items())
        started = sum(bool(pod.node) for uid in by_owner for pod in self.new[uid])
        if wanted - started < plan.fewest_unstarted:
            yield f"{plan.pods[0].pod.namespace}: {headline(plan)} But {started} of {wanted} started"

    def _preempted(self, owner):
        """Of its Pods on other nodes, which it replaces too."""
        owned = (pod for pod in self.before.values() if pod.owner and pod.owner.uid == owner)
        return sum(pod.node != DRAINED and pod.uid not in self.left for pod in owned)

    def wrong_victims(self, pool, plan, cluster):
        residents = [p for space in (pool.name, pool.next_door) for p in cluster.pods.in_namespace(space)]
        failed_jobs = {
            p.pod.owner for p in plan.pods if p.replacement and p.replacement.landing is Landing.JOB_FAILS
        }
        residents = [pod for pod in residents if pod.owner not in failed_jobs]  # their Job stops them
        thrown_out = {pod.name for pod in residents if pod.node != DRAINED and pod.uid not in self.left}
        named = {victim.name for planned in plan.pods for victim in planned.victims}
        certain = {victim.name for p in plan.pods if not p.victims_vary for victim in p.victims}
        named |= {pod.name for pod in plan.bystanders}
        if not certain <= thrown_out <= named:
            yield f"{pool.name}: named {named}, but {thrown_out} were preempted"


async def drain_batch(lab, batch):
    pools = [Pool(seed) for seed in range(batch * BATCH, (batch + 1) * BATCH)]
    async with connection_to(lab) as connection, background() as tasks:
        script = Script(connection.client)
        await set_up(script, pools)
        cluster = await read_for_drain(script.client, DRAINED)
        unasked = await without_dry_runs(script.client, cluster)
        plans = {pool: plan_of(pool, cluster) for pool in pools}
        # As for a user who may not create Pods, where no policy judges them.
        open_pools = [pool for pool in pools if CLOSED not in cluster.namespace_labels(pool.name)]
        read_only = [plan_of(pool, replace(unasked, hooks=())) for pool in open_pools]
        ordered = {pool: plan_of(pool, cluster, True) for pool, plan in plans.items() if plan.order_on_offer}
        for plan in ordered.values():
            tasks.start(evict_in_order(script.client, plan))
        in_order = {pool.name for pool in ordered}
        await each(script.evict(p) for p in cluster.pods.on_node(DRAINED) if p.namespace not in in_order)
        judged = [*plans.values(), *ordered.values(), *read_only]
        outcome, faults = Outcome(script, cluster), []

        async def at_rest():
            await outcome.look()
            return await is_at_rest(lab, script.client, outcome.awaits_kubelet)

        async def as_planned():
            await until(at_rest, 5 * LONGEST_WAIT, every=1)
            await outcome.look()
            faults[:] = [fault for plan in judged for fault in outcome.faults(plan)]
            faults.extend(
                f for pool, plan in plans.items() for f in outcome.wrong_victims(pool, plan, cluster)
            )
            return not faults

        # An owner that a quota once refused backs off, and reports nothing until it tries again.
        if not await as_planned():
            with suppress(TimeoutError):
                await until(as_planned, 60, every=5)
    print(f"\nbatch {batch}", *faults, sep="\n", flush=True)
    return tally_of(list(plans.values()), list((plans | ordered).values())), faults


def tally_of(plans, ordered):
    tally = Counter()
    for plan in plans:
        replaced = [planned for planned in plan.pods if planned.is_replaced]
        tally["plans", plan.fits] += 1
        tally["plans with a Pod in doubt"] += any(planned.fits is None for planned in replaced)
        tally.update(("Pods", planned.fits) for planned in replaced)
        tally.update(planned.replacement.landing for planned in replaced)
        tally["Pods that preempt"] += sum(bool(planned.victims) for planned in replaced)
    for plan in ordered:
        tally["plans with --ordered", plan.fits] += 1
        tally["plans in an order"] += bool(plan.first)
    return tally


def drain_on_a_new_control_plane(batch):
    """Returns None where Kubernetes is too old, as pytest's skip cannot leave another process."""
    with start_scripted_lab() as lab, suppress(pytest.skip.Exception):
        return asyncio.run(drain_batch(lab, batch))


@pytest.mark.cluster
def test_each_replacement_fares_as_the_plan_says():
    """An unknown is no fault, since some drains are true races. Their share is only reported."""
    with ProcessPoolExecutor(min(AT_ONCE, len(BATCHES)), get_context("spawn")) as processes:
        results = list(processes.map(drain_on_a_new_control_plane, BATCHES))
    if None in results:
        pytest.skip("admission policies came with Kubernetes 1.30")
    tally = sum((tally for tally, _ in results), Counter())
    for what in ("plans", "plans with --ordered", "Pods"):
        yes, no, unknown = (tally[what, fits] for fits in (True, False, None))
        print(f"{what}: {yes} fit, {no} do not, {unknown} unknown ({unknown / (yes + no + unknown):.1%})")
    for what in ("plans with a Pod in doubt", "plans in an order"):
        print(f"{what}: {tally[what]}")
    assert [fault for _, faults in results for fault in faults] == []
    assert tally["plans with --ordered", True] > tally["plans", True]
    assert min(tally[x] for x in (Landing.PLACED, Landing.PENDING, Landing.REFUSED, Landing.JOB_FAILS)) >= 2
    assert tally["Pods that preempt"] >= 2
