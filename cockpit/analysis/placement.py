"""The scheduler's hard filters: which nodes could take a Pod, and why not the others.

The filters are requests, taints, the node selector and node affinity, Pod affinity and anti-affinity, hard
spread, host ports, a volume's node affinity and zone, ReadWriteOncePod, and CSI attach limits. A Pod in
mid-resize counts with the larger of its two sizes.
"""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from enum import Enum, auto
from heapq import heappop, heappush

from cockpit.analysis.topology import (
    SpreadCount,
    attracting_domains,
    forbidden_domains,
    suits,
    term_matches,
    untolerated,
)
from cockpit.analysis.volumes import attached, bound_volumes, other_users, reaches
from cockpit.model.cluster import Cluster
from cockpit.model.objects import CORDON, Node
from cockpit.model.pod import Pod
from cockpit.model.record import record


class Filter(Enum):
    CORDON = auto()
    TAINT = auto()
    NODE_AFFINITY = auto()
    RESOURCE = auto()
    TOPOLOGY_LABEL = auto()
    SKEW = auto()
    ANTI_AFFINITY = auto()
    POD_AFFINITY = auto()
    HOST_PORT = auto()
    CLAIM_DELETED = auto()
    CLAIM_IN_USE = auto()
    VOLUME_ELSEWHERE = auto()
    VOLUME_LIMIT = auto()


CURED_BY_PREEMPTION = frozenset(
    {
        Filter.RESOURCE,
        Filter.SKEW,
        Filter.ANTI_AFFINITY,
        Filter.HOST_PORT,
        Filter.CLAIM_IN_USE,
        Filter.VOLUME_LIMIT,
    }
)


@record
class Obstacle:
    """The first filter that a node fails."""

    filter: Filter
    key: str = ""  # of the taint, the resource or the topology; or the port, the claim or the driver
    needed: int = 0  # of the resource; or the Pods that the domain would have
    available: int = 0  # of the resource; or the Pods in the emptiest domain
    max_skew: int = 0


Obstacles = dict[str, Obstacle | None]  # by node; None where the Pod could go


def cpu_share(cluster: Cluster, node: Node, more: int = 0) -> float:
    """Returns the share of the node's CPU that is requested, with `more` millicores added."""
    return (cluster.pods.requested_on(node.name).get("cpu", 0) + more) / (node.allocatable.get("cpu") or 1)


def _fits_no_node(cluster: Cluster, pod: Pod) -> bool:
    """True if no node would take the Pod even when empty, so that no eviction can let it in."""
    if pod.uid not in cluster.hopeless_pods:
        needs = pod.spec.room_needed().items()
        suited = (node.allocatable for node in cluster.nodes if suits(pod.spec, node))
        fits = any(all(amount <= has.get(resource, 0) for resource, amount in needs) for has in suited)
        cluster.hopeless_pods[pod.uid] = not fits
    return cluster.hopeless_pods[pod.uid]


def waiting_pods(cluster: Cluster) -> list[Pod]:
    """Returns the Pods that wait for a node, and may get one."""
    unplaced = (pod for pod in cluster.pods.on_node("") if pod.active and pod.phase == "Pending")
    return [pod for pod in unplaced if pod.imagined or not _fits_no_node(cluster, pod)]


