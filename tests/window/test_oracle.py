"""Window plans and outage answers, beside what the real controllers and scheduler then do."""

import asyncio
import os
import time
from collections import Counter
from dataclasses import replace
from itertools import chain

import pytest

from cockpit.analysis.disruption.harm import Answer, Fall
from cockpit.analysis.disruption.outage import Outages
from cockpit.analysis.window.outcome import is_ok
from cockpit.kube.lists import read
from cockpit.kube.paths import path
from cockpit.model.window import Ending
from cockpit.present.window_plan import window_plan_lines
from cockpit.sources.drain import read_for_nodes
from cockpit.system.tasks import together
from tests.analysis.scripted import each, start_scripted_lab
from tests.support import until
from tests.window import witness
from tests.window.stage import options, stage_on
from tests.window.town_stage import TownStage
from tests.window.towns import Town, settled

WINDOWS = int(os.environ.get("COCKPIT_WINDOWS") or (100 if os.environ.get("COCKPIT_LONG") else 5))
FIRST_SEED = int(os.environ.get("COCKPIT_SEED") or 0)
CONTROL_PLANES = int(os.environ.get("COCKPIT_AT_ONCE") or (6 if WINDOWS > 20 else 2))
# A short run begins with these towns, which between them show everything that must be seen.
FIRST_TOWNS = () if WINDOWS > 5 or FIRST_SEED else (102, 110, 104, 105, 109, 108, 106, 117)
MUST_BE_SEEN = (
    "blocked",
    "with a fix",
    "with a Pod that waits",
    "with a majority",
    "with a failover",
    "with a DaemonSet that serves",
    "with work that ends",
)
RUN_ONCE = ("job", "step")
PATIENCE_IN_DOUBT = 5  # A window that may stop is given this many seconds for each wait.


def must_get_through(plan):
    """True if nothing is unknown but the length of a failover, or of some Pod's work."""
    steps = (
        replace(step, role_gaps=(), pods=tuple(each for each in step.pods if not each.must_finish))
        for step in plan.steps
    )
    return replace(plan, steps=tuple(steps)).ok


def is_announced(seen, plan, town):
    falls = {down.workload.name: down.fall for step in plan.steps for down in step.down}
    if seen.harm == witness.EMPTY:
        gaps = {gap.service for step in plan.steps for gap in step.role_gaps}
        return seen.subject in gaps or seen.subject.removesuffix("-ro") in falls
    if seen.harm == witness.CUT_SHORT:  # The plan says that such a Job starts the work afresh.
        restarted = (each.pod for step in plan.steps for each in step.pods if each.is_replaced)
        retries = seen.subject == "job" and town.of_kind("Job")["job"]["spec"]["backoffLimit"]
        return bool(retries) and any(pod.labels["app"] == "job" for pod in restarted)
    if seen.harm == witness.SHORT:
        out = [step for step in plan.steps if {seen.node, town.cordoned}.intersection(step.nodes)]
        waiting = sum(n for step in out for ref, n in step.may_wait.items() if ref.name == seen.subject)
        return seen.missing <= waiting
    if seen.harm == witness.BUDGET:
        return falls.get(seen.subject) is Fall.STOPS_WITH_NODE
    return seen.harm in (witness.DOWN, witness.MINORITY) and seen.subject in falls


def report_faults(window, seen):
    """The window's own report must tell of the outages and lost majorities that were seen from outside."""
    told = {(witness.DOWN, each.workload.name) for each in window.workloads if each.went_down}
    told |= {(witness.MINORITY, each.workload.name) for each in window.workloads if each.majority_lost}
    told |= {(witness.EMPTY, each.workload.name) for each in window.services if each.went_down}
    real = {each[:2] for each in seen if each.harm in (witness.DOWN, witness.MINORITY, witness.EMPTY)}
    faults = [f"the report and the witness differ on whether {name} {harm}" for harm, name in told ^ real]
    return faults if is_ok(window) else [*faults, "the report does not call the window ok"]


async def run_window(stage, town, maintenance, proposal, tally):
    """Returns the faults of a window that may start."""
    plan, before, ready = proposal.plan, await stage.specs(), stage.ready()
    if not must_get_through(plan):
        proposal = replace(proposal, options=replace(proposal.options, timeout=PATIENCE_IN_DOUBT))
    async with stage.watched(town) as seen:
        window = await maintenance.start(proposal, stage)
    faults = [f"{name} was on a node during the work" for name in stage.on_nodes_at_work]
    faults += [f"unannounced: {each}" for each in seen if not is_announced(each, plan, town)]
    tally.update({f"announced: {each.harm}" for each in seen if is_announced(each, plan, town)})
    if window.ending is not Ending.DONE:
        tally["stopped"] += 1
        await maintenance.abort()
        faults += [f"it stopped: {window.problem}"] if must_get_through(plan) else []
    else:
        faults += report_faults(window, seen)
        if not town.cordoned:
            short = (app for app, number in ready.items() if stage.ready()[app] < number)
            faults += [f"{app} ends short" for app in short if app not in RUN_ONCE]
    after = await stage.specs()
    faults += [f"{key} was {before[key]}, and is {after[key]}" for key in before if before[key] != after[key]]
    for job in await stage.client.list(path("Job")):
        faults += ["the Job has failed" for c in job["status"].get("conditions", []) if "Fail" in c["type"]]
    return faults


def features_of(plan, town):
    found = {
        "a fix": plan.surges,
        "a Pod that waits": any(step.may_wait for step in plan.steps),
        "nodes in parallel": len(plan.steps) < len(town.window),
        "a failover": any(gap.is_failover for step in plan.steps for gap in step.role_gaps),
        "work that ends": any(each.must_finish for step in plan.steps for each in step.pods),
    }
    return [f"with {name}" for name in (*town.features, *filter(found.get, found))]


