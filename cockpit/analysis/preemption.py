"""Which Pods of lower priority the scheduler throws out for one that fits nowhere."""

import math
from collections import Counter
from collections.abc import Iterable

from cockpit.analysis.placement import CURED_BY_PREEMPTION, NodeFilter
from cockpit.model.cluster import Cluster
from cockpit.model.objects import Node
from cockpit.model.pod import Pod
from cockpit.model.selector import selects

_SHORTLIST = 100  # the scheduler stops looking once it has this many nodes


def preempt(cluster: Cluster, pod: Pod, nodes: Iterable[Node]) -> tuple[Node, list[Pod]] | None:
    """Returns the node that the Pod would get, and the victims there. Of equal nodes, the first wins."""
    if not (pod.spec.preempts and cluster.pods.may_have_priority_below(pod.spec.priority)):
        return None
    trials, candidates = _Trials(cluster, pod), []
    for node in {each.name: each for each in nodes}.values():
        if found := trials.victims_on(node):
            candidates.append((_cost(*found), node, found[0]))
        if len(candidates) == _SHORTLIST:
            break
    return min(candidates, key=lambda candidate: candidate[0])[1:] if candidates else None


def _start(pod: Pod) -> float:
    return math.inf if pod.started is None else pod.started


def _cost(victims: list[Pod], violations: int) -> tuple[float, ...]:
    highest = max(victim.spec.priority for victim in victims)
    total = sum(victim.spec.priority + 2**31 for victim in victims)
    oldest = min(_start(victim) for victim in victims if victim.spec.priority == highest)
    return violations, highest, total, len(victims), -oldest


class _Trials:
    """Tries whether the Pod would fit without some others. Most only free room, which is a subtraction."""

    def __init__(self, cluster: Cluster, pod: Pod) -> None:
        self._cluster, self._pod = cluster, pod
        self._filters: dict[frozenset[str], NodeFilter] = {}
        spec = pod.spec
        self._selectors = [rule.selector for rule in spec.spread]
        self._selectors += [term.selector for term in spec.affinity + spec.anti_affinity]

    def victims_on(self, node: Node) -> tuple[list[Pod], int] | None:
        """Returns the victims, and how many of them break a budget.

        Like the scheduler, it removes every Pod of lower priority, and then spares as many as it can.
        """
        here = (other for other in self._cluster.pods.on_node(node.name) if not other.finished)
        lower = [other for other in here if other.spec.priority < self._pod.spec.priority]
        obstacle = self._filter([]).obstacle(node)
        if not (lower and obstacle and obstacle.filter in CURED_BY_PREEMPTION):
            return None
        entangled = [other for other in lower if self._is_entangled(other)]
        freed: Counter[str] = Counter()
        for other in lower:
            if other not in entangled:
                freed.update(other.room_held())
        if self._filter(entangled).obstacle(node, freed):
            return None
        lower.sort(key=lambda other: (-other.spec.priority, _start(other)))
        protected, victims = self._protected(lower), []
        for other in sorted(lower, key=lambda other: other.uid not in protected):
            still_out, still_freed = [out for out in entangled if out is not other], freed.copy()
            if len(still_out) == len(entangled):
                still_freed.subtract(other.room_held())
            if self._filter(still_out).obstacle(node, still_freed):
                victims.append(other)
            else:
                entangled, freed = still_out, still_freed
        return (victims, sum(victim.uid in protected for victim in victims)) if victims else None

    def _is_entangled(self, other: Pod) -> bool:
        ours, theirs = self._pod.spec, other.spec
        if (ours.host_ports and theirs.host_ports) or (ours.claims and theirs.claims):
            return True
        if any(selects(term.selector, self._pod.labels) for term in theirs.anti_affinity):
            return True
        return any(selects(selector, other.labels) for selector in self._selectors)

    def _filter(self, without: list[Pod]) -> NodeFilter:
        key = frozenset(other.uid for other in without)
        if key not in self._filters:
            rest = self._cluster.with_pods(removed=without)
            self._filters[key] = NodeFilter(rest, self._pod)
        return self._filters[key]

    def _protected(self, pods: list[Pod]) -> set[str]:
        """Returns the uids of the Pods that their budgets would keep. The scheduler spares them if it can."""
        taken: Counter[tuple[str, str]] = Counter()
        protected = set()
        for pod in pods:
            for budget in self._cluster.budgets_of(pod):
                taken[budget.namespace, budget.name] += 1
                counts = budget.selector is not None and bool(budget.selector.requirements)
                if counts and taken[budget.namespace, budget.name] > budget.allowed:
                    protected.add(pod.uid)
        return protected
