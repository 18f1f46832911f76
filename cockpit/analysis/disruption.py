"""What one change does to a cluster, with the replacements placed. A plan is a run of such steps."""

from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import cached_property
from itertools import islice

from cockpit.analysis.placement import NodeFilter, Obstacles, places
from cockpit.kinds import kind_named
from cockpit.model.cluster import Cluster
from cockpit.model.objects import CORDON
from cockpit.model.pod import Pod
from cockpit.model.record import record


@record
class Cordon:
    node: str


@record
class Remove:
    """Pods that go with no replacement, such as those that are terminating already."""

    pods: tuple[Pod, ...]


@record
class Evict:
    """Pods that leave together. Their owners then replace them, in this order."""

    pods: tuple[Pod, ...]


@record
class AddReplicas:
    like: Pod
    count: int


Change = Cordon | Remove | Evict | AddReplicas


class Landing(Enum):
    PLACED = auto()
    PENDING = auto()
    NO_OWNER = auto()  # so none is made
    AWAITS_NODE = auto()  # its owner waits for the old Pod to go, and that one's node is down


@record
class NewPod:
    like: Pod
    landing: Landing
    node: str = ""
    obstacles: Obstacles = field(default_factory=dict)  # of one that is Pending


@dataclass(frozen=True)
class Step:
    new_pods: tuple[NewPod, ...]  # of added replicas, the list ends with the first that is Pending
    _base: Cluster
    _unadded: tuple[NewPod, ...] = ()

    @cached_property
    def cluster(self) -> Cluster:
        """After the change. It is built only if asked for: an audit imagines thousands of Pods."""
        return _with_pods(self._base, self._unadded)


def step(cluster: Cluster, change: Change) -> Step:
    match change:
        case Cordon(name):
            nodes = (
                replace(node, cordoned=True, taints=(*node.taints, CORDON)) if node.name == name else node
                for node in cluster.nodes
            )
            return Step((), replace(cluster, nodes=tuple(nodes)))
        case Remove(pods):
            return Step((), replace(cluster, pods=cluster.pods.changed(removed=pods)))
        case Evict(pods):
            return _replace_each(step(cluster, Remove(pods)).cluster, pods)
        case AddReplicas(like, count):
            new_pods = _place(cluster, like, count)
            return Step(new_pods, cluster, new_pods)


def without_terminating(cluster: Cluster) -> Cluster:
    return step(cluster, Remove(tuple(pod for pod in cluster.pods if pod.terminating))).cluster


def on_node_that_is_down(cluster: Cluster, pod: Pod) -> bool:
    node = cluster.node(pod.node)
    return node is not None and not node.ready


def replaced_only_once_gone(pod: Pod) -> bool:
    # By name alone, as an operator's StatefulSet waits just as the built-in one does.
    return pod.owner is not None and kind_named(pod.owner.kind).keeps_pod_names


def _replace_each(cluster: Cluster, evicted: tuple[Pod, ...]) -> Step:
    new_pods: list[NewPod] = []
    for pod in evicted:
        if not pod.active:
            continue
        if pod.owner is None:
            new_pods.append(NewPod(pod, Landing.NO_OWNER))
        elif replaced_only_once_gone(pod) and on_node_that_is_down(cluster, pod):
            new_pods.append(NewPod(pod, Landing.AWAITS_NODE))
        elif cluster.nodes:  # if they may not be listed, there is nothing to judge by
            placed = _place(cluster, pod, 1)
            new_pods += placed
            cluster = _with_pods(cluster, placed)
    return Step(tuple(new_pods), cluster)


def _place(cluster: Cluster, like: Pod, count: int) -> tuple[NewPod, ...]:
    if count <= 0:
        return ()
    judge = NodeFilter(cluster, like)
    new_pods = [NewPod(like, Landing.PLACED, node.name) for node in islice(places(cluster, judge), count)]
    if len(new_pods) < count:
        new_pods.append(NewPod(like, Landing.PENDING, obstacles=judge.obstacles()))
    return tuple(new_pods)


def _with_pods(cluster: Cluster, new_pods: tuple[NewPod, ...]) -> Cluster:
    added: list[Pod] = []
    for new in new_pods:
        if new.node:
            mark = f"+{cluster.pods.ever_added + len(added)}"  # no real name has a plus
            added.append(replace(new.like, name=new.like.name + mark, uid=new.like.uid + mark, node=new.node))
    return replace(cluster, pods=cluster.pods.changed(added=added)) if added else cluster
