"""Takes a window's nodes through their steps. Any step can be taken again, which is how a window resumes."""

import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby

from cockpit.actions.maintenance import lock
from cockpit.actions.maintenance.changed_nodes import ChangedNodeList
from cockpit.actions.maintenance.checking import recheck
from cockpit.actions.maintenance.emptying import Emptying
from cockpit.actions.maintenance.ledger import Ledger
from cockpit.actions.maintenance.observing import WindowObserver
from cockpit.actions.maintenance.progress import Progress
from cockpit.actions.maintenance.waiting import Waiting
from cockpit.actions.maintenance.work import Attendant, NodeWork
from cockpit.analysis.disruption.harm import Answer, harmed_by_work_on, ready_count, serving_workload
from cockpit.analysis.disruption.pod_plan import Verdict
from cockpit.analysis.window import progress as state
from cockpit.analysis.window.plan import WindowPlan
from cockpit.analysis.window.step_plan import StepPlan
from cockpit.decode.objects import node as decode_node
from cockpit.kube.client import Client
from cockpit.kube.lists import heard_since, read_node
from cockpit.kube.paths import path
from cockpit.kube.retry import retry
from cockpit.model.cluster import Cluster
from cockpit.model.errors import Refused
from cockpit.model.objects import Node
from cockpit.model.window import Awaited, Phase, Touched, Work
from cockpit.present.words import window_run as words
from cockpit.sources.live_cluster import LiveCluster

_PASSING_SECONDS = 10  # in which a worse check may prove to be a passing state
_CHECK_GAP = 1
_REPORT_SECONDS = 2  # for a kubelet that has just come back to say how its Pods are


