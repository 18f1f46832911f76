"""What a plan says of one Pod, and the first answer that its eviction would get.

A Pod is `evict` if the Eviction API would let it go now, `wait` if its budget will open by itself, `blocked`
if someone must change something, and `skip` if it is a DaemonSet's or a mirror Pod. These cases may surprise:

- A Pod with no controller, or with an emptyDir, is blocked without its flag. As in kubectl, the drain then
  evicts nothing. It does not cordon either.
- No budget applies to a Pod that is Pending, finished or terminating. So a Job's Pod that a budget holds only
  waits until it has finished.
- A Pod under several budgets is blocked, because the server answers 500.
- A Pod is blocked if its budget has failed to sync, has no room even with every Pod Ready, or has been spent
  on a Pod whose replacement does not fit. A budget with a stale status is judged by what its new spec will
  allow.
- A Pod that a finalizer holds a minute past its deletionTimestamp is blocked, unless it has finished.
"""

from collections.abc import Iterable, Mapping
from enum import StrEnum

from cockpit.analysis.disruption.changes import is_overdue
from cockpit.analysis.disruption.operators import (
    Operator,
    is_operators_pause,
    keeper_of_all,
    may_move_live,
    mover_in,
    operator_of,
)
from cockpit.analysis.disruption.serving import stays_on_node
from cockpit.analysis.doubts import Cause
from cockpit.analysis.eviction import Basis, Budgets, Outlook
from cockpit.analysis.owners import Landing, NewPod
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
    ORDERED = "--ordered"


_FIRST_VERDICTS = {  # on any other basis, the Pod is evicted
    Basis.NEEDS_FLAG: Verdict.BLOCKED,
    Basis.BUDGETS_OVERLAP: Verdict.BLOCKED,
    Basis.BUDGET_FAILED: Verdict.BLOCKED,
    Basis.BUDGET_STALE: Verdict.WAIT,
    Basis.BUDGET_SPENT: Verdict.WAIT,
    Basis.HELD_BY_FINALIZER: Verdict.BLOCKED,
}


@record
class DrainOptions:
    force: bool = False
    delete_emptydir_data: bool = False
    timeout: float = DEFAULT_TIMEOUT
    ordered: bool = False
    allowed_outages: tuple[str, ...] = ()
    only_namespace: str = ""  # An exercise's drain leaves the Pods of every other namespace on the node.

    @property
    def flags(self) -> list[DrainFlag]:
        """The flags that kubectl drain and a window share."""
        given = {DrainFlag.FORCE: self.force, DrainFlag.DELETE_EMPTYDIR_DATA: self.delete_emptydir_data}
        return [flag for flag, on in given.items() if on]


@record
class EvictionRefusal:
    message: str
    passing: bool  # a retry may outlast it
    was_asked: bool = True  # False for a refusal that an operator's webhook may or may not give.


NO_ANSWER = EvictionRefusal("", passing=True, was_asked=False)


