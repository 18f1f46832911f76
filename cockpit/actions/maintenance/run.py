"""Takes a window's nodes through their steps. Any step can be taken again, which is how a window resumes."""

import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from itertools import groupby

from cockpit.actions.maintenance.brakes import BrakesAreOff
from cockpit.actions.maintenance.changed_nodes import ChangedNodeList
from cockpit.actions.maintenance.cluster_gates import (
    BalancersMovedOn,
    NodesBack,
    PodsReadyAgain,
    ResidentsBack,
    look_up_node,
)
from cockpit.actions.maintenance.emptying import NodesEmptied
from cockpit.actions.maintenance.extra_replicas import ExtraReplicasReady, stop_if_reverted
from cockpit.actions.maintenance.gate import Turn, wait_for
from cockpit.actions.maintenance.gate_commands import pass_gate_commands
from cockpit.actions.maintenance.ledger import Ledger
from cockpit.actions.maintenance.observing import WindowObserver
from cockpit.actions.maintenance.operators_healthy import OperatorsHealthy
from cockpit.actions.maintenance.progress import Progress
from cockpit.actions.maintenance.rebalancing import read_spreading, spread
from cockpit.actions.maintenance.restart import NodesRestarted, note_restart
from cockpit.actions.maintenance.step_check import StepIsAsAgreed, plan_afresh
from cockpit.actions.maintenance.work import Attendant, await_earlier_work, do_work
from cockpit.analysis.disruption.harm import Answer, harmed_by_work_on
from cockpit.analysis.disruption.pod_plan import Verdict
from cockpit.analysis.disruption.services import primary_services
from cockpit.analysis.disruption.serving import ready_count, serving_workload
from cockpit.analysis.window.brakes import waits_for_our_node
from cockpit.analysis.window.plan import WindowPlan
from cockpit.analysis.window.progress import residents, shortfall
from cockpit.analysis.window.rebalance import Spreading, crowded_workloads
from cockpit.analysis.window.step_plan import StepPlan
from cockpit.kube.client import Client
from cockpit.kube.lists import read_node
from cockpit.model.errors import Refused
from cockpit.model.window import Awaited, NodeMark, Phase, Touched, Work
from cockpit.present.words import window_run as words
from cockpit.sources.live_cluster import LiveCluster
from cockpit.system.tasks import background


