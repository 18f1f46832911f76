"""How one run of a forecast decides what no reading tells: which Pod comes first, and which node wins."""

import math
import random
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from enum import Enum, auto
from functools import partial
from itertools import islice

from cockpit.analysis.placement import NodeFilter, cpu_share
from cockpit.model.cluster import Cluster
from cockpit.model.objects import Node
from cockpit.model.pod import Pod
from cockpit.model.record import record

_NODES_SCORED_TOGETHER = 100  # on a larger cluster, the real scheduler too scores only some of the nodes


class NodeChoice(Enum):
    EMPTIEST = auto()  # the scheduler's default
    FULLEST = auto()  # as it is often set up where nodes cost money
    ANY = auto()


@record
class Strategy:
    """The defaults describe the likeliest run, in which nothing is left to chance."""

    nodes: NodeChoice = NodeChoice.EMPTIEST
    seed: int | None = None  # with a seed, Pods come in a random order, and controllers race
    turns_missed: float = math.inf  # by a slow owner, while other Pods are evicted and replaced
    replaced_last: Pod | None = None  # its owner is the slow one; otherwise the slow owners are drawn
    victims_are_replaced_first: bool = False  # before the Pod that preempted them gets its node
    pods_start_together: bool = True


class Chance:
    """Makes the choices of one run, as its strategy asks."""

    def __init__(self, strategy: Strategy | None = None) -> None:
        self.strategy = strategy or Strategy()
        self.is_random = self.strategy.seed is not None
        self._random = random.Random(self.strategy.seed or 0)
        self._preferred: list[str] = []
        self._searches = 0

    def happens(self) -> bool:
        """Decides a race. The less likely outcome never happens in the likeliest run."""
        return self.is_random and self._random.random() < 0.5

    def gets_its_need(self, pod: Pod) -> bool:
        """Decides whether a Pod gets what we cannot judge, such as a new volume, once for all."""
        return not self.is_random or random.Random(f"{self.strategy.seed} {pod.uid}").random() < 0.5

    def order(self, pods: Iterable[Pod], family: Callable[[Pod], Hashable]) -> list[Pod]:
        """Shuffles the Pods. A family keeps its order, so that the same Pods are left over in every run."""
        if not self.is_random:
            return list(pods)
        families: dict[Hashable, list[Pod]] = defaultdict(list)
        turns = []
        for pod in pods:
            families[key := family(pod)].append(pod)
            turns.append(key)
        self._random.shuffle(turns)
        return [families[key].pop(0) for key in turns]

    def nodes(self, cluster: Cluster) -> Iterator[Node]:
        """Yields every node, starting with the one that the scheduler would like best."""
        yield from self._ranked(cluster, filter(None, map(cluster.node, self._preferred)))
        batches = math.ceil(len(cluster.nodes) / _NODES_SCORED_TOGETHER)
        self._searches += 1
        for batch in range(self._searches, self._searches + batches):
            yield from self._ranked(cluster, cluster.nodes[batch % batches :: batches])

    def _ranked(self, cluster: Cluster, nodes: Iterable[Node]) -> list[Node]:
        ranked = list(nodes)
        if self.is_random:
            self._random.shuffle(ranked)
        if self.strategy.nodes is not NodeChoice.ANY:
            ranked.sort(key=partial(cpu_share, cluster), reverse=self.strategy.nodes is NodeChoice.FULLEST)
        return ranked

    def choose_late_pods(self, cluster: Cluster, pods: Sequence[Pod]) -> set[str]:
        """Returns the uids of the Pods whose owners are slow to replace them.

        A StatefulSet or a Job waits for the old Pod to stop, and any owner can lag. From here on, other Pods
        prefer the nodes that one late Pod could take, as that is how it would be crowded out.
        """
        if target := self.strategy.replaced_last:
            slow = {target.owner}
        else:
            slow = {owner for owner in dict.fromkeys(pod.owner for pod in pods) if owner and self.happens()}
        late = [pod for pod in pods if pod.owner in slow]
        if late:
            places = NodeFilter(cluster, target or self._random.choice(late)).open_nodes(cluster.nodes)
            self._preferred = [node.name for node in islice(places, _NODES_SCORED_TOGETHER)]
        return {pod.uid for pod in late}

    def forget_late_pods(self) -> None:
        self._preferred = []