async def plain_drains_get_through(stage, town):
    """As a loop over `kubectl drain` would, with none of the cockpit's code.

    The loop is blocked when a cluster at rest, whose budgets have counted its Pods, refuses every eviction.
    """
    for node in town.window:
        await stage.script.cordon(node)
        ready = stage.ready()
        while left := [p for p in stage.pods.values() if p.node == node and p.owner.kind != "DaemonSet"]:
            answers = {await stage.script.evict(pod) for pod in left}
            if 201 not in answers:
                assert answers == {429}
                return False
            await settled(stage, town.namespace)
        if node != town.cordoned:
            await stage.client.patch(path("Node", None, node), {"spec": {"unschedulable": None}})
            await stage.script.tainted(node, False)
            await settled(stage, town.namespace)
            if any(stage.ready()[app] < number for app, number in ready.items() if app not in RUN_ONCE):
                return False
    return True


async def outage_faults(stage, town):
    """One node or two fall silent. The test then evicts their Pods, as Kubernetes does five minutes later."""
    await settled(stage, town.namespace)
    lost = town.random.sample(town.nodes, town.random.randint(1, len(town.nodes) // 2))
    case = Outages(await read_for_nodes(stage.client, lost), time.time()).of(lost)
    before, stage.dead_nodes = dict(stage.pods), set(lost)
    silent = {"status": {"conditions": [{"type": "Ready", "status": "Unknown"}]}}
    await each(stage.client.patch(path("Node", None, node, "status"), silent) for node in lost)

    async def tainted():
        nodes = [node for node in await read(stage.client, "Node") if node.name in lost]
        return all(any("unreachable" in taint.key for taint in node.taints) for node in nodes)

    await until(tainted)
    dying = [pod for pod in before.values() if pod.node in lost and pod.owner.kind != "DaemonSet"]
    for forced in (False, True):  # a StatefulSet's Pods go last, and by hand
        grace = {"gracePeriodSeconds": 0} if forced else {}
        turn = (pod for pod in dying if (pod.owner.kind == "StatefulSet") == forced)
        await each(stage.client.delete(path("Pod", pod.namespace, pod.name), grace) for pod in turn)
        await stage.at_rest()
    faults, placed_before = [], {uid for uid, pod in before.items() if pod.node}
    for said in case.casualties:
        name = said.workload.name
        old = [pod for pod in before.values() if pod.labels["app"] == name]
        left = sum(pod.healthy and pod.node not in lost for pod in old)
        new = [p for uid, p in stage.pods.items() if p.labels["app"] == name and uid not in placed_before]
        pending = max(0, said.lost - sum(bool(pod.node) for pod in new))
        agrees = pending <= said.pending if said.doubt else pending == said.pending
        if said.ready != left or not (agrees or name in ("agent", *RUN_ONCE)):
            faults.append(
                f"losing {lost}: {name} has {left} Ready and {pending} Pending, "
                f"but {said.ready} and {said.pending} were said"
            )
    touched = {pod.labels["app"] for pod in before.values() if pod.node in lost and pod.active}
    if touched != {said.workload.name for said in case.casualties}:
        faults.append(f"losing {lost} touches {touched}")
    return faults, any(said.doubt for said in case.casualties)


async def judge(stage, town, tally):
    await town.build(stage)
    async with stage.promoting(town), stage.maintenance() as maintenance:
        proposal = await maintenance.propose(town.window, "", options(**town.rules))
        tally[str(proposal.plan.answer)] += 1
        faults = []
        if proposal.plan.may_start:
            faults = await run_window(stage, town, maintenance, proposal, tally)
            tally.update(["started", *features_of(proposal.plan, town)])
        elif proposal.plan.answer is Answer.BLOCKED and await plain_drains_get_through(stage, town):
            faults = ["it is called blocked, but plain drains get through"]
    if faults:
        faults += [row.plain for row in window_plan_lines(proposal.plan, None, "lab", 200)]
    elif proposal.plan.answer is not Answer.BLOCKED:
        faults, in_doubt = await outage_faults(stage, town)
        tally.update({"outages": 1, "outages in doubt": in_doubt})
    await stage.clear(town.namespace)
    return [f"seed {town.seed}: {fault}" for fault in faults]


@pytest.mark.cluster
async def test_windows_and_outages_go_as_planned():
    tally, faults = Counter(), []
    seeds = chain(FIRST_TOWNS, range(FIRST_SEED, FIRST_SEED + 10 * WINDOWS))

    def has_seen_enough():
        return tally["started"] >= WINDOWS and all(tally[kind] for kind in MUST_BE_SEEN)

    async def judge_on_one_control_plane():
        """A cluster has one window at a time, so towns that run side by side need a control plane each."""
        with await asyncio.to_thread(start_scripted_lab) as lab:
            async with stage_on(lab, TownStage) as stage:
                while not has_seen_enough() and (seed := next(seeds, None)) is not None:
                    began, own = time.monotonic(), Counter()
                    found = await judge(stage, Town(seed), own)
                    took = f"{time.monotonic() - began:.0f} s"
                    print(f"seed {seed}, {took}: {', '.join(+own)}", *found, sep="\n", flush=True)
                    tally.update(own)
                    faults.extend(found)

    await together(judge_on_one_control_plane() for _ in range(CONTROL_PLANES))
    print(dict(tally))
    assert faults == []
    assert has_seen_enough(), tally
