"""The scheduler's hard filters: which nodes could take a Pod, and why not the others."""

from collections import Counter
from collections.abc import Iterator
from enum import Enum, auto
from heapq import heappop, heappush

from cockpit.analysis.topology import Skew, SpreadCount, forbidden_domains, repels, skews, suits, untolerated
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


@record
class Obstacle:
    """The first filter that a node fails."""

    filter: Filter
    key: str = ""  # of the taint, the resource or the topology
    needed: int = 0  # of the resource; or the Pods that the domain would have
    available: int = 0  # of the resource; or the Pods in the emptiest domain
    max_skew: int = 0


Obstacles = dict[str, Obstacle | None]  # by node; None where the Pod could go


class NodeFilter:
    """Judges nodes for one Pod, and for further copies of it as they are added."""

    def __init__(self, cluster: Cluster, pod: Pod, room: bool = True) -> None:
        """`room` says that the Cluster holds all Pods, so that requests can be judged."""
        self._cluster, self._spec = cluster, pod.spec
        self.skews: list[Skew] = skews(cluster, pod)
        self.hard_spread = [SpreadCount(skew) for skew in self.skews if skew.rule.hard]
        self._needed = {name: amount for name, amount in pod.spec.room_needed().items() if amount and room}
        self._forbidden = forbidden_domains(cluster, pod)
        self._keeps_apart = [term.key for term in pod.spec.anti_affinity if repels(term, pod, pod)]
        self._copies: Counter[str] = Counter()

    def obstacles(self) -> Obstacles:
        return {node.name: self.obstacle(node) for node in self._cluster.nodes}

    def obstacle(self, node: Node) -> Obstacle | None:
        if node.cordoned and not any(t.tolerates(CORDON) for t in self._spec.tolerations):
            return Obstacle(Filter.CORDON)
        if taint := untolerated(self._spec, node):
            return Obstacle(Filter.TAINT, taint.key)
        if not suits(self._spec, node):
            return Obstacle(Filter.NODE_AFFINITY)
        for resource, amount in self._needed.items():
            if amount > (free := node.allocatable.get(resource, 0) - self._requested(node, resource)):
                return Obstacle(Filter.RESOURCE, resource, amount, max(free, 0))
        for spread in self.hard_spread:
            if spread.key not in node.labels:
                return Obstacle(Filter.TOPOLOGY_LABEL, spread.key)
            if spread.refuses(node):
                return Obstacle(Filter.SKEW, spread.key, spread.after(node), spread.floor, spread.max_skew)
        for key, domains in self._forbidden.items():
            if node.labels.get(key) in domains:
                return Obstacle(Filter.ANTI_AFFINITY)
        return None

    def cpu_share(self, node: Node) -> float:
        return self._requested(node, "cpu") / (node.allocatable.get("cpu") or 1)

    def add_copy(self, node: Node) -> list[SpreadCount]:
        """Returns the constraints whose emptiest domain has filled up, as those let more nodes in."""
        self._copies[node.name] += 1
        for key in self._keeps_apart:
            if key in node.labels:
                self._forbidden.setdefault(key, set()).add(node.labels[key])
        return [spread for spread in self.hard_spread if spread.add(node)]

    def _requested(self, node: Node, resource: str) -> int:
        by_copies = self._copies.get(node.name, 0) * self._needed.get(resource, 0)
        return self._cluster.pods.requested_on(node.name).get(resource, 0) + by_copies


def places(cluster: Cluster, judge: NodeFilter) -> Iterator[Node]:
    """The node of one copy after another, until none takes it: each time, the emptiest that does.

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
