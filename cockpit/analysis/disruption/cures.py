"""What would let a drain through, the safest first. Each is tried on the plan before it is offered."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

from cockpit.analysis.budget import Loosening, loosening, needed
from cockpit.analysis.disruption.changes import evict, place_replicas, uncordon, with_replicas
from cockpit.analysis.disruption.majority import majority_of, quorum_of
from cockpit.analysis.disruption.play import Play
from cockpit.analysis.disruption.pod_plan import PodPlan, Verdict
from cockpit.analysis.owners import Landing, NewPod, replacement
from cockpit.analysis.scheduling import as_it_stands
from cockpit.analysis.strategy import Chance
from cockpit.kinds import workload_ref
from cockpit.model.cluster import Cluster
from cockpit.model.objects import Budget
from cockpit.model.pod import Pod
from cockpit.model.record import record

_MOST_NODES_TRIED_ALONE = 3
_MOST_MORE_REPLICAS = 10


@record
class Cure:
    uncordon: tuple[str, ...] = ()  # where this is enough, nothing else is offered
    lacking: NewPod | None = None  # a replacement that must start first
    loosening: Loosening | None = None
    under_hpa: bool = False
    allow_unhealthy: bool = False
    guards_majority: bool = False  # A budget that let the Pods go would let their set lose its majority.


def cures(
    cluster: Cluster, run: Play, plans: Sequence[PodPlan], replay: Callable[[Cluster], Play]
) -> dict[str, Cure]:
    held = [p for p in plans if p.verdict is Verdict.BLOCKED and p.outlook and not p.outlook.opens]
    homeless = [p for p in plans if p.replacement and p.replacement.landing is Landing.PENDING]
    found = _by_uncordoning(cluster, run.nodes, held + homeless, replay)
    by_budget: dict[tuple[str, str], list[PodPlan]] = defaultdict(list)
    for planned in held:
        if planned.pod.uid in found or planned.keeper:
            continue  # An operator's budget is a safeguard, so no change to it is ever offered.
        if planned.outlook and planned.outlook.pod_is_broken:
            found[planned.pod.uid] = Cure(allow_unhealthy=True)
        else:
            by_budget[planned.pod.namespace, planned.budgets[0].name].append(planned)
    for blocked in by_budget.values():
        found |= dict.fromkeys(
            (planned.pod.uid for planned in blocked), _by_replicas_or_budget(run.emptied, blocked)
        )
    return found


def _by_uncordoning(
    cluster: Cluster, drained: Sequence[str], troubled: list[PodPlan], replay: Callable[[Cluster], Play]
) -> dict[str, Cure]:
    closed = tuple(
        node.name
        for node in cluster.marked_nodes
        if node.cordoned and node.ready and node.name not in drained
    )
    if not (closed and troubled):
        return {}

    def cured_by(names: tuple[str, ...]) -> list[NewPod]:
        after = replay(uncordon(cluster, names)).plans
        return [new for p in troubled if (new := after[p.pod.uid].replacement) and new.fits]

    # Of many cordoned nodes, only those that would take a Pod are worth opening.
    curable = cured_by(closed)
    useful = tuple(name for name in closed if any(new.node == name for new in curable))
    found: dict[str, Cure] = {}
    for names in dict.fromkeys([*((name,) for name in useful[:_MOST_NODES_TRIED_ALONE]), useful, closed]):
        if len(found) >= len(curable):
            break
        for new in cured_by(names) if names else ():
            found.setdefault(new.like.uid, Cure(uncordon=names))
    return found


def _by_replicas_or_budget(end: Cluster, blocked: list[PodPlan]) -> Cure:
    """The cure must let the last of these Pods go too, after those before it that find no place."""
    pods, outlook = tuple(planned.pod for planned in blocked), blocked[0].outlook
    assert outlook and outlook.settled
    budget = outlook.settled
    unplaced = _unplaced(end, pods)
    before_the_last = budget.healthy - min(len(unplaced), len(pods) - 1)
    quorum = quorum_of(end, pods[0])
    if quorum and before_the_last - 1 < majority_of(quorum.size) <= budget.needed:
        return Cure(guards_majority=True)
    weaker = loosening(budget, before_the_last)
    ref = workload_ref(pods[0])
    return Cure(
        lacking=next(iter([*outlook.unreplaced, *unplaced]), None),
        loosening=replace(weaker, replicas=_enough_replicas(end, budget, pods)),
        under_hpa=bool(ref and end.autoscalers_of(ref)),
    )


def _unplaced(cluster: Cluster, pods: tuple[Pod, ...]) -> list[NewPod]:
    after = evict(cluster, pods, Chance())
    replacements = (as_it_stands(after.cluster, new) for new in after.created)
    return [new for new in replacements if new.fits is False or new.landing is Landing.NO_OWNER]


def _enough_replicas(end: Cluster, budget: Budget, pods: tuple[Pod, ...]) -> int | None:
    new = replacement(end, pods[0])  # beside the old Pod, so a quota counts both
    if new.made is None or budget.healthy < budget.expected:
        return None
    like = replace(new.made, name=pods[0].name)
    for more in range(1, _MOST_MORE_REPLICAS + 1):
        if budget.healthy + more <= needed(budget, budget.expected + more):
            continue
        grown = place_replicas(end, like, more)
        if not all(added.fits and added.node != pods[0].node for added in grown):
            return None
        lost = min(len(_unplaced(with_replicas(end, grown), pods)), len(pods) - 1)
        if budget.healthy + more - lost > needed(budget, budget.expected + more):
            return budget.expected + more
    return None