class NodeFilter:
    """Judges nodes for one Pod, and for further copies of it as they are added."""

    def __init__(self, cluster: Cluster, pod: Pod, room: bool = True) -> None:
        """`room` says that the Cluster holds all Pods, so that requests and Pod affinity can be judged."""
        self._cluster, self._spec = cluster, pod.spec
        self.hard_spread = [SpreadCount(cluster, pod, rule) for rule in pod.spec.spread if rule.hard]
        self._needed = {name: amount for name, amount in pod.spec.room_needed().items() if amount and room}
        self._forbidden = forbidden_domains(cluster, pod)
        self._keeps_apart = [t.key for t in pod.spec.anti_affinity if term_matches(cluster, t, pod, pod)]
        self._affinity_keys = [term.key for term in pod.spec.affinity if room]
        self._attracting = attracting_domains(cluster, pod) if self._affinity_keys else {}
        self._attracts_itself = all(term_matches(cluster, term, pod, pod) for term in pod.spec.affinity)
        self._volumes = bound_volumes(cluster, pod)
        self._exclusive = [claim for claim, _ in self._volumes if "ReadWriteOncePod" in claim.access_modes]
        self._claim_in_use = next((c.name for c in self._exclusive if other_users(cluster, pod, c)), "")
        self._copies: dict[str, int] = {}  # by node

    def obstacles(self) -> Obstacles:
        return {node.name: self.obstacle(node) for node in self._cluster.nodes}

    def fingerprint(self) -> Hashable:
        """Returns a value that is equal for two filters of one cluster only if they judge all nodes alike."""
        spec = self._spec
        return (
            (spec.tolerations, tuple(spec.node_selector.items()), spec.node_affinity, spec.host_ports),
            tuple(self._needed.items()),
            (tuple(volume.name for _, volume in self._volumes), self._claim_in_use),
            tuple(spread.fingerprint() for spread in self.hard_spread),
            (tuple(self._affinity_keys), self._attracts_itself, _frozen(self._attracting)),
            _frozen(self._forbidden),
        )

    def open_nodes(self, among: Iterable[Node]) -> Iterator[Node]:
        return (node for node in among if self.obstacle(node) is None)

    def obstacle(self, node: Node, freed: Mapping[str, int] | None = None) -> Obstacle | None:
        """Runs the filters in the scheduler's order. `freed` is room that counts as free, though held."""
        if node.cordoned and not any(t.tolerates(CORDON) for t in self._spec.tolerations):
            return Obstacle(Filter.CORDON)
        if taint := untolerated(self._spec, node):
            return Obstacle(Filter.TAINT, taint.key)
        if not suits(self._spec, node):
            return Obstacle(Filter.NODE_AFFINITY)
        if self._spec.host_ports and (port := self._port_in_use(node)):
            return Obstacle(Filter.HOST_PORT, str(port))
        requested, copies = self._cluster.pods.requested_on(node.name), self._copies.get(node.name, 0)
        for resource, amount in self._needed.items():
            free = node.allocatable.get(resource, 0) - requested.get(resource, 0) - copies * amount
            if amount > free + (freed.get(resource, 0) if freed else 0):
                return Obstacle(Filter.RESOURCE, resource, amount, max(free, 0))
        if self._volumes and (obstacle := self._volume_obstacle(node)):
            return obstacle
        for spread in self.hard_spread:
            if spread.key not in node.labels:
                return Obstacle(Filter.TOPOLOGY_LABEL, spread.key)
            if spread.refuses(node):
                return Obstacle(Filter.SKEW, spread.key, spread.after(node), spread.floor, spread.max_skew)
        for key in self._affinity_keys:
            # The first of Pods that attract each other may go anywhere.
            is_first = self._attracts_itself and not self._attracting and key in node.labels
            if not (is_first or node.labels.get(key) in self._attracting.get(key, ())):
                return Obstacle(Filter.POD_AFFINITY, key)
        for key, domains in self._forbidden.items():
            if node.labels.get(key) in domains:
                return Obstacle(Filter.ANTI_AFFINITY)
        return None

    def cpu_share(self, node: Node) -> float:
        by_copies = self._copies.get(node.name, 0) * self._needed.get("cpu", 0)
        return cpu_share(self._cluster, node, by_copies)

    def add_copy(self, node: Node) -> list[SpreadCount]:
        """Returns the constraints whose emptiest domain has filled up, as those let more nodes in."""
        self._copies[node.name] = self._copies.get(node.name, 0) + 1
        for key in self._keeps_apart:
            if key in node.labels:
                self._forbidden.setdefault(key, set()).add(node.labels[key])
        for key in self._affinity_keys if self._attracts_itself else ():
            self._attracting.setdefault(key, set()).add(node.labels[key])
        if self._exclusive:
            self._claim_in_use = self._exclusive[0].name
        return [spread for spread in self.hard_spread if spread.add(node)]

    def _port_in_use(self, node: Node) -> int | None:
        holders = (pod for pod in self._cluster.pods.with_host_ports(node.name) if not pod.finished)
        taken = [port for holder in holders for port in holder.spec.host_ports]
        if self._copies.get(node.name):
            taken += self._spec.host_ports
        return next((ours.port for ours in self._spec.host_ports if any(map(ours.clashes, taken))), None)

    def _volume_obstacle(self, node: Node) -> Obstacle | None:
        for claim, volume in self._volumes:
            if claim.deleting:
                return Obstacle(Filter.CLAIM_DELETED, claim.name)
            if not reaches(volume, node):
                return Obstacle(Filter.VOLUME_ELSEWHERE, claim.name)
        if self._claim_in_use:
            return Obstacle(Filter.CLAIM_IN_USE, self._claim_in_use)
        limits = self._cluster.volume_limits.get(node.name)
        for driver, most in limits.by_driver.items() if limits else ():
            there = attached(self._cluster, node, driver)
            new = {volume.name for _, volume in self._volumes if volume.driver == driver} - there
            if new and len(there) + len(new) > most:
                return Obstacle(Filter.VOLUME_LIMIT, driver, len(there) + len(new), most)
        return None


def _frozen(domains: dict[str, set[str]]) -> Hashable:
    return tuple((key, frozenset(values)) for key, values in domains.items())


def places(cluster: Cluster, judge: NodeFilter) -> Iterator[Node]:
    """Yields the emptiest node that takes a copy of the Pod, copy after copy, until no node does.

    A copy costs little more on a large cluster, because a node that was refused is not tried again until
    the constraint that refused it has eased, and a full zone is passed over as one.
    """
    zonal = [s for s in judge.hard_spread if s.domains < sum(s.key in node.labels for node in cluster.nodes)]
    zones: dict[tuple[str | None, ...], list[tuple[float, int]]] = {}
    for position, node in enumerate(cluster.nodes):
        zone = zones.setdefault(tuple([node.labels.get(spread.key) for spread in zonal]), [])
        heappush(zone, (judge.cpu_share(node), position))
    set_aside: list[tuple[list[tuple[float, int]], tuple[float, int]]] = []
    open_zones = sorted(zones.values())
    while open_zones:
        zone = heappop(open_zones)  # lists compare by their first item, which here is the emptiest node
        node, eased = cluster.nodes[zone[0][1]], []
        if any(spread.refuses(node) for spread in zonal):
            continue
        share, position = heappop(zone)
        obstacle = judge.obstacle(node)
        if obstacle is None:
            eased = judge.add_copy(node)
            heappush(zone, (judge.cpu_share(node), position))
            yield node
        elif obstacle.filter is Filter.SKEW:
            set_aside.append((zone, (share, position)))
        if zone:
            heappush(open_zones, zone)
        if any(spread not in zonal for spread in eased):
            while set_aside:
                heappush(*set_aside.pop())
        if eased:
            open_zones = sorted(zone for zone in zones.values() if zone)
