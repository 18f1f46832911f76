"""What the Eviction API answers for each Pod of a run of evictions, and whether waiting changes that."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from enum import Enum, auto

from cockpit.analysis.budget import needed
from cockpit.analysis.disruption.operators import Operator
from cockpit.analysis.owners import Landing, NewPod, on_node_that_is_down, replaced_only_once_gone
from cockpit.analysis.rollout import trouble
from cockpit.model.cluster import Cluster
from cockpit.model.objects import Budget
from cockpit.model.pod import Pod
from cockpit.model.record import record
from cockpit.model.selector import selects

STARTUP_SECONDS = 60  # a Pod unready for longer is not expected to recover by itself


class Basis(Enum):
    """What decides whether a Pod may be evicted now."""

    DAEMON_SET = auto()  # these three are kubectl's filters, which come before any budget
    MIRROR = auto()
    NEEDS_FLAG = auto()
    HELD_BY_FINALIZER = auto()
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
    # The rest are no rules of Kubernetes: a maintenance window holds the Pod back.
    LAST_READY_POD = auto()
    NEEDED_FOR_MAJORITY = auto()
    LAST_ENDPOINT = auto()
    PRIMARY_GOES_LAST = auto()
    PACE = auto()
    RUNS_ONCE = auto()


HELD_BY_WINDOW = (
    Basis.LAST_READY_POD,
    Basis.NEEDED_FOR_MAJORITY,
    Basis.LAST_ENDPOINT,
    Basis.PRIMARY_GOES_LAST,
    Basis.PACE,
)


@record
class Outlook:
    """Whether waiting helps a Pod that cannot be evicted now."""

    opens: bool
    stale: bool = False  # it only waits for the budget's controller
    unreplaced: tuple[NewPod, ...] = ()  # of Pods that left before it, whose place no Ready Pod will take
    depends_on: tuple[NewPod, ...] = ()  # replacements in doubt, without which it does not open
    contested: bool = False  # it opens in some runs only
    job_must_end: bool = False
    awaits_start: bool = False  # of a Pod that was not Ready before anything was evicted
    pod_is_broken: bool = False
    settled: Budget | None = None  # as it ends up, less the unreplaced
    keeper: Operator | None = None  # The budget opens only if this operator opens it.
    webhook: str = ""  # This webhook must admit the eviction, and may have no Pod left to answer.

    @property
    def certain(self) -> bool:
        waits_for_others = self.job_must_end or self.awaits_start or self.keeper
        return not (self.depends_on or self.contested or waits_for_others or self.webhook)


class Budgets:
    """The budgets of a cluster, as a run of evictions spends them."""

    def __init__(self, cluster: Cluster, now: float) -> None:
        """`now` is on the cluster's clock."""
        self._cluster, self.now = cluster, now
        self._spent: Counter[tuple[str, str]] = Counter()
        self._settled: dict[tuple[str, str], Budget] = {}
        self._starting: dict[tuple[str, str], int] = {}  # Pods that a settled budget counts, though not Ready

    def spent(self, budget: Budget) -> int:
        return self._spent[budget.namespace, budget.name]

    def of(self, pod: Pod) -> tuple[Budget, ...]:
        return self._cluster.budgets_of(pod)

    def ask(self, pod: Pod) -> Basis:
        """Runs the Eviction API's checks in its order, and spends the budget if that lets the Pod go."""
        budgets = self.of(pod)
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

    def outlook(self, pod: Pod, gone: Sequence[NewPod]) -> Outlook:
        """`gone` are the replacements of the Pods that have left its budget so far."""
        (budget,) = self.of(pod)
        missing = [new for new in gone if not new.fits and self.will_be_ready(new.like)]
        doubtful = tuple(new for new in missing if new.landing is Landing.UNKNOWN)
        unreplaced = tuple(new for new in missing if new.landing is not Landing.UNKNOWN)
        budget, broken = self._once_settled(budget), not self.will_be_ready(pod)
        budget = replace(budget, healthy=budget.healthy - len(unreplaced))
        # A broken Pod needs the budget merely met, unless it needs nobody: the server's own quirk.
        spare = budget.healthy - budget.needed - (0 if broken and budget.needed else 1)
        if budget.expected and spare >= 0:
            unsure = spare < len(doubtful) + self._starting[budget.namespace, budget.name]
            return Outlook(
                True,
                budget.stale,
                depends_on=doubtful if unsure else (),
                awaits_start=unsure and not doubtful,
                settled=budget,
            )
        return Outlook(False, budget.stale, unreplaced, pod_is_broken=broken, settled=budget)

    def will_be_ready(self, pod: Pod) -> bool:
        if pod.terminating:  # any other owner has made its replacement already
            return replaced_only_once_gone(pod) and not on_node_that_is_down(self._cluster, pod)
        return pod.active and not trouble(pod, self.now, STARTUP_SECONDS)

    def _once_settled(self, budget: Budget) -> Budget:
        """Returns the budget once its controller has caught up and every starting Pod is Ready."""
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
            healthy = sum(map(self.will_be_ready, pods))
            self._starting[key] = healthy - sum(pod.healthy for pod in pods)
            self._settled[key] = replace(budget, expected=expected, needed=need, healthy=healthy)
        return self._settled[key]


class RecountedBudgets(Budgets):
    """The budgets of a cluster that a plan has changed, so that their status no longer holds."""

    def __init__(self, cluster: Cluster, now: float, extra: Sequence[Pod] = ()) -> None:
        """`extra` has a Pod for each replica that has been added."""
        super().__init__(cluster, now)
        self._extra = extra
        self._counted: dict[tuple[str, str], Budget] = {}

    def of(self, pod: Pod) -> tuple[Budget, ...]:
        budgets = super().of(pod)
        for budget in budgets:
            if (budget.namespace, budget.name) not in self._counted:
                self._counted[budget.namespace, budget.name] = self._recounted(budget)
        return tuple(self._counted[budget.namespace, budget.name] for budget in budgets)

    def _recounted(self, budget: Budget) -> Budget:
        pods = self._cluster.pods.matching(budget.selector, budget.namespace)
        if budget.stale or isinstance(budget.min_available, int):
            expected = self._once_settled(budget).expected
        else:
            added = (pod for pod in self._extra if pod.namespace == budget.namespace)
            expected = budget.expected + sum(selects(budget.selector, pod.labels) for pod in added)
        need, healthy = needed(budget, expected), sum(pod.healthy for pod in pods)
        allowed = max(0, healthy - need) if expected else 0
        return replace(budget, expected=expected, needed=need, healthy=healthy, allowed=allowed, stale=False)
