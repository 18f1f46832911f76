"""The scheduler's work on the Pods that wait for a node, and where each new one stands afterwards."""

import random
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace

from cockpit.analysis.doubts import Cause, Doubt, filters_in_doubt, unjudged_need
from cockpit.analysis.owners import Landing, NewPod, earlier_siblings
from cockpit.analysis.placement import NodeFilter
from cockpit.analysis.preemption import preempt
from cockpit.analysis.topology import suits
from cockpit.analysis.volumes import bound_volumes, reaches
from cockpit.model.cluster import Cluster
from cockpit.model.objects import Node
from cockpit.model.pod import IMAGINED, Pod
from cockpit.model.record import record

_MOST_PASSES = 50
_TURNS_MISSED = (2, sys.maxsize, sys.maxsize, 1, sys.maxsize)  # five, so that each meets each way of scoring
_ENDLESS_CHASE = 3  # a preemptor that is overtaken this often may be overtaken for ever


@record
class Preemption:
    victim: Pod
    by: Pod

    @property
    def copy(self) -> Pod | None:
        """What the victim's owner makes in its place."""
        victim = self.victim
        if victim.owner is None:
            return None
        uid = victim.uid if victim.imagined else victim.uid + IMAGINED
        return replace(victim, uid=uid, node="", phase="Pending", readiness="", started=None, resized={})


class Chance:
    """What no reading tells: which Pod comes first, and which node scores best. Seed 0 is the likeliest."""

    def __init__(self, seed: int = 0, target: Pod | None = None) -> None:
        self.seed, self.target, self._random = seed, target, random.Random(seed)
        self._preferred: set[str] = set()

    @classmethod
    def blind(cls, number: int) -> "Chance":
        """One of those that prefer neither empty nodes nor full ones."""
        return cls(3 * number + 2)

    @classmethod
    def against(cls, pod: Pod) -> "Chance":
        """The Pod is replaced last of all, after the others have spread over the nodes that it could take."""
        return cls(6, pod)  # a seed that prefers empty nodes, and misses every turn

    def coin(self) -> bool:
        return self._random.random() < 0.5

    def order(self, pods: Iterable[Pod], kin: Callable[[Pod], Hashable]) -> list[Pod]:
        """Pods that are kin keep their order, so that it is always the same ones that are left over."""
        families: dict[Hashable, list[Pod]] = defaultdict(list)
        turns = []
        for pod in pods:
            families[key := kin(pod)].append(pod)
            turns.append(key)
        if self.seed:
            self._random.shuffle(turns)
        return [families[key].pop(0) for key in turns]

    def nodes(self, cluster: Cluster) -> list[Node]:
        nodes, requested = list(cluster.nodes), cluster.pods.requested_on
        if self.seed:
            self._random.shuffle(nodes)
        if self.seed % 3 < 2:  # the emptiest first, as by default; or the fullest, as where nodes cost money
            nodes.sort(
                key=lambda node: requested(node.name).get("cpu", 0) / (node.allocatable.get("cpu") or 1),
                reverse=self.seed % 3 == 1,
            )
        if self._preferred:
            nodes.sort(key=lambda node: node.name not in self._preferred)
        return nodes

    @property
    def victims_are_replaced_first(self) -> bool:
        return self.seed % 4 == 3

    def hold_back(self, cluster: Cluster, pods: Sequence[Pod]) -> set[str]:
        """The uids of those that are replaced only after others have had `turns_missed` turns.

        A StatefulSet or a Job waits for the old Pod to stop, and any owner can lag. From here on, other Pods
        prefer the nodes that one of these could take, as that is how it would be crowded out.
        """
        if not self.seed:
            return set()
        if self.target:
            slow = {self.target.owner}
        else:
            slow = {owner for owner in dict.fromkeys(pod.owner for pod in pods) if owner and self.coin()}
        late = [pod for pod in pods if pod.owner in slow]
        obstacles = NodeFilter(cluster, self.target or self._random.choice(late)).obstacles() if late else {}
        self._preferred = {name for name, obstacle in obstacles.items() if obstacle is None}
        return {pod.uid for pod in late}

    @property
    def turns_missed(self) -> int:
        return _TURNS_MISSED[self.seed % len(_TURNS_MISSED)]

    def gets_its_need(self, pod: Pod) -> bool:
        return not self.seed or random.Random(f"{self.seed} {pod.uid}").random() < 0.5


