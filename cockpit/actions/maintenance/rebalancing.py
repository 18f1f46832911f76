"""Spreads the workloads that are all on one node, by evicting one Pod of each at a time.

The crowded node is cordoned only until the replacements have a node, so never while the window holds.
Where a cordon would move a primary there is none, and the scheduler is trusted to prefer another node.
"""

import asyncio
import time
from collections.abc import Sequence
from functools import partial

from cockpit.actions.maintenance.brakes import BrakesAreOff
from cockpit.actions.maintenance.evictor import evict
from cockpit.actions.maintenance.gate import Gate, Turn, wait_for
from cockpit.actions.maintenance.ledger import Ledger
from cockpit.actions.maintenance.operators_healthy import GateThatAsksOperators
from cockpit.actions.maintenance.refusals import BUDGET_CAUSE
from cockpit.actions.maintenance.window_policy import failed_spare
from cockpit.analysis.disruption.pace import is_available
from cockpit.analysis.disruption.serving import members, peer_group
from cockpit.analysis.rollout import trouble
from cockpit.analysis.window.obstacles import Obstacle, ReplacementsUnseen
from cockpit.analysis.window.progress import Shortfall
from cockpit.analysis.window.rebalance import (
    Spreading,
    cordon_moves_a_primary,
    is_free_to_move,
    only_node_of,
    plan_spreading,
)
from cockpit.kube.client import Client
from cockpit.kube.lists import read_node
from cockpit.model.cluster import Cluster
from cockpit.model.errors import ApiError, CockpitError, Refused
from cockpit.model.pod import Pod
from cockpit.model.window import Awaited, Move, WindowRules
from cockpit.model.workload import Ref
from cockpit.present.words.window_run import never_all_open_text
from cockpit.sources.drain import read_for_nodes
from cockpit.system.tasks import in_thread

_MOST_TRIES, _RETRY_SECONDS = 5, 1


async def read_spreading(
    client: Client, seen: Cluster, workloads: Sequence[Ref], rules: WindowRules, now: float
) -> list[Spreading]:
    """It reads the cluster afresh only if `seen` shows one of the workloads all on one node."""
    nodes = sorted({node for workload in workloads if (node := only_node_of(seen, workload))})
    if not nodes:
        return []
    cluster = await read_for_nodes(client, nodes)
    return await in_thread(partial(plan_spreading, cluster, workloads, rules, now))


async def spread(turn: Turn, ledger: Ledger, plans: Sequence[Spreading]) -> None:
    for node in dict.fromkeys(plan.node for plan in plans):
        on_node = turn.of([node])
        left = [(plan, pod) for plan in plans if plan.node == node for pod in plan.to_move]
        while left:
            due = list({peer_group(pod): (plan, pod) for plan, pod in reversed(left)}.values())
            left = [each for each in left if each not in due]
            await _await_all_clear(on_node, [plan for plan, _ in due])
            await _move(on_node, ledger, due)
            await wait_for(AllAvailable(on_node, [plan for plan, _ in due]))


async def _await_all_clear(turn: Turn, plans: Sequence[Spreading]) -> None:
    began, timeout = time.time(), turn.progress.options.timeout
    while not timeout or time.time() - began < timeout:
        await turn.progress.publish()  # The answer tells whether someone has asked for a pause.
        turn.progress.pause_if_due()
        await wait_for(BrakesAreOff(turn))
        if not await wait_for(AllAvailable(turn, plans)):
            return
    raise Refused(never_all_open_text(turn.nodes, timeout))


async def _move(turn: Turn, ledger: Ledger, due: list[tuple[Spreading, Pod]]) -> None:
    node, progress = await read_node(turn.client, turn.nodes[0]), turn.progress
    if not (node.cordoned or cordon_moves_a_primary(turn.live.cluster, node.name)):
        await ledger.cordon(node, ())
    try:
        moved: list[tuple[Spreading, Pod]] = []
        for plan, pod in due:
            if await _evicts(turn, pod, [earlier for _, earlier in moved]):
                moved.append((plan, pod))
                move = Move(pod.namespace, pod.name, plan.workload)
                progress.save(rebalanced=(*progress.window.rebalanced, move))
        await wait_for(ReplacementsPlaced(turn, moved))
    except CockpitError:
        await ledger.uncordon(node.name)
        raise
    await ledger.uncordon(node.name)


async def _evicts(turn: Turn, planned: Pod, gone: Sequence[Pod]) -> bool:
    """A Pod that cannot go simply stays, and the report lists its workload if that is still on one node."""
    for _ in range(_MOST_TRIES):
        cluster = turn.live.cluster.with_pods(removed=gone)
        pod = cluster.pods.named(planned.namespace, planned.name)
        if (
            pod is None
            or pod.uid != planned.uid
            or not is_free_to_move(cluster, pod, turn.progress.options.rules)
        ):
            return False
        if await failed_spare(turn.client, cluster, pod, ()):
            return False
        try:
            await evict(turn.client, pod)
        except ApiError as error:
            if BUDGET_CAUSE not in error.causes:
                return False
            await asyncio.sleep(_RETRY_SECONDS)  # A budget counts the last replacement a moment after we do.
        else:
            return True
    return False


class ReplacementsPlaced(Gate):
    """A replacement that finds no other node counts too, since only the uncordon can help it."""

    awaited = Awaited.REBALANCE

    def __init__(self, turn: Turn, moved: Sequence[tuple[Spreading, Pod]]) -> None:
        super().__init__(turn)
        self._moved = moved

    async def obstacles(self) -> Sequence[Obstacle]:
        for plan, old in self._moved:
            pods = [pod for pod in members(self.turn.live.cluster, plan.workload) if pod.active]
            judged = [pod for pod in pods if pod.node or trouble(pod, self.turn.cluster_time)]
            if any(pod.uid == old.uid for pod in pods) or len(judged) < _wanted(self.turn, plan):
                return [ReplacementsUnseen()]
        return []


class AllAvailable(GateThatAsksOperators):
    awaited = Awaited.REBALANCE

    def __init__(self, turn: Turn, plans: Sequence[Spreading]) -> None:
        super().__init__(turn)
        self._plans = plans

    async def obstacles(self) -> Sequence[Obstacle]:
        cluster, now, found = self.turn.live.cluster, self.turn.cluster_time, list[Obstacle]()
        for plan in self._plans:
            pods = [pod for pod in members(cluster, plan.workload) if pod.active]
            late = [pod for pod in pods if not is_available(cluster, pod, now)]
            if len(pods) - len(late) < (wanted := _wanted(self.turn, plan)):
                found.append(Shortfall(plan.workload, len(pods) - len(late), wanted, next(iter(late), None)))
        return found or await self.unhealthy(plan.to_move[0] for plan in self._plans)


def _wanted(turn: Turn, plan: Spreading) -> int:
    workload = turn.live.cluster.workload(plan.workload)
    return min(plan.pods, workload.replicas) if workload else plan.pods
