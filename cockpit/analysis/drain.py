"""What a drain would do to every Pod on a node, worked out before anything is cordoned."""

from collections.abc import Iterator
from dataclasses import replace
from enum import Enum, StrEnum, auto

from cockpit.analysis.disruption import (
    Cordon,
    Evict,
    Landing,
    NewPod,
    on_node_that_is_down,
    step,
    without_terminating,
)
from cockpit.analysis.eviction import Basis, Budgets, Outlook
from cockpit.kinds import kind_of, workload_ref
from cockpit.model.cluster import Cluster, Unread
from cockpit.model.objects import Budget
from cockpit.model.pod import OWN_LABEL, Pod
from cockpit.model.record import record
from cockpit.model.workload import Ref

DEFAULT_TIMEOUT = 600


class Verdict(StrEnum):
    EVICT = "evict"
    WAIT = "wait"
    BLOCKED = "blocked"
    SKIP = "skip"


class DrainFlag(StrEnum):
    DELETE_EMPTYDIR_DATA = "--delete-emptydir-data"
    FORCE = "--force"


_FIRST_VERDICTS = {  # on any other basis, the Pod is evicted
    Basis.NEEDS_FLAG: Verdict.BLOCKED,
    Basis.BUDGETS_OVERLAP: Verdict.BLOCKED,
    Basis.BUDGET_FAILED: Verdict.BLOCKED,
    Basis.BUDGET_STALE: Verdict.WAIT,
    Basis.BUDGET_SPENT: Verdict.WAIT,
}


@record
class DrainOptions:
    force: bool = False
    delete_emptydir_data: bool = False
    timeout: float = DEFAULT_TIMEOUT

    @property
    def flags(self) -> list[DrainFlag]:
        given = {DrainFlag.FORCE: self.force, DrainFlag.DELETE_EMPTYDIR_DATA: self.delete_emptydir_data}
        return [flag for flag, on in given.items() if on]


@record
class PodPlan:
    pod: Pod
    verdict: Verdict
    basis: Basis
    budgets: tuple[Budget, ...] = ()
    missing_flags: tuple[DrainFlag, ...] = ()
    taken: int = 0  # of its budget, by the Pods before it
    outlook: Outlook | None = None
    stays_terminating: bool = False  # as its node is down
    replacement: NewPod | None = None  # None when none is judged
    server_refusal: str = ""  # of the dry run, for a Pod that we would have evicted

    @property
    def fits(self) -> bool | None:
        if self.replacement is None or self.replacement.landing is Landing.NO_OWNER:
            return None
        return self.replacement.landing is Landing.PLACED


class Harm(Enum):
    NO_READY_POD = auto()
    REPLACEMENTS_PENDING = auto()
    ALL_ON_ONE_NODE = auto()


@record
class DrainWarning:
    workload: Ref
    harm: Harm
    pods: int
    node: str = ""


@record
class DrainPlan:
    node: str
    pods: tuple[PodPlan, ...]
    warnings: tuple[DrainWarning, ...] = ()
    unread: tuple[Unread, ...] = ()
    dry_run_forbidden: bool = False

    @property
    def blocked(self) -> bool:
        return any(planned.verdict is Verdict.BLOCKED for planned in self.pods)


def plan_drain(cluster: Cluster, node: str, options: DrainOptions, now: float) -> DrainPlan:
    """`now` is on the cluster's clock."""
    here = sorted(cluster.pods.on_node(node), key=lambda pod: (pod.namespace, not pod.ready, pod.name))
    budgets = Budgets(cluster, now)
    plans = {pod.uid: _first_answer(cluster, budgets, pod, options) for pod in here}

    def evict(before: Cluster, pods: list[Pod]) -> Cluster:
        taken = step(before, Evict(tuple(pods)))
        replacements = {new.like.uid: new for new in taken.new_pods}
        for pod in pods:
            down, new = on_node_that_is_down(cluster, pod), replacements.get(pod.uid)
            plans[pod.uid] = replace(plans[pod.uid], stays_terminating=down, replacement=new)
            if new and new.landing is not Landing.PLACED:
                budgets.note_unreplaced(pod)
        return taken.cluster

    # Those admitted at once leave together; the others follow as replacements refill their budgets.
    state = step(without_terminating(cluster), Cordon(node)).cluster
    state = evict(state, [pod for pod in here if plans[pod.uid].verdict is Verdict.EVICT])
    for pod in [pod for pod in here if plans[pod.uid].verdict is Verdict.WAIT]:
        outlook = budgets.outlook(pod)
        plans[pod.uid] = replace(
            plans[pod.uid], outlook=outlook, verdict=Verdict.WAIT if outlook.opens else Verdict.BLOCKED
        )
        if outlook.opens:
            state = evict(state, [pod])
    warnings = tuple(_warnings(cluster, plans))
    return DrainPlan(node, tuple(plans.values()), warnings, tuple(cluster.unread.values()))


def _first_answer(cluster: Cluster, budgets: Budgets, pod: Pod, options: DrainOptions) -> PodPlan:
    if pod.owner and kind_of(pod.owner).one_pod_per_node and not pod.finished:
        return PodPlan(pod, Verdict.SKIP, Basis.DAEMON_SET)
    if pod.mirror:
        return PodPlan(pod, Verdict.SKIP, Basis.MIRROR)
    missing, own = _missing_flags(pod, options), cluster.budgets_of(pod)
    basis = Basis.NEEDS_FLAG if missing else budgets.ask(pod)
    taken = budgets.spent(own[0]) if basis is Basis.BUDGET_SPENT else 0
    return PodPlan(pod, _FIRST_VERDICTS.get(basis, Verdict.EVICT), basis, own, missing, taken)


def _missing_flags(pod: Pod, options: DrainOptions) -> tuple[DrainFlag, ...]:
    missing = []
    if pod.spec.empty_dir and not options.delete_emptydir_data:
        missing.append(DrainFlag.DELETE_EMPTYDIR_DATA)
    if pod.owner is None and not options.force and OWN_LABEL not in pod.labels:
        missing.append(DrainFlag.FORCE)
    return () if pod.finished else tuple(missing)


def _warnings(cluster: Cluster, plans: dict[str, PodPlan]) -> Iterator[DrainWarning]:
    leaving = {
        uid: plan
        for uid, plan in plans.items()
        if plan.verdict in (Verdict.EVICT, Verdict.WAIT) and plan.pod.active
    }
    members: dict[Ref, list[Pod]] = {ref: [] for plan in leaving.values() if (ref := workload_ref(plan.pod))}
    for namespace in {ref.namespace for ref in members}:
        for pod in cluster.pods.in_namespace(namespace):
            if pod.active and (ref := workload_ref(pod)) and ref in members:
                members[ref].append(pod)
    for ref, pods in members.items():
        ready = [pod for pod in pods if pod.ready]
        if ready and all(pod.uid in leaving and leaving[pod.uid].verdict is Verdict.EVICT for pod in ready):
            yield DrainWarning(ref, Harm.NO_READY_POD, len(ready))
        moved = {
            pod.uid: new.node for pod in pods if pod.uid in leaving and (new := leaving[pod.uid].replacement)
        }
        if pending := list(moved.values()).count(""):
            yield DrainWarning(ref, Harm.REPLACEMENTS_PENDING, pending)
        after = [node for pod in pods if (node := moved.get(pod.uid, pod.node))]
        if len(after) > 1 and len(set(after)) == 1:
            yield DrainWarning(ref, Harm.ALL_ON_ONE_NODE, len(after), after[0])
