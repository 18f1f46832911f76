"""Says how hard one step of a window is on each workload, and how long the workload makes it take.

The time comes from how long today's Pods took to start, and from their preStop hooks. It leaves out the work
on the nodes, and any wait for an operator or for a Pod that must finish.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from statistics import median

from cockpit.analysis.disruption.harm import is_relied_on
from cockpit.analysis.disruption.majority import quorum_of
from cockpit.analysis.disruption.pace import PaceLimit, min_ready_seconds, pace_limit
from cockpit.analysis.disruption.pod_plan import PodPlan
from cockpit.analysis.disruption.serving import (
    is_serving,
    members,
    peer_group,
    ready_count,
    stays_on_node,
)
from cockpit.analysis.disruption.survivor_load import SurvivorLoad, overload
from cockpit.analysis.owners import replaced_only_once_gone
from cockpit.analysis.start_up import start_up_times
from cockpit.model.cluster import Cluster
from cockpit.model.record import record
from cockpit.model.workload import Ref

_STOP_SECONDS = 1  # A Pod is taken to stop this long after its preStop hook.
_START_SECONDS = 10  # This is assumed where no Pod of the workload shows how long it took to start.


@record
class Strain:
    group: Ref
    nodes: frozenset[str]  # It has serving Pods on these of the step's nodes.
    pods: int
    turns: int  # Its Pods leave in this many turns, each of which waits for the replacements of the last.
    limit: PaceLimit | None
    short: int  # It lacks this many Pods while the nodes are out.
    overload: SurvivorLoad | None = None
    has_budget: bool = False
    lacks_majority: bool = False  # The set has too few Ready members even before the step.

    @property
    def is_beyond_its_pace(self) -> bool:
        return self.limit is not None and self.short > self.limit.at_once


def strains(start: Cluster, plans: Iterable[PodPlan], turns: Mapping[Ref, int]) -> tuple[Strain, ...]:
    by_group: dict[Ref, list[PodPlan]] = defaultdict(list)
    for planned in plans:
        pod = planned.pod
        if (group := peer_group(pod)) and is_serving(start, pod) and is_relied_on(start, pod):
            by_group[group].append(planned)
    return tuple(_strain(start, group, here, turns.get(group, 0)) for group, here in by_group.items())


def _strain(start: Cluster, group: Ref, here: list[PodPlan], turns: int) -> Strain:
    short = sum(stays_on_node(planned.pod) or planned.fits is False for planned in here)
    limit, too_much = pace_limit(start, here[0].pod), None
    if start.autoscalers_of(group):
        ready = ready_count(start, group)
        too_much = overload(start, group, ready, ready - max(1, short))
    if turns > 1 and limit is None and here[0].budgets:  # A play lets those that wait go singly.
        at_once = min(here[0].budgets[0].allowed, ready_count(start, group) - 1) - short
        turns = min(turns, math.ceil(len(here) / max(1, at_once)))
    nodes = frozenset(planned.pod.node for planned in here)
    quorum = quorum_of(start, here[0].pod)
    lacks_majority = quorum is not None and len(quorum.serving) < quorum.needed
    return Strain(
        group, nodes, len(here), turns, limit, short, too_much, bool(here[0].budgets), lacks_majority
    )


def seconds_for_a_turn(cluster: Cluster, group: Ref) -> float:
    """Estimates the time from an eviction until its replacement is available, from the Pods that run now."""
    pods = list(members(cluster, group))
    if not pods:
        return _START_SECONDS
    pod, start_ups = pods[0], start_up_times(each for each in pods if each.created)
    starting = (median(start_ups) if start_ups else _START_SECONDS) + min_ready_seconds(cluster, pod)
    pre_stop = max((container.pre_stop_seconds or 0 for container in pod.spec.containers), default=0)
    stopping = min(pod.spec.grace, pre_stop + _STOP_SECONDS)
    return stopping + starting if replaced_only_once_gone(pod) else max(stopping, starting)
