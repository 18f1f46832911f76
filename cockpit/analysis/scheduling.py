"""The scheduler's work on the Pods that wait for a node, and where each new one stands afterwards."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace

from cockpit.analysis.doubts import Cause, Doubt, filters_in_doubt, unjudged_need
from cockpit.analysis.new_nodes import could_use_a_new_node
from cockpit.analysis.owners import Landing, NewPod, earlier_siblings
from cockpit.analysis.placement import NodeFilter, waiting_pods
from cockpit.analysis.preemption import preempt
from cockpit.analysis.strategy import Chance
from cockpit.model.cluster import Cluster
from cockpit.model.objects import Node
from cockpit.model.pod import NEW_POD_SUFFIX, Pod
from cockpit.model.record import record

_MOST_PASSES = 50
_ENDLESS_CHASE = 3  # a preemptor that is overtaken this often may be overtaken for ever


@record
class Preemption:
    victim: Pod
    by: Pod

    @property
    def copy(self) -> Pod | None:
        """The Pod that the victim's owner makes in its place."""
        victim = self.victim
        if victim.owner is None:
            return None
        return replace(
            victim,
            uid=victim.uid if victim.imagined else victim.uid + NEW_POD_SUFFIX,
            node="",
            phase="Pending",
            readiness="",
            started=None,
            resized={},
            imagined=True,
            stays_unready=victim.stays_unready if victim.imagined else not victim.ready,
            stands_for=victim.real_name,
        )


def kin(pod: Pod) -> Hashable:
    """Returns a value that is equal for Pods that the scheduler cannot tell apart."""
    return (
        pod.namespace,
        pod.owner.uid if pod.owner else repr(pod.spec),
        pod.spec.claims,
        *pod.labels.items(),
    )


class Scheduler:
    def __init__(self, cluster: Cluster, chance: Chance) -> None:
        self.cluster, self._chance = cluster, chance
        self.preemptions: list[Preemption] = []
        self._leaving: list[Preemption] = []  # whose victims still terminate, for the rest of this pass
        self._overtaken: Counter[str] = Counter()  # by the preemptor's uid

    def change(self, removed: Iterable[Pod] = (), added: Iterable[Pod] = ()) -> None:
        self.cluster = self.cluster.with_pods(removed, added)

    def settle(self) -> None:
        """Tries the waiting Pods again and again, since one Pod's landing can let another in."""
        for _ in range(_MOST_PASSES):
            waiting = waiting_pods(self.cluster)
            stuck, moved = set[Hashable](), False
            for pod in sorted(self._chance.order(waiting, kin), key=lambda pod: -pod.spec.priority):
                if not (stuck and kin(pod) in stuck) and self.attempt(pod):
                    moved = True
                else:
                    stuck.add(kin(pod))
            leaving, self._leaving = self._leaving, []
            self._throw_out(leaving)
            if not (leaving or (moved and (stuck or self.preemptions))):
                return

    def _throw_out(self, preemptions: list[Preemption]) -> None:
        if preemptions:
            copies = [preemption.copy for preemption in preemptions if preemption.copy]
            self.change([preemption.victim for preemption in preemptions], copies)

    def attempt(self, pod: Pod) -> bool:
        cluster = self.cluster
        if pod.spec.gates or any(not sibling.node for sibling in earlier_siblings(cluster, pod)):
            return False
        if (pod.spec.scheduler or unjudged_need(cluster, pod)) and not self._chance.gets_its_need(pod):
            return False
        node = next(NodeFilter(cluster, pod).open_nodes(self._chance.nodes(cluster)), None)
        if node is None:
            if self._overtaken[pod.uid] == _ENDLESS_CHASE:
                return False
            if (found := preempt(cluster, pod, self._chance.nodes(cluster))) is None:
                return False
            node, victims = found
            preemptions = [Preemption(victim, pod) for victim in victims if victim.active]
            self.preemptions += preemptions
            races = self._chance.strategy.victims_are_replaced_first
            if races and (rival := self._overtaker(pod, node, preemptions)):
                self._throw_out(preemptions)
                self.change(added=[rival])
                self._overtaken[pod.uid] += 1
                return self.attempt(pod)
            if self._chance.happens():  # the next Pod is tried while they still terminate
                self._leaving += preemptions
                self.change(added=[replace(each.victim, deletion=0) for each in preemptions])
            else:
                self._throw_out(preemptions)
            self.change([victim for victim in victims if not victim.active])
        self.change(added=[replace(pod, node=node.name)])
        return True

    def _overtaker(self, pod: Pod, node: Node, preemptions: list[Preemption]) -> Pod | None:
        """Returns a victim's replacement that lands elsewhere, and from there keeps the Pod off `node`."""
        emptied = self.cluster.with_pods(each.victim for each in preemptions)
        if NodeFilter(emptied, pod).obstacle(node):  # it also waits for Pods that were already terminating
            return None
        for copy in (each.copy for each in preemptions if each.copy):
            judge = NodeFilter(emptied, copy)
            others = (other for other in self._chance.nodes(emptied) if other.name != node.name)
            if landing := next(judge.open_nodes(others), None):
                rival = replace(copy, node=landing.name)
                if NodeFilter(emptied.with_pods(added=[rival]), pod).obstacle(node):
                    return rival
        return None


def as_it_stands(cluster: Cluster, new: NewPod) -> NewPod:
    """Returns where a new Pod is now. Later turns can place a Pending Pod, or preempt a placed one."""
    pod = cluster.pods.named(new.made.namespace, new.made.name) if new.made else None
    if pod is None:
        return new
    if new.landing in (Landing.UNKNOWN, Landing.CANNOT_START):
        return replace(new, node=pod.node)
    if pod.spec.gates:
        return replace(new, landing=Landing.GATED)
    if doubt := filters_in_doubt(cluster, pod):
        return replace(new, landing=Landing.UNKNOWN, doubt=doubt)
    siblings, need = earlier_siblings(cluster, pod), unjudged_need(cluster, pod)
    if pod.node:
        unready = next((s for s in siblings if not s.ready and (s.stays_unready or not s.imagined)), None)
        doubt = new.doubt or need
        if unready:
            doubt = Doubt(Cause.SIBLING_NOT_READY, unready.name)
        elif down := open_node(cluster, pod, cluster.nodes_down):
            doubt = Doubt(Cause.NODE_IS_DOWN, down)
        return replace(new, landing=Landing.UNKNOWN if doubt else Landing.PLACED, node=pod.node, doubt=doubt)
    obstacles = NodeFilter(cluster, pod).obstacles()
    if could_use_a_new_node(cluster, pod):
        doubt = Doubt(Cause.NEW_NODE, cluster.node_autoscaler)
        return replace(new, landing=Landing.UNKNOWN, doubt=doubt, obstacles=obstacles)
    if pending := next((sibling for sibling in siblings if not sibling.node), None):
        return replace(new, landing=Landing.AWAITS_SIBLING, sibling=pending.name)
    if not all(obstacles.values()):
        return replace(new, landing=Landing.UNKNOWN, doubt=need or Doubt(Cause.CONTESTED))
    return replace(new, landing=Landing.PENDING, obstacles=obstacles)


def open_node(cluster: Cluster, pod: Pod, among: Sequence[Node]) -> str:
    """Names one of these nodes that a placed Pod is on, or could as well have gone to."""
    if any(node.name == pod.node for node in among):
        return pod.node
    if not among:
        return ""
    judge = NodeFilter(cluster.with_pods(removed=[pod]), pod)
    return next((node.name for node in judge.open_nodes(among)), "")
