"""Spreads the workloads that are all on one node, by evicting one Pod of each at a time.

The crowded node is cordoned only until the replacements have a node, so never while the window holds.
"""

from collections.abc import Sequence
from functools import partial

from cockpit.actions.maintenance.brakes import BrakesAreOff
from cockpit.actions.maintenance.evictor import evict
from cockpit.actions.maintenance.gate import Gate, Turn, wait_for
from cockpit.actions.maintenance.ledger import Ledger
from cockpit.analysis.disruption.operator_health import health_questions
from cockpit.analysis.disruption.pace import is_available
from cockpit.analysis.disruption.serving import members
from cockpit.analysis.rollout import trouble
from cockpit.analysis.window.obstacles import Obstacle, ReplacementsUnseen
from cockpit.analysis.window.progress import Shortfall
from cockpit.analysis.window.rebalance import Spreading, is_free_to_move, only_node_of, plan_spreading
from cockpit.kube.client import Client
from cockpit.kube.lists import read_node
from cockpit.model.cluster import Cluster
from cockpit.model.errors import ApiError, CockpitError
from cockpit.model.pod import Pod
from cockpit.model.window import Awaited, Move, WindowRules
from cockpit.model.workload import Ref
from cockpit.sources.drain import read_for_nodes
from cockpit.sources.operator_health import unhealthy_operators
from cockpit.system.tasks import in_thread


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
        here, on_node = [plan for plan in plans if plan.node == node], turn.of([node])
        for number in range(max(len(plan.to_move) for plan in here)):
            due = [plan for plan in here if number < len(plan.to_move)]
            turn.progress.pause_if_due()
            await wait_for(AllAvailable(on_node, due))
            await wait_for(BrakesAreOff(on_node))
            await _move(on_node, ledger, [(plan, plan.to_move[number]) for plan in due])
            await wait_for(AllAvailable(on_node, due))


async def _move(turn: Turn, ledger: Ledger, due: list[tuple[Spreading, Pod]]) -> None:
    node, progress = await read_node(turn.client, turn.nodes[0]), turn.progress
    if not node.cordoned:
        await ledger.cordon(node, ())
    try:
        moved: list[tuple[Spreading, Pod]] = []
        for plan, planned in due:
            # An earlier eviction may have been of a member of the same operator's set.
            cluster = turn.live.cluster.with_pods(removed=[pod for _, pod in moved])
            pod = cluster.pods.named(planned.namespace, planned.name)
            is_same = pod is not None and pod.uid == planned.uid
            if (
                pod
                and is_same
                and is_free_to_move(cluster, pod, progress.options.rules)
                and await _evicts(turn, pod)
            ):
                moved.append((plan, pod))
                progress.save(
                    rebalanced=(*progress.window.rebalanced, Move(pod.namespace, pod.name, plan.workload))
                )
        await wait_for(ReplacementsPlaced(turn, moved))
    except CockpitError:
        await ledger.uncordon(node.name)
        raise
    await ledger.uncordon(node.name)


async def _evicts(turn: Turn, pod: Pod) -> bool:
    """A Pod whose eviction is refused simply stays, and the report lists its workload as still crowded."""
    try:
        await evict(turn.client, pod)
    except ApiError:
        return False
    return True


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


class AllAvailable(Gate):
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
        questions = health_questions(cluster, (plan.to_move[0] for plan in self._plans))
        answers = await unhealthy_operators(self.turn.client, cluster, () if found else questions)
        return [*found, *(answer for answer in answers if not answer.is_unread)]


def _wanted(turn: Turn, plan: Spreading) -> int:
    workload = turn.live.cluster.workload(plan.workload)
    return min(plan.pods, workload.replicas) if workload else plan.pods
