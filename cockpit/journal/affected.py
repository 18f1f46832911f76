"""Finds the Pods on which the changes between two readings of a cluster bear, for the observer to look at.

Each function may name too many Pods, and must never name too few.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from operator import attrgetter
from typing import TypeVar

from cockpit.analysis.disruption.majority import voting_group
from cockpit.analysis.disruption.operators import operators_set
from cockpit.analysis.disruption.serving import members
from cockpit.model.cluster import Cluster
from cockpit.model.pod import Pod

T = TypeVar("T")

_NAME_AND_SELECTOR = attrgetter("namespace", "name", "selector")
_READINESS = attrgetter("name", "ready")
_SIZE = attrgetter("kind", "api_version", "namespace", "name", "replicas")


def pods_to_count_again(before: Cluster, after: Cluster) -> Iterator[Pod]:
    """Yields the Pods that may have begun or ceased to serve something. A changed Pod comes in both forms."""
    for old, new in after.pods.differences_from(before.pods):
        yield from filter(None, (old, new))
    if before.unread != after.unread:
        yield from after.pods
    for node in _differing(before.nodes, after.nodes, _READINESS):
        yield from after.pods.on_node(node.name)
    for service in _differing(before.services, after.services):
        yield from after.pods.matching(service.selector, service.namespace)
    for budget in _differing(before.budgets, after.budgets, _NAME_AND_SELECTOR):
        yield from after.pods.matching(budget.selector, budget.namespace)


def pods_to_describe_again(before: Cluster, after: Cluster, changed: Sequence[Pod]) -> Iterator[Pod]:
    """Yields the Pods whose role, or whose set's majority, may differ. `changed` were counted again."""
    for uid in dict.fromkeys(pod.owner.uid for pod in changed if pod.owner):
        yield from after.pods.owned_by(uid)
    sets = dict.fromkeys(group for pod in changed for group in (operators_set(pod), voting_group(pod)))
    resized = (workload.ref for workload in _differing(before.workloads, after.workloads, _SIZE))
    for group in filter(None, (*sets, *resized)):
        yield from members(after, group)
    for budget in _differing(before.budgets, after.budgets):
        yield from after.pods.matching(budget.selector, budget.namespace)


def _differing(
    before: Sequence[T], after: Sequence[T], facts: Callable[[T], Hashable] | None = None
) -> list[T]:
    """Returns the records of either list that have no equal in the other. Only `facts` count, if given."""
    if before is after:
        return []
    shared = set(map(id, before)) & set(map(id, after))
    old, new = (
        {facts(item) if facts else item: item for item in items if id(item) not in shared}
        for items in (before, after)
    )
    return [item for key, item in (old | new).items() if key not in old or key not in new]
