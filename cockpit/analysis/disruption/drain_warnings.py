"""What a drain costs each workload, read from the state in which its runs end."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from enum import Enum, auto

from cockpit.analysis.disruption.harm import Down, Fall
from cockpit.analysis.disruption.play import Play
from cockpit.analysis.disruption.pod_plan import PodPlan
from cockpit.analysis.disruption.serving import members, ready_count
from cockpit.analysis.owners import Landing
from cockpit.analysis.placement import NodeFilter
from cockpit.kinds import workload_ref
from cockpit.model.record import record
from cockpit.model.workload import Ref


class Harm(Enum):
    JOB_FAILS = auto()
    JOB_MAY_FAIL = auto()
    WORK_IS_LOST = auto()
    NO_READY_POD = auto()
    NO_MAJORITY = auto()
    NO_ENDPOINT = auto()
    REPLACEMENTS_PENDING = auto()
    REPLACEMENTS_NOT_CREATED = auto()
    ALL_ON_ONE_NODE = auto()


@record
class DrainWarning:
    workload: Ref
    harm: Harm
    pods: int
    node: str = ""  # none where the runs differ
    for_good: bool = False  # no replacement starts
    service: str = ""


_HARMS_OF_FALLS = {
    Fall.JOB_MAY_FAIL: Harm.JOB_MAY_FAIL,
    Fall.WORK_IS_LOST: Harm.WORK_IS_LOST,
    Fall.MAJORITY: Harm.NO_MAJORITY,
    Fall.LAST_ENDPOINT: Harm.NO_ENDPOINT,
}
_HARMS_OF_LANDINGS = {
    Landing.JOB_FAILS: Harm.JOB_FAILS,
    Landing.PENDING: Harm.REPLACEMENTS_PENDING,
    Landing.GATED: Harm.REPLACEMENTS_PENDING,
    Landing.REFUSED: Harm.REPLACEMENTS_NOT_CREATED,
    Landing.AWAITS_NODE: Harm.REPLACEMENTS_NOT_CREATED,
    Landing.AWAITS_SIBLING: Harm.REPLACEMENTS_NOT_CREATED,
}


def agreed_warnings(
    runs: Sequence[Play], plans: Sequence[PodPlan], down: Sequence[Down]
) -> tuple[DrainWarning, ...]:
    """`plans` and `down` are what the runs agree on."""
    touched: dict[Ref, list[PodPlan]] = defaultdict(list)
    for planned in plans:
        if planned.replacement and (ref := workload_ref(planned.pod)):
            touched[ref].append(planned)
    victims = (workload_ref(victim) for run in runs for victim in run.victims)
    falls, warnings = {each.workload: each for each in down}, []
    for ref in dict.fromkeys([*touched, *filter(None, victims)]):
        fallen = falls.get(ref)
        if fallen and fallen.fall in _HARMS_OF_FALLS:
            harm = _HARMS_OF_FALLS[fallen.fall]
            warnings.append(DrainWarning(ref, harm, len(touched[ref]), service=fallen.service))
        elif fallen and fallen.fall in (Fall.LAST_READY_POD, Fall.PREEMPTED):
            doubtful = any(planned.fits is None for planned in touched[ref])
            for_good = not doubtful and not any(_may_serve_again(run, ref) for run in runs)
            ready = ready_count(runs[0].start, ref)
            warnings.append(DrainWarning(ref, Harm.NO_READY_POD, ready, for_good=for_good))
        warnings += _missing(ref, touched[ref])
        if together := _together(ref, runs, touched[ref]):
            warnings.append(together)
    return tuple(warnings)


def _may_serve_again(run: Play, ref: Ref) -> bool:
    return any(pod.active and pod.node and not pod.stays_unready for pod in members(run.emptied, ref))


def _nodes_of(run: Play, ref: Ref) -> list[str]:
    return [pod.node for pod in members(run.emptied, ref) if pod.active and pod.node]


def _missing(ref: Ref, plans: list[PodPlan]) -> Iterator[DrainWarning]:
    harms = [_HARMS_OF_LANDINGS.get(planned.replacement.landing) for planned in plans if planned.replacement]
    for harm in Harm:
        if harm in harms:
            yield DrainWarning(ref, harm, harms.count(harm))


def _together(ref: Ref, runs: Sequence[Play], plans: list[PodPlan]) -> DrainWarning | None:
    layouts = []
    for run in runs:
        layouts.append(nodes := _nodes_of(run, ref))
        if len(nodes) < 2 or len(set(nodes)) > 1 or nodes[0] in run.nodes:
            return None
    if len(runs) == 1 and any(_has_another_place(runs[0], planned) for planned in plans):
        return None
    warning = DrainWarning(ref, Harm.ALL_ON_ONE_NODE, len(layouts[0]))
    return replace(warning, node=layouts[0][0]) if len({nodes[0] for nodes in layouts}) == 1 else warning


def _has_another_place(run: Play, planned: PodPlan) -> bool:
    new = planned.replacement
    if not (new and new.made):
        return False
    places = NodeFilter(run.emptied.with_pods(removed=[new.made]), new.made).open_nodes(run.emptied.nodes)
    return any(node.name != new.node for node in places)
