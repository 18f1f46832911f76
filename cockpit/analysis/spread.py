"""How a workload's Pods lie over the nodes, and where the next one could go.

A Snapshot holds only this workload's Pods. So volumes, Pod affinity and other workloads' rules are not judged
here. When those keep a Pod Pending, the pane shows the scheduler's own message.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import field

from cockpit.analysis.placement import Filter, NodeFilter, Obstacle, Obstacles
from cockpit.analysis.topology import Skew, skews, untolerated
from cockpit.kinds import kind_of
from cockpit.model.cluster import Cluster
from cockpit.model.indexes import PodIndex
from cockpit.model.objects import Node
from cockpit.model.pod import Pod, SpreadRule
from cockpit.model.record import record
from cockpit.model.snapshot import Snapshot
from cockpit.model.usage import Requests
from cockpit.model.workload import Workload


@record
class TaintTrap:
    """Domains that count in a hard constraint though no node there takes the Pod."""

    rule: SpreadRule
    domains: tuple[str, ...]


@record
class PendingPod:
    pod: Pod
    obstacles: Obstacles | None  # None where our filters do not explain it


@record
class Spread:
    skews: tuple[Skew, ...] = ()
    pods_by_node: dict[str, int] = field(default_factory=dict)  # of the nodes in use or open
    obstacles: Obstacles = field(default_factory=dict)  # for the next Pod
    pending: tuple[PendingPod, ...] = ()
    traps: tuple[TaintTrap, ...] = ()
    bunched: bool = False
    requested: dict[str, Requests] = field(default_factory=dict)  # of the nodes that have been counted

    @property
    def plain_skew(self) -> int:
        """The Pods on the fullest node minus those on the emptiest, for a workload with no constraint."""
        return max(self.pods_by_node.values(), default=0) - min(self.pods_by_node.values(), default=0)


def next_pod(workload: Workload, revisions: Sequence[Workload]) -> Pod:
    """Returns the Pod that the workload would create now."""
    current = next((r for r in revisions if r.template.digest == workload.template.digest), workload)
    labels = kind_of(workload).next_pod_labels(current)
    return Pod("next", workload.namespace, labels=labels, spec=workload.template.spec)


def taint_traps(pod: Pod, counted: Sequence[Skew], nodes: Sequence[Node]) -> tuple[TaintTrap, ...]:
    traps = []
    for skew in counted:
        if skew.rule.hard and skew.counts_itself and not skew.rule.honor_taints:
            usable = {node.labels.get(skew.rule.key) for node in nodes if not untolerated(pod.spec, node)}
            if dead := [domain for domain, pods in skew.counts.items() if domain not in usable and not pods]:
                traps.append(TaintTrap(skew.rule, tuple(dead)))
    return tuple(traps)


def spread(snapshot: Snapshot) -> Spread:
    objects, workload = snapshot.objects, snapshot.objects.workload
    if workload is None:
        left = [pod for pod in objects.pods if pod.active]
        waiting = tuple(PendingPod(pod, None) for pod in left if not pod.node)
        return Spread(pods_by_node=dict(Counter(pod.node for pod in left if pod.node)), pending=waiting)
    cluster = Cluster(objects.nodes, PodIndex(objects.pods + objects.neighbours))
    newcomer = next_pod(workload, objects.revisions)
    judge = NodeFilter(cluster, newcomer, room=False)
    obstacles, counted = judge.obstacles(), skews(cluster, newcomer)
    active = [pod for pod in objects.pods if pod.active]
    on_node = dict.fromkeys((name for name, obstacle in obstacles.items() if not obstacle), 0)
    for pod in active:
        if pod.node:
            on_node[pod.node] = on_node.get(pod.node, 0) + 1
    unplaced = [pod for pod in active if not pod.node]
    used = [name for name, pods in on_node.items() if pods]
    settled = not unplaced and workload.updated >= workload.existing == len(active)
    together = len(used) == 1 < len(active) and len(on_node) > 1
    lopsided = any(skew.skew > skew.rule.max_skew for skew in counted) and not all(obstacles.values())
    requested = _requested(snapshot)
    return Spread(
        skews=tuple(counted),
        pods_by_node=on_node,
        obstacles={
            n.name: obstacles[n.name] or _lack_of_room(newcomer, n, requested.get(n.name))
            for n in objects.nodes
        },
        pending=_pending(cluster, unplaced),
        traps=taint_traps(newcomer, counted, objects.nodes),
        bunched=settled and (together or lopsided),
        requested=requested,
    )


def _requested(snapshot: Snapshot) -> dict[str, Requests]:
    if "pods" in snapshot.sources.problems:
        return {}
    own = defaultdict(list)
    for pod in snapshot.objects.pods:
        own[pod.node].append(pod)
    return {node: others.plus(own[node]) for node, others in snapshot.usage.others.items()}


def _lack_of_room(pod: Pod, node: Node, requested: Requests | None) -> Obstacle | None:
    if requested is None:
        return None
    needed = pod.spec.room_needed()
    taken = {"cpu": requested.cpu, "memory": requested.memory * 1000, "pods": requested.pods * 1000}
    for resource, amount in taken.items():
        free = max(0, node.allocatable.get(resource, 0) - amount)
        if needed.get(resource, 0) > free:
            return Obstacle(Filter.RESOURCE, resource, needed[resource], free)
    return None


def _pending(cluster: Cluster, unplaced: list[Pod]) -> tuple[PendingPod, ...]:
    """Explains the first Pending Pod, which stands for the others like it."""
    if not unplaced:
        return ()
    obstacles = NodeFilter(cluster, unplaced[0], room=False).obstacles()
    explained = bool(obstacles) and all(obstacles.values())
    return tuple(
        PendingPod(pod, obstacles if explained and pod.labels == unplaced[0].labels else None)
        for pod in unplaced
    )