class WindowRun:
    def __init__(
        self,
        client: Client,
        changed_nodes: ChangedNodeList,
        live: LiveCluster,
        observer: WindowObserver,
        progress: Progress,
        attendant: Attendant,
        before_evicting: Callable[[Sequence[str]], Awaitable[None]],
        tries_refused_steps: bool = False,
    ) -> None:
        self._observer, self._tries_refused_steps = observer, tries_refused_steps
        self._client, self._live, self._progress = client, live, progress
        self._before_evicting, self._waiting = before_evicting, Waiting(live, progress)
        self._ledger = Ledger(client, changed_nodes, progress)
        self._work = NodeWork(progress, self._waiting, attendant)
        self._were_ready = {node.name for node in live.cluster.nodes if node.ready}
        self._just_resumed = progress.window.resumes > 0
        self._node_was_deleted = False
        self.checks: dict[str, WindowPlan] = {}  # by node, the plan that was made just before its step

    async def run(self) -> None:
        for _, steps in groupby(self._progress.window.unfinished, key=lambda step: step.group):
            await self._take([step.node for step in steps])
            self._just_resumed = False

    async def _take(self, nodes: list[str]) -> None:
        await self._work.collect(nodes)
        to_do = [node for node in nodes if await self._needs_work(node)]
        to_empty = [node for node in to_do if not self._progress.window.step(node).deleted]
        if len(to_empty) > 1 and not self._progress.window.under_way and not (await self._check(to_empty)).ok:
            # They are no longer safe together. That is stored, or a resumed window would join them again.
            self._progress.split_group(nodes)
            for node in nodes:
                await self._take([node])
            return
        if to_empty:
            await self._empty(to_empty, await self._checked(to_empty))
        # A node autoscaler may remove a node as soon as it is empty.
        if to_do := [node for node in to_do if await self._needs_work(node)]:
            await self._work.do(to_do)
        await self._bring_back(nodes)

    async def _needs_work(self, name: str) -> bool:
        """A node that has gone needs no work, but work that has begun is not done until it has succeeded."""
        node, step = await self._read_node(name), self._progress.window.step(name)
        if step.work_ended:
            return False
        if not step.work_began:
            return not step.deleted
        if node and step.deleted:  # The failed work has replaced it, and the new node may have Pods.
            await self._ledger.uncordon(name)
            self._progress.save_step(name, uid=node.uid, deleted=False, phase=Phase.EVICTING, residents=())
        return True

    async def _read_node(self, name: str) -> Node | None:
        """Returns whichever node has this name now, and notes it if the step's own node has gone."""
        raw = await retry(partial(self._client.find, path("Node", None, name)))
        node, step = raw and decode_node(raw), self._progress.window.step(name)
        if not step.deleted and not (node and node.uid == step.uid):
            await lock.require_held(self._client, self._progress.window)  # Another cluster would lack it too.
            self._progress.save_step(name, deleted=True)
        return node or None

    async def _check(self, nodes: list[str]) -> WindowPlan:
        ours = [node for node in nodes if self._ledger.has_cordoned(node)]
        return await recheck(self._client, nodes, self._progress.options.rules, ours)

    async def _checked(self, nodes: list[str]) -> StepPlan:
        """The step as it is now. It raises if that is worse than what was agreed to."""
        began, last, objections = time.time(), 0.0, list[str]()
        # The node that replaces a deleted one may take a while to come.
        patience = self._progress.options.timeout if self._node_was_deleted else _PASSING_SECONDS
        patience = min(patience, self._progress.options.timeout) or patience

        async def objections_now(cluster: Cluster) -> list[str]:
            nonlocal last, objections
            if time.time() - last >= _CHECK_GAP:
                plan = await self._check(nodes)
                self.checks |= dict.fromkeys(nodes, plan)
                last, objections = time.time(), self._objections(cluster, plan)
            if objections and patience and time.time() - began > patience - _CHECK_GAP:
                raise Refused(words.worse_text(nodes, objections))
            return objections

        awaited = Awaited.NEW_NODE if self._node_was_deleted else Awaited.CHECK
        await self._waiting.until(awaited, nodes, objections_now)
        return self.checks[nodes[0]].steps[0]

    def _objections(self, cluster: Cluster, plan: WindowPlan) -> list[str]:
        (step,), window = plan.steps, self._progress.window
        out = {each.node for each in window.under_way}
        fallen = [n.name for n in cluster.nodes if not n.ready and n.name in self._were_ready - out]
        found = [words.node_fell_text(name) for name in fallen]
        # Whoever resumes has seen the state that things are in, and a step cut in half is never certain.
        doubts_agreed = self._just_resumed or any(
            window.step(n).verdict == Answer.UNKNOWN for n in step.nodes
        )
        was_refused = any(window.step(n).verdict in (Answer.BLOCKED, Answer.OUTAGE) for n in step.nodes)
        if not (plan.ok or (plan.may_start and doubts_agreed) or (was_refused and self._tries_refused_steps)):
            found += words.objection_texts(plan, step)
        unlisted = [ref for ref in plan.surges if ref not in self._progress.agreed_surges]
        return found + [words.unlisted_surge_text(ref) for ref in unlisted]

    async def _empty(self, nodes: list[str], plan: StepPlan) -> None:
        await lock.require_held(self._client, self._progress.window)
        for name in nodes:
            node, step = await read_node(self._client, name), self._progress.window.step(name)
            theirs = node.cordoned and not self._ledger.has_cordoned(name)
            self._progress.save_step(
                name,
                phase=Phase.EVICTING,
                failed=False,
                began=step.began or time.time(),
                stays_cordoned=theirs,
                touched=self._touched(name, plan),
                residents=step.residents or tuple(state.residents(self._live.cluster, name)),
            )
            if not theirs:
                await self._ledger.cordon(node)
        await self._before_evicting(nodes)
        for surge in plan.surges:
            await self._ledger.add_replica(surge)
        await self._await_extra_replicas(nodes, plan)
        emptying = Emptying(self._client, self._progress, plan)
        await self._waiting.until(Awaited.EVICTIONS, nodes, emptying.advance)
        await self._ledger.take_replicas_away()
        for name in nodes:
            self._progress.save_step(name, phase=Phase.REPLACING, emptied=time.time())
        await self._await_pods(Awaited.REPLACEMENTS, nodes, node_is_out=True)
        self._require_safe_to_work_on(nodes)

    def _touched(self, node: str, plan: StepPlan) -> tuple[Touched, ...]:
        """A resumed step keeps the counts from before its first eviction."""
        touched = {each.workload: each for each in self._progress.window.step(node).touched}
        leaving = (p.pod for p in plan.pods if p.pod.node == node and p.verdict is not Verdict.SKIP)
        for ref in dict.fromkeys(filter(None, map(serving_workload, leaving))):
            ready = ready_count(self._live.cluster, ref)
            known = touched.get(ref) or Touched(ref, ready, fewest_ready=ready, ready=ready)
            gone = max(0, known.ready_before - ready)
            touched[ref] = replace(known, may_wait=max(known.may_wait, plan.may_wait.get(ref, 0) + gone))
        return tuple(touched.values())

    async def _await_extra_replicas(self, nodes: list[str], plan: StepPlan) -> None:
        before = {t.workload: t.ready_before for n in nodes for t in self._progress.window.step(n).touched}

        def missing(cluster: Cluster) -> list[str]:
            found = []
            for surge in plan.surges:
                ref, wanted = surge.workload.ref, before[surge.workload.ref] + 1
                if (ready := ready_count(cluster, ref)) < wanted:
                    lack = state.shortfall(cluster, ref, wanted) or state.Shortfall(ref, ready, wanted)
                    found.append(words.shortfall_text(lack))
            return found

        await self._waiting.until(Awaited.EXTRA_REPLICA, nodes, missing)

    async def _await_pods(self, awaited: Awaited, nodes: list[str], node_is_out: bool) -> None:
        def missing(cluster: Cluster) -> list[str]:
            touched = [each for node in nodes for each in self._progress.window.step(node).touched]
            lacks = state.shortfalls(cluster, touched, time.time() + self._client.clock_offset, node_is_out)
            return list(dict.fromkeys(map(words.shortfall_text, lacks)))

        excused = node_is_out and any(
            t.may_wait for n in nodes for t in self._progress.window.step(n).touched
        )
        # A replacement that has not been created yet looks like one that must wait.
        await self._waiting.until(awaited, nodes, missing, steady=1 if excused else 0)

    def _require_safe_to_work_on(self, nodes: list[str]) -> None:
        cluster, rules = self._live.cluster, self._progress.options.rules
        for name in nodes:
            if (node := cluster.node(name)) and not node.cordoned:
                raise Refused(words.uncordoned_text(name))
            touched = self._progress.window.step(name).touched
            short = (t.workload for t in touched if state.shortfall(cluster, t.workload, t.ready_before))
            self._progress.save_step(name, pending=tuple(short))
        if alone := [ref for ref in harmed_by_work_on(cluster, nodes) if not rules.allows_outage(ref)]:
            raise Refused(words.came_back_text(alone, nodes))

    async def _bring_back(self, nodes: list[str]) -> None:
        worked = self._progress.options.work is not Work.NOTHING
        await self._waiting.until(Awaited.NODE, nodes, lambda cluster: self._absent(cluster, nodes, worked))

        def missing_residents(cluster: Cluster) -> list[str]:
            steps = (step for step in map(self._progress.window.step, nodes) if not step.deleted)
            return [
                words.resident_text(ref, step.node)
                for step in steps
                for ref in state.missing_residents(cluster, step.node, step.residents)
            ]

        has_residents = worked and any(self._progress.window.step(node).residents for node in nodes)
        await self._waiting.until(
            Awaited.DAEMON_SETS, nodes, missing_residents, steady=_REPORT_SECONDS if has_residents else 0
        )
        await self._ledger.take_replicas_away()  # of a step that was cut off, whose node then went
        self._observer.look()
        await lock.require_held(self._client, self._progress.window)
        for name in nodes:
            self._progress.save_step(name, phase=Phase.SETTLING, failed=False)
            await self._ledger.uncordon(name)
        steps = [self._progress.window.step(node) for node in nodes]
        await self._await_pods(Awaited.PENDING_PODS, nodes, any(step.stays_cordoned for step in steps))
        self._observer.look()  # What it has not yet noted belongs to this step.
        for name in nodes:
            self._progress.save_step(name, phase=Phase.DONE, ended=time.time())
        self._node_was_deleted = any(step.deleted for step in steps)

    async def _absent(self, cluster: Cluster, nodes: list[str], worked: bool) -> list[str]:
        found = []
        for name in nodes:
            await self._read_node(name)
            step, node = self._progress.window.step(name), cluster.node(name)
            if step.deleted:
                continue
            if not (node and node.ready):
                found.append(words.not_ready_text(name))
            elif worked and not await heard_since(self._client, name, step.work_ended or 0):
                found.append(words.unheard_text(name))
        return found