class WindowRun:
    def __init__(
        self,
        client: Client,
        changed_nodes: ChangedNodeList,
        live: LiveCluster,
        progress: Progress,
        attendant: Attendant,
        before_evicting: Callable[[Sequence[str]], Awaitable[None]],
        tries_refused_steps: bool = False,
    ) -> None:
        self._client, self._live, self._progress, self._attendant = client, live, progress, attendant
        self._before_evicting, self._tries_refused_steps = before_evicting, tries_refused_steps
        self._ledger = Ledger(client, changed_nodes, progress)
        self.observer = WindowObserver(live, progress)
        self._were_ready = {node.name for node in live.cluster.nodes if node.ready}
        self._node_was_deleted = False
        self.checks: dict[str, WindowPlan] = {}  # By node, this is the plan made just before its step.

    async def run(self) -> list[Spreading]:
        """Returns the workloads that are left all on one node, though they could be spread."""
        window, whole = self._progress.window, Turn(self._client, self._live, self._progress, ())
        await self._ledger.clear_leftover_notes()
        for step in (step for step in window.unfinished if step.skipped):
            await self._leave_out(step.node)
        for _, steps in groupby(self._progress.window.unfinished, key=lambda step: step.group):
            await self._take(whole.of([step.node for step in steps]))
        # A window that was cut off while it spread Pods has left a cordon.
        await self._ledger.put_nodes_back()
        crowded = await self._crowded(whole)
        if not (crowded and self._progress.options.rebalance):
            return crowded
        await spread(whole, self._ledger, crowded)
        return await self._crowded(whole)

    async def _crowded(self, turn: Turn) -> list[Spreading]:
        """A window with no nodes is there only to spread Pods, and looks at every workload."""
        cluster, steps = self._live.cluster, self._progress.window.steps
        touched = list(dict.fromkeys(each.workload for step in steps for each in step.touched))
        workloads = touched if steps else crowded_workloads(cluster)
        return await read_spreading(
            self._client, cluster, workloads, self._progress.options.rules, turn.cluster_time
        )

    async def _leave_out(self, node: str) -> None:
        await self._ledger.take_replicas_away()
        await self._ledger.uncordon(node)
        began = self._progress.window.step(node).began
        self._progress.save_step(node, phase=Phase.DONE, ended=began and time.time())

    async def _take(self, turn: Turn) -> None:
        await await_earlier_work(turn, self._attendant)
        to_do = await self._needing_work(turn)
        to_empty = turn.of([step.node for step in to_do.steps if not step.deleted])
        if to_empty.nodes:
            if (check := await self._cleared(to_empty)) is None:
                # The split is stored, or a resumed window would join the nodes again.
                self._progress.split_group(turn.nodes)
                for node in turn.nodes:
                    await self._take(turn.of([node]))
                return
            await self._empty(to_empty, check)
            to_do = await self._needing_work(to_do)  # Someone may have removed a node once it was empty.
        if to_do.nodes:
            await do_work(to_do, self._attendant)
        await self._bring_back(turn)

    async def _cleared(self, turn: Turn) -> WindowPlan | None:
        """Returns the step's plan once every gate is open, or None if its nodes are not safe together."""
        if any(step.work_began for step in turn.steps):  # Only the work can mend what failed work has broken.
            return (await self._checked(turn))[0]
        began, timeout = time.time(), self._progress.options.timeout
        is_unbegun = not self._progress.window.under_way
        while not timeout or time.time() - began < timeout:
            await self._pause_if_due(turn)
            await wait_for(BrakesAreOff(turn))
            if is_unbegun and self._should_ask_operators(turn.nodes):
                await wait_for(OperatorsHealthy(turn))
            if not self._has_pods_waiting_for(turn):
                await pass_gate_commands(turn, self._attendant)
            if await wait_for(BrakesAreOff(turn)):
                continue  # After a wait, what has passed before it may no longer hold.
            if is_unbegun and len(turn.nodes) > 1 and not await self._is_safe_as_a_group(turn):
                return None
            check, has_waited = await self._checked(turn)
            if not has_waited:
                await self._pause_if_due(turn)
                return check
        raise Refused(words.never_all_open_text(turn.nodes, timeout))

    def _has_pods_waiting_for(self, turn: Turn) -> bool:
        """After a stop in mid-node, a health check would wait for Pods that in turn wait for the node."""
        touched = (each.workload for step in turn.steps for each in step.touched)
        return any(waits_for_our_node(self._live.cluster, self._progress.window, ref) for ref in touched)

    async def _pause_if_due(self, turn: Turn) -> None:
        await self._progress.publish()  # The answer tells whether someone has asked for a pause.
        if not self._progress.window.under_way:
            self._progress.pause_if_due(turn.nodes)

    def _should_ask_operators(self, nodes: Sequence[str]) -> bool:
        """An operator may be unhealthy just because the window's first node is cordoned or down already."""
        if any(step.phase is Phase.DONE and step.began for step in self._progress.window.steps):
            return True
        found = [self._live.cluster.node(name) for name in nodes]
        return all(node and node.ready and not node.cordoned for node in found)

    async def _is_safe_as_a_group(self, turn: Turn) -> bool:
        plan = await plan_afresh(turn)
        return plan.is_otherwise_ok and plan.steps[0].is_safe_as_a_group

    async def _needing_work(self, turn: Turn) -> Turn:
        """A node that has gone needs no work, but work that has begun is not done until it has succeeded."""
        needing = []
        for name in turn.nodes:
            node, step = await look_up_node(turn, name), self._progress.window.step(name)
            if step.work_ended or (step.deleted and not step.work_began):
                continue
            if node and step.deleted:  # The failed work has replaced it, and the new node may have Pods.
                await self._ledger.uncordon(name)
                self._progress.save_step(
                    name, uid=node.uid, deleted=False, phase=Phase.EVICTING, residents=()
                )
            needing.append(name)
        return turn.of(needing)

    async def _checked(self, turn: Turn) -> tuple[WindowPlan, bool]:
        """Returns the step's plan once it is no worse than was agreed, and whether that took a wait."""
        is_trial = self._tries_refused_steps and any(step.verdict != Answer.OK for step in turn.steps)
        gate = StepIsAsAgreed(turn, self._were_ready, self._node_was_deleted, whatever_the_plan=is_trial)
        try:
            has_waited = await wait_for(gate)
        finally:
            if gate.check:
                self.checks |= dict.fromkeys(turn.nodes, gate.check)
        return self.checks[turn.nodes[0]], has_waited

    async def _empty(self, turn: Turn, check: WindowPlan) -> None:
        (plan,) = check.steps
        await self._progress.publish()
        for name in turn.nodes:
            await self._cordon(name, plan, check.marks.get(name, ()))
        await self._before_evicting(turn.nodes)
        for surge in plan.surges:
            await self._ledger.add_replica(surge)
        async with background() as tasks:
            for surge in plan.surges:
                tasks.start(stop_if_reverted(turn, surge))
            await wait_for(ExtraReplicasReady(turn, [surge.workload.ref for surge in plan.surges]))
            await wait_for(NodesEmptied(turn, check, tasks))
        await self._ledger.take_replicas_away()
        for step in turn.steps:
            self._progress.save_step(step.node, phase=Phase.REPLACING, emptied=step.emptied or time.time())
        await wait_for(PodsReadyAgain(turn, Awaited.REPLACEMENTS, node_is_out=True))
        self._require_safe_to_work_on(turn)
        await self._leave_load_balancers(turn, check)

    async def _leave_load_balancers(self, turn: Turn, check: WindowPlan) -> None:
        """This comes last, because a balancer may reach a Pod only through the node that the Pod is on."""
        leaving = [name for name in turn.nodes if NodeMark.OUT_OF_BALANCERS in check.marks.get(name, ())]
        for name in leaving:
            await self._ledger.mark(name, NodeMark.OUT_OF_BALANCERS)
        # A resumed window has labelled the nodes already, but may not have waited.
        ours = (
            each.target.name for each in self._progress.window.altered if each.mark and each.mark.is_label
        )
        if (labelled := turn.of(list(ours))).nodes and self._progress.options.work is not Work.NOTHING:
            await wait_for(BalancersMovedOn(labelled))
            self._require_safe_to_work_on(turn)

    async def _cordon(self, name: str, plan: StepPlan, marks: Sequence[NodeMark]) -> None:
        node, step = await read_node(self._client, name), self._progress.window.step(name)
        cordoned_by_another = node.cordoned and not self._progress.window.has_cordoned(name)
        self._progress.save_step(
            name,
            phase=Phase.EVICTING,
            failed=False,
            began=step.began or time.time(),
            stays_cordoned=cordoned_by_another,
            touched=self._touched(name, plan),
            residents=step.residents or tuple(residents(self._live.cluster, name)),
        )
        for mark in marks:
            if mark is not NodeMark.OUT_OF_BALANCERS:  # An autoscaler may remove an empty node at once.
                await self._ledger.mark(name, mark)
        if not cordoned_by_another:
            await self._ledger.cordon(node, marks)

    def _touched(self, node: str, plan: StepPlan) -> tuple[Touched, ...]:
        """A resumed step keeps the counts from before its first eviction."""
        touched = {each.workload: each for each in self._progress.window.step(node).touched}
        leaving = [p.pod for p in plan.pods if p.pod.node == node and p.verdict is not Verdict.SKIP]
        cluster = self._live.cluster
        for ref in dict.fromkeys(filter(None, map(serving_workload, leaving))):
            ready = ready_count(cluster, ref)
            known = touched.get(ref) or Touched(ref, ready, fewest_ready=ready, ready=ready)
            gone = max(0, known.ready_before - ready)
            touched[ref] = replace(known, may_wait=max(known.may_wait, plan.may_wait.get(ref, 0) + gone))
        for pod in leaving:
            if (ref_of_pod := serving_workload(pod)) and (services := primary_services(cluster, pod)):
                names = tuple(service.name for service in services)
                touched[ref_of_pod] = replace(touched[ref_of_pod], primary_services=names)
        return tuple(touched.values())

    def _require_safe_to_work_on(self, turn: Turn) -> None:
        cluster, rules = self._live.cluster, self._progress.options.rules
        for step in turn.steps:
            if (node := cluster.node(step.node)) and not node.cordoned:
                raise Refused(words.uncordoned_text(step.node))
            short = (t.workload for t in step.touched if shortfall(cluster, t.workload, t.ready_before))
            self._progress.save_step(step.node, pending=tuple(short))
        if harmed := [d for d in harmed_by_work_on(cluster, turn.nodes) if not d.is_allowed_by(rules)]:
            raise Refused(words.unsafe_to_work_text(harmed, turn.nodes))

    async def _bring_back(self, turn: Turn) -> None:
        was_worked_on = self._progress.options.work is not Work.NOTHING
        if was_worked_on:
            await wait_for(NodesRestarted(turn))
        await wait_for(NodesBack(turn))
        await wait_for(ResidentsBack(turn))
        for name in turn.nodes if was_worked_on else ():  # It may have gone down as the watch ended.
            await note_restart(turn, name)
        await self._progress.publish()
        await self._ledger.take_replicas_away()  # A step that was cut off may have left some.
        self.observer.look()  # What the observer has yet to note belongs to the phase that now ends.
        for name in turn.nodes:
            self._progress.save_step(name, phase=Phase.SETTLING, failed=False)
            await self._ledger.uncordon(name)
        stays_out = any(step.stays_cordoned for step in turn.steps)
        await wait_for(PodsReadyAgain(turn, Awaited.PENDING_PODS, stays_out))
        if not stays_out:
            await wait_for(OperatorsHealthy(turn))
        self.observer.look()
        for name in turn.nodes:
            self._progress.save_step(name, phase=Phase.DONE, ended=time.time())
        self._node_was_deleted = any(step.deleted for step in turn.steps)
