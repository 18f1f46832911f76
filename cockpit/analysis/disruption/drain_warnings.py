"""What a drain costs each workload, read from the state in which its runs end."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from enum import Enum, auto

from cockpit.analysis.disruption.pod_plan import DrainRun, PodPlan, Verdict
from cockpit.analysis.owners import Landing, is_of_job
from cockpit.kinds import workload_ref
from cockpit.model.cluster import Cluster
from cockpit.model.pod import Pod
from cockpit.model.record import record
from cockpit.model.workload import Ref


class Harm(Enum):
    JOB_FAILS = auto()
    NO_READY_POD = auto()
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


_HARMS_OF_LANDINGS = {
    Landing.JOB_FAILS: Harm.JOB_FAILS,
    Landing.PENDING: Harm.REPLACEMENTS_PENDING,
    Landing.GATED: Harm.REPLACEMENTS_PENDING,
    Landing.REFUSED: Harm.REPLACEMENTS_NOT_CREATED,
    Landing.AWAITS_NODE: Harm.REPLACEMENTS_NOT_CREATED,
    Landing.AWAITS_SIBLING: Harm.REPLACEMENTS_NOT_CREATED,
}


def agreed_warnings(
    cluster: Cluster, node: str, runs: Sequence[DrainRun], plans: Sequence[PodPlan]
) -> tuple[DrainWarning, ...]:
    """`plans` are what the runs agree on."""
    touched: dict[Ref, list[PodPlan]] = defaultdict(list)
    for planned in plans:
        if planned.replacement and (ref := workload_ref(planned.pod)):
            touched[ref].append(planned)
    victims = [preemption.victim for run in runs for preemption in run.preemptions]
    refs = list(dict.fromkeys([*touched, *filter(None, map(workload_ref, victims))]))
    before, ends = _members(cluster, refs), [_members(run.end, refs) for run in runs]
    at_once = {
        p.pod.uid for p in plans if p.verdict is Verdict.EVICT or (p.outlook and p.outlook.needs_nobody)
    }
    down_sets = [at_once | {preemption.victim.uid for preemption in run.preemptions} for run in runs]
    warnings = []
    for ref in refs:
        ready = [pod for pod in before[ref] if pod.ready and not is_of_job(cluster, pod)]
        if ready and any(all(pod.uid in down for pod in ready) for down in down_sets):
            doubtful = any(planned.fits is None for planned in touched[ref])
            for_good = not doubtful and not any(pod.node for end in ends for pod in end[ref])
            warnings.append(DrainWarning(ref, Harm.NO_READY_POD, len(ready), for_good=for_good))
        warnings += _missing(ref, touched[ref])
        if together := _together(ref, node, [end[ref] for end in ends]):
            warnings.append(together)
    return tuple(warnings)


def _members(cluster: Cluster, refs: list[Ref]) -> dict[Ref, list[Pod]]:
    members: dict[Ref, list[Pod]] = {ref: [] for ref in refs}
    for namespace in {ref.namespace for ref in refs}:
        for pod in cluster.pods.in_namespace(namespace):
            if pod.active and (ref := workload_ref(pod)) and ref in members:
                members[ref].append(pod)
    return members


def _missing(ref: Ref, plans: list[PodPlan]) -> Iterator[DrainWarning]:
    harms = [_HARMS_OF_LANDINGS.get(planned.replacement.landing) for planned in plans if planned.replacement]
    for harm in Harm:
        if harm in harms:
            yield DrainWarning(ref, harm, harms.count(harm))


def _together(ref: Ref, drained: str, ends: list[list[Pod]]) -> DrainWarning | None:
    layouts = [[pod.node for pod in pods if pod.node] for pods in ends]
    if not all(len(nodes) > 1 and len(set(nodes)) == 1 and nodes[0] != drained for nodes in layouts):
        return None
    warning = DrainWarning(ref, Harm.ALL_ON_ONE_NODE, len(layouts[0]))
    return replace(warning, node=layouts[0][0]) if len({nodes[0] for nodes in layouts}) == 1 else warning