@record
class Mover:
    """An operator that refuses a Pod's eviction, and then moves the Pod itself."""

    operator: Operator
    was_asked: bool = True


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
    replacement: NewPod | None = None  # None when it does not leave, or does not run
    server_refusal: str = ""  # of the dry run, for a Pod that we would have evicted
    webhook_unasked: bool = False  # Its operator may move it, but no dry run could tell.
    may_return: bool = False  # its replacement can land on the cordoned node
    victims: tuple[Pod, ...] = ()  # that its replacement preempts
    victims_vary: bool = False
    allowed_as: Ref | None = None  # A Pod that runs once is evicted if this is given to --allow-outage.

    @property
    def mover(self) -> Mover | None:
        if self.server_refusal and (operator := mover_in(self.server_refusal)):
            return Mover(operator)
        # Older releases of KubeVirt refuse by a budget, which only a machine that can move has.
        if self.budgets and self.verdict is Verdict.WAIT and (keeper := self.keeper) and keeper.moves_live:
            return Mover(keeper)
        if self.webhook_unasked and (operator := operator_of(self.pod)):
            return Mover(operator, was_asked=False)
        return None

    @property
    def keeper(self) -> Operator | None:
        return keeper_of_all(self.budgets, self.pod)

    @property
    def moves_live(self) -> bool:
        return self.mover is not None and self.mover.operator.moves_live

    @property
    def must_finish(self) -> bool:
        """True if the Pod is not evicted, but leaves once its work is done."""
        return self.outlook is not None and self.outlook.job_must_end

    @property
    def is_evicted(self) -> bool:
        return self.verdict is not Verdict.SKIP and self.basis is not Basis.RUNS_ONCE

    @property
    def waits_for_operator(self) -> bool:
        if self.verdict is not Verdict.WAIT:
            return False
        if self.server_refusal:
            return bool(self.mover) or is_operators_pause(self.server_refusal)
        return bool(self.mover or self.keeper)

    @property
    def waits_for_others(self) -> bool:
        return self.must_finish or self.waits_for_operator

    @property
    def fits(self) -> bool | None:
        return self.replacement.fits if self.replacement else None

    @property
    def unseen(self) -> tuple[Unread, ...]:
        return self.replacement.unseen if self.replacement else ()

    @property
    def fits_if_needs_exist(self) -> bool:
        """True if the replacement gets a node, but names an object that could not be looked for."""
        return bool(self.fits and self.unseen)

    @property
    def is_replaced(self) -> bool:
        """True if the Pod has a controller that must replace it, whether or not the new Pod fits."""
        return self.replacement is not None and self.replacement.landing is not Landing.NO_OWNER

    @property
    def is_contested(self) -> bool:
        """True if its fate depends on which replacement is scheduled first, and where."""
        doubt = self.replacement.doubt if self.replacement else None
        return bool(doubt and doubt.cause is Cause.CONTESTED) or bool(self.outlook and self.outlook.contested)

    @property
    def leaving_is_in_doubt(self) -> bool:
        """True if it is unknown whether the Pod gets evicted, or whether its replacement starts."""
        waits_unsure = self.verdict is Verdict.WAIT and not (self.outlook and self.outlook.certain)
        refused_for_now = self.verdict is Verdict.WAIT and bool(self.server_refusal or self.webhook_unasked)
        return waits_unsure or refused_for_now or (self.is_replaced and self.fits is None)

    @property
    def in_doubt(self) -> bool:
        return self.may_return or self.leaving_is_in_doubt or self.fits_if_needs_exist

    @property
    def cannot_leave(self) -> bool:
        return self.verdict is Verdict.BLOCKED or self.stays_terminating


def with_unasked_webhooks(
    refusals: Mapping[str, EvictionRefusal], pods: Iterable[Pod]
) -> dict[str, EvictionRefusal]:
    """Where no eviction could be tried, it is unknown whether a virtual machine would stop or move."""
    return {pod.uid: NO_ANSWER for pod in pods if may_move_live(pod)} | dict(refusals)


def in_eviction_order(cluster: Cluster, nodes: Iterable[str]) -> list[Pod]:
    here = (pod for node in nodes for pod in cluster.pods.on_node(node))
    return sorted(here, key=lambda pod: (pod.namespace, not pod.ready, pod.name))


def first_answers(cluster: Cluster, node: str, options: DrainOptions, budgets: Budgets) -> dict[str, PodPlan]:
    """Returns what the eviction of each Pod on the node would meet right now, by the Pod's uid."""
    return {pod.uid: first_answer(budgets, pod, options) for pod in in_eviction_order(cluster, [node])}


def first_answer(budgets: Budgets, pod: Pod, options: DrainOptions) -> PodPlan:
    if stays_on_node(pod):
        return PodPlan(pod, Verdict.SKIP, Basis.MIRROR if pod.mirror else Basis.DAEMON_SET)
    missing, own = missing_flags(pod, options), budgets.of(pod)
    if missing:
        basis = Basis.NEEDS_FLAG
    elif pod.finalizers and not pod.finished and is_overdue(pod, budgets.now):
        basis = Basis.HELD_BY_FINALIZER
    else:
        basis = budgets.ask(pod)
    if basis is Basis.BUDGETS_OVERLAP and keeper_of_all(own, pod):
        basis = Basis.BUDGET_SPENT
    taken = budgets.spent(own[0]) if basis is Basis.BUDGET_SPENT else 0
    return PodPlan(pod, _FIRST_VERDICTS.get(basis, Verdict.EVICT), basis, own, missing, taken)


def missing_flags(pod: Pod, options: DrainOptions) -> tuple[DrainFlag, ...]:
    missing = []
    if pod.spec.empty_dir and not options.delete_emptydir_data:
        missing.append(DrainFlag.DELETE_EMPTYDIR_DATA)
    if pod.owner is None and not options.force and OWN_LABEL not in pod.labels:
        missing.append(DrainFlag.FORCE)
    return () if pod.finished else tuple(missing)
