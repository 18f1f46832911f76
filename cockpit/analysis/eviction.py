"""What the Eviction API answers for each Pod of a run of evictions, and whether waiting changes that."""

from collections import Counter, defaultdict
from dataclasses import replace
from enum import Enum, auto

from cockpit.analysis.budget import Loosening, loosening, needed
from cockpit.analysis.disruption import on_node_that_is_down, replaced_only_once_gone
from cockpit.analysis.rollout import trouble
from cockpit.model.cluster import Cluster
from cockpit.model.objects import Budget
from cockpit.model.pod import Pod
from cockpit.model.record import record

_STARTUP_SECONDS = 60  # a Pod unready for longer is not expected to recover by itself


class Basis(Enum):
    """What decides whether a Pod may be evicted now."""

    DAEMON_SET = auto()  # these three are kubectl's filters, which come before any budget
    MIRROR = auto()
    NEEDS_FLAG = auto()
    NOT_RUNNING = auto()
    NO_BUDGET = auto()
    BUDGETS_UNREAD = auto()
    BUDGETS_OVERLAP = auto()
    ALWAYS_ALLOW = auto()
    MET_WITHOUT_IT = auto()
    BUDGET_FAILED = auto()
    BUDGET_STALE = auto()
    BUDGET_ALLOWS = auto()
    BUDGET_SPENT = auto()


@record
class Outlook:
    """For a Pod that its budget refuses now."""

    opens: bool
    stale: bool = False  # it only waits for the budget's controller
    unreplaced: tuple[str, ...] = ()  # evicted Pods whose place no Ready Pod will take
    loosening: Loosening | None = None  # the cure; None where the Pod itself is broken


class Budgets:
    """The budgets of a cluster, as a run of evictions spends them."""

    def __init__(self, cluster: Cluster, now: float) -> None:
        """`now` is on the cluster's clock."""
        self._cluster, self._now = cluster, now
        self._spent: Counter[tuple[str, str]] = Counter()
        self._unreplaced: dict[tuple[str, str], list[str]] = defaultdict(list)
        self._settled: dict[tuple[str, str], Budget] = {}

    def spent(self, budget: Budget) -> int:
        return self._spent[budget.namespace, budget.name]

    def ask(self, pod: Pod) -> Basis:
        """In the Eviction API's own order of checks."""
        budgets = self._cluster.budgets_of(pod)
        if not pod.active or pod.phase == "Pending":
            return Basis.NOT_RUNNING
        if not budgets:
            return Basis.BUDGETS_UNREAD if "PodDisruptionBudget" in self._cluster.unread else Basis.NO_BUDGET
        if len(budgets) > 1:
            return Basis.BUDGETS_OVERLAP
        (budget,) = budgets
        if not pod.ready and budget.always_allow_unhealthy:
            return Basis.ALWAYS_ALLOW
        if not pod.ready and budget.healthy >= budget.needed > 0:
            return Basis.MET_WITHOUT_IT
        if budget.failure:
            return Basis.BUDGET_FAILED
        if budget.stale:
            return Basis.BUDGET_STALE
        if budget.allowed <= self.spent(budget):
            return Basis.BUDGET_SPENT
        self._spent[budget.namespace, budget.name] += 1
        return Basis.BUDGET_ALLOWS

    def note_unreplaced(self, pod: Pod) -> None:
        if self._will_be_ready(pod):
            for budget in self._cluster.budgets_of(pod):
                self._unreplaced[budget.namespace, budget.name].append(pod.name)

    def outlook(self, pod: Pod) -> Outlook:
        (budget,) = self._cluster.budgets_of(pod)
        budget, unreplaced = self._once_settled(budget), self._unreplaced[budget.namespace, budget.name]
        healthy, broken = budget.healthy - len(unreplaced), not self._will_be_ready(pod)
        # A broken Pod needs the budget merely met, unless it needs nobody: the server's own quirk.
        spare = 0 if broken and budget.needed else 1
        if budget.expected and healthy - budget.needed >= spare:
            return Outlook(True, budget.stale)
        return Outlook(False, budget.stale, tuple(unreplaced), None if broken else loosening(budget, healthy))

    def _will_be_ready(self, pod: Pod) -> bool:
        if pod.terminating:  # any other owner has made its replacement already
            return replaced_only_once_gone(pod) and not on_node_that_is_down(self._cluster, pod)
        return pod.active and not trouble(pod, self._now, _STARTUP_SECONDS)

    def _once_settled(self, budget: Budget) -> Budget:
        """The budget once its controller has caught up and every starting Pod is Ready."""
        key = (budget.namespace, budget.name)
        if key not in self._settled:
            pods = self._cluster.pods.matching(budget.selector, budget.namespace)
            expected, need = budget.expected, budget.needed
            if isinstance(budget.min_available, int):
                expected, need = sum(pod.active for pod in pods), budget.min_available
            elif budget.stale:
                ruled = budget.min_available is not None or budget.max_unavailable is not None
                expected = sum(pod.active and pod.owner is not None for pod in pods) if ruled else 0
                need = needed(budget, expected)
            healthy = sum(map(self._will_be_ready, pods))
            self._settled[key] = replace(budget, expected=expected, needed=need, healthy=healthy)
        return self._settled[key]
