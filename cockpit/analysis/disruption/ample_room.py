"""Proves that every replacement gets a node, whatever the order of the Pods and the scheduler's choices.

Each moving Pod has a weight: the largest share of a node that it requests, of any resource. To crowd a Pod
out, the others must use up the slack of every node that could take it. A Pod that anti-affinity, spread, a
port or a volume limit ties to it can close one node outright. So the Pod is safe if the slack of its nodes,
less one whole node for each such rival, is more than the weight of all the others.

The proof only ever says yes to what is certain. Where it fails, the plan tries many runs instead.
"""

from collections.abc import Hashable, Sequence
from dataclasses import replace

from cockpit.analysis.doubts import unjudged_need
from cockpit.analysis.owners import Landing, NewPod
from cockpit.analysis.placement import NodeFilter
from cockpit.analysis.scheduling import kin
from cockpit.analysis.topology import repelling_pods
from cockpit.model.cluster import Cluster
from cockpit.model.indexes import PodIndex
from cockpit.model.objects import CORDON, HOSTNAME
from cockpit.model.pod import Amounts, Pod


def has_ample_room(cluster: Cluster, replacements: Sequence[NewPod], nodes_out: int = 0) -> bool:
    """`replacements` are those of one run, and `cluster` still has their old Pods.

    `nodes_out` says how many of the cluster's nodes, any of them, may be cordoned at one time.
    """
    if cluster.pods.on_node("") or not all(_is_plain(cluster, new) for new in replacements):
        return False
    moves = [(new.like, new.made) for new in replacements if new.made]
    unit = _largest_allocatable(cluster, {new.node for new in replacements})
    weights = {new.uid: max(_weight(old, unit), _weight(new, unit)) for old, new in moves}
    total, made = sum(weights.values()), [new for _, new in moves]
    staying = cluster.with_pods(removed=[new.like for new in replacements])
    movers = [replace(cluster, pods=PodIndex(pods)) for pods in ([old for old, _ in moves], made)]
    holders = _Holders(made, bool(cluster.volume_limits))
    slack_found: dict[Hashable, float] = {}  # by the sort of Pod, as most sorts have many workloads
    for pod in {kin(pod): pod for pod in made}.values():
        rivals = _rivals(movers, pod)
        if rivals is None or pod.spec.scheduler or unjudged_need(staying, pod):
            return False
        wanted = total - weights[pod.uid] + rivals + holders.beside(pod) + nodes_out
        judge = NodeFilter(staying, pod)
        if slack_found.get(sort := judge.fingerprint(), -1) <= wanted:
            slack_found[sort] = _slack(staying, pod, judge, unit, enough=2 * wanted)
        if slack_found[sort] <= wanted:
            return False
    return True


def _is_plain(cluster: Cluster, new: NewPod) -> bool:
    """True if nothing but the room on the nodes could make this replacement fare otherwise in another run."""
    if new.made is None:
        return new.landing is Landing.NO_OWNER and not cluster.budgets_of(new.like)
    spec = new.made.spec
    if not new.node or spec.affinity or any(each.tolerates(CORDON) for each in spec.tolerations):
        return False
    # A quota has room for the new Pod in any order only if the new Pod asks for what the old one held.
    return not cluster.quotas_in(new.like.namespace) or (
        spec.containers == new.like.spec.containers and not new.like.resized
    )


class _Holders:
    """Counts the moving Pods that hold a host port or an attached volume."""

    def __init__(self, pods: Sequence[Pod], volumes_are_limited: bool) -> None:
        self._with_ports = sum(bool(pod.spec.host_ports) for pod in pods)
        self._with_volumes = sum(bool(pod.spec.claims) for pod in pods) if volumes_are_limited else 1

    def beside(self, pod: Pod) -> int:
        for_ports = self._with_ports - 1 if pod.spec.host_ports else 0
        return for_ports + (self._with_volumes - 1 if pod.spec.claims else 0)


def _rivals(movers: Sequence[Cluster], pod: Pod) -> int | None:
    """Counts the moving Pods that can close one node to this Pod. None if one could close a whole zone."""
    tied = [each for cluster in movers for each in repelling_pods(cluster, pod)]
    if any(key != HOSTNAME for key, _ in tied):
        return None
    rivals = {(other.namespace, other.real_name) for _, other in tied}
    for rule in (rule for rule in pod.spec.spread if rule.hard):
        counted = (
            other for cluster in movers for other in cluster.pods.matching(rule.selector, pod.namespace)
        )
        names = {(other.namespace, other.real_name) for other in counted}
        if rule.min_domains > 1 or (rule.key != HOSTNAME and len(names) > 1):
            return None
        rivals |= names
    return len(rivals - {(pod.namespace, pod.real_name)})


def _slack(cluster: Cluster, pod: Pod, judge: NodeFilter, unit: Amounts, enough: float) -> float:
    """Adds up what the Pod's nodes would have left after taking it, but stops once that is `enough`."""
    if any(judge.open_nodes(cluster.nodes_down)):
        return 0
    needs = [(resource, amount) for resource, amount in pod.spec.room_needed().items() if amount]
    slack = 0.0
    for node in judge.open_nodes(cluster.nodes):
        requested = cluster.pods.requested_on(node.name)
        slack += min(1, *[(node.allocatable[r] - requested.get(r, 0) - need) / unit[r] for r, need in needs])
        if slack > enough:
            break
    return slack


def _largest_allocatable(cluster: Cluster, names: set[str]) -> Amounts:
    largest: Amounts = {}
    for node in filter(None, map(cluster.node, names)):
        for resource, amount in node.allocatable.items():
            largest[resource] = max(amount, largest.get(resource, 1))
    return largest


def _weight(pod: Pod, unit: Amounts) -> float:
    return max((amount / unit[name] for name, amount in pod.room_held().items() if name in unit), default=0)