def kin(pod: Pod) -> Hashable:
    """Equal for Pods that the scheduler cannot tell apart."""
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
        """One Pod's landing can let another in, so it goes round until none moves."""
        for _ in range(_MOST_PASSES):
            waiting = (pod for pod in self.cluster.pods.on_node("") if pod.active and pod.phase == "Pending")
            stuck, moved = set(), False
            for pod in sorted(self._chance.order(waiting, kin), key=lambda pod: -pod.spec.priority):
                if kin(pod) not in stuck and self.attempt(pod):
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
        judge = NodeFilter(cluster, pod)
        nodes = self._chance.nodes(cluster)
        node = next((node for node in nodes if judge.obstacle(node) is None), None)
        if node is None:
            if self._overtaken[pod.uid] == _ENDLESS_CHASE or (found := preempt(cluster, pod, nodes)) is None:
                return False
            node, victims = found
            preemptions = [Preemption(victim, pod) for victim in victims if victim.active]
            self.preemptions += preemptions
            if self._chance.victims_are_replaced_first and (rival := self._overtaker(pod, node, preemptions)):
                self._throw_out(preemptions)
                self.change(added=[rival])
                self._overtaken[pod.uid] += 1
                return self.attempt(pod)
            if self._chance.seed and self._chance.coin():  # the next Pod is tried while they still terminate
                self._leaving += preemptions
                self.change(added=[replace(each.victim, deletion=0) for each in preemptions])
            else:
                self._throw_out(preemptions)
            self.change([victim for victim in victims if not victim.active])
        self.change(added=[replace(pod, node=node.name)])
        return True

    def _overtaker(self, pod: Pod, node: Node, preemptions: list[Preemption]) -> Pod | None:
        """A victim's replacement that lands elsewhere and shuts the Pod out: only `node` is held for it."""
        emptied = self.cluster.with_pods(each.victim for each in preemptions)
        if NodeFilter(emptied, pod).obstacle(node):  # it also waits for Pods that were already terminating
            return None
        for copy in (each.copy for each in preemptions if each.copy):
            judge = NodeFilter(emptied, copy)
            others = (other for other in self._chance.nodes(emptied) if other.name != node.name)
            if landing := next((other for other in others if judge.obstacle(other) is None), None):
                rival = replace(copy, node=landing.name)
                if NodeFilter(emptied.with_pods(added=[rival]), pod).obstacle(node):
                    return rival
        return None


def as_it_stands(cluster: Cluster, new: NewPod) -> NewPod:
    """Later steps can place a Pod that was Pending, or throw out one that was placed."""
    pod = cluster.pods.named(new.made.namespace, new.made.name) if new.made else None
    if pod is None:
        return new
    if new.landing is Landing.UNKNOWN:
        return replace(new, node=pod.node)
    if pod.spec.gates:
        return replace(new, landing=Landing.GATED)
    if doubt := filters_in_doubt(cluster, pod):
        return replace(new, landing=Landing.UNKNOWN, doubt=doubt)
    siblings, need = earlier_siblings(cluster, pod), unjudged_need(cluster, pod)
    if pod.node:
        unready = next((sibling for sibling in siblings if not (sibling.ready or sibling.imagined)), None)
        doubt = new.doubt or need
        if unready:
            doubt = Doubt(Cause.SIBLING_NOT_READY, unready.name)
        elif down := open_node(cluster, pod, cluster.nodes_down):
            doubt = Doubt(Cause.NODE_IS_DOWN, down)
        return replace(new, landing=Landing.UNKNOWN if doubt else Landing.PLACED, node=pod.node, doubt=doubt)
    obstacles = NodeFilter(cluster, pod).obstacles()
    if cluster.node_autoscaler and _suits_a_new_node(cluster, pod, cluster.node(new.like.node)):
        doubt = Doubt(Cause.NEW_NODE, cluster.node_autoscaler)
        return replace(new, landing=Landing.UNKNOWN, doubt=doubt, obstacles=obstacles)
    if pending := next((sibling for sibling in siblings if not sibling.node), None):
        return replace(new, landing=Landing.AWAITS_SIBLING, sibling=pending.name)
    if not all(obstacles.values()):
        return replace(new, landing=Landing.UNKNOWN, doubt=need or Doubt(Cause.CONTESTED))
    return replace(new, landing=Landing.PENDING, obstacles=obstacles)


def open_node(cluster: Cluster, pod: Pod, among: list[Node]) -> str:
    """One of these that a placed Pod is on, or could as well have gone to."""
    if any(node.name == pod.node for node in among):
        return pod.node
    if not among:
        return ""
    judge = NodeFilter(cluster.with_pods(removed=[pod]), pod)
    return next((node.name for node in among if judge.obstacle(node) is None), "")


def _suits_a_new_node(cluster: Cluster, pod: Pod, like: Node | None) -> bool:
    """Not if it, or a volume of its, asks for a node by name."""
    if like is None:
        return False
    labels = {key: IMAGINED if value == like.name else value for key, value in like.labels.items()}
    twin = replace(like, name=IMAGINED, labels=labels | {"kubernetes.io/hostname": IMAGINED})
    return suits(pod.spec, twin) and all(reaches(volume, twin) for _, volume in bound_volumes(cluster, pod))
