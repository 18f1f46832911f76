"""Proves that every replacement gets a node, whatever the order of the Pods and the scheduler's choices.

Each moving Pod has a weight: the largest share of a node that it requests, of any resource. To crowd a Pod
out, the others must use up the slack of every node that could take it. A Pod that anti-affinity, spread, a
port or a volume limit ties to it can close one node outright. So the Pod is safe if the slack of its nodes,
less one whole node for each such rival, is more than the weight of all the others.
A spread over zones always admits the Pod to the emptiest zone, so then each zone must have that much slack.

The proof only ever says yes to what is certain. Where it fails, the plan tries many runs instead.
"""

from collections.abc import Hashable, Sequence
from dataclasses import replace

from cockpit.analysis.doubts import unjudged_need
from cockpit.analysis.owners import Landing, NewPod
from cockpit.analysis.placement import NodeFilter, waiting_pods
from cockpit.analysis.scheduling import kin
from cockpit.analysis.topology import eligible_domains, repelling_pods
from cockpit.model.cluster import Cluster
from cockpit.model.indexes import PodIndex
from cockpit.model.objects import CORDON, HOSTNAME
from cockpit.model.pod import Amounts, Pod, SpreadRule


def has_ample_room(cluster: Cluster, replacements: Sequence[NewPod], nodes_out: int = 0) -> bool:
    """`replacements` are those of one run, and `cluster` still has their old Pods.

    `nodes_out` says how many of the cluster's nodes, any of them, may be cordoned at one time.
    """
    if waiting_pods(cluster) or not all(_is_plain(cluster, new) for new in replacements):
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
        rivals, zone_rules = _rivals(movers, pod), _zone_rules(pod)
        if rivals is None or len(zone_rules) > 1 or pod.spec.scheduler or unjudged_need(staying, pod):
            return False
        wanted = total - weights[pod.uid] + rivals + holders.beside(pod) + nodes_out
        room = _Room(staying, pod, next(iter(zone_rules), None))
        if slack_found.get(room.sort, -1) <= wanted:
            slack_found[room.sort] = room.least_slack(unit, enough=2 * wanted)
        if slack_found[room.sort] <= wanted:
            return False
    return True


def _is_plain(cluster: Cluster, new: NewPod) -> bool:
    """True if nothing but the room on the nodes could make this replacement fare otherwise in another run."""
    if new.made is None:
        return new.landing is Landing.NO_OWNER and not cluster.budgets_of(new.like)
    spec = new.made.spec
    if not new.node or spec.affinity or any(each.tolerates(CORDON) for each in spec.tolerations):
        return False
    if any(rule.hard and rule.min_domains > 1 for rule in spec.spread):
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
    rivals = [other for _, other in tied]
    for rule in pod.spec.spread:
        if rule.hard and rule.key == HOSTNAME:
            rivals += [
                other for cluster in movers for other in cluster.pods.matching(rule.selector, pod.namespace)
            ]
    return len({(other.namespace, other.real_name) for other in rivals} - {(pod.namespace, pod.real_name)})


def _zone_rules(pod: Pod) -> list[SpreadRule]:
    """Returns the hard spread constraints over anything larger than a node."""
    return [rule for rule in pod.spec.spread if rule.hard and rule.key != HOSTNAME]


class _Room:
    """The nodes that could take a Pod, in each zone that it is spread over, or else all together."""

    def __init__(self, cluster: Cluster, pod: Pod, zone_rule: SpreadRule | None) -> None:
        self._cluster, self._needs = cluster, [need for need in pod.spec.room_needed().items() if need[1]]
        self._zones = eligible_domains(cluster, pod.spec, zone_rule) if zone_rule else None
        other_rules = tuple(rule for rule in pod.spec.spread if rule is not zone_rule)
        self._judge = NodeFilter(
            cluster, replace(pod, spec=replace(pod.spec, spread=other_rules)) if zone_rule else pod
        )
        self.sort = self._judge.fingerprint(), id(self._zones)  # the cluster keeps one record for equal zones

    def least_slack(self, unit: Amounts, enough: float) -> float:
        """Adds up what the nodes would have left after taking the Pod, but stops once that is `enough`."""
        cluster, zones = self._cluster, self._zones
        if any(self._judge.open_nodes(cluster.nodes_down)):
            return 0
        slack: dict[str, float] = {}  # by zone
        number, ample = zones.number if zones else 1, set[str]()
        for node in cluster.nodes:
            zone = zones.of_node.get(node.name) if zones else ""
            if zone is None or zone in ample or self._judge.obstacle(node):
                continue
            requested = cluster.pods.requested_on(node.name)
            left = [(node.allocatable[r] - requested.get(r, 0) - need) / unit[r] for r, need in self._needs]
            slack[zone] = slack.get(zone, 0) + min(1, *left)
            if slack[zone] > enough:
                ample.add(zone)
            if len(ample) == number:
                break
        return min(slack.values(), default=0) if len(slack) == number else 0


def _largest_allocatable(cluster: Cluster, names: set[str]) -> Amounts:
    largest: Amounts = {}
    for node in filter(None, map(cluster.node, names)):
        for resource, amount in node.allocatable.items():
            largest[resource] = max(amount, largest.get(resource, 1))
    return largest


def _weight(pod: Pod, unit: Amounts) -> float:
    return max((amount / unit[name] for name, amount in pod.room_held().items() if name in unit), default=0)
