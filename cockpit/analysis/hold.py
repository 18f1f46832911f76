"""Why a budget refuses an eviction in a running drain, and whether it will open by itself."""

from enum import Enum, auto

from cockpit.analysis.disruption.operators import Operator, keeper_of
from cockpit.analysis.eviction import Budgets
from cockpit.analysis.rollout import Stuck, trouble
from cockpit.model.cluster import Cluster
from cockpit.model.objects import Budget
from cockpit.model.pod import Pod
from cockpit.model.record import record

_STARTUP_SECONDS = 60  # as the plan has it


class Lacks(Enum):
    """What the budget is waiting for."""

    COUNT = auto()  # its status is behind its spec, its Pods or an eviction that it has just allowed
    READY_POD = auto()  # one that is on its way
    WORKING_POD = auto()  # those that are not Ready are in trouble
    MORE_PODS = auto()  # all that exist are Ready, or will be
    SYNC = auto()
    END_OF_JOB = auto()
    OPERATOR = auto()


@record
class Hold:
    budget: Budget
    lacks: Lacks
    troubled: Stuck | None = None
    keeper: Operator | None = None

    @property
    def opens(self) -> bool:
        return self.lacks in (Lacks.COUNT, Lacks.READY_POD, Lacks.END_OF_JOB, Lacks.OPERATOR)


class Holds:
    """Explains refusals from one reading, which has the refused Pods' budgets and all their Pods."""

    def __init__(self, cluster: Cluster, now: float) -> None:
        """`now` is on the cluster's clock."""
        self._cluster, self._budgets = cluster, Budgets(cluster, now)

    def of(self, pod: Pod, of_job: bool = False) -> Hold | None:
        """Returns what holds the Pod, or None unless exactly one budget covers it."""
        budgets = self._cluster.budgets_of(pod)
        if len(budgets) != 1:
            return None
        (budget,) = budgets
        if not budget.failure and self._budgets.outlook(pod, ()).opens:
            behind = budget.stale or budget.healthy > budget.needed
            return Hold(budget, Lacks.COUNT if behind else Lacks.READY_POD)
        if keeper := keeper_of(budget, pod):
            return Hold(budget, Lacks.OPERATOR, keeper=keeper)
        if of_job:
            return Hold(budget, Lacks.END_OF_JOB)
        if budget.failure:
            return Hold(budget, Lacks.SYNC)
        peers = self._cluster.pods.matching(budget.selector, budget.namespace)
        troubles = (trouble(peer, self._budgets.now, _STARTUP_SECONDS) for peer in peers)
        troubled = next(filter(None, troubles), None)
        return Hold(budget, Lacks.WORKING_POD if troubled else Lacks.MORE_PODS, troubled)
